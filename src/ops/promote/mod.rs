//! This module does the work of `stackgen promote`: it chooses the next step, passes the gates and moves
//! the pins.

mod health_faults;
mod pins;
mod rollback;

use std::time::SystemTime;

use pins::PinChange;
pub use pins::{HeldOn, Moved};
pub use rollback::rollback;

use super::all_clusters::{Needed, all_clusters};
use super::session::{ChangeOptions, Session};
use crate::diagnostic::Report;
use crate::evaluate::selection::{Selection, map_clusters};
use crate::fleet::history::{Action, History, Log, Move};
use crate::fleet::{Fleet, LayerKind, Minor, StackId};
use crate::resolve::Cluster;
use crate::rollout::freeze::Frozen;
use crate::rollout::promote::gates::Gates;
use crate::rollout::promote::health::{self, Health};
use crate::rollout::promote::leftovers::Behind;
use crate::rollout::promote::{Edits, Mode, Pipeline, Request, Step, choose, stage_name, stage_of};
use crate::text::{count, some_of};
use crate::worktree::WorkTree;
use crate::yaml::Text;

/// A `Promotion` holds what `stackgen promote` is asked to do.
pub struct Promotion {
    pub minor: Minor,
    pub mode: Mode,
    pub to: Option<String>,
    pub revision: Option<StackId>,
    /// If this selects clusters, only those are promoted, and not their whole environment.
    pub canaries: Selection,
    /// This is the report that `--require-healthy` names.
    pub health: Option<Health>,
    pub force: bool,
}

/// Makes one step of a promotion. If there is none to make, the result is empty.
pub fn promote(
    tree: &WorkTree,
    promotion: &Promotion,
    options: ChangeOptions,
    report: &mut Report,
) -> Option<Moved> {
    let session = Session::begin(tree, options, report)?;
    let fleet = Fleet::open(tree, report)?;
    let clusters = all_clusters(&fleet, Needed::All, report)?;
    let log = report.check(Log::read(tree))?;
    // Repeating a command that was killed after its commit must not promote one stage further.
    let is_this_step = |made: &&Move| made.action == Action::Promote && made.to.minor == promotion.minor;
    if promotion.to.is_none() && session.moves_of_killed_command(&log).iter().any(is_this_step) {
        return Some(Moved::default());
    }
    let canaries = canary_names(&fleet, &promotion.canaries, report);
    if report.has_errors() {
        return None;
    }
    let request = Request {
        minor: promotion.minor,
        mode: promotion.mode,
        to: promotion.to.as_deref(),
        revision: promotion.revision,
        clusters: canaries.as_deref(),
        names_each: !promotion.canaries.clusters.is_empty(),
    };
    let pipeline = Pipeline::new(&fleet, promotion.minor);
    let Some(step) = choose(&pipeline, &request, &clusters, report) else {
        if report.has_errors() {
            return None;
        }
        report.extend(pipeline.warn_of_pinned_start());
        return Some(Moved::default());
    };
    let edits = report.check(Edits::of_promotion(&pipeline, &request, &step, &clusters))?;

    let history = session.history();
    let history = history.as_ref().map(|history| history as &dyn History);
    let gates = Gates {
        pipeline: &pipeline,
        request: &request,
        step: &step,
        clusters: &clusters,
        log: &log,
        history,
        now: SystemTime::now(),
    };
    let change = PinChange {
        title: title(&fleet, &request, &step),
        topic: topic(&fleet, &request, &step),
        frozen: frozen_stack(&pipeline, &request, &step),
        stages: &step.stages,
        stack: step.stack,
        edits,
        needed: Needed::All,
    };
    let check_gates =
        |reached: &[&Cluster<'_>], report: &mut Report| pass_gates(&gates, promotion, reached, report);
    let mut moved = change.carry_out(&session, &fleet, &clusters, check_gates, report)?;
    if request.mode == Mode::Upgrade {
        moved.upgraded = step.clusters.iter().map(|cluster| cluster.name.to_owned()).collect();
    }
    moved.behind.extend(canaries_of_later_stages(&fleet, &request, &step, &clusters));
    Some(moved)
}

/// Reports each gate that refuses the step. With `--force`, it returns their headlines instead.
fn pass_gates(
    gates: &Gates<'_, '_>,
    promotion: &Promotion,
    reached: &[&Cluster<'_>],
    report: &mut Report,
) -> Vec<String> {
    let mut refusals = gates.refusals();
    refusals.extend(gates.bystanders(reached));
    if let Some(health) = &promotion.health {
        refusals.extend(health::refuse(&health_faults::find(gates, health)));
    }
    if promotion.force {
        return refusals.iter().map(|refusal| refusal.headline()).collect();
    }
    report.extend(refusals);
    Vec::new()
}

/// Returns the words that name the branch of the step's pull request.
fn topic(fleet: &Fleet<'_>, request: &Request<'_>, step: &Step<'_, '_>) -> Vec<String> {
    let verb = match request.mode {
        Mode::Upgrade => "upgrade",
        Mode::Ahead => "ahead",
        Mode::Plain | Mode::All => "promote",
    };
    let mut words = vec![verb.to_owned(), request.minor.to_string()];
    words.extend(step.stages.iter().filter_map(|stage| stage_name(fleet, *stage)).map(str::to_owned));
    for &name in request.clusters.unwrap_or_default() {
        words.extend(["cluster".to_owned(), name.to_owned()]);
    }
    words
}

/// Returns the frozen editable stack, if the step's revision is new or is taken from that stack.
fn frozen_stack<'p>(
    pipeline: &'p Pipeline<'_>,
    request: &Request<'_>,
    step: &Step<'_, '_>,
) -> Option<&'p Frozen> {
    let is_from_editable = request.revision.is_none()
        && step.stages.first().is_some_and(|stage| *stage > 0 && pipeline.follows_editable(*stage));
    let is_new = !pipeline.fleet.has_layer(LayerKind::Revision, &step.stack.to_string());
    if is_from_editable || is_new { pipeline.frozen_as(step.stack) } else { None }
}

