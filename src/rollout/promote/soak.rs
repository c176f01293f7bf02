//! This module times, from git history, how long a revision has run in an environment.

use std::cell::LazyCell;
use std::ops::ControlFlow;
use std::time::{Duration, SystemTime};

use super::Pipeline;
use crate::diagnostic::{Report, Result};
use crate::fleet::history::History;
use crate::fleet::revision::RevisionDigest;
use crate::fleet::{Fleet, LayerKind, StackId};
use crate::resolve::Cluster;
use crate::rollout::freeze::freeze;

/// Adds up the time between commits in which some cluster of `environment` ran `id`, or an editable stack
/// that freezes to it. Stops once the total is `enough`.
pub fn time_run(
    pipeline: &Pipeline<'_>,
    history: &dyn History,
    environment: &str,
    id: StackId,
    enough: Option<Duration>,
    now: SystemTime,
) -> Result<Duration> {
    let stored = RevisionDigest::read(pipeline.fleet.files, id)?;
    let digest = stored.as_ref().or_else(|| Some(&pipeline.frozen_as(id)?.digest));
    let mut total = Duration::ZERO;
    let mut end = now;
    let mut last_cluster = String::new();
    history.walk(&mut |time, files| {
        let Some(fleet) = Fleet::open(files, &mut Report::default()) else { return ControlFlow::Break(()) };
        let editable_matches = LazyCell::new(|| {
            freeze(&fleet, id.minor, &mut Report::default())
                .is_some_and(|frozen| Some(&frozen.digest) == digest)
        });
        // A number may have stood for other contents before.
        let revision_matches = fleet.has_layer(LayerKind::Revision, &id.to_string())
            && RevisionDigest::read(files, id).is_ok_and(|then| then.as_ref() == digest);
        if !revision_matches && !*editable_matches {
            return ControlFlow::Break(());
        }
        let runs_it = |name: &&str| {
            let Some(stack) = stack_in_environment(&fleet, name, environment) else { return false };
            (stack == id && revision_matches) || (stack == StackId::editable(id.minor) && *editable_matches)
        };
        // The cluster that ran it one commit later most likely ran it here too.
        let found = [last_cluster.as_str()]
            .into_iter()
            .chain(fleet.candidates(LayerKind::Cluster))
            .find(runs_it)
            .map(str::to_owned);
        if let Some(name) = found {
            last_cluster = name;
            total += end.duration_since(time).unwrap_or_default();
        }
        end = end.min(time);
        if enough.is_some_and(|enough| total >= enough) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    })?;
    Ok(total)
}

/// Returns the stack that a cluster runs, if it exists and is in `environment`.
fn stack_in_environment(fleet: &Fleet<'_>, cluster: &str, environment: &str) -> Option<StackId> {
    if !fleet.has_layer(LayerKind::Cluster, cluster) {
        return None;
    }
    let cluster = Cluster::load(fleet, cluster, &mut Report::default())?;
    if cluster.stage? != fleet.settings.stage_of(environment)? {
        return None;
    }
    Some(cluster.stack?.value)
}
