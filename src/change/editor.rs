//! This module gathers in-place edits of the user's files into a change set.

use std::sync::Arc;

use super::{Change, ChangeSet, Overlay};
use crate::diagnostic::Result;
use crate::fleet::{Files, RelPath};
use crate::text::encode_like;
use crate::yaml::{self, Input, Node, edit};

/// An `Editor` makes one edit after another, each on the result of those before it.
pub struct Editor<'a> {
    files: &'a dyn Files,
    pub changes: ChangeSet,
}

impl<'a> Editor<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        Self { files, changes: ChangeSet::default() }
    }

    pub fn result(&self) -> Overlay<'_> {
        Overlay { base: self.files, changes: &self.changes }
    }

    /// Creates the file if there is none.
    pub fn set(&mut self, file: &RelPath, path: &[&str], text: &str) -> Result<()> {
        self.rewrite(file, |present| edit::set(input(file, present), path, text))
    }

    pub fn set_node(&mut self, file: &RelPath, path: &[&str], value: &Node) -> Result<()> {
        self.rewrite(file, |present| edit::set_node(input(file, present), path, value))
    }

    pub fn remove(&mut self, file: &RelPath, path: &[&str]) -> Result<()> {
        self.rewrite(file, |present| edit::remove(input(file, present), path))
    }

    pub fn append_line(&mut self, file: &RelPath, line: &str) -> Result<()> {
        self.rewrite(file, |text| {
            let line_break = if text.contains("\r\n") { "\r\n" } else { "\n" };
            let separator = if text.is_empty() || text.ends_with('\n') { "" } else { line_break };
            Ok(format!("{text}{separator}{line}{line_break}"))
        })
    }

    fn rewrite(&mut self, file: &RelPath, change: impl FnOnce(&str) -> Result<String>) -> Result<()> {
        let present = self.result().read(file)?.unwrap_or_default();
        let bytes = encode_like(&present, &change(&yaml::decode_text(file.as_str(), &present)?)?);
        match self.files.read(file)? {
            Some(original) if original == bytes => self.changes.0.remove(file),
            Some(_) => self.changes.0.insert(file.clone(), Change::Update(Arc::new(bytes))),
            None => self.changes.0.insert(file.clone(), Change::Create(Arc::new(bytes))),
        };
        Ok(())
    }
}

/// Each edit makes a new version of the file, so none of them is kept.
fn input<'a>(file: &RelPath, text: &'a str) -> Input<'a> {
    Input::transient(file.as_str(), text)
}
