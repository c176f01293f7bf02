//! This module writes the JSON Schemas of a fleet's files, for `stackgen schema --write` and `stackgen
//! init`.

use std::path::Path;
use std::sync::Arc;

use crate::change::{Change, ChangeSet};
use crate::diagnostic::{Code, Diagnostic, Report};
use crate::fleet::{Files, RelPath, schema};
use crate::text::line_ends::is_same_text;
use crate::text::lossy;
use crate::worktree::{Transaction, WorkTree};

/// `init` puts the schemas into this folder, where the comments in its files tell an editor to look.
pub const FLEET_FOLDER: &str = "schemas";

pub fn files(folder: &RelPath) -> ChangeSet {
    let mut changes = ChangeSet::default();
    for kind in schema::KINDS {
        changes.create(folder.join(format!("{}.json", kind.noun())), format!("{:#}\n", schema::of(kind)));
    }
    changes
}

/// Brings the schemas in `folder` up to date. A file that is not one of stackgen's is never replaced.
pub fn write(folder: &Path, dry_run: bool, report: &mut Report) -> Option<ChangeSet> {
    let tree = report.check(WorkTree::create(folder, dry_run))?;
    let mut changes = ChangeSet::default();
    for (path, change) in files(&RelPath::default()).0 {
        let bytes = Arc::clone(change.bytes()?);
        let is_ours = |present: &[u8]| lossy(present).contains("\"title\": \"stackgen ");
        match report.check(tree.read(&path))? {
            None => {
                changes.0.insert(path, change);
            }
            Some(present) if is_same_text(&present, &bytes) => {}
            Some(present) if is_ours(&present) => {
                changes.0.insert(path, Change::Update(bytes));
            }
            Some(_) => report.push(
                Diagnostic::new(Code::ForeignFile, format!("{path} is not one of stackgen's schemas"))
                    .in_file(path)
                    .help("name another folder"),
            ),
        }
    }
    if let Some(transaction) = Transaction::begin_unless(dry_run || report.has_errors(), &tree, report)? {
        report.check(transaction.apply(&changes, || Ok(())));
    }
    (!report.has_errors()).then_some(changes)
}
