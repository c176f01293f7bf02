//! This module has strategies for layers that use most of the keys, written in YAML's flow style.
//!
//! Where a layer names a file, its text holds that file's contents between two `FILE` marks.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

pub const FILE: char = '§';

const SCALARS: &[&str] = &[
    "1.30",
    "'1.30'",
    "yes",
    "'yes'",
    "off",
    "012",
    "0x1F",
    "1e3",
    "1_000",
    "9007199254740993",
    "2024-01-01",
    "!!str 1.10",
    "null",
    "~",
    "''",
    "0",
    "false",
    "files/a",
    "\"two\\n lines\\n\"",
    "'{{ .Release.Name }}'",
    "'${{ cluster.name }}'",
    "'${{ addon.namespace }}'",
    "'${{ optional cluster.facts.f }}'",
    "'$${{ literal }}'",
];
const CONDITIONS: &[&str] = &[
    "{}",
    "{labels: {size: big}}",
    "{not: {labels: {size: big}}}",
    "{environment: prod}",
    "{environment: dev}",
    "{facts: {f: '*'}}",
    "{kubernetes: 1.30}",
    "{labels: {enable_one: 'true'}}",
];
type Yaml = BoxedStrategy<String>;

pub fn one_of(choices: &[&str]) -> Yaml {
    select(Vec::from_iter(choices.iter().map(|choice| (*choice).to_owned()))).boxed()
}

/// Puts the parts in place of each `%`.
fn filled(template: &str, parts: Vec<Yaml>) -> Yaml {
    let template = template.to_owned();
    let fill = move |parts: Vec<String>| {
        let parts = parts.iter().map(String::as_str).chain([""]);
        template.split('%').zip(parts).flat_map(<[&str; 2]>::from).collect()
    };
    parts.prop_map(fill).boxed()
}

/// The key has one of these spellings.
fn entry(spellings: &[&str], value: Yaml) -> Yaml {
    filled("%: %", vec![one_of(spellings), value])
}

/// Joins the entries in any order, each once in `odds`.
fn some_of(odds: u8, entries: Vec<Yaml>) -> Yaml {
    let chosen = entries.into_iter().map(|entry| option::weighted(1.0 / f64::from(odds), entry));
    let join = |entries: Vec<Option<String>>| Vec::from_iter(entries.into_iter().flatten()).join(", ");
    Vec::from_iter(chosen).prop_shuffle().prop_map(join).boxed()
}

fn map(odds: u8, entries: Vec<Yaml>) -> Yaml {
    filled("{%}", vec![some_of(odds, entries)])
}

fn list(item: Yaml) -> Yaml {
    vec(item, 0..3).prop_map(|items| format!("[{}]", items.join(", "))).boxed()
}

fn file(contents: Yaml) -> Yaml {
    filled(&format!("{FILE}%{FILE}"), vec![contents])
}

fn or_null(value: Yaml) -> Yaml {
    prop_oneof![1 => one_of(&["null"]), 5 => value].boxed()
}

fn values(depth: u8) -> Yaml {
    let scalar = one_of(SCALARS);
    let named = filled("{name: %, %: %}", vec![one_of(&["p", "q"]), one_of(&["v", "w"]), scalar.clone()]);
    let items = list(prop_oneof![scalar.clone(), named].boxed());
    let value = if depth == 0 { scalar } else { prop_oneof![scalar, values(depth - 1)].boxed() };
    let mut entries = Vec::from(["a", "b", "1.30"].map(|key| entry(&[key], value.clone())));
    entries.push(entry(&["list", "list+", "list+"], items));
    map(2, entries)
}

fn resource(name: &str) -> Yaml {
    let template = "{apiVersion: example.com/v1, kind: Thing, \
                    metadata: {name: '%-${{ addon.name }}', labels: {v: 1.30}}, spec: %}";
    let spec = values(1).prop_map(|spec| spec.replace('+', "")).boxed();
    let manifest = filled(template, vec![one_of(&[name]), spec]);
    let forms = prop_oneof![
        2 => filled("{file: %}", vec![file(manifest.clone())]),
        1 => filled("{file: %, patch: {spec: %}}", vec![file(manifest.clone()), values(1)]),
        1 => filled("{manifest: %, patch: {spec: %}}", vec![manifest.clone(), values(1)]),
        1 => filled("{manifest: %, phase: pre, namespaces: [a, b]}", vec![manifest]),
    ];
    entry(&[name], or_null(forms.boxed()))
}

fn extra_chart(name: &str) -> Yaml {
    let remote = "repoUrl: https://extra.example.com, version: 1.0.0";
    let chart = one_of(&[remote, remote, "path: charts/a", "path: ../charts/b"]);
    let parts = vec![chart, one_of(&[name]), list(file(values(2))), values(0)];
    entry(
        &[name],
        or_null(filled("{%, releaseName: '%-${{ addon.name }}', valuesFiles: %, values: %}", parts)),
    )
}

