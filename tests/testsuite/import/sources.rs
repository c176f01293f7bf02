//! Each kind of source, and what must never be taken from one.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use super::{import_clusters, layer, secret};
use crate::support::{Fleet, yaml};

const LIST: &str = r#"apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Secret
  data: {config: eyJiZWFyZXJUb2tlbiI6Imh1bnRlcjIifQ==, name: cHJvZC0x, server: aHR0cHM6Ly9wcm9kLmludmFsaWQ=}
  metadata:
    name: cluster-4711
    labels: {argocd.argoproj.io/secret-type: cluster, environment: prod, tenant: shop, kubernetes_version: 1.30, gpu: no}
    annotations:
      aws_account_id: 012345678901
      replicas: "3"
      note: "it's {{ odd }}: \n#"
      admin_password: hunter2
      kubectl.kubernetes.io/last-applied-configuration: '{"stringData":{"config":"hunter2"}}'
- apiVersion: v1
  kind: Secret
  metadata: {name: argocd-secret}
  stringData: {admin.password: hunter2}
"#;

fn assert_no_file_has(fleet: &Fleet, text: &str) {
    for (path, bytes) in fleet.files("") {
        assert!(!String::from_utf8_lossy(&bytes).contains(text), "{path} holds {text}");
    }
}

#[test]
fn a_list_of_secrets_gives_text_and_no_credentials() {
    let fleet = Fleet::new(&[]);
    import_clusters(&fleet, LIST, "")
        .ok()
        .says("sensitive: admin_password")
        .says("no cluster: Secret")
        .never_shows("hunter2")
        .never_shows("eyJi");
    let expected = json!({
        "kubernetesVersion": "1.30", "environment": "prod", "tenant": "shop",
        "labels": {"gpu": "no", "kubernetes_version": "1.30"},
        "facts": {"aws_account_id": "012345678901", "note": "it's {{ odd }}: \n#", "replicas": "3"},
    });
    assert_eq!(layer(&fleet, "clusters/prod-1.yaml"), expected);
    assert_no_file_has(&fleet, "hunter2");
    assert_no_file_has(&fleet, "eyJi");
    fleet.run("validate").ok();
}

#[test]
fn a_stream_comes_from_standard_input() {
    let fleet = Fleet::new(&[]);
    let stream = [secret("a", "", ""), secret("b", "kubernetes_version: '1.31'", "")].join("---\n");
    let mut command = fleet.command();
    command.args(["import", "clusters", "-", "--kubernetes-version", "1.30", "--environment", "dev"]);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(stream.as_bytes()).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(layer(&fleet, "clusters/a.yaml"), json!({"kubernetesVersion": "1.30", "environment": "dev"}));
    assert_eq!(layer(&fleet, "clusters/b.yaml")["kubernetesVersion"], "1.31");
}

#[test]
fn a_cluster_keeps_its_name_in_argo_cd() {
    let fleet = Fleet::new(&[]);
    import_clusters(&fleet, &secret("Prod_EU", "", ""), "--kubernetes 1.30").ok();
    assert_eq!(layer(&fleet, "clusters/prod-eu.yaml")["argocd"]["destination"], "Prod_EU");
    import_clusters(&fleet, &secret("in-cluster", "", ""), "--kubernetes 1.30 --name hub").ok();
    assert_eq!(layer(&fleet, "clusters/hub.yaml")["argocd"]["destination"], "in-cluster");
}

#[test]
fn terraform_outputs() {
    let output = |value| json!({"sensitive": false, "type": "string", "value": value});
    let outputs = json!({
        "cluster_name": output(json!("eks-1")), "cluster_version": output(json!("1.30")),
        "account": output(json!(123456789012u64)), "nodes": output(json!(3)), "private": output(json!(false)),
        "subnets": output(json!(["a", "b"])), "unset": output(json!(null)), "enable_karpenter": output(json!(true)),
        "addons": output(json!({"enable_keda": false})), "gitops_metadata": output(json!({"aws_region": "eu-west-1"})),
        "db": {"sensitive": true, "type": "string", "value": "hunter2"},
        "repo": output(json!("https://me:hunter2@git.example.com/x")),
    });
    let fleet = Fleet::new(&[]);
    import_clusters(&fleet, &outputs.to_string(), "").ok().says("sensitive: db, repo").never_shows("hunter2");
    let expected = "
        kubernetesVersion: '1.30'
        labels: {enable_karpenter: 'true', enable_keda: 'false'}
        facts: {account: '123456789012', aws_region: eu-west-1, cluster_name: eks-1, cluster_version: '1.30', nodes: 3, private: false, subnets: [a, b]}";
    assert_eq!(layer(&fleet, "clusters/eks-1.yaml"), yaml(expected));
    assert_no_file_has(&fleet, "hunter2");
}

