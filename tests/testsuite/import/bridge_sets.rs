//! A repository with one ApplicationSet for each addon.

use serde_json::json;

use super::{IMPORT, addons, beside, import_clusters, imported, layer, secret, source};
use crate::support::yaml;

#[test]
fn names_versions_and_sync_policies_stay() {
    let fleet = imported(beside("sets"));
    let on = ["dev-1", "staging-1", "prod-1", "prod-2"].map(|cluster| addons(&fleet, cluster).join(" "));
    assert_eq!(
        on,
        ["certs dns ingress", "backup certs dns ingress", "backup certs ingress", "certs ingress"]
    );
    let versions = ["dev-1", "staging-1", "prod-1", "prod-2"]
        .map(|cluster| source(&fleet, cluster, "ingress")["targetRevision"].clone());
    assert_eq!(versions, ["2.10.0", "2.9.1", "2.9.1", "2.8.0"]);
    let (ingress, backup) = (fleet.element("prod-1", "ingress"), fleet.element("prod-1", "backup"));
    assert_eq!([&ingress["name"], &ingress["namespace"]], ["addon-prod-1-ingress", "ingress"]);
    assert_eq!(source(&fleet, "prod-1", "ingress")["helm"]["releaseName"], "edge");
    assert_eq!([&backup["name"], &backup["namespace"]], ["backup-on-prod-1", ""]);
    assert_eq!(backup["patch"]["metadata"]["finalizers"], json!(["resources-finalizer.argocd.argoproj.io"]));
    assert_eq!(
        ingress["patch"]["spec"]["syncPolicy"],
        json!({"automated": {}, "syncOptions": ["CreateNamespace=true"]})
    );
    assert_eq!(backup["patch"]["spec"].get("syncPolicy"), None);
}

#[test]
fn inline_values_still_win_over_every_file() {
    let fleet = imported(beside("sets"));
    let expected = json!({
        "replicas": 3, "resources": {"limits": {"cpu": null, "memory": "64Mi"}}, "args": [],
        "clusterName": "prod-1", "account": "012345678901", "service": {"type": "LoadBalancer", "port": 8443},
        "banner": "{{.metadata.annotations.account_id}} and ${{ github.sha }}",
    });
    assert_eq!(fleet.values("prod-1", "ingress"), expected);
    let expected = json!({"policy": "upsert-only", "zones": ["dev.example.com"], "alert": "{{ $labels.zone }} is down in dev"});
    assert_eq!(fleet.values("dev-1", "dns"), expected);
    assert_eq!(fleet.values("staging-1", "dns")["policy"], "sync");
}

#[test]
fn what_clusters_share_is_said_once() {
    let fleet = imported(beside("sets"));
    assert_eq!(
        layer(&fleet, "stackgen.yaml")["argocd"],
        json!({"applicationName": "addon-${{ cluster.name }}-${{ addon.name }}"})
    );
    let expected = "{enabled: false, aliases: [ingress-controller], repoUrl: 'https://charts.example.com', version: 2.10.0, releaseName: edge,
        ignoreDifferences: [{kind: Secret, name: edge-tls, jsonPointers: [/data]}]}";
    assert_eq!(layer(&fleet, "stacks/base.yaml")["addons"]["ingress"], yaml(expected));
    assert_eq!(
        layer(&fleet, "environments/staging.yaml"),
        json!({"addons": {"ingress": {"version": "2.9.1"}}})
    );
    assert_eq!(layer(&fleet, "clusters/prod-2.yaml").get("addons"), None);
    assert!(
        fleet
            .read("files/environments/default/addons/ingress/values.yaml")
            .starts_with("# Small by default.")
    );
    assert!(fleet.files("").values().all(|bytes| !String::from_utf8_lossy(bytes).contains("never-copied")));
}

#[test]
fn a_cluster_that_comes_later_needs_only_its_secret() {
    let fleet = imported(beside("sets"));
    let labels = "environment: prod, kubernetes_version: '1.32', enable_ingress_controller: 'true', enable_certs: 'true'";
    import_clusters(&fleet, &secret("new", labels, "account_id: '000000000007'"), "").ok();
    assert_eq!(source(&fleet, "new", "ingress")["targetRevision"], "2.8.0");
    assert_eq!(fleet.values("new", "ingress")["service"]["type"], "LoadBalancer");
    assert_eq!(fleet.values("new", "ingress")["account"], "000000000007");
    assert_eq!(fleet.values("new", "certs"), json!({"selfSigned": true}));

    // The old selector also asked for `cloud`.
    import_clusters(
        &fleet,
        &secret("new", &format!("{labels}, enable_backup: 'true'"), "account_id: '7'"),
        "",
    )
    .ok();
    fleet.run("render --cluster new").exits(1).says("cloud=aws");
}

