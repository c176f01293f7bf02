//! This module renders the output that the clusters of a hub share under `argocd.layout: perAddon`.

use super::selection::drop_idle_warnings;
use crate::diagnostic::{Report, Span};
use crate::fleet::{Fleet, Layer, LayerKind, Layout};
use crate::parallel;
use crate::progress::Task;
use crate::render::Rendered;
use crate::render::per_addon::{ApplicationTemplate, HubCluster, Hubs};
use crate::resolve::per_addon::{ClusterClass, layout_span};
use crate::resolve::{Resolved, Resolver};

/// Returns whether any layer chooses the layout.
pub fn is_used(fleet: &Fleet<'_>) -> bool {
    let chooses_it = |layer: &Layer| {
        let layout = layer.spec.argocd.as_ref().and_then(|options| options.layout);
        layout.is_some_and(|layout| *layout == Layout::PerAddon)
    };
    layout_span(fleet).is_some() || fleet.layers(LayerKind::Cluster).any(chooses_it)
}

/// Returns the place that is blamed for a hub's output.
pub(super) fn origin(fleet: &Fleet<'_>) -> Span {
    layout_span(fleet).unwrap_or(fleet.settings.written.span)
}

/// Renders every hub for these declared clusters and classes. `inspect` is shown each scenario that resolves.
pub(super) fn render_hubs<'f>(
    resolver: &Resolver<'f>,
    members: &[HubCluster],
    classes: &'f [ClusterClass],
    report: &mut Report,
    inspect: impl Fn(&Resolved<'f>, &mut Report) + Sync,
) -> Vec<Rendered> {
    if classes.is_empty() && members.iter().all(|member| member.contribution.is_none()) {
        return Vec::new();
    }
    let fleet = resolver.fleet;
    let task = Task::counting("Cluster classes", classes.len());
    let templates_of = |class: &'f ClusterClass| {
        task.advance();
        let mut problems = Report::default();
        let mut templates = Vec::new();
        for scenario in class.scenarios(resolver, &mut problems) {
            if let Some(resolved) = &scenario.resolved {
                if let Some(symbolic) = &resolved.cluster.symbolic {
                    symbolic.assume(&scenario.assumed);
                }
                inspect(resolved, &mut problems);
            }
            templates.push(ApplicationTemplate::of(fleet, scenario, &mut problems));
        }
        drop_idle_warnings(&mut problems);
        (templates, problems)
    };
    let (templates, reports): (Vec<_>, Vec<_>) = parallel::map(classes, templates_of).into_iter().unzip();
    // A declared cluster may have reported the same problem already, with its name.
    report.append_new(Report::joined(reports));
    Hubs { fleet, members, classes, outcomes: &templates, origin: origin(fleet) }.render(report)
}