/// Returns the selected canaries that this step leaves behind, because their environment comes later.
fn canaries_of_later_stages(
    fleet: &Fleet<'_>,
    request: &Request<'_>,
    step: &Step<'_, '_>,
    clusters: &[Cluster<'_>],
) -> Option<Behind> {
    let canaries = request.clusters?;
    let is_later = |cluster: &&Cluster<'_>| {
        canaries.contains(&cluster.name) && stage_of(fleet, cluster) > step.stages.last().copied()
    };
    let later: Vec<Text> = clusters.iter().filter(is_later).map(|cluster| cluster.name.into()).collect();
    if later.is_empty() {
        return None;
    }
    Some(Behind { reason: "its environment's turn comes later".to_owned(), clusters: later })
}

/// Returns the names of the selected clusters, or `None` if the promotion is for whole environments.
///
/// Only what is wrong with the selection itself is reported.
fn canary_names<'f>(
    fleet: &'f Fleet<'f>,
    selection: &'f Selection,
    report: &mut Report,
) -> Option<Vec<&'f str>> {
    if selection.is_everything() {
        return None;
    }
    Some(map_clusters(fleet, selection, report, |cluster, own| {
        *own = Report::default();
        Some(cluster.name)
    }))
}

fn title(fleet: &Fleet<'_>, request: &Request<'_>, step: &Step<'_, '_>) -> String {
    let environments: Vec<&str> =
        step.stages.iter().map(|stage| stage_name(fleet, *stage).unwrap_or("the fleet")).collect();
    let names: Vec<&str> = step.clusters.iter().map(|cluster| cluster.name).collect();
    let who = match request.clusters {
        None => environments.join(", "),
        Some(_) if names.len() <= 2 => some_of(&names, 2),
        Some(_) => format!("{} of {}", count(names.len(), "cluster"), environments.join(", ")),
    };
    match request.mode {
        Mode::Plain | Mode::All => format!("Promote {} to {who}", step.stack),
        Mode::Ahead => format!("Promote {} to {who}, ahead of the upgrade", step.stack),
        Mode::Upgrade => {
            format!("Upgrade {who} to Kubernetes {}, with the stack {}", request.minor, step.stack)
        }
    }
}
