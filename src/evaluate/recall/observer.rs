//! This module watches a validation, to learn what the next one may pass over. It also speaks for the
//! clusters that this one passes over.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Print;
use super::finding::Finding;
use super::memory::{Recalled, Remembered};
use crate::check::overlap::{self, Claim};
use crate::check::rules::HouseRules;
use crate::diagnostic::{Diagnostic, Report};
use crate::fleet::{AddonSpec, Engine, Fleet, Layer, LayerKind, RelPath, cluster_of_file};
use crate::render::SOURCE_IGNORE;
use crate::render::marker::Marker;
use crate::resolve::{Resolved, known};
use crate::yaml::Text;

/// An `Observer` watches one validation.
pub struct Observer<'m> {
    /// The validation passes over these clusters.
    pub passed_over: Recalled<'m>,
    /// These are unchanged too, but between them they have every trait of the others, so they are evaluated.
    witnesses: Vec<&'m Remembered>,
    seen: Mutex<Seen>,
}

/// `Seen` is what the validation has shown so far.
#[derive(Default)]
struct Seen {
    findings: BTreeMap<Text, Finding>,
    /// No cluster that is passed over may have one of these claims.
    rival_claims: foldhash::HashSet<Print>,
    /// These are the results that depend on all clusters at once.
    whole_fleet: BTreeSet<Print>,
    /// A cluster has chosen `perAddon`, so its hub's output needs all of its clusters.
    shares_output: bool,
}

/// Each of a fleet's two evaluations, as it is and as it is foreseen, has traits of its own.
fn trait_of(fleet: &Fleet<'_>, what: &str, value: impl std::hash::Hash) -> Print {
    Print::of((fleet.is_foreseen, what, value))
}

fn problem_trait(fleet: &Fleet<'_>, problem: &Diagnostic) -> Print {
    trait_of(fleet, "problem", problem.identity())
}

