//! The changes at which an engine would delete or reinstall something.

pub mod per_addon;

use serde::Serialize;

use crate::fleet::{Engine, OnRemove};
use crate::render::marker::{Header, Installed, InstalledRelease, Marker};
use crate::yaml::Text;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Destructive {
    /// `None` for a change to the whole cluster.
    pub addon: Option<Text>,
    pub reason: String,
}

/// `new` is `None` for a cluster that is gone. What counts is the `onRemove` of `old`, since that is
/// what the live objects carry.
pub fn between(old: &Marker, new: Option<&Marker>) -> Vec<Destructive> {
    if let Some(new) = new.filter(|new| new.header.engine != old.header.engine && !old.addons.is_empty()) {
        let reason = format!("the engine changes from {} to {}", old.header.engine, new.header.engine);
        return vec![Destructive { addon: None, reason }];
    }
    let mut found = new.map(|new| per_addon::between(&old.addons, &new.addons)).unwrap_or_default();
    for addon in old.addons.iter().filter(|addon| addon.classes.is_empty()) {
        let mut note = |reason: String| found.push(Destructive { addon: Some(addon.name.clone()), reason });
        let deletes = addon.on_remove == OnRemove::Delete;
        match (new, new.and_then(|new| new.addon(&addon.name))) {
            (Some(new), Some(successor)) => {
                if deletes {
                    moves(old, new, addon, successor, &mut note);
                }
                changes(old.header.engine, addon, successor, &mut note);
            }
            (Some(_), None) if deletes => note("it is removed, under `onRemove: delete`".to_owned()),
            (None, _) if deletes => {
                note("its cluster is removed or renamed, under `onRemove: delete`".to_owned())
            }
            _ => {}
        }
    }
    found.extend(new.into_iter().flat_map(|new| contested_releases(old, new)));
    found.extend(new.and_then(|new| reconnection(&old.header, &new.header)));
    found.sort();
    found.dedup();
    found
}

/// With another connection, a hub installs everything afresh on whichever cluster that leads to.
fn reconnection(old: &Header, new: &Header) -> Option<Destructive> {
    let reason = match (old.engine, old.connection.as_ref()?, &new.connection) {
        (Engine::Argocd, from, Some(to)) => change("the server", from, to)?,
        (Engine::Flux, from, Some(to)) => change("the `kubeConfig`", from, to)?,
        (Engine::Argocd, _, None) => {
            "the `connection` is removed, so Argo CD deletes the cluster's Secret".to_owned()
        }
        (Engine::Flux, _, None) => {
            "the `kubeConfig` is removed, so the hub would install the addons on itself".to_owned()
        }
    };
    Some(Destructive { addon: None, reason })
}

/// Flux keeps a removed HelmRelease alive. Another one for the same release would fight it.
fn contested_releases(old: &Marker, new: &Marker) -> Vec<Destructive> {
    fn owners(marker: &Marker) -> impl Iterator<Item = (&Installed, (&Text, &Text), &Text)> {
        let releases =
            marker.addons.iter().flat_map(|addon| addon.releases.iter().map(move |release| (addon, release)));
        releases.filter_map(|(addon, release)| {
            Some((addon, (&release.namespace, &release.name), &release.flux.as_ref()?.helm_release))
        })
    }
    let contested = owners(old).filter_map(|(addon, release, from)| {
        let (_, _, to) = owners(new).find(|(_, other, _)| *other == release)?;
        Some(Destructive { addon: Some(addon.name.clone()), reason: change("the HelmRelease", from, to)? })
    });
    contested.collect()
}

fn change(what: &str, old: &str, new: &str) -> Option<String> {
    (old != new).then(|| format!("{what} changes from {old} to {new}"))
}

/// The engine deletes the old owner of the addon's objects, which matters only if that takes them along.
fn moves(
    old: &Marker,
    new: &Marker,
    addon: &Installed,
    successor: &Installed,
    note: &mut impl FnMut(String),
) {
    let text = |name: &Option<Text>| name.clone().unwrap_or("the default".into());
    let found = [
        change("the output directory", &old.header.directory, &new.header.directory),
        change("the engine's namespace", &old.header.namespace, &new.header.namespace),
        change(
            "the layout",
            old.header.layout.unwrap_or_default().word(),
            new.header.layout.unwrap_or_default().word(),
        ),
        change("the hub", &text(&old.header.hub), &text(&new.header.hub)),
        change("the destination", &text(&addon.destination), &text(&successor.destination)),
        change("the Application's name", &text(&addon.application), &text(&successor.application)),
    ];
    found.into_iter().flatten().for_each(|reason| note(format!("{reason}, under `onRemove: delete`")));
}

fn changes(engine: Engine, old: &Installed, new: &Installed, note: &mut impl FnMut(String)) {
    if let Some(reason) = change("the namespace", &old.namespace, &new.namespace) {
        return note(reason);
    }
    let deletes = old.on_remove == OnRemove::Delete;
    for release in &old.releases {
        let is_same = |other: &&InstalledRelease| {
            (&other.name, &other.namespace, &other.flux) == (&release.name, &release.namespace, &release.flux)
        };
        let successor = new
            .releases
            .iter()
            .find(is_same)
            .or_else(|| new.releases.iter().find(|other| other.extra == release.extra));
        match successor {
            Some(successor) => release_changes(release, successor).for_each(&mut *note),
            // A chart's objects cannot be annotated, so Argo CD prunes them whatever `onRemove` says.
            None if engine == Engine::Argocd => {
                note(format!("the release {} leaves the Application, so Argo CD prunes it", release.name))
            }
            None if deletes => {
                note(format!("the release {} is removed, under `onRemove: delete`", release.name))
            }
            None => {}
        }
    }
    for object in old.resources.iter().filter(|object| deletes && !object.id.is_namespace()) {
        match new.resources.iter().find(|other| other.id == object.id) {
            None => note(format!("the {} is removed or renamed, under `onRemove: delete`", object.id)),
            Some(other) if other.phase != object.phase && engine == Engine::Flux => {
                note(format!("the {} moves to another Kustomization, under `onRemove: delete`", object.id));
            }
            Some(_) => {}
        }
    }
}

fn release_changes(old: &InstalledRelease, new: &InstalledRelease) -> impl Iterator<Item = String> {
    let of_flux = old.flux.as_ref().zip(new.flux.as_ref()).map(|(old, new)| {
        [
            change("the chart's name", &old.chart, &new.chart),
            change("the storage namespace", &old.storage_namespace, &new.storage_namespace),
            // Even if the old one is kept, two HelmReleases would then fight over one release.
            change("the HelmRelease", &old.helm_release, &new.helm_release),
        ]
    });
    let common = [
        change("the release name", &old.name, &new.name),
        change("the namespace", &old.namespace, &new.namespace),
    ];
    common.into_iter().chain(of_flux.into_iter().flatten()).flatten()
}
