//! What the import has not seen or not used.

use std::collections::BTreeSet;

use super::cluster::Cluster;
use super::cluster_overrides::ClusterOverrideBuilder;
use super::layering::Addon;
use super::repository::{Repository, plain_url};
use super::state::Asset;
use crate::diagnostic::{Code, Diagnostic, Report};
use crate::fleet::RelPath;
use crate::text::some_of;

/// `used` are the files that configure the chart.
pub fn warn_of_unused_values(
    repository: &Repository<'_>,
    addons: &[Addon<'_>],
    mut used: BTreeSet<RelPath>,
    report: &mut Report,
) {
    let copied = addons.iter().flat_map(|addon| &addon.assets);
    used.extend(
        copied.map(|(Asset::Values(path) | Asset::Manifests(path) | Asset::Chart(path))| path.clone()),
    );
    for path in repository.unused_values(&used) {
        let shown = repository.shown(path);
        let warning =
            Diagnostic::new(Code::NotImported, format!("no imported addon reads {shown}")).in_file(shown);
        report.push(warning.help("if Argo CD does, add it to the addon's `valuesFiles`"));
    }
}

/// Argo CD passes over missing values files, so the wrong folder would give a fleet that agrees and has no values.
pub fn reject_missing_values(repository: &Repository<'_>, addons: &[Addon<'_>], report: &mut Report) {
    let patterns = || addons.iter().flat_map(|addon| &addon.patterns);
    let folders: BTreeSet<RelPath> =
        patterns().filter_map(|pattern| repository.first_folder(pattern)).collect();
    let is_present = folders.iter().any(|folder| repository.folder(folder.as_str()).is_some())
        || patterns().any(|pattern| !repository.matches(pattern).is_empty());
    if let Some(first) = folders.first().filter(|_| !is_present) {
        let message = format!(
            "the addons read their values from {}, and the imported folder has none of that",
            some_of(&Vec::from_iter(folders.iter().map(|folder| format!("`{folder}/`"))), 4)
        );
        let help = format!(
            "name the root of the repository that holds the values. If there really are none, create the file {first}/.keep"
        );
        report.push(Diagnostic::new(Code::Import, message).help(help));
    }
}

/// A checkout is one revision of one repository, so it cannot hold the values of clusters that read different ones.
pub fn reject_mixed_sources(
    repository: &Repository<'_>,
    settler: &ClusterOverrideBuilder<'_>,
    clusters: &[Cluster],
    report: &mut Report,
) {
    let has_addons =
        |cluster: &&Cluster| settler.expectations.get(&cluster.name).is_some_and(|own| !own.is_empty());
    let annotated = |part: &str| {
        let texts = clusters
            .iter()
            .filter(has_addons)
            .filter_map(|cluster| cluster.annotation(&repository.annotation(part)));
        texts.map(|text| plain_url(text)).collect::<BTreeSet<_>>()
    };
    let mut revisions: BTreeSet<&str> = settler.revisions.iter().map(|revision| revision.as_str()).collect();
    if revisions.contains("main") || revisions.contains("master") {
        revisions.remove("HEAD");
    }
    for (what, values) in
        [("revisions", revisions), ("repositories", annotated("url")), ("folders", annotated("basepath"))]
    {
        if values.len() > 1 {
            let message = format!(
                "the clusters read their values from different {what}: {}",
                some_of(&Vec::from_iter(values), 4)
            );
            let help = "make them agree, --skip the addon that differs, or import the clusters of each into a fleet of their own";
            report.push(Diagnostic::new(Code::Import, message).help(help));
        }
    }
}
