//! This module reads the sources that are a bag of named values: Terraform's and Pulumi's outputs, and
//! ConfigMaps.

use std::collections::BTreeMap;

use super::credentials::concealed;
use super::description::texts;
use super::{Description, unusable};
use crate::diagnostic::{Report, Result};
use crate::import::left_out;
use crate::yaml::{Entry, Kind, Map, Node, Text, Value};

pub const CONFIG_MAP: &str = "configmap";

const NAMES: [&str; 5] = ["cluster_name", "clusterName", "aws_cluster_name", "eks_cluster_name", "name"];
/// The entries of these outputs are labels, and those of `FACT_MAPS` are facts. GitOps Bridge's modules use
/// the same names.
const LABEL_MAPS: [&str; 3] = ["labels", "cluster_labels", "addons"];
const FACT_MAPS: [&str; 6] =
    ["facts", "annotations", "cluster_annotations", "metadata", "addons_metadata", "gitops_metadata"];

/// Reads the JSON of `terraform output` or `pulumi stack output`, and leaves out the sensitive values.
pub fn read(document: &Node, report: &mut Report) -> Result<Description> {
    let help = "give the output of `terraform output -json` or `pulumi stack output --json`";
    // An output may be called `terraform_version` too, but then it is an object.
    let is_of_terraform = document.written_at(&["terraform_version"]).is_some()
        && ["format_version", "lineage", "resources", "values"].iter().any(|key| document.get(key).is_some());
    if is_of_terraform || ["deployment", "checkpoint"].iter().any(|key| is_pulumi_state(document.get(key))) {
        return Err(unusable("this is a state file or a plan, which holds secrets", document, help));
    }
    // Any other YAML, such as a kubeconfig or a values file, would pass for Pulumi's.
    if document.entries().is_empty() || !document.span.text().starts_with('{') {
        let message = "this is neither a Kubernetes object nor a JSON object with outputs";
        return Err(unusable(message, document, help));
    }
    let is_terraform = document
        .entries()
        .iter()
        .any(|output| output.value.get("sensitive").and(output.value.get("type")).is_some());
    let mut described = Description::new(if is_terraform { "terraform" } else { "pulumi" }, document.span);
    let mut outputs = Vec::from_iter(document.entries());
    // The maps are what a cluster's Secret would hold, so they come last and win.
    outputs.sort_by_key(|output| LABEL_MAPS.iter().chain(&FACT_MAPS).any(|name| output.key == name));
    for Entry { key, value, .. } in outputs {
        let earlier = described.clone();
        match (is_terraform, value.written_at(&["sensitive"]), value.get("value")) {
            (false, ..) => add(&mut described, key, value),
            (true, Some("false"), Some(value)) => add(&mut described, key, value),
            (true, ..) => described.withheld.push(key.clone()),
        }
        let replaced =
            changed(&earlier.labels, &described.labels).chain(changed(&earlier.facts, &described.facts));
        for name in replaced {
            let message = format!("two outputs differ in `{name}`, and the one in `{key}` is taken");
            report.push(left_out(message, concealed(value.span), "rename the other, if you need both"));
        }
    }
    Ok(finish(described))
}

fn changed<'a, T: PartialEq>(
    before: &'a BTreeMap<Text, T>,
    after: &'a BTreeMap<Text, T>,
) -> impl Iterator<Item = &'a Text> {
    before.iter().filter(|(key, value)| after.get(*key) != Some(value)).map(|(key, _)| key)
}

fn is_pulumi_state(node: Option<&Node>) -> bool {
    node.is_some_and(|node| node.get("manifest").or(node.get_path(&["latest", "manifest"])).is_some())
}

pub fn config_map(object: &Node) -> Description {
    let mut described = Description::new(CONFIG_MAP, object.span);
    described.labels.extend(texts(object.get_path(&["metadata", "labels"])));
    for (key, text) in texts(object.get("data")) {
        add(&mut described, &key, &text.into());
    }
    finish(described)
}

/// Adds one output to a description, as labels or facts.
fn add(described: &mut Description, key: &str, value: &Node) {
    let is_flat =
        value.as_map().is_some() && value.entries().iter().all(|entry| entry.value.as_scalar().is_some());
    if is_flat && LABEL_MAPS.contains(&key) {
        described.labels.extend(texts(Some(value)).filter(|(key, _)| value.written_at(&[key]).is_some()));
    } else if value.as_map().is_some() && FACT_MAPS.contains(&key) {
        let set = value.entries().iter().filter(|entry| !entry.value.is_null());
        described.facts.extend(set.map(|entry| (entry.key.clone(), fact(&entry.value))));
    } else if key.starts_with("enable_")
        && let Some(flag @ ("true" | "false")) = value.as_written()
    {
        described.labels.insert(key.into(), flag.into());
    } else if !value.is_null() {
        // Settings beside the switches make it a fact, but must not turn the addons off.
        if LABEL_MAPS.contains(&key) {
            let switches =
                texts(Some(value)).filter(|(key, text)| key.starts_with("enable_") && !text.is_empty());
            described.labels.extend(switches);
        }
        described.facts.insert(key.into(), fact(value));
    }
}

/// Returns a value as a fleet reads it: booleans and short integers keep their type, and other numbers are
/// text.
fn fact(node: &Node) -> Node {
    match &node.value {
        Value::Scalar(scalar) if scalar.is_short_decimal() || matches!(scalar.kind, Kind::Bool(_)) => {
            node.clone()
        }
        Value::Scalar(_) => node.as_written().map_or_else(Node::null, Node::from),
        Value::List(items) => items.iter().map(fact).collect(),
        Value::Map(map) => {
            let set = map.entries.iter().filter(|entry| !entry.value.is_null());
            Map { entries: set.map(|entry| Entry { value: fact(&entry.value), ..entry.clone() }).collect() }
                .into()
        }
    }
}

/// Finds the cluster's name and settings among the outputs. Pulumi prints `[secret]` for a hidden one.
fn finish(mut described: Description) -> Description {
    described.infer();
    described.name = described.find(&NAMES).filter(|name| name != "[secret]");
    for setting in [&mut described.kubernetes, &mut described.environment, &mut described.tenant] {
        setting.take_if(|text| text == "[secret]");
    }
    described
}
