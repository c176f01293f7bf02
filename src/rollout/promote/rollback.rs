//! This module restores the stack that an environment or a cluster ran before.

use std::ops::ControlFlow;

use super::pin_editor::{Edits, PinEditor};
use super::{check_revision, invalid, listed_stage, no_promotion, stage_name};
use crate::diagnostic::{Code, Diagnostic, Report, Result};
use crate::fleet::history::{Action, History, Holder, Log};
use crate::fleet::{Fleet, LayerKind, Minor, StackId};
use crate::resolve::{Cluster, pins};
use crate::text::did_you_mean;

/// A `Rollback` takes one environment or cluster, the `holder` of a pin, back to an earlier stack.
pub struct Rollback<'a, 'f> {
    pub fleet: &'f Fleet<'f>,
    pub clusters: &'a [Cluster<'f>],
    pub log: &'a Log,
    pub history: Option<&'a dyn History>,
    pub holder: &'a Holder,
    pub minor: Minor,
    /// The user may name the revision to restore. Otherwise the log or git history says which it is.
    pub revision: Option<StackId>,
}

/// Returns the stack that `holder` runs on clusters of this minor.
fn stack_of(fleet: &Fleet<'_>, holder: &Holder, minor: Minor) -> Option<StackId> {
    match holder {
        Holder::Environment(name) => pins::of_environment(fleet, Some(name), minor).map(|pin| *pin),
        Holder::Cluster(name) => {
            if !fleet.has_layer(LayerKind::Cluster, name) {
                return None;
            }
            let cluster = Cluster::load(fleet, name, &mut Report::default())?;
            if cluster.kubernetes.minor != minor {
                return None;
            }
            cluster.stack.map(|stack| *stack)
        }
    }
}

