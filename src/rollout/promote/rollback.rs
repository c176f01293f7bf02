//! Restores the stack that ran before.

use std::ops::ControlFlow;

use super::pin_editor::{Edits, PinEditor};
use super::{check_revision, invalid, listed_stage, no_promotion, stage_name};
use crate::diagnostic::{Code, Diagnostic, Report, Result};
use crate::fleet::history::{Action, History, Holder, Log};
use crate::fleet::{Fleet, LayerKind, Minor, StackId};
use crate::resolve::{Cluster, pins};
use crate::text::did_you_mean;

pub struct Rollback<'a, 'f> {
    pub fleet: &'f Fleet<'f>,
    pub clusters: &'a [Cluster<'f>],
    pub log: &'a Log,
    pub history: Option<&'a dyn History>,
    pub holder: &'a Holder,
    pub minor: Minor,
    pub revision: Option<StackId>,
}

/// What `holder` runs on clusters of this minor.
fn stack_of(fleet: &Fleet<'_>, holder: &Holder, minor: Minor) -> Option<StackId> {
    match holder {
        Holder::Environment(name) => pins::of_environment(fleet, Some(name), minor).map(|pin| *pin),
        Holder::Cluster(name) => {
            let cluster = fleet
                .has_layer(LayerKind::Cluster, name)
                .then(|| Cluster::load(fleet, name, &mut Report::default()))??;
            cluster.stack.filter(|_| cluster.kubernetes.minor == minor).map(|stack| *stack)
        }
    }
}

impl<'f> Rollback<'_, 'f> {
    /// With the stage in which it happens. No moves mean that there is nothing to do.
    pub fn edits(&self) -> Result<(usize, Edits)> {
        let (fleet, holder) = (self.fleet, self.holder);
        let cluster = self.cluster()?;
        if cluster.is_none() && fleet.settings.promotion.is_empty() {
            return Err(no_promotion(fleet, self.minor));
        }
        let stage = cluster.map_or_else(
            || listed_stage(fleet, &holder.to_string()),
            |cluster| Ok(cluster.stage.unwrap_or(0)),
        )?;
        self.revision.iter().try_for_each(|id| check_revision(fleet, *id, self.minor))?;
        // The minor's stack may also run on clusters of the minor before, which have moved ahead.
        let ahead = self.minor.previous().filter(|earlier| {
            stack_of(fleet, holder, *earlier).is_some_and(|stack| stack.minor == self.minor)
        });
        let (mut pins, mut has_earlier) = (PinEditor::new(fleet, self.clusters, Action::Rollback), false);
        for minor in [self.minor].into_iter().chain(ahead) {
            let Some(current) = stack_of(fleet, holder, minor) else { continue };
            let Some(earlier) =
                self.revision.map_or_else(|| self.earlier(cluster, minor, current), |id| Ok(Some(id)))?
            else {
                continue;
            };
            if earlier.revision.is_some()
                && earlier.minor == current.minor
                && current.revision.is_some()
                && earlier > current
                && self.revision.is_some()
            {
                return Err(invalid(
                    format!("{earlier} is newer than {current}, which {holder} runs"),
                    "use `stackgen promote --revision`, which has the gates",
                ));
            }
            let environment = Holder::Environment(stage_name(fleet, stage).unwrap_or_default().into());
            let has_run = earlier == current
                || [holder, &environment].iter().any(|holder| self.log.has_run(earlier, holder));
            if let Some((elsewhere, line)) =
                self.log.rollback_of(earlier).filter(|_| !has_run && self.revision.is_some())
            {
                let message = format!("{earlier} never ran in {holder}, and was rolled back in {elsewhere}");
                return Err(invalid(message, "leave out --revision to restore what ran there, or use `stackgen promote --revision --force`").at(line));
            }
            has_earlier = true;
            match cluster {
                Some(cluster) => pins.pin_cluster(cluster, minor, earlier)?,
                None => pins.pin_environments(&[stage], minor, earlier)?,
            }
        }
        if has_earlier { Ok((stage, pins.finish()?)) } else { Err(self.nothing_earlier()) }
    }

    fn cluster(&self) -> Result<Option<&Cluster<'f>>> {
        let Holder::Cluster(name) = self.holder else { return Ok(None) };
        self.clusters.iter().find(|cluster| cluster.name == name).map(Some).ok_or_else(|| {
            let help = did_you_mean(
                name,
                self.clusters.iter().map(|cluster| cluster.name),
                "a cluster is named by its file in clusters/",
            );
            Diagnostic::new(Code::UnknownCluster, format!("unknown cluster `{name}`")).help(help)
        })
    }

    /// From the log, or for a pin that was set by hand, from git. What was itself rolled back here is passed over.
    fn earlier(
        &self,
        cluster: Option<&Cluster<'_>>,
        minor: Minor,
        current: StackId,
    ) -> Result<Option<StackId>> {
        let environment = cluster
            .and_then(|cluster| Some(Holder::Environment(stage_name(self.fleet, cluster.stage?)?.into())));
        let has_own_pin = cluster.is_none_or(|cluster| cluster.own.pin(minor).is_some());
        let logged = |id: StackId| {
            let own = self.log.promotion_of(id, self.holder, minor).filter(|_| has_own_pin);
            own.or_else(|| self.log.promotion_of(id, environment.as_ref()?, minor))
        };
        let is_usable = |id: &StackId| *id != current && !self.log.was_given_up(*id, self.holder);
        if logged(current).is_some() {
            // Bounded, since a log in which a revision returns goes in a circle.
            let before = std::iter::successors(Some(current), |id| logged(*id)?.from)
                .take(self.log.stacks().count() + 1);
            return Ok(before.into_iter().find(is_usable));
        }
        let mut found = None;
        self.history.iter().try_for_each(|history| {
            history.walk(&mut |_, files| {
                found = Fleet::open(files, &mut Report::default())
                    .and_then(|then| stack_of(&then, self.holder, minor))
                    .filter(is_usable);
                if found.is_some() || !files.has_fleet() {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            })
        })?;
        // Today's editable stack is not what ran back then.
        Ok(found.filter(|id| {
            id.revision.is_some()
                || current.revision.is_some()
                    && self.fleet.settings.stage_of(&self.holder.to_string()) == Some(0)
        }))
    }

    fn nothing_earlier(&self) -> Diagnostic {
        let (holder, minor) = (self.holder, self.minor);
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
