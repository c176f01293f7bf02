//! `rollback`.

use super::helpers::*;

#[test]
fn the_output_and_the_pin_are_restored_byte_for_byte() {
    let fleet = fleet();
    let resource = "resources: {cm: {manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: cm}}}}";
    fleet.write(STACK, stack("2.0.0", resource));
    fleet.run("promote 1.30").ok();
    let before = fleet.files("");
    fleet.run("promote 1.30").ok();
    without_writing(&fleet, "rollback 1.30 --env prod --dry-run").ok().prints("app 2.0.0 -> 1.0.0");
    fleet.run("rollback 1.30 --env prod").ok().prints("Roll prod back from 1.30-r2 to 1.30-r1");
    assert_eq!(differing(&before, &fleet.files("")), [LOG]);
}

#[test]
fn it_restores_what_ran_there_and_not_the_number_before() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 1);
    release(&fleet, "3.0.0", 2);
    fleet.run("rollback 1.30 --env prod").ok();
    fleet.run("rollback 1.30 --env staging").ok();
    assert_eq!(versions(&fleet), ["3.0.0", "2.0.0", "1.0.0", "1.0.0"]);
}

#[test]
fn a_second_rollback_goes_further_back_and_never_forward() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 2);
    release(&fleet, "3.0.0", 2);
    for expected in ["2.0.0", "1.0.0"] {
        fleet.run("rollback 1.30 --env prod").ok();
        assert_eq!(version(&fleet, "prod-1"), expected);
    }
    refused(&fleet, "rollback 1.30 --env prod", "invalid-move").says("--revision");
}

#[test]
fn a_rollback_elsewhere_does_not_change_what_ran_here_before() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 2);
    fleet.run("rollback 1.30 --cluster staging-1").ok();
    release(&fleet, "3.0.0", 2);
    fleet.run("rollback 1.30 --env prod").ok();
    assert_eq!(version(&fleet, "prod-1"), "2.0.0");
}

#[test]
fn a_canary_rejoins_its_environment() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 1);
    let before = fleet.files("");
    fleet.run("promote 1.30 --cluster prod-1").ok();
    fleet.run("rollback 1.30 --cluster prod-1").ok();
    assert_eq!(differing(&before, &fleet.files("")), [LOG]);
}

#[test]
fn one_cluster_goes_back_and_is_held_there() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 2);
    fleet.run("rollback 1.30 --cluster prod-2").ok();
    assert_eq!(versions(&fleet), ["2.0.0", "2.0.0", "2.0.0", "1.0.0"]);
    release(&fleet, "3.0.0", 1);
    fleet.run("promote 1.30").ok().prints("prod-2: a pin of its own");
    fleet.run("promote 1.30 --cluster prod-2").ok();
    assert_eq!(fleet.read("clusters/prod-2.yaml"), cluster("prod", ""));
}

#[test]
fn revision_names_an_older_one_only() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 2);
    release(&fleet, "3.0.0", 2);
    release(&fleet, "4.0.0", 1);
    refused(&fleet, "rollback 1.30 --env prod --revision 1.30-r4", "invalid-move").says("promote --revision");
    fleet.run("rollback 1.30 --env prod --revision 1.30-r1").ok();
    assert_eq!(version(&fleet, "prod-1"), "1.0.0");
    nothing_to_do(&fleet, "rollback 1.30 --env prod --revision 1.30-r1");
}

#[test]
fn revision_does_not_bring_in_one_that_failed_before_it_got_here() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 1);
    fleet.run("rollback 1.30 --env staging").ok();
    release(&fleet, "3.0.0", 2);
    refused(&fleet, "rollback 1.30 --env prod --revision 1.30-r2", "invalid-move");
}

#[test]
fn a_pin_that_was_set_by_hand_is_rolled_back_from_git() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 1);
    fleet.commit();
    fleet.replace("environments/prod.yaml", "1.30-r1", "1.30-r2");
    fleet.commit();
    fleet.run("rollback 1.30 --env prod").ok();
    assert_eq!(version(&fleet, "prod-1"), "1.0.0");
}

#[test]
fn the_first_environment_goes_back_only_to_a_named_revision() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 0);
    refused(&fleet, "rollback 1.30 --env dev", "invalid-move").says("editable stack");
    fleet.run("rollback 1.30 --env dev --revision 1.30-r1").ok();
    assert_eq!(version(&fleet, "dev-1"), "1.0.0");
    nothing_to_do(&fleet, "promote 1.30").says("environments/dev.yaml:2");
}

#[test]
fn a_revision_that_was_edited_or_deleted_is_not_restored() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 2);
    fleet.replace("stacks/revisions/1.30-r1/stack.yaml", "1.0.0", "6.6.6");
    refused(&fleet, "rollback 1.30 --env prod", "revision-edited");
    std::fs::remove_dir_all(fleet.root.join("stacks/revisions/1.30-r1")).unwrap();
    refused(&fleet, "rollback 1.30 --env prod", "gate-validate");
}

#[test]
fn what_does_not_exist_is_refused() {
    let fleet = fleet();
    refused(&fleet, "rollback 1.30 --env prd", "unknown-layer");
    refused(&fleet, "rollback 1.30 --cluster prod-3", "unknown-cluster");
    refused(&fleet, "rollback 1.31 --env prod", "invalid-move").says("runs no stack of 1.31");
}
