//! This module reads a fleet's files from git's index or from a commit.

use std::collections::HashSet;
use std::sync::OnceLock;

use super::item::{Item, Items};
use super::oid::Kind;
use super::{Oid, Repository};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::files::{self, MARKER_FILE, OUTPUT_FOLDER, SETTINGS_FILES};
use crate::fleet::walk::{self, Listed, Listing, MAX_LINKS};
use crate::fleet::{Files, RelPath};
use crate::text::lossy;

/// A `Snapshot` gives the files of git's index or of one commit.
pub struct Snapshot<'r> {
    prefix: RelPath,
    root: Item,
    repository: &'r Repository,
    keeps_text: bool,
    /// The search for outputs does not enter these folders.
    passed_over: OnceLock<HashSet<String>>,
}

impl Repository {
    /// Returns what the next commit will hold.
    pub fn staged(&self, prefix: RelPath) -> Result<Snapshot<'_>> {
        let entries = self.backend.staged(self.temporary_index().as_deref())?.ok_or_else(|| {
            Diagnostic::new(Code::Git, "the index has unresolved conflicts")
                .help("resolve them, and `git add` the files")
        })?;
        let mut root = Item::empty_folder();
        for (path, entry) in entries {
            root.set(self, &path, Some(entry))?;
        }
        Ok(Snapshot::new(self, prefix, root))
    }

    /// Returns the same as `staged`, but reads each folder on demand. That is quicker only where little is read.
    pub fn staged_on_demand(&self, prefix: RelPath) -> Result<Snapshot<'_>> {
        let Some(head) = self.head() else { return self.staged(prefix) };
        let tree = self.required_commit(head)?.tree;
        let mut root = Item::Folder(Some(tree), OnceLock::new());
        // Each of these starts a process, so neither waits for the other.
        let (edits, listed) = rayon::join(
            || self.backend.staged_edits(self.temporary_index().as_deref(), tree),
            || root.items(self).map(drop),
        );
        let Some(mut edits) = listed.and(edits)? else { return self.staged(prefix) };
        // Removals go first, since a file may give way to a folder.
        edits.sort_by_key(|(_, entry)| entry.is_some());
        for (path, entry) in edits {
            root.set(self, path.as_str(), entry)?;
        }
        Ok(Snapshot::new(self, prefix, root))
    }

    /// Returns the files of a commit of which all that differs from `HEAD` is about to be read.
    ///
    /// A partial clone then fetches those together, and not one by one.
    pub fn for_comparison(&self, commit: Option<Oid>, prefix: RelPath) -> Result<Snapshot<'_>> {
        let snapshot = self.at_commit(commit, prefix)?;
        if let Some((commit, head)) = commit.zip(self.head()).filter(|(commit, head)| commit != head) {
            self.backend.prefetch(commit, head, &snapshot.prefix);
        }
        Ok(snapshot)
    }

    /// Returns the files of a commit. With `None` there are no files, as before the first commit.
    pub fn at_commit(&self, commit: Option<Oid>, prefix: RelPath) -> Result<Snapshot<'_>> {
        let root = match commit {
            Some(id) => Item::Folder(Some(self.required_commit(id)?.tree), OnceLock::new()),
            None => Item::empty_folder(),
        };
        Ok(Snapshot::new(self, prefix, root))
    }
}

impl<'r> Snapshot<'r> {
    fn new(repository: &'r Repository, prefix: RelPath, root: Item) -> Self {
        Self { prefix, root, repository, keeps_text: true, passed_over: OnceLock::new() }
    }

    /// Returns the id of the file or folder at a path, which is `None` if nothing is there.
    pub fn id_at(&self, path: &RelPath) -> Result<Option<Oid>> {
        Ok(self.find(path)?.and_then(Item::content_id))
    }

    /// Returns whether a folder's id covers all that can be read through it, as it does without links and submodules.
    pub fn is_self_contained(&self, folder: &RelPath) -> bool {
        self.find(folder).is_ok_and(|item| item.is_none_or(|item| item.is_self_contained(self.repository)))
    }

    /// Keeps the search for outputs out of these folders from here on.
    pub fn pass_over(&self, folders: HashSet<String>) {
        self.passed_over.get_or_init(|| folders);
    }

    /// Marks the snapshot as read in passing, so that the text of its files goes when it does.
    pub fn without_kept_text(self) -> Self {
        Self { keeps_text: false, ..self }
    }

    /// Moves up to the nearest folder that is a fleet's root, if there is one.
    pub fn find_fleet(&mut self) -> bool {
        let start = self.prefix.clone();
        while !self.has_fleet() {
            if self.prefix.is_root() {
                self.prefix = start;
                return false;
            }
            self.prefix = self.prefix.parent();
        }
        true
    }

