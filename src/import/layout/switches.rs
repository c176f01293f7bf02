//! This module turns a boolean or a number into a fact, where many addons vary it with the cluster in one way.

use std::collections::BTreeMap;

use super::entry::Entries;
use super::new_facts::NewFacts;
use crate::import::tree::commonest;
use crate::yaml::{Kind, Node, Text};

/// Fewer addons could agree by chance.
const MIN_ADDONS: usize = 4;

/// `ByCluster` holds one addon's value at one path, on each cluster that has the map around it.
type ByCluster = BTreeMap<Text, Option<Node>>;

/// Rewrites the entries, and adds the new facts that they read.
pub fn extract(addons: &mut Entries, facts: &mut NewFacts) {
    for (path, mut by_addon) in varying_values(addons) {
        let mut usual = ByCluster::new();
        for cluster in by_addon.values().flat_map(BTreeMap::keys) {
            let value = || commonest(by_addon.values().filter_map(|values| values.get(cluster)))?.clone();
            usual.entry(cluster.clone()).or_insert_with(value);
        }
        by_addon.retain(|_, values| values.iter().all(|(cluster, value)| usual[cluster] == *value));
        // A fact that is not set can stand for a null or for a missing key, but not for both.
        let has_null = usual.values().flatten().any(Node::is_null);
        let has_gap = usual.values().any(Option::is_none);
        if by_addon.len() < MIN_ADDONS || (has_null && has_gap) {
            continue;
        }
        let name = facts.name(&path[1..], None);
        let expression = if has_null {
            format!("${{{{ default cluster.facts.{name} null }}}}")
        } else if has_gap {
            format!("${{{{ optional cluster.facts.{name} }}}}")
        } else {
            format!("${{{{ cluster.facts.{name} }}}}")
        };
        let path: Vec<&str> = path.iter().map(Text::as_str).collect();
        for (addon, values) in by_addon {
            for (cluster, value) in values {
                let mut entries = addons.get_mut(&addon).into_iter().flatten();
                if let Some(entry) = entries.find(|entry| *entry.audience.name() == cluster) {
                    entry.keys.set_path(&path, expression.as_str());
                }
                facts.set(&name, &cluster, value.unwrap_or_else(Node::null));
            }
        }
    }
}

/// Returns the values that a fact could hold and that differ between an addon's clusters, by path and addon.
fn varying_values(addons: &Entries) -> BTreeMap<Vec<Text>, BTreeMap<Text, ByCluster>> {
    let mut found: BTreeMap<Vec<Text>, BTreeMap<Text, ByCluster>> = BTreeMap::new();
    for (addon, entries) in addons {
        let mut own: BTreeMap<Vec<Text>, ByCluster> = BTreeMap::new();
        for entry in entries {
            let Some(values) = entry.keys.get("values") else { continue };
            visit(values, &mut vec!["values".into()], &mut |path, value| {
                own.entry(path.to_vec())
                    .or_default()
                    .insert(entry.audience.name().clone(), Some(value.clone()));
            });
        }
        for (path, values) in &mut own {
            let parent: Vec<&str> = path[..path.len() - 1].iter().map(Text::as_str).collect();
            for entry in entries {
                let around = entry.keys.get_path(&parent).and_then(Node::as_map);
                if around.is_some_and(|around| around.get(&path[parent.len()]).is_none()) {
                    values.insert(entry.audience.name().clone(), None);
                }
            }
        }
        own.retain(|_, values| values.values().any(|value| Some(value) != values.values().next()));
        for (path, values) in own {
            found.entry(path).or_default().insert(addon.clone(), values);
        }
    }
    found
}

fn visit(node: &Node, path: &mut Vec<Text>, found: &mut dyn FnMut(&[Text], &Node)) {
    let is_number = node.as_scalar().is_some_and(|scalar| scalar.is_short_decimal());
    if is_number || node.is_null() || matches!(node.kind(), Some(Kind::Bool(_))) {
        found(path, node);
    }
    for entry in node.entries() {
        path.push(entry.key.clone());
        visit(&entry.value, path, found);
        path.pop();
    }
}
