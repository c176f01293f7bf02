//! `--commit`. tests/e2e looks at it with real git.

use git2::Status;

use super::helpers::*;
use crate::support::Fleet;

/// A bump is committed, and waits for promotion.
fn bumped() -> Fleet {
    let fleet = fleet();
    release(&fleet, "2.0.0", 0);
    fleet.write("README.md", "old");
    fleet.commit();
    fleet
}

#[track_caller]
fn refused_without_commit(fleet: &Fleet, code: &str) {
    let before = (head(fleet), uncommitted(fleet));
    refused(fleet, "promote 1.30 --commit", code);
    assert_eq!((head(fleet), uncommitted(fleet)), before);
}

#[test]
fn it_makes_one_commit_that_says_what_moves() {
    let fleet = bumped();
    let parent = head(&fleet);
    let report = fleet.run("promote 1.30 --commit --format json").ok().json();
    assert_eq!(report["commit"], head(&fleet).to_string());
    assert_eq!(fleet.repository().find_commit(head(&fleet)).unwrap().parent_id(0).unwrap(), parent);
    let message = last_message(&fleet);
    assert!(message.starts_with("Promote 1.30-r2 to staging\n\n"), "{message}");
    assert!(message.contains("app 1.0.0 -> 2.0.0"), "{message}");
    assert_eq!(uncommitted(&fleet), []);
}

#[test]
fn rollback_and_stack_commit_too() {
    let fleet = bumped();
    for (command, subject) in [
        ("promote 1.30", "Promote 1.30-r2 to staging"),
        ("rollback 1.30 --env staging", "Roll staging back from 1.30-r2 to 1.30-r1"),
        ("stack set 1.30 app=2.0.1", "Set app to 2.0.1 in the stack of 1.30"),
        ("stack new 1.31", "Start the stack of 1.31"),
    ] {
        fleet.run(&format!("{command} --commit")).ok();
        assert_eq!(last_message(&fleet).lines().next(), Some(subject));
        assert_eq!(uncommitted(&fleet), []);
    }
}

#[test]
fn other_work_stays_staged_edited_or_untracked() {
    let fleet = bumped();
    fleet.write("staged.txt", "");
    fleet.stage();
    fleet.write("README.md", "new");
    fleet.write("untracked.txt", "");
    fleet.write("clusters/prod-1.yaml", cluster("prod", "labels: {a: b}\n"));
    let before = uncommitted(&fleet);
    fleet.run("promote 1.30 --commit").ok();
    assert_eq!(uncommitted(&fleet), before);
    assert!(before.contains(&("staged.txt".to_owned(), Status::INDEX_NEW)));
}

#[test]
fn a_dry_run_and_nothing_to_do_commit_nothing() {
    let fleet = bumped();
    let before = head(&fleet);
    without_writing(&fleet, "promote 1.30 --commit --dry-run").ok();
    nothing_to_do(&fleet, "stack set 1.30 app=2.0.0 --commit");
    assert_eq!(head(&fleet), before);
}

#[test]
fn an_uncommitted_edit_of_a_file_that_it_changes_is_refused() {
    let fleet = bumped();
    fleet.replace("environments/staging.yaml", "stacks:", "# Mine\nstacks:");
    refused_without_commit(&fleet, "uncommitted");
}

#[test]
fn an_edit_that_is_only_staged_is_not_lost() {
    let fleet = bumped();
    fleet.replace("environments/staging.yaml", "stacks:", "# Mine\nstacks:");
    fleet.stage();
    fleet.replace("environments/staging.yaml", "# Mine\n", "");
    refused_without_commit(&fleet, "uncommitted");
}

#[test]
fn an_uncommitted_override_does_not_get_into_the_committed_output() {
    let fleet = bumped();
    fleet.write("defaults.yaml", "addons: {app: {values: {a: 1}}}");
    refused_without_commit(&fleet, "uncommitted");
}

#[test]
fn pins_are_not_committed_without_the_settings_that_moved_them() {
    let first = unpromoted(STAGES, &[]);
    let settings = first.read("stackgen.yaml");
    first.write("stackgen.yaml", crate::support::SETTINGS);
    first.commit();
    first.write("stackgen.yaml", &settings);
    refused(&first, "promote 1.30 --all --commit", "uncommitted").says("`promotion`").says("with the pins");

    let soaking = started(SOAKING, &[]);
    release(&soaking, "2.0.0", 1);
    soaking.commit();
    soaking.write("stackgen.yaml", &settings);
    refused_without_commit(&soaking, "uncommitted");
    // An edit of the stack depends on no such key, and a comment is no change to one.
    soaking.run("stack set 1.30 app=3.0.0 --commit").ok();
    soaking.commit();
    soaking.write("stackgen.yaml", format!("# A comment\n{settings}"));
    soaking.run("promote 1.30 --commit").ok();
}

#[test]
fn an_uncommitted_stack_is_not_frozen() {
    let fleet = bumped();
    fleet.replace(STACK, "2.0.0", "6.6.6");
    refused_without_commit(&fleet, "uncommitted");
}

#[test]
fn ignored_output_is_written_and_not_committed() {
    let fleet = started(STAGES, &[(".gitignore", "rendered/\n")]);
    release(&fleet, "2.0.0", 0);
    fleet.commit();
    fleet.run("promote 1.30 --commit").ok();
    fleet.run("render --check").ok();
    let repository = fleet.repository();
    assert!(repository.head().unwrap().peel_to_tree().unwrap().get_name("rendered").is_none());
}

#[test]
fn a_fleet_in_a_subfolder_is_committed_there() {
    let fleet = fleet();
    let repository = git2::Repository::init(fleet.root.parent().unwrap()).unwrap();
    for (key, value) in [("user.name", "Test"), ("user.email", "test@example.com")] {
        repository.config().unwrap().set_str(key, value).unwrap();
    }
    release(&fleet, "2.0.0", 0);
    fleet.commit();
    fleet.run("promote 1.30 --commit").ok().says("Committed");
    assert_eq!(uncommitted(&fleet), []);
}

#[test]
fn what_keeps_git_from_committing_leaves_the_fleet_as_it_was() {
    for obstacle in ["index.lock", "MERGE_HEAD", "BRANCH.lock"] {
        let fleet = bumped();
        let branch = String::from_utf8_lossy(fleet.repository().head().unwrap().name_bytes()).into_owned();
        let obstacle = format!(".git/{}", obstacle.replace("BRANCH", &branch));
        fleet.write(&obstacle, format!("{}\n", head(&fleet)));
        refused_without_commit(&fleet, "git");
        fleet.remove(&obstacle);
        fleet.run("promote 1.30 --commit").ok().prints("to staging");
    }
}

#[test]
fn it_needs_a_repository_and_an_identity() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 0);
    without_writing(&fleet, "promote 1.30 --commit").exits(1).says("git init");
    fleet.commit();
    fleet.repository().config().unwrap().remove("user.email").unwrap();
    refused(&fleet, "promote 1.30 --commit", "git").says("user.email");
}
