//! Destructive changes are judged against what the target holds.

use super::Site;

#[test]
fn a_new_namespace_needs_the_flag_even_after_it_was_written_locally() {
    let site = Site::published();
    site.app("version: 1.0.0, namespace: other");
    site.run("render --write").ok();
    site.commit();
    for arguments in ["publish", "publish --dry-run", "publish --pr"] {
        site.refuses(arguments, "destructive").says("--allow-destructive");
    }
    site.run("publish --allow-destructive").ok().says("Pushed");
}

#[test]
fn a_change_that_was_never_published_does_not_count() {
    let site = Site::published();
    site.app("version: 1.0.0, namespace: other");
    site.run("render --write").ok();
    site.release("2.0.0");
    site.run("publish").ok();
}

#[test]
fn the_published_removal_policy_decides() {
    let site = Site::new();
    site.app("version: 1.0.0, onRemove: delete");
    site.run("publish").ok();
    site.app("version: 1.0.0, onRemove: keep");
    site.remove("clusters/dev-1.yaml");
    site.commit();
    site.refuses("publish", "destructive").says("dev-1");
}

#[test]
fn another_engine_is_refused() {
    let site = Site::published();
    site.append("stackgen.yaml", "engine: flux\n");
    site.commit();
    site.refuses("publish", "destructive");
}

#[test]
fn a_fleet_without_clusters_does_not_empty_the_target() {
    let site = Site::published();
    site.remove("clusters/dev-1.yaml");
    site.remove("clusters/prod-1.yaml");
    site.commit();
    site.run("publish").exits(1);
    assert_eq!(site.remote.clusters("main"), ["dev-1", "prod-1"]);
}
