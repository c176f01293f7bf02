//! This module makes trees and commits without a work tree or an index.

use std::process::Command;

use git2::build::TreeUpdateBuilder;
use git2::{FileMode, Oid, Signature};

use super::{Repository, failed};
use crate::change::ChangeSet;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::RelPath;
use crate::program;
use crate::text::lossy;

/// A `Person` is the author or committer of a commit.
#[derive(Clone)]
pub struct Person {
    pub name: String,
    pub email: String,
}

impl Person {
    /// Reads `Name <email>`.
    pub fn parse(text: &str) -> Option<Self> {
        let (name, email) = text.trim().strip_suffix('>')?.split_once('<')?;
        if text.contains(char::is_control) {
            return None;
        }
        Some(Self::of(&Signature::now(name.trim(), email).ok()?))
    }

    /// Returns the person who commits in a CI job in which git knows no one.
    pub fn stackgen() -> Self {
        Self { name: "stackgen".to_owned(), email: "stackgen@localhost".to_owned() }
    }

    fn of(signature: &Signature<'_>) -> Self {
        let text = |bytes| lossy(bytes).into_owned();
        Self { name: text(signature.name_bytes()), email: text(signature.email_bytes()) }
    }
}

impl std::fmt::Display for Person {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} <{}>", self.name, self.email)
    }
}

/// An `Authorship` says who makes a commit and whether it is signed, by git's configuration and environment.
pub struct Authorship<'a> {
    pub author: Signature<'static>,
    pub committer: Signature<'static>,
    configured: &'a Repository,
}

impl Authorship<'_> {
    pub fn committer(&self) -> Person {
        Person::of(&self.committer)
    }
}

impl Repository {
    /// Works out who makes a commit. `author` also commits where git knows no one; without either, `fallback`
    /// does both.
    pub fn authorship(&self, author: Option<&Person>, fallback: Option<&Person>) -> Result<Authorship<'_>> {
        let signature = |person: Option<&Person>| Signature::now(&person?.name, &person?.email).ok();
        let committer = self.inner.committer_from_env().ok().or_else(|| signature(author.or(fallback)));
        let author =
            signature(author).or_else(|| self.inner.author_from_env().ok()).or_else(|| signature(fallback));
        let (author, committer) = author.zip(committer).ok_or_else(|| {
            Diagnostic::new(Code::Git, "git does not know who you are")
                .help("set `user.name` and `user.email` with `git config`")
        })?;
        Ok(Authorship { author, committer, configured: self })
    }

    /// Writes the tree of `base` with `changes` made below `folder`.
    pub fn tree_with(&self, base: Option<Oid>, folder: &RelPath, changes: &ChangeSet) -> Result<Oid> {
        let repository = &self.inner;
        let build = || {
            let mut tree = match base {
                Some(commit) => repository.find_commit(commit)?.tree_id(),
                None => repository.treebuilder(None)?.write()?,
            };
            // Deletions go first, since a file may give way to a folder of its name.
            for writes in [false, true] {
                let mut update = TreeUpdateBuilder::new();
                for (path, change) in
                    changes.0.iter().filter(|(_, change)| change.bytes().is_some() == writes)
                {
                    match change.bytes() {
                        Some(bytes) => {
                            update.upsert(folder.join(path).as_str(), repository.blob(bytes)?, FileMode::Blob)
                        }
                        None => update.remove(folder.join(path).as_str()),
                    };
                }
                tree = update.create_updated(repository, &repository.find_tree(tree)?)?;
            }
            Ok(tree)
        };
        build().map_err(|error| {
            failed("build the commit")(error)
                .help("a file or link of the branch may stand where a folder is needed")
        })
    }

    /// Writes a commit, signed if git is configured so, and moves no branch.
    pub fn create_commit(
        &self,
        tree: Oid,
        parent: Option<Oid>,
        message: &str,
        who: &Authorship<'_>,
    ) -> Result<Oid> {
        if who.configured.inner.config().and_then(|config| config.get_bool("commit.gpgSign")).unwrap_or(false)
        {
            return self.create_signed_commit(tree, parent, message, who).map_err(|error| {
                Diagnostic::new(Code::Git, format!("cannot sign the commit: {error}"))
                    .help("check that `git commit -S` works")
            });
        }
        let create = || {
            let parent = parent.map(|id| self.inner.find_commit(id)).transpose()?;
            self.inner.commit(
                None,
                &who.author,
                &who.committer,
                message,
                &self.inner.find_tree(tree)?,
                &Vec::from_iter(&parent),
            )
        };
        create().map_err(failed("commit"))
    }

    /// Has git make the commit: libgit2 cannot sign, and git knows every way in which the user may have set
    /// that up.
    fn create_signed_commit(
        &self,
        tree: Oid,
        parent: Option<Oid>,
        message: &str,
        who: &Authorship<'_>,
    ) -> std::io::Result<Oid> {
        let mut git = Command::new("git");
        git.arg("--git-dir")
            .arg(who.configured.inner.path())
            .env("GIT_OBJECT_DIRECTORY", self.inner.commondir().join("objects"));
        git.args(["commit-tree", "-S", &tree.to_string()]);
        if let Some(parent) = parent {
            git.args(["-p", &parent.to_string()]);
        }
        for (role, Person { name, email }) in
            [("AUTHOR", Person::of(&who.author)), ("COMMITTER", who.committer())]
        {
            git.env(format!("GIT_{role}_NAME"), name).env(format!("GIT_{role}_EMAIL"), email);
        }
        let output = program::run(git.current_dir(&who.configured.work_tree), message.as_bytes())?;
        match lossy(&output.stdout).trim().parse() {
            Ok(id) if output.status.success() => Ok(id),
            _ => Err(std::io::Error::other(lossy(&output.stderr).trim().to_owned())),
        }
    }
}
