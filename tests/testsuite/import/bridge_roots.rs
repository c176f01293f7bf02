//! Roots, sync waves and sources that are no charts, as public repositories have them.

use serde_json::json;

use super::{IMPORT, addons, beside, imported, layer, source};
use crate::support::Fleet;

const ROOT_FILE: &str = "../old/root.yaml";
const ROOT: &str = r#"apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: root}
spec:
  project: default
  destination: {name: in-cluster, namespace: argocd}
  source:
    repoURL: https://git.example.com/platform.git
    path: charts/gitops-bridge/
    helm:
      valuesObject:
        useSelector: true
        addons: {dns: {values: {cluster: "{{.name}}"}}}
"#;

/// An ApplicationSet for the clusters that have this label.
fn set(name: &str, label: &str, source: &str) -> String {
    format!(
        r#"apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {{name: {name}, annotations: {{}}}}
spec:
  goTemplate: true
  generators: [{{clusters: {{selector: {{matchLabels: {{{label}}}}}}}}}]
  template:
    metadata: {{name: "addon-{{{{.name}}}}-{name}"}}
    spec:
      project: default
      destination: {{name: "{{{{.name}}}}", namespace: {name}}}
      sources: [{source}]
"#
    )
}

fn chart(name: &str) -> String {
    format!("{{repoURL: 'https://charts.example.com', chart: {name}, targetRevision: 1.0.0}}")
}

fn folder(path: &str, more: &str) -> String {
    format!("{{repoURL: 'https://git.example.com/platform.git', path: {path}, targetRevision: main, {more}}}")
}

fn with_sets(sets: &[String]) -> Fleet {
    let fleet = beside("sets");
    fleet.write("../old/bootstrap/more.yaml", sets.join("---\n"));
    fleet
}

fn with_other_chart(fleet: &Fleet) {
    fleet.write("../old/charts/sets/Chart.yaml", "name: sets\nversion: 1.0.0\n");
    fleet.write(
        "../old/charts/sets/templates/a.yaml",
        "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\n",
    );
    fleet.write("../old/root.yaml", set("root", "", &folder("charts/sets", "")));
}

#[test]
fn the_summary_comes_first_and_a_kept_credential_draws_a_warning() {
    let fleet = beside("sets");
    fleet.write("../old/clusters/prod-1/addons/ingress/values.yaml", "password: hunter2-Xk29vLq8\n");
    let run = fleet.run(&format!("{IMPORT} --keep-credentials ingress")).ok();
    let run = run.says("`password` looks like a credential").never_shows("hunter2");
    assert!(run.stdout.starts_with("Imported 4 addons, in "), "{}", run.stdout);
    assert_eq!(fleet.values("prod-1", "ingress")["password"], "hunter2-Xk29vLq8");
}

#[test]
fn a_root_is_no_addon() {
    let fleet = Fleet::empty();
    fleet.write("../secrets.yaml", beside("sets").read("../secrets.yaml"));
    with_other_chart(&fleet);
    let run = fleet.run(IMPORT).fails("import");
    run.says("no addon that can be imported: this chart makes ApplicationSets").says("import argocd");
    assert!(fleet.files("").is_empty());

    let fleet = beside("sets");
    with_other_chart(&fleet);
    fleet.run(IMPORT).ok().says("it is a root and no addon");
    assert_eq!(addons(&fleet, "prod-2"), ["certs", "ingress"]);
}

#[test]
fn a_root_application_gives_the_chart_its_values() {
    let by_parameter = ROOT
        .replace("        useSelector: true\n", "")
        .replace("    helm:\n", "    helm:\n      parameters: [{name: useSelector, value: 'true'}]\n");
    for root in [ROOT, &by_parameter] {
        let fleet = beside("chart");
        fleet.write(ROOT_FILE, root);
        let fleet = imported(fleet);
        assert_eq!(fleet.element("dev-1", "dns")["name"], "addon-dns-dev-1");
        assert_eq!(fleet.values("dev-1", "dns"), json!({"cluster": "dev-1"}));
    }
}

#[test]
fn a_root_may_hold_all_there_is() {
    let fleet = Fleet::empty();
    fleet.write("../secrets.yaml", beside("sets").read("../secrets.yaml"));
    let dns = "namespace: dns, releaseName: dns, repoUrl: 'https://charts.example.com', chart: dns, targetRevision: 1.0.0";
    let root = ROOT
        .replace("path: charts/gitops-bridge/", "chart: gitops-bridge\n    targetRevision: 0.1.0")
        .replace("{dns: {", &format!("{{dns: {{{dns}, "));
    fleet.write(ROOT_FILE, root);
    fleet.write("../old/default/.keep", "");
    assert_eq!(addons(&imported(fleet), "prod-1"), ["dns"]);
}

#[test]
fn roots_that_disagree_or_cannot_be_read_are_refused() {
    let rival = ROOT.replace("{name: root}", "{name: next}");
    for (text, reason) in [
        (rival.replace("useSelector: true", "useSelector: false"), "install the chart differently"),
        (
            rival
                .replace("in-cluster", "dev-1")
                .replace("    helm:\n", "    helm:\n      valueFiles: ['*.yaml']\n"),
            "the values that `next` gives the chart cannot be read",
        ),
    ] {
        let fleet = beside("chart");
        fleet.write(ROOT_FILE, format!("{ROOT}---\n{text}"));
        fleet.run(IMPORT).fails("import").says(reason);
        fleet.run(&format!("{IMPORT} --skip next")).ok();
    }
}

