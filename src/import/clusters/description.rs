//! This module holds the form into which every source of clusters is read.

use std::collections::BTreeMap;

use crate::diagnostic::Span;
use crate::fleet::KubernetesVersion;
use crate::yaml::{Node, Text};

/// Keys that start with these are the tools' own bookkeeping. The first three hold a copy of the whole
/// object, credentials included.
const BOOKKEEPING: [&str; 9] = [
    "kubectl.kubernetes.io/last-applied-configuration",
    "kapp.k14s.io/",
    "objectset.rio.cattle.io/",
    "argocd.argoproj.io/secret-type",
    "argocd.argoproj.io/tracking-id",
    "argocd.argoproj.io/refresh",
    "reconcile.external-secrets.io/",
    "crossplane.io/external-create-",
    "upjet.crossplane.io/",
];

/// A `Description` is what one source says about one cluster.
#[derive(Clone, Default)]
pub struct Description {
    pub source: Text,
    /// A message must not quote the text at this place, so pass it through `concealed`.
    pub place: Span,
    pub name: Option<Text>,
    /// This is the Kubernetes object's namespace. An object of the same name in another is another cluster.
    pub(super) namespace: Option<Text>,
    pub kubernetes: Option<Text>,
    pub environment: Option<Text>,
    pub tenant: Option<Text>,
    /// The labels include `environment` and `tenant`, if the source has them as labels.
    pub labels: BTreeMap<Text, Text>,
    pub facts: BTreeMap<Text, Node>,
    /// These keys were left out because they hold a credential.
    pub withheld: Vec<Text>,
    pub registration: Option<Registration>,
}

/// A `Registration` says how Argo CD knows a cluster.
#[derive(Clone, PartialEq, Eq)]
pub struct Registration {
    pub name: Text,
    pub server: Text,
    pub project: Text,
    /// This is the namespace of the Secret, and so of Argo CD.
    pub namespace: Option<Text>,
}

/// Returns a name as Argo CD's `nameNormalized` has it.
pub fn normalized(name: &str) -> Text {
    let is_invalid = |c: char| !c.is_ascii_alphanumeric() && c != '.';
    name.to_lowercase().replace(is_invalid, "-").trim_matches(['-', '.']).into()
}

impl Description {
    pub(super) fn new(source: &str, place: Span) -> Self {
        Self { source: source.into(), place, ..Self::default() }
    }

    /// Starts a description with a Kubernetes object's name, labels and annotations.
    pub(super) fn of_object(source: &str, object: &Node) -> Self {
        let mut described = Self::new(source, object.span);
        described.name = object.written_at(&["metadata", "name"]).map(Text::from);
        described.namespace = object.written_at(&["metadata", "namespace"]).map(Text::from);
        described.labels.extend(texts(object.get_path(&["metadata", "labels"])));
        let annotations = texts(object.get_path(&["metadata", "annotations"]));
        described.facts.extend(annotations.map(|(key, text)| (key, text.into())));
        described.infer();
        described
    }

    /// Adds a fact, unless the value is empty or the source has its own fact of that name.
    pub(super) fn add_fact(&mut self, key: &str, value: Option<&str>) {
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            self.facts.entry(key.into()).or_insert(value.into());
        }
    }

    /// Replaces the Kubernetes version. Words such as `latest`, which some tools take for one, are ignored.
    pub(super) fn prefer_version(&mut self, version: Option<&str>) {
        let version = version.filter(|version| KubernetesVersion::parse(version).is_some());
        self.kubernetes = version.map(Text::from).or(self.kubernetes.take());
    }

    /// Returns the value of the first of these keys that is a label or a fact.
    pub(super) fn find(&self, keys: &[&str]) -> Option<Text> {
        let of_key = |key: &&str| {
            let fact = || self.facts.get(*key)?.as_written().map(Text::from);
            self.labels.get(*key).cloned().or_else(fact).filter(|text| !text.is_empty())
        };
        keys.iter().find_map(of_key)
    }

    /// Sets the version, the environment and the tenant from the labels and facts.
    pub(super) fn infer(&mut self) {
        let versions = [
            "kubernetes_version",
            "kubernetesVersion",
            "cluster_version",
            "clusterVersion",
            "eks_cluster_version",
        ];
        self.kubernetes = self.find(&versions);
        self.environment = self.find(&["environment"]);
        self.tenant = self.find(&["tenant"]);
    }

    /// Returns the description as the keys of a cluster's file.
    pub(super) fn to_node(&self) -> Node {
        let mut node = Node::default();
        let settings = [
            ("kubernetesVersion", &self.kubernetes),
            ("environment", &self.environment),
            ("tenant", &self.tenant),
        ];
        for (key, value) in settings {
            if let Some(value) = value {
                node.set_path(&[key], value);
            }
        }
        if let Some(known) = &self.registration
            && Some(&known.name) != self.name.as_ref()
        {
            node.set_path(&["argocd", "destination"], known.name.replace("${{", "$${{"));
        }
        // These count as labels already, and a copy would go stale when the user moves the cluster.
        let is_implied = |key: &str| matches!(key, "environment" | "tenant");
        for (key, value) in self.labels.iter().filter(|(key, _)| !is_implied(key)) {
            node.set_path(&["labels", key], value);
        }
        for (key, value) in &self.facts {
            node.set_path(&["facts", key], value.clone());
        }
        node
    }
}

/// Returns a map's scalars as they are written, without the tools' bookkeeping.
pub(super) fn texts(map: Option<&Node>) -> impl Iterator<Item = (Text, Text)> {
    let entries = map.map_or(&[][..], Node::entries).iter();
    entries
        .filter(|entry| entry.value.as_scalar().is_some())
        .filter(|entry| !BOOKKEEPING.iter().any(|start| entry.key.starts_with(start)))
        .map(|entry| (entry.key.clone(), entry.value.as_written().unwrap_or_default().into()))
}
