//! These checks try out the layers that no cluster uses yet.

use super::{Checker, Usage};
use crate::diagnostic::{Cause, Report, Span};
use crate::fleet::{Layer, LayerKind, StackId};
use crate::parallel;
use crate::resolve::{AddonIndex, Resolver, chain};

pub fn check(checker: &Checker<'_>, usage: &Usage<'_>, report: &mut Report) {
    let layers = LayerKind::IN_FILES.into_iter().flat_map(|kind| checker.fleet.layers(kind));
    let unused = layers.filter(|layer| usage.clusters_of(layer).is_empty());
    let reports = parallel::map(unused, |layer| try_layer(&checker.resolver, layer));
    report.append(Report::joined(reports));
}

fn try_layer(resolver: &Resolver<'_>, layer: &Layer) -> Report {
    let mut report = Report::default();
    let Some(layers) = chain(resolver.fleet, layer.kind, &layer.name, Span::GENERATED, &mut report) else {
        return report;
    };
    match StackId::parse(&layer.name) {
        Some(id) if layer.kind.is_stack() => check_stack(resolver, id, &mut report),
        // Any other layer is no whole cluster, so only the names of its addons can be judged.
        _ => {
            AddonIndex::gather(resolver, &layers, &mut report);
        }
    }
    report
}

/// Reports only what would be wrong with a stack whatever a cluster's facts and other layers are.
pub fn check_stack(resolver: &Resolver<'_>, id: StackId, report: &mut Report) {
    let mut problems = Report::default();
    resolver.with_bare_stack(id, &mut problems, |_| ());
    for error in problems.errors() {
        let depends_on_cluster = matches!(
            error.cause,
            Some(
                Cause::MissingFact | Cause::UnmetRequirement | Cause::OutsideMirrors | Cause::AwaitsOverride
            )
        );
        if !depends_on_cluster {
            report.push(error.clone());
        }
    }
}
