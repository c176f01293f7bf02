//! This module tells which files a cluster's output was made from.

use std::collections::BTreeSet;

use crate::diagnostic::Report;
use crate::fleet::{AddonSpec, Engine, Fleet, LayerKind, RelPath};
use crate::resolve::{Addon, ChartSource, Resolved};

/// Returns the files that decide a cluster's output.
///
/// If two versions of a fleet give a cluster the same list, and those files have the same contents, the
/// cluster's output is the same. The built-in stacks are left out, since they cannot change.
pub fn files_read(fleet: &Fleet<'_>, resolved: &Resolved<'_>) -> BTreeSet<RelPath> {
    let mut layers = resolved.cluster.layers.clone();
    // These hold its pin, even where its revision has frozen the rest of them.
    layers.extend(&resolved.cluster.editable_overrides);
    // A profile that does not apply was still read to find that out.
    layers.extend(fleet.layers(LayerKind::Profile));
    if resolved.asked_other_layers {
        let shared = LayerKind::IN_FILES.into_iter().filter(|kind| *kind != LayerKind::Cluster);
        layers.extend(shared.flat_map(|kind| fleet.layers(kind)));
    }
    layers.retain(|layer| layer.kind != LayerKind::Builtin);
    let mut files: BTreeSet<RelPath> = layers.iter().map(|layer| RelPath::new(layer.path)).collect();

    let flux_config = fleet.settings.gitops.as_ref().and_then(|gitops| gitops.flux_config.as_ref());
    files.extend(flux_config.and_then(|written| fleet.locate(written).ok()));
    for addon in resolved.states.iter().filter(|addon| addon.state.is_on()) {
        for part in &addon.parts {
            add_named_files(fleet, part.spec, &mut files);
        }
    }

    for release in resolved.addons.iter().flat_map(|addon| &addon.releases) {
        if let ChartSource::Local(chart) = &release.source {
            files.extend(chart.files.iter().map(|(path, _)| chart.folder.join(path)));
        } else if resolved.target.engine() == Engine::Argocd {
            // The marker records the delete hooks that the lock knows of.
            files.extend(fleet.delete_hooks.files_for(fleet.files, &release.upstream().key()));
        }
    }
    for folder in resolved.addons.iter().filter_map(Addon::folder) {
        if let Some(local) = folder.source.local() {
            files.extend(local.files_read.iter().cloned());
        } else if let (Some(upstream), Engine::Argocd) = (folder.source.upstream(), resolved.target.engine())
        {
            files.extend(fleet.delete_hooks.files_for(fleet.files, &upstream.key()));
        }
    }
    files
}

/// Adds the files of values and of manifests that an addon's entry names.
pub(super) fn add_named_files(fleet: &Fleet<'_>, spec: &AddonSpec, files: &mut BTreeSet<RelPath>) {
    let of_values = spec.values_files.iter().chain(spec.values_from_files.0.iter().map(|value| &value.file));
    files.extend(of_values.filter_map(|written| fleet.locate(written).ok()));
    for written in spec.resources().filter_map(|resource| resource.file.as_ref()) {
        let manifests = fleet.manifest_files(written, &mut Report::default()).unwrap_or_default();
        files.extend(manifests.iter().map(|file| RelPath::new(file.path)));
    }
    for (_, chart) in spec.extra_charts() {
        add_named_files(fleet, chart, files);
    }
}
