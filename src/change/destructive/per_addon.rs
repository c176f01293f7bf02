//! Destructive changes to clusters without a file, and to those that get or lose one. All are judged
//! by a hub's placements, since the Secrets themselves are not known.

use std::collections::BTreeSet;

use super::{Destructive, changes};
use crate::fleet::Engine;
use crate::render::marker::{Installed, Marker};
use crate::resolve::per_addon::upgrade;
use crate::resolve::symbolic::has_placeholder;
use crate::yaml::Text;

/// A new class is compared with the minor before it: no commit comes when a Secret is relabelled.
pub fn between(old: &[Installed], new: &[Installed]) -> Vec<Destructive> {
    let [before, after] =
        [old, new].map(|all| all.iter().flat_map(|addon| &addon.classes).collect::<BTreeSet<_>>());
    let mut found = Vec::new();
    for class in after {
        let upgrades = before.iter().filter_map(|from| Some((upgrade(from, class)?, *from)));
        let (from, occasion) = if before.contains(class) {
            (class, "on clusters without a file".to_owned())
        } else if let Some(((earlier, later), from)) = upgrades.max() {
            (from, format!("on clusters without a file that go from {earlier} to {later}"))
        } else {
            continue;
        };
        for addon in old.iter().filter(|addon| addon.classes.contains(from)) {
            let (before, after) = (placements(old, from, addon), placements(new, class, addon));
            // Which of a class's placements a Secret gets is not known, so any change among them counts.
            let stays = after.clone().any(|other| is_alike(addon, other));
            for successor in
                after.filter(|successor| !stays || !before.clone().any(|other| is_alike(other, successor)))
            {
                found.extend(moves(addon, successor, &occasion));
            }
        }
    }
    found
}

/// `hub` has the placements from before the file.
pub fn file_added(hub: &[Installed], new: &Marker) -> Vec<Destructive> {
    hand_over(hub, new, |declared, discovered| {
        moves(discovered, declared, "if the cluster's Secret already gets the addon")
    })
}

/// `hub` has the placements from after the file. The Secret of a `connection` goes with it.
pub fn file_removed(old: &Marker, hub: &[Installed]) -> Vec<Destructive> {
    if old.header.connection.is_some() {
        return Vec::new();
    }
    hand_over(hub, old, |declared, discovered| {
        moves(declared, discovered, "if the cluster's Secret outlives its file")
    })
}

/// The Application keeps its name, so Argo CD prunes what the two ways place differently.
fn hand_over(
    hub: &[Installed],
    file: &Marker,
    compare: impl Fn(&Installed, &Installed) -> Vec<Destructive>,
) -> Vec<Destructive> {
    let Some(class) = &file.header.class else { return Vec::new() };
    let of_addon = |declared: &Installed| {
        let outcomes = placements(hub, class, declared)
            .map(|discovered| compare(declared, &with_facts_of(declared, discovered)));
        // The Secret most likely gets the placement that is nearest to its file's.
        outcomes.min_by_key(Vec::len).unwrap_or_default()
    };
    let found: BTreeSet<_> = file.addons.iter().flat_map(of_addon).collect();
    found.into_iter().collect()
}

/// A name that is read from the Secret is taken to be the one that the file gives.
fn with_facts_of(declared: &Installed, discovered: &Installed) -> Installed {
    let settle = |name: &mut Text, given: &Text| {
        if has_placeholder(name) {
            name.clone_from(given);
        }
    };
    let mut settled = discovered.clone();
    settle(&mut settled.namespace, &declared.namespace);
    for release in &mut settled.releases {
        if let Some(given) = declared.releases.iter().find(|given| given.extra == release.extra) {
            settle(&mut release.name, &given.name);
            settle(&mut release.namespace, &given.namespace);
        }
    }
    settled
}

fn placements<'a>(
    all: &'a [Installed],
    class: &'a Text,
    addon: &'a Installed,
) -> impl Iterator<Item = &'a Installed> + Clone {
    all.iter().filter(move |other| other.name == addon.name && other.classes.contains(class))
}

fn is_alike(one: &Installed, other: &Installed) -> bool {
    (&one.namespace, &one.releases) == (&other.namespace, &other.releases)
}

fn moves(old: &Installed, new: &Installed, occasion: &str) -> Vec<Destructive> {
    let mut found = Vec::new();
    changes(Engine::Argocd, old, new, &mut |reason| {
        found.push(Destructive { addon: Some(old.name.clone()), reason: format!("{reason}, {occasion}") });
    });
    found
}
