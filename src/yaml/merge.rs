//! This module merges as `helm -f a -f b` does, and lets `key+` append to a list.

use std::collections::HashMap;

use super::node::SCAN_LIMIT;
use super::{Entry, Map, Node, Text, Value};
use crate::diagnostic::{Code, Diagnostic, Report};

/// `Nulls` says what a null in the overriding tree does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nulls {
    /// The null stays. In Helm values it must reach Helm, to delete a chart's default.
    Keep,
    /// The null deletes its key, and a blank changes nothing. This suits patches and facts.
    Delete,
}

/// Maps merge key by key. Anything else in `over` replaces what is in `base`.
pub fn merge(base: &mut Node, over: &Node, nulls: Nulls, report: &mut Report) {
    match &over.value {
        Value::Map(map) if base.as_map().is_some() => merge_maps(base, map, nulls, report),
        _ if !needs_rewriting(over, nulls) => *base = over.clone(),
        Value::Map(map) => {
            *base = Node::default().at(over.span);
            merge_maps(base, map, nulls, report);
        }
        Value::List(items) => {
            *base = items.iter().map(|item| adopt(item, nulls, report)).collect::<Node>().at(over.span);
        }
        Value::Scalar(_) => *base = over.clone(),
    }
}

/// Returns the key that `entry` appends to, if it is a `key+` with a list.
pub fn appended_key(entry: &Entry) -> Option<&str> {
    entry
        .key
        .strip_suffix('+')
        .filter(|key| entry.value.as_list().is_some() && !key.is_empty() && !key.ends_with('+'))
}

pub fn item_name(item: &Node) -> Option<&str> {
    item.get("name")?.as_written()
}

fn adopt(node: &Node, nulls: Nulls, report: &mut Report) -> Node {
    let mut adopted = Node::null();
    merge(&mut adopted, node, nulls, report);
    adopted
}

fn needs_rewriting(node: &Node, nulls: Nulls) -> bool {
    match &node.value {
        Value::Scalar(_) => false,
        Value::List(items) => items.iter().any(|item| needs_rewriting(item, nulls)),
        Value::Map(map) if map.is_inert() => false,
        Value::Map(map) => map.entries.iter().any(|entry| {
            entry.key.ends_with('+')
                || nulls == Nulls::Delete && entry.value.is_null()
                || needs_rewriting(&entry.value, nulls)
        }),
    }
}

fn merge_maps(base: &mut Node, over: &Map, nulls: Nulls, report: &mut Report) {
    if over.entries.is_empty() {
        return;
    }
    let entries = &mut base.make_map().entries;
    let mut index: Option<HashMap<Text, usize>> = (over.entries.len() > SCAN_LIMIT)
        .then(|| entries.iter().enumerate().map(|(at, entry)| (entry.key.clone(), at)).collect());
    // Appends come last, so that `key` and `key+` in one map work in either order.
    let is_idle = |entry: &Entry| nulls == Nulls::Delete && entry.value.is_blank();
    let plain = over.entries.iter().filter(|entry| appended_key(entry).is_none() && !is_idle(entry));
    for entry in plain.chain(over.entries.iter().filter(|entry| appended_key(entry).is_some())) {
        let key = appended_key(entry).unwrap_or(&entry.key);
        let found = match &mut index {
            Some(index) => {
                Some(*index.entry(key.into()).or_insert(entries.len())).filter(|at| *at < entries.len())
            }
            None => entries.iter().position(|inherited| inherited.key == key),
        };
        let at = found.unwrap_or_else(|| {
            entries.push(Entry { key: key.into(), key_span: entry.key_span, value: Node::null() });
            entries.len() - 1
        });
        let target = &mut entries[at];
        target.key_span = entry.key_span;
        if key.len() < entry.key.len() {
            append(&mut target.value, found.is_some(), entry, nulls, report);
        } else {
            reject_misused_plus(entry, report);
            merge(&mut target.value, &entry.value, nulls, report);
        }
    }
    if nulls == Nulls::Delete {
        let find = over.finder();
        entries.retain(|entry| !(entry.value.is_null() && find(&entry.key).is_some()));
    }
}

/// `c++: x` and `"a+": x` are ordinary keys, but `args+: --verbose` forgot its list.
fn reject_misused_plus(entry: &Entry, report: &mut Report) {
    let Some(key) = entry.key.strip_suffix('+') else { return };
    if !entry.has_quoted_key()
        && key.starts_with(|c: char| c.is_alphabetic())
        && key.ends_with(|c: char| c.is_alphanumeric())
    {
        report.push(
            Diagnostic::new(
                Code::WrongType,
                format!("`{key}+` needs a list, found {}", entry.value.describe()),
            )
            .at(entry.key_span)
            .help(format!("write `{key}+: [item]` to append, or `{key}:` to replace")),
        );
    }
}

fn append(target: &mut Node, is_inherited: bool, entry: &Entry, nulls: Nulls, report: &mut Report) {
    let key = entry.key.trim_end_matches('+');
    if !is_inherited && nulls == Nulls::Keep {
        report.push(
            Diagnostic::new(
                Code::EmptyAppend,
                format!("no earlier layer sets `{key}`, so `{key}+` has nothing to append to"),
            )
            .at(entry.key_span)
            .help(format!(
                "a default list in the chart is replaced, not extended: write the whole list as `{key}:`"
            )),
        );
    } else if target.as_list().is_none() && !target.is_null() {
        return report.push(
            Diagnostic::new(
                Code::WrongType,
                format!("cannot append to `{key}`, which is {}", target.describe()),
            )
            .at(entry.key_span)
            .also(target.span, "the inherited value")
            .help(format!("write `{key}:` to replace it")),
        );
    }
    let mut items = target.as_list().unwrap_or(&[]).to_vec();
    let named =
        items.iter().enumerate().rev().filter_map(|(at, item)| Some((Text::from(item_name(item)?), at)));
    let inherited: HashMap<Text, usize> = named.collect();
    for item in entry.value.as_list().unwrap_or(&[]) {
        match item_name(item).and_then(|name| inherited.get(name)) {
            Some(&at) => merge(&mut items[at], item, nulls, report),
            None => items.push(adopt(item, nulls, report)),
        }
    }
    *target = Node::from(items).at(entry.value.span);
}
