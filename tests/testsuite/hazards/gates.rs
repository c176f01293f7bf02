//! The hazard gate, and the two ways past it. tests/testsuite/publish has those of `publish`.

use super::*;

const FORCED: &str = "stacks/history/forced/hazards.jsonl";

/// Prod runs the first revision, and the editable stack changes the Deployment's selector.
fn promoting(checks: &str) -> Fleet {
    let fleet = fleet(&format!("promotion: [dev, prod]\nchecks: {{{checks}}}"), &[deployment("a")]);
    fleet.run("promote 1.30 --all").ok();
    set_objects(&fleet, &[deployment("b")]);
    fleet.commit();
    fleet
}

#[test]
fn the_setting_or_the_flag_refuses_a_new_hazard_and_changes_nothing() {
    for (checks, flag) in [("objects: true", ""), ("", "--objects")] {
        let fleet = promoting(checks);
        let before = fleet.files("");
        refused(fleet.run(&format!("promote 1.30 --commit {flag}")), "immutable-field").says("checks.accept");
        let report = fleet.run(&format!("promote 1.30 --format json {flag}")).exits(1).json();
        assert_eq!(report["diff"]["hazards"][0]["clusters"], json!(["prod-1", "prod-2"]));
        assert_eq!(report["written"], false);
        assert_eq!(fleet.files(""), before);
    }
    promoting("").run("promote 1.30").ok().never_shows("hazard");
}

#[test]
fn a_damaged_chart_lock_neither_stops_a_rollback_nor_opens_its_gate() {
    let fleet = promoting("objects: true");
    fleet.run("promote 1.30 --force --commit").ok();
    fleet.write("stackgen.lock", "=======\n");
    let rollback = "rollback 1.30 --env prod";
    refused(fleet.run(rollback), "immutable-field").never_shows("format-version");
    fleet.run(&format!("{rollback} --force")).ok();
}

#[test]
fn an_accepted_hazard_passes_and_is_still_shown() {
    let accepting = |entry: &str| {
        promoting(&format!("objects: true, accept: [{{{entry}, reason: it is deleted by hand}}]"))
            .run("promote 1.30")
    };
    accepting("code: immutable-field, addon: app").ok().prints("accepted: it is deleted by hand");
    accepting("code: immutable-field, addon: app, object: Deployment app/web").ok();
    for other in [
        "code: data-loss, addon: app",
        "code: immutable-field, addon: other",
        "code: immutable-field, addon: app, version: 1.0.0",
        "code: immutable-field, addon: app, object: Deployment app/other",
    ] {
        refused(accepting(other), "immutable-field");
    }
}

#[test]
fn an_acceptance_needs_a_known_code_and_a_reason() {
    let validate =
        |entry: &str| fleet(&format!("checks:\n  accept:\n    - {{{entry}}}"), &[]).run("validate");
    validate("code: immutable-field, addon: app")
        .fails("missing-key")
        .says("no `reason`")
        .says("stackgen.yaml:5");
    validate("code: immutable-field, addon: app, reason: ' '").fails("missing-key");
    validate("code: immutable-field, addon: app, reason: ...").fails("missing-key");
    validate("code: immutable, addon: app, reason: x").fails("invalid-value").says("immutable-field");
}

#[test]
fn force_goes_on_the_record_and_passes_that_change_alone() {
    let fleet = promoting("objects: true");
    fleet.run("promote 1.30 --force --commit").ok().prints("Passed with --force");
    let repository = fleet.repository();
    let commit = repository.head().unwrap().peel_to_commit().unwrap();
    let message = String::from_utf8_lossy(commit.message_bytes());
    assert!(message.contains("- immutable-field: app, Deployment app/web, spec.selector"), "{message}");
    assert!(commit.tree().unwrap().get_path(FORCED.as_ref()).is_ok());
    fleet.run("validate --strict").ok();

    let report = fleet.run("diff --objects --refuse-hazards --format json HEAD~1").ok().json();
    assert_eq!(report["acceptedHazards"][0]["forced"], true);

    refused(fleet.run("rollback 1.30 --env prod"), "immutable-field");
    fleet.run("rollback 1.30 --env prod --force").ok();
    assert_eq!(fleet.read(FORCED).lines().count(), 2);
    assert_no_hazard(&diff(&fleet));
}

#[test]
fn a_damaged_record_is_an_error_with_its_line() {
    let fleet = promoting("objects: true");
    fleet.write(FORCED, "\n<<<<<<< HEAD\n");
    for command in ["promote 1.30", "validate"] {
        fleet.run(command).fails("format-version").says("hazards.jsonl:2");
    }
}

#[test]
fn an_upgrade_is_checked_against_the_next_minor() {
    let schema = json!({
        "apiVersion": "flowcontrol.apiserver.k8s.io/v1beta3", "kind": "FlowSchema", "metadata": {"name": "app"},
        "spec": {"priorityLevelConfiguration": {"name": "exempt"}},
    });
    let fleet = fleet("promotion: [dev, prod]\nchecks: {objects: true}", &[schema]);
    for minor in ["1.31", "1.32"] {
        fleet.write(&format!("stacks/{minor}.yaml"), fleet.read(STACK));
    }
    fleet.run("promote 1.30 --all").ok();
    fleet.run("promote 1.31 --upgrade").ok();
    refused(fleet.run("promote 1.32 --upgrade"), "unserved-api").says("Kubernetes 1.32 does not serve");
}

#[test]
fn the_hook_runs_no_helm() {
    let fleet = fleet("checks: {objects: true}", &[]);
    set_addons(&fleet, json!({"app": {"repoUrl": "https://charts.invalid", "version": "1.0.0"}}));
    fleet.stage();
    Run::of(fleet.command().args(["validate", "--staged"]).env("PATH", "")).ok();
}

#[test]
fn a_hotfix_passes_the_gate_too_and_the_log_shows_its_force() {
    let fleet = promoting("objects: true");
    refused(fleet.run("hotfix --addon app --env prod"), "immutable-field");
    fleet.run("hotfix --addon app --env prod --force --commit").ok();
    fleet.run("log prod-1").ok().prints("passed with --force: the hazard gate: immutable-field in app");
}
