//! This module finds an addon's rules: the release that Argo CD generates under each condition that makes a
//! difference.

use std::collections::BTreeSet;

use super::assets::Asset;
use super::cluster::{BridgeCluster, Recipient};
use super::definition::Definition;
use super::repository::BridgeRepository;
use super::selector::LabelRequirement;
use super::unconvertible;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::addon_name;
use crate::import::model::ImportedRelease;
use crate::import::model::condition::{Audience, ClusterAttribute, Condition};
use crate::yaml::{Node, Text};

/// A `BridgeAddon` is one addon on its way from its definition to its releases.
pub struct BridgeAddon<'a> {
    pub name: Text,
    pub definition: &'a dyn Definition,
    /// This `enable_` label acts as the addon's `enabled`.
    pub switch: Option<Text>,
    pub repository: &'a BridgeRepository<'a>,
    /// The rules come first, in merge order, and then the releases of the known clusters.
    pub releases: Vec<ImportedRelease>,
    /// If no rule can hold the addon, this says why.
    pub obstacle: Option<Diagnostic>,
    /// These clusters have an Application of the addon that cannot come over.
    pub left_off: Vec<Text>,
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
            releases: Vec::new(),
            obstacle: None,
            left_off: Vec::new(),
            assets: BTreeSet::new(),
            patterns: BTreeSet::new(),
        }
    }

    /// Returns what holds on any cluster. An addon that only an override defines has no such base.
    pub fn base(&self) -> Option<&ImportedRelease> {
        self.releases.first().filter(|release| release.audience.is_everyone())
    }

    pub fn is_running(&self) -> bool {
        self.releases.iter().any(ImportedRelease::is_running)
    }

    /// Returns the name in the addon's `enable_` label, if that is not its own.
    pub fn alias(&self) -> Option<Text> {
        let name = addon_name(self.switch.as_ref()?.strip_prefix("enable_")?);
        (name != self.name).then_some(name)
    }

    /// Returns the release that Argo CD generates for any cluster that meets a condition.
    pub fn rule(&mut self, condition: &Condition) -> Result<ImportedRelease> {
        let recipient = Recipient::AnyCluster(condition);
        let application = self.definition.application(recipient, self.repository)?;
        let mut release = self.release(Audience::Matching(condition.clone()), &application, condition)?;
        // With a switch, the addon is off until a cluster's label turns it on.
        release.is_enabled = self.switch.is_none() && self.definition.selects(recipient);
        Ok(release)
    }

    /// Finds what the clusters get under each condition, without looking at a real one's data.
    pub fn find_rules(&mut self, clusters: &[BridgeCluster]) {
        match self.conditions(clusters).and_then(|conditions| self.rules(&conditions)) {
            Ok(rules) => self.releases = rules,
            Err(obstacle) => self.obstacle = Some(obstacle),
        }
        let Some(stacks) = self.definition.stacks().filter(|_| self.base().is_some()) else { return };
        for file in stacks.files.values().flatten() {
            // A stack says nothing of an addon that it lacks. It comes just after the base in a fleet.
            if let Ok(rule) = self.rule(&Condition::default().with(ClusterAttribute::Stack, file.as_str())) {
                self.releases.insert(1, rule);
            }
        }
    }

    fn conditions(&mut self, clusters: &[BridgeCluster]) -> Result<Vec<Condition>> {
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
            let application = self.definition.application(Recipient::AnyCluster(&condition), self.repository);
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
        distinctions.combinations().ok_or_else(too_many)
    }

    fn rules(&mut self, conditions: &[Condition]) -> Result<Vec<ImportedRelease>> {
        let mut rules = Vec::new();
        let mut first_problem = None;
        for condition in conditions {
            match self.rule(condition) {
                Ok(rule) => rules.push(rule),
                // Where the addon is off, it need not be defined.
                Err(problem)
                    if self.switch.is_none()
                        && !self.definition.selects(Recipient::AnyCluster(condition)) =>
                {
                    first_problem.get_or_insert(problem);
                }
                Err(problem) => return Err(problem),
            }
        }
        match first_problem {
            Some(problem) if rules.is_empty() => Err(problem),
            _ => Ok(rules),
        }
    }

    /// Returns the `requires` of an addon that an `enable_` label switches.
    ///
    /// A condition has one `not`, so of several exclusions only the first is kept. Each known cluster is
    /// checked against all of them.
    pub fn requires(&self) -> Option<Node> {
        let requirements = &self.definition.outline().requirements;
        if self.switch.is_none() || requirements.is_empty() || self.base().is_none() {
            return None;
        }
        let mut when = Node::default();
        for LabelRequirement { key, values, is_negated } in requirements {
            let values: Node =
                if let [only] = values.as_slice() { only.into() } else { values.iter().collect() };
            if !is_negated {
                when.set_path(&["labels", key], values);
            } else if when.get("not").is_none() {
                when.set_path(&["not", "labels", key], values);
            }
        }
        Some(when)
    }
}
