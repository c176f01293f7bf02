//! Broken files: each gives an error with a place, and never a panic or a secret.

use super::helpers::*;
use crate::support::{Fleet, yaml};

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

#[test]
fn random_damage_never_panics() {
    let scraps = [
        "é", "${{", "}}", "{{", "*a", "&a ", "<<: ", "\t", "\r", "- ", "null", "[", "{", "\"", "|", "? ",
        "+", ": ", "\n",
    ];
    let fleet = Fleet::example();
    let files: Vec<String> = paths(&fleet, "").into_iter().filter(|path| path.ends_with(".yaml")).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..60 {
        let path = rng.choice(&files).unwrap();
        let original = fleet.read(path);
        let mut damaged = original.clone();
        let (at, _) = rng.choice(original.char_indices().collect::<Vec<_>>()).unwrap();
        damaged.insert_str(at, rng.choice(scraps).unwrap());
        fleet.write(path, &damaged);
        let run = fleet.run("render");
        let is_explained = run.code == Some(1) && run.stderr.contains("error[");
        assert!(run.code == Some(0) || is_explained, "{path}:\n{damaged}\n{}", run.stderr);
        fleet.write(path, original);
    }
}
