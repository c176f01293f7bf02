//! This module carries out a change of pins, and says which clusters moved and which stayed.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::change::Overlay;
use crate::diagnostic::{Report, Span};
use crate::fleet::history::Move;
use crate::fleet::{Fleet, LayerKind, RelPath, StackId};
use crate::ops::all_clusters::{Needed, all_clusters};
use crate::ops::session::{ChangeOutcome, Proposal, Session};
use crate::resolve::deviation::overrides_a_version;
use crate::resolve::{Cluster, Resolver, stack_chain, waves};
use crate::rollout::freeze::Frozen;
use crate::rollout::promote::leftovers::{self, Behind, Held};
use crate::rollout::promote::{Edits, stage_name};
use crate::yaml::Text;

/// A `Moved` describes the result of a promotion, a hotfix or a rollback.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Moved {
    /// This is the first stack that was pinned, or `None` if there was nothing to do.
    pub stack: Option<StackId>,
    /// This says whether there is a new revision.
    pub frozen: bool,
    pub new_revisions: Vec<StackId>,
    pub environments: Vec<String>,
    pub pins: Vec<Move>,
    pub cleared_pins: Vec<String>,
    pub upgraded: Vec<String>,
    pub behind: Vec<Behind>,
    pub held: Vec<HeldOn>,
    pub notes: Vec<String>,
    /// These say what the steps that `--if-ready` left out are waiting for.
    pub waiting: Vec<String>,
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

/// A `PinChange` is a planned move of pins that has not passed the gates yet.
pub struct PinChange<'a> {
    pub title: String,
    /// These words name the branch of a pull request.
    pub topic: Vec<String>,
    /// The change takes the contents of these editable stacks from the work tree.
    pub frozen: Vec<&'a Frozen>,
    pub stages: Vec<usize>,
    /// Each stack is meant for the clusters of some stages. Those that will not run it are listed as behind.
    pub targets: Vec<(Vec<usize>, StackId)>,
    /// The edits change these editable stacks too.
    pub edited_stacks: Vec<StackId>,
    pub edits: Edits,
    pub needed: Needed<'a>,
}

impl PinChange<'_> {
    /// Applies the edits, unless a gate refuses them. `earlier` holds the clusters of `before`.
    ///
    /// `pass_gates` gets the edited fleet and the clusters that move, and returns the refusals that were forced.
    pub fn carry_out(
        self,
        session: &Session<'_>,
        before: &Fleet<'_>,
        earlier: &[Cluster<'_>],
        pass_gates: impl FnOnce(&Fleet<'_>, &[&Cluster<'_>], &mut Report) -> Vec<String>,
        report: &mut Report,
    ) -> Option<Moved> {
        let Self { title, topic, frozen, stages, targets, edited_stacks, edits, needed } = self;
        let files = Overlay { base: before.files, changes: &edits.changes };
        let after = Fleet::open(&files, report)?;
        let mut problems = Report::default();
        let later = all_clusters(&after, needed, &mut problems);
        report.append_new(problems);
        let later = later?;
        let is_reached = |cluster: &&Cluster<'_>| {
            has_moved(before, &after, cluster, earlier)
                || cluster.stack.is_some_and(|stack| reads_any(&after, *stack, &edits))
        };
        let reached: Vec<&Cluster<'_>> = later.iter().filter(is_reached).collect();
        let forced = pass_gates(&after, &reached, report);
        let held = held_addons(&after, &reached, report);

        let mut stacks: Vec<StackId> = targets.iter().map(|(_, stack)| *stack).collect();
        for pin in &edits.moves {
            if !stacks.contains(&pin.to) {
                stacks.push(pin.to);
            }
        }
        let is_new =
            |id: &StackId| id.revision.is_some() && !before.has_layer(LayerKind::Revision, &id.to_string());
        let new_revisions: Vec<StackId> = stacks.iter().copied().filter(is_new).collect();
        let stack = stacks.first().copied();
        stacks.extend(edited_stacks);
        let proposal = Proposal {
            generated: Default::default(),
            title,
            topic,
            frozen: &frozen,
            edits: &edits.changes,
            after: &after,
            reached: reached.iter().map(|cluster| cluster.name.to_owned()).collect(),
            stacks,
            moves_pins: true,
            forced,
        };
        Some(Moved {
            outcome: session.carry_out(before, proposal, report),
            stack,
            frozen: !new_revisions.is_empty(),
            new_revisions,
            environments: stages
                .iter()
                .filter_map(|stage| stage_name(before, *stage))
                .map(str::to_owned)
                .collect(),
            behind: behind(&after, &later, &targets),
            held,
            pins: edits.moves.clone(),
            cleared_pins: edits.cleared.clone(),
            ..Moved::default()
        })
    }
}

fn behind(fleet: &Fleet<'_>, clusters: &[Cluster<'_>], targets: &[(Vec<usize>, StackId)]) -> Vec<Behind> {
    let mut behind = Vec::new();
    for (stages, stack) in targets {
        // Where several minors move, being on another one leaves no cluster behind.
        let counts = |cluster: &&Cluster<'_>| targets.len() == 1 || cluster.kubernetes.minor == stack.minor;
        behind.extend(leftovers::behind(
            fleet,
            &Vec::from_iter(clusters.iter().filter(counts)),
            stages,
            *stack,
        ));
    }
    behind
}

/// Returns whether the edits change one of an editable stack's files.
fn reads_any(fleet: &Fleet<'_>, stack: StackId, edits: &Edits) -> bool {
    if stack.revision.is_some() {
        return false;
    }
    let layers = stack_chain(fleet, stack, Span::GENERATED, &mut Report::default()).unwrap_or_default();
    layers.iter().any(|layer| edits.changes.0.contains_key(&RelPath::new(layer.path)))
}

/// Returns whether a cluster's Kubernetes minor, stack or pin differs from before the edits.
fn has_moved(before: &Fleet<'_>, after: &Fleet<'_>, new: &Cluster<'_>, earlier: &[Cluster<'_>]) -> bool {
    let Ok(at) = earlier.binary_search_by_key(&new.name, |old| old.name) else { return true };
    let old = &earlier[at];
    let stack = |cluster: &Cluster<'_>| cluster.stack.map(|stack| *stack);
    // A pin to a stack with errors leaves its cluster without one, and must not pass for no change.
    old.kubernetes.minor != new.kubernetes.minor
        || stack(old) != stack(new)
        || pins(before, old) != pins(after, new)
}

/// Returns the last pin among a cluster's overrides, and that of its wave if the cluster has no stack.
fn pins(fleet: &Fleet<'_>, cluster: &Cluster<'_>) -> [Option<StackId>; 2] {
    let mut overrides = cluster.editable_overrides.iter().rev();
    let last = overrides.find_map(|layer| layer.pin(cluster.kubernetes.minor));
    let of_wave = if cluster.stack.is_none() { waves::pin_of_cluster(fleet, cluster) } else { None };
    [last, of_wave].map(|pin| Some(pin?.value))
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
