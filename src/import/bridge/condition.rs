//! This module describes sets of clusters by their attributes, and reads the label selectors that tell them
//! apart.

use std::collections::{BTreeMap, BTreeSet};

use super::placeholder::Placeholder;
use super::unconvertible;
use crate::diagnostic::Result;
use crate::fleet::{ANY_VALUE, LayerKind};
use crate::import::clusters::is_layer_name;
use crate::yaml::{Node, Text};

const MAX_COMBINATIONS: usize = 50_000;

/// A `ClusterAttribute` is one property by which an ApplicationSet can treat clusters differently.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ClusterAttribute {
    Name,
    Label(Text),
    Fact(Text),
    /// This is the first two numbers of the chart's version on the cluster.
    ChartMinor,
}

impl ClusterAttribute {
    pub fn label(key: &str) -> Self {
        Self::Label(key.into())
    }

    pub fn of(placeholder: &Placeholder) -> Option<Self> {
        match placeholder {
            Placeholder::Name => Some(Self::Name),
            Placeholder::Label(key) => Some(Self::Label(key.clone())),
            Placeholder::Fact(key) => Some(Self::Fact(key.clone())),
            Placeholder::ChartMinor => Some(Self::ChartMinor),
            Placeholder::Or(first, _) => Self::of(first),
            _ => None,
        }
    }
}

/// A `Condition` gives values to some attributes. It is read in two ways: as a test of a cluster, and as a
/// cluster that has just these attributes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Condition(pub BTreeMap<ClusterAttribute, Text>);

impl Condition {
    pub fn with(&self, key: ClusterAttribute, value: &str) -> Self {
        let mut narrower = self.clone();
        narrower.0.insert(key, value.into());
        narrower
    }

    pub fn label(&self, key: &str) -> Option<&Text> {
        self.0.get(&ClusterAttribute::label(key))
    }

    pub fn value_of(&self, placeholder: &Placeholder) -> Option<Text> {
        self.0.get(&ClusterAttribute::of(placeholder)?).cloned()
    }

    pub fn holds_for(&self, cluster: &Self) -> bool {
        self.0.iter().all(|(key, wanted)| {
            cluster.0.get(key).is_some_and(|value| value == wanted || wanted == ANY_VALUE)
        })
    }

    /// Returns the last layer in merge order that the condition names, and what is left to test there.
    pub fn layer(&self) -> (LayerKind, Text, Self) {
        let layers = [
            (LayerKind::Cluster, ClusterAttribute::Name),
            (LayerKind::Tenant, ClusterAttribute::label("tenant")),
            (LayerKind::Environment, ClusterAttribute::label("environment")),
        ];
        let mut rest = self.clone();
        for (kind, key) in layers {
            if let Some(name) = self.0.get(&key).filter(|name| is_layer_name(name)) {
                rest.0.remove(&key);
                return (kind, name.clone(), rest);
            }
        }
        (LayerKind::Defaults, Text::default(), rest)
    }

    /// Returns the environment and the tenant that the condition names, which must have files.
    pub fn environment_and_tenant(&self) -> impl Iterator<Item = (LayerKind, &Text)> {
        [LayerKind::Environment, LayerKind::Tenant]
            .into_iter()
            .filter_map(|kind| Some((kind, self.label(kind.noun()).filter(|name| is_layer_name(name))?)))
    }

    pub fn to_when(&self) -> Node {
        let mut when = Node::default();
        for (key, value) in &self.0 {
            match key {
                ClusterAttribute::Label(key)
                    if self.environment_and_tenant().any(|(kind, _)| kind.noun() == key) =>
                {
                    when.set_path(&[key], value)
                }
                ClusterAttribute::Label(key) => when.set_path(&["labels", key], value),
                ClusterAttribute::Fact(key) => when.set_path(&["facts", key], value),
                ClusterAttribute::ChartMinor => when.set_path(&["version"], format!("{value}.x")),
                // The name picks the layer, and is never left over.
                ClusterAttribute::Name => {}
            }
        }
        when
    }
}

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
