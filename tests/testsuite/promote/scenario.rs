//! From a bump through dev, staging, a canary and prod, and back.

use super::helpers::*;
use crate::support::{Fleet, SETTINGS, yaml};

const SOURCES: &[(&str, &str)] = &[
    (STACK, "extends: base\naddons:\n  app:\n    version: 1.0.0\n"),
    (
        "stacks/base.yaml",
        "\
addons:
  app:
    repoUrl: https://charts.example.com
    valuesFiles: [files/app.yaml]
    values: {inline: edition-1}
    variants: [{when: {environment: prod}, valuesFiles: [files/prod.yaml]}]
    resources: {notes: {file: files/notes.yaml}}
  local: {path: charts/local}
",
    ),
    ("stacks/files/app.yaml", "shared: edition-1\n"),
    ("stacks/files/prod.yaml", "prodOnly: edition-1\n"),
    (
        "stacks/files/notes.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: notes}, data: {text: edition-1}}\n",
    ),
    ("charts/local/Chart.yaml", "apiVersion: v2\nname: local\nversion: 0.1.0\n"),
    ("charts/local/templates/a.yaml", "# edition-1\n"),
];

/// Edits the stack, its part, its values files, its resource and its local chart.
fn edit_everything(fleet: &Fleet, edition: u32) {
    for (path, text) in SOURCES.iter().filter(|(_, text)| text.contains("edition-1")) {
        fleet.write(path, text.replace("edition-1", &format!("edition-{edition}")));
    }
    fleet.run(&format!("stack set 1.30 app={edition}.0.0")).ok();
    fleet.run("render --write").ok();
}

fn output(fleet: &Fleet, cluster: &str) -> Files {
    fleet.run("render --check").ok();
    fleet.files(&format!("rendered/{cluster}"))
}

#[track_caller]
fn assert_runs(fleet: &Fleet, cluster: &str, edition: u32) {
    let text: String = output(fleet, cluster).values().map(|bytes| String::from_utf8_lossy(bytes)).collect();
    let places = if cluster.starts_with("prod") { 5 } else { 4 };
    assert_eq!(text.matches(&format!("edition-{edition}")).count(), places, "{cluster}:\n{text}");
    assert_eq!(text.matches("edition-").count(), places, "{cluster}:\n{text}");
    assert_eq!(version(fleet, cluster), format!("{edition}.0.0"));
}

fn there_and_back(engine: &str) {
    let settings = format!("{SETTINGS}promotion: {SOAKING}\nengine: {engine}\n");
    let fleet = started(SOAKING, &[SOURCES, &[("stackgen.yaml", &settings)]].concat());
    fleet.commit_hours_ago(100);
    let [_, staging, canary, prod] = CLUSTERS.map(|cluster| output(&fleet, cluster));
    let prod_is_untouched = || {
        assert_same(&output(&fleet, "prod-1"), &canary);
        assert_same(&output(&fleet, "prod-2"), &prod);
    };

    edit_everything(&fleet, 2);
    fleet.commit_hours_ago(50);
    assert_runs(&fleet, "dev-1", 2);
    assert_same(&output(&fleet, "staging-1"), &staging);
    prod_is_untouched();

    fleet.run("promote 1.30").ok().prints("Promote 1.30-r2 to staging");
    refused(&fleet, "promote 1.30", "gate-soak");
    fleet.commit_hours_ago(30);
    assert_runs(&fleet, "staging-1", 2);
    prod_is_untouched();

    edit_everything(&fleet, 3);
    fleet.commit_hours_ago(20);
    assert_runs(&fleet, "dev-1", 3);
    assert_runs(&fleet, "staging-1", 2);
    prod_is_untouched();

    fleet.run("promote 1.30 --cluster prod-1 --commit").ok().prints("Promote 1.30-r2 to prod-1");
    assert_runs(&fleet, "prod-1", 2);
    assert_same(&output(&fleet, "prod-2"), &prod);
    let promoted_canary = output(&fleet, "prod-1");

    edit_everything(&fleet, 4);
    fleet.commit();
    assert_same(&output(&fleet, "prod-2"), &prod);

    fleet.run("promote 1.30 --to prod --commit").ok().prints("prod-1: own pin cleared");
    assert_runs(&fleet, "prod-2", 2);
    assert_same(&output(&fleet, "prod-1"), &promoted_canary);
    assert_eq!(
        fleet.values("prod-2", "app"),
        yaml("{shared: edition-2, inline: edition-2, prodOnly: edition-2}")
    );

    fleet.run("rollback 1.30 --env prod --commit").ok();
    prod_is_untouched();
    fleet.run("rollback 1.30 --env staging --commit").ok();
    assert_same(&output(&fleet, "staging-1"), &staging);
    assert_runs(&fleet, "dev-1", 4);
    assert_eq!(fleet.read("clusters/prod-1.yaml"), cluster("prod", ""));
    assert_eq!(uncommitted(&fleet), []);
    fleet.run("validate").ok();
}

#[test]
fn prod_changes_only_at_its_own_step_under_argo_cd() {
    there_and_back("argocd");
}

#[test]
fn prod_changes_only_at_its_own_step_under_flux() {
    there_and_back("flux");
}

#[test]
fn a_revision_outlives_everything_that_it_was_frozen_from() {
    let fleet = started(STAGES, SOURCES);
    SOURCES.iter().for_each(|(path, _)| fleet.remove(path));
    fleet.run("render --check --env prod").ok();
}
