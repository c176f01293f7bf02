//! `stackgen status` shows which stacks and addon versions each environment runs.

use super::selection::SelectionArguments;
use super::{Context, Format};
use crate::ops::status::status;
use crate::report;

/// Show which stacks and addon versions each environment runs
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  stackgen status\n  stackgen status --env prod --format json")]
pub struct Arguments {
    #[command(flatten)]
    selection: SelectionArguments,
    /// With json: every cluster too
    #[arg(long, default_value = "text")]
    format: Format,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Option<()> {
    context.console.expect_json(arguments.format == Format::Json);
    let tree = context.work_tree()?;
    let console = &mut context.console;
    let status = status(&tree, &arguments.selection.into(), &mut console.report)?;
    match arguments.format {
        Format::Json => console.json_report(&status),
        Format::Text => console.bytes(report::status::text(&status).as_bytes()),
    }
    Some(())
}
