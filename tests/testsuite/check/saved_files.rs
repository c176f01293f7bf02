//! Files as editors and shells save them give the clean file's result, or a message that names the cause.

use serde_json::json;

use super::*;
use crate::support::documents;

type Saving = fn(&str) -> Vec<u8>;

const SAVINGS: [(&str, Saving); 8] = [
    ("BOM", |text| format!("\u{feff}{text}").into()),
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("PowerShell", |text| {
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect()
    }),
    ("UTF-16BE", |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect()),
    ("UTF-16 without BOM", |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
    ("document markers", |text| format!("# A comment.\n---\n{text}...\n").into()),
    ("no last line break", |text| text.trim_end().into()),
    ("JSON with tabs", |text| {
        let document = documents(text).pop().filter(Value::is_object).unwrap_or(json!({}));
        format!("{document:#}").replace("  ", "\t").into()
    }),
];

/// With every kind of file that is read.
fn clean() -> Fleet {
    fleet(&[
        (DEFAULTS, &web("valuesFiles: [files/web.yaml]\nresources: {map: {file: files/map.yaml}}")),
        ("files/web.yaml", "owner: Zoë 😀\nscript: |\n  one\n  two\n"),
        ("files/map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: |\n    é\n"),
    ])
}

#[test]
fn the_output_is_the_same_however_files_are_saved() {
    let expected = clean().run("render").ok().stdout;
    for (name, save) in SAVINGS {
        let fleet = clean();
        fleet.files("").keys().for_each(|path| fleet.write(path, save(&fleet.read(path))));
        assert_eq!(fleet.run("render").ok().stdout, expected, "{name}");
        fleet.stage();
        fleet.run("validate --staged --strict").ok();
    }
}

#[test]
fn places_are_the_same_in_every_encoding() {
    for (name, save) in &SAVINGS[..5] {
        let fleet = fleet(&[]);
        fleet.write(DEFAULTS, save(&values("é😀: 1.30")));
        let problem = &fleet.run("validate --format json").json()["diagnostics"][0];
        assert_eq!((&problem["line"], &problem["column"]), (&json!(4), &json!(11)), "{name}");
    }
}

#[test]
fn yml_and_folders_with_accents_work() {
    let fleet = clean();
    let expected = fleet.run("render").ok().stdout;
    for (from, to) in [
        ("stackgen.yaml", "stackgen.yml"),
        (DEFAULTS, "defaults.yml"),
        (STACK, "stacks/1.30.yml"),
        (PROD_1, "clusters/São Paulo/prod-1.yml"),
    ] {
        fleet.write(to, fleet.read(from));
        fleet.remove(from);
    }
    assert_eq!(fleet.run("render").ok().stdout, expected);
    fleet.commit();
    fleet.run("validate --staged --strict").ok().says("Checked 2 clusters");
    fleet.run("diff --exit-code").ok();
}

#[test]
fn empty_and_comment_only_files_change_nothing() {
    for contents in ["", "\n", "# Nothing yet.", "---\n", "---\n# Nothing yet.\n", "\u{feff}"] {
        let layer = web("valuesFiles: [a.yaml, b.yaml]");
        let fleet = fleet(&[(DEFAULTS, &layer), ("a.yaml", "a: 1"), ("b.yaml", contents), (PROD, contents)]);
        assert_eq!(fleet.values("prod-1", "web"), json!({"a": 1}), "{contents:?}");
    }
}

#[test]
fn keys_below_a_merge_key_override_it() {
    let fleet = fleet(&[(DEFAULTS, &values("a: &small {cpu: 1, memory: 2}\nb:\n  <<: *small\n  cpu: 3"))]);
    assert_eq!(
        fleet.values("prod-1", "web"),
        json!({"a": {"cpu": 1, "memory": 2}, "b": {"cpu": 3, "memory": 2}})
    );
    fleet.run("explain prod-1 web b.memory").ok().prints("defaults.yaml:4");
}

#[test]
fn a_legacy_encoding_is_named_at_its_line() {
    let fleet = fleet(&[]);
    fleet.write(DEFAULTS, b"facts:\n  owner: Zo\xeb\n");
    assert_eq!(problems(&fleet), ["encoding defaults.yaml:2"]);
}

#[test]
fn lines_that_end_in_cr_alone_are_named() {
    fleet(&[(PROD_1, &IN_PROD.replace('\n', "\r"))]).run("validate").fails("encoding").says("CR alone");
}

#[test]
fn a_pasted_no_break_space_is_named() {
    for layer in ["labels: {}\nengine:\u{a0}flux\nfacts: {}\n", &values("a:\n  b:\u{a0}c")] {
        fleet(&[(DEFAULTS, layer)]).run("validate --strict").exits(1).says("no-break space");
    }
}

#[test]
fn a_conflict_inside_a_block_of_text_is_found() {
    let fleet = clean();
    fleet.write("files/web.yaml", "a: |\n  one\n<<<<<<< HEAD\n  two\n=======\n  three\n>>>>>>> topic\n");
    assert_eq!(problems(&fleet), ["conflict-marker files/web.yaml:3"]);
}

#[test]
fn both_extensions_at_once_are_an_error() {
    let fleet = fleet(&[("clusters/prod-1.yml", IN_PROD)]);
    fleet.run("validate").fails("duplicate-key").says("clusters/prod-1.yaml and clusters/prod-1.yml");
}

#[test]
fn a_mistyped_kind_is_named() {
    for kind in ["ConfigMap.", "Config Map", "ＣｏｎｆｉｇＭａｐ"] {
        let fleet = clean();
        fleet.replace("files/map.yaml", "ConfigMap", kind);
        assert_eq!(problems(&fleet), ["invalid-name files/map.yaml:2"]);
    }
}

#[test]
fn blank_lines_in_a_marker_change_nothing() {
    let fleet = clean();
    fleet.run("render --write").ok();
    let before = fleet.files("rendered");
    fleet.replace("rendered/prod-1/stackgen/.stackgen-output", "\n", "\n  \n\n");
    fleet.run("render --write").ok();
    assert_eq!(fleet.files("rendered"), before);
}
