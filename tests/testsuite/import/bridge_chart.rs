//! A repository that uses the gitops-bridge Helm chart.

use serde_json::json;

use super::{IMPORT, addons, beside, import_clusters, imported, layer, secret, source};
use crate::support::{Fleet, yaml};

const VALUES: &str = "../old/charts/gitops-bridge/values.yaml";
const CLUSTERS: [&str; 4] = ["dev-1", "staging-1", "prod-1", "prod-2"];

fn with_stacks() -> Fleet {
    let fleet = beside("chart");
    fleet.replace(VALUES, "useSelector: false\nuseStack: false", "useSelector: true\nuseStack: true");
    fleet
}

#[test]
fn the_values_files_decide_what_is_on_and_labels_do_not() {
    let fleet = beside("chart");
    fleet.run(IMPORT).ok().says("not a version of the gitops-bridge chart's template");
    fleet.run("validate").ok();
    let on = CLUSTERS.map(|cluster| addons(&fleet, cluster).join(" "));
    assert_eq!(
        on,
        ["ingress", "canary cert-issuer ingress", "cert-issuer ingress", "cert-issuer dns ingress"]
    );
    let element = fleet.element("prod-2", "cert-issuer");
    assert_eq!([&element["name"], &element["namespace"]], ["addon-cert-issuer", "bank"]);
    assert_eq!(fleet.values("prod-2", "cert-issuer"), json!({"email": "bank@example.com"}));
    assert_eq!(
        layer(&fleet, "tenants/shop.yaml")["addons"]["canary"]["variants"][0]["when"],
        json!({"environment": "staging"})
    );
}

#[test]
fn values_keep_their_order_across_folders_and_versions() {
    let fleet = imported(beside("chart"));
    // The tenant's folder comes after the cluster's, which is not a fleet's order.
    let expected = json!({"replicas": 3, "from": "tenant", "zone": "a", "legacyPorts": false, "account": "012345678901", "service": {"type": "LoadBalancer"}});
    assert_eq!(fleet.values("prod-1", "ingress"), expected);
    assert_eq!(fleet.values("prod-2", "ingress")["from"], "environment");
    assert_eq!(fleet.values("dev-1", "ingress").get("legacyPorts"), None);
    fleet.write("profiles/old.yaml", "when: {environment: dev}\naddons: {ingress: {version: 2.9.0}}\n");
    assert_eq!(fleet.values("dev-1", "ingress")["legacyPorts"], true);
}

#[test]
fn a_resources_chart_keeps_the_release_name() {
    let fleet = imported(beside("chart"));
    let resources = &fleet.element("prod-1", "ingress")["patch"]["spec"]["sources"][1];
    assert_eq!(resources["helm"]["releaseName"], "edge");
    assert_eq!(
        yaml(resources["helm"]["values"].as_str().unwrap()),
        json!({"classes": ["public", "internal"], "environment": "prod"})
    );
    fleet.run("render --cluster prod-1 --all-files").ok().prints("extra-charts/resources");
}

#[test]
fn stacks_become_revisions_and_pins() {
    let fleet = with_stacks();
    let report = fleet.run(&format!("{IMPORT} --format json")).ok().json();
    fleet.run("validate").ok();
    let stacks = json!({
        "stacks/k8s-v1.32/addons-default.yaml": "1.32", "stacks/k8s-v1.33/addons-default.yaml": "1.33",
        "stacks/k8s-v1.33/addons-v1.9.yaml": "1.33-r1", "stacks/k8s-v1.33/addons-v1.10.yaml": "1.33-r2",
    });
    assert_eq!(report["stacks"], stacks);
    let versions = CLUSTERS.map(|cluster| source(&fleet, cluster, "ingress")["targetRevision"].clone());
    assert_eq!(versions, ["2.11.0", "2.10.0", "2.9.1", "2.8.0"]);
    assert_eq!(fleet.element("prod-1", "ingress")["name"], "addon-ingress-prod-1");
    assert_eq!(layer(&fleet, "clusters/prod-1.yaml")["stacks"], json!({"1.33": "1.33-r1"}));
    assert_eq!(layer(&fleet, "stacks/base.yaml")["addons"]["ingress"].get("version"), None);

    let labels = "tenant: shop, environment: prod, kubernetes_version: '1.33', enable_certs: 'true'";
    import_clusters(&fleet, &secret("new", labels, "certs_role: r"), "").ok();
    assert_eq!(source(&fleet, "new", "cert-issuer")["targetRevision"], "v1.15.2");
}

