//! Places a cluster in the fleet: its layers, labels, facts and stack.

use std::sync::Arc;

use super::chain::{chain, stack_chain};
use super::per_addon::VERSION_LABEL;
use super::profiles::{self, Profile};
use super::symbolic::SymbolicCluster;
use super::{condition, names, pins};
use crate::diagnostic::{Code, Diagnostic, Report, Span, Spanned};
use crate::fleet::{Fleet, KubernetesVersion, Layer, LayerKind, LayerSpec, StackId};
use crate::yaml::{Node, Nulls, Text, merge};

#[derive(Clone)]
pub struct Cluster<'f> {
    pub name: &'f str,
    pub own: &'f Layer,
    pub kubernetes: &'f Spanned<KubernetesVersion>,
    pub environment: Option<&'f Spanned<Text>>,
    /// Its environment and those that extends, up to the first that `promotion` lists.
    pub environments: Vec<&'f str>,
    /// Its position in `promotion`.
    pub stage: Option<usize>,
    pub tenant: Option<&'f Spanned<Text>>,
    /// Its tenant and those that extends.
    pub tenants: Vec<&'f str>,
    pub labels: Node,
    pub facts: Node,
    /// With the place of its pin, if it has one. `None` where a pin is missing or wrong.
    pub stack: Option<Spanned<StackId>>,
    /// In merge order.
    pub layers: Vec<&'f Layer>,
    pub profiles: Vec<Profile<'f>>,
    /// For a cluster that has no file.
    pub symbolic: Option<Arc<SymbolicCluster>>,
}

impl<'f> Cluster<'f> {
    /// A cluster whose stack is unusable is still placed, so that it can be selected or promoted.
    pub fn load(fleet: &'f Fleet<'f>, name: &str, report: &mut Report) -> Option<Self> {
        Self::load_own(fleet, &chain(fleet, LayerKind::Cluster, name, Span::GENERATED, report)?, None, report)
    }