impl<'f> Rollback<'_, 'f> {
    /// Returns the stage in which the rollback happens, and its edits. These have no moves if there is
    /// nothing to do.
    pub fn edits(&self) -> Result<(usize, Edits)> {
        let fleet = self.fleet;
        let cluster = self.cluster()?;
        let stage = match cluster {
            Some(cluster) => cluster.stage.unwrap_or(0),
            None if fleet.settings.promotion.is_empty() => return Err(no_promotion(fleet, self.minor)),
            None => listed_stage(fleet, &self.holder.to_string())?,
        };
        if let Some(id) = self.revision {
            check_revision(fleet, id, self.minor)?;
        }
        let mut pins = PinEditor::new(fleet, self.clusters, Action::Rollback);
        let mut has_earlier = false;
        for minor in self.cluster_minors() {
            let Some(current) = stack_of(fleet, self.holder, minor) else { continue };
            let earlier = if let Some(named) = self.revision {
                self.check_named_revision(named, current, stage)?;
                named
            } else if let Some(found) = self.earlier(cluster, minor, current)? {
                found
            } else {
                continue;
            };
            has_earlier = true;
            match cluster {
                Some(cluster) => pins.pin_cluster(cluster, minor, earlier)?,
                None => pins.pin_environments(&[stage], minor, earlier)?,
            }
        }
        if has_earlier { Ok((stage, pins.finish()?)) } else { Err(self.nothing_earlier()) }
    }

    /// Returns the requested minor, and the one before if its clusters have moved ahead to this minor's
    /// stack.
    fn cluster_minors(&self) -> Vec<Minor> {
        let mut minors = vec![self.minor];
        if let Some(previous) = self.minor.previous()
            && stack_of(self.fleet, self.holder, previous).is_some_and(|stack| stack.minor == self.minor)
        {
            minors.push(previous);
        }
        minors
    }

    /// Refuses a `--revision` that would be a promotion past the gates: a newer one, or one that never
    /// ran here and was rolled back elsewhere.
    fn check_named_revision(&self, named: StackId, current: StackId, stage: usize) -> Result<()> {
        let holder = self.holder;
        let are_comparable =
            named.revision.is_some() && current.revision.is_some() && named.minor == current.minor;
        if are_comparable && named > current {
            return Err(invalid(
                format!("{named} is newer than {current}, which {holder} runs"),
                "use `stackgen promote --revision`, which has the gates",
            ));
        }
        let environment = Holder::Environment(stage_name(self.fleet, stage).unwrap_or_default().into());
        let has_run =
            named == current || self.log.has_run(named, holder) || self.log.has_run(named, &environment);
        if !has_run && let Some((elsewhere, line)) = self.log.rollback_of(named) {
            let message = format!("{named} never ran in {holder}, and was rolled back in {elsewhere}");
            let help = "leave out --revision to restore what ran there, or use \
                 `stackgen promote --revision --force`";
            return Err(invalid(message, help).at(line));
        }
        Ok(())
    }

    /// Returns the cluster to roll back, or `None` if the holder is an environment.
    fn cluster(&self) -> Result<Option<&Cluster<'f>>> {
        let Holder::Cluster(name) = self.holder else { return Ok(None) };
        if let Some(cluster) = self.clusters.iter().find(|cluster| cluster.name == name) {
            return Ok(Some(cluster));
        }
        let known = self.clusters.iter().map(|cluster| cluster.name);
        let help = did_you_mean(name, known, "a cluster is named by its file in clusters/");
        Err(Diagnostic::new(Code::UnknownCluster, format!("unknown cluster `{name}`")).help(help))
    }

    /// Returns the stack that ran before `current`. The log says which, and for a pin that was set by hand,
    /// git history does.
    fn earlier(
        &self,
        cluster: Option<&Cluster<'_>>,
        minor: Minor,
        current: StackId,
    ) -> Result<Option<StackId>> {
        let environment = cluster
            .and_then(|cluster| Some(Holder::Environment(stage_name(self.fleet, cluster.stage?)?.into())));
        let has_own_pin = cluster.is_none_or(|cluster| cluster.own.pin(minor).is_some());
        let promotion_of = |id: StackId| {
            if has_own_pin && let Some(own) = self.log.promotion_of(id, self.holder, minor) {
                return Some(own);
            }
            self.log.promotion_of(id, environment.as_ref()?, minor)
        };
        if promotion_of(current).is_none() {
            return self.earlier_in_history(minor, current);
        }
        // The search has a limit, since a log in which a revision returns goes in a circle.
        let limit = self.log.stacks().count() + 1;
        let predecessors = std::iter::successors(Some(current), |id| promotion_of(*id)?.from);
        Ok(predecessors.take(limit).find(|id| self.can_restore(*id, current)))
    }

    /// Returns whether `id` can replace `current`. A stack that was itself rolled back here cannot.
    fn can_restore(&self, id: StackId, current: StackId) -> bool {
        id != current && !self.log.was_given_up(id, self.holder)
    }

    fn earlier_in_history(&self, minor: Minor, current: StackId) -> Result<Option<StackId>> {
        let Some(history) = self.history else { return Ok(None) };
        let mut found = None;
        history.walk(&mut |_, files| {
            found = Fleet::open(files, &mut Report::default())
                .and_then(|then| stack_of(&then, self.holder, minor))
                .filter(|id| self.can_restore(*id, current));
            if found.is_some() || !files.has_fleet() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
        // Today's editable stack is not what ran back then, so only the first environment returns to it.
        let is_first_environment = self.fleet.settings.stage_of(&self.holder.to_string()) == Some(0);
        let may_restore_editable = current.revision.is_some() && is_first_environment;
        Ok(found.filter(|id| id.revision.is_some() || may_restore_editable))
    }
    fn nothing_earlier(&self) -> Diagnostic {
        let Self { holder, minor, .. } = *self;
        let shallow = if self.history.is_some_and(History::is_shallow) {
            "; this clone is shallow, so `git fetch --unshallow` may find one"
        } else {
            ""
        };
        match stack_of(self.fleet, holder, minor) {
            None => invalid(
                format!("{holder} runs no stack of {minor}"),
                "see what it runs with `stackgen status`",
            ),
            Some(StackId { revision: None, .. }) => invalid(
                format!("{holder} runs the editable stack of {minor}"),
                "undo the edit, or pin a revision with --revision",
            ),
            Some(current) => invalid(
                format!("nothing is known to have run in {holder} before {current}"),
                format!("name a revision with --revision{shallow}"),
            ),
        }
    }
}
