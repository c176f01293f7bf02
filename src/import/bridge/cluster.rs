//! This module shows a cluster as an ApplicationSet's cluster generator sees it.

use crate::fleet::{KubernetesVersion, Minor};
use crate::import::clusters::{CliDefaults, Description, Registration, normalized};
use crate::import::model::condition::{ClusterAttribute, Condition};
use crate::import::model::placeholder::Placeholder;
use crate::yaml::{Node, Text, map};

/// A `BridgeCluster` is one real cluster, with all that its descriptions say.
pub struct BridgeCluster {
    pub name: Text,
    pub minor: Option<Minor>,
    pub registration: Option<Registration>,
    /// These are the name, labels and annotations that its Secret has.
    pub attributes: Condition,
    /// These are the attributes that its file will have, to which flags can add.
    pub fleet_attributes: Condition,
    parameters: Node,
}

impl BridgeCluster {
    pub fn new(name: &Text, descriptions: &[Description], cli_defaults: &CliDefaults) -> Self {
        let registration = descriptions.iter().find_map(|description| description.registration.clone());
        let mut attributes = Condition::of_cluster(name);
        let mut metadata = map! { "labels" => Node::default(), "annotations" => Node::default() };
        for description in descriptions {
            for (key, value) in &description.labels {
                attributes.0.insert(ClusterAttribute::Label(key.clone()), value.clone());
                metadata.set_path(&["labels", key], value);
            }
            for (key, value) in &description.facts {
                let Some(value) = value.as_written() else { continue };
                attributes.0.insert(ClusterAttribute::Fact(key.clone()), value.into());
                metadata.set_path(&["annotations", key], value);
            }
            for key in &description.withheld {
                let placeholder =
                    Placeholder::Unavailable(format!("`{key}`, which looks like a credential").into());
                for section in ["labels", "annotations"] {
                    metadata.set_path(&[section, key], placeholder.token());
                }
            }
        }
        let said = |get: fn(&Description) -> &Option<Text>| {
            descriptions.iter().rev().find_map(|description| get(description).clone())
        };
        let mut fleet_attributes = attributes.clone();
        if let Some(environment) = said(|said| &said.environment).or(cli_defaults.environment.clone()) {
            fleet_attributes.0.insert(ClusterAttribute::label("environment"), environment);
        }
        if let Some(tenant) = said(|said| &said.tenant).or(cli_defaults.tenant.clone()) {
            fleet_attributes.0.insert(ClusterAttribute::label("tenant"), tenant);
        }
        let known_as = registration.as_ref().map_or(name, |known| &known.name);
        let parameters = map! {
            "name" => known_as,
            "nameNormalized" => normalized(known_as),
            "server" => registration.as_ref().map_or("", |known| &known.server),
            "project" => registration.as_ref().map_or("", |known| &known.project),
            "metadata" => metadata,
        };
        let version = said(|said| &said.kubernetes).and_then(|version| KubernetesVersion::parse(&version));
        let minor = version.or(cli_defaults.kubernetes.clone()).map(|version| version.minor);
        Self { name: name.clone(), minor, registration, attributes, fleet_attributes, parameters }
    }

    pub fn annotation(&self, key: &str) -> Option<&Text> {
        self.attributes.0.get(&ClusterAttribute::Fact(key.into()))
    }

    /// Returns whether an Application's destination of this name or URL is this cluster.
    pub fn is_known_as(&self, destination: &str) -> bool {
        match &self.registration {
            Some(known) => known.name == destination || known.server == destination,
            None => self.name == destination,
        }
    }

    /// Returns one of the parameters that the cluster generator gives, such as `server`.
    pub fn parameter(&self, key: &str) -> &str {
        self.parameters.written_at(&[key]).unwrap_or_default()
    }

    pub fn runs_argocd(&self) -> bool {
        self.registration.as_ref().is_some_and(|known| known.server.starts_with(crate::resolve::IN_CLUSTER))
    }
}

/// A `Recipient` says for whom an ApplicationSet is rendered.
#[derive(Clone, Copy)]
pub enum Recipient<'a> {
    /// It is rendered for any cluster with these attributes, so the result has placeholders.
    AnyCluster(&'a Condition),
    /// It is rendered for one real cluster.
    Cluster(&'a BridgeCluster),
}

impl<'a> Recipient<'a> {
    pub fn attributes(self) -> &'a Condition {
        match self {
            Self::AnyCluster(attributes) => attributes,
            Self::Cluster(cluster) => &cluster.attributes,
        }
    }

    pub fn is_general(self) -> bool {
        matches!(self, Self::AnyCluster(_))
    }

    /// Returns the parameters that the cluster generator gives to templates.
    pub fn parameters(self) -> Node {
        thread_local! {
            static GENERAL: Node = map! {
                "name" => Placeholder::Name.token(),
                "nameNormalized" => Placeholder::Name.token(),
                "server" => Placeholder::Unavailable("the cluster's `server`".into()).token(),
                "project" => Placeholder::Unavailable("the cluster's `project`".into()).token(),
                "metadata" => map! {
                    "labels" => Placeholder::Labels.token(),
                    "annotations" => Placeholder::Facts.token(),
                },
            };
        }
        match self {
            Self::AnyCluster(_) => GENERAL.with(Node::clone),
            Self::Cluster(cluster) => cluster.parameters.clone(),
        }
    }
}
