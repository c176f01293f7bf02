use std::time::Duration;

use serde::Serialize;

use super::console::Console;
use super::selection::SelectionArguments;
use super::{Context, Format};
use crate::change::ChangeSet;
use crate::forge::Fate;
use crate::git::Person;
use crate::publish::review::Review;
use crate::publish::{Options, Published, preflight, publish};
use crate::report;
use crate::report::diff::Subject;
use crate::text::{count, printable};

/// Render the committed fleet, and push the output to the repository under `gitops`
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  STACKGEN_GIT_TOKEN=... stackgen publish --create\n  stackgen publish --env prod --pr"
)]
pub struct Arguments {
    #[command(flatten)]
    selection: SelectionArguments,
    /// Only check the URL, the credentials, the repository and the branch
    #[arg(long, conflicts_with = "dry_run")]
    preflight: bool,
    /// Show what would change, and push nothing
    #[arg(long)]
    dry_run: bool,
    /// Create the branch if it is missing and, on GitHub, GitLab and Gitea, the repository
    #[arg(long)]
    create: bool,
    /// Open or update a pull request, in place of pushing to the branch
    #[arg(long)]
    pr: bool,
    /// The pull request's branch, which each run rewrites [default: stackgen/publish-FLEET]
    #[arg(long, value_name = "NAME", requires = "pr")]
    pr_branch: Option<String>,
    /// Publish the work tree as it is, with its uncommitted changes
    #[arg(long)]
    allow_dirty: bool,
    /// Publish even what makes an engine delete or reinstall something
    #[arg(long)]
    allow_destructive: bool,
    /// Publish even over the output of a newer source commit
    #[arg(long)]
    allow_older: bool,
    /// The commit's author [default: git's]
    #[arg(long, value_name = "NAME <EMAIL>", value_parser = person)]
    author: Option<Person>,
    /// Add a Signed-off-by trailer
    #[arg(long, short = 's')]
    signoff: bool,
    /// Add [ci skip] to the commit's subject
    #[arg(long, visible_alias = "ci-skip")]
    skip_ci: bool,
    /// How long a server may stay silent; a stalled SSH push can take four times that to end
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = timeout)]
    timeout: Duration,
    /// The report's format
    #[arg(long, default_value = "text")]
    format: Format,
}

fn person(text: &str) -> Result<Person, &'static str> {
    Person::parse(text).ok_or("write it as \"Name <email>\"")
}

pub fn timeout(text: &str) -> Result<Duration, &'static str> {
    let duration =
        text.parse().map(Duration::from_secs).ok().or_else(|| humantime::parse_duration(text).ok());
    duration
        .filter(|duration| (1..=86_400).contains(&duration.as_secs()))
        .ok_or("write a time from 1s to 24h, such as 30s or 2m")
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Json<'a> {
    pushed: bool,
    repository: &'a str,
    branch: &'a str,
    creates_repository: bool,
    creates_branch: bool,
    commit: Option<String>,
    source_commit: Option<String>,
    review: &'a Option<Review>,
    files: &'a ChangeSet,
    diff: report::diff::json::DiffJson<'a>,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Option<()> {
    let Arguments { dry_run, format, .. } = arguments;
    context.console.expect_json(format == Format::Json);
    let options = Options {
        selection: arguments.selection.into(),
        pull_request: arguments.pr,
        review_branch: arguments.pr_branch,
        dry_run,
        create: arguments.create,
        allow_dirty: arguments.allow_dirty,
        allow_destructive: arguments.allow_destructive,
        allow_older: arguments.allow_older,
        author: arguments.author,
        signoff: arguments.signoff,
        skip_ci: arguments.skip_ci,
        timeout: arguments.timeout,
    };
    let (tree, console) = (context.work_tree()?, &mut context.console);
    let published =
        if arguments.preflight { preflight } else { publish }(&tree, &options, &mut console.report)?;
    let Published { url, branch, creates_repository, creates_branch, diff, changes, commit, source, review } =
        &published;
    if format == Format::Json {
        let (commit, source_commit) = (commit.map(|id| id.to_string()), source.map(|id| id.to_string()));
        let (creates_repository, creates_branch, diff) =
            (*creates_repository, *creates_branch, report::diff::json::DiffJson::new(diff));
        console.json_report(&Json {
            pushed: commit.is_some(),
            repository: url,
            branch,
            creates_repository,
            creates_branch,
            commit,
            source_commit,
            review,
            files: changes,
            diff,
        });
        return Some(());
    }
    if !changes.is_empty() {
        console.bytes(report::diff::text(diff, Subject::Fleet).as_bytes());
    }
    let novelty = if *creates_repository {
        " (a new repository)"
    } else if *creates_branch {
        " (a new branch)"
    } else {
        ""
    };
    let (place, files) = (format!("{branch} of {url}{novelty}"), count(changes.0.len(), "file"));
    match (commit, review) {
        _ if arguments.preflight => console.note(format_args!("Ready to publish to {place}.")),
        (_, Some(review)) => show_review(review, console),
        (Some(commit), None) => {
            console.note(format_args!("Pushed {commit:.10} to {place}: {files} changed."))
        }
        (None, None) if changes.is_empty() => {
            console.note(format_args!("Nothing to publish: {place} is up to date."))
        }
        (None, None) => console.note(format_args!("Nothing was pushed; {files} would change in {place}.")),
    }
    Some(())
}

pub fn show_review(Review { branch, pull_request, deleted }: &Review, console: &mut Console) {
    if *deleted {
        return console.note(format_args!("Nothing to publish, so the branch {branch}, which held an earlier proposal, was deleted. Close its pull request."));
    }
    let Some(request) = pull_request else {
        return console.note(format_args!("Pushed the branch {branch}. stackgen cannot open a pull request on this host: open one from that branch."));
    };
    let url = printable(&request.url);
    console.note(match request.fate {
        Fate::Opened => format!("Opened the pull request {url}"),
        Fate::Updated => format!("Updated the pull request {url}"),
        Fate::Closed => format!("Nothing to publish, so the pull request {url} was closed."),
    });
}
