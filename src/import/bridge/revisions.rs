//! The chart's stacks as a fleet's: an editable stack for each minor's default, and revisions and pins for the rest.

use std::collections::BTreeMap;

use super::cluster::Cluster;
use super::condition::{ClusterAttribute, Condition};
use super::layering::Addon;
use super::layout::{Layout, stack_file};
use super::stacks::Stacks;
use super::state::origin_in_stack;
use super::tree::difference;
use crate::change::{ChangeSet, Overlay};
use crate::diagnostic::{Report, Result};
use crate::fleet::{Files, Fleet, Minor, RelPath, StackId};
use crate::import::clusters::normalized;
use crate::rollout::freeze::freeze;
use crate::yaml::{Node, map};

/// The fleet's stack for each of the chart's files.
pub type StackIds = BTreeMap<RelPath, StackId>;

fn layer(stacks: &Stacks<'_>, file: &RelPath, addons: &[Addon<'_>]) -> Node {
    let mut layer = map! { "extends" => "base" };
    for addon in addons {
        let (Some(base), Some(key)) = (addon.base(), addon.definition.key_in_stacks()) else { continue };
        let Some(origin) = stacks.origin(file, key).map(|origin| origin_in_stack(&origin)) else { continue };
        let mut entry = difference(&base.settings, &origin, &Node::null());
        entry.make_map().entries.retain(|entry| !entry.value.is_null());
        origin.get("version").into_iter().for_each(|version| entry.set_path(&["version"], version.clone()));
        layer.set_path(&["addons", &addon.name], entry);
    }
    layer
}

/// Returns the files of the revisions. `target` is the folder that gets the fleet.
pub fn add(
    stacks: &Stacks<'_>,
    addons: &[Addon<'_>],
    layout: &mut Layout<'_>,
    target: &dyn Files,
    report: &mut Report,
) -> Option<(ChangeSet, StackIds)> {
    let (mut frozen, mut ids) = (ChangeSet::default(), StackIds::new());
    let mut everywhere: Option<Vec<&Addon<'_>>> = None;
    for (minor, files) in &stacks.files {
        let default = report.check(stacks.of_kind(*minor, &Condition::default()))?;
        for file in files.iter().filter(|file| **file != default).chain([&default]) {
            let layer = layer(stacks, file, addons);
            everywhere
                .get_or_insert_with(|| addons.iter().collect())
                .retain(|addon| layer.get_path(&["addons", &addon.name]).is_some());
            layout.layers.insert(stack_file(*minor), layer);
            let id = if *file == default {
                StackId::editable(*minor)
            } else {
                let mut changes = layout.files();
                changes.append(frozen.clone());
                let (files, mut problems) = (Overlay { base: target, changes: &changes }, Report::default());
                let revision = Fleet::open(&files, &mut problems)
                    .and_then(|fleet| freeze(&fleet, *minor, &mut problems));
                report.extend(problems.errors().cloned());
                let revision = revision?;
                frozen.append(revision.changes);
                revision.id
            };
            ids.insert(file.clone(), id);
        }
    }
    // A version that every stack replaces would only mislead.
    let minors_have_stacks = layout.minors().all(|minor| stacks.files.contains_key(&minor));
    for addon in everywhere.into_iter().flatten().filter(|_| minors_have_stacks) {
        layout.base().remove_path(&["addons", &addon.name, "version"]);
    }
    Some((frozen, ids))
}

pub fn pin(stacks: &Stacks<'_>, ids: &StackIds, clusters: &[Cluster], layout: &mut Layout<'_>) -> Result<()> {
    for minor in stacks.files.keys().copied() {
        let id_of = |file: RelPath| ids.get(&file).copied().unwrap_or(StackId::editable(minor));
        let mut pins: Vec<(Condition, StackId)> = Vec::new();
        let (distinctions, named) = stacks.mentions(minor);
        for kind in distinctions.kinds().unwrap_or_default() {
            let id = id_of(stacks.of_kind(minor, &kind)?);
            if id != pinned(&pins, &kind, minor) {
                pins.push((kind, id));
            }
        }
        for kind in named {
            // The config has Argo CD's name for it, and its file has the normalised one.
            let id = id_of(stacks.of_kind(minor, &kind)?);
            let filed_as = normalized(kind.0.get(&ClusterAttribute::Name).map_or("", |name| name));
            let name = Condition::default().with(ClusterAttribute::Name, &filed_as);
            let kind = kind.with(ClusterAttribute::Name, &filed_as);
            // Under another tenant than its own, a cluster's name chooses nothing.
            if !clusters
                .iter()
                .any(|cluster| name.holds_for(&cluster.traits) && !kind.holds_for(&cluster.traits))
            {
                pins.push((name, id));
            }
        }
        for cluster in clusters.iter().filter(|cluster| cluster.minor == Some(minor)) {
            let id = stacks
                .of_cluster(cluster)
                .map(id_of)
                .ok()
                .filter(|id| *id != pinned(&pins, &cluster.fleet_traits, minor));
            pins.extend(id.map(|id| (Condition::default().with(ClusterAttribute::Name, &cluster.name), id)));
        }
        pins.iter().for_each(|(kind, id)| layout.pin(kind, minor, *id));
    }
    Ok(())
}

fn pinned(pins: &[(Condition, StackId)], cluster: &Condition, minor: Minor) -> StackId {
    pins.iter()
        .rev()
        .find(|(kind, _)| kind.holds_for(cluster))
        .map_or(StackId::editable(minor), |(_, id)| *id)
}
