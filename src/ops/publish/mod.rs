//! `stackgen publish`.

mod draft;
pub mod proposal;
mod record;
mod sources;
pub mod target;

use std::time::Duration;

use draft::Draft;
use git2::Oid;
use record::Record;
use sources::Sources;
use target::{Access, Review, Target, gitops, review_branch};

use super::clusters::Selection;
use crate::diagnostic::{Code, Diagnostic, Report, Result};
use crate::fleet::{Files, Fleet};
use crate::git::{Person, Repository};
use crate::output::{Transaction, WorkTree};
use crate::plan::ChangeSet;
use crate::plan::diff::FleetDiff;
use crate::plan::diff::report::{self, Subject};

/// In every round at least one publisher wins, so this many at once all land.
const MAX_ATTEMPTS: u64 = 20;

pub struct Options {
    pub selection: Selection,
    pub dry_run: bool,
    pub create: bool,
    pub pull_request: bool,
    pub review_branch: Option<String>,
    pub allow_dirty: bool,
    pub allow_destructive: bool,
    pub allow_older: bool,
    pub author: Option<Person>,
    pub signoff: bool,
    pub skip_ci: bool,
    pub timeout: Duration,
}

#[derive(Default)]
pub struct Published {
    pub url: String,
    pub branch: String,
    pub creates_repository: bool,
    pub creates_branch: bool,
    pub diff: FleetDiff,
    pub changes: ChangeSet,
    /// Set once it is pushed.
    pub commit: Option<Oid>,
    pub source: Option<Oid>,
    pub review: Option<Review>,
}

impl Published {
    fn to(target: &Target) -> Self {
        let (url, branch) = (target.url.clone(), target.branch.clone());
        Self {
            url,
            branch,
            creates_repository: target.lacks_repository(),
            creates_branch: target.tip().is_none(),
            ..Self::default()
        }
    }
}

fn open_target(
    fleet: &Fleet<'_>,
    tree: &WorkTree,
    source: Option<&Repository>,
    options: &Options,
) -> Result<Target> {
    let gitops = gitops(fleet)?;
    let access = Access {
        provider: gitops.provider()?,
        branch: gitops.branch().to_owned(),
        folder: tree.root(),
        source,
        timeout: options.timeout,
        may_create: options.create,
        opens_request: options.pull_request,
    };
    Target::open(fleet, access)
}

pub fn preflight(tree: &WorkTree, options: &Options, report: &mut Report) -> Option<Published> {
    let fleet = Fleet::open(tree, report).filter(|_| !report.has_errors())?;
    report
        .check(open_target(&fleet, tree, Repository::around(tree.root()).ok().as_ref(), options))
        .map(|target| Published::to(&target))
}

pub fn publish(tree: &WorkTree, options: &Options, report: &mut Report) -> Option<Published> {
    report.check(Transaction::ensure_settled(tree))?;
    let repository = Repository::around(tree.root()).ok();
    let sources = report.check(Sources::new(tree, repository.as_ref(), options.allow_dirty))?;
    let committed = report.check(sources.files())?;
    let fleet = Fleet::open(committed.as_ref().map_or(tree as &dyn Files, |snapshot| snapshot), report)
        .filter(|_| !report.has_errors())?;
    let mut target = report.check(open_target(&fleet, tree, sources.repository, options))?;
    let review_branch = options.pull_request.then(|| {
        options.review_branch.clone().unwrap_or_else(|| default_review_branch(&fleet, &options.selection))
    });
    report.check(review_branch.iter().try_for_each(|branch| target.check_review_branch(branch)))?;
    let mut published = Published::to(&target);
    for attempt in 1..=MAX_ATTEMPTS {
        let tip = report.check(target.fetch(&target.branch))?;
        let draft = Draft::new(&sources, &fleet, &target, tip, options, report)?;
        let has_finished = if report.has_errors() || options.dry_run {
            Ok(true)
        } else if let Some(branch) = &review_branch {
            propose(&draft, &sources, &target, tip, branch, options, &mut published).map(|()| true)
        } else {
            push(&draft, &sources, &mut target, tip, options, &mut published)
        };
        if report.check(has_finished)? {
            return Some(Published {
                diff: draft.diff,
                changes: draft.plan.changes,
                source: draft.record.source,
                ..published
            });
        }
        std::thread::sleep(Duration::from_millis(fastrand::u64(0..attempt.min(10) * 150)));
    }
    let message = format!("the branch {} moved during each of {MAX_ATTEMPTS} attempts", target.branch);
    report.check(Err(Diagnostic::new(Code::PushRejected, message)
        .help("run the command again when fewer jobs are publishing")))
}

/// Each selection has a request of its own, or one would replace another's changes.
fn default_review_branch(fleet: &Fleet<'_>, selection: &Selection) -> String {
    let selectors: Vec<String> =
        selection.selectors.iter().map(|selector| selector.to_string().replace('!', " not ")).collect();
    let chosen =
        selection.environments.iter().chain(&selection.clusters).chain(&selectors).map(String::as_str);
    review_branch(["publish", fleet.settings.fleet_name()].into_iter().chain(chosen))
}

/// False if another publisher got there first.
fn push(
    draft: &Draft,
    sources: &Sources<'_>,
    target: &mut Target,
    tip: Option<Oid>,
    options: &Options,
    published: &mut Published,
) -> Result<bool> {
    if draft.plan.changes.is_empty() {
        return Ok(true);
    }
    let commit = draft.commit(&target.remote.store, sources.repository, tip, options)?;
    target.create_repository_if_missing()?;
    if let Err(failure) = target.remote.push(commit, &target.branch, false) {
        // Servers word a lost race in many ways. Only the tip tells.
        let Ok(heads) = target.remote.heads() else { return Err(failure) };
        target.heads = heads;
        match target.tip() {
            // The connection broke after the server had taken it.
            Some(now) if now == commit => {}
            now if now == tip => return Err(failure),
            _ => return Ok(false),
        }
    }
    published.commit = Some(commit);
    Ok(true)
}

fn propose(
    draft: &Draft,
    sources: &Sources<'_>,
    target: &Target,
    tip: Option<Oid>,
    branch: &str,
    options: &Options,
    published: &mut Published,
) -> Result<()> {
    let proposed = Record::recent(&target.remote.store, target.fetch(branch)?, &draft.record.fleet);
    let is_newer =
        |(repository, head)| proposed.first().is_some_and(|record| record.is_newer_than(head, repository));
    if !options.allow_older && sources.repository.zip(sources.head.as_ref()).is_some_and(is_newer) {
        let message = format!("the branch {branch} holds the output of a newer source commit than this one");
        return Err(Diagnostic::new(Code::Superseded, message)
            .help("a later job has done the work; add --allow-older to go back on purpose"));
    }
    if draft.plan.changes.is_empty() {
        published.review = target.withdraw(branch)?;
        return Ok(());
    }
    let commit = draft.commit(&target.remote.store, sources.repository, tip, options)?;
    let origin = draft.record.source.map(|source| format!("\nRendered from {source}.\n")).unwrap_or_default();
    published.review = Some(target.propose(
        commit,
        branch,
        draft.title(),
        &(report::markdown(&draft.diff, Subject::Fleet) + &origin),
    )?);
    published.commit = target.remote.heads()?.get(branch).copied();
    Ok(())
}
