//! This module restores what an environment or some clusters ran before: their whole stack, or one addon.

mod addon;
mod companions;
mod earlier;
mod last_step;
mod named;
mod undo;
mod undone_fixes;

use std::collections::{BTreeSet, HashSet};
use std::time::SystemTime;

use earlier::Past;
use undo::Timelines;

use super::owner::Owner;
use super::pin_editor::{Edits, PinEditor};
use super::timeline::Timeline;
use super::{invalid, listed_stage, no_promotion};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::history::{Action, History, MoveDetails};
use crate::fleet::{Fleet, Minor, StackId};
use crate::resolve::Cluster;
use crate::rollout::freeze::Revisions;
use crate::text::some_of;

/// A `Scope` says who is rolled back.
pub enum Scope<'a, 'f> {
    Environment(&'a str),
    /// The user named each of these, so each goes back.
    Named(Vec<&'a Cluster<'f>>),
    /// A selector chose these. If some are in a rollout under way, only those go back.
    Selected(Vec<&'a Cluster<'f>>),
}

/// A `Rollback` holds the arguments of `stackgen rollback`, and what it looks at.
pub struct Rollback<'a, 'f> {
    pub fleet: &'f Fleet<'f>,
    pub clusters: &'a [Cluster<'f>],
    pub history: Option<&'a dyn History>,
    pub now: SystemTime,
    pub scope: Scope<'a, 'f>,
    /// There is at least one, and only one if a revision is named.
    pub minors: Vec<Minor>,
    /// The user may name the revision to restore. Otherwise the log or git history says which it is.
    pub revision: Option<StackId>,
    /// If this is set, only this addon goes back.
    pub addon: Option<&'a str>,
}

/// A `RollbackPlan` holds the edits of a rollback. They have no moves if there is nothing to do.
#[derive(Default)]
pub struct RollbackPlan {
    pub edits: Edits,
    pub stages: BTreeSet<usize>,
    /// These name the hotfixes that the rollback undoes.
    pub undone_fixes: Vec<String>,
    /// Only a revision that the user named can be refused by a gate.
    pub refusals: Vec<Diagnostic>,
    pub notes: Vec<String>,
}

/// A `Restoration` gives one owner an earlier stack.
struct Restoration<'a, 'f> {
    timeline: Timeline<'a, 'f>,
    stack: StackId,
    /// This is the revision to go back to. `stack` is a new one if only an addon is taken from it, or if later
    /// hotfixes or overrides are added to it.
    earlier: StackId,
    details: MoveDetails,
}

impl<'a, 'f> Rollback<'a, 'f> {
    pub fn plan(&self) -> Result<RollbackPlan> {
        let mut revisions = Revisions::new(self.fleet);
        let mut plan = RollbackPlan::default();
        let mut restorations = match (self.addon, self.revision) {
            (Some(addon), _) => self.of_addon(addon, &mut revisions, &mut plan)?,
            (None, Some(named)) => self.to_named(named, &mut revisions, &mut plan)?,
            (None, None) => self.of_last_step(&mut revisions, &mut plan)?,
        };
        restorations.sort_by_key(|restoration| match restoration.timeline.owner {
            Owner::Environment { .. } => 0,
            Owner::Wave { .. } => 1,
            Owner::Cluster(_) => 2,
        });
        self.report_undone_fixes(&restorations, &mut plan)?;
        let mut pins = PinEditor::new(self.fleet, self.clusters, Action::Rollback)?;
        pins.add_changes(revisions.changes());
        for Restoration { timeline, stack, details, .. } in restorations {
            plan.stages.insert(timeline.owner.stage(self.fleet));
            let details = MoveDetails { base: revisions.base_of(stack), ..details };
            pins.pin(timeline.owner, timeline.minor, stack, details)?;
        }
        Ok(RollbackPlan { edits: pins.finish()?, ..plan })
    }

