//! Naming addons, and switching them on and off.

use super::helpers::*;
use crate::support::yaml;

const TWO: (&str, &str) = (
    "stacks/1.30.yaml",
    "addons:
  app: {repoUrl: https://charts.example.com, version: 1.0.0}
  my-db: {repoUrl: https://charts.example.com, version: 2.0.0, enabled: false, aliases: [postgres]}",
);

#[test]
fn chart_namespace_and_release_default_to_the_name_with_hyphens() {
    let element = fleet(&format!("addons: {{my_tool: {{{CHART}}}}}"), &[]).element("c", "my-tool");
    assert_eq!(element["namespace"], "my-tool");
    assert_eq!(element["patch"]["spec"]["sources"][0]["chart"], "my-tool");
    assert_eq!(element["patch"]["spec"]["sources"][0]["helm"]["releaseName"], "my-tool");
}

#[test]
fn entries_labels_and_aliases_switch_an_addon() {
    let cases: [(&str, &[&str]); 10] = [
        ("", &["app"]),
        ("addons: {app: {enabled: false}}", &[]),
        ("addons: {my-db: {values: {a: 1}}}", &["app"]),
        ("addons: {my_db: {enabled: true}}", &["app", "my-db"]),
        ("addons: {postgres: {enabled: 'true'}}", &["app", "my-db"]),
        ("labels: {enable_my_db: 'true', enable_app: 'false'}", &["my-db"]),
        ("labels: {enable_postgres: true}", &["app", "my-db"]),
        ("addons: {'*': {enabled: true}}", &["app", "my-db"]),
        ("addons: {my-db: {enabled: true}, '*': {enabled: false}}", &["my-db"]),
        ("labels: {enable_app: 'true'}\naddons: {'*': {enabled: false}}", &["app"]),
    ];
    for (own, expected) in cases {
        assert_eq!(addon_names(&fleet(own, &[TWO])), expected, "{own}");
    }
}

#[test]
fn a_label_acts_in_its_own_layer() {
    let (label, entry) = ("labels: {enable_app: 'false'}", "addons: {app: {enabled: true}}");
    assert_eq!(addon_names(&fleet(entry, &[("defaults.yaml", label)])), ["app"]);
    assert!(addon_names(&fleet(label, &[("defaults.yaml", entry)])).is_empty());
}

#[test]
fn a_label_for_an_unknown_addon_warns_only_if_true() {
    fleet("labels: {enable_apq: 'true'}", &[]).run("render").ok().says("warning[unknown-enable-label]");
    fleet("labels: {enable_apq: 'false'}", &[]).run("render").ok().never_shows("warning");
}

#[test]
fn star_comes_before_its_layers_named_entries_and_after_earlier_layers() {
    let fleet = fleet(
        "addons: {app: {values: {b: named}}, '*': {values: {a: star, b: star}}}",
        &[("defaults.yaml", &app("values: {a: defaults, c: defaults}"))],
    );
    assert_eq!(values(&fleet), yaml("{a: star, b: named, c: defaults}"));
}

#[test]
fn star_reaches_an_addon_that_a_later_layer_defines() {
    let fleet = fleet(
        &format!("addons: {{late: {{{CHART}}}}}"),
        &[("defaults.yaml", "addons: {'*': {values: {name: '${{ addon.name }}'}}}")],
    );
    assert_eq!(fleet.values("c", "late"), yaml("name: late"));
}

#[test]
fn contradictions_and_typos_are_refused() {
    all_fail(
        &[TWO],
        &[
            ("addons: {my-db: {}, my_db: {}}", "duplicate-key"),
            ("addons: {my-db: {}, postgres: {}}", "duplicate-key"),
            ("addons: {app: {version: 1.0.0, targetRevision: 2.0.0}}", "duplicate-key"),
            ("addons: {app: {aliases: [postgres]}}", "name-collision"),
            ("addons: {app: false}", "wrong-type"),
            ("addons: {app: null}", "wrong-type"),
            ("addons: {app: {replicaCount: 3}}", "unknown-key"),
            ("addons: {app: {onRemove: purge}}", "invalid-value"),
            ("addons: {new: {version: 1.0.0}}", "unknown-addon"),
            ("labels: {enable_app: maybe}", "invalid-value"),
            ("labels: {enable_app: 'true'}\naddons: {app: {enabled: false}}", "conflicting-keys"),
        ],
    );
}

#[test]
fn a_misspelt_addon_gets_a_suggestion() {
    fleet("addons: {mydb: {enabled: true}}", &[TWO]).run("render").fails("unknown-addon").says("`my-db`");
}

#[test]
fn another_stacks_addon_may_be_overridden_but_not_enabled() {
    let newer = format!("addons: {{newer: {{{CHART}}}}}");
    let files = [("stacks/1.31.yaml", newer.as_str())];
    assert_eq!(addon_names(&fleet("addons: {newer: {values: {a: 1}}}", &files)), ["app"]);
    all_fail(
        &files,
        &[
            ("addons: {newer: {enabled: true}}", "addon-not-in-stack"),
            ("labels: {enable_newer: 'true'}", "addon-not-in-stack"),
        ],
    );
}

#[test]
fn a_warning_shows_where_the_addon_is_on_until_null_silences_it() {
    let defaults = app("warning: It is retired.");
    let run = |own: &str| fleet(own, &[("defaults.yaml", &defaults)]).run("render").ok();
    run("").says("warning[addon-warning]").says("It is retired.");
    run(&app("enabled: false")).never_shows("retired");
    run(&app("warning: null")).never_shows("retired");
}

#[test]
fn a_built_in_name_is_a_typo_where_no_cluster_has_the_built_in_stack() {
    let fleet = fleet("addons: {cert-manager: {values: {a: 1}}}", &[]);
    fleet.run("render").fails("unknown-addon").says("extends: builtin");
    fleet.write("clusters/new.yaml", "kubernetesVersion: 1.31");
    assert_eq!(addon_names(&fleet), ["app"]);
}
