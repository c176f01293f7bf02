//! This module warns of what comes over unchanged, but may not work in a fleet as it did before.

use std::collections::{BTreeMap, BTreeSet};

use super::location;
use super::release::taken_over;
use super::snapshot::{Snapshot, owner};
use crate::diagnostic::{Code, Diagnostic};
use crate::import::model::ImportedRelease;
use crate::text::some_of;
use crate::yaml::{Node, Text};

/// A `Caution` is one kind of warning, with the addons and clusters that it concerns.
#[derive(Default)]
struct Caution<'a> {
    addons: BTreeSet<&'a Text>,
    clusters: BTreeSet<&'a Text>,
}

/// Returns one warning for each kind of caution, and one for each addon with variables.
pub fn of(releases: &[ImportedRelease], snapshots: &[Snapshot<'_>]) -> Vec<Diagnostic> {
    let mut cautions: BTreeMap<(&str, &str), Caution<'_>> = BTreeMap::new();
    for release in releases {
        let snapshot = snapshots.iter().find(|snapshot| snapshot.cluster == release.audience.name());
        for problem in problems(release, snapshot) {
            let caution = cautions.entry(problem).or_default();
            caution.addons.insert(&release.addon);
            caution.clusters.insert(release.audience.name());
        }
    }
    let warning = |((what, help), caution): ((&str, &str), Caution<'_>)| {
        let message = format!("{what}, in {}", some_of(&Vec::from_iter(caution.addons), 6));
        Diagnostic::new(Code::ImportedAsIs, message).help(help).on_clusters(&Vec::from_iter(caution.clusters))
    };
    let of_variables = |(addon, names): (&Text, BTreeSet<&str>)| {
        let names: Vec<String> = names.iter().map(|name| format!("`${{{name}}}`")).collect();
        let message = format!("`{addon}` keeps what was never substituted: {}", some_of(&names, 8));
        let help = "nothing substitutes it in the fleet: if Flux does today, import the live objects, or write facts";
        Diagnostic::new(Code::ImportedAsIs, message).help(help)
    };
    let mut warnings: Vec<Diagnostic> = variables_by_addon(releases).into_iter().map(of_variables).collect();
    warnings.extend(cautions.into_iter().map(warning));
    warnings
}

/// Returns the addons that hold `${NAME}`, each with those names.
pub fn variables_by_addon(releases: &[ImportedRelease]) -> BTreeMap<&Text, BTreeSet<&str>> {
    let mut found: BTreeMap<&Text, BTreeSet<&str>> = BTreeMap::new();
    for release in releases {
        for name in release.originals.iter().filter_map(|original| original.get("spec")).flat_map(variables) {
            found.entry(&release.addon).or_default().insert(name);
        }
    }
    found
}

/// Returns each problem of a release, with its remedy.
fn problems(release: &ImportedRelease, snapshot: Option<&Snapshot<'_>>) -> Vec<(&'static str, &'static str)> {
    let [object, source] = &release.originals[..] else { return Vec::new() };
    let mut found = Vec::new();
    if location::of(object, source).is_ok_and(|chart| !chart.has_own_version) {
        found.push((
            "a patch holds the chart's version as it was written",
            "remove that patch when you next set `version`, which it would overrule",
        ));
    }
    if object.get_path(&["spec", "suspend"]).is_some_and(Node::is_true) {
        found.push((
            "the HelmRelease is suspended and stays so",
            "remove `suspend` from its `helmRelease` patch to resume it",
        ));
    }
    if taken_over(release).iter().any(is_skipped_by_flux) {
        found.push((
            "a `reconcile` or `ssa` mark keeps Flux from applying any change that the fleet makes",
            "remove that label or annotation from the addon's patch, and from the live object",
        ));
    }
    let kustomization = owner(object).and_then(|owner| snapshot?.kustomization(owner));
    let inputs =
        kustomization.map_or(&[][..], |found| found.list_at(&["spec", "postBuild", "substituteFrom"]));
    if inputs.iter().any(|input| input.written_at(&["kind"]) == Some("Secret")) {
        found.push((
            "Flux may have substituted values from a Secret",
            "a dump does not show which: read these addons' values before you commit them",
        ));
    }
    found
}

/// Returns whether an object tells every Kustomization to leave it as it is.
fn is_skipped_by_flux(object: &Node) -> bool {
    let marks = [("reconcile", "disabled"), ("ssa", "Ignore"), ("ssa", "IfNotPresent")];
    marks.into_iter().any(|(key, value)| {
        let key = format!("kustomize.toolkit.fluxcd.io/{key}");
        let written = |section| object.written_at(&["metadata", section, &key]);
        ["labels", "annotations"].into_iter().filter_map(written).any(|text| text.eq_ignore_ascii_case(value))
    })
}

/// Returns the names in `${NAME}` and `${NAME:=default}`, wherever they stand in a tree.
fn variables(tree: &Node) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    tree.walk(&mut |entry, node| {
        for text in node.as_string().into_iter().chain(entry.map(|entry| entry.key.as_str())) {
            for rest in text.split("${").skip(1).filter(|rest| rest.contains('}')) {
                let name = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next();
                names.extend(name.filter(|name| !name.is_empty()));
            }
        }
    });
    names
}
