//! The trailers of a published commit, and what they tell a later publisher.

use git2::Oid;

use crate::git::{CommitInfo, Repository};
use crate::yaml::Text;

const COMMIT: &str = "Source-Commit";
const TIME: &str = "Source-Time";
const DIRTY: &str = "Source-Dirty";
const FLEET: &str = "Stackgen-Fleet";
const CLUSTERS: &str = "Stackgen-Clusters";

pub struct Record {
    pub fleet: String,
    pub source: Option<Oid>,
    /// The source commit's time, in seconds since 1970. It orders commits that a clone does not have.
    pub seconds: i64,
    pub is_dirty: bool,
    /// Those that were rendered. `None` for the whole fleet.
    pub clusters: Option<Vec<Text>>,
}

impl Record {
    pub fn trailers(&self) -> Vec<String> {
        let mut lines = Vec::new();
        lines.extend(
            self.source
                .iter()
                .flat_map(|id| [format!("{COMMIT}: {id}"), format!("{TIME}: {}", self.seconds)]),
        );
        lines.extend(self.is_dirty.then(|| format!("{DIRTY}: true")));
        lines.push(format!("{FLEET}: {}", self.fleet));
        lines.extend(self.clusters.as_ref().map(|names| format!("{CLUSTERS}: {}", names.join(" "))));
        lines
    }

    /// Takes the lines wherever they stand, since a squash merge buries them.
    fn parse(message: &str) -> Option<Self> {
        let value = |key: &str| {
            message.lines().rev().find_map(|line| Some(line.strip_prefix(key)?.strip_prefix(':')?.trim()))
        };
        Some(Self {
            fleet: value(FLEET)?.to_owned(),
            source: value(COMMIT).and_then(|id| id.parse().ok()),
            seconds: value(TIME).and_then(|seconds| seconds.parse().ok()).unwrap_or(0),
            is_dirty: value(DIRTY).is_some(),
            clusters: value(CLUSTERS).map(|names| names.split(' ').map(Text::from).collect()),
        })
    }

    /// This fleet's publications on a branch, newest first, back to the last one of the whole fleet.
    pub fn recent(store: &Repository, tip: Option<Oid>, fleet: &str) -> Vec<Self> {
        let commits = tip.into_iter().flat_map(|tip| store.ancestry(tip));
        let mut records = Vec::new();
        for record in
            commits.filter_map(|commit| Self::parse(&commit.message)).filter(|record| record.fleet == fleet)
        {
            records.push(record);
            if records.last().is_some_and(|record| record.clusters.is_none()) {
                break;
            }
        }
        records
    }

    pub fn covers(&self, cluster: &Text) -> bool {
        self.clusters.as_ref().is_none_or(|clusters| clusters.contains(cluster))
    }

    /// Git's ancestry decides where this clone has it, and the commits' times where it does not.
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
