//! This module reads the cluster objects of Cluster API, EKS Anywhere and eksctl.

use super::Description;
use super::description::texts;
use crate::yaml::{Node, Text};

/// Reads a Cluster of Cluster API. Without a ClusterClass, the version is on the control plane's object,
/// which may be among `others`.
pub fn cluster_api(cluster: &Node, others: &[&Node]) -> Description {
    let mut described = Description::of_object("cluster-api", cluster);
    let referred = |reference: &str| {
        let reference = cluster.get_path(&["spec", reference])?;
        others.iter().copied().find(|other| {
            other.get("kind") == reference.get("kind")
                && other.get_path(&["metadata", "name"]) == reference.get("name")
                && other.get_path(&["metadata", "namespace"]) == cluster.get_path(&["metadata", "namespace"])
        })
    };
    let spec = |reference: &str, key: &str| referred(reference)?.written_at(&["spec", key]);
    // GKE's provider has an older name for it.
    let of_control_plane =
        ["version", "controlPlaneVersion"].iter().find_map(|key| spec("controlPlaneRef", key));
    described.prefer_version(cluster.written_at(&["spec", "topology", "version"]).or(of_control_plane));
    match cluster.written_at(&["spec", "controlPlaneRef", "kind"]) {
        Some("AWSManagedControlPlane") => {
            described.add_fact("type_code", Some("eks"));
            described.add_fact("aws_region", spec("controlPlaneRef", "region"));
            described.add_fact("aws_cluster_name", spec("controlPlaneRef", "eksClusterName"));
        }
        Some("AzureManagedControlPlane" | "AzureASOManagedControlPlane") => {
            described.add_fact("type_code", Some("aks"))
        }
        Some("GCPManagedControlPlane") => {
            described.add_fact("type_code", Some("gke"));
            described.add_fact("gcp_project", spec("controlPlaneRef", "project"));
            described.add_fact("gcp_location", spec("controlPlaneRef", "location"));
        }
        _ => {}
    }
    if cluster.written_at(&["spec", "infrastructureRef", "kind"]) == Some("AWSCluster") {
        described.add_fact("aws_region", spec("infrastructureRef", "region"));
    }
    described
}

pub fn eks_anywhere(cluster: &Node) -> Description {
    let mut described = Description::of_object("eks-anywhere", cluster);
    described.prefer_version(cluster.written_at(&["spec", "kubernetesVersion"]));
    described.add_fact("type_code", Some("eks-anywhere"));
    described
}

pub fn eksctl(config: &Node) -> Description {
    let mut described = Description::of_object("eksctl", config);
    for (key, text) in texts(config.get_path(&["metadata", "tags"])) {
        if key.starts_with("enable_") {
            described.labels.insert(key, text);
        } else {
            described.add_fact(&key, Some(&text));
        }
    }
    described.infer();
    described.prefer_version(config.written_at(&["metadata", "version"]));
    let name: Option<Text> = described.name.clone();
    described.add_fact("type_code", Some("eks"));
    described.add_fact("aws_cluster_name", name.as_deref());
    described.add_fact("aws_region", config.written_at(&["metadata", "region"]));
    described.add_fact("aws_vpc_id", config.written_at(&["vpc", "id"]));
    described
}
