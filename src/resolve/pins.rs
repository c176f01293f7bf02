//! This module decides which stack a cluster runs.

use super::chain::chain;
use super::cluster::{Cluster, Unpinned};
use crate::diagnostic::{Code, Diagnostic, Report, Result, Span, Spanned};
use crate::fleet::{Fleet, Layer, LayerKind, Minor, StackId};

/// Returns the stack that the last of `overrides` pins, or else the editable one where no pin is needed.
pub fn choose(
    fleet: &Fleet<'_>,
    cluster: &Cluster<'_>,
    overrides: &[&Layer],
) -> Result<Spanned<StackId>, Unpinned> {
    let minor = cluster.kubernetes.minor;
    if !fleet.settings.promotion.is_empty() && cluster.stage.is_none() {
        return Err(Unpinned::UnlistedEnvironment);
    }
    if let Some(pin) = overrides.iter().rev().find_map(|layer| layer.pin(minor)) {
        return Ok(pin);
    }
    match cluster.stage {
        None | Some(0) => Ok(Spanned::new(StackId::editable(minor), Span::GENERATED)),
        Some(_) => Err(Unpinned::MissingPin),
    }
}

/// Returns the error of a cluster to which `promotion` gives no stack.
pub fn explain_unpinned(fleet: &Fleet<'_>, cluster: &Cluster<'_>) -> Diagnostic {
    let Some(stage) = cluster.stage else { return unlisted(fleet, cluster) };
    let environment = &fleet.settings.promotion[stage].environment;
    let minor = cluster.kubernetes.minor;
    let message = format!("the environment `{environment}` has no pin for Kubernetes {minor}");
    Diagnostic::new(Code::MissingPin, message).at(cluster.kubernetes.span).help(format!(
        "run `stackgen promote {minor}` until it reaches {environment}, \
         or pin a stack under `stacks` in environments/{environment}.yaml"
    ))
}

/// Returns the stack that an environment's clusters run on this minor, unless they have a pin of their own.
pub fn of_environment(fleet: &Fleet<'_>, name: Option<&str>, minor: Minor) -> Option<Spanned<StackId>> {
    if let Some(name) = name {
        let layers = chain(fleet, LayerKind::Environment, name, Span::GENERATED, &mut Report::default());
        if let Some(pin) = layers.unwrap_or_default().iter().rev().find_map(|layer| layer.pin(minor)) {
            return Some(pin);
        }
        let needs_pin = fleet.settings.stage_of(name).is_some_and(|stage| stage > 0);
        if needs_pin {
            return None;
        }
    }
    Some(Spanned::new(StackId::editable(minor), Span::GENERATED))
}

/// Checks that a pin suits the cluster. Addons may move one minor ahead of the control plane, and never
/// stay behind it.
pub fn check_fit(minor: Minor, pin: Spanned<StackId>) -> Result<()> {
    if pin.minor == minor || pin.minor == minor.next() {
        return Ok(());
    }
    Err(Diagnostic::new(Code::InvalidPin, format!("Kubernetes {minor} cannot run the stack {}", pin.value))
        .at(pin.span)
        .help(format!("pin a stack of {minor}, or of {} to move addons ahead of an upgrade", minor.next())))
}

/// Warns of a cluster that falls back on a built-in stack, although the fleet has stacks of its own.
///
/// After an upgrade to a minor that has no file yet, the fleet's addons would leave the output unnoticed.
pub fn warn_of_fallback(fleet: &Fleet<'_>, cluster: &Cluster<'_>, stack: &[&Layer]) -> Option<Diagnostic> {
    let minor = &stack.last().filter(|layer| layer.kind == LayerKind::Builtin)?.name;
    let other = fleet.candidates(LayerKind::Stack).filter_map(Minor::parse).max()?;
    let message = format!(
        "there is no stacks/{minor}.yaml, so nothing that stacks/{other}.yaml enables or sets applies"
    );
    let help = format!(
        "run `stackgen stack new {minor}`; a file that holds just `extends: builtin` keeps things as they are"
    );
    Some(Diagnostic::new(Code::BuiltinFallback, message).at(cluster.kubernetes.span).help(help))
}

fn unlisted(fleet: &Fleet<'_>, cluster: &Cluster<'_>) -> Diagnostic {
    let listed: Vec<&str> = fleet.settings.promotion.iter().map(|stage| stage.environment.as_str()).collect();
    let listed = listed.join(", ");
    match cluster.environment {
        Some(name) => Diagnostic::new(
            Code::UnlistedEnvironment,
            format!("the environment `{name}` is not in `promotion`"),
        )
        .at(name.span)
        .help(format!("list it in stackgen.yaml, or let it extend one of: {listed}")),
        None => Diagnostic::new(
            Code::UnlistedEnvironment,
            "with `promotion`, every cluster needs an `environment`",
        )
        .at(cluster.own.spec.written.span)
        .help(format!("add `environment:` with one of: {listed}")),
    }
}
