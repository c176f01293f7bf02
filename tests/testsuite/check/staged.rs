//! `validate --staged` checks the index. tests/e2e/test_hook.py drives it through real commits.

use std::fs;
use std::path::Path;

use super::*;
use crate::support::Run;

const STAGED: &str = "validate --staged";
const BROKEN: &str = "kubernetesVersion: \"1.30\"\nenvironment: prd\n";

fn stage_only(fleet: &Fleet, path: &str) {
    let repository = fleet.repository();
    let mut index = repository.index().unwrap();
    match fleet.root.join(path).exists() {
        true => index.add_path(Path::new(path)).unwrap(),
        false => index.remove_path(Path::new(path)).unwrap(),
    }
    index.write().unwrap();
}

#[test]
fn a_broken_staged_file_is_refused_although_the_work_tree_is_mended() {
    let fleet = committed(&[]);
    fleet.write(PROD_1, BROKEN);
    fleet.stage();
    fleet.write(PROD_1, IN_PROD);
    fleet.run("validate").ok();
    fleet.run(STAGED).fails("unknown-layer").says("clusters/prod-1.yaml:2").says("environment: prd");
}

#[test]
fn a_sound_staged_file_passes_although_the_work_tree_is_broken() {
    let fleet = committed(&[]);
    fleet.write(PROD_1, BROKEN);
    fleet.write("clusters/untracked.yaml", "[");
    fleet.remove("stackgen.yaml");
    fleet.run(STAGED).ok().says("Checked 2 clusters");
}

#[test]
fn a_staged_deletion_counts_although_the_file_is_back() {
    let fleet = committed(&[]);
    fleet.remove(PROD);
    fleet.stage();
    fleet.write(PROD, "");
    assert_eq!(
        problems_of(&fleet, STAGED),
        ["unknown-layer clusters/prod-1.yaml:2", "unknown-layer clusters/prod-2.yaml:2"]
    );
}

#[test]
fn a_rename_must_be_staged_whole() {
    let fleet = committed(&[]);
    fleet.remove(PROD_1);
    fleet.write("clusters/eu/prod-1.yaml", IN_PROD);
    stage_only(&fleet, "clusters/eu/prod-1.yaml");
    fleet.run(STAGED).fails("duplicate-key");
    stage_only(&fleet, PROD_1);
    fleet.run(STAGED).ok().says("Checked 2 clusters");
}

#[test]
fn a_values_file_must_be_staged_with_the_layer_that_names_it() {
    let fleet = committed(&[]);
    fleet.write(DEFAULTS, web("valuesFiles: [web.yaml]"));
    fleet.write("web.yaml", "a: 1");
    stage_only(&fleet, DEFAULTS);
    fleet.run(STAGED).fails("missing-file").says("git add");
    stage_only(&fleet, "web.yaml");
    fleet.run(STAGED).ok();
}

#[test]
fn the_first_commit() {
    let fleet = fleet(&[]);
    fleet.run(STAGED).fails("git").says("git init");
    fleet.repository();
    fleet.run(STAGED).ok().says("No fleet is staged");
    stage_only(&fleet, PROD_1);
    fleet.run(STAGED).fails("no-fleet").says("git add stackgen.yaml");
    fleet.stage();
    fleet.run(STAGED).ok().says("Checked 2 clusters");
}

#[test]
fn a_fleet_in_a_subfolder_may_read_files_beside_it() {
    let repository = Fleet::empty();
    for (path, bytes) in fleet(&[(DEFAULTS, &web("valuesFiles: [../shared/web.yaml]"))]).files("") {
        repository.write(&format!("ops/{path}"), bytes);
    }
    repository.write("shared/web.yaml", "a: [");
    repository.stage();
    repository.write("shared/web.yaml", "a: 1");
    for folder in ["ops", "ops/clusters"] {
        let run = repository.run(&format!("-C {folder} {STAGED} --format github"));
        run.exits(1).prints("::error file=shared/web.yaml,line=1,");
    }
    repository.stage();
    repository.run(&format!("-C ops {STAGED}")).ok().says("Checked 2 clusters");
}

#[test]
fn the_index_that_git_names_is_the_one_checked() {
    let fleet = committed(&[(PROD_1, BROKEN)]);
    fs::copy(fleet.root.join(".git/index"), fleet.root.join(".git/next-index.lock")).unwrap();
    fleet.write(PROD_1, IN_PROD);
    fleet.stage();
    fleet.run(STAGED).ok();
    let mut command = fleet.command();
    Run::of(command.args(STAGED.split(' ')).env("GIT_INDEX_FILE", ".git/next-index.lock"))
        .fails("unknown-layer");
}

#[cfg(unix)]
#[test]
fn links_are_followed_within_the_index_and_never_out_of_it() {
    let fleet = fleet(&[(DEFAULTS, &web("valuesFiles: [link.yaml]")), ("files/web.yaml", "a: [")]);
    fleet.write("../outside.yaml", "a: 1");
    let outside = fleet.root.with_file_name("outside.yaml");
    for (target, code) in [
        (Path::new("files/web.yaml"), "yaml-syntax"),
        (Path::new("../outside.yaml"), "path-escape"),
        (&outside, "path-escape"),
        (Path::new("link.yaml"), "io"),
    ] {
        std::os::unix::fs::symlink(target, fleet.root.join("link.yaml")).unwrap();
        fleet.stage();
        fleet.run("validate").fails(code);
        fleet.remove("link.yaml");
        fleet.run(STAGED).fails(code);
    }
}

#[test]
fn committed_output_must_be_staged_with_its_sources() {
    let fleet = fleet(&[]);
    fleet.run("render --write").ok();
    fleet.commit();
    fleet.write(PROD_1, in_prod(&values("a: 1")));
    fleet.stage();
    fleet.run("render --write").ok();
    fleet.run(STAGED).fails("stale-output").says("rendered/prod-1/").never_shows("prod-2");
    fleet.stage();
    fleet.run(STAGED).ok();
}

#[test]
fn output_is_stale_when_edited_missing_or_left_behind() {
    let changes: [fn(&Fleet); 3] = [
        |fleet| fleet.replace("rendered/prod-1/stackgen/applicationset.yaml", "1.2.3", "1.2.4"),
        |fleet| fleet.write("clusters/prod-3.yaml", IN_PROD),
        |fleet| fleet.remove(PROD_2),
    ];
    for change in changes {
        let fleet = fleet(&[]);
        fleet.run("render --write").ok();
        fleet.commit();
        change(&fleet);
        fleet.stage();
        fleet.run(STAGED).fails("stale-output");
    }
}

#[test]
fn output_that_git_ignores_is_not_checked() {
    let fleet = fleet(&[(".gitignore", "/rendered\n")]);
    fleet.run("render --write").ok();
    fleet.write(DEFAULTS, values("a: 1"));
    fleet.stage();
    fleet.run(STAGED).ok();
}

#[test]
fn output_cannot_be_staged_without_its_marker() {
    let fleet = fleet(&[(".gitignore", ".*\n")]);
    fleet.run("render --write").ok();
    fleet.stage();
    fleet.run(STAGED).fails("stale-output").says(".gitignore");
}
