//! `stackgen validate`.

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::render::source_commit;
use crate::change::output_tree::{ClusterUpdate, OutputTree};
use crate::check::charts::Charts;
use crate::check::reach::Reach;
use crate::check::{layers, overlap};
use crate::diagnostic::{Cause, Code, Diagnostic, Report, Result};
use crate::evaluate::hubs;
use crate::evaluate::selection::{Selection, drop_idle_warnings, map_clusters};
use crate::fleet::files::MARKER_FILE;
use crate::fleet::history::Log;
use crate::fleet::{Files, Fleet, LayerKind, Lookup, RelPath, StackId, revision};
use crate::git::Repository;
use crate::render::{self, Rendered, fields};
use crate::resolve::Resolver;
use crate::resolve::per_addon::ClusterClass;
use crate::worktree::{Transaction, WorkTree};

/// Returns the number of clusters checked.
pub fn work_tree(tree: &WorkTree, report: &mut Report) -> Option<usize> {
    report.check(Transaction::ensure_settled(tree))?;
    let fleet = Fleet::open(tree, report)?;
    let commit = source_commit(tree, &fleet);
    // Before the first commit there is no `git.sha` yet, which is no fault of the files.
    let commit = || commit().or_else(|| placeholder_commit(&fleet));
    Some(validate(&Resolver::new(&fleet, None, &commit), None, report))
}

pub struct Staged {
    pub prefix: RelPath,
    /// `None` if the index holds no fleet there, as on a deploy branch.
    pub clusters: Option<usize>,
}

pub fn staged(directory: &Path, report: &mut Report) -> Option<Staged> {
    // The fleet's folder may be gone from the work tree, and still be in the index.
    let absolute = report.check(
        std::path::absolute(directory).map_err(|error| Diagnostic::io("open", directory.display(), error)),
    )?;
    let (present, real) =
        absolute.ancestors().find_map(|folder| Some((folder, folder.canonicalize().ok()?)))?;
    let repository = report.check(Repository::around(&real))?;
    let start = repository.relative(&real).join(RelPath::between(present, &absolute));
    let mut index = report.check(repository.staged(start.clone()))?;
    if !index.find_fleet() {
        report.check(reject_half_staged_fleet(&repository, &real, start.clone()))?;
        return Some(Staged { prefix: start, clusters: None });
    }
    let clusters = Fleet::open(&index, report).map(|fleet| {
        let output = OutputTree::scan(&index, fleet.settings.fleet_name());
        let commit = || placeholder_commit(&fleet);
        validate(
            &Resolver::new(&fleet, None, &commit),
            Some(&output).filter(|_| !index.outputs().is_empty()),
            report,
        )
    });
    if let Some(tree) = WorkTree::find(&real).ok().filter(|tree| tree.prefix() == index.prefix()) {
        report.extend(unstaged_marker(&tree, &index));
    }
    report.add_help(Cause::MissingFile, "only what is staged counts: if the file is new, `git add` it");
    Some(Staged { prefix: index.prefix().clone(), clusters: clusters.or(Some(0)) })
}

/// Without its marker, staged output would not be checked at all. A `.*` in .gitignore does that.
fn unstaged_marker(tree: &WorkTree, index: &dyn Files) -> Option<Diagnostic> {
    let is_half_staged = |directory: &RelPath| {
        !index.is_output(directory)
            && index.walk(directory, &mut |_| false).is_ok_and(|files| !files.is_empty())
    };
    let marker = tree.outputs().into_iter().find(is_half_staged)?.join(MARKER_FILE);
    let help = format!("`git add --force` it; if .gitignore hides it, add the line `!{MARKER_FILE}`");
    Some(
        Diagnostic::new(Code::StaleOutput, format!("{marker} is not staged, but the output beside it is"))
            .in_file(marker)
            .help(help),
    )
}

