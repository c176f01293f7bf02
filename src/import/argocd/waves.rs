//! This module reads sync waves, which order the children of one root.

use crate::yaml::Node;

pub const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";

/// Returns an object's sync wave. As in Argo CD, one that is missing or no integer is 0.
pub fn wave_of(object: &Node) -> i64 {
    let written = object.written_at(&["metadata", "annotations", SYNC_WAVE]);
    written.and_then(|wave| wave.parse().ok()).unwrap_or(0)
}
