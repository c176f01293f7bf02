//! Layers to one cluster's addons. Every value keeps its origin, and nothing here has side effects.

mod access;
mod activation;
mod addon;
mod addon_index;
mod bare_stack;
mod budget;
pub mod chain;
mod chart;
mod cluster;
mod collisions;
pub mod condition;
mod conflicts;
mod connection;
mod dependencies;
pub mod explain;
pub mod expression;
mod hooks;
pub mod ineffective;
mod kinds;
pub mod known;
mod load;
pub mod names;
mod patches;
pub mod per_addon;
pub mod pins;
mod profiles;
pub mod reference;
mod release;
pub mod resources;
mod selector;
pub mod symbolic;
mod symbolic_lookup;
mod target;
pub mod url;

use std::collections::BTreeMap;
use std::sync::OnceLock;

pub use activation::EnabledState;
pub use addon::Addon;
pub use addon_index::{AddonIndex, AddonPart, ENABLE_LABEL, MergeStep, UnmergedAddon};
use budget::Budget;
pub use chain::{chain, stack_chain};
pub use chart::{ChartSettings, ChartSource};
pub use cluster::{Cluster, Unpinned};
pub use collisions::Claims;
pub use connection::{ClusterConnection, IN_CLUSTER};
use expression::Scope;
pub use expression::SourceCommit;
use known::KnownAddons;
pub use release::{Release, values_of};
pub use resources::{Object, ObjectId, Resource, SopsEncrypted};
pub use selector::Selector;
pub use target::{ApplicationTarget, ArgocdTarget, Destination, FluxTarget, PER_ADDON_SINCE, Target};

use crate::diagnostic::{Report, Spanned};
use crate::fleet::{Engine, Fleet, Layout, RelPath, addon_name};
use crate::yaml::{Node, Nulls, Text, merge};

pub struct Resolver<'f> {
    pub fleet: &'f Fleet<'f>,
    /// Replaces each cluster's own engine.
    engine: Option<Engine>,
    commit: SourceCommit<'f>,
    known: OnceLock<KnownAddons>,
}

pub struct Resolved<'f> {
    pub cluster: Cluster<'f>,
    pub directory: Spanned<RelPath>,
    pub target: Target,
    /// Those that are on, by name.
    pub addons: Vec<Addon>,
    /// Every addon that the cluster's layers name, by name.
    pub states: Vec<AddonState<'f>>,
    /// Labels and annotations, by namespace.
    pub namespace_metadata: BTreeMap<Text, Node>,
    /// This says whether an addon's meaning rests on what the fleet's other shared layers define.
    pub asked_other_layers: bool,
}

impl<'f> Resolved<'f> {
    /// By its name or an alias, in either spelling.
    pub fn state(&self, written: &str) -> Option<&AddonState<'f>> {
        let name = addon_name(written);
        let has_alias = |addon: &&AddonState<'_>| {
            addon.parts.iter().flat_map(|part| &part.spec.aliases).any(|alias| addon_name(alias) == name)
        };
        self.states.iter().find(|addon| addon.name == name).or_else(|| self.states.iter().find(has_alias))
    }

    /// Returns whether a release's source is a chart. Under Argo CD, a patch can have a folder in git read by
    /// kustomize, by a plugin or as plain manifests.
    pub fn is_chart(&self, addon: &Addon, release: &Release) -> bool {
        if self.target.engine() != Engine::Argocd || !matches!(release.source, ChartSource::Git { .. }) {
            return true;
        }
        let mut patches: Vec<&Node> = release.source_patches.iter().collect();
        if release.extra.is_none() {
            patches.extend(
                addon.application_patches.iter().filter_map(|patch| patch.get_path(&["spec", "source"])),
            );
        }
        let last = |key: &str| patches.iter().rev().find_map(|patch| patch.get(key));
        ["kustomize", "directory", "plugin"]
            .into_iter()
            .filter_map(last)
            .all(|options| options.entries().is_empty())
    }

    pub fn addon(&self, name: &str) -> Option<&Addon> {
        self.addons.iter().find(|addon| addon.name.value == name)
    }
}

pub struct AddonState<'f> {
    pub name: Text,
    pub state: EnabledState,
    /// The entries and variants that apply, in merge order.
    pub parts: Vec<AddonPart<'f>>,
}

