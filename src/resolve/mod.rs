//! This module turns a cluster's layers into its addons. Every value keeps its origin, and nothing here has
//! side effects.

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
pub mod deviation;
pub mod explain;
pub mod expression;
mod flux_source;
mod hooks;
pub mod ineffective;
pub mod kinds;
pub mod known;
mod kustomize;
mod load;
mod manifests;
pub mod names;
mod object_patches;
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
mod values;
pub mod waves;
mod without;

use std::collections::BTreeMap;
use std::sync::OnceLock;

pub use activation::EnabledState;
pub use addon::{Addon, AddonKind};
pub use addon_index::{AddonIndex, AddonPart, ENABLE_LABEL, MergeStep, UnmergedAddon, aliases};
use budget::Budget;
pub use chain::{chain, stack_chain};
pub use chart::{ChartSettings, ChartSource};
pub use cluster::{Cluster, Unpinned};
pub use collisions::Claims;
pub use connection::{ClusterConnection, IN_CLUSTER};
use expression::Scope;
pub use expression::SourceCommit;
pub use flux_source::NamedSource;
use known::KnownAddons;
pub use kustomize::{Content, FolderSource, KustomizeFolder};
pub use object_patches::ObjectPatch;
pub use release::Release;
pub use resources::{Object, ObjectId, Resource, SopsEncrypted};
pub use selector::Selector;
pub use target::{ApplicationTarget, ArgocdTarget, Destination, FluxTarget, PER_ADDON_SINCE, Target};
pub use values::{from_values_files, values_of};

use crate::diagnostic::{Report, Spanned};
use crate::fleet::{Engine, Fleet, Layout, RelPath, addon_name};
use crate::yaml::{Node, Nulls, Text, merge};

/// A `Resolver` resolves the clusters of one fleet, and keeps what they can share.
pub struct Resolver<'f> {
    pub fleet: &'f Fleet<'f>,
    /// If this is set, it replaces each cluster's own engine.
    engine: Option<Engine>,
    commit: SourceCommit<'f>,
    known: OnceLock<KnownAddons>,
}

/// A `Resolved` is a cluster with all layers merged and all expressions evaluated, ready to be rendered.
pub struct Resolved<'f> {
    pub cluster: Cluster<'f>,
    /// The cluster's output goes into this directory.
    pub directory: Spanned<RelPath>,
    pub target: Target,
    /// These are the enabled addons, sorted by name.
    pub addons: Vec<Addon>,
    /// This has an entry for every addon that the cluster's layers name, enabled or not, sorted by name.
    pub states: Vec<AddonState<'f>>,
    /// This holds the labels and annotations of each namespace that has any.
    pub namespace_metadata: BTreeMap<Text, Node>,
    /// This says whether an addon's meaning rests on what the fleet's other shared layers define.
    pub asked_other_layers: bool,
}

impl<'f> Resolved<'f> {
    /// Finds an addon by its name or an alias, whether that is written with `-` or `_`.
    pub fn state(&self, written: &str) -> Option<&AddonState<'f>> {
        let name = addon_name(written);
        let has_alias = |addon: &&AddonState<'_>| {
            addon.parts.iter().flat_map(|part| &part.spec.aliases).any(|alias| addon_name(alias) == name)
        };
        self.states.iter().find(|addon| addon.name == name).or_else(|| self.states.iter().find(has_alias))
    }

    pub fn is_chart(&self, addon: &Addon, release: &Release) -> bool {
        self.content(addon, release) == Some(Content::Chart)
    }

    /// Returns what a release's source holds. Under Argo CD, a patch can have a folder in git read by Kustomize,
    /// or else by a plugin or as plain manifests, for which this is `None`.
    pub fn content(&self, addon: &Addon, release: &Release) -> Option<Content> {
        if self.target.engine() != Engine::Argocd || !matches!(release.source, ChartSource::Git { .. }) {
            return Some(Content::Chart);
        }
        let mut patches: Vec<&Node> = release.source_patches.iter().collect();
        if release.extra.is_none() {
            patches.extend(
                addon.application_patches.iter().filter_map(|patch| patch.get_path(&["spec", "source"])),
            );
        }
        let last = |key: &str| patches.iter().rev().find_map(|patch| patch.get(key));
        let has = |key: &str| last(key).is_some_and(|options| !options.entries().is_empty());
        if has("directory") || has("plugin") {
            return None;
        }
        Some(if has("kustomize") { Content::Kustomization } else { Content::Chart })
    }

    pub fn addon(&self, name: &str) -> Option<&Addon> {
        self.addons.iter().find(|addon| addon.name.value == name)
    }
}

