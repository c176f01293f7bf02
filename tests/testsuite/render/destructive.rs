//! Changes at which an engine would delete or reinstall something, and their harmless neighbours.

use serde_json::json;

use super::helpers::*;
use crate::support::Fleet;

/// Where a change is destructive: the engines, each with the `onRemove` that is deployed.
type Reach = &'static [(&'static str, &'static str)];

const ALWAYS: Reach = &[("argocd", "keep"), ("argocd", "delete"), ("flux", "keep"), ("flux", "delete")];
const NEVER: Reach = &[];
const DELETE: Reach = &[("argocd", "delete"), ("flux", "delete")];
const FLUX: Reach = &[("flux", "keep"), ("flux", "delete")];
const ARGOCD: Reach = &[("argocd", "keep"), ("argocd", "delete")];
const ARGOCD_DELETE: Reach = &[("argocd", "delete")];
const FLUX_DELETE: Reach = &[("flux", "delete")];

/// `app` has the extra chart `x`, the ConfigMap `cm` and the Namespace `ns`.
fn deployed(engine: &str, on_remove: &str) -> Fleet {
    let defaults = format!(
        "engine: {engine}
addons:
  app:
    onRemove: {on_remove}
    extraCharts: {{x: {{{CHART}}}}}
    resources:
      cm: {{manifest: {CONFIG_MAP}}}
      ns: {{manifest: {{apiVersion: v1, kind: Namespace, metadata: {{name: ns}}}}}}"
    );
    let fleet = fleet("", &[("defaults.yaml", &defaults), ("clusters/other.yaml", &cluster(""))]);
    fleet.run("render --write").ok();
    fleet
}

#[track_caller]
fn assert_reach(reach: Reach, name: &str, change: impl Fn(&Fleet)) {
    for setup @ (engine, on_remove) in ALWAYS {
        let fleet = deployed(engine, on_remove);
        change(&fleet);
        let before = fleet.files("");
        let run = fleet.run("render --write");
        assert_eq!(
            run.stderr.contains("error[destructive]"),
            reach.contains(setup),
            "{name} on {setup:?}:\n{}",
            run.stderr
        );
        if reach.contains(setup) {
            run.exits(1);
            assert!(fleet.files("") == before, "{name} on {setup:?} was written");
            fleet.run("render --write --allow-destructive").ok();
        } else {
            run.ok();
        }
        fleet.run("render --check").ok();
    }
}

/// Each case is the new rest of the file of `c`.
#[track_caller]
fn assert_edits(cases: &[(&str, Reach)]) {
    for (own, reach) in cases {
        assert_reach(reach, own, |fleet| fleet.write("clusters/c.yaml", cluster(own)));
    }
}

#[test]
fn a_release_that_changes_its_identity() {
    assert_edits(&[
        (&app("namespace: other"), ALWAYS),
        (&app("releaseName: other"), ALWAYS),
        (&app("extraCharts: {x: {releaseName: other}}"), ALWAYS),
        (&app("chart: other"), FLUX),
        ("flux: {helmReleaseNamespace: releases}", FLUX),
        ("flux: {systemNamespace: gitops}", FLUX),
    ]);
}

#[test]
fn the_same_through_a_patch() {
    assert_edits(&[
        (&app("application: {spec: {destination: {namespace: other}}}"), ARGOCD),
        (&app("source: {helm: {releaseName: other}}"), ARGOCD),
        (&app("helmRelease: {spec: {releaseName: other}}"), FLUX),
        (&app("helmRelease: {spec: {targetNamespace: other}}"), FLUX),
        (&app("helmRelease: {spec: {storageNamespace: other}}"), FLUX),
        (&app("helmRelease: {metadata: {name: other}}"), FLUX),
    ]);
}

#[test]
fn another_engine() {
    assert_edits(&[("engine: flux", ARGOCD), ("engine: argocd", FLUX)]);
}

#[test]
fn an_addon_that_goes() {
    assert_edits(&[
        (&app("enabled: false"), DELETE),
        ("provides: [app]", DELETE),
        // The live objects still carry the old policy.
        (&app("enabled: false, onRemove: keep"), DELETE),
        (&app("enabled: false, onRemove: delete"), DELETE),
    ]);
}

#[test]
fn a_part_of_an_addon_that_goes() {
    assert_edits(&[
        (&app("resources: {cm: null}"), DELETE),
        (&app("resources: {cm: {patch: {metadata: {name: other}}}}"), DELETE),
        (&app("resources: {cm: {namespaces: [other]}}"), DELETE),
        (&app("resources: {cm: {phase: pre}}"), FLUX_DELETE),
        (&app("extraCharts: {x: null}"), &[("argocd", "keep"), ("argocd", "delete"), ("flux", "delete")]),
    ]);
}

