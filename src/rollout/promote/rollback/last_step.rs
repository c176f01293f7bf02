//! This module undoes the rollout under way, or else the last promotion or hotfix.

use super::companions::Companions;
use super::undo::Undo;
use super::{Restoration, Rollback, RollbackPlan, Scope, each_once};
use crate::diagnostic::Result;
use crate::fleet::history::{Action, MoveDetails};
use crate::fleet::{Minor, StackId};
use crate::rollout::freeze::Revisions;
use crate::rollout::promote::owner::Owner;
use crate::rollout::promote::{Pipeline, fixes};

impl<'a, 'f> Rollback<'a, 'f> {
    fn undos(&self, plan: &mut RollbackPlan) -> Result<Vec<Undo<'a, 'f>>> {
        let mut undos = Vec::new();
        if let Scope::Environment(name) = self.scope {
            for &minor in &self.minors {
                undos.extend(self.timelines(minor)?.undo_stage(self.stage(name)?));
            }
        } else {
            let timelines = self.timelines(self.first_minor())?;
            undos.extend(self.pinned_timelines()?.into_iter().map(|timeline| timelines.undo_one(timeline)));
        }
        if !matches!(self.scope, Scope::Named(_)) {
            undos = self.narrow_to_last_step(undos, plan)?;
        }
        Ok(each_once(self.fleet, undos, |undo| &undo.timeline))
    }

    /// Drops the minors and clusters that the last step did not reach, since they have no part in the trouble.
    fn narrow_to_last_step(
        &self,
        mut undos: Vec<Undo<'a, 'f>>,
        plan: &mut RollbackPlan,
    ) -> Result<Vec<Undo<'a, 'f>>> {
        let Some(newest) = undos.iter().max_by_key(|undo| undo.undone().age()) else { return Ok(undos) };
        let (last, last_minor) = (newest.undone(), newest.timeline.minor);
        let with_a_past = undos.iter().filter(|undo| undo.at > 0);
        let candidates: Vec<Minor> = with_a_past.map(|undo| undo.timeline.current().minor).collect();
        if undos.iter().any(|undo| undo.is_under_way) {
            undos.retain(|undo| undo.is_under_way);
            undos.extend(self.finished_alongside(&undos)?);
        } else if last.is_fix() {
            undos.retain(|undo| undo.undone().age().0 == last.age().0);
            return Ok(undos);
        } else {
            let companions = Companions::of(self.fleet.log()?, [last.original()]);
            undos.retain(|undo| {
                undo.timeline.minor == last_minor || companions.may_include(undo.undone().original())
            });
        }
        self.note_spared(candidates, &Vec::from_iter(undos.iter().map(|undo| &undo.timeline)), plan);
        Ok(undos)
    }

    /// Returns the undoing of a rollout on the other minors, where it had fewer waves and is over already.
    fn finished_alongside(&self, under_way: &[Undo<'a, 'f>]) -> Result<Vec<Undo<'a, 'f>>> {
        let companions =
            Companions::of(self.fleet.log()?, under_way.iter().map(|undo| undo.undone().original()));
        let is_under_way = |minor: Minor| {
            under_way.iter().any(|undo| [undo.timeline.minor, undo.timeline.current().minor].contains(&minor))
        };
        let mut undos = Vec::new();
        for &minor in self.minors.iter().filter(|minor| !is_under_way(**minor)) {
            let timelines = self.timelines(minor)?;
            for timeline in self.timelines_in_scope(minor)? {
                if !is_under_way(timeline.minor)
                    && companions.includes(timeline.promoted().original())
                    && timelines.shares_last_promotion(&timeline)
                {
                    undos.push(Undo { at: timeline.promoted_at(), timeline, is_under_way: false });
                }
            }
        }
        Ok(undos)
    }

    pub(super) fn of_last_step(
        &self,
        revisions: &mut Revisions<'_>,
        plan: &mut RollbackPlan,
    ) -> Result<Vec<Restoration<'a, 'f>>> {
        let mut restorations = Vec::new();
        for undo in self.undos(plan)? {
            let Some(earlier) = self.past()?.before(&undo)? else { continue };
            let undone = undo.undone();
            let mut details = MoveDetails::default();
            if undone.original() != undo.timeline.current() {
                details.undoes = Some(undone.original());
            }
            let stack = self.with_present_overrides(earlier, &undo.timeline, revisions)?;
            let stack = self.with_later_fixes(stack, &undo, revisions, &mut details)?;
            restorations.push(Restoration { timeline: undo.timeline, stack, earlier, details });
        }
        self.require_all(&restorations, |current| format!("before {current}"))?;
        let held = self.fixed_beforehand(&restorations)?;
        restorations.extend(held);
        Ok(restorations)
    }

    /// Keeps in place the clusters that a hotfix of their own gave the revision which their environment leaves.
    /// They lost their pin when it caught up, although its step did not change them.
    fn fixed_beforehand(&self, restorations: &[Restoration<'a, 'f>]) -> Result<Vec<Restoration<'a, 'f>>> {
        let mut held = Vec::new();
        for leaving in restorations.iter().map(|restoration| &restoration.timeline) {
            for timeline in self.followers(leaving, restorations)? {
                let holder = timeline.owner.holder(self.fleet);
                let is_own_fix = timeline
                    .newest()
                    .line
                    .is_some_and(|line| line.pin.action == Action::Hotfix && line.pin.holder == holder);
                if matches!(timeline.owner, Owner::Cluster(_)) && is_own_fix {
                    let stack = timeline.current();
                    held.push(Restoration {
                        timeline,
                        stack,
                        earlier: stack,
                        details: MoveDetails::default(),
                    });
                }
            }
        }
        Ok(each_once(self.fleet, held, |restoration| &restoration.timeline))
    }

    /// Returns `earlier` with the hotfixes that came after the step that is undone.
    fn with_later_fixes(
        &self,
        earlier: StackId,
        undo: &Undo<'_, '_>,
        revisions: &mut Revisions<'_>,
        details: &mut MoveDetails,
    ) -> Result<StackId> {
        let timeline = &undo.timeline;
        let pipeline = Pipeline::new(self.fleet, timeline.minor);
        let mut stack = earlier;
        for (fix, line) in fixes::standing(&pipeline, timeline.owner, timeline.minor) {
            let is_later = (line.details.step, line.position) > undo.undone().age();
            if !is_later
                || earlier.revision.is_none()
                || fixes::is_in(&pipeline, fix, line, timeline.current())? != Some(true)
            {
                continue;
            }
            let contents =
                fixes::apply(fix, &revisions.contents(stack)?, || revisions.contents(line.pin.to))?;
            let fixed = revisions.derive(stack, contents)?;
            if fixed != stack {
                details.fixes.push(fix.clone());
                stack = fixed;
            }
        }
        Ok(stack)
    }
}