#[test]
fn a_cluster_whose_stack_lacks_an_addon_does_not_get_it() {
    let fleet = with_stacks();
    fleet.replace("../old/stacks/k8s-v1.33/addons-v1.9.yaml", "  cert_issuer:", "  other:");
    fleet.run(IMPORT).ok().says("`cert-issuer` is left off: the stack has no chart for it (cluster prod-1)");
    assert_eq!(addons(&fleet, "prod-1"), ["ingress"]);
}

#[test]
fn an_addon_that_the_chart_cannot_look_up_in_a_stack_is_not_installed() {
    let fleet = with_stacks();
    for path in fleet.files("../old").into_keys().map(|path| format!("../old/{path}")) {
        fleet.write(&path, fleet.read(&path).replace("cert_issuer", "cert-issuer"));
    }
    fleet.run(IMPORT).ok().says("`cert-issuer` is not imported: with stacks");
    assert_eq!(addons(&fleet, "prod-1"), ["ingress"]);
}

#[test]
fn a_values_file_alone_gets_the_charts_usual_settings() {
    let fleet = with_stacks();
    let values = fleet.read(VALUES);
    std::fs::remove_dir_all(fleet.root.join("../old/charts/gitops-bridge")).unwrap();
    fleet.write(
        "../old/addons.yaml",
        format!("useSelector: true\nuseStack: true\n{}", &values[values.find("addons:\n").unwrap()..]),
    );
    fleet
        .run(IMPORT)
        .ok()
        .says("usual settings are assumed")
        .says("no imported addon reads ../old/tenants/shop/default/addons/ingress/values.yaml");
    let versions = CLUSTERS.map(|cluster| source(&fleet, cluster, "ingress")["targetRevision"].clone());
    assert_eq!(versions, ["2.11.0", "2.10.0", "2.9.1", "2.8.0"]);
    assert_eq!(fleet.values("prod-1", "ingress")["from"], "cluster");
}

#[test]
fn the_application_set_that_installs_the_chart_says_which_overrides_count() {
    let fleet = beside("chart");
    let parent = r#"
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: cluster-addons}
spec:
  goTemplate: true
  generators: [{clusters: {selector: {matchLabels: {cloud: aws}}}}]
  template:
    metadata: {name: cluster-addons}
    spec:
      source:
        repoURL: "{{.metadata.annotations.addons_repo_url}}"
        path: charts/gitops-bridge
        helm:
          ignoreMissingValueFiles: true
          valueFiles: ["/environments/{{.metadata.labels.environment}}/addons/gitops-bridge/values.yaml"]
          valuesObject: {addons: {dns: {enabled: true}}}
"#;
    fleet.write("../old/bootstrap/addons.yaml", parent);
    fleet.run(IMPORT).ok().says("no imported addon reads ../old/default/addons/gitops-bridge/values.yaml");
    assert_eq!(
        CLUSTERS.map(|cluster| addons(&fleet, cluster).join(" ")),
        ["", "dns", "cert-issuer dns", "cert-issuer dns"]
    );
}

#[test]
fn names_in_a_stacks_config_do_not_become_paths() {
    let fleet = with_stacks();
    let config = "../old/stacks/k8s-v1.33/addons-config.yaml";
    fleet.replace(config, "      dev:", "      eu/../../../qa: {addons_version: v1.9}\n      dev:");
    fleet.replace(config, "      prod-1:", "      Prod_EU: {addons_version: v1.9}\n      prod-1:");
    let fleet = imported(fleet);
    assert_eq!(
        layer(&fleet, "profiles/stacks-shop.eu-..-..-..-qa.yaml")["when"],
        json!({"tenant": "shop", "labels": {"environment": "eu/../../../qa"}})
    );
    let labels = "tenant: shop, environment: prod, kubernetes_version: '1.33'";
    import_clusters(&fleet, &secret("Prod_EU", labels, ""), "").ok();
    assert_eq!(layer(&fleet, "clusters/prod-eu.yaml")["stacks"], json!({"1.33": "1.33-r1"}));
}
