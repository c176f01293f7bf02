//! This module finds the stack that a rollback restores: in the log, or else in git history.

use std::ops::ControlFlow;

use super::undo::{Undo, earlier_stacks, is_environment};
use crate::diagnostic::{Report, Result};
use crate::fleet::history::{History, Holder, Log, PastFleet};
use crate::fleet::{Fleet, LayerKind, Minor, StackId};
use crate::resolve::{Cluster, pins};
use crate::rollout::promote::owner::Owner;
use crate::rollout::promote::timeline::Timeline;

/// `Past` tells what has run where.
#[derive(Clone, Copy)]
pub struct Past<'a> {
    pub fleet: &'a Fleet<'a>,
    pub log: &'a Log,
    pub history: Option<&'a dyn History>,
}

/// Returns the stack that an environment or a cluster runs on this minor, in any version of the fleet.
fn stack_of(fleet: &Fleet<'_>, holder: &Holder, minor: Minor) -> Option<StackId> {
    match holder {
        Holder::Environment(name) => pins::of_environment(fleet, Some(name), minor).map(|pin| *pin),
        Holder::Cluster(name) if fleet.has_layer(LayerKind::Cluster, name) => {
            let cluster = Cluster::load(fleet, name, &mut Report::default())?;
            if cluster.kubernetes.minor != minor {
                return None;
            }
            cluster.stack.map(|stack| *stack)
        }
        Holder::Cluster(_) | Holder::Wave(_) => None,
    }
}

impl Past<'_> {
    /// Returns the stack that ran before the step that is undone. One that was itself rolled back here is
    /// passed over.
    pub fn before(&self, undo: &Undo<'_, '_>) -> Result<Option<StackId>> {
        let timeline = &undo.timeline;
        let holder = timeline.owner.holder(self.fleet);
        let can_restore = |id: StackId| id != timeline.current() && !self.log.was_given_up(id, &holder);
        if let Some(logged) = earlier_stacks(timeline, undo.at).into_iter().find(|id| can_restore(*id)) {
            return Ok(Some(logged));
        }
        if undo.is_under_way {
            return Ok(timeline.owner.inherited(self.fleet, timeline.minor).filter(|id| can_restore(*id)));
        }
        if timeline.arrivals[0].line.is_some_and(|first| first.pin.from.is_none()) {
            return Ok(None);
        }
        // Today's editable stack is not what ran back then, so only the first environment returns to it.
        let may_restore_editable = timeline.current().revision.is_some()
            && is_environment(timeline)
            && timeline.owner.stage(self.fleet) == 0;
        let found = self.in_history(timeline, &can_restore)?;
        Ok(found.filter(|id| id.revision.is_some() || may_restore_editable))
    }

    /// Returns the latest stack that a commit gives the timeline's owner, among those that are wanted.
    pub fn in_history(
        &self,
        timeline: &Timeline<'_, '_>,
        is_wanted: &dyn Fn(StackId) -> bool,
    ) -> Result<Option<StackId>> {
        let holder = timeline.owner.holder(self.fleet);
        let mut found = None;
        let Some(history) = self.history else { return Ok(None) };
        if matches!(holder, Holder::Wave(_)) {
            return Ok(None);
        }
        history.walk(&mut |PastFleet { files, .. }| {
            found = Fleet::open(files, &mut Report::default())
                .and_then(|then| stack_of(&then, &holder, timeline.minor))
                .filter(|id| is_wanted(*id));
            if found.is_some() || !files.has_fleet() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
        Ok(found)
    }

    /// Returns whether a revision has run on the timeline's owner, or on the wave or environment that it is in.
    pub fn has_run(&self, id: StackId, timeline: &Timeline<'_, '_>) -> Result<bool> {
        let environment = Owner::Environment { stage: timeline.owner.stage(self.fleet) };
        let mut owners = timeline.owner.with_leaders(self.fleet, timeline.minor).chain([environment]);
        if id == timeline.current() || owners.any(|owner| self.log.has_run(id, &owner.holder(self.fleet))) {
            return Ok(true);
        }
        Ok(self.in_history(timeline, &|then| then == id)?.is_some())
    }
}