#[test]
fn agreement_on_no_application_is_a_failure() {
    let fleet = Fleet::empty();
    fleet.write("../secrets.yaml", beside("sets").read("../secrets.yaml"));
    fleet.write("../old/a.yaml", set("a", "enable_a: 'true'", &chart("a")));
    fleet.run(IMPORT).fails("import").says("is on for any of the given clusters");
    assert!(fleet.files("").is_empty());
}

#[test]
fn the_last_of_two_equal_keys_wins() {
    let sources = format!("{}, {}", chart("a"), folder("manifests", ""));
    let fleet =
        with_sets(&[set("a", "", &sources).replace("project: default", "project: x\n      project: last")]);
    let manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {key: first, key: last}\n";
    fleet.write("../old/manifests/a.yaml", manifest);
    let fleet = imported(fleet);
    assert_eq!(fleet.element("dev-1", "a")["project"], "last");
    fleet.run("render --cluster dev-1 --all-files").ok().prints("key: last").never_shows("key: first");
}

#[test]
fn sync_waves_become_dependencies_among_the_addons_that_a_cluster_has() {
    let waved = |name: &str, label: &str, wave: i32| {
        let annotations = format!("annotations: {{argocd.argoproj.io/sync-wave: '{wave}'}}");
        set(name, label, &chart(name)).replace("annotations: {}", &annotations)
    };
    let fleet = with_sets(&[
        waved("first", "", -3),
        waved("second", "environment: dev", -2),
        waved("third", "", -1),
        waved("unused", "enable_unused: 'true'", 5),
    ]);
    fleet.run(IMPORT).ok().says("no given cluster has is not carried over: unused");
    fleet.run("validate").ok();
    let needs = |file: &str, addon: &str| layer(&fleet, file)["addons"][addon]["dependsOn"].clone();
    assert_eq!(needs("stacks/base.yaml", "ingress"), json!(["third"]));
    assert_eq!(needs("stacks/base.yaml", "second"), json!(["first"]));
    assert_eq!(needs("clusters/dev-1.yaml", "third"), json!(["second"]));
    assert_eq!(needs("clusters/prod-1.yaml", "third"), json!(["first"]));
}

#[test]
fn what_provisions_clusters_is_no_addon() {
    let fleet = with_sets(&[
        set("by-name", "", &chart("azure-managed-cluster")),
        set("by-kind", "", &folder("fleet", "")),
        set("redis", "", &chart("redis-cluster")),
    ]);
    fleet.write("../old/fleet/kustomization.yaml", "resources: [dev]\n");
    fleet.write("../old/fleet/dev/cluster.yaml", "apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\n");
    let run = fleet.run(IMPORT).ok().says("`by-name` is not imported: it provisions clusters");
    run.says("`by-kind` is not imported: it provisions clusters");
    assert_eq!(addons(&fleet, "prod-2"), ["certs", "ingress", "redis"]);
}

#[test]
fn a_field_that_reads_nothing_leaves_the_addon_off() {
    let unset = r#""{{.metadata.annotations.unset}}""#;
    for (from, to, reason) in [
        (r#"{name: "{{.name}}", "#, format!("{{name: {unset}, "), "this destination reads"),
        (r#"{name: "{{.name}}", "#, format!("{{server: {unset}, "), "this destination reads"),
        (
            r#"{name: "{{.name}}", "#,
            r#"{name: '{{index .metadata.labels "x"}}', "#.into(),
            "destination is empty",
        ),
        ("project: default", format!("project: {unset}"), "this project reads"),
        ("-a\"}", format!("-a\", labels: {{team: {unset}}}}}"), "this label reads"),
    ] {
        let fleet = with_sets(&[set("a", "", &chart("a")).replace(from, &to)]);
        fleet.run(IMPORT).ok().says("`a` is left off").says(reason);
        fleet.run("render").ok().never_shows("<no value>");
    }
}

#[test]
fn a_folder_that_is_no_chart_stays_in_git() {
    let prefix = r#"kustomize: {namePrefix: "{{.name}}-"}"#;
    let beside_chart =
        [folder("hooks", prefix), chart("both"), folder("plain", "directory: {include: a.yaml}")];
    let fleet = with_sets(&[
        set("both", "", &beside_chart.join(", ")),
        set("alone", "", &folder("hooks", "")),
        set("plain", "", &folder("plain", "")),
    ]);
    fleet.write("../old/hooks/kustomization.yaml", "resources: []\n");
    fleet.write("../old/plain/a.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n");
    let fleet = imported(fleet);
    let in_git = |path: &str| json!({"repoURL": "https://git.example.com/platform.git", "path": path, "targetRevision": "main"});
    assert_eq!(source(&fleet, "dev-1", "alone"), in_git("hooks"));
    assert_eq!(layer(&fleet, "stacks/base.yaml")["addons"]["alone"]["kustomize"], json!({"path": "hooks"}));
    assert_eq!(source(&fleet, "dev-1", "plain"), in_git("plain"));
    let sources = &fleet.element("dev-1", "both")["patch"]["spec"]["sources"];
    assert_eq!(sources[0]["chart"], "both");
    assert_eq!([&sources[1]["path"], &sources[1]["kustomize"]["namePrefix"]], ["hooks", "dev-1-"]);
    assert_eq!(
        [&sources[1]["helm"], &sources[2]["directory"]],
        [&json!(null), &json!({"include": "a.yaml"})]
    );
}

#[test]
fn a_set_that_only_mentions_the_chart_is_not_its_root() {
    let fleet = beside("chart");
    let other = "{repoURL: 'https://git.example.com/other.git', path: apps, directory: {recurse: true}}";
    let copied =
        set("copied", "", other).replace("{selector:", "{values: {addonChart: gitops-bridge}, selector:");
    fleet.write(ROOT_FILE, copied);
    fleet.run(IMPORT).ok().says("`copied` is not imported");
}
