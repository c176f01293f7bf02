//! This module remembers what a command read, so that it can refuse to write if any of that has changed.
//!
//! The fleet's lock keeps other stackgen commands out, but not an editor.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::RelPath;
use crate::fleet::files::is_litter;
use crate::fleet::walk::Listed;
use crate::parallel;

/// `Seen` holds the first state in which each file and folder was found. It notes nothing before `start`.
#[derive(Default)]
pub struct Seen(Mutex<Option<Notes>>);

#[derive(Default)]
struct Notes {
    /// Each file has a hash of its contents, unless it was absent.
    files: HashMap<RelPath, Option<u64>>,
    /// Each folder has the path by which it was reached, and the names in it.
    folders: BTreeMap<PathBuf, (RelPath, HashSet<String>)>,
}

type ReadFile<'a> = &'a (dyn Fn(&RelPath) -> Result<Option<Vec<u8>>> + Sync);

fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

pub fn changed_meanwhile(path: &RelPath) -> Diagnostic {
    Diagnostic::new(
        Code::ChangedMeanwhile,
        format!("{path} changed while this command ran, so nothing is written"),
    )
    .in_file(path)
    .help("your edit is kept: run the command again")
}

impl Seen {
    fn notes(&self) -> MutexGuard<'_, Option<Notes>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn start(&self) {
        *self.notes() = Some(Notes::default());
    }

    pub fn stop(&self) {
        *self.notes() = None;
    }

    pub fn note_file(&self, path: &RelPath, bytes: Option<&[u8]>) {
        if self.notes().is_none() {
            return;
        }
        // Other threads need not wait while this one hashes.
        let found = bytes.map(hash);
        if let Some(notes) = self.notes().as_mut() {
            notes.files.entry(path.clone()).or_insert(found);
        }
    }

    pub fn note_folder(&self, real: &Path, shown: &RelPath, listing: &[(String, Listed<PathBuf>)]) {
        // Logs and the like come and go at the root, and the files that count there are asked for by name.
        if let Some(notes) = self.notes().as_mut()
            && !shown.is_root()
        {
            let names = listing.iter().map(|(name, _)| name.clone()).collect();
            notes.folders.entry(real.to_owned()).or_insert((shown.clone(), names));
        }
    }

    /// Fails if a file differs from how it was first found, or if a folder has gained an entry.
    pub fn check_unchanged(&self, read: ReadFile<'_>) -> Result<()> {
        let Some(notes) = self.notes().take() else { return Ok(()) };
        let changed = parallel::filter_map(&notes.files, |(path, then)| {
            let is_same = read(path).is_ok_and(|now| now.as_deref().map(hash) == *then);
            (!is_same).then_some(path)
        });
        if let Some(path) = changed.into_iter().min() {
            return Err(changed_meanwhile(path));
        }
        for (real, (shown, names)) in &notes.folders {
            for entry in fs::read_dir(real).into_iter().flatten().flatten() {
                let name = entry.file_name().to_string_lossy().into_owned();
                if !names.contains(&name) && !name.starts_with(['.', '#']) && !is_litter(&name) {
                    return Err(changed_meanwhile(&shown.join(name)));
                }
            }
        }
        Ok(())
    }
}
