//! This module holds what an output tree must do for Flux beyond holding the rendered files.

use std::collections::BTreeSet;

use crate::diagnostic::{Code, Diagnostic, Report};
use crate::fleet::{Engine, Files, OnRemove, RelPath};
use crate::render::marker::{Installed, InstalledRelease, Marker};
use crate::render::{SOURCE_IGNORE, is_dropped_by_flux};

const INDEX: &str = "kustomization.yaml";

/// Returns the files of local charts that leave the output while their HelmReleases stay. Flux goes on
/// building those from the repository, so the files stay too, until the chart returns or someone deletes them.
pub fn kept_chart_files(old: &Marker, new: &Marker, files: &dyn Files) -> Vec<RelPath> {
    if old.header.engine != Engine::Flux || new.header.engine != Engine::Flux {
        return Vec::new();
    }
    let directory = RelPath::new(&new.header.directory);
    let mut kept = Vec::new();
    let mut ignore_files = BTreeSet::new();
    for file in &old.files {
        let Some((addon, extra)) = chart_of(file) else { continue };
        if is_left_installed(old, new, addon, extra) && files.is_file(&directory.join(file)) {
            kept.push(file.clone());
            if is_dropped_by_flux(file) {
                ignore_files.insert(RelPath::new(addon).join(SOURCE_IGNORE));
            }
        }
    }
    ignore_files.retain(|file| old.files.contains(file) && !new.files.contains(file));
    kept.extend(ignore_files);
    kept
}

/// Returns the addon and the extra chart whose local chart a file of the output belongs to.
fn chart_of(file: &RelPath) -> Option<(&str, Option<&str>)> {
    let mut parts = file.parts();
    let addon = parts.next()?;
    match parts.next()? {
        "local-chart" => Some((addon, None)),
        "extra-charts" => Some((addon, Some(parts.next()?))),
        _ => None,
    }
}

fn is_left_installed(old: &Marker, new: &Marker, addon: &str, extra: Option<&str>) -> bool {
    if find_release(new, addon, extra).is_some() {
        return false;
    }
    // Files without a release are those of a chart that left earlier.
    let Some((addon, release)) = find_release(old, addon, extra) else { return true };
    let is_taken_over = new.addons.iter().flat_map(|addon| &addon.releases).any(|other| {
        other.flux.as_ref().zip(release.flux.as_ref()).is_some_and(|(a, b)| a.helm_release == b.helm_release)
    });
    addon.on_remove == OnRemove::Keep && !is_taken_over
}

fn find_release<'m>(
    marker: &'m Marker,
    addon: &str,
    extra: Option<&str>,
) -> Option<(&'m Installed, &'m InstalledRelease)> {
    let addon = marker.addon(addon)?;
    Some((addon, addon.releases.iter().find(|release| release.extra.as_deref() == extra)?))
}

/// Refuses a `.sourceignore` that would break a root Kustomization.
///
/// One such file, anywhere, ends Flux's default exclusions for the whole repository. A root that scans its
/// folder would then fail on a file such as `.sops.yaml`.
pub fn check_source_ignore(markers: &[&Marker], files: &dyn Files, report: &mut Report) {
    let of_flux = || markers.iter().filter(|marker| marker.header.engine == Engine::Flux);
    let cause = of_flux().find_map(|marker| {
        let file = marker.files.iter().find(|file| file.name() == SOURCE_IGNORE)?;
        Some(RelPath::new(&marker.header.directory).join(file))
    });
    let Some(cause) = cause else { return };
    let roots: BTreeSet<RelPath> =
        of_flux().map(|marker| RelPath::new(&marker.header.directory).parent()).collect();
    let mut is_scanned = |folder: &RelPath| {
        !folder.enters_git() && !files.is_output(folder) && !files.is_file(&folder.join(INDEX))
    };
    for root in roots.iter().filter(|root| !files.is_file(&root.join(INDEX))) {
        for path in report.check(files.walk(root, &mut is_scanned)).unwrap_or_default() {
            let is_yaml = path.name().ends_with(".yaml") || path.name().ends_with(".yml");
            if is_yaml && is_dropped_by_flux(&path) && !has_own_source_ignore(files, &path) {
                let message = format!(
                    "Flux would take {path} for a manifest, since {cause} ends its default exclusions"
                );
                let help = format!(
                    "list `{}` in a {SOURCE_IGNORE} beside it, or list the local chart's images, archives \
                     and CI files in its .helmignore",
                    path.name()
                );
                report.push(Diagnostic::new(Code::Unsupported, message).in_file(&path).help(help));
            }
        }
    }
}

/// Returns whether a folder above a file has a `.sourceignore`, in which case the defaults had already ended.
fn has_own_source_ignore(files: &dyn Files, path: &RelPath) -> bool {
    let depth = files.prefix().join(path).parts().count();
    let mut folder = path.clone();
    for _ in 0..depth {
        folder = folder.join("..");
        if files.is_file(&folder.join(SOURCE_IGNORE)) {
            return true;
        }
    }
    false
}
