//! One attempt's commit: the output rendered against what the target holds now.

use std::collections::BTreeSet;

use git2::Oid;
use serde::Serialize;

use super::Options;
use super::record::Record;
use super::sources::{OwnBranch, Sources};
use super::target::{Target, gitops};
use crate::diagnostic::{Code, Diagnostic, Report, Result, count, printable, some_of};
use crate::fleet::{Files, Fleet, LayerKind, RelPath};
use crate::git::{Person, Repository};
use crate::ops::clusters::Selection;
use crate::ops::{diff, render, templates};
use crate::plan::diff::report::{self, Subject};
use crate::plan::diff::{ClusterDiff, FleetDiff, What};
use crate::plan::output::OutputPlan;
use crate::resolve::Resolver;
use crate::yaml::{self, Text};

pub struct Draft {
    pub plan: OutputPlan,
    /// Where the plan's paths start.
    pub folder: RelPath,
    pub diff: FleetDiff,
    pub record: Record,
    /// Without trailers.
    pub text: String,
}

/// What a commit template can use.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Message<'a> {
    title: String,
    summary: String,
    fleet: &'a str,
    clusters: &'a [Text],
    cluster_count: usize,
    source_commit: String,
    source_subject: String,
}

impl Draft {
    /// A refusal goes to `report`, and the draft is still returned.
    pub fn new(
        sources: &Sources<'_>,
        own: &Fleet<'_>,
        target: &Target,
        tip: Option<Oid>,
        options: &Options,
        report: &mut Report,
    ) -> Option<Self> {
        let (store, name) = (&target.remote.store, own.settings.fleet_name());
        let own_branch = sources.own_branch(store, tip, name, report);
        let own_branch = report.check(own_branch)?;
        let at_tip = report.check(store.at_commit(tip, sources.tree.prefix().clone()))?;
        let newer = if own_branch == OwnBranch::Newer { Some(Fleet::open(&at_tip, report)?) } else { None };
        let from_tip = tip.filter(|_| newer.is_some()).and_then(|tip| store.commit_info(tip));
        let (fleet, source) = (newer.as_ref().unwrap_or(own), from_tip.as_ref().or(sources.head.as_ref()));

        let folder = fleet.published_folder();
        let held = report.check(store.at_commit(tip, folder.clone()))?;
        let commit = || source.filter(|_| own_branch == OwnBranch::No).map(|source| source.id.to_string());
        let plan = render::plan_for(&Resolver::new(fleet, None, &commit), &held, &options.selection, report)?;
        let record = Record {
            fleet: printable(name),
            source: source.map(|source| source.id),
            seconds: source.map_or(0, |source| source.seconds),
            is_dirty: sources.is_dirty,
            clusters: (!options.selection.is_everything()).then(|| plan.considered.clone()),
        };
        let earlier = Record::recent(store, tip, &record.fleet);
        let diff = describe(sources, fleet, &plan, &earlier);
        let message = Message {
            title: title(&diff),
            summary: report::text(&diff, Subject::Fleet).lines().take(100).collect::<Vec<_>>().join("\n"),
            fleet: &record.fleet,
            clusters: &plan.clusters,
            cluster_count: plan.clusters.len(),
            source_commit: source.map(|source| source.id.to_string()).unwrap_or_default(),
            source_subject: source
                .and_then(|source| source.message.lines().next())
                .map(printable)
                .unwrap_or_default(),
        };
        let draft = Self { text: report.check(message_text(fleet, &message))?, plan, folder, diff, record };
        if newer.is_none() && !options.allow_older {
            report.extend(draft.superseded(sources, &earlier));
        }
        if !options.allow_destructive {
            draft.plan.refuse_destructive(report);
            report.extend(draft.removes_a_strangers_output(sources, fleet, &earlier));
        }
        Some(draft)
    }

    pub fn superseded(&self, sources: &Sources<'_>, earlier: &[Record]) -> Option<Diagnostic> {
        let (repository, head) = sources.repository.zip(sources.head.as_ref())?;
        let latest = |cluster: &Text| earlier.iter().find(|record| record.covers(cluster));
        let mut newer: Vec<(&Record, bool)> = Vec::new();
        for record in self.plan.clusters.iter().filter_map(latest) {
            if !newer.iter().any(|(seen, _)| std::ptr::eq(*seen, record)) {
                newer.push((record, record.is_newer_than(head, repository)));
            }
        }
        let source = newer.into_iter().find(|(_, is_newer)| *is_newer)?.0.source?;
        let message = format!(
            "the target holds the output of a newer source commit, {source:.10}, than this one, {:.10}",
            head.id
        );
        Some(Diagnostic::new(Code::Superseded, message).help(
            "a later job has done the work; pull to publish more, or add --allow-older to go back on purpose",
        ))
    }

