//! When output paths start in another folder, the old output stays live.

use super::{Site, set_of};

#[test]
fn another_gitops_path_is_refused_and_then_warned_of() {
    for (old, new) in [(".", "live"), ("live", "."), ("live", "other/place")] {
        let site = Site::new();
        site.replace("stackgen.yaml", "branch: main", &format!("path: {old}"));
        site.commit();
        site.run("publish").ok().never_shows("warning");
        site.replace("stackgen.yaml", &format!("path: {old}"), &format!("path: {new}"));
        site.commit();
        site.refuses("publish", "destructive").says(&format!("gitops.path: {old}"));
        site.run("publish --allow-destructive").ok().says("stays live");
        assert_eq!(
            site.remote.files("main").keys().filter(|path| path.ends_with(&set_of("dev-1"))).count(),
            2
        );
        if new != "." {
            site.run("publish").ok().says("stays live");
        }
    }
}

#[test]
fn a_fleet_that_moves_keeps_its_output_with_gitops_path() {
    let site = Site::published();
    site.move_to("fleet");
    site.commit();
    site.refuses("-C fleet publish", "destructive").says("gitops.path: .");
    site.replace("fleet/stackgen.yaml", "branch: main", "path: .");
    site.commit();
    site.run("-C fleet publish").ok().says("Nothing to publish").never_shows("warning");
}
