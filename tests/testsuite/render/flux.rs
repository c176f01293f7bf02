//! Flux's objects and their layout.

use super::helpers::*;
use crate::support::yaml;

#[test]
fn a_source_a_release_and_a_kustomization_for_each_addon() {
    let release = "
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: app
  namespace: flux-system
  labels: {stackgen/cluster: c, stackgen/addon: app}
  annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}
spec:
  interval: 10m
  releaseName: web
  targetNamespace: apps
  storageNamespace: apps
  chart:
    spec: {chart: app, version: 1.0.0, sourceRef: {kind: HelmRepository, name: app}}
  install: {crds: CreateReplace, createNamespace: true, strategy: {name: RetryOnFailure, retryInterval: 2m}}
  upgrade: {crds: CreateReplace, strategy: {name: RetryOnFailure, retryInterval: 2m}}
  driftDetection: {mode: enabled}
  values: {a: '${VAR}'}";
    let stage = "
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: app, namespace: flux-system, labels: {stackgen/cluster: c, stackgen/addon: app}}
spec:
  interval: 10m
  retryInterval: 30s
  timeout: 30s
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./rendered/c/stackgen/app/chart
  prune: true
  wait: true
  deletionPolicy: Orphan
  healthCheckExprs:
    - apiVersion: helm.toolkit.fluxcd.io/v2
      kind: HelmRelease
      failed: >-
        has(status.conditions) &&
        status.conditions.exists(c, c.type in ['Ready', 'Released'] && c.status == 'False')
      current: >-
        !has(status.conditions) ||
        status.conditions.all(c, c.type == 'Ready' ? c.status == 'True' : c.type != 'Reconciling')";
    let objects = flux_objects(&fleet(&app("namespace: apps, releaseName: web, values: {a: '${VAR}'}"), &[]));
    assert_eq!(find(&objects, "HelmRelease", "app"), yaml(release));
    assert_eq!(find(&objects, "Kustomization", "app"), yaml(stage));
    assert_eq!(find(&objects, "HelmRepository", "app")["apiVersion"], "source.toolkit.fluxcd.io/v1");
}

#[test]
fn stages_are_folders_that_the_root_does_not_list_and_wait_for_each_other() {
    let own = format!(
        "engine: flux
addons:
  app: {{resources: {{a: {{manifest: {CONFIG_MAP}}}}}}}
  web: {{{CHART}, dependsOn: [app], resources: {{a: {{phase: pre, manifest: {CONFIG_MAP}}}}}}}"
    );
    let fleet = fleet(&own, &[]);
    fleet.run("render --write").ok();

    assert_eq!(written(&fleet, "kustomization.yaml")[0]["resources"], yaml("[namespaces.yaml, sync.yaml]"));
    let stages = [
        ("app", "null", "app/chart", "[release.yaml]"),
        ("app-post", "[{name: app}]", "app/post", "[resources.yaml]"),
        ("web-pre", "[{name: app-post}]", "web/pre", "[resources.yaml]"),
        ("web", "[{name: web-pre}]", "web/chart", "[release.yaml]"),
        ("stackgen-ready", "[{name: app-post}, {name: web}]", "_ready", "[]"),
    ];
    let sync = written(&fleet, "sync.yaml");
    assert_eq!(names(&sync, "Kustomization"), stages.map(|stage| stage.0));
    for (name, needs, folder, listed) in stages {
        let spec = &find(&sync, "Kustomization", name)["spec"];
        assert_eq!(spec["dependsOn"], yaml(needs), "{name}");
        assert_eq!(spec["path"], format!("./rendered/c/stackgen/{folder}"));
        assert_eq!(written(&fleet, &format!("{folder}/kustomization.yaml"))[0]["resources"], yaml(listed));
    }
}

#[test]
fn a_cluster_without_addons_still_has_a_tree() {
    let fleet = fleet("engine: flux\naddons: {app: {enabled: false}}", &[]);
    fleet.run("render --write").ok();
    assert_eq!(written(&fleet, "kustomization.yaml")[0]["resources"], yaml("[sync.yaml]"));
    assert_eq!(names(&written(&fleet, "sync.yaml"), "Kustomization"), ["stackgen-ready"]);
}

