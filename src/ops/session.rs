//! This module takes the edits of `promote`, `rollback` and `stack` to checked, written and committed files.

use std::time::Duration;

use serde::Serialize;

use super::commit_contents::{Base, CommitContents};
use super::gate::ValidateGate;
use super::objects::check::HazardGate;
use crate::change::{ChangeSet, Editor};
use crate::diagnostic::{Diagnostic, Report, Result};
use crate::diff;
use crate::diff::FleetDiff;
use crate::diff::objects::gate::{pass_gate, record_forced};
use crate::fleet::forced::{Forced, ForcedGate};
use crate::fleet::history::{History, Log, Move};
use crate::fleet::{Files, Fleet, RelPath, StackId};
use crate::git::{Commits, Person, Repository};
use crate::publish::deployments::Deployments;
use crate::publish::origin::source_target;
use crate::publish::review::{self, Review, ReviewBranch};
use crate::report::diff::Subject;
use crate::report::{self, templates};
use crate::rollout::freeze::{Frozen, frozen_overrides};
use crate::worktree::{Transaction, WorkTree};

/// `ChangeOptions` holds the flags that every command which edits the sources takes.
#[derive(Clone, Copy)]
pub struct ChangeOptions {
    pub dry_run: bool,
    pub commit: bool,
    pub pull_request: bool,
    pub allow_destructive: bool,
    /// This passes every gate but validation.
    pub force: bool,
    pub hazard_gate: HazardGate,
    /// With `pull_request`, a server may stay silent this long.
    pub timeout: Duration,
}

/// A `Session` is a fleet that is locked for a change.
pub struct Session<'a> {
    pub tree: &'a WorkTree,
    pub repository: Option<Repository>,
    options: ChangeOptions,
    transaction: Option<Transaction<'a>>,
}

/// A `Proposal` is a set of edits that still has to pass the validate gate.
pub struct Proposal<'a> {
    /// This becomes the commit's subject.
    pub title: String,
    /// These words name its pull request's branch, and stay the same from run to run.
    pub topic: Vec<String>,
    /// These are the editable stacks whose contents the change takes from the work tree.
    pub frozen: &'a [&'a Frozen],
    pub edits: &'a ChangeSet,
    /// These files are generated from the edited fleet. Like output, they may be ignored by git or not yet committed.
    pub generated: ChangeSet,
    /// This is the fleet with the edits made.
    pub after: &'a Fleet<'a>,
    /// These clusters must validate, and their output is renewed.
    pub reached: Vec<String>,
    /// These stacks are checked even if no cluster runs them yet.
    pub stacks: Vec<StackId>,
    /// The edits move pins, so they depend on how the fleet promotes.
    pub moves_pins: bool,
    /// These are the refusals that `--force` passed.
    pub forced: Vec<String>,
}

/// A `ChangeOutcome` says what a proposal changes, and how far it was carried out.
#[derive(Default)]
pub struct ChangeOutcome {
    pub title: String,
    pub diff: FleetDiff,
    /// This holds both the edits and the output.
    pub changes: ChangeSet,
    pub forced: Vec<String>,
    pub is_written: bool,
    pub commit: Option<String>,
    pub review: Option<Review>,
}

#[derive(Serialize)]
struct CommitMessage<'a> {
    title: &'a str,
    diff: Option<String>,
    forced: &'a [String],
}

impl ChangeOutcome {
    fn message(&self) -> Result<String> {
        let diff =
            (!self.diff.is_empty()).then(|| report::diff::commit_text(&self.diff).trim_end().to_owned());
        templates::fill("commit", &CommitMessage { title: &self.title, diff, forced: &self.forced })
    }
}

impl<'a> Session<'a> {
    pub fn begin(tree: &'a WorkTree, options: ChangeOptions, report: &mut Report) -> Option<Self> {
        let transaction = Transaction::begin_unless(options.dry_run || options.pull_request, tree, report)?;
        report.check(tree.check_output_is_present())?;
        let repository = if options.commit || options.pull_request {
            Some(report.check(Repository::around(tree.root()))?)
        } else {
            report.check(Repository::find(tree.root()))?
        };
        Some(Self { tree, repository, options, transaction })
    }

