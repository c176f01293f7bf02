//! This module restores the revision that the user names, and holds it to the gates that it could get around.

use super::undo::is_environment;
use super::{Restoration, Rollback, RollbackPlan, Scope};
use crate::diagnostic::Result;
use crate::fleet::StackId;
use crate::fleet::history::MoveDetails;
use crate::rollout::freeze::Revisions;
use crate::rollout::promote::gates::Gates;
use crate::rollout::promote::owner::Owner;
use crate::rollout::promote::sources::Sources;
use crate::rollout::promote::timeline::Timeline;
use crate::rollout::promote::{Pipeline, Request, Step, check_revision, invalid};

impl<'a, 'f> Rollback<'a, 'f> {
    pub(super) fn to_named(
        &self,
        named: StackId,
        revisions: &mut Revisions<'_>,
        plan: &mut RollbackPlan,
    ) -> Result<Vec<Restoration<'a, 'f>>> {
        let minor = self.first_minor();
        let timelines = self.timelines(minor)?;
        let mut chosen = self.pinned_timelines()?;
        check_revision(self.fleet, named, minor)?;
        if let Scope::Environment(name) = self.scope {
            // Clusters that are ahead on another revision, and those that are held back, stay as they are.
            let current = Owner::Environment { stage: self.stage(name)? }.stack(self.fleet, minor);
            chosen.retain(|timeline| {
                let is_shared =
                    is_environment(timeline) && current.is_none_or(|current| current == timeline.current());
                is_shared || timelines.is_under_way(timeline)
            });
        }
        let mut restorations = Vec::new();
        for timeline in chosen {
            self.check_named(named, &timeline, plan)?;
            let stack = self.with_present_overrides(named, &timeline, revisions)?;
            let details = MoveDetails::default();
            restorations.push(Restoration { timeline, stack, earlier: named, details });
        }
        self.require_all(&restorations, |current| format!("before {current}"))?;
        Ok(restorations)
    }

    /// Holds a `--revision` to the gates that it would otherwise get around. A newer one is a promotion, and
    /// so is one that never ran here.
    pub(super) fn check_named(
        &self,
        named: StackId,
        timeline: &Timeline<'a, 'f>,
        plan: &mut RollbackPlan,
    ) -> Result<()> {
        let log = self.fleet.log()?;
        let holder = timeline.owner.holder(self.fleet);
        let current = timeline.current();
        if current.revision.is_some() && named.minor == current.minor && log.rank(named) > log.rank(current) {
            return Err(invalid(
                format!("{named} is newer than {current}, which {holder} runs"),
                "use `stackgen promote --revision`, which has the gates",
            ));
        }
        if self.past()?.has_run(named, timeline)? {
            return Ok(());
        }
        if let Some((elsewhere, line)) = log.rollback_of(named) {
            let message = format!("{named} never ran in {holder}, and was rolled back in {elsewhere}");
            let help = "leave out --revision to restore what ran there, or use `stackgen promote --revision --force`";
            return Err(invalid(message, help).at(line));
        }
        let pipeline = Pipeline::new(self.fleet, named.minor);
        let request = Request { revision: Some(named), ..Request::plain(named.minor) };
        let stage = timeline.owner.stage(self.fleet);
        let mut step = Step::new(vec![stage], named, Vec::new());
        step.movers = match timeline.owner {
            Owner::Cluster(cluster) => vec![cluster],
            _ => self.clusters.iter().filter(|cluster| cluster.stage == Some(stage)).collect(),
        };
        let sources =
            Sources { pipeline: &pipeline, request: &request, step: &step, clusters: self.clusters };
        for refusal in (Gates { sources, history: self.history, now: self.now }).order_and_soak().refusals {
            if plan.refusals.iter().all(|known| known.message != refusal.message) {
                plan.refusals.push(refusal);
            }
        }
        Ok(())
    }
}
