//! No report shows a credential.

use super::*;

const SECRET: &str = "hunter2";

const VALUES: [&str; 13] = [
    "password: hunter2",
    "password : hunter2",
    "auth: {apiKey: hunter2, tag: 1.30}",
    "env:\n  - name: DB_PASSWORD\n    value: hunter2",
    "env:\n  - name: \"DB_PASSWORD\"\n    value: hunter2",
    "env:\n  - value: hunter2\n    name: DB_PASSWORD",
    "env:\n  - {name: DB_PASSWORD, value: hunter2}",
    "dsn: postgres://app:hunter2@db/app",
    "args: [--password=hunter2, 1.30]",
    "args: [--token, hunter2]",
    "config: |\n  port: 80\n  password: hunter2",
    "key: |\n  -----BEGIN PRIVATE KEY-----\n  hunter2",
    "extraObjects:\n  - kind: 'Secret'\n    data:\n      a: hunter2",
];

#[test]
fn validate_warns_without_showing_it() {
    for value in VALUES {
        let fleet = fleet(&[(DEFAULTS, &values(value))]);
        for format in ["text", "json", "github", "sarif"] {
            fleet.run(&format!("validate --strict --format {format}")).exits(1).never_shows(SECRET);
        }
    }
}

#[test]
fn nor_does_another_problem_on_its_line() {
    for value in [
        "password: hunter2: x",
        "password: \"hunter2",
        "password: *hunter2",
        "password: !hunter2",
        "password: hunter2\npassword: hunter2",
        "config: |\n  password = hunter2 ${{ cluster.nme }}",
    ] {
        fleet(&[(DEFAULTS, &values(value))]).run("validate").exits(1).never_shows(SECRET);
    }
    fleet(&[(DEFAULTS, &values("password: 012345678"))]).run("validate").ok().never_shows("12345678");
}

#[test]
fn nor_does_a_problem_on_a_line_that_appends_it() {
    for value in [
        "args+: [hunter2, 1.10]",
        "args+: [--password=hunter2, 1.10]",
        "args+: hunter2",
        "args+:\n  - \"hunter2${{\"",
        "passwords+: [hunter2]",
        "token+: hunter2",
    ] {
        let fleet = fleet(&[(DEFAULTS, &values("args: [--token]")), (PROD, &values(value))]);
        fleet.run("validate --strict").exits(1).says("***").never_shows(SECRET);
    }
}

#[test]
fn diff_and_explain_hide_it() {
    for value in VALUES {
        let fleet = committed(&[]);
        fleet.write(DEFAULTS, values(value));
        for command in ["diff", "diff --format markdown", "diff --format json", "explain prod-1 web"] {
            fleet.run(command).ok().prints("web").never_shows(SECRET);
        }
    }
}

#[test]
fn a_changed_credential_is_still_a_change() {
    let fleet = committed(&[(DEFAULTS, &values("password: hunter2"))]);
    fleet.replace(DEFAULTS, SECRET, "hunter3");
    fleet
        .run("diff --exit-code")
        .exits(1)
        .prints("values.password (hidden) -> (hidden)")
        .never_shows("hunter");
}

#[test]
fn explain_hides_what_was_shadowed() {
    let fleet = fleet(&[
        (DEFAULTS, &web("repoUrl: https://me:hunter2@example.com\nvalues: {password: hunter2}")),
        (PROD, &web("repoUrl: https://example.com\nvalues: {password: null}")),
    ]);
    for path in ["password", "repoUrl"] {
        fleet.run(&format!("explain prod-1 web {path}")).ok().prints("shadowed").never_shows(SECRET);
    }
}

#[test]
fn plain_values_for_helm_are_complete() {
    let run = fleet(&[(DEFAULTS, &values("password: hunter2"))]).run("explain prod-1 web --values").ok();
    assert_eq!(run.stdout, "password: hunter2\n");
}

#[test]
fn a_secret_fact_stays_hidden_under_another_key() {
    let fleet = committed(&[]);
    fleet.write(DEFAULTS, values("a: ${{ cluster.facts.db_password }}") + "facts: {db_password: hunter2}");
    for command in ["explain prod-1", "explain prod-1 web", "diff"] {
        fleet.run(command).ok().never_shows(SECRET);
    }
}

#[test]
fn the_argument_of_a_secret_flag_is_not_shown() {
    for list in [
        "[--token, hunter2hunter2]",
        "['--token','hunter2hunter2']",
        "\n        - --token\n        - hunter2hunter2",
    ] {
        let defaults = format!("addons:\n  web:\n    values:\n      args: {list}\n");
        let fleet = fleet(&[("defaults.yaml", &defaults)]);
        fleet.run("validate").says("plain-credential").never_shows("hunter2");
    }
}
