//! This module does the work of `stackgen diff`, which compares two versions of a fleet, or two of its
//! clusters.

use std::sync::PoisonError;

use super::memory_file::{MemoryFile, print_of};
use super::objects::check::ObjectCheck;
use crate::diagnostic::{Diagnostic, Report, Result};
use crate::diff::{
    ClusterDiff, FleetDiff, Placement, Purpose, Shortcut, Side, broken_before, fleets_by_shortcut,
    fleets_for, waiting,
};
use crate::evaluate::recall::{Print, Recorder, Version};
use crate::evaluate::selection::{Selection, map_clusters};
use crate::fleet::{Files, Fleet, RelPath};
use crate::git::{Oid, Repository, Snapshot};
use crate::resolve::Resolver;
use crate::worktree::{Transaction, WorkTree};

/// A `Request` says which two versions of the fleet to compare.
pub struct Request<'a> {
    /// This is `REV`, `A..B`, or `A...B` from their common ancestor. A lone `REV` is compared with the work tree.
    pub range: &'a str,
    /// The index takes the place of the work tree.
    pub staged: bool,
    pub selection: &'a Selection,
    /// The diff also lists where every cluster stands, for which all their files are read.
    pub places_clusters: bool,
}

/// Compares two versions of the fleet.
pub fn revisions(
    tree: &WorkTree,
    request: Request<'_>,
    objects: Option<ObjectCheck>,
    report: &mut Report,
) -> Option<FleetDiff> {
    rayon::in_place_scope(|scope| {
        // The work tree will need git's index, which can be listed while git is asked for the old side.
        if !request.staged && !request.range.contains("..") {
            scope.spawn(|_| tree.read_index_ahead());
        }
        compare_revisions(tree, request, objects, report)
    })
}

fn compare_revisions(
    tree: &WorkTree,
    Request { range, staged, selection, places_clusters }: Request<'_>,
    objects: Option<ObjectCheck>,
    report: &mut Report,
) -> Option<FleetDiff> {
    report.check(Transaction::ensure_settled(tree))?;
    let repository = report.check(Repository::around(tree.root()))?;
    let (old_commit, new) = report.check(sides(&repository, tree, range, staged))?;
    let old = report.check(repository.for_comparison(old_commit, tree.prefix().clone()))?;
    let identify_old = |path: &RelPath| print_of(old.id_at(path));
    let identify_new = |path: &RelPath| match &new {
        Some(snapshot) => print_of(snapshot.id_at(path)),
        None => {
            let commit = old_commit?;
            print_of(tree.read(path).map(|file| file.map(|bytes| commit.of_file_beside(&bytes))))
        }
    };
    let old_version = Version { files: &old, identify: &identify_old };
    let files: &dyn Files = new.as_ref().map_or(tree, |snapshot| snapshot);
    let recorder = Recorder::new(Version { files, identify: &identify_new });
    let new = Fleet::open(&recorder, report)?;
    if report.has_errors() {
        return None;
    }
    let is_remembered = objects.is_none()
        && selection.is_everything()
        && old.has_fleet()
        && MemoryFile::is_worthwhile_for(&new);
    if !is_remembered {
        recorder.stop();
    }
    let compare = |purpose, old: Option<&Fleet<'_>>, new: &Fleet<'_>, report: &mut Report| {
        let name = if new.is_foreseen { "diff-foreseen" } else { "diff" };
        let file = if is_remembered { MemoryFile::of(&repository, name, tree.prefix()) } else { None };
        match old.zip(file) {
            Some((old, file)) => from_memory(&file, purpose, (old, old_version), (new, &recorder), report),
            None => fleets_for(purpose, old, new, selection, None, report),
        }
    };
    let mut old_problems = Report::default();
    let old = if old.has_fleet() { Fleet::open(&old, &mut old_problems) } else { None };
    if let Some(error) = old_problems.errors().next() {
        report.push(broken_before(error));
    }
    let diff = match objects {
        Some(check) => {
            let history = repository.history_up_to(old_commit, tree.prefix().clone());
            check.fleets(Purpose::Review, old.as_ref(), &new, selection, Some(&history), report)
        }
        None => Some(compare(Purpose::Review, old.as_ref(), &new, report)),
    };
    report.check(repository.check_readable())?;
    if report.has_errors() {
        return None;
    }
    let mut diff = diff?;
    if places_clusters {
        diff.compared = Placement::of_selection(&new, selection);
    }
    waiting::add(&mut diff, old.as_ref(), &new, report, |old, new, problems| {
        compare(Purpose::Description, Some(old), new, problems)
    });
    report.check(repository.check_readable())?;
    Some(diff)
}

