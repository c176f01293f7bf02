//! Finds overrides and profiles that reach no cluster.

use std::collections::{HashMap, HashSet};

use crate::diagnostic::{Code, Diagnostic, Report, Span};
use crate::fleet::{AddonEntry, AddonSpec, Fleet, Layer, LayerKind, Minor};
use crate::resolve::{Cluster, Resolved, known};

/// What the fleet's clusters were seen to use.
#[derive(Default)]
pub struct Reach<'f> {
    /// The clusters of each layer, by its path.
    clusters: HashMap<&'static str, Vec<&'f str>>,
    /// The entries and variants that apply to some enabled addon.
    entries: HashSet<Span>,
    /// The layers of clusters that could not be resolved, where anything might be in use.
    uncertain: HashSet<&'static str>,
    enabled: HashSet<crate::yaml::Text>,
}

impl<'f> Reach<'f> {
    pub fn add(&mut self, cluster: &Cluster<'f>, resolved: Option<&Resolved<'f>>) {
        for layer in &cluster.layers {
            self.clusters.entry(layer.path).or_default().push(cluster.name);
        }
        let is_faulty = |layer: &&Layer| layer.spec.addons.entries().any(|entry| entry.is_faulty);
        match resolved.filter(|_| !cluster.layers.iter().any(is_faulty)) {
            None => self.uncertain.extend(cluster.layers.iter().map(|layer| layer.path)),
            Some(resolved) => self.add_entries(resolved),
        }
    }

    /// For clusters without a file, which have no names to list.
    pub fn add_discovered(&mut self, resolved: &Resolved<'f>) {
        for layer in &resolved.cluster.layers {
            self.clusters.entry(layer.path).or_default();
        }
        self.add_entries(resolved);
    }

    fn add_entries(&mut self, resolved: &Resolved<'f>) {
        for addon in resolved.states.iter().filter(|addon| addon.state.is_on()) {
            self.entries.extend(addon.parts.iter().map(|part| part.spec.written.span));
            self.enabled.insert(addon.name.clone());
        }
    }

    pub fn clusters_of(&self, layer: &Layer) -> &[&'f str] {
        self.clusters.get(layer.path).map_or(&[], Vec::as_slice)
    }

    pub fn check(&self, fleet: &Fleet<'_>, report: &mut Report) {
        for layer in LayerKind::IN_FILES.into_iter().flat_map(|kind| fleet.layers(kind)) {
            if !self.clusters.contains_key(layer.path) {
                report.extend(unused_layer(fleet, layer));
            } else if !self.uncertain.contains(layer.path) {
                let every = layer.spec.addons.every.iter().map(|entry| ("*", entry.as_ref()));
                for (name, entry) in
                    every.chain(layer.spec.addons.named.iter().map(|(name, entry)| (name.as_str(), entry)))
                {
                    self.check_entry(layer, name, entry, report);
                }
            }
        }
    }

    fn check_entry(&self, layer: &Layer, name: &str, entry: &AddonEntry, report: &mut Report) {
        let is_used = |spec: &AddonSpec| self.entries.contains(&spec.written.span);
        let overrides = |spec: &AddonSpec| {
            spec.written
                .entries()
                .iter()
                .any(|key| !matches!(key.key.as_str(), "enabled" | "aliases" | "when"))
        };
        // A stack is also a catalogue of addons to opt in to, and under promotion its users may still run a revision.
        let is_on_offer = layer.kind.is_stack()
            && (known::introduces(layer, entry)
                || entry.spec.enabled.is_some()
                || self.enabled.contains(name)
                || !self.uncertain.is_empty());
        if !is_used(&entry.spec) {
            if overrides(&entry.spec) && !is_on_offer {
                report.push(
                    unreached(format!("these settings reach no cluster: `{name}` is enabled on none that reads this file"), entry.name_span)
                        .help("add `enabled: true` where it should run, or remove them"),
                );
            }
            return;
        }
        for variant in entry
            .spec
            .with_variants()
            .skip(1)
            .filter(|variant| !is_used(variant) && overrides(variant) && !layer.kind.is_stack())
        {
            // One that waits for a version is meant to lie idle for a while.
            if variant
                .when
                .iter()
                .flat_map(|when| when.parts())
                .all(|when| when.version.is_none() && when.kubernetes.is_none())
            {
                let message = format!("this variant of `{name}` reaches no cluster");
                report.push(unreached(message, variant.written.span).help("check its `when`, or remove it"));
            }
        }
    }
}

fn unreached(message: String, span: Span) -> Diagnostic {
    Diagnostic::new(Code::Unreached, message).at(span)
}

fn unused_layer(fleet: &Fleet<'_>, layer: &Layer) -> Option<Diagnostic> {
    let key = |key: &str| Some(layer.spec.written.as_map()?.entry(key)?.key_span);
    let (noun, name) = (layer.kind.noun(), &layer.name);
    let is_extending = |other: &Layer| other.spec.extends.iter().any(|parent| parent.value == name);
    let (span, help) = match layer.kind {
        LayerKind::Profile => (
            key("when").or(key("extends"))?,
            "check its `when` against the clusters' labels and facts, or remove it".to_owned(),
        ),
        LayerKind::Environment | LayerKind::Tenant => {
            (key("addons")?, format!("set `{noun}: {name}` in a cluster's file, or remove this one"))
        }
        LayerKind::Stack
            if Minor::parse(name).is_none() && !fleet.layers(LayerKind::Stack).any(is_extending) =>
        {
            (key("addons")?, format!("add `{name}` to a stack's `extends`, or remove this file"))
        }
        _ => return None,
    };
    Some(unreached(format!("the {noun} `{name}` reaches no cluster"), span).help(help))
}
