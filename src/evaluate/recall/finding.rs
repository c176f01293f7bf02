//! This module holds what a run has learnt about one cluster.

use std::collections::BTreeSet;

use super::Print;
use crate::diagnostic::Report;
use crate::evaluate::inputs::{add_named_files, files_read};
use crate::fleet::{Fleet, Layer, LayerKind, RelPath};
use crate::resolve::Resolved;

/// A `Finding` is what a run has learnt about a cluster that a later one may pass over.
#[derive(Default)]
pub struct Finding {
    /// An edit of one of these files may change what the run says about the cluster.
    pub(super) inputs: BTreeSet<RelPath>,
    /// This is the folder around its output, if the run has looked at that.
    pub folder: Option<RelPath>,
    /// Each trait is something that it may have in common with others, such as a layer or a warning.
    pub(super) traits: BTreeSet<Print>,
    /// No other cluster may have one of these.
    pub(super) claims: Vec<Print>,
    /// Every run must evaluate this cluster, as it must one whose own file draws a warning.
    pub is_particular: bool,
}

impl Finding {
    /// Returns the finding for a cluster that has been resolved.
    pub fn of_resolved(fleet: &Fleet<'_>, resolved: &Resolved<'_>) -> Self {
        let mut inputs = files_read(fleet, resolved);
        let is_pinning_profile =
            |layer: &&Layer| layer.kind == LayerKind::Profile && layer.spec.all_pins().next().is_some();
        // Such a profile was chosen by the labels and facts of a stack that the cluster then did not run.
        if resolved.cluster.editable_overrides.iter().any(is_pinning_profile) {
            inputs.extend(fleet.layers(LayerKind::Stack).map(|layer| RelPath::new(layer.path)));
        }
        Self { inputs, ..Self::default() }
    }

    /// Returns the finding for a cluster that has also been checked. The checks read files that its output does
    /// not come from.
    pub(super) fn of_checked(fleet: &Fleet<'_>, resolved: &Resolved<'_>) -> Self {
        let mut finding = Self::of_resolved(fleet, resolved);
        let cluster = &resolved.cluster;
        let mut layers = vec![cluster.own];
        // A rule with `layers` judges all that a layer sets, and all that its labels would bring in.
        if fleet.settings.rules.iter().any(|rule| rule.limit().is_some()) {
            layers.extend(&cluster.layers);
            layers.extend(fleet.layers(LayerKind::Profile));
        }
        for spec in layers.into_iter().flat_map(Layer::addon_specs) {
            add_named_files(fleet, spec, &mut finding.inputs);
        }
        let folders = cluster.own.addon_specs().filter_map(|spec| spec.kustomize_path());
        for path in folders.filter(|path| fleet.find_kustomization(path).is_some()) {
            if let Some(local) = fleet.local_kustomization(path, &mut Report::default()) {
                finding.inputs.extend(local.files_read.iter().cloned());
            }
        }
        finding
    }

    /// Adds what another evaluation has found about the same cluster.
    pub(super) fn absorb(&mut self, mut other: Self) {
        self.inputs.append(&mut other.inputs);
        self.folder = self.folder.take().or(other.folder);
        self.traits.append(&mut other.traits);
        self.claims.append(&mut other.claims);
        self.is_particular |= other.is_particular;
    }
}
