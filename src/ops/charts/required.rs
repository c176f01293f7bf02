//! The chart versions that a fleet uses.

use std::collections::{BTreeMap, BTreeSet};

use crate::diagnostic::{Cause, Report, Span};
use crate::evaluate::selection::{Selection, map_clusters};
use crate::fleet::chart::lock::ChartKey;
use crate::fleet::{AddonSpec, Fleet, Layer, LayerKind, Minor, StackId};
use crate::resolve::reference::is_floating;
use crate::resolve::{ChartSource, Release, Resolved, Resolver, Unpinned, pins};

/// A chart version that some cluster runs, or will be promoted to.
#[derive(Clone)]
pub struct RequiredChart {
    pub upstream: ChartSource,
    pub mirror: Option<ChartSource>,
    pub uses: BTreeSet<StackUse>,
}

/// Where an editable stack names a chart and its version.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct StackUse {
    pub stack: Minor,
    pub addon: String,
    pub extra: Option<String>,
    /// Whether a variant or an expression gives the version. Setting the addon's would then move other clusters.
    pub is_conditional: bool,
}

impl RequiredChart {
    pub fn new(resolved: &Resolved<'_>, addon: &str, release: &Release) -> Self {
        Self {
            upstream: release.upstream().clone(),
            mirror: release.unmirrored.as_ref().map(|_| release.source.clone()),
            uses: stack_use(resolved, addon, release).into_iter().collect(),
        }
    }

    pub fn place(&self) -> Span {
        self.upstream.version().span
    }

    pub fn is_in_git(&self) -> bool {
        matches!(self.upstream, ChartSource::Git { .. })
    }

    pub fn floats(&self) -> bool {
        is_floating(self.upstream.version(), self.is_in_git())
    }
}

fn stack_use(resolved: &Resolved<'_>, addon: &str, release: &Release) -> Option<StackUse> {
    let stack = resolved.cluster.stack.filter(|stack| stack.revision.is_none())?.minor;
    let (source, version) = (release.upstream(), release.upstream().version().span);
    let in_stack = |span: Span| {
        resolved.cluster.layers.iter().find(|layer| layer.kind.is_stack() && layer.path == span.path())
    };
    let layer = in_stack(version)?;
    // An override may lead to another chart, whose versions say nothing of the stack's.
    in_stack(source.url()?.span)?;
    if let ChartSource::Http { chart, .. } | ChartSource::Oci { chart, .. } = source {
        let is_default = chart.value == release.extra.as_deref().unwrap_or(addon);
        (is_default || in_stack(chart.span).is_some()).then_some(())?;
    }
    Some(StackUse {
        stack,
        addon: addon.to_owned(),
        extra: release.extra.as_ref().map(ToString::to_string),
        is_conditional: version.text().contains("{{") || is_in_variant(layer, version),
    })
}

fn is_in_variant(layer: &Layer, version: Span) -> bool {
    let sets_it = |spec: &AddonSpec| spec.version.as_ref().is_some_and(|own| own.span == version);
    let entries = layer.spec.addons.named.values().chain(layer.spec.addons.every.as_deref());
    entries
        .flat_map(|entry| entry.spec.with_variants().skip(1))
        .any(|variant| sets_it(variant) || variant.extra_charts().any(|(_, chart)| sets_it(chart)))
}

fn required_by(resolved: &Resolved<'_>) -> Vec<RequiredChart> {
    resolved
        .addons
        .iter()
        .flat_map(|addon| addon.releases.iter().map(move |release| (addon, release)))
        .filter(|(_, release)| !matches!(release.source, ChartSource::Local(_)))
        .map(|(addon, release)| RequiredChart::new(resolved, &addon.name, release))
        .collect()
}

/// Each cluster counts with every stack on its way to it, so that a promotion finds its charts locked and mirrored.
pub fn in_use(
    fleet: &Fleet<'_>,
    selection: &Selection,
    report: &mut Report,
) -> Option<BTreeMap<ChartKey, RequiredChart>> {
    let resolver = Resolver::for_reports(fleet);
    let editable: BTreeSet<Minor> = fleet.candidates(LayerKind::Stack).filter_map(Minor::parse).collect();
    let on_the_way = |minor: Minor| {
        let pinned =
            fleet.settings.promotion.iter().filter_map(move |stage| {
                Some(*pins::of_environment(fleet, Some(&stage.environment), minor)?)
            });
        pinned.chain(editable.contains(&minor).then(|| StackId::editable(minor)))
    };
    let mut problems = Report::default();
    let mut found = map_clusters(fleet, selection, &mut problems, |cluster, report| {
        let (minor, own) = (cluster.kubernetes.minor, cluster.stack.map(|stack| *stack));
        let others: BTreeSet<StackId> =
            on_the_way(minor).chain(on_the_way(minor.next())).filter(|stack| Some(*stack) != own).collect();
        // Locking comes before a cluster's first promotion.
        let awaits_pin = cluster.unpinned == Some(Unpinned::MissingPin);
        let current = if awaits_pin { None } else { resolver.resolve(cluster.clone(), report) };
        let ahead = others
            .into_iter()
            .filter_map(|stack| resolver.resolve(cluster.with_stack(fleet, stack)?, &mut Report::default()));
        Some(ahead.chain(current).flat_map(|resolved| required_by(&resolved)).collect::<Vec<_>>())
    });
    // Mirroring comes before the mirrors are set.
    problems.retain(|problem| problem.is_error() && problem.cause != Some(Cause::OutsideMirrors));
    report.append(problems);
    let stacks = editable.iter().flat_map(|minor| on_the_way(*minor)).filter(|_| selection.is_everything());
    found.extend(
        stacks.filter_map(|stack| resolver.with_bare_stack(stack, &mut Report::default(), required_by)),
    );
    let mut charts: BTreeMap<ChartKey, RequiredChart> = BTreeMap::new();
    for required in found.into_iter().flatten() {
        let merged = charts.entry(required.upstream.key()).or_insert_with(|| required.clone());
        merged.mirror = merged.mirror.take().or(required.mirror);
        merged.uses.extend(required.uses);
    }
    (!report.has_errors()).then_some(charts)
}
