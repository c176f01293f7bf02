//! This module finds the fields in which two versions of an object differ. The values that it reports are masked.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;
use similar::DiffTag;

use super::crd_schema;
use crate::diagnostic::secrets::{HIDDEN, mask};
use crate::diff::Shown;
use crate::objects::api::Server;
use crate::objects::{SecretValues, to_node};
use crate::text::{compare_lines, matched};
use crate::yaml::child_path;

/// Charts put their own version, or their application's, into these labels of nearly every object.
const VERSION_LABELS: [&str; 3] = ["helm.sh/chart", "chart", "app.kubernetes.io/version"];
/// Matching items takes quadratic time at worst, so longer lists without keys are matched by position.
const MAX_MATCHED_ITEMS: usize = 4000;

/// A `FieldChange` is the change of one field. It holds nothing of the rest of its object, so that clusters
/// whose objects differ elsewhere still share it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FieldChange {
    /// A list's item is named by its keys, as in `spec.containers[name=app].image`.
    pub path: String,
    pub edit: Edit,
}

/// An `Edit` says how a field changes.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Edit {
    Value {
        from: Option<Shown>,
        to: Option<Shown>,
    },
    /// These lines of an embedded file go or come, and each starts with `-` or `+`.
    Lines(Vec<String>),
    /// This clause describes a change whose values are not worth showing.
    Summary(String),
}

/// A `LabelChange` is a label that follows the chart's version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LabelChange {
    pub key: String,
    pub from: String,
    pub to: String,
}

/// A `FieldDiff` holds all differences between two versions of an object.
#[derive(Default)]
pub struct FieldDiff {
    pub changes: Vec<Arc<FieldChange>>,
    pub labels: BTreeSet<LabelChange>,
}

impl FieldDiff {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.labels.is_empty()
    }
}

pub fn compare(
    mut before: Value,
    mut after: Value,
    server: &Server<'_>,
    secrets: &SecretValues,
) -> FieldDiff {
    let schemas = crd_schema::take_and_summarise(&mut before, &mut after);
    let masked_before = secrets.masked(&before);
    let masked_after = secrets.masked(&after);
    let mut walk = Walk { server, object: &after, keys: Vec::new(), diff: FieldDiff::default() };
    let old = Field { real: &before, masked: Some(&masked_before) };
    let new = Field { real: &after, masked: Some(&masked_after) };
    walk.compare(Some(old), Some(new), "");
    for (path, summary) in schemas {
        walk.add(&path, Edit::Summary(summary));
    }
    walk.diff
}

/// This is a part of an object, beside the same part of its masked copy.
#[derive(Clone, Copy)]
struct Field<'a> {
    real: &'a Value,
    /// This is `None` where a larger part is hidden as a whole.
    masked: Option<&'a Value>,
}

impl<'a> Field<'a> {
    /// To the API server, a null is the same as no field.
    fn get(self, index: impl serde_json::value::Index) -> Option<Self> {
        let real = self.real.get(&index).filter(|value| !value.is_null())?;
        Some(Self { real, masked: self.masked.and_then(|masked| masked.get(&index)) })
    }

    fn items(self) -> Vec<Self> {
        (0..self.real.as_array().map_or(0, Vec::len)).filter_map(|at| self.get(at)).collect()
    }

    fn keys(self) -> impl Iterator<Item = &'a String> {
        self.real.as_object().into_iter().flat_map(|map| map.keys())
    }

    fn is_hidden(self) -> bool {
        self.masked.is_none_or(|masked| masked == HIDDEN)
    }

    fn shown(self) -> Shown {
        Shown::new(self.masked.map_or_else(|| HIDDEN.into(), to_node))
    }

    /// Returns the masked values of an item's keys, as in `name=app`.
    fn name(self, keys: &[String]) -> String {
        let part = |key: &String| {
            let shown = self.get(key)?.shown();
            Some(format!("{key}={}", shown.node.as_written().unwrap_or(&shown.text)))
        };
        keys.iter().filter_map(part).collect::<Vec<_>>().join(",")
    }
}

struct Walk<'a> {
    server: &'a Server<'a>,
    object: &'a Value,
    /// These map keys lead to the field that is being compared.
    keys: Vec<&'a str>,
    diff: FieldDiff,
}

impl<'a> Walk<'a> {
    fn add(&mut self, path: &str, edit: Edit) {
        self.diff.changes.push(Arc::new(FieldChange { path: path.to_owned(), edit }));
    }

    fn compare(&mut self, old: Option<Field<'a>>, new: Option<Field<'a>>, path: &str) {
        match (old.map(|old| old.real), new.map(|new| new.real)) {
            (before, after) if before == after => {}
            (Some(Value::Object(_)), Some(Value::Object(_))) => self.compare_maps(old, new, path),
            // Labels and data are listed key by key, so that the first of them reads like any other.
            (Some(Value::Object(_)), None) | (None, Some(Value::Object(_)))
                if matches!(self.keys.last(), Some(&("labels" | "annotations" | "data" | "stringData"))) =>
            {
                self.compare_maps(old, new, path);
            }
            (Some(Value::Array(_)) | None, Some(Value::Array(_)) | None) => {
                let items = |list: Option<Field<'a>>| list.map(Field::items).unwrap_or_default();
                self.compare_lists(&items(old), &items(new), path);
            }
            _ => self.add(path, edit(old, new)),
        }
    }