/// Compares the clusters that an earlier run has not found to be sound with the inputs that both sides have.
fn from_memory(
    file: &MemoryFile,
    purpose: Purpose,
    (old, old_version): (&Fleet<'_>, Version<'_>),
    (new, recorder): (&Fleet<'_>, &Recorder<'_>),
    report: &mut Report,
) -> FleetDiff {
    let memory = file.read().unwrap_or_default();
    let recalled = memory.recall(&[(old, old_version), (new, recorder.version)]);
    tracing::debug!("pass over {} clusters", recalled.clusters.len());
    let unchanged = recalled.clusters.iter().map(|cluster| cluster.name.as_str()).collect();
    let shortcut = Shortcut { unchanged, ..Shortcut::default() };
    let diff = fleets_by_shortcut(purpose, old, new, &shortcut, report);
    let findings = shortcut.findings.into_inner().unwrap_or_else(PoisonError::into_inner);
    if !findings.is_empty() {
        file.write(&recalled.updated(findings, Print::default(), new, recorder));
    }
    diff
}

/// Returns the old commit and the new files that `range` names. The files are `None` for the work tree.
fn sides<'r>(
    repository: &'r Repository,
    tree: &WorkTree,
    range: &str,
    staged: bool,
) -> Result<(Option<Oid>, Option<Snapshot<'r>>)> {
    let prefix = || tree.prefix().clone();
    let commit = |revision: &str| repository.resolve(if revision.is_empty() { "HEAD" } else { revision });
    let Some((from, to)) = range.split_once("..") else {
        let old = commit(range)?;
        let new = if staged { Some(repository.staged(prefix())?) } else { None };
        return Ok((old, new));
    };
    let mut old = commit(from)?;
    let new = commit(to.trim_start_matches('.'))?;
    let has_three_dots = to.starts_with('.');
    if has_three_dots && let (Some(one), Some(other)) = (old, new) {
        old = Some(repository.merge_base(one, other)?);
    }
    Ok((old, Some(repository.for_comparison(new, prefix())?)))
}

/// Compares two clusters of the work tree, as if the first became the second.
pub fn two_clusters(
    tree: &WorkTree,
    names: [&str; 2],
    objects: Option<ObjectCheck>,
    report: &mut Report,
) -> Option<FleetDiff> {
    report.check(Transaction::ensure_settled(tree))?;
    let fleet = Fleet::open(tree, report)?;
    let resolver = Resolver::for_reports(&fleet);
    let selection = Selection::of_clusters(names);
    let resolved =
        map_clusters(&fleet, &selection, report, |cluster, report| resolver.resolve(cluster, report));
    report.retain(Diagnostic::is_error);
    let side = |name: &str| {
        resolved
            .iter()
            .find(|resolved| resolved.cluster.name == name)
            .map(|resolved| Side { fleet: &fleet, resolved })
    };
    let mut diff = FleetDiff::default();
    let one = side(names[0])?;
    let other = side(names[1])?;
    diff.add(names[1], ClusterDiff::between(one, other, false));
    if let Some(check) = objects
        && !report.has_errors()
    {
        diff.objects = check.pair(one, other, report);
    }
    (!report.has_errors()).then_some(diff)
}
