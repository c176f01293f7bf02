//! This module lists what git tracks and may leave off the disk, without `git status` saying so.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use git2::{FileMode, IndexEntryExtendedFlag};

use super::Repository;
use crate::program;
use crate::text::lossy;

/// An `OptionalEntry` is an entry of the index that a checkout need not hold.
#[derive(Clone, Copy)]
pub struct OptionalEntry {
    mode: u32,
    /// The entry has the skip-worktree bit, which a sparse checkout sets.
    pub is_skipped: bool,
}

/// `OptionalEntries` holds each such entry by its path from the repository's root.
pub type OptionalEntries = BTreeMap<String, OptionalEntry>;

impl OptionalEntry {
    pub fn is_submodule(self) -> bool {
        self.mode == u32::from(FileMode::Commit)
    }

    pub fn may_be_folder(self) -> bool {
        self.is_submodule() || self.mode == u32::from(FileMode::Link)
    }

    fn add_to(self, entries: &mut OptionalEntries, path: &[u8]) {
        if self.is_skipped || self.is_submodule() {
            entries.insert(lossy(path).into_owned(), self);
        }
    }
}

/// Reads the submodules and skip-worktree entries of the repository whose work tree starts at `root`.
///
/// libgit2 cannot read a sparse or split index, so git is asked for those. If neither can tell, there are
/// no entries: reading a fleet from disk must work without git.
pub fn optional_entries(root: &Path) -> OptionalEntries {
    tracing::debug!("read git's index");
    let Ok(index) = Repository::around(root).and_then(|repository| repository.index()) else {
        return listed_by_git(root);
    };
    let mut entries = OptionalEntries::new();
    for entry in index.iter() {
        let is_skipped = entry.flags_extended & IndexEntryExtendedFlag::SKIP_WORKTREE.bits() != 0;
        OptionalEntry { mode: entry.mode, is_skipped }.add_to(&mut entries, &entry.path);
    }
    entries
}

fn listed_by_git(root: &Path) -> OptionalEntries {
    let mut entries = OptionalEntries::new();
    let mut git = Command::new("git");
    git.current_dir(root).args(["-c", "core.fsmonitor=", "ls-files", "-z", "-t", "--stage"]);
    let Ok(output) = program::run(&mut git, &[]) else { return entries };
    // Each record is `TAG MODE ID STAGE`, a tab and the path.
    for record in output.stdout.split(|byte| *byte == 0) {
        let Some(tab) = memchr::memchr(b'\t', record) else { continue };
        let fields = lossy(&record[..tab]);
        let Some(Ok(mode)) = fields.split(' ').nth(1).map(|mode| u32::from_str_radix(mode, 8)) else {
            continue;
        };
        OptionalEntry { mode, is_skipped: fields.starts_with('S') }.add_to(&mut entries, &record[tab + 1..]);
    }
    entries
}
