//! This module takes one addon back, and leaves the rest of the stack as it is.

use super::companions::Companions;
use super::{Restoration, Rollback, RollbackPlan, Scope};
use crate::diagnostic::Result;
use crate::fleet::StackId;
use crate::fleet::history::MoveDetails;
use crate::rollout::freeze::{Contents, Revisions};
use crate::rollout::promote::check_revision;
use crate::rollout::promote::timeline::{Arrival, Timeline};

impl<'a, 'f> Rollback<'a, 'f> {
    pub(super) fn of_addon(
        &self,
        written: &str,
        revisions: &mut Revisions<'_>,
        plan: &mut RollbackPlan,
    ) -> Result<Vec<Restoration<'a, 'f>>> {
        if let Some(named) = self.revision {
            check_revision(self.fleet, named, self.first_minor())?;
        }
        let mut restorations = Vec::new();
        for timeline in self.going_back(written, revisions, plan)? {
            let source = match self.revision {
                Some(named) => {
                    self.check_named(named, &timeline, plan)?;
                    Some(named)
                }
                None => self.before_addon_changed(written, &timeline, revisions)?,
            };
            let Some(source) = source else { continue };
            let current = timeline.current();
            let contents = revisions.contents(current)?;
            let addon = contents.names_of(written)?.into_iter().next().unwrap_or(written.into());
            let stack =
                revisions.derive(current, contents.with_addon_of(&revisions.contents(source)?, written)?)?;
            let details = MoveDetails { addon: Some(addon), ..MoveDetails::default() };
            restorations.push(Restoration { timeline, stack, earlier: source, details });
        }
        self.require_all(&restorations, |current| format!("with another `{written}` than {current} has"))?;
        Ok(restorations)
    }

    /// Returns the timelines that the last change of the addon reached.
    fn going_back(
        &self,
        addon: &str,
        revisions: &Revisions<'_>,
        plan: &mut RollbackPlan,
    ) -> Result<Vec<Timeline<'a, 'f>>> {
        let mut chosen = self.pinned_timelines()?;
        chosen.retain(|timeline| timeline.current().revision.is_some());
        if matches!(self.scope, Scope::Named(_)) {
            return Ok(chosen);
        }
        let change = |timeline: &Timeline<'a, 'f>| self.last_change(addon, timeline, revisions);
        let newest =
            |timelines: &[Timeline<'a, 'f>]| timelines.iter().filter_map(change).max_by_key(Arrival::age);
        if self.revision.is_none()
            && let Some(hotfix) = newest(&chosen).filter(Arrival::is_fix)
        {
            let is_same_hotfix =
                |own: Arrival<'_>| own.fixes().iter().any(|fix| hotfix.fixes().contains(fix));
            chosen.retain(|timeline| change(timeline).is_some_and(is_same_hotfix));
            return Ok(chosen);
        }
        let (mut early, mut settled) = self.split_early(addon, chosen, revisions)?;
        if self.minors.len() == 1 {
            return Ok(if early.is_empty() { settled } else { early });
        }
        let changed = settled.iter().filter(|timeline| change(timeline).is_some());
        let candidates = changed.map(|timeline| timeline.current().minor).collect();
        let log = self.fleet.log()?;
        if !early.is_empty() {
            let companions = Companions::of(log, early.iter().filter_map(change).map(|own| own.original()));
            settled.retain(|timeline| {
                early.iter().all(|other| other.current().minor != timeline.current().minor)
                    && change(timeline).is_some_and(|own| companions.includes(own.original()))
            });
        } else if let Some(last) = newest(&settled) {
            let companions = Companions::of(log, [last.original()]);
            settled.retain(|timeline| {
                timeline.current().minor == last.stack.minor
                    || change(timeline).is_some_and(|own| companions.may_include(own.original()))
            });
        }
        early.extend(settled);
        self.note_spared(candidates, &Vec::from_iter(&early), plan);
        Ok(early)
    }

