//! stackgen's defaults in Flux's objects yield to patches, and the result must pass the CRDs' rules.

use serde_json::Value;

use super::helpers::*;
use crate::support::yaml;

const OCI: &str = "repoUrl: 'oci://registry.example.com/charts'";

fn spec(kind: &str, keys: &str) -> Value {
    find(&flux_objects(&fleet(&app(keys), &[])), kind, "app")["spec"].clone()
}

#[test]
fn retrying_yields_to_remediation_and_to_another_strategy() {
    let retry = "strategy: {name: RetryOnFailure, retryInterval: 2m}";
    let cases = [
        ("strategy: {name: RemediateOnFailure}", "strategy: {name: RemediateOnFailure}".to_owned()),
        ("remediation: {retries: 3}", "remediation: {retries: 3}".to_owned()),
        ("strategy: {retryInterval: 9m}", retry.replace("2m", "9m")),
        (
            "strategy: {name: RetryOnFailure}, remediation: {retries: 3}",
            format!("{retry}, remediation: {{retries: 3}}"),
        ),
        ("remediation: null", retry.to_owned()),
        ("timeout: 9m", format!("{retry}, timeout: 9m")),
    ];
    for (patch, expected) in cases {
        let spec = spec("HelmRelease", &format!("helmRelease: {{spec: {{upgrade: {{{patch}}}}}}}"));
        assert_eq!(spec["upgrade"], yaml(&format!("{{crds: CreateReplace, {expected}}}")), "{patch}");
        assert_eq!(spec["install"]["strategy"]["name"], "RetryOnFailure", "{patch}");
    }
    let spec = spec("HelmRelease", "helmRelease: {spec: {install: {remediation: {retries: 3}}}}");
    assert_eq!(spec["install"].get("strategy"), None);
}

#[test]
fn a_default_comes_back_when_a_later_layer_takes_its_rival_away() {
    let defaults = app("helmRelease: {spec: {upgrade: {remediation: {retries: 3}}}}");
    let fleet =
        fleet(&app("helmRelease: {spec: {upgrade: {remediation: null}}}"), &[("defaults.yaml", &defaults)]);
    let release = find(&flux_objects(&fleet), "HelmRelease", "app");
    assert_eq!(release["spec"]["upgrade"]["strategy"]["name"], "RetryOnFailure");
}

#[test]
fn other_defaults_yield_to_the_fields_that_they_would_hide() {
    let by_reference = spec("HelmRelease", "helmRelease: {spec: {chartRef: {kind: HelmChart, name: own}}}");
    assert_eq!(by_reference.get("chart"), None);

    let template = "chart: {spec: {chart: own, sourceRef: {kind: HelmRepository, name: own}}}";
    assert_eq!(
        spec("HelmRelease", &format!("{OCI}, helmRelease: {{spec: {{{template}}}}}")).get("chartRef"),
        None
    );

    let without_crds = spec("HelmRelease", "helmRelease: {spec: {install: {skipCRDs: true}}}");
    assert_eq!(without_crds["install"].get("crds"), None);

    let checks = "kustomization: {spec: {healthChecks: [{kind: Deployment, name: app, namespace: app}]}}";
    assert_eq!(spec("Kustomization", checks).get("wait"), None);
    assert_eq!(spec("Kustomization", "kustomization: {spec: {healthChecks: []}}")["wait"], true);

    let by_tag =
        spec("OCIRepository", &format!("{OCI}, version: 1.x, source: {{spec: {{ref: {{tag: 1.2.3}}}}}}"));
    assert_eq!(by_tag["ref"], yaml("{tag: 1.2.3}"));
}

#[test]
fn only_the_last_stage_waits_for_patched_health_checks() {
    let checks = "kustomization: {spec: {healthChecks: [{kind: Deployment, name: app, namespace: app}]}}";
    let resources = format!("resources: {{first: {{phase: pre, manifest: {CONFIG_MAP}}}}}");
    let objects = flux_objects(&fleet(&app(&format!("{checks}, {resources}")), &[]));
    assert_eq!(find(&objects, "Kustomization", "app-pre")["spec"]["wait"], true);
    assert_eq!(find(&objects, "Kustomization", "app")["spec"].get("wait"), None);
}

#[test]
fn a_patch_that_breaks_a_rule_of_the_crd_is_refused() {
    let patches = [
        "helmRelease: {spec: {upgrade: {strategy: {name: RemediateOnFailure, retryInterval: 1m}}}}",
        "helmRelease: {spec: {chart: null}}",
        "helmRelease: {spec: {kubeConfig: {secretRef: {name: a}, configMapRef: {name: b}}}}",
        "kustomization: {spec: {kubeConfig: {}}}",
    ];
    for patch in patches {
        fleet(&app(patch), &[])
            .run("render --engine flux")
            .fails("invalid-patch")
            .says("the API server would refuse")
            .says("clusters/c.yaml:2");
    }
}