#[test]
fn an_addon_that_gets_another_owner() {
    assert_edits(&[
        ("clusterConfigPath: elsewhere", DELETE),
        ("argocd: {applicationName: 'x-${{ addon.name }}'}", ARGOCD_DELETE),
        ("argocd: {namespace: gitops}", ARGOCD_DELETE),
        ("argocd: {hub: other}", ARGOCD_DELETE),
        ("argocd: {destination: other}", ARGOCD_DELETE),
    ]);
}

#[test]
fn a_cluster_that_goes_or_is_renamed() {
    assert_reach(DELETE, "removal", |fleet| fleet.remove("clusters/c.yaml"));
    assert_reach(DELETE, "renaming", |fleet| {
        fleet.remove("clusters/c.yaml");
        fleet.write("clusters/renamed.yaml", cluster(""));
    });
    assert_reach(NEVER, "regrouping", |fleet| {
        fleet.remove("clusters/c.yaml");
        fleet.write("clusters/eu/c.yml", cluster(""));
    });
}

#[test]
fn upgrades_and_additions_are_harmless() {
    assert_edits(&[
        (&app("version: 2.0.0, values: {a: null}"), NEVER),
        (&app("repoUrl: oci://registry.example.com/charts"), NEVER),
        (&app("namespace: app, releaseName: app, chart: app"), NEVER),
        (&format!("addons: {{app: {{dependsOn: [new]}}, new: {{{CHART}}}}}"), NEVER),
        ("argocd: {project: infra, ordering: strict}", NEVER),
    ]);
}

#[test]
fn changes_that_delete_nothing_are_harmless() {
    assert_edits(&[
        (&app("onRemove: keep"), NEVER),
        (&app("onRemove: delete"), NEVER),
        (&app("resources: {ns: null}"), NEVER),
        (&app("resources: {cm: {namespaces: [app, other], patch: {data: {a: c}}}}"), NEVER),
        (&app(&format!("resources: {{cm: null, renamed: {{manifest: {CONFIG_MAP}}}}}")), NEVER),
    ]);
}

#[test]
fn a_finalizer_from_a_patch_counts_as_on_remove_delete() {
    let fleet =
        fleet(&app("application: {metadata: {finalizers: [resources-finalizer.argocd.argoproj.io]}}"), &[]);
    fleet.run("render --write").ok();
    fleet.write("defaults.yaml", app("enabled: false"));
    fleet.run("render --write").fails("destructive");
}

#[test]
fn a_refusal_says_what_changes_and_where() {
    let fleet = deployed("flux", "keep");
    fleet.write("stacks/1.30.yaml", app(&format!("{CHART}, namespace: moved")));
    without_writing(&fleet, "render --write --dry-run").fails("destructive").says("--allow-destructive");
    let report = without_writing(&fleet, "render --write --format json").exits(1).json();
    assert_eq!(report["written"], false);
    assert_eq!(
        report["destructive"],
        json!([{"addon": "app", "reason": "the namespace changes from app to moved", "clusters": ["c", "other"]}])
    );
}

#[test]
fn a_patch_that_sends_fluxs_objects_elsewhere() {
    assert_edits(&[
        (&app("kustomization: {spec: {targetNamespace: other}}"), FLUX_DELETE),
        (&app("helmRelease: {spec: {kubeConfig: {secretRef: {name: other}}}}"), FLUX_DELETE),
        (&app("kustomization: {spec: {interval: 1m}}"), NEVER),
    ]);
}

#[test]
fn a_cluster_that_is_renamed_in_place_is_still_compared() {
    for (namespace, code) in [("app", 0), ("other", 1)] {
        let fleet = fleet("", &[("defaults.yaml", "engine: flux\nclusterConfigPath: out")]);
        fleet.run("render --write").ok();
        fleet.remove("clusters/c.yaml");
        fleet.write("clusters/renamed.yaml", cluster(&app(&format!("namespace: {namespace}"))));
        assert_eq!(fleet.run("render --write").exits(code).stderr.contains("error[destructive]"), code == 1);
    }
}

#[test]
fn a_renamed_addon_would_fight_its_kept_helm_release() {
    let fleet = fleet("engine: flux", &[]);
    fleet.run("render --write").ok();
    let renamed = format!("addons: {{new: {{{CHART}, chart: app, namespace: app, releaseName: app}}}}");
    fleet.write("stacks/1.30.yaml", renamed);
    fleet.run("render --write").fails("destructive").says("flux-system/new");
}
