//! This module finds what differs between two resolved clusters, and groups equal differences over a fleet.

mod first_pin;
mod fleets;
mod ineffective;
pub mod objects;
mod per_addon;
mod placement;
mod same_output;
mod shown;
mod tree;
mod view;
pub mod waiting;

use std::collections::{BTreeMap, BTreeSet};

pub use fleets::{
    Purpose, Shortcut, broken_before, fleets, fleets_by_shortcut, fleets_for, warn_of_broken_rules,
};
pub use ineffective::IneffectiveEdit;
use objects::ObjectDiff;
pub use placement::Placement;
pub use same_output::is_same_output;
use serde::Serialize;
pub use shown::Shown;

use crate::change::destructive::Destructive;
use crate::check::charts::Charts;
use crate::diagnostic::{Report, Span};
use crate::fleet::{Fleet, StackId};
use crate::render::{
    self,
    marker::{Fate, Installed, Marker},
};
use crate::resolve::ineffective::Reason;
use crate::resolve::reference::version_in;
use crate::resolve::{Addon, Resolved};
use crate::yaml::{Node, Text};

/// A `Difference` is one change to an addon or a cluster. It names no cluster, so that equal ones can be
/// grouped.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Difference {
    /// This names the addon, and is `None` for a change to the cluster as a whole.
    pub addon: Option<Text>,
    pub kind: ChangeKind,
}

/// A `ChangeKind` says what changes, with the old and the new value where there are any.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeKind {
    ClusterAdded,
    ClusterRemoved,
    /// The cluster had errors before, so nothing is known of what changes.
    ClusterMended,
    /// The output differs, but the sources of the earlier output are not at hand to say how.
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
        fate: Fate,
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
    /// The output records other delete hooks for an addon whose settings stay. `None` stands for unknown ones.
    DeleteHooks {
        from: Option<Vec<Text>>,
        to: Option<Vec<Text>>,
    },
    Setting {
        path: String,
        from: Option<Shown>,
        to: Option<Shown>,
    },
}

/// A `Mark` flags a change that a reviewer should look at twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mark {
    Removal,
    Downgrade,
    Major,
}

impl ChangeKind {
    /// Builds the change of a setting without masking it, so the values must be ones that cannot be secret.
    pub fn setting(path: &str, from: Option<Node>, to: Option<Node>) -> Self {
        Self::Setting { path: path.to_owned(), from: from.map(Shown::new), to: to.map(Shown::new) }
    }

    /// Returns whether this change surely alters the output, and cannot make an engine delete or reinstall anything.
    ///
    /// Knowing either for certain means rendering both sides, so the common changes of values and versions
    /// are settled here.
    fn is_routine(&self) -> bool {
        match self {
            Self::Setting { path, .. } => path.starts_with("values."),
            _ => matches!(self, Self::Version { .. } | Self::Stack { .. }),
        }
    }

    pub fn marks(&self) -> Vec<Mark> {
        match self {
            Self::ClusterRemoved | Self::AddonRemoved { .. } => vec![Mark::Removal],
            Self::Setting { path, to: None, .. } if view::names_an_installed_thing(path) => {
                vec![Mark::Removal]
            }
            Self::Version { from, to, .. } => {
                let Some((from, to)) = version_in(from).zip(version_in(to)) else { return Vec::new() };
                let mut marks = Vec::new();
                if to.cmp_precedence(&from).is_lt() {
                    marks.push(Mark::Downgrade);
                }
                if to.major != from.major {
                    marks.push(Mark::Major);
                }
                marks
            }
            _ => Vec::new(),
        }
    }
}

/// A `ClusterDiff` holds one cluster's differences, each with the place that sets the new value.
#[derive(Default)]
pub struct ClusterDiff {
    pub differences: Vec<(Difference, Span)>,
    pub destructive: Vec<Destructive>,
    /// If the output stays as it is, these edits may be the reason.
    pub ineffective: Vec<(IneffectiveEdit, Reason)>,
}

