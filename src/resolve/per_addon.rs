//! Clusters without a file. Under `argocd.layout: perAddon`, Argo CD finds them by their Secrets,
//! so the fleet is resolved ahead of time for every Secret that might turn up.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::activation::{EnabledState, activate};
use super::budget::Budget;
use super::expression::Scope;
pub use super::symbolic::VERSION_LABEL;
use super::symbolic::{Assumption, CLUSTER_NAME, SymbolicCluster};
use super::{AddonIndex, Cluster, MergeStep, Resolved, Resolver, UnmergedAddon};
use crate::diagnostic::{Cause, Code, Diagnostic, Report, Span, Spanned};
use crate::fleet::{Fleet, KubernetesVersion, Layer, LayerKind, LayerSpec, Layout, Minor, builtin};
use crate::yaml::Text;

/// For the profiles of one class, and again for each of its addons.
const MAX_SCENARIOS: usize = 256;

/// The Secrets that agree in the three labels that choose their layers.
pub struct ClusterClass {
    pub minor: Minor,
    pub environment: Option<Text>,
    pub tenant: Option<Text>,
    /// Stands in for a cluster's own file.
    layer: Layer,
}

/// One addon, on the Secrets of a class that fit some assumptions.
pub struct AddonScenario<'f> {
    pub addon: Text,
    pub aliases: Vec<Text>,
    pub assumed: Vec<Assumption>,
    /// Without an `enable_` label.
    pub state: EnabledState,
    /// With the addon enabled, and no other.
    pub resolved: Option<Resolved<'f>>,
    /// Why such a cluster cannot have the addon. With a file, this would be an error.
    pub obstacle: Option<Obstacle>,
}

/// An obstacle keeps an addon from some discovered clusters. For a declared cluster it would be an error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    UnmetRequirement,
    MissingFact,
    ProfileConflict,
    OutsideMirrors,
}

impl Obstacle {
    fn of(cause: Cause) -> Option<Self> {
        match cause {
            Cause::UnmetRequirement => Some(Self::UnmetRequirement),
            Cause::MissingFact => Some(Self::MissingFact),
            Cause::ProfileConflict => Some(Self::ProfileConflict),
            Cause::OutsideMirrors => Some(Self::OutsideMirrors),
            Cause::MissingFile | Cause::AwaitsOverride | Cause::BeyondLayout => None,
        }
    }

    /// Returns the name that the output gives it, which is the code that a declared cluster would get.
    pub fn name(self) -> &'static str {
        match self {
            Self::UnmetRequirement => "requires",
            Self::MissingFact => "missing-fact",
            Self::ProfileConflict => "profile-conflict",
            Self::OutsideMirrors => "airgap",
        }
    }
}

impl AddonScenario<'_> {
    /// Whether they are about one addon, and some Secret fits both.
    pub fn overlaps(&self, other: &AddonScenario<'_>) -> bool {
        let contradicts =
            |one: &Assumption, other: &Assumption| one.implies(&other.question) == Some(!other.holds);
        self.addon == other.addon
            && !self
                .assumed
                .iter()
                .any(|own| other.assumed.iter().any(|its| contradicts(own, its) || contradicts(its, own)))
    }
}

/// Where a layer that clusters share asks for the layout.
pub fn layout_span(fleet: &Fleet<'_>) -> Option<Span> {
    let kinds = [LayerKind::Defaults, LayerKind::Environment, LayerKind::Tenant, LayerKind::Profile];
    let shared = kinds.into_iter().flat_map(|kind| fleet.layers(kind));
    let layouts = [&fleet.settings_layer]
        .into_iter()
        .chain(shared)
        .filter_map(|layer| layer.spec.argocd.as_ref()?.layout);
    layouts.filter(|layout| **layout == Layout::PerAddon).map(|layout| layout.span).next()
}

fn class_name(minor: Minor, environment: Option<&str>, tenant: Option<&str>) -> Text {
    format!("{minor}/{}/{}", environment.unwrap_or("-"), tenant.unwrap_or("-")).into()
}

/// If an upgrade takes a Secret from one of these classes to the other, the two minors.
pub fn upgrade(from: &str, to: &str) -> Option<(Minor, Minor)> {
    let ((from, rest), (to, same)) = (from.split_once('/')?, to.split_once('/')?);
    Minor::parse(from).zip(Minor::parse(to)).filter(|(from, to)| from < to && rest == same)
}

impl Cluster<'_> {
    /// The name of the class that would serve it if it had no file.
    pub fn class(&self) -> Option<Text> {
        let shared = self.layers.iter().filter(|layer| layer.kind != LayerKind::Cluster);
        let layout = shared.rev().find_map(|layer| layer.spec.argocd.as_ref()?.layout)?;
        let [environment, tenant] =
            [self.environment, self.tenant].map(|name| name.map(|name| name.as_str()));
        (*layout == Layout::PerAddon).then(|| class_name(self.kubernetes.minor, environment, tenant))
    }
}

impl ClusterClass {
    /// None, unless the fleet uses the layout.
    pub fn all(fleet: &Fleet<'_>) -> Vec<Self> {
        let Some(span) = layout_span(fleet) else { return Vec::new() };
        let or_none = |names: Vec<&str>| -> Vec<Option<Text>> {
            [None].into_iter().chain(names.into_iter().map(|name| Some(name.into()))).collect()
        };
        let environments = or_none(fleet.environment_names());
        let tenants = or_none(fleet.layers(LayerKind::Tenant).map(|layer| layer.name.as_str()).collect());
        let mut classes = Vec::new();
        for minor in minors(fleet) {
            for environment in &environments {
                classes.extend(tenants.iter().map(|tenant| Self::new(minor, environment, tenant, span)));
            }
        }
        classes
    }

