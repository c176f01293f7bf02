//! `hotfix`, and the rollback of a rollout under way, of one addon and of several clusters.

use serde_json::json;

use super::helpers::*;
use crate::support::Fleet;

/// Returns a stack with `app` and `other` at these versions.
fn pair(app: &str, other: &str) -> String {
    let chart = |version| format!("{{repoUrl: https://charts.example.com, version: {version}}}");
    format!("addons: {{app: {}, other: {}}}\n", chart(app), chart(other))
}

#[track_caller]
fn both(fleet: &Fleet, cluster: &str) -> [String; 2] {
    let element = fleet.element(cluster, "other");
    [
        version(fleet, cluster),
        element["patch"]["spec"]["sources"][0]["targetRevision"].as_str().unwrap().to_owned(),
    ]
}

/// Returns a fleet in which staging has `other` 2.0.0 as 1.30-r2, and prod has yet to get it.
fn with_a_change_in_staging(promotion: &str) -> Fleet {
    let fleet = with_waves(promotion);
    fleet.write(STACK, pair("1.0.0", "1.0.0"));
    for name in ["staging", "prod"] {
        fleet.remove(&format!("environments/{name}.yaml"));
    }
    fleet.remove(LOG);
    std::fs::remove_dir_all(fleet.root.join("stacks/revisions")).unwrap();
    fleet.run("promote 1.30 --all").ok();
    fleet.run("stack set 1.30 other=2.0.0").ok();
    fleet.run("promote 1.30").ok();
    fleet
}

#[test]
fn a_hotfix_brings_its_one_change_and_not_what_is_soaking() {
    let fleet = with_a_change_in_staging(SOAKING);
    fleet.commit();
    fleet.run("hotfix app=1.0.1 --env prod --commit").ok().prints("Hotfix app 1.0.1 in prod");
    assert_eq!(both(&fleet, "prod-1"), ["1.0.1", "1.0.0"]);
    assert_eq!(both(&fleet, "staging-1"), ["1.0.0", "2.0.0"]);
    assert_eq!(both(&fleet, "dev-1"), ["1.0.1", "2.0.0"]);
    assert_eq!(uncommitted(&fleet), []);
    fleet.run("render --check").ok();
    fleet.run("validate --strict").ok();
    nothing_to_do(&fleet, "hotfix app=1.0.1 --env prod");
}

#[test]
fn a_revision_without_the_fix_cannot_follow_it() {
    let fleet = with_a_change_in_staging(STAGES);
    fleet.run("hotfix app=1.0.1 --env prod").ok();
    for flags in ["--to prod", "--cluster prod-1", "--to prod --revision 1.30-r2"] {
        refused(&fleet, &format!("promote 1.30 {flags}"), "gate-hotfix").says("lacks the hotfix app 1.0.1");
    }
    refused(&fleet, "rollback 1.30 --env prod --revision 1.30-r1", "gate-hotfix");
    fleet.run("status").ok().prints("lacks the hotfix app 1.0.1");
    fleet.run("promote 1.30").ok().prints("to staging");
    fleet.run("promote 1.30").ok();
    assert_eq!(both(&fleet, "prod-1"), ["1.0.1", "2.0.0"]);
}

#[test]
fn a_soaking_revision_that_is_past_the_fix_follows_it() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 1);
    fleet.run("hotfix app=1.0.1 --env prod").ok();
    assert_eq!(versions(&fleet), ["2.0.0", "2.0.0", "1.0.1", "1.0.1"]);
    fleet.run("promote 1.30").ok().prints("Promote 1.30-r2 to prod");
}

#[test]
fn a_hotfix_reaches_every_minor_and_lowers_none() {
    let fleet = two_minors(STAGES);
    fleet.run("hotfix app=1.0.1 --env prod").ok();
    assert_eq!(
        ["prod-1", "prod-new", "staging-new"].map(|name| version(&fleet, name)),
        ["1.0.1", "1.0.1", "1.0.0"]
    );
    fleet.run("stack set 1.31 app=2.0.0").ok();
    for _ in 0..2 {
        fleet.run("promote 1.31").ok();
    }
    fleet.run("hotfix app=1.0.2 --env prod").ok().prints("keeps app 2.0.0");
    assert_eq!(["prod-1", "prod-new"].map(|name| version(&fleet, name)), ["1.0.2", "2.0.0"]);
    fleet.run("rollback --every-minor --env prod").ok().prints("undoing the hotfix app 1.0.2");
    assert_eq!(["prod-1", "prod-new"].map(|name| version(&fleet, name)), ["1.0.1", "2.0.0"]);
}

