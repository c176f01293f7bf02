use super::*;

const PEM: &str = r"-----BEGIN CERTIFICATE-----\nQQ==\n-----END CERTIFICATE-----\n";
const ENCODED: &str = "LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tClFRPT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=";
const SHARED: &str = "connection:
  server: ${{ cluster.facts.endpoint }}
  aws: {roleArn: 'arn:aws:iam::${{ cluster.facts.aws_account_id }}:role/argocd'}
";
const FACTS: &str = "environment: prod\nfacts: {endpoint: 'https://k8s.example.com/', aws_account_id: 012345678901, aws_cluster_name: eks-1, nodes: 3}\n";

fn connected(own: &str) -> Fleet {
    Fleet::new(&[
        ("stacks/1.30.yaml", WEB),
        ("environments/prod.yaml", SHARED),
        ("clusters/c.yaml", &format!("{CLUSTER}{FACTS}{own}")),
    ])
}

fn config(fleet: &Fleet) -> Value {
    serde_json::from_str(fleet.run("render").ok().documents()[0]["stringData"]["config"].as_str().unwrap())
        .unwrap()
}

#[test]
fn the_secret_has_what_gitops_bridge_would_give_it() {
    let fleet = connected(&format!("labels: {{region: eu}}\nconnection: {{caData: \"{PEM}\"}}"));
    let secret = fleet.run("render").ok().documents().remove(0);
    let labels = json!({
        "argocd.argoproj.io/secret-type": "cluster", "cluster_name": "c", "kubernetes_version": "1.30",
        "environment": "prod", "region": "eu", "enable_web": "true",
    });
    assert_eq!(secret["metadata"]["labels"], labels);
    let annotations = &secret["metadata"]["annotations"];
    assert_eq!(
        [&annotations["aws_account_id"], &annotations["nodes"], &annotations["environment"]],
        ["012345678901", "3", "prod"]
    );
    assert_eq!(
        [&secret["stringData"]["name"], &secret["stringData"]["server"]],
        ["c", "https://k8s.example.com"]
    );
    let expected = json!({
        "tlsClientConfig": {"insecure": false, "caData": ENCODED},
        "awsAuthConfig": {"clusterName": "eks-1", "roleARN": "arn:aws:iam::012345678901:role/argocd"},
    });
    assert_eq!(config(&fleet), expected);
    assert_eq!(config(&connected(&format!("connection: {{caData: {ENCODED}}}"))), expected);
}

#[test]
fn an_exec_provider_replaces_a_dropped_role() {
    let fleet = connected(
        "connection: {aws: null, exec: {command: auth, args: [gcp, 1.30], env: {NODES: '${{ cluster.facts.nodes }}'}}}",
    );
    let expected = json!({"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "auth", "args": ["gcp", "1.30"], "env": {"NODES": "3"}});
    assert_eq!(
        config(&fleet),
        json!({"tlsClientConfig": {"insecure": false}, "execProviderConfig": expected})
    );
}

#[test]
fn a_hub_reaches_itself_without_a_login_and_null_drops_the_secret() {
    let fleet = connected("argocd: {hub: self}");
    assert_eq!(
        fleet.run("render").ok().documents()[0]["stringData"]["server"],
        "https://kubernetes.default.svc"
    );
    assert_eq!(config(&fleet), json!({"tlsClientConfig": {"insecure": false}}));
    assert_eq!(connected("connection: null").run("render").ok().documents().len(), 1);
}

#[test]
fn under_per_addon_the_secret_is_the_hubs() {
    let fleet = connected("argocd: {layout: perAddon}");
    fleet.run("render --write").ok();
    named(&documents(&fleet.read("rendered/_hub-default/stackgen/applicationset.yaml")), "Secret", "c");
}

#[test]
fn mistakes_are_errors_that_show_no_secret() {
    let cases = [
        ("connection: {bearerToken: hunter2hunter2}", "unknown-key"),
        ("connection: {server: 'https://admin:hunter2hunter2@k8s.example.com'}", "credential-in-url"),
        ("connection: {server: 'http://k8s.example.com'}", "invalid-value"),
        ("connection: {caData: \"-----BEGIN PRIVATE KEY-----\\nhunter2hunter2\"}", "invalid-value"),
        ("connection: {aws: {roleArn: 'arn:aws:iam::12345678901:role/x'}}", "invalid-value"),
        ("connection: {server: 'https:k8s.example.com'}", "invalid-value"),
        ("connection: {server: 'https://k8s.example.com?auth=hunter2hunter2'}", "invalid-value"),
        ("connection: {proxyUrl: 'proxy.example.com:3128'}", "invalid-value"),
        ("connection: {aws: {clusterName: ''}}", "invalid-value"),
        (
            "connection: {aws: null, exec: {command: auth, env: {ALL: '${{ cluster.facts }}'}}}",
            "invalid-value",
        ),
        ("connection: {aws: null, exec: {command: auth, apiVersion: v1}}", "invalid-value"),
        (
            "connection: {aws: null, exec: {command: curl, args: [-H, 'Authorization: Bearer hunter2hunter2']}}",
            "invalid-value",
        ),
        ("connection: {aws: null}", "missing-key"),
        ("connection: {exec: {command: auth}}", "conflicting-keys"),
        ("connection: {aws: null, exec: {args: [x]}}", "missing-key"),
        (
            "connection: {aws: null, exec: {command: auth, env: {AWS_SECRET_ACCESS_KEY: hunter2hunter2}}}",
            "invalid-value",
        ),
        ("connection: {aws: null, exec: {command: auth, args: [--token, hunter2hunter2]}}", "invalid-value"),
        ("argocd: {destination: 'https://other.example.com'}", "conflicting-keys"),
        ("labels: {team: two words}", "invalid-name"),
        ("engine: flux", "unsupported"),
    ];
    for (own, code) in cases {
        connected(own).run("render").fails(code).says(".yaml:").never_shows("hunter2");
    }
    connected("").run("render --engine flux").ok();
}

#[test]
fn an_overruled_label_is_corrected_under_an_alias_too() {
    let fleet = connected("addons: {web: {enabled: false}}");
    fleet.write("defaults.yaml", "labels: {enable_www: 'true'}\naddons: {web: {aliases: [www]}}");
    assert_eq!(fleet.run("render").ok().documents()[0]["metadata"]["labels"]["enable_www"], "false");
}

#[test]
fn diff_shows_the_connection_and_what_goes_on_its_secret() {
    let fleet = connected("");
    fleet.commit();
    fleet.replace("environments/prod.yaml", "role/argocd", "role/other");
    fleet.replace(
        "clusters/c.yaml",
        "nodes: 3}",
        "nodes: 4, password: hunter2hunter2}\nlabels: {region: eu}",
    );
    insta::assert_snapshot!(fleet.run("diff").ok().stdout.replace(" on 1 cluster (c)", ""), @r#"
    1 cluster changes.
      ~ clusterSecret.annotations.nodes "3" -> "4"
      + clusterSecret.annotations.password (unset) -> (hidden)
      + clusterSecret.labels.region (unset) -> eu
      ~ connection.aws.roleArn arn:aws:iam::012345678901:role/argocd -> arn:aws:iam::012345678901:role/other
    "#);
}
