//! This module works out a chart's final values. Each entry applies its `valuesFiles`, `without`, `values`
//! and `valuesFromFiles`, in that order.

use std::borrow::Cow;

use super::addon_index::AddonPart;
use super::expression::{Scope, escape};
use super::without;
use crate::diagnostic::{Code, Diagnostic, Report};
use crate::fleet::{AddonSpec, Fleet, LayerKind, PathStep, ValueFile};
use crate::yaml::{Node, Nulls, Value, merge};

/// Returns the values that one entry gives, in merge order. Each of its `valuesFromFiles` is a tree of its own.
pub fn values_of(fleet: &Fleet<'_>, spec: &AddonSpec, report: &mut Report) -> Vec<Node> {
    let mut trees = from_values_files(fleet, spec, report);
    trees.extend(spec.values.iter().map(|values| values.0.clone()));
    for file in &spec.values_from_files.0 {
        let mut tree = Node::default().at(file.key.span);
        set_from_file(fleet, file, &mut tree, report);
        trees.push(tree);
    }
    trees
}

/// Returns the contents of an entry's `valuesFiles`, in order.
pub fn from_values_files(fleet: &Fleet<'_>, spec: &AddonSpec, report: &mut Report) -> Vec<Node> {
    spec.values_files.iter().filter_map(|file| fleet.values_file(file, report)).collect()
}

pub fn final_values(
    fleet: &Fleet<'_>,
    scope: &Scope<'_>,
    parts: &[AddonPart<'_>],
    report: &mut Report,
) -> Node {
    // What a cluster's own file adds is not worth remembering.
    let is_shared =
        |part: &&AddonPart<'_>| part.layer.kind != LayerKind::Cluster && !part.spec.edits_values();
    let (shared, own) = parts.split_at(parts.iter().take_while(is_shared).count());
    let mut layers = Vec::with_capacity(shared.len());
    for AddonPart { spec, .. } in shared {
        layers.extend(from_values_files(fleet, spec, report).into_iter().map(Cow::Owned));
        layers.extend(spec.values.iter().map(|values| Cow::Borrowed(&values.0)));
    }
    let mut values = fleet.merged_values.of(layers, report);
    for part in own {
        for layer in from_values_files(fleet, part.spec, report) {
            merge(&mut values, &layer, Nulls::Keep, report);
        }
        without::apply(scope, part, &mut values, report);
        if let Some(inline) = &part.spec.values {
            merge(&mut values, &inline.0, Nulls::Keep, report);
        }
        for file in &part.spec.values_from_files.0 {
            set_from_file(fleet, file, &mut values, report);
        }
    }
    if values.is_null() { Node::default() } else { scope.evaluate(&values, report) }
}

/// Sets one value to a file's text, in which nothing is taken for an expression.
fn set_from_file(fleet: &Fleet<'_>, file: &ValueFile, values: &mut Node, report: &mut Report) {
    let Some(text) = fleet.text_file(&file.file, report) else { return };
    let mut place = values;
    for step in &file.path {
        if place.is_null() {
            place.span = file.key.span;
        }
        place = match step {
            PathStep::Key(key) if place.is_null() || place.as_map().is_some() => {
                let map = place.make_map();
                map.slot(key);
                let entry = map.entries.iter_mut().find(|entry| entry.key == *key);
                let Some(entry) = entry else { return };
                entry.key_span = file.key.span;
                &mut entry.value
            }
            PathStep::Position(at) if place.is_null() || place.as_list().is_some() => item(place, *at),
            _ => return report.push(blocked_path(file, place)),
        };
    }
    *place = Node::from(escape(&text)).at(file.file.span);
}

/// Returns the item of a list at a position. Like Helm, it fills any gap before that with nulls.
fn item(list: &mut Node, at: usize) -> &mut Node {
    let mut items = list.as_list().unwrap_or(&[]).to_vec();
    items.resize(items.len().max(at + 1), Node::null());
    list.value = Node::from(items).value;
    match &mut list.value {
        Value::List(items) => &mut std::sync::Arc::make_mut(items)[at],
        _ => unreachable!("it was just made a list"),
    }
}

fn blocked_path(file: &ValueFile, found: &Node) -> Diagnostic {
    Diagnostic::new(Code::WrongType, format!("`{}` leads through {}", file.key, found.describe()))
        .at(file.key.span)
        .also(found.span, "the inherited value")
        .help("correct the path, or set that value to `null` under `values`")
}
