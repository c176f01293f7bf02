//! This module lays out a fleet's differences as JSON.

use serde::Serialize;

use super::objects_json::ObjectDiffJson;
use crate::diff::{ChangeGroup, ChangeKind, Difference, FleetDiff, Mark};
use crate::report::ineffective::ReasonJson;
use crate::report::json::{DestructiveChange, Location, destructive_changes};
use crate::yaml::{Node, Text};

/// A `DiffJson` is what `stackgen diff --format json` prints.
#[derive(Serialize)]
pub struct DiffJson<'a> {
    clusters: &'a [Text],
    destructive: Vec<DestructiveChange<'a>>,
    changes: Vec<ChangeJson<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ineffective: Vec<IneffectiveEditJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    waiting: Option<Box<DiffJson<'a>>>,
    #[serde(flatten)]
    objects: Option<ObjectDiffJson<'a>>,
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

/// A `ChangeJson` is one difference with its clusters.
///
/// A side that is not set has no `from` or `to`, which tells it from one that is null.
#[derive(Serialize)]
pub struct ChangeJson<'a> {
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
            changes: changes(diff),
            waiting: diff.waiting.as_ref().map(|waiting| Box::new(Self::new(waiting))),
            ineffective: ineffective.collect(),
            objects: diff.objects.as_ref().map(ObjectDiffJson::new),
        }
    }
}

pub fn changes(diff: &FleetDiff) -> Vec<ChangeJson<'_>> {
    diff.groups.iter().map(|(difference, group)| change(difference, group)).collect()
}

fn change<'a>(Difference { addon, kind }: &'a Difference, group: &'a ChangeGroup) -> ChangeJson<'a> {
    let bare = |name| ChangeJson {
        kind: name,
        addon,
        path: None,
        from: None,
        to: None,
        marks: kind.marks(),
        clusters: &group.clusters,
        origin: group.origin.into(),
    };
    match kind {
        ChangeKind::ClusterAdded => bare("cluster-added"),
        ChangeKind::ClusterRemoved => bare("cluster-removed"),
        ChangeKind::ClusterMended => bare("cluster-mended"),
        ChangeKind::OutputRewritten => bare("output-rewritten"),
        ChangeKind::OutputChanged => bare("output-changed"),
        ChangeKind::Forgotten { path, version, .. } => {
            ChangeJson { path: Some(path.clone()), to: Some(version.into()), ..bare("unknown-value") }
        }
        ChangeKind::Stack { from, to } => ChangeJson {
            from: Some(from.to_string().into()),
            to: Some(to.to_string().into()),
            ..bare("stack")
        },
        ChangeKind::AddonAdded { version } => {
            ChangeJson { to: version.as_ref().map(Node::from), ..bare("addon-added") }
        }
        ChangeKind::AddonRemoved { version, .. } => {
            ChangeJson { from: version.as_ref().map(Node::from), ..bare("addon-removed") }
        }
        ChangeKind::Version { extra, from, to } => ChangeJson {
            path: extra.as_ref().map(|name| format!("extraCharts.{name}")),
            from: Some(from.into()),
            to: Some(to.into()),
            ..bare("version")
        },
        ChangeKind::DeleteHooks { from, to } => ChangeJson {
            from: from.as_ref().map(|hooks| hooks.iter().collect()),
            to: to.as_ref().map(|hooks| hooks.iter().collect()),
            ..bare("delete-hooks")
        },
        ChangeKind::Setting { path, from, to } => ChangeJson {
            path: Some(path.clone()),
            from: from.as_ref().map(|from| from.node.clone()),
            to: to.as_ref().map(|to| to.node.clone()),
            ..bare("setting")
        },
    }
}
