//! A slow job of an older source commit must not undo a newer one's output.

use super::stand_in::{Hosted, KINDS};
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

#[test]
fn a_request_that_was_merged_with_a_merge_commit_counts() {
    let site = Site::published();
    let older = site.release("2.0.0");
    site.release("3.0.0");
    site.run("publish --pr").ok();
    site.remote.merge(REVIEW);
    site.check_out(older);
    site.refuses("publish", "superseded");
}

#[test]
fn a_merged_step_back_ends_the_order_before_it() {
    let site = Site::published();
    let [oldest, older, _] = ["2.0.0", "3.0.0", "4.0.0"].map(|version| site.release(version));
    site.run("publish").ok();
    site.check_out(oldest);
    site.run("publish --pr --allow-older").ok();
    site.remote.merge(REVIEW);
    site.check_out(older);
    site.run("publish").ok();
    assert_eq!(site.remote.version("main", "dev-1"), "3.0.0");
}

#[test]
fn a_request_that_was_squashed_under_its_body_counts() {
    for kind in KINDS {
        let hosted = Hosted::behind(kind);
        let older = hosted.site.head();
        hosted.site.release("3.0.0");
        hosted.run("publish --pr").ok();
        let body = hosted.state().requests[0].body.replace('\n', "\r\n");
        hosted.site.remote.squash(REVIEW, &format!("Publish (#1)\n\n{body}"));
        hosted.site.check_out(older);
        hosted.run("publish").fails("superseded");
        assert_eq!(hosted.site.remote.version("main", "dev-1"), "3.0.0");
    }
}

#[test]
fn a_reverted_commit_does_not_land_after_its_revert() {
    for is_other_repository in [false, true] {
        let site = if is_other_repository { Site::new() } else { Site::in_own_repository("deploy") };
        let origin = is_other_repository.then(|| site.with_origin());
        site.run("publish --create").ok();
        let reverted = site.release("2.0.0");
        site.release("1.0.0");
        site.push_to(origin.as_ref().unwrap_or(&site.remote));
        site.run("publish").ok().says("Nothing to publish");
        site.check_out(reverted);
        site.refuses("publish", "superseded").says("main has moved");
        site.refuses("publish --pr", "superseded");
        site.run("publish --allow-older").ok().says("Pushed");
    }
}

#[test]
fn a_revert_that_the_checkout_has_not_fetched_counts() {
    let site = Site::published();
    let before = site.read("defaults.yaml");
    site.release("2.0.0");
    site.with_origin().commit("main", "defaults.yaml", &before);
    site.refuses("publish", "superseded");
}

#[test]
fn later_commits_that_leave_the_change_as_it_is_do_not_stop_it() {
    let site = Site::published();
    site.append("clusters/dev-1.yaml", "addons: {app: {version: 2.0.0}}\n");
    site.commit();
    let origin = site.with_origin();
    origin.commit("main", "README.md", "theirs");
    origin.commit(
        "main",
        "clusters/prod-1.yaml",
        "kubernetesVersion: 1.30\naddons: {app: {version: 3.0.0}}\n",
    );
    site.run("publish").ok().never_shows("warning");
    assert_eq!(["dev-1", "prod-1"].map(|cluster| site.remote.version("main", cluster)), ["2.0.0", "1.0.0"]);
}

#[test]
fn without_an_answer_from_the_sources_the_last_fetch_decides() {
    let site = Site::published();
    site.repository().remote("origin", &format!("{}-gone", site.remote.url())).unwrap();
    let (reverted, revert) = (site.release("2.0.0"), site.release("1.0.0"));
    site.check_out(reverted);
    site.run("publish --dry-run").ok().says("warning[unchecked]");
    site.repository().reference("refs/remotes/origin/main", revert, true, "").unwrap();
    site.refuses("publish", "superseded");
}

#[test]
fn the_same_request_can_be_made_again_while_the_own_branch_is_ahead() {
    let site = Site::in_own_repository("main");
    site.remote.commit("main", "clusters/dev-2.yaml", "kubernetesVersion: 1.30\n");
    site.run("publish --pr").ok();
    let before = site.remote.branches();
    site.run("publish --pr").ok();
    assert_eq!(site.remote.branches(), before);
    site.remote.commit("main", "clusters/dev-3.yaml", "kubernetesVersion: 1.30\n");
    site.run("publish --pr").ok();
    assert_eq!(site.remote.clusters(REVIEW), ["dev-1", "dev-2", "dev-3", "prod-1"]);
}

#[test]
fn a_deploy_branch_that_was_cut_from_the_sources_gets_fitting_advice_and_keeps_its_order() {
    let site = Site::in_own_repository("deploy");
    let older = site.head();
    site.release("2.0.0");
    site.push();
    site.remote.start_branch("deploy", site.head());
    site.release("3.0.0");
    site.push();
    site.run("publish").ok().says("delete stackgen.yaml").never_shows("push them");
    site.check_out(older);
    site.refuses("publish", "superseded").never_shows("git pull");
    assert_eq!(site.remote.version("deploy", "dev-1"), "3.0.0");
}
