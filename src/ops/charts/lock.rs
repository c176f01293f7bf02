//! This module carries out `stackgen charts lock`.

use std::sync::Arc;

use crate::change::{Change, ChangeSet, Overlay};
use crate::check::charts::why_not_lockable;
use crate::diagnostic::{Report, Result};
use crate::evaluate::selection::Selection;
use crate::fleet::chart::lock::{LOCK_FILE, Lock, details_files};
use crate::fleet::{Files, Fleet, RelPath};
use crate::ops::downloads::{Downloads, Prefer};
use crate::ops::required_charts::{after_rollback, in_use};
use crate::ops::schema;
use crate::text::line_ends::is_same_text;
use crate::worktree::{Transaction, WorkTree};

/// A `Request` holds the flags of `charts lock`.
pub struct Request {
    /// If this is true, ranges and branches are resolved anew.
    pub update: bool,
    pub dry_run: bool,
}

/// Locks every chart in use, and keeps those that a rollback would need. It writes nothing unless every chart was fetched.
pub fn lock(
    tree: &WorkTree,
    request: &Request,
    downloads: &Downloads,
    report: &mut Report,
) -> Option<(Lock, ChangeSet)> {
    let transaction = Transaction::begin_unless(request.dry_run, tree, report)?;
    let (lock, mut changes) = plan(&Fleet::open(tree, report)?, request.update, downloads, report)?;
    let locked = Overlay { base: tree, changes: &changes };
    let schemas = schema::refreshed(&Fleet::open(&locked, &mut Report::default())?, report);
    changes.append(schemas);
    if let Some(transaction) = &transaction {
        report.check(transaction.apply(&changes, || Ok(())))?;
    }
    Some((lock, changes))
}

pub(super) fn plan(
    fleet: &Fleet<'_>,
    update: bool,
    downloads: &Downloads,
    report: &mut Report,
) -> Option<(Lock, ChangeSet)> {
    let old = report.check(Lock::read(fleet.files))?.unwrap_or_default();
    let mut required = Vec::new();
    for (key, chart) in in_use(fleet, &Selection::default(), report)? {
        match why_not_lockable(&chart.upstream) {
            Some(why) => downloads.note(format!("{key} is left out: {why}.")),
            None => required.push((key, chart)),
        }
    }
    let mut charts = downloads.in_parallel(&required, report, |(key, required)| {
        // A commit cannot change, and once its branch has moved on, not every server gives it out.
        let keeps_commit = required.is_in_git() && required.floats() && !update;
        let held = if keeps_commit { old.entries.get(key) } else { None };
        let fetch = || -> Result<_> {
            let fetched = downloads.fetch(required, &old, update, Prefer::Mirror)?;
            let info = required.info(&fetched).map_err(|problem| problem.at(required.place()))?;
            Ok((fetched.locked, info))
        };
        let (locked, info) = match held.and_then(|held| Some((held, held.details(fleet.files, key).ok()?))) {
            Some((held, info)) if info.delete_hooks.is_some() => (held.clone(), info),
            Some((held, info)) => fetch().unwrap_or_else(|problem| {
                downloads.note(format!(
                    "The delete hooks of {key} stay unknown: {}. `--update` locks the newest commit.",
                    problem.message
                ));
                (held.clone(), info)
            }),
            None => fetch()?,
        };
        Ok((key.clone(), locked, info))
    })?;
    // An earlier chart is not fetched again, since its repository may have dropped it.
    for key in after_rollback(fleet, report.check(fleet.log())?) {
        if charts.iter().all(|(known, ..)| *known != key)
            && let Some(held) = old.entries.get(&key)
            && let Ok(info) = held.details(fleet.files, &key)
        {
            charts.push((key, held.clone(), info));
        }
    }
    let mut files = Vec::new();
    for (key, locked, info) in &charts {
        files.push((locked.details_file(key), serde_json::to_string(info).unwrap_or_default() + "\n"));
    }
    let new = Lock::from_iter(charts.into_iter().map(|(key, locked, _)| (key, locked)));
    files.push((RelPath::new(LOCK_FILE), new.to_text()));
    Some((new, report.check(changes(fleet.files, files))?))
}

fn changes(present: &dyn Files, files: Vec<(RelPath, String)>) -> Result<ChangeSet> {
    let mut changes =
        ChangeSet(details_files(present)?.into_iter().map(|path| (path, Change::Delete)).collect());
    for (path, text) in files {
        match present.read(&path)? {
            Some(old) if is_same_text(&old, text.as_bytes()) => changes.0.remove(&path),
            Some(_) => changes.0.insert(path, Change::Update(Arc::new(text.into_bytes()))),
            None => changes.0.insert(path, Change::Create(Arc::new(text.into_bytes()))),
        };
    }
    Ok(changes)
}
