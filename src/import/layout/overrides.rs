//! This module finds what some entries of an addon share, and what each must then override.
//!
//! Taking a key of the values back is hard to read, so a key is shared only if every entry has it. Its value
//! is the one that leaves the fewest lines.

use crate::diagnostic::Report;
use crate::import::tree::commonest;
use crate::yaml::{Map, Node, Nulls, item_name, map, merge};

/// Each of these keys of an entry replaces the others.
const LOCATORS: [&str; 3] = ["chart", "path", "kustomize"];

/// A `Field` is a kind of place in an entry. It says how the layers merge there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    /// This is an addon's entry, or that of an extra chart.
    Entry,
    ExtraCharts,
    /// Here a list can also be extended, with `key+`.
    Values,
    /// A layer that defines the addon needs this key, and a later one replaces it whole.
    Required,
    /// A later layer replaces this whole, even if it is a map.
    Whole,
    /// Each entry of this map is replaced whole.
    Wholes,
    /// The layers' lists add up, in any order.
    Set,
    /// The layers' lists add up, in order.
    Sequence,
    Plain,
}

impl Field {
    fn child(self, key: &str) -> Self {
        match (self, key) {
            (Self::Entry, "values") | (Self::Values, _) => Self::Values,
            (Self::Entry, "repoUrl" | "chart" | "path" | "version" | "kustomize" | "namespace") => {
                Self::Required
            }
            (Self::Entry, "extraCharts") => Self::ExtraCharts,
            (Self::Entry, "resources" | "flux") => Self::Wholes,
            (Self::Entry, "dependsOn" | "valuesFiles") => Self::Set,
            (Self::Entry, "patches" | "ignoreDifferences") => Self::Sequence,
            (Self::ExtraCharts, _) => Self::Entry,
            (Self::Wholes, _) | (Self::Entry, "requires") => Self::Whole,
            _ => Self::Plain,
        }
    }

    fn merges_by_key(self, node: &Node) -> bool {
        node.as_map().is_some() && !matches!(self, Self::Required | Self::Whole)
    }
}

/// Returns whether these entries name their charts with the same keys. If not, a shared `repoUrl` or
/// `version` would mean different things to them.
pub fn are_of_one_kind<'a>(entries: impl IntoIterator<Item = &'a Node>) -> bool {
    let kind = |entry: &Node| ["repoUrl", "path", "kustomize"].map(|key| entry.get(key).is_some());
    let mut kinds = entries.into_iter().map(kind);
    let first = kinds.next();
    kinds.all(|kind| Some(kind) == first)
}

/// Returns what a layer above these nodes should make of `inherited`, or `None` if it should leave it.
///
/// Each group holds the nodes of one layer below. A value that only one group has is left to that layer.
pub fn shared(field: Field, inherited: Option<&Node>, groups: &[Vec<&Node>]) -> Option<Node> {
    let all = || groups.iter().flatten().copied();
    let first = all().next()?;
    let maps = all().filter(|node| field.merges_by_key(node)).count();
    if maps == all().count() {
        return shared_keys(field, inherited, groups);
    }
    match field {
        // A map over a null would not bring back what the null took from a generated object.
        _ if maps > 0 => None,
        Field::Required if inherited.is_none() => commonest(all()).cloned(),
        Field::Set => {
            let is_everywhere = |item: &&Node| all().all(|other| items(other).contains(item));
            not_empty(items(first).iter().filter(is_everywhere).cloned().collect())
        }
        Field::Sequence => common_start(&Vec::from_iter(all())),
        _ => cheapest(field, inherited, groups),
    }
}

fn shared_keys(field: Field, inherited: Option<&Node>, groups: &[Vec<&Node>]) -> Option<Node> {
    let all = || groups.iter().flatten().copied();
    if field == Field::Entry && !are_of_one_kind(all()) {
        return None;
    }
    let mut kept = inherited.filter(|node| node.as_map().is_some()).cloned().unwrap_or_default();
    let mut is_changed = all().all(|node| node.entries().is_empty());
    for key in all().next()?.entries().iter().map(|entry| entry.key.as_str()) {
        let below: Option<Vec<Vec<&Node>>> =
            groups.iter().map(|group| group.iter().map(|node| node.get(key)).collect()).collect();
        let inherited = inherited.and_then(|node| node.get(key));
        if let Some(value) = below.and_then(|below| shared(field.child(key), inherited, &below)) {
            kept.set_path(&[key], value);
            is_changed = true;
        }
    }
    is_changed.then_some(kept)
}

/// Returns the value that leaves the fewest lines, unless sharing nothing leaves as few.
fn cheapest(field: Field, inherited: Option<&Node>, groups: &[Vec<&Node>]) -> Option<Node> {
    let needed: Vec<&Node> = groups.iter().flat_map(|group| distinct(group)).collect();
    let cost = |from: Option<&Node>, to: &Node| {
        override_of(field, "key", from, to).map_or(0, |(_, value)| lines(&value))
    };
    let cost_below = |from: Option<&Node>| needed.iter().map(|to| cost(from, to)).sum::<usize>();
    let mut candidates: Vec<Node> = distinct(&needed).into_iter().cloned().collect();
    if field == Field::Values {
        candidates.extend(common_start(&needed));
    }
    let priced =
        candidates.into_iter().map(|value| (cost(inherited, &value) + cost_below(Some(&value)), value));
    let (price, best) = priced.min_by_key(|(price, _)| *price)?;
    (price < cost_below(inherited)).then_some(best)
}

