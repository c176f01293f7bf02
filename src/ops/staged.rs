//! This module does the work of `stackgen validate --staged`, which the pre-commit hook runs.

use std::path::Path;

use super::memory_file::{MemoryFile, print_of};
use super::objects::check::ObjectCheck;
use super::validate::{Checked, finish, placeholder_commit};
use crate::change::ChangeSet;
use crate::change::output_tree::OutputTree;
use crate::diagnostic::{Cause, Code, Diagnostic, Report, Result};
use crate::evaluate::Evaluator;
use crate::evaluate::recall::{Memory, Observer, Recorder, Version};
use crate::fleet::files::MARKER_FILE;
use crate::fleet::{Files, Fleet, LayerKind, RelPath};
use crate::git::{Repository, Snapshot};
use crate::resolve::per_addon::layout_span;
use crate::worktree::WorkTree;

/// A `Staged` says what was found in git's index.
pub struct Staged {
    /// This is the fleet's folder within the repository.
    pub prefix: RelPath,
    /// This is `None` if the index holds no fleet there, as on a deploy branch.
    pub checked: Option<Checked>,
}

/// Validates the fleet around `directory` as the next commit would hold it.
pub fn staged(directory: &Path, objects: Option<ObjectCheck>, report: &mut Report) -> Option<Staged> {
    // The fleet's folder may be gone from the work tree, and still be in the index.
    let absolute = report.check(
        std::path::absolute(directory).map_err(|error| Diagnostic::io("open", directory.display(), error)),
    )?;
    let (present, real) =
        absolute.ancestors().find_map(|folder| Some((folder, dunce::canonicalize(folder).ok()?)))?;
    let repository = report.check(Repository::around(&real))?;
    let start = repository.relative(&real).join(RelPath::between(present, &absolute));
    let hook = Hook {
        repository: &repository,
        tree: WorkTree::find(&real).ok(),
        // Every cluster's objects are needed to judge those of one.
        memory_file: MemoryFile::of(&repository, "validate", &start).filter(|_| objects.is_none()),
    };
    if let Some(staged) = hook.check_what_changed(&start, report) {
        return Some(staged);
    }
    let mut index = report.check(repository.staged(start.clone()))?;
    if !index.find_fleet() {
        report.check(reject_half_staged_fleet(&repository, &real, start.clone()))?;
        report.check(repository.check_readable())?;
        return Some(Staged { prefix: start, checked: None });
    }
    let checked = hook.check(&index, &Memory::default(), objects, report).unwrap_or_default();
    report.check(repository.check_readable())?;
    report.add_help(Cause::MissingFile, "only what is staged counts: if the file is new, `git add` it");
    Some(Staged { prefix: index.prefix().clone(), checked: Some(checked) })
}

/// A `Hook` holds what the quick and the full check of the index share.
struct Hook<'r> {
    repository: &'r Repository,
    tree: Option<WorkTree>,
    memory_file: Option<MemoryFile>,
}

