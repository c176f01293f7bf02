//! This module names the facts that an import makes up, and gives each its layer.

use std::collections::{BTreeMap, BTreeSet};

use super::layers::{ClusterFile, Layers};
use crate::fleet::LayerKind;
use crate::import::tree::commonest;
use crate::yaml::{Node, Text};

/// These keys are too general to name a fact alone.
const GENERAL_KEYS: [&str; 14] = [
    "name",
    "value",
    "values",
    "id",
    "ip",
    "url",
    "host",
    "key",
    "path",
    "patch",
    "type",
    "enabled",
    "environment",
    "server",
];

/// `NewFacts` holds each new fact's value on each cluster that reads it. A null says that it must not be set.
pub struct NewFacts {
    values: BTreeMap<String, BTreeMap<Text, Node>>,
    taken: BTreeSet<String>,
}

impl NewFacts {
    pub fn new(clusters: &[ClusterFile]) -> Self {
        let known = clusters.iter().filter_map(|cluster| cluster.keys.get("facts")).flat_map(Node::entries);
        Self { values: BTreeMap::new(), taken: known.map(|fact| fact.key.to_string()).collect() }
    }

    /// Names a fact after the last of the keys above its value, and after the addon if only one reads it.
    pub fn name(&mut self, keys: &[Text], addon: Option<&str>) -> String {
        let words: Vec<String> =
            keys.iter().map(|key| identifier(key)).filter(|key| !key.is_empty()).collect();
        let wish = |count: usize| {
            let last = &words[words.len().saturating_sub(count)..];
            Vec::from_iter(addon.map(identifier).into_iter().chain(last.iter().cloned())).join("_")
        };
        let mut wishes = Vec::from_iter((1..=3).map(wish));
        wishes.retain(|name| name.starts_with(char::is_alphabetic) && !GENERAL_KEYS.contains(&name.as_str()));
        let stem = wishes.first().cloned().unwrap_or("fact".into());
        let numbered = (2..).map(|number| format!("{stem}_{number}"));
        wishes.into_iter().chain(numbered).find(|name| self.taken.insert(name.clone())).unwrap_or_default()
    }

    pub fn set(&mut self, name: &str, cluster: &Text, value: Node) {
        self.values.entry(name.to_owned()).or_default().insert(cluster.clone(), value);
    }

    /// Writes each value in an environment's file if two of its clusters share it, and otherwise in the cluster's.
    ///
    /// None goes in the stack, so that a new cluster is asked for its own.
    pub fn place(&self, clusters: &[ClusterFile], layers: &mut Layers) {
        for (name, values) in &self.values {
            for cluster in clusters {
                let Some(value) = values.get(&cluster.name) else { continue };
                let neighbours = clusters.iter().filter(|other| other.environment() == cluster.environment());
                let nearby: Vec<&Node> = neighbours.filter_map(|other| values.get(&other.name)).collect();
                let is_shared = |usual: &&Node| {
                    !usual.is_null() && nearby.iter().filter(|other| *other == usual).count() > 1
                };
                let usual = commonest(nearby.iter().copied()).filter(is_shared);
                let layer = match cluster.environment().zip(usual) {
                    Some((environment, usual)) if usual == value => {
                        layers.get(LayerKind::Environment, environment)
                    }
                    None if value.is_null() => continue,
                    _ => layers.get(LayerKind::Cluster, &cluster.name),
                };
                layer.set_path(&["facts", name], value.clone());
            }
        }
    }
}

/// Returns a key in snake case, without the domain of a label or an annotation.
pub fn identifier(key: &str) -> String {
    let mut name = String::new();
    let mut follows_lower_case = false;
    for character in key.rsplit('/').next().unwrap_or(key).chars() {
        let starts_word = character.is_ascii_uppercase() && follows_lower_case;
        if (starts_word || !character.is_ascii_alphanumeric()) && !name.is_empty() && !name.ends_with('_') {
            name.push('_');
        }
        if character.is_ascii_alphanumeric() {
            name.push(character.to_ascii_lowercase());
        }
        follows_lower_case = character.is_ascii_lowercase();
    }
    name.trim_end_matches('_').to_owned()
}
