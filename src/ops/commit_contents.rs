//! This module checks that a commit holds its change alone, and is consistent without what is left
//! uncommitted.

use crate::change::plan;
use crate::change::{Change, ChangeSet, Overlay};
use crate::diagnostic::{Cause, Code, Diagnostic, Report, Result};
use crate::evaluate::Evaluator;
use crate::evaluate::selection::Selection;
use crate::fleet::files::behind_filter;
use crate::fleet::{Files, Fleet, LayerKind, RelPath, Settings};
use crate::git::Repository;
use crate::rollout::freeze::{Frozen, freeze};
use crate::text::line_ends::is_same_text;
use crate::text::some_of;
use crate::worktree::WorkTree;

/// `CommitContents` describes the change that is to be committed.
pub struct CommitContents<'a> {
    pub tree: &'a WorkTree,
    pub edits: &'a ChangeSet,
    /// This holds both the edits and the output.
    pub all: &'a ChangeSet,
    /// The output of these clusters is in `all`.
    pub renewed: Option<&'a Selection>,
    /// The edits reach these declared clusters.
    pub reached: &'a [String],
    pub frozen: &'a [&'a Frozen],
    /// If the edits move pins, these are the settings under which the step was chosen and passed its gates.
    pub settings_of_step: Option<&'a Settings>,
}

/// These keys of `stackgen.yaml` decide which step a promotion takes, and which gates it must pass.
const PROMOTION_KEYS: [&str; 4] = ["promotion", "promoteOverrides", "soakFrom", "checks"];

/// A `Base` says which commit the new one is made on.
#[derive(Clone, Copy)]
pub enum Base {
    Head,
    Remote,
}

impl Base {
    pub fn refuse(self, subject: impl std::fmt::Display) -> Diagnostic {
        let problem = match self {
            Self::Head => "has uncommitted changes, which the commit would take along",
            Self::Remote => "differs between this checkout and the remote branch",
        };
        Diagnostic::new(Code::Uncommitted, format!("{subject} {problem}")).help(self.remedy())
    }

    fn remedy(self) -> &'static str {
        match self {
            Self::Head => "commit or stash them first, or leave out --commit",
            Self::Remote => "commit and push your changes, pull those of others, and run the command again",
        }
    }
}

/// Fails if a commit's files could not be read because of a filter. Committing again would not mend that.
fn check_unfiltered(problems: &Report) -> Result<()> {
    problems.errors().find(|error| error.cause == Some(Cause::Filtered)).cloned().map_or(Ok(()), Err)
}

fn is_same(one: Option<&Vec<u8>>, other: Option<&Vec<u8>>) -> bool {
    one.zip(other).map_or(one.is_none() && other.is_none(), |(one, other)| {
        is_same_text(one, other) || is_same_text(other, one)
    })
}

