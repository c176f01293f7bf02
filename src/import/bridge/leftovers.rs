//! This module reports what the import has not seen or not used.

use std::collections::BTreeSet;

use super::addon::BridgeAddon;
use super::assets::Asset;
use super::cluster::BridgeCluster;
use super::repository::BridgeRepository;
use crate::diagnostic::{Code, Diagnostic, Report};
use crate::fleet::{GitUrl, RelPath};
use crate::import::left_out;
use crate::text::some_of;
use crate::yaml::Text;

const UNREAD_CHART: &str = "this chart makes ApplicationSets, but not as the gitops-bridge chart does";
const USE_IMPORT_ARGOCD: &str = "import the Applications that Argo CD has made: \
    `kubectl -n argocd get applications -o yaml | stackgen import argocd - --clusters FILE --repository DIR`";

/// Returns the error for an import that has found no addon, or none that any given cluster has.
pub fn nothing_imported(
    repository: &BridgeRepository<'_>,
    shown: &str,
    addons: &[BridgeAddon<'_>],
    unread_charts: &[RelPath],
) -> Diagnostic {
    let outcome = if addons.is_empty() {
        format!("{shown} has no addon that can be imported")
    } else {
        format!("no addon in {shown} is on for any of the given clusters")
    };
    if let Some(template) = unread_charts.first() {
        let error = Diagnostic::new(Code::Import, format!("{outcome}: {UNREAD_CHART}"));
        return error.in_file(repository.shown(template)).help(USE_IMPORT_ARGOCD);
    }
    let help = if addons.is_empty() {
        "name the folder that holds the addons' ApplicationSets, or the gitops-bridge chart and its values"
            .to_owned()
    } else {
        format!(
            "check the clusters' labels. If a root that is made elsewhere, as by Terraform, gives the chart \
             values, save that root into the folder. Or {USE_IMPORT_ARGOCD}"
        )
    };
    Diagnostic::new(Code::Import, outcome).help(help)
}

pub fn warn_of_unread_charts(repository: &BridgeRepository<'_>, templates: &[RelPath], report: &mut Report) {
    for template in templates {
        let warning = Diagnostic::new(Code::NotImported, UNREAD_CHART).in_file(repository.shown(template));
        report.push(warning.help(USE_IMPORT_ARGOCD));
    }
}

/// Warns of each values file that no addon reads. `used` starts as the files that configure the chart.
pub fn warn_of_unused_values(
    repository: &BridgeRepository<'_>,
    addons: &[BridgeAddon<'_>],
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

/// Warns of the sync waves that cannot become dependencies, since those hold only among addons that are on.
pub fn warn_of_lost_waves(addons: &[BridgeAddon<'_>], report: &mut Report) {
    let is_lost = |addon: &&BridgeAddon<'_>| addon.definition.outline().wave != 0 && !addon.is_running();
    let Some(first) = addons.iter().find(is_lost) else { return };
    let names: Vec<&Text> = addons.iter().filter(is_lost).map(|addon| &addon.name).collect();
    report.push(left_out(
        format!(
            "the sync wave of an addon that no given cluster has is not carried over: {}",
            some_of(&names, 6)
        ),
        first.definition.outline().place,
        "give those clusters with --clusters, or write `dependsOn` when you enable the addon",
    ));
}

/// Refuses a folder that has none of the addons' values. Argo CD passes over missing values files, so the
/// wrong folder would give a fleet that passes verification and has no values.
pub fn reject_missing_values(
    repository: &BridgeRepository<'_>,
    addons: &[BridgeAddon<'_>],
    report: &mut Report,
) {
    let patterns = || addons.iter().flat_map(|addon| &addon.patterns);
    let folders: BTreeSet<RelPath> =
        patterns().filter_map(|pattern| repository.first_folder(pattern)).collect();
    let is_present = folders.iter().any(|folder| repository.folder(folder.as_str()).is_some())
        || patterns().any(|pattern| !repository.matches(pattern).is_empty());
    if !is_present && let Some(first) = folders.first() {
        let message = format!(
            "the addons read their values from {}, and the imported folder has none of that",
            some_of(&Vec::from_iter(folders.iter().map(|folder| format!("`{folder}/`"))), 4)
        );
        let help = format!(
            "name the root of the repository that holds the values. If there really \
             are none, create the file {first}/.keep"
        );
        report.push(Diagnostic::new(Code::Import, message).help(help));
    }
}

/// Refuses clusters that read their values from different places. A checkout is one revision of one
/// repository, so it cannot hold the values of them all.
pub fn reject_mixed_sources(
    repository: &BridgeRepository<'_>,
    addons: &[BridgeAddon<'_>],
    revisions: &BTreeSet<Text>,
    clusters: &[BridgeCluster],
    report: &mut Report,
) {
    let has_addons = |cluster: &&BridgeCluster| {
        let mut releases = addons.iter().flat_map(|addon| &addon.releases);
        releases.any(|release| release.is_running() && *release.audience.name() == cluster.name)
    };
    let annotated = |part: &str, in_one_spelling: fn(&str) -> String| {
        let texts = clusters
            .iter()
            .filter(has_addons)
            .filter_map(|cluster| cluster.annotation(&repository.annotation(part)));
        texts.map(|text| in_one_spelling(text)).collect::<BTreeSet<_>>()
    };
    let mut revisions: BTreeSet<String> = revisions.iter().map(|revision| revision.to_string()).collect();
    if revisions.contains("main") || revisions.contains("master") {
        revisions.remove("HEAD");
    }
    let repositories = annotated("url", GitUrl::repository);
    let folders = annotated("basepath", |path| RelPath::new(path).to_string());
    for (what, values) in [("revisions", revisions), ("repositories", repositories), ("folders", folders)] {
        if values.len() > 1 {
            let message = format!(
                "the clusters read their values from different {what}: {}",
                some_of(&Vec::from_iter(values), 4)
            );
            let help = "make them agree, --skip the addon that differs, or import the \
                 clusters of each into a fleet of their own";
            report.push(Diagnostic::new(Code::Import, message).help(help));
        }
    }
}

/// Refuses addons with manifests or local charts, for a fleet whose repository has no known URL.
pub fn reject_files_without_url(addons: &[BridgeAddon<'_>], report: &mut Report) {
    let is_published = |asset: &Asset| !matches!(asset, Asset::Values(_));
    if let Some(addon) = addons.iter().find(|addon| addon.assets.iter().any(is_published)) {
        let message = format!(
            "Argo CD will read the files of `{}` from the fleet's repository, whose URL is not known",
            addon.name
        );
        report.push(Diagnostic::new(Code::Import, message).help("give it with --repository-url"));
    }
}
