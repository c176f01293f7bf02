//! A slow job of an older source commit must not undo a newer one's output.

use super::{REVIEW, Site};

#[test]
fn an_older_commit_is_refused_unless_it_is_meant() {
    let site = Site::published();
    let older = site.release("2.0.0");
    site.release("3.0.0");
    site.run("publish").ok();
    site.remote.commit("main", "README.md", "theirs");
    site.check_out(older);
    site.refuses("publish", "superseded").says("--allow-older");
    site.run("publish --allow-older").ok();
    assert_eq!(site.remote.version("main", "dev-1"), "2.0.0");
}

#[test]
fn ancestry_counts_before_the_commits_times() {
    let site = Site::published();
    site.replace("defaults.yaml", "1.0.0", "2.0.0");
    site.commit_hours_ago(48);
    site.run("publish").ok();
    assert_eq!(site.remote.version("main", "dev-1"), "2.0.0");
}

#[test]
fn times_decide_where_the_checkout_lacks_the_published_commit() {
    let (site, slow) = (Site::published(), Site::new());
    slow.write("stackgen.yaml", site.read("stackgen.yaml"));
    slow.replace("defaults.yaml", "1.0.0", "0.9.0");
    slow.append("defaults.yaml", "# A history of its own.\n");
    std::fs::remove_dir_all(slow.root.join(".git")).unwrap();
    slow.commit_hours_ago(1);
    slow.run("publish").fails("superseded");
    assert_eq!(site.remote.version("main", "dev-1"), "1.0.0");
}

#[test]
fn each_cluster_has_its_own_order() {
    let site = Site::published();
    let older = site.release("2.0.0");
    site.release("3.0.0");
    site.run("publish --env dev").ok();
    site.check_out(older);
    site.refuses("publish", "superseded");
    site.run("publish --env prod").ok();
    site.refuses("publish --env dev", "superseded");
    assert_eq!(["dev-1", "prod-1"].map(|cluster| site.remote.version("main", cluster)), ["3.0.0", "2.0.0"]);
}

#[test]
fn an_older_commit_neither_removes_a_new_cluster_nor_revives_a_deleted_one() {
    let changes: [fn(&Site); 2] = [
        |site| site.write("clusters/dev-2.yaml", "kubernetesVersion: 1.30\n"),
        |site| site.remove("clusters/dev-1.yaml"),
    ];
    for change in changes {
        let site = Site::published();
        let older = site.head();
        change(&site);
        site.commit();
        site.run("publish").ok();
        site.check_out(older);
        site.refuses("publish", "superseded");
    }
}

#[test]
fn an_older_commit_does_not_rewrite_a_newer_ones_review_branch() {
    let site = Site::published();
    let older = site.release("2.0.0");
    site.release("3.0.0");
    site.run("publish --pr").ok();
    site.check_out(older);
    site.refuses("publish --pr", "superseded");
    assert_eq!(site.remote.version(REVIEW, "dev-1"), "3.0.0");
}

#[test]
fn on_the_own_branch_the_output_follows_the_newest_sources() {
    let site = Site::in_own_repository("main");
    let older = site.head();
    let newer = site.release("2.0.0");
    site.push();
    site.check_out(older);
    site.run("publish").ok();
    assert_eq!(site.remote.version("main", "dev-1"), "2.0.0");
    assert!(site.remote.message("main").contains(&format!("Source-Commit: {newer}")));
}

#[test]
fn unpushed_sources_on_the_own_branch_draw_a_warning() {
    let site = Site::in_own_repository("main");
    site.release("2.0.0");
    site.run("publish").ok().says("warning[unpushed-sources]");
}

#[test]
fn a_checkout_that_diverged_from_the_own_branch_is_refused() {
    let site = Site::in_own_repository("main");
    site.remote.commit("main", "clusters/dev-2.yaml", "kubernetesVersion: 1.30\n");
    site.release("2.0.0");
    site.refuses("publish", "superseded").says("git pull");
}
