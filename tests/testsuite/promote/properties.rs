//! Seeded: whatever the stack and the overrides, a cluster renders the same bytes on a revision as on
//! the stack that it was frozen from.

use std::cell::Cell;

use proptest::prelude::{Strategy, any};

use super::helpers::*;
use super::random_layers::{FILE, layers, one_of};
use crate::support::{Fleet, SETTINGS, for_all};

const CASES: u32 = 14;

/// What the first part defines. An override defines `late`, and may give `bare` a chart.
const DEFINITIONS: &str = "\
addons:
  one: {repoUrl: https://charts.example.com, version: 1.0.0, aliases: [uno], dependsOn: [platform]}
  two-b: {repoUrl: oci://registry.example.com, version: 2.0.0, enabled: false}
  local: {path: ../charts/a}
  bare: {resources: {own: {manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: bare}}}}}
";

/// `Sources` holds what differs from one random fleet to the next.
#[derive(Debug)]
struct Sources {
    /// The stack 1.30 extends these.
    parents: String,
    /// These are the stacks `left`, `right` and 1.30, and the cluster `b`.
    layers: [String; 4],
    gives_bare_a_chart: bool,
}

fn sources() -> impl Strategy<Value = Sources> {
    let parents = one_of(&["definitions", "left", "right", "[left, right]", "[right, left]"]);
    (parents, proptest::array::uniform4(layers()), any::<bool>())
        .prop_map(|(parents, layers, gives_bare_a_chart)| Sources { parents, layers, gives_bare_a_chart })
}

/// Writes a layer, and beside it the files whose contents it holds.
fn write_layer(fleet: &Fleet, folder: &str, name: &str, entries: &str) {
    let mut layer = String::new();
    for (at, piece) in entries.split(FILE).enumerate() {
        if at % 2 == 0 {
            layer += piece;
            continue;
        }
        // The count starts anew in each folder, so that files of one name lie in several.
        let path = format!("files/{}.yaml", fleet.files(&format!("{folder}/files")).len());
        fleet.write(&format!("{folder}/{path}"), piece);
        layer += &path;
    }
    fleet.write(&format!("{folder}/{name}.yaml"), format!("{{{layer}}}\n"));
}

/// The clusters `a` and `b` are in prod, which pins the editable stack. Staging has none, so that an error
/// on one cluster does not keep the stack from being frozen.
fn fleet_of(Sources { parents, layers, gives_bare_a_chart }: Sources) -> Fleet {
    let fleet = Fleet::new(&[
        ("stackgen.yaml", &format!("{SETTINGS}promotion: [dev, staging, prod]\n")),
        ("stacks/definitions.yaml", &format!("provides: [platform]\n{DEFINITIONS}")),
        ("environments/prod.yaml", "extends: shared\nstacks: {1.30: 1.30}\n"),
    ]);
    for name in ["a", "b"] {
        fleet.write(
            &format!("charts/{name}/Chart.yaml"),
            format!("apiVersion: v2\nname: {name}\nversion: 0.1.0\n"),
        );
        fleet.write(&format!("charts/{name}/templates/t.yaml"), format!("# {name}\n"));
    }
    let [left, right, stack, own] = layers;
    write_layer(&fleet, "stacks", "left", &format!("extends: definitions, {left}"));
    write_layer(&fleet, "stacks", "right", &format!("extends: definitions, {right}"));
    write_layer(&fleet, "stacks", "1.30", &format!("extends: {parents}, {stack}"));
    let chart = "{repoUrl: https://charts.example.com, version: 4.0.0}";
    let bare = if gives_bare_a_chart { chart } else { "{}" };
    fleet.write("environments/shared.yaml", format!("addons: {{late: {chart}, bare: {bare}}}\n"));
    fleet.write("clusters/a.yaml", cluster("prod", "labels: {size: big}\n"));
    write_layer(&fleet, "clusters", "b", &format!("kubernetesVersion: 1.30, environment: prod, {own}"));
    fleet
}

/// The output of each cluster under each engine, or `None` where that has errors.
fn outputs(fleet: &Fleet) -> Vec<Option<Files>> {
    let mut outputs = Vec::new();
    for engine in ["argocd", "flux"] {
        fleet.write("defaults.yaml", format!("engine: {engine}"));
        for name in ["a", "b"] {
            let run = fleet.run(&format!("render --write --cluster {name}"));
            assert!(matches!(run.code, Some(0 | 1)), "{}", run.stderr);
            outputs.push((run.code == Some(0)).then(|| fleet.files("rendered")));
            let _ = std::fs::remove_dir_all(fleet.root.join("rendered"));
        }
    }
    outputs
}

/// Returns how many outputs it compared.
fn compare(sources: Sources) -> usize {
    let fleet = fleet_of(sources);
    let editable = outputs(&fleet);
    if editable.iter().all(Option::is_none) {
        return 0;
    }
    let run = fleet.run("promote 1.30");
    if run.code != Some(0) {
        assert_ne!(fleet.run("validate").code, Some(0), "a valid stack is refused:\n{}", run.stderr);
        return 0;
    }
    fleet.replace("environments/prod.yaml", "1.30}", "1.30-r1}");
    let sources = fleet.files("stacks");
    for path in sources.keys().filter(|path| !path.starts_with("revisions/")) {
        fleet.remove(&format!("stacks/{path}"));
    }
    let text =
        |files: &Files, path: &str| files.get(path).map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    let story: String =
        sources.keys().map(|path| format!("# {path}\n{}\n", text(&sources, path).unwrap())).collect();
    for (before, after) in editable.iter().zip(outputs(&fleet)) {
        let Some(before) = before else { continue };
        let after = after.unwrap_or_else(|| panic!("{}\n{story}", fleet.run("render").stderr));
        if let Some(path) = differing(before, &after).first() {
            let [before, after] = [before, &after].map(|files| text(files, path).unwrap_or_default());
            panic!(
                "{path} differs\n{}\n{story}",
                similar::TextDiff::from_lines(&before, &after).unified_diff()
            );
        }
    }
    editable.iter().flatten().count()
}

#[test]
fn a_revision_renders_as_the_stack_that_it_froze() {
    let compared = Cell::new(0);
    for_all(CASES, sources(), |sources| compared.set(compared.get() + compare(sources)));
    let compared = compared.get();
    assert!(compared > 2 * CASES as usize, "only {compared} outputs were valid, which shows too little");
}
