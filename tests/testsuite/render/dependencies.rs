//! `dependsOn` and `provides`.

use super::helpers::*;
use crate::support::{Fleet, yaml};

const THREE: &str = "addons:
  '*': {repoUrl: https://charts.example.com}
  app: {version: 1.0.0, dependsOn: [db]}
  db: {version: 1.0.0, aliases: [postgres]}
  net: {version: 1.0.0}";

fn three(own: &str) -> Fleet {
    fleet(own, &[("stacks/1.30.yaml", THREE)])
}

#[track_caller]
fn needs(fleet: &Fleet, addon: &str) -> Vec<String> {
    let stage = find(&flux_objects(fleet), "Kustomization", addon);
    stage["spec"]["dependsOn"].as_array().into_iter().flatten().map(|item| text(&item["name"])).collect()
}

#[test]
fn dependencies_add_up_and_only_null_clears_them() {
    let cases: [(&str, &[&str]); 5] = [
        ("dependsOn: [net, postgres]", &["db", "net"]),
        ("dependsOn: net", &["db", "net"]),
        ("dependsOn: []", &["db"]),
        ("dependsOn: ", &["db"]),
        ("dependsOn: null", &[]),
    ];
    for (keys, expected) in cases {
        assert_eq!(needs(&three(&app(keys)), "app"), expected, "{keys}");
    }
}

#[test]
fn under_star_every_other_addon_waits_for_one() {
    let fleet = three("addons: {'*': {dependsOn: [net]}}");
    assert_eq!(needs(&fleet, "db"), ["net"]);
    assert!(needs(&fleet, "net").is_empty());
}

#[test]
fn strict_ordering_makes_one_step_for_each_depth() {
    assert!(application_set(&three(""))["spec"].get("strategy").is_none());
    let expected = "
type: RollingSync
rollingSync:
  steps:
    - matchExpressions: [{key: stackgen/addon, operator: In, values: [db, net]}]
    - matchExpressions: [{key: stackgen/addon, operator: In, values: [app]}]";
    assert_eq!(application_set(&three("argocd: {ordering: strict}"))["spec"]["strategy"], yaml(expected));
}

#[test]
fn a_provided_addon_is_not_rendered_and_satisfies_its_dependents() {
    let fleet = three("provides: [postgres]");
    assert_eq!(addon_names(&fleet), ["app", "net"]);
    assert!(needs(&fleet, "app").is_empty());
}

#[test]
fn the_platform_may_provide_what_no_stack_defines() {
    assert_eq!(addon_names(&fleet("provides: [olm]\naddons: {app: {dependsOn: [olm]}}", &[])), ["app"]);
}

#[test]
fn provides_adds_up_and_null_clears_it() {
    let with = |own| fleet(own, &[("stacks/1.30.yaml", THREE), ("defaults.yaml", "provides: [db]")]);
    assert_eq!(addon_names(&with("provides: [net]")), ["app"]);
    assert_eq!(addon_names(&with("provides: null")), ["app", "db", "net"]);
}

#[test]
fn a_dependency_must_be_there() {
    all_fail(
        &[("stacks/1.30.yaml", THREE)],
        &[
            ("addons: {db: {enabled: false}}", "missing-dependency"),
            ("addons: {app: {dependsOn: [nett]}}", "unknown-addon"),
            ("provides: [nett]", "unknown-addon"),
        ],
    );
}

#[test]
fn a_cycle_is_named() {
    let circle = three("addons: {db: {dependsOn: [net]}, net: {dependsOn: [app]}}");
    circle.run("render").fails("cycle").says("app -> db -> net -> app");
    three("addons: {net: {dependsOn: [net]}}").run("render").fails("cycle").says("net -> net");
}
