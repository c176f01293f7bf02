//! This module infers, from one addon's entries on the known clusters, what the whole fleet and each
//! environment get.

use std::collections::BTreeMap;

use super::cascade::take_back;
use super::entry::Entry;
use super::layers::ClusterFile;
use super::overrides::{Field, shared};
use crate::import::model::condition::{Audience, ClusterAttribute, Condition};
use crate::yaml::{Node, Text};

/// `ByCluster` holds an addon's keys on each cluster that runs it.
type ByCluster = BTreeMap<Text, Node>;

/// A `Branch` is an audience, with its clusters and the narrower audiences between it and them.
pub struct Branch {
    audience: Audience,
    clusters: Vec<Text>,
    below: Vec<Branch>,
}

impl Branch {
    /// Returns the fleet's audiences, from the widest down. An environment of one cluster has nothing to share.
    pub fn of_fleet(clusters: &[ClusterFile]) -> Self {
        let mut by_environment: BTreeMap<Option<&str>, Vec<Text>> = BTreeMap::new();
        for cluster in clusters {
            by_environment.entry(cluster.environment()).or_default().push(cluster.name.clone());
        }
        let mut below = Vec::new();
        for (environment, names) in by_environment {
            let mut condition = Condition::default();
            condition.0.extend(environment.map(|name| (ClusterAttribute::label("environment"), name.into())));
            let leaf = |name: &Text| {
                let attributes = condition.with(ClusterAttribute::Name, name);
                let audience = Audience::Cluster { name: name.clone(), attributes };
                Self { audience, clusters: vec![name.clone()], below: Vec::new() }
            };
            let leaves: Vec<Self> = names.iter().map(leaf).collect();
            if environment.is_some() && names.len() > 1 && names.len() < clusters.len() {
                below.push(Self { audience: Audience::Matching(condition), clusters: names, below: leaves });
            } else {
                below.extend(leaves);
            }
        }
        let clusters = clusters.iter().map(|cluster| cluster.name.clone()).collect();
        Self { audience: Audience::Matching(Condition::default()), clusters, below }
    }

    /// Returns an entry for each audience that has the addon, on or off. `every` is the entry `"*"`.
    pub fn spread(&self, entries: Vec<Entry>, every: &Node) -> Vec<Entry> {
        let mut addon = ByCluster::new();
        for mut entry in entries {
            take_back(every, &mut entry.keys, &entry.generated);
            addon.insert(entry.audience.name().clone(), entry.keys);
        }
        let mut goals = Vec::new();
        self.descend(&addon, every, None, &mut goals);
        goals
    }

    /// Adds the goals from this audience down. `is_enabled` is `None` until a wider one has the addon.
    fn descend(&self, addon: &ByCluster, inherited: &Node, is_enabled: Option<bool>, goals: &mut Vec<Entry>) {
        let own = self.entries(addon);
        let groups: Vec<Vec<&Node>> =
            self.below.iter().map(|branch| branch.entries(addon)).filter(|group| !group.is_empty()).collect();
        let keys = match (&groups[..], &own[..]) {
            // A fleet of one cluster has its addons in the stack too.
            (_, [only]) if self.clusters.len() == 1 => Some((*only).clone()),
            ([_, _, ..], _) => shared(Field::Entry, Some(inherited), &groups),
            _ => None,
        };
        let is_enabled = is_enabled.or(keys.is_some().then_some(true)).map(|is_on| {
            let saves_lines =
                self.switches_below(addon, !is_on).saturating_add(1) < self.switches_below(addon, is_on);
            if saves_lines { !is_on } else { is_on }
        });
        let keys = keys.unwrap_or_else(|| inherited.clone());
        if let Some(is_enabled) = is_enabled {
            let audience = self.audience.clone();
            goals.push(Entry { audience, is_enabled, keys: keys.clone(), generated: Node::default() });
        }
        for branch in &self.below {
            branch.descend(addon, &keys, is_enabled, goals);
        }
    }

    fn entries<'a>(&self, addon: &'a ByCluster) -> Vec<&'a Node> {
        self.clusters.iter().filter_map(|cluster| addon.get(cluster)).collect()
    }

    /// Returns how often `enabled` must be written from this audience down, if the addon arrives on or off.
    fn switches(&self, addon: &ByCluster, is_on: bool) -> usize {
        self.switches_below(addon, is_on).min(self.switches_below(addon, !is_on).saturating_add(1))
    }

    /// Returns how often `enabled` must be written below this audience, if that leaves the addon on or off.
    fn switches_below(&self, addon: &ByCluster, is_on: bool) -> usize {
        match self.audience.cluster() {
            Some(name) if addon.contains_key(name) == is_on => 0,
            Some(_) => usize::MAX,
            None => self.below.iter().map(|branch| branch.switches(addon, is_on)).sum(),
        }
    }
}