    fn compare_maps(&mut self, old: Option<Field<'a>>, new: Option<Field<'a>>, path: &str) {
        let keys: BTreeSet<&'a String> = old.into_iter().chain(new).flat_map(Field::keys).collect();
        for key in keys {
            let before = old.and_then(|old| old.get(key));
            let after = new.and_then(|new| new.get(key));
            if before.map(|field| field.real) == after.map(|field| field.real) {
                continue;
            }
            if self.keys.last() == Some(&"labels")
                && VERSION_LABELS.contains(&key.as_str())
                && let Some(from) = before.and_then(|field| field.masked?.as_str())
                && let Some(to) = after.and_then(|field| field.masked?.as_str())
            {
                self.diff.labels.insert(LabelChange {
                    key: key.clone(),
                    from: from.to_owned(),
                    to: to.to_owned(),
                });
                continue;
            }
            self.keys.push(key);
            self.compare(before, after, &child_path(path, &mask(key)));
            self.keys.pop();
        }
    }

    fn compare_lists(&mut self, old: &[Field<'a>], new: &[Field<'a>], path: &str) {
        // A list without merge keys is replaced whole, but its names still tell a reader which item is which.
        for keys in [self.server.merge_keys(self.object, &self.keys), vec!["name".to_owned()]] {
            if let Some((old, new)) = by_name(old, &keys).zip(by_name(new, &keys)) {
                return self.compare_named(&old, &new, path);
            }
        }
        self.compare_unnamed(old, new, path);
    }

    fn compare_named(&mut self, old: &NamedItems<'a>, new: &NamedItems<'a>, path: &str) {
        let added = new.keys().filter(|name| !old.contains_key(*name));
        for name in old.keys().chain(added) {
            self.compare(old.get(name).copied(), new.get(name).copied(), &format!("{path}[{name}]"));
        }
        let old_order = old.keys().filter(|name| new.contains_key(*name));
        if !old_order.eq(new.keys().filter(|name| old.contains_key(*name))) {
            self.add(path, Edit::Summary("changes its order".to_owned()));
        }
    }

    /// The path names no position, since that can differ between clusters that share the change.
    fn compare_unnamed(&mut self, old: &[Field<'a>], new: &[Field<'a>], path: &str) {
        let path = format!("{path}[]");
        if old.len() + new.len() > MAX_MATCHED_ITEMS {
            return self.compare_by_position(old, new, &path);
        }
        let values = |items: &[Field<'a>]| Vec::from_iter(items.iter().map(|item| item.real));
        for operation in matched(&values(old), &values(new)) {
            let (tag, old_range, new_range) = operation.as_tag_tuple();
            if tag != DiffTag::Equal {
                self.compare_by_position(&old[old_range], &new[new_range], &path);
            }
        }
    }

    fn compare_by_position(&mut self, old: &[Field<'a>], new: &[Field<'a>], path: &str) {
        if old.len() == new.len() || old.len() + new.len() > MAX_MATCHED_ITEMS {
            for at in 0..old.len().max(new.len()) {
                self.compare(old.get(at).copied(), new.get(at).copied(), path);
            }
            return;
        }
        for item in old {
            self.compare(Some(*item), None, path);
        }
        for item in new {
            self.compare(None, Some(*item), path);
        }
    }
}

type NamedItems<'a> = IndexMap<String, Field<'a>>;

/// Returns the items by the values of `keys`, if those tell every item from the others.
fn by_name<'a>(items: &[Field<'a>], keys: &[String]) -> Option<NamedItems<'a>> {
    let named: NamedItems<'a> = items.iter().map(|item| (item.name(keys), *item)).collect();
    (!keys.is_empty() && named.len() == items.len() && !named.contains_key("")).then_some(named)
}

fn edit(old: Option<Field<'_>>, new: Option<Field<'_>>) -> Edit {
    let Some((old, new)) = old.zip(new) else {
        return Edit::Value { from: old.map(Field::shown), to: new.map(Field::shown) };
    };
    // A value must not show on the side that no longer marks it as secret.
    if old.is_hidden() || new.is_hidden() {
        let hidden = || Some(Shown::new(HIDDEN.into()));
        return Edit::Value { from: hidden(), to: hidden() };
    }
    if let Some((before, after)) = old.masked.and_then(Value::as_str).zip(new.masked.and_then(Value::as_str))
        && [before, after].iter().any(|text| text.trim_end().contains('\n'))
    {
        let changed = compare_lines(before, after);
        if changed.is_empty() {
            return Edit::Summary("changes in a part that is hidden".to_owned());
        }
        return Edit::Lines(
            changed.iter().map(|(tag, line)| format!("{tag} {}", line.trim_end_matches('\n'))).collect(),
        );
    }
    Edit::Value { from: Some(old.shown()), to: Some(new.shown()) }
}
