//! This module finds what goes into stackgen.yaml, and what each Application then needs as a patch.

use super::addon::BridgeAddon;
use super::cluster::BridgeCluster;
use super::release::set_unless_empty;
use super::tree::{commonest, difference};
use crate::import::argocd::are_drift_rules;
use crate::import::model::ImportedRelease;
use crate::import::model::placeholder::{Placeholder, fill, placeholders_in};
use crate::yaml::{Node, Text, map};

const NAME: [&str; 3] = ["application", "metadata", "name"];
const PROJECT: [&str; 3] = ["application", "spec", "project"];
const DRIFT_RULES: [&str; 3] = ["application", "spec", "ignoreDifferences"];

/// `Conventions` holds the name and the project that most Applications have.
pub struct Conventions {
    name: Text,
    project: Text,
}

impl Conventions {
    pub fn of(addons: &[BridgeAddon<'_>]) -> Self {
        let usual = |path: &[&str]| {
            commonest(addons.iter().filter_map(|addon| addon.base()?.settings.written_at(path)))
                .map(Text::from)
        };
        let own_name = format!("{}-{}", Placeholder::Name.token(), Placeholder::Addon.token());
        Self {
            name: usual(&NAME).unwrap_or(own_name.into()),
            project: usual(&PROJECT).unwrap_or("default".into()),
        }
    }

    /// Turns the whole Applications in one addon's releases into patches.
    pub fn make_patches(&self, releases: &mut [ImportedRelease]) {
        // The addon's own key serves both engines, but its lists add up, so no release may differ.
        let rules = releases.first().map_or(&[][..], |first| first.settings.list_at(&DRIFT_RULES));
        let has_own_key = are_drift_rules(rules)
            && releases.iter().all(|release| release.settings.list_at(&DRIFT_RULES) == rules);
        for release in releases {
            if has_own_key && let Some(rules) = release.settings.remove_path(&DRIFT_RULES) {
                release.settings.set_path(&["ignoreDifferences"], rules);
            }
            if self.fits_name(release) {
                release.settings.set_path(&NAME, &self.name);
            }
            let generated = map! {
                "metadata" => map! { "name" => &self.name, "labels" => Node::default(), "annotations" => Node::default() },
                "spec" => map! { "project" => &self.project, "destination" => map! { "namespace" => &release.namespace } },
            };
            let whole = release.settings.remove_path(&["application"]).unwrap_or_default();
            set_unless_empty(
                &mut release.settings,
                &["application"],
                difference(&generated, &whole, &Node::null()),
            );
            release.generated = map! { "application" => generated };
        }
    }

    /// Returns whether a known cluster's Application has the name that it would get anyway.
    fn fits_name(&self, release: &ImportedRelease) -> bool {
        let value_of = |placeholder: &Placeholder| match placeholder {
            Placeholder::Addon => Some(release.addon.clone()),
            _ => release.audience.attributes().value_of(placeholder),
        };
        let own = release.settings.written_at(&NAME).unwrap_or_default();
        release.is_running() && fill(own, &value_of) == fill(&self.name, &value_of)
    }

    /// Returns the `argocd` of stackgen.yaml, with placeholders.
    pub fn settings(&self, addons: &[BridgeAddon<'_>], clusters: &[BridgeCluster]) -> Node {
        let mut settings = Node::default();
        let application_name = Node::from(&self.name);
        let is_alike_everywhere =
            placeholders_in(&application_name).iter().all(|placeholder| *placeholder == Placeholder::Addon);
        if is_alike_everywhere || (clusters.len() > 1 && clusters.iter().all(BridgeCluster::runs_argocd)) {
            // Each cluster is its own hub. `hub: self` would also change each Application's destination.
            settings.set_path(&["hub"], format!("argocd-{}", Placeholder::Name.token()));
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
            settings.set_path(&["namespace"], namespace);
        }
        if self.project != "default" {
            settings.set_path(&["project"], &self.project);
        }
        settings.set_path(&["applicationName"], application_name);
        settings
    }
}
