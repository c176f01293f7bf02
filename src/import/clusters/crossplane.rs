//! This module reads Crossplane's managed EKS, AKS and GKE clusters, of both the Upjet providers and the
//! older native ones.

use super::Description;
use crate::yaml::{Node, Text};

pub fn read(group: &str, kind: &str, object: &Node) -> Option<Description> {
    let mut described = Description::of_object("crossplane", object);
    let external = object.written_at(&["metadata", "annotations", "crossplane.io/external-name"]);
    // A composition gives the object a name with a random ending.
    described.name = external.map(Text::from).or(described.name);
    let name = described.name.clone();
    let field = |path: &str| field(object, path);
    // Crossplane 2's namespaced kinds have an `m` in their group.
    let (version, facts) = match (group.replace(".m.", ".").as_str(), kind) {
        ("eks.aws.upbound.io" | "eks.aws.crossplane.io", "Cluster") => (
            field("version"),
            vec![
                ("type_code", Some("eks")),
                ("aws_cluster_name", name.as_deref()),
                ("aws_region", field("region")),
                ("aws_account_id", field("arn").and_then(|arn| arn.split(':').nth(4))),
                ("aws_vpc_id", field("vpcConfig.vpcId").or(field("resourcesVpcConfig.vpcId"))),
                ("oidc_issuer", field("identity.oidc.issuer")),
            ],
        ),
        ("containerservice.azure.upbound.io", "KubernetesCluster")
        | ("compute.azure.crossplane.io", "AKSCluster") => (
            field("currentKubernetesVersion").or(field("kubernetesVersion")).or(field("version")),
            vec![
                ("type_code", Some("aks")),
                ("azure_location", field("location")),
                ("azure_resource_group", field("resourceGroupName")),
                ("oidc_issuer", field("oidcIssuerUrl")),
            ],
        ),
        ("container.gcp.upbound.io" | "container.gcp.crossplane.io", "Cluster") => (
            ["masterVersion", "currentMasterVersion", "minMasterVersion", "initialClusterVersion"]
                .into_iter()
                .find_map(field),
            vec![
                ("type_code", Some("gke")),
                ("gcp_project", field("project")),
                ("gcp_location", field("location")),
            ],
        ),
        _ => return None,
    };
    described.prefer_version(version);
    for (key, value) in facts {
        described.add_fact(key, value);
    }
    Some(described)
}

/// Returns a field as it is observed, or else as it is asked for. Older API versions wrap each block in a
/// list of one.
fn field<'a>(object: &'a Node, path: &str) -> Option<&'a str> {
    let below = |start: &[&str]| {
        let step = |node: &'a Node, key| node.as_list().and_then(<[Node]>::first).unwrap_or(node).get(key);
        path.split('.').try_fold(object.get_path(start)?, step)?.as_written().filter(|text| !text.is_empty())
    };
    [&["status", "atProvider"][..], &["spec", "forProvider"], &["spec"]].into_iter().find_map(below)
}
