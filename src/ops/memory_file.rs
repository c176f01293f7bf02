//! This module keeps a command's memory of its last run in git's own folder.
//!
//! The memory only saves time, so one that cannot be read or written is passed over without a word.

use std::fs;
use std::path::PathBuf;

use crate::diagnostic::Result;
use crate::evaluate::recall::{Memory, Print};
use crate::fleet::{Fleet, LayerKind, RelPath};
use crate::git::{Oid, Repository};
use crate::text::hex;

/// A full run of fewer clusters takes no longer than finding out what has changed.
const FEWEST_CLUSTERS: usize = 32;

/// A `MemoryFile` holds the memory of one command for one folder of a repository.
pub struct MemoryFile {
    path: PathBuf,
    key: Print,
}

impl MemoryFile {
    /// A memory holds only for this very program. Where builds have no date, as under Nix, their paths differ.
    pub fn of(repository: &Repository, command: &str, folder: &RelPath) -> Option<Self> {
        let program = std::env::current_exe().ok()?;
        let file = fs::metadata(&program).ok()?;
        let key = Print::of((env!("CARGO_PKG_VERSION"), program, file.len(), file.modified().ok()?, folder));
        let name = format!("{command}-{}", hex(&Print::of(folder).to_bytes()));
        Some(Self { path: repository.git_dir().join("stackgen-cache").join(name), key })
    }

    /// Returns whether a fleet is large enough to be remembered.
    pub fn is_worthwhile_for(fleet: &Fleet<'_>) -> bool {
        fleet.candidates(LayerKind::Cluster).count() >= FEWEST_CLUSTERS
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    pub fn read(&self) -> Option<Memory> {
        Memory::from_bytes(&fs::read(&self.path).ok()?, self.key)
    }

    /// The checksum guards against a write that is cut short, or mixed with another.
    pub fn write(&self, memory: &Memory) {
        if memory.cluster_count() == 0 {
            return self.remove();
        }
        let folder = self.path.parent().map_or(Ok(()), fs::create_dir_all);
        let _ = folder.and_then(|()| fs::write(&self.path, memory.to_bytes(self.key)));
    }

    pub fn remove(&self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// Turns git's answer about a path into a print. Nothing at all has one too, and a failure has none.
pub fn print_of(id: Result<Option<Oid>>) -> Option<Print> {
    Some(id.ok()?.map(|id| Print::of_digest(id.as_bytes())).unwrap_or_default())
}
