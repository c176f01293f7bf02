//! Broken files: each gives an error with a place, and never a panic or a secret.

use proptest::prelude::any;
use proptest::sample::{Index, select};

use super::helpers::*;
use crate::released::released_fleet;
use crate::support::{Fleet, for_all, yaml};

#[test]
fn an_error_has_a_place_the_text_and_a_way_out() {
    let run = fleet("addons:\n  app:\n    namspace: apps", &[]).run("render").fails("unknown-key");
    run.says("clusters/c.yaml:4:5").says("namspace: apps").says("did you mean `namespace`?");
}

#[test]
fn one_run_reports_every_problem_and_a_shared_one_once() {
    let files = [
        ("defaults.yaml", "lables: {}"),
        ("clusters/d.yaml", "kubernetesVersion: one"),
        ("clusters/e.yaml", &cluster("")),
    ];
    let run = fleet("engine: helm", &files).run("render").says("3 errors");
    assert_eq!(run.stderr.matches("error[unknown-key]").count(), 1);
}

#[test]
fn broken_yaml_is_explained() {
    let aliases: String =
        (1..12).map(|n| format!("  a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9))).collect();
    all_fail(
        &[],
        &[
            ("labels: {a: b", "yaml-syntax"),
            ("labels:\n  a: {{ .name }}", "yaml-syntax"),
            ("labels: !include other.yaml", "yaml-syntax"),
            ("---\nlabels: {}", "yaml-syntax"),
            ("labels:\n\ta: b", "yaml-tab"),
            ("labels: {a: b, a: c}", "duplicate-key"),
            ("<<<<<<< HEAD\nlabels: {}", "conflict-marker"),
            ("labels: {}\0\nengine: flux", "encoding"),
            (&format!("facts: {}{}", "[".repeat(5000), "]".repeat(5000)), "limit"),
            (&format!("facts:\n  a0: &a0 x\n{aliases}"), "limit"),
        ],
    );
}

#[test]
fn a_cluster_needs_a_version_that_has_a_stack() {
    let cases = [
        ("", "missing-key"),
        ("[a]", "wrong-type"),
        ("kubernetesVersion: latest", "invalid-value"),
        ("kubernetesVersion: 1.3", "unknown-layer"),
    ];
    for (text, code) in cases {
        fleet("", &[("clusters/c.yaml", text)]).run("render").fails(code);
    }
}

#[test]
fn the_settings_are_checked() {
    Fleet::empty().run("render").fails("no-fleet");
    Fleet::empty().run("-C absent render").fails("no-fleet").says("there is no folder absent");
    let cases = [
        ("engine: flux", "missing-key"),
        ("apiVersion: stackgen/v2", "format-version"),
        ("apiVersion: stackgen/v1\npromotion: [dev, dev]", "duplicate-key"),
        ("apiVersion: stackgen/v1\ngitops: {branch: main}", "missing-key"),
        ("apiVersion: stackgen/v1\ngitops: {path: .., github: {owner: a, repository: b}}", "path-escape"),
    ];
    for (text, code) in cases {
        fleet("", &[("stackgen.yaml", text)]).run("render").fails(code);
    }
}

#[test]
fn files_saved_on_windows_are_read() {
    let text = format!("\u{feff}{}", app_values("a: |\n  é\n  b").replace('\n', "\r\n"));
    for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let fleet = fleet("", &[]);
        fleet.write("defaults.yaml", bytes);
        assert_eq!(values(&fleet), yaml(r#"a: "é\nb\n""#));
    }
}

#[test]
fn no_message_shows_a_credential() {
    let cases = [
        (app("repoUrl: 'https://user:hunter2@charts.example.com'"), "credential-in-url"),
        (
            "mirrors: {https://charts.example.com: 'https://user:hunter2@example.com'}".into(),
            "credential-in-url",
        ),
        (app_values("password: hunter2: x"), "yaml-syntax"),
        (app("resources: {s: {manifest: {kind: Secret, stringData: {db: hunter2}}}}"), "missing-key"),
        (app_values("apiKey: hunter2\napiKey: hunter2"), "duplicate-key"),
    ];
    for (own, code) in cases {
        fleet(&own, &[]).run("render").fails(code).never_shows("hunter2");
        fleet(&own, &[]).run("render --check --format json").fails(code).never_shows("hunter2");
    }
}

const SCRAPS: [&str; 19] = [
    "é", "${{", "}}", "{{", "*a", "&a ", "<<: ", "\t", "\r", "- ", "null", "[", "{", "\"", "|", "? ", "+",
    ": ", "\n",
];

/// Puts a scrap somewhere into one of the chosen files, after which `command` succeeds or says what is wrong.
fn survives_damage(fleet: &Fleet, is_chosen: fn(&String) -> bool, command: &str, cases: u32) {
    let files: Vec<String> = paths(fleet, "").into_iter().filter(is_chosen).collect();
    for_all(cases, (select(files), any::<Index>(), select(&SCRAPS)), |(path, place, scrap)| {
        let original = fleet.read(&path);
        let (at, _) = *place.get(&Vec::from_iter(original.char_indices()));
        let damaged = [&original[..at], scrap, &original[at..]].concat();
        fleet.write(&path, &damaged);
        let run = std::panic::catch_unwind(|| fleet.run(command));
        // The next case needs the file back, also after a panic.
        fleet.write(&path, original);
        let run = run.unwrap_or_else(|_| panic!("it panics on:\n{damaged}"));
        let is_explained = run.code == Some(1) && run.stderr.contains("error[");
        assert!(run.code == Some(0) || is_explained, "{damaged}\n{}", run.stderr);
    });
}

#[test]
fn random_damage_never_panics() {
    survives_damage(&Fleet::example(), |path| path.ends_with(".yaml"), "render", 60);
}

#[test]
fn random_damage_to_what_stackgen_wrote_never_panics() {
    let is_stored = |path: &String| {
        ["stackgen.lock", "stacks/history/", "revision.json", ".stackgen-output"]
            .iter()
            .any(|part| path.contains(part))
    };
    survives_damage(&released_fleet(), is_stored, "rollback 1.33 --cluster prod-1 --dry-run", 30);
}
