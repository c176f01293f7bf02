//! This module answers questions about commits, branches and the work tree.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, SystemTime};

use super::backend::Stored;
use super::oid::Kind;
use super::{Oid, Repository, lacks};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::RelPath;
use crate::text::lossy;

/// A `CommitInfo` is a copy of what a commit says about itself.
#[derive(Clone)]
pub struct CommitInfo {
    pub id: Oid,
    pub tree: Oid,
    /// These include the parents that a shallow clone lacks.
    pub parents: Vec<Oid>,
    pub seconds: i64,
    /// The author is written as `Name <email>`.
    pub author: String,
    pub message: String,
}

impl CommitInfo {
    fn parse(id: Oid, contents: &[u8]) -> Option<Self> {
        let text = lossy(contents);
        let (header, message) = text.split_once("\n\n").unwrap_or((&text, ""));
        let fields = |name: &'static str| header.lines().filter_map(move |line| line.strip_prefix(name));
        let seconds = || fields("committer ").next()?.rsplit(' ').nth(1)?.parse().ok();
        Some(Self {
            id,
            tree: fields("tree ").next()?.parse().ok()?,
            parents: fields("parent ").filter_map(|parent| parent.parse().ok()).collect(),
            seconds: seconds().unwrap_or(0),
            author: fields("author ")
                .next()
                .and_then(|line| line.rsplitn(3, ' ').nth(2))
                .unwrap_or_default()
                .to_owned(),
            message: message.trim_start_matches('\n').to_owned(),
        })
    }

    /// Returns the committer's date.
    pub fn time(&self) -> SystemTime {
        /// This is the end of the year 9999, after which a date cannot be written.
        const LATEST: i64 = 253_402_300_799;
        SystemTime::UNIX_EPOCH + Duration::from_secs(self.seconds.clamp(0, LATEST).unsigned_abs())
    }
}

impl Repository {
    pub fn is_shallow(&self) -> bool {
        self.layout.common_dir.join("shallow").metadata().is_ok_and(|file| file.len() > 0)
    }

    /// Returns a commit, if this clone has it.
    pub fn commit_info(&self, id: Oid) -> Option<CommitInfo> {
        let Stored::Found(contents) = self.noted(self.backend.read(Kind::Commit, id)).ok()? else {
            return None;
        };
        CommitInfo::parse(id, &contents)
    }

    /// Returns a commit, or an error if this clone lacks it.
    pub(super) fn required_commit(&self, id: Oid) -> Result<CommitInfo> {
        self.commit_info(id)
            .ok_or_else(|| self.check_readable().err().unwrap_or_else(|| lacks(Kind::Commit, id)))
    }

    /// Returns `None` where the history begins, or a shallow one is cut off.
    pub(super) fn first_parent(&self, commit: &CommitInfo) -> Result<Option<CommitInfo>> {
        let Some(parent) = commit.parents.first() else { return Ok(None) };
        if self.is_shallow() {
            Ok(self.commit_info(*parent))
        } else {
            self.noted(self.required_commit(*parent)).map(Some)
        }
    }

    /// Returns `tip` and its first parents, newest first, as far as they are here.
    pub fn first_parents(&self, tip: Option<Oid>) -> impl Iterator<Item = CommitInfo> {
        let tip = tip.and_then(|tip| self.commit_info(tip));
        std::iter::successors(tip, |commit| self.commit_info(*commit.parents.first()?))
    }

    /// Returns the commit that last changed any of `folders`, as `git log -1 -- FOLDERS` would.
    ///
    /// It returns `None` if a shallow history ends before that is known.
    pub fn last_change(&self, tip: Oid, folders: &[RelPath]) -> Option<CommitInfo> {
        let contents = |commit: &CommitInfo| self.entries_at(commit.tree, folders).ok();
        let mut commit = self.commit_info(tip)?;
        let wanted = Some(contents(&commit)?);
        loop {
            let parents: Vec<CommitInfo> =
                commit.parents.iter().map(|parent| self.commit_info(*parent)).collect::<Option<_>>()?;
            match parents.into_iter().find(|parent| contents(parent) == wanted) {
                Some(parent) => commit = parent,
                None => return Some(commit),
            }
        }
    }

