//! Takes an addon through the real clusters, and gives each the entry that it needs beyond the shared layers.

use std::collections::{BTreeMap, BTreeSet};

use super::application::Application;
use super::cluster::{Cluster, Subject};
use super::condition::{ClusterAttribute, Condition};
use super::layering::Addon;
use super::literal_overrides::LiteralOverrides;
use super::placeholder::Placeholder;
use super::repository::Repository;
use super::settings::Common;
use super::stacks::Stacks;
use super::state::{Entry, State, origin_in_stack};
use super::verify::{Expectations, Expected};
use super::{not_imported, reworded};
use crate::diagnostic::{Code, Report, Result};
use crate::fleet::{addon_name, flag};
use crate::import::left_out;
use crate::yaml::{Node, Text, map};

pub struct ClusterOverrideBuilder<'a> {
    repository: &'a Repository<'a>,
    common: &'a Common,
    stacks: Option<&'a Stacks<'a>>,
    /// The addon that has each Application or release, by cluster.
    claims: BTreeMap<(Text, String), Text>,
    pub expectations: Expectations,
    /// From which the clusters read their values.
    pub revisions: BTreeSet<Text>,
}

/// A cluster's own entry.
struct Settled {
    entry: Entry,
    written_out: Option<LiteralOverrides>,
    /// Whether expressions could say what the templates do there.
    is_general: bool,
}

impl<'a> ClusterOverrideBuilder<'a> {
    pub fn new(repository: &'a Repository<'a>, common: &'a Common, stacks: Option<&'a Stacks<'a>>) -> Self {
        Self {
            repository,
            common,
            stacks,
            claims: BTreeMap::new(),
            expectations: Expectations::new(),
            revisions: BTreeSet::new(),
        }
    }

    /// Returns whether any layer has the addon.
    pub fn settle(
        &mut self,
        addon: &mut Addon<'_>,
        clusters: &[Cluster],
        report: &mut Report,
    ) -> Result<bool> {
        addon.spread(&self.common.0)?;
        let (place, mut failures) = (addon.definition.outline().place, Vec::new());
        let (mut entries, mut reminder, mut is_general) = (Vec::new(), None, true);
        for cluster in clusters {
            let original = self.original(addon, cluster).unwrap_or_else(|problem| {
                let failure = reworded(format!("`{}` is left off", addon.name), &problem, Code::NotImported);
                failures.push(failure.on_clusters(&[&cluster.name]));
                None
            });
            let mut settled = self.entry(addon, cluster, original.as_ref())?;
            if let Some(written_out) = &settled.written_out {
                written_out.guard(&mut settled.entry);
                report.push(written_out.warning(&addon.name, place).on_clusters(&[&cluster.name]));
                reminder = reminder.or(written_out.reminder());
            }
            entries.push((cluster, settled.entry, original.is_some()));
            let expected = self.expectations.entry(cluster.name.clone()).or_default();
            if let Some(original) = original {
                is_general &= settled.is_general;
                self.revisions.extend(original.revisions.clone());
                expected.insert(
                    addon.name.clone(),
                    Expected::of(&original, &cluster.traits, self.repository, place)?,
                );
            }
        }
        let reminder = reminder.zip(addon.entries.first_mut());
        let is_reminded =
            reminder.map(|(text, (_, first))| first.settings.set_path(&["warning"], text)).is_some();
        for (cluster, mut entry, is_on) in entries {
            if is_reminded && is_on {
                entry.settings.set_path(&["warning"], Node::null());
            }
            addon.entries.extend(
                (!entry.is_empty())
                    .then(|| (Condition::default().with(ClusterAttribute::Name, &cluster.name), entry)),
            );
        }
        match &addon.obstacle {
            Some(obstacle) if addon.entries.is_empty() => {
                report.push(not_imported(
                    &addon.definition.outline().application_sets.join("` and `"),
                    obstacle,
                ));
                return Ok(false);
            }
            Some(obstacle) if !is_general => {
                let message =
                    format!("`{}` is written out in the file of each cluster that has it", addon.name);
                let help = "it no longer follows the clusters' labels and facts: move it to the stack, with `variants`";
                report.push(reworded(message, obstacle, Code::NotImported).help(help));
            }
            _ => {}
        }
        report.extend(failures);
        Ok(true)
    }

    /// What Argo CD generates for a cluster, if anything.
    fn original(&mut self, addon: &Addon<'_>, cluster: &Cluster) -> Result<Option<Application>> {
        if !addon.definition.selects(Subject::Cluster(cluster)) {
            return Ok(None);
        }
        let application = addon.definition.application(Subject::Cluster(cluster), self.repository)?;
        let traits = application.with_chart_minor(&cluster.traits);
        application.check(&traits, self.repository, addon.definition.outline().place)?;
        application.charts.iter().try_for_each(|chart| chart.values(&traits, self.repository).map(drop))?;
        self.claim(addon, cluster, application).map(Some)
    }

