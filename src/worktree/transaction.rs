//! Applies a change set whole or not at all.
//!
//! New contents and links to the old ones are first gathered in a scratch folder. A journal is then
//! written, files are renamed into place, and the journal is removed. Whoever finds a journal, be it
//! this process after a failure or the next one after a kill, undoes what it lists.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::WorkTree;
use crate::change::{Change, ChangeSet};
use crate::diagnostic::{Code, Diagnostic, Report, Result};
use crate::fleet::RelPath;
use crate::progress::Task;

const SCRATCH: &str = ".stackgen-tmp";
const JOURNAL: &str = "journal-v1";

/// Holds the fleet's lock, so take it before reading what the changes are based on.
pub struct Transaction<'a> {
    tree: &'a WorkTree,
    scratch: PathBuf,
    /// A step's position is the number of its files in the scratch folder.
    staged: Mutex<Vec<Step>>,
    _lock: File,
}

#[derive(Serialize, Deserialize)]
struct Step {
    path: String,
    /// `None` for a deletion.
    written: Option<Stamp>,
}

/// Survives a rename, and tells our file from one that someone has edited since.
#[derive(PartialEq, Serialize, Deserialize)]
struct Stamp {
    length: u64,
    modified: SystemTime,
}

impl Stamp {
    fn of(path: &Path) -> io::Result<Self> {
        let metadata = fs::symlink_metadata(path)?;
        Ok(Self { length: metadata.len(), modified: metadata.modified()? })
    }
}

impl<'a> Transaction<'a> {
    /// `Some(None)` for a dry run, which must not even undo an earlier command.
    pub fn begin_unless(dry_run: bool, tree: &'a WorkTree, report: &mut Report) -> Option<Option<Self>> {
        report.check(if dry_run {
            Self::ensure_settled(tree).map(|()| None)
        } else {
            Self::begin(tree).map(Some)
        })
    }

    fn begin(tree: &'a WorkTree) -> Result<Self> {
        let lock = lock_handle(tree.root()).and_then(|handle| handle.lock().map(|()| handle));
        let lock = lock.map_err(|error| Diagnostic::io("lock", tree.root().display(), error))?;
        reject_links(tree, &RelPath::new(SCRATCH))?;
        let transaction =
            Self { tree, scratch: tree.root().join(SCRATCH), staged: Mutex::default(), _lock: lock };
        transaction.undo()?;
        Ok(transaction)
    }

    /// For commands that only read, and would otherwise report on a half-changed fleet.
    pub fn ensure_settled(tree: &WorkTree) -> Result<()> {
        if !tree.root().join(SCRATCH).join(JOURNAL).exists() {
            return Ok(());
        }
        Err(Diagnostic::new(Code::Interrupted, "a command that changes this fleet is running, or was killed")
            .in_file(SCRATCH)
            .help("wait for it, or run it again: it first undoes what was left half done"))
    }

    /// `conclude` runs once the files are in place. If it fails, they are put back.
    pub fn apply(&self, changes: &ChangeSet, conclude: impl FnOnce() -> Result<()>) -> Result<()> {
        if changes.is_empty() {
            return conclude();
        }
        let journal = self.scratch.join(JOURNAL);
        let result = self.write(changes).and_then(|()| conclude()).and_then(|()| {
            fs::remove_file(&journal).map_err(|error| Diagnostic::io("remove", journal.display(), error))
        });
        self.undo().and(result)
    }

    /// Does the slow part of `apply` for some of its changes, whose contents it then no longer needs.
    pub fn stage(&self, changes: &ChangeSet) -> Result<()> {
        changes.0.iter().try_for_each(|(path, change)| self.stage_one(path, change))
    }

    fn staged(&self) -> MutexGuard<'_, Vec<Step>> {
        self.staged.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn stage_one(&self, path: &RelPath, change: &Change) -> Result<()> {
        reject_links(self.tree, path)?;
        let number = {
            let mut staged = self.staged();
            if staged.is_empty() {
                fs::create_dir(&self.scratch)
                    .and_then(|()| fs::write(self.scratch.join(".gitignore"), "*\n"))
                    .map_err(scratch_failed)?;
            }
            staged.push(Step { path: path.as_str().to_owned(), written: None });
            staged.len() - 1
        };
        let written = self
            .copy_to_scratch(number, path, change)
            .map_err(|error| Diagnostic::io("write", path, error))?;
        self.staged()[number].written = written;
        Ok(())
    }

