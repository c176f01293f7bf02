//! This module turns arguments into calls, and their results into text. Each command has a file of its own.

mod bootstrap;
mod change;
mod charts;
mod completions;
mod console;
mod date;
mod diff;
mod drift;
mod explain;
mod hook;
mod hotfix;
mod images;
mod import;
mod init;
mod log;
mod logging;
mod man;
mod objects;
mod progress;
mod promote;
mod publish;
mod render;
mod render_objects;
mod rollback;
mod schema;
mod selection;
mod stack;
mod status;
mod validate;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Once;
use std::time::SystemTime;

use clap::{Parser, Subcommand, ValueEnum};
use console::{Console, Streams};

use crate::fleet::Engine;
use crate::fleet::rules::Day;
use crate::objects::cel_guard;
use crate::worktree::WorkTree;

/// Renders versioned Kubernetes addon stacks into Argo CD ApplicationSets or Flux HelmReleases.
#[derive(Parser)]
#[command(name = "stackgen", version, max_term_width = 100)]
#[command(after_help = "Example:\n  stackgen init fleet && stackgen -C fleet render --cluster prod-1")]
struct Arguments {
    /// Run as if started in this folder
    #[arg(short = 'C', global = true, value_name = "DIR", default_value = ".", hide_default_value = true)]
    directory: PathBuf,
    /// Log what is read, run and requested to stderr
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    verbose: u8,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Arguments),
    Render(render::Arguments),
    Validate(validate::Arguments),
    Explain(explain::Arguments),
    Diff(diff::Arguments),
    Status(status::Arguments),
    Log(log::Arguments),
    Promote(promote::Arguments),
    Rollback(rollback::Arguments),
    Hotfix(hotfix::Arguments),
    Stack(stack::Arguments),
    Publish(publish::Arguments),
    Bootstrap(bootstrap::Arguments),
    Charts(charts::Arguments),
    Import(import::Arguments),
    Hook(hook::Arguments),
    Schema(schema::Arguments),
    Completions(completions::Arguments),
    Man(man::Arguments),
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
}

/// These are the formats of a report that is also shared with others.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum SharedFormat {
    Text,
    Json,
    Markdown,
    Html,
}

impl ValueEnum for Engine {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Argocd, Self::Flux]
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(self.word().into())
    }
}

/// A `Context` is what every command gets besides its own arguments.
struct Context {
    directory: PathBuf,
    console: Console,
    misuse: Option<clap::Error>,
}

impl Context {
    fn work_tree(&mut self) -> Option<WorkTree> {
        self.console.report.check(WorkTree::find(&self.directory))
    }

    /// Ends the command as clap does for wrong usage, over a mistake that clap cannot be told about.
    fn wrong_usage(&mut self, message: &str) -> Option<()> {
        self.misuse = Some(usage_error(message));
        None
    }
}

/// Runs the command line of this process. Exits with 0 for success, 1 for a problem found or a
/// refusal, and 2 for wrong usage.
pub fn run() -> ExitCode {
    run_with(std::env::args_os().collect(), None).into()
}

/// Runs a command line, which starts with the program's name, and returns the exit code.
///
/// With `redirected`, those two streams take the place of stdout and stderr, and there is no colour, progress
/// or log. That is how the tests run a command without starting a process. It is not meant for other callers.
#[doc(hidden)]
pub fn run_with(arguments: Vec<OsString>, redirected: Option<Streams>) -> u8 {
    let Arguments { directory, verbose, command } = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(answer) => return Console::new(redirected).finish_with(&answer),
    };
    // The log starts before the console, so that it takes the place of the progress line.
    let logging = if redirected.is_none() { logging::start(verbose) } else { Ok(()) };
    let console = Console::new(redirected);
    if let Err(message) = logging {
        return console.finish_with(&usage_error(&message));
    }
    Day::set_clock(SystemTime::now());
    static HOOK: Once = Once::new();
    HOOK.call_once(hide_caught_panics);
    let mut context = Context { directory, console, misuse: None };
    let outcome = match command {
        Command::Init(arguments) => init::run(arguments, &mut context),
        Command::Validate(arguments) => validate::run(arguments, &mut context),
        Command::Explain(arguments) => explain::run(arguments, &mut context),
        Command::Diff(arguments) => diff::run(arguments, &mut context),
        Command::Status(arguments) => status::run(arguments, &mut context),
        Command::Log(arguments) => log::run(arguments, &mut context),
        Command::Hook(arguments) => hook::run(arguments, &mut context),
        Command::Schema(arguments) => schema::run(arguments, &mut context),
        Command::Completions(arguments) => completions::run(arguments, &mut context),
        Command::Man(arguments) => man::run(arguments, &mut context),
        Command::Promote(arguments) => promote::run(arguments, &mut context),
        Command::Rollback(arguments) => rollback::run(arguments, &mut context),
        Command::Hotfix(arguments) => hotfix::run(arguments, &mut context),
        Command::Stack(arguments) => stack::run(arguments, &mut context),
        Command::Publish(arguments) => publish::run(arguments, &mut context),
        Command::Bootstrap(arguments) => bootstrap::run(arguments, &mut context),
        Command::Charts(arguments) => charts::run(arguments, &mut context),
        Command::Import(arguments) => import::run(arguments, &mut context),
        Command::Render(arguments) => render::run(arguments, &mut context),
    };
    match context.misuse {
        Some(misuse) => context.console.finish_with(&misuse),
        None => context.console.finish(outcome.is_some()),
    }
}

/// Keeps the CEL library's panics off the terminal. They become diagnostics, and their text may quote a value.
fn hide_caught_panics() {
    let show = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !cel_guard::catches_panics() {
            show(panic);
        }
    }));
}

fn usage_error(message: &str) -> clap::Error {
    <Arguments as clap::CommandFactory>::command().error(clap::error::ErrorKind::ArgumentConflict, message)
}
