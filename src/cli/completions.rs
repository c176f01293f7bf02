//! `stackgen completions` prints a shell's completion script.

use clap::CommandFactory;
use clap_complete::Shell;

use super::Context;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  source <(stackgen completions bash)\n  stackgen completions fish > ~/.config/fish/completions/stackgen.fish"
)]
pub struct Arguments {
    /// The shell
    shell: Shell,
}

pub fn run(Arguments { shell }: Arguments, context: &mut Context) -> Option<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut super::Arguments::command(), "stackgen", &mut script);
    context.console.bytes(&script);
    Some(())
}
