//! This module renders plans with the user's Helm, once for each distinct input.

mod discovery;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use super::builds::Builder;
use super::runs::{Batch, Run, Runner};
use super::store::{ChartStore, StoredChart};
use crate::charts;
use crate::diagnostic::{Report, Result};
use crate::fleet::Memo;
use crate::fleet::kustomize::KustomizeTree;
use crate::objects::apply::{
    Assembly, Built, ChartTraits, ClusterApis, CrdSource, Invocation, Printed, RenderedRelease,
    ScannedRelease,
};
use crate::objects::{
    AddonObjects, AddonPlan, ClusterPlan, Definitions, Digest, FolderLocation, FolderPlan, ReleasePlan,
    Renderer, Request,
};
use crate::parallel;

/// `RenderOptions` say how charts are fetched and rendered.
#[derive(Clone, Copy)]
pub struct RenderOptions {
    pub offline: bool,
    pub download: charts::Options,
    pub helm_timeout: Duration,
}

impl Default for RenderOptions {
    fn default() -> Self {
        let timeout = Duration::from_secs(120);
        Self {
            offline: false,
            download: charts::Options { timeout, plain_http: false },
            helm_timeout: timeout,
        }
    }
}

/// A `HelmRenderer` renders plans with the user's Helm and Kustomize, and keeps every result until it is dropped.
pub struct HelmRenderer {
    store: ChartStore,
    runner: Runner,
    builder: Builder,
    trees: Memo<Digest, Result<Arc<(KustomizeTree, Digest)>>>,
    charts: Memo<Digest, Result<Arc<StoredChart>>>,
    scans: Memo<(Digest, Digest), Arc<ScannedRelease>>,
    crd_folders: Memo<Digest, Result<Arc<Printed>>>,
    resources: Memo<Digest, Arc<Printed>>,
    apis: Memo<Digest, Arc<ClusterApis>>,
    discovered: Memo<Digest, Arc<ClusterApis>>,
    assembled: Memo<Digest, Arc<AddonObjects>>,
}

impl HelmRenderer {
    /// Creates a renderer. It looks for Helm only when there is a chart to render.
    pub fn new(options: RenderOptions) -> Self {
        Self {
            store: ChartStore::new(options.download, options.offline),
            runner: Runner::new(options.helm_timeout),
            builder: Builder::new(options.helm_timeout),
            trees: Memo::default(),
            charts: Memo::default(),
            scans: Memo::default(),
            crd_folders: Memo::default(),
            resources: Memo::default(),
            apis: Memo::default(),
            discovered: Memo::default(),
            assembled: Memo::default(),
        }
    }

    /// Returns what the user should hear of, such as a chart that its mirror lacks.
    pub fn into_notes(self) -> BTreeSet<String> {
        self.store.downloads.into_notes()
    }

    fn chart(&self, release: &ReleasePlan) -> Result<Arc<StoredChart>> {
        self.charts.get(release.chart_digest, || self.store.load(&release.chart).map(Arc::new))
    }

