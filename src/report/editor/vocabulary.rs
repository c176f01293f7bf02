//! This module collects a fleet's names, and the charts that its addons use.
//!
//! It reads the layers without resolving any cluster, since an editor's help is needed most in a fleet that has errors.

use std::collections::{BTreeMap, BTreeSet};

use crate::diagnostic::{Report, Result};
use crate::fleet::chart::ChartInfo;
use crate::fleet::chart::lock::Lock;
use crate::fleet::{AddonSpec, Fleet, LayerKind, RelPath, addon_name, exact_version};
use crate::resolve::known::KnownAddons;
use crate::yaml::Text;

/// A `Vocabulary` holds what an editor can offer in one fleet.
#[derive(Default)]
pub struct Vocabulary {
    /// An alias has an entry of its own.
    pub addons: BTreeMap<Text, AddonCharts>,
    pub layers: BTreeMap<LayerKind, Vec<String>>,
    /// These are the known versions of each chart by its name, the oldest first.
    pub charts: BTreeMap<Text, Vec<ChartInfo>>,
}

/// `AddonCharts` names the charts that an addon, or one of its extra charts, has in any layer.
#[derive(Clone, Default)]
pub struct AddonCharts {
    pub own: BTreeSet<Text>,
    pub extra: BTreeMap<Text, AddonCharts>,
}

impl Vocabulary {
    /// Returns the names alone.
    pub fn of_names(fleet: &Fleet<'_>) -> Self {
        let mut vocabulary = Self::default();
        for kind in LayerKind::IN_FOLDERS.into_iter().filter(|kind| *kind != LayerKind::Cluster) {
            vocabulary.layers.insert(kind, fleet.candidates(kind).map(str::to_owned).collect());
        }
        vocabulary.layers.insert(
            LayerKind::Environment,
            fleet.environment_names().into_iter().map(str::to_owned).collect(),
        );

        let known = KnownAddons::collect(fleet);
        let mut aliases = BTreeMap::new();
        for layer in all_layers(fleet) {
            aliases.extend(layer.spec.addons.named.iter().flat_map(|(name, entry)| {
                entry.spec.aliases.iter().map(move |alias| (addon_name(alias), name.clone()))
            }));
        }
        for layer in all_layers(fleet) {
            for (name, entry) in &layer.spec.addons.named {
                // A misspelt name must not be offered.
                if known.contains(fleet, name)
                    || layer.kind == LayerKind::Cluster && entry.spec.defines_addon()
                {
                    let name = aliases.get(name).unwrap_or(name);
                    let charts = vocabulary.addons.entry(name.clone()).or_default();
                    entry.spec.with_variants().for_each(|spec| charts.add(fleet, name, spec));
                }
            }
        }
        for (alias, name) in aliases {
            if let Some(charts) = vocabulary.addons.get(&name).cloned() {
                vocabulary.addons.insert(alias, charts);
            }
        }
        vocabulary
    }

    /// Returns the names, and the details of the locked and the local charts.
    pub fn with_charts(fleet: &Fleet<'_>) -> Result<Self> {
        let mut vocabulary = Self::of_names(fleet);
        for (key, locked) in &Lock::read(fleet.files)?.unwrap_or_default().entries {
            vocabulary
                .charts
                .entry(last_part(&key.chart))
                .or_default()
                .push(locked.details(fleet.files, key)?);
        }
        let mut folders = BTreeSet::new();
        let specs = all_layers(fleet).flat_map(|layer| layer.addon_specs());
        for spec in specs.flat_map(|spec| spec.extra_charts().map(|(_, chart)| chart).chain([spec])) {
            if let Some(path) = spec.path.as_ref().filter(|_| spec.repo_url.get().is_none())
                && let Some(chart) = fleet.local_chart(path, &mut Report::default())
                && folders.insert(chart.folder.clone())
                && let Ok(info) = ChartInfo::of_local(&chart)
            {
                vocabulary.charts.entry(chart.name.clone()).or_default().push(info);
            }
        }
        for versions in vocabulary.charts.values_mut() {
            versions.sort_by_key(|chart| exact_version(&chart.version));
        }
        Ok(vocabulary)
    }
}

impl AddonCharts {
    /// Adds what one entry says. `name` is the addon's or the extra chart's, which is also its chart's by default.
    fn add(&mut self, fleet: &Fleet<'_>, name: &str, spec: &AddonSpec) {
        if let Some(path) = &spec.path {
            let local =
                spec.repo_url.get().is_none().then(|| fleet.local_chart(path, &mut Report::default()));
            self.own.insert(local.flatten().map_or_else(|| last_part(path), |chart| chart.name.clone()));
        } else if let Some(chart) = &spec.chart {
            self.own.insert(last_part(chart));
        } else if spec.repo_url.get().is_some() || spec.version.is_some() {
            self.own.insert(addon_name(name));
        }
        for (extra, chart) in spec.extra_charts() {
            self.extra.entry(extra.clone()).or_default().add(fleet, extra, chart);
        }
    }
}

fn all_layers<'f>(fleet: &'f Fleet<'_>) -> impl Iterator<Item = &'f crate::fleet::Layer> {
    [LayerKind::Builtin].into_iter().chain(LayerKind::IN_FILES).flat_map(|kind| fleet.layers(kind))
}

/// Returns a chart's name without the folders of a registry or a git repository.
fn last_part(chart: &str) -> Text {
    RelPath::new(chart).name().into()
}
