//! These are the settings for Argo CD.

use super::data::EnginePatch;
use super::engine::EngineVersion;
use super::read::keyword;
use super::record::record;
use crate::diagnostic::Spanned;
use crate::yaml::Text;

keyword! {
    /// The ordering says whether an addon waits for those that it depends on.
    #[derive(Default)]
    pub enum Ordering { #[default] Eventual = "eventual", Strict = "strict" }
}

keyword! {
    /// The layout says how Applications are grouped into ApplicationSets.
    #[derive(Default)]
    pub enum Layout { #[default] PerCluster = "perCluster", PerAddon = "perAddon" }
}

record! {
    /// `ArgocdOptions` holds what one layer says under `argocd`.
    pub struct ArgocdOptions {
        /// The version of the cluster's Argo CD, such as 3.3. Output and patches are held to what it accepts. Default: 3.4.
        "version" => version: Option<Spanned<EngineVersion>>,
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
        /// A patch of the ApplicationSet's own `metadata` and `spec`, such as `ignoreApplicationDifferences`. Its generators and template cannot be patched.
        "applicationSet" => application_set: Option<EnginePatch>,
    }
}
