//! This module resolves a stack on its own, for an imagined cluster.

use super::chain::stack_chain;
use super::{Cluster, Resolved, Resolver};
use crate::diagnostic::{Report, Span, Spanned};
use crate::fleet::{KubernetesVersion, Layer, LayerKind, LayerSpec, StackId};

impl Resolver<'_> {
    /// Resolves a stack for a cluster that has no facts and no overrides, and shows `work` the result.
    pub fn with_bare_stack<T>(
        &self,
        id: StackId,
        report: &mut Report,
        work: impl FnOnce(&Resolved<'_>) -> T,
    ) -> Option<T> {
        let stack = stack_chain(self.fleet, id, Span::GENERATED, report)?;
        let kubernetes = Spanned::new(KubernetesVersion::parse(&id.minor.to_string())?, Span::GENERATED);
        let own =
            Layer { kind: LayerKind::Cluster, name: "any".into(), path: "", spec: LayerSpec::default() };
        let cluster = Cluster {
            stack: Some(Spanned::new(id, Span::GENERATED)),
            layers: [&self.fleet.settings_layer].into_iter().chain(stack).collect(),
            ..Cluster::bare(&own, &kubernetes)
        };
        self.resolve(cluster, report).as_ref().map(work)
    }
}