/// No `stackgen.yaml` is staged. That is fine unless the commit holds the clusters of a fleet.
fn reject_half_staged_fleet(repository: &Repository, folder: &Path, start: RelPath) -> Result<()> {
    let mut head = repository.at_commit(repository.head(), start)?;
    let in_head = head.find_fleet().then(|| head.prefix().clone());
    let Some(prefix) = in_head.or_else(|| Some(repository.relative(WorkTree::find(folder).ok()?.root())))
    else {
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

fn placeholder_commit(fleet: &Fleet<'_>) -> Option<String> {
    (fleet.settings.gitops.is_some() && fleet.files.outputs().is_empty()).then(|| "0".repeat(40))
}

/// With `output`, that must also be up to date.
fn validate(resolver: &Resolver<'_>, output: Option<&OutputTree<'_>>, report: &mut Report) -> usize {
    let (fleet, everything) = (resolver.fleet, Selection::default());
    let classes = ClusterClass::all(fleet);
    let (reach, charts) = (Mutex::new(Reach::default()), Charts::open(fleet, report));
    let compare = |rendered: Rendered, origin, report: &mut Report| match output {
        Some(output) => {
            let mut update = output.compare(rendered, origin, report);
            update.changes.forget_contents();
            update
        }
        None => ClusterUpdate { marker: rendered.marker, origin, changes: Default::default() },
    };
    let placed = map_clusters(fleet, &everything, report, |cluster, report| {
        let resolved = resolver.resolve(cluster.clone(), report);
        reach.lock().unwrap_or_else(PoisonError::into_inner).add(&cluster, resolved.as_ref());
        let has_unfinished_values = report.errors().any(|error| {
            matches!(error.code, Code::MissingFact | Code::Expression | Code::MissingFile | Code::Syntax)
        });
        Some(resolved.map(|resolved| {
            // With errors, the values are not final, and would draw further ones.
            charts
                .iter()
                .filter(|_| !has_unfinished_values)
                .for_each(|charts| charts.check(&resolved, report));
            let mut rendered = render::render(fleet, &resolved, report);
            (rendered.member.take(), compare(rendered, resolved.directory.span, report))
        }))
    });
    let placed_count = placed.len();
    let (members, mut updates): (Vec<_>, Vec<_>) = placed.into_iter().flatten().unzip();
    let members: Vec<_> = members.into_iter().flatten().collect();
    let shared = hubs::render_inspecting(resolver, &members, &classes, report, |scenario, _| {
        scenario.resolved.iter().for_each(|resolved| {
            reach.lock().unwrap_or_else(PoisonError::into_inner).add_discovered(resolved)
        });
    });
    updates.extend(shared.into_iter().map(|(hub, origin)| compare(hub, origin, report)));
    let reach = reach.into_inner().unwrap_or_else(PoisonError::into_inner);
    let is_cluster = |name: &str| fleet.has_layer(LayerKind::Cluster, name);
    let clusters = fleet.candidates(LayerKind::Cluster).filter(|name| is_cluster(name)).count();
    // A cluster that cannot be placed might be the one that an override reaches.
    if placed_count == clusters && clusters > 0 {
        let mut unreached = Report::default();
        reach.check(fleet, &mut unreached);
        drop_idle_warnings(&mut unreached);
        let faulty: HashSet<&str> = report
            .errors()
            .filter(|error| error.code == Code::UnknownLayer)
            .filter_map(|error| error.file())
            .collect();
        unreached.retain(|warning| !warning.file().is_some_and(|file| faulty.contains(file)));
        report.append(unreached);
    }
    check_layers(resolver, &reach, report);

    match output.filter(|_| !report.has_errors()) {
        Some(output) => {
            output.report_damaged(report);
            let plan = output.plan(updates, &|name| !is_cluster(name), report);
            plan.refuse_stale(
                "run `stackgen render --write`, and stage its output along with the sources",
                report,
            );
        }
        None => overlap::check(
            &updates.iter().map(|update| (&update.marker, update.origin)).collect::<Vec<_>>(),
            report,
        ),
    }
    clusters
}

fn check_layers(resolver: &Resolver<'_>, reach: &Reach<'_>, report: &mut Report) {
    let fleet = resolver.fleet;
    layers::check_layer(fleet, &fleet.settings_layer, report);
    report.check(Log::read(fleet.files));
    let names: Vec<(LayerKind, &str)> = LayerKind::IN_FILES
        .into_iter()
        .flat_map(|kind| fleet.candidates(kind).map(move |name| (kind, name)))
        .collect();
    let reports = names.into_par_iter().map(|(kind, name)| {
        let mut problems = Report::default();
        let Lookup::Found(layer) = fleet.layer(kind, name, &mut problems) else { return problems };
        layers::check_layer(fleet, layer, &mut problems);
        crate::check::advice::check_layer(fleet, layer, &mut problems);
        if let Some(id) = StackId::parse(name).filter(|_| kind == LayerKind::Revision) {
            problems.check(revision::verify(fleet.files, id));
        }
        layer.addon_specs().for_each(|spec| fields::check_patches(spec, &mut problems));
        if reach.clusters_of(layer).is_empty() {
            resolver.check_unused(layer, &mut problems);
        }
        drop_idle_warnings(&mut problems);
        problems.on_clusters(reach.clusters_of(layer))
    });
    let mut all = Report::default();
    layers::check_dependencies(fleet, &mut all);
    reports.collect::<Vec<_>>().into_iter().for_each(|problems| all.append(problems));
    report.append_new(all);
}