    pub(super) fn load_own(
        fleet: &'f Fleet<'f>,
        own_chain: &[&'f Layer],
        symbolic: Option<Arc<SymbolicCluster>>,
        report: &mut Report,
    ) -> Option<Self> {
        let own = *own_chain.last()?;
        report.check(names::check_cluster_name(own));
        let environment = own_chain.iter().rev().find_map(|layer| layer.spec.environment.as_ref());
        let tenant = own_chain.iter().rev().find_map(|layer| layer.spec.tenant.as_ref());
        let mut optional_chain = |kind, name: Option<&Spanned<Text>>| match name {
            Some(name) => chain(fleet, kind, name, name.span, report),
            None => Some(Vec::new()),
        };
        let defaults = Spanned::new(Text::const_new("defaults"), Span::GENERATED);
        let shared = [
            optional_chain(
                LayerKind::Defaults,
                Some(&defaults).filter(|name| fleet.has_layer(LayerKind::Defaults, name)),
            ),
            optional_chain(LayerKind::Environment, environment),
            optional_chain(LayerKind::Tenant, tenant),
        ];
        let kubernetes = kubernetes_version(own_chain, report);
        let profiles = profiles::all(fleet, report);
        let shared = shared.into_iter().collect::<Option<Vec<_>>>()?.concat();
        let environments =
            environment.map_or_else(Vec::new, |name| environment_and_extended(fleet, name, &shared));
        let mut cluster = Self {
            name: &own.name,
            own,
            kubernetes: kubernetes?,
            environment,
            stage: environments.iter().find_map(|name| fleet.settings.stage_of(name)),
            environments,
            tenant,
            tenants: shared
                .iter()
                .filter(|layer| layer.kind == LayerKind::Tenant)
                .map(|layer| layer.name.as_str())
                .collect(),
            labels: Node::default(),
            facts: Node::default(),
            stack: None,
            layers: Vec::new(),
            profiles: Vec::new(),
            symbolic,
        };
        cluster.add_layers(fleet, &shared, own_chain, &profiles?, report);
        cluster.layers.iter().for_each(|layer| condition::check_names(fleet, layer, report));
        Some(cluster)
    }

    /// Profiles are chosen by the labels and facts of all other layers, the stack's included, yet
    /// a profile may pin the stack. So the choice is made again under the stack that it led to.
    fn add_layers(
        &mut self,
        fleet: &'f Fleet<'f>,
        shared: &[&'f Layer],
        own: &[&'f Layer],
        all_profiles: &[Profile<'f>],
        report: &mut Report,
    ) {
        let mut stack_report = Report::default();
        let mut overrides = [shared, own].concat();
        let mut stack = Vec::new();
        for round in 0..3 {
            let (earlier_stack, earlier_profiles) = (self.stack.map(|id| id.value), self.profiles.clone());
            stack_report = Report::default();
            self.stack = stack_report.check(pins::choose(fleet, self, &overrides));
            let layers = self
                .stack
                .map(|id| stack_chain(fleet, *id, id.span.or(self.kubernetes.span), &mut stack_report));
            self.stack = self.stack.filter(|_| matches!(layers, Some(Some(_))));
            stack = layers.flatten().unwrap_or_default();
            if all_profiles.is_empty() || round > 0 && earlier_stack == self.stack.map(|id| id.value) {
                break;
            }
            self.merge_data(&[&stack, shared, own].concat(), &mut Report::default());
            self.profiles = all_profiles.iter().filter(|profile| profile.applies_to(self)).cloned().collect();
            if round > 0 && self.profiles != earlier_profiles {
                stack_report.push(profiles::circular_pin(self));
                self.stack = None;
                break;
            }
            overrides = [shared, &profiles::layers(&self.profiles), own].concat();
        }
        report.append(stack_report);
        report.extend(pins::warn_of_fallback(fleet, self, &stack));
        for layer in profiles::layers(&self.profiles) {
            fleet.layer(layer.kind, &layer.name, report);
        }
        let layers = [&[&fleet.settings_layer], stack.as_slice(), &overrides].concat();
        self.merge_data(&layers, report);
        self.layers = layers;
    }

    fn merge_data(&mut self, layers: &[&Layer], report: &mut Report) {
        (self.labels, self.facts) = Default::default();
        for spec in layers.iter().map(|layer| &layer.spec) {
            spec.labels.iter().for_each(|labels| merge(&mut self.labels, &labels.0, Nulls::Delete, report));
            spec.facts.iter().for_each(|facts| merge(&mut self.facts, &facts.0, Nulls::Delete, report));
        }
        if self.symbolic.is_some() {
            self.labels.set_path(&[VERSION_LABEL], &self.kubernetes.written);
        }
    }

    /// As it would be on another stack, with the same profiles.
    pub fn with_stack(&self, fleet: &'f Fleet<'f>, id: StackId) -> Option<Self> {
        let stack = stack_chain(fleet, id, Span::GENERATED, &mut Report::default())?;
        let overrides = self.layers.iter().copied().filter(|layer| layer.kind >= LayerKind::Defaults);
        let layers: Vec<&Layer> = [&fleet.settings_layer].into_iter().chain(stack).chain(overrides).collect();
        let mut other =
            Self { stack: Some(Spanned::new(id, Span::GENERATED)), layers: layers.clone(), ..self.clone() };
        other.merge_data(&layers, &mut Report::default());
        Some(other)
    }

    /// As on GitOps Bridge's cluster Secrets, `environment` and `tenant` are labels too.
    pub fn label(&self, key: &str) -> Option<&str> {
        let implied = match key {
            "environment" => self.environment,
            "tenant" => self.tenant,
            _ => None,
        };
        self.labels.written_at(&[key]).or(implied.map(|name| name.as_str()))
    }

    /// The setting of the last layer that has one.
    pub fn setting<T>(&self, get: impl Fn(&'f LayerSpec) -> Option<T>) -> Option<T> {
        self.layers.iter().rev().find_map(|layer| get(&layer.spec))
    }
}

fn kubernetes_version<'f>(
    own_chain: &[&'f Layer],
    report: &mut Report,
) -> Option<&'f Spanned<KubernetesVersion>> {
    let own = own_chain.last()?;
    let version = own_chain.iter().rev().find_map(|layer| layer.spec.kubernetes_version.as_ref());
    if version.is_none()
        && own_chain.iter().all(|layer| layer.spec.written.get("kubernetesVersion").is_none())
    {
        report.push(
            Diagnostic::new(Code::MissingKey, "this cluster has no `kubernetesVersion`")
                .at(own.spec.written.span)
                .help("add a line such as `kubernetesVersion: \"1.30\"`; a file that is no cluster goes below a folder named `files`"),
        );
    }
    version
}

/// Nearest first. An environment that `promotion` lists stands for itself: where prod extends
/// staging, nothing that selects staging should reach prod.
fn environment_and_extended<'f>(fleet: &Fleet<'_>, own: &'f str, layers: &[&'f Layer]) -> Vec<&'f str> {
    let mut names = vec![own];
    let mut next = 0;
    while let Some(name) = names.get(next).copied() {
        next += 1;
        let layer = layers.iter().find(|layer| layer.kind == LayerKind::Environment && layer.name == name);
        if let Some(layer) = layer.filter(|_| fleet.settings.stage_of(name).is_none()) {
            for parent in layer.spec.extends.iter().rev() {
                if !names.contains(&parent.as_str()) {
                    names.push(parent);
                }
            }
        }
    }
    names
}
