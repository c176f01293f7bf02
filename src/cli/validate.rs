//! `stackgen validate` reports every problem in the fleet, in one of four formats.

use clap::ValueEnum;
use serde::Serialize;

use super::Context;
use crate::fleet::{Files, RelPath};
use crate::ops::validate;
use crate::report::annotations;
use crate::report::json::Document;
use crate::text::count;

/// Report every problem in the fleet, without a network or a cluster
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  stackgen validate --strict\n  stackgen validate --staged")]
pub struct Arguments {
    /// Check what is staged in git, not the work tree, and refuse stale staged output
    #[arg(long)]
    staged: bool,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// `github` prints annotations for GitHub Actions
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
    Github,
    Sarif,
}

#[derive(Serialize)]
struct Summary {
    valid: bool,
    clusters: usize,
    errors: usize,
    warnings: usize,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Option<()> {
    let (prefix, clusters) = check(&arguments, context).unwrap_or((RelPath::default(), None));
    let console = &mut context.console;
    let diagnostics = console.take_diagnostics();
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
    let warnings = diagnostics.len() - errors;
    let valid = errors == 0 && (warnings == 0 || !arguments.strict);
    match arguments.format {
        Format::Text => console.show(&diagnostics),
        Format::Json => console.json(&Document::new(
            &Summary { valid, clusters: clusters.unwrap_or(0), errors, warnings },
            &diagnostics,
        )),
        Format::Github => {
            for diagnostic in &diagnostics {
                console.line(annotations::github(diagnostic, &prefix));
            }
        }
        Format::Sarif => console.json(&annotations::sarif(&diagnostics, &prefix)),
    }
    let found = format!("{}, {}", count(errors, "error"), count(warnings, "warning"));
    let strictness = if errors == 0 && !valid {
        ", and --strict allows none. To accept one, write `# stackgen: allow CODE` on its line"
    } else {
        ""
    };
    match clusters {
        Some(clusters) => {
            console.note(format_args!("Checked {}: {found}{strictness}.", count(clusters, "cluster")))
        }
        None if valid => console.note("No fleet is staged here, so there is nothing to check."),
        None => {}
    }
    valid.then_some(())
}

/// Returns the fleet's folder in its repository, and how many clusters were checked.
fn check(arguments: &Arguments, context: &mut Context) -> Option<(RelPath, Option<usize>)> {
    if arguments.staged {
        let staged = validate::staged(&context.directory, &mut context.console.report)?;
        return Some((staged.prefix, staged.clusters));
    }
    let tree = context.work_tree()?;
    Some((tree.prefix().clone(), validate::work_tree(&tree, &mut context.console.report)))
}
