//! Every file that the render reads is a source, wherever it is.

use super::{Site, set_of};

const SHARED: &str = "shared/values.yaml";
const PUBLISH: &str = "-C fleet publish";

/// The fleet is in `fleet`, and reads a file beside that.
fn with_shared_values(site: Site) -> Site {
    site.app("version: 1.0.0, valuesFiles: [../shared/values.yaml]");
    site.move_to("fleet");
    site.write(SHARED, "size: first\n");
    site.commit();
    site
}

fn output(site: &Site) -> String {
    site.remote.files("main")[&format!("fleet/{}", set_of("dev-1"))].clone()
}

fn with_chart() -> Site {
    let site = Site::new();
    site.write("charts/own/Chart.yaml", "apiVersion: v2\nname: own\nversion: 0.1.0\n");
    site.write("charts/own/.helmignore", "*.log\n");
    site.write(".gitignore", "*.tgz\n");
    site.write("defaults.yaml", "addons: {own: {path: charts/own}}\n");
    site.commit();
    site
}

#[test]
fn an_uncommitted_edit_outside_the_fleet_is_refused_or_published_as_dirty() {
    let site = with_shared_values(Site::new());
    site.write("shared/unused.yaml", "a: b\n");
    site.run(PUBLISH).ok();
    site.write(SHARED, "size: second\n");
    site.refuses(PUBLISH, "uncommitted").says("../shared/values.yaml");
    site.run(&format!("{PUBLISH} --allow-dirty")).ok();
    assert!(output(&site).contains("second"));
    assert!(site.remote.message("main").contains("Source-Dirty: true"));
}

#[cfg(unix)]
#[test]
fn an_uncommitted_edit_behind_a_link_is_refused() {
    let site = with_shared_values(Site::new());
    site.write("shared/dev-2.yaml", "kubernetesVersion: 1.30\n");
    std::os::unix::fs::symlink("../../shared/dev-2.yaml", site.root.join("fleet/clusters/dev-2.yaml"))
        .unwrap();
    site.commit();
    site.append("shared/dev-2.yaml", "environment: dev\n");
    site.refuses(PUBLISH, "uncommitted").says("clusters/dev-2.yaml");
}

#[test]
fn on_the_own_branch_an_older_job_keeps_a_newer_value_from_outside_the_fleet() {
    let site = with_shared_values(Site::in_own_repository("main"));
    site.push();
    let newer = site.remote.commit("main", SHARED, "size: second\n");
    site.run(PUBLISH).ok();
    assert!(output(&site).contains("second"));
    assert!(site.remote.message("main").contains(&format!("Source-Commit: {newer}")));
    site.write("notes.txt", "A commit that the branch lacks.");
    site.commit();
    site.refuses(PUBLISH, "superseded").says("git pull");
}

#[test]
fn an_untracked_or_ignored_file_of_a_local_chart_is_not_left_out() {
    for (file, advice) in [("templates/new.yaml", "commit them"), ("charts/dependency.tgz", "git add -f")] {
        let site = with_chart();
        site.write(&format!("charts/own/{file}"), "new");
        site.refuses("publish", "uncommitted").says(file).says(advice);
        site.run("publish --allow-dirty").ok();
        assert!(site.remote.files("main").keys().any(|path| path.ends_with(file)));
    }
}

#[test]
fn a_file_that_helm_would_not_load_does_not_count() {
    let site = with_chart();
    site.write("charts/own/build.log", "text");
    site.write("charts/unused/Chart.yaml", "name: unused\n");
    site.run("publish").ok();
}

#[test]
fn a_git_lfs_pointer_is_not_published() {
    let (site, path) = (with_chart(), "charts/own/dashboard.json");
    site.write(
        path,
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 2\n", "0".repeat(64)),
    );
    site.commit();
    site.refuses("publish --allow-dirty", "missing-file").says("Git LFS").says(path);
    site.write(path, "{}");
    site.refuses("publish", "uncommitted").says(path);
}

#[test]
fn a_stray_file_among_the_layers_does_not_count() {
    let strays = ["notes.txt", "c2", ".dev-1.yaml.swp", ".#dev-1.yaml", "dev-1.yaml~", "dev-1.yaml.orig"];
    let site = Site::in_own_repository("main");
    site.run("publish").ok();
    for name in strays {
        site.write(&format!("clusters/{name}"), "mine");
    }
    site.run("publish").ok();
    // The branch that is rendered now has such a file too.
    site.remote.commit("main", "clusters/notes.txt", "theirs");
    site.run("publish").ok();
}

#[test]
fn an_untracked_layer_is_refused_however_its_extension_is_spelt() {
    let site = Site::new();
    site.write("clusters/dev-2.YAML", "kubernetesVersion: 1.30\n");
    site.refuses("publish", "uncommitted").says("clusters/dev-2.YAML");
}

#[cfg(unix)]
#[test]
fn a_folder_that_cannot_be_listed_is_not_taken_for_empty() {
    let site = Site::new();
    std::os::unix::fs::symlink("renamed", site.root.join("profiles")).unwrap();
    site.refuses("publish", "io").says("profiles").says("broken link");
}
