//! This module does the work of `stackgen charts images`, which lists the images that a fleet runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::downloads::{Downloads, Prefer};
use super::required::RequiredChart;
use crate::charts::images::{Installation, in_object, of_chart};
use crate::diagnostic::{Cause, Report};
use crate::evaluate::selection::{Selection, map_clusters};
use crate::fleet::chart::lock::{ChartKey, Lock};
use crate::fleet::{Fleet, Memo};
use crate::resolve::{Resolved, Resolver};
use crate::worktree::WorkTree;
use crate::yaml::{Text, emit};

/// A `HelmRun` holds all that decides what Helm renders for a release, so that equal ones run once.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct HelmRun<'a> {
    chart: ChartKey,
    addon: &'a Text,
    release: &'a Text,
    namespace: &'a Text,
    kubernetes: String,
    values: String,
}

/// Returns each image of the selected clusters, with the addons that need it.
pub fn images(
    tree: &WorkTree,
    selection: &Selection,
    downloads: &Downloads,
    report: &mut Report,
) -> Option<BTreeMap<String, BTreeSet<Text>>> {
    let fleet = Fleet::open(tree, report)?;
    let resolver = Resolver::for_reports(&fleet);
    let lock = report.check(Lock::read(tree))?.unwrap_or_default();
    let clusters =
        map_clusters(&fleet, selection, report, |cluster, report| resolver.resolve(cluster, report));
    // Images are listed in order to fill an air gap, so perhaps before its mirrors are set.
    report.retain(|problem| problem.is_error() && problem.cause != Some(Cause::OutsideMirrors));
    if report.has_errors() {
        return None;
    }

    let runs = Vec::from_iter(helm_runs(&clusters));
    let fetched = Memo::default();
    let in_charts = downloads.in_parallel(&runs, report, |(run, required)| {
        let fetch = || downloads.fetch(required, &lock, false, Prefer::Mirror).map(Arc::new);
        let chart = fetched.get(run.chart.clone(), fetch)?;
        let HelmRun { release, namespace, kubernetes, values, .. } = run;
        let found = of_chart(&chart, &Installation { release, namespace, kubernetes, values })
            .map_err(|problem| problem.at(required.place()))?;
        Ok((run.addon, found))
    })?;

    let mut images: BTreeMap<String, BTreeSet<Text>> = BTreeMap::new();
    for (addon, found) in in_resources(&clusters).into_iter().chain(in_charts) {
        for image in found {
            images.entry(image).or_default().insert(addon.clone());
        }
    }
    Some(images)
}

/// Returns the distinct runs of Helm that the clusters need, each with its chart.
fn helm_runs<'a>(clusters: &'a [Resolved<'_>]) -> BTreeMap<HelmRun<'a>, RequiredChart> {
    let mut runs = BTreeMap::new();
    for resolved in clusters {
        for addon in &resolved.addons {
            for release in &addon.releases {
                let run = HelmRun {
                    chart: release.upstream().key(),
                    addon: &addon.name.value,
                    release: &release.name.value,
                    namespace: &addon.namespace.value,
                    kubernetes: resolved.cluster.kubernetes.release().to_string(),
                    values: emit(&release.values),
                };
                runs.entry(run).or_insert_with(|| RequiredChart::new(resolved, &addon.name, release));
            }
        }
    }
    runs
}

/// Returns the images in each object of the addons' `resources`, with the addon's name.
fn in_resources<'a>(clusters: &'a [Resolved<'_>]) -> Vec<(&'a Text, BTreeSet<String>)> {
    let mut found = Vec::new();
    for addon in clusters.iter().flat_map(|resolved| &resolved.addons) {
        for object in addon.resources.iter().flat_map(|resource| &resource.objects) {
            let images = in_object(&object.manifest);
            if !images.is_empty() {
                found.push((&addon.name.value, images));
            }
        }
    }
    found
}