    /// Returns the files of the fleet's folder that differ in another commit, apart from generated output.
    ///
    /// Only the folders that differ are read.
    pub fn sources_changed_since(&self, other: &Self) -> Result<Vec<RelPath>> {
        let root = RelPath::default();
        let mut changed = Vec::new();
        let mut open = vec![(root.clone(), self.find(&root)?, other.find(&root)?)];
        while let Some((path, ours, theirs)) = open.pop() {
            let is_file = |item: &Item| !matches!(item, Item::Folder(..));
            if ours.is_some_and(is_file) || theirs.is_some_and(is_file) {
                changed.push(path.clone());
            }
            let ours = ours.map(|item| self.items(item)).transpose()?.flatten();
            let theirs = theirs.map(|item| other.items(item)).transpose()?.flatten();
            let mut sides = ours.into_iter().chain(theirs);
            if path.name() == OUTPUT_FOLDER && sides.any(|items| items.contains_key(MARKER_FILE)) {
                continue;
            }
            let mut ours = ours.into_iter().flatten().peekable();
            // Both lists are sorted, so one pass pairs them.
            for (name, item) in theirs.into_iter().flatten() {
                while let Some((own, only_ours)) = ours.next_if(|(own, _)| *own < name) {
                    open.push((path.join(own), Some(only_ours), None));
                }
                let own = ours.next_if(|(own, _)| *own == name).map(|(_, own)| own);
                if own.and_then(Item::id) != item.id() {
                    open.push((path.join(name), own, Some(item)));
                }
            }
            open.extend(ours.map(|(own, only_ours)| (path.join(own), Some(only_ours), None)));
        }
        changed.sort();
        Ok(changed)
    }

    fn items<'a>(&self, item: &'a Item) -> Result<Option<&'a Items>> {
        item.items(self.repository)
    }

    fn blob(&self, id: Oid, path: &RelPath) -> Result<Vec<u8>> {
        self.repository.read(Kind::Blob, id)?.ok_or_else(|| files::too_large(path))
    }

    fn find(&self, path: &RelPath) -> Result<Option<&Item>> {
        Ok(self.resolve(self.prefix.join(path), path)?.map(|(_, item)| item))
    }

    /// Follows the links in `target`, as the work tree would, and returns the real path with what is there.
    /// Both paths start at the repository's root. Errors name `shown`.
    fn resolve(&self, mut target: RelPath, shown: &RelPath) -> Result<Option<(RelPath, &Item)>> {
        // These last parts of `target` came from no link, so they alone may be absent.
        let mut unlinked = usize::MAX;
        'links: for _ in 0..=MAX_LINKS {
            if target.leaves_root() {
                return Err(files::leaves_repository(shown));
            }
            let parts: Vec<&str> = target.parts().collect();
            let mut item = &self.root;
            for (at, part) in parts.iter().enumerate() {
                let rest = &parts[at + 1..];
                match self.items(item)?.and_then(|items| items.get(*part)) {
                    None if rest.len() < unlinked => return Ok(None),
                    None => return Err(files::broken_link(shown)),
                    Some(Item::Submodule) => return Err(in_submodule(shown)),
                    Some(Item::Link(id)) => {
                        let link = RelPath::portable(&lossy(&self.blob(*id, shown)?));
                        let link = link.ok_or_else(|| files::leaves_repository(shown))?;
                        unlinked = unlinked.min(rest.len());
                        target = RelPath::new(&parts[..at].join("/")).join(link).join(rest.join("/"));
                        continue 'links;
                    }
                    Some(inner) => item = inner,
                }
            }
            return Ok(Some((target, item)));
        }
        Err(Diagnostic::io("read", shown, "its links go in a circle"))
    }

    fn list(&self, folder: &RelPath, shown: &RelPath) -> Result<Listing<RelPath>> {
        let Some((_, item)) = self.resolve(folder.clone(), shown)? else { return Ok(Vec::new()) };
        let Some(items) = self.items(item)? else { return Ok(Vec::new()) };
        tracing::debug!("list {shown} in git");
        let mut listing = Vec::new();
        for (name, item) in items {
            let entry = match item {
                Item::File(_) => Listed::File,
                Item::Folder(..) | Item::Submodule => Listed::Folder(folder.join(name)),
                Item::Link(_) => match self.resolve(folder.join(name), shown) {
                    Ok(Some((real, Item::Folder(..)))) => Listed::LinkedFolder(real),
                    _ => Listed::File,
                },
            };
            listing.push((name.clone(), entry));
        }
        Ok(listing)
    }

    fn is_link(&self, path: &RelPath) -> bool {
        let Ok(Some(parent)) = self.find(&path.parent()) else { return false };
        matches!(self.items(parent), Ok(Some(items)) if matches!(items.get(path.name()), Some(Item::Link(_))))
    }

    /// Returns the generated directories of the whole commit, from the repository's root.
    pub fn outputs_anywhere(&self) -> Vec<RelPath> {
        let mut found = Vec::new();
        self.visit_folders(&RelPath::default(), &self.root, true, &mut |folder, items| {
            found.extend(is_output(folder, items).then(|| folder.clone()));
        });
        found
    }

    /// Returns the fleet's folders that have an output's name and some files, but no marker.
    pub fn unmarked_outputs(&self) -> Vec<RelPath> {
        self.folders_of_fleet(|folder, items| {
            let has_files = items.values().any(|item| !matches!(item, Item::Folder(..)));
            folder.name() == OUTPUT_FOLDER && has_files && !is_output(folder, items)
        })
    }

    fn folders_of_fleet(&self, is_wanted: impl Fn(&RelPath, &Items) -> bool) -> Vec<RelPath> {
        let mut found = Vec::new();
        if let Ok(Some(root)) = self.find(&RelPath::default()) {
            self.visit_folders(&RelPath::default(), root, false, &mut |folder, items| {
                found.extend(is_wanted(folder, items).then(|| folder.clone()));
            });
        }
        found.sort();
        found
    }

    /// Visits a folder and those below it, but none inside an output.
    fn visit_folders(
        &self,
        folder: &RelPath,
        item: &Item,
        enters_fleets: bool,
        visit: &mut dyn FnMut(&RelPath, &Items),
    ) {
        if self.passed_over.get().is_some_and(|folders| folders.contains(folder.as_str())) {
            return;
        }
        let Ok(Some(items)) = self.items(item) else { return };
        visit(folder, items);
        let is_other_fleet = !folder.is_root() && SETTINGS_FILES.iter().any(|name| items.contains_key(*name));
        if !is_output(folder, items) && (enters_fleets || !is_other_fleet) {
            for (name, inner) in items.iter().filter(|(_, inner)| matches!(inner, Item::Folder(..))) {
                self.visit_folders(&folder.join(name), inner, enters_fleets, visit);
            }
        }
    }
}

