//! This module lists the chart's stacks for one minor, and who is pinned to which.

use super::cluster::BridgeCluster;
use super::stacks::Stacks;
use crate::diagnostic::Result;
use crate::fleet::{Minor, RelPath};
use crate::import::clusters::normalized;
use crate::import::model::ImportedStacks;
use crate::import::model::condition::{ClusterAttribute, Condition};
use crate::yaml::Text;

/// Returns the stacks by their files, with the default last. Each environment, tenant and cluster for which the
/// chart chooses another than it would inherit gets a pin.
pub fn stacks_of(stacks: &Stacks<'_>, minor: Minor, clusters: &[BridgeCluster]) -> Result<ImportedStacks> {
    let default = Text::from(stacks.of_condition(minor, &Condition::default())?.as_str());
    let mut names: Vec<Text> = stacks.files[&minor].iter().map(|file| file.as_str().into()).collect();
    names.retain(|name| *name != default);
    names.push(default.clone());
    let name_of =
        |file: RelPath| names.iter().find(|name| *name == file.as_str()).unwrap_or(&default).clone();
    let inherited = |pins: &[(Condition, Text)], cluster: &Condition| {
        pins.iter()
            .rfind(|(condition, _)| condition.holds_for(cluster))
            .map_or(&default, |(_, name)| name)
            .clone()
    };

    let mut pins: Vec<(Condition, Text)> = Vec::new();
    let (distinctions, named) = stacks.mentions(minor);
    for condition in distinctions.combinations().unwrap_or_default() {
        let stack = name_of(stacks.of_condition(minor, &condition)?);
        if stack != inherited(&pins, &condition) {
            pins.push((condition, stack));
        }
    }
    for condition in named {
        // The config has Argo CD's name for it, and its file has the normalised one.
        let stack = name_of(stacks.of_condition(minor, &condition)?);
        let filed_as = normalized(condition.0.get(&ClusterAttribute::Name).map_or("", |name| name));
        let name = Condition::of_cluster(&filed_as);
        let condition = condition.with(ClusterAttribute::Name, &filed_as);
        // Under another tenant than its own, a cluster's name chooses nothing.
        let is_elsewhere = |cluster: &BridgeCluster| {
            name.holds_for(&cluster.attributes) && !condition.holds_for(&cluster.attributes)
        };
        if !clusters.iter().any(is_elsewhere) {
            pins.push((name, stack));
        }
    }
    for cluster in clusters.iter().filter(|cluster| cluster.minor == Some(minor)) {
        let Ok(stack) = stacks.of_cluster(cluster).map(name_of) else { continue };
        if stack != inherited(&pins, &cluster.fleet_attributes) {
            pins.push((Condition::of_cluster(&cluster.name), stack));
        }
    }
    Ok(ImportedStacks { names, pins })
}
