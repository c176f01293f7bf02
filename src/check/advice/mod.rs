//! These checks warn of what is allowed in a layer but was probably not meant. They find no errors.

mod dotted_keys;

use crate::diagnostic::{Code, Diagnostic, Report};
use crate::fleet::{AddonSpec, Fleet, Layer, is_sops_document};
use crate::resolve::{from_values_files, reference, values_of};
use crate::yaml::{Node, credentials, map};

/// Warns of credentials in plain text, of dotted keys and of floating versions.
pub fn check_layer(fleet: &Fleet<'_>, layer: &Layer, report: &mut Report) {
    if let Some(facts) = &layer.spec.facts {
        credentials::check(&facts.0, report);
    }
    if let Some(labels) = &layer.spec.labels {
        credentials::check(&labels.0, report);
    }
    for entry in layer.spec.addons.entries().filter(|entry| !entry.is_faulty) {
        for spec in entry.spec.with_variants() {
            check_addon(fleet, spec, report);
        }
    }
}

fn check_addon(fleet: &Fleet<'_>, spec: &AddonSpec, report: &mut Report) {
    // `check::layers` reports the files that cannot be read.
    let unreadable = &mut Report::default();
    for values in values_of(fleet, spec, unreadable) {
        credentials::check(&values, report);
        warn_of_minus_keys(&values, report);
    }
    // A path in `valuesFromFiles` has a dot in a key only on purpose.
    let files = from_values_files(fleet, spec, unreadable).into_iter();
    for values in files.chain(spec.values.iter().map(|values| values.0.clone())) {
        dotted_keys::check(&values, report);
    }
    for patch in
        [&spec.application, &spec.helm_release, &spec.kustomization, &spec.source].into_iter().flatten()
    {
        credentials::check(&patch.0, report);
    }
    for patch in spec.patches.get().into_iter().flatten() {
        // Only the target tells that a patch's `data` is that of a Secret.
        let target = patch.written.get("target").cloned().unwrap_or_default();
        for document in patch.body.iter().flat_map(|body| &body.documents) {
            credentials::check(&map! { "target" => target.clone(), "patch" => document.clone() }, report);
        }
    }
    if let Some(path) = spec.kustomize_path().filter(|path| fleet.find_kustomization(path).is_some())
        && let Some(local) = fleet.local_kustomization(path, unreadable)
    {
        local.warn_of_plain_secrets(fleet.files, report);
    }
    for resource in spec.resources() {
        let files = resource.file.as_ref().and_then(|file| fleet.manifest_files(file, unreadable));
        let inline = resource.manifest.iter().chain(resource.patch.get()).map(|manifest| &manifest.0);
        for manifest in inline.chain(files.iter().flatten().flat_map(|file| &file.documents)) {
            if !is_sops_document(manifest) {
                credentials::check(manifest, report);
            }
        }
    }
    check_version(spec, report);
    for (_, chart) in spec.extra_charts() {
        check_addon(fleet, chart, report);
    }
}

fn check_version(spec: &AddonSpec, report: &mut Report) {
    if let Some(version) = &spec.version
        && reference::is_floating(version, spec.folder().is_some())
    {
        let message = format!("`{version}` is a range or a branch, so what runs can change without a commit");
        let help =
            "write one full version such as 1.2.3, or a git tag or commit; `refs/tags/NAME` marks a tag";
        report.push(Diagnostic::new(Code::FloatingVersion, message).at(version.span).help(help));
    }
}

/// Warns of `args-: [item]`, which looks like the opposite of `args+` but is an ordinary key.
fn warn_of_minus_keys(values: &Node, report: &mut Report) {
    values.walk(&mut |entry, value| {
        let Some(entry) = entry.filter(|entry| !entry.has_quoted_key() && value.as_list().is_some()) else {
            return;
        };
        if let Some(key) = entry.key.strip_suffix('-').filter(|key| key.ends_with(char::is_alphanumeric)) {
            let message = format!("`{key}-` removes nothing: the chart gets a key of that name");
            let help = format!(
                "list the items under `{key}` in the addon's `without`, which has the shape of `values`; \
                 if the key is meant, put it in quotes"
            );
            report.push(Diagnostic::new(Code::MinusKey, message).at(entry.key_span).help(help));
        }
    });
}
