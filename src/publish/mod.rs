//! `stackgen publish`.

mod draft;
mod inputs;
mod ordering;
pub mod origin;
mod orphaned_output;
mod own_branch;
mod record;
pub mod review;
mod sources;
pub mod target;

use std::collections::BTreeSet;
use std::time::Duration;

use draft::Draft;
use git2::Oid;
use inputs::Watched;
use record::Trailers;
use review::{Review, ReviewBranch};
use sources::Sources;
use target::{Access, PublishTarget, gitops};

use crate::change::ChangeSet;
use crate::diagnostic::{Code, Diagnostic, Report, Result};
use crate::diff::FleetDiff;
use crate::evaluate::selection::Selection;
use crate::fleet::{Files, Fleet};
use crate::git::{Person, Repository};
use crate::worktree::{Transaction, WorkTree};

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
    fn to(target: &PublishTarget) -> Self {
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
) -> Result<PublishTarget> {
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
    let target = PublishTarget::open(fleet, access)?;
    source.map_or(Ok(()), |repository| origin::check_sources_are_pushed(tree, repository, &target))?;
    Ok(target)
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
    let mut problems = Report::default();
    let published = publish_sources(&sources, options, &mut problems);
    // Some uncommitted changes show only in rendering, before anything is pushed.
    if options.allow_dirty && problems.errors().any(|error| error.code == Code::Uncommitted) {
        return publish_sources(&Sources { is_dirty: true, ..sources }, options, report);
    }
    report.append(problems);
    published
}

fn publish_sources(sources: &Sources<'_>, options: &Options, report: &mut Report) -> Option<Published> {
    let committed = report.check(sources.files())?;
    let files = Watched::new(committed.as_ref().map_or(sources.tree as &dyn Files, |snapshot| snapshot));
    let Some(fleet) = Fleet::open(&files, report).filter(|_| !report.has_errors()) else {
        report.check(sources.check_committed(&files.inputs()));
        return None;
    };
    let mut target = report.check(open_target(&fleet, sources.tree, sources.repository, options))?;
    let review_branch = options.pull_request.then(|| {
        options.review_branch.clone().unwrap_or_else(|| default_review_branch(&fleet, &options.selection))
    });
    let mut published = Published::to(&target);
    for attempt in 1..=MAX_ATTEMPTS {
        let tip = report.check(target.fetch(&target.branch))?;
        let draft = Draft::new(sources, (&fleet, &files), &target, tip, options, report)?;
        let has_finished = match &review_branch {
            _ if report.has_errors() => Ok(true),
            Some(branch) => propose(&draft, sources, &mut target, tip, branch, options, &mut published),
            None if options.dry_run => Ok(true),
            None => push(&draft, sources, &mut target, tip, options, &mut published),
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
    let mut words = vec!["publish".to_owned(), fleet.settings.fleet_name().to_owned()];
    let selectors = selection.selectors.iter().map(ToString::to_string).collect();
    for (flag, values) in
        [("env", &selection.environments), ("cluster", &selection.clusters), ("label", &selectors)]
    {
        words.extend(
            BTreeSet::from_iter(values).into_iter().flat_map(|value| [flag.to_owned(), value.clone()]),
        );
    }
    review::branch_name(&words)
}

/// False if another publisher got there first.
fn push(
    draft: &Draft,
    sources: &Sources<'_>,
    target: &mut PublishTarget,
    tip: Option<Oid>,
    options: &Options,
    published: &mut Published,
) -> Result<bool> {
    if draft.plan.changes.is_empty() {
        return Ok(true);
    }
    let commit = draft.commit(&target.remote.store, sources.repository, tip, None, options)?;
    target.create_repository_if_missing()?;
    if let Err(failure) = target.remote.push(commit, &target.branch, None) {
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

/// False if the review branch moved meanwhile.
fn propose(
    draft: &Draft,
    sources: &Sources<'_>,
    target: &mut PublishTarget,
    tip: Option<Oid>,
    name: &str,
    options: &Options,
    published: &mut Published,
) -> Result<bool> {
    let branch = ReviewBranch::open(target, tip, name)?;
    if let Some(proposed) = branch.pending().and_then(|commit| Trailers::parse(&commit.message)) {
        ordering::check_proposal(&proposed, draft, sources, target, name, options)?;
    }
    if options.dry_run {
        return Ok(true);
    }
    if draft.plan.changes.is_empty() {
        published.review = branch.withdraw()?;
        return Ok(true);
    }
    let commit = draft.commit(&target.remote.store, sources.repository, tip, Some(name), options)?;
    match branch.push(commit) {
        Ok(pushed) => published.commit = Some(pushed),
        Err(failure) => {
            let heads = target.remote.heads().ok().filter(|heads| heads.get(name) != target.heads.get(name));
            target.heads = heads.ok_or(failure)?;
            return Ok(false);
        }
    }
    published.review = Some(branch.request(draft.title(), &draft.request_body())?);
    Ok(true)
}
