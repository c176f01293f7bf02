//! Changes that would move addons or send them elsewhere. `diff` and the write must agree on them.

use super::*;

const PER_ADDON: &str = "argocd: {layout: perAddon}\n";
const CONNECTION: &str = "connection: {server: 'https://one.example.com', aws: {}}\n";
const KUBE_CONFIG: &str = "engine: flux\nflux: {kubeConfig: {secretRef: {name: one}}}\n";
const C: &str = "clusters/c.yaml";

fn cluster(keys: &str) -> String {
    format!("{CLUSTER}{keys}")
}

fn deployed(files: &[(&str, &str)]) -> Fleet {
    let fleet = Fleet::new(&[&[("stacks/1.30.yaml", WEB), ("clusters/other.yaml", CLUSTER)], files].concat());
    fleet.run("render --write").ok();
    fleet.commit();
    fleet
}

#[track_caller]
fn refusals(fleet: &Fleet) -> Vec<String> {
    let [shown, refused] = ["diff", "render --write --dry-run"].map(|command| {
        let report = fleet.run(&format!("{command} --format json")).json();
        let changes = report["destructive"].as_array().unwrap_or_else(|| panic!("{report}")).iter();
        changes.map(|change| change["reason"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    });
    assert_eq!(shown, refused);
    refused
}

const NONE: [&str; 0] = [];

#[test]
fn another_server_or_none_is_refused_and_another_login_is_not() {
    let fleet = deployed(&[(C, &cluster(CONNECTION))]);
    fleet.replace(C, "aws: {}", "aws: {profile: other}");
    fleet.replace(C, ".com", ".com/");
    assert_eq!(refusals(&fleet), NONE);
    fleet.replace(C, "one.", "two.");
    assert_eq!(
        refusals(&fleet),
        ["the server changes from https://one.example.com to https://two.example.com"]
    );
    fleet.write(C, CLUSTER);
    assert_eq!(refusals(&fleet), ["the `connection` is removed, so Argo CD deletes the cluster's Secret"]);
}

#[test]
fn another_kubeconfig_or_none_is_refused_also_without_a_chart() {
    let only_resources = "addons: {web: {enabled: false}, own: {resources: {a: {manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}}}}}";
    let fleet = deployed(&[(C, &cluster(&format!("{KUBE_CONFIG}{only_resources}")))]);
    fleet.replace(C, "name: one", "name: two");
    assert_eq!(
        refusals(&fleet),
        ["the `kubeConfig` changes from {secretRef: {name: one}} to {secretRef: {name: two}}"]
    );
    fleet.replace(C, "{secretRef: {name: two}}", "null");
    assert_eq!(
        refusals(&fleet),
        ["the `kubeConfig` is removed, so the hub would install the addons on itself"]
    );
}

#[test]
fn two_clusters_of_a_hub_cannot_share_a_connection() {
    for (keys, apart) in
        [(CONNECTION, "argocd: {hub: second}"), (KUBE_CONFIG, "flux: {helmReleaseNamespace: d}")]
    {
        let fleet = deployed(&[(C, &cluster(keys))]);
        fleet.write("clusters/d.yaml", "extends: c");
        for command in ["validate", "render", "render --write --cluster d"] {
            fleet.run(command).fails("name-collision").says("the cluster c has the same");
        }
        fleet.write("clusters/d.yaml", format!("extends: c\n{apart}"));
        fleet.run("render --write").ok();
    }
}

/// Each override, with what changes when it comes and when it goes.
const OVERRIDES: [(&str, Option<&str>, Option<&str>); 4] = [
    (
        "namespace: own",
        Some("the namespace changes from web to own"),
        Some("the namespace changes from own to web"),
    ),
    (
        "releaseName: own",
        Some("the release name changes from web to own"),
        Some("the release name changes from own to web"),
    ),
    (
        "extraCharts: {x: {repoUrl: 'https://charts.example.com', version: 1.0.0}}",
        None,
        Some("the release x leaves the Application, so Argo CD prunes it"),
    ),
    ("version: 2.0.0", None, None),
];

#[test]
fn a_file_that_comes_or_goes_is_compared_with_what_its_secret_gets() {
    for layout in ["", "argocd: {layout: perCluster}\n"] {
        for (keys, comes, goes) in OVERRIDES {
            let fleet = deployed(&[("defaults.yaml", PER_ADDON)]);
            fleet.write(C, cluster(&format!("{layout}addons: {{web: {{{keys}}}}}")));
            let expected =
                comes.map(|reason| format!("{reason}, if the cluster's Secret already gets the addon"));
            assert_eq!(refusals(&fleet), Vec::from_iter(expected));
            fleet.run("render --write --cluster c").fails("layout");
            fleet.run("render --write --allow-destructive").ok();
            fleet.commit();
            fleet.remove(C);
            let expected = goes.map(|reason| format!("{reason}, if the cluster's Secret outlives its file"));
            assert_eq!(refusals(&fleet), Vec::from_iter(expected));
            fleet.run("render --write --cluster c").fails("layout");
            fleet.run("diff").ok().prints("describedBy its file -> its Secret on 1 cluster (c)");
        }
    }
}

#[test]
fn a_file_that_agrees_with_its_class_comes_and_goes_freely() {
    let by_fact = "addons: {web: {namespace: '${{ cluster.facts.namespace }}'}}";
    let by_label = "addons: {web: {variants: [{when: {labels: {gpu: 'true'}}, namespace: gpu}]}}";
    for shared in ["addons: {web: {namespace: edge}}", by_fact, by_label] {
        let fleet = deployed(&[("defaults.yaml", PER_ADDON), ("environments/edge.yaml", shared)]);
        fleet.write(C, cluster("environment: edge\nfacts: {namespace: own}\nlabels: {gpu: 'true'}"));
        assert_eq!(refusals(&fleet), NONE);
        fleet.run("render --write").ok();
        fleet.commit();
        fleet.remove(C);
        assert_eq!(refusals(&fleet), NONE);
    }
}

#[test]
fn the_secret_of_a_connection_goes_with_its_file() {
    let own = cluster(&format!("{CONNECTION}addons: {{web: {{namespace: own}}}}"));
    let fleet = deployed(&[("defaults.yaml", PER_ADDON), (C, &own)]);
    fleet.remove(C);
    assert_eq!(refusals(&fleet), NONE);
}

#[test]
fn a_new_minor_is_compared_with_the_one_that_secrets_will_leave() {
    let fleet = deployed(&[
        ("defaults.yaml", PER_ADDON),
        ("stacks/1.29.yaml", &WEB.replace("version:", "namespace: old, version:")),
    ]);
    fleet.write("stacks/1.31.yaml", WEB.replace("1.0.0", "2.0.0"));
    assert_eq!(refusals(&fleet), NONE);
    fleet.replace("stacks/1.31.yaml", "version:", "namespace: new, version:");
    assert_eq!(
        refusals(&fleet),
        ["the namespace changes from web to new, on discovered clusters that go from 1.30 to 1.31"]
    );
}
