//! Commits some files of the work tree, and leaves everything else that is staged or edited as it is.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use git2::{Oid, RepositoryState};

use super::{Repository, failed};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::RelPath;

impl Repository {
    /// Says beforehand what would keep a commit from being made.
    pub fn check_can_commit(&self) -> Result<()> {
        if self.inner.state() != RepositoryState::Clean {
            return Err(Diagnostic::new(Code::Git, "a merge, rebase or cherry-pick is under way")
                .help("finish or abort it first"));
        }
        self.identities().map(drop)
    }

    fn identities(&self) -> Result<(git2::Signature<'static>, git2::Signature<'static>)> {
        self.inner
            .author_from_env()
            .and_then(|author| Ok((author, self.inner.committer_from_env()?)))
            .map_err(|_| {
                Diagnostic::new(Code::Git, "git does not know who you are")
                    .help("set `user.name` and `user.email` with `git config`")
            })
    }

    pub fn ignores(&self, path: &RelPath) -> bool {
        self.inner.is_path_ignored(path.as_str()).unwrap_or(false)
    }

    /// `paths` are from the repository's root. Hooks do not run. `None` if `HEAD` holds the files already.
    pub fn commit(&self, paths: &[RelPath], message: &str) -> Result<Option<Oid>> {
        let commit_failed = failed("commit");
        let parent = self.inner.head().and_then(|head| head.peel_to_commit()).map_err(&commit_failed)?;
        let mut index = self.inner.index().map_err(&commit_failed)?;
        let mut next = git2::Index::new().map_err(&commit_failed)?;
        parent.tree().and_then(|tree| next.read_tree(&tree)).map_err(&commit_failed)?;
        // Through the real index, so that git's line-end rules apply.
        let stage = |path: &RelPath| {
            let file = Path::new(path.as_str());
            if !self.work_tree.join(file).is_file() {
                return index.remove_path(file).and_then(|()| next.remove_path(file));
            }
            index.add_path(file)?;
            index.get_path(file, 0).iter().try_for_each(|entry| next.add(entry))
        };
        paths.iter().try_for_each(stage).map_err(&commit_failed)?;
        let tree = next.write_tree_to(&self.inner).map_err(&commit_failed)?;
        let id =
            (tree != parent.tree_id()).then(|| self.create_commit(tree, &parent, message)).transpose()?;

        // The index first: if a kill comes between the two, running the command again finishes it.
        index.write().map_err(|error| {
            commit_failed(error)
                .help("another git process may hold .git/index.lock: wait for it, and run the command again")
        })?;
        if let Some(Err(error)) = id.map(|id| self.advance_head(parent.id(), id, message)) {
            let _ = self.inner.reset_default(Some(parent.as_object()), paths.iter().map(RelPath::as_str));
            return Err(commit_failed(error));
        }
        Ok(id)
    }

    fn advance_head(&self, from: Oid, to: Oid, message: &str) -> Result<(), git2::Error> {
        let name = String::from_utf8_lossy(self.inner.head()?.name_bytes()).into_owned();
        let reflog = format!("commit: {}", message.lines().next().unwrap_or_default());
        self.inner.reference_matching(&name, to, true, from, &reflog).map(drop)
    }

    fn create_commit(&self, tree: Oid, parent: &git2::Commit<'_>, message: &str) -> Result<Oid> {
        if self.inner.config().and_then(|config| config.get_bool("commit.gpgSign")).unwrap_or(false) {
            return self.create_signed_commit(tree, parent.id(), message).map_err(|error| {
                Diagnostic::new(Code::Git, format!("cannot sign the commit: {error}"))
                    .help("check that `git commit -S` works")
            });
        }
        let (author, committer) = self.identities()?;
        let commit = self
            .inner
            .find_tree(tree)
            .and_then(|tree| self.inner.commit(None, &author, &committer, message, &tree, &[parent]));
        commit.map_err(failed("commit"))
    }

    /// libgit2 cannot sign, and git knows every way in which the user may have set that up.
    fn create_signed_commit(&self, tree: Oid, parent: Oid, message: &str) -> std::io::Result<Oid> {
        let mut git = Command::new("git");
        git.arg("--git-dir").arg(self.inner.path()).args([
            "commit-tree",
            "-S",
            "-p",
            &parent.to_string(),
            &tree.to_string(),
        ]);
        let mut child = git
            .current_dir(&self.work_tree)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        child.stdin.take().map_or(Ok(()), |mut input| input.write_all(message.as_bytes()))?;
        let output = child.wait_with_output()?;
        let id = String::from_utf8_lossy(&output.stdout)
            .trim()
            .parse::<Oid>()
            .ok()
            .filter(|_| output.status.success());
        id.ok_or_else(|| std::io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned()))
    }
}
