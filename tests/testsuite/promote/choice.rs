//! Which environment `promote` moves, to which revision, and what it reports.

use serde_json::json;

use super::helpers::*;
use crate::support::SETTINGS;

#[test]
fn each_run_moves_the_earliest_environment_that_is_behind() {
    let fleet = fleet();
    nothing_to_do(&fleet, "promote 1.30");
    release(&fleet, "2.0.0", 0);
    fleet.run("promote 1.30").ok().prints("staging, Kubernetes 1.30: 1.30-r1 -> 1.30-r2 (newly frozen)");
    assert_eq!(versions(&fleet), ["2.0.0", "2.0.0", "1.0.0", "1.0.0"]);
    fleet.run("promote 1.30").ok().prints("app 1.0.0 -> 2.0.0 on 2 clusters (prod-1, prod-2)");
    assert_eq!(versions(&fleet), ["2.0.0"; 4]);
    nothing_to_do(&fleet, "promote 1.30");
    fleet.run("render --check").ok();
}

#[test]
fn a_new_edit_goes_to_staging_before_prod_gets_the_last() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 1);
    release(&fleet, "3.0.0", 1);
    assert_eq!(versions(&fleet), ["3.0.0", "3.0.0", "1.0.0", "1.0.0"]);
}

#[test]
fn to_gives_an_environment_the_revision_of_the_one_before() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 1);
    release(&fleet, "3.0.0", 0);
    fleet.run("promote 1.30 --to prod").ok();
    assert_eq!(versions(&fleet), ["3.0.0", "2.0.0", "2.0.0", "2.0.0"]);
    assert!(fleet.files("stacks/revisions/1.30-r3").is_empty());
}

#[test]
fn revision_gives_prod_one_that_staging_has_left_behind() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 1);
    release(&fleet, "3.0.0", 1);
    fleet.run("promote 1.30 --to prod --revision 1.30-r2").ok();
    assert_eq!(versions(&fleet), ["3.0.0", "3.0.0", "2.0.0", "2.0.0"]);
    nothing_to_do(&fleet, "promote 1.30 --to prod --revision 1.30-r2");
}

#[test]
fn revision_alone_passes_over_an_environment_that_is_ahead_of_it() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 1);
    release(&fleet, "3.0.0", 1);
    fleet.run("promote 1.30 --revision 1.30-r2").ok();
    assert_eq!(versions(&fleet), ["3.0.0", "3.0.0", "2.0.0", "2.0.0"]);
}

#[test]
fn a_hotfix_in_prod_is_not_overwritten_by_an_older_revision() {
    let fleet = fleet();
    release(&fleet, "1.0.1", 0);
    fleet.run("promote 1.30 --to prod --force").ok();
    assert_eq!(versions(&fleet), ["1.0.1", "1.0.0", "1.0.1", "1.0.1"]);
    nothing_to_do(&fleet, "promote 1.30 --to prod");
    fleet.run("promote 1.30").ok().prints("Promote 1.30-r2 to staging");
}

#[test]
fn a_stack_that_is_edited_back_moves_on_as_its_old_revision() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 2);
    release(&fleet, "1.0.0", 2);
    assert_eq!(versions(&fleet), ["1.0.0"; 4]);
    assert!(fleet.read("environments/prod.yaml").contains("1.30-r1"));
}

#[test]
fn missing_pins_are_mended_one_environment_at_a_time() {
    let fleet = unpromoted(STAGES, &[]);
    fleet.run("validate").fails("missing-pin");
    fleet.run("promote 1.30").ok().prints("no pin -> 1.30-r1");
    fleet.run("validate").fails("missing-pin").never_shows("staging");
    fleet.run("promote 1.30").ok();
    fleet.run("validate").ok();
    assert_eq!(fleet.read("environments/prod.yaml"), "stacks:\n  \"1.30\": 1.30-r1\n");
    assert!(fleet.files("rendered").is_empty(), "no output tree is kept, so none is made");
}

#[test]
fn all_starts_a_fleet_off_and_does_no_more() {
    let fleet = unpromoted(SOAKING, &[]);
    fleet.run("promote 1.30 --all").ok().prints("Promote 1.30-r1 to staging, prod");
    fleet.run("validate").ok();
    nothing_to_do(&fleet, "promote 1.30 --all");
    release(&fleet, "2.0.0", 0);
    refused(&fleet, "promote 1.30 --all", "gate-skip");
}

#[test]
fn clusters_that_stay_behind_are_named_with_the_reason() {
    let old = "kubernetesVersion: 1.29\nenvironment: prod\nstacks: {1.29: 1.29}\n";
    let fleet = started(STAGES, &[("stacks/1.29.yaml", &stack("0.9.0", "")), ("clusters/old.yaml", old)]);
    fleet.write("clusters/prod-2.yaml", cluster("prod", "stacks: {1.30: 1.30-r1}\n"));
    release(&fleet, "2.0.0", 1);
    fleet
        .run("promote 1.30")
        .ok()
        .prints("prod-2: a pin of its own, 1.30-r1 at clusters/prod-2.yaml:3")
        .prints("old: ");
    assert_eq!(versions(&fleet), ["2.0.0", "2.0.0", "2.0.0", "1.0.0"]);
    assert_eq!(version(&fleet, "old"), "0.9.0");
}

