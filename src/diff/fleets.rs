//! This module compares two versions of a fleet, cluster by cluster.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::{ChangeKind, ClusterDiff, FleetDiff, Side, per_addon};
use crate::change::destructive;
use crate::check::charts::Charts;
use crate::diagnostic::{Code, Diagnostic, Report};
use crate::evaluate::selection::{Selection, map_clusters};
use crate::fleet::{Fleet, LayerKind};
use crate::progress::Task;
use crate::render;
use crate::resolve::{Cluster, Resolved, Resolver};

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

pub fn broken_before(problem: &Diagnostic) -> Diagnostic {
    Diagnostic::new(
        Code::BrokenBefore,
        format!("the earlier side cannot be compared: {}", problem.headline()),
    )
    .help("compare with a commit that has no errors; `render --write` still checks for destructive changes")
}
