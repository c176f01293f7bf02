//! Which files are published: a commit's, so that the output can be made again from it.

use git2::Oid;

use crate::diagnostic::{Code, Diagnostic, Report, Result, some_of};
use crate::fleet::files::OUTPUT_FOLDER;
use crate::fleet::{Files, Fleet, RelPath};
use crate::git::{CommitInfo, Repository, Snapshot};
use crate::output::WorkTree;
use crate::resolve::lint::FILE_KINDS;

pub struct Sources<'a> {
    pub tree: &'a WorkTree,
    pub repository: Option<&'a Repository>,
    pub head: Option<CommitInfo>,
    /// The work tree is rendered in place of `head`.
    pub is_dirty: bool,
}

/// How the target branch's own copy of the fleet relates to ours.
#[derive(PartialEq, Eq)]
pub enum OwnBranch {
    /// The branch holds output only.
    No,
    Current,
    /// It holds our commit and later changes, so those are what its output must match.
    Newer,
}

impl<'a> Sources<'a> {
    pub fn new(tree: &'a WorkTree, repository: Option<&'a Repository>, allow_dirty: bool) -> Result<Self> {
        let head = repository.and_then(|repository| repository.commit_info(repository.head()?));
        let changed = repository
            .map(|repository| repository.uncommitted(tree.prefix()))
            .transpose()?
            .unwrap_or_default();
        let changed: Vec<RelPath> = changed
            .into_iter()
            .filter(|(path, is_tracked)| may_be_source(path, *is_tracked))
            .map(|(path, _)| path)
            .collect();
        let is_dirty = head.is_none() || !changed.is_empty();
        if is_dirty && !allow_dirty {
            let message = if head.is_none() {
                "the fleet is not committed to git".to_owned()
            } else {
                format!("the fleet has uncommitted changes: {}", some_of(&changed, 5))
            };
            return Err(Diagnostic::new(Code::Uncommitted, message)
                .help("commit them, so that the output can be traced to its sources, or add --allow-dirty"));
        }
        Ok(Self { tree, repository, head, is_dirty })
    }

    pub fn files(&self) -> Result<Option<Snapshot<'a>>> {
        let committed = self.repository.zip(self.head.as_ref()).filter(|_| !self.is_dirty);
        committed
            .map(|(repository, head)| repository.at_commit(Some(head.id), self.tree.prefix().clone()))
            .transpose()
    }

    pub fn own_branch(
        &self,
        store: &Repository,
        tip: Option<Oid>,
        fleet_name: &str,
        report: &mut Report,
    ) -> Result<OwnBranch> {
        let prefix = self.tree.prefix();
        let there = store.at_commit(tip, prefix.clone())?;
        let is_same_fleet = there.has_fleet()
            && Fleet::open(&there, &mut Report::default())
                .is_some_and(|fleet| fleet.settings.fleet_name() == fleet_name);
        let (Some(tip), Some(repository), Some(head), true) =
            (tip, self.repository, &self.head, is_same_fleet)
        else {
            return Ok(if is_same_fleet { OwnBranch::Current } else { OwnBranch::No });
        };
        let sources_at = |holder: &Repository, commit: Oid| {
            let mut files = holder.source_files(commit, prefix);
            files.retain(|path, _| may_be_source(&RelPath::new(path), true));
            files
        };
        let theirs = sources_at(store, tip);
        if theirs == sources_at(repository, head.id) {
            return Ok(OwnBranch::Current);
        }
        match store.ancestry(tip).find(|commit| repository.contains(head.id, commit.id)) {
            Some(shared) if shared.id == head.id && !self.is_dirty => Ok(OwnBranch::Newer),
            Some(shared) if sources_at(store, shared.id) == theirs => {
                report.push(
                    Diagnostic::new(
                        Code::UnpushedSources,
                        "the branch holds the fleet too, but not your latest commits",
                    )
                    .help("push them, or the next publish from that branch undoes this one"),
                );
                Ok(OwnBranch::Current)
            }
            _ => Err(Diagnostic::new(
                Code::Superseded,
                "the branch holds changes to the fleet that this checkout lacks",
            )
            .help("run `git pull --rebase`, and publish again")),
        }
    }
}

/// An untracked file counts only where it would be a layer; one that a layer names is missed on its own.
fn may_be_source(path: &RelPath, is_tracked: bool) -> bool {
    let first = path.parts().next().unwrap_or("");
    let is_layer_place = FILE_KINDS.iter().any(|kind| kind.folder() == first)
        || ["defaults.", "stackgen.y"].iter().any(|start| first.starts_with(start));
    let is_yaml = path.name().ends_with(".yaml") || path.name().ends_with(".yml");
    let is_generated = path.parent().parts().any(|part| part == OUTPUT_FOLDER || part == "flux-system");
    let is_prose = path.parent().is_root() && path.name().ends_with(".md") || first == ".github";
    !is_generated && !is_prose && (is_tracked || is_layer_place && is_yaml)
}
