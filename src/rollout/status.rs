//! Who runs what: a fleet's clusters, summed up by Kubernetes minor and environment.

use std::collections::BTreeMap;

use serde::Serialize;

use super::promote::Waiting;
use crate::fleet::{Fleet, LayerKind, Minor, StackId};
use crate::resolve::{Cluster, Resolved, pins};
use crate::yaml::Text;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterStatus {
    pub name: Text,
    pub kubernetes_minor: Minor,
    /// Under promotion, the listed environment that it is in.
    pub environment: Option<Text>,
    /// `None` where its pin is missing.
    pub stack: Option<StackId>,
    /// `None` for an addon without a chart.
    pub addons: BTreeMap<Text, Option<Text>>,
    pub pinned_away: Vec<Deviation>,
}

/// A stack other than its environment's, or a version other than its stack's.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Deviation {
    /// `None` for the whole stack.
    pub addon: Option<Text>,
    pub runs: Text,
    pub expected: Option<Text>,
    /// `file:line`.
    pub origin: String,
}

impl ClusterStatus {
    pub fn new(fleet: &Fleet<'_>, cluster: &Cluster<'_>, resolved: Option<&Resolved<'_>>) -> Self {
        let environment =
            cluster.stage.map(|stage| &fleet.settings.promotion[stage].environment).or(cluster.environment);
        let minor = cluster.kubernetes.minor;
        let usual =
            pins::of_environment(fleet, environment.map(|name| name.as_str()), minor).map(|id| id.value);
        let own_stack = cluster.stack.filter(|stack| Some(stack.value) != usual).map(|stack| Deviation {
            addon: None,
            runs: stack.to_string().into(),
            expected: usual.map(|id| id.to_string().into()),
            origin: stack.span.to_string(),
        });
        let addons = resolved.iter().flat_map(|resolved| &resolved.addons);
        Self {
            name: cluster.name.into(),
            kubernetes_minor: minor,
            environment: environment.map(|name| name.value.clone()),
            stack: cluster.stack.map(|stack| stack.value),
            addons: addons
                .map(|addon| (addon.name.value.clone(), addon.version().map(|version| version.value.clone())))
                .collect(),
            pinned_away: own_stack
                .into_iter()
                .chain(resolved.into_iter().flat_map(overridden_versions))
                .collect(),
        }
    }
}

pub fn overridden_versions(resolved: &Resolved<'_>) -> Vec<Deviation> {
    let deviations = resolved.addons.iter().filter_map(|addon| {
        let state = resolved.states.iter().find(|state| state.name == addon.name.value)?;
        let of_stack = state.parts.iter().rev().filter(|part| part.layer.kind < LayerKind::Defaults);
        let (runs, expected) =
            (addon.version()?, of_stack.into_iter().find_map(|part| part.spec.version.as_ref())?);
        (runs.span != expected.span && runs.value != expected.value).then(|| Deviation {
            addon: Some(addon.name.value.clone()),
            runs: runs.value.clone(),
            expected: Some(expected.value.clone()),
            origin: runs.span.to_string(),
        })
    });
    deviations.collect()
}

/// The clusters of one environment that are on one Kubernetes minor.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EnvironmentStatus {
    pub environment: Option<Text>,
    pub kubernetes_minor: Minor,
    pub stack: Option<StackId>,
    pub clusters: usize,
    /// For each addon, how many clusters run each version; the commonest first.
    pub addons: BTreeMap<Text, Vec<VersionCount>>,
}

#[derive(Serialize)]
pub struct VersionCount {
    pub version: Option<Text>,
    pub clusters: usize,
}

#[derive(Serialize)]
pub struct Status {
    /// By minor, and within one in the order of promotion.
    pub environments: Vec<EnvironmentStatus>,
    pub waiting: Vec<Waiting>,
    pub clusters: Vec<ClusterStatus>,
}

impl Status {
    pub fn new(fleet: &Fleet<'_>, clusters: Vec<ClusterStatus>, shows_empty: bool) -> Self {
        let mut groups: BTreeMap<(Minor, usize, Option<&Text>), Vec<&ClusterStatus>> = BTreeMap::new();
        let rank =
            |name: Option<&Text>| name.and_then(|name| fleet.settings.stage_of(name)).unwrap_or(usize::MAX);
        for cluster in &clusters {
            let (minor, environment) = (cluster.kubernetes_minor, cluster.environment.as_ref());
            groups.entry((minor, rank(environment), environment)).or_default().push(cluster);
            for (at, stage) in fleet.settings.promotion.iter().enumerate().filter(|_| shows_empty) {
                groups.entry((minor, at, Some(&stage.environment.value))).or_default();
            }
        }
        let environments = groups.into_iter().map(|((minor, _, environment), members)| EnvironmentStatus {
            environment: environment.cloned(),
            kubernetes_minor: minor,
            stack: pins::of_environment(fleet, environment.map(Text::as_str), minor).map(|id| id.value),
            clusters: members.len(),
            addons: count_versions(&members),
        });
        Self { environments: environments.collect(), waiting: Vec::new(), clusters }
    }
}

fn count_versions(clusters: &[&ClusterStatus]) -> BTreeMap<Text, Vec<VersionCount>> {
    let mut addons: BTreeMap<Text, Vec<VersionCount>> = BTreeMap::new();
    for (name, version) in clusters.iter().flat_map(|cluster| &cluster.addons) {
        let counts = addons.entry(name.clone()).or_default();
        match counts.iter_mut().find(|count| count.version == *version) {
            Some(count) => count.clusters += 1,
            None => counts.push(VersionCount { version: version.clone(), clusters: 1 }),
        }
    }
    addons.values_mut().for_each(|counts| counts.sort_by_key(|count| std::cmp::Reverse(count.clusters)));
    addons
}
