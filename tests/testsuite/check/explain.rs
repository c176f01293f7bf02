//! `explain`.

use serde_json::json;

use super::*;
use crate::support::yaml;

/// Three layers and a values file have a say in `web`.
fn layered() -> Fleet {
    fleet(&[
        ("files/web.yaml", "replicas: 1\nimage: {name: web, tag: a}\nargs: [one]\n"),
        (DEFAULTS, &web("valuesFiles: [files/web.yaml]")),
        (PROD, &values("replicas: 2\nargs+: [two]\nlabels: {a.io/b: \"${{ cluster.name }}\"}")),
        (PROD_1, &in_prod(&web("version: 1.3.0\nvalues:\n  replicas: 3\n  image: {tag: b}"))),
    ])
}

/// Some fields of each row, and its place.
fn rows(rows: &Value, fields: &[&str]) -> Vec<String> {
    let row = |row: &Value| {
        let cells: Vec<String> = fields.iter().map(|field| row[field].to_string().replace('"', "")).collect();
        format!("{} {}:{}", cells.join(" "), text(&row["file"]), row["line"])
    };
    list(rows).iter().map(row).collect()
}

#[track_caller]
fn history(fleet: &Fleet, path: &str) -> Vec<String> {
    let explained = fleet.run(&format!("explain prod-1 web {path} --format json")).ok().json();
    rows(&explained["assignments"], &["effect", "value"])
}

#[test]
fn a_cluster_has_a_stack_revision_and_layers_in_order() {
    let fleet = promoted(&[
        (DEFAULTS, ""),
        ("tenants/payments.yaml", ""),
        ("profiles/eu.yaml", "when: {labels: {region: eu}}"),
        ("profiles/us.yaml", "when: {labels: {region: us}}"),
        (PROD_1, &in_prod("tenant: payments\nlabels: {region: eu}")),
    ]);
    fleet.run("explain prod-1").ok().prints("Stack 1.30-r1, pinned at environments/prod.yaml:1");
    fleet.run("explain test-1").ok().prints("Stack 1.30, the editable one");
    let explained = fleet.run("explain prod-1 --format json").ok().json();
    assert_eq!(
        list(&explained["layers"]).iter().map(|layer| text(&layer["file"])).collect::<Vec<_>>(),
        [
            "stackgen.yaml",
            "stacks/revisions/1.30-r1/stack.yaml",
            DEFAULTS,
            PROD,
            "tenants/payments.yaml",
            "profiles/eu.yaml",
            PROD_1,
        ]
    );
    assert_eq!(rows(&explained["labels"], &["path", "value"]), ["region eu clusters/prod-1.yaml:4"]);
}

#[test]
fn each_addon_is_on_or_off_for_a_reason() {
    let fleet = fleet(&[(PROD_1, &in_prod("labels: {enable_cache: \"true\"}\nprovides: [web]"))]);
    let addons = |cluster: &str| {
        let explained = fleet.run(&format!("explain {cluster} --format json")).ok().json();
        rows(&explained["addons"], &["name", "enabled", "reason"])
    };
    assert_eq!(
        addons("prod-1"),
        [
            "cache true enabled clusters/prod-1.yaml:3",
            "web false provided by the platform clusters/prod-1.yaml:4"
        ]
    );
    assert_eq!(
        addons("prod-2"),
        ["web true enabled by default stacks/1.30.yaml:2", "cache false disabled stacks/1.30.yaml:6"]
    );
}

#[test]
fn every_final_value_has_its_file_and_line() {
    let explained = layered().run("explain prod-1 web --format json").ok().json();
    assert_eq!(
        rows(&explained["values"], &["path", "value"]),
        [
            "replicas 3 clusters/prod-1.yaml:7",
            "image.name web files/web.yaml:2",
            "image.tag b clusters/prod-1.yaml:8",
            "args[0] one files/web.yaml:3",
            "args[1] two environments/prod.yaml:5",
            "labels[\\a.io/b\\] prod-1 environments/prod.yaml:6",
        ]
    );
}

