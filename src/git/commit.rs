//! This module commits some files of the work tree, and leaves everything else that is staged or edited
//! as it is.

use std::path::Path;

use git2::{Oid, RepositoryState};

use super::{Repository, failed};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::RelPath;
use crate::text::lossy;

impl Repository {
    /// Says beforehand what would keep a commit from being made.
    pub fn check_can_commit(&self) -> Result<()> {
        if self.inner.state() != RepositoryState::Clean {
            return Err(Diagnostic::new(Code::Git, "a merge, rebase or cherry-pick is under way")
                .help("finish or abort it first"));
        }
        self.authorship(None, None).map(drop)
    }

    pub fn ignores(&self, path: &RelPath) -> bool {
        self.inner.is_path_ignored(path.as_str()).unwrap_or(false)
    }

    /// Commits `paths`, which start at the repository's root. Hooks do not run. Returns `None` if `HEAD`
    /// holds the files already.
    pub fn commit(&self, paths: &[RelPath], message: &str) -> Result<Option<Oid>> {
        let commit_failed = failed("commit");
        let parent = self.inner.head().and_then(|head| head.peel_to_commit()).map_err(&commit_failed)?;
        let mut index = self.inner.index().map_err(&commit_failed)?;
        let mut next = git2::Index::new().map_err(&commit_failed)?;
        parent.tree().and_then(|tree| next.read_tree(&tree)).map_err(&commit_failed)?;
        // Files go through the real index, so that git's line-end rules apply.
        let stage = |path: &RelPath| {
            let file = Path::new(path.as_str());
            if !self.work_tree.join(file).is_file() {
                return index.remove_path(file).and_then(|()| next.remove_path(file));
            }
            index.add_path(file)?;
            match index.get_path(file, 0) {
                Some(entry) => next.add(&entry),
                None => Ok(()),
            }
        };
        paths.iter().try_for_each(stage).map_err(&commit_failed)?;
        let tree = next.write_tree_to(&self.inner).map_err(&commit_failed)?;
        let mut id = None;
        if tree != parent.tree_id() {
            id = Some(self.create_commit(tree, Some(parent.id()), message, &self.authorship(None, None)?)?);
        }

        // The index is written first: if a kill comes between the two, running the command again finishes it.
        index.write().map_err(|error| {
            commit_failed(error)
                .help("another git process may hold .git/index.lock: wait for it, and run the command again")
        })?;
        if let Some(id) = id
            && let Err(error) = self.advance_head(parent.id(), id, message)
        {
            let _ = self.inner.reset_default(Some(parent.as_object()), paths.iter().map(RelPath::as_str));
            return Err(commit_failed(error));
        }
        Ok(id)
    }

    fn advance_head(&self, from: Oid, to: Oid, message: &str) -> Result<(), git2::Error> {
        let name = lossy(self.inner.head()?.name_bytes()).into_owned();
        let reflog = format!("commit: {}", message.lines().next().unwrap_or_default());
        self.inner.reference_matching(&name, to, true, from, &reflog).map(drop)
    }
}
