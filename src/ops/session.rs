//! What `promote`, `rollback` and `stack` share: from edits of the sources to checked, written and committed files.

use serde::Serialize;

use super::commit_contents::{Base, CommitContents};
use super::gate::ValidateGate;
use crate::change::ChangeSet;
use crate::diagnostic::{Report, Result};
use crate::diff;
use crate::diff::FleetDiff;
use crate::fleet::{Files, Fleet, StackId};
use crate::git::{Commits, Person, Repository};
use crate::publish::origin::source_target;
use crate::publish::review::{self, Review, ReviewBranch};
use crate::report::diff::Subject;
use crate::report::{self, templates};
use crate::rollout::freeze::Frozen;
use crate::worktree::{Transaction, WorkTree};

#[derive(Clone, Copy)]
pub struct ChangeOptions {
    pub dry_run: bool,
    pub commit: bool,
    pub pull_request: bool,
    pub allow_destructive: bool,
}

/// A fleet that is locked for a change.
pub struct Session<'a> {
    pub tree: &'a WorkTree,
    pub repository: Option<Repository>,
    options: ChangeOptions,
    transaction: Option<Transaction<'a>>,
}

pub struct Proposal<'a> {
    /// The commit's subject.
    pub title: String,
    /// The words that name its pull request's branch, and stay the same from run to run.
    pub topic: Vec<String>,
    /// The editable stack's contents, if the change takes them from the work tree.
    pub frozen: Option<&'a Frozen>,
    pub edits: &'a ChangeSet,
    /// The fleet with the edits made.
    pub after: &'a Fleet<'a>,
    /// The clusters that must validate, and whose output is renewed.
    pub reached: Vec<String>,
    /// Checked even if no cluster runs it yet.
    pub stacks: Vec<StackId>,
    /// The refusals that `--force` passed.
    pub forced: Vec<String>,
}

#[derive(Default)]
pub struct ChangeOutcome {
    pub title: String,
    pub diff: FleetDiff,
    /// The edits and the output.
    pub changes: ChangeSet,
    pub forced: Vec<String>,
    pub is_written: bool,
    pub commit: Option<String>,
    pub review: Option<Review>,
}

#[derive(Serialize)]
struct Message<'a> {
    title: &'a str,
    diff: Option<String>,
    forced: &'a [String],
}

impl ChangeOutcome {
    fn message(&self) -> Result<String> {
        let diff = (!self.diff.is_empty())
            .then(|| report::diff::text(&self.diff, Subject::Fleet).trim_end().to_owned());
        templates::fill("commit", &Message { title: &self.title, diff, forced: &self.forced })
    }
}

impl<'a> Session<'a> {
    pub fn begin(tree: &'a WorkTree, options: ChangeOptions, report: &mut Report) -> Option<Self> {
        let transaction = Transaction::begin_unless(options.dry_run || options.pull_request, tree, report)?;
        let repository = Repository::around(tree.root());
        let repository = if options.commit || options.pull_request {
            Some(report.check(repository)?)
        } else {
            repository.ok()
        };
        Some(Self { tree, repository, options, transaction })
    }

    pub fn history(&self) -> Option<Commits<'_>> {
        self.repository.as_ref().map(|repository| repository.history(self.tree.prefix().clone()))
    }

    /// Writes nothing if `report` has an error by then, and still tells what would have changed.
    pub fn carry_out(
        &self,
        before: &Fleet<'_>,
        proposal: Proposal<'_>,
        report: &mut Report,
    ) -> ChangeOutcome {
        let Proposal { title, topic, frozen, edits, after, reached, stacks, forced } = proposal;
        let mut outcome = ChangeOutcome { title, forced, changes: edits.clone(), ..ChangeOutcome::default() };
        let gate = ValidateGate { before, after, edits, reached: &reached, stacks: &stacks };
        let mut renewed = gate.renewed();
        if let Some(renewed) = &renewed {
            outcome.diff = diff::fleets(Some(before), after, renewed, &mut Report::default());
        }
        match gate.pass(report) {
            Some(output) => {
                if !self.options.allow_destructive {
                    output.refuse_destructive(report);
                }
                outcome.changes.append(output.changes);
            }
            None => renewed = None,
        }
        let renewed = renewed.as_ref();
        if !report.has_errors() && !outcome.changes.is_empty() {
            let contents =
                CommitContents { tree: self.tree, edits, all: &outcome.changes.clone(), renewed, frozen };
            report.check(match self.repository.as_ref().filter(|_| self.options.pull_request) {
                Some(repository) => self.propose(repository, before, &contents, &topic, &mut outcome),
                None => self.write(&contents, &mut outcome),
            });
        }
        outcome
    }

    fn write(&self, contents: &CommitContents<'_>, outcome: &mut ChangeOutcome) -> Result<()> {
        let commit = self.repository.as_ref().filter(|_| self.options.commit).map(|repository| {
            repository.check_can_commit()?;
            let prefix = self.tree.prefix();
            let head = repository.at_commit(repository.head(), prefix.clone())?;
            let changes = contents.over(&head, repository, Base::Head)?;
            contents.check_unstaged(&repository.staged(prefix.clone())?, &head)?;
            Ok((
                repository,
                changes.0.keys().map(|path| prefix.join(path)).collect::<Vec<_>>(),
                outcome.message()?,
            ))
        });
        let commit = commit.transpose()?;
        let Some(transaction) = &self.transaction else { return Ok(()) };
        transaction.apply(contents.all, || {
            let made =
                commit.map(|(repository, paths, message)| repository.commit(&paths, &message)).transpose()?;
            outcome.commit = made.flatten().map(|id| id.to_string());
            Ok(())
        })?;
        outcome.is_written = true;
        Ok(())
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
        let (target, prefix) = (source_target(fleet, self.tree, repository)?, self.tree.prefix());
        let name = review::branch_name(&[&[fleet.settings.fleet_name().to_owned()], topic].concat());
        let (store, tip) = (&target.remote.store, target.fetch(&target.branch)?);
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
