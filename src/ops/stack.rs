//! This module does the work of `stackgen stack new` and `stackgen stack set`, which edit the editable
//! stacks.

use std::collections::BTreeSet;

use serde::Serialize;

use super::all_clusters::{Needed, all_clusters};
use super::schema;
use super::session::{ChangeOptions, ChangeOutcome, Proposal, Session};
use crate::change::{ChangeSet, Overlay};
use crate::diagnostic::Report;
use crate::fleet::{Fleet, Minor, StackId};
use crate::resolve::Cluster;
use crate::rollout::stack::{self, StackEdit, VersionAssignment};
use crate::text::some_of;
use crate::worktree::WorkTree;

/// An `Edited` describes an edit of stacks, with what the user should know about it.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Edited {
    pub notes: Vec<String>,
    /// These settings of the previous minor's stack were not carried over to the new one.
    pub not_carried: Vec<String>,
    #[serde(skip)]
    pub outcome: ChangeOutcome,
}

/// A `FollowUp` gives the further changes that the edited fleet calls for, such as a renewed chart lock.
type FollowUp<'a> = &'a dyn Fn(&Fleet<'_>, &mut Report) -> Option<ChangeSet>;

fn nothing_more(_: &Fleet<'_>, _: &mut Report) -> Option<ChangeSet> {
    Some(ChangeSet::default())
}

pub fn new(tree: &WorkTree, minor: Minor, options: ChangeOptions, report: &mut Report) -> Option<Edited> {
    edit(tree, vec![minor], format!("Start the stack of {minor}"), &nothing_more, options, report, stack::new)
}

pub fn set(
    tree: &WorkTree,
    assignments: &[(Minor, VersionAssignment)],
    options: ChangeOptions,
    report: &mut Report,
) -> Option<Edited> {
    set_along_with(tree, assignments, &nothing_more, options, report)
}

/// Sets chart versions, and makes the changes of `follow_up` in the same step.
pub fn set_along_with(
    tree: &WorkTree,
    assignments: &[(Minor, VersionAssignment)],
    follow_up: FollowUp<'_>,
    options: ChangeOptions,
    report: &mut Report,
) -> Option<Edited> {
    let versions = assignments.iter().map(|(_, VersionAssignment { addon, extra, version })| {
        format!("{} to {version}", extra.as_ref().unwrap_or(addon))
    });
    let minors = Vec::from_iter(assignments.iter().map(|(minor, _)| *minor).collect::<BTreeSet<_>>());
    let title =
        format!("Set {} in the stack of {}", some_of(&versions.collect::<Vec<_>>(), 2), some_of(&minors, 3));
    edit(tree, minors, title, follow_up, options, report, |fleet, minor, report| {
        let own: Vec<VersionAssignment> = assignments
            .iter()
            .filter(|(own, _)| *own == minor)
            .map(|(_, assignment)| assignment.clone())
            .collect();
        stack::set(fleet, minor, &own, report)
    })
}

/// Applies `plan` to each minor's stack, and carries the result through the validate gate.
fn edit(
    tree: &WorkTree,
    minors: Vec<Minor>,
    title: String,
    follow_up: FollowUp<'_>,
    options: ChangeOptions,
    report: &mut Report,
    plan: impl Fn(&Fleet<'_>, Minor, &mut Report) -> Option<StackEdit>,
) -> Option<Edited> {
    let session = Session::begin(tree, options, report)?;
    let before = Fleet::open(tree, report)?;
    let mut changes = ChangeSet::default();
    let mut edited = Edited::default();
    for minor in &minors {
        let edit = plan(&before, *minor, report)?;
        changes.append(edit.changes);
        edited.notes.extend(edit.notes);
        edited.not_carried.extend(edit.not_carried);
    }
    // The fleet is opened again below, which reports its problems.
    if let Some(draft) =
        Fleet::open(&Overlay { base: tree, changes: &changes.clone() }, &mut Report::default())
    {
        changes.append(follow_up(&draft, report)?);
    }
    let files = Overlay { base: tree, changes: &changes };
    let after = Fleet::open(&files, report)?;
    let is_reached = |cluster: &Cluster<'_>| {
        cluster.layers.iter().any(|layer| changes.0.keys().any(|file| file.as_str() == layer.path))
    };
    let reached = all_clusters(&after, Needed::All, report)?
        .into_iter()
        .filter(is_reached)
        .map(|cluster| cluster.name.to_owned())
        .collect();
    let stacks = minors.into_iter().map(StackId::editable).collect();
    let proposal = Proposal {
        topic: vec![title.clone()],
        frozen: &[],
        title,
        edits: &changes,
        generated: if changes.is_empty() { ChangeSet::default() } else { schema::refreshed(&after, report) },
        after: &after,
        reached,
        stacks,
        moves_pins: false,
        forced: Vec::new(),
    };
    Some(Edited { outcome: session.carry_out(&before, proposal, report), ..edited })
}