/// Returns the keys that a layer must write to turn the map `from` into `to`, which has all of its keys.
pub fn overrides(field: Field, from: &Node, to: &Node) -> Node {
    let mut changes = Map::default();
    for entry in to.entries() {
        let inherited = from.get(&entry.key);
        if let Some((key, value)) = override_of(field.child(&entry.key), &entry.key, inherited, &entry.value)
        {
            changes.push(&key, value);
        }
    }
    changes.into()
}

/// Merges what `overrides` returns into `base`, as a fleet does.
pub fn apply(field: Field, base: &mut Node, change: &Node) {
    match field {
        Field::Values => merge(base, change, Nulls::Keep, &mut Report::default()),
        Field::Set | Field::Sequence => *base = items(base).iter().chain(items(change)).cloned().collect(),
        _ if field.merges_by_key(change) => {
            let base = base.make_map();
            if field == Field::Entry && LOCATORS.iter().any(|key| change.get(key).is_some()) {
                base.entries.retain(|entry| !LOCATORS.contains(&entry.key.as_str()));
            }
            if field == Field::Entry && change.get("repoUrl").is_some_and(Node::is_null) {
                base.remove("version");
            }
            for entry in change.entries() {
                apply(field.child(&entry.key), base.slot(&entry.key), &entry.value);
            }
        }
        _ => *base = change.clone(),
    }
}

/// Returns the key and the value that turn `from` into `to`, unless they are equal.
fn override_of(field: Field, key: &str, from: Option<&Node>, to: &Node) -> Option<(String, Node)> {
    let Some(from) = from else { return Some((key.to_owned(), to.clone())) };
    let value = match field {
        _ if from == to => return None,
        _ if field.merges_by_key(from) && field.merges_by_key(to) => {
            Some(overrides(field, from, to)).filter(|changes| !changes.entries().is_empty())?
        }
        Field::Set => {
            not_empty(items(to).iter().filter(|item| !items(from).contains(item)).cloned().collect())?
        }
        Field::Sequence => not_empty(items(to).get(items(from).len()..)?.to_vec())?,
        Field::Values if key.ends_with(char::is_alphanumeric) => match appended(from, to) {
            Some(added) => return Some((format!("{key}+"), added)),
            None => to.clone(),
        },
        _ => to.clone(),
    };
    Some((key.to_owned(), value))
}

/// Returns what `key+` needs to turn one list into another, if it can do that in far fewer lines.
fn appended(from: &Node, to: &Node) -> Option<Node> {
    let (old, new) = (from.as_list()?, to.as_list()?);
    let mut added = Vec::new();
    for (old, new) in old.iter().zip(new).filter(|(old, new)| old != new) {
        // An item merges into the inherited one of its name.
        item_name(new)?;
        let mut item = map! { "name" => new.get("name")?.clone() };
        item.make_map().entries.extend(overrides(Field::Plain, old, new).entries().iter().cloned());
        item.make_map().entries.dedup_by(|one, other| one.key == other.key);
        added.push(item);
    }
    added.extend_from_slice(new.get(old.len()..)?);
    let added = Node::from(added);
    let mut merged = map! { "key" => from.clone() };
    merge(&mut merged, &map! { "key+" => added.clone() }, Nulls::Keep, &mut Report::default());
    (merged.get("key") == Some(to) && lines(&added) + 2 <= lines(to)).then_some(added)
}

/// Returns the items with which all of these lists start, if there are any.
fn common_start(lists: &[&Node]) -> Option<Node> {
    let first = items(lists.first()?);
    let length = |list: &&Node| first.iter().zip(items(list)).take_while(|(one, other)| one == other).count();
    not_empty(first[..lists.iter().map(length).min()?].to_vec())
}

fn items(list: &Node) -> &[Node] {
    list.as_list().unwrap_or(&[])
}

fn not_empty(items: Vec<Node>) -> Option<Node> {
    if items.is_empty() { None } else { Some(items.into()) }
}

fn distinct<'a>(nodes: &[&'a Node]) -> Vec<&'a Node> {
    let mut found: Vec<&Node> = Vec::new();
    for node in nodes {
        if !found.contains(node) {
            found.push(node);
        }
    }
    found
}

/// Returns about how many lines a value takes, with its key.
pub fn lines(node: &Node) -> usize {
    match node.as_string() {
        Some(text) if text.contains('\n') => 1 + text.lines().count(),
        _ => {
            let of_items: usize = items(node).iter().map(|item| lines(item).saturating_sub(1).max(1)).sum();
            1 + of_items + node.entries().iter().map(|entry| lines(&entry.value)).sum::<usize>()
        }
    }
}
