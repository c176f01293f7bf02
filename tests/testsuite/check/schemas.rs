//! The JSON Schemas accept what stackgen accepts, and help where it would refuse.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use jsonschema::Validator;

use super::*;
use crate::support::yaml;

fn project(path: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn schemas() -> BTreeMap<String, Value> {
    serde_json::from_str(&Fleet::empty().run("schema").ok().stdout).unwrap()
}

fn validators() -> BTreeMap<String, Validator> {
    schemas().into_iter().map(|(kind, schema)| (kind, jsonschema::validator_for(&schema).unwrap())).collect()
}

fn kind_of(path: &str) -> Option<&str> {
    match path.split_once('/') {
        _ if !path.ends_with(".yaml") => None,
        _ if path == "stackgen.yaml" => Some("settings"),
        _ if path == DEFAULTS => Some("defaults"),
        Some((_, rest)) if rest.starts_with("revisions/") => Some("revision"),
        Some(("files", _)) | None => None,
        Some((folder, _)) => folder.strip_suffix('s'),
    }
}

#[track_caller]
fn assert_accepted(fleet: &Fleet) {
    let validators = validators();
    for path in fleet.files("").keys() {
        let Some(kind) = kind_of(path) else { continue };
        let data = yaml(&fleet.read(path));
        let errors =
            validators[kind].iter_errors(&data).map(|error| format!("{error} at {}", error.instance_path()));
        assert_eq!(errors.collect::<Vec<_>>(), NONE, "{path}");
    }
}

/// Every `properties` entry, however deep.
fn properties(schema: &Value) -> Vec<(&String, &Value)> {
    let own = schema["properties"].as_object().into_iter().flatten();
    let below = schema.as_object().into_iter().flat_map(|map| map.values());
    own.chain(below.chain(schema.as_array().into_iter().flatten()).flat_map(properties)).collect()
}

#[test]
fn the_committed_schemas_have_not_drifted() {
    let committed = fs::read_dir(project("schemas")).unwrap().map(|entry| {
        let path = entry.unwrap().path();
        let schema: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        (path.file_stem().unwrap().to_string_lossy().into_owned(), schema)
    });
    assert!(schemas() == committed.collect(), "schemas/ is stale: run `cargo run -- schema --write schemas`");
}

#[test]
fn every_property_is_described() {
    for (kind, schema) in schemas() {
        for (name, property) in properties(&schema) {
            assert!(property["description"].as_str().is_some_and(|text| !text.is_empty()), "{kind}: {name}");
        }
    }
}

#[test]
fn they_accept_the_example() {
    assert_accepted(&Fleet::example());
}

#[test]
fn they_accept_the_builtin_stacks() {
    let fleet = Fleet::empty();
    for entry in fs::read_dir(project("stacks")).unwrap().flatten() {
        fleet.write(&format!("stacks/{}", entry.file_name().display()), fs::read(entry.path()).unwrap());
    }
    assert_accepted(&fleet);
}

#[test]
fn init_points_each_file_at_a_schema_that_accepts_it() {
    let fleet = Fleet::empty();
    fleet.run("init").ok();
    assert_accepted(&fleet);
    for path in fleet.files("").keys() {
        let Some(kind) = kind_of(path) else { continue };
        let up = if path.contains('/') { ".." } else { "." };
        let comment = format!("# yaml-language-server: $schema={up}/schemas/{kind}.json\n");
        assert!(fleet.read(path).starts_with(&comment), "{path}");
    }
    fleet.run("schema --write").ok().says("up to date");
}

#[test]
fn they_accept_a_valid_fleet_that_uses_every_key() {
    let files: Vec<_> = EVERY_KEY.split("==> ").filter_map(|file| file.split_once('\n')).collect();
    let fleet = Fleet::new(&files);
    fleet.run("validate").ok();
    assert_accepted(&fleet);

    let mut used: BTreeSet<&str> = EVERY_KEY
        .split([' ', '\n', '{'])
        .filter_map(|word| Some(word.strip_suffix(':')?.trim_matches('"')))
        .collect();
    // A fleet has one host.
    for host in [
        "git: {repositoryUrl: \"git@example.com:a/b.git\", username: git, sshKeyAlgorithm: rsa}",
        "fluxConfig: eksa.yaml",
        "github: $HOSTED",
        "gitlab: $HOSTED",
    ] {
        let host_keys = host.replace("$HOSTED", "{owner: a, repository: b}");
        let other =
            Fleet::new(&[("stackgen.yaml", &format!("apiVersion: stackgen/v1\ngitops: {{{host_keys}}}"))]);
        assert_accepted(&other);
        used.extend(host.split([' ', '{']).filter_map(|word| word.strip_suffix(':')));
    }
    for schema in schemas().values() {
        let mut unused = properties(schema);
        unused.retain(|(name, _)| !used.contains(name.as_str()));
        assert!(
            unused.is_empty(),
            "add to every_key.txt: {:?}",
            unused.iter().map(|(name, _)| name).collect::<Vec<_>>()
        );
    }
}

#[test]
fn they_reject_typos_and_misplaced_keys() {
    let validators = validators();
    for (kind, document) in [
        ("settings", "engine: flux"),
        ("settings", "{apiVersion: stackgen/v1, engine: argo}"),
        ("settings", "{apiVersion: stackgen/v1, promotion: [{environment: a, sock: 1h}]}"),
        ("cluster", "kubernetesVerison: \"1.30\""),
        ("cluster", "when: {}"),
        ("cluster", "addons: [web]"),
        ("cluster", "addons: {web: {replicaCount: 2}}"),
        ("cluster", "addons: {web: {enabled: flase}}"),
        ("cluster", "addons: {web: {values: [a]}}"),
        ("defaults", "stacks: {}"),
        ("environment", "argocd: {ordering: sequential}"),
        ("profile", "when: {not: {label: {a: b}}}"),
        ("stack", "addons: {web: {resources: {a: {phase: before}}}}"),
        ("stack", "addons: {web: {variants: [{when: {}, valeus: {}}]}}"),
        ("tenant", "addons: {web: {extraCharts: {a: {namespace: b}}}}"),
    ] {
        assert!(!validators[kind].is_valid(&yaml(document)), "{kind}: {document}");
    }
}

#[test]
fn write_refreshes_its_own_files_and_no_others() {
    let fleet = fleet(&[]);
    fleet.run("schema --write --dry-run").ok().prints("create cluster.json");
    assert!(fleet.files("schemas").is_empty());
    fleet.run("schema --write").ok();
    fleet.replace("schemas/cluster.json", "kubernetesVersion", "old");
    assert_eq!(fleet.run("schema --write").ok().stdout, "update cluster.json\n");
    assert_eq!(fleet.read("schemas/cluster.json"), fleet.run("schema cluster").ok().stdout);

    fleet.write("schemas/stack.json", "{}");
    fleet.run("schema --write").fails("foreign-file");
    assert_eq!(fleet.read("schemas/stack.json"), "{}");
}
