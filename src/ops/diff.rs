//! `stackgen diff`.

use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::change::destructive;
use crate::check::charts::Charts;
use crate::diagnostic::{Code, Diagnostic, Report, Result};
use crate::diff::per_addon;
use crate::diff::{ChangeKind, ClusterDiff, FleetDiff, Side};
use crate::evaluate::selection::{Selection, map_clusters};
use crate::fleet::{Files, Fleet, LayerKind};
use crate::git::{Repository, Snapshot};
use crate::progress::Task;
use crate::render;
use crate::resolve::{Cluster, Resolved, Resolver};
use crate::worktree::{Transaction, WorkTree};

/// `range` is `REV`, `A..B`, or `A...B` from their common ancestor. A lone `REV` is compared with the
/// work tree, or the index.
pub fn revisions(
    tree: &WorkTree,
    range: &str,
    staged: bool,
    selection: &Selection,
    report: &mut Report,
) -> Option<FleetDiff> {
    report.check(Transaction::ensure_settled(tree))?;
    let repository = report.check(Repository::around(tree.root()))?;
    let (old, new) = report.check(sides(&repository, tree, range, staged))?;
    let new: &dyn Files = new.as_ref().map_or(tree, |snapshot| snapshot);
    let new = Fleet::open(new, report).filter(|_| !report.has_errors())?;
    let mut earlier = Report::default();
    let old = old.has_fleet().then(|| Fleet::open(&old, &mut earlier)).flatten();
    report.extend(earlier.errors().next().map(broken_before));
    let diff = fleets(old.as_ref(), &new, selection, report);
    (!report.has_errors()).then_some(diff)
}

fn sides<'r>(
    repository: &'r Repository,
    tree: &WorkTree,
    range: &str,
    staged: bool,
) -> Result<(Snapshot<'r>, Option<Snapshot<'r>>)> {
    let prefix = || tree.prefix().clone();
    let commit = |revision: &str| repository.resolve(if revision.is_empty() { "HEAD" } else { revision });
    let Some((from, to)) = range.split_once("..") else {
        return Ok((
            repository.at_commit(commit(range)?, prefix())?,
            staged.then(|| repository.staged(prefix())).transpose()?,
        ));
    };
    let (mut old, new) = (commit(from)?, commit(to.trim_start_matches('.'))?);
    if let Some((one, other)) = old.zip(new).filter(|_| to.starts_with('.')) {
        old = Some(repository.merge_base(one, other)?);
    }
    Ok((repository.at_commit(old, prefix())?, Some(repository.at_commit(new, prefix())?)))
}

/// Errors on the new side go to `report`. Those on the old side only warn: this may be their fix.
pub fn fleets(
    old: Option<&Fleet<'_>>,
    new: &Fleet<'_>,
    selection: &Selection,
    report: &mut Report,
) -> FleetDiff {
    let exists = |fleet: &Fleet<'_>, name: &str| fleet.has_layer(LayerKind::Cluster, name);
    let all = old.into_iter().chain([new]).flat_map(|fleet| fleet.candidates(LayerKind::Cluster));
    let names: BTreeSet<&str> = all
        .filter(|name| selection.clusters.is_empty() || selection.clusters.iter().any(|own| own == name))
        .collect();
    let (before, after) = (old.map(Resolver::for_reports), Resolver::for_reports(new));
    let charts = [old.and_then(|old| Charts::open(old, &mut Report::default())), Charts::open(new, report)];
    let task = Task::counting("Comparing clusters", names.len());
    let compared = names.par_iter().filter_map(|name| {
        task.advance();
        let mut problems = Report::default();
        let (had_file, has_file) = (old.is_some_and(|old| exists(old, name)), exists(new, name));
        let mut diff = cluster(
            before.as_ref().filter(|_| had_file),
            has_file.then_some(&after),
            name,
            selection,
            &charts,
            &mut problems,
        )?;
        if let Some(before) = before.as_ref().filter(|_| had_file != has_file) {
            per_addon::add_hand_over(before, &after, name, &mut diff);
        }
        Some((*name, diff, problems.on_clusters(&[name])))
    });
    let compared: Vec<_> = compared.collect();
    let is_missing = |name: &String| !names.contains(name.as_str());
    if compared.is_empty()
        || selection.clusters.iter().any(is_missing)
        || !new.candidates(LayerKind::Cluster).any(|name| exists(new, name))
    {
        // Says what is wrong with the selection, or that the fleet is empty.
        map_clusters(new, selection, report, |_, _| Some(()));
    }
    let mut diff = FleetDiff::default();
    for (name, cluster, problems) in compared {
        report.append(problems);
        diff.add(name, cluster);
    }
    if selection.clusters.is_empty() && selection.selectors.is_empty() {
        per_addon::add(before.as_ref(), &after, &selection.environments, &mut diff, report);
    }
    diff
}

