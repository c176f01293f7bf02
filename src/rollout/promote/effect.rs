//! This module tells whether two stacks give some clusters the same output, so that a soak would try nothing.

use crate::change::Overlay;
use crate::diagnostic::Report;
use crate::diff::is_same_output;
use crate::evaluate::Evaluator;
use crate::fleet::{Fleet, StackId};
use crate::parallel;
use crate::resolve::Cluster;
use crate::resolve::deviation::overridden_versions;
use crate::resolve::per_addon::layout_span;
use crate::rollout::freeze::{Contents, Revisions};

/// Returns whether the fleet has a revision soak only where it changes something.
///
/// Nothing in git tells which clusters a hub has discovered, so under `perAddon` every soak holds.
pub fn is_weighed(fleet: &Fleet<'_>) -> bool {
    let settings = &fleet.settings;
    (settings.promotes_overrides() || settings.soaks_from_publication()) && layout_span(fleet).is_none()
}

/// Returns whether there are clusters, and each has the same output under its own stack of the pair as under `new`.
pub fn changes_nothing<'f>(fleet: &'f Fleet<'f>, pairs: &[(&Cluster<'f>, StackId)], new: StackId) -> bool {
    let evaluator = Evaluator::for_reports(fleet);
    let outcome = |cluster: &Cluster<'f>, stack| {
        let mut problems = Report::default();
        let resolved = evaluator.resolver().resolve(cluster.with_stack(fleet, stack)?, &mut problems)?;
        let output = evaluator.sketch(&resolved, &mut problems);
        // A version that an override hides is untried here, and must not pass for unchanged.
        let hidden = Vec::from_iter(overridden_versions(&resolved).into_iter().map(|held| held.expected));
        (!problems.has_errors()).then_some((output, hidden))
    };
    let is_same = |&(cluster, old): &(&Cluster<'f>, StackId)| {
        let both = outcome(cluster, old).zip(outcome(cluster, new));
        both.is_some_and(|((old, hidden_before), (new, hidden))| {
            hidden_before == hidden && is_same_output(&old, &new)
        })
    };
    !pairs.is_empty() && parallel::all(pairs, is_same)
}

/// Returns whether these clusters would have the same output under a revision with some contents as under `new`.
pub fn is_alike(fleet: &Fleet<'_>, clusters: &[&Cluster<'_>], contents: Contents, new: StackId) -> bool {
    // Such a revision would be judged with today's overrides, which are not the ones that ran with it.
    if fleet.settings.promotes_overrides() && !contents.has_overrides() {
        return false;
    }
    let old = Revisions::new(fleet).identify(new.minor, contents);
    let files = Overlay { base: fleet.files, changes: &old.changes };
    let Some(both) = Fleet::open(&files, &mut Report::default()) else { return false };
    let load = |cluster: &&Cluster<'_>| Cluster::load(&both, cluster.name, &mut Report::default()).ok_or(());
    let Ok(loaded) = parallel::try_map(clusters, load) else { return false };
    changes_nothing(&both, &Vec::from_iter(loaded.iter().map(|cluster| (cluster, old.id))), new)
}
