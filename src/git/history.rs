//! A fleet's commits.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::{Repository, failed};
use crate::diagnostic::Result;
use crate::fleet::history::History;
use crate::fleet::{Files, RelPath};
use crate::progress::Task;

pub struct Commits<'r> {
    repository: &'r Repository,
    prefix: RelPath,
}

impl Repository {
    pub fn history(&self, prefix: RelPath) -> Commits<'_> {
        Commits { repository: self, prefix }
    }
}

impl History for Commits<'_> {
    fn is_shallow(&self) -> bool {
        self.repository.inner.is_shallow()
    }

    fn walk(&self, visit: &mut dyn FnMut(SystemTime, &dyn Files) -> ControlFlow<()>) -> Result<()> {
        let _task = Task::waiting("Reading the history");
        let fleet_tree = |commit: &git2::Commit<'_>| match self.prefix.is_root() {
            true => Some(commit.tree_id()),
            false => Some(commit.tree().ok()?.get_path(Path::new(self.prefix.as_str())).ok()?.id()),
        };
        let head = self.repository.head().map(|id| self.repository.inner.find_commit(id));
        let mut next = head.transpose().map_err(failed("read a commit"))?;
        while let Some(commit) = next {
            next = commit.parent(0).ok();
            if fleet_tree(&commit) != next.as_ref().and_then(fleet_tree) {
                let since_epoch = Duration::from_secs(commit.time().seconds().try_into().unwrap_or(0));
                let time = SystemTime::UNIX_EPOCH.checked_add(since_epoch).unwrap_or_else(SystemTime::now);
                if visit(time, &self.repository.at_commit(Some(commit.id()), self.prefix.clone())?).is_break()
                {
                    break;
                }
            }
        }
        Ok(())
    }
}
