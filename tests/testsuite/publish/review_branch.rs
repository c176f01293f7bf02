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

#[test]
fn selections_that_read_alike_have_their_own_branches() {
    let site = Site::new();
    site.write("clusters/prod.yaml", "kubernetesVersion: 1.30\nlabels: {a: b-c, a-b: c, d: e, D: e}\n");
    site.commit();
    site.run("publish").ok();
    site.release("2.0.0");
    let selections =
        ["--env prod", "--cluster prod", "-l a=b-c", "-l a-b=c", "-l d=e", "-l D=e", "--env dev --env prod"];
    for flags in selections.into_iter().chain(["--env prod --env dev"]) {
        site.run(&format!("publish --pr {flags}")).ok();
    }
    assert_eq!(site.remote.branches().len(), 1 + selections.len());
}

#[test]
fn a_branch_of_others_is_not_replaced() {
    let site = Site::in_own_repository("deploy");
    site.run("publish --create").ok();
    site.remote.start_branch("live", site.remote.tip("deploy"));
    site.release("2.0.0");
    site.push();
    for flags in ["main", "main --dry-run", "main --allow-older --allow-destructive", "live"] {
        site.refuses(&format!("publish --pr --pr-branch {flags}"), "preflight").says("commits other than");
    }
}

#[test]
fn a_proposal_that_someone_has_changed_is_replaced_only_once_it_is_merged() {
    let changes: [fn(&Site); 2] = [
        |site| _ = site.remote.commit(REVIEW, "fix.yaml", "theirs"),
        |site| site.remote.amend(REVIEW, "fix.yaml"),
    ];
    for change in changes {
        let site = Site::published();
        site.release("2.0.0");
        site.run("publish --pr").ok();
        change(&site);
        for version in ["1.0.0", "3.0.0"] {
            site.release(version);
            site.refuses("publish --pr", "preflight").says("delete the branch");
        }
        site.remote.merge(REVIEW);
        site.run("publish --pr").ok();
        assert_eq!(site.remote.version(REVIEW, "dev-1"), "3.0.0");
        assert_eq!(site.remote.files(REVIEW)["fix.yaml"], "theirs");
    }
}

#[test]
fn a_squashed_proposal_is_replaced() {
    let site = Site::published();
    for version in ["2.0.0", "3.0.0"] {
        site.release(version);
        site.run("publish --pr --pr-branch release").ok();
        site.remote.squash("release", "Release");
        assert_eq!(site.remote.version("main", "dev-1"), version);
    }
}

#[test]
fn the_branch_of_a_reverted_change_is_deleted() {
    let site = Site::published();
    site.release("2.0.0");
    site.run("publish --pr").ok();
    site.release("1.0.0");
    site.run("publish --pr --dry-run").ok();
    assert!(site.remote.branches().contains_key(REVIEW));
    site.run("publish --pr").ok().says(REVIEW).says("was deleted");
    assert_eq!(Vec::from_iter(site.remote.branches().keys()), ["main"]);
}