#[test]
fn values_with_a_null_travel_in_a_watched_config_map() {
    let objects = flux_objects(&fleet(&app("values: {a: 1, limits: {cpu: null}}"), &[]));
    let spec = &find(&objects, "HelmRelease", "app")["spec"];
    assert_eq!(
        (spec.get("values"), &spec["valuesFrom"]),
        (None, &yaml("[{kind: ConfigMap, name: app-values}]"))
    );
    let map = find(&objects, "ConfigMap", "app-values");
    assert_eq!(map["data"]["values.yaml"], "a: 1\nlimits:\n  cpu: null\n");
    assert_eq!(map["metadata"]["labels"]["reconcile.fluxcd.io/watch"], "Enabled");
}

#[test]
fn on_remove_decides_what_flux_may_prune() {
    for (policy, is_kept) in [("keep", true), ("delete", false)] {
        let keys =
            format!("onRemove: {policy}, values: {{a: null}}, resources: {{cm: {{manifest: {CONFIG_MAP}}}}}");
        for object in flux_objects(&fleet(&app(&keys), &[])) {
            let is_protected =
                object["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/prune"] == "disabled";
            match text(&object["kind"]).as_str() {
                "Namespace" => assert!(is_protected),
                "Kustomization" if object["metadata"]["name"] == "stackgen-ready" => {}
                "Kustomization" => assert_eq!(object["spec"]["deletionPolicy"] == "Orphan", is_kept),
                _ => assert_eq!(is_protected, is_kept, "{object}"),
            }
        }
    }
}

#[test]
fn each_namespace_is_made_once_unless_something_else_owns_it() {
    let own = format!(
        "addons:
  app: {{namespaceMetadata: {{labels: {{team: a}}}}}}
  twin: {{{CHART}, namespace: app}}
  system: {{{CHART}, namespace: kube-system}}
  beside-flux: {{{CHART}, namespace: flux-system}}
  foreign: {{{CHART}, createNamespace: false}}"
    );
    let objects = flux_objects(&fleet(&own, &[]));
    assert_eq!(names(&objects, "Namespace"), ["app"]);
    assert_eq!(find(&objects, "Namespace", "app")["metadata"]["labels"], yaml("team: a"));
    assert!(find(&objects, "HelmRelease", "foreign")["spec"]["install"].get("createNamespace").is_none());

    let unreachable = app("namespace: flux-system, namespaceMetadata: {labels: {a: b}}");
    fleet(&unreachable, &[]).run("render --engine flux").fails("unsupported");
}

#[test]
fn releases_and_their_sources_can_live_in_another_namespace() {
    for (setting, expected) in [("releases", "releases"), ("${{ addon.namespace }}", "app")] {
        let objects = flux_objects(&fleet(&format!("flux: {{helmReleaseNamespace: '{setting}'}}"), &[]));
        for (kind, namespace) in
            [("HelmRelease", expected), ("HelmRepository", expected), ("Kustomization", "flux-system")]
        {
            assert_eq!(find(&objects, kind, "app")["metadata"]["namespace"], namespace);
        }
        find(&objects, "Namespace", expected);
    }
}

#[test]
fn drift_rules_map_exactly_or_widen_with_a_warning() {
    let cases = [
        (
            "{group: networking.k8s.io, kind: '*', name: a*, jsonPointers: [/spec]}",
            r"{paths: [/spec], target: {group: networking\.k8s\.io, kind: .*, name: a.*}}",
            false,
        ),
        (
            r#"{kind: A, jqPathExpressions: ['.metadata.annotations["a/b"]', '.items[0].x']}"#,
            "{paths: [/metadata/annotations/a~1b, /items/0/x], target: {kind: A}}",
            false,
        ),
        (
            "{kind: A, jqPathExpressions: ['.webhooks[].caBundle']}",
            "{paths: [/webhooks], target: {kind: A}}",
            true,
        ),
        ("{kind: A, managedFieldsManagers: [hpa]}", "{paths: [''], target: {kind: A}}", true),
    ];
    for (rule, expected, warns) in cases {
        let run = fleet(&app(&format!("ignoreDifferences: [{rule}]")), &[]).run("render --engine flux").ok();
        let detection = &find(&run.documents(), "HelmRelease", "app")["spec"]["driftDetection"];
        assert_eq!(detection["ignore"][0], yaml(expected));
        assert_eq!(run.stderr.contains("warning[wider-drift-rule]"), warns, "{rule}");
    }
}

#[test]
fn a_hand_written_root_must_list_the_output() {
    let fleet = fleet("engine: flux", &[("rendered/c/kustomization.yaml", "resources: [flux-system]")]);
    fleet.run("render --write").ok().says("warning[unlisted-output]");
    fleet.write("rendered/c/kustomization.yaml", "resources: [flux-system, ./stackgen/]");
    fleet.run("render --write").ok().never_shows("warning");
}