    fn past(&self) -> Result<Past<'_>> {
        Ok(Past { fleet: self.fleet, log: self.fleet.log()?, history: self.history })
    }

    fn timelines(&self, minor: Minor) -> Result<Timelines<'a, 'f>> {
        Ok(Timelines { fleet: self.fleet, log: self.fleet.log()?, clusters: self.clusters, minor })
    }

    fn stage(&self, environment: &str) -> Result<usize> {
        if self.fleet.settings.promotion.is_empty() {
            return Err(no_promotion(self.fleet, self.first_minor()));
        }
        listed_stage(self.fleet, environment)
    }

    fn first_minor(&self) -> Minor {
        self.minors[0]
    }

    fn timelines_in_scope(&self, minor: Minor) -> Result<Vec<Timeline<'a, 'f>>> {
        let timelines = self.timelines(minor)?;
        Ok(match &self.scope {
            Scope::Environment(name) => timelines.of_stage(self.stage(name)?),
            Scope::Named(clusters) | Scope::Selected(clusters) => {
                clusters.iter().flat_map(|&cluster| timelines.of(Owner::Cluster(cluster))).collect()
            }
        })
    }

    /// Returns the timelines in the scope. Of an environment's, those that have no pin are left out.
    fn pinned_timelines(&self) -> Result<Vec<Timeline<'a, 'f>>> {
        let mut found = Vec::new();
        for &minor in &self.minors {
            found.extend(self.timelines_in_scope(minor)?);
        }
        if matches!(self.scope, Scope::Environment(_)) {
            let timelines = self.timelines(self.first_minor())?;
            found.retain(|timeline| timelines.is_pinned(timeline));
        }
        Ok(each_once(self.fleet, found, |timeline| timeline))
    }

    /// Returns the waves and clusters with a past of their own that go back only because `leader` does.
    fn followers(
        &self,
        leader: &Timeline<'a, 'f>,
        restorations: &[Restoration<'a, 'f>],
    ) -> Result<Vec<Timeline<'a, 'f>>> {
        if matches!(leader.owner, Owner::Cluster(_)) {
            return Ok(Vec::new());
        }
        let timelines = self.timelines(leader.minor)?;
        let restored: HashSet<_> =
            restorations.iter().map(|restoration| restoration.timeline.owner.holder(self.fleet)).collect();
        let mut followers = timelines.of_stage(leader.owner.stage(self.fleet));
        followers.retain(|timeline| {
            !restored.contains(&timeline.owner.holder(self.fleet))
                && !timelines.is_pinned(timeline)
                && timeline.current() == leader.current()
        });
        Ok(followers)
    }

    /// Names the minors that could go back and do not, in case they got the same trouble by another command.
    fn note_spared(&self, candidates: Vec<Minor>, going_back: &[&Timeline<'_, '_>], plan: &mut RollbackPlan) {
        let mut spared = BTreeSet::from_iter(candidates);
        for timeline in going_back {
            spared.remove(&timeline.minor);
            spared.remove(&timeline.current().minor);
        }
        if self.minors.len() > 1 {
            plan.notes.extend(spared.into_iter().map(|minor| {
                format!("{minor} was promoted separately, and stays: to roll it back too, name it in place of --every-minor")
            }));
        }
    }

    /// Returns a revision from before `promoteOverrides` with the overrides that run now. By itself it would read
    /// the editable ones, and so bring every edit that is waiting.
    fn with_present_overrides(
        &self,
        earlier: StackId,
        timeline: &Timeline<'_, '_>,
        revisions: &mut Revisions<'_>,
    ) -> Result<StackId> {
        // A revision that cannot be read is for the validate gate to report, or is the one that is being left.
        let (Ok(old), Ok(present)) = (revisions.contents(earlier), revisions.contents(timeline.current()))
        else {
            return Ok(earlier);
        };
        if old.has_overrides() || !present.has_overrides() {
            return Ok(earlier);
        }
        revisions.derive(earlier, old.with_overrides_of(&present))
    }

    /// Refuses a rollback that restores nothing, or that leaves out a cluster which the user named.
    fn require_all(
        &self,
        restorations: &[Restoration<'_, '_>],
        lacking: impl Fn(StackId) -> String,
    ) -> Result<()> {
        let is_restored = |owner: &Owner<'_, '_>| {
            let holder = owner.holder(self.fleet);
            restorations.iter().any(|restoration| restoration.timeline.owner.holder(self.fleet) == holder)
        };
        let left = match &self.scope {
            Scope::Named(clusters) => {
                clusters.iter().map(|&cluster| Owner::Cluster(cluster)).find(|owner| !is_restored(owner))
            }
            _ if !restorations.is_empty() => None,
            Scope::Environment(name) => Some(Owner::Environment { stage: self.stage(name)? }),
            Scope::Selected(clusters) => clusters.first().map(|&cluster| Owner::Cluster(cluster)),
        };
        let Some(owner) = left else { return Ok(()) };
        let holder = owner.holder(self.fleet);
        let mut running = Vec::new();
        for &minor in &self.minors {
            running.extend(self.timelines(minor)?.of(owner).iter().map(Timeline::current));
        }
        let Some(&current) = running.first() else {
            let message = format!("{holder} runs no stack of {}", some_of(&self.minors, 3));
            return Err(invalid(message, "see what it runs with `stackgen status`"));
        };
        if current.revision.is_none() {
            let message = format!("{holder} runs the editable stack of {}", current.minor);
            return Err(invalid(message, "undo the edit, or pin a revision with --revision"));
        }
        if let Some(addon) = self.addon
            && Revisions::new(self.fleet).contents(current)?.names_of(addon)?.is_empty()
        {
            let help = format!(
                "see its addons with `stackgen status`, or read stacks/revisions/{current}/stack.yaml"
            );
            return Err(
                Diagnostic::new(Code::UnknownAddon, format!("{current} has no addon `{addon}`")).help(help)
            );
        }
        let mut help = "name a revision with --revision".to_owned();
        if self.history.is_some_and(History::is_shallow) {
            help += "; this clone is shallow, so `git fetch --unshallow` may find one";
        }
        Err(invalid(format!("nothing is known to have run in {holder} {}", lacking(current)), help))
    }
}

/// Drops repeats. What has moved ahead is found under both its own minor and its stack's.
fn each_once<'a, 'f: 'a, T>(
    fleet: &Fleet<'_>,
    mut items: Vec<T>,
    timeline: fn(&T) -> &Timeline<'a, 'f>,
) -> Vec<T> {
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert((timeline(item).owner.holder(fleet), timeline(item).minor)));
    items
}
