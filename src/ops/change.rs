//! What `promote`, `rollback` and `stack` share: from edits of the sources to checked, written and committed files.

use serde::Serialize;

use super::clusters::{Selection, each_placed, each_rendered};
use super::{diff, render, templates};
use crate::diagnostic::{Code, Diagnostic, Report, Result, some_of};
use crate::fleet::{Files, Fleet, LayerKind, RelPath, StackId, revision};
use crate::git::{Commits, Repository};
use crate::output::{Transaction, WorkTree};
use crate::plan::diff::FleetDiff;
use crate::plan::diff::report::{self, Subject};
use crate::plan::output::{OutputTree, is_same_text};
use crate::plan::{ChangeSet, Overlay};
use crate::resolve::{Cluster, Resolver, chain};

#[derive(Clone, Copy)]
pub struct Options {
    pub dry_run: bool,
    pub commit: bool,
    pub allow_destructive: bool,
}

/// A fleet that is locked for a change.
pub struct Session<'a> {
    pub tree: &'a WorkTree,
    pub repository: Option<Repository>,
    options: Options,
    transaction: Option<Transaction<'a>>,
}

pub struct Proposal<'a> {
    /// The commit's subject.
    pub title: String,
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
pub struct Outcome {
    pub title: String,
    pub diff: FleetDiff,
    /// The edits and the output.
    pub changes: ChangeSet,
    pub forced: Vec<String>,
    pub is_written: bool,
    pub commit: Option<String>,
}

#[derive(Serialize)]
struct Message<'a> {
    title: &'a str,
    diff: Option<String>,
    forced: &'a [String],
}

impl<'a> Session<'a> {
    pub fn begin(tree: &'a WorkTree, options: Options, report: &mut Report) -> Option<Self> {
        let transaction = Transaction::begin_unless(options.dry_run, tree, report)?;
        let repository = Repository::around(tree.root());
        let repository = if options.commit { Some(report.check(repository)?) } else { repository.ok() };
        Some(Self { tree, repository, options, transaction })
    }

