//! This module takes an addon from its widest audience to its narrowest. For each, it adds up what the wider
//! ones were told, as a fleet would, and finds the keys that lead from there to the audience's own entry.

use std::collections::BTreeMap;

use super::entry::Entry;
use super::overrides::{Field, apply, overrides};
use crate::fleet::{Engine, addon_name, flag};
use crate::import::model::Inventory;
use crate::import::model::condition::{ClusterAttribute, Condition};
use crate::import::model::escape::escape;
use crate::import::model::placeholder::Placeholder;
use crate::import::tree::merge;
use crate::resolve::ENABLE_LABEL;
use crate::yaml::{Node, map};

/// A `Cascade` holds what all addons of a fleet inherit from.
pub struct Cascade<'a> {
    engine: Engine,
    has_rules: bool,
    /// This is the entry `"*"`.
    every: &'a Node,
    /// This has the data of each file that an entry may name in `valuesFiles`.
    files: BTreeMap<&'a str, Node>,
}

impl<'a> Cascade<'a> {
    pub fn new(inventory: &'a Inventory, every: &'a Node) -> Self {
        let files = inventory.files.iter();
        let files = files.filter_map(|(path, file)| Some((path.as_str(), escape(file.documents.first()?))));
        Self { engine: inventory.engine, has_rules: inventory.has_rules, every, files: files.collect() }
    }

    /// Returns what each audience must be told. The `goals` are in merge order.
    pub fn changes(&self, addon: &str, goals: Vec<Entry>) -> Vec<(Condition, Node)> {
        let mut start =
            map! { "enabled" => true, "chart" => addon, "namespace" => addon, "onRemove" => "keep" };
        if self.engine == Engine::Argocd {
            start.set_path(&["releaseName"], addon);
        }
        merge(&mut start, self.every);
        let mut written: Vec<(Condition, Node)> = Vec::new();
        for mut goal in goals {
            let attributes = goal.audience.attributes();
            let mut inherited = start.clone();
            for (_, change) in written.iter().filter(|(wider, _)| wider.holds_for(attributes)) {
                self.read_files(&mut inherited, change, false);
                apply(Field::Entry, &mut inherited, change);
            }
            let condition = goal.audience.condition();
            // A stack names each of its versions, even one that it could inherit.
            if condition.0.contains_key(&ClusterAttribute::Stack) {
                inherited.remove_path(&["version"]);
            }
            // Whatever won over a new file must be said again after it.
            self.read_files(&mut inherited, &goal.keys, true);
            take_back(&inherited, &mut goal.keys, &goal.generated);
            switch(addon, &mut goal);
            let mut change = overrides(Field::Entry, &inherited, &goal.keys);
            // Rules overlap, so another may have taken away the list that this one would append to.
            if self.has_rules && goal.audience.cluster().is_none() {
                spell_out_lists(&mut change, &goal.keys);
            }
            if !change.entries().is_empty() {
                written.push((condition, change));
            }
        }
        written
    }

    /// Merges the values files that `keys` name into `state`. With `only_new`, it skips those that it has.
    fn read_files(&self, state: &mut Node, keys: &Node, only_new: bool) {
        for path in keys.list_at(&["valuesFiles"]) {
            if !(only_new && state.list_at(&["valuesFiles"]).contains(path))
                && let Some(values) = path.as_written().and_then(|path| self.files.get(path))
            {
                merge(map_at(state, "values"), values);
            }
        }
        for chart in keys.get("extraCharts").map_or(&[][..], Node::entries) {
            if chart.value.get("valuesFiles").is_some() {
                self.read_files(map_at(map_at(state, "extraCharts"), &chart.key), &chart.value, only_new);
            }
        }
    }
}

/// Replaces each `key+` in `change` with the whole list that `goal` has there.
fn spell_out_lists(change: &mut Node, goal: &Node) {
    for entry in &mut change.make_map().entries {
        if let Some(inner) = goal.get(&entry.key) {
            if entry.value.as_map().is_some() {
                spell_out_lists(&mut entry.value, inner);
            }
        } else if let Some(key) = entry.key.strip_suffix('+')
            && let Some(list) = goal.get(key)
        {
            entry.value = list.clone();
            entry.key = key.into();
        }
    }
}

/// Turns the addon on or off in a goal's keys, unless a known cluster's `enable_` label does just that.
fn switch(addon: &str, goal: &mut Entry) {
    let is_own = |key: &str| {
        let name = key.strip_prefix(ENABLE_LABEL).map(addon_name);
        name.is_some_and(|name| name == addon || goal.keys.list_at(&["aliases"]).contains(&name.into()))
    };
    let label = goal.audience.attributes().0.iter().find_map(|(key, value)| match key {
        ClusterAttribute::Label(key) if goal.audience.cluster().is_some() && is_own(key) => flag(value),
        _ => None,
    });
    match label {
        None => goal.keys.set_path(&["enabled"], goal.is_enabled),
        Some(label) if label == goal.is_enabled => {}
        // A file may not contradict its own label, but a variant comes after both.
        Some(_) => {
            let variant = map! { "when" => Node::default(), "enabled" => goal.is_enabled };
            goal.keys.set_path(&["variants"], vec![variant]);
        }
    }
}

/// Gives an entry's `keys` whatever undoes the inherited ones that they lack.
pub fn take_back(inherited: &Node, keys: &mut Node, generated: &Node) {
    let null = Node::null();
    for entry in inherited.entries() {
        let (key, value) = (entry.key.as_str(), &entry.value);
        match key {
            "values" => undo(value, map_at(keys, key), None, &Placeholder::Absent.token().into()),
            "application" | "helmRelease" | "resources" => {
                undo(value, map_at(keys, key), generated.get(key), &null)
            }
            // A source's `helm` also holds the release's name and its values.
            "source" => undo(value, map_at(keys, key), Some(&map! { "helm" => Node::default() }), &null),
            "extraCharts" => {
                for chart in value.entries() {
                    // A chart that the keys lack gets a null here.
                    let own = map_at(keys, key).make_map().slot(&chart.key);
                    if !own.is_null() {
                        take_back(&chart.value, own, &null);
                    }
                }
            }
            _ if keys.get(key).is_some() => {}
            "repoUrl" | "requires" | "warning" => keys.set_path(&[key], Node::null()),
            "onRemove" => keys.set_path(&[key], "keep"),
            _ => {}
        }
    }
}

/// Sets each field of `inherited` that `own` lacks to what is generated without a patch, or else to `removal`.
fn undo(inherited: &Node, own: &mut Node, generated: Option<&Node>, removal: &Node) {
    for entry in inherited.entries() {
        let generated = generated.and_then(|node| node.get(&entry.key));
        if own.get(&entry.key).or(generated).is_some_and(|node| node.as_map().is_some()) {
            undo(&entry.value, map_at(own, &entry.key), generated, removal);
        } else if own.get(&entry.key).is_none() {
            own.set_path(&[&entry.key], generated.map_or_else(|| removal.clone(), escape));
        }
    }
}

/// Returns the map under a key, which is created if there is none.
fn map_at<'a>(node: &'a mut Node, key: &str) -> &'a mut Node {
    let inner = node.make_map().slot(key);
    inner.make_map();
    inner
}
