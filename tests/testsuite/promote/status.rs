//! What `status` shows as waiting.

use serde_json::Value;

use super::helpers::*;
use crate::support::Fleet;

fn waiting(fleet: &Fleet) -> Vec<Value> {
    fleet.run("status --format json").ok().json()["waiting"].as_array().unwrap().clone()
}

#[test]
fn each_step_that_waits_is_listed_with_its_time() {
    let fleet = started(SOAKING, &[]);
    fleet.commit_hours_ago(100);
    without_writing(&fleet, "status").ok().never_shows("Waiting");
    release(&fleet, "2.0.0", 1);
    fleet.commit_hours_ago(20);
    release(&fleet, "3.0.0", 0);
    fleet.commit_hours_ago(5);
    without_writing(&fleet, "status")
        .ok()
        .prints("1.30 from dev to staging: has run there for 5h")
        .prints("1.30-r2 from staging to prod: has run there for 20h");
    let to_prod = &waiting(&fleet)[1];
    assert_eq!(to_prod["seconds"].as_u64().unwrap() / 3600, 20);
    assert_eq!(to_prod["soakSeconds"], 24 * 3600);
}

#[test]
fn without_history_the_time_is_unknown() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 0);
    fleet.run("status").ok().prints("time unknown");
    assert_eq!(waiting(&fleet)[0]["seconds"], Value::Null);
}

#[test]
fn a_rolled_back_revision_is_marked() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 2);
    fleet.run("rollback 1.30 --env prod").ok();
    fleet.run("status").ok().prints("rolled back");
    assert_eq!(waiting(&fleet)[0]["rolledBack"], true);
}
