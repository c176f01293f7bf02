//! `--create` on GitHub and GitLab.

use super::stand_in::{Hosted, KINDS, Kind, USER};

#[test]
fn a_missing_repository_is_created_private_for_its_owner() {
    let cases = [
        (Kind::Github, USER, "", "POST /api/user/repos"),
        (Kind::Github, "acme", "personal: false", "POST /api/orgs/acme/repos"),
        (Kind::Gitlab, USER, "", "POST /api/projects"),
        (Kind::Gitlab, "acme/platform", "", "POST /api/projects"),
    ];
    for (kind, owner, keys, write) in cases {
        let hosted = Hosted::new(kind, owner, keys);
        hosted.run("publish --create").ok().says("a new repository");
        hosted.run("publish --create").ok().says("Nothing to publish");
        assert_eq!(hosted.site.remote.clusters("main"), ["dev-1", "prod-1"]);
        let state = hosted.state();
        assert_eq!(state.writes(), [write]);
        let body = &state.calls.iter().find(|call| call.method == "POST").unwrap().body;
        assert!(if kind == Kind::Github { body["private"] == true } else { body["visibility"] == "private" });
    }
}

#[test]
fn nothing_is_created_without_the_flag_or_by_a_run_that_pushes_nothing() {
    for kind in KINDS {
        let hosted = Hosted::new(kind, USER, "");
        hosted.run("publish").fails("preflight").says("--create");
        hosted.run("publish --create --dry-run").ok().says("a new repository");
        hosted.run("publish --create --preflight").ok();
        hosted.site.app("version: 1.0.0, misspelt: true");
        hosted.run("publish --create").exits(1);
        assert!(hosted.state().writes().is_empty());
    }
}

#[test]
fn a_personal_repository_is_not_created_for_another_owner() {
    let hosted = Hosted::new(Kind::Github, "acme", "");
    hosted.run("publish --create").fails("host-api").says("personal: false");
    assert!(hosted.state().writes().is_empty());
}

#[test]
fn an_unknown_group_does_not_become_a_personal_project() {
    let hosted = Hosted::new(Kind::Gitlab, "nobody", "");
    hosted.run("publish --create").fails("host-api").says("nobody");
    assert!(hosted.state().writes().is_empty());
}

#[test]
fn one_that_another_job_has_just_created_is_used() {
    for kind in KINDS {
        let hosted = Hosted::new(kind, USER, "");
        hosted.state().before_post = Some(|state| drop(state.create("alice/fleet")));
        hosted.run("publish --create").ok();
        assert_eq!(hosted.site.remote.clusters("main"), ["dev-1", "prod-1"]);
    }
}

#[test]
fn one_that_appears_after_git_has_missed_it_is_used() {
    for kind in KINDS {
        let hosted = Hosted::new(kind, USER, "");
        hosted.state().before_get = Some(|state| drop(state.create("alice/fleet")));
        hosted.run("publish --create").ok();
        assert_eq!(hosted.site.remote.clusters("main"), ["dev-1", "prod-1"]);
        assert!(hosted.state().writes().is_empty());
    }
}

#[test]
fn one_that_only_the_api_shows_is_given_up_on_within_the_timeout() {
    let hosted = Hosted::new(Kind::Github, USER, "");
    hosted.state().project = Some("alice/fleet".to_owned());
    hosted.run("publish --create --timeout 1s").fails("unreachable");
    assert!(hosted.state().writes().is_empty());
}

#[test]
fn a_failure_after_the_creation_says_that_the_repository_exists() {
    let hosted = Hosted::new(Kind::Github, USER, "");
    // The API then answers that the repository is there, although git cannot reach it.
    hosted.state().before_post = Some(|state| state.project = Some("alice/fleet".to_owned()));
    hosted.run("publish --create --timeout 1s").fails("unreachable").says("the repository now exists");
}

#[test]
fn without_a_token_it_says_that_it_needs_one() {
    for kind in KINDS {
        Hosted::new(kind, USER, "").site.run("publish --create").exits(1).says("--create needs a token");
    }
}
