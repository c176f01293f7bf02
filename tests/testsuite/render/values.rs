//! How Helm values merge, and what their scalars mean.

use serde_json::json;

use super::helpers::*;
use crate::support::{Fleet, yaml};

fn layered(base: &str, over: &str) -> Fleet {
    fleet(&app_values(over), &[("defaults.yaml", &app_values(base))])
}

#[test]
fn layers_merge_as_helm_merges_files() {
    let cases = [
        ("a: {b: 1, c: 2}", "a: {c: 3, d: 4}", "a: {b: 1, c: 3, d: 4}"),
        ("a: [1, 2]", "a: [3]", "a: [3]"),
        ("a: [{name: x, v: 1}]", "a: [{name: x}]", "a: [{name: x}]"),
        ("{a: true, b: 1, c: x, d: [1]}", "{a: false, b: 0, c: '', d: []}", "{a: false, b: 0, c: '', d: []}"),
        ("a: {b: 1}", "a: {}", "a: {b: 1}"),
        ("a: 1", "a: {}", "a: {}"),
        ("a: {b: 1}", "a: text", "a: text"),
        ("a: {b: 1}", "a: null", "a: null"),
        ("a: {b: 1}", "a:", "a: null"),
        ("a: null", "a: {b: 1}", "a: {b: 1}"),
        ("a: 1", "limits: {cpu: ~}", "{a: 1, limits: {cpu: null}}"),
        ("a: 1", "# nothing", "a: 1"),
    ];
    for (base, over, expected) in cases {
        assert_eq!(values(&layered(base, over)), yaml(expected), "{base} under {over}");
    }
}

#[test]
fn a_plus_appends_and_merges_items_by_name() {
    let cases = [
        ("a: [1]", "a+: [2, 1]", "a: [1, 2, 1]"),
        ("x: {a: [1]}", "x: {a+: []}", "x: {a: [1]}"),
        ("a: [1]", "{a+: [3], a: [2]}", "a: [2, 3]"),
        (
            "env: [{name: A, value: a, keep: 1}, {name: B}]",
            "env+: [{name: C}, {name: A, value: z}]",
            "env: [{name: A, value: z, keep: 1}, {name: B}, {name: C}]",
        ),
        ("c: [{name: x, args: [a]}]", "c+: [{name: x, args+: [b]}]", "c: [{name: x, args: [a, b]}]"),
        ("a: 1", "c++: text", "{a: 1, c++: text}"),
    ];
    for (base, over, expected) in cases {
        assert_eq!(values(&layered(base, over)), yaml(expected), "{base} under {over}");
    }
}

#[test]
fn appending_to_nothing_warns_and_to_anything_else_fails() {
    let fleet = layered("a: 1", "args+: [x]");
    fleet.run("render").ok().says("warning[empty-append]");
    assert_eq!(values(&fleet), yaml("{a: 1, args: [x]}"));
    layered("args: text", "args+: [x]").run("render").fails("wrong-type");
    layered("args: [x]", "args+: z").run("render").fails("wrong-type");
}

#[test]
fn files_come_before_the_values_of_their_layer_and_after_earlier_layers() {
    let fleet = fleet(
        &app("values: {d: inline}, valuesFiles: [files/one.yaml, ../shared/two.yaml, files/empty.yaml]"),
        &[
            ("defaults.yaml", &app("values: {a: defaults, b: defaults}")),
            ("clusters/files/one.yaml", "{b: one, c: one}"),
            ("clusters/files/empty.yaml", "# nothing"),
            ("shared/two.yaml", "{c: two, d: two, e: '${{ cluster.name }}'}"),
        ],
    );
    assert_eq!(values(&fleet), yaml("{a: defaults, b: one, c: two, d: inline, e: c}"));
}

#[test]
fn a_values_file_must_be_a_map_inside_the_repository() {
    all_fail(
        &[("list.yaml", "[1]"), ("../outside.yaml", "a: 1")],
        &[
            (&app("valuesFiles: [absent.yaml]"), "missing-file"),
            (&app("valuesFiles: [../list.yaml]"), "wrong-type"),
            (&app("valuesFiles: [../../outside.yaml]"), "path-escape"),
            (&app("valuesFiles: [/values.yaml]"), "path-escape"),
        ],
    );
}

#[test]
fn unquoted_scalars_mean_what_helm_reads_and_warn_where_that_loses_something() {
    let cases = [
        ("1.30", json!(1.3), true),
        ("012345678901", json!(12345678901_u64), true),
        ("123e4", json!(1230000), true),
        ("no", json!(false), true),
        ("on", json!(true), true),
        ("0x1F", json!(31), true),
        ("1_000", json!(1000), false),
        ("2024_01_02", json!(20240102), true),
        ("9007199254740993", json!(9007199254740993_u64), true),
        ("0644", json!(420), false),
        ("1.5", json!(1.5), false),
        ("True", json!(true), false),
        ("1.2.3", json!("1.2.3"), false),
        ("2024-01-01", json!("2024-01-01"), false),
        ("'1.30'", json!("1.30"), false),
        ("!!str 012", json!("012"), false),
    ];
    for (written, expected, warns) in cases {
        let fleet = fleet(&app_values(&format!("v: {written}")), &[]);
        assert_eq!(values(&fleet)["v"], expected, "{written}");
        assert_eq!(fleet.run("render").stderr.contains("warning[lossy-scalar]"), warns, "{written}");
    }
}

#[test]
fn the_warning_shows_the_quoted_form_and_a_comment_silences_it() {
    fleet(&app_values("tag: 1.30"), &[]).run("render").ok().says("write \"1.30\"");
    let silenced = app_values("tag: 1.30  # stackgen: allow lossy-scalar");
    fleet(&silenced, &[]).run("render").ok().never_shows("warning");
}

#[test]
fn output_quotes_what_any_yaml_reader_could_take_for_something_else() {
    let texts = [
        "on",
        "Off",
        "y",
        "NO",
        "null",
        "~",
        "",
        "true",
        "1.30",
        "012345678901",
        "0o17",
        "1e3",
        "1_000",
        "12:30:45",
        "2024-01-01",
        ".inf",
        "=",
        "<<",
    ];
    let block: String = texts.iter().map(|text| format!("'{text}': '{text}'\n")).collect();
    let printed = text(&application(&fleet(&app_values(&block), &[]))["sources"][0]["helm"]["values"]);
    assert_eq!(printed, block.replace('\'', "\""));
}

#[test]
fn keys_stay_as_written() {
    let fleet = fleet(&app_values("1.30: a\non: b\n012: c"), &[]);
    assert_eq!(values(&fleet), json!({"1.30": "a", "on": "b", "012": "c"}));
}

#[test]
fn anchors_merge_keys_and_block_text_survive() {
    let block = "base: &base {a: 1, b: 1}\nown:\n  <<: *base\n  b: 2\ntext: |\n  one\n\n    two\nfolded: >-\n  a\n  b";
    assert_eq!(
        values(&fleet(&app_values(block), &[])),
        json!({"base": {"a": 1, "b": 1}, "own": {"a": 1, "b": 2}, "text": "one\n\n  two\n", "folded": "a b"})
    );
}

#[test]
fn what_helm_could_not_use_is_refused() {
    all_fail(
        &[],
        &[
            (&app_values("a: .inf"), "invalid-value"),
            (&app_values("a: ENC[AES256_GCM,data:abc,type:str]"), "sops"),
            (&app("values: [a]"), "wrong-type"),
        ],
    );
}
