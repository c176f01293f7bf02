//! Most scenarios have one cluster, `c`, whose stack has one addon, `app`.

use serde_json::Value;

use crate::support::{Fleet, Run, SETTINGS, documents, yaml};

pub const STACK: &str = "addons: {app: {repoUrl: https://charts.example.com, version: 1.0.0}}";
/// The keys that define a further addon, for use inside `{ }`.
pub const CHART: &str = "repoUrl: https://charts.example.com, version: 2.0.0";
pub const CONFIG_MAP: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: cm}, data: {a: b}}";
pub const ENGINES: [&str; 2] = ["argocd", "flux"];

/// A cluster's file, on Kubernetes 1.30.
pub fn cluster(rest: &str) -> String {
    format!("kubernetesVersion: 1.30\n{rest}\n")
}

pub fn settings(rest: &str) -> String {
    format!("{SETTINGS}{rest}\n")
}

/// `own` is the rest of the file of the cluster `c`. `files` may replace the stack.
pub fn fleet(own: &str, files: &[(&str, &str)]) -> Fleet {
    Fleet::new(&[&[("stacks/1.30.yaml", STACK), ("clusters/c.yaml", &cluster(own))], files].concat())
}

/// A layer that gives `app` these keys, which are written as inside `{ }`.
pub fn app(keys: &str) -> String {
    format!("addons: {{app: {{{keys}}}}}\n")
}

/// A layer that gives `app` these values, which are written as a block.
pub fn app_values(block: &str) -> String {
    let lines: String = block.lines().map(|line| format!("      {line}\n")).collect();
    format!("addons:\n  app:\n    values:\n{lines}")
}

/// Of the cluster `c`.
#[track_caller]
pub fn addon_names(fleet: &Fleet) -> Vec<String> {
    fleet.elements("c").iter().map(|element| text(&element["addon"])).collect()
}

/// What is particular to the `spec` of `app`'s Application.
#[track_caller]
pub fn application(fleet: &Fleet) -> Value {
    fleet.element("c", "app")["patch"]["spec"].clone()
}

#[track_caller]
pub fn application_set(fleet: &Fleet) -> Value {
    fleet.run("render --cluster c").ok().documents().remove(0)
}

#[track_caller]
pub fn flux_objects(fleet: &Fleet) -> Vec<Value> {
    fleet.run("render --engine flux --cluster c").ok().documents()
}

#[track_caller]
pub fn find(objects: &[Value], kind: &str, name: &str) -> Value {
    let found = objects.iter().find(|object| object["kind"] == kind && object["metadata"]["name"] == name);
    found.unwrap_or_else(|| panic!("no {kind} {name} in {objects:#?}")).clone()
}

#[track_caller]
pub fn names(objects: &[Value], kind: &str) -> Vec<String> {
    let of_kind = objects.iter().filter(|object| object["kind"] == kind);
    of_kind.map(|object| text(&object["metadata"]["name"])).collect()
}

/// The values that Flux gives a release, be they inline or in its ConfigMap.
#[track_caller]
pub fn flux_values(objects: &[Value], release: &str) -> Value {
    let spec = &find(objects, "HelmRelease", release)["spec"];
    match spec["valuesFrom"][0]["name"].as_str() {
        Some(name) => yaml(&text(&find(objects, "ConfigMap", name)["data"]["values.yaml"])),
        None => spec.get("values").cloned().unwrap_or_else(|| yaml("{}")),
    }
}

/// The values of `app` on `c`, on which both engines must agree.
#[track_caller]
pub fn values(fleet: &Fleet) -> Value {
    let values = fleet.values("c", "app");
    assert_eq!(flux_values(&flux_objects(fleet), "app"), values, "the engines disagree");
    values
}

/// The documents of a file in the output of `c`.
#[track_caller]
pub fn written(fleet: &Fleet, path: &str) -> Vec<Value> {
    documents(&fleet.read(&format!("rendered/c/stackgen/{path}")))
}

pub fn paths(fleet: &Fleet, folder: &str) -> Vec<String> {
    fleet.files(folder).into_keys().collect()
}

/// Runs a command that must leave every file as it was.
#[track_caller]
pub fn without_writing(fleet: &Fleet, arguments: &str) -> Run {
    let before = fleet.files("");
    let run = fleet.run(arguments);
    assert!(fleet.files("") == before, "`{arguments}` changed files:\n{}\n{}", run.stdout, run.stderr);
    run
}

/// Each case is the rest of the file of `c`, and the code with which it is refused.
#[track_caller]
pub fn all_fail(files: &[(&str, &str)], cases: &[(&str, &str)]) {
    for (own, code) in cases {
        let run = fleet(own, files).run("render");
        let is_refused = run.code == Some(1) && run.stderr.contains(&format!("error[{code}]"));
        assert!(is_refused && run.stdout.is_empty(), "{own}\nshould fail with {code}:\n{}", run.stderr);
    }
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}
