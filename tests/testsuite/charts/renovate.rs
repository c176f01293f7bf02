//! The Renovate preset. tests/e2e runs it with Renovate itself.

use regex_lite::Regex;

use super::*;
use crate::support::yaml;

fn manager() -> Value {
    let preset: Value = serde_json::from_str(include_str!("../../../examples/renovate.json")).unwrap();
    preset["customManagers"][0].clone()
}

#[test]
fn its_pattern_matches_the_editable_stacks_and_no_other_file() {
    let pattern =
        Regex::new(manager()["managerFilePatterns"][0].as_str().unwrap().trim_matches('/')).unwrap();
    let matched =
        |fleet: &Fleet| Vec::from_iter(fleet.files("").into_keys().filter(|path| pattern.is_match(path)));
    let example = Fleet::example();
    assert!(!example.files("stacks/revisions").is_empty());
    assert_eq!(matched(&example), ["stacks/1.29.yaml", "stacks/1.30.yaml", "stacks/base.yaml"]);
    let new = Fleet::empty();
    new.run("init --kubernetes 1.33").ok();
    assert_eq!(matched(&new), ["stacks/1.33.yaml"]);
}

#[test]
fn it_knows_the_repository_and_aliases_of_every_built_in_addon() {
    let query = manager()["matchStrings"][0].as_str().unwrap().to_owned();
    for (name, addon) in yaml(include_str!("../../../stacks/base.yaml"))["addons"].as_object().unwrap() {
        assert_eq!(addon["chart"], **name);
        let aliases = addon["aliases"].as_array().into_iter().flatten();
        let entries = aliases.map(|alias| (alias.as_str().unwrap(), name.as_str()));
        for (key, value) in entries.chain([(name.as_str(), addon["repoUrl"].as_str().unwrap())]) {
            assert!(query.contains(&format!("'{key}': '{value}'")), "examples/renovate.json lacks {key}");
        }
    }
}
