//! Failures and kills: the fleet is as it was, as it should be, or finished by the same command.

use std::fs;
use std::process::Stdio;
use std::time::Instant;

use serde_json::json;

use super::helpers::*;
use crate::support::Fleet;

const SCRATCH: &str = ".stackgen-tmp";
const JOURNAL: &str = ".stackgen-tmp/journal-v1";
const ROUNDS: u32 = 6;
const MAX_ATTEMPTS: u32 = 200;

/// Without the scratch folder, which git ignores and the next command clears.
fn state(fleet: &Fleet) -> Files {
    let mut files = fleet.files("");
    files.retain(|path, _| !path.starts_with(SCRATCH));
    files
}

/// Staging has enough clusters that writing their output takes a while. A bump waits for them.
fn large() -> Fleet {
    let fleet = unpromoted(STAGES, &[]);
    (2..14)
        .for_each(|number| fleet.write(&format!("clusters/staging-{number}.yaml"), cluster("staging", "")));
    fleet.run("promote 1.30 --all").ok();
    fleet.run("render --write").ok();
    release(&fleet, "2.0.0", 0);
    fleet
}

fn copy(files: &Files, is_committed: bool) -> Fleet {
    let fleet = Fleet::empty();
    files.iter().for_each(|(path, bytes)| fleet.write(path, bytes));
    if is_committed {
        fleet.commit();
    }
    fleet
}

/// Runs the command until `is_time` says so, and returns whether it had ended by then.
fn kill_when(fleet: &Fleet, command: &str, mut is_time: impl FnMut() -> bool) -> bool {
    let mut child = fleet.command();
    let mut child =
        child.args(command.split(' ')).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while child.try_wait().unwrap().is_none() && !is_time() {
        std::thread::yield_now();
    }
    child.kill().unwrap();
    child.wait().unwrap().success()
}

/// Kills at moments spread over the time from the scratch folder's creation, or the journal's, to the end.
/// The clock only chooses the moments: any outcome of a race must pass.
fn survives_kills(start: &Fleet, command: &str) {
    let (old, commits) = (state(start), command.contains("--commit"));
    let (whole, mut seen) = (copy(&old, commits), [None, None]);
    assert!(kill_when(&whole, command, || {
        for (path, time) in [SCRATCH, JOURNAL].iter().zip(&mut seen) {
            *time = time.or_else(|| whole.root.join(path).exists().then(Instant::now));
        }
        false
    }));
    let spans = seen.map(|time| time.map(|time| time.elapsed()).unwrap_or_default());
    let new = state(&whole);
    assert!(new != old);

    let mut recoveries = 0;
    for attempt in 0..MAX_ATTEMPTS {
        if attempt >= ROUNDS && recoveries > 0 {
            break;
        }
        // Round 1 kills as soon as the journal shows. It is repeated until a kill has come in time.
        let round = if attempt < ROUNDS { attempt } else { 1 };
        let fleet = copy(&old, commits);
        let parent = commits.then(|| head(&fleet));
        let (sign, span) = if round % 3 == 0 { (SCRATCH, spans[0]) } else { (JOURNAL, spans[1]) };
        let mut since = None;
        kill_when(&fleet, command, || {
            since = since.or_else(|| fleet.root.join(sign).exists().then(Instant::now));
            since.is_some_and(|since| since.elapsed() >= span * round.saturating_sub(1) / (ROUNDS - 1))
        });
        let is_half_done = fleet.root.join(JOURNAL).exists();
        if is_half_done {
            refused(&fleet, "render --check", "interrupted");
        } else {
            assert!([&old, &new].contains(&&state(&fleet)), "round {round} left a mixture, and no journal");
        }
        if is_half_done || state(&fleet) == old {
            remove_locks_of_git(&fleet);
            let run = fleet.run(command).ok();
            assert_eq!(run.stderr.contains("warning[recovered]"), is_half_done, "{}", run.stderr);
            recoveries += u32::from(is_half_done);
            assert!(!fleet.root.join(SCRATCH).exists());
        }
        assert_same(&state(&fleet), &new);
        if let Some(parent) = parent {
            assert_eq!(fleet.repository().find_commit(head(&fleet)).unwrap().parent_id(0).unwrap(), parent);
            // A kill while the scratch folder is removed can leave it without its .gitignore.
            let mut left = uncommitted(&fleet);
            left.retain(|(path, _)| !path.starts_with(SCRATCH));
            assert_eq!(left, [], "round {round}");
        }
    }
    assert!(recoveries > 0, "no kill left a journal, so recovery was not tested");
}

