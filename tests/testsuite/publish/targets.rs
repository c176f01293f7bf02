//! Where the output goes, and what stays as it is.

use super::{Site, set_of};

#[test]
fn an_empty_repository_gets_what_render_writes_and_nothing_else() {
    let site = Site::new();
    site.run("publish").ok().says("a new branch");
    site.run("render --write").ok();
    let written = site.files("rendered").into_iter();
    let written =
        written.map(|(path, bytes)| (format!("rendered/{path}"), String::from_utf8(bytes).unwrap()));
    assert_eq!(site.remote.files("main"), written.collect());
    assert_eq!(site.remote.parents("main"), []);
}

#[test]
fn the_own_branch_gets_one_commit_on_top_of_the_sources() {
    let site = Site::in_own_repository("main");
    site.run("publish").ok().never_shows("warning");
    assert_eq!(site.remote.parents("main"), [site.head()]);
    assert_eq!(site.remote.files("main")["defaults.yaml"], site.read("defaults.yaml"));
    assert_eq!(site.remote.clusters("main"), ["dev-1", "prod-1"]);
}

#[test]
fn a_deploy_branch_needs_create_and_starts_as_an_orphan() {
    let site = Site::in_own_repository("deploy");
    site.refuses("publish", "preflight").says("has no branch deploy").says("--create");
    site.run("publish --create").ok();
    assert_eq!(site.remote.parents("deploy"), []);
    assert!(site.remote.files("deploy").keys().all(|path| path.starts_with("rendered/")));
    assert_eq!(site.remote.tip("main"), site.head());
}

#[test]
fn nothing_in_the_checkout_or_its_git_folder_changes() {
    let site = Site::in_own_repository("main");
    site.write("README.md", "staged");
    site.stage();
    site.write("notes.txt", "untracked");
    let folders = ["", ".git/objects", ".git/refs"];
    let state =
        || (folders.map(|folder| site.files(folder)), std::fs::read(site.root.join(".git/index")).unwrap());
    let before = state();
    site.run("publish").ok();
    assert!(state() == before);
    assert!(!site.remote.files("main").contains_key("README.md"));
}

#[test]
fn no_change_makes_no_commit() {
    for site in [Site::new(), Site::in_own_repository("main")] {
        site.run("publish").ok();
        let before = site.remote.branches();
        site.run("publish").ok().says("Nothing to publish");
        assert_eq!(site.remote.branches(), before);
    }
}

#[test]
fn a_source_commit_that_changes_no_output_makes_no_commit() {
    let site = Site::published();
    let before = site.remote.branches();
    site.append("defaults.yaml", "# A comment.\n");
    site.commit();
    site.run("publish").ok().says("Nothing to publish");
    assert_eq!(site.remote.branches(), before);
}

#[test]
fn a_deleted_cluster_goes_and_the_files_of_others_stay() {
    let site = Site::published();
    let others = ["README.md", "rendered/dev-1/own.yaml", "rendered/dev-1/stackgen/notes.txt"];
    let tips = others.map(|path| site.remote.commit("main", path, "theirs"));
    site.remove("clusters/dev-1.yaml");
    site.commit();
    site.run("publish").ok();
    let mut files = site.remote.files("main");
    files.retain(|path, _| !path.starts_with("rendered/prod-1/"));
    assert_eq!(Vec::from_iter(files.keys()), others);
    assert_eq!(site.remote.parents("main"), [tips[2]]);
}

#[test]
fn a_hand_edit_to_the_output_is_replaced() {
    let site = Site::published();
    site.remote.commit("main", &set_of("dev-1"), "edited: true\n");
    site.run("publish").ok();
    assert_eq!(site.remote.version("main", "dev-1"), "1.0.0");
}

#[test]
fn a_file_of_others_in_the_outputs_place_is_not_replaced() {
    let site = Site::new();
    site.remote.commit("main", &set_of("dev-1"), "kind: Theirs\n");
    site.refuses("publish", "foreign-file");
}

#[test]
fn a_file_of_others_where_a_folder_is_needed_is_not_replaced() {
    let site = Site::new();
    let tip = site.remote.commit("main", "rendered", "theirs");
    site.run("publish").exits(1);
    assert_eq!(site.remote.tip("main"), tip);
}

/// Its one cluster is `edge-1`.
fn second_fleet(first: &Site, settings: &str) -> Site {
    let second = Site::new();
    second.write("stackgen.yaml", first.read("stackgen.yaml") + settings);
    second.remove("clusters/dev-1.yaml");
    second.remove("clusters/prod-1.yaml");
    second.write("clusters/edge-1.yaml", "kubernetesVersion: 1.30\n");
    second.commit_hours_ago(-1);
    second
}

#[test]
fn two_fleets_share_a_branch() {
    let site = Site::published();
    second_fleet(&site, "name: edge\n").run("publish").ok();
    site.run("publish").ok().says("Nothing to publish");
    assert_eq!(site.remote.clusters("main"), ["dev-1", "edge-1", "prod-1"]);
}

#[test]
fn a_second_fleet_of_the_same_name_does_not_remove_the_firsts_clusters() {
    let site = Site::published();
    second_fleet(&site, "").run("publish").fails("foreign-file").says("`name`");
    assert_eq!(site.remote.clusters("main"), ["dev-1", "prod-1"]);
}

#[test]
fn gitops_path_moves_the_output_and_the_paths_in_it() {
    let site = Site::new();
    site.replace("stackgen.yaml", "branch: main", "path: live/addons");
    site.app(
        "version: 1.0.0, resources: {c: {manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}}}",
    );
    site.run("publish").ok();
    let files = site.remote.files("main");
    let resources = "live/addons/rendered/dev-1/stackgen/app/resources";
    assert!(files[&format!("live/addons/{}", set_of("dev-1"))].contains(resources));
    assert!(files.contains_key(&format!("{resources}/post.yaml")));
}

#[test]
fn a_fleet_with_errors_publishes_nothing() {
    let site = Site::published();
    site.append("clusters/prod-1.yaml", "lables: {}\n");
    site.release("2.0.0");
    site.refuses("publish", "unknown-key");
}

#[test]
fn the_own_branch_is_not_started_before_the_sources_are_pushed() {
    let site = Site::new();
    site.repository().remote("origin", "../target.git").unwrap();
    for flags in ["", "--create", "--preflight"] {
        site.refuses(&format!("publish {flags}"), "preflight").says("git push");
    }
    site.push();
    site.run("publish").ok();
    assert_eq!(site.remote.parents("main"), [site.head()]);
}
