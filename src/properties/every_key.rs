//! These tests show that, whichever key changes a cluster's output, `diff` names that cluster.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::diagnostic::Report;
use crate::diff::{Purpose, Shortcut, fleets_by_shortcut};
use crate::evaluate::Evaluator;
use crate::evaluate::selection::Selection;
use crate::fleet::Fleet;
use crate::fleet::in_memory::InMemory;
use crate::render::OutputFile;
use crate::report::diff::json::DiffJson;
use crate::text::lossy;

const EVERY_KEY: &str = include_str!("../../tests/testsuite/check/every_key.txt");
/// The name under which `diff` lists a class of discovered clusters starts like this.
const DISCOVERED: &str = "[Secrets";

/// Returns each cluster's output as one text, or `None` for a fleet with errors.
fn output(fleet: &Fleet<'_>) -> Option<BTreeMap<String, String>> {
    let evaluator = Evaluator::beside_sources(fleet);
    let evaluation =
        evaluator.evaluate(&Selection::everything(), &mut Report::default(), |output, _| output.files)?;
    let mut output: BTreeMap<String, String> = BTreeMap::new();
    for evaluated in evaluation.outputs {
        let header = &evaluated.marker.header;
        let is_hub = header.cluster.starts_with("_hub-");
        let shown = output.entry(if is_hub { DISCOVERED } else { &header.cluster }.to_owned()).or_default();
        for OutputFile { path, bytes, .. } in &evaluated.product {
            let text = lossy(bytes);
            if is_hub && text.contains("kind: ApplicationSet") {
                shown.extend(generators_of_discovered_clusters(&text));
            } else if !path.as_str().starts_with('.') {
                shown.push_str(&format!("# {}/{path}\n{text}", header.directory));
            }
        }
    }
    output.retain(|_, shown| !shown.is_empty());
    Some(output)
}

fn generators_of_discovered_clusters(sets: &str) -> Vec<String> {
    let sets = serde_yaml::Deserializer::from_str(sets).map(|set| Value::deserialize(set).unwrap());
    let generators = sets.filter_map(|set| set["spec"]["generators"].as_array().cloned()).flatten();
    generators.filter_map(|generator| generator.get("merge").map(Value::to_string)).collect()
}

fn open(files: &InMemory) -> Option<Fleet<'_>> {
    let mut report = Report::default();
    Fleet::open(files, &mut report).filter(|_| !report.has_errors())
}

/// Returns the clusters that `diff --format json` lists.
fn listed(old: &Fleet<'_>, new: &Fleet<'_>) -> Vec<String> {
    let mut report = Report::default();
    let diff = fleets_by_shortcut(Purpose::Review, old, new, &Shortcut::default(), &mut report);
    assert!(!report.has_errors(), "{report:?}");
    Vec::deserialize(&json!(DiffJson::new(&diff))["clusters"]).unwrap()
}

fn pointers(value: &Value, at: &str) -> Vec<String> {
    let of_map = value.as_object().into_iter().flatten().map(|(key, value)| (key.replace('/', "~1"), value));
    let of_list = value.as_array().into_iter().flatten().enumerate().map(|(at, item)| (at.to_string(), item));
    let inner = of_map.chain(of_list).flat_map(|(key, value)| pointers(value, &format!("{at}/{key}")));
    inner.chain((!at.is_empty()).then(|| at.to_owned())).collect()
}

/// The file with another value at `pointer`, and then with none.
fn edits(file: &Value, pointer: &str) -> Vec<Value> {
    let other = match file.pointer(pointer).unwrap() {
        Value::Bool(flag) => Some(json!(!flag)),
        Value::Number(number) => Some(json!(number.as_i64().unwrap() + 1)),
        Value::String(text) if text == "perCluster" => Some(json!("perAddon")),
        // An output folder keeps its cluster's name at the end.
        Value::String(text) if text.ends_with("}}") => Some(json!(format!("x{text}"))),
        Value::String(text) => Some(json!(format!("{text}x"))),
        _ => None,
    };
    let changed = other.map(|other| {
        let mut file = file.clone();
        *file.pointer_mut(pointer).unwrap() = other;
        file
    });
    let (mut without, (parent, key)) = (file.clone(), pointer.rsplit_once('/').unwrap());
    match without.pointer_mut(parent).unwrap() {
        Value::Array(items) => drop(items.remove(key.parse().unwrap())),
        map => map.as_object_mut().unwrap().retain(|own, _| *own != key.replace("~1", "/")),
    }
    changed.into_iter().chain([without]).collect()
}

/// Returns the keys that changed the output.
fn assert_all_shown(replacements: &[(&str, &str)]) -> Vec<String> {
    let quoted = EVERY_KEY.replace("kubernetesVersion: 1.30", "kubernetesVersion: '1.30'");
    let written = replacements.iter().fold(quoted, |written, (from, to)| {
        assert!(written.contains(from), "{from}");
        written.replace(from, to)
    });
    let files = written.split("==> ").filter_map(|file| file.split_once('\n'));
    let files: Vec<(&str, Value)> =
        files.map(|(path, text)| (path, serde_yaml::from_str(text).unwrap())).collect();
    // All are in one style, so that only the edit changes a file.
    let original =
        files.iter().fold(InMemory::default(), |all, (path, file)| all.with(path, file.to_string()));
    let old = open(&original).unwrap();
    let before = output(&old).unwrap();
    let (mut effective, mut missed) = (Vec::new(), Vec::new());
    for (path, file) in &files {
        for pointer in pointers(file, "") {
            for edited in edits(file, &pointer) {
                let edited = original.clone().with(path, edited.to_string());
                let Some(new) = open(&edited) else { continue };
                let Some(after) = output(&new) else { continue };
                if after != before {
                    let listed = listed(&old, &new);
                    for name in before.keys().chain(after.keys()) {
                        let is_listed = listed.iter().any(|listed| listed.starts_with(name));
                        if before.get(name) != after.get(name) && !is_listed {
                            missed.push(format!("{path} {pointer} on {name}"));
                        }
                    }
                    effective.push(pointer);
                }
                break;
            }
        }
    }
    assert_eq!(missed, [""; 0]);
    effective
}

#[track_caller]
fn assert_among(effective: &[String], pointers: &[&str]) {
    for pointer in pointers {
        assert!(effective.iter().any(|own| own == pointer), "{pointer} changed no output");
    }
}

#[test]
#[ignore = "it is slow, so only CI runs it"]
fn under_argocd() {
    let effective = assert_all_shown(&[("ordering: strict", "ordering: eventual")]);
    assert_among(
        &effective,
        &["/argocd/layout", "/connection/exec/env/ZONE", "/connection/aws/profile", "/facts/type_code"],
    );
}

#[test]
#[ignore = "it is slow, so only CI runs it"]
fn under_flux() {
    let effective = assert_all_shown(&[
        ("engine: argocd", "engine: flux"),
        ("kubeConfig: null", "kubeConfig: {secretRef: {name: '${{ cluster.name }}'}}"),
    ]);
    assert_among(&effective, &["/flux/kubeConfig/secretRef/key", "/flux/sourceName"]);
}

#[test]
#[ignore = "it is slow, so only CI runs it"]
fn for_clusters_without_a_file() {
    let effective = assert_all_shown(&[
        ("ordering: strict", "ordering: eventual"),
        ("layout: perCluster", "layout: perAddon"),
    ]);
    assert_among(&effective, &["/addons/web/aliases/0", "/addons/web/namespace"]);
}
