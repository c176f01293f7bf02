//! `import clusters` and `import bridge`.

mod argocd;
mod argocd_files;
mod argocd_owners;
mod bridge_chart;
mod bridge_credentials;
mod bridge_limits;
mod bridge_roots;
mod bridge_sets;
mod drift;
mod flux;
mod flux_hazards;
mod flux_layout;
mod flux_sources;
mod refresh;
mod sources;

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::{Fleet, Run, yaml};

const IMPORT: &str = "import bridge ../old --clusters ../secrets.yaml";

/// An empty folder, with a repository and the clusters' Secrets beside it.
fn beside(fixture: &str) -> Fleet {
    let (fleet, fixtures) =
        (Fleet::empty(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/testsuite/import/fixtures"));
    let folder = fixtures.join(fixture);
    for entry in
        walkdir::WalkDir::new(&folder).into_iter().flatten().filter(|entry| entry.file_type().is_file())
    {
        let path = entry.path().strip_prefix(&folder).unwrap().display();
        fleet.write(&format!("../old/{path}"), fs::read(entry.path()).unwrap());
    }
    fleet.write("../secrets.yaml", fs::read(fixtures.join("secrets.yaml")).unwrap());
    fleet
}

fn imported(fleet: Fleet) -> Fleet {
    fleet.run(IMPORT).ok();
    fleet.run("validate").ok();
    fleet
}

fn layer(fleet: &Fleet, path: &str) -> Value {
    yaml(&fleet.read(path))
}

fn addons(fleet: &Fleet, cluster: &str) -> Vec<String> {
    fleet.elements(cluster).iter().map(|element| element["addon"].as_str().unwrap().to_owned()).collect()
}

fn source(fleet: &Fleet, cluster: &str, addon: &str) -> Value {
    fleet.source(cluster, addon)
}

/// Writes `text` beside the fleet, and imports it.
fn import_clusters(fleet: &Fleet, text: &str, flags: &str) -> Run {
    fleet.write("../input", text);
    fleet.run(&format!("import clusters ../input {flags}"))
}

/// `labels` and `annotations` are the insides of flow maps.
fn secret(name: &str, labels: &str, annotations: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Secret\nmetadata:\n  name: cluster-secret\n  \
         labels: {{argocd.argoproj.io/secret-type: cluster, {labels}}}\n  annotations: {{{annotations}}}\n\
         stringData: {{name: \"{name}\", server: \"https://{name}.invalid\"}}\n"
    )
}
