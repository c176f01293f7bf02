//! This module reads git's trees, and makes new ones from edits to old ones.

use std::collections::BTreeMap;

use super::backend::{Edit, Entry, FILE_MODE, FOLDER_MODE};
use super::oid::{HashFunction, Kind};
use super::{Oid, Repository};
use crate::change::ChangeSet;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::RelPath;
use crate::text::lossy;

/// A `Tree` holds one folder's entries by their names, which need not be text.
pub type Tree = BTreeMap<Vec<u8>, Entry>;

/// Each entry is its mode in octal, a space, its name, a zero byte and its id.
fn parse(mut contents: &[u8], function: HashFunction) -> Option<Tree> {
    let mut entries = Vec::new();
    while !contents.is_empty() {
        let (label, rest) = contents.split_at(memchr::memchr(0, contents)?);
        let (mode, name) = label.split_at(memchr::memchr(b' ', label)?);
        let (id, rest) = rest[1..].split_at_checked(function.length())?;
        let mode = u32::from_str_radix(&lossy(mode), 8).ok()?;
        entries.push((name[1..].to_vec(), Entry { mode, id: Oid::from_bytes(id)? }));
        contents = rest;
    }
    // The entries are nearly in order, so this is quicker than inserting each.
    Some(Tree::from_iter(entries))
}

pub(super) fn serialise(tree: &Tree) -> Vec<u8> {
    let mut entries: Vec<_> = tree.iter().collect();
    // Git sorts a folder as if its name ended in a slash.
    entries.sort_by_cached_key(|(name, entry)| {
        if entry.mode == FOLDER_MODE { [name.as_slice(), b"/"].concat() } else { name.to_vec() }
    });
    let mut contents = Vec::new();
    for (name, Entry { mode, id }) in entries {
        contents.extend([format!("{mode:o} ").as_bytes(), name, &[0], id.as_bytes()].concat());
    }
    contents
}

fn in_the_way(path: &RelPath) -> Diagnostic {
    Diagnostic::new(Code::Git, format!("cannot build the commit: {path} is in the way"))
        .help("a file or link of the branch may stand where a folder is needed")
}

/// A `TreeBuilder` collects the trees that a set of edits makes, so that they can be stored at once.
struct TreeBuilder<'r> {
    repository: &'r Repository,
    function: HashFunction,
    made: Vec<Vec<u8>>,
}

impl TreeBuilder<'_> {
    /// Returns the tree `base`, which is at `folder`, with edits whose paths start there.
    fn edit(
        &mut self,
        base: Option<Oid>,
        folder: &RelPath,
        edits: Vec<(&str, Option<Entry>)>,
    ) -> Result<Tree> {
        let mut tree = base.map(|id| self.repository.tree(id)).transpose()?.unwrap_or_default();
        let mut inner: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        let mut written = Vec::new();
        // Deletions go first, since a file may give way to a folder of its name, and a folder to a file.
        for (path, entry) in edits {
            match (path.split_once('/'), entry) {
                (Some((name, rest)), _) => inner.entry(name).or_default().push((rest, entry)),
                (None, Some(entry)) => written.push((path, entry)),
                (None, None) => drop(tree.remove(path.as_bytes())),
            }
        }
        for (name, edits) in inner {
            let old = tree.remove(name.as_bytes());
            if old.is_some_and(|old| old.mode != FOLDER_MODE) {
                return Err(in_the_way(&folder.join(name)));
            }
            let edited = self.edit(old.map(|old| old.id), &folder.join(name), edits)?;
            if !edited.is_empty() {
                tree.insert(name.into(), Entry { mode: FOLDER_MODE, id: self.keep(&edited) });
            }
        }
        for (name, entry) in written {
            if tree.insert(name.into(), entry).is_some_and(|old| old.mode == FOLDER_MODE) {
                return Err(in_the_way(&folder.join(name)));
            }
        }
        Ok(tree)
    }

    fn keep(&mut self, tree: &Tree) -> Oid {
        let contents = serialise(tree);
        let id = self.function.id_of(Kind::Tree, &contents);
        self.made.push(contents);
        id
    }
}

