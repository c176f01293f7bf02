//! Why a cluster's addons and values are as they are.

use super::release::values_of;
use super::{Addon, AddonPart, AddonState};
use crate::diagnostic::{Report, Span};
use crate::fleet::{AddonSpec, Fleet, Layer, Record};
use crate::yaml::credentials::masked;
use crate::yaml::{Node, child_path, item_name};

/// One value that a layer gave for a path.
pub struct Assignment<'f> {
    pub layer: &'f Layer,
    /// Where it was set: shorter than the path asked for, if it replaced a parent of that.
    pub path: String,
    pub value: Node,
    pub span: Span,
    pub appends: bool,
}

#[derive(Default)]
pub struct ValueHistory<'f> {
    pub path: String,
    /// `None` if it is not set in the end, and the chart's default applies.
    pub value: Option<Node>,
    /// In merge order.
    pub assignments: Vec<Assignment<'f>>,
}

/// The entries for one of an addon's charts.
pub fn parts_of<'f>(state: &AddonState<'f>, extra: Option<&str>) -> Vec<AddonPart<'f>> {
    let Some(extra) = extra else { return state.parts.clone() };
    let charts =
        super::resources::by_name(&state.parts, |part| &part.spec.extra_charts, &mut Report::default());
    let specs = charts
        .iter()
        .filter(|(name, _)| crate::fleet::addon_name(name) == extra)
        .flat_map(|(_, specs)| specs.iter());
    specs.map(|(part, chart)| AddonPart { spec: &chart.0, ..*part }).collect()
}

/// Secrets are masked.
pub fn value_history<'f>(
    fleet: &Fleet<'_>,
    parts: &[AddonPart<'f>],
    values: &Node,
    keys: &[String],
) -> ValueHistory<'f> {
    let values = masked(values, false);
    let outcome = descend(&values, &values, keys);
    let mut history = ValueHistory {
        path: outcome
            .as_ref()
            .filter(|found| found.is_whole)
            .map_or_else(|| keys.join("."), |found| found.path.clone()),
        value: outcome.filter(|found| found.is_whole).map(|found| found.node.clone()),
        assignments: Vec::new(),
    };
    for part in parts {
        for layer in values_of(fleet, part.spec, &mut Report::default()) {
            let layer = masked(&layer, false);
            // A parent that was replaced matters only once there was something below it to lose.
            if let Some(found) = descend(&layer, &values, keys)
                .filter(|found| found.is_whole || !history.assignments.is_empty())
            {
                let Found { path, node, span, appends, .. } = found;
                history.assignments.push(Assignment {
                    layer: part.layer,
                    path,
                    value: node.clone(),
                    span,
                    appends,
                });
            }
        }
    }
    history
}

/// For a key of the addon itself, such as `version`.
pub fn setting_history<'f>(parts: &[AddonPart<'f>], addon: &Addon, key: &str) -> Option<ValueHistory<'f>> {
    let key = AddonSpec::canonical(key)?;
    let (_, value) = addon.settings().into_iter().find(|(name, _)| *name == key)?;
    let assignments = parts.iter().filter_map(|part| {
        let entry =
            part.spec.written.entries().iter().find(|entry| AddonSpec::canonical(&entry.key) == Some(key))?;
        let value = masked(&entry.value.as_written().map_or_else(|| entry.value.clone(), Node::from), false);
        Some(Assignment {
            layer: part.layer,
            path: key.to_owned(),
            value,
            span: entry.value.span,
            appends: false,
        })
    });
    Some(ValueHistory { path: key.to_owned(), value: Some(value), assignments: assignments.collect() })
}

struct Found<'a> {
    path: String,
    node: &'a Node,
    span: Span,
    appends: bool,
    /// False if a scalar or list stands where the path would go on.
    is_whole: bool,
}

/// `merged` is the final tree, whose list positions the path refers to.
fn descend<'a>(root: &'a Node, merged: &Node, mut keys: &[String]) -> Option<Found<'a>> {
    let mut found =
        Found { path: String::new(), node: root, span: root.span, appends: false, is_whole: true };
    let mut merged = Some(merged);
    while let Some(first) = keys.first() {
        if let Some(map) = found.node.as_map() {
            // A key with dots may be written without its brackets.
            let (taken, key, entry) = (1..=keys.len()).find_map(|taken| {
                let key = keys[..taken].join(".");
                map.entry(&key).or_else(|| map.entry(&format!("{key}+"))).map(|entry| (taken, key, entry))
            })?;
            merged = merged.and_then(|merged| merged.get(&key));
            let appends = entry.key.len() > key.len();
            let span = if entry.value.as_scalar().is_some() { entry.value.span } else { entry.key_span };
            found = Found {
                path: child_path(&found.path, &key),
                node: &entry.value,
                span,
                appends,
                is_whole: true,
            };
            keys = &keys[taken..];
            continue;
        }
        let Some((items, at)) = found.node.as_list().zip(first.parse::<usize>().ok()) else { break };
        merged = merged.and_then(|merged| merged.as_list()?.get(at));
        let is_it = |item: &&Node| {
            merged.is_some_and(|own| {
                own.span == item.span || item_name(own).is_some() && item_name(own) == item_name(item)
            })
        };
        let Some(item) = (if found.appends { Some(items.iter().find(is_it)?) } else { items.get(at) }) else {
            break;
        };
        found = Found {
            path: format!("{}[{at}]", found.path),
            node: item,
            span: item.span,
            appends: false,
            is_whole: true,
        };
        keys = &keys[1..];
    }
    Some(Found { is_whole: keys.is_empty(), ..found })
}
