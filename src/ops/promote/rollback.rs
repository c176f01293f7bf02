//! This module does the work of `stackgen rollback`, which passes no gate but validation unless it is given a
//! revision.

use std::time::SystemTime;

use super::pins::{Moved, PinChange};
use super::selected_names;
use crate::diagnostic::Report;
use crate::evaluate::selection::Selection;
use crate::fleet::history::{Action, History, Holder, Move};
use crate::fleet::{Fleet, Minor, StackId};
use crate::ops::all_clusters::{Needed, all_clusters};
use crate::ops::session::{ChangeOptions, Session};
use crate::resolve::Cluster;
use crate::rollout::promote::minors_in_use;
use crate::rollout::promote::rollback::{Rollback, RollbackPlan, Scope};
use crate::text::some_of;
use crate::worktree::WorkTree;

/// A `RollbackRequest` holds what `stackgen rollback` is asked to do.
pub struct RollbackRequest {
    /// Without a minor, every minor that is in use goes back.
    pub minor: Option<Minor>,
    /// This chooses one whole environment, or some clusters.
    pub selection: Selection,
    pub revision: Option<StackId>,
    pub addon: Option<String>,
}

impl RollbackRequest {
    fn whole_environment(&self) -> Option<&str> {
        let Selection { clusters, environments, selectors } = &self.selection;
        if clusters.is_empty() && selectors.is_empty() {
            environments.first().map(String::as_str)
        } else {
            None
        }
    }
}

/// Restores what an environment or some clusters ran before, or the revision that is named.
pub fn rollback(
    tree: &WorkTree,
    request: &RollbackRequest,
    options: ChangeOptions,
    report: &mut Report,
) -> Option<Moved> {
    let session = Session::begin(tree, options, report)?;
    let fleet = Fleet::open(tree, report)?;
    let holders: Vec<Holder> = match request.whole_environment() {
        Some(name) => vec![Holder::Environment(name.into())],
        None => selected_names(&fleet, &request.selection, report)
            .into_iter()
            .map(|name| Holder::Cluster(name.into()))
            .collect(),
    };
    let clusters = all_clusters(&fleet, Needed::Only(&holders), report)?;
    let log = report.check(fleet.log())?;
    // Repeating a command that was killed after its commit must not go back one revision further.
    let is_this_step = |made: &&Move| {
        let is_in_scope = holders.contains(&made.holder)
            || request.whole_environment().is_some_and(|name| is_in(name, &made.holder, &clusters));
        made.action == Action::Rollback
            && is_in_scope
            && request.minor.is_none_or(|minor| made.log_minor() == minor)
    };
    if request.revision.is_none() && session.moves_of_killed_command(log).iter().any(is_this_step) {
        return Some(Moved::default());
    }
    let chosen =
        clusters.iter().filter(|cluster| holders.contains(&Holder::Cluster(cluster.name.into()))).collect();
    let scope = match request.whole_environment() {
        Some(name) => Scope::Environment(name),
        None if request.selection.selectors.is_empty() => Scope::Named(chosen),
        None => Scope::Selected(chosen),
    };
    let minors =
        request.minor.map_or_else(|| Vec::from_iter(minors_in_use(&fleet, &clusters)), |minor| vec![minor]);
    if minors.is_empty() {
        return Some(Moved::default());
    }
    let history = session.deployments(&fleet);
    let rollback = Rollback {
        fleet: &fleet,
        clusters: &clusters,
        history: history.as_ref().map(|history| history as &dyn History),
        now: SystemTime::now(),
        scope,
        minors,
        revision: request.revision,
        addon: request.addon.as_deref(),
    };
    let plan = report.check(rollback.plan())?;
    let Some(first) = plan.edits.moves.first() else { return Some(Moved::default()) };
    let stages = Vec::from_iter(plan.stages.iter().copied());
    let is_one_stack = plan.edits.moves.iter().all(|pin| pin.to == first.to);
    let change = PinChange {
        title: title(request, &plan),
        topic: topic(request, &holders),
        frozen: Vec::new(),
        targets: if is_one_stack { vec![(stages.clone(), first.to)] } else { Vec::new() },
        stages,
        edited_stacks: Vec::new(),
        edits: plan.edits,
        needed: Needed::Only(&holders),
    };
    let moved = change.carry_out(
        &session,
        &fleet,
        &clusters,
        |_, _, report| session.pass_or_force(plan.refusals, report),
        report,
    )?;
    Some(Moved { notes: plan.notes, ..moved })
}

/// Returns whether a holder is one of an environment's waves or clusters.
fn is_in(environment: &str, holder: &Holder, clusters: &[Cluster<'_>]) -> bool {
    let Holder::Cluster(name) = holder else { return holder.environment() == Some(environment) };
    clusters.iter().any(|cluster| cluster.name == name && cluster.environments.contains(&environment))
}

fn title(request: &RollbackRequest, plan: &RollbackPlan) -> String {
    let moves = &plan.edits.moves;
    // An environment's move stands for those of its waves and clusters on the same minor.
    let is_environment = |pin: &Move| matches!(pin.holder, Holder::Environment(_));
    let is_implied = |pin: &Move| {
        !is_environment(pin) && moves.iter().any(|other| is_environment(other) && other.minor == pin.minor)
    };
    let mut holders = Vec::new();
    let mut changes = Vec::new();
    for pin in moves.iter().filter(|pin| !is_implied(pin)) {
        if !holders.contains(&&pin.holder) {
            holders.push(&pin.holder);
        }
        let change = format!("from {} to {}", pin.from.unwrap_or(pin.to), pin.to);
        if !changes.contains(&change) {
            changes.push(change);
        }
    }
    let who = some_of(&holders, 2);
    let mut title = match &request.addon {
        Some(addon) => format!("Roll {addon} back in {who}"),
        None => format!("Roll {who} back {}", some_of(&changes, 2)),
    };
    if !plan.undone_fixes.is_empty() {
        let noun = if plan.undone_fixes.len() == 1 { "hotfix" } else { "hotfixes" };
        title += &format!(", undoing the {noun} {}", some_of(&plan.undone_fixes, 2));
    }
    title
}

/// Returns the words that name the branch of the rollback's pull request.
fn topic(request: &RollbackRequest, holders: &[Holder]) -> Vec<String> {
    let minor = request.minor.map_or("every-minor".to_owned(), |minor| minor.to_string());
    let mut words = vec!["rollback".to_owned(), minor];
    for holder in holders {
        if matches!(holder, Holder::Cluster(_)) {
            words.push("cluster".to_owned());
        }
        words.push(holder.to_string());
    }
    if let Some(addon) = &request.addon {
        words.extend(["addon".to_owned(), addon.clone()]);
    }
    words
}
