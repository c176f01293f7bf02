use super::*;

const REMOTE: &str =
    "engine: flux\nflux: {kubeConfig: {secretRef: {name: '${{ cluster.name }}-kubeconfig'}}}\n";
const ISSUER: &str = "addons: {web: {resources: {late: {manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: late}}}}}}\n";

fn spoke(own: &str) -> Fleet {
    Fleet::new(&[
        ("stacks/1.30.yaml", WEB),
        ("defaults.yaml", &format!("{REMOTE}{ISSUER}")),
        ("clusters/c.yaml", &format!("{CLUSTER}{own}")),
    ])
}

#[test]
fn only_what_goes_to_the_cluster_gets_the_kubeconfig() {
    let objects = spoke("flux: {helmReleaseNamespace: spokes}").run("render").ok().documents();
    let summary = objects.iter().map(|object| {
        assert_eq!(object["metadata"]["namespace"], "spokes");
        let needs = object["spec"]["dependsOn"][0]["name"].as_str().unwrap_or("");
        json!([
            object["kind"],
            object["metadata"]["name"],
            object["spec"]["kubeConfig"]["secretRef"]["name"],
            needs
        ])
    });
    let expected = json!([
        ["Kustomization", "c-stackgen-namespaces", "c-kubeconfig", ""],
        ["Kustomization", "c-web", null, "c-stackgen-namespaces"],
        ["Kustomization", "c-web-post", "c-kubeconfig", "c-web"],
        ["Kustomization", "c-stackgen-ready", null, "c-web-post"],
        ["HelmRepository", "c-web", null, ""],
        ["HelmRelease", "c-web", "c-kubeconfig", ""],
    ]);
    assert_eq!(Value::from_iter(summary), expected);
    assert_eq!(named(&objects, "Kustomization", "c-web")["spec"]["sourceRef"]["namespace"], "flux-system");
    let release = &named(&objects, "HelmRelease", "c-web")["spec"];
    assert_eq!(
        [
            &release["releaseName"],
            &release["targetNamespace"],
            &release["chart"]["spec"]["sourceRef"]["name"]
        ],
        ["web", "web", "c-web"]
    );
}

#[test]
fn moving_a_cluster_to_a_hub_is_destructive() {
    let fleet = spoke("flux: {kubeConfig: null}");
    fleet.run("render --write").ok();
    fleet.write("clusters/c.yaml", CLUSTER);
    fleet.run("render --write").fails("destructive").says("flux-system/web to flux-system/c-web");
}

#[test]
fn the_hubs_names_must_not_collide() {
    let fleet = spoke("addons: {x-web: {repoUrl: https://charts.example.com, version: 1.0.0}}");
    fleet.write("clusters/c-x.yaml", CLUSTER);
    fleet.run("render").fails("name-collision").says("c-x-web");
}

#[test]
fn a_kubeconfig_names_one_thing() {
    for wrong in ["{}", "{secretRef: {key: value}}", "{secretRef: {name: a}, configMapRef: {name: b}}"] {
        spoke(&format!("flux: {{kubeConfig: {wrong}}}"))
            .run("render")
            .fails("invalid-value")
            .says("clusters/c.yaml:2");
    }
}

#[test]
fn bootstrap_adds_a_root_to_the_hubs_flux() {
    let objects = spoke("").run("bootstrap --cluster c").ok().never_shows("flux bootstrap").documents();
    assert_eq!(named(&objects, "Kustomization", "stackgen-c")["spec"]["path"], "./rendered/c/stackgen");
}

#[test]
fn flux_bootstrap_names_the_secret_that_the_source_reads() {
    let run = spoke("flux: {kubeConfig: null, systemNamespace: gitops}").run("bootstrap --cluster c").ok();
    assert_eq!(run.prints("--secret-name=gitops").documents()[0]["spec"]["secretRef"]["name"], "gitops");
}
