//! This module finds the places in an addon at which its clusters have different strings.

use std::collections::{BTreeMap, BTreeSet};

use super::entry::Entries;
use crate::yaml::{Node, Text, item_name};

/// An expression is evaluated below these keys of an addon, and is easy to read there. In `patches`
/// it would change how their text is written.
const TEMPLATED: [&str; 7] =
    ["values", "helmRelease", "application", "source", "extraCharts", "namespace", "releaseName"];
const MAX_KEY_LENGTH: usize = 60;

/// `Strings` holds one string for each of some clusters.
pub type Strings = BTreeMap<Text, String>;

/// A `Place` is where in an addon some strings stand.
#[derive(Clone)]
pub struct Place {
    pub addon: Text,
    /// These keys lead to the strings. An item of a list counts by its name, and a line of text by its first word.
    pub keys: Vec<Text>,
    /// This is true inside a list or a text of several lines, which an override would have to repeat.
    pub is_in_block: bool,
}

impl Place {
    fn below(&self, key: Option<&str>, is_block: bool) -> Self {
        let mut place = self.clone();
        place.keys.extend(key.map(Text::from));
        place.is_in_block |= is_block;
        place
    }

    /// Returns the place of one line of this text. A line that sets no key, as in a certificate, has no keys at all.
    fn of_line(&self, line: &str) -> Self {
        match line.split_once([':', '=']) {
            Some((key, value))
                if key.trim().len() <= MAX_KEY_LENGTH && value.contains(char::is_alphanumeric) =>
            {
                self.below(Some(key), true)
            }
            _ => Self { keys: Vec::new(), ..self.clone() },
        }
    }

    /// Returns whether the strings say which version runs. That is promoted, and is no fact.
    pub fn is_version(&self) -> bool {
        let key = self.keys.last().map(|key| key.to_lowercase()).unwrap_or_default();
        ["version", "tag", "image", "digest", "revision", "branch"].iter().any(|end| key.ends_with(end))
    }
}

/// Replaces the strings at each place where they vary by what `replace` makes of them.
pub fn rewrite(addons: &mut Entries, replace: &mut dyn FnMut(&Place, &Strings) -> Strings) {
    for (addon, entries) in addons {
        let place = Place { addon: addon.clone(), keys: Vec::new(), is_in_block: false };
        for key in TEMPLATED {
            let nodes =
                entries.iter().filter_map(|entry| Some((entry.audience.name(), entry.keys.get(key)?)));
            let nodes: Nodes = nodes.map(|(cluster, node)| (cluster.clone(), node.clone())).collect();
            let own = place.below(matches!(key, "namespace" | "releaseName").then_some(key), false);
            let mut nodes = rewritten(nodes, &own, replace);
            for entry in entries.iter_mut() {
                if let Some(node) = nodes.remove(entry.audience.name()) {
                    entry.keys.set_path(&[key], node);
                }
            }
        }
    }
}

type Nodes = BTreeMap<Text, Node>;

fn rewritten(mut nodes: Nodes, place: &Place, replace: &mut dyn FnMut(&Place, &Strings) -> Strings) -> Nodes {
    let first = nodes.values().next();
    if nodes.values().all(|node| Some(node) == first) {
        return nodes;
    }
    let keys: BTreeSet<Text> =
        nodes.values().flat_map(Node::entries).map(|entry| entry.key.clone()).collect();
    for key in &keys {
        let below = select(&nodes, |node| node.get(key).cloned());
        // The `value` of a named item is known by that name.
        let word = (key != "value" || !place.is_in_block).then_some(key.as_str());
        for (cluster, child) in rewritten(below, &place.below(word, false), replace) {
            nodes.entry(cluster).or_default().set_path(&[key], child);
        }
    }

    let longest = nodes.values().filter_map(Node::as_list).map(<[Node]>::len).max().unwrap_or(0);
    for at in 0..longest {
        let items = select(&nodes, |node| node.as_list()?.get(at).cloned());
        let names: BTreeSet<Option<&str>> = items.values().map(item_name).collect();
        let name = if names.len() == 1 { names.first().copied().flatten() } else { None };
        let own = place.below(name, true);
        // Items of different names are different things, whatever their position.
        if names.len() > 1 && names.len() < items.len() {
            continue;
        }
        for (cluster, item) in rewritten(items, &own, replace) {
            let list = nodes.entry(cluster).or_default();
            let mut items = list.as_list().unwrap_or(&[]).to_vec();
            items[at] = item;
            *list = items.into();
        }
    }

    let strings: Strings = select(&nodes, |node| node.as_string().map(str::to_owned));
    for (cluster, text) in rewritten_lines(&strings, place, replace) {
        nodes.insert(cluster, text.into());
    }
    nodes
}

/// Rewrites the texts of one place line by line. Texts with different numbers of lines are not matched.
fn rewritten_lines(
    texts: &Strings,
    place: &Place,
    replace: &mut dyn FnMut(&Place, &Strings) -> Strings,
) -> Strings {
    let mut by_length: BTreeMap<usize, BTreeMap<Text, Vec<String>>> = BTreeMap::new();
    for (cluster, text) in texts {
        let lines: Vec<String> = text.split('\n').map(str::to_owned).collect();
        by_length.entry(lines.len()).or_default().insert(cluster.clone(), lines);
    }
    for (length, group) in &mut by_length {
        for at in 0..*length {
            let lines: Strings = select(group, |lines| Some(lines[at].clone()));
            let first = lines.values().next().map_or("", String::as_str);
            // Text that was escaped holds expressions of its own, which must stay whole.
            if lines.values().all(|line| line == first) || lines.values().any(|line| line.contains("${{")) {
                continue;
            }
            let own = if *length > 1 { place.of_line(first) } else { place.clone() };
            for (cluster, line) in replace(&own, &lines) {
                if let Some(lines) = group.get_mut(&cluster) {
                    lines[at] = line;
                }
            }
        }
    }
    by_length.into_values().flatten().map(|(cluster, lines)| (cluster, lines.join("\n"))).collect()
}

fn select<T, U>(all: &BTreeMap<Text, T>, part: impl Fn(&T) -> Option<U>) -> BTreeMap<Text, U> {
    all.iter().filter_map(|(cluster, whole)| Some((cluster.clone(), part(whole)?))).collect()
}
