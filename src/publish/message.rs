//! This module describes a publication: what changes for each cluster, and the commit message that says so.

use std::collections::BTreeSet;

use serde::Serialize;

use super::record::{Publication, Trailers};
use super::sources::Sources;
use super::target::gitops;
use crate::change::output_tree::OutputPlan;
use crate::diagnostic::{Report, Result, Source};
use crate::diff::{self, ChangeKind, ClusterDiff, FleetDiff};
use crate::evaluate::selection::{Selection, cluster_names};
use crate::fleet::{Files, Fleet, LayerKind};
use crate::git::CommitInfo;
use crate::render::per_addon::{count_outputs, is_hub_output};
use crate::report::{self, templates};
use crate::text::{printable, some_of};
use crate::yaml::{self, Text};

const MAX_SUMMARY_LINES: usize = 100;

/// `TemplateFields` holds what a commit template can use.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TemplateFields<'a> {
    title: String,
    summary: String,
    fleet: &'a str,
    clusters: &'a [Text],
    cluster_count: usize,
    source_commit: String,
    source_subject: String,
}

impl<'a> TemplateFields<'a> {
    pub fn new(diff: &FleetDiff, fleet: &'a str, clusters: &'a [Text], source: Option<&CommitInfo>) -> Self {
        let summary = report::diff::commit_text(diff);
        let subject = source.and_then(|source| source.message.lines().next());
        Self {
            title: title(diff),
            summary: summary.lines().take(MAX_SUMMARY_LINES).collect::<Vec<_>>().join("\n"),
            fleet,
            clusters,
            cluster_count: clusters.len(),
            source_commit: source.map(|source| source.id.to_string()).unwrap_or_default(),
            source_subject: subject.map(printable).unwrap_or_default(),
        }
    }

    /// Fills the fleet's own template or else the built-in one. If that yields nothing, the title
    /// stands alone.
    pub fn fill(&self, template: Option<&'static Source>) -> Result<String> {
        let text = match template {
            Some(template) => templates::fill_own(template, self)?,
            None => templates::fill("publish", self)?,
        };
        Ok(if text.trim().is_empty() { self.title.clone() } else { text.trim().replace(['\r', '\0'], "") })
    }
}

/// Reads the fleet's own commit template, if it names one.
pub fn template(fleet: &Fleet<'_>) -> Result<Option<&'static Source>> {
    let written = gitops(fleet)?.commit_template.as_ref();
    written.map(|written| yaml::decode(written, fleet.named_file(written)?)).transpose()
}

/// Fills in the fleet's commit template, if it has one, as for a commit that changes every cluster.
pub fn check_template(fleet: &Fleet<'_>) -> Result<()> {
    if fleet.settings.gitops.is_none() {
        return Ok(());
    }
    let Some(template) = template(fleet)? else { return Ok(()) };
    let mut clusters: Vec<Text> = cluster_names(fleet).map(Text::from).collect();
    if clusters.is_empty() {
        clusters.push("example".into());
    }
    let fields = TemplateFields::new(&FleetDiff::default(), fleet.settings.fleet_name(), &clusters, None);
    fields.fill(Some(template))?;
    Ok(())
}

fn title(diff: &FleetDiff) -> String {
    let clusters =
        if diff.clusters.len() <= 2 { some_of(&diff.clusters, 2) } else { count_outputs(&diff.clusters) };
    let versions = diff.groups.keys().filter_map(|difference| match &difference.kind {
        ChangeKind::Version { to, extra: None, .. } => Some(format!("{} {to}", difference.addon.as_ref()?)),
        _ => None,
    });
    match Vec::from_iter(versions.collect::<BTreeSet<_>>()).as_slice() {
        [] => format!("Publish {clusters}"),
        versions => printable(&format!("Publish {} to {clusters}", some_of(versions, 2))),
    }
}

/// Describes what the plan changes: in detail where the earlier sources are at hand, and otherwise
/// by cluster.
pub fn describe(
    sources: &Sources<'_>,
    fleet: &Fleet<'_>,
    plan: &OutputPlan,
    earlier: &[Publication],
) -> FleetDiff {
    let mut described = compare_with_earlier(sources, fleet, plan, earlier);
    let detailed: BTreeSet<Text> = described.clusters.iter().cloned().collect();
    for cluster in &plan.clusters {
        // The changes of its clusters account for those of a hub's shared output.
        if detailed.contains(cluster) || (is_hub_output(cluster) && !detailed.is_empty()) {
            continue;
        }
        let kind = if !fleet.has_layer(LayerKind::Cluster, cluster) && !is_hub_output(cluster) {
            ChangeKind::ClusterRemoved
        } else if plan.new_clusters.contains(cluster) {
            ChangeKind::ClusterAdded
        } else {
            ChangeKind::OutputChanged
        };
        described.add(cluster, ClusterDiff::whole(kind));
    }
    described.clusters.sort();
    FleetDiff { destructive: plan.destructive.clone(), ..described }
}

/// Compares each changed cluster with the sources of its last publication.
fn compare_with_earlier(
    sources: &Sources<'_>,
    fleet: &Fleet<'_>,
    plan: &OutputPlan,
    earlier: &[Publication],
) -> FleetDiff {
    let mut remaining: BTreeSet<&Text> =
        plan.clusters.iter().filter(|cluster| !plan.new_clusters.contains(*cluster)).collect();
    // A hub's shared output may change for any cluster, and is published only with them all.
    let changes_hub = remaining.iter().any(|name| is_hub_output(name));
    let mut described = FleetDiff::default();
    for Publication { record, clusters } in earlier {
        let mut covered = Vec::new();
        for cluster in clusters {
            if remaining.remove(cluster) {
                covered.push(cluster);
            }
        }
        let selection = if !changes_hub && !covered.is_empty() {
            Selection::of_clusters(covered)
        } else if changes_hub && described.is_empty() && covered.iter().any(|name| is_hub_output(name)) {
            Selection::everything()
        } else {
            continue;
        };
        if let Some(diff) = changes_since(record, sources, fleet, &selection) {
            described.append(diff);
        }
    }
    described
}

/// Compares the fleet with the sources that `record` names, if those were committed and this clone has them.
fn changes_since(
    record: &Trailers,
    sources: &Sources<'_>,
    fleet: &Fleet<'_>,
    selection: &Selection,
) -> Option<FleetDiff> {
    if record.is_dirty {
        return None;
    }
    let commit = record.source?;
    let files = sources.repository?.for_comparison(Some(commit), sources.tree.prefix().clone()).ok()?;
    let then = Fleet::open(&files, &mut Report::default())?;
    Some(diff::fleets(Some(&then), fleet, selection, &mut Report::default()))
}
