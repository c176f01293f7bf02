//! A rollback names exactly the hotfixes that it takes away, and `--revision` is refused for those.

use super::helpers::*;
use crate::support::Fleet;

/// Returns a stack in which `app` has this version and this value, and `other` has 1.0.0.
fn stack_with(version: &str, value: &str) -> String {
    let url = "repoUrl: https://charts.example.com";
    format!(
        "addons: {{app: {{{url}, version: {version}, values: {{a: {value}}}}}, other: {{{url}, version: 1.0.0}}}}\n"
    )
}

/// Returns a fleet whose prod runs `app` 1.0.0 with the value `old`, as 1.30-r1.
fn fleet() -> Fleet {
    let fleet = unpromoted("[dev, prod]", &[(STACK, &stack_with("1.0.0", "old"))]);
    fleet.remove("clusters/staging-1.yaml");
    run_all(&fleet, &["promote 1.30 --all", "render --write"]);
    fleet
}

#[track_caller]
fn run_all(fleet: &Fleet, commands: &[&str]) {
    for command in commands {
        fleet.run(command).ok();
    }
}

/// Returns a fleet whose prod has got the value `new` by a hotfix of all of `app`, as 1.30-r2.
fn with_a_fixed_value() -> Fleet {
    let fleet = fleet();
    fleet.write(STACK, stack_with("1.0.0", "new"));
    fleet.run("hotfix --addon app --env prod").ok();
    fleet
}

/// `undone` is the end of the title after "undoing the", and is empty if no hotfix goes.
#[track_caller]
fn assert_undoes(fleet: &Fleet, flags: &str, undone: &str) {
    let command = format!("rollback 1.30 {flags} --dry-run");
    let run = if flags.contains("--revision") && !undone.is_empty() {
        refused(fleet, &command, "gate-hotfix")
    } else {
        fleet.run(&command).ok()
    };
    let title = run.stdout.lines().next().unwrap();
    assert_eq!(title.split_once(", undoing the ").map_or("", |(_, named)| named), undone, "{flags}");
}

#[test]
fn each_kind_of_rollback_names_its_own() {
    let fleet = fleet();
    fleet.run("hotfix app=1.0.1 --env prod").ok();
    release(&fleet, "2.0.0", 1);
    fleet.run("hotfix other=1.0.2 --env prod").ok();
    for (flags, undone) in [
        ("", "hotfix other 1.0.2"),
        ("--addon other", "hotfix other 1.0.2"),
        ("--addon app", ""),
        ("--addon app --revision 1.30-r2", ""),
        ("--addon app --revision 1.30-r1", "hotfix app 1.0.1"),
        ("--revision 1.30-r1", "hotfixes app 1.0.1, other 1.0.2"),
    ] {
        assert_undoes(&fleet, &format!("--env prod {flags}"), undone);
    }
}

#[test]
fn a_fixed_value_stays_in_what_later_hotfixes_make_of_it() {
    let fleet = with_a_fixed_value();
    fleet.run("hotfix app=1.0.1 --env prod").ok();
    release(&fleet, "2.0.0", 1);
    for flags in ["", "--addon app", "--revision 1.30-r3"] {
        assert_undoes(&fleet, &format!("--env prod {flags}"), "");
    }
}

#[test]
fn a_fixed_value_is_missed_whatever_the_editable_stack_holds() {
    let fleet = with_a_fixed_value();
    fleet.write(STACK, stack_with("1.0.0", "old"));
    assert_undoes(&fleet, "--env prod --revision 1.30-r1", "hotfix app");
    fleet.write(STACK, stack_with("2.0.0", "new"));
    run_all(&fleet, &["hotfix app=1.0.1 other=1.0.1 --env prod", "rollback 1.30 --env prod --addon other"]);
    assert_undoes(&fleet, "--env prod --revision 1.30-r1", "hotfixes app, app 1.0.1");
}

#[test]
fn a_hotfix_is_missed_after_its_clusters_have_moved_ahead() {
    let fleet = fleet();
    fleet.run("hotfix app=1.0.1 --env prod").ok();
    fleet.write("stacks/1.31.yaml", stack_with("2.0.0", "old"));
    run_all(&fleet, &["promote 1.31 --ahead", "promote 1.31 --ahead"]);
    assert_undoes(&fleet, "--env prod --revision 1.30-r1", "hotfix app 1.0.1");
}

#[test]
fn a_clusters_own_hotfix_is_missed_after_its_environment_has_caught_up() {
    let fleet = fleet();
    run_all(&fleet, &["hotfix app=1.0.1 --cluster prod-1", "promote 1.30"]);
    assert_undoes(&fleet, "--env prod", "");
    assert_undoes(&fleet, "--env prod --addon app", "hotfix app 1.0.1");
    assert_undoes(&fleet, "--env prod --revision 1.30-r1", "hotfix app 1.0.1");
}

#[test]
fn a_hotfix_is_named_once() {
    let fleet = fleet();
    run_all(&fleet, &["hotfix app=1.0.1 --cluster prod-1", "hotfix app=1.0.1 other=1.0.1 --env prod"]);
    assert_undoes(&fleet, "--env prod --revision 1.30-r1", "hotfixes app 1.0.1, other 1.0.1");
    fleet.run("rollback 1.30 --env prod --addon other").ok();
    assert_undoes(&fleet, "--cluster prod-2", "hotfix app 1.0.1");
}