/// As after any killed git command, these are the user's to remove.
fn remove_locks_of_git(fleet: &Fleet) {
    let entries = walkdir::WalkDir::new(fleet.root.join(".git")).into_iter().flatten();
    for lock in entries.filter(|entry| entry.path().extension().is_some_and(|ending| ending == "lock")) {
        fs::remove_file(lock.path()).unwrap();
    }
}

#[test]
fn promote_survives_kills() {
    survives_kills(&large(), "promote 1.30");
}

#[test]
fn promote_with_commit_survives_kills() {
    survives_kills(&large(), "promote 1.30 --commit");
}

#[test]
fn rollback_survives_kills() {
    let fleet = large();
    fleet.run("promote 1.30").ok();
    survives_kills(&fleet, "rollback 1.30 --env staging --commit");
}

#[test]
fn render_survives_kills_while_it_deletes_and_creates() {
    let fleet = large();
    fleet.write("defaults.yaml", "clusterConfigPath: moved/${{ cluster.name }}");
    survives_kills(&fleet, "render --write --allow-destructive");
}

/// Leaves what a kill does once the first `done` files of the change to `new` are in place.
fn interrupt(fleet: &Fleet, new: &Files, done: usize) {
    let (old, mut steps) = (state(fleet), Vec::new());
    fleet.write(&format!("{SCRATCH}/.gitignore"), "*\n");
    for (number, path) in differing(&old, new).into_iter().enumerate() {
        old.get(path).into_iter().for_each(|bytes| fleet.write(&format!("{SCRATCH}/old-{number}"), bytes));
        let place = if number < done { path.to_owned() } else { format!("{SCRATCH}/new-{number}") };
        fleet.write(&place, &new[path]);
        let written = fs::metadata(fleet.root.join(place)).unwrap();
        let stamp = json!({"length": written.len(), "modified": written.modified().unwrap()});
        steps.push(json!({"path": path, "written": stamp}));
    }
    fleet.write(JOURNAL, json!(steps).to_string());
}

/// A fleet's files before and after a promotion to staging.
fn small() -> (Files, Files) {
    let fleet = fleet();
    release(&fleet, "2.0.0", 0);
    let old = state(&fleet);
    fleet.run("promote 1.30").ok();
    (old, state(&fleet))
}

#[test]
fn after_any_number_of_files_the_same_step_is_taken_again_and_not_the_next() {
    let (old, new) = small();
    for done in 0..=differing(&old, &new).len() {
        for flags in ["", "--commit"] {
            let fleet = copy(&old, true);
            interrupt(&fleet, &new, done);
            fleet.run(&format!("promote 1.30 {flags}")).ok().prints("Promote 1.30-r2 to staging");
            assert_same(&fleet.files(""), &new);
        }
    }
}

#[test]
fn a_kill_after_the_commit_leads_to_no_second_one() {
    let (old, new) = small();
    let fleet = copy(&old, true);
    interrupt(&fleet, &new, usize::MAX);
    let commit = fleet.commit();
    fleet.run("promote 1.30 --commit").ok();
    assert_same(&fleet.files(""), &new);
    assert_eq!((head(&fleet), uncommitted(&fleet)), (commit, vec![]));
}