    fn new(minor: Minor, environment: &Option<Text>, tenant: &Option<Text>, span: Span) -> Self {
        let written = |name: &Option<Text>| name.clone().map(|name| Spanned::new(name, span));
        let spec = LayerSpec {
            kubernetes_version: KubernetesVersion::parse(&minor.to_string())
                .map(|version| Spanned::new(version, span)),
            environment: written(environment),
            tenant: written(tenant),
            ..LayerSpec::default()
        };
        let layer = Layer { kind: LayerKind::Cluster, name: CLUSTER_NAME.into(), path: "", spec };
        Self { minor, environment: environment.clone(), tenant: tenant.clone(), layer }
    }

    /// Such as `1.30/prod/-`. No cluster has a name like it.
    pub fn name(&self) -> Text {
        class_name(self.minor, self.environment.as_deref(), self.tenant.as_deref())
    }

    /// None where the class has no stack, or another layout.
    pub fn scenarios<'f>(&'f self, resolver: &Resolver<'f>, report: &mut Report) -> Vec<AddonScenario<'f>> {
        let (symbolic, mut scenarios) = (Arc::new(SymbolicCluster::default()), Vec::new());
        let placements = symbolic.explore(&[], MAX_SCENARIOS, || {
            let mut problems = Report::default();
            (
                Cluster::from_own_layers(
                    resolver.fleet,
                    &[&self.layer],
                    Some(symbolic.clone()),
                    &mut problems,
                ),
                problems,
            )
        });
        for (assumed, (cluster, mut problems)) in
            report.check(placements.ok_or_else(|| self.too_many("profiles"))).unwrap_or_default()
        {
            let Some(cluster) =
                cluster.filter(|cluster| cluster.stack.is_some() && resolver.is_per_addon(cluster))
            else {
                problems.retain(|problem| problem.is_error() && problem.span() != self.span());
                report.append(problems);
                continue;
            };
            let index = AddonIndex::gather(resolver, &cluster.layers, &mut problems);
            for candidate in
                index.candidates.iter().filter(|candidate| !candidate.is_faulty && !candidate.is_absent)
            {
                let found = symbolic.explore(&assumed, MAX_SCENARIOS, || {
                    let mut problems = Report::default();
                    (scenario(resolver, &cluster, &index, candidate, &mut problems), problems)
                });
                let too_many = || self.too_many(&format!("variants of `{}`", candidate.name));
                for (assumed, (scenario, own)) in
                    problems.check(found.ok_or_else(too_many)).unwrap_or_default()
                {
                    problems.append(own);
                    scenarios.extend(scenario.map(|scenario| AddonScenario { assumed, ..scenario }));
                }
            }
            problems.retain(Diagnostic::is_error);
            report.append(problems);
        }
        scenarios
    }

    /// Returns the layers of the stack that the class runs, unless a profile pins another.
    pub fn stack_layers<'f>(&'f self, fleet: &'f Fleet<'f>) -> Vec<&'f Layer> {
        let symbolic = Some(Arc::default());
        let cluster = Cluster::from_own_layers(fleet, &[&self.layer], symbolic, &mut Report::default());
        let mut layers = cluster.map(|cluster| cluster.layers).unwrap_or_default();
        layers.retain(|layer| layer.kind.is_stack());
        layers
    }

    fn span(&self) -> Option<Span> {
        Some(self.layer.spec.kubernetes_version.as_ref()?.span)
    }

    fn too_many(&self, what: &str) -> Diagnostic {
        Diagnostic::new(
            Code::Layout,
            format!("the {what} make more than {MAX_SCENARIOS} scenarios for discovered clusters"),
        )
        .at(self.span().unwrap_or_default())
        .help("test fewer labels and facts in their conditions, or use `layout: perCluster`")
    }
}

/// A minor without a stack of the fleet's own would lose the fleet's addons, so it is left out.
fn minors(fleet: &Fleet<'_>) -> BTreeSet<Minor> {
    let mut minors: BTreeSet<Minor> = fleet.candidates(LayerKind::Stack).filter_map(Minor::parse).collect();
    if minors.is_empty() {
        minors.extend(builtin::minors());
    }
    let pinning =
        [LayerKind::Environment, LayerKind::Profile].into_iter().flat_map(|kind| fleet.layers(kind));
    minors.extend(pinning.flat_map(|layer| layer.spec.stacks.keys()).filter_map(|minor| Minor::parse(minor)));
    minors
}

fn scenario<'f>(
    resolver: &Resolver<'f>,
    cluster: &Cluster<'f>,
    index: &AddonIndex<'f>,
    candidate: &UnmergedAddon<'f>,
    report: &mut Report,
) -> Option<AddonScenario<'f>> {
    let budget = Budget::default();
    let scope = Scope { addon_name: Some(&candidate.name), ..Scope::new(cluster, resolver.commit, &budget) };
    let state = activate(resolver.fleet, &scope, index, candidate, &mut Report::default())?.state;
    let mut enabled = candidate.clone();
    if !state.is_on() {
        enabled
            .steps
            .push(MergeStep::Label { layer: cluster.own, enabled: Spanned::new(true, candidate.span) });
    }
    let resolved = resolver.resolve_addons(cluster.clone(), index, std::slice::from_ref(&enabled), report);
    let obstacle = report.errors().find_map(|error| Obstacle::of(error.cause?));
    if obstacle.is_some() {
        // Other errors may only follow from the obstacle.
        report.retain(|problem| problem.cause == Some(Cause::BeyondLayout));
    }
    Some(AddonScenario {
        addon: candidate.name.clone(),
        aliases: index.aliases_of(&candidate.name),
        assumed: Vec::new(),
        state,
        resolved,
        obstacle,
    })
}
