//! The output that the clusters of a hub share under `argocd.layout: perAddon`.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::selection::{Selection, each_rendered};
use crate::diagnostic::{Code, Diagnostic, Report, Span};
use crate::fleet::{Fleet, Layer, LayerKind, Layout};
use crate::progress::Task;
use crate::render::Rendered;
use crate::render::per_addon::{ApplicationTemplate, HubCluster, Hubs};
use crate::resolve::Resolver;
use crate::resolve::per_addon::{AddonScenario, ClusterClass, layout_span};
use crate::yaml::Text;

pub fn is_used(fleet: &Fleet<'_>) -> bool {
    let chooses = |layer: &Layer| {
        layer
            .spec
            .argocd
            .as_ref()
            .and_then(|options| options.layout)
            .is_some_and(|layout| *layout == Layout::PerAddon)
    };
    layout_span(fleet).is_some() || fleet.layers(LayerKind::Cluster).any(chooses)
}

/// `members` must be the whole fleet's. Each output comes with the place that asks for it.
pub fn render(resolver: &Resolver<'_>, members: &[HubCluster], report: &mut Report) -> Vec<(Rendered, Span)> {
    render_inspecting(resolver, members, &ClusterClass::all(resolver.fleet), report, |_, _| ())
}

/// The same, showing `inspect` each case of the clusters without a file.
pub fn render_inspecting<'f>(
    resolver: &Resolver<'f>,
    members: &[HubCluster],
    classes: &'f [ClusterClass],
    report: &mut Report,
    inspect: impl Fn(&AddonScenario<'f>, &mut Report) + Sync,
) -> Vec<(Rendered, Span)> {
    let fleet = resolver.fleet;
    if classes.is_empty() && members.iter().all(|member| member.contribution.is_none()) {
        return Vec::new();
    }
    let task = Task::counting("Kinds of cluster without a file", classes.len());
    let of_class = |class: &'f ClusterClass| {
        task.advance();
        let mut problems = Report::default();
        let scenarios = class.scenarios(resolver, &mut problems);
        scenarios.iter().for_each(|scenario| inspect(scenario, &mut problems));
        let templates: Vec<_> = scenarios
            .into_iter()
            .map(|scenario| ApplicationTemplate::of(fleet, scenario, &mut problems))
            .collect();
        super::selection::drop_idle_warnings(&mut problems);
        (templates, problems)
    };
    let (templates, problems): (Vec<_>, Vec<_>) = classes.par_iter().map(of_class).unzip();
    let mut all = Report::default();
    problems.into_iter().for_each(|problems| all.append(problems));
    report.append_new(all);
    let origin = layout_span(fleet).unwrap_or(fleet.settings.written.span);
    let hubs = Hubs { fleet, members, classes, outcomes: &templates, origin }.render(report);
    hubs.into_iter().map(|hub| (hub, origin)).collect()
}

/// The hubs that any of `selected` shares. They are rendered whole, or applying them would drop the other clusters.
pub fn render_shared_by(
    resolver: &Resolver<'_>,
    selected: &[HubCluster],
    report: &mut Report,
) -> Vec<(Rendered, Span)> {
    let shared: Vec<_> = selected
        .iter()
        .filter(|member| member.contribution.is_some())
        .flat_map(|member| &member.place)
        .map(|(hub, _)| hub)
        .collect();
    if shared.is_empty() {
        return Vec::new();
    }
    let (everything, mut problems) = (Selection::default(), Report::default());
    let members = each_rendered(resolver, &everything, &mut problems, |_, rendered, _| rendered.member);
    problems.retain(Diagnostic::is_error);
    report.append(problems);
    let mut hubs = render(resolver, &members.into_iter().flatten().collect::<Vec<_>>(), report);
    hubs.retain(|(hub, _)| hub.marker.header.hub.as_ref().is_some_and(|name| shared.contains(&name)));
    hubs
}

/// Writing the shared sets would also ship the changes of clusters that were not selected.
pub fn refuse_part(sharing: BTreeSet<&Text>) -> Option<Diagnostic> {
    (!sharing.is_empty()).then(|| {
        Diagnostic::new(Code::Layout, "under `perAddon`, a hub's clusters share their ApplicationSets, so some cannot be written without the others")
            .help("leave out `--cluster`, `--env` and `-l`")
            .on_clusters(&Vec::from_iter(sharing))
    })
}
