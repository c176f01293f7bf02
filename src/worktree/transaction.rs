//! This module applies a change set wholly or not at all.
//!
//! New contents and links to the old ones are first gathered in a scratch folder. A journal is then
//! written, files are renamed into place, and the journal is removed. Whoever finds a journal, be it
//! this process after a failure or the next one after a kill, undoes what it lists unless that is committed.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::WorkTree;
use super::journal::{
    JournalStep, Recovery, SCRATCH, Scratch, Stamp, move_into_place, reject_links, remove_empty_folders,
};
use super::probe::Probe;
use super::seen::changed_meanwhile;
use crate::change::{Change, ChangeSet};
use crate::diagnostic::{Code, Diagnostic, Report, Result};
use crate::fleet::{Files, RelPath};
use crate::parallel;
use crate::progress::Task;
use crate::text::some_of;

/// A `Transaction` holds the fleet's lock, and writes only if nothing that was read since it began has
/// changed. So begin it before reading what the changes are based on.
pub struct Transaction<'a> {
    tree: &'a WorkTree,
    scratch: Scratch<'a>,
    staged: Mutex<Staged>,
    kept: Vec<RelPath>,
    _lock: File,
}

/// `Staged` lists what waits in the scratch folder.
#[derive(Default)]
struct Staged {
    /// A step's position is the number of its files in the scratch folder.
    steps: Vec<JournalStep>,
    /// Each folder that the fleet lacks has the numbers of the steps that create its files.
    new_folders: BTreeMap<RelPath, Vec<usize>>,
}

impl<'a> Transaction<'a> {
    /// Returns `Some(None)` for a dry run, which must not even undo an earlier command.
    pub fn begin_unless(dry_run: bool, tree: &'a WorkTree, report: &mut Report) -> Option<Option<Self>> {
        if dry_run {
            return report.check(Self::ensure_settled(tree)).map(|()| None);
        }
        let begun = Self::begin(tree, report);
        report.check(begun).map(Some)
    }

    fn begin(tree: &'a WorkTree, report: &mut Report) -> Result<Self> {
        let lock = lock_handle(tree.root()).and_then(|handle| handle.lock().map(|()| handle));
        let lock = lock.map_err(|error| Diagnostic::io("lock", tree.root().display(), error))?;
        reject_links(tree, &RelPath::new(SCRATCH))?;
        let scratch = Scratch::of(tree);
        let mut kept = Vec::new();
        if let Some(recovery) = scratch.settle()? {
            report.push(recovered(&recovery));
            kept = recovery.kept;
        }
        tree.seen.start();
        Ok(Self { tree, scratch, staged: Mutex::default(), kept, _lock: lock })
    }

    /// Fails while a journal exists. Commands that only read would otherwise report on a half-changed fleet.
    pub fn ensure_settled(tree: &WorkTree) -> Result<()> {
        if !Scratch::of(tree).has_journal() {
            return Ok(());
        }
        Err(Diagnostic::new(Code::Interrupted, "a command that changes this fleet is running, or was killed")
            .in_file(SCRATCH)
            .help("wait for it, or run it again: it first undoes what was left half done"))
    }

    /// Returns the files of the command before this one, if that was killed after its change was committed.
    pub fn kept_from_killed_command(&self) -> &[RelPath] {
        &self.kept
    }

    /// Writes the changes, and then runs `conclude`. If that fails, the files are put back.
    pub fn apply(&self, changes: &ChangeSet, conclude: impl FnOnce() -> Result<()>) -> Result<()> {
        if changes.is_empty() {
            return conclude();
        }
        let result =
            self.write(changes).and_then(|()| conclude()).and_then(|()| self.scratch.remove_journal());
        self.scratch.settle().and(result)
    }

    /// Does the slow part of `apply` for some of its changes, whose contents it then no longer needs.
    pub fn stage(&self, changes: &ChangeSet) -> Result<()> {
        changes.0.iter().try_for_each(|(path, change)| self.stage_one(path, change))
    }

