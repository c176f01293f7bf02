//! Whichever key changes a cluster's output, `diff` names that cluster.

use std::collections::BTreeMap;

use serde_json::json;

use super::*;
use crate::support::{documents, yaml};

const UNFILED: &str = "[Secrets";

/// By cluster. `None` for a fleet with errors.
fn output(fleet: &Fleet) -> Option<BTreeMap<String, String>> {
    let run = Some(fleet.run("render --all-files")).filter(|run| run.code == Some(0))?;
    let mut output: BTreeMap<String, String> = BTreeMap::new();
    for file in run.stdout.split("---\n# Source: ").skip(1) {
        let owner = file.split_once("/stackgen/").unwrap().0.rsplit('/').next().unwrap();
        if owner.starts_with("_hub-") && file.contains("kind: ApplicationSet") {
            let sets = documents(file.split_once('\n').unwrap().1);
            let generators = sets.iter().filter_map(|set| set["spec"]["generators"].as_array()).flatten();
            output
                .entry(UNFILED.to_owned())
                .or_default()
                .extend(generators.filter_map(|generator| generator.get("merge")).map(Value::to_string));
        } else {
            let owner = if owner.starts_with("_hub-") { UNFILED } else { owner };
            output.entry(owner.to_owned()).or_default().push_str(file);
        }
    }
    Some(output)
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
    let files: Vec<_> = files.map(|(path, text)| (path, yaml(text))).collect();
    let fleet = Fleet::empty();
    // All in one style, so that only the edit changes a file.
    files.iter().for_each(|(path, file)| fleet.write(path, file.to_string()));
    fleet.run("validate").ok();
    fleet.commit();
    let (before, mut effective, mut missed) = (output(&fleet).unwrap(), Vec::new(), Vec::new());
    for (path, file) in &files {
        for pointer in pointers(file, "") {
            let after = edits(file, &pointer).into_iter().find_map(|edited| {
                fleet.write(path, edited.to_string());
                output(&fleet)
            });
            let Some(after) = after.filter(|after| *after != before) else { continue };
            let report = fleet.run("diff --format json").ok().json();
            let is_listed =
                |name: &str| list(&report["clusters"]).iter().any(|listed| text(listed).starts_with(name));
            let changed =
                before.keys().chain(after.keys()).filter(|name| before.get(*name) != after.get(*name));
            missed.extend(
                changed.filter(|name| !is_listed(name)).map(|name| format!("{path} {pointer} on {name}")),
            );
            effective.push(pointer);
        }
        fleet.write(path, file.to_string());
    }
    assert_eq!(missed, NONE);
    effective
}

#[track_caller]
fn assert_among(effective: &[String], pointers: &[&str]) {
    for pointer in pointers {
        assert!(effective.iter().any(|own| own == pointer), "{pointer} changed no output");
    }
}

#[test]
fn under_argocd() {
    let effective = assert_all_shown(&[("ordering: strict", "ordering: eventual")]);
    assert_among(
        &effective,
        &["/argocd/layout", "/connection/exec/env/ZONE", "/connection/aws/profile", "/facts/type_code"],
    );
}

#[test]
fn under_flux() {
    let effective = assert_all_shown(&[
        ("engine: argocd", "engine: flux"),
        ("kubeConfig: null", "kubeConfig: {secretRef: {name: '${{ cluster.name }}'}}"),
    ]);
    assert_among(&effective, &["/flux/kubeConfig/secretRef/key", "/flux/sourceName"]);
}

#[test]
fn for_clusters_without_a_file() {
    let effective = assert_all_shown(&[
        ("ordering: strict", "ordering: eventual"),
        ("layout: perCluster", "layout: perAddon"),
    ]);
    assert_among(&effective, &["/addons/web/aliases/0", "/addons/web/namespace"]);
}
