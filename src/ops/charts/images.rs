//! `stackgen charts images`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::downloads::{Downloads, Prefer};
use super::required::RequiredChart;
use crate::charts::images::{Installation, in_object, of_chart};
use crate::diagnostic::{Cause, Report};
use crate::evaluate::selection::{Selection, map_clusters};
use crate::fleet::chart::lock::Lock;
use crate::fleet::{Fleet, Memo};
use crate::resolve::Resolver;
use crate::worktree::WorkTree;
use crate::yaml::{Text, emit};

/// Each image, with the addons that need it. Helm runs once for equal installations.
pub fn images(
    tree: &WorkTree,
    selection: &Selection,
    downloads: &Downloads,
    report: &mut Report,
) -> Option<BTreeMap<String, BTreeSet<Text>>> {
    let fleet = Fleet::open(tree, report)?;
    let (resolver, lock) =
        (Resolver::for_reports(&fleet), report.check(Lock::read(tree))?.unwrap_or_default());
    let clusters =
        map_clusters(&fleet, selection, report, |cluster, report| resolver.resolve(cluster, report));
    // Images are listed in order to fill an air gap, so perhaps before its mirrors are set.
    report.retain(|problem| problem.is_error() && problem.cause != Some(Cause::OutsideMirrors));
    let (mut images, mut installations) = (BTreeMap::<String, BTreeSet<Text>>::new(), BTreeMap::new());
    let mut add = |found: BTreeSet<String>, addon: &Text| {
        found.into_iter().for_each(|image| _ = images.entry(image).or_default().insert(addon.clone()))
    };
    for (resolved, addon) in clusters
        .iter()
        .filter(|_| !report.has_errors())
        .flat_map(|resolved| resolved.addons.iter().map(move |addon| (resolved, addon)))
    {
        addon
            .resources
            .iter()
            .flat_map(|resource| &resource.objects)
            .for_each(|object| add(in_object(&object.manifest), &addon.name));
        for release in &addon.releases {
            let kubernetes = resolved.cluster.kubernetes.release().to_string();
            let key = (
                release.upstream().key(),
                &addon.name.value,
                &release.name.value,
                &addon.namespace.value,
                kubernetes,
                emit(&release.values),
            );
            installations.entry(key).or_insert_with(|| RequiredChart::new(resolved, &addon.name, release));
        }
    }
    let (installations, fetched) = (Vec::from_iter(installations), Memo::default());
    let found = downloads.in_parallel(
        &installations,
        report,
        |((key, addon, release, namespace, kubernetes, values), required)| {
            let chart = fetched
                .get(key.clone(), || downloads.fetch(required, &lock, false, Prefer::Mirror).map(Arc::new))?;
            let found = of_chart(&chart, &Installation { release, namespace, kubernetes, values });
            Ok((found.map_err(|problem| problem.at(required.place()))?, *addon))
        },
    )?;
    found.into_iter().for_each(|(found, addon)| add(found, addon));
    (!report.has_errors()).then_some(images)
}
