//! This module holds what every reader of a fleet returns: releases, in a form that knows no engine and no
//! layer.

pub mod condition;
pub mod escape;
pub mod placeholder;

use std::collections::BTreeMap;

use condition::{Audience, Condition, EVERY_CLUSTER};

use super::clusters::concealed;
use super::left_out;
use crate::diagnostic::{Diagnostic, Span};
use crate::fleet::{Engine, Minor, RelPath};
use crate::yaml::{Node, Text};

/// An `Inventory` is all that a reader found.
#[derive(Default)]
pub struct Inventory {
    pub engine: Engine,
    /// This is true if the releases state rules, which must also hold for clusters that come later. They
    /// then bring their engine patches along, and what clusters share is not inferred.
    pub has_rules: bool,
    /// These are further keys of stackgen.yaml. They are written as they are, so they may hold expressions.
    pub settings: Node,
    /// This maps each cluster's name to further keys of its file, which are also written as they are.
    pub clusters: BTreeMap<Text, Node>,
    /// An addon's releases are in merge order, so each comes after all whose audiences include its own.
    pub releases: Vec<ImportedRelease>,
    pub left_out: Vec<LeftOut>,
    /// The fleet gets those of these files that a release names.
    pub files: BTreeMap<RelPath, ImportedFile>,
    /// These Kubernetes minors get a stack, and so does that of each cluster.
    pub stacks: BTreeMap<Minor, ImportedStacks>,
}

/// An `ImportedFile` holds values, manifests or a part of a chart.
pub struct ImportedFile {
    pub bytes: Vec<u8>,
    /// These are the data in it. A values file has one document, and a template has what it spells out.
    pub documents: Vec<Node>,
    /// This spans the original's whole text. A binary file has none.
    pub text: Span,
}

/// `ImportedStacks` lists the stacks of one minor, by the names that the releases' audiences have for them.
#[derive(Default)]
pub struct ImportedStacks {
    /// The last becomes the minor's editable stack, and the others become revisions in this order.
    pub names: Vec<Text>,
    pub pins: Vec<(Condition, Text)>,
}

/// An `ImportedRelease` is one addon as one audience gets it. It holds plain data, in which `${{` means
/// nothing, and in whose strings placeholders may stand for a cluster's data.
#[derive(Clone)]
pub struct ImportedRelease {
    pub audience: Audience,
    pub addon: Text,
    /// A release that is off says what its audience would get once it is turned on.
    pub is_enabled: bool,
    pub namespace: Text,
    pub create_namespace: bool,
    pub source: Option<Source>,
    pub extra_charts: Vec<(Text, Chart)>,
    /// These are Kustomize's patches.
    pub patches: Vec<Node>,
    /// Each resource has a name, and one of the inventory's files.
    pub resources: Vec<(Text, RelPath)>,
    pub order: Order,
    /// These are any further keys of the addon, and its engine patches.
    pub settings: Node,
    /// These are the engine's objects as they are rendered without patches, under the keys of the patches.
    pub generated: Node,
    /// The fleet must render these objects of the engine: an Application, or a HelmRelease and its source.
    /// Only a release that runs on a known cluster has any.
    pub originals: Vec<Node>,
    /// These objects make the release now. A hand-over removes each whole, so all that it makes must come over.
    pub owners: Vec<Text>,
    /// This describes a credential among a cluster's labels or annotations that the release reads.
    pub withheld_input: Option<Text>,
    /// A message must not quote this place, so pass it through `concealed`.
    pub place: Span,
}

/// A `Source` is what a release installs.
#[derive(Clone)]
pub enum Source {
    Chart(Chart),
    Kustomize(Location),
    /// The folder holds plain manifests.
    Folder(Location),
}

/// A `Chart` is a Helm chart with its final values.
#[derive(Clone)]
pub struct Chart {
    pub location: Location,
    /// Without one, the fleet chooses as it does for any addon.
    pub release_name: Option<Text>,
    /// These files of the inventory are merged into `values` already. The fleet goes on reading them.
    pub values_files: Vec<RelPath>,
    pub values: Node,
}

