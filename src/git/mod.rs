//! This module is the one place that talks to git.

mod backend;
mod checkout;
mod command;
mod commit;
mod history;
mod hook;
mod item;
mod objects;
mod oid;
mod origin;
mod query;
pub mod remote;
mod snapshot;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use backend::{Backend, Layout, Library, Program, Stored};
pub use checkout::{OptionalEntries, optional_entries};
pub use history::Commits;
pub use objects::Person;
use oid::Kind;
pub use oid::Oid;
pub use query::CommitInfo;
pub use snapshot::Snapshot;

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::RelPath;

/// A `Repository` is a git repository on this machine: the user's checkout, or a temporary one.
pub struct Repository {
    backend: Box<dyn Backend>,
    layout: Layout,
    /// This is the first thing that could not be read. See `check_readable`.
    failure: OnceLock<Diagnostic>,
}

impl Repository {
    fn new(backend: impl Backend + 'static, layout: Layout) -> Self {
        Self { backend: Box::new(backend), layout, failure: OnceLock::new() }
    }

    /// Opens the repository whose work tree holds `folder`, if there is one. One that cannot be opened is an error.
    pub fn find(folder: &Path) -> Result<Option<Self>> {
        let Some(root) = folder.ancestors().find(|folder| folder.join(".git").exists()) else {
            return check_not_named_by_variables(folder).map(|()| None);
        };
        let found = match Program::open(root) {
            Err(_) if !command::is_installed() => {
                Library::open(root)?.map(|(backend, layout)| Self::new(backend, layout))
            }
            opened => opened?.map(|(backend, layout)| Self::new(backend, layout)),
        };
        match found {
            Some(own) if dunce::canonicalize(root).is_ok_and(|root| root == own.layout.work_tree) => {
                Ok(Some(own))
            }
            None if is_placeholder(&root.join(".git")) => Ok(None),
            // Git passes over a damaged repository, and goes on to look in the folders above.
            _ => Err(Diagnostic::new(
                Code::Git,
                format!(
                    "{} has a .git, but git does not take it for this folder's repository",
                    root.display()
                ),
            )
            .help(
                "see what `git status` says there. A copy may have lost the empty folder .git/refs, \
                 or `core.bare` or `core.worktree` may be set",
            )),
        }
    }

    /// Opens the repository whose work tree holds `folder`.
    pub fn around(folder: &Path) -> Result<Self> {
        Self::find(folder)?.ok_or_else(|| {
            Diagnostic::new(Code::Git, format!("{} is not in a git work tree", folder.display()))
                .help("run `git init`, and commit the fleet")
        })
    }

    /// Fails if anything that was asked of this repository so far could not be read.
    ///
    /// Many callers live with a fleet that has errors, or with a commit that is not here. An unreadable object
    /// would pass for either, so a command asks this before it shows or acts on an answer.
    pub fn check_readable(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |failure| Err(failure.clone()))
    }

    /// Passes an outcome on, and keeps a failure for `check_readable`.
    fn noted<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|failure| {
            self.failure.get_or_init(|| failure.clone());
        })
    }

    /// Reads an object that has to be here, or returns `None` if it is too large.
    fn read(&self, kind: Kind, id: Oid) -> Result<Option<Vec<u8>>> {
        self.noted(self.backend.read(kind, id).and_then(|stored| match stored {
            Stored::Found(contents) => Ok(Some(contents)),
            Stored::TooLarge => Ok(None),
            Stored::Missing => Err(lacks(kind, id)),
        }))
    }

    /// Returns the work tree, or `None` for a temporary repository.
    fn checkout_folder(&self) -> Option<&Path> {
        (self.layout.work_tree != self.layout.git_dir).then_some(&self.layout.work_tree)
    }

    /// Returns git's own folder for this work tree, which no commit can hold.
    pub fn git_dir(&self) -> &Path {
        &self.layout.git_dir
    }

    /// Turns a canonical path into a path from the repository's root.
    pub fn relative(&self, folder: &Path) -> RelPath {
        RelPath::between(&self.layout.work_tree, folder)
    }

    fn reference(&self, name: &str) -> Option<Oid> {
        self.noted(self.backend.resolve(name)).ok()?
    }

    /// Returns the commit that is checked out, or `None` before the first commit.
    pub fn head(&self) -> Option<Oid> {
        self.reference("HEAD")
    }

    /// Returns the commit that `revision` names, or `None` for a `HEAD` that has no commit yet.
    pub fn resolve(&self, revision: &str) -> Result<Option<Oid>> {
        let named = self.backend.resolve(revision)?;
        if revision == "HEAD" {
            return Ok(named);
        }
        let commit = named.map(|id| self.backend.resolve(&format!("{id}^{{commit}}"))).transpose()?.flatten();
        commit.map(Some).ok_or_else(|| {
            Diagnostic::new(Code::Git, format!("`{revision}` is not a commit of this repository")).help(
                "check its spelling, or fetch it; in CI, check out the whole history (`fetch-depth: 0`)",
            )
        })
    }

    /// During `git commit -a` or `git commit PATH`, what is being committed is in a temporary index.
    fn temporary_index(&self) -> Option<PathBuf> {
        let is_own = |index: &PathBuf| {
            let folder = index.parent().and_then(|folder| dunce::canonicalize(folder).ok());
            folder.is_some_and(|folder| !folder.join("HEAD").exists() || folder == self.layout.git_dir)
        };
        std::env::var_os("GIT_INDEX_FILE").map(|path| self.layout.work_tree.join(path)).filter(is_own)
    }
}

/// Returns whether a `.git` is a folder that has never been a repository, as where only hooks are mounted.
fn is_placeholder(git_dir: &Path) -> bool {
    git_dir.read_dir().is_ok() && !["HEAD", "objects"].iter().any(|part| git_dir.join(part).exists())
}

/// Refuses a work tree that only git's variables tie to its repository, since it would pass for having none.
fn check_not_named_by_variables(folder: &Path) -> Result<()> {
    let work_tree = std::env::var_os("GIT_WORK_TREE").and_then(|path| dunce::canonicalize(path).ok());
    match work_tree.zip(std::env::var_os("GIT_DIR")) {
        Some((work_tree, _)) if folder.starts_with(&work_tree) => Err(Diagnostic::new(
            Code::Git,
            format!(
                "only GIT_DIR names the repository of {}, and stackgen does not follow it",
                work_tree.display()
            ),
        )
        .help("write `gitdir: PATH_OF_THE_REPOSITORY` into a file .git there, or use `git worktree add`")),
        _ => Ok(()),
    }
}

fn lacks(kind: Kind, id: Oid) -> Diagnostic {
    Diagnostic::new(Code::Git, format!("the repository lacks the {} {id:.10}", kind.name()))
        .help("in a partial clone, git must be installed and `git fetch` must work; otherwise run `git fsck`")
}
