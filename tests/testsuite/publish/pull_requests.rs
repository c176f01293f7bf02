//! `--pr` on GitHub and GitLab.

use serde_json::json;

use super::REVIEW;
use super::stand_in::{Hosted, KINDS, Kind, Request};

#[test]
fn one_is_opened_with_the_diff_and_then_updated() {
    for kind in KINDS {
        let hosted = Hosted::behind(kind);
        hosted.run("publish --pr").ok().says("Opened the pull request https://host.invalid/requests/1");
        assert!(hosted.state().requests[0].body.contains("2.0.0"));
        hosted.site.release("3.0.0");
        let report = hosted.run("publish --pr --format json").ok().json();
        let request = json!({"number": 1, "url": "https://host.invalid/requests/1", "fate": "updated"});
        assert_eq!(report["review"], json!({"branch": REVIEW, "pullRequest": request}));
        let [Request { head, base, title, body, .. }] = &hosted.state().requests[..] else {
            panic!("not one")
        };
        assert_eq!([head, base, title], [REVIEW, "main", "Publish app 3.0.0 to dev-1, prod-1"]);
        assert!(body.contains("1.0.0") && body.contains("3.0.0") && !body.contains("2.0.0"), "{body}");
        assert_eq!(hosted.site.remote.version("main", "dev-1"), "1.0.0");
    }
}

#[test]
fn one_whose_change_was_reverted_is_closed() {
    for kind in KINDS {
        let hosted = Hosted::behind(kind);
        hosted.run("publish --pr").ok();
        hosted.site.release("1.0.0");
        hosted.run("publish --pr").ok().says("was closed");
        assert!(hosted.state().requests[0].is_closed);
    }
}

/// Requests that are like stackgen's, and are not.
fn lookalikes() -> Vec<Request> {
    vec![
        Request::of("feature", "main"),
        Request::of(REVIEW, "release"),
        Request { is_from_fork: true, ..Request::of(REVIEW, "main") },
        Request { is_closed: true, ..Request::of(REVIEW, "main") },
        Request::of("fix", "main"),
    ]
}

#[test]
fn where_filters_are_ignored_it_is_found_on_a_later_page_and_no_other_is_touched() {
    for kind in KINDS {
        let hosted = Hosted::behind(kind);
        hosted.state().requests = lookalikes();
        hosted.state().ignores_filters = true;
        hosted.run("publish --pr").ok().says("Opened").says("requests/6");
        hosted.state().calls.clear();
        hosted.run("publish --pr").ok().says("Updated").says("requests/6");
        let state = hosted.state();
        assert_eq!(state.writes().len(), 1);
        assert!(state.calls.iter().any(|call| call.query.get("page").is_some_and(|page| page == "3")));
        assert!(state.requests[..5].iter().all(|request| request.title.is_empty()));
    }
}

#[test]
fn one_that_another_job_has_just_opened_is_updated() {
    for kind in KINDS {
        let hosted = Hosted::behind(kind);
        hosted.state().before_post = Some(|state| state.requests.push(Request::of(REVIEW, "main")));
        hosted.run("publish --pr").ok().says("Updated");
        assert!(hosted.state().requests[0].title.contains("2.0.0"));
    }
}

#[test]
fn a_renamed_repository_is_written_to_as_it_is_known_now() {
    for (kind, write) in [
        (Kind::Github, "POST /api/repos/other/live/pulls"),
        (Kind::Gitlab, "POST /api/projects/7/merge_requests"),
    ] {
        let hosted = Hosted::behind(kind);
        hosted.state().former_name = Some("acme/fleet".to_owned());
        hosted.state().project = Some("other/live".to_owned());
        hosted.run("publish --pr --create").ok().says("Opened");
        assert_eq!(hosted.state().writes(), [write]);
    }
}

#[test]
fn a_huge_diff_fits_githubs_limit() {
    let hosted = Hosted::behind(Kind::Github);
    let values: Vec<String> =
        (0..1500).map(|n| format!("a-setting-with-a-long-name-{n}: value-{n}")).collect();
    hosted.site.app(&format!("version: 2.0.0, values: {{{}}}", values.join(", ")));
    hosted.run("publish --pr").ok().says("Opened");
}

#[test]
fn without_a_token_no_branch_is_pushed() {
    Hosted::behind(Kind::Github).site.refuses("publish --pr", "preflight").says("STACKGEN_GIT_TOKEN");
}
