//! These tests save files between the moment a command reads and the moment it writes, and damage its journal.

use std::fs;
use std::path::Path;

use super::{Transaction, WorkTree};
use crate::change::{Change, ChangeSet, Editor};
use crate::diagnostic::{Diagnostic, Report, Result, Source};
use crate::fleet::{Files, RelPath};
use crate::random::for_mutated;
use crate::yaml::Node;

fn save(root: &Path, path: &str, text: &str) {
    fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
    fs::write(root.join(path), text).unwrap();
}

/// Plays a command during which `path` is saved. Returns the file that its refusal names, if it refuses.
fn refusal_after_saving(path: &str, text: &str, stages_early: bool) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    for path in ["clusters/source.yaml", "updated.yaml", "deleted.yaml"] {
        save(folder.path(), path, "a: 1\n");
    }
    let tree = WorkTree::create(folder.path(), false).unwrap();
    let transaction = Transaction::begin_unless(false, &tree, &mut Report::default()).unwrap().unwrap();
    for name in ["clusters", "profiles"] {
        tree.walk(&RelPath::new(name), &mut |_| true).unwrap();
    }
    tree.read(&RelPath::new("clusters/source.yaml")).unwrap();
    tree.read(&RelPath::new("deleted.yaml")).unwrap();
    assert!(!tree.is_file(&RelPath::new("defaults.yaml")));
    let mut editor = Editor::new(&tree);
    editor.set(&RelPath::new("updated.yaml"), &["a"], "ours").unwrap();
    editor.changes.create(RelPath::new("created.yaml"), "ours".to_owned());
    editor.changes.create(RelPath::new("new/inner/created.yaml"), "ours".to_owned());
    editor.changes.0.insert(RelPath::new("deleted.yaml"), Change::Delete);
    if stages_early {
        transaction.stage(&editor.changes).unwrap();
    }

    save(folder.path(), path, text);
    let refusal = transaction.apply(&editor.changes, || Ok(())).err()?;
    assert!(refusal.message.contains("changed while this command ran"), "{refusal:?}");
    assert_eq!(fs::read_to_string(folder.path().join(path)).unwrap(), text);
    assert!(!fs::read_to_string(folder.path().join("updated.yaml")).unwrap().contains("ours"));
    assert!(folder.path().join("deleted.yaml").exists());
    assert!(!folder.path().join(".stackgen-tmp").exists());
    refusal.file().map(str::to_owned)
}

#[test]
fn a_file_that_is_saved_meanwhile_stays_and_nothing_is_written() {
    let written = ["updated.yaml", "created.yaml", "new/inner/created.yaml", "deleted.yaml"];
    for path in written.into_iter().chain(["clusters/source.yaml", "clusters/new.yaml", "defaults.yaml"]) {
        for stages_early in [false, true] {
            assert_eq!(refusal_after_saving(path, "a: 2\n", stages_early).as_deref(), Some(path));
        }
    }
    assert!(refusal_after_saving("profiles/new.yaml", "{}", false).is_some());
}

#[test]
fn a_save_that_changes_nothing_that_was_read_is_no_obstacle() {
    for path in ["updated.yaml", "clusters/source.yaml", "clusters/.source.yaml.swp", "output.log"] {
        assert_eq!(refusal_after_saving(path, "a: 1\n", false), None);
    }
}

/// Stages two files in a new folder, lets `meanwhile` act on the fleet, and applies them.
fn create_folder(root: &Path, meanwhile: impl FnOnce(), conclusion: Result<()>) -> Result<()> {
    let tree = WorkTree::create(root, false).unwrap();
    let transaction = Transaction::begin_unless(false, &tree, &mut Report::default()).unwrap().unwrap();
    let mut changes = ChangeSet::default();
    for path in ["new/a/file", "new/b/file"] {
        changes.create(RelPath::new(path), path.to_owned());
    }
    transaction.stage(&changes).unwrap();
    meanwhile();
    transaction.apply(&changes, || conclusion)
}

#[test]
fn a_new_folder_that_someone_else_creates_meanwhile_keeps_their_files_too() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    create_folder(root, || save(root, "new/a/theirs", "new/a/theirs"), Ok(())).unwrap();
    for path in ["new/a/file", "new/b/file", "new/a/theirs"] {
        assert_eq!(fs::read_to_string(root.join(path)).unwrap(), path);
    }
    assert!(!root.join(".stackgen-tmp").exists());
}

#[test]
fn a_new_folder_goes_again_if_the_command_fails() {
    let folder = tempfile::tempdir().unwrap();
    let failure = Diagnostic::io("write", "the commit", "no room");
    assert!(create_folder(folder.path(), || (), Err(failure)).is_err());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn no_draft_of_an_edit_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.yaml"), "# drafted-file\nstacks: {a: b}\n").unwrap();
    let tree = WorkTree::create(folder.path(), false).unwrap();
    let mut editor = Editor::new(&tree);
    let file = RelPath::new("a.yaml");
    for key in ["one", "two", "three"] {
        editor.set(&file, &["stacks", key], "a: b").unwrap();
        editor.set_node(&file, &["lists", key], &Node::from_iter([true])).unwrap();
        editor.remove(&file, &["stacks", key]).unwrap();
    }
    editor.append_line(&file, "# end").unwrap();
    assert!(!editor.changes.is_empty());
    assert_eq!(Source::kept_bytes("drafted-file"), 0);
}

#[test]
fn no_journal_undoes_a_file_that_it_did_not_write() {
    let journal = concat!(
        r#"[{"path":"a","written":null},{"path":"../a","written":null},"#,
        r#"{"path":"a","written":{"length":4,"modified":{"secs_since_epoch":1,"nanos_since_epoch":0}}}]"#,
    );
    let corpus =
        [journal, r#"[{"path":"a","written":null}]"#, r#"[{"path":"./././././././b","written":null}]"#];
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    save(root, "a", "mine");
    save(root, "fleet/a", "mine");
    let tree = WorkTree::create(&root.join("fleet"), false).unwrap();
    for_mutated(200, &corpus, "../|/../|/|\"|null|18446744073709551615|é", &|journal| {
        save(root, "fleet/.stackgen-tmp/journal-v1", journal);
        save(root, "fleet/.stackgen-tmp/old-0", "older");
        drop(Transaction::begin_unless(false, &tree, &mut Report::default()));
        for path in ["a", "fleet/a"] {
            assert_eq!(fs::read_to_string(root.join(path)).unwrap(), "mine", "{path}");
        }
        assert_eq!(fs::read_dir(root).unwrap().count(), 2, "a file was put outside the fleet");
    });
}
