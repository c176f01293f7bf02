//! Decides which stack a cluster runs.

use super::Cluster;
use crate::diagnostic::{Code, Diagnostic, Result, Span, Spanned};
use crate::fleet::{Fleet, Layer, Minor, StackId};

pub fn choose(fleet: &Fleet<'_>, cluster: &Cluster<'_>, overrides: &[&Layer]) -> Result<Spanned<StackId>> {
    let minor = cluster.kubernetes.minor;
    let promotion = &fleet.settings.promotion;
    if !promotion.is_empty() && cluster.stage.is_none() {
        return Err(unlisted(fleet, cluster));
    }
    if let Some(pin) = overrides.iter().rev().find_map(|layer| layer.pin(minor)) {
        return check_fit(minor, pin).map(|()| pin);
    }
    match cluster.stage.filter(|stage| *stage > 0) {
        None => Ok(Spanned::new(StackId::editable(minor), Span::GENERATED)),
        Some(stage) => {
            let environment = &promotion[stage].environment;
            Err(Diagnostic::new(Code::MissingPin, format!("the environment `{environment}` has no pin for Kubernetes {minor}"))
                .at(cluster.kubernetes.span)
                .help(format!(
                    "run `stackgen promote {minor}` until it reaches {environment}, or pin a stack under `stacks` in environments/{environment}.yaml"
                )))
        }
    }
}

/// Addons may move one minor ahead of the control plane, and never stay behind it.
pub fn check_fit(minor: Minor, pin: Spanned<StackId>) -> Result<()> {
    if pin.minor == minor || pin.minor == minor.next() {
        return Ok(());
    }
    Err(Diagnostic::new(Code::InvalidPin, format!("Kubernetes {minor} cannot run the stack {}", pin.value))
        .at(pin.span)
        .help(format!("pin a stack of {minor}, or of {} to move addons ahead of an upgrade", minor.next())))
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
