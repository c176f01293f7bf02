//! This module lays out a fleet as a person would: what all clusters share is said once, and each narrower
//! audience gets only what it has beyond that.
//!
//! Each release becomes an entry. Unless the reader has stated what the wider audiences get, that is inferred
//! from the clusters' entries. The cascade then finds what each audience must override.

mod cascade;
pub mod entry;
mod every_addon;
mod facts;
mod layers;
mod new_facts;
mod overrides;
mod revisions;
mod spread;
mod strings;
mod switches;
mod text;
mod values_files;

use std::sync::Arc;

use cascade::Cascade;
pub use layers::ClusterFile;
use layers::Layers;
use new_facts::NewFacts;
pub use revisions::StackIds;
use spread::Branch;

use super::model::Inventory;
use super::model::condition::Condition;
use crate::change::{Change, ChangeSet};
use crate::diagnostic::Report;
use crate::fleet::Files;
use crate::yaml::Text;

/// Adds the layers of a fleet to `files`, with all that they name. `target` is the folder that gets the fleet.
pub fn lay_out(
    inventory: &Inventory,
    clusters: &[ClusterFile],
    target: &dyn Files,
    files: &mut ChangeSet,
    report: &mut Report,
) -> Option<StackIds> {
    for (path, file) in &inventory.files {
        if inventory.releases.iter().any(|release| release.reads(path)) {
            files.0.insert(path.clone(), Change::Create(Arc::new(file.bytes.clone())));
        }
    }
    let mut layers = Layers::new(inventory, clusters);
    let mut addons = entry::by_addon(&inventory.releases);
    if !inventory.has_rules {
        let mut facts = NewFacts::new(clusters);
        facts::extract(clusters, &mut addons, &mut facts);
        switches::extract(&mut addons, &mut facts);
        facts.place(clusters, &mut layers);
    }
    let every = every_addon::extract(&addons);
    let cascade = Cascade::new(inventory, &every);
    let fleet = Branch::of_fleet(clusters);
    let mut written = vec![(Text::from("*"), Condition::default(), every.clone())];
    for (name, entries) in addons {
        let goals = if inventory.has_rules { entries } else { fleet.spread(entries, &every) };
        let mut own = cascade.changes(&name, goals);
        values_files::extract_from_layers(&name, own.iter_mut().map(|(_, keys)| keys).collect(), files);
        written.extend(own.into_iter().map(|(condition, keys)| (name.clone(), condition, keys)));
    }
    let for_everyone = written.iter_mut().filter(|(_, condition, _)| condition.0.is_empty());
    values_files::extract_from_addons(for_everyone.map(|(_, _, keys)| keys).collect(), files);
    for (name, condition, keys) in written {
        layers.add_entry(&name, &condition, keys);
    }
    let stack_ids = revisions::add(&inventory.stacks, &mut layers, target, files, report)?;
    layers.write(files);
    Some(stack_ids)
}

/// Adds layers in which each cluster's file has its own addons whole, so that an error there is about one release.
pub fn lay_out_unshared(inventory: &Inventory, clusters: &[ClusterFile], files: &mut ChangeSet) {
    let mut layers = Layers::new(inventory, clusters);
    for (name, entries) in entry::by_addon(&inventory.releases) {
        for entry in entries {
            layers.add_entry(&name, &entry.audience.condition(), entry.keys);
        }
    }
    layers.write(files);
}
