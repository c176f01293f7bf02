//! This module finds the changes that go wrong only under Flux, which keeps reconciling a kept HelmRelease
//! and deletes all of an addon's stages at once.

use std::collections::BTreeSet;

use super::{Destructive, change};
use crate::fleet::{Engine, OnRemove, Phase};
use crate::render::marker::{FluxRelease, Installed, InstalledRelease, Marker};
use crate::resolve::ObjectId;
use crate::yaml::Text;

/// Kubernetes itself serves the finalizers of objects in these API groups, and in those without a dot.
const BUILT_IN_GROUPS: [&str; 9] = [
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "flowcontrol.apiserver.k8s.io",
    "networking.k8s.io",
    "node.k8s.io",
    "rbac.authorization.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
];

/// A `HelmRelease` is one release in a marker, with the addon that it belongs to.
struct HelmRelease<'m> {
    addon: &'m Installed,
    release: &'m InstalledRelease,
    flux: &'m FluxRelease,
}

impl HelmRelease<'_> {
    fn is_among(&self, others: &[Self]) -> bool {
        others.iter().any(|other| other.flux.helm_release == self.flux.helm_release)
    }

    fn has_release_of(&self, other: &Self) -> bool {
        self.release.name == other.release.name && self.release.namespace == other.release.namespace
    }
}

fn helm_releases(marker: &Marker) -> Vec<HelmRelease<'_>> {
    let mut found = Vec::new();
    for addon in &marker.addons {
        for release in &addon.releases {
            if let Some(flux) = &release.flux {
                found.push(HelmRelease { addon, release, flux });
            }
        }
    }
    found
}

/// Returns the HelmReleases that would get a rival: another one for the same release, or, if they are
/// kept, a new one for the same chart, as after a renaming.
pub fn contested_releases(old: &Marker, new: &Marker) -> Vec<Destructive> {
    let before = helm_releases(old);
    let after = helm_releases(new);
    let mut found = Vec::new();
    for earlier in &before {
        let reason = match after.iter().find(|later| later.has_release_of(earlier)) {
            Some(heir) => change("the HelmRelease", &earlier.flux.helm_release, &heir.flux.helm_release),
            None => describe_renaming(earlier, &before, &after),
        };
        if let Some(reason) = reason {
            found.push(Destructive::of_addon(earlier.addon, reason));
        }
    }
    found
}

/// Describes the fight between a kept HelmRelease that leaves the output and a new one for its chart.
fn describe_renaming(
    kept: &HelmRelease<'_>,
    before: &[HelmRelease<'_>],
    after: &[HelmRelease<'_>],
) -> Option<String> {
    // A release that stays in its addon is compared with its successor there.
    let has_successor = after
        .iter()
        .any(|later| later.addon.name == kept.addon.name && later.release.extra == kept.release.extra);
    if kept.addon.on_remove != OnRemove::Keep || has_successor || kept.is_among(after) {
        return None;
    }
    let rival = after.iter().find(|later| later.flux.chart == kept.flux.chart && !later.is_among(before))?;
    Some(format!(
        "the HelmRelease {} is kept, and would fight the new {} over the objects of the chart {}",
        kept.flux.helm_release, rival.flux.helm_release, kept.flux.chart
    ))
}

/// Returns whether a hub reaches the clusters of both outputs through one kubeconfig, as it does when a
/// cluster is renamed.
pub fn is_same_remote(old: &Marker, new: &Marker) -> bool {
    is_remote(old)
        && is_remote(new)
        && old.header.connection == new.header.connection
        && old.header.namespace == new.header.namespace
}

/// Returns whether an output is that of a cluster under a Flux hub.
pub fn is_remote(marker: &Marker) -> bool {
    marker.header.engine == Engine::Flux && marker.header.connection.is_some()
}

/// A `Stranded` is an object that Flux would delete together with a release that may serve its finalizers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stranded {
    pub addon: Text,
    pub object: String,
    pub release: Text,
}

/// Returns the first such object of each addon. The release is the addon's own, or that of a dependency.
pub fn stranded(old: &Marker, new: &Marker) -> Vec<Stranded> {
    if new.header.engine != Engine::Flux {
        return Vec::new();
    }
    let after = helm_releases(new);
    let mut uninstalled = helm_releases(old);
    uninstalled.retain(|each| each.addon.on_remove == OnRemove::Delete && !each.is_among(&after));
    if uninstalled.is_empty() {
        return Vec::new();
    }
    let is_deleted =
        |id: &ObjectId| !new.addons.iter().flat_map(|addon| &addon.resources).any(|object| object.id == *id);

    let mut found = Vec::new();
    for addon in old.addons.iter().filter(|addon| addon.on_remove == OnRemove::Delete) {
        let dependencies = dependencies(old, addon);
        for object in
            addon.resources.iter().filter(|each| may_need_operator(&each.id) && is_deleted(&each.id))
        {
            let operator = uninstalled.iter().find(|each| {
                let is_own = each.addon.name == addon.name && object.phase == Phase::Post;
                is_own || dependencies.contains(&each.addon.name)
            });
            if let Some(operator) = operator {
                let release = operator.release.name.clone();
                found.push(Stranded { addon: addon.name.clone(), object: object.id.to_string(), release });
                break;
            }
        }
    }
    found
}

/// Returns whether an object is of a kind on which an addon's controller may put a finalizer.
fn may_need_operator(id: &ObjectId) -> bool {
    let is_custom = id.group.contains('.') && !BUILT_IN_GROUPS.contains(&id.group.as_str());
    is_custom || id.kind == "Ingress"
}

/// Returns the names of the addons that an addon depends on, directly or not.
fn dependencies<'m>(marker: &'m Marker, addon: &'m Installed) -> BTreeSet<&'m Text> {
    let mut found = BTreeSet::new();
    let mut pending = Vec::from_iter(&addon.depends_on);
    while let Some(name) = pending.pop() {
        if found.insert(name)
            && let Some(dependency) = marker.addon(name)
        {
            pending.extend(&dependency.depends_on);
        }
    }
    found
}
