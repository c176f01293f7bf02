//! These tests cover how `-v` and `STACKGEN_LOG` are read. `charts` and `publish` test what they log.

use crate::support::*;

#[test]
fn the_log_leaves_stdout_as_it_is() {
    let fleet = Fleet::example();
    let quiet = fleet.run("render --format json").ok();
    for arguments in ["-v render --format json", "render --format json --verbose", "render -vv --format json"]
    {
        assert_eq!(fleet.run(arguments).ok().stdout, quiet.stdout);
    }
    for setting in ["", "off"] {
        let run = Run::of(fleet.command().args(["render", "--format", "json"]).env("STACKGEN_LOG", setting));
        assert_eq!(run.ok().stderr, quiet.stderr);
    }
}

#[test]
fn a_bad_setting_is_wrong_usage() {
    let cases = [
        ("debgu", "`debgu` is not a level; did you mean `debug`?"),
        ("htp=debug", "`htp` is not a target; did you mean `http`?"),
        ("git=", "`` is not a level"),
        ("1", "off, error, warn, info, debug, trace"),
        ("\x1b[2J", "is not a level"),
    ];
    for (setting, message) in cases {
        let run = Run::of(Fleet::empty().command().arg("schema").env("STACKGEN_LOG", setting));
        run.exits(2).says("STACKGEN_LOG").says(message).never_shows("\x1b");
    }
}

#[test]
fn every_module_that_logs_is_a_target() {
    let fleet = Fleet::copy_of("src");
    let mut targets = Vec::new();
    for (path, bytes) in fleet.files("") {
        if String::from_utf8_lossy(&bytes).contains("tracing::") {
            targets.push(format!("{}=debug", path.split(['/', '.']).next().unwrap()));
        }
    }
    Run::of(fleet.command().args(["completions", "bash"]).env("STACKGEN_LOG", targets.join(","))).ok();
}
