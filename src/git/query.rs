//! Questions about commits, branches and the work tree.

use std::collections::{BTreeMap, HashSet, VecDeque};

use git2::{Oid, StatusOptions, TreeWalkMode, TreeWalkResult};

use super::{Repository, failed};
use crate::diagnostic::Result;
use crate::fleet::RelPath;
use crate::fleet::files::OUTPUT_FOLDER;

pub struct CommitInfo {
    pub id: Oid,
    pub tree: Oid,
    /// Also those that a shallow clone lacks.
    pub parents: Vec<Oid>,
    pub seconds: i64,
    pub message: String,
}

impl Repository {
    pub fn is_shallow(&self) -> bool {
        self.inner.is_shallow()
    }

    pub fn commit_info(&self, id: Oid) -> Option<CommitInfo> {
        let commit = self.inner.find_commit(id).ok()?;
        let header = String::from_utf8_lossy(commit.raw_header_bytes()).into_owned();
        let parents = header.lines().filter_map(|line| line.strip_prefix("parent ")?.parse().ok()).collect();
        let message = String::from_utf8_lossy(commit.message_bytes()).into_owned();
        Some(CommitInfo { id, tree: commit.tree_id(), parents, seconds: commit.time().seconds(), message })
    }

    /// `tip` and those of its ancestors that are here, nearest first.
    pub fn ancestry(&self, tip: Oid) -> impl Iterator<Item = CommitInfo> {
        let (mut queue, mut seen) = (VecDeque::from([tip]), HashSet::new());
        std::iter::from_fn(move || {
            let commit = std::iter::from_fn(|| queue.pop_front()).find_map(|id| self.commit_info(id))?;
            queue.extend(commit.parents.iter().filter(|parent| seen.insert(**parent)));
            Some(commit)
        })
    }

    /// True too for the commit itself.
    pub fn contains(&self, tip: Oid, commit: Oid) -> bool {
        tip == commit
            || self.commit_info(tip).is_some_and(|tip| tip.parents.contains(&commit))
            || self.inner.graph_descendant_of(tip, commit).unwrap_or(false)
    }

    pub fn current_branch(&self) -> Option<String> {
        let head = self.inner.head().ok()?;
        Some(String::from_utf8_lossy(head.name_bytes()).strip_prefix("refs/heads/")?.to_owned())
    }

    /// The one that `origin` names, or else the one that is checked out.
    pub fn default_branch(&self) -> Option<String> {
        let named = |reference: &str, prefix: &str| {
            let reference = self.inner.find_reference(reference).ok()?;
            Some(String::from_utf8_lossy(reference.symbolic_target_bytes()?).strip_prefix(prefix)?.to_owned())
        };
        named("refs/remotes/origin/HEAD", "refs/remotes/origin/").or_else(|| named("HEAD", "refs/heads/"))
    }

    /// The URL of the current branch's remote, or else of `origin`.
    pub fn origin_url(&self) -> Option<String> {
        let config = self.inner.config().ok()?;
        let remote = self
            .current_branch()
            .and_then(|branch| config.get_string(&format!("branch.{branch}.remote")).ok());
        config.get_string(&format!("remote.{}.url", remote.as_deref().unwrap_or("origin"))).ok()
    }

    /// The files below `folder` that differ from `HEAD`, each with whether git tracks it.
    pub fn uncommitted(&self, folder: &RelPath) -> Result<Vec<(RelPath, bool)>> {
        let mut options = StatusOptions::new();
        options.include_untracked(true).recurse_untracked_dirs(true).exclude_submodules(true);
        if !folder.is_root() {
            options.pathspec(folder.as_str()).disable_pathspec_match(true);
        }
        let statuses =
            self.inner.statuses(Some(&mut options)).map_err(failed("read the work tree's status"))?;
        let files = statuses.iter().filter_map(|entry| {
            let path = RelPath::new(&String::from_utf8_lossy(entry.path_bytes()));
            Some((RelPath::new(path.below(folder)?), entry.status() != git2::Status::WT_NEW))
        });
        Ok(files.collect())
    }

    /// The blob of each file below `folder` that is not generated output.
    pub fn source_files(&self, commit: Oid, folder: &RelPath) -> BTreeMap<String, Oid> {
        let root = self.inner.find_commit(commit).and_then(|commit| commit.tree());
        let tree = root.and_then(|root| {
            if folder.is_root() {
                Ok(root)
            } else {
                self.inner.find_tree(root.get_path(folder.as_str().as_ref())?.id())
            }
        });
        let mut files = BTreeMap::new();
        let _ = tree.and_then(|tree| {
            tree.walk(TreeWalkMode::PreOrder, |parent, entry| {
                let name = String::from_utf8_lossy(entry.name_bytes());
                match entry.kind() {
                    Some(git2::ObjectType::Tree) if name == OUTPUT_FOLDER => return TreeWalkResult::Skip,
                    Some(git2::ObjectType::Tree) => {}
                    _ => drop(files.insert(format!("{parent}{name}"), entry.id())),
                }
                TreeWalkResult::Ok
            })
        });
        files
    }
}
