//! `stackgen man` makes man pages from the commands' help.

use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::{Command, CommandFactory};
use clap_mangen::Man;

use super::Context;
use crate::diagnostic::Diagnostic;
use crate::text::{count, did_you_mean, lossy};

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
    root.build();
    if let Some(folder) = write.map(|folder| context.directory.join(folder)) {
        let written = fs::create_dir_all(&folder).and_then(|()| write_all(&root, &folder));
        let pages = written.map_err(|error| Diagnostic::io("write to", folder.display(), error));
        let pages = context.console.report.check(pages)?;
        context.console.note(format_args!("Wrote {} to {}.", count(pages, "page"), folder.display()));
        return Some(());
    }
    let mut command = &root;
    for word in &words {
        let Some(inner) = command.find_subcommand(word) else {
            let known = command.get_subcommands().map(Command::get_name);
            let help = did_you_mean(word, known, "name a command");
            return context.wrong_usage(&format!("there is no command `{word}`: {help}"));
        };
        command = inner;
    }
    let page = page(command).map_err(|error| Diagnostic::io("render", "the man page", error));
    let page = context.console.report.check(page)?;
    context.console.bytes(page.as_bytes());
    Some(())
}

/// Writes the pages of `command` and of all its subcommands, and returns their number.
fn write_all(command: &Command, folder: &Path) -> io::Result<usize> {
    fs::write(folder.join(Man::new(command.clone()).get_filename()), page(command)?)?;
    let mut pages = 1;
    for inner in command.get_subcommands() {
        pages += write_all(inner, folder)?;
    }
    Ok(pages)
}

fn page(command: &Command) -> io::Result<String> {
    let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let examples: Vec<&str> = examples.lines().skip(1).collect();
    let mut page = Vec::new();
    Man::new(command.clone().after_help(examples.join("\n")))
        .source(concat!("stackgen ", env!("CARGO_PKG_VERSION")))
        .render(&mut page)?;
    // clap_mangen has no setting for this heading.
    Ok(lossy(&page).replace("\n.SH EXTRA\n", "\n.SH EXAMPLES\n"))
}
