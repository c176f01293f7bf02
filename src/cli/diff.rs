//! `stackgen diff` shows what a change does to each cluster, or how two clusters differ.

use std::path::PathBuf;

use super::objects::CheckArguments;
use super::selection::SelectionArguments;
use super::{Context, SharedFormat, drift};
use crate::diff::objects::gate::refuse_hazards;
use crate::diff::warn_of_broken_rules;
use crate::import::conversion::PerCluster;
use crate::ops::diff;
use crate::report;
use crate::report::diff::Subject;
use crate::report::diff::json::DiffJson;
use crate::report::html::review;

/// Show which clusters a change reaches, and what it does to them
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  stackgen diff\n  stackgen diff --objects\n  stackgen diff origin/main...HEAD --format markdown\n  stackgen diff --objects --format html > review.html\n  stackgen diff --clusters staging-1 prod-1\n  kubectl -n argocd get applications -o yaml | stackgen diff --against -"
)]
pub struct Arguments {
    /// A commit to compare the work tree with, A..B for two commits, or A...B from their common ancestor
    #[arg(value_name = "REV", default_value = "HEAD")]
    range: String,
    /// Compare with what is staged, in place of the work tree
    #[arg(long)]
    staged: bool,
    /// Compare two clusters of the work tree
    #[arg(long = "clusters", num_args = 2, value_names = ["A", "B"], action = clap::ArgAction::Set, conflicts_with_all = ["range", "staged", "selection"])]
    pair: Vec<String>,
    /// Compare the work tree with a dump of Applications or of Flux's objects; - is standard input; may be repeated
    #[arg(long, value_name = "[CLUSTER=]FILE", value_parser = drift::dump, conflicts_with_all = ["range", "staged", "pair", "objects"])]
    against: Vec<PerCluster<PathBuf>>,
    #[command(flatten)]
    selection: SelectionArguments,
    /// Exit with 1 if anything differs
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    objects: CheckArguments,
    /// With --objects, exit with 1 if the change brings a hazard that is not accepted, or breaks a rule on objects
    #[arg(long, requires = "objects", conflicts_with = "sample")]
    refuse_hazards: bool,
    /// `markdown` suits a pull-request comment, and `html` prints the review page
    #[arg(long, default_value = "text")]
    format: SharedFormat,
}

impl Arguments {
    /// Names the two sides, for the review page's header.
    fn compared(&self) -> String {
        match self.pair.as_slice() {
            [one, other] => format!("{one} → {other}"),
            _ if self.range.contains("..") => self.range.clone(),
            _ if self.staged => format!("{} → staged", self.range),
            _ => format!("{} → work tree", self.range),
        }
    }
}

pub fn run(arguments: Arguments, context: &mut Context) -> Option<()> {
    if arguments.staged && arguments.range.contains("..") {
        return context.wrong_usage("--staged compares one commit with the index, so it takes no range");
    }
    context.console.expect_json(arguments.format == SharedFormat::Json);
    if !arguments.against.is_empty() {
        return run_against(arguments, context);
    }
    if arguments.format == SharedFormat::Html {
        context.console.expect_page(review::failure());
    }
    let compared = arguments.compared();
    let tree = context.work_tree()?;
    let console = &mut context.console;
    let objects = arguments.objects.check();
    let (diff, subject) = if let [one, other] = arguments.pair.as_slice() {
        (diff::two_clusters(&tree, [one, other], objects, &mut console.report)?, Subject::Pair(one, other))
    } else {
        let request = diff::Request {
            range: &arguments.range,
            staged: arguments.staged,
            selection: &arguments.selection.into(),
            places_clusters: arguments.format == SharedFormat::Html,
        };
        let diff = diff::revisions(&tree, request, objects, &mut console.report)?;
        (diff, Subject::Fleet)
    };
    match &diff.objects {
        Some(found) if arguments.refuse_hazards => refuse_hazards(found, "", &mut console.report),
        Some(found) => warn_of_broken_rules(found, &mut console.report),
        None => {}
    }
    match arguments.format {
        SharedFormat::Json => console.json_report(&DiffJson::new(&diff)),
        SharedFormat::Markdown => console.markdown(&report::diff::markdown(&diff, subject)),
        SharedFormat::Html => console.page(review::page(&diff, subject, &compared)),
        SharedFormat::Text if report::diff::is_bare(&diff) => {
            console.note(report::diff::summary(&diff, subject))
        }
        SharedFormat::Text => console.bytes(report::diff::text(&diff, subject).as_bytes()),
    }
    if arguments.exit_code && !diff.is_empty() {
        return None;
    }
    Some(())
}

fn run_against(arguments: Arguments, context: &mut Context) -> Option<()> {
    if !matches!(arguments.format, SharedFormat::Text | SharedFormat::Json) {
        return context.wrong_usage("--against reports as text or as json");
    }
    let is_json = arguments.format == SharedFormat::Json;
    let has_drift = drift::run(&arguments.against, &arguments.selection.into(), is_json, context)?;
    if arguments.exit_code && has_drift { None } else { Some(()) }
}
