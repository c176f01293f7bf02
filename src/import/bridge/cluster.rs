//! A cluster, as an ApplicationSet's cluster generator sees it.

use super::condition::{ClusterAttribute, Condition};
use super::placeholder::Placeholder;
use crate::fleet::{KubernetesVersion, Minor};
use crate::import::clusters::{CliDefaults, Description, Registration, normalized};
use crate::yaml::{Node, Text, map};

pub struct Cluster {
    pub name: Text,
    pub minor: Option<Minor>,
    pub registration: Option<Registration>,
    /// What its Secret has.
    pub traits: Condition,
    /// What its file will have, which flags can add to.
    pub fleet_traits: Condition,
    parameters: Node,
}

impl Cluster {
    pub fn new(name: &Text, descriptions: &[Description], given: &CliDefaults) -> Self {
        let registration = descriptions.iter().find_map(|description| description.registration.clone());
        let mut traits = Condition::default().with(ClusterAttribute::Name, name);
        let mut metadata = map! { "labels" => Node::default(), "annotations" => Node::default() };
        for description in descriptions {
            for (key, value) in &description.labels {
                traits.0.insert(ClusterAttribute::Label(key.clone()), value.clone());
                metadata.set_path(&["labels", key], value);
            }
            for (key, value) in
                description.facts.iter().filter_map(|(key, value)| Some((key, value.as_written()?)))
            {
                traits.0.insert(ClusterAttribute::Fact(key.clone()), value.into());
                metadata.set_path(&["annotations", key], value);
            }
            for key in &description.withheld {
                let hole = Placeholder::Unavailable(format!("`{key}`, which looks like a credential").into());
                for section in ["labels", "annotations"] {
                    metadata.set_path(&[section, key], hole.token());
                }
            }
        }
        let said = |get: fn(&Description) -> &Option<Text>| {
            descriptions.iter().rev().find_map(|description| get(description).clone())
        };
        let mut fleet_traits = traits.clone();
        let memberships = [
            ("environment", said(|said| &said.environment).or(given.environment.clone())),
            ("tenant", said(|said| &said.tenant).or(given.tenant.clone())),
        ];
        fleet_traits.0.extend(
            memberships.into_iter().filter_map(|(key, name)| Some((ClusterAttribute::label(key), name?))),
        );
        let known_as = registration.as_ref().map_or(name, |known| &known.name);
        let parameters = map! {
            "name" => known_as,
            "nameNormalized" => normalized(known_as),
            "server" => registration.as_ref().map_or("", |known| &known.server),
            "project" => registration.as_ref().map_or("", |known| &known.project),
            "metadata" => metadata,
        };
        let version = said(|said| &said.kubernetes).and_then(|version| KubernetesVersion::parse(&version));
        let minor = version.or(given.kubernetes.clone()).map(|version| version.minor);
        Self { name: name.clone(), minor, registration, traits, fleet_traits, parameters }
    }

    pub fn annotation(&self, key: &str) -> Option<&Text> {
        self.traits.0.get(&ClusterAttribute::Fact(key.into()))
    }

    pub fn runs_argocd(&self) -> bool {
        self.registration.as_ref().is_some_and(|known| known.server.starts_with(crate::resolve::IN_CLUSTER))
    }
}

/// For whom an ApplicationSet is rendered.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// Any cluster with these traits. The result has holes.
    Kind(&'a Condition),
    Cluster(&'a Cluster),
}

impl<'a> Subject<'a> {
    pub fn traits(self) -> &'a Condition {
        match self {
            Self::Kind(traits) => traits,
            Self::Cluster(cluster) => &cluster.traits,
        }
    }

    pub fn is_general(self) -> bool {
        matches!(self, Self::Kind(_))
    }

    pub fn parameters(self) -> Node {
        thread_local! {
            static GENERAL: Node = map! {
                "name" => Placeholder::Name.token(),
                "nameNormalized" => Placeholder::Name.token(),
                "server" => Placeholder::Unavailable("the cluster's `server`".into()).token(),
                "project" => Placeholder::Unavailable("the cluster's `project`".into()).token(),
                "metadata" => map! { "labels" => Placeholder::Labels.token(), "annotations" => Placeholder::Facts.token() },
            };
        }
        match self {
            Self::Kind(_) => GENERAL.with(Node::clone),
            Self::Cluster(cluster) => cluster.parameters.clone(),
        }
    }
}
