//! `flux.version` and `argocd.version`, against the clusters that they are set for.

use super::*;

fn with_cluster(minor: &str, keys: &str) -> Fleet {
    let cluster = format!("kubernetesVersion: \"{minor}\"\n{keys}\n");
    Fleet::new(&[("clusters/mgmt.yaml", &cluster)])
}

#[test]
fn a_flux_that_cannot_run_on_the_cluster_draws_a_warning() {
    let unset = with_cluster("1.31", "engine: flux");
    assert_eq!(problems(&unset), ["engine-version clusters/mgmt.yaml:2"]);
    unset.run("validate").ok().says("needs Kubernetes 1.32").says("at most 2.6");
    unset.run("render").ok().never_shows("engine-version");

    let too_new = with_cluster("1.29", "engine: flux\nflux: {version: 2.5}");
    assert_eq!(problems(&too_new), ["engine-version clusters/mgmt.yaml:3"]);

    let fine = [
        ("1.32", "engine: flux"),
        ("1.31", "engine: flux\nflux: {version: v2.6.4}"),
        ("1.29", "engine: flux\nflux: {kubeConfig: {secretRef: {name: spoke}}}"),
        ("1.29", "flux: {version: 2.9}"),
    ];
    for (minor, keys) in fine {
        assert_eq!(problems(&with_cluster(minor, keys)), NONE, "{keys}");
    }
}

#[test]
fn clusters_that_share_the_choice_of_engine_share_the_warning() {
    assert_eq!(problems(&fleet(&[(DEFAULTS, "engine: flux")])), ["engine-version defaults.yaml:1"]);
}

#[test]
fn a_hub_that_installs_an_older_argo_cd_draws_a_warning() {
    let warns = |minor: &str, options: &str, addon: &str| {
        let keys = format!("argocd: {{{options}}}\naddons: {{argo-cd: {{enabled: true, {addon}}}}}");
        let fleet = with_cluster(minor, &keys);
        fleet.write("clusters/other.yaml", "kubernetesVersion: \"1.36\"");
        fleet.run("validate").ok().stderr.contains("warning[engine-version]")
    };
    assert!(warns("1.35", "layout: perAddon, hub: mgmt", ""));
    assert!(warns("1.35", "layout: perAddon", ""));
    assert!(warns("1.36", "layout: perAddon", "values: {global: {image: {tag: v3.3.6}}}"));
    assert!(warns("1.33", "hub: self, version: 3.2", ""));

    assert!(!warns("1.36", "layout: perAddon, hub: mgmt", ""));
    assert!(!warns("1.35", "layout: perAddon, hub: mgmt", "version: 9.5.12"));
    assert!(!warns("1.35", "layout: perAddon, hub: mgmt", "values: {global: {image: {tag: v3.4.3}}}"));
    assert!(!warns("1.35", "layout: perAddon, hub: other", ""));
    assert!(!warns("1.33", "hub: self, version: 3.1", ""));
    assert!(!warns("1.29", "hub: self", ""));
}

#[test]
fn what_a_version_cannot_do_is_refused() {
    let proxy = "connection: {server: 'https://k8s.example.com', proxyUrl: 'http://proxy.example.com', aws: {clusterName: a}}";
    let config_map = |version| {
        format!("engine: flux\nflux: {{version: {version}, kubeConfig: {{configMapRef: {{name: a}}}}}}")
    };
    let cases = [
        ("argocd: {version: 3.3, layout: perAddon}".to_owned(), "layout", "needs Argo CD 3.4"),
        (format!("argocd: {{version: 2.13}}\n{proxy}"), "unsupported", "needs Argo CD 2.14"),
        (config_map("2.6"), "unsupported", "needs Flux 2.7"),
        ("engine: flux\nflux: {version: 2.3}".to_owned(), "unsupported", "2.4, 2.5"),
        ("engine: flux\nflux: {version: latest}".to_owned(), "invalid-value", "such as 2.7"),
    ];
    for (keys, code, words) in cases {
        with_cluster("1.34", &keys).run("render").fails(code).says(words);
    }
    with_cluster("1.34", &format!("argocd: {{version: 2.14}}\n{proxy}")).run("render").ok();
    with_cluster("1.34", &config_map("2.7")).run("render").ok();
}

#[test]
fn a_patch_is_held_to_the_version_and_told_which_one_has_its_field() {
    let flux = |version: &str, patch: &str| {
        let layer = format!("engine: flux\nflux: {{version: {version}}}\n{}", web(patch));
        fleet(&[(DEFAULTS, &layer)]).run("render --cluster prod-1")
    };
    let retry = "helmRelease: {spec: {upgrade: {strategy: {name: RetryOnFailure}}}}";
    flux("2.6", retry).fails("invalid-patch").says("Flux 2.7 has this");
    flux("2.7", retry).ok();
    let wait = "kustomization: {spec: {deletionPolicy: WaitForTermination}}";
    flux("2.5", wait).fails("invalid-patch").says("Flux 2.6 has this");
    flux("2.6", wait).ok();

    let argocd = |version: &str| {
        let layer = format!("argocd: {{version: {version}}}\n{}", web("source: {helm: {skipTests: true}}"));
        fleet(&[(DEFAULTS, &layer)]).run("render --cluster prod-1")
    };
    argocd("2.13").fails("invalid-patch").says("Argo CD 2.14 has this");
    argocd("2.14").ok();
}
