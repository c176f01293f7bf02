//! What `diff` and `promote` say of overrides that a new chart version does not know.

use serde_json::json;

use super::*;

/// Prod runs 1.0.0 and sets `replicaCount`, which 2.0.0 has renamed. 3.0.0 refuses it.
fn promoted(version: &str) -> Fleet {
    let renamed = |version| Chart::new("app", version).values("replicas: 1\nimage: {tag: ''}");
    let strict = renamed("3.0.0").schema(json!({"properties": {"replicaCount": false}}));
    let fleet = fleet_of(&Server::with(&[app(), renamed("2.0.0"), strict]).url, version);
    append(&fleet, "stackgen.yaml", "promotion: [dev, prod]\n");
    set_values(&fleet, "image: {tag: v1}\nreplicaCount: 3\nneverKnown: 1");
    append(&fleet, CLUSTER, "environment: prod\n");
    fleet.run("charts lock").ok();
    fleet.commit();
    fleet.run("promote 1.30 --to prod").ok();
    fleet.commit();
    fleet
}

#[test]
fn promote_and_diff_name_the_override_that_is_lost() {
    let fleet = promoted("1.0.0");
    fleet.replace(STACK, "1.0.0", "2.0.0");
    fleet.run("charts lock").ok();
    fleet.commit();
    let lost = "2.0.0 no longer knows replicaCount from clusters/one.yaml:6";
    let promotion = fleet.run("promote 1.30 --to prod").ok().prints(lost);
    assert_eq!(promotion.stdout.matches("know").count(), 1, "{}", promotion.stdout);
    // The old version has left the lock, and is read from the commit.
    fleet.run("charts lock").ok();
    fleet.run("diff").ok().prints(lost).never_shows("neverKnown");
    fleet.run("diff --format markdown").ok().prints("no longer knows");
    fleet.run("diff --format json").ok().prints("\"unknown-value\"").prints("\"replicaCount\"");
}

#[test]
fn a_version_that_is_not_locked_is_not_passed_in_silence() {
    let fleet = promoted("1.0.0");
    fleet.replace(STACK, "1.0.0", "2.0.0");
    fleet.commit();
    fleet.run("promote 1.30 --to prod").ok().says("warning[not-locked]");
    fleet.run("diff").ok().says("warning[not-locked]");
}

#[test]
fn a_promotion_that_helm_would_refuse_changes_nothing() {
    let fleet = promoted("1.0.0");
    fleet.replace(STACK, "1.0.0", "3.0.0");
    fleet.run("charts lock").ok();
    fleet.commit();
    let before = fleet.files("");
    fleet.run("promote 1.30 --to prod --force").fails("chart-schema").says("clusters/one.yaml:6");
    assert_eq!(fleet.files(""), before);
}

#[test]
fn a_range_is_frozen_at_its_locked_version_and_checked_as_that() {
    let fleet = promoted("<2.0.0");
    assert_eq!(fleet.element("one", "app")["patch"]["spec"]["sources"][0]["targetRevision"], "1.0.0");
    fleet.replace(STACK, "<2.0.0", "<3.0.0");
    fleet.commit();
    fleet.run("promote 1.30 --to prod").fails("cannot-freeze").says("stackgen charts lock");
    fleet.run("charts lock").ok();
    fleet.commit();
    fleet
        .run("promote 1.30 --to prod")
        .ok()
        .prints("2.0.0 no longer knows replicaCount")
        .never_shows("not-locked");
}