#[test]
fn outputs_that_overlap_or_nest_lose_nothing_unnoticed() {
    let outputs = json!({"metadata": {"region": "a"}, "region": "b", "addons": {"enable_keda": true, "keda": {"replicas": 2}}});
    let fleet = Fleet::new(&[]);
    import_clusters(&fleet, &outputs.to_string(), "--name c --kubernetes 1.30")
        .ok()
        .says("two outputs differ in `region`");
    let file = layer(&fleet, "clusters/c.yaml");
    assert_eq!(file["labels"], json!({"enable_keda": "true"}));
    assert_eq!(file["facts"], json!({"region": "a", "addons": outputs["addons"]}));
}

#[test]
fn clusters_of_one_name_in_two_namespaces_are_not_merged() {
    let cluster = |namespace: &str| {
        format!(
            "---\n{{apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {{name: c, namespace: {namespace}}}}}\n"
        )
    };
    import_clusters(&Fleet::new(&[]), &(cluster("a") + &cluster("b")), "--kubernetes 1.30")
        .fails("import")
        .says("differ in its namespace");
}

#[test]
fn pulumi_outputs() {
    let outputs = json!({
        "clusterName": "aks-1", "vpc": {"id": "v-1"}, "dsn": "[secret]", "db": {"host": "h", "login": "[secret]"},
        "kubeconfig": {"users": [{"user": {"token": "hunter2"}}]},
    });
    let fleet = Fleet::new(&[]);
    import_clusters(&fleet, &format!("{outputs:#}"), "--kubernetes-version v1.31.2")
        .ok()
        .never_shows("hunter2");
    let expected =
        json!({"kubernetesVersion": "v1.31.2", "facts": {"clusterName": "aks-1", "vpc": {"id": "v-1"}}});
    assert_eq!(layer(&fleet, "clusters/aks-1.yaml"), expected);
}

#[test]
fn a_credential_is_known_in_base64_and_below_a_wrapper() {
    let outputs = json!({
        // {"bearerToken":"hunter2"}, and the first line of a PKCS #8 key.
        "config": "eyJiZWFyZXJUb2tlbiI6Imh1bnRlcjIifQ==", "tls": "LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tCg==",
        "stack": {"db": {"sensitive": true, "value": "hunter2"}}, "dsn": {"secret": true, "value": "hunter2"},
        "admin_password_hash": "hunter2", "storage": "AccountName=a;AccountKey=hunter2",
        "ca": "LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCg==", "commit_hash": "abcd", "secret_name": "db",
    });
    let fleet = Fleet::new(&[]);
    import_clusters(&fleet, &outputs.to_string(), "--name c --kubernetes 1.30")
        .ok()
        .says("sensitive: admin_password_hash, config, dsn, stack, storage");
    assert_eq!(
        layer(&fleet, "clusters/c.yaml")["facts"],
        json!({"ca": outputs["ca"], "commit_hash": "abcd", "secret_name": "db"})
    );
}

#[test]
fn the_objects_of_provisioners() {
    let cases = [
        (
            "{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: c, labels: {environment: dev}}, spec: {topology: {version: v1.31.2}}}",
            "{kubernetesVersion: v1.31.2, environment: dev}",
        ),
        (
            "{apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: c}, spec: {controlPlaneRef: {kind: AWSManagedControlPlane, name: cp}}}\n---\n\
             {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlane, metadata: {name: cp}, spec: {version: v1.30, region: eu-west-1}}\n---\n\
             {apiVersion: v1, kind: ConfigMap, metadata: {name: cni}, data: {manifests: x}}",
            "{kubernetesVersion: v1.30, facts: {type_code: eks, aws_region: eu-west-1}}",
        ),
        (
            "{apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: c}, spec: {controlPlaneRef: {kind: GCPManagedControlPlane, name: cp}}}\n---\n\
             {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPManagedControlPlane, metadata: {name: cp}, spec: {controlPlaneVersion: 1.30.5, project: p, location: l}}",
            "{kubernetesVersion: 1.30.5, facts: {type_code: gke, gcp_project: p, gcp_location: l}}",
        ),
        (
            "{apiVersion: eks.aws.upbound.io/v1beta1, kind: Cluster, metadata: {name: c}, spec: {forProvider: {region: eu-west-1, version: '1.31'}}, status: {atProvider: \
             {version: '1.30', arn: 'arn:aws:eks:eu-west-1:012345678901:cluster/c', vpcConfig: [{vpcId: vpc-1}], identity: [{oidc: [{issuer: i}]}]}}}",
            "{kubernetesVersion: '1.30', facts: {type_code: eks, aws_cluster_name: c, aws_region: eu-west-1, aws_account_id: '012345678901', aws_vpc_id: vpc-1, oidc_issuer: i}}",
        ),
        (
            "{apiVersion: containerservice.azure.m.upbound.io/v1beta1, kind: KubernetesCluster, metadata: {name: c-x7k2p, annotations: {crossplane.io/external-name: c}}, \
             spec: {forProvider: {kubernetesVersion: 1.30.3, location: westeurope, resourceGroupName: g}}}",
            "{kubernetesVersion: 1.30.3, facts: {crossplane.io/external-name: c, type_code: aks, azure_location: westeurope, azure_resource_group: g}}",
        ),
        (
            "{apiVersion: container.gcp.upbound.io/v1beta2, kind: Cluster, metadata: {name: c}, spec: {forProvider: {location: europe-west4, minMasterVersion: latest}}, \
             status: {atProvider: {masterVersion: 1.30.5-gke.1014001, project: p}}}",
            "{kubernetesVersion: 1.30.5-gke.1014001, facts: {type_code: gke, gcp_location: europe-west4, gcp_project: p}}",
        ),
        (
            "{apiVersion: anywhere.eks.amazonaws.com/v1alpha1, kind: Cluster, metadata: {name: c}, spec: {kubernetesVersion: 1.30}}",
            "{kubernetesVersion: '1.30', facts: {type_code: eks-anywhere}}",
        ),
        (
            "{apiVersion: eksctl.io/v1alpha5, kind: ClusterConfig, metadata: {name: c, region: eu-west-1, version: '1.30', tags: {tenant: shop}}, vpc: {id: vpc-1}}",
            "{kubernetesVersion: '1.30', tenant: shop, facts: {tenant: shop, type_code: eks, aws_cluster_name: c, aws_region: eu-west-1, aws_vpc_id: vpc-1}}",
        ),
        (
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: facts}, data: {cluster_name: c, kubernetes_version: 1.30, id: 007, enable_keda: 'false'}}",
            "{kubernetesVersion: '1.30', labels: {enable_keda: 'false'}, facts: {cluster_name: c, kubernetes_version: '1.30', id: '007'}}",
        ),
    ];
    for (input, expected) in cases {
        let fleet = Fleet::new(&[]);
        import_clusters(&fleet, input, "").ok();
        assert_eq!(layer(&fleet, "clusters/c.yaml"), yaml(expected), "{input}");
        fleet.run("validate").ok();
    }
}