impl<'m> Observer<'m> {
    /// Chooses for each trait the first cluster that has it. Problems are then met in the order of a full run.
    pub fn new(mut unchanged: Recalled<'m>) -> Self {
        let mut covered: HashSet<Print> = HashSet::new();
        let mut tried = HashSet::new();
        let sets = &unchanged.memory.trait_sets;
        let (witnesses, others) = unchanged.clusters.iter().partition(|cluster| {
            let before = covered.len();
            if tried.insert(cluster.traits) {
                covered.extend(&sets[cluster.traits]);
            }
            covered.len() > before
        });
        unchanged.clusters = others;
        Self { passed_over: unchanged, witnesses, seen: Mutex::default() }
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes an evaluated cluster, with the problems that it ran into.
    pub(in crate::evaluate) fn note_cluster(
        &self,
        fleet: &Fleet<'_>,
        resolved: &Resolved<'_>,
        marker: &Marker,
        problems: &Report,
    ) {
        if marker.header.layout.is_some() {
            self.seen().shares_output = true;
        }
        if self.seen().shares_output {
            return;
        }
        let mut finding = Finding::of_checked(fleet, resolved);
        finding.is_particular = has_idle_entry(resolved);
        if !fleet.is_foreseen {
            finding.folder = Some(resolved.directory.parent());
        }
        finding.traits = traits_of(fleet, resolved, marker);
        finding.traits.extend(problems.iter().map(|problem| problem_trait(fleet, problem)));
        let ends_exclusions = marker.header.engine == Engine::Flux
            && marker.files.iter().any(|file| file.name() == SOURCE_IGNORE);
        let ends_exclusions = ends_exclusions.then(|| trait_of(fleet, "ends Flux's exclusions", ()));
        finding.traits.extend(ends_exclusions);

        let print = |claim: Claim<'_>| trait_of(fleet, "claim", claim);
        finding.claims.extend(overlap::claims_on_hub(marker).map(print));
        let mut rivals = Vec::new();
        if !self.passed_over.clusters.is_empty() {
            rivals.extend(overlap::folder_rivals(marker).map(print));
            rivals.extend(&finding.claims);
        }
        finding.claims.extend(overlap::folder_claims(marker).map(print));

        let mut seen = self.seen();
        seen.whole_fleet.extend(ends_exclusions);
        seen.rival_claims.extend(rivals);
        seen.findings.entry(resolved.cluster.name.into()).or_default().absorb(finding);
    }

    /// Has the next run evaluate a cluster too, since it may be the only one that a rule or an exception is for.
    pub(in crate::evaluate) fn never_pass_over(&self, cluster: &str) {
        self.seen().findings.entry(cluster.into()).or_default().is_particular = true;
    }

    fn passed_over_with(&self, wanted: Print) -> Vec<&str> {
        let has_it =
            Vec::from_iter(self.passed_over.memory.trait_sets.iter().map(|set| set.contains(&wanted)));
        let clusters = self.passed_over.clusters.iter().filter(|cluster| has_it[cluster.traits]);
        clusters.map(|cluster| cluster.name.as_str()).collect()
    }

    /// Repeats each problem of the evaluated clusters for those that are passed over and had it too.
    pub(in crate::evaluate) fn add_passed_over(&self, fleet: &Fleet<'_>, report: &mut Report) {
        let mut met = HashSet::new();
        let mut repeated = Vec::new();
        for problem in report.iter().filter(|problem| !problem.clusters.is_empty()) {
            let own = problem_trait(fleet, problem);
            if met.insert(own) {
                repeated.push(problem.clone().on_clusters(&self.passed_over_with(own)));
            }
        }
        report.extend(repeated);
    }

    /// Notes that a layer has problems, and returns its readers among the clusters that are passed over.
    pub(in crate::evaluate) fn readers_of_faulty(&self, fleet: &Fleet<'_>, layer: &Layer) -> Vec<&str> {
        if layer.kind == LayerKind::Cluster {
            self.never_pass_over(&layer.name);
        }
        self.passed_over_with(trait_of(fleet, "layer", layer.path))
    }

    /// Notes what the checks of the whole fleet have found.
    pub(in crate::evaluate) fn note_fleet(
        &self,
        fleet: &Fleet<'_>,
        problems: &Report,
        rules: &HouseRules<'_>,
    ) {
        let is_of_a_cluster = |problem: &&Diagnostic| {
            problem.file().is_some_and(|file| cluster_of_file(&RelPath::new(file)).is_some())
        };
        let mut seen = self.seen();
        for problem in problems.iter().filter(|problem| !is_of_a_cluster(problem)) {
            seen.whole_fleet.insert(problem_trait(fleet, problem));
        }
        seen.whole_fleet.insert(trait_of(fleet, "falls back", known::has_fallback(fleet)));
        seen.whole_fleet.insert(trait_of(fleet, "meets rules", Vec::from_iter(rules.met())));
    }

    /// Returns the findings and their summary, unless passing over clusters may have changed the answer.
    ///
    /// Under `perAddon`, a hub's output needs all of its clusters, so there are no findings.
    pub fn conclude(&self, has_output: bool) -> Option<(BTreeMap<Text, Finding>, Print)> {
        let Seen { mut findings, rival_claims, whole_fleet, shares_output } =
            std::mem::take(&mut *self.seen());
        let summary = Print::of((whole_fleet, has_output));
        let Recalled { memory, clusters } = &self.passed_over;
        let is_as_remembered = |witness: &&Remembered| {
            findings.get(&witness.name).is_some_and(|now| now.traits == memory.trait_sets[witness.traits])
        };
        let has_rival =
            |cluster: &&Remembered| cluster.claims.iter().any(|claim| rival_claims.contains(claim));
        let is_exact = clusters.is_empty()
            || !shares_output
                && summary == memory.summary
                && self.witnesses.iter().all(is_as_remembered)
                && !clusters.iter().any(has_rival);
        if shares_output {
            findings.clear();
        }
        is_exact.then_some((findings, summary))
    }
}

/// Returns all by which a cluster matters to a check of the whole fleet, or depends on another cluster's file.
fn traits_of(fleet: &Fleet<'_>, resolved: &Resolved<'_>, marker: &Marker) -> BTreeSet<Print> {
    let cluster = &resolved.cluster;
    let is_shared = |layer: &Layer| !std::ptr::eq(layer, cluster.own);
    let hub_has_file = marker.header.hub.as_ref().map(|hub| (hub, fleet.has_layer(LayerKind::Cluster, hub)));
    let mut traits = BTreeSet::from([
        trait_of(fleet, "minor", cluster.kubernetes.minor),
        trait_of(fleet, "wave", (cluster.stage, cluster.wave)),
        trait_of(fleet, "pin", (cluster.stage, cluster.stack.map(|stack| *stack))),
        trait_of(fleet, "hub", hub_has_file),
    ]);
    for layer in cluster.layers.iter().filter(|layer| is_shared(layer)) {
        traits.insert(trait_of(fleet, "layer", layer.path));
    }
    for addon in resolved.states.iter().filter(|addon| addon.state.is_on()) {
        traits.insert(trait_of(fleet, "addon", &addon.name));
        for part in addon.parts.iter().filter(|part| is_shared(part.layer)) {
            traits.insert(trait_of(fleet, "entry", (part.layer.path, part.spec.written.span.range())));
        }
    }
    traits.extend(known::dependencies(cluster.own).map(|name| trait_of(fleet, "depends on", name)));
    let provided = cluster.own.spec.provides.get().into_iter().flatten();
    traits.extend(provided.map(|name| trait_of(fleet, "provides", &name.value)));
    traits
}

/// Returns whether the cluster's own file has settings that do not apply to it. Whether those draw a warning
/// depends on other clusters.
fn has_idle_entry(resolved: &Resolved<'_>) -> bool {
    let enabled = resolved.states.iter().filter(|addon| addon.state.is_on());
    let used: HashSet<_> =
        enabled.flat_map(|addon| &addon.parts).map(|part| part.spec.written.span).collect();
    let sets_more = |spec: &AddonSpec| spec.written.entries().iter().any(|entry| entry.key != "enabled");
    resolved.cluster.own.addon_specs().any(|spec| !used.contains(&spec.written.span) && sets_more(spec))
}