    /// Returns the timelines to which a rollout under way brought a change of the addon, and then those that have
    /// it as their environment does.
    fn split_early(
        &self,
        addon: &str,
        chosen: Vec<Timeline<'a, 'f>>,
        revisions: &Revisions<'_>,
    ) -> Result<(Vec<Timeline<'a, 'f>>, Vec<Timeline<'a, 'f>>)> {
        let timelines = self.timelines(self.first_minor())?;
        let mut early = Vec::new();
        let mut alike = Vec::new();
        let mut others = Vec::new();
        for timeline in chosen {
            let shared = timelines.environment_of(&timeline).map(|environment| environment.current());
            let is_alike = match shared.filter(|shared| shared.revision.is_some()) {
                Some(shared) => revisions
                    .contents(timeline.current())?
                    .has_addon_as(&revisions.contents(shared)?, addon)?,
                None => false,
            };
            if is_alike {
                alike.push(timeline);
            } else if timelines.is_under_way(&timeline) {
                early.push(timeline);
            } else {
                others.push(timeline);
            }
        }
        if matches!(self.scope, Scope::Selected(_)) {
            alike.extend(others);
        }
        Ok((early, alike))
    }

    /// Returns the arrival that last changed the addon, if the log has one.
    fn last_change(
        &self,
        addon: &str,
        timeline: &Timeline<'a, 'f>,
        revisions: &Revisions<'_>,
    ) -> Option<Arrival<'a>> {
        // A revision that cannot be read is reported only if it is needed to go back.
        let unwanted = self.unwanted(addon, timeline, revisions).ok()?;
        let before = last_unlike(addon, timeline, &unwanted, revisions).ok()??;
        Some(timeline.arrivals[before + 1])
    }

    /// Returns the latest revision on a timeline that has the addon otherwise than it is now, and not as it was
    /// when it was taken back before.
    fn before_addon_changed(
        &self,
        addon: &str,
        timeline: &Timeline<'_, '_>,
        revisions: &Revisions<'_>,
    ) -> Result<Option<StackId>> {
        let unwanted = self.unwanted(addon, timeline, revisions)?;
        if let Some(at) = last_unlike(addon, timeline, &unwanted, revisions)? {
            return Ok(Some(timeline.arrivals[at].stack));
        }
        if timeline.arrivals[0].line.is_some() {
            return Ok(None);
        }
        self.past()?.in_history(timeline, &|id| is_unlike(addon, id, &unwanted, revisions).unwrap_or(false))
    }

    /// Returns the present revision, and those from which the addon was taken back before.
    fn unwanted(
        &self,
        addon: &str,
        timeline: &Timeline<'_, '_>,
        revisions: &Revisions<'_>,
    ) -> Result<Vec<Contents>> {
        let present = revisions.contents(timeline.current())?;
        let names = present.names_of(addon)?;
        let holders = timeline.owner.holders(self.fleet, timeline.minor);
        let mut unwanted = vec![present];
        for line in self.fleet.log()?.lines().iter().filter(|line| holders.contains(&line.pin.holder)) {
            if line.pin.minor == timeline.minor
                && line.details.addon.as_ref().is_some_and(|taken| names.contains(taken))
                && let Some(from) = line.pin.from
            {
                unwanted.extend(revisions.contents(from).ok());
            }
        }
        Ok(unwanted)
    }
}

/// Returns the position of the last earlier arrival that has the addon as none of `unwanted` does.
fn last_unlike(
    addon: &str,
    timeline: &Timeline<'_, '_>,
    unwanted: &[Contents],
    revisions: &Revisions<'_>,
) -> Result<Option<usize>> {
    for at in (0..timeline.arrivals.len() - 1).rev() {
        if is_unlike(addon, timeline.arrivals[at].stack, unwanted, revisions)? {
            return Ok(Some(at));
        }
    }
    Ok(None)
}

fn is_unlike(addon: &str, id: StackId, unwanted: &[Contents], revisions: &Revisions<'_>) -> Result<bool> {
    if id.revision.is_none() {
        return Ok(false);
    }
    let contents = revisions.contents(id)?;
    for other in unwanted {
        if other.has_addon_as(&contents, addon)? {
            return Ok(false);
        }
    }
    Ok(true)
}
