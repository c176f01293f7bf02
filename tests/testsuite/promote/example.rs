//! `examples/fleet`.

use super::helpers::*;
use crate::support::Fleet;

#[test]
fn it_has_something_to_promote_and_to_roll_back() {
    let fleet = Fleet::example();
    let prod = || fleet.run("render --env prod").ok().stdout;
    let before = prod();
    fleet.run("status").ok().prints("1.30 from dev to staging");
    fleet.run("promote 1.30").ok().prints("cert-manager v1.15.5 -> v1.16.5 on 1 cluster (staging-1)");
    assert_eq!(prod(), before);
    fleet.run("promote 1.30").ok().prints("(prod-1)").prints("prod-2: on Kubernetes 1.29");
    assert_ne!(prod(), before);
    nothing_to_do(&fleet, "promote 1.30");
    fleet.run("rollback 1.30 --env prod").ok();
    assert_eq!(prod(), before);
    fleet.run("validate --strict").ok();
}

#[test]
fn its_upgrade_check_shows_what_changes_on_prod_2() {
    without_writing(&Fleet::example(), "promote 1.30 --upgrade --dry-run")
        .ok()
        .prints("cert-manager v1.14.7 -> v1.15.5 on 1 cluster (prod-2)");
}
