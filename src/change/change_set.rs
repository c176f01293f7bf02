//! This module describes files to write and delete as data.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::fleet::RelPath;

/// A `Change` is what happens to one file.
#[derive(Clone, Debug)]
pub enum Change {
    Create(Arc<Vec<u8>>),
    Update(Arc<Vec<u8>>),
    Delete,
}

impl Change {
    pub fn verb(&self) -> &'static str {
        match self {
            Self::Create(_) => "create",
            Self::Update(_) => "update",
            Self::Delete => "delete",
        }
    }

    pub fn bytes(&self) -> Option<&Arc<Vec<u8>>> {
        match self {
            Self::Create(bytes) | Self::Update(bytes) => Some(bytes),
            Self::Delete => None,
        }
    }
}

/// A `ChangeSet` holds changes by their paths from the fleet's root.
#[derive(Clone, Debug, Default)]
pub struct ChangeSet(pub BTreeMap<RelPath, Change>);

impl ChangeSet {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn create(&mut self, path: RelPath, text: String) {
        self.0.insert(path, Change::Create(Arc::new(text.into_bytes())));
    }

    /// Empties the files of a set that is only listed from here on, so that the output of a large fleet need
    /// not be in memory at once.
    pub fn forget_contents(&mut self) {
        for change in self.0.values_mut() {
            if let Change::Create(bytes) | Change::Update(bytes) = change {
                *bytes = Arc::default();
            }
        }
    }

    pub fn append(&mut self, other: ChangeSet) {
        self.0.extend(other.0);
    }
}

impl Serialize for ChangeSet {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Listed<'a> {
            path: &'a RelPath,
            action: &'static str,
        }
        serializer.collect_seq(self.0.iter().map(|(path, change)| Listed { path, action: change.verb() }))
    }
}
