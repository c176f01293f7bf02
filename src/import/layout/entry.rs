//! This module writes a release as the entry that an addon would have if no layer shared anything.

use std::collections::BTreeMap;

use crate::import::model::condition::Audience;
use crate::import::model::escape::escape;
use crate::import::model::{Chart, ImportedRelease, Location, Order, Source};
use crate::import::tree::merge;
use crate::yaml::{Node, Text, map};

/// An `Entry` is one addon as one audience gets it. Its paths start at the fleet's root.
pub struct Entry {
    pub audience: Audience,
    pub is_enabled: bool,
    pub keys: Node,
    /// These are the engine's objects as they are rendered without patches, under the keys of the patches.
    pub generated: Node,
}

/// `Entries` holds each addon's entries in merge order, with those of known clusters last.
pub type Entries = BTreeMap<Text, Vec<Entry>>;

/// Returns the entries of all the releases that come over.
pub fn by_addon(releases: &[ImportedRelease]) -> Entries {
    let mut by_cluster: BTreeMap<&Text, Vec<&ImportedRelease>> = BTreeMap::new();
    for release in releases.iter().filter(|release| release.is_running()) {
        by_cluster.entry(release.audience.name()).or_default().push(release);
    }
    let awaited = |release: &ImportedRelease| dependencies(release, &by_cluster[release.audience.name()]);
    let mut addons = Entries::new();
    for release in releases {
        let mut names = if release.is_running() { awaited(release) } else { Vec::new() };
        // An addon may wait only for those that are on, so all clusters get just what the known ones agree on.
        if release.audience.is_everyone() {
            let running = releases.iter().filter(|other| other.addon == release.addon && other.is_running());
            let common = |one: Vec<Text>, other: Vec<Text>| {
                one.into_iter().filter(|name| other.contains(name)).collect()
            };
            names = running.map(awaited).reduce(common).unwrap_or_default();
        }
        addons.entry(release.addon.clone()).or_default().push(Entry {
            audience: release.audience.clone(),
            is_enabled: release.is_enabled,
            keys: keys(release, &names),
            generated: release.generated.clone(),
        });
    }
    for entries in addons.values_mut() {
        entries.sort_by(|one, other| one.audience.cluster().cmp(&other.audience.cluster()));
    }
    addons
}

/// Returns a release's keys. Defaults are spelt out, so that every cluster's entry has the same keys.
pub fn keys(release: &ImportedRelease, dependencies: &[Text]) -> Node {
    let mut entry = match &release.source {
        Some(Source::Chart(chart)) => chart_keys(chart),
        Some(Source::Folder(location)) => location_keys(location),
        Some(Source::Kustomize(location)) => {
            let mut keys = location_keys(location);
            let path = keys.remove_path(&["path"]).unwrap_or_default();
            keys.set_path(&["kustomize", "path"], path);
            keys
        }
        None => Node::default(),
    };
    entry.set_path(&["namespace"], &release.namespace);
    entry.set_path(&["createNamespace"], release.create_namespace);
    entry.set_path(&["engineDefaults"], false);
    if !dependencies.is_empty() {
        entry.set_path(&["dependsOn"], Node::from_iter(dependencies));
    }
    if !release.patches.is_empty() {
        entry.set_path(&["patches"], release.patches.clone());
    }
    for (name, chart) in &release.extra_charts {
        entry.set_path(&["extraCharts", name], chart_keys(chart));
    }
    for (name, path) in &release.resources {
        entry.set_path(&["resources", name, "file"], path.as_str());
    }
    merge(&mut entry, &release.settings);
    escape(&entry)
}

fn chart_keys(chart: &Chart) -> Node {
    let mut keys = location_keys(&chart.location);
    if let Some(name) = &chart.release_name {
        keys.set_path(&["releaseName"], name);
    }
    if !chart.values_files.is_empty() {
        keys.set_path(
            &["valuesFiles"],
            chart.values_files.iter().map(|path| path.as_str()).collect::<Node>(),
        );
    }
    if !chart.values.entries().is_empty() {
        keys.set_path(&["values"], chart.values.clone());
    }
    keys
}

fn location_keys(location: &Location) -> Node {
    match location {
        Location::Repository { url, chart, version } => {
            map! { "repoUrl" => url, "chart" => chart, "version" => version }
        }
        Location::Git { url, path, revision } => {
            map! { "repoUrl" => url, "path" => path, "version" => revision }
        }
        Location::Local(folder) => map! { "path" => folder.as_str() },
    }
}

/// Returns those of a cluster's releases that one of them waits for. A wave waits for the one before it.
fn dependencies(release: &ImportedRelease, neighbours: &[&ImportedRelease]) -> Vec<Text> {
    let wave_of = |other: &ImportedRelease| match (&other.order, &release.order) {
        (Order::Wave { root, wave }, Order::Wave { root: own, .. }) if root == own => Some(*wave),
        _ => None,
    };
    let waves = neighbours.iter().filter_map(|other| wave_of(other));
    let before = waves.filter(|wave| Some(*wave) < wave_of(release)).max();
    let is_awaited = |other: &&&ImportedRelease| match &release.order {
        Order::After(names) => names.contains(&other.addon),
        Order::Wave { .. } => before.is_some() && wave_of(other) == before,
    };
    let mut names: Vec<Text> =
        neighbours.iter().filter(is_awaited).map(|other| other.addon.clone()).collect();
    names.sort();
    names
}
