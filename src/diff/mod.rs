//! What differs between two resolved clusters, and how alike differences add up over a fleet.

mod fleets;
mod ineffective;
mod per_addon;
mod same_output;
mod tree;
mod view;

use std::collections::BTreeMap;

pub use fleets::{broken_before, fleets};
pub use ineffective::IneffectiveEdit;
use serde::Serialize;

use crate::change::destructive::Destructive;
use crate::check::charts::Charts;
use crate::diagnostic::{Report, Span};
use crate::fleet::{Fleet, OnRemove, StackId};
use crate::resolve::ineffective::Reason;
use crate::resolve::reference::version_in;
use crate::resolve::{Addon, Resolved};
use crate::yaml::{Node, Text, inline};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Difference {
    /// `None` for the cluster as a whole.
    pub addon: Option<Text>,
    pub kind: ChangeKind,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeKind {
    ClusterAdded,
    ClusterRemoved,
    /// It had errors before, so nothing is known of what changes.
    ClusterMended,
    /// The sources of its earlier output are not at hand.
    OutputChanged,
    /// No setting changes, but the output is written differently, as when keys change their order.
    OutputRewritten,
    Stack {
        from: StackId,
        to: StackId,
    },
    AddonAdded {
        version: Option<Text>,
    },
    AddonRemoved {
        version: Option<Text>,
        on_remove: OnRemove,
    },
    Version {
        extra: Option<Text>,
        from: Text,
        to: Text,
    },
    /// The new chart version does not know a key that is still set. `place` is its file and line.
    Forgotten {
        path: String,
        version: Text,
        place: String,
        was_known: bool,
    },
    Setting {
        path: String,
        from: Option<Shown>,
        to: Option<Shown>,
    },
}

/// A value with its secrets masked. Compared as text, so that alike differences are grouped.
#[derive(Clone, Debug)]
pub struct Shown {
    pub text: String,
    pub node: Node,
}

impl PartialEq for Shown {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Shown {}

impl PartialOrd for Shown {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Shown {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.text.cmp(&other.text)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mark {
    Removal,
    Downgrade,
    Major,
}

impl ChangeKind {
    /// For values that cannot be secret.
    pub fn setting(path: &str, from: Option<Node>, to: Option<Node>) -> Self {
        let [from, to] = [from, to].map(|node| node.map(|node| Shown { text: inline(&node), node }));
        Self::Setting { path: path.to_owned(), from, to }
    }

    pub fn marks(&self) -> Vec<Mark> {
        match self {
            Self::ClusterRemoved | Self::AddonRemoved { .. } => vec![Mark::Removal],
            Self::Setting { path, to: None, .. } if view::names_an_installed_thing(path) => {
                vec![Mark::Removal]
            }
            Self::Version { from, to, .. } => {
                let Some((from, to)) = version_in(from).zip(version_in(to)) else { return Vec::new() };
                let marks = [
                    (to.cmp_precedence(&from).is_lt(), Mark::Downgrade),
                    (to.major != from.major, Mark::Major),
                ];
                marks.into_iter().filter(|(applies, _)| *applies).map(|(_, mark)| mark).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// One cluster's differences, each with the place that sets the new value.
#[derive(Default)]
pub struct ClusterDiff {
    pub differences: Vec<(Difference, Span)>,
    pub destructive: Vec<Destructive>,
    /// If the output stays as it is, these edits may be the reason.
    pub ineffective: Vec<(IneffectiveEdit, Reason)>,
}

/// A resolved cluster, and the fleet that it is of.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub fleet: &'a Fleet<'a>,
    pub resolved: &'a Resolved<'a>,
}

impl ClusterDiff {
    pub fn whole(kind: ChangeKind) -> Self {
        Self { differences: vec![(Difference { addon: None, kind }, Span::GENERATED)], ..Self::default() }
    }

    /// For a cluster that had no stack before.
    pub fn first_output(new: &Resolved<'_>) -> Self {
        let mut diff = Self::whole(ChangeKind::ClusterAdded);
        for addon in &new.addons {
            diff.add(
                Some(addon),
                ChangeKind::AddonAdded { version: addon.version().map(|version| version.value.clone()) },
                addon.name.span,
            );
        }
        diff
    }

    /// Only what shows in the output counts. With `is_one_cluster` false, the names that must differ
    /// between two clusters are left out.
    pub fn between(old: Side<'_>, new: Side<'_>, is_one_cluster: bool) -> Self {
        let mut diff = Self::default();
        diff.add_settings(
            None,
            &view::of_cluster(old, is_one_cluster),
            &view::of_cluster(new, is_one_cluster),
        );
        if is_one_cluster && let Some((old, new)) = view::of_secret(old).zip(view::of_secret(new)) {
            diff.add_settings(None, &old, &new);
        }
        let position = |side: Side<'_>, addon: &Addon| {
            side.resolved.addons.iter().position(|other| other.name.value == addon.name.value)
        };
        let version = |addon: &Addon| addon.version().map(|version| version.value.clone());
        for addon in old.resolved.addons.iter().filter(|addon| position(new, addon).is_none()) {
            let state = new.resolved.states.iter().find(|state| state.name == addon.name.value);
            let kind = ChangeKind::AddonRemoved { version: version(addon), on_remove: addon.on_remove };
            diff.add(Some(addon), kind, state.map(|state| state.state.span()).unwrap_or_default());
        }
        for (at, addon) in new.resolved.addons.iter().enumerate() {
            let Some(earlier) = position(old, addon) else {
                diff.add(Some(addon), ChangeKind::AddonAdded { version: version(addon) }, addon.name.span);
                continue;
            };
            diff.add_versions(&old.resolved.addons[earlier], addon);
            diff.add_settings(
                Some(addon),
                &view::of_addon(old, earlier, is_one_cluster),
                &view::of_addon(new, at, is_one_cluster),
            );
        }
        let engine_changes = old.resolved.target.engine() != new.resolved.target.engine();
        diff.differences.retain(|(difference, _)| match &difference.kind {
            ChangeKind::Setting { path, from, to } => {
                !view::is_implied(path, from.is_some() && to.is_some(), engine_changes)
            }
            _ => true,
        });
        if let (Some(from), Some(to)) = (old.resolved.cluster.stack, new.resolved.cluster.stack)
            && *from != *to
            && !diff.differences.is_empty()
        {
            diff.add(None, ChangeKind::Stack { from: *from, to: *to }, to.span);
        }
        diff
    }

    fn add(&mut self, addon: Option<&Addon>, kind: ChangeKind, origin: Span) {
        self.differences
            .push((Difference { addon: addon.map(|addon| addon.name.value.clone()), kind }, origin));
    }

    fn add_versions(&mut self, old: &Addon, new: &Addon) {
        for release in &new.releases {
            let (earlier, to) =
                (old.releases.iter().find(|other| other.extra == release.extra), release.source.version());
            if let Some(from) =
                earlier.map(|earlier| earlier.source.version()).filter(|from| from.value != to.value)
            {
                self.add(
                    Some(new),
                    ChangeKind::Version {
                        extra: release.extra.clone(),
                        from: from.value.clone(),
                        to: to.value.clone(),
                    },
                    to.span,
                );
            }
        }
    }

    /// Adds the keys that are still set but that a new chart version does not know.
    ///
    /// This is how upgrades break: Helm ignores the key, and the setting is silently lost.
    fn add_forgotten_keys(
        &mut self,
        old: &Resolved<'_>,
        new: &Resolved<'_>,
        before: &Charts<'_>,
        after: &Charts<'_>,
        report: &mut Report,
    ) {
        for addon in &new.addons {
            let Some(old_addon) = old.addon(&addon.name) else { continue };
            for release in &addon.releases {
                let Some(earlier) = old_addon.releases.iter().find(|other| other.extra == release.extra)
                else {
                    continue;
                };
                if earlier.upstream().key() == release.upstream().key() {
                    continue;
                }
                let unknown_before = [before, after]
                    .into_iter()
                    .find_map(|charts| charts.unknown_keys(earlier, &release.values).ok()?);
                let unknown_now = report.check(after.unknown_keys(release, &release.values)).flatten();
                for key in unknown_now.unwrap_or_default() {
                    if unknown_before.as_ref().is_some_and(|unknown| unknown.contains(&key)) {
                        continue;
                    }
                    let (path, place) = key;
                    let forgotten = ChangeKind::Forgotten {
                        path,
                        version: release.source.version().value.clone(),
                        place: place.to_string(),
                        was_known: unknown_before.is_some(),
                    };
                    self.add(Some(addon), forgotten, place);
                }
            }
        }
    }

    fn add_settings(&mut self, addon: Option<&Addon>, old: &Node, new: &Node) {
        tree::compare(old, new, &mut |path, from, to| {
            let origin = to.as_ref().map(|to| to.node.span).unwrap_or_default();
            self.add(addon, ChangeKind::Setting { path, from, to }, origin);
        });
    }
}

pub struct ChangeGroup {
    /// In the first of the clusters.
    pub origin: Span,
    pub clusters: Vec<Text>,
}

#[derive(Default)]
pub struct FleetDiff {
    pub groups: BTreeMap<Difference, ChangeGroup>,
    pub destructive: BTreeMap<Destructive, Vec<Text>>,
    /// If no cluster changes, these are the edits without effect, each with the reason on its first cluster.
    pub ineffective: BTreeMap<IneffectiveEdit, (Reason, Vec<Text>)>,
    /// Those that differ, in the order in which they were added.
    pub clusters: Vec<Text>,
}

impl FleetDiff {
    pub fn add(&mut self, cluster: &str, diff: ClusterDiff) {
        if !diff.differences.is_empty() {
            self.clusters.push(cluster.into());
        }
        for (difference, origin) in diff.differences {
            self.groups
                .entry(difference)
                .or_insert(ChangeGroup { origin, clusters: Vec::new() })
                .clusters
                .push(cluster.into());
        }
        for (edit, reason) in diff.ineffective {
            let (_, clusters) = self.ineffective.entry(edit).or_insert((reason, Vec::new()));
            clusters.push(cluster.into());
        }
        for change in diff.destructive {
            self.destructive.entry(change).or_default().push(cluster.into());
        }
    }

    /// `other` is about other clusters.
    pub fn append(&mut self, other: FleetDiff) {
        self.clusters.extend(other.clusters);
        for (difference, ChangeGroup { origin, clusters }) in other.groups {
            self.groups
                .entry(difference)
                .or_insert(ChangeGroup { origin, clusters: Vec::new() })
                .clusters
                .extend(clusters);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.clusters.is_empty()
    }
}