    pub fn history(&self) -> Option<Commits<'_>> {
        self.repository.as_ref().map(|repository| repository.history(self.tree.prefix().clone()))
    }

    /// Writes nothing if `report` has an error by then, and still tells what would have changed.
    pub fn carry_out(&self, before: &Fleet<'_>, proposal: Proposal<'_>, report: &mut Report) -> Outcome {
        let Proposal { title, edits, after, reached, stacks, forced } = proposal;
        let mut outcome = Outcome { title, forced, changes: edits.clone(), ..Outcome::default() };
        let reached = Selection { clusters: reached, ..Selection::default() };
        let output = self.validate(after, &reached, &stacks, report);
        if !reached.is_everything() {
            outcome.diff = diff::fleets(Some(before), after, &reached, &mut Report::default());
        }
        let has_output = output.is_some();
        outcome.changes.append(output.unwrap_or_default());
        let repository =
            self.repository.as_ref().filter(|_| self.options.commit && !outcome.changes.is_empty());
        let paths = repository.filter(|_| !report.has_errors()).and_then(|repository| {
            report.check(self.paths_to_commit(
                repository,
                edits,
                &outcome.changes,
                Some(&reached).filter(|_| has_output),
            ))
        });
        let Some(transaction) = self.transaction.as_ref().filter(|_| !report.has_errors()) else {
            return outcome;
        };
        let mut commit = None;
        let conclude = || {
            if let Some((repository, paths)) = repository.zip(paths) {
                let diff = (!outcome.diff.is_empty())
                    .then(|| report::text(&outcome.diff, Subject::Fleet).trim_end().to_owned());
                let message = templates::fill(
                    "commit",
                    &Message { title: &outcome.title, diff, forced: &outcome.forced },
                )?;
                commit = repository.commit(&paths, &message)?;
            }
            Ok(())
        };
        let is_written = report.check(transaction.apply(&outcome.changes, conclude)).is_some();
        Outcome { is_written, commit: commit.map(|id| id.to_string()), ..outcome }
    }

    /// The gate that nothing passes. Returns the changes to the output, where that is kept beside the sources.
    fn validate(
        &self,
        after: &Fleet<'_>,
        reached: &Selection,
        stacks: &[StackId],
        report: &mut Report,
    ) -> Option<ChangeSet> {
        let (mut problems, resolver) = (Report::default(), Resolver::for_reports(after));
        let keeps_output =
            OutputTree::scan(after.files, after.settings.fleet_name()).owned().next().is_some();
        let plan = match (reached.is_everything(), keeps_output) {
            (true, _) => None,
            (false, true) => render::plan(after, reached, &mut problems),
            (false, false) => {
                each_rendered(&resolver, reached, &mut problems, |_, _, _| None).pop().flatten()
            }
        };
        let mut of_stacks = Report::default();
        for id in stacks {
            resolver.check_stack(*id, &mut of_stacks);
            of_stacks.extend(id.revision.and_then(|_| revision::verify(after.files, *id).err()));
        }
        problems.append_new(of_stacks);
        if problems.has_errors() {
            let refusal = Diagnostic::new(
                Code::GateValidate,
                "the validate gate: the result would have errors, so nothing is changed",
            );
            problems.push(refusal.help("mend them; --force does not pass this gate"));
        }
        report.append(problems);
        let plan = plan?;
        if !self.options.allow_destructive {
            plan.refuse_destructive(report);
        }
        Some(plan.changes)
    }

    /// The commit must hold this change alone, and be consistent without what is left uncommitted.
    fn paths_to_commit(
        &self,
        repository: &Repository,
        edits: &ChangeSet,
        all: &ChangeSet,
        reached: Option<&Selection>,
    ) -> Result<Vec<RelPath>> {
        let refuse = |message: String| {
            Diagnostic::new(Code::Uncommitted, message)
                .help("commit or stash them first, or leave out --commit")
        };
        repository.check_can_commit()?;
        let prefix = self.tree.prefix();
        let head = repository.at_commit(repository.head(), prefix.clone())?;
        if !head.has_fleet() {
            return Err(refuse("the fleet's files are not committed yet".to_owned()));
        }
        for (path, change) in &edits.0 {
            let (committed, present) = (head.read(path)?, self.tree.read(path)?);
            let is_committed = |bytes: Option<&Vec<u8>>| {
                bytes
                    .zip(committed.as_ref())
                    .map_or(bytes.is_none() && committed.is_none(), |(one, other)| is_same_text(one, other))
            };
            // After a kill, the commit may have been made already.
            if !is_committed(present.as_ref()) && !is_committed(change.bytes().map(AsRef::as_ref)) {
                return Err(refuse(format!(
                    "{path} has uncommitted changes, which the commit would take along"
                ))
                .in_file(path));
            }
        }
        let is_tracked = |path: &RelPath| {
            edits.0.contains_key(path) || head.is_file(path) || !repository.ignores(&prefix.join(path))
        };
        let committed = ChangeSet(
            all.0
                .iter()
                .filter(|(path, _)| is_tracked(path))
                .map(|(path, change)| (path.clone(), change.clone()))
                .collect(),
        );
        let result = Overlay { base: &head, changes: &committed };
        if let Some(reached) = reached.filter(|_| !result.outputs().is_empty()) {
            let stale = Fleet::open(&result, &mut Report::default())
                .and_then(|fleet| render::plan(&fleet, reached, &mut Report::default()));
            if stale.is_none_or(|plan| !plan.changes.is_empty()) {
                return Err(refuse(format!(
                    "the output of {} also depends on uncommitted changes",
                    some_of(&reached.clusters, 3)
                )));
            }
        }
        Ok(committed.0.keys().map(|path| prefix.join(path)).collect())
    }
}

/// Every cluster. One that cannot even be placed is an error, since a change might reach it; other
/// errors, such as missing pins, count only for the clusters that are reached.
pub fn all_clusters<'f>(fleet: &'f Fleet<'f>, report: &mut Report) -> Option<Vec<Cluster<'f>>> {
    static EVERYTHING: Selection =
        Selection { clusters: Vec::new(), environments: Vec::new(), selectors: Vec::new() };
    let mut problems = Report::default();
    let placed = each_placed(fleet, &EVERYTHING, &mut problems, |cluster, own| {
        *own = Report::default();
        Some(cluster)
    });
    report.extend(problems.errors().cloned());
    // An environment without clusters is read all the same, for its pins.
    for name in fleet.environment_names() {
        let mut problems = Report::default();
        if fleet.settings.stage_of(name).is_some()
            && chain(fleet, LayerKind::Environment, name, Default::default(), &mut problems).is_none()
        {
            report.append_new(problems);
        }
    }
    (!report.has_errors()).then_some(placed)
}
