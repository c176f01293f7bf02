//! This module describes an import of a whole fleet: what came over, what did not, and what to do next.

use std::collections::BTreeMap;

use serde::Serialize;

use super::layout::StackIds;
use super::model::LeftOut;
use crate::change::ChangeSet;
use crate::yaml::Text;

/// An `ImportedFleet` describes any imported fleet, and is the report of `import flux` and `import argocd`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ImportedFleet {
    pub written: bool,
    /// This many releases came over. Each was rendered, and found equal to its original.
    pub releases: usize,
    /// This maps each addon to the clusters that have it.
    pub addons: BTreeMap<Text, Vec<Text>>,
    pub clusters: Vec<ClusterSummary>,
    pub left_out: Vec<LeftOut>,
    #[serde(skip)]
    pub stack_ids: StackIds,
    pub hand_over: HandOver,
    pub files: ChangeSet,
}

/// A `ClusterSummary` counts the releases of one cluster that came over.
#[derive(Serialize)]
pub struct ClusterSummary {
    pub name: Text,
    pub environment: Option<Text>,
    pub releases: usize,
}

/// A `HandOver` says how the fleet takes the releases over from what manages them now.
#[derive(Default, Serialize)]
pub struct HandOver {
    pub steps: Vec<Step>,
    pub pruned: Vec<AtRisk>,
    /// The steps name these files, which are written with the fleet.
    #[serde(skip)]
    pub files: ChangeSet,
}

/// A `Step` is one thing to do, in a sentence or two, with the shell commands that do it.
#[derive(Serialize)]
pub struct Step {
    pub text: String,
    pub commands: Vec<String>,
}

impl Step {
    /// Returns the step with which a hand-over starts. `has_url` says whether the fleet names its repository.
    pub fn publish(has_url: bool) -> Self {
        let start = if has_url {
            "Write"
        } else {
            "Name the fleet's repository under `gitops` in stackgen.yaml. Write"
        };
        Self {
            text: format!("{start} the output, then commit and push it."),
            commands: vec!["stackgen render --write".to_owned()],
        }
    }
}

/// An `AtRisk` lists what is not in the fleet, and would be pruned if its owner were deleted.
#[derive(Serialize)]
pub struct AtRisk {
    pub cluster: Text,
    pub owner: String,
    pub objects: Vec<String>,
}
