//! This module remembers what a run found for each cluster, so that the next one can pass over the clusters
//! whose inputs are the same. `docs/development/architecture.md` says why the answer stays that of a full run.

mod finding;
mod memory;
mod observer;
mod trace;

use std::hash::Hash;

pub use finding::Finding;
pub use memory::Memory;
pub use observer::Observer;
use serde::{Deserialize, Serialize};
pub use trace::{Recorder, Version};

use crate::objects::Fingerprint;

/// A `Print` is a short digest. It tells changes apart, and is no defence against forgery.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Print([u8; 8]);

impl Print {
    pub fn of(value: impl Hash) -> Self {
        Self(Fingerprint::of(value).first_chunk().copied().unwrap_or_default())
    }

    pub fn to_bytes(self) -> [u8; 8] {
        self.0
    }

    /// Shortens what is a digest already.
    pub fn of_digest(digest: &[u8]) -> Self {
        Self(digest.first_chunk().copied().unwrap_or_default())
    }
}
