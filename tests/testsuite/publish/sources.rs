//! What is published is a commit's.

use super::{Site, set_of};

const WITH_SHA: &str = "version: 1.0.0, values: {sha: '${{ git.sha }}'}";

#[test]
fn edited_staged_new_and_deleted_layers_are_refused() {
    let changes: [fn(&Site); 4] = [
        |site| site.append("clusters/dev-1.yaml", "facts: {a: b}\n"),
        |site| {
            site.append("clusters/dev-1.yaml", "facts: {a: b}\n");
            site.stage();
        },
        |site| site.write("clusters/dev-2.yaml", "kubernetesVersion: 1.30\n"),
        |site| site.remove("clusters/dev-1.yaml"),
    ];
    for change in changes {
        let site = Site::new();
        change(&site);
        site.refuses("publish", "uncommitted").says("clusters/dev-").says("--allow-dirty");
    }
}

#[test]
fn allow_dirty_publishes_the_work_tree_and_records_that() {
    let site = Site::new();
    site.replace("defaults.yaml", "1.0.0", "2.0.0");
    site.run("publish --allow-dirty").ok();
    assert_eq!(site.remote.version("main", "dev-1"), "2.0.0");
    assert!(site.remote.message("main").contains("\nSource-Dirty: true\n"));
}

#[test]
fn a_fleet_outside_git_needs_allow_dirty() {
    let site = Site::new();
    std::fs::remove_dir_all(site.root.join(".git")).unwrap();
    site.refuses("publish", "uncommitted");
    site.run("publish --allow-dirty").ok();
    assert!(!site.remote.message("main").contains("Source-Commit"));
}

#[test]
fn uncommitted_output_and_stray_files_do_not_count() {
    let site = Site::new();
    site.run("render --write").ok();
    site.write("job.log", "text");
    site.run("publish").ok();
}

#[test]
fn git_sha_is_the_source_commit() {
    let site = Site::new();
    let source = site.app(WITH_SHA);
    site.run("publish").ok();
    assert!(site.remote.files("main")[&set_of("dev-1")].contains(&source.to_string()));
}

#[test]
fn git_sha_is_refused_on_the_fleets_own_branch() {
    let site = Site::in_own_repository("main");
    site.app(WITH_SHA);
    site.push();
    site.run("publish").exits(1).says("git.sha");
    assert_eq!(site.remote.tip("main"), site.head());
}
