//! This module keeps the scratch folder of a write, and settles what a failed or killed write left there.
//!
//! Step N of the journal has its new contents in `new-N` until they are in place, and the contents
//! that it replaces in `old-N`. A file whose folder is new too waits under its own path in `tree`, so that
//! one rename moves the whole folder.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::WorkTree;
use super::probe::Probe;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::{Files, RelPath};
use crate::git::Repository;
use crate::text::line_ends::is_same_text;
use crate::text::lossy;

pub const SCRATCH: &str = ".stackgen-tmp";
const JOURNAL: &str = "journal-v1";
/// This file names the commit that was checked out when the write began. Older versions wrote none.
const BASE: &str = "base";
const NEW_FOLDERS: &str = "tree";

/// A `JournalStep` is one file that a write replaces, creates or deletes.
#[derive(Serialize, Deserialize)]
pub struct JournalStep {
    pub path: String,
    /// A deletion has no stamp.
    pub written: Option<Stamp>,
}

/// A `Stamp` tells a file from a later edit of it, and survives a rename.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    length: u64,
    modified: SystemTime,
}

impl Stamp {
    /// Returns `None` if no file is there.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = fs::symlink_metadata(path).ok().filter(|metadata| !metadata.is_dir())?;
        Some(Self { length: metadata.len(), modified: metadata.modified().ok()? })
    }
}

/// A `Recovery` says what became of the files of a write that did not end.
#[derive(Default)]
pub struct Recovery {
    /// These stay as they were written, since the change is committed.
    pub kept: Vec<RelPath>,
    pub undone: Vec<RelPath>,
}

/// The `Scratch` folder holds the journal and the files that it refers to.
pub struct Scratch<'a> {
    tree: &'a WorkTree,
    folder: PathBuf,
}

impl<'a> Scratch<'a> {
    pub fn of(tree: &'a WorkTree) -> Self {
        Self { tree, folder: tree.root().join(SCRATCH) }
    }

    pub fn has_journal(&self) -> bool {
        self.folder.join(JOURNAL).exists()
    }

    pub fn new_file(&self, number: usize) -> PathBuf {
        self.folder.join(format!("new-{number}"))
    }

    /// Returns where a new folder, or a file in one, waits.
    pub fn in_new_folders(&self, path: &RelPath) -> PathBuf {
        let mut waiting = self.folder.join(NEW_FOLDERS);
        waiting.extend(path.parts());
        waiting
    }

    /// Returns whether a step's new contents have not been moved into place.
    fn is_waiting(&self, number: usize, step: &JournalStep) -> bool {
        self.new_file(number).exists() || self.in_new_folders(&RelPath::new(&step.path)).is_file()
    }

    pub fn old_file(&self, number: usize) -> PathBuf {
        self.folder.join(format!("old-{number}"))
    }

    pub fn create(&self) -> io::Result<()> {
        fs::create_dir(&self.folder)?;
        fs::write(self.folder.join(".gitignore"), "*\n")
    }

    pub fn write_journal(&self, steps: &[JournalStep]) -> io::Result<()> {
        if let Some(head) = Repository::around(self.tree.root()).ok().and_then(|repository| repository.head())
        {
            fs::write(self.folder.join(BASE), head.to_string())?;
        }
        let draft = self.folder.join("draft");
        fs::write(&draft, serde_json::to_vec(steps)?)?;
        fs::rename(&draft, self.folder.join(JOURNAL))
    }

    pub fn remove_journal(&self) -> Result<()> {
        fs::remove_file(self.folder.join(JOURNAL)).map_err(|error| Diagnostic::io("remove", SCRATCH, error))
    }

