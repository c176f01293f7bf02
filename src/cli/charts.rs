//! `stackgen charts` locks, updates and mirrors the charts in use, and lists their images.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;

use super::change::{ChangeArguments, show};
use super::console::Console;
use super::selection::SelectionArguments;
use super::{Context, Format, images, init, objects};
use crate::charts::Options;
use crate::fleet::Minor;
use crate::ops::charts::outdated::{self, Level, Outdated};
use crate::ops::charts::{lock, mirror};
use crate::ops::downloads::Downloads;
use crate::report::table::aligned;
use crate::text::{count, printable, some_of};

/// Lock, update and mirror charts, and list their images
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  stackgen charts lock\n  stackgen charts outdated --write --minor")]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
    /// How long one download may take
    #[arg(long, global = true, value_name = "DURATION", default_value = "2m", value_parser = objects::timeout)]
    timeout: Duration,
    /// Allow OCI registries that have no TLS
    #[arg(long, global = true)]
    plain_http: bool,
    /// Take the archive that has this digest, though its repository's index gives another
    #[arg(long, global = true, value_name = "DIGEST", value_parser = digest)]
    accept_digest: Vec<String>,
}

fn digest(text: &str) -> Result<String, &'static str> {
    let hash = text.strip_prefix("sha256:").unwrap_or_default();
    if hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(text.to_lowercase());
    }
    Err("write `sha256:` and 64 hexadecimal digits, as the error of `charts lock` does")
}

#[derive(clap::Subcommand)]
enum Action {
    Lock(LockArguments),
    Outdated(OutdatedArguments),
    Mirror(MirrorArguments),
    Images(images::Arguments),
}

/// Record each chart in use, so that `validate` can check values against it offline
#[derive(clap::Args)]
#[command(after_help = "Example:\n  stackgen charts lock")]
struct LockArguments {
    /// Resolve version ranges and git branches anew
    #[arg(long)]
    update: bool,
    /// List what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// The report's format
    #[arg(long, default_value = "text")]
    format: Format,
}

/// List newer chart versions that support each editable stack's Kubernetes minor
#[derive(clap::Args)]
#[command(after_help = "Example:\n  stackgen charts outdated 1.30 --write --patch")]
struct OutdatedArguments {
    /// Only this minor's stack
    #[arg(value_name = "MINOR", value_parser = init::minor)]
    stack: Option<Minor>,
    /// Set the versions in the editable stacks, and renew the lock if there is one
    #[arg(long)]
    write: bool,
    /// As far as the newest patch release; the default for --write
    #[arg(long, group = "level")]
    patch: bool,
    /// As far as the newest minor release
    #[arg(long, group = "level")]
    minor: bool,
    /// As far as the newest release
    #[arg(long, group = "level")]
    major: bool,
    #[command(flatten)]
    change: ChangeArguments,
}

/// Copy the charts in use to a static Helm repository or an OCI registry
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  stackgen charts mirror --to ../mirror\n  stackgen charts mirror --from ../mirror --to oci://registry.internal/charts"
)]
struct MirrorArguments {
    /// A folder, or oci://host/path
    #[arg(long, value_name = "DIR|URL")]
    to: String,
    /// Take all charts of this folder, and need neither a fleet nor upstream
    #[arg(long, value_name = "DIR", conflicts_with = "selection")]
    from: Option<PathBuf>,
    #[command(flatten)]
    selection: SelectionArguments,
    /// List what would be copied, and copy nothing
    #[arg(long)]
    dry_run: bool,
    /// The report's format
    #[arg(long, default_value = "text")]
    format: Format,
}

/// Checks the value of `--to`. That is not left to clap, which would repeat a password in its message.
fn check_destination(text: &str, context: &mut Context) -> Option<()> {
    let is_usable = match text.strip_prefix("oci://") {
        Some(registry) => !registry.is_empty() && !registry.contains('@'),
        None => !text.is_empty() && !text.contains("://"),
    };
    if !is_usable {
        return context.wrong_usage("--to takes a folder, or oci://host/path without credentials");
    }
    Some(())
}

pub fn run(
    Arguments { action, timeout, plain_http, accept_digest }: Arguments,
    context: &mut Context,
) -> Option<()> {
    let mut downloads = Downloads::new(Options { timeout, plain_http });
    downloads.accepted_digests = accept_digest;
    let outcome = match action {
        Action::Lock(arguments) => run_lock(&arguments, &downloads, context),
        Action::Outdated(arguments) => run_outdated(&arguments, &downloads, context),
        Action::Mirror(arguments) => run_mirror(arguments, &downloads, context),
        Action::Images(arguments) => images::run(arguments, downloads.options, context),
    };
    for note in downloads.into_notes() {
        context.console.note(printable(&note));
    }
    outcome
}

