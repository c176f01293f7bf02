//! This module holds the gates that can refuse a promotion, and that `--force` passes.

use std::time::SystemTime;

use super::{Mode, Pipeline, Request, Step, soak, stage_name, stage_of};
use crate::diagnostic::{Code, Diagnostic};
use crate::fleet::history::{History, Holder, Log};
use crate::resolve::Cluster;
use crate::text::{format_duration, some_of};

/// `Gates` judges whether one step of a promotion may happen now.
pub struct Gates<'a, 'f> {
    pub pipeline: &'a Pipeline<'f>,
    pub request: &'a Request<'a>,
    pub step: &'a Step<'a, 'f>,
    pub clusters: &'a [Cluster<'f>],
    pub log: &'a Log,
    pub history: Option<&'a dyn History>,
    pub now: SystemTime,
}

/// Returns a gate's refusal, which starts with the gate's name.
pub fn refusal(code: Code, reason: String, remedy: &str) -> Diagnostic {
    let name = code.name().trim_start_matches("gate-");
    Diagnostic::new(code, format!("the {name} gate: {reason}"))
        .help(format!("{remedy}; or pass the gate with --force"))
}

impl Gates<'_, '_> {
    /// Returns the refusal of the rolled-back gate, and the first among the gates on order and soak time.
    pub fn refusals(&self) -> Vec<Diagnostic> {
        let order = match self.request.mode {
            Mode::All => self.not_a_first_revision(),
            _ => self
                .nothing_comes_before()
                .or_else(|| self.minor_skips_a_stage())
                .or_else(|| self.revision_skips_a_stage())
                .or_else(|| self.unsoaked()),
        };
        [self.rolled_back(), order].into_iter().flatten().collect()
    }

    /// Returns the stage that the revision comes from, or `None` if the revision is proven in the target
    /// already. A pin that no cluster has run yet, as `--all` leaves, proves nothing.
    fn source(&self) -> Option<usize> {
        let stage = *self.step.stages.first()?;
        let stack = self.step.stack;
        let is_proven = self.pipeline.pin(stage) == Some(stack)
            && self.clusters_in(stage).any(|cluster| cluster.stack.is_some_and(|own| *own == stack));
        if is_proven { None } else { self.pipeline.source_of(stage) }
    }

