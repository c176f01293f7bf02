//! `stackgen render`.

use std::sync::LazyLock;

use crate::change::output_tree::OutputPlan;
use crate::change::plan::plan_streaming;
use crate::check::overlap;
use crate::diagnostic::Report;
use crate::evaluate::hubs;
use crate::evaluate::selection::{Selection, each_rendered};
use crate::fleet::{Engine, Files, Fleet};
use crate::git::Repository;
use crate::render::Rendered;
use crate::resolve::Resolver;
use crate::worktree::{Transaction, WorkTree};

/// Gives `git.sha`: the checked-out commit, for a fleet that publishes its output and keeps none here.
pub fn source_commit<'a>(
    tree: &'a WorkTree,
    fleet: &'a Fleet<'a>,
) -> impl Fn() -> Option<String> + Sync + 'a {
    let commit = LazyLock::new(move || {
        let is_published_apart = fleet.settings.gitops.is_some() && tree.outputs().is_empty();
        is_published_apart.then(|| Some(Repository::around(tree.root()).ok()?.head()?.to_string())).flatten()
    });
    move || commit.clone()
}

pub fn preview(
    tree: &WorkTree,
    selection: &Selection,
    engine: Option<Engine>,
    report: &mut Report,
) -> Option<Vec<Rendered>> {
    report.check(Transaction::ensure_settled(tree))?;
    let fleet = Fleet::open(tree, report)?;
    let commit = source_commit(tree, &fleet);
    let resolver = Resolver::new(&fleet, engine, &commit);
    let mut rendered = each_rendered(&resolver, selection, report, |resolved, rendered, _| {
        (rendered, resolved.directory.span)
    });
    let members: Vec<_> = rendered.iter_mut().filter_map(|(rendered, _)| rendered.member.take()).collect();
    rendered.extend(match selection.is_everything() {
        _ if report.has_errors() => Vec::new(),
        true => hubs::render(&resolver, &members, report),
        false => hubs::render_shared_by(&resolver, &members, report),
    });
    overlap::check(
        &rendered.iter().map(|(rendered, origin)| (&rendered.marker, *origin)).collect::<Vec<_>>(),
        report,
    );
    (!report.has_errors()).then(|| rendered.into_iter().map(|(rendered, _)| rendered).collect())
}

/// The clusters' files go to `transaction`, if there is one, and are then forgotten.
fn plan_without_contents(
    tree: &WorkTree,
    selection: &Selection,
    transaction: Option<&Transaction<'_>>,
    report: &mut Report,
) -> Option<OutputPlan> {
    let fleet = Fleet::open(tree, report)?;
    plan_streaming(&Resolver::new(&fleet, None, &|| None), tree, selection, report, &|changes, report| {
        report.extend(transaction.and_then(|transaction| transaction.stage(changes).err()));
        changes.forget_contents();
    })
}

pub struct WriteOptions {
    pub allow_destructive: bool,
    pub dry_run: bool,
}

/// The plan is returned even when it is refused, so that it can be shown.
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
    if let Some(transaction) = transaction.filter(|_| !report.has_errors()) {
        report.check(transaction.apply(&plan.changes, || Ok(())))?;
    }
    Some(plan)
}

pub fn check(tree: &WorkTree, selection: &Selection, report: &mut Report) -> Option<OutputPlan> {
    report.check(Transaction::ensure_settled(tree))?;
    let plan = plan_without_contents(tree, selection, None, report)?;
    plan.refuse_stale("run `stackgen render --write`", report);
    Some(plan)
}
