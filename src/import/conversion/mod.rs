//! This module turns an inventory into the files of a fleet, and proves that they render the originals.
//!
//! The releases get their engine patches, and those that cannot come over are left out. Only then is the fleet
//! laid out, rendered and compared.

mod cluster_files;
mod credentials;
mod rehearsal;

use std::collections::{BTreeMap, BTreeSet};

use cluster_files::cluster_files;
pub use cluster_files::{ClusterFlags, PerCluster};
use rehearsal::{Rehearsal, original};

use super::clusters::Described;
use super::layout::{ClusterFile, StackIds, lay_out};
use super::model::{ImportedRelease, Inventory, LeftOut};
use super::summary::{ClusterSummary, HandOver, ImportedFleet};
use super::tree::merge;
use super::verify::proof::prove;
use crate::change::{ChangeSet, Overlay};
use crate::diagnostic::{Code, Diagnostic, Report};
use crate::fleet::{API_VERSION, EngineVersion, Files, RelPath, addon_name};
use crate::text::{count, did_you_mean};
use crate::yaml::{Node, Text, emit, map};

/// A `FleetRequest` holds what the command line adds to an inventory.
pub struct FleetRequest<'a> {
    /// This folder gets the fleet.
    pub target: &'a dyn Files,
    pub fleet_name: &'a str,
    pub repository_url: Option<&'a str>,
    pub engine_version: Option<EngineVersion>,
    pub described: &'a Described,
    pub flags: ClusterFlags<'a>,
    /// The addons of these names are left out.
    pub skip: &'a [Text],
    /// The addons of these names come over even if they seem to hold a credential.
    pub keep_credentials: &'a [Text],
}

/// Returns the new fleet without writing it, or `None` unless each release in it equals its original.
pub fn convert(
    mut inventory: Inventory,
    request: &FleetRequest<'_>,
    hand_over: impl FnOnce(&[ImportedRelease]) -> HandOver,
    report: &mut Report,
) -> Option<ImportedFleet> {
    let FleetRequest { target, keep_credentials, .. } = *request;
    reject_unknown_names(&inventory, request, report);
    let mut files = ChangeSet::default();
    files.create(RelPath::new("stackgen.yaml"), emit(&settings(&inventory, request)));
    let clusters = cluster_files(&inventory, request.described, &request.flags, target, &mut files, report)?;

    inventory.leave_out(|release| {
        let is_skipped = request.skip.iter().any(|name| addon_name(name) == release.addon);
        is_skipped.then(|| release.leave_out("--skip names it"))
    });
    if inventory.has_rules {
        credentials::withhold(&mut inventory, keep_credentials);
    } else {
        Rehearsal { target, files: &files, clusters: &clusters, keep_credentials }
            .add_patches(&mut inventory, report);
    }
    inventory.left_out.sort_by(|one, other| (&one.name, &one.cluster).cmp(&(&other.name, &other.cluster)));
    warn_of(&inventory.left_out, report);
    if !inventory.releases.iter().any(|release| release.is_running() || clusters.is_empty()) {
        let left_out = count(inventory.left_out.len(), "release");
        let message = format!("nothing can be imported, and {left_out} left out");
        report.push(Diagnostic::new(Code::Import, message).help("the warnings give the reasons"));
    }
    if report.has_errors() {
        return None;
    }

    let stack_ids = lay_out(&inventory, &clusters, target, &mut files, report)?;
    let originals = inventory.releases.iter().filter_map(|release| original(inventory.engine, release));
    prove(&Overlay { base: target, changes: &files }, originals, report);
    if report.has_errors() {
        return None;
    }
    let mut hand_over = hand_over(&inventory.releases);
    files.append(std::mem::take(&mut hand_over.files));
    Some(summary(inventory, &clusters, stack_ids, hand_over, files))
}

/// Returns the content of stackgen.yaml.
fn settings(inventory: &Inventory, request: &FleetRequest<'_>) -> Node {
    let engine = inventory.engine.word();
    let mut settings = map! { "apiVersion" => API_VERSION, "name" => request.fleet_name, "engine" => engine };
    merge(&mut settings, &inventory.settings);
    if let Some(url) = request.repository_url {
        settings.set_path(&["gitops", "git", "repositoryUrl"], url);
    }
    if let Some(version) = request.engine_version {
        settings.set_path(&[engine, "version"], version.to_string());
    }
    settings
}

fn reject_unknown_names(inventory: &Inventory, request: &FleetRequest<'_>, report: &mut Report) {
    let left_out = inventory.left_out.iter().map(|left_out| left_out.name.as_str());
    let known: BTreeSet<&str> =
        inventory.releases.iter().map(|release| release.addon.as_str()).chain(left_out).collect();
    for name in request.skip.iter().chain(request.keep_credentials) {
        if !known.contains(addon_name(name).as_str()) {
            let help = did_you_mean(name, known.iter().copied(), "--dry-run lists the addons");
            report.push(Diagnostic::new(Code::Import, format!("there is no addon `{name}`")).help(help));
        }
    }
}

/// Warns once of each name and reason, with all the clusters that it concerns.
fn warn_of(left_out: &[LeftOut], report: &mut Report) {
    for same in left_out.chunk_by(|one, other| one.name == other.name && one.reason == other.reason) {
        let clusters: Vec<&Text> = same.iter().map(|one| &one.cluster).collect();
        report.push(same[0].warning(&clusters));
    }
}

fn summary(
    inventory: Inventory,
    clusters: &[ClusterFile],
    stack_ids: StackIds,
    hand_over: HandOver,
    files: ChangeSet,
) -> ImportedFleet {
    let running = || inventory.releases.iter().filter(|release| release.is_running());
    let of_cluster = |cluster: &ClusterFile| ClusterSummary {
        name: cluster.name.clone(),
        environment: cluster.environment().map(Text::from),
        releases: running().filter(|release| *release.audience.name() == cluster.name).count(),
    };
    let mut addons: BTreeMap<Text, Vec<Text>> = BTreeMap::new();
    for release in &inventory.releases {
        let clusters = addons.entry(release.addon.clone()).or_default();
        if release.is_running() {
            clusters.push(release.audience.name().clone());
        }
    }
    ImportedFleet {
        written: false,
        releases: running().count(),
        addons,
        clusters: clusters.iter().map(of_cluster).collect(),
        left_out: inventory.left_out,
        stack_ids,
        hand_over,
        files,
    }
}
