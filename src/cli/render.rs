//! `stackgen render` prints the clusters' manifests, or writes or checks the output tree.

use serde::Serialize;

use super::console::Console;
use super::objects::RenderArguments;
use super::selection::SelectionArguments;
use super::{Context, Format, render_objects};
use crate::change::ChangeSet;
use crate::change::output_tree::OutputPlan;
use crate::evaluate::selection::Selection;
use crate::fleet::Engine;
use crate::ops::objects::render::Wanted;
use crate::ops::render::{self, Preview, WriteOptions};
use crate::render::marker::Fate;
use crate::render::per_addon::count_outputs;
use crate::report::json::{DestructiveChange, destructive_changes};
use crate::text::{count, lossy, some_of, verbatim};
use crate::yaml::{self, Node, Text, map};

/// Print the manifests of a fleet's clusters, or write them to its output tree
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  stackgen render --cluster prod-1\n  stackgen render --env prod -l region=eu-west-1 --write\n  stackgen render --objects --cluster prod-1 --addon cert-manager"
)]
#[command(mut_group("rendering", |group| group.requires("objects")))]
pub struct Arguments {
    #[command(flatten)]
    selection: SelectionArguments,
    /// Preview the output for this engine
    #[arg(long, conflicts_with_all = ["write", "check"])]
    engine: Option<Engine>,
    /// Also print the files that the engine reads from git, such as Argo CD's resources
    #[arg(long, conflicts_with_all = ["write", "check", "format"])]
    all_files: bool,
    /// Print the Kubernetes objects that the engine applies; runs `helm template`
    #[arg(long, conflicts_with_all = ["write", "check", "all_files"])]
    objects: bool,
    /// With --objects: only this addon; may be repeated
    #[arg(long = "addon", value_name = "NAME", value_delimiter = ',', requires = "objects")]
    addons: Vec<String>,
    #[command(flatten)]
    rendering: RenderArguments,
    /// Update the output tree
    #[arg(long)]
    write: bool,
    /// Fail if the output tree is stale
    #[arg(long, conflicts_with = "write")]
    check: bool,
    /// Write even what makes an engine delete or reinstall something
    #[arg(long, requires = "write")]
    allow_destructive: bool,
    /// List what --write would change, and change nothing
    #[arg(long, requires = "write")]
    dry_run: bool,
    /// With json: the objects as a Kubernetes List, or the report of --write or --check
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Serialize)]
struct PlanReport<'a> {
    written: bool,
    clusters: &'a [Text],
    changes: &'a ChangeSet,
    destructive: Vec<DestructiveChange<'a>>,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Option<()> {
    let Arguments { selection, engine, all_files, write, check, allow_destructive, dry_run, format, .. } =
        arguments;
    context.console.expect_json(format == Format::Json && (write || check));
    let tree = context.work_tree()?;
    let console = &mut context.console;
    let selection = Selection::from(selection);
    if arguments.objects {
        let wanted = Wanted { selection, addons: arguments.addons, engine };
        render_objects::run(&tree, &wanted, arguments.rendering.options(), format, console)?;
    } else if write {
        let options = WriteOptions { allow_destructive, dry_run };
        let plan = render::write(&tree, &selection, &options, &mut console.report)?;
        let is_written = !dry_run && !console.report.has_errors();
        show_plan(&plan, is_written, format, console);
    } else if check {
        let plan = render::check(&tree, &selection, &mut console.report)?;
        show_plan(&plan, false, format, console);
    } else {
        let clusters = render::preview(&tree, &selection, engine, &mut console.report)?;
        if !selection.is_everything() && clusters.iter().any(|output| output.marker.header.layout.is_some()) {
            console.note("Under `perAddon`, these ApplicationSets also serve the hub's other clusters.");
        }
        match format {
            Format::Text => print_files(&clusters, all_files, console),
            Format::Json => print_list(&clusters, console)?,
        }
    }
    Some(())
}

fn show_plan(plan: &OutputPlan, is_written: bool, format: Format, console: &mut Console) {
    match format {
        Format::Text => print_plan(plan, is_written, console),
        Format::Json => console.json_report(&PlanReport {
            written: is_written,
            clusters: &plan.clusters,
            changes: &plan.changes,
            destructive: destructive_changes(&plan.destructive),
        }),
    }
}

fn print_plan(plan: &OutputPlan, is_written: bool, console: &mut Console) {
    let extent = format!("{} of {}", count(plan.changes.0.len(), "file"), count_outputs(&plan.clusters));
    console.changes(&plan.changes);
    for ((addon, fate), clusters) in &plan.leaving {
        let outcome = match fate {
            Fate::Stays => "and stays installed there.",
            Fate::MayStay => {
                "and is not uninstalled, but Argo CD runs any delete hooks that it has. \
                 That output does not say whether it has any; output written after `stackgen charts lock` does."
            }
            // These are reported as destructive.
            Fate::RunsDeleteHooks | Fate::Uninstalled => continue,
        };
        console.note(format_args!("{addon} leaves the output of {}, {outcome}", some_of(clusters, 3)));
    }
    if plan.changes.is_empty() {
        console.note("The output is up to date.");
    } else if is_written {
        console.note(format_args!("Changed {extent}."));
    } else {
        console.note(format_args!("Nothing was written; {extent} would change."));
    }
}

/// Prints the files as one YAML stream.
///
/// By default that is only what can be piped to `kubectl apply` on the cluster that runs the engine.
fn print_files(clusters: &[Preview], all_files: bool, console: &mut Console) {
    let mut hidden = 0;
    for Preview { product: files, marker, .. } in clusters {
        for file in files {
            let is_dot_file = file.path.as_str().starts_with('.');
            if file.is_applied || (all_files && !is_dot_file) {
                console.line(format_args!("---\n# Source: {}/{}", marker.header.directory, file.path));
                print_contents(&file.bytes, console);
            } else if !is_dot_file && file.path.name() != "kustomization.yaml" {
                hidden += 1;
            }
        }
    }
    if hidden > 0 {
        console.note(format_args!(
            "Not shown: {} that the engine reads from git. See them with --all-files.",
            count(hidden, "file")
        ));
    }
}

fn print_contents(bytes: &[u8], console: &mut Console) {
    match verbatim(bytes) {
        Some(text) => console.line(text.strip_suffix('\n').unwrap_or(text)),
        None => console.line(format_args!("# {} of binary data", count(bytes.len(), "byte"))),
    }
}

/// Prints the objects that can be applied as one Kubernetes List, in JSON.
fn print_list(clusters: &[Preview], console: &mut Console) -> Option<()> {
    let mut items: Vec<Node> = Vec::new();
    for file in clusters.iter().flat_map(|cluster| &cluster.product).filter(|file| file.is_applied) {
        let text = lossy(&file.bytes);
        items.extend(
            console.report.check(yaml::parse_documents(yaml::Input::transient(file.path.as_str(), &text)))?,
        );
    }
    console.json(&map! { "apiVersion" => "v1", "kind" => "List", "items" => items });
    Some(())
}
