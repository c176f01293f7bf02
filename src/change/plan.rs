//! This module works out the changes that bring an output tree up to date.

use super::ChangeSet;
use super::output_tree::{OutputPlan, OutputTree};
use crate::diagnostic::Report;
use crate::evaluate::hubs;
use crate::evaluate::selection::{Selection, each_rendered};
use crate::fleet::{Files, Fleet, LayerKind};
use crate::resolve::Resolver;
use crate::yaml::Text;

/// What it takes to bring the output beside the sources up to date.
pub fn plan(fleet: &Fleet<'_>, selection: &Selection, report: &mut Report) -> Option<OutputPlan> {
    plan_for(&Resolver::new(fleet, None, &|| None), fleet.files, selection, report)
}

/// The same for the output that `tree` holds.
pub fn plan_for(
    resolver: &Resolver<'_>,
    tree: &dyn Files,
    selection: &Selection,
    report: &mut Report,
) -> Option<OutputPlan> {
    plan_streaming(resolver, tree, selection, report, &|_, _| ())
}

/// Each cluster's changes go to `early` as soon as they are known.
pub fn plan_streaming(
    resolver: &Resolver<'_>,
    tree: &dyn Files,
    selection: &Selection,
    report: &mut Report,
    early: &(dyn Fn(&mut ChangeSet, &mut Report) + Sync),
) -> Option<OutputPlan> {
    let fleet = resolver.fleet;
    let output = OutputTree::scan(tree, fleet.settings.fleet_name());
    let is_deleted = |name: &str| !fleet.has_layer(LayerKind::Cluster, name);
    // A deleted cluster can still be named, to remove its output alone.
    let has_output = |name: &str| output.owned().any(|(_, marker)| marker.header.cluster == name);
    let has_clusters = || fleet.candidates(LayerKind::Cluster).any(|name| !is_deleted(name));
    let (deleted, clusters): (Vec<String>, Vec<String>) = selection
        .clusters
        .iter()
        .cloned()
        .partition(|name| is_deleted(name) && has_output(name) && has_clusters());
    let remaining = Selection { clusters, ..selection.clone() };

    let (mut updates, members): (Vec<_>, Vec<_>) = match remaining.clusters.is_empty() && !deleted.is_empty()
    {
        true => Default::default(),
        false => each_rendered(resolver, &remaining, report, |resolved, mut rendered, report| {
            let member = rendered.member.take();
            let mut update = output.compare(rendered, resolved.directory.span, report);
            early(&mut update.changes, report);
            (update, member)
        })
        .into_iter()
        .unzip(),
    };
    let members: Vec<_> = members.into_iter().flatten().collect();
    if !selection.is_everything() {
        let shared = output
            .owned()
            .map(|(_, marker)| &marker.header)
            .filter(|header| header.layout.is_some() || header.class.is_some() && is_deleted(&header.cluster))
            .map(|header| &header.cluster);
        let is_selected = |name: &&Text| {
            deleted.iter().any(|own| own == name.as_str())
                || members.iter().any(|member| member.cluster == *name)
        };
        let sharing =
            members.iter().filter(|member| member.contribution.is_some()).map(|member| &member.cluster);
        // The shared sets leave out each cluster that has a file, so they change when one comes or goes.
        let headers = updates.iter().map(|update| &update.marker.header);
        let declared = headers
            .filter(|header| header.class.is_some() && !has_output(&header.cluster))
            .map(|header| &header.cluster);
        report.extend(hubs::refuse_part(sharing.chain(declared).chain(shared.filter(is_selected)).collect()));
    } else if !report.has_errors() {
        let hubs = hubs::render(resolver, &members, report);
        updates.extend(hubs.into_iter().map(|(hub, origin)| output.compare(hub, origin, report)));
    }
    if report.has_errors() {
        return None;
    }
    if selection.is_everything() {
        output.report_damaged(report);
    }
    let is_gone = |name: &str| {
        selection.is_everything() && is_deleted(name) || deleted.iter().any(|named| named == name)
    };
    let plan = output.plan(updates, &is_gone, report);
    (!report.has_errors()).then_some(plan)
}
