//! `--upgrade` and `--ahead`.

use serde_json::json;

use super::helpers::*;
use crate::support::{Fleet, SETTINGS};

/// The stack of 1.31 has `app` 2.0.0, with these keys.
fn before_upgrade(keys: &str) -> Fleet {
    started(STAGES, &[("stacks/1.31.yaml", &stack("2.0.0", keys))])
}

fn minors(fleet: &Fleet) -> [String; 4] {
    let first_line = |name| fleet.read(&format!("clusters/{name}.yaml")).lines().next().unwrap().to_owned();
    CLUSTERS.map(|name| first_line(name).replace("kubernetesVersion: ", ""))
}

#[test]
fn each_run_upgrades_the_earliest_environment_that_has_older_clusters() {
    let fleet = before_upgrade("");
    fleet.run("promote 1.31 --upgrade").ok().prints("Upgrade dev to Kubernetes 1.31");
    assert_eq!(minors(&fleet), ["1.31", "1.30", "1.30", "1.30"]);
    fleet.run("promote 1.31 --upgrade").ok().prints("Upgrade staging to Kubernetes 1.31");
    assert_eq!(versions(&fleet), ["2.0.0", "2.0.0", "1.0.0", "1.0.0"]);
    let report = fleet.run("promote 1.31 --upgrade --format json").ok().json();
    assert_eq!(report["upgraded"], json!(["prod-1", "prod-2"]));
    assert_eq!(minors(&fleet), ["1.31"; 4]);
    assert_eq!(versions(&fleet), ["2.0.0"; 4]);
    nothing_to_do(&fleet, "promote 1.31 --upgrade");
    fleet.run("render --check").ok();
}

#[test]
fn one_cluster_is_upgraded_before_the_rest() {
    let fleet = before_upgrade("");
    fleet.run("promote 1.31 --upgrade").ok();
    fleet.run("promote 1.31 --upgrade").ok();
    fleet.run("promote 1.31 --upgrade --cluster prod-2").ok().prints("prod-1: on Kubernetes 1.30");
    assert_eq!(versions(&fleet), ["2.0.0", "2.0.0", "1.0.0", "2.0.0"]);
    fleet.run("promote 1.31 --upgrade").ok();
    assert_eq!(fleet.read("clusters/prod-2.yaml"), "kubernetesVersion: 1.31\nenvironment: prod\n");
    assert_eq!(versions(&fleet), ["2.0.0"; 4]);
}

#[test]
fn the_version_keeps_its_style_and_loses_its_patch() {
    for (old, new) in
        [("v1.30.4-eks-a737599", "v1.31"), ("'1.30'", "'1.31'"), ("1.30.4 # old", "\"1.31\" # old")]
    {
        let fleet = before_upgrade("");
        fleet.replace("clusters/dev-1.yaml", "1.30", old);
        fleet.run("promote 1.31 --upgrade").ok();
        assert_eq!(minors(&fleet)[0], new);
    }
}

#[test]
fn it_refuses_to_skip_a_minor_or_to_go_back() {
    let fleet = before_upgrade("");
    fleet.write("stacks/1.32.yaml", stack("3.0.0", ""));
    fleet.write("stacks/1.29.yaml", stack("0.9.0", ""));
    for flags in ["--upgrade", "--ahead", "--upgrade --force", "--upgrade --cluster dev-1"] {
        refused(&fleet, &format!("promote 1.32 {flags}"), "invalid-move").says("would skip a minor");
        refused(&fleet, &format!("promote 1.29 {flags}"), "invalid-move").says("cannot go back");
    }
}

#[test]
fn it_refuses_to_skip_an_environment() {
    let fleet = before_upgrade("");
    fleet.run("promote 1.31 --all").ok();
    for flags in ["--upgrade --to prod", "--ahead --to prod", "--upgrade --cluster prod-1"] {
        refused(&fleet, &format!("promote 1.31 {flags}"), "gate-skip").says("dev");
    }
}

#[test]
fn it_refuses_a_minor_whose_stack_would_lack_the_fleets_addons() {
    without_writing(&fleet(), "promote 1.31 --upgrade").exits(1).says("stackgen stack new 1.31");
}

#[test]
fn a_fleet_without_promotion_is_upgraded_too() {
    let fleet = Fleet::new(&[
        ("stackgen.yaml", SETTINGS),
        (STACK, &stack("1.0.0", "")),
        ("stacks/1.31.yaml", &stack("2.0.0", "")),
        ("clusters/c.yaml", "kubernetesVersion: 1.30\n"),
    ]);
    fleet.run("promote 1.31 --upgrade").ok();
    assert_eq!(fleet.read("clusters/c.yaml"), "kubernetesVersion: 1.31\n");
    assert_eq!(version(&fleet, "c"), "2.0.0");
}

#[test]
fn ahead_moves_the_addons_first_so_that_the_upgrade_changes_none() {
    let fleet = before_upgrade("");
    fleet.run("promote 1.31 --ahead").ok();
    fleet.run("promote 1.31 --ahead").ok().prints("Promote 1.31-r1 to staging, ahead of the upgrade");
    assert_eq!(versions(&fleet), ["2.0.0", "2.0.0", "1.0.0", "1.0.0"]);
    fleet.run("promote 1.31 --ahead").ok();
    nothing_to_do(&fleet, "promote 1.31 --ahead");
    nothing_to_do(&fleet, "promote 1.30");
    assert_eq!(minors(&fleet), ["1.30"; 4]);
    let output = fleet.files("rendered");
    for _ in 0..3 {
        fleet.run("promote 1.31 --upgrade").ok();
    }
    assert_eq!(minors(&fleet), ["1.31"; 4]);
    assert_same(&fleet.files("rendered"), &output);
}

#[test]
fn requires_guards_moving_ahead() {
    let fleet = before_upgrade("requires: {kubernetes: '>=1.31'}");
    refused(&fleet, "promote 1.31 --ahead --force", "gate-validate").says("error[requires]");
    fleet.run("promote 1.31 --upgrade").ok();
}

#[test]
fn moving_ahead_is_rolled_back_under_either_minor() {
    for minor in ["1.30", "1.31"] {
        let fleet = before_upgrade("");
        fleet.run("promote 1.31 --ahead").ok();
        let output = fleet.files("rendered");
        fleet.run("promote 1.31 --ahead").ok();
        fleet.run(&format!("rollback {minor} --env staging")).ok();
        assert_same(&fleet.files("rendered"), &output);
        refused(&fleet, "promote 1.31 --ahead", "gate-rolled-back");
    }
}

#[test]
fn a_dry_run_is_the_upgrade_check() {
    let addons = |version: &str, range: &str| {
        let chart = format!("repoUrl: https://charts.example.com, version: {version}");
        format!("addons: {{app: {{{chart}, requires: {{kubernetes: '{range}'}}}}, other: {{{chart}}}}}")
    };
    let fleet = started(
        STAGES,
        &[
            (STACK, &addons("1.0.0", "<1.31")),
            ("stacks/1.31.yaml", &addons("2.0.0", ">=1.31")),
            ("clusters/dev-1.yaml", &cluster("dev", "addons: {app: {version: 1.0.0}}\n")),
        ],
    );
    without_writing(&fleet, "promote 1.31 --upgrade --dry-run")
        .ok()
        .prints("other 1.0.0 -> 2.0.0")
        .prints("app 1.0.0 on dev-1 (clusters/dev-1.yaml:3)")
        .says("app is pinned to 1.0.0, which supports Kubernetes <1.31, not 1.31");
}