#[test]
fn an_upgrade_does_not_take_a_hotfix_away() {
    let fleet = started(STAGES, &[("stacks/1.31.yaml", &stack("1.0.0", ""))]);
    for _ in 0..2 {
        fleet.run("promote 1.31 --upgrade").ok();
    }
    fleet.run("hotfix app=1.0.1 --env prod").ok();
    refused(&fleet, "promote 1.31 --upgrade", "gate-hotfix");
}

#[test]
fn a_rollback_after_an_upgrade_names_the_hotfix_that_it_takes_away() {
    let fleet = fleet();
    fleet.run("hotfix app=1.0.1 --env prod").ok();
    fleet.write("stacks/1.31.yaml", stack("1.0.0", ""));
    fleet.run("promote 1.31 --all").ok();
    fleet.write("stacks/1.31.yaml", stack("1.0.1", ""));
    for command in ["promote 1.31", "promote 1.31"].into_iter().chain(["promote 1.31 --upgrade"; 3]) {
        fleet.run(command).ok();
    }
    fleet.run("rollback 1.31 --env staging").ok().never_shows("hotfix");
    fleet.run("rollback 1.31 --env prod").ok().prints("undoing the hotfix app 1.0.1");
    assert_eq!(version(&fleet, "prod-1"), "1.0.0");
}

#[test]
fn a_hotfix_for_some_clusters_ends_when_their_environment_has_it() {
    let fleet = with_a_change_in_staging(STAGES);
    let clusters = fleet.files("clusters");
    fleet.run("hotfix app=1.0.1 -l region=eu").ok();
    assert_eq!(prod_versions(&fleet), ["1.0.1", "1.0.1", "1.0.0"]);
    refused(&fleet, "promote 1.30 --to prod", "gate-hotfix");
    for _ in 0..2 {
        fleet.run("promote 1.30").ok();
    }
    assert_same(&fleet.files("clusters"), &clusters);
}

#[test]
fn a_hotfix_during_a_rollout_is_on_both_sides_of_it() {
    for (command, other) in [("promote 1.30 --to prod", "2.0.0"), ("rollback 1.30 --env prod", "1.0.0")] {
        let fleet = with_a_change_in_staging(QUICK_WAVES);
        fleet.run("promote 1.30").ok();
        fleet.run("hotfix app=1.0.1 --env prod").ok();
        assert_eq!(
            [both(&fleet, "prod-1"), both(&fleet, "prod-2")],
            [["1.0.1", "2.0.0"], ["1.0.1", "1.0.0"]]
        );
        fleet.run(command).ok();
        assert_eq!([both(&fleet, "prod-1"), both(&fleet, "prod-2")], [["1.0.1", other]; 2]);
        assert_eq!(both(&fleet, "prod-3"), ["1.0.1", "1.0.0"]);
    }
}

#[test]
fn a_hotfix_sets_the_version_in_variants_too() {
    let fleet = started(
        STAGES,
        &[(STACK, &stack("1.0.0", "variants: [{when: {environment: prod}, version: 0.9.0}]"))],
    );
    fleet.run("hotfix app=1.0.1 --env prod").ok().prints("a variant still sets app to 0.9.0");
    assert_eq!(version(&fleet, "prod-1"), "1.0.1");
    fleet.run("promote 1.30").ok();
    refused(&fleet, "promote 1.30", "gate-hotfix");
}

#[test]
fn an_override_that_keeps_the_old_version_is_not_passed_in_silence() {
    let fleet =
        started(STAGES, &[("clusters/prod-2.yaml", &cluster("prod", "addons: {app: {version: 0.9.0}}\n"))]);
    refused(&fleet, "hotfix app=1.0.1 --env prod", "gate-hotfix").says("clusters/prod-2.yaml:3");
    fleet.run("hotfix app=1.0.1 --env prod --force").ok().prints("prod-2");
}

