//! This module does the work of `stackgen rollback`, which passes no gate but validation.

use super::pins::{Moved, PinChange};
use crate::diagnostic::Report;
use crate::fleet::history::{Action, History, Holder, Log, Move};
use crate::fleet::{Fleet, Minor, StackId};
use crate::ops::all_clusters::{Needed, all_clusters};
use crate::ops::session::{ChangeOptions, Session};
use crate::rollout::promote::rollback::Rollback;
use crate::worktree::WorkTree;

/// Pins an environment or a cluster to `revision`, or else to the one that it ran before.
pub fn rollback(
    tree: &WorkTree,
    minor: Minor,
    holder: &Holder,
    revision: Option<StackId>,
    options: ChangeOptions,
    report: &mut Report,
) -> Option<Moved> {
    let session = Session::begin(tree, options, report)?;
    let fleet = Fleet::open(tree, report)?;
    let clusters = all_clusters(&fleet, Needed::Only(holder), report)?;
    let log = report.check(Log::read(tree))?;
    let history = session.history();
    // Repeating a command that was killed after its commit must not go back one revision further.
    let is_this_step = |made: &&Move| {
        made.action == Action::Rollback
            && made.holder == *holder
            && made.from.unwrap_or(made.to).minor == minor
    };
    if revision.is_none() && session.moves_of_killed_command(&log).iter().any(is_this_step) {
        return Some(Moved::default());
    }
    let history = history.as_ref().map(|history| history as &dyn History);
    let (stage, edits) = report.check(
        Rollback { fleet: &fleet, clusters: &clusters, log: &log, history, holder, minor, revision }.edits(),
    )?;
    let Some(Move { from, to, .. }) = edits.moves.first() else { return Some(Moved::default()) };
    let title = format!("Roll {holder} back from {} to {to}", from.unwrap_or(*to));
    let mut topic = vec!["rollback".to_owned(), minor.to_string()];
    if matches!(holder, Holder::Cluster(_)) {
        topic.push("cluster".to_owned());
    }
    topic.push(holder.to_string());
    PinChange {
        title,
        topic,
        frozen: None,
        stages: &[stage],
        stack: *to,
        edits,
        needed: Needed::Only(holder),
    }
    .carry_out(&session, &fleet, &clusters, |_, _| Vec::new(), report)
}
