//! The soak gate, on backdated commits.

use super::helpers::*;
use crate::support::Fleet;

/// Staging has just got 1.30-r2, which is not committed yet.
fn in_staging() -> Fleet {
    let fleet = started(SOAKING, &[]);
    fleet.commit_hours_ago(200);
    release(&fleet, "2.0.0", 1);
    fleet
}

#[test]
fn a_revision_waits_in_the_environment_that_it_comes_from() {
    let fleet = in_staging();
    refused(&fleet, "promote 1.30", "gate-soak").says("for 0s");
    fleet.commit_hours_ago(20);
    for flags in ["", "--cluster prod-1", "--to prod --revision 1.30-r2"] {
        refused(&fleet, &format!("promote 1.30 {flags}"), "gate-soak").says("has run in staging for 20h");
    }
}

#[test]
fn later_commits_do_not_restart_the_time() {
    let fleet = in_staging();
    fleet.commit_hours_ago(25);
    fleet.write("README.md", "news");
    fleet.commit_hours_ago(1);
    fleet.run("promote 1.30").ok();
    assert_eq!(versions(&fleet), ["2.0.0"; 4]);
}

#[test]
fn time_counts_only_while_a_cluster_runs_the_revision() {
    let fleet = in_staging();
    fleet.remove("clusters/staging-1.yaml");
    fleet.commit_hours_ago(100);
    fleet.write("clusters/staging-1.yaml", cluster("staging", "stacks: {1.30: 1.30-r1}\n"));
    fleet.commit_hours_ago(50);
    fleet.write("clusters/staging-1.yaml", cluster("staging", ""));
    fleet.commit_hours_ago(3);
    refused(&fleet, "promote 1.30", "gate-soak").says("for 3h");
}

#[test]
fn time_stops_when_the_environment_moves_on() {
    for (replaced, code) in [(90, 1), (70, 0)] {
        let fleet = in_staging();
        fleet.commit_hours_ago(100);
        release(&fleet, "3.0.0", 1);
        fleet.commit_hours_ago(replaced);
        refused_or_not(&fleet, "promote 1.30 --to prod --revision 1.30-r2", code);
    }
}

#[track_caller]
fn refused_or_not(fleet: &Fleet, arguments: &str, code: i32) {
    let run = fleet.run(arguments).exits(code);
    assert_eq!(run.stderr.contains("error[gate-soak]"), code == 1, "{}", run.stderr);
}

#[test]
fn the_first_environment_soaks_the_stack_since_its_last_real_edit() {
    for (edit, code) in [(stack("2.0.0", "") + "# a comment\n", 0), (stack("2.0.0", "values: {a: 1}"), 1)] {
        let fleet = started("[{environment: dev, soak: 4h}, staging, prod]", &[]);
        release(&fleet, "2.0.0", 0);
        fleet.commit_hours_ago(10);
        fleet.write(STACK, edit);
        fleet.commit_hours_ago(1);
        refused_or_not(&fleet, "promote 1.30", code);
    }
}

#[test]
fn a_merged_branch_counts_from_the_merge() {
    let fleet = in_staging();
    let (repository, main) = (fleet.repository(), head(&fleet));
    let [main, branch] = [main, fleet.commit_hours_ago(100)].map(|id| repository.find_commit(id).unwrap());
    let (now, tree) = (repository.signature().unwrap(), branch.tree().unwrap());
    let merge = repository.commit(None, &now, &now, "Merge", &tree, &[&main, &branch]).unwrap();
    repository.set_head_detached(merge).unwrap();
    refused(&fleet, "promote 1.30", "gate-soak");
}

#[test]
fn a_commit_from_the_future_adds_no_time() {
    let fleet = in_staging();
    fleet.commit_hours_ago(1);
    fleet.write("README.md", "news");
    fleet.commit_hours_ago(-100);
    refused(&fleet, "promote 1.30", "gate-soak").says("for 1h");
}

#[test]
fn without_the_whole_history_the_gate_says_why() {
    let fleet = started(SOAKING, &[]);
    release(&fleet, "2.0.0", 1);
    refused(&fleet, "promote 1.30", "gate-soak").says("not in a git repository");
    let commit = fleet.commit_hours_ago(100);
    fleet.write(".git/shallow", format!("{commit}\n"));
    refused(&fleet, "promote 1.30", "gate-soak").says("shallow").says("fetch-depth: 0");
}

#[test]
fn an_upgrade_soaks_too_even_after_all() {
    for start in ["stack set 1.31 app=5.0.0", "promote 1.31 --all"] {
        let fleet = started(SOAKING, &[]);
        fleet.run("stack new 1.31").ok();
        fleet.run(start).ok();
        fleet.commit_hours_ago(200);
        fleet.run("promote 1.31 --upgrade").ok().prints("Upgrade dev");
        fleet.run("promote 1.31 --upgrade").ok().prints("Upgrade staging");
        refused(&fleet, "promote 1.31 --upgrade", "gate-soak");
        fleet.commit_hours_ago(25);
        fleet.run("promote 1.31 --upgrade").ok().prints("Upgrade prod");
    }
}
