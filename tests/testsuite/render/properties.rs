//! Seeded property tests.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::helpers::*;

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

fn random_text(rng: &mut Rng) -> String {
    (0..rng.usize(0..5)).map(|_| *rng.choice(SCRAPS).unwrap()).collect()
}

fn random_map(rng: &mut Rng, size: usize, depth: usize) -> Value {
    // A key that ends in `+` appends.
    let entries =
        (0..size).map(|_| (random_text(rng).trim_end_matches('+').to_owned(), random_value(rng, depth)));
    entries.collect::<Map<_, _>>().into()
}

fn random_value(rng: &mut Rng, depth: usize) -> Value {
    let size = rng.usize(0..4);
    match rng.usize(0..if depth == 0 { 8 } else { 12 }) {
        0 => json!(rng.bool()),
        1 => json!(rng.i64(-(1 << 53)..1 << 53)),
        2 => json!(f64::from(rng.i16(..)) + 0.25),
        3..8 => json!(random_text(rng)),
        8..10 => (0..size).map(|_| random_value(rng, depth - 1)).collect(),
        _ => random_map(rng, size, depth - 1),
    }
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
    for seed in 0..40 {
        let mut expected = random_map(&mut Rng::with_seed(seed), 60, 3);
        // Flux takes values inline, or from a ConfigMap if they hold a null.
        if seed % 2 == 0 {
            expected["dropped"] = Value::Null;
        }
        let fleet = fleet(&app("valuesFiles: [../values.yaml]"), &[("values.yaml", &as_yaml(&expected))]);
        assert_eq!(values(&fleet), expected, "seed {seed}");

        let emitted = text(&application(&fleet)["sources"][0]["helm"]["values"]);
        fleet.write("values.yaml", &emitted);
        assert_eq!(application(&fleet)["sources"][0]["helm"]["values"], emitted, "seed {seed}");
    }
}

fn random_cluster(rng: &mut Rng) -> String {
    let cluster = json!({
        "kubernetesVersion": rng.choice(["1.30", "1.31"]),
        "environment": rng.choice(["dev", "prod"]),
        "engine": rng.choice(ENGINES),
        "labels": {"gpu": rng.bool(), "enable_cert_manager": rng.bool()},
        "facts": {"note": rng.u16(..)},
        "addons": {"app": {"namespace": rng.choice(["a", "b"]), "values": {"shared": random_map(rng, 4, 2)}}},
    });
    as_yaml(&cluster)
}

#[test]
fn editing_one_cluster_leaves_every_other_clusters_bytes_alone() {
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
    let mut rng = Rng::with_seed(7);
    fleet.run("render --write").ok();
    for round in 0..40 {
        let name = format!("k{}", rng.usize(0..6));
        let others = || {
            let mut files = fleet.files("rendered");
            files.retain(|path, _| !path.starts_with(&format!("{name}/")));
            files
        };
        let before = others();
        let path = format!("clusters/{name}.yaml");
        if fleet.root.join(&path).exists() && rng.usize(0..5) == 0 {
            fleet.remove(&path);
        } else {
            fleet.write(&path, random_cluster(&mut rng));
        }
        fleet.run("render --write --allow-destructive").ok();
        assert!(others() == before, "round {round} edited {name}, and changed another cluster");
    }

    // The bytes do not depend on the way there either.
    let evolved = fleet.files("rendered");
    std::fs::remove_dir_all(fleet.root.join("rendered")).unwrap();
    fleet.run("render --write").ok();
    assert!(fleet.files("rendered") == evolved);
}
