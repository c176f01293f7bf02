//! This module finds the promotions that could happen next.

use std::time::SystemTime;

use serde::Serialize;

use super::{Pipeline, soak};
use crate::diagnostic::Report;
use crate::fleet::history::{History, Log};
use crate::fleet::{Fleet, Minor, StackId};

/// A `Waiting` is a stack that one environment runs, and that the next has yet to get.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Waiting {
    pub kubernetes_minor: Minor,
    /// This is the revision, or the editable stack if that has not been frozen yet.
    pub stack: StackId,
    pub from: String,
    pub to: String,
    /// The stack has run this long in `from`. That is unknown without the whole git history.
    pub seconds: Option<u64>,
    pub soak_seconds: Option<u64>,
    /// A stack that was rolled back is refused by a gate.
    pub rolled_back: bool,
}

/// Returns what waits for each environment on one minor, in the order of promotion.
pub fn waiting(
    fleet: &Fleet<'_>,
    minor: Minor,
    history: Option<&dyn History>,
    now: SystemTime,
) -> Vec<Waiting> {
    let pipeline = Pipeline::new(fleet, minor);
    (1..fleet.settings.promotion.len())
        .filter_map(|stage| waiting_for(&pipeline, stage, history, now))
        .collect()
}

fn waiting_for(
    pipeline: &Pipeline<'_>,
    stage: usize,
    history: Option<&dyn History>,
    now: SystemTime,
) -> Option<Waiting> {
    let offered = pipeline.offer(stage, &mut Report::default())?;
    if !pipeline.is_behind(pipeline.pin(stage), offered) {
        return None;
    }
    let stages = &pipeline.fleet.settings.promotion;
    let source = &stages[pipeline.source_of(stage)?];
    let ran = match history {
        Some(history) if !history.is_shallow() => {
            soak::time_run(pipeline, history, &source.environment, offered, None, now).ok()
        }
        _ => None,
    };
    let is_unfrozen = pipeline.frozen_as(offered).is_some_and(|frozen| !frozen.changes.is_empty());
    Some(Waiting {
        kubernetes_minor: pipeline.minor,
        stack: if is_unfrozen { StackId::editable(pipeline.minor) } else { offered },
        from: source.environment.to_string(),
        to: stages[stage].environment.to_string(),
        // Zero means that it has not run there at all, so less than a second counts as one.
        seconds: ran.map(|ran| if ran.is_zero() { 0 } else { ran.as_secs().max(1) }),
        rolled_back: Log::read(pipeline.fleet.files).is_ok_and(|log| log.rollback_of(offered).is_some()),
        soak_seconds: source.soak.map(|soak| soak.as_secs()),
    })
}
