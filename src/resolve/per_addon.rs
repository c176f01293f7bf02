//! Clusters without a file. Under `argocd.layout: perAddon`, Argo CD finds them by their Secrets,
//! so the fleet is resolved ahead of time for every Secret that might turn up.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::symbolic::{Answer, CLUSTER_NAME, Secret};

use super::activation::{State, activate};
use super::expression::Scope;
use super::{Candidate, Cluster, Resolved, Resolver, Roster, Step};
use crate::diagnostic::{Code, Diagnostic, Report, Span, Spanned};
use crate::fleet::{Fleet, KubernetesVersion, Layer, LayerKind, LayerSpec, Layout, Minor, builtin};
use crate::yaml::Text;

pub const VERSION_LABEL: &str = "kubernetes_version";
/// For the profiles of one class, and again for each of its addons.
const MAX_CASES: usize = 256;

/// The Secrets that agree in the three labels that choose their layers.
pub struct Class {
    pub minor: Minor,
    pub environment: Option<Text>,
    pub tenant: Option<Text>,
    /// Stands in for a cluster's own file.
    layer: Layer,
}

/// One addon, on the Secrets of a class that fit some assumptions.
pub struct Case<'f> {
    pub addon: Text,
    pub aliases: Vec<Text>,
    pub assumed: Vec<Answer>,
    /// Without an `enable_` label.
    pub state: State,
    /// With the addon enabled, and no other.
    pub resolved: Option<Resolved<'f>>,
    /// Why such a cluster cannot have the addon. With a file, this would be an error.
    pub obstacle: Option<Code>,
}

impl Case<'_> {
    /// Whether they are about one addon, and some Secret fits both.
    pub fn overlaps(&self, other: &Case<'_>) -> bool {
        let contradicts = |one: &Answer, other: &Answer| one.implies(&other.question) == Some(!other.holds);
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

impl Class {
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
    pub fn cases<'f>(&'f self, resolver: &Resolver<'f>, report: &mut Report) -> Vec<Case<'f>> {
        let (secret, mut cases) = (Arc::new(Secret::default()), Vec::new());
        let placements = secret.explore(&[], MAX_CASES, || {
            let mut problems = Report::default();
            (
                Cluster::place_own(resolver.fleet, &[&self.layer], Some(secret.clone()), &mut problems),
                problems,
            )
        });
        for (assumed, (cluster, mut problems)) in
            report.check(placements.ok_or_else(|| self.too_many("profiles"))).unwrap_or_default()
        {
            let Some(cluster) =
                cluster.filter(|cluster| cluster.stack.is_some() && resolver.is_per_addon(cluster))
            else {
                problems.retain(|problem| {
                    problem.is_error()
                        && !matches!(problem.code, Code::MissingPin | Code::UnlistedEnvironment)
                        && problem.span() != self.span()
                });
                report.append(problems);
                continue;
            };
            let roster = Roster::gather(resolver, &cluster.layers, &mut problems);
            for candidate in
                roster.candidates.iter().filter(|candidate| !candidate.is_faulty && !candidate.is_absent)
            {
                let found = secret.explore(&assumed, MAX_CASES, || {
                    let mut problems = Report::default();
                    (case(resolver, &cluster, &roster, candidate, &mut problems), problems)
                });
                let too_many = || self.too_many(&format!("variants of `{}`", candidate.name));
                for (assumed, (case, own)) in problems.check(found.ok_or_else(too_many)).unwrap_or_default() {
                    problems.append(own);
                    cases.extend(case.map(|case| Case { assumed, ..case }));
                }
            }
            problems.retain(Diagnostic::is_error);
            report.append(problems);
        }
        cases
    }

    fn span(&self) -> Option<Span> {
        Some(self.layer.spec.kubernetes_version.as_ref()?.span)
    }

    fn too_many(&self, what: &str) -> Diagnostic {
        Diagnostic::new(Code::Layout, format!("the {what} tell more than {MAX_CASES} kinds of Secret apart"))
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

fn case<'f>(
    resolver: &Resolver<'f>,
    cluster: &Cluster<'f>,
    roster: &Roster<'f>,
    candidate: &Candidate<'f>,
    report: &mut Report,
) -> Option<Case<'f>> {
    let spent = std::cell::Cell::new(0);
    let scope = Scope { addon_name: Some(&candidate.name), ..Scope::new(cluster, resolver.commit, &spent) };
    let state = activate(resolver.fleet, &scope, roster, candidate, &mut Report::default())?.state;
    let mut enabled = candidate.clone();
    if !state.is_on() {
        enabled.steps.push(Step::Label { layer: cluster.own, enabled: Spanned::new(true, candidate.span) });
    }
    let resolved = resolver.resolve_addons(cluster.clone(), roster, std::slice::from_ref(&enabled), report);
    let is_obstacle = |code: Code| {
        matches!(code, Code::Requires | Code::MissingFact | Code::ProfileConflict | Code::Airgap)
    };
    let obstacle = report.errors().map(|error| error.code).find(|code| is_obstacle(*code));
    // Other errors may only follow from an obstacle.
    report.retain(|problem| obstacle.is_none() || problem.code == Code::Layout);
    Some(Case {
        addon: candidate.name.clone(),
        aliases: roster.aliases_of(&candidate.name),
        assumed: Vec::new(),
        state,
        resolved,
        obstacle,
    })
}
