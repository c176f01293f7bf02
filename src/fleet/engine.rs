//! Settings for the engine that applies the output.

use schemars::{Schema, SchemaGenerator, json_schema};

use super::connection::KubeConfig;
use super::data::EnginePatch;
use super::read::{Clearable, Read, keyword};
use super::record::record;
use crate::diagnostic::{Report, Spanned};
use crate::yaml::{Node, Text};

keyword! {
    #[derive(Default)]
    pub enum Engine { #[default] Argocd = "argocd", Flux = "flux" }
}

keyword! {
    #[derive(Default)]
    pub enum Ordering { #[default] Eventual = "eventual", Strict = "strict" }
}

keyword! {
    #[derive(Default)]
    pub enum Layout { #[default] PerCluster = "perCluster", PerAddon = "perAddon" }
}

record! {
    pub struct ArgocdOptions {
        /// The Argo CD that manages the cluster. `self` means that the cluster runs its own. Default: default.
        "hub" => hub: Option<Spanned<Text>>,
        /// The cluster's name in that Argo CD, or its API server's URL. Default: the cluster's name.
        "destination" => destination: Option<Spanned<Text>>,
        /// The namespace of the ApplicationSet and its Applications. Default: argocd.
        "namespace" => namespace: Option<Spanned<Text>>,
        /// The Applications' project. Default: default.
        "project" => project: Option<Spanned<Text>>,
        /// Each Application's name. Default: ${{ cluster.name }}-${{ addon.name }}.
        "applicationName" => application_name: Option<Spanned<Text>>,
        /// `eventual` retries until dependencies are there; `strict` syncs in the order of `dependsOn`.
        "ordering" => ordering: Option<Spanned<Ordering>>,
        /// One ApplicationSet for each cluster (the default), or for each addon of a hub. The latter also serves clusters that have no file.
        "layout" => layout: Option<Spanned<Layout>>,
    }
}

record! {
    pub struct FluxOptions {
        /// Where Flux runs, and where the Kustomizations go. Default: flux-system.
        "systemNamespace" => system_namespace: Option<Spanned<Text>>,
        /// Where HelmReleases and their sources go. Default: the system namespace.
        "helmReleaseNamespace" => helm_release_namespace: Option<Spanned<Text>>,
        /// The GitRepository that holds the output. Default: the system namespace's name, as `flux bootstrap` has it.
        "sourceName" => source_name: Option<Spanned<Text>>,
        /// A Kustomization's `spec.decryption`, for resources that are encrypted with SOPS.
        "decryption" => decryption: Clearable<EnginePatch>,
        /// Lets the Flux of a hub reconcile this cluster. `null` drops an inherited one.
        "kubeConfig" => kube_config: Clearable<KubeConfig>,
    }
}

record! {
    pub struct RepositoryAccess {
        /// The Secret with the login, in the namespace of the HelmRelease.
        "secretRef" => secret_ref: Option<SecretName>,
        /// The Secret with a private CA or a client certificate.
        "certSecretRef" => cert_secret_ref: Option<SecretName>,
        /// Logs in with the cloud's identity: aws, azure or gcp for OCI; azure or github for git.
        "provider" => provider: Option<Spanned<Text>>,
        /// Reaches an OCI registry without TLS.
        "insecure" => insecure: Option<bool>,
    }
}

/// Written as a name, or as Flux's `{name: NAME}`.
#[derive(Clone, Debug)]
pub struct SecretName(pub Spanned<Text>);

impl Read for SecretName {
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
        Read::read(node.get("name").filter(|_| node.entries().len() == 1).unwrap_or(node), key, report)
            .map(Self)
    }

    fn schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "string"}, {"type": "object", "required": ["name"], "maxProperties": 1}]})
    }
}
