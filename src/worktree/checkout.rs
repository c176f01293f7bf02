//! This module refuses a checkout that lacks files which git tracks and a command needs.
//!
//! A sparse checkout or a missing submodule leaves `git status` clean, and rendering without those layers
//! would uninstall their addons.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::files::{MARKER_FILE, OUTPUT_FOLDER, is_litter};
use crate::fleet::{RelPath, may_hold_layers};
use crate::git::{self, OptionalEntries};

/// A `Checkout` compares the disk with git's index. It reads each repository's index once, when first needed.
#[derive(Default)]
pub struct Checkout(Mutex<HashMap<PathBuf, Result<Arc<OptionalEntries>>>>);

impl Checkout {
    /// Returns the root and the entries of the innermost repository around `real`.
    pub fn around<'p>(&self, real: &'p Path) -> Result<Option<(&'p Path, Arc<OptionalEntries>)>> {
        let Some(root) = real.ancestors().find(|folder| folder.join(".git").exists()) else {
            return Ok(None);
        };
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let entries =
            known.entry(root.to_owned()).or_insert_with(|| git::optional_entries(root).map(Arc::new));
        Ok(Some((root, entries.clone()?)))
    }

    /// Returns what a sparse checkout leaves out at or below `real`, which is where the fleet's `shown` leads.
    pub fn left_out(&self, real: &Path, shown: &RelPath) -> Result<Vec<RelPath>> {
        let Some((root, entries)) = self.around(real)? else { return Ok(Vec::new()) };
        let start = RelPath::between(root, real);
        let prefix = if start.is_root() { String::new() } else { format!("{start}/") };
        let below = entries.range(prefix.clone()..).take_while(|(path, _)| path.starts_with(&prefix));
        let found = entries.get_key_value(start.as_str()).into_iter().chain(below);
        let absent =
            found.filter(|(path, entry)| entry.is_skipped && root.join(path).symlink_metadata().is_err());
        Ok(absent.map(|(path, _)| shown.join(path.strip_prefix(&prefix).unwrap_or_default())).collect())
    }

    /// Adds to what `walk` finds in a folder the files that a full checkout would have there.
    ///
    /// Whoever needs one of them then fails to read it, and learns why.
    pub fn walk_with_left_out(
        &self,
        real: &Path,
        shown: &RelPath,
        enter: &mut dyn FnMut(&RelPath) -> bool,
        walk: impl FnOnce(&mut dyn FnMut(&RelPath) -> bool) -> Result<Vec<RelPath>>,
    ) -> Result<Vec<RelPath>> {
        let mut decided: HashMap<RelPath, bool> = HashMap::new();
        let mut enter_once =
            |folder: &RelPath| *decided.entry(folder.clone()).or_insert_with(|| enter(folder));
        let mut found = walk(&mut enter_once)?;
        for path in self.left_out(real, shown)? {
            let inner = path.below(shown).unwrap_or_default();
            if inner.match_indices('/').all(|(end, _)| enter_once(&shown.join(&inner[..end]))) {
                found.push(path);
            }
        }
        Ok(found)
    }

    /// Fails if a sparse checkout leaves out anything at or below `real`.
    pub fn check_whole(&self, real: &Path, shown: &RelPath) -> Result<()> {
        self.left_out(real, shown)?.first().map_or(Ok(()), |path| Err(skipped(path)))
    }

    /// Fails if `folder` is the empty one that git leaves in place of a submodule that is not initialised.
    pub fn check_initialised(&self, folder: &Path, shown: &RelPath) -> Result<()> {
        let is_empty = fs::read_dir(folder).is_ok_and(|entries| {
            entries.flatten().all(|entry| is_litter(&entry.file_name().to_string_lossy()))
        });
        if !is_empty {
            return Ok(());
        }
        let Some((root, entries)) = self.around(folder)? else { return Ok(()) };
        match entries.get(RelPath::between(root, folder).as_str()) {
            Some(entry) if entry.is_submodule() => Err(not_initialised(shown)),
            _ => Ok(()),
        }
    }

    /// Fails if the disk lacks a layer at or below `real`, which is where the fleet's `shown` leads.
    pub fn check_layers(&self, real: &Path, shown: &RelPath) -> Result<()> {
        let Some((root, entries)) = self.around(real)? else { return Ok(()) };
        let start = RelPath::between(root, real);
        let is_on_disk = |path: &str| root.join(path).symlink_metadata().is_ok();
        let is_output = |folder: &str| {
            let marker = format!("{folder}/{MARKER_FILE}");
            folder.rsplit('/').next() == Some(OUTPUT_FOLDER)
                && (entries.contains_key(&marker) || is_on_disk(&marker))
        };
        let prefix = if start.is_root() { String::new() } else { format!("{start}/") };
        let below = entries.range(prefix.clone()..).take_while(|(path, _)| path.starts_with(&prefix));
        for (path, entry) in entries.get_key_value(start.as_str()).into_iter().chain(below) {
            let in_fleet = shown.join(path.strip_prefix(&prefix).unwrap_or_default());
            if !may_hold_layers(&in_fleet, entry.may_be_folder())
                || path.match_indices('/').any(|(end, _)| end > prefix.len() && is_output(&path[..end]))
                || is_on_disk(path)
            {
                continue;
            }
            return Err(if entry.is_skipped { skipped(&in_fleet) } else { not_initialised(&in_fleet) });
        }
        Ok(())
    }
}

fn not_initialised(path: &RelPath) -> Diagnostic {
    Diagnostic::new(Code::Git, format!("{path} is in a submodule that is not initialised"))
        .in_file(path)
        .help("run `git submodule update --init`, or copy its files into the repository")
}

pub fn skipped(path: &RelPath) -> Diagnostic {
    Diagnostic::new(Code::Git, format!("{path} is in git, but this sparse checkout leaves it out"))
        .in_file(path)
        .help(
            "this command needs it: add its folder with `git sparse-checkout add`, \
             or undo `git update-index --skip-worktree` and restore it",
        )
}