impl CommitContents<'_> {
    /// Returns the changes to commit on top of `files`: all but output that git ignores.
    pub fn over(&self, files: &dyn Files, repository: &Repository, base: Base) -> Result<ChangeSet> {
        let problems = &mut Report::default();
        let fleet = Fleet::open(files, problems);
        check_unfiltered(problems)?;
        let fleet = fleet.ok_or_else(|| base.refuse("stackgen.yaml"))?;
        for (path, change) in &self.edits.0 {
            let committed = files.read(path)?;
            // After a kill, the commit may have been made already.
            let is_done =
                matches!(base, Base::Head) && is_same(change.bytes().map(AsRef::as_ref), committed.as_ref());
            if !is_same(self.tree.read(path)?.as_ref(), committed.as_ref()) && !is_done {
                if let Some(filter) = repository.filter_of(&self.tree.prefix().join(path)) {
                    return Err(behind_filter(path, &filter));
                }
                return Err(base.refuse(path).in_file(path));
            }
        }
        // Otherwise the next environment would get a stack that the first has never run.
        let is_uncommitted = |frozen: &&&Frozen| {
            freeze(&fleet, frozen.id.minor, problems).is_none_or(|then| then.digest != frozen.digest)
        };
        if let Some(frozen) = self.frozen.iter().find(is_uncommitted) {
            check_unfiltered(problems)?;
            let more = if frozen.contents.has_overrides() { ", or an override," } else { "" };
            return Err(base.refuse(format_args!("the editable stack of {}{more}", frozen.id.minor)));
        }
        let is_tracked = |path: &RelPath| {
            self.edits.0.contains_key(path)
                || files.is_file(path)
                || !repository.ignores(&self.tree.prefix().join(path))
        };
        let tracked = self.all.0.iter().filter(|(path, _)| is_tracked(path));
        let changes = ChangeSet(tracked.map(|(path, change)| (path.clone(), change.clone())).collect());
        let result = Overlay { base: files, changes: &changes };
        let mut settings_problems = Report::default();
        let committed = Fleet::open(&result, &mut settings_problems);
        let committed = committed.ok_or_else(|| base.refuse("stackgen.yaml"))?;
        self.check_promotion_keys(&committed.settings, base)?;
        if let Some(renewed) = self.renewed
            && !result.outputs().is_empty()
        {
            let stale = plan::plan(&committed, renewed, problems);
            check_unfiltered(problems)?;
            // Git may hold with LF a chart's file that the work tree has with CRLF.
            let differs = |(path, change): (&RelPath, &Change)| {
                !is_same(result.read(path).ok().flatten().as_ref(), change.bytes().map(AsRef::as_ref))
            };
            if stale.is_none_or(|plan| plan.changes.0.iter().any(differs)) {
                let whose = if renewed.is_everything() {
                    "the fleet".to_owned()
                } else {
                    some_of(&renewed.clusters, 3)
                };
                return Err(base.refuse(format_args!("what the output of {whose} is made from")));
            }
        }
        self.check_reached_clusters(&committed, &mut settings_problems, base)?;
        Ok(changes)
    }

    /// Refuses pins that were moved by other rules than those that the commit would hold.
    fn check_promotion_keys(&self, committed: &Settings, base: Base) -> Result<()> {
        let Some(used) = self.settings_of_step else { return Ok(()) };
        let differs = |key: &&str| used.written.get(key) != committed.written.get(key);
        let Some(key) = PROMOTION_KEYS.into_iter().find(differs) else { return Ok(()) };
        let (problem, remedy) = match base {
            // A first `promotion` is not valid without its pins, so it cannot be committed before them.
            Base::Head => (
                "has uncommitted changes",
                "leave out --commit, and commit that key together with the pins; or stash its changes",
            ),
            Base::Remote => ("differs between this checkout and the remote branch", base.remedy()),
        };
        let message = format!("this step depends on `{key}`, which {problem}");
        let place = used.written.as_map().and_then(|keys| keys.entry(key)).map(|entry| entry.key_span);
        let refusal = Diagnostic::new(Code::Uncommitted, message).in_file(used.written.span.path());
        Err(refusal.at(place.unwrap_or_default()).help(remedy))
    }

    /// The gate has judged the work tree, where an uncommitted edit may hide an error that the commit has.
    fn check_reached_clusters(&self, fleet: &Fleet<'_>, problems: &mut Report, base: Base) -> Result<()> {
        let reached: Vec<&String> =
            self.reached.iter().filter(|name| fleet.has_layer(LayerKind::Cluster, name)).collect();
        if reached.is_empty() {
            return Ok(());
        }
        Evaluator::for_reports(fleet).evaluate(&Selection::of_clusters(reached), problems, |_, _| ());
        check_unfiltered(problems)?;
        let Some(error) = problems.errors().next() else { return Ok(()) };
        let message =
            format!("uncommitted changes hide an error that the commit would have: {}", error.headline());
        let refusal = Diagnostic::new(Code::Uncommitted, message).help(base.remedy());
        Err(refusal.in_file(error.file().unwrap_or("stackgen.yaml")))
    }

    /// The commit replaces these files in the index, so nothing else may be staged in them.
    pub fn check_unstaged(&self, index: &dyn Files, head: &dyn Files) -> Result<()> {
        for (path, change) in &self.edits.0 {
            let staged = index.read(path)?;
            if !is_same(staged.as_ref(), head.read(path)?.as_ref())
                && !is_same(change.bytes().map(AsRef::as_ref), staged.as_ref())
            {
                return Err(Base::Head.refuse(path).in_file(path));
            }
        }
        Ok(())
    }
}
