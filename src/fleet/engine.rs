//! Settings for the engine that applies the output.

use super::data::EnginePatch;
use super::read::{Clearable, keyword};
use super::record::record;
use crate::diagnostic::Spanned;
use crate::yaml::Text;

keyword! {
    #[derive(Default)]
    pub enum Engine { #[default] Argocd = "argocd", Flux = "flux" }
}

keyword! {
    #[derive(Default)]
    pub enum Ordering { #[default] Eventual = "eventual", Strict = "strict" }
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
        "ordering" => ordering: Option<Ordering>,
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
    }
}