/// An `AddonState` says whether a cluster has an addon, and what its layers say about it.
pub struct AddonState<'f> {
    pub name: Text,
    pub state: EnabledState,
    /// These entries and variants apply, in this merge order.
    pub parts: Vec<AddonPart<'f>>,
}

impl<'f> Resolver<'f> {
    pub fn new(fleet: &'f Fleet<'f>, engine: Option<Engine>, commit: SourceCommit<'f>) -> Self {
        Self { fleet, engine, commit, known: OnceLock::new() }
    }

    /// Returns a resolver for comparing and summing up, where a `git.sha` that changes with every commit is
    /// only noise.
    pub fn for_reports(fleet: &'f Fleet<'f>) -> Self {
        Self::new(fleet, None, &|| Some("0".repeat(40)))
    }

    pub fn known(&self) -> &KnownAddons {
        self.known.get_or_init(|| KnownAddons::collect(self.fleet))
    }

    /// Resolves a cluster. It goes on past errors to find more, so the result is whole only if `report`
    /// gained none.
    pub fn resolve(&self, cluster: Cluster<'f>, report: &mut Report) -> Option<Resolved<'f>> {
        if cluster.unpinned.is_some() {
            report.push(pins::explain_unpinned(self.fleet, &cluster));
        }
        cluster.stack?;
        let index = AddonIndex::gather(self, &cluster.layers, report);
        self.resolve_addons(cluster, &index, &index.addons, report)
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
        unmerged: &[UnmergedAddon<'f>],
        report: &mut Report,
    ) -> Option<Resolved<'f>> {
        conflicts::check_layers(&cluster, report);
        let budget = Budget::default();
        let scope = Scope::new(&cluster, self.commit, &budget);
        let mirrors = mirrors(&scope, report);
        let (states, mut addons) = self.merge_addons(&scope, &mirrors, index, unmerged, report)?;
        // The last addon may have passed the limit, and rendering all of it would only delay the refusal.
        if budget.is_exhausted() {
            return None;
        }

        access::apply(&cluster, &mirrors, &mut addons, report);
        // Which other addons a discovered cluster enables is not known.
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

        // Both are resolved before either failure counts, so that one run reports every problem.
        let directory = target::directory(&scope, report);
        let target = target::resolve(&scope, engine, &addons, report);
        Some(Resolved {
            directory: directory?,
            target: target?,
            cluster,
            addons,
            states,
            namespace_metadata,
            asked_other_layers: index.asked_other_layers,
        })
    }

    /// Returns the state of each addon, and the enabled ones merged, unless the cluster grows past
    /// its budget.
    fn merge_addons(
        &self,
        scope: &Scope<'_>,
        mirrors: &Node,
        index: &AddonIndex<'f>,
        unmerged: &[UnmergedAddon<'f>],
        report: &mut Report,
    ) -> Option<(Vec<AddonState<'f>>, Vec<Addon>)> {
        let mut states = Vec::with_capacity(unmerged.len());
        let mut addons = Vec::with_capacity(unmerged.len());
        for addon in unmerged.iter().filter(|addon| !addon.is_faulty) {
            if scope.budget.is_exhausted() {
                return None;
            }
            let scope = Scope { addon_name: Some(&addon.name), ..*scope };
            let Some(active) = activation::activate(self.fleet, &scope, index, addon, report) else {
                continue;
            };
            if active.state.is_on() {
                let inputs = addon::AddonInputs {
                    fleet: self.fleet,
                    scope,
                    mirrors,
                    name: Spanned::new(&addon.name, addon.span),
                    enabled_at: active.state.span(),
                    parts: &active.parts,
                };
                addons.extend(inputs.resolve(report));
            }
            states.push(AddonState { name: addon.name.clone(), state: active.state, parts: active.parts });
        }
        Some((states, addons))
    }
}

/// Returns the `mirrors` of the cluster's layers, merged and evaluated.
fn mirrors(scope: &Scope<'_>, report: &mut Report) -> Node {
    let mut mirrors = Node::default();
    for layer in scope.cluster.layers.iter().filter_map(|layer| layer.spec.mirrors.as_ref()) {
        merge(&mut mirrors, &layer.0, Nulls::Delete, report);
    }
    scope.evaluate(&mirrors, report)
}
