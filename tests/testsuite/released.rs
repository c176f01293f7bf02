//! What a released stackgen wrote must open, whole, in this one.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Fleet, documents, yaml};

const FIXTURE: &str = "tests/fixtures/released-94fbbcf";
pub const PUBLISHED_COMMIT: &str = include_str!("../fixtures/released-94fbbcf/published-commit.txt");

pub fn released_fleet() -> Fleet {
    Fleet::copy_of(&format!("{FIXTURE}/fleet"))
}

/// Reads what Helm is given for each release, and the names of the objects that own it, from the output.
fn releases(fleet: &Fleet) -> BTreeMap<String, Value> {
    let mut releases = BTreeMap::new();
    for (path, bytes) in fleet.files("rendered") {
        let text = String::from_utf8(bytes).unwrap();
        let cluster = path.split('/').next().unwrap();
        if path.ends_with("applicationset.yaml") {
            for set in documents(&text) {
                releases.extend(argocd_releases(&set));
            }
        } else if path.ends_with("release.yaml") {
            let (name, release) = flux_release(fleet, &documents(&text));
            releases.insert(format!("{cluster}/{name}"), release);
        }
    }
    releases
}

fn argocd_releases(set: &Value) -> Vec<(String, Value)> {
    let elements = set["spec"]["generators"][0]["list"]["elements"].as_array().unwrap();
    let release = |element: &Value| {
        let element = element.get("values").unwrap_or(element);
        let spec = &element["patch"]["spec"];
        let source = &spec["sources"][0];
        let release = json!({
            "set": set["metadata"]["name"],
            "source": [source["repoURL"], source["chart"], source["path"], source["targetRevision"]],
            "releaseName": source["helm"]["releaseName"],
            "destination": [element["namespace"], spec["destination"]],
            "values": yaml(source["helm"]["values"].as_str().unwrap_or("{}")),
        });
        (element["name"].as_str().unwrap().to_owned(), release)
    };
    elements.iter().map(release).collect()
}

fn flux_release(fleet: &Fleet, objects: &[Value]) -> (String, Value) {
    let of_kind = |kind: &str| objects.iter().find(|object| object["kind"] == kind);
    let helm_release = of_kind("HelmRelease").unwrap();
    let spec = &helm_release["spec"];
    let values = match of_kind("ConfigMap") {
        Some(config_map) => yaml(config_map["data"]["values.yaml"].as_str().unwrap()),
        None => spec["values"].clone(),
    };
    let chart = spec["chart"]["spec"]["chart"].as_str().unwrap_or_default();
    // Flux takes a local chart's version from its folder, and has always got other build metadata with it.
    let version = match chart.strip_prefix("./") {
        Some(folder) => {
            let metadata = yaml(&fleet.read(&format!("{folder}/Chart.yaml")));
            json!(metadata["version"].as_str().unwrap().split('+').next())
        }
        None => spec["chart"]["spec"]["version"].clone(),
    };
    let release = json!({
        "source": [chart, version],
        "releaseName": spec["releaseName"],
        "namespaces": [helm_release["metadata"]["namespace"], spec["targetNamespace"], spec["storageNamespace"]],
        "values": values,
    });
    (helm_release["metadata"]["name"].as_str().unwrap().to_owned(), release)
}

#[test]
fn it_validates_and_renders_the_same_releases() {
    let fleet = released_fleet();
    let before = releases(&fleet);
    assert_eq!(before.len(), 8);
    assert_eq!(
        before["prod-flux/web"]["values"],
        json!({"limits": {"cpu": null}, "region": "eu-west-1", "replicas": 5})
    );

    fleet.run("validate --strict").ok();
    assert_eq!(fleet.run("render --write --format json").ok().json()["destructive"], json!([]));
    assert_eq!(releases(&fleet), before);

    std::fs::remove_dir_all(fleet.root.join("rendered")).unwrap();
    fleet.run("render --write").ok();
    assert_eq!(releases(&fleet), before);
}

#[test]
fn its_output_markers_still_guard_against_a_reinstall() {
    let fleet = released_fleet();
    fleet.write("defaults.yaml", fleet.read("defaults.yaml") + "addons: {web: {namespace: other}}\n");
    let refusal = fleet.run("render --write").fails("destructive");
    refusal.says("4 clusters: dev-1, prod-1, prod-flux and 1 more").says("on discovered clusters");
}

#[test]
fn its_revisions_and_promotion_log_are_read() {
    let fleet = released_fleet();
    fleet.run("promote 1.33 --revision 1.33-r2 --dry-run").fails("gate-rolled-back");
    fleet.run("rollback 1.33 --cluster prod-1 --dry-run").ok().prints("from 1.33-r3 to 1.33-r1");

    // The editable stack must freeze to the revision that it froze to then.
    let promotion = fleet.run("promote 1.33 --dry-run --format json").ok().json();
    assert_eq!((&promotion["stack"], &promotion["frozen"]), (&json!("1.33-r3"), &json!(false)));

    fleet.replace("stacks/revisions/1.33-r1/stack.yaml", "1.0.0", "1.2.0");
    fleet.run("validate").fails("revision-edited");
}

#[test]
fn its_chart_lock_still_checks_values() {
    let fleet = released_fleet();
    fleet.replace("environments/prod.yaml", "replicas: 2", "replicas: many");
    fleet.run("validate").fails("chart-schema");
}

#[test]
fn its_import_record_still_tells_imported_keys_from_edited_ones() {
    let fleet = released_fleet();
    let secret = include_str!("../fixtures/released-94fbbcf/cluster-secret.yaml");
    fleet.write("secret.yaml", secret.replace("us-east-1", "us-west-2"));
    fleet.run("import clusters secret.yaml --dry-run").ok().prints("prod-1: set facts.region");

    fleet.replace("clusters/prod-1.yaml", "us-east-1", "ap-south-1");
    fleet.write("secret.yaml", secret);
    fleet.run("import clusters secret.yaml").ok();
    assert!(fleet.read("clusters/prod-1.yaml").contains("ap-south-1"));
}

#[test]
fn its_cnoe_package_is_still_its_own() {
    let fleet = released_fleet();
    fleet.replace("stacks/1.33.yaml", "version: 1.2.0", "version: 1.0.0");
    fleet.run("bootstrap --cluster dev-1 --cnoe").ok().prints("update web.yaml");
}
