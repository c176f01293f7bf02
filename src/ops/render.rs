//! This module does the work of `stackgen render`: it previews the output, writes it, or checks that it is
//! up to date.

use std::mem::ManuallyDrop;
use std::sync::LazyLock;

use crate::change::output_tree::OutputPlan;
use crate::change::plan::plan_streaming;
use crate::diagnostic::{Code, Diagnostic, Report};
use crate::evaluate::selection::Selection;
use crate::evaluate::{Evaluated, Evaluator};
use crate::fleet::{Engine, Files, Fleet};
use crate::git::Repository;
use crate::render::OutputFile;
use crate::render::per_addon::output_name;
use crate::worktree::{Transaction, WorkTree};

/// A preview is one output directory with all its files.
pub type Preview = Evaluated<Vec<OutputFile>>;

/// Gives `git.sha`: the checked-out commit, for a fleet that publishes its output and keeps none here.
pub fn source_commit<'a>(
    tree: &'a WorkTree,
    fleet: &'a Fleet<'a>,
) -> impl Fn() -> Option<String> + Sync + 'a {
    let commit = LazyLock::new(move || {
        let is_published_apart = fleet.settings.gitops.is_some() && tree.outputs().is_empty();
        if !is_published_apart {
            return None;
        }
        Some(Repository::find(tree.root()).ok()??.head()?.to_string())
    });
    move || commit.clone()
}

/// Opens a fleet that is never freed. The command ends with it, and freeing a large one would hold that up.
fn open_for_good<'a>(tree: &'a WorkTree, report: &mut Report) -> Option<ManuallyDrop<Fleet<'a>>> {
    Fleet::open(tree, report).map(ManuallyDrop::new)
}

pub fn preview(
    tree: &WorkTree,
    selection: &Selection,
    engine: Option<Engine>,
    report: &mut Report,
) -> Option<Vec<Preview>> {
    report.check(Transaction::ensure_settled(tree))?;
    let fleet = open_for_good(tree, report)?;
    let commit = source_commit(tree, &fleet);
    let mut evaluator = Evaluator::new(&fleet, engine, &commit);
    // Looking at the output helps in the middle of a merge, when the lock may hold a conflict.
    if let Err(damage) = evaluator.charts().check_whole_lock() {
        let warning =
            Diagnostic::new(Code::Unchecked, "the chart lock is damaged, so values are not checked");
        report.push(warning.at(damage.span().unwrap_or_default()).help("run `stackgen validate`"));
        evaluator = evaluator.ignoring_lock();
    }
    let mut previews = evaluator.evaluate(selection, report, |output, _| output.files)?.outputs;
    if !selection.is_everything() {
        previews.extend(shared_hubs(&evaluator, &previews, report)?);
    }
    Some(previews)
}

/// Renders the hubs whose output the selected clusters share.
///
/// They are rendered whole, since applying a part would drop their other clusters.
fn shared_hubs(evaluator: &Evaluator<'_>, selected: &[Preview], report: &mut Report) -> Option<Vec<Preview>> {
    let headers = selected.iter().map(|preview| &preview.marker.header);
    let sharing = headers.filter(|header| header.layout.is_some());
    let hubs: Vec<String> = sharing.filter_map(|header| header.hub.as_deref()).map(output_name).collect();
    if hubs.is_empty() {
        return Some(Vec::new());
    }
    let mut problems = Report::default();
    let evaluation = evaluator.evaluate(&Selection::everything(), &mut problems, |output, _| {
        if output.resolved.is_none() { output.files } else { Vec::new() }
    });
    problems.retain(Diagnostic::is_error);
    report.append(problems);
    let mut previews = evaluation?.outputs;
    previews.retain(|preview| hubs.iter().any(|hub| preview.marker.header.cluster == hub));
    Some(previews)
}

/// Plans the changes to the output tree without holding all files in memory.
///
/// Each cluster's files go to `transaction`, if there is one, and are then forgotten.
fn plan_without_contents(
    tree: &WorkTree,
    selection: &Selection,
    transaction: Option<&Transaction<'_>>,
    report: &mut Report,
) -> Option<OutputPlan> {
    let fleet = open_for_good(tree, report)?;
    report.check(tree.check_output_is_present())?;
    plan_streaming(&Evaluator::beside_sources(&fleet), tree, selection, report, &|changes, report| {
        if let Some(transaction) = transaction {
            report.check(transaction.stage(changes));
        }
        changes.forget_contents();
    })
}

/// `WriteOptions` holds the flags of `stackgen render --write`.
pub struct WriteOptions {
    pub allow_destructive: bool,
    pub dry_run: bool,
}

/// Updates the output tree. The plan is returned even when it is refused, so that it can be shown.
pub fn write(
    tree: &WorkTree,
    selection: &Selection,
    options: &WriteOptions,
    report: &mut Report,
) -> Option<OutputPlan> {
    let transaction = Transaction::begin_unless(options.dry_run, tree, report)?;
    let plan = plan_without_contents(tree, selection, transaction.as_ref(), report)?;
    if !options.allow_destructive {
        plan.refuse_destructive(report);
    }
    if let Some(transaction) = transaction
        && !report.has_errors()
    {
        report.check(transaction.apply(&plan.changes, || Ok(())))?;
    }
    Some(plan)
}

/// Reports an output tree that is stale, and returns the changes that it lacks.
pub fn check(tree: &WorkTree, selection: &Selection, report: &mut Report) -> Option<OutputPlan> {
    report.check(Transaction::ensure_settled(tree))?;
    let plan = plan_without_contents(tree, selection, None, report)?;
    plan.refuse_stale("run `stackgen render --write`", report);
    Some(plan)
}
