//! This module gives the unit tests a fleet whose files are only in memory.

use std::collections::BTreeMap;

use super::{Files, RelPath};
use crate::diagnostic::Result;

/// `InMemory` holds a fleet's sources. It has no output, and no links.
#[derive(Clone, Default)]
pub struct InMemory {
    files: BTreeMap<RelPath, Vec<u8>>,
    prefix: RelPath,
}

impl InMemory {
    pub fn with(mut self, path: &str, contents: impl Into<Vec<u8>>) -> Self {
        self.files.insert(RelPath::new(path), contents.into());
        self
    }
}

impl Files for InMemory {
    fn prefix(&self) -> &RelPath {
        &self.prefix
    }

    fn read(&self, path: &RelPath) -> Result<Option<Vec<u8>>> {
        Ok(self.peek(path))
    }

    fn is_file(&self, path: &RelPath) -> bool {
        self.files.contains_key(path)
    }

    fn walk(&self, folder: &RelPath, enter: &mut dyn FnMut(&RelPath) -> bool) -> Result<Vec<RelPath>> {
        let is_reached = |path: &&RelPath| {
            let Some(rest) = path.below(folder).filter(|rest| !rest.is_empty()) else { return false };
            rest.match_indices('/').all(|(end, _)| enter(&folder.join(&rest[..end])))
        };
        Ok(self.files.keys().filter(is_reached).cloned().collect())
    }

    fn outputs(&self) -> Vec<RelPath> {
        Vec::new()
    }

    fn keeps_text(&self) -> bool {
        true
    }

    fn is_output(&self, _folder: &RelPath) -> bool {
        false
    }

    fn peek(&self, path: &RelPath) -> Option<Vec<u8>> {
        self.files.get(path).cloned()
    }
}
