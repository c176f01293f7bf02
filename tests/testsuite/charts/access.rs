//! `airgapped` and `repositories`. Nothing here is downloaded.

use serde_json::json;

use super::*;

const ADDONS: &str = "addons:
  http: {repoUrl: https://charts.example.com/stable, version: 1.0.0}
  oci: {repoUrl: registry.example.com/charts, version: 1.0.0}
  git: {repoUrl: https://git.example.com/a.git, path: chart, version: v1.0.0}
";

fn fleet(layer: &str) -> Fleet {
    Fleet::new(&[(STACK, ADDONS), (CLUSTER, &format!("kubernetesVersion: 1.30\n{layer}"))])
}

/// The `spec` of each Flux source, by name.
fn sources(fleet: &Fleet) -> Value {
    let objects = fleet.run("render --engine flux").ok().documents().into_iter();
    let sources =
        objects.filter(|object| object["kind"].as_str().is_some_and(|kind| kind.ends_with("Repository")));
    sources
        .map(|source| (source["metadata"]["name"].as_str().unwrap().to_owned(), source["spec"].clone()))
        .collect()
}

#[test]
fn an_air_gap_refuses_each_source_outside_the_mirrors() {
    let fleet = fleet("airgapped: true\nmirrors: {'https://charts.example.com': 'https://git.example'}\n");
    let found = problems(&fleet.run("validate --format json").exits(1));
    assert_eq!(Vec::from_iter(found.iter().map(|problem| &problem[..9])), ["airgap 3:", "airgap 4:"]);
    fleet.run("render").fails("airgap");
    let mirrors = "mirrors:
  oci://registry.example.com: oci://registry.example.com
  https://git.example.com: ssh://git@inside.example/git\n";
    fleet.write("defaults.yaml", mirrors);
    let sources = sources(&fleet);
    assert_eq!(
        ["http", "oci", "git"].map(|name| sources[name]["url"].as_str().unwrap()),
        [
            "https://git.example/stable",
            "oci://registry.example.com/charts/oci",
            "ssh://git@inside.example/git/a.git"
        ]
    );
    append(
        &fleet,
        CLUSTER,
        "engine: flux\naddons: {http: {source: {spec: {url: 'https://out.example'}}}}\nflux: {version: 2.5}\n",
    );
    assert_one(&problems(&fleet.run("validate --format json")), &["airgap 5:", "https://out.example"]);
}

#[test]
fn a_later_layer_lifts_the_air_gap() {
    let fleet = fleet("");
    append(&fleet, "stackgen.yaml", "airgapped: true\n");
    fleet.run("validate").fails("airgap");
    append(&fleet, CLUSTER, "airgapped: false\n");
    fleet.run("validate").ok();
}

#[test]
fn flux_gets_the_access_of_the_longest_prefix_after_mirrors() {
    let fleet = fleet(
        "mirrors: {registry.example.com: inside.example}
repositories:
  https://charts.example.com: {secretRef: wide}
  https://charts.example.com/stable: {secretRef: narrow, certSecretRef: {name: ca}}
  https://charts.example.com/sta: {secretRef: partial}
  oci://registry.example.com: {secretRef: upstream}
  oci://inside.example: {provider: aws, insecure: true}
  https://git.example.com: {secretRef: git}
addons: {git: {source: {spec: {secretRef: {name: own}}}}}
",
    );
    let sources = sources(&fleet);
    let access = |name: &str| {
        let keys = ["secretRef", "certSecretRef", "provider", "insecure"];
        Value::from_iter(keys.map(|key| sources[name][key].clone()))
    };
    assert_eq!(access("http"), json!([{"name": "narrow"}, {"name": "ca"}, null, null]));
    assert_eq!(access("oci"), json!([null, null, "aws", true]));
    assert_eq!(access("git"), json!([{"name": "own"}, null, null, null]));
    fleet.run("render --engine argocd").ok().never_shows("narrow");
}

#[test]
fn access_that_flux_cannot_take_is_an_error() {
    let cases = [
        ("'https://charts.example.com': {provider: aws}", "only for OCI and git"),
        ("registry.example.com: {provider: awss}", "aws azure gcp"),
        ("registry.example.com: {password: hunter2}", "password"),
        ("registry.example.com: {secretRef: Not_A_Name}", "not the name of a Secret"),
        ("'https://alice:hunter2@charts.example.com': {secretRef: a}", "credential"),
    ];
    for (entry, text) in cases {
        let fleet = fleet(&format!("engine: flux\nrepositories: {{{entry}}}\nflux: {{version: 2.5}}\n"));
        fleet.run("validate").never_shows("hunter2");
        let run = fleet.run("validate --format json");
        assert_one(&problems(&run.exits(1).never_shows("hunter2")), &[" 3:", text]);
    }
}

#[test]
fn a_revision_keeps_the_stacks_access() {
    let fleet = fleet("environment: prod\n");
    append(&fleet, "stackgen.yaml", "promotion: [dev, prod]\n");
    append(&fleet, STACK, "repositories: {registry.example.com: {provider: gcp}}\n");
    fleet.commit();
    fleet.run("promote 1.30 --to prod").ok();
    fleet.write(STACK, ADDONS);
    assert_eq!(sources(&fleet)["oci"]["provider"], "gcp");
}
