//! This module spreads an addon over a fleet's layers. For each condition, from the widest to the
//! narrowest, it writes what leads from the inherited addon to the goal, which is what Argo CD generates.

use std::collections::BTreeSet;

use super::cluster::{Audience, BridgeCluster};
use super::condition::{ClusterAttribute, Condition};
use super::definition::Definition;
use super::merged_addon::{Asset, LayerEntry, MergedAddon};
use super::repository::BridgeRepository;
use super::tree::merge;
use super::unconvertible;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::addon_name;
use crate::yaml::{Node, Text};

/// A `BridgeAddon` is one addon on its way from its definition to the fleet's layers.
pub struct BridgeAddon<'a> {
    pub name: Text,
    pub definition: &'a dyn Definition,
    /// This `enable_` label acts as the addon's `enabled`.
    pub switch: Option<Text>,
    repository: &'a BridgeRepository<'a>,
    /// Each condition that makes a difference is listed with what its clusters get.
    goals: Vec<(Condition, MergedAddon)>,
    /// If no shared layer can hold the addon, this says why.
    pub obstacle: Option<Diagnostic>,
    /// The entries are in merge order.
    pub entries: Vec<(Condition, LayerEntry)>,
    pub assets: BTreeSet<Asset>,
    /// These are the paths of the addon's values files, with placeholders.
    pub patterns: BTreeSet<Text>,
}

impl<'a> BridgeAddon<'a> {
    pub fn new(name: Text, definition: &'a dyn Definition, repository: &'a BridgeRepository<'a>) -> Self {
        Self {
            name,
            switch: definition.outline().switch.clone(),
            definition,
            repository,
            goals: Vec::new(),
            obstacle: None,
            entries: Vec::new(),
            assets: BTreeSet::new(),
            patterns: BTreeSet::new(),
        }
    }

    /// Returns what holds on any cluster. An addon that only an override defines has no such base.
    pub fn base(&self) -> Option<&MergedAddon> {
        self.goals.first().filter(|(condition, _)| condition.0.is_empty()).map(|(_, state)| state)
    }

    /// Returns the name in the addon's `enable_` label, if that is not its own.
    pub fn alias(&self) -> Option<Text> {
        let name = addon_name(self.switch.as_ref()?.strip_prefix("enable_")?);
        (name != self.name).then_some(name)
    }

    /// Returns the addon that Argo CD generates for any cluster that meets a condition.
    pub fn goal(&mut self, condition: &Condition) -> Result<MergedAddon> {
        let application = self.definition.application(Audience::AnyCluster(condition), self.repository)?;
        let mut state =
            MergedAddon::of(&self.name, &application, condition, self.repository, &mut self.assets)?;
        state.generalise(&self.name);
        // With a switch, the addon is off until a cluster's label turns it on.
        Ok(state.enabled(self.switch.is_none() && self.definition.selects(Audience::AnyCluster(condition))))
    }

    /// Finds what the clusters get under each condition, without looking at a real one's data.
    pub fn find_goals(&mut self, clusters: &[BridgeCluster]) {
        match self.goals_by_condition(clusters) {
            Ok(goals) => self.goals = goals,
            Err(obstacle) => self.obstacle = Some(obstacle),
        }
    }

    fn goals_by_condition(&mut self, clusters: &[BridgeCluster]) -> Result<Vec<(Condition, MergedAddon)>> {
        let outline = self.definition.outline();
        let too_many =
            || unconvertible("it tests too many combinations of labels and annotations", outline.place);
        let mut distinctions = outline.distinctions.clone();
        if self.switch.is_none()
            && let Some(label) = &outline.switch
        {
            distinctions.add(ClusterAttribute::label(label), "true");
            distinctions.add_selector(&outline.requirements);
        }
        for condition in distinctions.combinations().ok_or_else(too_many)? {
            let application = self.definition.application(Audience::AnyCluster(&condition), self.repository);
            let Ok(application) = application else { continue };
            for chart in application.charts {
                self.patterns.extend(chart.files.into_iter().map(|file| file.value));
            }
        }
        for (condition, path) in self.patterns.iter().flat_map(|pattern| self.repository.matches(pattern)) {
            if !self.repository.values(path)?.entries().is_empty() {
                distinctions.add_all(&condition);
            }
        }
        // Everything is known of the real clusters, so they need no variants.
        if let Some(names) = distinctions.0.get_mut(&ClusterAttribute::Name) {
            names.retain(|name| clusters.iter().all(|cluster| cluster.name != *name));
        }
        let mut goals = Vec::new();
        let mut first_problem = None;
        for condition in distinctions.combinations().ok_or_else(too_many)? {
            match self.goal(&condition) {
                Ok(goal) => goals.push((condition, goal)),
                // Where the addon is off, it need not be defined.
                Err(problem)
                    if self.switch.is_none()
                        && !self.definition.selects(Audience::AnyCluster(&condition)) =>
                {
                    first_problem.get_or_insert(problem);
                }
                Err(problem) => return Err(problem),
            }
        }
        match first_problem {
            Some(problem) if goals.is_empty() => Err(problem),
            _ => Ok(goals),
        }
    }

    /// Returns what the entries so far add up to under a condition. `stack` holds what the cluster's own
    /// stack says over the base.
    pub fn inherited(
        &self,
        common: &Node,
        condition: &Condition,
        stack: Option<&Node>,
    ) -> Result<MergedAddon> {
        let mut state = MergedAddon::initial(&self.name, common);
        for (wider, entry) in self.entries.iter().filter(|(wider, _)| wider.holds_for(condition)) {
            state.apply(entry, self.repository)?;
            if wider.0.is_empty()
                && let Some(stack) = stack
            {
                merge(&mut state.settings, stack);
            }
        }
        Ok(state)
    }

    /// Adds an entry for each goal that differs from what it inherits. `common` is the Application with
    /// which every addon starts.
    pub fn spread(&mut self, common: &Node) -> Result<()> {
        for (condition, goal) in &self.goals {
            let entry = self.inherited(common, condition, None)?.step_to(goal, self.repository)?;
            if !entry.is_empty() {
                self.entries.push((condition.clone(), entry));
            }
        }
        Ok(())
    }
}
