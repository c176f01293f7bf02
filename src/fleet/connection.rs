//! This module declares how a hub reaches a cluster. There is no key for a token, a password or a private key.

use super::data::TextMap;
use super::read::Clearable;
use super::record::record;
use crate::diagnostic::Spanned;
use crate::yaml::Text;

record! {
    /// A `Connection` says how Argo CD reaches a cluster's API server.
    pub struct Connection {
        /// The API server's HTTPS address.
        "server" => server: Option<Spanned<Text>>,
        /// The API server's CA certificate, as PEM or as base64 of that. Default: the system's CAs.
        "caData" => ca_data: Option<Spanned<Text>>,
        /// The name in the API server's certificate, where it is not that of `server`.
        "serverName" => server_name: Option<Spanned<Text>>,
        /// A proxy between Argo CD and the API server.
        "proxyUrl" => proxy_url: Option<Spanned<Text>>,
        /// Logs in to EKS with Argo CD's AWS identity. Not with `exec`.
        "aws" => aws: Clearable<AwsLogin>,
        /// Logs in with a program in Argo CD's image. Not with `aws`.
        "exec" => exec: Clearable<ExecLogin>,
    }
}

record! {
    /// An `AwsLogin` logs in to EKS with Argo CD's AWS identity.
    pub struct AwsLogin {
        /// The cluster's name in EKS. Default: the fact aws_cluster_name, or else the cluster's name.
        "clusterName" => cluster_name: Option<Spanned<Text>>,
        /// The role that Argo CD assumes, such as one in the cluster's account.
        "roleArn" | "roleARN" => role_arn: Option<Spanned<Text>>,
        /// A profile in Argo CD's AWS configuration.
        "profile" => profile: Option<Spanned<Text>>,
    }
}

record! {
    /// An `ExecLogin` logs in with a program in Argo CD's image.
    pub struct ExecLogin {
        /// The program, such as argocd-k8s-auth.
        "command" => command: Option<Spanned<Text>>,
        /// Its arguments.
        "args" => args: Option<Vec<Spanned<Text>>>,
        /// Its environment variables.
        "env" => env: Option<TextMap>,
        /// What it prints. Default: client.authentication.k8s.io/v1beta1.
        "apiVersion" => api_version: Option<Spanned<Text>>,
    }
}

record! {
    /// A `KubeConfig` says how the Flux of a hub reaches a cluster.
    pub struct KubeConfig {
        /// A Secret on the hub that holds a kubeconfig. Not with `configMapRef`.
        "secretRef" => secret_ref: Option<KubeConfigSource>,
        /// A ConfigMap on the hub for logging in with workload identity. Not with `secretRef`.
        "configMapRef" => config_map_ref: Option<KubeConfigSource>,
    }
}

record! {
    /// A `KubeConfigSource` names a Secret or ConfigMap on the hub.
    pub struct KubeConfigSource {
        /// Its name, in `flux.helmReleaseNamespace`.
        "name" => name: Option<Spanned<Text>>,
        /// Of a Secret, the key that holds the kubeconfig. Default: value or value.yaml.
        "key" => key: Option<Spanned<Text>>,
    }
}