    fn staged(&self) -> MutexGuard<'_, Staged> {
        self.staged.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn stage_one(&self, path: &RelPath, change: &Change) -> Result<()> {
        let (number, written) = match (reject_links(self.tree, path)?, change) {
            (Probe::InAbsentFolder(folder), Change::Create(bytes))
                if self.tree.is_truly_absent_folder(&folder) =>
            {
                self.tree.seen.note_file(path, None);
                (self.add_step(path, Some(folder))?, self.write_in_new_folder(path, bytes))
            }
            _ => {
                if matches!(change, Change::Create(_)) == self.tree.is_file(path) {
                    return Err(changed_meanwhile(path));
                }
                if matches!(change, Change::Delete) {
                    // A file may be deleted without having been read. Reading it now lets a later edit show.
                    let _ = self.tree.read(path);
                }
                let number = self.add_step(path, None)?;
                (number, self.copy_to_scratch(number, path, change))
            }
        };
        self.staged().steps[number].written =
            written.map_err(|error| Diagnostic::io("write", path, error))?;
        Ok(())
    }

    /// Returns the number of the new step. The first one creates the scratch folder.
    fn add_step(&self, path: &RelPath, new_folder: Option<RelPath>) -> Result<usize> {
        let mut staged = self.staged();
        let number = staged.steps.len();
        if number == 0 {
            self.scratch.create().map_err(scratch_failed)?;
        }
        staged.steps.push(JournalStep { path: path.as_str().to_owned(), written: None });
        if let Some(folder) = new_folder {
            staged.new_folders.entry(folder).or_default().push(number);
        }
        Ok(number)
    }

    fn write_in_new_folder(&self, path: &RelPath, bytes: &[u8]) -> io::Result<Option<Stamp>> {
        let new = self.scratch.in_new_folders(path);
        if fs::write(&new, bytes).is_err() {
            fs::create_dir_all(self.scratch.in_new_folders(&path.parent()))?;
            fs::write(&new, bytes)?;
        }
        Ok(Some(Stamp::of(&new).ok_or(io::ErrorKind::NotFound)?))
    }

    fn copy_to_scratch(&self, number: usize, path: &RelPath, change: &Change) -> io::Result<Option<Stamp>> {
        let target = self.tree.absolute(path);
        let (old, new) = (self.scratch.old_file(number), self.scratch.new_file(number));
        if !matches!(change, Change::Create(_)) && fs::hard_link(&target, &old).is_err() {
            fs::copy(&target, &old)?;
        }
        let Some(bytes) = change.bytes() else { return Ok(None) };
        fs::write(&new, bytes.as_slice())?;
        if matches!(change, Change::Update(_)) {
            fs::set_permissions(&new, fs::metadata(&old)?.permissions())?;
        }
        Ok(Some(Stamp::of(&new).ok_or(io::ErrorKind::NotFound)?))
    }

    fn write(&self, changes: &ChangeSet) -> Result<()> {
        let task = Task::counting("Writing files", changes.0.len());
        let early: HashSet<String> = self.staged().steps.iter().map(|step| step.path.clone()).collect();
        let late = changes.0.iter().filter(|(path, _)| !early.contains(path.as_str()));
        parallel::try_map(late, |(path, change)| self.stage_one(path, change))?;
        let Staged { steps, new_folders } = std::mem::take(&mut *self.staged());
        let in_new_folders: HashSet<usize> = new_folders.values().flatten().copied().collect();
        let mut singles: Vec<usize> = (0..steps.len()).filter(|at| !in_new_folders.contains(at)).collect();
        // Deletions go first, since a file may give way to a folder of its name.
        singles.sort_by_key(|at| steps[*at].written.is_some());

        // The contents show an edit up to now, and the stamps one that is saved while files are moved.
        let stamp = |at: &usize| Stamp::of(&self.tree.absolute(&RelPath::new(&steps[*at].path)));
        let stamps = parallel::map(&singles, stamp);
        self.tree.seen.check_unchanged(&|path| self.tree.read_bytes(path))?;
        self.scratch.write_journal(&steps).map_err(scratch_failed)?;

        // One thread is enough: the system renames between folders one at a time anyway.
        for (at, earlier) in singles.into_iter().zip(stamps) {
            if stamp(&at) != earlier {
                return Err(changed_meanwhile(&RelPath::new(&steps[at].path)));
            }
            self.take_step(at, &steps[at])?;
            task.advance();
        }
        for (folder, numbers) in &new_folders {
            let files: Vec<RelPath> = numbers.iter().map(|at| RelPath::new(&steps[*at].path)).collect();
            self.move_new_folder(folder, &files)?;
            for file in files {
                tracing::debug!("write {file}");
                task.advance();
            }
        }
        Ok(())
    }