#[test]
fn a_list_in_an_annotation_never_turns_into_text_unnoticed() {
    let fleet = beside("sets");
    fleet.run(IMPORT).ok().says("`values.zones` of `dns` is a literal value");
    fleet.run("render").ok().never_shows("is text here");
    import_clusters(
        &fleet,
        &secret(
            "new",
            "kubernetes_version: '1.33', environment: dev, enable_dns: 'true'",
            "dns_zones: '[a]'",
        ),
        "",
    )
    .ok();
    fleet.run("render --cluster new").ok().says("`values.zones` is text here");
    fleet.replace("../secrets.yaml", "[dev.example.com]", "[other.example.com]");
    fleet.run("import clusters ../secrets.yaml").ok();
    fleet.run("render --cluster dev-1").exits(1).says("dns_zones=[dev.example.com]");
}

#[test]
fn without_clusters_their_overrides_wait() {
    let fleet = beside("sets");
    fleet.run("import bridge ../old").fails("import").says("--repository-url");
    let report = fleet
        .run("import bridge ../old --repository-url https://git.example.com/fleet.git --format json")
        .ok()
        .json();
    assert_eq!(report["pending"], json!(["prod-1"]));
    fleet.run("import clusters ../secrets.yaml").ok().prints("delete pending/prod-1.yaml");
    assert_eq!(fleet.values("prod-1", "ingress"), imported(beside("sets")).values("prod-1", "ingress"));
}

#[test]
fn the_folder_may_be_the_root_or_the_base_path() {
    let expected = imported(beside("sets")).values("prod-1", "ingress");
    for folder in ["../root", "../root/gitops"] {
        let fleet = beside("sets");
        fleet
            .files("../old")
            .iter()
            .for_each(|(path, bytes)| fleet.write(&format!("../root/gitops/{path}"), bytes));
        fleet.replace("../secrets.yaml", "basepath: \"\"", "basepath: gitops/");
        fleet.run(&IMPORT.replace("../old", folder)).ok().never_shows("no imported addon reads");
        assert_eq!(fleet.values("prod-1", "ingress"), expected);
    }
}

#[test]
fn a_dry_run_reports_as_json_and_writes_nothing() {
    let fleet = beside("sets");
    let report = fleet.run(&format!("{IMPORT} --dry-run --format json")).ok().json();
    assert_eq!([&report["written"], &report["applications"]], [&json!(false), &json!(12)]);
    let certs = json!({"name": "certs", "applicationSets": ["addons-certs-cloud", "addons-certs-plain"], "clusters": ["dev-1", "prod-1", "prod-2", "staging-1"]});
    assert_eq!(report["addons"][1], certs);
    assert!(fleet.files("").is_empty());
}

#[test]
fn a_fleet_in_the_same_repository_keeps_its_branch() {
    for (flags, branch) in
        [("", json!("master")), ("--repository-url https://git.example.com/fleet.git", json!(null))]
    {
        let fleet = beside("sets");
        fleet.replace("../secrets.yaml", "revision: main", "revision: master");
        fleet.run(&format!("{IMPORT} {flags}")).ok();
        assert_eq!(layer(&fleet, "stackgen.yaml")["gitops"]["branch"], branch);
    }
}

#[test]
fn a_narrower_rule_takes_back_what_a_wider_one_sets() {
    let fleet = beside("sets");
    fleet.write("../old/bootstrap/varying.yaml", include_str!("fixtures/varying.yaml"));
    let fleet = imported(fleet);
    // The proof holds the given clusters to their originals, and the rules alone must give them that.
    for cluster in ["dev-1", "staging-1", "prod-1", "prod-2"] {
        let own = &layer(&fleet, &format!("clusters/{cluster}.yaml"))["addons"]["edge"];
        assert!(own.as_object().is_none_or(|keys| keys.keys().all(|key| key == "dependsOn")), "{own}");
    }
    let (newer, older) = (fleet.element("prod-1", "edge"), fleet.element("prod-2", "edge"));
    assert_eq!([&newer["project"], &newer["namespace"]], ["live", ""]);
    assert_eq!([&older["project"], &older["namespace"]], ["default", "old"]);
    assert_eq!(fleet.values("prod-1", "edge"), json!({"args": ["a", "b", "c", "d", "prod-1", "e"]}));
}
