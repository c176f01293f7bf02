//! Questions about a remote branch's history, of which only as much is fetched as the answer needs.

use std::collections::HashSet;

use git2::Oid;

use super::Remote;
use crate::diagnostic::Result;
use crate::git::Repository;

/// To git, the last one means everything.
const DEPTHS: [i32; 4] = [32, 512, 8192, i32::MAX];

/// How a remote branch relates to a commit of the checkout.
#[derive(PartialEq, Eq)]
pub enum Ancestry {
    Contains,
    /// With the latest commits that both have, if any.
    Lacks(Vec<Oid>),
}

impl Remote {
    /// Fetches more of `branch` until `look` calls its answer final, or the history below `tip` is whole.
    pub fn search<T>(&self, branch: &str, tip: Oid, look: impl Fn() -> (T, bool)) -> Result<T> {
        let is_here = |id: &Oid| self.store.commit_info(*id).is_some();
        let is_whole = || self.store.ancestry(tip).all(|commit| commit.parents.iter().all(is_here));
        for depth in DEPTHS {
            let (answer, is_final) = look();
            if is_final || is_whole() {
                return Ok(answer);
            }
            self.depth.set(self.depth.get().max(depth));
            self.fetch(branch)?;
        }
        Ok(look().0)
    }

    /// True too for `tip` itself.
    pub fn contains(&self, branch: &str, tip: Oid, commit: Oid) -> Result<bool> {
        self.search(branch, tip, || {
            let is_found = self.store.ancestry(tip).any(|ancestor| ancestor.id == commit);
            (is_found, is_found)
        })
    }

    pub fn ancestry_of(&self, branch: &str, tip: Oid, checkout: &Repository, head: Oid) -> Result<Ancestry> {
        self.search(branch, tip, || {
            let (mut open, mut seen) = (vec![tip], HashSet::new());
            let (mut shared, mut is_final) = (Vec::new(), true);
            while let Some(id) = open.pop() {
                match self.store.commit_info(id) {
                    _ if id == head => return (Ancestry::Contains, true),
                    None => is_final = false,
                    Some(_) if checkout.contains(head, id) => shared.push(id),
                    Some(commit) => open.extend(commit.parents.iter().filter(|parent| seen.insert(**parent))),
                }
            }
            let is_latest =
                |id: &Oid| !shared.iter().any(|other| other != id && checkout.contains(*other, *id));
            (Ancestry::Lacks(shared.iter().copied().filter(is_latest).collect()), is_final)
        })
    }
}