fn value_of(addon: &str, key: &str) -> Yaml {
    match key {
        "enabled" => one_of(&["true", "true", "false"]),
        "version" => one_of(&["1.5.0", "3.0.0"]),
        "repoUrl" => one_of(&["https://other.example.com", "oci://other.example.com"]),
        "chart" | "releaseName" => one_of(&["'a-${{ addon.name }}'", "'b-${{ addon.name }}'"]),
        "namespace" => one_of(&["'ns-${{ addon.name }}'", "'${{ addon.name }}-system'"]),
        "path" => one_of(&["charts/a", "../charts/b"]),
        "onRemove" => one_of(&["keep", "delete"]),
        "dependsOn" => one_of(&["[platform]", "null", "[]", if addon == "bare" { "[]" } else { "[bare]" }]),
        "ignoreDifferences" => {
            one_of(&["null", "[{kind: A, jsonPointers: [/a]}]", "[{kind: B, jsonPointers: [/b]}]"])
        }
        "namespaceMetadata" => one_of(&["{labels: {a: 1.30}}", "{labels: {a: null, b: yes}}"]),
        "application" => one_of(&[
            "{spec: {syncPolicy: {syncOptions+: [Replace=true]}}}",
            "{spec: {syncPolicy: {retry: null}}}",
            "{metadata: {labels: {a: b}}}",
        ]),
        "helmRelease" | "kustomization" => one_of(&["{spec: {timeout: 9m}}", "{spec: {timeout: null}}"]),
        "source" => one_of(&["{spec: {interval: 3m}}", "{helm: {skipCrds: true}}"]),
        "values" => values(2),
        "valuesFiles" => list(file(values(2))),
        "resources" => map(2, vec![resource("r"), resource("s")]),
        "extraCharts" => or_null(map(2, vec![extra_chart("x"), extra_chart("z")])),
        _ => unreachable!("{key}"),
    }
}

/// Returns the entries that this addon may have, apart from its variants.
fn entries_of(addon: &str) -> Vec<Yaml> {
    let mut keys = vec!["enabled", "namespace", "onRemove", "namespaceMetadata", "dependsOn"];
    keys.extend(["ignoreDifferences", "resources", "extraCharts", "application", "kustomization"]);
    if addon != "bare" {
        keys.extend(["values", "valuesFiles", "releaseName", "helmRelease"]);
    }
    match addon {
        "one" | "two-b" => keys.extend(["version", "repoUrl", "chart", "source"]),
        "local" => keys.push("path"),
        _ => {}
    }
    keys.into_iter().map(|key| entry(&[key], value_of(addon, key))).collect()
}

/// The first spelling is the addon's own name.
fn addon(spellings: &[&str]) -> Yaml {
    let mut entries = entries_of(spellings[0]);
    let mut variant = filled("{when: %, %}", vec![one_of(CONDITIONS), some_of(4, entries.clone())]);
    if spellings[0] == "one" {
        let by_version = filled("{when: {version: '>=1.5.0'}, values: %}", vec![values(1)]);
        variant = prop_oneof![1 => by_version, 3 => variant].boxed();
    }
    entries.push(entry(&["variants"], list(variant)));
    entry(spellings, map(4, entries))
}

/// Returns a strategy for a layer's entries, without the braces around them.
pub fn layers() -> Yaml {
    let names: [&[&str]; 6] =
        [&["'*'"], &["one", "uno"], &["two-b", "two_b"], &["local"], &["bare"], &["late"]];
    let switch = |key| entry(&[key], one_of(&["'true'", "'false'", "null"]));
    let mut labels = Vec::from(["enable_one", "enable_two_b", "enable_late"].map(switch));
    labels.push(entry(&["size"], one_of(&["big", "null"])));
    let settings = vec![
        entry(
            &["facts"],
            one_of(&["{f: 1.30}", "{f: 012345678901}", "{f: {g: yes}}", "{f: {h: 7}}", "{f: null}"]),
        ),
        filled("mirrors: {'https://charts.example.com': %}", vec![one_of(&["oci://m.example.com", "null"])]),
        entry(&["argocd"], one_of(&["{project: p}", "{ordering: strict}"])),
        entry(
            &["flux"],
            one_of(&[
                "{helmReleaseNamespace: releases}",
                "{decryption: {provider: sops}}",
                "{decryption: null}",
            ]),
        ),
    ];
    filled(
        "labels: %, addons: %, %",
        vec![map(8, labels), map(2, names.map(addon).into()), some_of(5, settings)],
    )
}