#[test]
fn a_cluster_on_another_minor_stays_behind() {
    let old = "kubernetesVersion: 1.29\nenvironment: staging\n";
    let fleet = unpromoted(STAGES, &[("stacks/1.29.yaml", &stack("0.9.0", "")), ("clusters/old.yaml", old)]);
    fleet.run("promote 1.30").ok().prints("old: on Kubernetes 1.29");
}

#[test]
fn an_environment_that_extends_an_earlier_one_waits_for_its_turn() {
    let fleet = started(STAGES, &[]);
    fleet.write("environments/prod.yaml", "extends: staging\n");
    release(&fleet, "2.0.0", 1);
    assert_eq!(versions(&fleet), ["2.0.0", "2.0.0", "1.0.0", "1.0.0"]);
}

#[test]
fn a_ring_moves_with_the_environment_that_it_extends() {
    let ring =
        [("environments/ring.yaml", "extends: prod\n"), ("clusters/prod-2.yaml", &cluster("ring", ""))];
    let fleet = started(STAGES, &ring);
    release(&fleet, "2.0.0", 2);
    assert_eq!(versions(&fleet), ["2.0.0"; 4]);
}

#[test]
fn a_dry_run_reports_what_the_real_one_does() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 0);
    let dry = without_writing(&fleet, "promote 1.30 --dry-run").ok().says("Nothing was written");
    assert_eq!(dry.stdout, fleet.run("promote 1.30").ok().stdout);
}

#[test]
fn json_lists_the_pins_the_diff_and_exactly_the_files_that_change() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 0);
    assert_eq!(without_writing(&fleet, "promote 1.30 --dry-run --format json").ok().json()["written"], false);
    let before = fleet.files("");
    let report = fleet.run("promote 1.30 --format json").ok().json();
    let pin = json!({"action": "promote", "environment": "staging", "minor": "1.30", "from": "1.30-r1", "to": "1.30-r2"});
    for (field, expected) in [
        ("written", json!(true)),
        ("commit", json!(null)),
        ("stack", json!("1.30-r2")),
        ("frozen", json!(true)),
        ("environments", json!(["staging"])),
        ("pins", json!([pin])),
        ("forced", json!([])),
    ] {
        assert_eq!(report[field], expected, "{field}");
    }
    assert_eq!(report["diff"]["clusters"], json!(["staging-1"]));
    let listed = report["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap());
    assert_eq!(listed.collect::<Vec<_>>(), differing(&before, &fleet.files("")));
}

#[test]
fn json_tells_nothing_to_do_from_a_refusal() {
    let fleet = fleet();
    let idle = fleet.run("promote 1.30 --format json").ok().json();
    assert_eq!((&idle["written"], &idle["stack"]), (&json!(false), &json!(null)));
    release(&fleet, "2.0.0", 0);
    let refusal = fleet.run("promote 1.30 --to prod --format json").exits(1).json();
    assert_eq!(refusal["written"], false);
    assert_eq!(refusal["diagnostics"][0]["code"], "gate-skip");
}

#[test]
fn what_does_not_exist_is_refused() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 0);
    refused(&fleet, "promote 1.30 --to prd", "unknown-layer").says("did you mean `prod`");
    refused(&fleet, "promote 1.30 --to dev", "invalid-move");
    refused(&fleet, "promote 1.30 --revision 1.30-r9", "invalid-pin").says("1.30-r1");
    refused(&fleet, "promote 1.30 --revision 1.29-r1", "invalid-move");
    refused(&fleet, "promote 1.30 --cluster nope", "unknown-cluster");
    refused(&fleet, "promote 1.30 -l no=match", "unknown-cluster");
    fleet.write("stackgen.yaml", SETTINGS);
    fleet.write("environments/dev.yaml", "");
    refused(&fleet, "promote 1.30", "no-promotion");
    refused(&fleet, "rollback 1.30 --env dev", "no-promotion");
}

#[test]
fn a_minor_that_the_fleet_has_no_stack_for_is_refused() {
    without_writing(&fleet(), "promote 1.33").exits(1).says("stackgen stack new 1.33");
}

#[test]
fn wrong_usage_exits_with_2() {
    let fleet = fleet();
    for arguments in [
        "promote",
        "promote latest",
        "promote 1.30 --revision 1.30",
        "promote 1.30 --all --to prod",
        "promote 1.30 --upgrade --ahead",
        "rollback 1.30",
        "rollback 1.30 --env prod --cluster prod-1",
        "stack set 1.30 app",
    ] {
        without_writing(&fleet, arguments).exits(2);
    }
}
