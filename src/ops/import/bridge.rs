//! This module does the work of `stackgen import bridge`: it reads a GitOps Bridge repository, and hands its
//! releases to the import that all fleets share.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::fleet::{self, FleetImportOptions};
use crate::change::ChangeSet;
use crate::diagnostic::{Diagnostic, Report};
use crate::fleet::RelPath;
use crate::import::bridge::{self, BridgeRequest, Findings};
use crate::import::clusters::{CliDefaults, PENDING_FOLDER, describe};
use crate::import::conversion::PerCluster;
use crate::import::layout::StackIds;
use crate::import::model::LeftOut;
use crate::import::summary::{HandOver, ImportedFleet};
use crate::worktree::WorkTree;
use crate::yaml::Text;

/// `BridgeImportOptions` holds the arguments of `stackgen import bridge`.
pub struct BridgeImportOptions<'a> {
    /// The fleet is written into this folder, and the other paths start here.
    pub directory: &'a Path,
    pub repository: &'a Path,
    pub clusters: &'a [PathBuf],
    pub defaults: CliDefaults,
    pub repository_url: Option<&'a str>,
    pub skip: &'a [Text],
    pub keep_credentials: &'a [Text],
    pub dry_run: bool,
}

/// An `ImportedBridge` describes the fleet that was made from a GitOps Bridge repository.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ImportedBridge {
    pub written: bool,
    pub files: ChangeSet,
    pub addons: Vec<ImportedAddon>,
    /// This maps each of the chart's stack files to the fleet's stack that replaces it.
    pub stacks: StackIds,
    /// These clusters have overrides in the repository, but no description among the inputs.
    pub pending: Vec<Text>,
    /// This many Applications were compared with the originals.
    pub applications: usize,
    /// These templates make ApplicationSets that are not imported.
    pub unread_charts: Vec<String>,
    /// These addons hold credentials, or share an ApplicationSet with one that does.
    pub left_out: Vec<LeftOut>,
    pub hand_over: HandOver,
}

/// An `ImportedAddon` says which ApplicationSets an addon came from, and which clusters get it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ImportedAddon {
    pub name: Text,
    pub application_sets: Vec<Text>,
    pub clusters: Vec<Text>,
}

pub fn import(options: &BridgeImportOptions<'_>, report: &mut Report) -> Option<ImportedBridge> {
    let BridgeImportOptions { directory, clusters, repository_url, keep_credentials, dry_run, .. } = *options;
    let given = &options.defaults;
    let folder = directory.join(options.repository);
    report.check(folder.read_dir().map_err(|error| Diagnostic::io("open", folder.display(), error)))?;
    let repository = report.check(WorkTree::create(&folder, true))?;
    let described = describe(super::read_inputs(directory, clusters, report), given, report)?;
    let request = BridgeRequest {
        repository: &repository,
        shown: &options.repository.display().to_string(),
        repository_url,
        clusters: &described,
        given,
        skip: options.skip,
    };
    let (inventory, findings) = bridge::read(&request, report)?;
    let shared = FleetImportOptions {
        directory,
        clusters,
        versions: &for_all(&given.kubernetes),
        environments: &for_all(&given.environment),
        tenant: given.tenant.as_ref(),
        engine_version: None,
        repository_url,
        // The reader has left these out, since they may also be ApplicationSets or roots.
        skip: &[],
        keep_credentials,
        dry_run,
    };
    let fleet = fleet::import(
        inventory,
        &described,
        |releases| findings.hand_over(releases, &described),
        &shared,
        report,
    )?;
    Some(summary(fleet, findings))
}

fn for_all<T: Clone>(value: &Option<T>) -> Vec<PerCluster<T>> {
    value.iter().map(|value| PerCluster { cluster: None, value: value.clone() }).collect()
}

fn summary(mut fleet: ImportedFleet, findings: Findings) -> ImportedBridge {
    let addons = findings.application_sets.into_iter().filter_map(|(name, application_sets)| {
        Some(ImportedAddon { clusters: fleet.addons.remove(&name)?, name, application_sets })
    });
    let folder = RelPath::new(PENDING_FOLDER);
    let pending = fleet.files.0.keys().filter_map(|path| path.below(&folder)?.strip_suffix(".yaml"));
    ImportedBridge {
        written: fleet.written,
        addons: addons.collect(),
        stacks: fleet.stack_ids,
        pending: pending.map(Text::from).collect(),
        applications: fleet.releases,
        unread_charts: findings.unread_charts,
        left_out: fleet.left_out,
        hand_over: fleet.hand_over,
        files: fleet.files,
    }
}
