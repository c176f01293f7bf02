//! `charts mirror`.

use serde_json::json;

use super::*;
use crate::support::yaml;

fn pushes(registry: &Server) -> usize {
    registry.calls().iter().filter(|call| call.method != "GET").count()
}

#[test]
fn a_folder_becomes_a_repository_and_keeps_what_it_had() {
    let newer = Chart::new("app", "1.10.0").says("appVersion: 1.20");
    let server = Server::with(&[app(), newer.clone()]);
    let fleet = fleet_of(&server.url, "1.0.0");
    append(&fleet, CLUSTER, "airgapped: true\n");
    fleet.run("charts mirror --to ../mirror --dry-run").ok().prints("add app 1.0.0");
    assert!(!fleet.root.join("../mirror").exists());
    fleet.run("charts mirror --to ../mirror").ok().says(&format!("\"{}\": ", server.url));
    fleet.replace(STACK, "1.0.0", "1.10.0");
    fleet.run("charts mirror --to ../mirror").ok().says("1 chart added");
    let files = fleet.files("../mirror");
    assert_eq!(Vec::from_iter(files.keys()), ["app-1.0.0.tgz", "app-1.10.0.tgz", "index.yaml"]);
    assert_eq!(files["app-1.0.0.tgz"], app().archive());
    let entry = json!({
        "apiVersion": "v2", "name": "app", "version": "1.10.0", "appVersion": "1.20",
        "digest": digest(&newer.archive())[7..], "urls": ["app-1.10.0.tgz"],
    });
    let entries = &yaml(&fleet.read("../mirror/index.yaml"))["entries"]["app"];
    assert_eq!((&entries[0], &entries[1]["version"]), (&entry, &json!("1.0.0")));
    fleet.run("charts mirror --to ../mirror").ok().says("0 charts added, 1 there already");
    assert_eq!(fleet.files("../mirror"), files);
}

#[test]
fn a_folder_is_pushed_without_a_fleet_or_upstream() {
    let chart = Chart::new("app", "1.0.0+b")
        .says("annotations: {n: 1}\ndependencies: [{name: a, version: 2, enabled: true}]");
    let (upstream, registry) = (Server::with(std::slice::from_ref(&chart)), Server::new());
    let (fleet, inside) = (fleet_of(&upstream.url, "1.0.0+b"), Fleet::empty());
    fleet.run(&format!("charts mirror --to {}", inside.root.join("carried").display())).ok();
    upstream.calls();
    let push = format!("charts mirror --from carried --to {}", registry.oci());
    inside.run(&format!("{push} --dry-run")).ok().says("1 chart would be added");
    assert_eq!(pushes(&registry), 0);
    inside.run(&push).ok().prints("add app 1.0.0+b");
    let read = |path: &str| registry.get(&format!("/v2/charts/app/{path}"));
    let manifest: Value = serde_json::from_slice(&read("manifests/1.0.0_b")).unwrap();
    let blob = |descriptor: &Value| read(&format!("blobs/{}", descriptor["digest"].as_str().unwrap()));
    assert_eq!(blob(&manifest["layers"][0]), chart.archive());
    let config: Value = serde_json::from_slice(&blob(&manifest["config"])).unwrap();
    assert_eq!(config["annotations"], json!({"n": "1"}));
    assert_eq!(config["dependencies"], json!([{"name": "a", "version": "2", "enabled": true}]));
    registry.calls();
    inside.run(&push).ok().says("1 there already");
    assert_eq!((pushes(&registry), upstream.calls().len()), (0, 0));
}

#[test]
fn a_folder_that_was_damaged_on_its_way_is_refused() {
    let (fleet, registry) = (fleet_of(&Server::with(&[app()]).url, "1.0.0"), Server::new());
    let push = || fleet.run(&format!("charts mirror --from ../mirror --to {}", registry.oci()));
    push().fails("missing-file").says("holds no chart");
    fleet.run("charts mirror --to ../mirror").ok();
    fleet.write("../mirror/app-1.0.0.tgz", app().file("tampered", "").archive());
    push().fails("digest-mismatch");
    fleet.remove("../mirror/app-1.0.0.tgz");
    fleet.write("../mirror/other-1.0.0.tgz", Chart::new("other", "1.0.0").archive());
    push().fails("missing-file").says("app 1.0.0");
    fleet.write("../mirror/index.yaml", "entries: [");
    push().fails("bad-chart");
    assert_eq!(pushes(&registry), 0);
}

#[test]
fn nothing_in_a_mirror_is_replaced() {
    let (upstream, registry) = (Server::with(&[app(), Chart::new("other", "1.0.0")]), Server::new());
    let (fleet, twin) = (fleet_of(&upstream.url, "1.0.0"), app().file("different", ""));
    append(&fleet, STACK, &format!("  other: {{repoUrl: '{}', version: 1.0.0}}\n", upstream.url));
    registry.push(&twin);
    fleet.run(&format!("charts mirror --to {}", registry.oci())).fails("digest-mismatch");
    assert_eq!(pushes(&registry), 0);
    fleet.write("../mirror/app-1.0.0.tgz", twin.archive());
    fleet.run("charts mirror --to ../mirror").fails("digest-mismatch");
    assert_eq!(fleet.files("../mirror").len(), 1);
    fleet.write("../theirs/index.yaml", "entries: {}\n");
    fleet.run("charts mirror --to ../theirs").fails("foreign-file");
    append(
        &fleet,
        STACK,
        &format!("  twin: {{repoUrl: '{}', chart: app, version: 1.0.0}}\n", registry.oci()),
    );
    fleet.run("charts mirror --to ../new").fails("digest-mismatch").says("another repository");
}

#[test]
fn a_chart_that_clusters_would_not_find_there_is_refused() {
    let server = Server::with(&[Chart::new("app", "v1.0.0")]);
    let fleet = fleet_of(&server.url, "1.0.0");
    fleet.run("charts mirror --to ../mirror").ok();
    fleet.run(&format!("charts mirror --to {}", server.oci())).fails("chart-not-found").says("v1.0.0");
    server.push(&app());
    let fleet = fleet_of(&format!("oci://{}", server.host()), "1.0.0");
    append(&fleet, STACK, "    chart: charts/app\n");
    fleet.run("charts mirror --to ../mirror").fails("chart-not-found").says("`repoUrl`");
}

#[test]
fn a_selection_narrows_it_and_charts_in_git_are_named() {
    let server = Server::with(&[app(), Chart::new("app", "2.0.0")]);
    let fleet = fleet_of(&server.url, "1.0.0");
    let in_git = format!("{{repoUrl: '{}/a.git', path: a, version: v1}}", server.url);
    fleet.write(
        "clusters/two.yaml",
        format!("kubernetesVersion: 1.30\naddons: {{app: {{version: 2.0.0}}, a: {in_git}}}"),
    );
    let report = fleet.run("charts mirror --to ../mirror --cluster two --format json").ok().json();
    assert_eq!(Vec::from_iter(fleet.files("../mirror").into_keys()), ["app-2.0.0.tgz", "index.yaml"]);
    assert_eq!(report["gitRepositories"], json!([format!("{}/a.git", server.url)]));
    for wrong in ["https://127.0.0.1", "oci://", "oci://user:hunter2@127.0.0.1"] {
        fleet.run(&format!("charts mirror --to {wrong}")).exits(2).never_shows("hunter2");
    }
}
