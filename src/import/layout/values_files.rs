//! This module moves values that several entries repeat into a file that they all name.
//!
//! No layer above can hold them, since some cluster or some addon lacks them or has others.

use std::collections::BTreeMap;

use super::new_facts::identifier;
use super::overrides::lines;
use crate::change::ChangeSet;
use crate::fleet::RelPath;
use crate::import::model::placeholder::with_expressions;
use crate::yaml::{Node, Text, emit};

/// A file is one more place to look, so it must hold this many lines, and save this many.
const MIN_LINES: usize = 6;
const MIN_SAVING: usize = 16;
/// Fewer addons could have the same values by chance.
const MIN_ADDONS: usize = 4;

/// Takes the values that one addon's layers repeat out of their `entries`, and adds their files to `files`.
pub fn extract_from_layers(addon: &str, entries: Vec<&mut Node>, files: &mut ChangeSet) {
    extract(addon, entries, 2, files);
}

/// Does the same for values that the `entries` of many addons repeat.
pub fn extract_from_addons(entries: Vec<&mut Node>, files: &mut ChangeSet) {
    extract("shared", entries, MIN_ADDONS, files);
}

fn extract(folder: &str, mut entries: Vec<&mut Node>, min_readers: usize, files: &mut ChangeSet) {
    while let Some((readers, values)) = most_repeated(&entries, min_readers) {
        let path = free_path(folder, &values, files);
        for at in readers {
            let keys = &mut *entries[at];
            subtract(keys.make_map().slot("values"), &values);
            if keys.get("values").is_some_and(|rest| rest.entries().is_empty()) {
                keys.remove_path(&["values"]);
            }
            let mut named = keys.list_at(&["valuesFiles"]).to_vec();
            named.push(path.as_str().into());
            keys.set_path(&["valuesFiles"], named);
        }
        files.create(path, emit(&with_expressions(&values)));
    }
}

/// Returns the entries that share the most, and what they share, if that is worth a file.
fn most_repeated(entries: &[&mut Node], min_readers: usize) -> Option<(Vec<usize>, Node)> {
    let values: BTreeMap<usize, &Node> =
        entries.iter().enumerate().filter_map(|(at, keys)| Some((at, keys.get("values")?))).collect();
    let mut groups = Vec::new();
    for own in values.values() {
        collect_groups(own, &values, &mut groups);
    }
    groups.retain(|readers| readers.len() >= min_readers);
    groups.sort();
    groups.dedup();
    let priced = groups.into_iter().filter_map(|readers| {
        let shared = intersection(&Vec::from_iter(readers.iter().map(|at| values[at])))?;
        // Naming the file costs each reader a line, and often one of the keys above the values.
        let saving = (lines(&shared) * (readers.len() - 1)).checked_sub(2 * readers.len())?;
        (lines(&shared) > MIN_LINES).then_some((saving, readers, shared))
    });
    let (saving, readers, shared) = priced.max_by_key(|(saving, ..)| *saving)?;
    (saving >= MIN_SAVING).then_some((readers, shared))
}

/// Adds, for each value in `own`, the entries that have it too.
fn collect_groups(own: &Node, all: &BTreeMap<usize, &Node>, groups: &mut Vec<Vec<usize>>) {
    if own.entries().is_empty() {
        return groups.push(all.iter().filter(|(_, other)| **other == own).map(|(at, _)| *at).collect());
    }
    for entry in own.entries() {
        let below = all.iter().filter_map(|(at, other)| Some((*at, other.get(&entry.key)?))).collect();
        collect_groups(&entry.value, &below, groups);
    }
}

fn intersection(nodes: &[&Node]) -> Option<Node> {
    let first = *nodes.first()?;
    if nodes.iter().all(|node| *node == first) {
        return Some(first.clone());
    }
    let mut shared = Node::default();
    for entry in first.entries() {
        let below: Option<Vec<&Node>> = nodes.iter().map(|node| node.get(&entry.key)).collect();
        if let Some(value) = below.and_then(|below| intersection(&below)) {
            shared.set_path(&[&entry.key], value);
        }
    }
    if shared.entries().is_empty() { None } else { Some(shared) }
}

fn subtract(values: &mut Node, shared: &Node) {
    for entry in shared.entries() {
        if values.get(&entry.key) == Some(&entry.value) {
            values.remove_path(&[&entry.key]);
        } else {
            subtract(values.make_map().slot(&entry.key), &entry.value);
        }
    }
}

/// Names a file after the key under which most of it stands.
fn free_path(folder: &str, values: &Node, files: &ChangeSet) -> RelPath {
    let largest = values.entries().iter().max_by_key(|entry| lines(&entry.value));
    let name = largest.map(|entry| identifier(&entry.key)).unwrap_or_default().replace('_', "-");
    let name: Text = if name.is_empty() { "values".into() } else { name.chars().take(60).collect() };
    let suffixes = std::iter::once(String::new()).chain((2..).map(|number| format!("-{number}")));
    let mut paths = suffixes.map(|suffix| RelPath::new(&format!("files/{folder}/{name}{suffix}.yaml")));
    paths.find(|path| !files.0.contains_key(path)).unwrap_or_default()
}
