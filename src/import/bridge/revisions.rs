//! This module turns the chart's stacks into a fleet's. Each minor's default becomes its editable stack,
//! and the others become revisions and pins.

use std::collections::BTreeMap;

use super::cluster::BridgeCluster;
use super::condition::{ClusterAttribute, Condition};
use super::fleet_builder::{FleetBuilder, stack_file};
use super::layering::BridgeAddon;
use super::merged_addon::origin_in_stack;
use super::stacks::Stacks;
use super::tree::difference;
use crate::change::{ChangeSet, Overlay};
use crate::diagnostic::{Report, Result};
use crate::fleet::{Files, Fleet, Minor, RelPath, StackId};
use crate::import::clusters::normalized;
use crate::rollout::freeze::{Frozen, freeze};
use crate::yaml::{Node, map};

/// `StackIds` maps each of the chart's stack files to the fleet's stack that replaces it.
pub type StackIds = BTreeMap<RelPath, StackId>;

/// Returns the stack layer that gives the addons the charts and versions of one of the chart's files.
fn layer(stacks: &Stacks<'_>, file: &RelPath, addons: &[BridgeAddon<'_>]) -> Node {
    let mut layer = map! { "extends" => "base" };
    for addon in addons {
        let (Some(base), Some(key)) = (addon.base(), addon.definition.key_in_stacks()) else { continue };
        let Some(origin) = stacks.origin(file, key).map(|origin| origin_in_stack(&origin)) else { continue };
        let mut entry = difference(&base.settings, &origin, &Node::null());
        entry.make_map().entries.retain(|entry| !entry.value.is_null());
        if let Some(version) = origin.get("version") {
            entry.set_path(&["version"], version.clone());
        }
        layer.set_path(&["addons", &addon.name], entry);
    }
    layer
}

/// Adds each minor's editable stack to the fleet, and returns the files of the revisions and every stack's
/// id. `target` is the folder that gets the fleet.
pub fn add(
    stacks: &Stacks<'_>,
    addons: &[BridgeAddon<'_>],
    builder: &mut FleetBuilder<'_>,
    target: &dyn Files,
    report: &mut Report,
) -> Option<(ChangeSet, StackIds)> {
    let mut frozen = ChangeSet::default();
    let mut ids = StackIds::new();
    let mut in_every_stack: Option<Vec<&BridgeAddon<'_>>> = None;
    for (minor, files) in &stacks.files {
        let default = report.check(stacks.of_condition(*minor, &Condition::default()))?;
        // The default comes last, so that it is the one that stays as the editable stack.
        for file in files.iter().filter(|file| **file != default).chain([&default]) {
            let layer = layer(stacks, file, addons);
            in_every_stack
                .get_or_insert_with(|| addons.iter().collect())
                .retain(|addon| layer.get_path(&["addons", &addon.name]).is_some());
            builder.layers.insert(stack_file(*minor), layer);
            let id = if *file == default {
                StackId::editable(*minor)
            } else {
                let mut changes = builder.files();
                changes.append(frozen.clone());
                let revision = freeze_draft(&Overlay { base: target, changes: &changes }, *minor, report)?;
                frozen.append(revision.changes);
                revision.id
            };
            ids.insert(file.clone(), id);
        }
    }
    // A version that every stack replaces would only mislead.
    let minors_have_stacks = builder.minors().all(|minor| stacks.files.contains_key(&minor));
    if minors_have_stacks {
        for addon in in_every_stack.unwrap_or_default() {
            builder.base().remove_path(&["addons", &addon.name, "version"]);
        }
    }
    Some((frozen, ids))
}

fn freeze_draft(files: &dyn Files, minor: Minor, report: &mut Report) -> Option<Frozen> {
    let mut problems = Report::default();
    let revision = Fleet::open(files, &mut problems).and_then(|fleet| freeze(&fleet, minor, &mut problems));
    report.extend(problems.errors().cloned());
    revision
}

/// Pins each environment, tenant and cluster for which the chart chooses another stack than it would
/// inherit.
pub fn pin(
    stacks: &Stacks<'_>,
    ids: &StackIds,
    clusters: &[BridgeCluster],
    builder: &mut FleetBuilder<'_>,
) -> Result<()> {
    for minor in stacks.files.keys().copied() {
        let id_of = |file: RelPath| ids.get(&file).copied().unwrap_or(StackId::editable(minor));
        let mut pins: Vec<(Condition, StackId)> = Vec::new();
        let (distinctions, named) = stacks.mentions(minor);
        for condition in distinctions.combinations().unwrap_or_default() {
            let id = id_of(stacks.of_condition(minor, &condition)?);
            if id != pinned(&pins, &condition, minor) {
                pins.push((condition, id));
            }
        }
        for condition in named {
            // The config has Argo CD's name for it, and its file has the normalised one.
            let id = id_of(stacks.of_condition(minor, &condition)?);
            let filed_as = normalized(condition.0.get(&ClusterAttribute::Name).map_or("", |name| name));
            let name = Condition::default().with(ClusterAttribute::Name, &filed_as);
            let condition = condition.with(ClusterAttribute::Name, &filed_as);
            // Under another tenant than its own, a cluster's name chooses nothing.
            if !clusters.iter().any(|cluster| {
                name.holds_for(&cluster.attributes) && !condition.holds_for(&cluster.attributes)
            }) {
                pins.push((name, id));
            }
        }
        for cluster in clusters.iter().filter(|cluster| cluster.minor == Some(minor)) {
            let Ok(file) = stacks.of_cluster(cluster) else { continue };
            let id = id_of(file);
            if id != pinned(&pins, &cluster.fleet_attributes, minor) {
                pins.push((Condition::default().with(ClusterAttribute::Name, &cluster.name), id));
            }
        }
        for (condition, id) in &pins {
            builder.pin(condition, minor, *id);
        }
    }
    Ok(())
}

/// Returns the stack that a cluster gets from the last of `pins` that holds for it.
fn pinned(pins: &[(Condition, StackId)], cluster: &Condition, minor: Minor) -> StackId {
    pins.iter()
        .rev()
        .find(|(condition, _)| condition.holds_for(cluster))
        .map_or(StackId::editable(minor), |(_, id)| *id)
}
