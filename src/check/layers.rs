//! Checks of one layer that need no cluster, and so also reach what no cluster uses yet.

use crate::diagnostic::{Code, Diagnostic, Report, Span};
use crate::fleet::{
    AddonSpec, Fleet, Layer, LayerKind, Minor, StackId, addon_name, is_sops_document, reject_credentials,
};
use crate::resolve::values_of;
use crate::resolve::{expression, known, names, pins, resources};
use crate::text::did_you_mean;

pub fn check_layer(fleet: &Fleet<'_>, layer: &Layer, report: &mut Report) {
    crate::resolve::condition::check_names(fleet, layer, report);
    for (minor, pin) in
        layer.spec.stacks.iter().filter_map(|(minor, pin)| Some((Minor::parse(minor)?, pin.value)))
    {
        if report.check(pins::check_fit(minor, pin)).is_some() {
            check_stack_exists(fleet, *pin, pin.span, report);
        }
    }
    for key in ["argocd", "flux", "clusterConfigPath", "mirrors"] {
        layer.spec.written.get(key).into_iter().for_each(|setting| expression::check_syntax(setting, report));
    }
    for entry in layer.spec.addons.entries().filter(|entry| !entry.is_faulty) {
        for spec in entry.spec.with_variants() {
            check_addon(fleet, spec, report);
        }
    }
}

/// Finds a misspelt `dependsOn` in addons that are off, too.
pub fn check_dependencies(fleet: &Fleet<'_>, report: &mut Report) {
    let layers = || LayerKind::IN_FILES.into_iter().flat_map(|kind| fleet.layers(kind));
    let mut known = known::KnownAddons::collect(fleet).anywhere;
    for layer in layers() {
        known.extend(layer.spec.addons.named.keys().cloned());
        let aliases = layer.addon_specs().flat_map(|spec| &spec.aliases);
        known.extend(
            layer.spec.provides.get().into_iter().flatten().chain(aliases).map(|name| addon_name(name)),
        );
    }
    for written in layers()
        .filter(|layer| layer.kind != LayerKind::Revision)
        .flat_map(Layer::addon_specs)
        .filter_map(|spec| spec.depends_on.get())
        .flatten()
    {
        let name = addon_name(written);
        if !known.contains(&name) {
            let help = did_you_mean(
                &name,
                known.iter().map(|known| known.as_str()),
                "define it, or list it under `provides`",
            );
            report.push(
                Diagnostic::new(Code::UnknownAddon, format!("unknown addon `{name}`"))
                    .at(written.span)
                    .help(help),
            );
        }
    }
}

/// Only the pin's own fault: those of the stack are reported with the stack.
fn check_stack_exists(fleet: &Fleet<'_>, id: StackId, span: Span, report: &mut Report) {
    let mut problems = Report::default();
    crate::resolve::chain::stack_chain(fleet, id, span, &mut problems);
    problems.retain(|problem| problem.span() == Some(span));
    report.append(problems);
}

fn check_addon(fleet: &Fleet<'_>, spec: &AddonSpec, report: &mut Report) {
    let is_checked_apart = |key: &str| {
        matches!(key, "variants" | "extraCharts" | "resources" | "values" | "when" | "requires" | "warning")
    };
    for entry in spec.written.entries().iter().filter(|entry| !is_checked_apart(&entry.key)) {
        expression::check_syntax(&entry.value, report);
    }
    for values in values_of(fleet, spec, report) {
        expression::check_syntax(&values, report);
    }
    for resource in spec.resources() {
        let file = resource.file.as_ref().and_then(|file| fleet.manifest_file(file, report));
        let inline = resource.manifest.iter().chain(resource.patch.get()).map(|manifest| &manifest.0);
        let manifests = inline.chain(file.iter().flat_map(|file| &file.documents));
        manifests
            .filter(|manifest| !is_sops_document(manifest))
            .for_each(|manifest| expression::check_syntax(manifest, report));
        // Its name may come from a patch, which the clusters that use it will show.
        let whole = resource
            .manifest
            .iter()
            .map(|manifest| &manifest.0)
            .chain(file.iter().flat_map(|file| &file.documents));
        for manifest in whole {
            report.extend(
                ["apiVersion", "kind"]
                    .into_iter()
                    .find_map(|key| resources::required_field(manifest, &[key]).err()),
            );
        }
    }
    check_chart(spec, report);
    spec.extra_charts().for_each(|(_, chart)| check_addon(fleet, chart, report));
}

fn check_chart(spec: &AddonSpec, report: &mut Report) {
    for (rule, name) in
        [(names::Rule::Namespace, &spec.namespace), (names::Rule::Release, &spec.release_name)]
    {
        if let Some(name) = name.as_ref().filter(|name| !name.contains("{{")) {
            report.check(names::check(rule, name));
        }
    }
    if let Some(url) = spec.repo_url.get() {
        report.check(reject_credentials(url, url.span));
    }
}