fn is_output(folder: &RelPath, items: &Items) -> bool {
    folder.name() == OUTPUT_FOLDER && items.contains_key(MARKER_FILE)
}

fn in_submodule(path: &RelPath) -> Diagnostic {
    Diagnostic::new(
        Code::Git,
        format!("{path} is in a submodule, whose files this repository's commits do not hold"),
    )
    .in_file(path)
    .help("copy it into the repository; for a chart, name its repository in `repoUrl`")
}

impl Files for Snapshot<'_> {
    fn prefix(&self) -> &RelPath {
        &self.prefix
    }

    fn read(&self, path: &RelPath) -> Result<Option<Vec<u8>>> {
        match self.find(path)? {
            Some(Item::File(id)) => {
                tracing::debug!("read {path} from git");
                self.blob(*id, path).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Hashing is many times quicker than inflating the blob.
    fn surely_holds(&self, path: &RelPath, bytes: &[u8]) -> bool {
        matches!(self.find(path), Ok(Some(Item::File(id))) if *id == id.function().id_of(Kind::Blob, bytes))
    }

    fn is_file(&self, path: &RelPath) -> bool {
        match self.find(path) {
            Ok(None) => false,
            Ok(Some(Item::Folder(..))) => self.is_link(path),
            _ => true,
        }
    }

    fn is_output(&self, folder: &RelPath) -> bool {
        folder.name() == OUTPUT_FOLDER
            && matches!(self.find(folder), Ok(Some(_)))
            && self.is_file(&folder.join(MARKER_FILE))
    }

    fn peek(&self, path: &RelPath) -> Option<Vec<u8>> {
        self.read(path).ok()?
    }

    fn keeps_text(&self) -> bool {
        self.keeps_text
    }

    fn walk(&self, folder: &RelPath, enter: &mut dyn FnMut(&RelPath) -> bool) -> Result<Vec<RelPath>> {
        let Some((real, _)) = self.resolve(self.prefix.join(folder), folder)? else { return Ok(Vec::new()) };
        walk::walk(real, folder, &|real, shown| self.list(real, shown), enter)
    }

    fn outputs(&self) -> Vec<RelPath> {
        self.folders_of_fleet(is_output)
    }
}