    /// Moves a folder into place at once. Its files go one by one if something has taken its name meanwhile,
    /// or if it must be created in its parent to inherit from that.
    fn move_new_folder(&self, folder: &RelPath, files: &[RelPath]) -> Result<()> {
        let target = self.tree.absolute(folder);
        let parent = self.tree.absolute(&folder.parent());
        if target.symlink_metadata().is_err() && inherited_group(&parent) == inherited_group(self.tree.root())
        {
            return move_into_place(&self.scratch.in_new_folders(folder), &target)
                .map_err(|error| Diagnostic::io("write", folder, error));
        }
        for file in files {
            if matches!(reject_links(self.tree, file)?, Probe::Found(_)) {
                return Err(changed_meanwhile(file));
            }
            move_into_place(&self.scratch.in_new_folders(file), &self.tree.absolute(file))
                .map_err(|error| Diagnostic::io("write", file, error))?;
        }
        Ok(())
    }

    fn take_step(&self, number: usize, step: &JournalStep) -> Result<()> {
        let path = RelPath::new(&step.path);
        let target = self.tree.absolute(&path);
        if step.written.is_some() {
            tracing::debug!("write {path}");
            return move_into_place(&self.scratch.new_file(number), &target)
                .map_err(|error| Diagnostic::io("write", &path, error));
        }
        tracing::debug!("delete {path}");
        fs::remove_file(target).map_err(|error| Diagnostic::io("delete", &path, error))?;
        remove_empty_folders(self.tree, &path);
        Ok(())
    }
}

impl Drop for Transaction<'_> {
    /// Clears what was staged and never applied. If that fails, the next command does it.
    fn drop(&mut self) {
        self.tree.seen.stop();
        if !self.staged().steps.is_empty() {
            let _ = self.scratch.settle();
        }
    }
}

fn recovered(Recovery { kept, undone }: &Recovery) -> Diagnostic {
    let names = |paths: &[RelPath]| some_of(&Vec::from_iter(paths.iter().map(RelPath::as_str)), 3);
    let mut message = "an earlier command was killed while it wrote".to_owned();
    if !kept.is_empty() {
        message += &format!("; what is committed stays: {}", names(kept));
    }
    if !undone.is_empty() {
        message += &format!("; its changes to these files are undone: {}", names(undone));
    }
    let help = if kept.is_empty() || !undone.is_empty() {
        "unless this is the same command, run that one again; `git status` shows what it may have staged"
    } else {
        "that command is complete, and need not be run again"
    };
    Diagnostic::new(Code::Recovered, message).in_file(SCRATCH).help(help)
}

fn scratch_failed(error: io::Error) -> Diagnostic {
    Diagnostic::io("write", SCRATCH, error)
}

/// Opens the folder itself where that can be locked, so that no lock file is left behind.
fn lock_handle(root: &Path) -> io::Result<File> {
    if cfg!(unix) {
        return File::open(root);
    }
    let name: String =
        root.to_string_lossy().chars().filter(char::is_ascii_alphanumeric).rev().take(100).collect();
    File::create(std::env::temp_dir().join(format!("stackgen-{name}.lock")))
}

/// Returns the group that a folder with the setgid bit passes on to the folders that are created in it.
#[cfg(unix)]
fn inherited_group(folder: &Path) -> Option<u32> {
    use std::os::unix::fs::MetadataExt;
    const SETGID: u32 = 0o2000;
    fs::metadata(folder).ok().filter(|found| found.mode() & SETGID != 0).map(|found| found.gid())
}

#[cfg(not(unix))]
fn inherited_group(_: &Path) -> Option<u32> {
    None
}