impl Chart {
    pub fn new(location: Location, release_name: Option<Text>, values: Node) -> Self {
        Self { location, release_name, values_files: Vec::new(), values }
    }
}

/// A `Location` says where a chart or a folder is.
#[derive(Clone)]
pub enum Location {
    /// The URL is that of a Helm repository or a registry.
    Repository {
        url: Text,
        chart: Text,
        version: Text,
    },
    Git {
        url: Text,
        path: Text,
        revision: Text,
    },
    /// The folder is among the files that are imported.
    Local(RelPath),
}

impl Location {
    /// Returns the last part of the chart's name or folder.
    pub fn name(&self) -> Text {
        match self {
            Self::Local(folder) => folder.name().into(),
            Self::Repository { chart: path, .. } | Self::Git { path, .. } => RelPath::new(path).name().into(),
        }
    }
}

/// An `Order` says which releases of the same cluster come before one.
#[derive(Clone)]
pub enum Order {
    /// These addons come first.
    After(Vec<Text>),
    /// The releases of all lower sync waves under the same root come first.
    Wave { root: &'static str, wave: i64 },
}

impl ImportedRelease {
    pub fn new(audience: Audience, addon: &str, namespace: &str, originals: Vec<Node>) -> Self {
        Self {
            audience,
            addon: addon.into(),
            is_enabled: true,
            namespace: namespace.into(),
            create_namespace: false,
            source: None,
            extra_charts: Vec::new(),
            patches: Vec::new(),
            resources: Vec::new(),
            order: Order::After(Vec::new()),
            settings: Node::default(),
            generated: Node::default(),
            owners: Vec::new(),
            withheld_input: None,
            place: originals.first().map_or(Span::GENERATED, |original| original.span),
            originals,
        }
    }

    /// Returns whether it runs on a known cluster today.
    pub fn is_running(&self) -> bool {
        !self.originals.is_empty()
    }

    /// Returns whether it needs this file of the inventory.
    pub fn reads(&self, file: &RelPath) -> bool {
        let own = match &self.source {
            Some(Source::Chart(chart)) => Some(chart),
            _ => None,
        };
        let is_part_of = |chart: &Chart| {
            chart.values_files.contains(file)
                || matches!(&chart.location, Location::Local(folder) if file.below(folder).is_some())
        };
        own.into_iter().chain(self.extra_charts.iter().map(|(_, chart)| chart)).any(is_part_of)
            || self.resources.iter().any(|(_, path)| path == file)
    }

    pub fn leave_out(&self, reason: impl Into<String>) -> LeftOut {
        LeftOut::new(self.audience.name(), &self.addon, reason, self.place)
    }
}

impl Inventory {
    /// Moves each release for which there is a reason to `left_out`.
    pub fn leave_out(&mut self, reason: impl Fn(&ImportedRelease) -> Option<LeftOut>) {
        self.releases.retain(|release| {
            let Some(left_out) = reason(release) else { return true };
            if self.left_out.last() != Some(&left_out) {
                self.left_out.push(left_out);
            }
            false
        });
    }
}

/// A `LeftOut` is something that does not come over, on one cluster or on all, with the reason.
#[derive(Clone, PartialEq, serde::Serialize)]
pub struct LeftOut {
    pub cluster: Text,
    pub name: Text,
    pub reason: String,
    #[serde(skip)]
    place: Span,
    #[serde(skip)]
    help: Option<String>,
}

impl LeftOut {
    pub fn new(cluster: &str, name: &str, reason: impl Into<String>, place: Span) -> Self {
        Self { cluster: cluster.into(), name: name.into(), reason: reason.into(), place, help: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Returns the warning for this, and for the same on the other `clusters`.
    pub fn warning(&self, clusters: &[&Text]) -> Diagnostic {
        let message = format!("`{}` is not imported: {}", self.name, self.reason);
        let help = self.help.as_deref().unwrap_or("leave it where it is, or write the addon by hand");
        let warning = left_out(message, concealed(self.place), help);
        if self.cluster == EVERY_CLUSTER { warning } else { warning.on_clusters(clusters) }
    }
}