    fn clusters_in(&self, stage: usize) -> impl Iterator<Item = &Cluster<'_>> {
        self.clusters.iter().filter(move |cluster| stage_of(self.pipeline.fleet, cluster) == Some(stage))
    }

    /// Refuses if all earlier environments have moved ahead, since none of them then tries this minor's
    /// changes.
    fn nothing_comes_before(&self) -> Option<Diagnostic> {
        let stage = *self.step.stages.first()?;
        if stage == 0 || self.pipeline.source_of(stage).is_some() {
            return None;
        }
        let minor = self.request.minor;
        let reason = format!(
            "no environment before {} runs a stack of {minor}, so {} is untried",
            self.name(stage),
            self.step.stack
        );
        let remedy =
            format!("make the change in the stack of {}, and promote that with --ahead", minor.next());
        Some(refusal(Code::GateSkip, reason, &remedy))
    }

    fn name(&self, stage: usize) -> &str {
        stage_name(self.pipeline.fleet, stage).unwrap_or_default()
    }

    fn rolled_back(&self) -> Option<Diagnostic> {
        let stack = self.step.stack;
        let (holder, line) = self.log.rollback_of(stack)?;
        let remedy = format!("change stacks/{}.yaml, so that it freezes to a new revision", stack.minor);
        Some(refusal(Code::GateRolledBack, format!("{stack} was rolled back in {holder}"), &remedy).at(line))
    }

    /// Refuses `--all` if one of the environments has a pin for the minor already.
    fn not_a_first_revision(&self) -> Option<Diagnostic> {
        let (stage, pin) =
            self.step.stages.iter().find_map(|stage| Some((*stage, self.pipeline.pin(*stage)?)))?;
        let reason = format!("--all starts a minor off, but {} already runs {pin}", self.name(stage));
        Some(refusal(Code::GateSkip, reason, "promote one environment at a time"))
    }

    /// Refuses to move clusters to a new minor before any cluster of an earlier environment has moved.
    fn minor_skips_a_stage(&self) -> Option<Diagnostic> {
        let minor = self.request.minor;
        let earlier_minor = self.request.cluster_minor()?;
        if earlier_minor == minor {
            return None;
        }
        let has_moved = |cluster: &Cluster<'_>| match self.request.mode {
            Mode::Upgrade => cluster.kubernetes.minor >= minor,
            _ => cluster.stack.is_some_and(|stack| stack.minor >= minor),
        };
        for stage in 0..*self.step.stages.first()? {
            let could_move = self.clusters_in(stage).any(|cluster| cluster.kubernetes.minor == earlier_minor);
            if could_move && !self.clusters_in(stage).any(has_moved) {
                let name = self.name(stage);
                let reason = format!("no cluster of {name} has moved to {minor} yet");
                return Some(refusal(Code::GateSkip, reason, &format!("move {name} first")));
            }
        }
        None
    }

    /// Refuses a revision that has never run in the environment before the target.
    fn revision_skips_a_stage(&self) -> Option<Diagnostic> {
        let source = self.source()?;
        let stack = self.step.stack;
        let name = self.name(source);
        let pin = self.pipeline.pin(source);
        let runs_editable = pin.is_some_and(|pin| pin.revision.is_none());
        // Every revision was once the editable stack, which the first environment ran.
        let has_run = pin == Some(stack)
            || (runs_editable && (source == 0 || self.pipeline.frozen_as(stack).is_some()))
            || self.log.has_run(stack, &Holder::Environment(name.into()));
        if has_run {
            return None;
        }
        let reason = format!("{stack} has not run in {name}, which would be skipped");
        let remedy = format!("run `stackgen promote {}` until it has reached {name}", stack.minor);
        Some(refusal(Code::GateSkip, reason, &remedy))
    }

    /// Refuses a revision that has not run for its source's soak time, or whose time cannot be measured.
    fn unsoaked(&self) -> Option<Diagnostic> {
        let source = &self.pipeline.fleet.settings.promotion[self.source()?];
        let soak = source.soak.filter(|soak| !soak.is_zero())?;
        let name = &source.environment;
        let stack = self.step.stack;
        let refuse =
            |reason: String, remedy: &str| Some(refusal(Code::GateSoak, reason, remedy).at(name.span));
        let cannot_time = |why: &str, remedy: &str| {
            refuse(format!("the soak in {name} is timed from git history, and {why}"), remedy)
        };

        let Some(history) = self.history else {
            return cannot_time("the fleet is not in a git repository", "commit it");
        };
        if history.is_shallow() {
            let remedy = "run `git fetch --unshallow`, or in CI check out with `fetch-depth: 0`";
            return cannot_time("this clone is shallow", remedy);
        }
        let ran = match soak::time_run(self.pipeline, history, name, stack, Some(soak), self.now) {
            Ok(ran) => ran,
            Err(error) => {
                return cannot_time(
                    &format!("that cannot be read ({})", error.message),
                    "mend the repository",
                );
            }
        };
        if ran >= soak {
            return None;
        }
        let remedy = if ran.is_zero() {
            format!("the time starts with the commit in which a cluster of {name} runs it")
        } else {
            format!("wait {}", format_duration(soak - ran))
        };
        let reason = format!(
            "{stack} has run in {name} for {}, and needs {}",
            format_duration(ran),
            format_duration(soak)
        );
        refuse(reason, &remedy)
    }

    /// Refuses if the step's edits would also move clusters outside it, through `extends`.
    pub fn bystanders(&self, moved: &[&Cluster<'_>]) -> Option<Diagnostic> {
        let is_meant = |cluster: &Cluster<'_>| {
            self.request.selects(cluster)
                && stage_of(self.pipeline.fleet, cluster)
                    .is_some_and(|stage| self.step.stages.contains(&stage))
        };
        let names: Vec<&str> =
            moved.iter().filter(|cluster| !is_meant(cluster)).map(|cluster| cluster.name).collect();
        if names.is_empty() {
            return None;
        }
        let reason =
            format!("{} would inherit the change through `extends`, out of turn", some_of(&names, 3));
        let remedy =
            "give them a pin and a `kubernetesVersion` of their own, or start a minor off with --all";
        Some(refusal(Code::GateSkip, reason, remedy))
    }
}
