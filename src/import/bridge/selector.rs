//! This module reads the label selectors that tell clusters apart, and lists the conditions that follow.

use std::collections::{BTreeMap, BTreeSet};

use super::unconvertible;
use crate::diagnostic::Result;
use crate::fleet::ANY_VALUE;
use crate::import::model::condition::{ClusterAttribute, Condition};
use crate::yaml::{Node, Text};

const MAX_COMBINATIONS: usize = 50_000;

/// `Distinctions` lists, for each attribute, the values that make a difference to something.
#[derive(Clone, Default)]
pub struct Distinctions(pub BTreeMap<ClusterAttribute, BTreeSet<Text>>);

impl Distinctions {
    pub fn add(&mut self, key: ClusterAttribute, value: &str) {
        self.0.entry(key).or_default().insert(value.into());
    }

    pub fn add_all(&mut self, condition: &Condition) {
        for (key, value) in &condition.0 {
            self.add(key.clone(), value);
        }
    }

    pub fn add_selector<'a>(&mut self, requirements: impl IntoIterator<Item = &'a LabelRequirement>) {
        for LabelRequirement { key, values, .. } in requirements {
            for value in values {
                self.add(ClusterAttribute::label(key), value);
            }
        }
    }

    /// Returns every combination of the values, or `None` if there are too many. They are in the order in
    /// which a fleet merges them, so each comes after all that hold for it.
    pub fn combinations(&self) -> Option<Vec<Condition>> {
        let mut conditions = vec![Condition::default()];
        for (key, values) in &self.0 {
            if conditions.len() * (values.len() + 1) > MAX_COMBINATIONS {
                return None;
            }
            let mut narrower = Vec::new();
            for condition in &conditions {
                narrower.extend(values.iter().map(|value| condition.with(key.clone(), value)));
            }
            conditions.extend(narrower);
        }
        conditions.sort_by_cached_key(|condition| {
            let exact_values = condition.0.values().filter(|value| *value != ANY_VALUE).count();
            (condition.layer().0, condition.0.len(), exact_values)
        });
        Some(conditions)
    }
}

/// A `LabelRequirement` is one test of a Kubernetes label selector.
#[derive(Clone, Debug, PartialEq)]
pub struct LabelRequirement {
    pub key: Text,
    /// For `Exists` and `DoesNotExist`, the only value is `*`.
    pub values: Vec<Text>,
    pub is_negated: bool,
}

/// A `LabelSelector` matches the clusters that meet all its requirements.
#[derive(Clone, Debug, Default)]
pub struct LabelSelector(pub Vec<LabelRequirement>);

impl LabelSelector {
    pub fn read(node: Option<&Node>) -> Result<Self> {
        let Some(node) = node else { return Ok(Self::default()) };
        let mut requirements = Vec::new();
        for entry in node.get("matchLabels").map_or(&[][..], Node::entries) {
            let values = vec![entry.value.as_written().unwrap_or_default().into()];
            requirements.push(LabelRequirement { key: entry.key.clone(), values, is_negated: false });
        }
        for test in node.get("matchExpressions").and_then(Node::as_list).unwrap_or(&[]) {
            let listed =
                test.get("values").and_then(Node::as_list).unwrap_or(&[]).iter().filter_map(Node::as_written);
            let (key, values, is_negated) = match (test.written_at(&["key"]), test.written_at(&["operator"]))
            {
                (Some(key), Some(operator @ ("In" | "NotIn"))) => {
                    (key, listed.map(Text::from).collect(), operator != "In")
                }
                (Some(key), Some(operator @ ("Exists" | "DoesNotExist"))) => {
                    (key, vec![ANY_VALUE.into()], operator != "Exists")
                }
                _ => {
                    return Err(unconvertible(
                        "this needs a `key` and one of Kubernetes' four operators",
                        test.span,
                    ));
                }
            };
            requirements.push(LabelRequirement { key: key.into(), values, is_negated });
        }
        // Every cluster's Secret has this label.
        requirements.retain(|requirement| requirement.key != "argocd.argoproj.io/secret-type");
        Ok(Self(requirements))
    }

    pub fn matches(&self, cluster: &Condition) -> bool {
        self.0.iter().all(|requirement| requirement.holds_for(cluster))
    }

    /// Returns the `enable_` label that the selector asks for, if it asks for just one.
    pub fn switch(&self) -> Option<&Text> {
        let mut switches = self
            .0
            .iter()
            .filter(|test| test.key.starts_with("enable_") && !test.is_negated && test.values == ["true"]);
        match (switches.next(), switches.next()) {
            (Some(only), None) => Some(&only.key),
            _ => None,
        }
    }
}

impl LabelRequirement {
    pub fn holds_for(&self, cluster: &Condition) -> bool {
        let label = cluster.label(&self.key);
        label.is_some_and(|label| self.values.iter().any(|value| value == label || value == ANY_VALUE))
            != self.is_negated
    }
}
