//! `stackgen bootstrap` prints the objects that point an engine at the output, or writes a package for
//! CNOE.

use std::path::PathBuf;

use super::Context;
use crate::ops::bootstrap::{BootstrapScope, bootstrap};
use crate::ops::cnoe::write_package;
use crate::text::shell_word;

/// Print the objects that point Argo CD or Flux at the published output
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  stackgen bootstrap --hub default | kubectl apply -f -\n  stackgen bootstrap --cluster prod-2\n  stackgen bootstrap --cluster dev-1 --cnoe"
)]
#[command(group = clap::ArgGroup::new("scope").required(true))]
pub struct Arguments {
    /// For one cluster: Argo CD's root Application, or Flux's GitRepository and Kustomization
    #[arg(long, value_name = "NAME", group = "scope")]
    cluster: Option<String>,
    /// For an Argo CD: a root for each of its clusters, those published later too
    #[arg(long, value_name = "NAME", group = "scope", num_args = 0..=1, default_missing_value = "default")]
    hub: Option<String>,
    /// The Argo CD project of the root Applications
    #[arg(long, value_name = "NAME", default_value = "default")]
    project: String,
    /// Write the cluster's addons to this folder, as a package for CNOE's idpbuilder [default: cnoe]
    #[arg(long, value_name = "DIR", conflicts_with_all = ["hub", "project"], num_args = 0..=1, default_missing_value = "cnoe")]
    cnoe: Option<PathBuf>,
    /// List what --cnoe would write, and change nothing
    #[arg(long, requires = "cnoe")]
    dry_run: bool,
}

pub fn run(
    Arguments { cluster, hub, project, cnoe, dry_run }: Arguments,
    context: &mut Context,
) -> Option<()> {
    let tree = context.work_tree()?;
    let console = &mut context.console;
    if let Some((folder, cluster)) = cnoe.zip(cluster.as_ref()) {
        let folder = context.directory.join(folder);
        let changes = write_package(&tree, cluster, &folder, dry_run, &mut console.report)?;
        console.changes(&changes);
        if dry_run {
            console.note("Nothing was written.");
        } else {
            let folder = folder.to_string_lossy();
            console.note(format_args!("Try it with: idpbuilder create -p {}", shell_word(&folder)));
        }
        return Some(());
    }
    let scope = cluster.map(BootstrapScope::Cluster).or(hub.map(BootstrapScope::Hub))?;
    let text = bootstrap(&tree, &scope, &project, &mut console.report)?;
    console.bytes(text.as_bytes());
    Some(())
}
