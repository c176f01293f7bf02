//! `stackgen hook` installs a pre-commit hook that validates what is staged.

use super::Context;
use crate::fleet::Files;
use crate::git::Repository;

/// Manage git's pre-commit hook
#[derive(clap::Args)]
#[command(after_help = "Example:\n  stackgen hook install")]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Have every commit run `validate --staged`; someone else's hook is never replaced
    #[command(after_help = "Example:\n  stackgen hook install --strict")]
    Install {
        /// Refuse commits with warnings too
        #[arg(long)]
        strict: bool,
        /// Print the hook without writing it
        #[arg(long)]
        dry_run: bool,
    },
}

pub fn run(
    Arguments { action: Action::Install { strict, dry_run } }: Arguments,
    context: &mut Context,
) -> Option<()> {
    let tree = context.work_tree()?;
    let console = &mut context.console;
    let repository = console.report.check(Repository::around(tree.root()))?;
    let hook = console.report.check(repository.plan_hook(tree.prefix(), strict))?;
    let path = hook.path.display();
    if hook.is_shared {
        console.note(
            "`core.hooksPath` is outside this repository, so the hook also runs in others that share it.",
        );
    }
    match &hook.script {
        None => console.note(format_args!("{path} already checks this fleet.")),
        Some(script) if dry_run => {
            console.bytes(script.as_bytes());
            console.note(format_args!("Dry run: {path} was not written."));
        }
        Some(_) => {
            console.report.check(hook.apply())?;
            console.note(format_args!("Installed {path}."));
        }
    }
    Some(())
}
