//! What one source says about one cluster.

use std::collections::BTreeMap;

use super::credentials::concealed;
use crate::diagnostic::{Result, Span, Spanned};
use crate::fleet::KubernetesVersion;
use crate::import::refusal;
use crate::resolve::names;
use crate::yaml::{Node, Text};

/// The tools' own bookkeeping. The first three hold a copy of the whole object, credentials included.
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

#[derive(Clone, Default)]
pub struct Description {
    pub source: Text,
    /// Must not be quoted in a message: see `concealed`.
    pub place: Span,
    pub name: Option<Text>,
    /// Of the Kubernetes object. One of the same name in another is another cluster.
    namespace: Option<Text>,
    pub kubernetes: Option<Text>,
    pub environment: Option<Text>,
    pub tenant: Option<Text>,
    /// With `environment` and `tenant`, if the source has them as labels.
    pub labels: BTreeMap<Text, Text>,
    pub facts: BTreeMap<Text, Node>,
    /// The keys that were left out because they hold a credential.
    pub withheld: Vec<Text>,
    pub registration: Option<Registration>,
}

/// How Argo CD knows a cluster.
#[derive(Clone, PartialEq, Eq)]
pub struct Registration {
    pub name: Text,
    pub server: Text,
    pub project: Text,
    /// Of the Secret, and so of Argo CD.
    pub namespace: Option<Text>,
}

/// Argo CD's `nameNormalized`.
pub fn normalized(name: &str) -> Text {
    let is_invalid = |c: char| !c.is_ascii_alphanumeric() && c != '.';
    name.to_lowercase().replace(is_invalid, "-").trim_matches(['-', '.']).into()
}

impl Description {
    pub(super) fn new(source: &str, place: Span) -> Self {
        Self { source: source.into(), place, ..Self::default() }
    }

    /// With a Kubernetes object's name, labels and annotations.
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

    /// The source's own fact of that name wins.
    pub(super) fn add_fact(&mut self, key: &str, value: Option<&str>) {
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            self.facts.entry(key.into()).or_insert(value.into());
        }
    }

    /// Leaves out words such as `latest`, which some tools take for a version.
    pub(super) fn prefer_version(&mut self, version: Option<&str>) {
        let version = version.filter(|version| KubernetesVersion::parse(version).is_some());
        self.kubernetes = version.map(Text::from).or(self.kubernetes.take());
    }

    /// The first of these that is a label or a fact.
    pub(super) fn find(&self, keys: &[&str]) -> Option<Text> {
        let of_key = |key: &&str| {
            let fact = || self.facts.get(*key)?.as_written().map(Text::from);
            self.labels.get(*key).cloned().or_else(fact).filter(|text| !text.is_empty())
        };
        keys.iter().find_map(of_key)
    }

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

    /// The stem of the cluster's file.
    pub(super) fn settle_name(&mut self, given: Option<&Text>) -> Result<Text> {
        let help = "name it with --name, in at most 63 lower-case letters, digits and `-`";
        if given.is_none() && self.name.as_ref().is_some_and(|name| name.contains(['$', '{'])) {
            return Err(refusal("this cluster's name is a placeholder", concealed(self.place), help));
        }
        let name = given.cloned().or(self.name.as_deref().map(normalized)).ok_or_else(|| {
            refusal("this names no cluster: it has no `cluster_name`", concealed(self.place), help)
        })?;
        names::check(names::Rule::Object("cluster"), &Spanned::new(name.clone(), Span::GENERATED))
            .map_err(|invalid| refusal(&invalid.message, concealed(self.place), help))?;
        self.name = Some(name.clone());
        Ok(name)
    }

    /// Takes in more of the same source, such as the outputs of a second Terraform state.
    pub(super) fn absorb(&mut self, other: Self) -> Result<()> {
        let own = self.to_node();
        let theirs = super::record::entries(&other.to_node());
        let mut differing = theirs.iter().filter(|(key, value)| key.of(&own).is_some_and(|own| own != value));
        let conflict = differing.next().map(|(key, _)| format!("`{key}`"));
        let is_another = self.registration.is_some()
            && other.registration.is_some()
            && self.registration != other.registration;
        let is_elsewhere = self.namespace.as_ref().zip(other.namespace.as_ref()).is_some_and(|(a, b)| a != b);
        let identity = is_elsewhere.then_some("its namespace").or(is_another.then_some("its address"));
        if let Some(what) = conflict.or(identity.map(str::to_owned)) {
            let name = self.name.as_deref().unwrap_or_default();
            let help = "if they are two clusters, import each with its own --name";
            return Err(refusal(
                format!("two descriptions of `{name}` differ in {what}"),
                concealed(other.place),
                help,
            )
            .also(concealed(self.place), "the other one"));
        }
        self.kubernetes = self.kubernetes.take().or(other.kubernetes);
        self.environment = self.environment.take().or(other.environment);
        self.tenant = self.tenant.take().or(other.tenant);
        self.registration = self.registration.take().or(other.registration);
        self.labels.extend(other.labels);
        self.facts.extend(other.facts);
        Ok(())
    }

    /// As the keys of a cluster's file.
    pub(super) fn to_node(&self) -> Node {
        let mut node = Node::default();
        let settings = [
            ("kubernetesVersion", &self.kubernetes),
            ("environment", &self.environment),
            ("tenant", &self.tenant),
        ];
        for (key, value) in settings {
            value.iter().for_each(|value| node.set_path(&[key], value));
        }
        if let Some(known) =
            self.registration.as_ref().filter(|known| Some(&known.name) != self.name.as_ref())
        {
            node.set_path(&["argocd", "destination"], known.name.replace("${{", "$${{"));
        }
        // These count as labels already, and a copy would go stale when the user moves the cluster.
        let is_implied = |key: &str| matches!(key, "environment" | "tenant");
        for (key, value) in self.labels.iter().filter(|(key, _)| !is_implied(key)) {
            node.set_path(&["labels", key], value);
        }
        self.facts.iter().for_each(|(key, value)| node.set_path(&["facts", key], value.clone()));
        node
    }
}

/// A map's scalars, as written.
pub(super) fn texts(map: Option<&Node>) -> impl Iterator<Item = (Text, Text)> {
    let entries = map.map_or(&[][..], Node::entries).iter();
    entries
        .filter(|entry| entry.value.as_scalar().is_some())
        .filter(|entry| !BOOKKEEPING.iter().any(|start| entry.key.starts_with(start)))
        .map(|entry| (entry.key.clone(), entry.value.as_written().unwrap_or_default().into()))
}
