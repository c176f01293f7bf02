//! This module finds what edits will do once they are promoted, where revisions hold overrides.

use std::collections::BTreeSet;

use super::{ChangeKind, ClusterDiff, Difference, FleetDiff, Side};
use crate::diagnostic::{Code, Diagnostic, Report};
use crate::fleet::Fleet;
use crate::resolve::{Cluster, Resolved, Resolver};
use crate::yaml::Text;

/// Adds to the diff of two fleets what the same change does later. An error that it will cause is a warning.
///
/// `compare` is given the two fleets as they are foreseen.
pub fn add(
    diff: &mut FleetDiff,
    old: Option<&Fleet<'_>>,
    new: &Fleet<'_>,
    report: &mut Report,
    compare: impl FnOnce(&Fleet<'_>, &Fleet<'_>, &mut Report) -> FleetDiff,
) {
    let (Some(old), Some(new)) = (old, new.foreseen()) else { return };
    let foreseen_old = old.foreseen();
    let mut problems = Report::default();
    let mut later = compare(foreseen_old.as_ref().unwrap_or(old), &new, &mut problems);
    for error in problems.errors() {
        let message = format!("this cannot be promoted: {}", error.message);
        let warning = Diagnostic::new(Code::Refused, message).help("run `stackgen validate`");
        report.push(warning.at(error.span().unwrap_or_default()).on_clusters(&error.clusters));
    }
    let mut at_once: BTreeSet<(&Difference, &Text)> = BTreeSet::new();
    for (difference, group) in &diff.groups {
        at_once.extend(group.clusters.iter().map(|cluster| (difference, cluster)));
    }
    later.retain(|difference, cluster| !at_once.contains(&(difference, cluster)) && !is_stack(difference));
    if !later.is_empty() {
        diff.ineffective.clear();
        diff.waiting = Some(Box::new(later));
    } else if diff.is_empty() {
        diff.ineffective.extend(later.ineffective);
    }
}

/// Returns how a cluster will change once all that is in the editable stack and overrides has reached it.
pub fn for_cluster(fleet: &Fleet<'_>, now: &Resolved<'_>) -> Option<FleetDiff> {
    if !now.cluster.has_frozen_overrides(fleet) {
        return None;
    }
    let foreseen = fleet.foreseen()?;
    let name = now.cluster.name;
    let problems = &mut Report::default();
    // Both sides are resolved alike, so that `git.sha` is no difference.
    let before = Resolver::for_reports(fleet).resolve(Cluster::load(fleet, name, problems)?, problems)?;
    let after =
        Resolver::for_reports(&foreseen).resolve(Cluster::load(&foreseen, name, problems)?, problems)?;
    if problems.has_errors() {
        return None;
    }
    let mut diff = FleetDiff::default();
    let after = Side { fleet: &foreseen, resolved: &after };
    diff.add(name, ClusterDiff::between(Side { fleet, resolved: &before }, after, true));
    diff.retain(|difference, _| !is_stack(difference));
    Some(diff)
}

/// The editable stack only stands in for a revision that has no number yet.
fn is_stack(difference: &Difference) -> bool {
    matches!(difference.kind, ChangeKind::Stack { .. })
}
