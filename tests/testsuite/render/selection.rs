//! The flags that choose clusters, and what is printed.

use super::helpers::*;
use crate::support::Fleet;

fn three() -> Fleet {
    fleet(
        "environment: dev\nlabels: {region: eu}",
        &[
            ("clusters/b.yaml", &cluster("environment: canary\nlabels: {region: us, gpu: x}")),
            ("clusters/a.yaml", &cluster("environment: prod")),
            ("environments/dev.yaml", ""),
            ("environments/prod.yaml", "labels: {region: eu}"),
            ("environments/canary.yaml", "extends: prod"),
        ],
    )
}

#[test]
fn a_cluster_must_match_every_flag() {
    let fleet = three();
    let cases = [
        ("", "a b c"),
        ("--cluster c --cluster a", "a c"),
        ("--cluster c,c", "c"),
        ("--env prod", "a b"),
        ("--env canary,dev", "b c"),
        ("-l region=eu", "a c"),
        ("-l region!=eu", "b"),
        ("-l gpu", "b"),
        ("-l !gpu,environment=prod", "a"),
        ("-l region=eu -l environment==dev", "c"),
        ("--env prod -l region=eu --cluster a,b,c", "a"),
    ];
    for (flags, expected) in cases {
        let sets = names(&fleet.run(&format!("render {flags}")).ok().documents(), "ApplicationSet");
        assert_eq!(sets.join(" ").replace("addons-", ""), expected, "{flags}");
    }
}

#[test]
fn selectors_take_sets() {
    let fleet = three();
    for (selector, expected) in
        [("environment in (dev, canary),gpu", "addons-b"), ("environment notin (dev,canary)", "addons-a")]
    {
        let run = crate::support::Run::of(fleet.command().args(["render", "-l", selector])).ok();
        assert_eq!(names(&run.documents(), "ApplicationSet"), [expected]);
    }
}

#[test]
fn selecting_nothing_is_an_error() {
    let fleet = three();
    fleet.run("render --cluster a,absent").fails("unknown-cluster");
    fleet.run("render --env prd").fails("unknown-layer").says("`prod`");
    fleet.run("render -l region=asia").fails("unknown-cluster");
    fleet.run("render --cluster c --env prod").fails("unknown-cluster");
}

#[test]
fn wrong_usage_exits_with_2() {
    let fleet = three();
    let cases = [
        "--engine helm",
        "--engine flux --write",
        "--write --check",
        "--dry-run",
        "--allow-destructive",
        "-l a=(b",
    ];
    for flags in cases {
        without_writing(&fleet, &format!("render {flags}")).exits(2);
    }
}

#[test]
fn the_fleet_is_found_upward_or_by_its_folder() {
    let fleet = three();
    let expected = fleet.run("render").ok().stdout;
    assert_eq!(fleet.run("-C clusters render").ok().stdout, expected);
    assert_eq!(fleet.run("render -C ../fleet").ok().stdout, expected);
    fleet.run("-C absent render").fails("no-fleet").says("there is no folder absent");
}

#[test]
fn printing_writes_nothing_and_shows_files_read_from_git_on_request() {
    let fleet = fleet(&app(&format!("resources: {{cm: {{manifest: {CONFIG_MAP}}}}}")), &[]);
    without_writing(&fleet, "render").ok().never_shows("ConfigMap").says("--all-files");
    fleet.run("render --all-files").ok().prints("# Source: rendered/c/stackgen/app/resources/post.yaml");
}

#[test]
fn json_is_a_list_of_the_same_objects() {
    let fleet = three();
    for engine in ENGINES {
        let items = fleet.run(&format!("render --engine {engine}")).ok().documents();
        let list = fleet.run(&format!("render --engine {engine} --format json")).ok().json();
        assert_eq!(list, serde_json::json!({"apiVersion": "v1", "kind": "List", "items": items}));
    }
}
