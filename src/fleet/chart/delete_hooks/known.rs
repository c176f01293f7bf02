//! This module tells which of a chart's delete hooks a release's values leave on.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value};

use super::condition::{Reading, value_at};
use super::{annotation, built_in};
use crate::fleet::chart::lock::{ChartKey, LOCK_FILE, Lock};
use crate::fleet::chart::{ChartInfo, coalesce};
use crate::fleet::kustomize::LocalKustomization;
use crate::fleet::{Files, LocalChart, Memo, RelPath};
use crate::yaml::Node;

/// This names a hook whose annotation comes from the values, and not from a template.
const IN_VALUES: &str = "an annotation in its values";
/// This stands for the hooks of a deployed chart whose entry in the lock cannot be read.
const BEHIND_DAMAGE: &str = "any that the damaged chart lock lists";

/// A `HookIndex` loads what is known of each chart's delete hooks, once.
///
/// An entry of the lock that cannot be read counts as not known here. The check of charts reports it, for a chart in use.
#[derive(Default)]
pub struct HookIndex {
    lock: OnceLock<Option<Lock>>,
    charts: Memo<ChartKey, Arc<ChartHooks>>,
    hidden_by_damage: Memo<ChartKey, bool>,
}

/// `ChartHooks` holds what is known of one chart's delete hooks.
#[derive(Default)]
pub enum ChartHooks {
    #[default]
    Unknown,
    /// The chart has none, whatever its values switch on.
    Absent,
    /// The outcomes are found by the hash of the values, since most clusters share them.
    Possible(Box<ChartInfo>, Memo<([u8; 32], bool), ActiveHooks>),
}

/// `ActiveHooks` lists the delete hooks that are not known to be off.
#[derive(Clone, Default)]
pub struct ActiveHooks {
    pub names: BTreeSet<String>,
    /// This is true if there may be others, in a chart that is not at hand.
    pub is_partial: bool,
}

/// `ReleaseValues` holds what a release gives Helm, as far as the fleet knows it.
pub struct ReleaseValues<'a> {
    pub values: &'a Node,
    /// Helm also reads values files that stackgen does not, which may replace any default.
    pub has_unseen_files: bool,
    /// This tells the text that is known only on the cluster.
    pub is_placeholder: fn(&str) -> bool,
}

impl HookIndex {
    fn lock(&self, files: &dyn Files) -> Option<&Lock> {
        self.lock.get_or_init(|| Lock::read_intact(files)).as_ref()
    }

    pub fn has_lock(&self, files: &dyn Files) -> bool {
        self.lock(files).is_some()
    }

    pub fn of_locked(&self, files: &dyn Files, key: &ChartKey) -> Arc<ChartHooks> {
        self.charts.get(key.clone(), || {
            let locked = self.lock(files).and_then(|lock| lock.find(key));
            Arc::new(ChartHooks::of(locked.and_then(|locked| locked.details(files, key).ok())))
        })
    }

    pub fn of_local(&self, chart: &LocalChart, key: &ChartKey) -> Arc<ChartHooks> {
        self.charts.get(key.clone(), || {
            let files = chart.files.iter().map(|(path, bytes)| (path.to_string(), bytes.to_vec())).collect();
            Arc::new(ChartHooks::of(ChartInfo::of_files(&files).ok()))
        })
    }

    pub fn of_kustomization(&self, local: &LocalKustomization) -> Arc<ChartHooks> {
        self.charts.get(ChartKey::new("", local.folder.as_str(), ""), || {
            Arc::new(ChartHooks::of(Some(ChartInfo::of_kustomization(&local.tree))))
        })
    }

    /// Returns the hooks that are known to be on in a release of an earlier output.
    ///
    /// An output names a mirrored chart by its mirror, and the lock does not. So a locked chart of the same
    /// name and version will do.
    pub fn of_deployed(
        &self,
        files: &dyn Files,
        key: &ChartKey,
        release: &ReleaseValues<'_>,
    ) -> BTreeSet<String> {
        let mut chart = self.of_locked(files, key);
        if matches!(*chart, ChartHooks::Unknown)
            && let Some(upstream) = self.lock(files).and_then(|lock| namesake(lock, key))
        {
            chart = self.of_locked(files, upstream);
        }
        let mut names = chart.active(release).names;
        if matches!(*chart, ChartHooks::Unknown) {
            let values = serde_json::to_value(release.values).unwrap_or_default();
            names.extend(built_in::active(key.name(), &key.version, &values));
            // No cluster may use the chart any more, and then nothing else reports the damage.
            if self.hidden_by_damage.get(key.clone(), || self.is_hidden_by_damage(files, key)) {
                names.insert(BEHIND_DAMAGE.to_owned());
            }
        }
        names
    }

