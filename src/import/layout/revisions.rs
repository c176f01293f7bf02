//! This module turns imported stacks into a fleet's. The last of a minor becomes its editable stack, and the
//! others become revisions and pins.

use std::collections::BTreeMap;

use super::layers::{BASE, Layers};
use crate::change::{ChangeSet, Overlay};
use crate::diagnostic::Report;
use crate::fleet::{Files, Fleet, LayerKind, Minor, StackId};
use crate::import::model::ImportedStacks;
use crate::rollout::freeze::{Frozen, freeze};
use crate::yaml::{Node, Text};

/// `StackIds` maps the name of each imported stack to the fleet's stack that replaces it.
pub type StackIds = BTreeMap<Text, StackId>;

/// Adds the editable stacks and the pins to `layers`, and the revisions to `files`.
pub fn add(
    stacks: &BTreeMap<Minor, ImportedStacks>,
    layers: &mut Layers,
    target: &dyn Files,
    files: &mut ChangeSet,
    report: &mut Report,
) -> Option<StackIds> {
    let mut take = |name: &Text| layers.all.remove(&(LayerKind::Revision, name.clone())).unwrap_or_default();
    let names = stacks.values().flat_map(|own| &own.names);
    let imported: BTreeMap<&Text, Node> = names.map(|name| (name, take(name))).collect();
    let mut ids = StackIds::new();
    for (minor, own) in stacks {
        for name in &own.names {
            let editable = layers.get(LayerKind::Stack, &minor.to_string());
            editable.remove_path(&["addons"]);
            editable.make_map().entries.extend_from_slice(imported[name].entries());
            let mut id = StackId::editable(*minor);
            if own.names.last() != Some(name) {
                let revision = freeze_draft(layers.clone(), *minor, target, files.clone(), report)?;
                files.append(revision.changes);
                id = revision.id;
            }
            ids.insert(name.clone(), id);
        }
    }
    for (minor, own) in stacks {
        for (condition, name) in &own.pins {
            layers.pin(condition, *minor, ids[name]);
        }
    }
    // A version that every stack replaces would only mislead.
    if stacks.values().all(|own| !own.names.is_empty()) {
        let first = imported.values().next().and_then(|stack| stack.get("addons"));
        for addon in first.map_or(&[][..], Node::entries) {
            let version = ["addons", &addon.key, "version"];
            if imported.values().all(|stack| stack.get_path(&version).is_some()) {
                layers.get(LayerKind::Stack, BASE).remove_path(&version);
            }
        }
    }
    Some(ids)
}

/// Freezes a minor's editable stack, in a draft that has no cluster yet.
fn freeze_draft(
    mut layers: Layers,
    minor: Minor,
    target: &dyn Files,
    mut files: ChangeSet,
    report: &mut Report,
) -> Option<Frozen> {
    layers.all.retain(|(kind, _), _| !matches!(kind, LayerKind::Cluster | LayerKind::Revision));
    layers.write(&mut files);
    let draft = Overlay { base: target, changes: &files };
    let mut problems = Report::default();
    let revision = Fleet::open(&draft, &mut problems).and_then(|fleet| freeze(&fleet, minor, &mut problems));
    report.extend(problems.errors().cloned());
    revision
}
