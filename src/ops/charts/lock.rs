//! `stackgen charts lock`.

use std::sync::Arc;

use super::{Progress, in_parallel, in_use};
use crate::charts::{Client, Options};
use crate::diagnostic::{Report, Result};
use crate::fleet::chart::lock::{DETAILS_FOLDER, LOCK_FILE, Lock};
use crate::fleet::{Files, Fleet, RelPath};
use crate::ops::clusters::Selection;
use crate::output::{Transaction, WorkTree};
use crate::plan::output::is_same_text;
use crate::plan::{Change, ChangeSet};
use crate::resolve::ChartSource;
use crate::resolve::reference::is_floating;

pub struct Request {
    /// Resolves ranges and branches anew.
    pub update: bool,
    pub dry_run: bool,
    pub options: Options,
}

/// Writes nothing unless every chart was fetched.
pub fn lock(
    tree: &WorkTree,
    request: &Request,
    progress: Progress<'_>,
    report: &mut Report,
) -> Option<(Lock, ChangeSet)> {
    let transaction = Transaction::begin_unless(request.dry_run, tree, report)?;
    let fleet = Fleet::open(tree, report)?;
    let (old, client) = (report.check(Lock::read(tree))?.unwrap_or_default(), Client::new(request.options));
    let wanted = Vec::from_iter(in_use(&fleet, &Selection::default(), report)?);
    let fetched = in_parallel(&wanted, progress, report, |(key, wanted)| {
        let is_renewed =
            request.update && is_floating(&key.version, matches!(wanted.upstream, ChartSource::Git { .. }));
        let fetched = wanted.fetch(&client, old.0.get(key).filter(|_| !is_renewed), true)?;
        let details = serde_json::to_string(
            &fetched.info().map_err(|problem| problem.at(wanted.upstream.version().span))?,
        )
        .unwrap_or_default();
        Ok((key.clone(), fetched.locked, details + "\n"))
    })?;
    let mut files: Vec<(RelPath, String)> =
        fetched.iter().map(|(key, locked, details)| (locked.details_file(key), details.clone())).collect();
    let new = Lock(fetched.into_iter().map(|(key, locked, _)| (key, locked)).collect());
    files.push((RelPath::new(LOCK_FILE), new.to_text()));
    let changes = report.check(changes(tree, &old, files))?;
    transaction.iter().try_for_each(|transaction| report.check(transaction.apply(&changes, || Ok(()))))?;
    Some((new, changes))
}

/// Removes only the files that the old lock names.
fn changes(tree: &WorkTree, old: &Lock, files: Vec<(RelPath, String)>) -> Result<ChangeSet> {
    let earlier = old
        .0
        .iter()
        .map(|(key, locked)| locked.details_file(key))
        .filter(|path| path.parent().as_str() == DETAILS_FOLDER && tree.is_file(path));
    let mut changes = ChangeSet(earlier.map(|path| (path, Change::Delete)).collect());
    for (path, text) in files {
        match tree.read(&path)? {
            Some(present) if is_same_text(&present, text.as_bytes()) => changes.0.remove(&path),
            Some(_) => changes.0.insert(path, Change::Update(Arc::new(text.into_bytes()))),
            None => changes.0.insert(path, Change::Create(Arc::new(text.into_bytes()))),
        };
    }
    Ok(changes)
}
