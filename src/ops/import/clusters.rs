//! This module does the work of `stackgen import clusters`, which writes or refreshes cluster files.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::change::{ChangeSet, Overlay};
use crate::diagnostic::Report;
use crate::fleet::{Fleet, LayerKind};
use crate::import::clusters::{CliDefaults, Refreshed, describe, refresh};
use crate::worktree::{Transaction, WorkTree};

/// `ClusterImportOptions` holds the arguments of `stackgen import clusters`.
pub struct ClusterImportOptions<'a> {
    /// The paths of `inputs` start at this folder.
    pub directory: &'a Path,
    pub inputs: &'a [PathBuf],
    pub defaults: CliDefaults,
    pub dry_run: bool,
}

/// `ImportedClusters` says what the import changed for each cluster.
#[derive(Serialize)]
pub struct ImportedClusters {
    pub written: bool,
    pub files: ChangeSet,
    pub clusters: Vec<Refreshed>,
}

pub fn import(
    tree: &WorkTree,
    options: &ClusterImportOptions<'_>,
    report: &mut Report,
) -> Option<ImportedClusters> {
    let inputs = super::read_inputs(options.directory, options.inputs, report);
    let described = describe(inputs, &options.defaults, report)?;
    let transaction = Transaction::begin_unless(options.dry_run, tree, report)?;
    let (files, clusters) = refresh(&Fleet::open(tree, report)?, &described, &options.defaults, report);
    if report.has_errors() {
        return None;
    }
    // Whether the clusters render is for `validate` to say: a new one may still need a pin or a fact.
    let after = Overlay { base: tree, changes: &files };
    let mut problems = Report::default();
    if let Some(fleet) = Fleet::open(&after, &mut problems) {
        for name in described.keys() {
            fleet.layer(LayerKind::Cluster, name, &mut problems);
        }
    }
    report.extend(problems.errors().cloned());
    if let Some(transaction) = transaction
        && !report.has_errors()
    {
        report.check(transaction.apply(&files, || Ok(())));
    }
    let written = !options.dry_run && !files.is_empty();
    (!report.has_errors()).then_some(ImportedClusters { written, files, clusters })
}