    /// Loads the charts of some addons side by side, and returns one release of each.
    fn load_charts<'a>(&self, addons: impl Iterator<Item = &'a Arc<AddonPlan>>) -> Vec<&'a ReleasePlan> {
        let mut seen = HashSet::new();
        let releases = addons.flat_map(|addon| &addon.releases);
        let releases = Vec::from_iter(releases.filter(|release| seen.insert(release.chart_digest)));
        let missing = Vec::from_iter(
            releases.iter().filter(|release| self.charts.peek(&release.chart_digest).is_none()),
        );
        if !missing.is_empty() {
            // Each failure is remembered, and returned when its chart is used.
            self.store.downloads.in_parallel(&missing, &mut Report::default(), |release| self.chart(release));
        }
        releases
    }

    fn scan(&self, release: &ReleasePlan) -> Result<Arc<ScannedRelease>> {
        let chart = self.chart(release)?;
        Ok(self.scans.get((release.chart_digest, release.inputs_digest), || {
            Arc::new(ScannedRelease::new(release, chart.traits.clone(), &chart.locked, chart.digest))
        }))
    }

    fn crd_folder(&self, release: &ReleasePlan) -> Result<Arc<Printed>> {
        self.crd_folders.get(release.chart_digest, || {
            let chart = self.chart(release)?;
            let stream = ChartTraits::crd_folder(&chart.files()?);
            Ok(Arc::new(self.runner.pool.read_stream(&stream, &chart.traits.copied_source_lines)))
        })
    }

    fn resources(&self, addon: &AddonPlan) -> Arc<Printed> {
        let manifests = addon.resources.as_ref().map_or(&[][..], |resources| &resources.manifests);
        self.resources.get(addon.digest, || Arc::new(self.runner.pool.read_manifests(manifests)))
    }

    fn folder(&self, plan: &FolderPlan) -> Result<Arc<Built>> {
        // Nothing is downloaded for a machine that could not build it.
        self.builder.kustomize()?;
        match &plan.location {
            FolderLocation::Local(local) => {
                self.builder.folder(plan, &local.tree, plan.files_digest, &self.runner.pool)
            }
            FolderLocation::Git(chart) => {
                let loaded =
                    self.trees.get(plan.files_digest, || self.store.load_folder(chart).map(Arc::new))?;
                self.builder.folder(plan, &loaded.0, loaded.1, &self.runner.pool)
            }
        }
    }

    /// Builds an addon's folders, and passes its charts through their post-renderers.
    fn kustomize(&self, assembly: &mut Assembly<'_>) -> Result<()> {
        for plan in &assembly.addon.folders {
            assembly.folders.push(self.folder(plan)?);
        }
        let pool = &self.runner.pool;
        for rendered in assembly.releases.iter_mut().filter(|each| !each.release.post_renderers.is_empty()) {
            let built = self.builder.post_render(rendered.release, &rendered.printed, pool)?;
            rendered.printed = built.printed;
            rendered.idle_patches = built.idle_patches;
            if let Some(repeated) = &mut rendered.repeated {
                *repeated = self.builder.post_render(rendered.release, repeated, pool)?.printed;
            }
        }
        Ok(())
    }

    fn apis(&self, cluster: &ClusterPlan, sources: &[CrdSource<'_>]) -> Arc<ClusterApis> {
        self.apis.get(ClusterApis::key(cluster, sources), || Arc::new(ClusterApis::new(cluster, sources)))
    }

    /// Adds a run to a batch, and returns its key.
    fn enqueue<'a>(&self, invocation: Invocation<'a>, batch: &mut Batch<'a>) -> Result<Digest> {
        let key = invocation.key;
        if let std::collections::hash_map::Entry::Vacant(slot) = batch.entry(key) {
            slot.insert(Run { chart: self.chart(invocation.release)?, invocation });
        }
        Ok(key)
    }

    /// Returns whether one of an addon's charts asks for an API that another addon could define.
    fn asks_for_custom_apis(&self, request: &Request<'_>) -> Result<bool> {
        let built_in = self.apis(request.cluster, &[]);
        for release in &request.addon.releases {
            if self.scan(release)?.asks_for_custom_apis(release, &built_in) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Runs Helm and Kustomize for some distinct requests.
    fn render<'a>(&self, requests: &[Request<'a>]) -> Result<Vec<Assembly<'a>>> {
        let asking =
            requests.iter().map(|request| self.asks_for_custom_apis(request)).collect::<Result<Vec<_>>>()?;
        let clusters =
            requests.iter().zip(&asking).filter(|(_, asks)| **asks).map(|(request, _)| request.cluster);
        let discovered = self.discover(&Vec::from_iter(clusters))?;
        let mut batch = Batch::new();
        let mut assemblies = Vec::new();
        let mut keys = Vec::new();
        for (request, asks) in requests.iter().zip(asking) {
            let Request { cluster, addon, finds_volatile } = *request;
            let all_apis = if asks { discovered.get(&cluster.digest).cloned() } else { None };
            let apis = all_apis.clone().unwrap_or_else(|| self.apis(cluster, &[]));
            for release in &addon.releases {
                let scanned = self.scan(release)?;
                let invocation = Invocation::new(cluster, release, scanned.clone(), apis.clone());
                let mut repeated = None;
                if finds_volatile && let Some(again) = invocation.repeated(cluster.engine) {
                    repeated = Some(self.enqueue(again, &mut batch)?);
                }
                keys.push((
                    assemblies.len(),
                    release,
                    scanned,
                    self.enqueue(invocation, &mut batch)?,
                    repeated,
                ));
            }
            let releases = Vec::with_capacity(addon.releases.len());
            let resources = self.resources(addon);
            assemblies.push(Assembly {
                engine: cluster.engine,
                addon,
                releases,
                folders: Vec::new(),
                resources,
                apis: all_apis,
            });
        }
        let printed = self.runner.run_all(&batch)?;
        for (position, release, scanned, key, repeated) in keys {
            let repeated = repeated.map(|key| printed[&key].clone());
            let rendered = RenderedRelease {
                release,
                scanned,
                key,
                printed: printed[&key].clone(),
                repeated,
                idle_patches: Vec::new(),
            };
            assemblies[position].releases.push(rendered);
        }
        let built = parallel::try_map(&mut assemblies, |assembly| {
            self.kustomize(assembly).map_err(|problem| problem.at(assembly.addon.place))
        });
        self.builder.tidy();
        built.map(|_| assemblies)
    }

    /// Gives the other addons' CRDs to each assembly that has objects of a kind which it does not define.
    fn add_definitions(&self, requests: &[Request<'_>], assemblies: &mut [Assembly<'_>]) -> Result<()> {
        let mut lacking = Vec::from_iter(requests.iter().zip(assemblies));
        lacking.retain(|(_, assembly)| assembly.needs_definitions());
        let discovered =
            self.discover(&Vec::from_iter(lacking.iter().map(|(request, _)| request.cluster)))?;
        for (request, assembly) in lacking {
            assembly.apis = discovered.get(&request.cluster.digest).cloned();
        }
        Ok(())
    }
}

impl Renderer for HelmRenderer {
    fn objects(&self, requests: &[Request<'_>]) -> Result<Vec<Arc<AddonObjects>>> {
        let identity =
            |request: &Request<'_>| (request.cluster.digest, request.addon.digest, request.finds_volatile);
        let mut positions = HashMap::new();
        let mut distinct = Vec::new();
        for request in requests {
            positions.entry(identity(request)).or_insert_with(|| {
                distinct.push(*request);
                distinct.len() - 1
            });
        }
        // Nothing is downloaded for a machine that could not render it.
        if distinct.iter().any(|request| !request.addon.releases.is_empty()) {
            self.runner.helm()?;
        }
        self.load_charts(distinct.iter().map(|request| request.addon));
        let mut assemblies = self.render(&distinct)?;
        self.add_definitions(&distinct, &mut assemblies)?;
        let finish = |assembly: &Assembly<'_>| {
            self.assembled.get(assembly.key(), || Arc::new(assembly.finish(&self.runner.pool)))
        };
        let results = parallel::map(&assemblies, finish);
        Ok(requests.iter().map(|request| results[positions[&identity(request)]].clone()).collect())
    }

    fn definitions(&self, clusters: &[&ClusterPlan]) -> Result<Vec<Definitions>> {
        let discovered = self.discover(clusters)?;
        Ok(clusters.iter().map(|cluster| discovered[&cluster.digest].definitions.clone()).collect())
    }
}
