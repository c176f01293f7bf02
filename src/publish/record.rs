//! This module writes the trailers of a published commit, and reads what they tell a later publisher.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use crate::git::{CommitInfo, Oid, Repository};
use crate::yaml::Text;

const COMMIT: &str = "Source-Commit";
const TIME: &str = "Source-Time";
const BRANCH: &str = "Source-Branch";
const UNPUSHED: &str = "Source-Unpushed";
const DIRTY: &str = "Source-Dirty";
const FLEET: &str = "Stackgen-Fleet";
const CLUSTERS: &str = "Stackgen-Clusters";

/// A `Standing` says whether a source commit was on its remote when it was published.
#[derive(PartialEq, Eq)]
pub enum Standing {
    OnBranch(String),
    Unpushed,
    Unknown,
}

impl Standing {
    /// Goes by the checkout's last fetch or push. A detached checkout may have fetched its commit by id.
    pub fn of(commit: Oid, checkout: &Repository) -> Self {
        let Some(branch) = checkout.origin_url().and(checkout.source_branch()) else { return Self::Unknown };
        if checkout.origin_tip(&branch).is_some_and(|tip| checkout.contains(tip, commit)) {
            Self::OnBranch(branch)
        } else if checkout.current_branch().is_some() {
            Self::Unpushed
        } else {
            Self::Unknown
        }
    }
}

/// `Trailers` record which fleet, source commit and clusters a published commit came from.
pub struct Trailers {
    pub fleet: String,
    pub source: Option<Oid>,
    /// This is the source commit's time, in seconds since 1970. It orders commits that a clone does not have.
    pub seconds: i64,
    pub standing: Standing,
    pub is_dirty: bool,
    /// These are the clusters that were rendered, or `None` if the whole fleet was.
    pub clusters: Option<Vec<Text>>,
}

/// A `Publication` is one commit's trailers, with the clusters for which that commit is the latest.
pub struct Publication {
    pub record: Trailers,
    pub clusters: BTreeSet<Text>,
}

impl Trailers {
    pub fn trailers(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(id) = self.source {
            lines.push(format!("{COMMIT}: {id}"));
            lines.push(format!("{TIME}: {}", self.seconds));
        }
        match &self.standing {
            Standing::OnBranch(branch) => lines.push(format!("{BRANCH}: {branch}")),
            Standing::Unpushed => lines.push(format!("{UNPUSHED}: true")),
            Standing::Unknown => {}
        }
        if self.is_dirty {
            lines.push(format!("{DIRTY}: true"));
        }
        lines.push(format!("{FLEET}: {}", self.fleet));
        if let Some(names) = &self.clusters {
            lines.push(format!("{CLUSTERS}: {}", names.join(" ")));
        }
        lines
    }

    /// Takes the lines wherever they stand, since a squash merge buries them.
    pub fn parse(message: &str) -> Option<Self> {
        let value = |key: &str| {
            message.lines().rev().find_map(|line| Some(line.strip_prefix(key)?.strip_prefix(':')?.trim()))
        };
        Some(Self {
            fleet: value(FLEET)?.to_owned(),
            source: value(COMMIT).and_then(|id| id.parse().ok()),
            seconds: value(TIME).and_then(|seconds| seconds.parse().ok()).unwrap_or(0),
            standing: match value(BRANCH) {
                _ if value(UNPUSHED).is_some() => Standing::Unpushed,
                Some(branch) => Standing::OnBranch(branch.to_owned()),
                None => Standing::Unknown,
            },
            is_dirty: value(DIRTY).is_some(),
            clusters: value(CLUSTERS).map(|names| names.split(' ').map(Text::from).collect()),
        })
    }

    /// Returns the last publication of each of `clusters`, latest first, and whether the fetched history was
    /// enough to tell. After a merge a cluster can have one on each side.
    pub fn latest(store: &Repository, tip: Oid, fleet: &str, clusters: &[Text]) -> (Vec<Publication>, bool) {
        // This maps each commit to the clusters that none of its descendants has published.
        let mut open = HashMap::from([(tip, Rc::new(BTreeSet::from_iter(clusters.iter().cloned())))]);
        let mut found = Vec::new();
        for commit in store.topological(tip) {
            let mut wanted = open.remove(&commit.id).unwrap_or_default();
            if let Some(record) = Self::parse(&commit.message).filter(|record| record.fleet == fleet) {
                let wanted = Rc::make_mut(&mut wanted);
                let clusters = match &record.clusters {
                    Some(covered) => covered.iter().filter_map(|cluster| wanted.take(cluster)).collect(),
                    None => std::mem::take(wanted),
                };
                if !clusters.is_empty() {
                    found.push(Publication { record, clusters });
                }
            }
            for parent in commit.parents {
                open.entry(parent)
                    .and_modify(|others| *others = Rc::new(&**others & &*wanted))
                    .or_insert_with(|| wanted.clone());
            }
        }
        (found, open.values().all(|wanted| wanted.is_empty()))
    }

    /// Returns whether this was published from a later commit than `own`. Git's ancestry decides where this
    /// clone has it, and the commits' times where it does not.
    pub fn is_newer_than(&self, own: &CommitInfo, repository: &Repository) -> bool {
        match self.source {
            None => false,
            Some(source) if repository.contains(own.id, source) => false,
            Some(source) if repository.commit_info(source).is_some() => {
                repository.contains(source, own.id) || self.seconds > own.seconds
            }
            Some(_) => self.seconds >= own.seconds,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::any;
    use proptest::{collection, option};

    use super::{Standing, Trailers};
    use crate::random::for_all;

    #[test]
    fn trailers_read_back_below_any_message() {
        let source = option::of(("[0-9a-f]{40}", any::<i64>()));
        let standing = (option::of("[a-z/é:-]{1,8}"), any::<bool>());
        let clusters = option::of(collection::vec("[a-z0-9.-]{1,5}", 1..4));
        let record = (source, standing, any::<bool>(), clusters);
        for_all(
            200,
            ("[A-Za-z:é \n-]{0,20}", record),
            |(message, (source, standing, is_dirty, clusters))| {
                let written = Trailers {
                    fleet: "fleet".to_owned(),
                    source: source.as_ref().map(|(id, _)| id.parse().unwrap()),
                    seconds: source.map_or(0, |(_, seconds)| seconds),
                    standing: match standing {
                        (Some(branch), _) => Standing::OnBranch(branch),
                        (None, true) => Standing::Unpushed,
                        (None, false) => Standing::Unknown,
                    },
                    is_dirty,
                    clusters: clusters.map(|names| names.into_iter().map(Into::into).collect()),
                };
                let read =
                    Trailers::parse(&format!("{message}\n\n{}\n", written.trailers().join("\n"))).unwrap();
                assert_eq!(read.trailers(), written.trailers());
            },
        );
    }
}
