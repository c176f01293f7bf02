//! What a promotion does not move: clusters that stay behind, and addons that are pinned to a version.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{stage_name, stage_of};
use crate::diagnostic::{Code, Diagnostic, Spanned};
use crate::fleet::{Constraint, Fleet, LayerKind, StackId, builtin, exact_version};
use crate::resolve::{Cluster, Resolved, pins};
use crate::rollout::status::{Deviation, overridden_versions};
use crate::yaml::Text;

#[derive(Serialize)]
pub struct Behind {
    pub reason: String,
    pub clusters: Vec<Text>,
}

/// `clusters` are as they will be afterwards.
pub fn behind(fleet: &Fleet<'_>, clusters: &[Cluster<'_>], stages: &[usize], stack: StackId) -> Vec<Behind> {
    let mut groups: BTreeMap<String, Vec<Text>> = BTreeMap::new();
    for cluster in clusters.iter().filter(|cluster| cluster.stack.map(|own| *own) != Some(stack)) {
        let Some(stage) = stage_of(fleet, cluster).filter(|stage| stages.contains(stage)) else { continue };
        let minor = cluster.kubernetes.minor;
        let usual = pins::of_environment(fleet, stage_name(fleet, stage), minor).map(|pin| pin.span);
        let reason = match cluster.stack {
            Some(own)
                if Some(own.span) != usual
                    && pins::check_fit(minor, Spanned::new(stack, own.span)).is_ok() =>
            {
                format!("a pin of its own, {} at {}", own.value, own.span)
            }
            _ if minor != stack.minor => format!("on Kubernetes {minor}"),
            _ => "not chosen".to_owned(),
        };
        groups.entry(reason).or_default().push(cluster.name.into());
    }
    groups.into_iter().map(|(reason, clusters)| Behind { reason, clusters }).collect()
}

/// An addon whose version an override holds, whatever the stack says.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Held {
    #[serde(flatten)]
    pub deviation: Deviation,
    /// The Kubernetes range that some stack gives for that version.
    pub supports: Option<String>,
}

/// The stack's `requires` is about the stack's version. What a held version supports is known if any stack has it.
pub fn held(fleet: &Fleet<'_>, resolved: &Resolved<'_>) -> Vec<(Held, Option<Diagnostic>)> {
    let of_deviation = |deviation: Deviation| {
        let name = deviation.addon.clone().unwrap_or_default();
        let range = supported_range(fleet, &name, &deviation.runs);
        let kubernetes = resolved.cluster.kubernetes;
        let warning = range.filter(|range| !range.matches(&kubernetes.release())).map(|range| {
            Diagnostic::new(
                Code::UnsupportedPin,
                format!(
                    "{name} is pinned to {}, which supports Kubernetes {range}, not {}",
                    deviation.runs, kubernetes.minor
                ),
            )
            .at(resolved
                .addon(&name)
                .and_then(|addon| addon.version())
                .map(|version| version.span)
                .unwrap_or_default())
            .help("remove the pin, so that the stack's version applies, or raise it")
        });
        (Held { supports: range.map(ToString::to_string), deviation }, warning)
    };
    overridden_versions(resolved).into_iter().map(of_deviation).collect()
}

fn supported_range<'f>(fleet: &'f Fleet<'_>, addon: &str, version: &str) -> Option<&'f Constraint> {
    let stacks = [LayerKind::Builtin, LayerKind::Revision, LayerKind::Stack]
        .into_iter()
        .flat_map(|kind| fleet.layers(kind));
    let ranges = stacks.filter_map(|layer| {
        let spec = &layer.spec.addons.named.get(addon)?.spec;
        // A revision may pair the user's version with the built-in stack's range for another.
        let is_reliable = layer.kind != LayerKind::Revision
            || !builtin::versions(StackId::parse(&layer.name)?.minor).contains_key(addon);
        let is_it =
            exact_version(spec.version.as_ref()?).is_some_and(|own| Some(own) == exact_version(version));
        Some(&spec.requires.get().filter(|_| is_it && is_reliable)?.kubernetes.as_ref()?.value)
    });
    ranges.last()
}
