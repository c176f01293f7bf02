//! This module reads and changes the index through the `git` program.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::diagnostic::{Diagnostic, Result};
use crate::git::backend::{Edit, Entry, OptionalEntry};
use crate::git::command::{Git, finish, records, refused, succeed};
use crate::git::oid::{HashFunction, Kind, Oid};
use crate::text::lossy;

/// Another process may hold the index's lock, and is waited for this many times.
const LOCK_TRIES: u32 = 50;
const LOCK_PAUSE: Duration = Duration::from_millis(100);
/// These keep a temporary index in one plain file.
const PLAIN_INDEX: [&str; 4] = ["-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"];

fn on_index(git: &Git, index: Option<&Path>, arguments: &[&str]) -> Command {
    let mut command = git.command(arguments);
    if let Some(index) = index {
        command.env("GIT_INDEX_FILE", index);
    }
    command
}

fn entry(mode: &str, id: &str) -> Option<Entry> {
    Some(Entry { mode: u32::from_str_radix(mode, 8).ok()?, id: id.parse().ok()? })
}

/// Lists the entries of an index whose records are wanted, each with whether it has the skip-worktree bit.
fn list(git: &Git, index: Option<&Path>, is_wanted: fn(&[u8]) -> bool) -> Result<Vec<(String, Entry, bool)>> {
    let action = "read the index";
    let listed = succeed(action, &mut on_index(git, index, &["ls-files", "-z", "-t", "--stage"]), &[])?;
    // Each record is `TAG MODE ID STAGE`, a tab and the path.
    let read = |record: &str| {
        let (fields, path) = record.split_once('\t')?;
        let mut fields = fields.split(' ');
        let is_skipped = fields.next()? == "S";
        Some((path.to_owned(), entry(fields.next()?, fields.next()?)?, is_skipped))
    };
    let wanted = records(&listed).filter(|record| is_wanted(record));
    wanted.map(|record| read(&lossy(record)).ok_or_else(|| refused(action, record))).collect()
}

pub fn optional_entries(git: &Git, index: Option<&Path>) -> Result<Vec<(String, OptionalEntry)>> {
    // Nearly every entry is a plain file that is checked out, and need not be parsed.
    let entries = list(git, index, |record| !record.starts_with(b"H 100"))?.into_iter();
    Ok(entries
        .filter_map(|(path, entry, is_skipped)| Some((path, OptionalEntry::new(entry.mode, is_skipped)?)))
        .collect())
}

/// Compares the index with the empty tree, since `ls-files` cannot leave out what `git add -N` has announced.
pub fn staged(
    git: &Git,
    index: Option<&Path>,
    function: HashFunction,
) -> Result<Option<Vec<(String, Entry)>>> {
    let added = differences(git, index, function.id_of(Kind::Tree, &[]))?;
    Ok(added.map(|added| added.into_iter().filter_map(|(path, entry)| Some((path, entry?))).collect()))
}

/// This is a path with its entry in the index, if it has one.
type Difference = (String, Option<Entry>);

/// Lists the paths at which the index differs from a tree. With conflicts it returns `None`.
pub fn differences(git: &Git, index: Option<&Path>, tree: Oid) -> Result<Option<Vec<Difference>>> {
    let action = "read the index";
    let options = ["--cached", "-z", "--no-abbrev", "--ita-invisible-in-index", "--ignore-submodules=none"];
    let mut command = on_index(git, index, &["diff-index"]);
    let listed = succeed(action, command.args(options).args([&tree.to_string(), "--"]), &[])?;
    let mut records = records(&listed);
    let mut entries = Vec::new();
    // Each file is `:OLD_MODE MODE OLD_ID ID STATUS`, and then its path.
    while let Some((record, path)) = records.next().zip(records.next()) {
        let found = match lossy(record).split(' ').collect::<Vec<_>>()[..] {
            [.., "U"] => return Ok(None),
            [.., "D"] => Some(None),
            [_, mode, _, id, _] => entry(mode, id).map(Some),
            _ => None,
        };
        entries.push((lossy(path).into_owned(), found.ok_or_else(|| refused(action, record))?));
    }
    Ok(Some(entries))
}

/// Returns the input of `update-index --index-info`. Removals go first, since a file may give way to a folder.
fn index_info(edits: &[Edit], function: HashFunction) -> Vec<u8> {
    let mut edits: Vec<&Edit> = edits.iter().collect();
    edits.sort_by_key(|(_, entry)| entry.is_some());
    let mut info = Vec::new();
    for (path, entry) in edits {
        let Entry { mode, id } = entry.unwrap_or(Entry { mode: 0, id: function.null() });
        info.extend(format!("{mode:o} {id}\t{path}\0").bytes());
    }
    info
}

/// Adds the files to a temporary index, so that git's rules for line ends, modes and filters apply.
pub fn store_files(git: &Git, previous: &[Edit], function: HashFunction) -> Result<Vec<Edit>> {
    let folder = tempfile::tempdir().map_err(|error| Diagnostic::io("write", "a temporary folder", error))?;
    let index = folder.path().join("index");
    let update = |options: &[&str], input: &[u8]| {
        let mut command = on_index(git, Some(&index), &PLAIN_INDEX);
        succeed("commit", command.args(["update-index", "-z"]).args(options), input)
    };
    update(&["--index-info"], &index_info(previous, function))?;
    let paths: String = previous.iter().map(|(path, _)| format!("{path}\0")).collect();
    update(&["--add", "--remove", "--replace", "--stdin"], paths.as_bytes())?;
    let stored: HashMap<String, Entry> =
        list(git, Some(&index), |_| true)?.into_iter().map(|(path, entry, _)| (path, entry)).collect();
    Ok(previous.iter().map(|(path, _)| (path.clone(), stored.get(path.as_str()).copied())).collect())
}

/// Git reads the index only once it holds the lock, so nothing that others have staged meanwhile is lost.
pub fn edit(git: &Git, edits: &[Edit], function: HashFunction) -> Result<()> {
    let info = index_info(edits, function);
    let update = || finish("commit", &mut git.command(["update-index", "-z", "--index-info"]), &info);
    let mut output = update()?;
    for _ in 1..LOCK_TRIES {
        if output.status.success() || !lossy(&output.stderr).contains("index.lock") {
            break;
        }
        std::thread::sleep(LOCK_PAUSE);
        output = update()?;
    }
    if !output.status.success() {
        return Err(refused("commit", &output.stderr)
            .help("another git process may hold .git/index.lock: wait for it, and run the command again"));
    }
    // This only notes the files' times, which any later command of git would do as well.
    finish("commit", &mut git.command(["update-index", "-q", "--refresh"]), &[]).map(drop)
}