impl Repository {
    pub(super) fn tree(&self, id: Oid) -> Result<Tree> {
        let tree = self.read(Kind::Tree, id)?.and_then(|contents| parse(&contents, id.function()));
        self.noted(tree.ok_or_else(|| {
            Diagnostic::new(Code::Git, format!("the tree {id:.10} is damaged or too large"))
                .help("run `git fsck`")
        }))
    }

    /// Returns what the tree `root` holds at each of `paths`. Links are not followed.
    pub(super) fn entries_at(&self, root: Oid, paths: &[RelPath]) -> Result<Vec<Option<Entry>>> {
        let mut read: BTreeMap<Oid, Tree> = BTreeMap::new();
        let mut entries = Vec::new();
        for path in paths {
            let mut found = Some(Entry { mode: FOLDER_MODE, id: root });
            for name in path.parts() {
                let Some(Entry { mode: FOLDER_MODE, id }) = found.take() else { break };
                if let std::collections::btree_map::Entry::Vacant(slot) = read.entry(id) {
                    slot.insert(self.tree(id)?);
                }
                found = read[&id].get(name.as_bytes()).copied();
            }
            entries.push(found);
        }
        Ok(entries)
    }

    /// Stores the tree `base` with `edits` made, together with `blobs`.
    pub(super) fn edit_tree(&self, base: Option<Oid>, edits: &[Edit], blobs: &[&[u8]]) -> Result<Oid> {
        let mut builder =
            TreeBuilder { repository: self, function: self.backend.hash_function()?, made: Vec::new() };
        let edits = edits.iter().map(|(path, entry)| (path.as_str(), *entry)).collect();
        let root = builder.edit(base, &RelPath::default(), edits)?;
        let id = builder.keep(&root);
        let blobs = blobs.iter().map(|blob| (Kind::Blob, *blob));
        let trees = builder.made.iter().map(|tree| (Kind::Tree, tree.as_slice()));
        self.backend.write(&blobs.chain(trees).collect::<Vec<_>>())?;
        Ok(id)
    }

    /// Writes the tree of the commit `base` with `changes` made below `folder`.
    pub fn tree_with(&self, base: Option<Oid>, folder: &RelPath, changes: &ChangeSet) -> Result<Oid> {
        let function = self.backend.hash_function()?;
        let mut blobs: Vec<&[u8]> = Vec::new();
        let mut edits = Vec::new();
        for (path, change) in &changes.0 {
            let blob = change.bytes().map(|bytes| &bytes[..]);
            blobs.extend(blob);
            let entry = blob.map(|blob| Entry { mode: FILE_MODE, id: function.id_of(Kind::Blob, blob) });
            edits.push((folder.join(path), entry));
        }
        let base = base.map(|commit| self.required_commit(commit)).transpose()?;
        self.edit_tree(base.map(|commit| commit.tree), &edits, &blobs)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_map, vec};
    use proptest::prelude::any;
    use proptest::sample::{Index, select};

    use super::*;
    use crate::random::for_all;

    #[test]
    fn a_tree_reads_back_and_one_that_is_cut_short_does_not() {
        let entry = (select(&[FILE_MODE, FOLDER_MODE]), any::<u8>());
        for_all(200, (btree_map(vec(1..=u8::MAX, 1..4), entry, 1..5), any::<Index>()), |(entries, cut)| {
            let entry = |(mode, byte)| Entry { mode, id: Oid::from_bytes(&[byte; 20]).unwrap() };
            let tree: Tree = entries.into_iter().map(|(name, written)| (name, entry(written))).collect();
            let bytes = serialise(&tree);
            assert!(parse(&bytes, HashFunction::Sha1).as_ref() == Some(&tree));
            assert!(parse(&bytes[..cut.index(bytes.len())], HashFunction::Sha1) != Some(tree));
        });
    }
}
