//! What `flux.version` and `flux.ociSource` change in the output.

use serde_json::{Value, json};

use super::helpers::*;
use crate::support::yaml;

const OCI: &str = "repoUrl: 'oci://registry.example.com/charts'";

fn objects(options: &str, keys: &str) -> Vec<Value> {
    flux_objects(&fleet(&format!("flux: {{{options}}}\n{}", app(keys)), &[]))
}

#[test]
fn an_older_flux_gets_only_what_it_has() {
    assert_eq!(objects("", OCI), objects("version: 2.7", OCI));
    assert_eq!(objects("", OCI), objects("version: 2.9", OCI));

    let on_2_6 = objects("version: 2.6", OCI);
    let release = &find(&on_2_6, "HelmRelease", "app")["spec"];
    assert_eq!(release["install"], yaml("{crds: CreateReplace, createNamespace: true}"));
    assert_eq!(release["upgrade"], yaml("{crds: CreateReplace, remediation: {retries: 3}}"));
    assert_eq!(find(&on_2_6, "OCIRepository", "app")["apiVersion"], "source.toolkit.fluxcd.io/v1");

    let on_2_5 = objects("version: 2.5", OCI);
    assert_eq!(find(&on_2_5, "OCIRepository", "app")["apiVersion"], "source.toolkit.fluxcd.io/v1beta2");
    assert_eq!(find(&on_2_5, "Kustomization", "app")["spec"]["deletionPolicy"], "Orphan");

    let on_2_4 = objects("version: 2.4", OCI);
    assert_eq!(find(&on_2_4, "Kustomization", "app")["spec"].get("deletionPolicy"), None);
    let annotations = &find(&on_2_4, "HelmRelease", "app")["metadata"]["annotations"];
    assert_eq!(annotations["kustomize.toolkit.fluxcd.io/prune"], "disabled");
}

/// Patches are checked against each version's CRDs, so an object that passes as its own patch is valid there.
#[test]
fn each_version_accepts_every_field_that_is_rendered_for_it() {
    let git = "repoUrl: 'https://git.example.com/charts.git', path: app, version: v1.0.0";
    let sources = [("", "HelmRepository"), (OCI, "OCIRepository"), (git, "GitRepository")];
    for version in ["2.4", "2.5", "2.6", "2.7", "2.8", "2.9"] {
        for ((chart, source_kind), on_remove) in sources.into_iter().zip(["keep", "delete", "keep"]) {
            let options = format!("version: {version}, kubeConfig: {{secretRef: {{name: spoke}}}}");
            let keys = format!("onRemove: {on_remove}, {chart}");
            let rendered = objects(&options, &keys);
            let patch = |kind| json!({"spec": find(&rendered, kind, "c-app")["spec"]});
            let patches = format!(
                "helmRelease: {}, kustomization: {}, source: {}, {keys}",
                patch("HelmRelease"),
                patch("Kustomization"),
                patch(source_kind)
            );
            assert_eq!(objects(&options, &patches), rendered, "{version} {source_kind}");

            for shared in ["c-stackgen-namespaces", "c-stackgen-ready"] {
                let spec = &find(&rendered, "Kustomization", shared)["spec"];
                let own = app(&format!("kustomization: {}", json!({"spec": spec})));
                fleet(&format!("flux: {{{options}}}\n{own}"), &[]).run("render --engine flux").ok();
            }
        }
    }
}

#[test]
fn a_registry_can_be_a_helm_repository() {
    let objects =
        objects("ociSource: HelmRepository", &format!("{OCI}, chart: team/app, version: 1.0.0+build"));
    assert_eq!(names(&objects, "OCIRepository"), [""; 0]);
    assert_eq!(
        find(&objects, "HelmRepository", "app")["spec"],
        yaml("{interval: 1h, type: oci, url: 'oci://registry.example.com/charts/team'}")
    );
    let release = &find(&objects, "HelmRelease", "app")["spec"];
    assert_eq!(release.get("chartRef"), None);
    assert_eq!(
        release["chart"]["spec"],
        yaml("{chart: app, version: 1.0.0+build, sourceRef: {kind: HelmRepository, name: app}}")
    );
}

#[test]
fn changing_the_version_or_the_kind_of_source_reinstalls_nothing() {
    let own = |options: &str| {
        cluster(&format!("engine: flux\nflux: {{{options}}}\n{}", app(&format!("{OCI}, onRemove: delete"))))
    };
    let fleet = fleet("", &[("clusters/c.yaml", &own(""))]);
    for options in ["", "version: 2.4", "ociSource: HelmRepository", ""] {
        fleet.write("clusters/c.yaml", own(options));
        fleet.run("render --write").ok().never_shows("destructive");
    }
}
