//! The one place that talks to git.

use std::path::Path;

/// The commit that is checked out around `folder`, if there is one.
pub fn head_commit(folder: &Path) -> Option<String> {
    let repository = git2::Repository::discover(folder).ok()?;
    Some(repository.head().ok()?.target()?.to_string())
}
