//! `validate`, `schema`, the hook, `explain`, `diff` and `status`.

mod codes;
mod diff;
mod diff_formats;
mod diff_revisions;
mod doubtful_secrets;
mod engine_versions;
mod explain;
mod false_alarms;
mod formats;
mod hook;
mod hostile_text;
mod ineffective;
mod limits;
mod many_problems;
mod masking;
mod mistakes;
mod one_verdict;
mod pages;
mod reach;
mod recall;
mod recall_random;
mod repo_urls;
mod rules;
mod saved_files;
mod schemas;
mod secrets;
mod silencing;
mod sparse_checkout;
mod staged;
mod status;
mod warnings;

use serde_json::Value;

use crate::support::{Fleet, SETTINGS};

const EVERY_KEY: &str = include_str!("every_key.txt");

const DEFAULTS: &str = "defaults.yaml";
const STACK: &str = "stacks/1.30.yaml";
const PROD: &str = "environments/prod.yaml";
const PROD_1: &str = "clusters/prod-1.yaml";
const PROD_2: &str = "clusters/prod-2.yaml";

const IN_PROD: &str = "kubernetesVersion: \"1.30\"\nenvironment: prod\n";
const ADDONS: &str = "\
addons:
  web:
    repoUrl: https://charts.example.com
    version: 1.2.3
  cache:
    enabled: false
    repoUrl: https://charts.example.com
    version: 2.0.0
";

const NONE: [&str; 0] = [];

/// Two clusters that run `web` and could run `cache`, and then these files.
fn fleet(files: &[(&str, &str)]) -> Fleet {
    let base = [(STACK, ADDONS), (PROD, ""), (PROD_1, IN_PROD), (PROD_2, IN_PROD)];
    Fleet::new(&[&base, files].concat())
}

/// test-1 runs `web` 1.3.0 from the editable stack, and prod runs 1.2.3 from a revision.
fn promoted(files: &[(&str, &str)]) -> Fleet {
    let (settings, stack) = (format!("{SETTINGS}promotion: [test, prod]"), ADDONS.replace("1.2.3", "1.3.0"));
    let base = [
        ("stackgen.yaml", settings.as_str()),
        (STACK, &stack),
        ("stacks/revisions/1.30-r1/stack.yaml", ADDONS),
        (PROD, "stacks: {\"1.30\": 1.30-r1}"),
        ("clusters/test-1.yaml", "kubernetesVersion: \"1.30\"\nenvironment: test"),
    ];
    fleet(&[&base, files].concat())
}

fn committed(files: &[(&str, &str)]) -> Fleet {
    let fleet = fleet(files);
    fleet.commit();
    fleet
}

fn indented(text: &str, width: usize) -> String {
    text.lines().map(|line| format!("{:width$}{line}\n", "")).collect()
}

/// A layer with these keys for `web`, from line 3 on.
fn web(keys: &str) -> String {
    format!("addons:\n  web:\n{}", indented(keys, 4))
}

/// A layer with these values for `web`, from line 4 on.
fn values(values: &str) -> String {
    web(&format!("values:\n{}", indented(values, 2)))
}

/// A cluster in prod, with more keys from line 3 on.
fn in_prod(keys: &str) -> String {
    format!("{IN_PROD}{keys}")
}

#[track_caller]
fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list"))
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

/// `code file:line`, or as much of that as there is.
fn summary(problem: &Value) -> String {
    let file = problem["file"].as_str().map(|file| format!(" {file}")).unwrap_or_default();
    let line = problem["line"].as_u64().map(|line| format!(":{line}")).unwrap_or_default();
    format!("{}{file}{line}", text(&problem["code"]))
}

#[track_caller]
fn problems_of(fleet: &Fleet, command: &str) -> Vec<String> {
    list(&fleet.run(&format!("{command} --format json")).json()["diagnostics"]).iter().map(summary).collect()
}

#[track_caller]
fn problems(fleet: &Fleet) -> Vec<String> {
    problems_of(fleet, "validate")
}

#[track_caller]
fn problems_in_defaults(layer: &str) -> Vec<String> {
    problems(&fleet(&[(DEFAULTS, layer)]))
}