#[test]
fn a_source_among_the_clusters_is_not_replaced() {
    let config =
        "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: c, version: '1.30'}\n";
    let fleet = Fleet::new(&[("clusters/c.yaml", config)]);
    fleet.run("import clusters clusters/c.yaml").ok().prints("create clusters/imported/c.yaml");
    assert_eq!(fleet.read("clusters/c.yaml"), config);
    fleet.run("validate").ok();
}

#[test]
fn bad_input_changes_nothing_and_shows_none_of_its_text() {
    let good = secret("good", "kubernetes_version: '1.30'", "");
    let with_good = |bad: &str| format!("{good}---\n{bad}");
    let cases = [
        (with_good(&secret("c", "", "")), "--kubernetes-version"),
        (with_good(&secret("c", "kubernetes_version: latest", "")), "version latest"),
        (with_good(&secret("c", "kubernetes_version: '1.30', environment: ../x", "")), "cannot be the name"),
        (with_good(&secret("good", "kubernetes_version: '1.31'", "")), "two descriptions of `good`"),
        (
            with_good(&secret("c", "", "").replace("stringData: {name: \"c\"", "data: {name: 'hunter2!'")),
            "base64",
        ),
        (with_good(&secret("${NAME}", "", "")), "placeholder"),
        (with_good(&secret(&"c".repeat(64), "", "")), "--name"),
        (
            r#"{"db": {"sensitive": true, "type": "string", "value": "hunter2"}}"#.to_owned(),
            "names no cluster",
        ),
        (r#"{"db": {"sensitive": true, "value": "hunter2"} "cut"#.to_owned(), "input:1"),
        (r#"{"terraform_version": "1.9.0", "resources": ["hunter2"]}"#.to_owned(), "state file"),
        (
            r#"{"format_version": "1.2", "terraform_version": "1.9.0", "name": "c", "variables": {"db": {"value": "hunter2"}}}"#
                .to_owned(),
            "or a plan",
        ),
        (r#"{"version": 3, "checkpoint": {"latest": {"manifest": {}, "db": "hunter2"}}}"#.to_owned(), "state file"),
        ("apiVersion: v1\nkind: Secret\nstringData:\n  db: !hunter2\n".to_owned(), "YAML tag"),
        ("name: c\npassword: hunter2\n".to_owned(), "neither a Kubernetes object"),
        (String::new(), "describes no cluster"),
    ];
    for (input, message) in cases {
        let fleet = Fleet::new(&[]);
        let before = fleet.files("");
        import_clusters(&fleet, &input, "").exits(1).says(message).never_shows("hunter2");
        import_clusters(&fleet, &input, "--format json")
            .exits(1)
            .never_shows("hunter2")
            .prints("\"diagnostics\"");
        assert_eq!(fleet.files(""), before);
    }
}

#[test]
fn an_environment_must_fit_the_promotion() {
    let fleet = Fleet::new(&[("stackgen.yaml", "apiVersion: stackgen/v1\npromotion: [dev, prod]\n")]);
    import_clusters(&fleet, &secret("c", "environment: qa", ""), "--kubernetes 1.30")
        .fails("import")
        .says("not in `promotion`");
    import_clusters(&fleet, &secret("c", "environment: prod", ""), "--kubernetes 1.30").ok();
    assert!(fleet.files("environments").is_empty());
}
