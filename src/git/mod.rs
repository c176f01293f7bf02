//! This module is the one place that talks to git.

mod checkout;
mod commit;
mod history;
mod hook;
mod objects;
mod origin;
mod query;
pub mod remote;
mod snapshot;

use std::path::{Path, PathBuf};

pub use checkout::{OptionalEntries, optional_entries};
use git2::{ErrorCode, Oid};
pub use history::Commits;
pub use objects::Person;
pub use query::CommitInfo;
pub use snapshot::Snapshot;

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::RelPath;

/// A `Repository` is a git repository on this machine: the user's checkout, or a temporary one.
pub struct Repository {
    inner: git2::Repository,
    /// This path is canonical.
    work_tree: PathBuf,
}

fn failed(action: &str) -> impl Fn(git2::Error) -> Diagnostic {
    move |error| {
        Diagnostic::new(Code::Git, format!("cannot {action}: {}", error.message())).help(
            "check the repository with `git status`; stackgen cannot read a split or sparse index, \
             reftable or SHA-256 repositories, or files that a partial clone has not fetched",
        )
    }
}

impl Repository {
    /// Opens the repository whose work tree holds `folder`.
    pub fn around(folder: &Path) -> Result<Self> {
        let absent = || {
            Diagnostic::new(Code::Git, format!("{} is not in a git work tree", folder.display()))
                .help("run `git init`, and commit the fleet")
        };
        let inner = git2::Repository::discover(folder).map_err(|error| match error.code() {
            ErrorCode::NotFound => absent(),
            _ => failed("open the repository")(error),
        })?;
        // Hashing every object again would double the time to read one; git itself does not.
        git2::opts::strict_hash_verification(false);
        let work_tree =
            inner.workdir().and_then(|folder| dunce::canonicalize(folder).ok()).ok_or_else(absent)?;
        Ok(Self { inner, work_tree })
    }

    /// Turns a canonical path into a path from the repository's root.
    pub fn relative(&self, folder: &Path) -> RelPath {
        RelPath::between(&self.work_tree, folder)
    }

    /// Returns the commit that is checked out, or `None` before the first commit.
    pub fn head(&self) -> Option<Oid> {
        self.inner.head().ok()?.target()
    }

    /// Returns the commit that `revision` names, or `None` for a `HEAD` that has no commit yet.
    pub fn resolve(&self, revision: &str) -> Result<Option<Oid>> {
        if revision == "HEAD" {
            return Ok(self.head());
        }
        let commit = self.inner.revparse_single(revision).and_then(|object| object.peel_to_commit());
        commit.map(|commit| Some(commit.id())).map_err(|_| {
            Diagnostic::new(Code::Git, format!("`{revision}` is not a commit of this repository")).help(
                "check its spelling, or fetch it; in CI, check out the whole history (`fetch-depth: 0`)",
            )
        })
    }

    pub fn merge_base(&self, one: Oid, other: Oid) -> Result<Oid> {
        self.inner.merge_base(one, other).map_err(|_| {
            Diagnostic::new(Code::Git, "the two commits have no common ancestor here")
                .help("in a shallow clone, run `git fetch --unshallow`")
        })
    }

    /// During `git commit -a` or `git commit PATH`, what is being committed is in a temporary index.
    fn index(&self) -> Result<git2::Index> {
        let is_own = |index: &PathBuf| {
            let folder = index.parent().and_then(|folder| dunce::canonicalize(folder).ok());
            folder.is_some_and(|folder| {
                !folder.join("HEAD").exists() || Some(folder) == dunce::canonicalize(self.inner.path()).ok()
            })
        };
        let named = std::env::var_os("GIT_INDEX_FILE").map(|path| self.work_tree.join(path)).filter(is_own);
        named
            .map_or_else(|| self.inner.index(), |path| git2::Index::open(&path))
            .map_err(failed("read the index"))
    }
}
