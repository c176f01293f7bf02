//! This module finds what most addons have in common, so that it is said once: in stackgen.yaml, or under
//! `"*"`.

use super::cluster::BridgeCluster;
use super::layering::BridgeAddon;
use super::merged_addon::stock_application;
use super::placeholder::{Placeholder, placeholders_in};
use super::tree::{commonest, difference};
use crate::fleet::API_VERSION;
use crate::yaml::{Node, map};

const NAME: [&str; 2] = ["metadata", "name"];
const PROJECT: [&str; 2] = ["spec", "project"];

/// The `CommonApplication` is the Application with which every addon starts.
pub struct CommonApplication(pub Node);

impl CommonApplication {
    pub fn of(addons: &[BridgeAddon<'_>]) -> Self {
        let applications: Vec<&Node> =
            addons.iter().filter_map(|addon| addon.base()?.settings.get("application")).collect();
        let mut common = stock_application();
        // Only what all addons have is shared, since taking a label back would need a null in a patch.
        for section in ["labels", "annotations"] {
            let first = applications.first().and_then(|first| first.get_path(&["metadata", section]));
            for entry in first.map_or(&[][..], Node::entries) {
                let path = ["metadata", section, &entry.key];
                if applications.iter().all(|application| application.get_path(&path) == Some(&entry.value)) {
                    common.set_path(&path, entry.value.clone());
                }
            }
        }
        for path in [NAME, PROJECT, ["spec", "syncPolicy"]] {
            let usual = commonest(applications.iter().filter_map(|application| application.get_path(&path)));
            if let Some(usual) = usual {
                common.set_path(&path, usual.clone());
            }
        }
        if common.get_path(&NAME).is_none() {
            common.set_path(&NAME, format!("{}-{}", Placeholder::Name.token(), Placeholder::Addon.token()));
        }
        if common.get_path(&PROJECT).is_none() {
            common.set_path(&PROJECT, "default");
        }
        Self(common)
    }

    /// Returns the patch that leads from stackgen's own Application to the common one.
    pub fn patch(&self) -> Node {
        let mut common = self.0.clone();
        common.remove_path(&NAME);
        common.remove_path(&PROJECT);
        difference(&stock_application(), &common, &Node::null())
    }

    /// Returns the content of stackgen.yaml.
    pub fn settings(
        &self,
        name: &str,
        url: Option<&str>,
        addons: &[BridgeAddon<'_>],
        clusters: &[BridgeCluster],
    ) -> Node {
        let mut settings = map! { "apiVersion" => API_VERSION, "name" => name, "engine" => "argocd" };
        if let Some(url) = url {
            settings.set_path(&["gitops", "git", "repositoryUrl"], url);
        }
        let application_name = self.0.get_path(&NAME).cloned().unwrap_or_default();
        let is_alike_everywhere =
            placeholders_in(&application_name).iter().all(|placeholder| *placeholder == Placeholder::Addon);
        if is_alike_everywhere || (clusters.len() > 1 && clusters.iter().all(BridgeCluster::runs_argocd)) {
            // Each cluster is its own hub. `hub: self` would also change each Application's destination.
            settings.set_path(&["argocd", "hub"], format!("argocd-{}", Placeholder::Name.token()));
        }
        let of_secrets = commonest(
            clusters.iter().filter_map(|cluster| cluster.registration.as_ref()?.namespace.as_ref()),
        );
        let namespace =
            commonest(addons.iter().filter_map(|addon| addon.definition.outline().namespace.as_ref()))
                .or(of_secrets);
        if let Some(namespace) = namespace
            && *namespace != "argocd"
        {
            settings.set_path(&["argocd", "namespace"], namespace);
        }
        if let Some(project) = self.0.written_at(&PROJECT)
            && project != "default"
        {
            settings.set_path(&["argocd", "project"], project);
        }
        settings.set_path(&["argocd", "applicationName"], application_name);
        settings
    }
}