    /// Undoes what the journal lists and git does not hold, and clears the folder.
    /// Returns `None` if there was no journal.
    pub fn settle(&self) -> Result<Option<Recovery>> {
        let recovery = if self.has_journal() { Some(self.recover()?) } else { None };
        // The .gitignore goes last, so that a kill here leaves nothing for git to see.
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if entry.file_name() != ".gitignore" {
                let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
            }
        }
        match fs::remove_dir_all(&self.folder) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(undo_failed(error)),
            _ => Ok(recovery),
        }
    }

    fn recover(&self) -> Result<Recovery> {
        let journal = fs::read(self.folder.join(JOURNAL)).map_err(undo_failed)?;
        let steps: Vec<JournalStep> =
            serde_json::from_slice(&journal).map_err(|error| undo_failed(error.into()))?;
        for step in &steps {
            reject_links(self.tree, &RelPath::new(&step.path))?;
        }
        let committed = self.committed(&steps)?;
        // A commit leaves out output that git ignores, which belongs to the change all the same.
        let keeps_all = committed.contains(&true)
            && steps.iter().enumerate().all(|(at, step)| !self.is_waiting(at, step));
        // Writes are undone first, since a folder may have to give way to a file of its name.
        let mut order: Vec<usize> = (0..steps.len()).collect();
        order.sort_by_key(|at| steps[*at].written.is_none());
        let mut recovery = Recovery::default();
        for at in order {
            let path = RelPath::new(&steps[at].path);
            if keeps_all || committed[at] {
                recovery.kept.push(path);
            } else if self.undo_step(at, &steps[at]).map_err(undo_failed)? {
                tracing::debug!("undo the change to {path}");
                recovery.undone.push(path);
            }
        }
        self.remove_journal()?;
        recovery.kept.sort();
        recovery.undone.sort();
        Ok(recovery)
    }

    /// Returns for each step whether it was taken, and a commit since the write began holds the file as it is.
    fn committed(&self, steps: &[JournalStep]) -> Result<Vec<bool>> {
        let base = fs::read(self.folder.join(BASE)).ok().and_then(|id| lossy(&id).parse().ok());
        let repository = match Repository::find(self.tree.root()) {
            Ok(Some(repository)) => repository,
            // The write could open the repository, so it may have committed.
            Err(problem) if base.is_some() => return Err(problem),
            _ => return Ok(vec![false; steps.len()]),
        };
        if base == repository.head() {
            return Ok(vec![false; steps.len()]);
        }
        let head = repository.at_commit(repository.head(), self.tree.prefix().clone())?;
        let before = repository.at_commit(base, self.tree.prefix().clone())?;
        let mut committed = Vec::new();
        for (at, step) in steps.iter().enumerate() {
            let path = RelPath::new(&step.path);
            let present = self.tree.read_bytes(&path)?;
            // An edit since the kill must not pass for the step, but a checkout may have renewed the stamp.
            let is_taken = !self.is_waiting(at, step)
                && present.is_some() == step.written.is_some()
                && !is_same(&present, &fs::read(self.old_file(at)).ok());
            committed.push(
                is_taken && is_same(&present, &head.read(&path)?) && !is_same(&present, &before.read(&path)?),
            );
        }
        Ok(committed)
    }

    /// Returns whether there was something to undo. A file that was edited since the step stays.
    fn undo_step(&self, number: usize, step: &JournalStep) -> io::Result<bool> {
        let path = RelPath::new(&step.path);
        let target = self.tree.absolute(&path);
        let is_as_written = !self.is_waiting(number, step) && Stamp::of(&target) == step.written;
        if is_as_written && self.old_file(number).exists() {
            move_into_place(&self.old_file(number), &target)?;
            return Ok(true);
        }
        let is_created = is_as_written && step.written.is_some();
        if is_created {
            fs::remove_file(&target)?;
        }
        remove_empty_folders(self.tree, &path);
        Ok(is_created)
    }
}

fn is_same(one: &Option<Vec<u8>>, other: &Option<Vec<u8>>) -> bool {
    match (one, other) {
        (Some(one), Some(other)) => is_same_text(one, other) || is_same_text(other, one),
        _ => one == other,
    }
}

fn undo_failed(error: io::Error) -> Diagnostic {
    Diagnostic::io("undo the changes listed in", SCRATCH, error)
}

pub fn move_into_place(from: &Path, to: &Path) -> io::Result<()> {
    if fs::rename(from, to).is_ok() {
        return Ok(());
    }
    if let Some(folder) = to.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::rename(from, to)
}

/// Removes the folders above `file`, for as long as they are empty.
pub fn remove_empty_folders(tree: &WorkTree, file: &RelPath) {
    let mut folder = file.parent();
    let is_in_the_way = |error: io::Error| error.kind() != ErrorKind::NotFound;
    while !folder.is_root() && !fs::remove_dir(tree.absolute(&folder)).is_err_and(is_in_the_way) {
        folder = folder.parent();
    }
}

/// Fails unless `path` may be written, and returns what is there.
pub fn reject_links(tree: &WorkTree, path: &RelPath) -> Result<Probe> {
    let is_outside = path.is_root() || path.leaves_root() || path.enters_git();
    let probe = tree.probe(path);
    if !is_outside && !matches!(probe, Probe::Link) {
        return Ok(probe);
    }
    Err(Diagnostic::new(
        Code::PathEscape,
        format!("{path} is behind a symbolic link or outside the fleet, so stackgen will not write it"),
    )
    .in_file(path)
    .help("replace the link with a real folder or file"))
}