#[test]
fn a_hotfix_that_does_not_fit_is_refused() {
    let fleet = fleet();
    refused(&fleet, "hotfix ap=1.0.1 --env prod", "unknown-addon");
    refused(&fleet, "hotfix --addon ap --env prod", "unknown-addon");
    refused(&fleet, "hotfix app=1.0.1 --env prd", "unknown-layer");
    refused(&fleet, "hotfix app=1.0.1 --env dev", "invalid-move").says("stack set");
    refused(&fleet, "hotfix app=1.0.1 app=1.0.2 --env prod", "conflicting-keys");
    refused(&fleet, "hotfix app=1.x --env prod", "cannot-freeze");
    for arguments in ["hotfix app=1.0.1", "hotfix --env prod"] {
        without_writing(&fleet, arguments).exits(2);
    }
    fleet.replace("stacks/revisions/1.30-r1/stack.yaml", "1.0.0", "0.6.6");
    refused(&fleet, "hotfix app=1.0.1 --env prod", "revision-edited");
}

#[test]
fn a_broken_editable_stack_holds_up_no_hotfix() {
    let fleet = fleet();
    fleet.write(STACK, "addons: [");
    fleet.run("hotfix app=1.0.1 --env prod").ok().prints("by hand");
    assert_eq!(version(&fleet, "prod-1"), "1.0.1");
}

/// Both addons read one file, so a revision that has one of them from elsewhere needs two copies of it.
fn sharing_a_file() -> Fleet {
    let addon = "{repoUrl: https://charts.example.com, version: 1.0.0, variants: [{when: {environment: prod}, valuesFiles: files/shared.yaml}]}";
    let stack = format!("addons: {{app: {addon}, other: {addon}}}");
    let fleet = started(STAGES, &[(STACK, &stack), ("stacks/files/shared.yaml", "size: 1")]);
    fleet.write("stacks/files/shared.yaml", "size: 2");
    fleet.replace(STACK, "1.0.0", "2.0.0");
    fleet
}

#[test]
fn a_hotfix_takes_one_addon_as_the_editable_stack_has_it() {
    let fleet = sharing_a_file();
    fleet.run("hotfix --addon app --env prod").ok();
    assert_eq!(both(&fleet, "prod-1"), ["2.0.0", "1.0.0"]);
    assert_eq!(
        [fleet.values("prod-1", "app"), fleet.values("prod-1", "other")],
        [json!({"size": 2}), json!({"size": 1})]
    );
    nothing_to_do(&fleet, "hotfix --addon app --env prod");
    refused(&fleet, "rollback 1.30 --env prod --revision 1.30-r1", "gate-hotfix");
    for _ in 0..2 {
        fleet.run("promote 1.30").ok();
    }
}

#[test]
fn one_addon_goes_back_with_its_values() {
    let fleet = sharing_a_file();
    for _ in 0..2 {
        fleet.run("promote 1.30").ok();
    }
    fleet.run("rollback 1.30 --env prod --addon app").ok().prints("Roll app back in prod");
    assert_eq!(both(&fleet, "prod-1"), ["1.0.0", "2.0.0"]);
    assert_eq!(
        [fleet.values("prod-1", "app"), fleet.values("prod-1", "other")],
        [json!({"size": 1}), json!({"size": 2})]
    );
    refused(&fleet, "promote 1.30", "gate-rolled-back");
    refused(&fleet, "rollback 1.30 --env prod --addon app", "invalid-move");
    refused(&fleet, "rollback 1.30 --env prod --addon ap", "unknown-addon");
    fleet.run("rollback 1.30 --env prod").ok();
    assert_eq!(both(&fleet, "prod-1"), ["1.0.0", "1.0.0"]);
}

