//! `stackgen promote`.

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
use crate::rollout::promote::gates::Gates;
use crate::rollout::promote::health::{self, Health};
use crate::rollout::promote::leftovers::Behind;
use crate::rollout::promote::{Edits, Mode, Pipeline, Request, Step, choose, stage_name, stage_of};
use crate::text::{count, some_of};
use crate::worktree::WorkTree;
use crate::yaml::Text;

pub struct Promotion {
    pub minor: Minor,
    pub mode: Mode,
    pub to: Option<String>,
    pub revision: Option<StackId>,
    pub canaries: Selection,
    pub health: Option<Health>,
    pub force: bool,
}

pub fn promote(
    tree: &WorkTree,
    promotion: &Promotion,
    options: ChangeOptions,
    report: &mut Report,
) -> Option<Moved> {
    let session = Session::begin(tree, options, report)?;
    let fleet = Fleet::open(tree, report)?;
    let (clusters, log) = (all_clusters(&fleet, Needed::All, report)?, report.check(Log::read(tree))?);
    let is_this_step = |made: &&Move| made.action == Action::Promote && made.to.minor == promotion.minor;
    if promotion.to.is_none() && session.moves_of_killed_command(&log).iter().any(is_this_step) {
        return Some(Moved::default());
    }
    let canaries = (!promotion.canaries.is_everything()).then(|| names(&fleet, &promotion.canaries, report));
    let request = Request {
        minor: promotion.minor,
        mode: promotion.mode,
        to: promotion.to.as_deref(),
        revision: promotion.revision,
        clusters: canaries.as_deref(),
        names_each: !promotion.canaries.clusters.is_empty(),
    };
    let pipeline = Pipeline::new(&fleet, promotion.minor);
    let step = (!report.has_errors()).then(|| choose(&pipeline, &request, &clusters, report)).flatten();
    let Some(step) = step else {
        report.extend(pipeline.warn_of_pinned_start().filter(|_| !report.has_errors()));
        return (!report.has_errors()).then(Moved::default);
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
    let pass_gates = |reached: &[&Cluster<'_>], report: &mut Report| {
        let mut refusals = gates.refusals();
        refusals.extend(gates.bystanders(reached));
        refusals.extend(
            promotion.health.as_ref().and_then(|health| health::refuse(&health_faults::find(&gates, health))),
        );
        if promotion.force {
            return refusals.iter().map(|refusal| refusal.headline()).collect();
        }
        report.extend(refusals);
        Vec::new()
    };
    let verb = match request.mode {
        Mode::Upgrade => "upgrade",
        Mode::Ahead => "ahead",
        Mode::Plain | Mode::All => "promote",
    };
    let environments = step.stages.iter().filter_map(|stage| stage_name(&fleet, *stage));
    let named = canaries.iter().flatten().flat_map(|name| ["cluster", name]);
    let names = environments.chain(named).map(str::to_owned);
    let topic = [verb.to_owned(), request.minor.to_string()].into_iter().chain(names).collect();
    let is_from_editable = request.revision.is_none()
        && step.stages.first().is_some_and(|stage| *stage > 0 && pipeline.follows_editable(*stage));
    let is_new = !fleet.has_layer(LayerKind::Revision, &step.stack.to_string());
    let frozen = (is_from_editable || is_new).then(|| pipeline.frozen_as(step.stack)).flatten();
    let change = PinChange {
        title: title(&fleet, &request, &step),
        topic,
        frozen,
        stages: &step.stages,
        stack: step.stack,
        edits,
        needed: Needed::All,
    };
    let mut moved = change.carry_out(&session, &fleet, &clusters, pass_gates, report)?;
    let upgraded =
        step.clusters.iter().filter(|_| request.mode == Mode::Upgrade).map(|cluster| cluster.name.to_owned());
    let is_later = |cluster: &&Cluster<'_>| {
        canaries.iter().flatten().any(|name| *name == cluster.name)
            && stage_of(&fleet, cluster) > step.stages.last().copied()
    };
    let later: Vec<Text> = clusters.iter().filter(is_later).map(|cluster| cluster.name.into()).collect();
    moved.behind.extend(
        (!later.is_empty())
            .then(|| Behind { reason: "its environment's turn comes later".to_owned(), clusters: later }),
    );
    Some(Moved { upgraded: upgraded.collect(), ..moved })
}

/// Only what is wrong with the selection itself is reported.
fn names<'f>(fleet: &'f Fleet<'f>, selection: &'f Selection, report: &mut Report) -> Vec<&'f str> {
    map_clusters(fleet, selection, report, |cluster, own| {
        *own = Report::default();
        Some(cluster.name)
    })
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
