//! This module shows a fleet's files as they would be after a change set.

use super::ChangeSet;
use crate::diagnostic::Result;
use crate::fleet::files::{MARKER_FILE, OUTPUT_FOLDER};
use crate::fleet::{Files, RelPath};

/// An `Overlay` reads from `changes` where they name a file, and otherwise from `base`.
pub struct Overlay<'a> {
    pub base: &'a dyn Files,
    pub changes: &'a ChangeSet,
}

impl Overlay<'_> {
    fn created(&self) -> impl Iterator<Item = &RelPath> {
        self.changes.0.iter().filter(|(_, change)| change.bytes().is_some()).map(|(path, _)| path)
    }

    fn is_deleted(&self, path: &RelPath) -> bool {
        self.changes.0.get(path).is_some_and(|change| change.bytes().is_none())
    }
}

impl Files for Overlay<'_> {
    fn prefix(&self) -> &RelPath {
        self.base.prefix()
    }

    fn read(&self, path: &RelPath) -> Result<Option<Vec<u8>>> {
        self.changes
            .0
            .get(path)
            .map_or_else(|| self.base.read(path), |change| Ok(change.bytes().map(|bytes| bytes.to_vec())))
    }

    fn is_file(&self, path: &RelPath) -> bool {
        self.changes.0.get(path).map_or_else(|| self.base.is_file(path), |change| change.bytes().is_some())
    }

    /// `enter` may be asked about a folder more than once.
    fn walk(&self, folder: &RelPath, enter: &mut dyn FnMut(&RelPath) -> bool) -> Result<Vec<RelPath>> {
        let mut found = self.base.walk(folder, enter)?;
        for (path, rest) in self.created().filter_map(|path| Some((path, path.below(folder)?))) {
            if rest.match_indices('/').all(|(end, _)| enter(&folder.join(&rest[..end]))) {
                found.push(path.clone());
            }
        }
        found.retain(|path| !self.is_deleted(path));
        found.sort();
        found.dedup();
        Ok(found)
    }

    fn peek(&self, path: &RelPath) -> Option<Vec<u8>> {
        match self.changes.0.get(path) {
            Some(change) => change.bytes().map(|bytes| bytes.to_vec()),
            None => self.base.peek(path),
        }
    }

    fn keeps_text(&self) -> bool {
        self.base.keeps_text()
    }

    fn is_output(&self, folder: &RelPath) -> bool {
        match self.changes.0.get(&folder.join(MARKER_FILE)) {
            Some(change) => folder.name() == OUTPUT_FOLDER && change.bytes().is_some(),
            None => self.base.is_output(folder),
        }
    }

    fn outputs(&self) -> Vec<RelPath> {
        let mut found = self.base.outputs();
        found.extend(self.created().filter(|path| path.name() == MARKER_FILE).map(RelPath::parent));
        found.retain(|directory| !self.is_deleted(&directory.join(MARKER_FILE)));
        found.sort();
        found.dedup();
        found
    }
}
