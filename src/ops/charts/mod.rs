//! `stackgen charts`: the only commands that contact chart repositories.

pub mod images;
pub mod lock;
pub mod mirror;
pub mod outdated;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::clusters::{Selection, each_placed};
use crate::charts::{Client, Fetched};
use crate::diagnostic::{Code, Diagnostic, Report, Result};
use crate::fleet::chart::lock::{ChartKey, LOCK_FILE, Locked};
use crate::fleet::{Fleet, LayerKind, Minor, StackId};
use crate::resolve::reference::is_floating;
use crate::resolve::{ChartSource, Release, Resolved, Resolver, pins};

/// Downloads wait on the network, not on cores.
const PARALLEL_DOWNLOADS: usize = 8;

/// Hears how many of how many are done.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// A chart version that some cluster runs, or will be promoted to.
#[derive(Clone)]
pub struct Wanted {
    upstream: ChartSource,
    mirror: Option<ChartSource>,
    is_airgapped: bool,
    /// The editable stacks that set this version, each with the addon and its extra chart's name.
    stacks: BTreeSet<(Minor, String, Option<String>)>,
}

impl Wanted {
    fn new(resolved: &Resolved<'_>, addon: &str, release: &Release) -> Self {
        let editable = resolved.cluster.stack.filter(|stack| stack.revision.is_none());
        let of_stack = resolved
            .cluster
            .layers
            .iter()
            .any(|layer| layer.kind.is_stack() && layer.path == release.source.version().span.path());
        Self {
            upstream: release.upstream().clone(),
            mirror: release.unmirrored.as_ref().map(|_| release.source.clone()),
            is_airgapped: resolved.cluster.setting(|spec| spec.airgapped).is_some_and(|airgapped| *airgapped),
            stacks: editable
                .filter(|_| of_stack)
                .map(|stack| (stack.minor, addon.to_owned(), release.extra.as_ref().map(ToString::to_string)))
                .into_iter()
                .collect(),
        }
    }

    /// Asks the mirror first, which is what clusters get. Upstream may be out of reach, and the mirror not yet filled.
    fn ask<T>(&self, prefers_mirror: bool, ask: impl Fn(&ChartSource) -> Result<T>) -> Result<T> {
        let (first, second) = match &self.mirror {
            Some(mirror) if prefers_mirror => (mirror, Some(&self.upstream)),
            mirror => (&self.upstream, mirror.as_ref()),
        };
        let answer =
            ask(first).or_else(|problem| match second.filter(|_| problem.code != Code::DigestMismatch) {
                Some(second) => ask(second)
                    .map_err(|other| if self.is_airgapped == prefers_mirror { problem } else { other }),
                None => Err(problem),
            });
        answer.map_err(|problem| problem.at(self.upstream.version().span))
    }

    /// Holds a range at its locked version, and refuses contents other than the locked ones.
    fn fetch(&self, client: &Client, locked: Option<&Locked>, prefers_mirror: bool) -> Result<Fetched> {
        let (key, is_git) = (self.upstream.key(), matches!(self.upstream, ChartSource::Git { .. }));
        let floats = is_floating(&key.version, is_git);
        let version = locked.filter(|_| floats).map_or(&key.version, |locked| &locked.resolved);
        let fetched = self.ask(prefers_mirror, |source| client.fetch(source, version))?;
        match locked.filter(|locked| locked.digest != fetched.locked.digest) {
            None => Ok(fetched),
            Some(locked) => Err(Diagnostic::new(Code::DigestMismatch, format!("{key} was locked as {}, and is now {}", locked.digest, fetched.locked.digest))
                .at(self.upstream.version().span)
                .help(format!("a released chart should never change: find out why, and to accept it delete its line from {LOCK_FILE}"))),
        }
    }
}

fn wanted_by(resolved: &Resolved<'_>) -> Vec<Wanted> {
    let releases =
        resolved.addons.iter().flat_map(|addon| addon.releases.iter().map(move |release| (addon, release)));
    releases
        .filter(|(_, release)| !matches!(release.source, ChartSource::Local(_)))
        .map(|(addon, release)| Wanted::new(resolved, &addon.name, release))
        .collect()
}

/// Each cluster counts with every stack on its way to it, so that a promotion finds its charts locked and mirrored.
fn in_use(
    fleet: &Fleet<'_>,
    selection: &Selection,
    report: &mut Report,
) -> Option<BTreeMap<ChartKey, Wanted>> {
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
    let mut found = each_placed(fleet, selection, &mut problems, |cluster, report| {
        let (minor, own) = (cluster.kubernetes.minor, cluster.stack.map(|stack| *stack));
        let others: BTreeSet<StackId> =
            on_the_way(minor).chain(on_the_way(minor.next())).filter(|stack| Some(*stack) != own).collect();
        let ahead = others
            .into_iter()
            .filter_map(|stack| resolver.resolve(cluster.with_stack(fleet, stack)?, &mut Report::default()));
        Some(
            ahead
                .chain(resolver.resolve(cluster.clone(), report))
                .flat_map(|resolved| wanted_by(&resolved))
                .collect::<Vec<_>>(),
        )
    });
    // These are what locking and mirroring come before.
    problems.retain(|problem| problem.is_error() && !matches!(problem.code, Code::MissingPin | Code::Airgap));
    report.append(problems);
    let stacks = editable.iter().flat_map(|minor| on_the_way(*minor)).filter(|_| selection.is_everything());
    found.extend(
        stacks.filter_map(|stack| resolver.with_bare_stack(stack, &mut Report::default(), wanted_by)),
    );
    let mut charts: BTreeMap<ChartKey, Wanted> = BTreeMap::new();
    for wanted in found.into_iter().flatten() {
        let merged = charts.entry(wanted.upstream.key()).or_insert_with(|| wanted.clone());
        merged.mirror = merged.mirror.take().or(wanted.mirror);
        merged.stacks.extend(wanted.stacks);
    }
    (!report.has_errors()).then_some(charts)
}

/// In the order of `items`. Failures go to `report`.
fn in_parallel<I: Sync, T: Send>(
    items: &[I],
    progress: Progress<'_>,
    report: &mut Report,
    work: impl Fn(&I) -> Result<T> + Sync,
) -> Option<Vec<T>> {
    let done = AtomicUsize::new(0);
    let counted = |item| {
        let result = work(item);
        progress(done.fetch_add(1, Ordering::Relaxed) + 1, items.len());
        result
    };
    progress(0, items.len());
    let results: Vec<Result<T>> =
        match rayon::ThreadPoolBuilder::new().num_threads(PARALLEL_DOWNLOADS).build() {
            Ok(pool) => pool.install(|| items.par_iter().with_max_len(1).map(counted).collect()),
            Err(_) => items.iter().map(counted).collect(),
        };
    let results: Vec<T> = results.into_iter().filter_map(|result| report.check(result)).collect();
    (results.len() == items.len()).then_some(results)
}
