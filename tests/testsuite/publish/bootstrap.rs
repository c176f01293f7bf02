use serde_json::json;

use crate::support::{Fleet, yaml};

const URL: &str = "ssh://git@git.invalid/acme/fleet.git";

fn fleet() -> Fleet {
    let settings = format!(
        "apiVersion: stackgen/v1\nname: platform\ngitops: {{branch: deploy, git: {{repositoryUrl: '{URL}'}}}}\n"
    );
    Fleet::new(&[
        ("stackgen.yaml", &settings),
        ("defaults.yaml", "addons: {app: {repoUrl: 'https://charts.invalid', version: 1.0.0}}"),
        ("clusters/a.yaml", "kubernetesVersion: 1.30\nargocd: {hub: eu}\n"),
        ("clusters/b.yaml", "kubernetesVersion: 1.30\nargocd: {hub: eu}\nclusterConfigPath: sites/deep/b\n"),
        ("clusters/c.yaml", "kubernetesVersion: 1.30\nargocd: {hub: eu-2}\n"),
        ("clusters/f.yaml", "kubernetesVersion: 1.30\nengine: flux\n"),
    ])
}

#[test]
fn an_argo_cd_cluster_gets_a_root_application() {
    let expected = format!(
        "apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: stackgen-b, namespace: argocd}}
spec:
  project: roots
  source:
    repoURL: {URL}
    targetRevision: deploy
    path: sites/deep/b/stackgen
    directory: {{include: applicationset.yaml}}
  destination: {{server: 'https://kubernetes.default.svc', namespace: argocd}}
  syncPolicy: {{automated: {{prune: true, selfHeal: true}}}}"
    );
    assert_eq!(fleet().run("bootstrap --cluster b --project roots").ok().documents(), [yaml(&expected)]);
}

#[test]
fn a_flux_cluster_gets_its_source_its_root_and_the_command() {
    let fleet = fleet();
    fleet.replace("stackgen.yaml", URL, "git@git.invalid:acme/fleet.git");
    let command = format!(
        "flux bootstrap git --url={URL} --branch=deploy --path=./rendered/f --namespace=flux-system\n"
    );
    let [source, root] = &fleet.run("bootstrap --cluster f").ok().prints(&command).documents()[..] else {
        panic!("not two objects")
    };
    assert_eq!(json!([source["spec"]["url"], source["spec"]["ref"]]), json!([URL, {"branch": "deploy"}]));
    assert_eq!(
        root["spec"]["sourceRef"],
        json!({"kind": source["kind"], "name": source["metadata"]["name"]})
    );
    assert_eq!(root["spec"]["path"], "./rendered/f");
}

#[test]
fn a_hubs_root_finds_its_clusters_and_no_others() {
    let fleet = fleet();
    let root = fleet.run("bootstrap --hub eu").ok().documents().remove(0);
    fleet.write("clusters/later.yaml", fleet.read("clusters/a.yaml"));
    fleet.run("render --write").ok();
    let generator = &root["spec"]["generators"][0];
    let pattern = glob::Pattern::new(generator["git"]["files"][0]["path"].as_str().unwrap()).unwrap();
    let found = fleet.files("").into_keys().filter(|path| pattern.matches(path));
    let found: Vec<_> = found.map(|path| yaml(&fleet.read(&path))).collect();
    assert_eq!(found, ["a", "later", "b"].map(|cluster| json!({"fleet": "platform", "cluster": cluster})));
    assert_eq!(generator["selector"], json!({"matchLabels": {"fleet": "platform"}}));
}

#[test]
fn paths_start_at_gitops_path() {
    let fleet = fleet();
    fleet.replace("stackgen.yaml", "branch: deploy", "path: live");
    fleet.run("bootstrap --cluster a").ok().prints("path: live/rendered/a/stackgen\n");
    fleet.run("bootstrap --cluster f").ok().prints("--path=./live/rendered/f ");
    fleet.run("bootstrap --hub eu").ok().prints("live/**/stackgen/.stackgen-hub-eu");
}

#[test]
fn unknown_names_and_wrong_usage_print_no_objects() {
    let fleet = fleet();
    for (arguments, code) in [("--cluster z", 1), ("--hub us", 1), ("", 2), ("--cluster a --hub eu", 2)] {
        assert_eq!(fleet.run(&format!("bootstrap {arguments}")).exits(code).stdout, "");
    }
}

#[test]
fn a_hub_has_one_namespace() {
    let fleet = fleet();
    fleet.replace("clusters/a.yaml", "hub: eu", "hub: eu, namespace: other");
    fleet.run("bootstrap --hub eu").fails("conflicting-keys");
}
