use super::Site;

#[test]
fn each_flag_limits_what_changes() {
    for flags in ["--cluster prod-1", "--env prod", "-l region=eu", "-l region!=us"] {
        let site = Site::published();
        site.release("2.0.0");
        site.run(&format!("publish {flags}")).ok();
        assert_eq!(
            ["dev-1", "prod-1"].map(|cluster| site.remote.version("main", cluster)),
            ["1.0.0", "2.0.0"]
        );
        assert!(site.remote.message("main").ends_with("Stackgen-Clusters: prod-1\n"), "{flags}");
    }
}

#[test]
fn a_deleted_cluster_goes_only_if_it_is_named() {
    let site = Site::published();
    site.remove("clusters/dev-1.yaml");
    site.commit();
    site.run("publish --env prod").ok().says("Nothing to publish");
    site.run("publish --cluster dev-1").ok();
    assert_eq!(site.remote.clusters("main"), ["prod-1"]);
}

#[test]
fn a_misspelt_cluster_is_refused() {
    Site::published().refuses("publish --cluster prod1", "unknown-cluster").says("prod-1");
}
