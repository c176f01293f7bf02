//! Spreads an addon over a fleet's layers. For each kind of cluster, from the widest to the
//! narrowest, it writes what leads from the inherited state to what Argo CD generates.

use std::collections::BTreeSet;

use super::cluster::{Cluster, Subject};
use super::condition::{ClusterAttribute, Condition};
use super::definition::Definition;
use super::repository::Repository;
use super::state::{Asset, Entry, State};
use super::tree::merge;
use super::unconvertible;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::addon_name;
use crate::yaml::{Node, Text};

pub struct Addon<'a> {
    pub name: Text,
    pub definition: &'a dyn Definition,
    /// The `enable_` label that acts as its `enabled`.
    pub switch: Option<Text>,
    repository: &'a Repository<'a>,
    /// Each kind of cluster that makes a difference, with what it gets.
    goals: Vec<(Condition, State)>,
    /// Why no shared layer can hold it.
    pub obstacle: Option<Diagnostic>,
    /// In merge order.
    pub entries: Vec<(Condition, Entry)>,
    pub assets: BTreeSet<Asset>,
    /// The paths of its values files, with holes.
    pub patterns: BTreeSet<Text>,
}

impl<'a> Addon<'a> {
    pub fn new(name: Text, definition: &'a dyn Definition, repository: &'a Repository<'a>) -> Self {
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

    /// What holds on any cluster. An addon that only an override defines has none.
    pub fn base(&self) -> Option<&State> {
        self.goals.first().filter(|(kind, _)| kind.0.is_empty()).map(|(_, state)| state)
    }

    /// The name in its `enable_` label, if that is not its own.
    pub fn alias(&self) -> Option<Text> {
        let name = addon_name(self.switch.as_ref()?.strip_prefix("enable_")?);
        (name != self.name).then_some(name)
    }

    pub fn goal(&mut self, kind: &Condition) -> Result<State> {
        let application = self.definition.application(Subject::Kind(kind), self.repository)?;
        let mut state = State::of(&self.name, &application, kind, self.repository, &mut self.assets)?;
        state.generalise(&self.name);
        // With a switch, each cluster's label says so.
        Ok(state.enabled(self.switch.is_none() && self.definition.selects(Subject::Kind(kind))))
    }

    /// Finds what each kind of cluster gets, without looking at a real one.
    pub fn survey(&mut self, clusters: &[Cluster]) {
        match self.goals(clusters) {
            Ok(goals) => self.goals = goals,
            Err(obstacle) => self.obstacle = Some(obstacle),
        }
    }

    fn goals(&mut self, clusters: &[Cluster]) -> Result<Vec<(Condition, State)>> {
        let outline = self.definition.outline();
        let too_many = || unconvertible("it tells too many kinds of cluster apart", outline.place);
        let mut distinctions = outline.distinctions.clone();
        if let Some(label) = outline.switch.as_ref().filter(|_| self.switch.is_none()) {
            distinctions.add(ClusterAttribute::label(label), "true");
            distinctions.add_selector(&outline.requirements);
        }
        for kind in distinctions.kinds().ok_or_else(too_many)? {
            let application = self.definition.application(Subject::Kind(&kind), self.repository);
            self.patterns.extend(
                application
                    .into_iter()
                    .flat_map(|application| application.charts)
                    .flat_map(|chart| chart.files)
                    .map(|file| file.value),
            );
        }
        for (kind, path) in self.patterns.iter().flat_map(|pattern| self.repository.matches(pattern)) {
            if !self.repository.values(path)?.entries().is_empty() {
                distinctions.add_all(&kind);
            }
        }
        // Everything is known of these, so they need no variants.
        if let Some(names) = distinctions.0.get_mut(&ClusterAttribute::Name) {
            names.retain(|name| clusters.iter().all(|cluster| cluster.name != *name));
        }
        let (mut goals, mut first_problem) = (Vec::new(), None);
        for kind in distinctions.kinds().ok_or_else(too_many)? {
            match self.goal(&kind) {
                Ok(goal) => goals.push((kind, goal)),
                // Where it is off, it need not be defined.
                Err(problem) if self.switch.is_none() && !self.definition.selects(Subject::Kind(&kind)) => {
                    first_problem.get_or_insert(problem);
                }
                Err(problem) => return Err(problem),
            }
        }
        first_problem.filter(|_| goals.is_empty()).map_or(Ok(goals), Err)
    }

    /// `stack` holds what the cluster's own stack says over the base.
    pub fn inherited(&self, common: &Node, kind: &Condition, stack: Option<&Node>) -> Result<State> {
        let mut state = State::initial(&self.name, common);
        for (wider, entry) in self.entries.iter().filter(|(wider, _)| wider.holds_for(kind)) {
            state.apply(entry, self.repository)?;
            stack
                .filter(|_| wider.0.is_empty())
                .into_iter()
                .for_each(|stack| merge(&mut state.settings, stack));
        }
        Ok(state)
    }

    /// `common` is the Application with which every addon starts.
    pub fn spread(&mut self, common: &Node) -> Result<()> {
        for (kind, goal) in &self.goals {
            let entry = self.inherited(common, kind, None)?.step_to(goal, self.repository)?;
            if !entry.is_empty() {
                self.entries.push((kind.clone(), entry));
            }
        }
        Ok(())
    }
}
