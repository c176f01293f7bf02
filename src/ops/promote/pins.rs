//! This module carries out a change of pins, and says which clusters moved and which stayed.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::change::Overlay;
use crate::diagnostic::Report;
use crate::fleet::history::Move;
use crate::fleet::{Fleet, LayerKind, StackId};
use crate::ops::all_clusters::{Needed, all_clusters};
use crate::ops::session::{ChangeOutcome, Proposal, Session};
use crate::resolve::{Cluster, Resolver};
use crate::rollout::freeze::Frozen;
use crate::rollout::promote::leftovers::{self, Behind, Held};
use crate::rollout::promote::{Edits, stage_name};
use crate::yaml::Text;

/// A `Moved` describes the result of a promotion or a rollback.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Moved {
    /// This is the stack that was pinned, or `None` if there was nothing to do.
    pub stack: Option<StackId>,
    /// This says whether the revision is a new one.
    pub frozen: bool,
    pub environments: Vec<String>,
    pub pins: Vec<Move>,
    pub cleared_pins: Vec<String>,
    pub upgraded: Vec<String>,
    pub behind: Vec<Behind>,
    pub held: Vec<HeldOn>,
    #[serde(skip)]
    pub outcome: ChangeOutcome,
}

/// A `HeldOn` is an addon version that an override keeps in place, with the clusters where it does.
#[derive(Serialize)]
pub struct HeldOn {
    #[serde(flatten)]
    pub held: Held,
    pub clusters: Vec<Text>,
}

/// A `PinChange` is a planned promotion or rollback that has not passed the gates yet.
pub struct PinChange<'a> {
    pub title: String,
    /// These words name the branch of a pull request.
    pub topic: Vec<String>,
    pub frozen: Option<&'a Frozen>,
    pub stages: &'a [usize],
    pub stack: StackId,
    pub edits: Edits,
    pub needed: Needed<'a>,
}

impl PinChange<'_> {
    /// Applies the edits, unless a gate refuses them. `earlier` holds the clusters of `before`.
    ///
    /// `pass_gates` gets the clusters that move, and returns the refusals that were forced.
    pub fn carry_out(
        self,
        session: &Session<'_>,
        before: &Fleet<'_>,
        earlier: &[Cluster<'_>],
        pass_gates: impl FnOnce(&[&Cluster<'_>], &mut Report) -> Vec<String>,
        report: &mut Report,
    ) -> Option<Moved> {
        let Self { title, topic, frozen, stages, stack, edits, needed } = self;
        let files = Overlay { base: before.files, changes: &edits.changes };
        let after = Fleet::open(&files, report)?;
        let mut problems = Report::default();
        let later = all_clusters(&after, needed, &mut problems);
        report.append_new(problems);
        let later = later?;
        let reached: Vec<&Cluster<'_>> = later.iter().filter(|cluster| has_moved(cluster, earlier)).collect();
        let forced = pass_gates(&reached, report);
        let names: Vec<String> = reached.iter().map(|cluster| cluster.name.to_owned()).collect();
        let held = held_addons(&after, &reached, report);
        let stacks = edits.moves.iter().map(|pin| pin.to).chain([stack]).collect();
        let proposal = Proposal {
            title,
            topic,
            frozen,
            edits: &edits.changes,
            after: &after,
            reached: names,
            stacks,
            forced,
        };
        Some(Moved {
            outcome: session.carry_out(before, proposal, report),
            stack: Some(stack),
            frozen: stack.revision.is_some() && !before.has_layer(LayerKind::Revision, &stack.to_string()),
            environments: stages
                .iter()
                .filter_map(|stage| stage_name(before, *stage))
                .map(str::to_owned)
                .collect(),
            behind: leftovers::behind(&after, &later, stages, stack),
            held,
            pins: edits.moves.clone(),
            cleared_pins: edits.cleared.clone(),
            upgraded: Vec::new(),
        })
    }
}

/// Returns whether a cluster's Kubernetes minor, stack or pin differs from before the edits.
fn has_moved(new: &Cluster<'_>, earlier: &[Cluster<'_>]) -> bool {
    let Ok(at) = earlier.binary_search_by_key(&new.name, |old| old.name) else { return true };
    let old = &earlier[at];
    let stack = |cluster: &Cluster<'_>| cluster.stack.map(|stack| *stack);
    // A pin to a stack with errors leaves its cluster without one, and must not pass for no change.
    old.kubernetes.minor != new.kubernetes.minor || stack(old) != stack(new) || pin(old) != pin(new)
}

fn pin(cluster: &Cluster<'_>) -> Option<StackId> {
    cluster.layers.iter().rev().find_map(|layer| layer.pin(cluster.kubernetes.minor)).map(|pin| *pin)
}

/// Returns the addon versions that overrides keep in place on these clusters, and warns of those
/// that no longer fit.
fn held_addons(fleet: &Fleet<'_>, clusters: &[&Cluster<'_>], report: &mut Report) -> Vec<HeldOn> {
    let resolver = Resolver::for_reports(fleet);
    let mut groups: BTreeMap<Held, Vec<Text>> = BTreeMap::new();
    for &cluster in clusters.iter().filter(|cluster| overrides_a_version(cluster)) {
        let Some(resolved) = resolver.resolve(cluster.clone(), &mut Report::default()) else { continue };
        for (held, warning) in leftovers::held(fleet, &resolved) {
            if let Some(warning) = warning {
                report.push(warning.on_clusters(&[cluster.name]));
            }
            groups.entry(held).or_default().push(cluster.name.into());
        }
    }
    groups.into_iter().map(|(held, clusters)| HeldOn { held, clusters }).collect()
}

fn overrides_a_version(cluster: &Cluster<'_>) -> bool {
    let overrides = cluster.layers.iter().filter(|layer| !layer.kind.is_stack());
    overrides.flat_map(|layer| layer.addon_specs()).any(|spec| spec.version.is_some())
}