    fn write(&self, changes: &ChangeSet) -> Result<()> {
        let task = Task::counting("Writing files", changes.0.len());
        let early: HashSet<String> = self.staged().iter().map(|step| step.path.clone()).collect();
        let late = changes.0.par_iter().filter(|(path, _)| !early.contains(path.as_str()));
        late.try_for_each(|(path, change)| self.stage_one(path, change))?;
        let steps = std::mem::take(&mut *self.staged());
        let draft = self.scratch.join("draft");
        let journal = serde_json::to_vec(&steps).map_err(io::Error::other);
        journal
            .and_then(|journal| fs::write(&draft, journal))
            .and_then(|()| fs::rename(&draft, self.scratch.join(JOURNAL)))
            .map_err(scratch_failed)?;

        // Deletions go first, since a file may give way to a folder of its name.
        for path in steps.iter().filter(|step| step.written.is_none()).map(|step| RelPath::new(&step.path)) {
            fs::remove_file(self.tree.absolute(&path))
                .map_err(|error| Diagnostic::io("delete", &path, error))?;
            self.remove_empty_folders(&path);
            task.advance();
        }
        // On one thread: the system renames between folders one at a time anyway.
        for (number, step) in steps.iter().enumerate().filter(|(_, step)| step.written.is_some()) {
            move_into_place(&self.slot("new", number), &self.tree.absolute(&RelPath::new(&step.path)))
                .map_err(|error| Diagnostic::io("write", &step.path, error))?;
            task.advance();
        }
        Ok(())
    }

    fn slot(&self, kind: &str, number: usize) -> PathBuf {
        self.scratch.join(format!("{kind}-{number}"))
    }

    fn copy_to_scratch(&self, number: usize, path: &RelPath, change: &Change) -> io::Result<Option<Stamp>> {
        let (target, old, new) =
            (self.tree.absolute(path), self.slot("old", number), self.slot("new", number));
        if !matches!(change, Change::Create(_)) {
            fs::hard_link(&target, &old).or_else(|_| fs::copy(&target, &old).map(drop))?;
        }
        let written = change.bytes().map(|bytes| {
            fs::write(&new, bytes.as_slice())?;
            if matches!(change, Change::Update(_)) {
                fs::set_permissions(&new, fs::metadata(&old)?.permissions())?;
            }
            Stamp::of(&new)
        });
        written.transpose()
    }

    /// Puts back what the journal lists, if there is one, and clears the scratch folder.
    fn undo(&self) -> Result<()> {
        let failed = |error| Diagnostic::io("undo the changes listed in", SCRATCH, error);
        let journal = self.scratch.join(JOURNAL);
        if journal.exists() {
            let steps: Vec<Step> =
                fs::read(&journal).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)).map_err(failed)?;
            for undoes_writes in [true, false] {
                for (number, step) in
                    steps.iter().enumerate().filter(|(_, step)| step.written.is_some() == undoes_writes)
                {
                    let path = RelPath::new(&step.path);
                    reject_links(self.tree, &path)?;
                    self.undo_step(number, &path, step).map_err(failed)?;
                }
            }
            fs::remove_file(&journal).map_err(failed)?;
        }
        // The .gitignore goes last, so that a kill here leaves nothing for git to see.
        let entries = fs::read_dir(&self.scratch).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_name() != ".gitignore")
            .for_each(|entry| drop(fs::remove_file(entry.path())));
        match fs::remove_dir_all(&self.scratch) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(failed(error)),
            _ => Ok(()),
        }
    }

    fn undo_step(&self, number: usize, path: &RelPath, step: &Step) -> io::Result<()> {
        let (target, old) = (self.tree.absolute(path), self.slot("old", number));
        let is_as_we_left_it = Stamp::of(&target).ok() == step.written;
        if is_as_we_left_it && old.exists() {
            return move_into_place(&old, &target);
        }
        if is_as_we_left_it && step.written.is_some() {
            fs::remove_file(&target)?;
        }
        self.remove_empty_folders(path);
        Ok(())
    }

    fn remove_empty_folders(&self, file: &RelPath) {
        let mut folder = file.parent();
        let is_in_the_way = |error: io::Error| error.kind() != io::ErrorKind::NotFound;
        while !folder.is_root() && !fs::remove_dir(self.tree.absolute(&folder)).is_err_and(is_in_the_way) {
            folder = folder.parent();
        }
    }
}

impl Drop for Transaction<'_> {
    /// Clears what was staged and never applied. If that fails, the next command does it.
    fn drop(&mut self) {
        if !self.staged().is_empty() {
            let _ = self.undo();
        }
    }
}

fn scratch_failed(error: io::Error) -> Diagnostic {
    Diagnostic::io("write", SCRATCH, error)
}

fn move_into_place(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
        .or_else(|_| to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::rename(from, to)))
}

fn reject_links(tree: &WorkTree, path: &RelPath) -> Result<()> {
    let is_outside = path.is_root() || path.leaves_root() || path.enters_git();
    if !is_outside && tree.first_link(path).is_none() {
        return Ok(());
    }
    Err(Diagnostic::new(
        Code::PathEscape,
        format!("{path} is behind a symbolic link or outside the fleet, so stackgen will not write it"),
    )
    .in_file(path)
    .help("replace the link with a real folder or file"))
}

/// The folder itself where that can be locked, so that no lock file is left behind.
fn lock_handle(root: &Path) -> io::Result<File> {
    if cfg!(unix) {
        return File::open(root);
    }
    let name: String =
        root.to_string_lossy().chars().filter(char::is_ascii_alphanumeric).rev().take(100).collect();
    File::create(std::env::temp_dir().join(format!("stackgen-{name}.lock")))
}
