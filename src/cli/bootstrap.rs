use super::Context;
use crate::ops::bootstrap::{Scope, bootstrap};

/// Print the objects that point Argo CD or Flux at the published output
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  stackgen bootstrap --hub default | kubectl apply -f -\n  stackgen bootstrap --cluster prod-2"
)]
pub struct Arguments {
    /// For one cluster: Argo CD's root Application, or Flux's GitRepository and Kustomization
    #[arg(long, value_name = "NAME", required_unless_present = "hub")]
    cluster: Option<String>,
    /// For an Argo CD: a root for each of its clusters, those published later too
    #[arg(long, value_name = "NAME", conflicts_with = "cluster", num_args = 0..=1, default_missing_value = "default")]
    hub: Option<String>,
    /// The Argo CD project of the root Applications
    #[arg(long, value_name = "NAME", default_value = "default")]
    project: String,
}

pub fn run(Arguments { cluster, hub, project }: Arguments, context: &mut Context) -> Option<()> {
    let scope = cluster.map(Scope::Cluster).or(hub.map(Scope::Hub))?;
    let (tree, console) = (context.work_tree()?, &mut context.console);
    let text = bootstrap(&tree, &scope, &project, &mut console.report)?;
    console.bytes(text.as_bytes());
    Some(())
}
