use std::path::PathBuf;

use clap::CommandFactory;

use super::Context;
use crate::diagnostic::{Diagnostic, did_you_mean};

/// Print a command's man page, or write them all
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  stackgen man promote | man -l -\n  stackgen man --write ~/.local/share/man/man1"
)]
pub struct Arguments {
    /// The command, such as `charts lock` [default: stackgen itself]
    #[arg(conflicts_with = "write")]
    command: Vec<String>,
    /// Write every page into this folder
    #[arg(long, value_name = "DIR")]
    write: Option<PathBuf>,
}

pub fn run(Arguments { command: words, write }: Arguments, context: &mut Context) -> Option<()> {
    let mut root = super::Arguments::command().disable_help_subcommand(true);
    if let Some(folder) = write.map(|folder| context.directory.join(folder)) {
        let written = std::fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(root, &folder));
        return context
            .console
            .report
            .check(written.map_err(|error| Diagnostic::io("write to", folder.display(), error)));
    }
    root.build();
    let command = words.iter().fold(&root, |command, word| {
        command.find_subcommand(word).unwrap_or_else(|| {
            let known = command.get_subcommands().map(clap::Command::get_name);
            super::wrong_usage(&format!(
                "there is no command `{word}`: {}",
                did_you_mean(word, known, "name a command")
            ))
        })
    });
    let mut page = Vec::new();
    let rendered = clap_mangen::Man::new(command.clone()).render(&mut page);
    context.console.bytes(&page);
    context.console.report.check(rendered.map_err(|error| Diagnostic::io("render", "the man page", error)))
}
