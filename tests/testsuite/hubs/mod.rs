//! The per-addon layout, connections and remote clusters. tests/e2e shows what Argo CD makes of them.

mod cnoe;
mod connection;
mod flux;
mod per_addon;
mod transitions;

use serde_json::{Value, json};

use crate::support::*;

const WEB: &str = "addons:\n  web: {repoUrl: https://charts.example.com, version: 1.0.0}\n";
const CLUSTER: &str = "kubernetesVersion: \"1.30\"\n";

fn named<'a>(objects: &'a [Value], kind: &str, name: &str) -> &'a Value {
    let found = objects.iter().find(|object| object["kind"] == kind && object["metadata"]["name"] == name);
    found.unwrap_or_else(|| panic!("there is no {kind} {name} in {objects:#?}"))
}
