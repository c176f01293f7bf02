//! `stack new` and `stack set`.

use super::helpers::*;
use crate::support::{Fleet, yaml};

fn chart_version(fleet: &Fleet, addon: &str) -> String {
    fleet.element("c", addon)["patch"]["spec"]["sources"][0]["targetRevision"].as_str().unwrap().to_owned()
}

fn on(minor: &str, files: &[(&str, &str)]) -> Fleet {
    Fleet::new(&[files, &[("clusters/c.yaml", &format!("kubernetesVersion: {minor}\n"))]].concat())
}

#[test]
fn set_reaches_only_the_clusters_on_the_editable_stack() {
    let fleet = fleet();
    without_writing(&fleet, "stack set 1.30 app=2.0.0 --dry-run").ok().prints("app 1.0.0 -> 2.0.0");
    let before = fleet.files("");
    fleet.run("stack set 1.30 app=2.0.0").ok();
    assert_eq!(differing(&before, &fleet.files("")), ["rendered/dev-1/stackgen/applicationset.yaml", STACK]);
    assert_eq!(fleet.read(STACK), stack("2.0.0", ""));
    nothing_to_do(&fleet, "stack set 1.30 app=2.0.0");
}

#[test]
fn set_overrides_a_part_and_leaves_it_alone() {
    let base = stack(
        "1.0.0",
        "aliases: [other-name], extraCharts: {crds: {repoUrl: r.example.com, version: 1.0.0}}",
    );
    let fleet = on("1.30", &[("stacks/base.yaml", &base), (STACK, "extends: base\n")]);
    fleet.run("stack set 1.30 other_name=2.0.0 app/crds=3.0.0").ok();
    assert_eq!(
        fleet.read(STACK),
        "extends: base\naddons:\n  app:\n    version: 2.0.0\n    extraCharts:\n      crds:\n        version: 3.0.0\n"
    );
    assert_eq!(fleet.read("stacks/base.yaml"), base);
}

#[test]
fn set_starts_a_file_for_a_fleet_on_the_built_in_stack() {
    let fleet = on("1.30", &[("defaults.yaml", "addons: {cert-manager: {enabled: true}}")]);
    fleet.run("stack set 1.30 cert-manager=v1.16.5").ok();
    assert_eq!(fleet.read(STACK), "extends: builtin\naddons:\n  cert-manager:\n    version: v1.16.5\n");
    assert_eq!(chart_version(&fleet, "cert-manager"), "v1.16.5");
}

#[test]
fn set_points_at_a_variant_that_still_wins() {
    let fleet = started(
        STAGES,
        &[(STACK, &stack("1.0.0", "variants: [{when: {environment: prod}, version: 0.9.0}]"))],
    );
    fleet.run("stack set 1.30 app=2.0.0").ok().prints("a variant still sets app to 0.9.0");
}

#[test]
fn set_changes_nothing_if_one_assignment_is_wrong() {
    let fleet = fleet();
    refused(&fleet, "stack set 1.30 app=2.0.0 ap=2.0.0", "unknown-addon").says("did you mean `app`");
    refused(&fleet, "stack set 1.30 app=2.0.0 app/crds=1.0.0", "invalid-value");
    refused(&fleet, "stack set 1.30 app=2.0.0 app=3.0.0", "conflicting-keys");
    refused(&fleet, "stack set 1.33 cert-manager=v1.16.5", "invalid-move").says("stackgen stack new 1.33");
    refused(&fleet, "stack set 1.30 app=banana", "gate-validate");
}

#[test]
fn set_refuses_a_local_chart() {
    let chart = ("charts/a/Chart.yaml", "apiVersion: v2\nname: a\nversion: 0.1.0\n");
    let fleet = on("1.30", &[chart, (STACK, "addons: {app: {path: charts/a}}")]);
    refused(&fleet, "stack set 1.30 app=2.0.0", "invalid-value").says("Chart.yaml");
}

#[test]
fn new_takes_the_built_in_versions_and_keeps_the_fleets_own() {
    let earlier = "\
extends: builtin
addons:
  # Ours.
  app: {repoUrl: https://charts.example.com, version: 1.0.0}
  cert-manager: {enabled: true, version: v1.12.0, values: {replicaCount: 3}}
  metrics-server: {enabled: true, version: 99.0.0}
";
    let built_in = on("1.31", &[("defaults.yaml", "addons: {cert-manager: {enabled: true}}")]);
    let target = chart_version(&built_in, "cert-manager");
    let fleet = on("1.31", &[(STACK, earlier)]);
    without_writing(&fleet, "stack new 1.31 --dry-run")
        .ok()
        .prints("app stays at 1.0.0")
        .prints("metrics-server stays at 99.0.0");
    let report = fleet.run("stack new 1.31 --format json").ok().json();
    assert_eq!(report["notCarried"][0], format!("cert-manager v1.12.0 -> {target}, the built-in version"));
    assert_eq!(fleet.read("stacks/1.31.yaml"), earlier.replace("v1.12.0", &target));
    assert_eq!(fleet.read(STACK), earlier);
    assert_eq!(fleet.values("c", "cert-manager")["replicaCount"], 3);
}

#[test]
fn new_lists_an_addon_that_does_not_support_the_minor() {
    let fleet = on("1.30", &[(STACK, &stack("1.0.0", "requires: {kubernetes: '<1.31'}"))]);
    fleet.run("stack new 1.31").ok().prints("Not carried over").prints("app requires Kubernetes <1.31");
}

#[test]
fn new_extends_the_minor_before_where_there_is_no_built_in_stack() {
    let fleet = on("1.30", &[(STACK, &stack("1.0.0", ""))]);
    fleet.run("stack new 1.99").ok().prints("no built-in stack for 1.99");
    assert_eq!(yaml(&fleet.read("stacks/1.99.yaml")), yaml("extends: '1.30'"));
}

#[test]
fn new_starts_a_first_stack_and_replaces_none() {
    let fleet = on("1.30", &[]);
    fleet.run("stack new 1.30").ok();
    assert_eq!(fleet.read(STACK), "extends: builtin\n");
    without_writing(&fleet, "stack new 1.30").exits(1).says("exists already");
}