fn run_lock(
    &LockArguments { update, dry_run, format }: &LockArguments,
    downloads: &Downloads,
    context: &mut Context,
) -> Option<()> {
    context.console.expect_json(format == Format::Json);
    let tree = context.work_tree()?;
    let console = &mut context.console;
    let (lock, changes) =
        lock::lock(&tree, &lock::Request { update, dry_run }, downloads, &mut console.report)?;
    if format == Format::Json {
        let mut charts = Vec::new();
        for (key, locked) in &lock.entries {
            charts.push(json!({
                "chart": key.chart,
                "version": key.version,
                "repository": key.repository,
                "resolved": locked.resolved,
                "digest": locked.digest,
            }));
        }
        let written = !dry_run && !changes.is_empty();
        console.json_report(&json!({"written": written, "charts": charts, "files": changes}));
        return Some(());
    }
    console.changes(&changes);
    let state = if changes.is_empty() {
        "The lock is up to date"
    } else if dry_run {
        "Nothing was written"
    } else {
        "Wrote the lock"
    };
    console.note(format_args!("{state}: {}.", count(lock.entries.len(), "chart version")));
    Some(())
}

fn run_outdated(arguments: &OutdatedArguments, downloads: &Downloads, context: &mut Context) -> Option<()> {
    let format = arguments.change.format;
    let change = arguments.change.options();
    if !arguments.write && (change.commit || change.pull_request) {
        return context.wrong_usage("--commit and --pr need --write");
    }
    context.console.expect_json(format == Format::Json);
    let tree = context.work_tree()?;
    let console = &mut context.console;
    let mut found = outdated::outdated(&tree, arguments.stack, downloads, &mut console.report)?;
    let level = if arguments.patch {
        Some(Level::Patch)
    } else if arguments.minor {
        Some(Level::Minor)
    } else if arguments.major {
        Some(Level::Major)
    } else {
        None
    };
    if arguments.write {
        let level = level.unwrap_or(Level::Patch);
        let edited = outdated::write(&tree, &found, level, change, downloads, &mut console.report)?;
        show(
            &edited.outcome,
            &json!({"outdated": found, "notes": edited.notes}),
            &[("Notes", edited.notes.clone())],
            format,
            console,
        );
        return Some(());
    }
    found.retain(|chart| chart.newest(level.unwrap_or(Level::Major)).is_some());
    match format {
        Format::Json => console.json_report(&json!({"outdated": found})),
        Format::Text if found.is_empty() => console.note("No newer version was found."),
        Format::Text => print_outdated(&found, console),
    }
    Some(())
}

fn print_outdated(found: &[Outdated], console: &mut Console) {
    // A column is left empty where it offers nothing beyond the one before it.
    let cell = |version: &Option<String>, before: &Option<String>| match version {
        Some(newer) if version != before => newer.clone(),
        _ => "-".to_owned(),
    };
    let mut rows = vec![["stack", "addon", "current", "patch", "minor", "major"].map(str::to_owned).to_vec()];
    for chart in found {
        let Outdated { stack, current, patch, minor, major, .. } = chart;
        rows.push(vec![
            stack.to_string(),
            chart.name(),
            current.clone(),
            cell(patch, &None),
            cell(minor, patch),
            cell(major, minor),
        ]);
    }
    for line in aligned(&rows) {
        console.line(line);
    }
}

fn run_mirror(
    MirrorArguments { to, from, selection, dry_run, format }: MirrorArguments,
    downloads: &Downloads,
    context: &mut Context,
) -> Option<()> {
    check_destination(&to, context)?;
    let console = &mut context.console;
    console.expect_json(format == Format::Json);
    let request = mirror::Request {
        directory: &context.directory,
        to: &to,
        from: from.as_deref(),
        selection: selection.into(),
        dry_run,
    };
    let mirrored = mirror::mirror(&request, downloads, &mut console.report)?;
    match format {
        Format::Json => console.json_report(&mirrored),
        Format::Text => print_mirrored(&mirrored, &to, dry_run, console),
    }
    Some(())
}

fn print_mirrored(mirrored: &mirror::Mirrored, to: &str, dry_run: bool, console: &mut Console) {
    let added: Vec<_> = mirrored.charts.iter().filter(|chart| chart.added).collect();
    for chart in &added {
        console.line(format_args!("add {} {}", chart.name, chart.version));
    }
    let verb = if dry_run { "would be added" } else { "added" };
    console.note(format_args!(
        "{} {verb}, {} there already.",
        count(added.len(), "chart"),
        mirrored.charts.len() - added.len()
    ));
    let address = if to.starts_with("oci://") { to } else { "URL_AT_WHICH_THE_FOLDER_IS_SERVED" };
    let lines: String = mirrored
        .repositories
        .iter()
        .map(|repository| format!("\n  \"{}\": {address}", printable(repository)))
        .collect();
    if !lines.is_empty() {
        console.note(format_args!("To use the mirror, put this in a layer:\nmirrors:{lines}"));
    }
    if !mirrored.git_repositories.is_empty() {
        console.note(format_args!(
            "Charts in git are not copied. Mirror these with git: {}",
            some_of(&Vec::from_iter(&mirrored.git_repositories), 20)
        ));
    }
}
