//! This module finds the APIs that a cluster has once all of its addons are installed.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::HelmRenderer;
use crate::diagnostic::Result;
use crate::objects::apply::{ClusterApis, CrdSource, Invocation, ScannedRelease};
use crate::objects::{AddonPlan, ClusterPlan, Digest, ReleasePlan};
use crate::ops::objects::runs::Batch;
use crate::parallel;

/// Charts whose CRDs depend on each other's APIs are rendered again until nothing is added, at most this often.
const MAX_DISCOVERY_ROUNDS: usize = 5;

impl HelmRenderer {
    /// Returns the APIs of each cluster with all its addons installed, by the cluster's digest.
    pub(super) fn discover(&self, clusters: &[&ClusterPlan]) -> Result<HashMap<Digest, Arc<ClusterApis>>> {
        let mut known = HashMap::new();
        let mut unknown = IndexMap::new();
        for cluster in clusters {
            match self.discovered.peek(&cluster.digest) {
                Some(apis) => {
                    known.insert(cluster.digest, apis);
                }
                None => {
                    unknown.insert(cluster.digest, *cluster);
                }
            }
        }
        let charts = self.load_charts(unknown.values().flat_map(|cluster| &cluster.addons));
        // Large CRDs are slow to parse, so the folders are read on all cores before they are asked for.
        parallel::map(&charts, |release| {
            if self.chart(release).is_ok_and(|chart| chart.traits.has_crd_folder) {
                let _ = self.crd_folder(release);
            }
        });
        let mut discoveries =
            unknown.values().map(|cluster| self.begin(cluster)).collect::<Result<Vec<_>>>()?;
        for round in 0..=MAX_DISCOVERY_ROUNDS {
            self.discovery_round(&mut discoveries, round == 0)?;
        }
        for Discovery { cluster, mut sources, failures, .. } in discoveries {
            sources.extend(failures);
            known
                .insert(cluster.digest, self.discovered.get(cluster.digest, || self.apis(cluster, &sources)));
        }
        Ok(known)
    }

    /// Starts a cluster's discovery with the CRDs that can be read without Helm.
    fn begin<'a>(&self, cluster: &'a ClusterPlan) -> Result<Discovery<'a>> {
        let mut discovery =
            Discovery { cluster, sources: Vec::new(), pending: Vec::new(), failures: Vec::new() };
        for addon in &cluster.addons {
            for release in &addon.releases {
                let scanned = self.scan(release)?;
                if scanned.traits.has_crd_folder && release.options.includes_crds {
                    let printed = self.crd_folder(release)?;
                    discovery.add(CrdSource { addon: &addon.name, policy: &release.policy, printed });
                }
                if scanned.may_print_crds(release) {
                    discovery.pending.push(PendingRelease { addon, release, scanned, last_key: None });
                }
            }
            for folder in &addon.folders {
                let printed = self.folder(folder).map_err(|problem| problem.at(addon.place))?.printed.clone();
                discovery.add(CrdSource { addon: &addon.name, policy: &folder.policy, printed });
            }
            if let Some(resources) = &addon.resources {
                let printed = self.resources(addon);
                discovery.add(CrdSource { addon: &addon.name, policy: &resources.policy, printed });
            }
        }
        Ok(discovery)
    }

    /// Renders each release whose run has changed with the APIs found so far. The first round leaves out the
    /// charts that ask for other addons' APIs, which spares most of them a second run.
    fn discovery_round(&self, discoveries: &mut [Discovery<'_>], is_first: bool) -> Result<()> {
        let mut batch = Batch::new();
        let mut started = Vec::new();
        for (position, discovery) in discoveries.iter_mut().enumerate() {
            if discovery.pending.is_empty() {
                continue;
            }
            let apis = self.apis(discovery.cluster, &discovery.sources);
            for pending in &mut discovery.pending {
                if is_first && pending.scanned.asks_for_custom_apis(pending.release, &apis) {
                    continue;
                }
                let invocation = Invocation::new(
                    discovery.cluster,
                    pending.release,
                    pending.scanned.clone(),
                    apis.clone(),
                );
                if pending.last_key != Some(invocation.key) {
                    let key = self.enqueue(invocation, &mut batch)?;
                    pending.last_key = Some(key);
                    started.push((position, pending.addon, pending.release, key));
                }
            }
            if !is_first && started.last().is_none_or(|(last, ..)| *last != position) {
                discovery.pending.clear();
            }
        }
        let printed = self.runner.run_all(&batch)?;
        for (position, addon, release, key) in started {
            let source =
                CrdSource { addon: &addon.name, policy: &release.policy, printed: printed[&key].clone() };
            discoveries[position].add(source);
        }
        Ok(())
    }
}

/// A `Discovery` is the search for one cluster's CRDs while it is under way.
struct Discovery<'a> {
    cluster: &'a ClusterPlan,
    /// These only grow, since a chart may leave out a CRD once it sees that the cluster has it.
    sources: Vec<CrdSource<'a>>,
    pending: Vec<PendingRelease<'a>>,
    /// These are the releases whose latest run has failed.
    failures: Vec<CrdSource<'a>>,
}

/// A `PendingRelease` is one whose CRDs only Helm can find.
struct PendingRelease<'a> {
    addon: &'a AddonPlan,
    release: &'a ReleasePlan,
    scanned: Arc<ScannedRelease>,
    last_key: Option<Digest>,
}

impl<'a> Discovery<'a> {
    fn add(&mut self, source: CrdSource<'a>) {
        self.failures.retain(|failed| !std::ptr::eq(failed.policy, source.policy));
        if source.printed.failure.is_some() {
            self.failures.push(source);
        } else if source.printed.crds_digest.is_some() {
            self.sources.push(source);
        }
    }
}
