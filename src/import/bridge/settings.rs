//! What most addons have in common, and so is said once: in stackgen.yaml, or under `"*"`.

use super::cluster::Cluster;
use super::layering::Addon;
use super::placeholder::{Placeholder, holes_in};
use super::state::stock_application;
use super::tree::{commonest, difference};
use crate::fleet::API_VERSION;
use crate::yaml::{Node, map};

const NAME: [&str; 2] = ["metadata", "name"];
const PROJECT: [&str; 2] = ["spec", "project"];

/// The Application with which every addon starts.
pub struct Common(pub Node);

impl Common {
    pub fn of(addons: &[Addon<'_>]) -> Self {
        let applications: Vec<&Node> =
            addons.iter().filter_map(|addon| addon.base()?.settings.get("application")).collect();
        let mut common = stock_application();
        // A label could be taken back for one addon, but would then need a null in its patch.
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
            usual.into_iter().for_each(|usual| common.set_path(&path, usual.clone()));
        }
        if common.get_path(&NAME).is_none() {
            common.set_path(&NAME, format!("{}-{}", Placeholder::Name.token(), Placeholder::Addon.token()));
        }
        if common.get_path(&PROJECT).is_none() {
            common.set_path(&PROJECT, "default");
        }
        Self(common)
    }

    pub fn patch(&self) -> Node {
        let mut common = self.0.clone();
        common.remove_path(&NAME);
        common.remove_path(&PROJECT);
        difference(&stock_application(), &common, &Node::null())
    }

    pub fn settings(
        &self,
        name: &str,
        url: Option<&str>,
        addons: &[Addon<'_>],
        clusters: &[Cluster],
    ) -> Node {
        let mut settings = map! { "apiVersion" => API_VERSION, "name" => name, "engine" => "argocd" };
        url.into_iter().for_each(|url| settings.set_path(&["gitops", "git", "repositoryUrl"], url));
        let application_name = self.0.get_path(&NAME).cloned().unwrap_or_default();
        // Not `self`, which would also change each Application's destination.
        let is_alike_everywhere = !holes_in(&application_name).iter().any(|hole| *hole != Placeholder::Addon);
        if is_alike_everywhere || clusters.len() > 1 && clusters.iter().all(Cluster::runs_argocd) {
            settings.set_path(&["argocd", "hub"], format!("argocd-{}", Placeholder::Name.token()));
        }
        let of_secrets = commonest(
            clusters.iter().filter_map(|cluster| cluster.registration.as_ref()?.namespace.as_ref()),
        );
        let namespace =
            commonest(addons.iter().filter_map(|addon| addon.definition.outline().namespace.as_ref()))
                .or(of_secrets);
        namespace
            .filter(|name| *name != "argocd")
            .into_iter()
            .for_each(|name| settings.set_path(&["argocd", "namespace"], name));
        let project = self.0.written_at(&PROJECT).filter(|project| *project != "default");
        project.into_iter().for_each(|project| settings.set_path(&["argocd", "project"], project));
        settings.set_path(&["argocd", "applicationName"], application_name);
        settings
    }
}
