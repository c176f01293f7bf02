//! `--pr` on a host without an API.

use super::{REVIEW, Site};

#[test]
fn it_pushes_a_branch_and_says_so() {
    let site = Site::published();
    let base = site.remote.tip("main");
    for version in ["2.0.0", "3.0.0"] {
        site.release(version);
        site.run("publish --pr").ok().says(REVIEW).says("cannot open a pull request");
        assert_eq!(site.remote.version(REVIEW, "dev-1"), version);
        assert_eq!((site.remote.parents(REVIEW), site.remote.tip("main")), (vec![base], base));
    }
}

#[test]
fn the_same_change_is_not_pushed_again() {
    let site = Site::published();
    site.release("2.0.0");
    site.run("publish --pr").ok();
    let before = site.remote.branches();
    site.append("defaults.yaml", "# A comment.\n");
    site.commit();
    site.run("publish --pr").ok();
    assert_eq!(site.remote.branches(), before);
}

#[test]
fn it_follows_the_base() {
    let site = Site::published();
    site.release("2.0.0");
    site.run("publish --pr").ok();
    let base = site.remote.commit("main", "README.md", "theirs");
    site.run("publish --pr").ok();
    assert_eq!(site.remote.parents(REVIEW), [base]);
}

#[test]
fn each_selection_has_its_own_branch() {
    let site = Site::published();
    site.release("2.0.0");
    for flags in ["--env dev", "--env prod", "-l region=eu", "-l region!=eu", "--pr-branch release"] {
        site.run(&format!("publish --pr {flags}")).ok();
    }
    assert_eq!(site.remote.branches().len(), 6);
    assert_eq!(site.remote.version("release", "dev-1"), "2.0.0");
}

#[test]
fn no_change_pushes_no_branch() {
    let site = Site::published();
    site.run("publish --pr").ok().says("Nothing to publish");
    assert_eq!(site.remote.branches().len(), 1);
}

#[test]
fn it_needs_a_base_and_a_branch_of_its_own() {
    let site = Site::new();
    site.refuses("publish --pr --create", "preflight").says("base");
    site.run("publish").ok();
    site.release("2.0.0");
    site.refuses("publish --pr --pr-branch main", "preflight");
    site.refuses("publish --pr --pr-branch a..b", "preflight");
}
