//! Times, from git history, how long a revision has run in an environment.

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

/// Adds up the spans between commits in which some cluster of `environment` ran `id`, or an editable
/// stack that freezes to it. Stops once that is `enough`.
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
    let (mut total, mut end, mut witness) = (Duration::ZERO, now, String::new());
    history.walk(&mut |time, files| {
        let Some(fleet) = Fleet::open(files, &mut Report::default()) else { return ControlFlow::Break(()) };
        let is_editable = LazyCell::new(|| {
            freeze(&fleet, id.minor, &mut Report::default())
                .is_some_and(|frozen| Some(&frozen.digest) == digest)
        });
        // A number may have stood for other contents before.
        let is_frozen = fleet.has_layer(LayerKind::Revision, &id.to_string())
            && RevisionDigest::read(files, id).is_ok_and(|then| then.as_ref() == digest);
        if !is_frozen && !*is_editable {
            return ControlFlow::Break(());
        }
        let runs_it = |name: &&str| {
            let cluster = fleet
                .has_layer(LayerKind::Cluster, name)
                .then(|| Cluster::load(&fleet, name, &mut Report::default()))
                .flatten();
            let cluster = cluster.filter(|cluster| {
                cluster.stage.is_some() && cluster.stage == fleet.settings.stage_of(environment)
            });
            cluster.and_then(|cluster| cluster.stack).is_some_and(|stack| {
                *stack == id && is_frozen || *stack == StackId::editable(id.minor) && *is_editable
            })
        };
        // The cluster that ran it one commit later most likely ran it here too.
        let found = [witness.as_str()]
            .into_iter()
            .chain(fleet.candidates(LayerKind::Cluster))
            .find(runs_it)
            .map(str::to_owned);
        if let Some(name) = found {
            witness = name;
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
