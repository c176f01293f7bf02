//! This module tells whether a folder stands for a submodule.

use std::path::Path;

use crate::fleet::RelPath;

/// Returns whether the index or `.gitmodules` of the repository around `folder` has a submodule there.
pub fn is_submodule(folder: &Path) -> bool {
    let Ok(repository) = super::Repository::around(folder) else { return false };
    let path: RelPath = repository.relative(folder);
    let is_linked = |index: git2::Index| {
        let entry = if path.is_root() { None } else { index.get_path(Path::new(path.as_str()), 0) };
        entry.is_some_and(|entry| entry.mode == u32::from(git2::FileMode::Commit))
    };
    repository.inner.index().is_ok_and(is_linked) || repository.inner.find_submodule(path.as_str()).is_ok()
}
