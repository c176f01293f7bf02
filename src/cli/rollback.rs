//! `stackgen rollback` restores the revision that an environment or a cluster ran before.

use super::change::{ChangeArguments, revision, show_moved};
use super::{Context, Format, init};
use crate::fleet::history::Holder;
use crate::fleet::{Minor, StackId};
use crate::ops::promote::rollback;

/// Restore the revision that ran before in an environment or on a cluster
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  stackgen rollback 1.30 --env prod --commit\n  stackgen rollback 1.30 --cluster prod-1 --revision 1.30-r2"
)]
#[command(group = clap::ArgGroup::new("holder").required(true))]
pub struct Arguments {
    /// The Kubernetes minor whose stack is rolled back
    #[arg(value_parser = init::minor)]
    minor: Minor,
    /// The environment to roll back
    #[arg(long = "env", value_name = "NAME", group = "holder")]
    environment: Option<String>,
    /// The cluster to roll back
    #[arg(long, value_name = "NAME", group = "holder")]
    cluster: Option<String>,
    /// This revision, not the one that ran there before
    #[arg(long, value_parser = revision)]
    revision: Option<StackId>,
    #[command(flatten)]
    change: ChangeArguments,
}

pub fn run(
    Arguments { minor, environment, cluster, revision, change }: Arguments,
    context: &mut Context,
) -> Option<()> {
    context.console.expect_json(change.format == Format::Json);
    let holder = environment
        .map(|name| Holder::Environment(name.into()))
        .or(cluster.map(|name| Holder::Cluster(name.into())))?;
    let tree = context.work_tree()?;
    let console = &mut context.console;
    let moved = rollback(&tree, minor, &holder, revision, change.options(), &mut console.report)?;
    show_moved(&moved, change.format, console);
    Some(())
}
