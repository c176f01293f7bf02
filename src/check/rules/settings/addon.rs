//! This module lists what a layer sets for one addon.

use std::sync::Arc;

use super::{Extent, Setting, Walk, joined, reads_of};
use crate::check::rules::patches::{self, Effect, PatchKind};
use crate::diagnostic::{Report, Span};
use crate::fleet::{AddonSpec, PathStep, Record, addon_name};
use crate::yaml::{Entry, Node, Text};

/// A file that may not set one of these keys of an addon may not set it for an extra chart either.
const COUNTED_FOR_ADDON: [&str; 8] =
    ["repoUrl", "chart", "version", "path", "patches", "helmRelease", "source", "flux"];

impl Walk<'_> {
    /// Adds what an addon's entry, a variant or an extra chart sets.
    pub(super) fn addon(&mut self, addon: &[Text], spec: &AddonSpec) {
        for entry in spec.written.entries().iter().filter(|entry| !entry.value.is_blank()) {
            if let Some(key) = AddonSpec::canonical(&entry.key) {
                self.addon_key(addon, spec, key, entry);
            }
        }
    }

    fn addon_key(&mut self, addon: &[Text], spec: &AddonSpec, key: &str, entry: &Entry) {
        let path = joined(addon, &[key]);
        let values = joined(addon, &["values"]);
        let Entry { key_span: place, value, .. } = entry;
        match key {
            "when" | "fromEveryAddon" => {}
            "values" | "without" => self.entries(&values, value, true),
            "valuesFiles" => {
                for file in &spec.values_files {
                    self.file_named_at = file.span;
                    let contents = self.fleet.values_file(file, &mut Report::default());
                    self.entries(&values, &contents.unwrap_or_default(), true);
                }
                self.file_named_at = Span::GENERATED;
            }
            "valuesFromFiles" => {
                for file in &spec.values_from_files.0 {
                    // A list is one setting, whichever of its items is set.
                    let keys = file.path.iter().map_while(|step| match step {
                        PathStep::Key(key) => Some(key.as_str()),
                        PathStep::Position(_) => None,
                    });
                    self.add(
                        joined(&values, &Vec::from_iter(keys)),
                        file.key.span,
                        Extent::Replacement,
                        Vec::new(),
                    );
                }
            }
            "variants" => {
                for variant in &spec.variants {
                    self.when = variant.0.when.clone().map(Arc::from);
                    self.addon(addon, &variant.0);
                }
                self.when = None;
            }
            "extraCharts" if value.as_map().is_some() => self.extra_charts(addon, spec, value),
            "resources" => {
                self.tree(path.clone(), *place, value, false);
                self.resource_contents(&path, spec);
            }
            "requires" => self.leaf(path, *place, value),
            _ => self.tree(path, *place, value, false),
        }
        self.side_effects(addon, key, entry);
    }

    /// Adds the other paths that an addon's key reaches.
    fn side_effects(&mut self, addon: &[Text], key: &str, Entry { key_span: place, value, .. }: &Entry) {
        const CHART: &[&str] = &["repoUrl", "chart", "version", "path"];
        let reached: &[&str] = match key {
            "without" | "valuesFiles" | "valuesFromFiles" | "variants" if !value.is_null() => &[key],
            // A folder takes the place of the inherited chart.
            "path" => CHART,
            "kustomize" if value.get("path").is_some() => CHART,
            "flux" if value.get("source").is_some() => &["repoUrl"],
            _ => &[],
        };
        for key in reached {
            self.imply(joined(addon, &[key]), *place);
        }
        let patched: &[PatchKind] = match key {
            "application" => &[PatchKind::Application],
            "helmRelease" => &[PatchKind::HelmRelease],
            "kustomization" => &[PatchKind::Kustomization],
            "source" => &[PatchKind::ArgocdSource, PatchKind::FluxSource],
            _ => &[],
        };
        for kind in patched {
            self.patch(addon, *kind, value);
        }
    }

    /// Adds an addon's extra charts. Where those come from, and their patches, also count as the addon's own.
    fn extra_charts(&mut self, addon: &[Text], spec: &AddonSpec, written: &Node) {
        let path_of = |name: &str| joined(addon, &["extraCharts", addon_name(name).as_str()]);
        for entry in written.entries().iter().filter(|entry| entry.value.is_null()) {
            self.tree(path_of(&entry.key), entry.key_span, &entry.value, false);
        }
        for (name, chart) in spec.extra_charts() {
            let start = self.found.len();
            let path = path_of(name);
            self.addon(&path, chart);
            let mut of_addon = self.found[start..].to_vec();
            of_addon.retain(|setting| {
                setting.path.get(path.len()).is_some_and(|key| COUNTED_FOR_ADDON.contains(&key.as_str()))
            });
            for mut setting in of_addon {
                setting.path.drain(addon.len()..path.len());
                self.found.push(Setting { is_implied: true, ..setting });
            }
        }
    }

    /// Adds that each of `manifest`, `file` and `patch` can set any part of its resource.
    fn resource_contents(&mut self, resources: &[Text], spec: &AddonSpec) {
        let named = spec.resources.get().into_iter().flatten();
        for (name, resource) in named.filter_map(|(name, resource)| Some((name, resource.get()?))) {
            let files = resource
                .file
                .as_ref()
                .and_then(|file| self.fleet.manifest_files(file, &mut Report::default()));
            let reads: Vec<_> =
                files.iter().flatten().flat_map(|file| &file.documents).flat_map(reads_of).collect();
            let manifest = joined(resources, &[name.as_str(), "manifest"]);
            if let Some(file) = &resource.file {
                self.implied(|walk| walk.add(manifest.clone(), file.span, Extent::Everything, reads));
            }
            if let Some(replacement) = &resource.manifest {
                self.imply(manifest.clone(), replacement.0.span);
            }
            if let Some(patch) = resource.patch.get() {
                self.implied(|walk| walk.entries(&manifest, &patch.0, false));
            }
        }
    }

    fn patch(&mut self, addon: &[Text], kind: PatchKind, patch: &Node) {
        if let Some(place) = patches::computed_key(patch) {
            self.imply(addon.to_vec(), place);
        }
        for found in patches::overrides(kind, patch) {
            let path = [addon, found.path.as_slice()].concat();
            match &found.effect {
                Effect::Sets(node) => self.implied(|walk| walk.tree(path, found.place, node, false)),
                Effect::Hides | Effect::Underlies => self.imply(path, found.place),
            }
        }
    }
}
