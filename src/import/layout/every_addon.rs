//! This module finds what most addons have in common, so that it is said once, under `"*"`.

use super::entry::Entries;
use crate::import::tree::commonest;
use crate::yaml::{Node, Text};

/// An addon that lacks one of these keys cannot take it back, so all must have it.
const SWITCHES: [&str; 3] = ["engineDefaults", "createNamespace", "onRemove"];
const PATCHES: [&str; 2] = ["helmRelease", "application"];
/// These fields are about one addon, and would break the next one that somebody adds.
const PARTICULAR: [&str; 11] = [
    "name",
    "chart",
    "chartRef",
    "releaseName",
    "targetNamespace",
    "storageNamespace",
    "dependsOn",
    "valuesFrom",
    "suspend",
    "destination",
    "ignoreDifferences",
];

/// Returns the entry `"*"`.
pub fn extract(addons: &Entries) -> Node {
    let mut every = Node::default();
    let all = || addons.values().flatten();
    for key in SWITCHES {
        let values: Option<Vec<&Node>> = all().map(|entry| entry.keys.get(key)).collect();
        if let Some(value) = values.and_then(commonest) {
            every.set_path(&[key], value.clone());
        }
    }
    // An addon counts once, however many clusters have it.
    let samples: Vec<&Node> = addons.values().filter_map(|entries| Some(&entries.first()?.keys)).collect();
    for (path, value) in usual_fields(&samples) {
        let path: Vec<&str> = path.iter().map(Text::as_str).collect();
        // Undoing the last label would take stackgen's own labels with it.
        if path[1] == "spec" || all().all(|entry| entry.keys.get_path(&path).is_some()) {
            every.set_path(&path, value.clone());
        }
    }
    every
}

/// Returns the patched fields that have one value on well over half of the addons.
fn usual_fields<'a>(samples: &[&'a Node]) -> Vec<(Vec<Text>, &'a Node)> {
    let mut counts: Vec<((Vec<Text>, &Node), usize)> = Vec::new();
    for sample in samples {
        let mut fields = Vec::new();
        for key in PATCHES {
            if let Some(patch) = sample.get(key) {
                collect_fields(patch, &mut vec![key.into()], &mut fields);
            }
        }
        for field in fields {
            match counts.iter_mut().find(|(known, _)| *known == field) {
                Some((_, count)) => *count += 1,
                None => counts.push((field, 1)),
            }
        }
    }
    counts.retain(|(_, count)| *count > 1 && count * 5 >= samples.len() * 3);
    counts.into_iter().map(|(field, _)| field).collect()
}

fn collect_fields<'a>(node: &'a Node, path: &mut Vec<Text>, fields: &mut Vec<(Vec<Text>, &'a Node)>) {
    for entry in node.entries() {
        let is_particular = path.len() == 2 && PARTICULAR.contains(&entry.key.as_str());
        if is_particular || entry.value.is_null() {
            continue;
        }
        path.push(entry.key.clone());
        if entry.value.entries().is_empty() {
            fields.push((path.clone(), &entry.value));
        } else {
            collect_fields(&entry.value, path, fields);
        }
        path.pop();
    }
}
