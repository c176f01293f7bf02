//! This module does the work of `stackgen import argocd`: it opens the dumps and the checkouts, and hands
//! their releases to the import that all fleets share.

use std::path::{Path, PathBuf};

use super::fleet::{self, FleetImportOptions};
use crate::diagnostic::{Diagnostic, Report, Result};
use crate::fleet::RelPath;
use crate::git::Repository;
use crate::import::argocd::{self, Checkout, Dump};
use crate::import::bridge::expansion::expand;
use crate::import::summary::ImportedFleet;
use crate::worktree::WorkTree;
use crate::yaml::Text;

/// A `NamedPath` is an argument of the form `[NAME=]PATH`.
#[derive(Clone)]
pub struct NamedPath {
    pub name: Option<Text>,
    pub path: PathBuf,
}

/// Imports the `dumps`, whose names are clusters, with the `repositories`, whose names are URLs.
pub fn import(
    dumps: &[NamedPath],
    repositories: &[NamedPath],
    options: &FleetImportOptions<'_>,
    report: &mut Report,
) -> Option<ImportedFleet> {
    report.check(super::reject_second_stdin(dumps.iter().map(|dump| &dump.path).chain(options.clusters)))?;
    let described = fleet::describe_clusters(options, report)?;
    let mut failures = Vec::new();
    let mut read = Vec::new();
    for NamedPath { name, path } in dumps {
        let mut objects = super::read_dump(options.directory, path, report)?;
        failures.extend(expand(&mut objects, &described, name.as_ref()));
        read.push(Dump { cluster: name.clone(), objects });
    }
    let trees = repositories.iter().map(|given| open(&options.directory.join(&given.path)));
    let trees: Vec<WorkTree> = report.check(trees.collect())?;
    let checkouts = repositories.iter().zip(&trees).map(|(given, tree)| checkout(given, tree));
    let checkouts: Vec<Checkout<'_>> = report.check(checkouts.collect())?;
    let Some((mut inventory, takeover)) = argocd::read(&read, &described, &checkouts, report) else {
        report.extend(failures.iter().map(|failure| failure.warning(&[&failure.cluster])));
        return None;
    };
    inventory.left_out.extend(failures);
    let has_url = options.repository_url.is_some();
    fleet::import(inventory, &described, |releases| takeover.hand_over(releases, has_url), options, report)
}

fn open(folder: &Path) -> Result<WorkTree> {
    folder.read_dir().map_err(|error| Diagnostic::io("open", folder.display(), error))?;
    WorkTree::create(folder, true)
}

/// Describes a folder. A git repository around it says nothing of it, since Argo CD's paths start at the root.
fn checkout<'a>(given: &NamedPath, tree: &'a WorkTree) -> Result<Checkout<'a>> {
    let git = Repository::find(tree.root())?.filter(|git| git.relative(tree.root()).is_root());
    let git = git.as_ref();
    let uncommitted = git.map(|git| git.uncommitted(&RelPath::default())).transpose()?.unwrap_or_default();
    Ok(Checkout {
        files: tree,
        shown: given.path.display().to_string(),
        url: given.name.as_ref().map(Text::to_string).or_else(|| git?.origin_url()),
        branch: git.and_then(Repository::current_branch),
        default_branch: git.and_then(Repository::origin_default_branch),
        commit: git.and_then(Repository::head).map(|commit| commit.to_string()),
        uncommitted: uncommitted.into_iter().map(|(path, _)| path).collect(),
    })
}