    /// Two fleets of one name would each take the other's clusters for deleted ones.
    fn removes_a_strangers_output(
        &self,
        sources: &Sources<'_>,
        fleet: &Fleet<'_>,
        earlier: &[Record],
    ) -> Option<Diagnostic> {
        let repository = sources.repository.filter(|repository| !repository.is_shallow())?;
        let is_strangers = |cluster: &&Text| {
            let source =
                earlier.iter().find(|record| record.covers(cluster)).and_then(|record| record.source);
            !fleet.has_layer(LayerKind::Cluster, cluster)
                && source.is_some_and(|source| repository.commit_info(source).is_none())
        };
        let clusters: Vec<&Text> = self.plan.clusters.iter().filter(is_strangers).collect();
        let message = format!(
            "the output of {} would be removed, but it was published from a commit that this repository lacks",
            some_of(&clusters, 3)
        );
        let help = "if it is another fleet's, give each fleet its own `name` in stackgen.yaml; if it is this one's, add --allow-destructive";
        (!clusters.is_empty()).then(|| Diagnostic::new(Code::ForeignFile, message).help(help))
    }

    pub fn title(&self) -> &str {
        self.text.lines().next().unwrap_or_default()
    }

    pub fn commit(
        &self,
        store: &Repository,
        source: Option<&Repository>,
        tip: Option<Oid>,
        options: &Options,
    ) -> Result<Oid> {
        let who = source.unwrap_or(store).authorship(options.author.as_ref(), Some(&Person::stackgen()))?;
        let mut trailers = self.record.trailers();
        trailers.extend(options.signoff.then(|| format!("Signed-off-by: {}", who.committer())));
        let (subject, body) = self.text.split_at(self.title().len());
        let message = format!(
            "{subject}{}{body}\n\n{}\n",
            if options.skip_ci { " [ci skip]" } else { "" },
            trailers.join("\n")
        );
        store.create_commit(store.tree_with(tip, &self.folder, &self.plan.changes)?, tip, &message, &who)
    }
}

fn message_text(fleet: &Fleet<'_>, message: &Message<'_>) -> Result<String> {
    let text = match &gitops(fleet)?.commit_template {
        Some(written) => templates::fill_own(yaml::decode(written, fleet.named_file(written)?)?, message)?,
        None => templates::fill("publish", message)?,
    };
    Ok(if text.trim().is_empty() { message.title.clone() } else { text.trim().replace(['\r', '\0'], "") })
}

fn title(diff: &FleetDiff) -> String {
    let clusters = if diff.clusters.len() <= 2 {
        some_of(&diff.clusters, 2)
    } else {
        count(diff.clusters.len(), "cluster")
    };
    let versions = diff.groups.keys().filter_map(|difference| match &difference.what {
        What::Version { to, extra: None, .. } => Some(format!("{} {to}", difference.addon.as_ref()?)),
        _ => None,
    });
    match Vec::from_iter(versions.collect::<BTreeSet<_>>()).as_slice() {
        [] => format!("Publish {clusters}"),
        versions => printable(&format!("Publish {} to {clusters}", some_of(versions, 2))),
    }
}

/// Compares with the sources of each cluster's last publication, where this clone has them.
fn describe(sources: &Sources<'_>, fleet: &Fleet<'_>, plan: &OutputPlan, earlier: &[Record]) -> FleetDiff {
    let mut remaining: Vec<&Text> =
        plan.clusters.iter().filter(|cluster| !plan.new_clusters.contains(*cluster)).collect();
    let mut described = FleetDiff::default();
    for record in earlier {
        let covered = remaining.iter().filter(|cluster| record.covers(cluster)).map(ToString::to_string);
        let selection = Selection { clusters: covered.collect(), ..Selection::default() };
        let source = sources
            .repository
            .zip(record.source)
            .filter(|_| !record.is_dirty && !selection.clusters.is_empty());
        let then = source
            .and_then(|(repository, id)| repository.at_commit(Some(id), sources.tree.prefix().clone()).ok());
        if let Some(then) = then.as_ref().and_then(|then| Fleet::open(then, &mut Report::default())) {
            described.append(diff::fleets(Some(&then), fleet, &selection, &mut Report::default()));
        }
        remaining.retain(|cluster| !record.covers(cluster));
    }
    let known: BTreeSet<Text> = described.clusters.iter().cloned().collect();
    for cluster in plan.clusters.iter().filter(|cluster| !known.contains(*cluster)) {
        let what = match (fleet.has_layer(LayerKind::Cluster, cluster), plan.new_clusters.contains(cluster)) {
            (false, _) => What::ClusterRemoved,
            (true, true) => What::ClusterAdded,
            (true, false) => What::OutputChanged,
        };
        described.add(cluster, ClusterDiff::whole(what));
    }
    described.clusters.sort();
    FleetDiff { destructive: plan.destructive.clone(), ..described }
}
