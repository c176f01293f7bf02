//! These tests cover what `-v` shows of downloads and programs, and what it keeps back.

use std::sync::atomic::{AtomicBool, Ordering};

use super::server::Reply;
use super::*;

#[test]
fn requests_are_logged_with_status_and_retries_but_without_a_query() {
    let server = Server::with(&[app()]);
    server.put("/signed?sig=hunter2", app().archive());
    let has_failed = AtomicBool::new(false);
    server.intercept(move |call| {
        if !has_failed.swap(true, Ordering::Relaxed) {
            return Some(Reply::status(503).header("retry-after", "0"));
        }
        call.path.ends_with(".tgz").then(|| Reply::status(302).header("location", "/signed?sig=hunter2"))
    });
    let url = &server.url;
    fleet_of(url, "1.0.0")
        .run("charts lock -vv")
        .ok()
        .says(&format!("GET {url}/index.yaml -> 503"))
        .says(&format!("retry 1 of {url}/index.yaml"))
        .says(&format!("GET {url}/signed -> 200"))
        .never_shows("hunter2");
}

#[cfg(unix)]
#[test]
fn a_credential_helper_is_logged_and_its_answer_is_not() {
    let server = Server::new();
    server.push(&app());
    server.intercept(|call| {
        call.authorization.is_none().then(|| Reply::status(401).header("www-authenticate", "Basic"))
    });
    let fleet = fleet_of(&server.oci(), "1.0.0");
    // The store comes before a stale entry.
    let config = serde_json::json!({"credsStore": "lab", "auths": {server.host(): {"auth": "YTpi"}}});
    fleet.write("../.docker/config.json", config.to_string());
    let script = r#"echo '{"Username": "alice", "Secret": "hunter2"}'"#;
    super::images::with_program(&fleet, "docker-credential-lab", script, "charts lock -vv")
        .ok()
        .says("run docker-credential-lab get")
        .says("ended with exit status: 0")
        .never_shows("hunter2")
        .never_shows("YWxpY2U6aHVudGVyMg");
    assert_eq!(server.calls().pop().unwrap().authorization.unwrap(), "Basic YWxpY2U6aHVudGVyMg==");
}
