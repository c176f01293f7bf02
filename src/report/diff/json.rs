//! A fleet's differences as JSON.

use serde::Serialize;

use crate::diff::{ChangeGroup, ChangeKind, Difference, FleetDiff, Mark};
use crate::report::ineffective::ReasonJson;
use crate::report::json::{DestructiveChange, Location, destructive_changes};
use crate::yaml::{Node, Text};

#[derive(Serialize)]
pub struct DiffJson<'a> {
    clusters: &'a [Text],
    destructive: Vec<DestructiveChange<'a>>,
    changes: Vec<Change<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ineffective: Vec<IneffectiveEditJson<'a>>,
}

#[derive(Serialize)]
struct IneffectiveEditJson<'a> {
    addon: &'a str,
    path: &'a str,
    file: &'a str,
    line: usize,
    removed: bool,
    #[serde(flatten)]
    reason: ReasonJson,
    clusters: &'a [Text],
}

/// A side that is not set has no `from` or `to`, which tells it from one that is null.
#[derive(Serialize)]
struct Change<'a> {
    kind: &'static str,
    addon: &'a Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<Node>,
    #[serde(skip_serializing_if = "Option::is_none")]
    to: Option<Node>,
    marks: Vec<Mark>,
    clusters: &'a [Text],
    #[serde(flatten)]
    origin: Location<'a>,
}

impl<'a> DiffJson<'a> {
    pub fn new(diff: &'a FleetDiff) -> Self {
        let ineffective = diff.ineffective.iter().map(|(edit, (reason, clusters))| IneffectiveEditJson {
            addon: &edit.addon,
            path: &edit.path,
            file: edit.file,
            line: edit.line,
            removed: edit.is_removed,
            reason: ReasonJson::new(*reason),
            clusters,
        });
        Self {
            clusters: &diff.clusters,
            destructive: destructive_changes(&diff.destructive),
            changes: diff.groups.iter().map(change).collect(),
            ineffective: ineffective.collect(),
        }
    }
}

fn change<'a>((Difference { addon, kind }, group): (&'a Difference, &'a ChangeGroup)) -> Change<'a> {
    let (name, path, from, to) = match kind {
        ChangeKind::ClusterAdded => ("cluster-added", None, None, None),
        ChangeKind::ClusterRemoved => ("cluster-removed", None, None, None),
        ChangeKind::OutputRewritten => ("output-rewritten", None, None, None),
        ChangeKind::OutputChanged => ("output-changed", None, None, None),
        ChangeKind::Forgotten { path, version, .. } => {
            ("unknown-value", Some(path.clone()), None, Some(version.into()))
        }
        ChangeKind::ClusterMended => ("cluster-mended", None, None, None),
        ChangeKind::Stack { from, to } => {
            ("stack", None, Some(from.to_string().into()), Some(to.to_string().into()))
        }
        ChangeKind::AddonAdded { version } => ("addon-added", None, None, version.as_ref().map(Node::from)),
        ChangeKind::AddonRemoved { version, .. } => {
            ("addon-removed", None, version.as_ref().map(Node::from), None)
        }
        ChangeKind::Version { extra, from, to } => (
            "version",
            extra.as_ref().map(|name| format!("extraCharts.{name}")),
            Some(from.into()),
            Some(to.into()),
        ),
        ChangeKind::Setting { path, from, to } => (
            "setting",
            Some(path.clone()),
            from.as_ref().map(|from| from.node.clone()),
            to.as_ref().map(|to| to.node.clone()),
        ),
    };
    Change {
        kind: name,
        addon,
        path,
        from,
        to,
        marks: kind.marks(),
        clusters: &group.clusters,
        origin: group.origin.into(),
    }
}