    fn entry(
        &self,
        addon: &mut Addon<'_>,
        cluster: &Cluster,
        original: Option<&Application>,
    ) -> Result<Settled> {
        let with_minor = |traits: &Condition| {
            original.map_or(traits.clone(), |original| original.with_chart_minor(traits))
        };
        let (traits, fleet_traits) = (with_minor(&cluster.traits), with_minor(&cluster.fleet_traits));
        let is_defined = addon.entries.iter().any(|(kind, _)| kind.holds_for(&fleet_traits));
        let mut settled = Settled { entry: Entry::default(), written_out: None, is_general: false };
        if !is_defined && original.is_none() {
            return Ok(settled);
        }
        if let Ok(goal) = addon.goal(&traits) {
            settled.entry =
                addon.inherited(&self.common.0, &fleet_traits, None)?.step_to(&goal, self.repository)?;
            settled.entry.settings.remove_path(&["enabled"]);
            settled.is_general = true;
        }
        let in_stack = self.stacks.zip(addon.definition.key_in_stacks());
        let in_stack =
            in_stack.and_then(|(stacks, key)| stacks.origin(&stacks.of_cluster(cluster).ok()?, key));
        let inherited = addon.inherited(
            &self.common.0,
            &fleet_traits,
            in_stack.as_ref().map(origin_in_stack).as_ref(),
        )?;
        if let Some(original) = original {
            let goal = State::of(&addon.name, original, &traits, self.repository, &mut addon.assets)?
                .enabled(inherited.is_enabled());
            let after = |entry: &Entry| {
                let mut state = inherited.clone();
                state.apply(entry, self.repository).map(|()| state)
            };
            settled.entry.extend(after(&settled.entry)?.missing_files(&goal));
            let state = after(&settled.entry)?;
            let value_of = |hole: &Placeholder| {
                if *hole == Placeholder::Addon {
                    Some(addon.name.clone())
                } else {
                    fleet_traits.value_of(hole)
                }
            };
            let fixed = state.filled(&value_of).corrections(&goal);
            if !fixed.is_empty() && (is_defined || settled.is_general) {
                settled.written_out =
                    Some(LiteralOverrides::new(&state.to_node(), &fixed.to_node(None), &fleet_traits));
            }
            settled.entry.extend(fixed);
        }
        set_enabled(addon, cluster, inherited.is_enabled(), original.is_some(), &mut settled.entry);
        if let Some(alias) = addon.alias().filter(|_| !is_defined) {
            settled.entry.settings.set_path(&["aliases"], vec![Node::from(alias)]);
        }
        Ok(settled)
    }

    /// Argo CD lets two ApplicationSets fight over one release. A fleet does not.
    fn claim(&mut self, addon: &Addon<'_>, cluster: &Cluster, original: Application) -> Result<Application> {
        let namespace = original.namespace.as_deref().unwrap_or_default();
        let releases = original.charts.iter().map(|chart| format!("release {namespace}/{}", chart.release));
        let wanted: Vec<_> = releases
            .chain([format!("Application {}", original.name)])
            .map(|what| (cluster.name.clone(), what))
            .collect();
        if let Some(((_, what), owner)) = wanted.iter().find_map(|key| self.claims.get_key_value(key)) {
            return Err(left_out(
                format!("`{owner}` makes the {what} too"),
                addon.definition.outline().place,
                "keep one of the two: turn the other's label off, or --skip it",
            ));
        }
        self.claims.extend(wanted.into_iter().map(|key| (key, addon.name.clone())));
        Ok(original)
    }
}

fn set_enabled(addon: &Addon<'_>, cluster: &Cluster, is_inherited: bool, is_wanted: bool, entry: &mut Entry) {
    let names = [Some(addon.name.clone()), addon.alias()];
    let label = cluster.traits.0.iter().find_map(|(key, value)| match key {
        ClusterAttribute::Label(key) if names.contains(&Some(addon_name(key.strip_prefix("enable_")?))) => {
            flag(value)
        }
        _ => None,
    });
    match label {
        // A file may not contradict its own label, but a variant comes after both.
        Some(label) if label != is_wanted => {
            entry
                .settings
                .set_path(&["variants"], vec![map! { "when" => Node::default(), "enabled" => is_wanted }]);
        }
        None if is_inherited != is_wanted => entry.settings.set_path(&["enabled"], is_wanted),
        _ => {}
    }
}
