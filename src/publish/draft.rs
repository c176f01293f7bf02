//! One attempt's commit: the output rendered against what the target holds now.

use std::collections::BTreeSet;

use git2::Oid;
use serde::Serialize;

use super::inputs::Watched;
use super::ordering::{self, Job};
use super::own_branch::OwnBranch;
use super::record::{Publication, Trailers};
use super::sources::Sources;
use super::target::{PublishTarget, gitops};
use super::{Options, orphaned_output, review};
use crate::change::output_tree::OutputPlan;
use crate::change::plan;
use crate::diagnostic::{Report, Result, Source};
use crate::diff;
use crate::diff::{ChangeKind, ClusterDiff, FleetDiff};
use crate::evaluate::Evaluator;
use crate::evaluate::selection::Selection;
use crate::fleet::{Files, Fleet, LayerKind, RelPath};
use crate::git::{CommitInfo, Person, Repository};
use crate::render::per_addon::is_hub_output;
use crate::report;
use crate::report::diff::Subject;
use crate::report::templates;
use crate::text::{count, printable, some_of};
use crate::yaml::{self, Text};

/// How many commits are searched for a record that would only improve the summary.
const SUMMARY_DEPTH: usize = 30;
/// GitHub's limit, which is the lowest.
const MAX_REQUEST_BYTES: usize = 65_000;

pub struct Draft {
    pub plan: OutputPlan,
    /// Where the plan's paths start.
    pub folder: RelPath,
    pub diff: FleetDiff,
    pub record: Trailers,
    /// The commit that was rendered: the checkout's, or a later one of the fleet's own branch.
    pub source: Option<CommitInfo>,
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
    /// `own` was opened on `own_files`. A refusal goes to `report`, and the draft is still returned.
    pub fn new(
        sources: &Sources<'_>,
        (own, own_files): (&Fleet<'_>, &Watched<'_>),
        target: &PublishTarget,
        tip: Option<Oid>,
        options: &Options,
        report: &mut Report,
    ) -> Option<Self> {
        let (store, name) = (&target.remote.store, own.settings.fleet_name());
        let at_tip = report.check(store.at_commit(tip, sources.tree.prefix().clone()))?;
        let (tip_files, mut of_copy) = (Watched::new(&at_tip), Report::default());
        let copy = Fleet::open(&tip_files, &mut of_copy).filter(|copy| copy.settings.fleet_name() == name);
        let own_branch =
            tip.filter(|_| copy.is_some()).map_or(Ok(None), |tip| OwnBranch::new(sources, target, tip));
        let own_branch = report.check(own_branch)?;
        let ahead = copy.as_ref().filter(|_| own_branch.as_ref().is_some_and(|own| own.is_ahead(sources)));
        let (fleet, files) = ahead.map_or((own, own_files), |copy| (copy, &tip_files));
        if ahead.is_some() {
            report.append_new(of_copy);
        }

        let folder = fleet.published_folder();
        let held = report.check(store.at_commit(tip, folder.clone()))?;
        let sha = sources.head.as_ref().filter(|_| copy.is_none()).map(|head| head.id.to_string());
        let plan =
            plan::plan_for(&Evaluator::new(fleet, None, &|| sha.clone()), &held, &options.selection, report);
        let template = report.check(template(fleet));
        let inputs = files.inputs();
        report.check(sources.check_committed(&inputs))?;
        let (plan, template) = (plan?, template?);

        let is_newer = ahead.is_some()
            && report.check(sources.files())?.is_some_and(|ours| !inputs.are_same(&at_tip, &ours));
        let source = if is_newer { tip.and_then(|tip| store.commit_info(tip)) } else { sources.head.clone() };
        let record = Trailers {
            fleet: printable(name),
            source: source.as_ref().map(|source| source.id),
            seconds: source.as_ref().map_or(0, |source| source.seconds),
            is_dirty: sources.is_dirty,
            clusters: (!options.selection.is_everything()).then(|| plan.considered.clone()),
        };
        // On the branch that the checkout is on, the sources beside the output give the order.
        let is_source = own_branch.as_ref().is_some_and(OwnBranch::is_source);
        let earlier = report.check(tip.map_or(Ok(Vec::new()), |tip| {
            target.remote.search(&target.branch, tip, || {
                let (found, is_all) = Trailers::latest(store, tip, &record.fleet, &plan.clusters);
                (found, is_all || is_source && store.ancestry(tip).nth(SUMMARY_DEPTH).is_some())
            })
        }))?;

        if let Some(own_branch) = own_branch.filter(|_| ahead.is_none()) {
            let difference = report.check(own_branch.compare(sources, target, &inputs))?;
            report.extend(difference);
        }
        if !is_newer && !options.allow_older {
            report.extend(ordering::superseded(sources, &earlier));
        }
        if !options.allow_destructive {
            plan.refuse_destructive(report);
            report.extend(orphaned_output::check_foreign_fleet(sources, &plan, &earlier));
        }
        report.extend(orphaned_output::left_behind(fleet, &held, &plan, options.allow_destructive));

        let diff = describe(sources, fleet, &plan, &earlier);
        let message = Message {
            title: title(&diff),
            summary: report::diff::text(&diff, Subject::Fleet)
                .lines()
                .take(100)
                .collect::<Vec<_>>()
                .join("\n"),
            fleet: &record.fleet,
            clusters: &plan.clusters,
            cluster_count: plan.clusters.len(),
            source_commit: source.as_ref().map(|source| source.id.to_string()).unwrap_or_default(),
            source_subject: source
                .as_ref()
                .and_then(|source| source.message.lines().next())
                .map(printable)
                .unwrap_or_default(),
        };
        let text = report.check(message_text(template, &message))?;
        // Last, so that the sources have the least time to move before the push.
        if !is_source && !options.allow_older && !plan.changes.is_empty() && !report.has_errors() {
            Job { sources, fleet, inputs: &inputs, held: &held, plan: &plan }
                .check_not_overtaken(target, report);
        }
        Some(Self { plan, folder, diff, record, source, text })
    }