    /// Returns whether the lock may know a chart's hooks, in a line or a file that cannot be read.
    fn is_hidden_by_damage(&self, files: &dyn Files, key: &ChartKey) -> bool {
        let Some(lock) = self.lock(files) else { return files.is_file(&RelPath::new(LOCK_FILE)) };
        let key = if lock.find(key).is_some() { key } else { namesake(lock, key).unwrap_or(key) };
        lock.find(key).map_or_else(|| lock.may_hide(key), |locked| locked.details(files, key).is_err())
    }

    /// Returns the files of the lock that describe a chart.
    pub fn files_for(&self, files: &dyn Files, key: &ChartKey) -> Vec<RelPath> {
        let locked = self.lock(files).and_then(|lock| lock.find(key));
        locked.map(|locked| vec![RelPath::new(LOCK_FILE), locked.details_file(key)]).unwrap_or_default()
    }
}

/// Finds a locked chart with the name and version of `key`, in any repository.
fn namesake<'l>(lock: &'l Lock, key: &ChartKey) -> Option<&'l ChartKey> {
    let found = lock.entries.iter().find(|(other, locked)| {
        other.name() == key.name() && (other.version == key.version || locked.resolved == key.version)
    });
    found.map(|(other, _)| other)
}

impl ChartHooks {
    pub fn of(chart: Option<ChartInfo>) -> Self {
        match chart {
            Some(chart) if chart.delete_hooks.is_none() => Self::Unknown,
            Some(chart) if has_none(&chart) => Self::Absent,
            Some(chart) => Self::Possible(chart.into(), Memo::default()),
            None => Self::Unknown,
        }
    }

    pub fn active(&self, release: &ReleaseValues<'_>) -> ActiveHooks {
        let as_json = || serde_json::to_value(release.values).unwrap_or_default();
        if let Self::Possible(chart, outcomes) = self {
            let key = (release.values.digest(), release.has_unseen_files);
            return outcomes.get(key, || release.hooks_of(chart, &as_json()));
        }
        let mut active = ActiveHooks { is_partial: matches!(self, Self::Unknown), ..ActiveHooks::default() };
        if release.values.mentions_hook() && annotation::is_in_values(&as_json(), true) {
            active.names.insert(IN_VALUES.to_owned());
        }
        active
    }
}

fn has_none(chart: &ChartInfo) -> bool {
    chart.delete_hooks.as_ref().is_some_and(Vec::is_empty)
        && !annotation::is_in_values(&chart.values.clone().into(), false)
        && chart.subcharts.iter().all(|subchart| subchart.chart.as_ref().is_some_and(has_none))
}

impl ReleaseValues<'_> {
    fn hooks_of(&self, chart: &ChartInfo, given: &Value) -> ActiveHooks {
        let mut active = ActiveHooks::default();
        if self.has_unseen_files {
            self.add_without_defaults(chart, given, &mut active);
        }
        for installed in coalesce::installed(chart, given.as_object().unwrap_or(&Map::new())) {
            self.add_own(installed.chart, &installed.values, false, &mut active);
            if installed.path.is_empty() && annotation::is_in_values(&installed.values, true) {
                active.names.insert(IN_VALUES.to_owned());
            }
        }
        active
    }

    /// Adds the hooks of a chart and its subcharts that the fleet's own values do not switch off.
    fn add_without_defaults(&self, chart: &ChartInfo, given: &Value, active: &mut ActiveHooks) {
        self.add_own(chart, given, true, active);
        for subchart in &chart.subcharts {
            let switch = subchart.conditions.first().and_then(|path| value_at(given, path));
            if let Some(inner) = &subchart.chart
                && switch != Some(&Value::Bool(false))
            {
                self.add_without_defaults(inner, &given[&subchart.key], active);
            }
        }
    }

    fn add_own(&self, chart: &ChartInfo, values: &Value, lacks_defaults: bool, active: &mut ActiveHooks) {
        let read = |path: &str| match value_at(values, path) {
            Some(Value::String(text)) if (self.is_placeholder)(text) => Reading::Unknown,
            Some(value) => Reading::Set(value),
            None if lacks_defaults => Reading::Unknown,
            None => Reading::Missing,
        };
        for hook in chart.delete_hooks.iter().flatten() {
            if hook.when.holds(&read) != Some(false) {
                active.names.insert(format!("{}/{}", chart.name, hook.template));
            }
        }
        active.is_partial |= chart.subcharts.iter().any(|subchart| subchart.chart.is_none());
    }
}
