//! What the two forms of repository have in common: something that generates one addon's Applications.

use super::application::Application;
use super::application_set::{ApplicationSet, Generated};
use super::cluster::Subject;
use super::condition::{Condition, Distinctions, Requirement};
use super::repository::Repository;
use crate::diagnostic::{Result, Span};
use crate::import::left_out;
use crate::yaml::Text;

pub trait Definition {
    fn outline(&self) -> &Outline;

    fn selects(&self, subject: Subject<'_>) -> bool;

    /// Whether or not it selects the subject.
    fn generate(&self, subject: Subject<'_>) -> Result<Generated>;

    /// Its key in the chart's stacks.
    fn key_in_stacks(&self) -> Option<&str> {
        None
    }

    fn application(&self, subject: Subject<'_>, repository: &Repository<'_>) -> Result<Application> {
        Application::read(self.generate(subject)?, repository, self.outline().place)
    }
}

#[derive(Clone, Default)]
pub struct Outline {
    /// What the addon might be called, the best first.
    pub names: Vec<Text>,
    pub application_sets: Vec<Text>,
    /// Of those.
    pub namespace: Option<Text>,
    pub place: Span,
    /// The `enable_` label that turns it on.
    pub switch: Option<Text>,
    /// What else a cluster with that label needs.
    pub requirements: Vec<Requirement>,
    pub distinctions: Distinctions,
}

/// Hand-written ApplicationSets that generate the same Application for different clusters.
pub struct Group {
    sets: Vec<ApplicationSet>,
    outline: Outline,
}

impl Group {
    pub fn gather(sets: Vec<ApplicationSet>) -> Vec<Self> {
        let mut groups: Vec<(_, Vec<ApplicationSet>)> = Vec::new();
        for set in sets {
            let name = set.generate(Subject::Kind(&Condition::default())).ok().and_then(|generated| {
                generated.application.written_at(&["metadata", "name"]).map(Text::from)
            });
            let key = (set.generator.base.selector.switch().cloned(), name);
            match groups.iter_mut().find(|(known, _)| *known == key && key.1.is_some()) {
                Some((_, members)) => members.push(set),
                None => groups.push((key, vec![set])),
            }
        }
        groups.into_iter().map(|((switch, name), sets)| Self::new(sets, switch, name)).collect()
    }

    fn new(sets: Vec<ApplicationSet>, switch: Option<Text>, application: Option<Text>) -> Self {
        let mut outline = Outline {
            switch,
            namespace: sets[0].namespace.clone(),
            place: sets[0].place,
            ..Outline::default()
        };
        let is_shared = |test: &Requirement| {
            outline.switch.is_some() && sets.iter().all(|set| set.generator.base.selector.0.contains(test))
        };
        for set in &sets {
            outline
                .distinctions
                .add_selector(set.generator.base.selector.0.iter().filter(|test| !is_shared(test)));
            outline
                .distinctions
                .add_selector(set.generator.overlays.iter().flat_map(|later| &later.selector.0));
        }
        let others = sets[0]
            .generator
            .base
            .selector
            .0
            .iter()
            .filter(|test| is_shared(test) && Some(&test.key) != outline.switch.as_ref());
        outline.requirements = others.cloned().collect();
        // The longest stretch of the Application's name that is the same on every cluster.
        let words =
            application.iter().flat_map(|name| super::placeholder::parts(name)).filter_map(
                |part| match part {
                    super::placeholder::Part::Text(text) => Some(without_prefix(text)),
                    super::placeholder::Part::Placeholder(_) => None,
                },
            );
        // `backup-on-CLUSTER` makes a poor name, where `addon-CLUSTER-backup` makes a good one.
        let is_last =
            application.as_ref().is_some_and(|name| name.ends_with(|c: char| c.is_ascii_alphanumeric()));
        outline.names.extend(words.max_by_key(Text::len).filter(|_| is_last || outline.switch.is_none()));
        outline
            .names
            .extend(outline.switch.iter().filter_map(|label| label.strip_prefix("enable_")).map(Text::from));
        outline.names.push(without_prefix(&sets[0].name));
        outline.application_sets = sets.iter().map(|set| set.name.clone()).collect();
        outline.application_sets.dedup();
        Self { sets, outline }
    }
}

fn without_prefix(name: &str) -> Text {
    ["addons-", "addon-"]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))
        .unwrap_or(name)
        .trim_matches('-')
        .into()
}

impl Definition for Group {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn selects(&self, subject: Subject<'_>) -> bool {
        self.sets.iter().any(|set| set.selects(subject))
    }

    fn generate(&self, subject: Subject<'_>) -> Result<Generated> {
        // What all of them ask for cannot tell them apart, and a kind of cluster does not list it.
        let fits = |set: &&ApplicationSet| {
            let is_shared = |test: &Requirement| {
                self.sets.iter().all(|other| other.generator.base.selector.0.contains(test))
            };
            set.generator
                .base
                .selector
                .0
                .iter()
                .all(|test| is_shared(test) || test.holds_for(subject.traits()))
        };
        let chosen = self.sets.iter().find(fits).unwrap_or(&self.sets[0]);
        let generated = chosen.generate(subject)?;
        // Whichever came first owns the Application, and the repository cannot tell which that was.
        let is_rival = |other: &&ApplicationSet| {
            !subject.is_general()
                && !std::ptr::eq(*other, chosen)
                && other.selects(subject)
                && other.generate(subject).is_ok_and(|theirs| theirs.application != generated.application)
        };
        match self.sets.iter().find(is_rival) {
            Some(rival) => {
                let reason =
                    format!("`{}` and `{}` make different Applications of one name", chosen.name, rival.name);
                Err(left_out(
                    reason,
                    rival.place,
                    "take the one that is not in use out of the folder, and import again",
                ))
            }
            None => Ok(generated),
        }
    }
}