#[test]
fn one_addon_goes_back_only_where_a_rollout_has_brought_it() {
    let fleet = with_a_change_in_staging(QUICK_WAVES);
    release(&fleet, "2.0.0", 2);
    fleet.run("rollback 1.30 --env prod --addon app").ok();
    assert_eq!([both(&fleet, "prod-1"), both(&fleet, "prod-2")], [["1.0.0", "2.0.0"], ["1.0.0", "1.0.0"]]);
}

#[test]
fn a_rollout_under_way_is_undone_and_no_other_cluster_moves() {
    for (promotion, step) in [(STAGES, "promote 1.30 -l region=eu"), (QUICK_WAVES, "promote 1.30")] {
        for selector in ["", "-l environment=prod"] {
            let fleet = with_waves(promotion);
            release(&fleet, "2.0.0", 1);
            while fleet.run("promote 1.30").ok().stdout.contains("Promote") {}
            release(&fleet, "3.0.0", 1);
            let before = fleet.files("rendered");
            for _ in 0..2 {
                fleet.run(step).ok();
            }
            assert_eq!(prod_versions(&fleet), ["3.0.0", "3.0.0", "2.0.0"]);
            fleet.run(&format!("rollback 1.30 --env prod {selector}")).ok();
            assert_same(&fleet.files("rendered"), &before);
            refused(&fleet, "promote 1.30", "gate-rolled-back");
        }
    }
}

#[test]
fn each_cluster_gets_back_what_it_ran_and_not_what_its_environment_did() {
    let fleet = with_waves(STAGES);
    release(&fleet, "2.0.0", 1);
    fleet.run("promote 1.30 --cluster prod-1").ok();
    release(&fleet, "3.0.0", 1);
    let before = fleet.files("");
    fleet.run("promote 1.30").ok();
    fleet.run("rollback 1.30 --env prod").ok();
    assert_eq!(differing(&before, &fleet.files("")), [LOG]);

    let fleet = with_waves(STAGES);
    fleet.write("clusters/prod-3.yaml", cluster("prod", "stacks: {1.30: 1.30-r1}\n"));
    release(&fleet, "2.0.0", 2);
    release(&fleet, "3.0.0", 2);
    fleet.run("promote 1.30 --cluster prod-3").ok();
    fleet.run("rollback 1.30 --cluster prod-2,prod-3").ok();
    assert_eq!(prod_versions(&fleet), ["3.0.0", "2.0.0", "1.0.0"]);
}

#[test]
fn every_minor_goes_back_in_one_step() {
    let fleet = two_minors(STAGES);
    fleet.replace("stacks/base.yaml", "1.0.0", "2.0.0");
    fleet.run("render --write").ok();
    fleet.run("promote --every-minor").ok();
    let before = fleet.files("rendered");
    fleet.run("promote --every-minor").ok();
    fleet.run("rollback --every-minor --env prod").ok();
    assert_same(&fleet.files("rendered"), &before);
}

#[test]
fn a_clusters_own_hotfix_outlasts_the_rollback_of_the_step_that_caught_up_with_it() {
    let fleet = fleet();
    fleet.run("hotfix app=1.0.1 --cluster prod-2").ok();
    for _ in 0..2 {
        fleet.run("promote 1.30").ok().prints("Promote");
    }
    fleet.run("rollback 1.30 --env prod").ok();
    assert_eq!(versions(&fleet), ["1.0.1", "1.0.1", "1.0.0", "1.0.1"]);
}

#[test]
fn a_hotfix_may_change_only_the_digest() {
    let [old, new] = ["a", "b"].map(|digit| format!("sha256:{}", digit.repeat(64)));
    let stack =
        format!("addons: {{app: {{repoUrl: 'oci://registry.example.com/c', version: '1.0.0@{old}'}}}}");
    let fleet = started(STAGES, &[("defaults.yaml", "engine: flux"), (STACK, &stack)]);
    let command = format!("hotfix app=1.0.0@{new} --env prod");
    fleet.run(&command).ok();
    for (cluster, digest) in [("prod-1", &new), ("staging-1", &old), ("dev-1", &new)] {
        assert!(fleet.read(&format!("rendered/{cluster}/stackgen/app/chart/release.yaml")).contains(digest));
    }
    fleet.run(&command).ok().says("nothing to do");
}
