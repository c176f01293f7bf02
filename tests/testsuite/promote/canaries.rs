//! `--cluster` and `-l`.

use super::helpers::*;

#[test]
fn a_canary_gets_a_pin_that_goes_when_its_environment_catches_up() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 1);
    fleet.run("promote 1.30 --cluster prod-1").ok().prints("prod-2: not chosen");
    assert_eq!(fleet.read("clusters/prod-1.yaml"), cluster("prod", "stacks:\n  \"1.30\": 1.30-r2\n"));
    assert_eq!(versions(&fleet), ["2.0.0", "2.0.0", "2.0.0", "1.0.0"]);
    nothing_to_do(&fleet, "promote 1.30 --cluster prod-1");
    assert_eq!(fleet.run("promote 1.30 --format json").ok().json()["clearedPins"][0], "prod-1");
    assert_eq!(fleet.read("clusters/prod-1.yaml"), cluster("prod", ""));
}

#[test]
fn a_canary_that_its_environment_overtakes_follows_it() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 1);
    fleet.run("promote 1.30 --cluster prod-1").ok();
    release(&fleet, "3.0.0", 2);
    assert_eq!(versions(&fleet), ["3.0.0"; 4]);
    assert_eq!(fleet.read("clusters/prod-1.yaml"), cluster("prod", ""));
}

#[test]
fn a_canary_that_is_further_ahead_keeps_its_pin() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 1);
    release(&fleet, "3.0.0", 1);
    fleet.run("promote 1.30 --cluster prod-1").ok();
    fleet.run("promote 1.30 --to prod --revision 1.30-r2").ok();
    assert_eq!(versions(&fleet), ["3.0.0", "3.0.0", "3.0.0", "2.0.0"]);
}

#[test]
fn a_selector_moves_one_environment_at_a_time() {
    let (staging, prod) = (cluster("staging", "labels: {ring: a}\n"), cluster("prod", "labels: {ring: a}\n"));
    let fleet = started(STAGES, &[("clusters/staging-1.yaml", &staging), ("clusters/prod-2.yaml", &prod)]);
    release(&fleet, "2.0.0", 0);
    fleet.run("promote 1.30 -l ring=a").ok();
    assert_eq!(versions(&fleet), ["2.0.0", "2.0.0", "1.0.0", "1.0.0"]);
    refused(&fleet, "promote 1.30 -l ring=a", "gate-skip");
    fleet.run("promote 1.30").ok();
    fleet.run("promote 1.30 -l ring=a").ok();
    assert_eq!(versions(&fleet), ["2.0.0", "2.0.0", "1.0.0", "2.0.0"]);
}

#[test]
fn a_canary_cannot_skip_an_environment() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 0);
    refused(&fleet, "promote 1.30 --cluster prod-1", "gate-skip").says("has not run in staging");
}

#[test]
fn a_cluster_that_extends_the_canary_is_not_taken_along() {
    let fleet = started(STAGES, &[("clusters/prod-2.yaml", "extends: prod-1\n")]);
    release(&fleet, "2.0.0", 1);
    refused(&fleet, "promote 1.30 --cluster prod-1", "gate-skip").says("prod-2 would inherit");
}

#[test]
fn a_pin_that_overrides_a_profile_is_not_cleared() {
    let fleet = fleet();
    fleet.write("profiles/held.yaml", "when: {environment: prod}\nstacks: {1.30: 1.30-r1}\n");
    release(&fleet, "2.0.0", 1);
    fleet.run("promote 1.30 --cluster prod-1").ok();
    fleet.run("promote 1.30").ok().prints("profiles/held.yaml:2");
    assert_eq!(versions(&fleet), ["2.0.0", "2.0.0", "2.0.0", "1.0.0"]);
}

#[test]
fn a_canary_outside_the_named_environment_or_minor_is_refused() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 1);
    refused(&fleet, "promote 1.30 --cluster prod-1 --to staging", "invalid-move");
    fleet.run("stack new 1.31").ok();
    refused(&fleet, "promote 1.31 --cluster prod-1", "invalid-move").says("--upgrade or --ahead");
}

#[test]
fn a_named_canary_whose_turn_comes_later_is_listed() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 0);
    fleet.run("promote 1.30 --cluster staging-1,prod-1").ok().prints("Staying behind:\n  prod-1: ");
}