    /// It ends with the trailers, for a squash merge that takes it as the commit's message. The
    /// fence keeps a host from wrapping them.
    pub fn request_body(&self) -> String {
        let mut trailers = format!("\n```\n{}\n```\n", self.record.trailers().join("\n"));
        if trailers.len() > MAX_REQUEST_BYTES / 2 {
            trailers =
                "\nThe trailers are too long for this page. If you squash, keep the commit's message.\n"
                    .to_owned();
        }
        let mut diff = report::diff::markdown(&self.diff, Subject::Fleet);
        if diff.len() + trailers.len() > MAX_REQUEST_BYTES {
            diff = format!("{}. Run `stackgen diff` for the details.\n", self.title());
        }
        diff + &trailers
    }

    pub fn title(&self) -> &str {
        self.text.lines().next().unwrap_or_default()
    }

    pub fn commit(
        &self,
        store: &Repository,
        source: Option<&Repository>,
        tip: Option<Oid>,
        review_branch: Option<&str>,
        options: &Options,
    ) -> Result<Oid> {
        let who = source.unwrap_or(store).authorship(options.author.as_ref(), Some(&Person::stackgen()))?;
        let tree = store.tree_with(tip, &self.folder, &self.plan.changes)?;
        let mut trailers = self.record.trailers();
        trailers.extend(review_branch.map(|branch| review::trailer(branch, tree)));
        trailers.extend(options.signoff.then(|| format!("Signed-off-by: {}", who.committer())));
        let (subject, body) = self.text.split_at(self.title().len());
        let message = format!(
            "{subject}{}{body}\n\n{}\n",
            if options.skip_ci { " [ci skip]" } else { "" },
            trailers.join("\n")
        );
        store.create_commit(tree, tip, &message, &who)
    }
}

fn template(fleet: &Fleet<'_>) -> Result<Option<&'static Source>> {
    let written = gitops(fleet)?.commit_template.as_ref();
    written.map(|written| yaml::decode(written, fleet.named_file(written)?)).transpose()
}

fn message_text(template: Option<&'static Source>, message: &Message<'_>) -> Result<String> {
    let text = match template {
        Some(template) => templates::fill_own(template, message)?,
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
    let versions = diff.groups.keys().filter_map(|difference| match &difference.kind {
        ChangeKind::Version { to, extra: None, .. } => Some(format!("{} {to}", difference.addon.as_ref()?)),
        _ => None,
    });
    match Vec::from_iter(versions.collect::<BTreeSet<_>>()).as_slice() {
        [] => format!("Publish {clusters}"),
        versions => printable(&format!("Publish {} to {clusters}", some_of(versions, 2))),
    }
}

/// Compares with the sources of each cluster's last publication, where this clone has them.
fn describe(
    sources: &Sources<'_>,
    fleet: &Fleet<'_>,
    plan: &OutputPlan,
    earlier: &[Publication],
) -> FleetDiff {
    let mut remaining: BTreeSet<&Text> =
        plan.clusters.iter().filter(|cluster| !plan.new_clusters.contains(*cluster)).collect();
    let mut described = FleetDiff::default();
    // A hub's shared output may change for any cluster, and is published only with them all.
    let is_shared = remaining.iter().any(|name| is_hub_output(name));
    for Publication { record, clusters } in earlier {
        let mut covered: Vec<String> =
            clusters.iter().filter(|cluster| remaining.remove(cluster)).map(ToString::to_string).collect();
        let is_wanted = if is_shared {
            described.is_empty() && covered.iter().any(|name| is_hub_output(name))
        } else {
            !covered.is_empty()
        };
        covered.retain(|_| !is_shared);
        let selection = Selection { clusters: covered, ..Selection::default() };
        let source = sources.repository.zip(record.source).filter(|_| !record.is_dirty && is_wanted);
        let then = source
            .and_then(|(repository, id)| repository.at_commit(Some(id), sources.tree.prefix().clone()).ok());
        if let Some(then) = then.as_ref().and_then(|then| Fleet::open(then, &mut Report::default())) {
            described.append(diff::fleets(Some(&then), fleet, &selection, &mut Report::default()));
        }
    }
    let known: BTreeSet<Text> = described.clusters.iter().cloned().collect();
    for cluster in plan
        .clusters
        .iter()
        .filter(|cluster| !known.contains(*cluster) && (known.is_empty() || !is_hub_output(cluster)))
    {
        let kind = match (
            fleet.has_layer(LayerKind::Cluster, cluster) || is_hub_output(cluster),
            plan.new_clusters.contains(cluster),
        ) {
            (false, _) => ChangeKind::ClusterRemoved,
            (true, true) => ChangeKind::ClusterAdded,
            (true, false) => ChangeKind::OutputChanged,
        };
        described.add(cluster, ClusterDiff::whole(kind));
    }
    described.clusters.sort();
    FleetDiff { destructive: plan.destructive.clone(), ..described }
}
