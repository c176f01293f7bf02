//! This module compares the outputs of selected clusters with those that the other clusters would have.

use std::collections::HashSet;

use super::selection::{Selection, map_clusters};
use super::{Evaluation, Evaluator};
use crate::diagnostic::{Report, Span};

impl Evaluator<'_> {
    /// Reports the collisions with other clusters for which `validate` blames a selected one.
    ///
    /// This renders the rest of the fleet, so only a command that writes spends the time. The other
    /// clusters' own errors do not count.
    pub fn check_against_unselected<T>(&self, selected: &Evaluation<T>, report: &mut Report) {
        let not_ours = &mut Report::default();
        let names: HashSet<&str> =
            selected.outputs.iter().map(|output| output.marker.header.cluster.as_str()).collect();
        let others = map_clusters(self.fleet, &Selection::everything(), not_ours, |cluster, not_ours| {
            if names.contains(cluster.name) {
                return None;
            }
            let resolved = self.resolver().resolve(cluster, not_ours)?;
            Some(self.sketch(&resolved, not_ours).marker)
        });

        // An output without a written origin is never blamed.
        let mut markers: Vec<_> = others.iter().map(|marker| (marker, Span::GENERATED)).collect();
        markers.extend(selected.outputs.iter().map(|output| (&output.marker, output.origin)));
        markers.sort_by_key(|(marker, _)| &marker.header.cluster);
        self.checker.check_outputs(&markers, report);
    }
}