/// A `Side` is one side of a comparison: a resolved cluster and its fleet.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub fleet: &'a Fleet<'a>,
    pub resolved: &'a Resolved<'a>,
}

impl ClusterDiff {
    /// Builds a diff whose only difference concerns the whole cluster.
    pub fn whole(kind: ChangeKind) -> Self {
        Self { differences: vec![(Difference { addon: None, kind }, Span::GENERATED)], ..Self::default() }
    }

    /// Builds the diff of a cluster that had no output before, so that each of its addons is added.
    pub fn first_output(new: &Resolved<'_>) -> Self {
        let mut diff = Self::whole(ChangeKind::ClusterAdded);
        for addon in &new.addons {
            diff.add_new_addon(addon);
        }
        diff
    }

    /// Compares two sides. Only what shows in the output counts.
    ///
    /// With `is_one_cluster` false, the names that must differ between two clusters are left out.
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
        diff.add_removed_addons(old, new.resolved);
        diff.add_new_and_changed_addons(old, new, is_one_cluster);
        diff.drop_implied(old.resolved.target.engine() != new.resolved.target.engine());
        if let (Some(from), Some(to)) = (old.resolved.cluster.stack, new.resolved.cluster.stack)
            && *from != *to
            && !diff.differences.is_empty()
        {
            diff.add(None, ChangeKind::Stack { from: *from, to: *to }, to.span);
        }
        diff
    }

    /// Corrects the fate of the removed addons that have delete hooks in the deployed output.
    fn note_delete_hooks(&mut self, deployed: &Marker) {
        for (difference, _) in &mut self.differences {
            let addon = difference.addon.as_ref().and_then(|name| deployed.addon(name));
            if let ChangeKind::AddonRemoved { fate, .. } = &mut difference.kind
                && addon.is_some_and(Installed::has_delete_hooks)
            {
                *fate = Fate::RunsDeleteHooks;
            }
        }
    }

    fn add_removed_addons(&mut self, old: Side<'_>, new: &Resolved<'_>) {
        for (index, addon) in old.resolved.addons.iter().enumerate() {
            if new.addon(&addon.name).is_some() {
                continue;
            }
            let fate = render::fate(old.fleet, old.resolved, index);
            let state = new.states.iter().find(|state| state.name == addon.name.value);
            let kind = ChangeKind::AddonRemoved { version: version_of(addon), fate };
            self.add(Some(addon), kind, state.map(|state| state.state.span()).unwrap_or_default());
        }
    }

    fn add_new_and_changed_addons(&mut self, old: Side<'_>, new: Side<'_>, is_one_cluster: bool) {
        let old_addons = &old.resolved.addons;
        for (new_index, addon) in new.resolved.addons.iter().enumerate() {
            let Some(old_index) = old_addons.iter().position(|other| other.name.value == addon.name.value)
            else {
                self.add_new_addon(addon);
                continue;
            };
            self.add_versions(&old_addons[old_index], addon);
            self.add_settings(
                Some(addon),
                &view::of_addon(old, old_index, is_one_cluster),
                &view::of_addon(new, new_index, is_one_cluster),
            );
        }
    }

    fn add_new_addon(&mut self, addon: &Addon) {
        self.add(Some(addon), ChangeKind::AddonAdded { version: version_of(addon) }, addon.name.span);
    }

    /// Drops the differences that only repeat another.
    fn drop_implied(&mut self, engine_changes: bool) {
        self.differences.retain(|(difference, _)| match &difference.kind {
            ChangeKind::Setting { path, from, to } => {
                !view::is_implied(path, from.is_some() && to.is_some(), engine_changes)
            }
            _ => true,
        });
    }

    fn add(&mut self, addon: Option<&Addon>, kind: ChangeKind, origin: Span) {
        self.differences
            .push((Difference { addon: addon.map(|addon| addon.name.value.clone()), kind }, origin));
    }

    fn add_versions(&mut self, old: &Addon, new: &Addon) {
        if old.folder().or(new.folder()).is_some()
            && let (Some(from), Some(to)) = (old.version(), new.version())
            && from.value != to.value
        {
            let kind = ChangeKind::Version { extra: None, from: from.value.clone(), to: to.value.clone() };
            self.add(Some(new), kind, to.span);
        }
        for release in &new.releases {
            let Some(earlier) = old.releases.iter().find(|other| other.extra == release.extra) else {
                continue;
            };
            let from = earlier.source.version();
            let to = release.source.version();
            if from.value != to.value {
                let kind = ChangeKind::Version {
                    extra: release.extra.clone(),
                    from: from.value.clone(),
                    to: to.value.clone(),
                };
                self.add(Some(new), kind, to.span);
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

fn version_of(addon: &Addon) -> Option<Text> {
    addon.version().map(|version| version.value.clone())
}

/// A `ChangeGroup` lists the clusters that share one difference.
pub struct ChangeGroup {
    /// This place sets the new value for the first of the clusters.
    pub origin: Span,
    pub clusters: Vec<Text>,
}

/// A `FleetDiff` holds the differences of many clusters, each listed once with the clusters that have it.
#[derive(Default)]
pub struct FleetDiff {
    pub groups: BTreeMap<Difference, ChangeGroup>,
    pub destructive: BTreeMap<Destructive, Vec<Text>>,
    /// If no cluster changes, these are the edits without effect, each with the reason on its first cluster.
    pub ineffective: BTreeMap<IneffectiveEdit, (Reason, Vec<Text>)>,
    /// These clusters differ. They are in the order in which they were added.
    pub clusters: Vec<Text>,
    /// These are all the clusters that `stackgen diff` compared, whether or not they differ.
    pub compared: Vec<Placement>,
    /// This is `None` unless the clusters' objects were compared too.
    pub objects: Option<ObjectDiff>,
    /// Under `promoteOverrides`, these differences come only once the change has been promoted.
    pub waiting: Option<Box<FleetDiff>>,
}

impl FleetDiff {
    pub fn add(&mut self, cluster: &str, diff: ClusterDiff) {
        if !diff.differences.is_empty() {
            self.clusters.push(cluster.into());
        }
        for (difference, origin) in diff.differences {
            self.group(difference, origin).clusters.push(cluster.into());
        }
        for (edit, reason) in diff.ineffective {
            let (_, clusters) = self.ineffective.entry(edit).or_insert((reason, Vec::new()));
            clusters.push(cluster.into());
        }
        for change in diff.destructive {
            self.destructive.entry(change).or_default().push(cluster.into());
        }
    }

    /// Adds the differences of `other`, which must be about other clusters.
    pub fn append(&mut self, other: FleetDiff) {
        self.clusters.extend(other.clusters);
        for (difference, ChangeGroup { origin, clusters }) in other.groups {
            self.group(difference, origin).clusters.extend(clusters);
        }
    }

    /// Keeps a difference only for the clusters that `keep` chooses.
    pub fn retain(&mut self, keep: impl Fn(&Difference, &Text) -> bool) {
        for (difference, group) in &mut self.groups {
            group.clusters.retain(|cluster| keep(difference, cluster));
        }
        self.groups.retain(|_, group| !group.clusters.is_empty());
        let left: BTreeSet<&Text> = self.groups.values().flat_map(|group| &group.clusters).collect();
        self.clusters.retain(|cluster| left.contains(cluster));
        for clusters in self.destructive.values_mut() {
            clusters.retain(|cluster| left.contains(cluster));
        }
        self.destructive.retain(|_, clusters| !clusters.is_empty());
    }

    /// Returns the group of a difference, which is created with `origin` if it is the first of its kind.
    fn group(&mut self, difference: Difference, origin: Span) -> &mut ChangeGroup {
        self.groups.entry(difference).or_insert(ChangeGroup { origin, clusters: Vec::new() })
    }

    pub fn is_empty(&self) -> bool {
        self.clusters.is_empty()
    }
}
