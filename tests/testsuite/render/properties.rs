//! These tests render random values and random clusters.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::helpers::*;
use crate::support::for_all;

/// Joined at random into text that YAML readers and templates could mistake for something else.
const SCRAPS: &[&str] = &[
    "on",
    "No",
    "y",
    "null",
    "~",
    "true",
    "0",
    "1",
    "012",
    "1.30",
    "e3",
    "0x",
    "0o",
    "_",
    "2024-01-01",
    "12:30",
    ".inf",
    "-",
    "+",
    ".",
    ":",
    ": ",
    " #",
    "#",
    "- ",
    "? ",
    "---",
    "...",
    "<<",
    "=",
    "*",
    "&",
    "!",
    "|",
    ">",
    "%",
    "@",
    "`",
    "'",
    "\"",
    "\\",
    ",",
    "[",
    "]",
    "{",
    "}",
    "{{ $labels.x }}",
    "${VAR}",
    " ",
    "  ",
    "\t",
    "\n",
    "\n\n",
    "\r",
    "\0",
    "\u{1b}",
    "\u{7f}",
    "\u{85}",
    "\u{a0}",
    "\u{2028}",
    "\u{feff}",
    "é",
    "🙂",
    "word",
];

fn texts() -> impl Strategy<Value = String> {
    vec(select(SCRAPS), 0..5).prop_map(|scraps| scraps.concat())
}

fn maps(values: BoxedStrategy<Value>, sizes: std::ops::Range<usize>) -> BoxedStrategy<Value> {
    // A key that ends in `+` appends.
    let keys = texts().prop_map(|key| key.trim_end_matches('+').to_owned());
    vec((keys, values), sizes).prop_map(Value::from_iter).boxed()
}

fn trees(depth: usize) -> BoxedStrategy<Value> {
    let scalars = prop_oneof![
        1 => any::<bool>().prop_map(Value::from),
        1 => (-(1_i64 << 53)..1 << 53).prop_map(Value::from),
        1 => any::<i16>().prop_map(|whole| json!(f64::from(whole) + 0.25)),
        5 => texts().prop_map(Value::from),
    ];
    if depth == 0 {
        return scalars.boxed();
    }
    let inner = trees(depth - 1);
    prop_oneof![4 => scalars, 1 => vec(inner.clone(), 0..4).prop_map(Value::from), 1 => maps(inner, 0..4)]
        .boxed()
}

/// JSON, with the escapes that make it YAML as well.
fn as_yaml(value: &Value) -> String {
    let escape = |c: char| match c {
        '\u{7f}'..='\u{ffff}' => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    value.to_string().chars().map(escape).collect()
}

#[test]
fn any_value_survives_being_written_and_read_again() {
    for_all(40, (maps(trees(3), 1..120), any::<bool>()), |(mut expected, has_null)| {
        // Flux takes values inline, or from a ConfigMap if they hold a null.
        if has_null {
            expected["dropped"] = Value::Null;
        }
        let fleet = fleet(&app("valuesFiles: [../values.yaml]"), &[("values.yaml", &as_yaml(&expected))]);
        assert_eq!(values(&fleet), expected);

        let emitted = text(&application(&fleet)["sources"][0]["helm"]["values"]);
        fleet.write("values.yaml", &emitted);
        assert_eq!(application(&fleet)["sources"][0]["helm"]["values"], emitted);
    });
}

fn cluster_files() -> impl Strategy<Value = String> {
    let place = (select(&["1.30", "1.31"]), select(&["dev", "prod"]), select(&ENGINES));
    let data = (any::<[bool; 2]>(), any::<u16>(), select(&["a", "b"]), maps(trees(2), 1..8));
    (place, data).prop_map(|((minor, environment, engine), (labels, note, namespace, shared))| {
        as_yaml(&json!({
            "kubernetesVersion": minor,
            "environment": environment,
            "engine": engine,
            "labels": {"gpu": labels[0], "enable_cert_manager": labels[1]},
            "facts": {"note": note},
            "addons": {"app": {"namespace": namespace, "values": {"shared": shared}}},
        }))
    })
}

#[test]
fn editing_one_cluster_leaves_every_other_clusters_bytes_alone() {
    for_all(3, vec((0..6_usize, option::weighted(0.8, cluster_files())), 1..30), edit_clusters);
}

/// Each edit names a cluster by its number, and writes its file or removes it.
fn edit_clusters(edits: Vec<(usize, Option<String>)>) {
    let stack = format!("extends: builtin\n{STACK}");
    let fleet = fleet(
        "",
        &[
            ("stacks/1.30.yaml", &stack),
            ("stacks/1.31.yaml", &stack),
            (
                "defaults.yaml",
                &app("values: {shared: {note: '${{ optional cluster.facts.note }}'}, list: [a]}"),
            ),
            ("environments/dev.yaml", &app("values: {list+: [dev]}")),
            ("environments/prod.yaml", &app(&format!("resources: {{cm: {{manifest: {CONFIG_MAP}}}}}"))),
            ("profiles/gpu.yaml", "when: {labels: {gpu: true}}\naddons: {app: {values: {list+: [gpu]}}}"),
        ],
    );
    fleet.run("render --write").ok();
    for (number, file) in edits {
        let name = format!("k{number}");
        let others = || {
            let mut files = fleet.files("rendered");
            files.retain(|path, _| !path.starts_with(&format!("{name}/")));
            files
        };
        let before = others();
        let path = format!("clusters/{name}.yaml");
        match file {
            Some(file) => fleet.write(&path, file),
            None if fleet.root.join(&path).exists() => fleet.remove(&path),
            None => continue,
        }
        fleet.run("render --write --allow-destructive").ok();
        assert!(others() == before, "an edit of {name} changed another cluster");
    }

    // The bytes do not depend on the way there either.
    let evolved = fleet.files("rendered");
    std::fs::remove_dir_all(fleet.root.join("rendered")).unwrap();
    fleet.run("render --write").ok();
    assert!(fleet.files("rendered") == evolved);
}
