//! This module makes one tree of a values file's documents.
//!
//! Helm merges a file's documents with each other first, and then merges the result over the earlier
//! files. So a null that a later document replaces never takes effect. A `key+` stays in the result,
//! since the list that it appends to may be in an earlier file.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::{Entry, Map, Node, appended_key, item_name};

pub fn combine_documents(documents: &[Node]) -> Node {
    combine(&Vec::from_iter(documents))
}

/// Maps merge key by key, and anything else replaces all that came before it.
fn combine(nodes: &[&Node]) -> Node {
    let start = nodes.iter().rposition(|node| node.as_map().is_none()).map_or(0, |at| at + 1);
    let maps = &nodes[start..];
    if maps.len() < 2 {
        return nodes.last().map_or_else(Node::default, |last| (*last).clone());
    }
    let mut by_key: IndexMap<&str, Vec<&Entry>> = IndexMap::new();
    for map in maps {
        // Setting `key` voids what earlier documents appended to it.
        for entry in map.entries() {
            if let Some(earlier) = by_key.get_mut(format!("{}+", entry.key).as_str()) {
                earlier.retain(|entry| appended_key(entry).is_none());
            }
        }
        for entry in map.entries() {
            by_key.entry(&entry.key).or_default().push(entry);
        }
    }
    let entries = by_key.values().filter_map(|entries| combine_entries(entries)).collect();
    Node::from(Map { entries }).at(maps[0].span)
}

fn combine_entries(entries: &[&Entry]) -> Option<Entry> {
    let last = *entries.last()?;
    let values: Vec<&Node> = entries.iter().map(|entry| &entry.value).collect();
    let value = if appended_key(last).is_some() {
        join_appends(&values).at(last.value.span)
    } else {
        combine(&values)
    };
    Some(Entry { key: last.key.clone(), key_span: last.key_span, value })
}

/// Joins the lists of one `key+`. As in any append, an item merges into an earlier one of its name.
fn join_appends(lists: &[&Node]) -> Node {
    let mut items: Vec<Vec<&Node>> = Vec::new();
    let mut positions: HashMap<&str, usize> = HashMap::new();
    for list in lists {
        let inherited = items.len();
        for item in list.as_list().unwrap_or(&[]) {
            let position = item_name(item).map(|name| *positions.entry(name).or_insert(items.len()));
            match position {
                Some(at) if at < inherited => items[at].push(item),
                _ => items.push(vec![item]),
            }
        }
    }
    items.iter().map(|versions| combine(versions)).collect()
}
