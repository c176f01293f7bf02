//! `stackgen import clusters`.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::change::{ChangeSet, Overlay};
use crate::diagnostic::Report;
use crate::fleet::{Fleet, LayerKind};
use crate::import::clusters::{CliDefaults, Refreshed, describe, refresh};
use crate::worktree::{Transaction, WorkTree};

pub struct Options<'a> {
    /// Where the paths of `inputs` start.
    pub directory: &'a Path,
    pub inputs: &'a [PathBuf],
    pub given: CliDefaults,
    pub dry_run: bool,
}

#[derive(Serialize)]
pub struct Imported {
    pub written: bool,
    pub files: ChangeSet,
    pub clusters: Vec<Refreshed>,
}

pub fn import(tree: &WorkTree, options: &Options<'_>, report: &mut Report) -> Option<Imported> {
    let inputs = super::read_inputs(options.directory, options.inputs, report);
    let described = describe(inputs, &options.given, report)?;
    let transaction = Transaction::begin_unless(options.dry_run, tree, report)?;
    let (files, clusters) = refresh(&Fleet::open(tree, report)?, &described, &options.given, report);
    if report.has_errors() {
        return None;
    }
    // Whether the clusters render is for `validate` to say: a new one may still need a pin or a fact.
    let (after, mut problems) = (Overlay { base: tree, changes: &files }, Report::default());
    let fleet = Fleet::open(&after, &mut problems);
    for (fleet, name) in fleet.iter().flat_map(|fleet| described.keys().map(move |name| (fleet, name))) {
        fleet.layer(LayerKind::Cluster, name, &mut problems);
    }
    report.extend(problems.errors().cloned());
    if let Some(transaction) = transaction.filter(|_| !report.has_errors()) {
        report.check(transaction.apply(&files, || Ok(())));
    }
    let written = !options.dry_run && !files.is_empty();
    (!report.has_errors()).then_some(Imported { written, files, clusters })
}
