//! One cluster's change costs one cluster's objects.

use super::Site;

#[test]
fn the_trees_of_other_clusters_stay_the_same() {
    let site = Site::new();
    let others: Vec<String> = (0..100).map(|number| format!("edge-{number}")).collect();
    others.iter().for_each(|name| site.write(&format!("clusters/{name}.yaml"), "kubernetesVersion: 1.30\n"));
    site.commit();
    site.run("publish").ok();
    let trees =
        || Vec::from_iter(others.iter().map(|name| site.remote.tree("main", &format!("rendered/{name}"))));
    let before = trees();
    for (version, flags) in [("2.0.0", ""), ("3.0.0", "--cluster dev-1")] {
        site.write(
            "clusters/dev-1.yaml",
            format!("kubernetesVersion: 1.30\naddons: {{app: {{version: {version}}}}}\n"),
        );
        site.commit();
        let report = site.run(&format!("publish --format json {flags}")).ok().json();
        assert_eq!(report["files"].as_array().unwrap().len(), 1);
        assert_eq!(site.remote.version("main", "dev-1"), version);
        assert_eq!(trees(), before);
    }
}