    /// Returns `tip` and those of its ancestors that are here, nearest first.
    pub fn ancestry(&self, tip: Oid) -> impl Iterator<Item = CommitInfo> {
        let mut queue = VecDeque::from([tip]);
        let mut seen = HashSet::new();
        std::iter::from_fn(move || {
            let commit = std::iter::from_fn(|| queue.pop_front()).find_map(|id| self.commit_info(id))?;
            queue.extend(commit.parents.iter().filter(|parent| seen.insert(**parent)));
            Some(commit)
        })
    }

    /// Returns the same commits as `ancestry`, each before all of its parents.
    pub fn topological(&self, tip: Oid) -> Vec<CommitInfo> {
        let mut commits: HashMap<Oid, CommitInfo> =
            self.ancestry(tip).map(|commit| (commit.id, commit)).collect();
        let mut children: HashMap<Oid, usize> = HashMap::new();
        for parent in commits.values().flat_map(|commit| &commit.parents) {
            *children.entry(*parent).or_default() += 1;
        }
        let mut ready = vec![tip];
        let mut ordered = Vec::new();
        while let Some(id) = ready.pop() {
            let Some(commit) = commits.remove(&id) else { continue };
            for parent in &commit.parents {
                let waiting = children.entry(*parent).and_modify(|waiting| *waiting -= 1).or_default();
                if *waiting == 0 {
                    ready.push(*parent);
                }
            }
            ordered.push(commit);
        }
        ordered
    }

    /// Returns whether `commit` is `tip` or one of its ancestors.
    pub fn contains(&self, tip: Oid, commit: Oid) -> bool {
        if tip == commit {
            return true;
        }
        let Some(info) = self.commit_info(tip) else { return false };
        info.parents.contains(&commit)
            || self.commit_info(commit).is_some()
                && self.noted(self.backend.merge_base(tip, commit)).is_ok_and(|base| base == Some(commit))
    }

    /// Returns the latest commit that both have, or an error if a shallow history may hide that.
    pub fn merge_base(&self, one: Oid, other: Oid) -> Result<Oid> {
        let unknown = |message: &str| {
            Diagnostic::new(Code::Git, message).help("in a shallow clone, run `git fetch --unshallow`")
        };
        let base = self.backend.merge_base(one, other)?;
        let base = base.ok_or_else(|| unknown("the two commits have no common ancestor here"))?;
        if base == one || base == other {
            return Ok(base);
        }
        // Git finds an earlier one by way of a merged branch, if the line to the real one is cut off.
        let since = self.required_commit(base)?.seconds;
        let may_hide_later = |end: Oid| {
            self.commit_info(end).is_some_and(|commit| commit.seconds >= since)
                && !self.contains(base, end)
                && (self.contains(one, end) || self.contains(other, end))
        };
        if self.shallow_ends().into_iter().any(may_hide_later) {
            return Err(unknown("this clone is too shallow to tell where the two commits part"));
        }
        Ok(base)
    }

    /// Returns the commits whose parents git does not follow.
    fn shallow_ends(&self) -> Vec<Oid> {
        let listed = std::fs::read(self.layout.common_dir.join("shallow")).unwrap_or_default();
        lossy(&listed).lines().filter_map(|line| line.parse().ok()).collect()
    }

    /// Lists the files below `folder` that differ from `HEAD`, each with whether git tracks it.
    pub fn uncommitted(&self, folder: &RelPath) -> Result<Vec<(RelPath, bool)>> {
        let files = self.backend.status(folder)?.into_iter();
        Ok(files
            .filter_map(|(path, is_tracked)| Some((RelPath::new(path.below(folder)?), is_tracked)))
            .collect())
    }
}

#[cfg(test)]
mod tests {
    use super::CommitInfo;
    use crate::random::for_mutated_bytes;
    use crate::text::format_date;

    #[test]
    fn any_commit_is_refused_or_has_a_date_that_can_be_shown() {
        let id = "1".repeat(40).parse().unwrap();
        let corpus = ["tree 1111111111111111111111111111111111111111\nauthor A <a@b> 1 +0000\n\
                   committer A <a@b> 1700000000 +0100\n\nSubject\n"];
        assert!(CommitInfo::parse(id, corpus[0].as_bytes()).is_some());
        for_mutated_bytes(300, &corpus, "99999999|-| |\n|é", &|contents| {
            let Some(commit) = CommitInfo::parse(id, contents) else { return };
            assert_eq!(format_date(commit.time()).len(), "2026-03-01T14:05:00Z".len());
        });
    }
}