#[test]
fn what_was_committed_before_a_kill_stays_whichever_command_comes_next() {
    let (old, new) = small();
    for command in ["render --write", "stack set 1.30 app=2.0.0", "promote 1.30", "promote 1.30 --to staging"]
    {
        for ignored in ["", "rendered/\n"] {
            let fleet = copy(&old, false);
            fleet.repository();
            fleet.write(".git/info/exclude", ignored);
            fleet.commit();
            interrupt(&fleet, &new, usize::MAX);
            fleet.commit();
            fleet.run(command).ok().says("warning[recovered]").says("stays").never_shows("undone");
            assert_same(&fleet.files(""), &new);
        }
    }
}

#[test]
fn a_committed_promotion_can_be_rolled_back_after_a_kill_and_a_rollback_is_not_made_twice() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 2);
    release(&fleet, "3.0.0", 0);
    let mut files = state(&fleet);
    let rollback = "rollback 1.30 --env staging";
    for (killed, expected) in [("promote 1.30", "2.0.0"), (rollback, "2.0.0")] {
        fleet.run(killed).ok();
        let interrupted = copy(&files, true);
        files = state(&fleet);
        interrupt(&interrupted, &files, usize::MAX);
        interrupted.commit();
        interrupted.run(&format!("{rollback} --commit")).ok().says("warning[recovered]");
        assert_eq!(version(&interrupted, "staging-1"), expected, "after {killed}");
    }
}

#[test]
fn an_undo_is_reported_and_another_commit_does_not_prevent_it() {
    let (old, new) = small();
    let fleet = copy(&old, true);
    let base = head(&fleet);
    fleet.commit();
    interrupt(&fleet, &new, usize::MAX);
    fleet.write(&format!("{SCRATCH}/base"), base.to_string());
    fleet
        .run("render --write")
        .ok()
        .says("warning[recovered]")
        .says("undone")
        .says("environments/staging.yaml");
    assert_same(&fleet.files(""), &old);
}

#[test]
fn a_kill_between_the_index_and_the_commit_is_finished() {
    let (old, new) = small();
    let fleet = copy(&old, true);
    interrupt(&fleet, &new, usize::MAX);
    fleet.stage();
    fleet.run("promote 1.30 --commit").ok().says("Committed");
    assert_same(&fleet.files(""), &new);
    assert_eq!(uncommitted(&fleet), []);
}

#[test]
fn nothing_reports_on_a_half_changed_fleet() {
    let (old, new) = small();
    let fleet = copy(&old, true);
    interrupt(&fleet, &new, 2);
    for command in
        ["render", "render --check", "validate", "status", "diff", "explain dev-1", "promote 1.30 --dry-run"]
    {
        refused(&fleet, command, "interrupted");
    }
    fleet.run("render --write").ok();
    assert_same(&fleet.files(""), &old);
}

#[test]
fn an_edit_made_since_the_kill_is_not_undone() {
    let (old, new) = small();
    let fleet = copy(&old, false);
    interrupt(&fleet, &new, usize::MAX);
    let edited = "# Held by hand\nstacks: {1.30: 1.30-r1}\n";
    fleet.write("environments/staging.yaml", edited);
    fleet.run("render --write").ok();
    assert_eq!(fleet.read("environments/staging.yaml"), edited);
}

#[test]
fn a_write_that_fails_midway_is_undone() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 0);
    fleet.write("stacks/revisions/1.30-r2/revision.json/in-the-way", "");
    without_writing(&fleet, "promote 1.30").exits(1);
}

#[test]
fn two_commands_at_once_take_turns() {
    let fleet = fleet();
    release(&fleet, "2.0.0", 0);
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| fleet.run("promote 1.30 --to staging").ok());
        }
    });
    assert_eq!(fleet.read(LOG).matches("1.30-r2").count(), 1);
    fleet.run("render --check").ok();
}
