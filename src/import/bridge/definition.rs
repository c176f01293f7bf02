//! This module gives one interface to the two ways in which a repository defines an addon: an entry of the
//! gitops-bridge chart, and hand-written ApplicationSets.

use super::application::OriginalApplication;
use super::application_set::{ApplicationSet, Generated};
use super::cluster::Recipient;
use super::purpose;
use super::repository::BridgeRepository;
use super::selector::{Distinctions, LabelRequirement};
use super::stacks::Stacks;
use crate::diagnostic::{Result, Span};
use crate::import::left_out;
use crate::import::model::condition::Condition;
use crate::import::model::placeholder::{Segment, parts};
use crate::yaml::Text;

/// A `Definition` generates the Applications of one addon.
pub trait Definition {
    fn outline(&self) -> &Outline;

    fn selects(&self, recipient: Recipient<'_>) -> bool;

    /// Generates the Application for a recipient, whether or not the definition selects it.
    fn generate(&self, recipient: Recipient<'_>) -> Result<Generated>;

    /// Returns the stacks that choose the addon's chart.
    fn stacks(&self) -> Option<&Stacks<'_>> {
        None
    }

    fn application(
        &self,
        recipient: Recipient<'_>,
        repository: &BridgeRepository<'_>,
    ) -> Result<OriginalApplication> {
        let generated = self.generate(recipient)?;
        purpose::reject_other_than_addon(&generated.application, repository, self.outline().place)?;
        OriginalApplication::read(generated, repository, self.outline().place)
    }
}

/// An `Outline` holds what is known of an addon without generating an Application.
#[derive(Clone, Default)]
pub struct Outline {
    /// The addon might be called by these names, of which the best comes first.
    pub names: Vec<Text>,
    pub application_sets: Vec<Text>,
    /// The ApplicationSets are in this namespace.
    pub namespace: Option<Text>,
    pub place: Span,
    /// This `enable_` label turns the addon on.
    pub switch: Option<Text>,
    /// A cluster with that label must meet these requirements too.
    pub requirements: Vec<LabelRequirement>,
    pub distinctions: Distinctions,
    /// This is the sync wave of the ApplicationSets themselves.
    pub wave: i64,
    /// The chart's ApplicationSets and the hand-written ones have different roots, each with its own waves.
    pub root: &'static str,
}

/// An `ApplicationSetGroup` holds the hand-written ApplicationSets that generate the same Application for
/// different clusters.
pub struct ApplicationSetGroup {
    sets: Vec<ApplicationSet>,
    outline: Outline,
}

impl ApplicationSetGroup {
    /// Groups the sets that have the same `enable_` label and the same name for their Application.
    pub fn gather(sets: Vec<ApplicationSet>) -> Vec<Self> {
        let mut groups: Vec<(_, Vec<ApplicationSet>)> = Vec::new();
        for set in sets {
            let name =
                set.generate(Recipient::AnyCluster(&Condition::default())).ok().and_then(|generated| {
                    generated.application.written_at(&["metadata", "name"]).map(Text::from)
                });
            let key = (set.generator.base.selector.switch().cloned(), name);
            match groups.iter_mut().find(|(known, _)| *known == key && key.1.is_some()) {
                Some((_, group)) => group.push(set),
                None => groups.push((key, vec![set])),
            }
        }
        groups.into_iter().map(|((switch, name), sets)| Self::new(sets, switch, name)).collect()
    }

    fn new(sets: Vec<ApplicationSet>, switch: Option<Text>, application: Option<Text>) -> Self {
        let first = &sets[0];
        // What every set asks for besides the switch is a requirement. The rest tells clusters apart.
        let is_required = |test: &LabelRequirement| switch.is_some() && is_in_every_set(&sets, test);
        let mut distinctions = Distinctions::default();
        for set in &sets {
            distinctions.add_selector(set.requirements().iter().filter(|test| !is_required(test)));
            distinctions.add_selector(set.generator.overlays.iter().flat_map(|later| &later.selector.0));
        }
        let mut requirements = first.requirements().to_vec();
        requirements.retain(|test| is_required(test) && Some(&test.key) != switch.as_ref());
        let mut application_sets: Vec<Text> = sets.iter().map(|set| set.name.clone()).collect();
        application_sets.dedup();
        let outline = Outline {
            names: possible_names(application.as_deref(), switch.as_deref(), &first.name),
            application_sets,
            namespace: first.namespace.clone(),
            place: first.place,
            switch,
            requirements,
            distinctions,
            wave: first.wave,
            root: "folder",
        };
        Self { sets, outline }
    }
}

fn is_in_every_set(sets: &[ApplicationSet], test: &LabelRequirement) -> bool {
    sets.iter().all(|set| set.requirements().contains(test))
}

/// Returns the names that an addon might get, the best first.
fn possible_names(application: Option<&str>, switch: Option<&str>, set: &str) -> Vec<Text> {
    let mut names = Vec::new();
    // `backup-on-CLUSTER` makes a poor name, where `addon-CLUSTER-backup` makes a good one.
    if let Some(application) = application
        && (application.ends_with(|c: char| c.is_ascii_alphanumeric()) || switch.is_none())
    {
        names.extend(longest_fixed_text(application));
    }
    if let Some(name) = switch.and_then(|label| label.strip_prefix("enable_")) {
        names.push(name.into());
    }
    names.push(without_prefix(set));
    names
}

/// Returns the longest stretch of an Application's name that is the same on every cluster.
fn longest_fixed_text(name: &str) -> Option<Text> {
    let texts = parts(name).into_iter().filter_map(|part| match part {
        Segment::Text(text) => Some(without_prefix(text)),
        Segment::Placeholder(_) => None,
    });
    texts.max_by_key(Text::len)
}

fn without_prefix(name: &str) -> Text {
    ["addons-", "addon-"]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))
        .unwrap_or(name)
        .trim_matches('-')
        .into()
}

impl Definition for ApplicationSetGroup {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn selects(&self, recipient: Recipient<'_>) -> bool {
        self.sets.iter().any(|set| set.selects(recipient))
    }

    fn generate(&self, recipient: Recipient<'_>) -> Result<Generated> {
        // What all the sets ask for cannot tell them apart, and a condition does not list it.
        let fits = |set: &&ApplicationSet| {
            set.requirements()
                .iter()
                .all(|test| is_in_every_set(&self.sets, test) || test.holds_for(recipient.attributes()))
        };
        let chosen = self.sets.iter().find(fits).unwrap_or(&self.sets[0]);
        let generated = chosen.generate(recipient)?;
        // Whichever came first owns the Application, and the repository cannot tell which that was.
        let is_rival = |other: &&ApplicationSet| {
            !recipient.is_general()
                && !std::ptr::eq(*other, chosen)
                && other.selects(recipient)
                && other.generate(recipient).is_ok_and(|theirs| theirs.application != generated.application)
        };
        if let Some(rival) = self.sets.iter().find(is_rival) {
            let reason =
                format!("`{}` and `{}` make different Applications of one name", chosen.name, rival.name);
            let help = "take the one that is not in use out of the folder, and import again";
            return Err(left_out(reason, rival.place, help));
        }
        Ok(generated)
    }
}
