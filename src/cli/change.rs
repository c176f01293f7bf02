//! The flags and the report that `promote`, `rollback` and `stack` share.

use serde::Serialize;

use super::Format;
use super::console::Console;
use super::publish::show_review;
use crate::change::ChangeSet;
use crate::fleet::StackId;
use crate::ops::promote::{HeldOn, Moved};
use crate::ops::session::{ChangeOptions, ChangeOutcome};
use crate::publish::review::Review;
use crate::report;
use crate::report::diff::Subject;
use crate::text::{count, printable, some_of};

/// More than this are counted, not listed.
const MAX_LISTED_FILES: usize = 12;

#[derive(clap::Args)]
pub struct ChangeArguments {
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Make one commit of just these changes
    #[arg(long)]
    commit: bool,
    /// Push that commit to a branch and open or update a pull request; the work tree stays as it is
    #[arg(long, conflicts_with = "commit")]
    pr: bool,
    /// Write even output that makes an engine delete or reinstall something
    #[arg(long)]
    allow_destructive: bool,
    /// The report's format
    #[arg(long, default_value = "text")]
    pub format: Format,
}

impl ChangeArguments {
    pub fn options(&self) -> ChangeOptions {
        ChangeOptions {
            dry_run: self.dry_run,
            commit: self.commit,
            pull_request: self.pr,
            allow_destructive: self.allow_destructive,
        }
    }
}

pub fn revision(text: &str) -> Result<StackId, &'static str> {
    StackId::parse(text).filter(|id| id.revision.is_some()).ok_or("write a revision, such as 1.30-r2")
}

#[derive(Serialize)]
struct Json<'a, T> {
    written: bool,
    commit: &'a Option<String>,
    review: &'a Option<Review>,
    #[serde(flatten)]
    particulars: &'a T,
    forced: &'a [String],
    files: &'a ChangeSet,
    diff: report::diff::json::DiffJson<'a>,
}

/// `sections` are the command's own, for the text format.
pub fn show(
    outcome: &ChangeOutcome,
    particulars: &impl Serialize,
    sections: &[(&str, Vec<String>)],
    format: Format,
    console: &mut Console,
) {
    let ChangeOutcome { title, diff, changes, forced, is_written, commit, review } = outcome;
    if format == Format::Json {
        let written = *is_written && !changes.is_empty();
        return console.json_report(&Json {
            written,
            commit,
            review,
            particulars,
            forced,
            files: changes,
            diff: report::diff::json::DiffJson::new(diff),
        });
    }
    if changes.is_empty() {
        return console.note("There is nothing to do.");
    }
    console.line(format_args!("{}\n", printable(title)));
    console.bytes(report::diff::text(diff, Subject::Fleet).as_bytes());
    let mut files: Vec<String> = changes
        .0
        .iter()
        .take(MAX_LISTED_FILES)
        .map(|(path, change)| format!("{} {path}", change.verb()))
        .collect();
    files.extend(
        (changes.0.len() > MAX_LISTED_FILES)
            .then(|| format!("and {} more", changes.0.len() - MAX_LISTED_FILES)),
    );
    for (heading, lines) in sections
        .iter()
        .chain(&[("Passed with --force", forced.clone()), ("Files", files)])
        .filter(|(_, lines)| !lines.is_empty())
    {
        console.line(format_args!("\n{heading}:"));
        lines.iter().for_each(|line| console.line(format_args!("  {}", printable(line))));
    }
    if let Some(review) = review {
        return show_review(review, console);
    }
    match (commit, is_written) {
        (Some(commit), _) => console.note(format_args!("Committed {}.", &commit[..commit.len().min(10)])),
        (None, true) => console.note(format_args!("Changed {}.", count(changes.0.len(), "file"))),
        (None, false) => console.note("Nothing was written."),
    }
}

pub fn show_moved(moved: &Moved, format: Format, console: &mut Console) {
    let pins = moved.pins.iter().map(|pin| {
        let from = pin.from.map_or("no pin".to_owned(), |from| from.to_string());
        format!(
            "{}, Kubernetes {}: {from} -> {}{}",
            pin.holder,
            pin.minor,
            pin.to,
            if moved.frozen { " (newly frozen)" } else { "" }
        )
    });
    let cleared = (!moved.cleared_pins.is_empty())
        .then(|| format!("{}: own pin cleared", some_of(&moved.cleared_pins, 5)));
    let behind =
        moved.behind.iter().map(|behind| format!("{}: {}", some_of(&behind.clusters, 5), behind.reason));
    let held = moved.held.iter().map(|HeldOn { held, clusters }| {
        let supports = held.supports.as_ref().map_or("its Kubernetes range is unknown".to_owned(), |range| {
            format!("it supports Kubernetes {range}")
        });
        let deviation = &held.deviation;
        format!(
            "{} {} on {} ({}); {supports}",
            deviation.addon.as_deref().unwrap_or_default(),
            deviation.runs,
            some_of(clusters, 3),
            deviation.origin
        )
    });
    let sections = [
        ("Pins", pins.chain(cleared).collect()),
        ("Upgraded", Vec::from_iter((!moved.upgraded.is_empty()).then(|| some_of(&moved.upgraded, 10)))),
        ("Staying behind", behind.collect()),
        ("Versions that overrides hold", held.collect()),
    ];
    show(&moved.outcome, moved, &sections, format, console);
}
