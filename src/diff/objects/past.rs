//! This module goes back through a fleet's commits and its promotion log, to what clusters ran earlier.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::ControlFlow;

use crate::diagnostic::{Report, Result};
use crate::evaluate::files_read;
use crate::fleet::chart::lock::Lock;
use crate::fleet::history::{History, Holder, Move, PastFleet};
use crate::fleet::{Fleet, LayerKind, Memo, RelPath, StackId};
use crate::objects::{ClusterPlan, Digest, Fingerprint, Planner};
use crate::parallel;
use crate::resolve::{Cluster, Resolver, waves};
use crate::yaml::Text;

/// `Past` is what lies behind the earlier side of a change.
pub struct Past<'a> {
    pub fleet: &'a Fleet<'a>,
    pub history: Option<&'a dyn History>,
}

/// A visitor is shown a cluster's name and one of its earlier plans, and breaks when it has seen enough of it.
pub type Visitor<'a> = dyn FnMut(&Text, &ClusterPlan) -> ControlFlow<()> + 'a;

impl Past<'_> {
    /// Shows each cluster's plans to `visit`, latest first.
    ///
    /// Returns the clusters of which `visit` wants more, and whose beginning a shallow clone hides.
    pub fn search(
        &self,
        clusters: impl Iterator<Item = Text>,
        visit: &mut Visitor<'_>,
    ) -> Result<BTreeSet<Text>> {
        let open: BTreeMap<_, _> = clusters.map(|name| (name, None)).collect();
        if open.is_empty() {
            return Ok(BTreeSet::new());
        }
        let mut search = Search { lock: Lock::read_intact(self.fleet.files), open, visit };
        if let Some(history) = self.history {
            search.in_commits(history)?;
        }
        // The log also reaches behind a shallow clone, and holds what is not committed yet.
        search.in_log(self.fleet)?;
        if self.history.is_some_and(History::is_shallow) {
            return Ok(search.open.into_keys().collect());
        }
        Ok(BTreeSet::new())
    }
}

/// `Inputs` are the files that a plan was made from. Most commits change none of them.
struct Inputs {
    files: BTreeSet<RelPath>,
    digest: Digest,
}

struct Search<'a, 'v> {
    /// This is today's lock, which may know a chart that an earlier one lacks.
    lock: Option<Lock>,
    /// These clusters are still wanted, each with the inputs of the last plan that was shown.
    open: BTreeMap<Text, Option<Inputs>>,
    visit: &'a mut Visitor<'v>,
}

impl Search<'_, '_> {
    fn in_commits(&mut self, history: &dyn History) -> Result<()> {
        history.walk(&mut |PastFleet { files, .. }| {
            let Some(fleet) = Fleet::open(files, &mut Report::default()) else {
                return ControlFlow::Continue(());
            };
            // A cluster without a file was not made yet.
            self.open.retain(|name, _| fleet.has_layer(LayerKind::Cluster, name));
            let clusters = self.load(&fleet);
            self.show(&fleet, clusters);
            if self.open.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    }

    fn in_log(&mut self, fleet: &Fleet<'_>) -> Result<()> {
        let clusters = self.load(fleet);
        let mut asked: HashSet<(&str, StackId)> = HashSet::new();
        for entry in fleet.log()?.moves().rev() {
            for stack in [entry.to].into_iter().chain(entry.from) {
                let mut moved = Vec::new();
                for cluster in clusters.iter().filter(|cluster| has_reached(fleet, entry, cluster)) {
                    if asked.insert((cluster.name, stack)) {
                        moved.extend(cluster.with_stack(fleet, stack));
                    }
                }
                self.show(fleet, moved);
            }
        }
        Ok(())
    }

    fn load<'f>(&self, fleet: &'f Fleet<'f>) -> Vec<Cluster<'f>> {
        parallel::filter_map(self.open.keys(), |name| Cluster::load(fleet, name, &mut Report::default()))
    }

    /// Shows the plans that these clusters had at one time, unless they are made from the same files as the last.
    fn show<'f>(&mut self, fleet: &'f Fleet<'f>, clusters: Vec<Cluster<'f>>) {
        if clusters.is_empty() {
            return;
        }
        let lock = Lock::read_intact(fleet.files);
        let planner = Planner::new(fleet, lock.as_ref(), self.lock.as_ref());
        let resolver = Resolver::for_reports(fleet);
        let contents = Memo::default();
        let digest_of = |cluster: &Cluster<'_>, files: &BTreeSet<RelPath>| {
            let mut fingerprint = Fingerprint::default();
            for layer in &cluster.layers {
                fingerprint.add(layer.path);
            }
            for path in files {
                fingerprint.add(contents.get(path.clone(), || Fingerprint::of(fleet.files.read(path).ok())));
            }
            fingerprint.digest()
        };
        let open = &self.open;
        let plan = |cluster: Cluster<'f>| {
            let (name, last) = open.get_key_value(cluster.name)?;
            if last.as_ref().is_some_and(|last| last.digest == digest_of(&cluster, &last.files)) {
                return None;
            }
            let resolved = resolver.resolve(cluster, &mut Report::default())?;
            let files = files_read(fleet, &resolved);
            let inputs = Inputs { digest: digest_of(&resolved.cluster, &files), files };
            Some((name.clone(), inputs, planner.plan(&resolved, &mut Report::default())))
        };
        for (name, inputs, plan) in parallel::filter_map(clusters, plan) {
            if (self.visit)(&name, &plan).is_break() {
                self.open.remove(&name);
            } else {
                self.open.insert(name, Some(inputs));
            }
        }
    }
}

/// Returns whether a move gave a cluster its stack. The first environment has run every revision as its
/// editable stack.
fn has_reached(fleet: &Fleet<'_>, entry: &Move, cluster: &Cluster<'_>) -> bool {
    let is_holder = match &entry.holder {
        Holder::Cluster(name) => name == cluster.name,
        Holder::Environment(name) => cluster.environments.contains(&name.as_str()),
        Holder::Wave(_) => waves::holder_of(fleet, cluster).as_ref() == Some(&entry.holder),
    };
    entry.minor <= cluster.kubernetes.minor && (is_holder || cluster.stage == Some(0))
}