impl Hook<'_> {
    /// Checks only the clusters that have changed since the last run. It gives up at any error and any doubt,
    /// so that a full run has the last word.
    fn check_what_changed(&self, start: &RelPath, report: &mut Report) -> Option<Staged> {
        let memory_file = self.memory_file.as_ref().filter(|file| file.exists())?;
        let (memory, index) =
            rayon::join(|| memory_file.read(), || self.repository.staged_on_demand(start.clone()));
        let (memory, mut index) = (memory?, index.ok()?);
        let mut problems = Report::default();
        let checked = index.find_fleet().then(|| self.check(&index, &memory, None, &mut problems))??;
        if problems.has_errors() || self.repository.check_readable().is_err() {
            return None;
        }
        report.append(problems);
        Some(Staged { prefix: index.prefix().clone(), checked: Some(checked) })
    }

    /// Checks the clusters that `memory` does not answer for, and stores the new memory. It returns `None` if
    /// the fleet cannot be opened, or if a memory is of no use.
    fn check(
        &self,
        index: &Snapshot<'_>,
        memory: &Memory,
        objects: Option<ObjectCheck>,
        report: &mut Report,
    ) -> Option<Checked> {
        let identify = |path: &RelPath| print_of(index.id_at(path));
        let recorder = Recorder::new(Version { files: index, identify: &identify });
        let mut fleet = Fleet::open(&recorder, report)?;
        let (unchanged, ()) = rayon::join(
            || memory.recall(&[(&fleet, recorder.version)]),
            || fleet.read_ahead(&[&[LayerKind::Stack], &LayerKind::SHARED[..]].concat()),
        );
        let Some(file) = self.memory_file_for(&fleet) else {
            recorder.stop();
            validate_with_output(&fleet, None, report);
            return Some(self.finish(&fleet, index, objects, report));
        };

        // With most of the index to read, listing it at once is quicker.
        if unchanged.clusters.len() * 2 < memory.cluster_count() {
            return None;
        }
        let observer = Observer::new(unchanged);
        let passed_over = &observer.passed_over.clusters;
        tracing::debug!("pass over {} clusters", passed_over.len());
        fleet.pass_over(passed_over.iter().map(|cluster| cluster.name.as_str()));
        index
            .pass_over(passed_over.iter().filter_map(|cluster| Some(cluster.folder.clone()?.path)).collect());

        let has_output = validate_with_output(&fleet, Some(&observer), report);
        let mut checked = self.finish(&fleet, index, objects, report);
        checked.clusters += passed_over.len();

        let (mut findings, summary) = observer.conclude(has_output)?;
        if !report.has_errors() && self.repository.check_readable().is_ok() {
            // What is said of a folder without a marker depends on the work tree.
            let unmarked = index.unmarked_outputs();
            let is_settled_by_its_id = |folder: &RelPath| {
                index.is_self_contained(folder) && unmarked.iter().all(|inner| inner.below(folder).is_none())
            };
            for finding in findings.values_mut() {
                finding.is_particular |= !finding.folder.as_ref().is_some_and(is_settled_by_its_id);
            }
            file.write(&observer.passed_over.updated(findings, summary, &fleet, &recorder));
        }
        Some(checked)
    }

    /// Returns where this fleet is remembered, if it is. Under `perAddon`, a hub's output needs all of its clusters.
    fn memory_file_for(&self, fleet: &Fleet<'_>) -> Option<&MemoryFile> {
        let file = self.memory_file.as_ref()?;
        if MemoryFile::is_worthwhile_for(fleet) && layout_span(fleet).is_none() {
            return Some(file);
        }
        file.remove();
        None
    }

    /// Runs the checks that follow the evaluation.
    fn finish(
        &self,
        fleet: &Fleet<'_>,
        index: &Snapshot<'_>,
        objects: Option<ObjectCheck>,
        report: &mut Report,
    ) -> Checked {
        let checked = finish(fleet, objects, report);
        if let Some(tree) = self.tree.as_ref().filter(|tree| tree.prefix() == index.prefix()) {
            report.extend(unstaged_marker(tree, index));
        }
        checked
    }
}

/// Validates a fleet, and refuses the output beside it if that is stale. Returns whether there is any.
fn validate_with_output(fleet: &Fleet<'_>, observer: Option<&Observer<'_>>, report: &mut Report) -> bool {
    let commit = || placeholder_commit(fleet);
    let has_output = !fleet.files.outputs().is_empty();
    let tree = OutputTree::scan(fleet.files, fleet.settings.fleet_name());
    let evaluation =
        Evaluator::new(fleet, None, &commit).observed_by(observer).validate(report, |output, report| {
            if !has_output {
                return ChangeSet::default();
            }
            let mut changes = tree.compare(output.files, output.marker, report);
            changes.forget_contents();
            changes
        });
    if let Some(evaluation) = evaluation
        && has_output
    {
        tree.report_damaged(report);
        // Each cluster whose output was found has been rendered, unless it is gone.
        let plan = tree.plan(fleet, evaluation.outputs, &|_| true, report);
        plan.refuse_stale(
            "run `stackgen render --write`, and stage its output along with the sources",
            report,
        );
    }
    has_output
}

/// Finds staged output whose marker is not staged, so that it would not be checked at all.
///
/// A `.*` in .gitignore has that effect.
fn unstaged_marker(tree: &WorkTree, index: &Snapshot<'_>) -> Option<Diagnostic> {
    let marker =
        index.unmarked_outputs().into_iter().find(|folder| tree.is_output(folder))?.join(MARKER_FILE);
    let help = format!("`git add --force` it; if .gitignore hides it, add the line `!{MARKER_FILE}`");
    Some(
        Diagnostic::new(Code::StaleOutput, format!("{marker} is not staged, but the output beside it is"))
            .in_file(marker)
            .help(help),
    )
}

/// Checks a commit without `stackgen.yaml`, which is fine unless it holds the clusters of a fleet.
fn reject_half_staged_fleet(repository: &Repository, folder: &Path, start: RelPath) -> Result<()> {
    let mut head = repository.at_commit(repository.head(), start)?;
    let prefix = if head.find_fleet() {
        head.prefix().clone()
    } else if let Ok(tree) = WorkTree::find(folder) {
        repository.relative(tree.root())
    } else {
        return Ok(());
    };
    if repository.staged(prefix)?.walk(&RelPath::new(LayerKind::Cluster.folder()), &mut |_| true)?.is_empty()
    {
        return Ok(());
    }
    Err(Diagnostic::new(Code::NoFleet, "the commit would hold clusters, but no stackgen.yaml")
        .in_file("stackgen.yaml")
        .help("run `git add stackgen.yaml`, or restore it"))
}
