//! This check finds overrides and profiles that reach no cluster.

use super::{Checker, Usage};
use crate::diagnostic::{Code, Diagnostic, Report, Span};
use crate::fleet::{AddonEntry, AddonSpec, Fleet, Layer, LayerKind, Minor, OnRemove};
use crate::resolve::{condition, known};

pub fn check(checker: &Checker<'_>, usage: &Usage<'_>, report: &mut Report) {
    let fleet = checker.fleet;
    let clusters =
        fleet.candidates(LayerKind::Cluster).filter(|name| fleet.has_layer(LayerKind::Cluster, name));
    // A cluster that does not load might be the one that an override reaches.
    if usage.loaded_clusters == 0 || usage.loaded_clusters < clusters.count() {
        return;
    }
    for layer in LayerKind::IN_FILES.into_iter().flat_map(|kind| fleet.layers(kind)) {
        if has_misspelt_condition(fleet, layer) || usage.uncertain_layers.contains(layer.path) {
            continue;
        }
        if !usage.has_layer(layer) {
            report.extend(unused_layer(fleet, layer));
            continue;
        }
        if let Some(every) = &layer.spec.addons.every {
            check_entry(usage, layer, "*", every, report);
        }
        for (name, entry) in &layer.spec.addons.named {
            check_entry(usage, layer, name, entry, report);
        }
    }
}

/// Such a condition has its own error, which already says why it reaches nothing.
fn has_misspelt_condition(fleet: &Fleet<'_>, layer: &Layer) -> bool {
    let mut problems = Report::default();
    condition::check_names(fleet, layer, &mut problems);
    problems.has_errors()
}

fn check_entry(usage: &Usage<'_>, layer: &Layer, name: &str, entry: &AddonEntry, report: &mut Report) {
    let is_used = |spec: &AddonSpec| usage.entries.contains(&spec.written.span);
    if !is_used(&entry.spec) {
        // A stack is also a catalogue of addons to opt in to, and under promotion its users may still run a revision.
        let is_on_offer = layer.kind.is_stack()
            && (known::introduces(layer, entry)
                || entry.spec.enabled.is_some()
                || usage.enabled_addons.contains(name)
                || !usage.uncertain_layers.is_empty());
        if is_on_offer {
            return;
        }
        if let Some(on_remove) = entry.spec.on_remove
            && *on_remove == OnRemove::Delete
            && entry.spec.enabled.is_some_and(|enabled| !*enabled)
        {
            report.push(idle_uninstall(name, on_remove.span));
        } else if overrides_something(&entry.spec) {
            let message =
                format!("these settings reach no cluster: `{name}` is enabled on none that reads this file");
            report.push(
                unreached(message, entry.name_span)
                    .help("add `enabled: true` where it should run, or remove them"),
            );
        }
        return;
    }
    if layer.kind.is_stack() {
        return;
    }
    for variant in entry.spec.with_variants().skip(1) {
        if !is_used(variant) && overrides_something(variant) && !waits_for_a_version(variant) {
            let message = format!("this variant of `{name}` reaches no cluster");
            report.push(unreached(message, variant.written.span).help("check its `when`, or remove it"));
        }
    }
}

/// The engine acts on the `onRemove` that the live objects carry, so one that comes with the removal is too late.
fn idle_uninstall(name: &str, on_remove: Span) -> Diagnostic {
    let message = format!("`onRemove: delete` uninstalls nothing while `{name}` is disabled");
    unreached(message, on_remove).help(
        "an uninstall takes two steps: first let the clusters sync `onRemove: delete` with the addon still \
         enabled, and then disable it; if that is done, remove this line",
    )
}

fn overrides_something(spec: &AddonSpec) -> bool {
    spec.written.entries().iter().any(|entry| !matches!(entry.key.as_str(), "enabled" | "aliases" | "when"))
}

/// Such a variant is meant to lie idle for a while.
fn waits_for_a_version(variant: &AddonSpec) -> bool {
    variant
        .when
        .iter()
        .flat_map(|when| when.parts())
        .any(|when| when.version.is_some() || when.kubernetes.is_some())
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
