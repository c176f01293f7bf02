//! This module does what the imports of a whole fleet share: it converts what a reader found, and writes it.

use std::path::{Path, PathBuf};

use super::new_fleet::{reject_layers, write};
use crate::diagnostic::{Report, Span};
use crate::fleet::{EngineVersion, KubernetesVersion, reject_git_credentials};
use crate::import::clusters::{CliDefaults, Described, describe};
use crate::import::conversion::{ClusterFlags, FleetRequest, PerCluster, convert};
use crate::import::model::{ImportedRelease, Inventory};
use crate::import::summary::{HandOver, ImportedFleet};
use crate::worktree::WorkTree;
use crate::yaml::Text;

/// `FleetImportOptions` holds the flags that the imports of a whole fleet share.
pub struct FleetImportOptions<'a> {
    /// The fleet is written into this folder, and the other paths start here.
    pub directory: &'a Path,
    pub clusters: &'a [PathBuf],
    pub versions: &'a [PerCluster<KubernetesVersion>],
    pub environments: &'a [PerCluster<Text>],
    pub tenant: Option<&'a Text>,
    pub engine_version: Option<EngineVersion>,
    pub repository_url: Option<&'a str>,
    pub skip: &'a [Text],
    pub keep_credentials: &'a [Text],
    pub dry_run: bool,
}

/// Reads the clusters that `--clusters` describes.
pub fn describe_clusters(options: &FleetImportOptions<'_>, report: &mut Report) -> Option<Described> {
    let inputs = super::read_inputs(options.directory, options.clusters, report);
    describe(inputs, &CliDefaults::default(), report)
}

/// Lays out a fleet, proves it and writes it. `hand_over` is given the releases that came over.
pub fn import(
    inventory: Inventory,
    described: &Described,
    hand_over: impl FnOnce(&[ImportedRelease]) -> HandOver,
    options: &FleetImportOptions<'_>,
    report: &mut Report,
) -> Option<ImportedFleet> {
    let target = report.check(WorkTree::create(options.directory, true))?;
    if let Some(url) = options.repository_url {
        report.check(reject_git_credentials(url, Span::GENERATED))?;
    }
    report.check(reject_layers(&target))?;
    let request = FleetRequest {
        target: &target,
        fleet_name: &target.root().file_name().map_or("default".into(), |name| name.to_string_lossy()),
        repository_url: options.repository_url,
        engine_version: options.engine_version,
        described,
        flags: ClusterFlags {
            versions: options.versions,
            environments: options.environments,
            tenant: options.tenant,
        },
        skip: options.skip,
        keep_credentials: options.keep_credentials,
    };
    let fleet = convert(inventory, &request, hand_over, report)?;
    write(&fleet.files, options.directory, options.dry_run, report)?;
    (!report.has_errors()).then_some(ImportedFleet { written: !options.dry_run, ..fleet })
}