    /// Returns the last moves of the command before this one, if that was killed after it had committed.
    ///
    /// Whoever runs such a command again means the same step, and must not get the one after it.
    pub fn moves_of_killed_command<'l>(&self, log: &'l Log) -> Vec<&'l Move> {
        let Some(transaction) = &self.transaction else { return Vec::new() };
        transaction.kept_from_killed_command().iter().flat_map(|file| log.last_moves_in(file)).collect()
    }

    /// Returns the history by which soaks are timed.
    pub fn deployments<'s>(&'s self, fleet: &'s Fleet<'s>) -> Option<Deployments<'s>> {
        let repository = self.repository.as_ref()?;
        Some(Deployments::new(fleet, self.tree, repository, repository.head()))
    }

    fn history(&self) -> Option<Commits<'_>> {
        self.repository.as_ref().map(|repository| repository.history(self.tree.prefix().clone()))
    }

    /// Refuses to commit a copy of overrides that have uncommitted edits, which would reach every stage at once.
    pub fn require_committed_overrides(&self, fleet: &Fleet<'_>) -> Result<()> {
        let Some(repository) = &self.repository else { return Ok(()) };
        if !self.options.commit && !self.options.pull_request {
            return Ok(());
        }
        let head = repository.at_commit(repository.head(), self.tree.prefix().clone())?;
        let digest = |fleet: &Fleet<'_>| frozen_overrides(fleet, &mut Report::default()).digest();
        if Fleet::open(&head, &mut Report::default()).is_some_and(|then| digest(&then) == digest(fleet)) {
            return Ok(());
        }
        Err(Base::Head.refuse("an override"))
    }

    /// Reports each refusal. With `--force`, it returns their headlines instead.
    pub fn pass_or_force(&self, refusals: Vec<Diagnostic>, report: &mut Report) -> Vec<String> {
        if self.options.force {
            return refusals.iter().map(Diagnostic::headline).collect();
        }
        report.extend(refusals);
        Vec::new()
    }

    /// Writes nothing if `report` has an error by then, and still tells what would have changed.
    pub fn carry_out(
        &self,
        before: &Fleet<'_>,
        proposal: Proposal<'_>,
        report: &mut Report,
    ) -> ChangeOutcome {
        let Proposal { title, topic, frozen, edits, generated, after, reached, stacks, moves_pins, forced } =
            proposal;
        let mut outcome = ChangeOutcome { title, forced, ..ChangeOutcome::default() };
        let gate = ValidateGate { before, after, edits, reached: &reached, stacks: &stacks };
        let mut renewed = gate.renewed();
        let mut problems = Report::default();
        let output = gate.pass(&mut problems);
        // Objects can be rendered only for a fleet that validates.
        let check = if problems.has_errors() { None } else { self.options.hazard_gate.check_for(after) };
        report.append(problems);
        let mut edits = edits.clone();
        report.check(record_forced_gates(&outcome.forced, &reached, after.files, &mut edits));
        if let Some(renewed) = &renewed {
            let with_objects = check.and_then(|check| {
                let history = self.history();
                let history = history.as_ref().map(|history| history as &dyn History);
                check.fleets(diff::Purpose::Description, Some(before), after, renewed, history, report)
            });
            outcome.diff = with_objects
                .unwrap_or_else(|| diff::fleets(Some(before), after, renewed, &mut Report::default()));
        }
        if let Some(found) = &outcome.diff.objects {
            outcome.forced.extend(pass_gate(found, self.options.force, report));
            if self.options.force {
                report.check(record_forced(found, after.files, &mut edits));
            }
        }
        outcome.changes = edits.clone();
        outcome.changes.append(generated);
        match output {
            Some(output) => {
                if !self.options.allow_destructive {
                    output.refuse_destructive(report);
                }
                outcome.changes.append(output.changes);
            }
            None => renewed = None,
        }
        let renewed = renewed.as_ref();
        report.check(self.repository.as_ref().map_or(Ok(()), Repository::check_readable));
        if !report.has_errors() && !outcome.changes.is_empty() {
            let contents = CommitContents {
                tree: self.tree,
                edits: &edits,
                all: &outcome.changes.clone(),
                renewed,
                reached: &reached,
                frozen,
                settings_of_step: moves_pins.then_some(&after.settings),
            };
            report.check(match &self.repository {
                Some(repository) if self.options.pull_request => {
                    self.propose(repository, before, &contents, &topic, &mut outcome)
                }
                _ => self.write(&contents, &mut outcome),
            });
        }
        outcome
    }

    fn write(&self, contents: &CommitContents<'_>, outcome: &mut ChangeOutcome) -> Result<()> {
        let commit = match &self.repository {
            Some(repository) if self.options.commit => {
                Some((repository, self.paths_to_commit(repository, contents)?, outcome.message()?))
            }
            _ => None,
        };
        let Some(transaction) = &self.transaction else { return Ok(()) };
        transaction.apply(contents.all, || {
            if let Some((repository, paths, message)) = commit {
                outcome.commit = repository.commit(&paths, &message)?.map(|id| id.to_string());
            }
            Ok(())
        })?;
        outcome.is_written = true;
        Ok(())
    }

    /// Checks that the change can be committed alone, and returns its paths from the repository's root.
    fn paths_to_commit(
        &self,
        repository: &Repository,
        contents: &CommitContents<'_>,
    ) -> Result<Vec<RelPath>> {
        repository.check_can_commit()?;
        let prefix = self.tree.prefix();
        let head = repository.at_commit(repository.head(), prefix.clone())?;
        let changes = contents.over(&head, repository, Base::Head);
        let changes = repository.check_readable().and(changes)?;
        contents.check_unstaged(&repository.staged(prefix.clone())?, &head)?;
        Ok(changes.0.keys().map(|path| prefix.join(path)).collect())
    }

    /// The commit is made on the remote branch's tip, and the work tree stays as it is.
    fn propose(
        &self,
        repository: &Repository,
        fleet: &Fleet<'_>,
        contents: &CommitContents<'_>,
        topic: &[String],
        outcome: &mut ChangeOutcome,
    ) -> Result<()> {
        let target = source_target(fleet, self.tree, repository, self.options.timeout)?;
        let prefix = self.tree.prefix();
        let name = review::branch_name(&[&[fleet.settings.fleet_name().to_owned()], topic].concat());
        let store = &target.remote.store;
        let tip = target.fetch(&target.branch)?;
        let branch = ReviewBranch::open(&target, tip, &name)?;
        let changes = contents.over(&store.at_commit(tip, prefix.clone())?, repository, Base::Remote)?;
        if self.options.dry_run {
            return Ok(());
        }
        let who = repository.authorship(None, Some(&Person::stackgen()))?;
        let tree = store.tree_with(tip, prefix, &changes)?;
        let message = format!("{}\n\n{}\n", outcome.message()?.trim_end(), review::trailer(&name, tree));
        branch.push(store.create_commit(tree, tip, &message, &who)?)?;
        let body = report::diff::markdown(&outcome.diff, Subject::Fleet)
            + &report::diff::markdown_list("Passed with --force", &outcome.forced);
        outcome.review = Some(branch.request(&outcome.title, &body)?);
        Ok(())
    }
}

/// Puts the refusals on the record that `stackgen log` reads. A commit's message may be lost in a squash.
fn record_forced_gates(
    refusals: &[String],
    reached: &[String],
    files: &dyn Files,
    edits: &mut ChangeSet,
) -> Result<()> {
    let mut editor = Editor::new(files);
    for refusal in refusals {
        let forced =
            ForcedGate { refusal: refusal.clone(), clusters: reached.iter().map(Into::into).collect() };
        editor.append_line(&RelPath::new(ForcedGate::FILE), forced.to_line().trim_end())?;
    }
    edits.append(editor.changes);
    Ok(())
}
