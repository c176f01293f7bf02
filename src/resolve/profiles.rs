//! This module reads and orders the profiles, which are layers that choose their own clusters.

use super::chain::{chain_among, contains};
use super::cluster::{Cluster, Profile};
use super::condition;
use crate::diagnostic::{Code, Diagnostic, Report, Span};
use crate::fleet::{Layer, LayerKind, Overrides};

impl Profile<'_> {
    pub fn applies_to(&self, cluster: &Cluster<'_>) -> bool {
        condition::holds(self.when, cluster, None)
    }
}

/// Returns the fleet's profiles in merge order.
///
/// It fails if any is faulty, since then nothing says which clusters that one is for.
pub fn all<'f>(overrides: Overrides<'f>, report: &mut Report) -> Option<Vec<Profile<'f>>> {
    let mut problems = Report::default();
    let mut profiles = Vec::new();
    let mut is_usable = true;
    for name in overrides.names(LayerKind::Profile) {
        let mut in_files = Report::default();
        let Some(layers) = chain_among(overrides, LayerKind::Profile, name, Span::GENERATED, &mut in_files)
        else {
            problems.append(in_files);
            is_usable = false;
            continue;
        };
        // An error under `addons` is reported by the clusters that the profile applies to.
        if in_files.has_errors() {
            for layer in &layers {
                problems.append(layer.problems_outside_addons());
            }
        }
        let own = *layers.last()?;
        condition::check_names(overrides.fleet, own, &mut problems);
        let priority = layers.iter().rev().find_map(|layer| layer.spec.priority).unwrap_or(0);
        let is_extended = |other: &Layer| other.spec.extends.iter().any(|parent| parent.value == name);
        match layers.iter().rev().find_map(|layer| layer.spec.when.as_deref()) {
            Some(when) => profiles.push(Profile { name, priority, when, layers }),
            // A faulty `when` is reported already, and a profile that others extend needs none.
            None if own.spec.written.get("when").is_some()
                || overrides.layers(LayerKind::Profile).any(is_extended) => {}
            None => problems.push(
                Diagnostic::new(Code::MissingKey, format!("the profile `{name}` has no `when`"))
                    .at(own.spec.written.span)
                    .help("say which clusters it is for; `when: {}` means all"),
            ),
        }
    }
    // Warnings are reported by the clusters to which their profile applies.
    problems.retain(Diagnostic::is_error);
    report.append(problems);
    profiles.sort_by_key(|profile| profile.priority);
    is_usable.then_some(profiles)
}

/// Returns the layers of these profiles in merge order, each once.
pub fn layers<'f>(profiles: &[Profile<'f>]) -> Vec<&'f Layer> {
    let mut layers = Vec::new();
    for profile in profiles {
        // An extended profile that also applies by itself keeps its own, higher priority.
        let comes_later = |layer: &Layer| {
            profiles.iter().any(|other| other.name == layer.name && other.priority > profile.priority)
        };
        for layer in &profile.layers {
            if !contains(&layers, layer) && !comes_later(layer) {
                layers.push(*layer);
            }
        }
    }
    layers
}

pub fn circular_pin(cluster: &Cluster<'_>) -> Diagnostic {
    Diagnostic::new(Code::Cycle, "a profile pins a stack whose labels or facts change which profiles apply")
        .at(cluster.stack.map_or(Span::GENERATED, |pin| pin.span).or(cluster.kubernetes.span))
        .help("move those labels or facts out of the stack, or the pin out of the profile")
}