#[test]
fn a_path_shows_every_value_that_was_shadowed() {
    insta::assert_snapshot!(layered().run("explain prod-1 web replicas").ok().stdout, @r"
    replicas is 3

    Given by (the latest first)
      wins      replicas: 3  clusters/prod-1.yaml:7    (cluster)
      shadowed  replicas: 2  environments/prod.yaml:4  (environment)
      shadowed  replicas: 1  files/web.yaml:1          (defaults)
    ");
}

#[test]
fn a_path_may_name_a_list_an_item_a_dotted_key_or_a_setting() {
    let fleet = layered();
    assert_eq!(
        history(&fleet, "args"),
        ["appends [two] environments/prod.yaml:5", "wins [one] files/web.yaml:3"]
    );
    assert_eq!(history(&fleet, "args[1]"), ["wins two environments/prod.yaml:5"]);
    assert_eq!(history(&fleet, "labels[\"a.io/b\"]"), ["wins ${{ cluster.name }} environments/prod.yaml:6"]);
    assert_eq!(history(&fleet, "values.image.name"), ["wins web files/web.yaml:2"]);
    assert_eq!(
        history(&fleet, "version"),
        ["wins 1.3.0 clusters/prod-1.yaml:5", "shadowed 1.2.3 stacks/1.30.yaml:4"]
    );
}

#[test]
fn a_value_lost_with_its_parent_shows_what_replaced_that() {
    let fleet = fleet(&[(DEFAULTS, &values("a: {b: 1}")), (PROD, &values("a: null"))]);
    assert_eq!(history(&fleet, "a.b"), ["wins null environments/prod.yaml:4", "shadowed 1 defaults.yaml:4"]);
    fleet.run("explain prod-1 web a.b").ok().prints("a.b is not set");
}

#[test]
fn plain_values_are_those_that_the_engine_gets() {
    let fleet = layered();
    let expected = json!({"replicas": 3, "image": {"name": "web", "tag": "b"}, "args": ["one", "two"], "labels": {"a.io/b": "prod-1"}});
    assert_eq!(yaml(&fleet.run("explain prod-1 web --values").ok().stdout), expected);
    assert_eq!(fleet.run("explain prod-1 web --values --format json").ok().json(), expected);
    assert_eq!(fleet.values("prod-1", "web"), expected);
}

#[test]
fn an_extra_chart_has_values_of_its_own() {
    let layer =
        web("extraCharts: {crds: {repoUrl: \"https://example.com\", version: 1.0.0, values: {a: 1}}}");
    let fleet = fleet(&[(DEFAULTS, &layer)]);
    assert_eq!(fleet.run("explain prod-1 web --chart crds --values").ok().stdout, "a: 1\n");
    assert_eq!(fleet.run("explain prod-1 web --values").ok().stdout, "{}\n");
}

#[test]
fn wrong_names_get_suggestions() {
    let fleet = layered();
    fleet.run("explain prod1").fails("unknown-cluster").says("`prod-1`");
    fleet.run("explain prod-1 wbe").fails("unknown-addon").says("`web`");
    fleet.run("explain prod-1 web image.tga").fails("unknown-key").says("`image.tag`");
    assert_eq!(fleet.run("explain prod-1 cache --values").exits(1).says("is off").stdout, "");
    fleet.run("explain prod-1 --values").exits(2);
}

#[test]
fn only_its_own_clusters_errors_matter() {
    let fleet = fleet(&[(PROD_2, &in_prod(&values("a: ${{ cluster.facts.a }}")))]);
    fleet.run("explain prod-1").ok();
    fleet.run("explain prod-2").fails("missing-fact").prints("Layers");
    assert_eq!(fleet.run("explain prod-2 web --values").fails("missing-fact").stdout, "");
}

#[test]
fn json_carries_the_warnings() {
    let fleet = fleet(&[(DEFAULTS, &values("a: 1.30"))]);
    assert_eq!(problems_of(&fleet, "explain prod-1 web"), ["lossy-scalar defaults.yaml:4"]);
}
