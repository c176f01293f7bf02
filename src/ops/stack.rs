//! `stackgen stack new` and `stackgen stack set`.

use serde::Serialize;

use super::change::{Options, Outcome, Proposal, Session, all_clusters};
use crate::diagnostic::{Report, some_of};
use crate::fleet::{Fleet, Minor, StackId};
use crate::output::WorkTree;
use crate::plan::Overlay;
use crate::plan::stack::{self, Assignment, StackEdit};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Edited {
    pub notes: Vec<String>,
    pub not_carried: Vec<String>,
    #[serde(skip)]
    pub outcome: Outcome,
}

pub fn new(tree: &WorkTree, minor: Minor, options: Options, report: &mut Report) -> Option<Edited> {
    edit(tree, minor, format!("Start the stack of {minor}"), options, report, |fleet, report| {
        stack::new(fleet, minor, report)
    })
}

pub fn set(
    tree: &WorkTree,
    minor: Minor,
    assignments: &[Assignment],
    options: Options,
    report: &mut Report,
) -> Option<Edited> {
    let versions: Vec<String> = assignments
        .iter()
        .map(|Assignment { addon, extra, version }| {
            format!("{} to {version}", extra.as_ref().unwrap_or(addon))
        })
        .collect();
    let title = format!("Set {} in the stack of {minor}", some_of(&versions, 2));
    edit(tree, minor, title, options, report, |fleet, report| stack::set(fleet, minor, assignments, report))
}

fn edit(
    tree: &WorkTree,
    minor: Minor,
    title: String,
    options: Options,
    report: &mut Report,
    plan: impl FnOnce(&Fleet<'_>, &mut Report) -> Option<StackEdit>,
) -> Option<Edited> {
    let session = Session::begin(tree, options, report)?;
    let before = Fleet::open(tree, report)?;
    let StackEdit { file, changes, notes, not_carried } = plan(&before, report)?;
    let files = Overlay { base: tree, changes: &changes };
    let after = Fleet::open(&files, report)?;
    let readers = all_clusters(&after, report)?
        .into_iter()
        .filter(|cluster| cluster.layers.iter().any(|layer| layer.path == file.as_str()));
    let reached = readers.filter(|_| !changes.is_empty()).map(|cluster| cluster.name.to_owned()).collect();
    let proposal = Proposal {
        topic: vec![title.clone()],
        frozen: None,
        title,
        edits: &changes,
        after: &after,
        reached,
        stacks: vec![StackId::editable(minor)],
        forced: Vec::new(),
    };
    Some(Edited { outcome: session.carry_out(&before, proposal, report), notes, not_carried })
}
