//! `stackgen rollback`.

use super::pins::{Moved, PinChange};
use crate::diagnostic::Report;
use crate::fleet::history::{Action, History, Holder, Log, Move};
use crate::fleet::{Fleet, Minor, StackId};
use crate::ops::all_clusters::{Needed, all_clusters};
use crate::ops::session::{ChangeOptions, Session};
use crate::rollout::promote::rollback::Rollback;
use crate::worktree::WorkTree;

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
    let (clusters, log, history) = (
        all_clusters(&fleet, Needed::Only(holder), report)?,
        report.check(Log::read(tree))?,
        session.history(),
    );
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
    topic.extend(matches!(holder, Holder::Cluster(_)).then(|| "cluster".to_owned()));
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
