//! A chart's schema, `kubeVersion` and deprecation. tests/e2e compares these verdicts with Helm's.

use serde_json::json;

use super::*;
use crate::support::SETTINGS;

fn strict() -> Chart {
    app().schema(json!({
        "required": ["replicaCount"],
        "properties": {
            "replicaCount": {"type": "integer"},
            "image": {"additionalProperties": false, "properties": {"repository": {}, "tag": {"type": "string"}}},
            "hosts": {"items": {"properties": {"port": {"maximum": 65535}}}},
        },
    }))
}

#[test]
fn an_error_points_at_the_overrides_own_line() {
    let fleet = locked(&strict());
    assert_none(&validate(&fleet, "image: {tag: v1}"));
    let cases = [
        ("image:\n  tag: 5", "chart-schema 6:", "`image.tag`: value is not of type \"string\""),
        (
            "image:\n  repository: a\n  tga: x",
            "chart-schema 7:",
            "does not allow `image.tga`; did you mean `tag`?",
        ),
        ("hosts:\n  - port: 1\n  - port: 70000", "chart-schema 7:", "`hosts[1].port`"),
        ("image: {}\nreplicaCount: null", "chart-schema 6:", "requires `replicaCount`"),
    ];
    for (values, place, text) in cases {
        assert_one(&validate(&fleet, values), &[place, text]);
    }
    set_values(&fleet, "replicaCount: hunter2");
    fleet.run("validate --format json").exits(1).never_shows("hunter2");
}

#[test]
fn a_subchart_is_checked_while_it_is_on_in_the_version_that_its_alias_names() {
    let cache =
        |version, kind| Chart::new("cache", version).schema(json!({"properties": {"size": {"type": kind}}}));
    let dependencies = "dependencies:
  - {name: cache, version: 1.x, alias: old, condition: old.enabled}
  - {name: cache, version: 2.x, alias: new}";
    let fleet = locked(
        &app().says(dependencies).carries(&cache("1.0.0", "integer")).carries(&cache("2.0.0", "string")),
    );
    assert_none(&validate(&fleet, "old: {size: 1}\nnew: {size: 1Gi}"));
    assert_one(&validate(&fleet, "old: {size: 1Gi}"), &["chart-schema 5:", "`old.size`"]);
    assert_none(&validate(&fleet, "old: {size: 1Gi, enabled: false}"));
}

#[test]
fn a_remote_reference_is_not_fetched_and_causes_no_false_error() {
    let remote = Server::new();
    let reference = json!({"$ref": format!("{}/types.json#/a", remote.url)});
    let fleet = locked(&app().schema(json!({"properties": {
        "replicaCount": {"type": "integer"},
        "image": {"oneOf": [reference, reference]},
        "a": {"not": reference},
        "b": {"if": reference, "then": false},
    }})));
    assert_one(&validate(&fleet, "a: 1\nb: 1"), &["unchecked", "/types.json, which is not fetched"]);
    set_values(&fleet, "replicaCount: x");
    fleet.run("validate").fails("chart-schema");
    assert!(remote.calls().is_empty());
}

#[test]
fn a_schema_that_cannot_be_used_is_no_crash() {
    for schema in [json!({"type": 5}), json!({"$ref": "#/missing"}), json!({"pattern": "("}), json!([])] {
        assert_one(
            &validate(&locked(&app().schema(schema)), "replicaCount: 2"),
            &["unchecked", "cannot be used"],
        );
    }
    locked(&app().schema(json!({"allOf": [{"$ref": "#"}]}))).run("validate").ok();
}

#[test]
fn patches_that_supply_values_or_skip_the_schema_cause_no_false_error() {
    let schema = json!({"required": ["password"], "properties": {"replicaCount": {"type": "integer"}}});
    let fleet = locked(&app().schema(schema));
    let check = |engine: &str, keys: &str| {
        fleet.write(
            CLUSTER,
            format!("kubernetesVersion: 1.30\nengine: {engine}\naddons: {{app: {{{keys}}}}}\nflux: {{version: 2.5}}"),
        );
        problems(&fleet.run("validate --format json"))
    };
    let from_secret = "helmRelease: {spec: {valuesFrom: [{kind: Secret, name: app}]}}";
    assert_one(&check("flux", from_secret), &["unchecked", "a patch may supply"]);
    assert_one(&check("argocd", from_secret), &["chart-schema", "password"]);
    let wrong = check("flux", &format!("{from_secret}, values: {{replicaCount: x}}"));
    assert!(wrong.iter().any(|problem| problem.contains("refuses `replicaCount`")), "{wrong:?}");
    assert_none(&check("argocd", "source: {helm: {skipSchemaValidation: true}}"));
    let off = "{disableSchemaValidation: true}";
    assert_none(&check("flux", &format!("helmRelease: {{spec: {{install: {off}, upgrade: {off}}}}}")));
    assert_one(&check("flux", &format!("helmRelease: {{spec: {{install: {off}}}}}")), &["chart-schema"]);
}

#[test]
fn the_kubernetes_version_must_fit() {
    let check = |range: &str, version: &str| {
        let fleet = locked(&app().says(&format!("kubeVersion: '{range}'")));
        fleet.write(CLUSTER, format!("kubernetesVersion: {version}"));
        problems(&fleet.run("validate --format json"))
    };
    assert_none(&check(">=1.30.0-0", "v1.30.4-eks-a737599"));
    assert_one(&check(">=1.31.0-0", "1.30"), &["kube-version 4:", "needs Kubernetes >=1.31.0-0, not 1.30"]);
    assert_one(&check("<1.30.3", "v1.30.4"), &["kube-version 4:", "not 1.30.4"]);
    assert_one(&check(">=1.25.0", "v1.30.4-eks-a737599"), &["kube-version-suffix"]);
}

#[test]
fn a_deprecated_chart_warns_even_if_a_built_in_stack_names_it() {
    let fleet = locked(&app().says("deprecated: true"));
    assert_one(&validate(&fleet, "replicaCount: 2"), &["deprecated-chart 4:"]);

    let server = Server::with(&[Chart::new("metrics-server", "3.12.2").says("deprecated: true")]);
    let cluster = format!(
        "kubernetesVersion: 1.30\naddons: {{metrics-server: {{enabled: true, repoUrl: '{}'}}}}",
        server.url
    );
    let fleet = Fleet::new(&[("stackgen.yaml", SETTINGS), (CLUSTER, &cluster)]);
    fleet.run("charts lock").ok();
    assert_one(&problems(&fleet.run("validate --format json")), &["deprecated-chart 2:"]);
}
