//! This module describes sets of clusters by their attributes.

use std::collections::BTreeMap;

use super::placeholder::Placeholder;
use crate::fleet::{ANY_VALUE, LayerKind};
use crate::import::clusters::is_layer_name;
use crate::yaml::{Node, Text};

/// Reports have this in place of a cluster's name, for what concerns them all.
pub static EVERY_CLUSTER: Text = Text::const_new("every cluster");

/// An `Audience` says which clusters get a release.
#[derive(Clone)]
pub enum Audience {
    /// This is one known cluster. By its attributes, it also belongs to wider audiences.
    Cluster { name: Text, attributes: Condition },
    /// These are all the clusters that meet a condition, also those that come later.
    Matching(Condition),
}

impl Audience {
    pub fn of_cluster(name: &str) -> Self {
        Self::Cluster { name: name.into(), attributes: Condition::of_cluster(name) }
    }

    pub fn cluster(&self) -> Option<&Text> {
        match self {
            Self::Cluster { name, .. } => Some(name),
            Self::Matching(_) => None,
        }
    }

    /// Returns what a report calls the audience.
    pub fn name(&self) -> &Text {
        self.cluster().unwrap_or(&EVERY_CLUSTER)
    }

    /// Returns all that is known of the audience's clusters.
    pub fn attributes(&self) -> &Condition {
        let (Self::Cluster { attributes, .. } | Self::Matching(attributes)) = self;
        attributes
    }

    pub fn is_everyone(&self) -> bool {
        self.attributes().0.is_empty()
    }

    /// Returns the condition that picks the audience out.
    pub fn condition(&self) -> Condition {
        self.cluster().map_or_else(|| self.attributes().clone(), |name| Condition::of_cluster(name))
    }
}

/// A `ClusterAttribute` is one property by which clusters can be treated differently.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ClusterAttribute {
    Name,
    Label(Text),
    Fact(Text),
    /// This is the first two numbers of the chart's version on the cluster.
    ChartMinor,
    /// This is the imported stack that the cluster runs. A condition on it tests nothing else.
    Stack,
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
    pub fn of_cluster(name: &str) -> Self {
        Self::default().with(ClusterAttribute::Name, name)
    }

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
        if let Some(stack) = self.0.get(&ClusterAttribute::Stack) {
            return (LayerKind::Revision, stack.clone(), Self::default());
        }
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
                // These pick the layer, and are never left over.
                ClusterAttribute::Name | ClusterAttribute::Stack => {}
            }
        }
        when
    }
}
