//! One minor's stacks along `promotion`: who runs what, and who is behind whom.

use std::cell::OnceCell;
use std::time::SystemTime;

use serde::Serialize;

use super::{soak, stage_name};
use crate::diagnostic::{Code, Diagnostic, Report};
use crate::fleet::history::{History, Log};
use crate::fleet::{Fleet, Minor, StackId};
use crate::resolve::pins;
use crate::rollout::freeze::{Frozen, freeze};

pub struct Pipeline<'f> {
    pub fleet: &'f Fleet<'f>,
    pub minor: Minor,
    /// Made only when it is needed, so that a broken editable stack holds up no revision.
    frozen: OnceCell<(Option<Frozen>, Report)>,
}

impl<'f> Pipeline<'f> {
    pub fn new(fleet: &'f Fleet<'f>, minor: Minor) -> Self {
        Self { fleet, minor, frozen: OnceCell::new() }
    }

    /// The editable stack as a revision.
    pub fn frozen(&self, report: &mut Report) -> Option<&Frozen> {
        let (frozen, problems) = self.frozen.get_or_init(|| {
            let mut problems = Report::default();
            (freeze(self.fleet, self.minor, &mut problems), problems)
        });
        report.extend(problems.errors().cloned());
        frozen.as_ref()
    }

    /// The frozen editable stack, if that is `id`.
    pub fn frozen_as(&self, id: StackId) -> Option<&Frozen> {
        self.frozen(&mut Report::default()).filter(|frozen| frozen.id == id)
    }

    pub fn pin(&self, stage: usize) -> Option<StackId> {
        pins::of_environment(self.fleet, stage_name(self.fleet, stage), self.minor).map(|pin| *pin)
    }

    /// The stage that `stage` follows. One that has moved ahead to the next minor's stack is passed over.
    pub fn source_of(&self, stage: usize) -> Option<usize> {
        (0..stage).rev().find(|earlier| self.pin(*earlier).is_none_or(|pin| pin.minor == self.minor))
    }

    pub fn follows_editable(&self, stage: usize) -> bool {
        self.source_of(stage).is_none_or(|source| self.pin(source).is_some_and(|pin| pin.revision.is_none()))
    }

    /// The revision that `stage` would get from its source.
    pub fn offer(&self, stage: usize, report: &mut Report) -> Option<StackId> {
        let stack =
            self.source_of(stage).map_or(Some(StackId::editable(self.minor)), |source| self.pin(source))?;
        if stack.revision.is_some() { Some(stack) } else { self.frozen(report).map(|frozen| frozen.id) }
    }

    /// With the first environment pinned, edits of the stack go nowhere.
    pub fn warn_of_pinned_start(&self) -> Option<Diagnostic> {
        let name = stage_name(self.fleet, 0)?;
        let pin = pins::of_environment(self.fleet, Some(name), self.minor)
            .filter(|pin| pin.revision.is_some() && self.frozen_as(pin.value).is_none())?;
        let message = format!(
            "{name} is pinned to {}, so the changes in the editable stack reach no environment",
            pin.value
        );
        Some(Diagnostic::new(Code::Unreached, message).at(pin.span).help("remove the pin to try them"))
    }

    /// A higher number is ahead, as after a hotfix, unless the editable stack has gone back to the lower one.
    pub fn is_behind(&self, current: Option<StackId>, offered: StackId) -> bool {
        current.is_none_or(|current| {
            let is_comparable =
                current.minor == self.minor && current.revision.is_some() && current != offered;
            is_comparable && (current < offered || self.frozen_as(offered).is_some())
        })
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Waiting {
    pub kubernetes_minor: Minor,
    /// The editable stack, where that has no revision yet.
    pub stack: StackId,
    pub from: String,
    pub to: String,
    /// How long it has run in `from`. `None` without the whole git history.
    pub seconds: Option<u64>,
    pub soak_seconds: Option<u64>,
    /// The gate will refuse it.
    pub rolled_back: bool,
}

pub fn waiting(
    fleet: &Fleet<'_>,
    minor: Minor,
    history: Option<&dyn History>,
    now: SystemTime,
) -> Vec<Waiting> {
    let (pipeline, stages) = (Pipeline::new(fleet, minor), &fleet.settings.promotion);
    let of_stage = |stage: usize| {
        let offered = pipeline
            .offer(stage, &mut Report::default())
            .filter(|offered| pipeline.is_behind(pipeline.pin(stage), *offered))?;
        let source = &stages[pipeline.source_of(stage)?];
        let history = history.filter(|history| !history.is_shallow());
        let ran = history.and_then(|history| {
            soak::time_run(&pipeline, history, &source.environment, offered, None, now).ok()
        });
        let is_unfrozen = pipeline.frozen_as(offered).is_some_and(|frozen| !frozen.changes.is_empty());
        Some(Waiting {
            kubernetes_minor: minor,
            stack: if is_unfrozen { StackId::editable(minor) } else { offered },
            from: source.environment.to_string(),
            to: stages[stage].environment.to_string(),
            // Zero means that it has not run there at all.
            seconds: ran.map(|ran| ran.as_secs().max((!ran.is_zero()).into())),
            rolled_back: Log::read(fleet.files).is_ok_and(|log| log.rollback_of(offered).is_some()),
            soak_seconds: source.soak.map(|soak| soak.as_secs()),
        })
    };
    (1..stages.len()).filter_map(of_stage).collect()
}