impl<'f> Resolver<'f> {
    pub fn new(fleet: &'f Fleet<'f>, engine: Option<Engine>, commit: SourceCommit<'f>) -> Self {
        Self { fleet, engine, commit, known: OnceLock::new() }
    }

    /// For comparing and summing up, where a `git.sha` that changes with every commit is only noise.
    pub fn for_reports(fleet: &'f Fleet<'f>) -> Self {
        Self::new(fleet, None, &|| Some("0".repeat(40)))
    }

    pub fn known(&self) -> &KnownAddons {
        self.known.get_or_init(|| KnownAddons::collect(self.fleet))
    }

    /// Goes on past errors, to find more. The result is whole only if `report` gained none.
    pub fn resolve(&self, cluster: Cluster<'f>, report: &mut Report) -> Option<Resolved<'f>> {
        if cluster.unpinned.is_some() {
            report.push(pins::explain_unpinned(self.fleet, &cluster));
        }
        cluster.stack?;
        let index = AddonIndex::gather(self, &cluster.layers, report);
        self.resolve_addons(cluster, &index, &index.candidates, report)
    }

    fn engine_of(&self, cluster: &Cluster<'_>) -> Engine {
        self.engine.or_else(|| cluster.setting(|spec| spec.engine)).unwrap_or_default()
    }

    pub fn is_per_addon(&self, cluster: &Cluster<'_>) -> bool {
        let layout = cluster.setting(|spec| spec.argocd.as_ref()?.layout);
        self.engine_of(cluster) == Engine::Argocd && layout.is_some_and(|layout| *layout == Layout::PerAddon)
    }

    fn resolve_addons(
        &self,
        cluster: Cluster<'f>,
        index: &AddonIndex<'f>,
        candidates: &[UnmergedAddon<'f>],
        report: &mut Report,
    ) -> Option<Resolved<'f>> {
        conflicts::check_layers(&cluster, report);
        let budget = Budget::default();
        let scope = Scope::new(&cluster, self.commit, &budget);
        let mut mirrors = Node::default();
        for layer in cluster.layers.iter().filter_map(|layer| layer.spec.mirrors.as_ref()) {
            merge(&mut mirrors, &layer.0, Nulls::Delete, report);
        }
        let mirrors = scope.evaluate(&mirrors, report);

        let (mut states, mut addons) = (Vec::new(), Vec::new());
        for candidate in candidates.iter().filter(|candidate| !candidate.is_faulty) {
            if budget.is_exhausted() {
                return None;
            }
            let scope = Scope { addon_name: Some(&candidate.name), ..scope };
            let Some(active) = activation::activate(self.fleet, &scope, index, candidate, report) else {
                continue;
            };
            if active.state.is_on() {
                let inputs = addon::AddonInputs {
                    fleet: self.fleet,
                    scope,
                    mirrors: &mirrors,
                    name: Spanned::new(&candidate.name, candidate.span),
                    enabled_at: active.state.span(),
                    parts: &active.parts,
                };
                addons.extend(inputs.resolve(report));
            }
            states.push(AddonState {
                name: candidate.name.clone(),
                state: active.state,
                parts: active.parts,
            });
        }
        access::apply(&cluster, &mirrors, &mut addons, report);
        // Which other addons a Secret enables is not known.
        if cluster.symbolic.is_none() {
            dependencies::link(self, index, &states, &mut addons, report);
        }
        collisions::check(&addons, report);
        let namespace_metadata = collisions::namespace_metadata(&addons, report);
        let engine = self.engine_of(&cluster);
        if engine == Engine::Flux {
            let objects =
                addons.iter().flat_map(|addon| &addon.resources).flat_map(|resource| &resource.objects);
            hooks::reject_under_flux(objects.map(|object| &object.manifest), report);
        }
        let (directory, target) =
            (target::directory(&scope, report), target::resolve(&scope, engine, &addons, report));
        let asked_other_layers = index.asked_other_layers;
        Some(Resolved {
            asked_other_layers,
            directory: directory?,
            target: target?,
            cluster,
            addons,
            states,
            namespace_metadata,
        })
    }
}
