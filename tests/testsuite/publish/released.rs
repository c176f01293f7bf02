//! Output that a released stackgen published.

use std::time::{SystemTime, UNIX_EPOCH};

use super::Remote;
use crate::released::{PUBLISHED_COMMIT, released_fleet};

#[test]
fn the_trailers_of_a_released_publication_still_stop_an_older_job() {
    let fleet = released_fleet();
    let remote = Remote::create(fleet.root.with_file_name("target.git"));
    for (path, bytes) in fleet.files("rendered") {
        remote.commit("draft", &format!("rendered/{path}"), &String::from_utf8(bytes).unwrap());
    }
    remote.commit("main", "README.md", "");
    remote.squash("draft", PUBLISHED_COMMIT);
    fleet.replace("stackgen.yaml", "https://git.example.com/platform/fleet.git", &remote.url());

    let source_time = PUBLISHED_COMMIT.lines().find_map(|line| line.strip_prefix("Source-Time: ")).unwrap();
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() as i64;
    let hours_since = (now - source_time.parse::<i64>().unwrap()) / 3600;
    fleet.commit_hours_ago(hours_since + 2);
    fleet.run("publish").fails("superseded");

    fleet.commit_hours_ago(hours_since - 2);
    let published = fleet.run("publish --format json").ok().json();
    assert_eq!(published["pushed"], true);
    assert_eq!(published["diff"]["destructive"], serde_json::json!([]));
}
