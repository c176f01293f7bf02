//! This module finds the remote and the branch that a checkout's commits come from.

use git2::Oid;

use super::Repository;

impl Repository {
    fn setting(&self, key: &str) -> Option<String> {
        self.inner.config().ok()?.get_string(key).ok()
    }

    /// Returns the name of the current branch's remote, or else `origin`.
    fn origin(&self) -> String {
        let tracked =
            self.current_branch().and_then(|branch| self.setting(&format!("branch.{branch}.remote")));
        tracked.filter(|remote| remote != ".").unwrap_or_else(|| "origin".to_owned())
    }

    pub fn origin_url(&self) -> Option<String> {
        self.setting(&format!("remote.{}.url", self.origin()))
    }

    /// Returns the tip of a remote branch as of the checkout's last fetch.
    pub fn origin_tip(&self, branch: &str) -> Option<Oid> {
        self.inner.refname_to_id(&format!("refs/remotes/{}/{branch}", self.origin())).ok()
    }

    pub fn branch_tip(&self, branch: &str) -> Option<Oid> {
        self.inner.refname_to_id(&format!("refs/heads/{branch}")).ok()
    }

    /// Returns the branch that is being worked on. CI checks out a commit, and names its branch in a
    /// variable.
    pub fn working_branch(&self) -> Option<String> {
        let named = |variable| std::env::var(variable).ok().filter(|name| !name.is_empty());
        self.current_branch().or_else(|| ["GITHUB_REF_NAME", "CI_COMMIT_BRANCH"].into_iter().find_map(named))
    }

    /// Returns the remote's branch on which later commits would be. Where nothing names one, it is the usual
    /// one.
    pub fn source_branch(&self) -> Option<String> {
        let upstream = || {
            let merged = self.setting(&format!("branch.{}.merge", self.current_branch()?))?;
            Some(merged.strip_prefix("refs/heads/")?.to_owned())
        };
        let exists = |name: &&str| self.origin_tip(name).or(self.branch_tip(name)).is_some();
        upstream()
            .or_else(|| self.working_branch())
            .or_else(|| self.default_branch())
            .or_else(|| ["main", "master"].into_iter().find(exists).map(str::to_owned))
    }
}
