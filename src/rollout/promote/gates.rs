//! The gates that `--force` can pass. Each refusal starts with its gate's name.

use std::time::SystemTime;

use super::{Mode, Pipeline, Request, Step, soak, stage_name, stage_of};
use crate::diagnostic::{Code, Diagnostic};
use crate::fleet::history::{History, Holder, Log};
use crate::resolve::Cluster;
use crate::text::{format_duration, some_of};

pub struct Gates<'a, 'f> {
    pub pipeline: &'a Pipeline<'f>,
    pub request: &'a Request<'a>,
    pub step: &'a Step<'a, 'f>,
    pub clusters: &'a [Cluster<'f>],
    pub log: &'a Log,
    pub history: Option<&'a dyn History>,
    pub now: SystemTime,
}

pub fn refusal(code: Code, reason: String, remedy: &str) -> Diagnostic {
    let name = code.name().trim_start_matches("gate-");
    Diagnostic::new(code, format!("the {name} gate: {reason}"))
        .help(format!("{remedy}; or pass the gate with --force"))
}

impl Gates<'_, '_> {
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

    /// The stage that the revision comes from. Nothing is asked of it if the revision is proven here
    /// already: a pin that no cluster has run yet, as `--all` leaves, proves nothing.
    fn source(&self) -> Option<usize> {
        let (stage, stack) = (*self.step.stages.first()?, self.step.stack);
        let is_proven = self.pipeline.pin(stage) == Some(stack)
            && self.members(stage).any(|cluster| cluster.stack.is_some_and(|own| *own == stack));
        self.pipeline.source_of(stage).filter(|_| !is_proven)
    }

    fn members(&self, stage: usize) -> impl Iterator<Item = &Cluster<'_>> {
        self.clusters.iter().filter(move |cluster| stage_of(self.pipeline.fleet, cluster) == Some(stage))
    }

    /// Once all earlier environments have moved ahead, none of them tries this minor's changes.
    fn nothing_comes_before(&self) -> Option<Diagnostic> {
        let stage = *self
            .step
            .stages
            .first()
            .filter(|stage| **stage > 0 && self.pipeline.source_of(**stage).is_none())?;
        let reason = format!(
            "no environment before {} runs a stack of {}, so {} is untried",
            self.name(stage),
            self.request.minor,
            self.step.stack
        );
        Some(refusal(
            Code::GateSkip,
            reason,
            &format!(
                "make the change in the stack of {}, and promote that with --ahead",
                self.request.minor.next()
            ),
        ))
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

    fn not_a_first_revision(&self) -> Option<Diagnostic> {
        let (stage, pin) =
            self.step.stages.iter().find_map(|stage| Some((*stage, self.pipeline.pin(*stage)?)))?;
        let reason = format!("--all starts a minor off, but {} already runs {pin}", self.name(stage));
        Some(refusal(Code::GateSkip, reason, "promote one environment at a time"))
    }

    fn minor_skips_a_stage(&self) -> Option<Diagnostic> {
        let (minor, earlier_minor) =
            (self.request.minor, self.request.cluster_minor().filter(|minor| *minor != self.request.minor)?);
        let is_untried = |stage: &usize| {
            let members = || self.members(*stage);
            let has_moved = |cluster: &Cluster<'_>| match self.request.mode {
                Mode::Upgrade => cluster.kubernetes.minor >= minor,
                _ => cluster.stack.is_some_and(|stack| stack.minor >= minor),
            };
            members().any(|cluster| cluster.kubernetes.minor == earlier_minor) && !members().any(has_moved)
        };
        let name = self.name((0..*self.step.stages.first()?).find(is_untried)?);
        Some(refusal(
            Code::GateSkip,
            format!("no cluster of {name} has moved to {minor} yet"),
            &format!("move {name} first"),
        ))
    }

    fn revision_skips_a_stage(&self) -> Option<Diagnostic> {
        let (source, stack) = (self.source()?, self.step.stack);
        let (name, runs) = (self.name(source), self.pipeline.pin(source));
        // Every revision was once the editable stack, which the first environment ran.
        let has_run = runs == Some(stack)
            || runs.is_some_and(|runs| runs.revision.is_none())
                && (source == 0 || self.pipeline.frozen_as(stack).is_some())
            || self.log.has_run(stack, &Holder::Environment(name.into()));
        let remedy = format!("run `stackgen promote {}` until it has reached {name}", stack.minor);
        (!has_run).then(|| {
            refusal(Code::GateSkip, format!("{stack} has not run in {name}, which would be skipped"), &remedy)
        })
    }

    fn unsoaked(&self) -> Option<Diagnostic> {
        let source = &self.pipeline.fleet.settings.promotion[self.source()?];
        let (soak, name, stack) =
            (source.soak.filter(|soak| !soak.is_zero())?, &source.environment, self.step.stack);
        let refuse =
            |reason: String, remedy: &str| Some(refusal(Code::GateSoak, reason, remedy).at(name.span));
        let untimed = |why: &str| format!("the soak in {name} is timed from git history, and {why}");
        let ran = match self.history {
            None => return refuse(untimed("the fleet is not in a git repository"), "commit it"),
            Some(history) if history.is_shallow() => {
                return refuse(
                    untimed("this clone is shallow"),
                    "run `git fetch --unshallow`, or in CI check out with `fetch-depth: 0`",
                );
            }
            Some(history) => {
                match soak::time_run(self.pipeline, history, name, stack, Some(soak), self.now) {
                    Ok(ran) => ran,
                    Err(error) => {
                        return refuse(
                            untimed(&format!("that cannot be read ({})", error.message)),
                            "mend the repository",
                        );
                    }
                }
            }
        };
        let remedy = match ran.is_zero() {
            true => format!("the time starts with the commit in which a cluster of {name} runs it"),
            false => format!("wait {}", format_duration(soak.checked_sub(ran)?)),
        };
        refuse(
            format!(
                "{stack} has run in {name} for {}, and needs {}",
                format_duration(ran),
                format_duration(soak)
            ),
            &remedy,
        )
        .filter(|_| ran < soak)
    }

    /// Clusters outside the step that its edits would move too, through `extends`.
    pub fn bystanders(&self, moved: &[&Cluster<'_>]) -> Option<Diagnostic> {
        let is_meant = |cluster: &Cluster<'_>| {
            self.request.selects(cluster)
                && stage_of(self.pipeline.fleet, cluster)
                    .is_some_and(|stage| self.step.stages.contains(&stage))
        };
        let names: Vec<&str> =
            moved.iter().filter(|cluster| !is_meant(cluster)).map(|cluster| cluster.name).collect();
        let reason =
            format!("{} would inherit the change through `extends`, out of turn", some_of(&names, 3));
        (!names.is_empty()).then(|| {
            refusal(
                Code::GateSkip,
                reason,
                "give them a pin and a `kubernetesVersion` of their own, or start a minor off with --all",
            )
        })
    }
}
