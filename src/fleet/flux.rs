//! These are the settings for Flux.

use schemars::{Schema, SchemaGenerator, json_schema};

use super::connection::KubeConfig;
use super::data::EnginePatch;
use super::engine::EngineVersion;
use super::read::{Clearable, Read, keyword};
use super::record::record;
use crate::diagnostic::{Report, Spanned};
use crate::yaml::{Node, Text};

keyword! {
    /// This is the kind of source from which Flux reads a chart in an OCI registry.
    #[derive(Default)]
    pub enum OciSource { #[default] OciRepository = "OCIRepository", HelmRepository = "HelmRepository" }
}

record! {
    /// `FluxOptions` holds what one layer says under `flux`.
    pub struct FluxOptions {
        /// The version of the cluster's Flux, from 2.4 to 2.9. Output and patches are held to what it accepts. Default: 2.8.
        "version" => version: Option<Spanned<EngineVersion>>,
        /// The kind of source for charts in OCI registries. Default: OCIRepository.
        "ociSource" => oci_source: Option<Spanned<OciSource>>,
        /// Where Flux runs, and where the Kustomizations go. Default: flux-system.
        "systemNamespace" => system_namespace: Option<Spanned<Text>>,
        /// Where HelmReleases and their sources go. Default: the system namespace.
        "helmReleaseNamespace" => helm_release_namespace: Option<Spanned<Text>>,
        /// The GitRepository that holds the output. Default: the system namespace's name, as `flux bootstrap` has it.
        "sourceName" => source_name: Option<Spanned<Text>>,
        /// The service account as which Flux applies each Kustomization and HelmRelease, in the object's own namespace.
        "serviceAccountName" => service_account_name: Option<Spanned<Text>>,
        /// A Kustomization's `spec.decryption`, for resources that are encrypted with SOPS.
        "decryption" => decryption: Clearable<EnginePatch>,
        /// Lets the Flux of a hub reconcile this cluster. `null` drops an inherited one.
        "kubeConfig" => kube_config: Clearable<KubeConfig>,
    }
}

record! {
    /// `RepositoryAccess` says how Flux logs in to a private repository.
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

/// A Secret's name is written plainly, or as Flux's `{name: NAME}`.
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
