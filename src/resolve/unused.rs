//! Tries layers that no cluster uses on an imagined cluster.

use super::addon_index::AddonIndex;
use super::chain::{chain, stack_chain};
use super::{Cluster, Resolved, Resolver};
use crate::diagnostic::{Code, Report, Span, Spanned};
use crate::fleet::{KubernetesVersion, Layer, LayerKind, LayerSpec, StackId};
use crate::yaml::Node;

impl Resolver<'_> {
    pub fn check_unused(&self, layer: &Layer, report: &mut Report) {
        let Some(layers) = chain(self.fleet, layer.kind, &layer.name, Span::GENERATED, report) else {
            return;
        };
        match StackId::parse(&layer.name).filter(|_| layer.kind.is_stack()) {
            Some(id) => self.check_stack(id, report),
            // A cluster's file is unused only when its other errors kept it from being placed.
            None => drop(AddonIndex::gather(self, &layers, report)),
        }
    }

    /// Reports only what would be wrong whatever the cluster's facts and other layers.
    pub fn check_stack(&self, id: StackId, report: &mut Report) {
        let mut problems = Report::default();
        self.with_bare_stack(id, &mut problems, |_| ());
        problems.retain(|problem| {
            // An override may supply the chart.
            let awaits_chart = problem.code == Code::MissingKey && problem.message.contains("has no chart");
            problem.is_error()
                && !awaits_chart
                && !matches!(
                    problem.code,
                    Code::MissingFact
                        | Code::MissingDependency
                        | Code::Requires
                        | Code::AddonNotInStack
                        | Code::Airgap
                )
        });
        report.append(problems);
    }

    /// Resolves a stack for a cluster that has no facts and no overrides.
    pub fn with_bare_stack<T>(
        &self,
        id: StackId,
        report: &mut Report,
        work: impl FnOnce(&Resolved<'_>) -> T,
    ) -> Option<T> {
        let stack = stack_chain(self.fleet, id, Span::GENERATED, report)?;
        let version = KubernetesVersion::parse(&id.minor.to_string())?;
        let own =
            Layer { kind: LayerKind::Cluster, name: "any".into(), path: "", spec: LayerSpec::default() };
        let cluster = Cluster {
            name: &own.name,
            own: &own,
            kubernetes: &Spanned::new(version, Span::GENERATED),
            environment: None,
            environments: Vec::new(),
            stage: None,
            tenant: None,
            tenants: Vec::new(),
            labels: Node::default(),
            facts: Node::default(),
            stack: Some(Spanned::new(id, Span::GENERATED)),
            layers: [&self.fleet.settings_layer].into_iter().chain(stack).collect(),
            profiles: Vec::new(),
            symbolic: None,
        };
        self.resolve(cluster, report).as_ref().map(work)
    }
}