/// `None` if the selection leaves it out on both sides.
fn cluster(
    before: Option<&Resolver<'_>>,
    after: Option<&Resolver<'_>>,
    name: &str,
    selection: &Selection,
    [old_charts, new_charts]: &[Option<Charts<'_>>; 2],
    report: &mut Report,
) -> Option<ClusterDiff> {
    let (mut earlier, mut later) = (Report::default(), Report::default());
    let old = before.map(|before| Cluster::load(before.fleet, name, &mut earlier));
    let new = after.map(|after| Cluster::load(after.fleet, name, &mut later));
    [&old, &new]
        .into_iter()
        .flatten()
        .find(|placed| placed.as_ref().is_none_or(|cluster| selection.admits(cluster)))?;
    let old = before.zip(old.flatten()).and_then(|(before, cluster)| side(before, cluster, &mut earlier));
    let new = after.zip(new.flatten()).and_then(|(after, cluster)| side(after, cluster, &mut later));
    let (old, new) = (old.as_ref().map(as_side), new.as_ref().map(as_side));
    let lacked_only_a_pin =
        earlier.has_errors() && earlier.errors().all(|error| error.code == Code::MissingPin);
    let mut diff = match (old, new) {
        (Some(old), Some(new)) => ClusterDiff::between(old, new, true),
        (_, None) if after.is_none() => ClusterDiff::whole(ChangeKind::ClusterRemoved),
        (_, None) => ClusterDiff::default(),
        (None, Some(new)) if lacked_only_a_pin => ClusterDiff::first_output(new),
        (None, _) if before.is_some() => ClusterDiff::whole(ChangeKind::ClusterMended),
        (None, _) => ClusterDiff::whole(ChangeKind::ClusterAdded),
    };
    if !diff.differences.is_empty() {
        if let (Some(old), Some(new), Some(new_charts)) = (old, new, new_charts) {
            diff.add_forgotten_keys(old, new, old_charts.as_ref(), new_charts, report);
        }
        if diff.differences.iter().any(|(difference, _)| may_be_destructive(&difference.kind)) {
            let new = new.map(|new| render::render(new.fleet, new.resolved, &mut later).marker);
            let old = old.map(|old| render::render(old.fleet, old.resolved, &mut Report::default()).marker);
            diff.destructive = old.map(|old| destructive::between(&old, new.as_ref())).unwrap_or_default();
        }
        report.extend(
            earlier
                .errors()
                .find(|error| !matches!(error.code, Code::MissingPin | Code::Requires))
                .map(broken_before),
        );
    }
    later.retain(Diagnostic::is_error);
    report.append(later);
    Some(diff)
}

/// The commonest changes are not, which spares rendering both sides.
fn may_be_destructive(kind: &ChangeKind) -> bool {
    match kind {
        ChangeKind::Setting { path, .. } => !path.starts_with("values."),
        _ => !matches!(
            kind,
            ChangeKind::Version { .. } | ChangeKind::Stack { .. } | ChangeKind::Forgotten { .. }
        ),
    }
}

fn side<'f>(
    resolver: &Resolver<'f>,
    cluster: Cluster<'f>,
    report: &mut Report,
) -> Option<(&'f Fleet<'f>, Resolved<'f>)> {
    let resolved = resolver.resolve(cluster, report)?;
    // An unmet `requires` leaves every value in place, and is what an upgrade check wants to see beside them.
    report.errors().all(|error| error.code == Code::Requires).then_some((resolver.fleet, resolved))
}

fn as_side<'a>((fleet, resolved): &'a (&'a Fleet<'a>, Resolved<'a>)) -> Side<'a> {
    Side { fleet, resolved }
}

fn broken_before(problem: &Diagnostic) -> Diagnostic {
    Diagnostic::new(
        Code::BrokenBefore,
        format!("the earlier side cannot be compared: {}", problem.headline()),
    )
    .help("compare with a commit that has no errors; `render --write` still checks for destructive changes")
}

pub fn two_clusters(tree: &WorkTree, names: [&str; 2], report: &mut Report) -> Option<FleetDiff> {
    report.check(Transaction::ensure_settled(tree))?;
    let fleet = Fleet::open(tree, report)?;
    let resolver = Resolver::for_reports(&fleet);
    let selection = Selection { clusters: names.map(str::to_owned).to_vec(), ..Selection::default() };
    let resolved =
        map_clusters(&fleet, &selection, report, |cluster, report| resolver.resolve(cluster, report));
    report.retain(Diagnostic::is_error);
    let side = |name: &str| {
        resolved
            .iter()
            .find(|resolved| resolved.cluster.name == name)
            .map(|resolved| Side { fleet: &fleet, resolved })
    };
    let mut diff = FleetDiff::default();
    diff.add(names[1], ClusterDiff::between(side(names[0])?, side(names[1])?, false));
    (!report.has_errors()).then_some(diff)
}
