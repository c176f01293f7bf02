//! Carries out a change of pins, and says who moved and who stayed.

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

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Moved {
    /// `None` if there was nothing to do.
    pub stack: Option<StackId>,
    /// Whether the revision is a new one.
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

#[derive(Serialize)]
pub struct HeldOn {
    #[serde(flatten)]
    pub held: Held,
    pub clusters: Vec<Text>,
}

pub struct PinChange<'a> {
    pub title: String,
    pub topic: Vec<String>,
    pub frozen: Option<&'a Frozen>,
    pub stages: &'a [usize],
    pub stack: StackId,
    pub edits: Edits,
    pub needed: Needed<'a>,
}

impl PinChange<'_> {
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
        let position = |cluster: &Cluster<'_>| (cluster.kubernetes.minor, cluster.stack.map(|stack| *stack));
        // A pin to a stack with errors leaves its cluster without one, and must not pass for no change.
        let has_moved = |new: &&Cluster<'_>| match earlier.binary_search_by_key(&new.name, |old| old.name) {
            Ok(at) => position(&earlier[at]) != position(new) || pin(&earlier[at]) != pin(new),
            Err(_) => true,
        };
        let reached: Vec<&Cluster<'_>> = later.iter().filter(has_moved).collect();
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

fn pin(cluster: &Cluster<'_>) -> Option<StackId> {
    cluster.layers.iter().rev().find_map(|layer| layer.pin(cluster.kubernetes.minor)).map(|pin| *pin)
}

fn held_addons(fleet: &Fleet<'_>, clusters: &[&Cluster<'_>], report: &mut Report) -> Vec<HeldOn> {
    let resolver = Resolver::for_reports(fleet);
    let mut groups: BTreeMap<Held, Vec<Text>> = BTreeMap::new();
    let overrides_a_version = |cluster: &&&Cluster<'_>| {
        cluster
            .layers
            .iter()
            .filter(|layer| !layer.kind.is_stack())
            .flat_map(|layer| layer.addon_specs())
            .any(|spec| spec.version.is_some())
    };
    for resolved in clusters
        .iter()
        .filter(overrides_a_version)
        .filter_map(|cluster| resolver.resolve((*cluster).clone(), &mut Report::default()))
    {
        for (held, warning) in leftovers::held(fleet, &resolved) {
            report.extend(warning.map(|warning| warning.on_clusters(&[resolved.cluster.name])));
            groups.entry(held).or_default().push(resolved.cluster.name.into());
        }
    }
    groups.into_iter().map(|(held, clusters)| HeldOn { held, clusters }).collect()
}
