//! `stackgen init`.

use super::helpers::*;
use crate::support::{Fleet, yaml};

#[test]
fn a_new_fleet_renders_without_a_warning_for_any_minor_and_engine() {
    for minor in 29..=36 {
        for (engine, file) in [("argocd", "applicationset.yaml"), ("flux", "cert-manager/chart/release.yaml")]
        {
            let fleet = Fleet::empty();
            fleet.run(&format!("init --engine {engine} --kubernetes 1.{minor}")).ok();
            fleet.run("render --write").ok().never_shows("warning");
            assert!(fleet.read(&format!("rendered/prod-1/stackgen/{file}")).contains("replicaCount: 2"));
        }
    }
}

#[test]
fn the_default_minor_is_the_newest_and_warns_only_of_its_untested_cert_manager() {
    for engine in ["argocd", "flux"] {
        let fleet = Fleet::empty();
        fleet.run(&format!("init --engine {engine}")).ok().prints("create stacks/1.37.yaml");
        let run = fleet.run("render --write").ok().says("Upstream tests cert-manager chart v1.21.3");
        assert_eq!(run.stderr.matches("warning[").count(), 1);
    }
}

#[test]
fn its_stack_extends_the_built_in_one_at_explicit_versions() {
    let fleet = Fleet::empty();
    fleet.run("init new/platform --kubernetes v1.30.4").ok().prints("create stacks/1.30.yaml");
    let expected = "
extends: builtin
addons:
  cert-manager: {enabled: true, version: v1.15.5}
  external-secrets: {enabled: true, version: 0.10.7}
  metrics-server: {enabled: true, version: 3.12.2}";
    assert_eq!(yaml(&fleet.read("new/platform/stacks/1.30.yaml")), yaml(expected));
    fleet.run("-C new/platform render --cluster prod-1").ok().prints("cluster: prod-1");
}

#[test]
fn the_settings_name_the_folder_and_the_repository() {
    let fleet = Fleet::empty();
    fleet.run("init 1.30 --repository-url git@example.com:acme/fleet.git").ok();
    let expected = "
apiVersion: stackgen/v1
name: '1.30'
engine: argocd
gitops: {branch: main, git: {repositoryUrl: 'git@example.com:acme/fleet.git'}}";
    assert_eq!(yaml(&fleet.read("1.30/stackgen.yaml")), yaml(expected));
}

#[test]
fn it_replaces_nothing() {
    for path in ["stackgen.yaml", "stackgen.yml", "clusters/prod-1.yaml"] {
        let fleet = Fleet::empty();
        fleet.write(path, "mine");
        without_writing(&fleet, "init").fails("foreign-file").says(path);
    }
}

#[test]
fn a_dry_run_or_a_refusal_makes_no_folder() {
    let fleet = Fleet::empty();
    fleet.run("init new --dry-run").ok().prints("create stackgen.yaml");
    fleet.run("init new --kubernetes 1.12").fails("unknown-layer");
    fleet.run("init new --kubernetes newest").exits(2);
    fleet
        .run("init new --repository-url https://u:hunter2@example.com/f.git")
        .fails("credential-in-url")
        .never_shows("hunter2");
    assert!(!fleet.root.join("new").exists());
}

#[test]
fn a_second_run_says_once_that_there_is_a_fleet() {
    let fleet = Fleet::empty();
    fleet.run("init").ok().says("Try `stackgen render --cluster prod-1`");
    let run = without_writing(&fleet, "init").fails("foreign-file").says("a fleet already");
    assert_eq!(run.stderr.matches("error[").count(), 1);
}

#[test]
fn the_way_into_a_subfolder_is_shown() {
    let fleet = Fleet::empty();
    fleet.run("init it's").ok().says(r#"Try `stackgen -C "it's" render --cluster prod-1`"#);
    fleet.run("render").fails("no-fleet").says("its subfolder `it's` is a fleet");
}

#[test]
fn it_writes_nothing_among_another_fleets_layers() {
    let fleet = Fleet::empty();
    fleet.run("init").ok();
    for (arguments, folder) in [("-C clusters init", "clusters"), ("init tenants/new", "tenants/new")] {
        let why = format!("{folder} holds the layers of another fleet");
        without_writing(&fleet, arguments).fails("foreign-file").says(&why);
    }
    fleet.run("init second").ok();
}
