//! This module reads Argo CD's Applications into releases, whatever generated them.

mod checkout;
mod destinations;
mod hand_over;
mod instance;
mod naming;
mod owners;
pub mod purpose;
mod release;
mod source;
pub mod tool;
pub mod waves;

use std::collections::BTreeMap;

pub use checkout::Checkout;
use checkout::Checkouts;
use destinations::Destinations;
pub use hand_over::{Takeover, steps_for_sets};
pub use instance::Dump;
use instance::Instance;
use owners::Owners;
pub use release::are_drift_rules;

use super::clusters::Described;
use super::dump::{name_of, namespace_of};
use super::model::{Inventory, LeftOut};
use super::tree::commonest;
use crate::diagnostic::Report;
use crate::fleet::Engine;
use crate::resolve::IN_CLUSTER;
use crate::yaml::{Node, Text, map};

/// Returns the releases in the dumps, and what their hand-over needs to know.
pub fn read(
    dumps: &[Dump],
    described: &Described,
    checkouts: &[Checkout<'_>],
    report: &mut Report,
) -> Option<(Inventory, Takeover)> {
    let instances = report.check(Instance::gather(dumps, described))?;
    let applications: Vec<&Node> =
        instances.iter().flat_map(|instance| &instance.applications).copied().collect();
    let checkouts = report.check(Checkouts::mount(checkouts, &applications))?;
    let mut reader = Reader {
        described,
        checkouts: &checkouts,
        has_one_instance: instances.len() == 1,
        inventory: Inventory { engine: Engine::Argocd, ..Inventory::default() },
        takeover: Takeover::default(),
    };
    for instance in &instances {
        reader.add_instance(instance);
    }
    report.extend(checkouts.warnings());
    let Reader { mut inventory, takeover, .. } = reader;
    share_settings(&mut inventory);
    Some((inventory, takeover))
}

/// A `Reader` collects the releases of one Argo CD after another.
struct Reader<'a> {
    described: &'a Described,
    checkouts: &'a Checkouts<'a>,
    has_one_instance: bool,
    inventory: Inventory,
    takeover: Takeover,
}

impl Reader<'_> {
    fn add_instance(&mut self, instance: &Instance<'_>) {
        let destinations = Destinations { own: &instance.own_cluster, described: self.described };
        let owners = Owners::of(instance, self.checkouts);
        let mut by_cluster: BTreeMap<Text, Vec<&Node>> = BTreeMap::new();
        for application in instance.applications.iter().filter(|each| !owners.is_root(name_of(each))) {
            match self.cluster_of(application, instance, &destinations) {
                Ok(cluster) => by_cluster.entry(cluster).or_default().push(application),
                Err(left_out) => self.inventory.left_out.push(left_out),
            }
        }
        for root in instance.applications.iter().filter(|each| owners.is_root(name_of(each))) {
            let reason = "it is a root, which makes other Applications";
            let left_out = LeftOut::new(&instance.own_cluster, name_of(root), reason, root.span);
            let help = "the hand-over replaces it, so make sure that the input has its Applications too";
            self.inventory.left_out.push(left_out.help(help));
        }
        let hub = self.hub_name(instance, &by_cluster);
        for (cluster, applications) in &by_cluster {
            self.add_cluster(cluster, applications, instance, &owners);
            self.inventory.clusters.entry(cluster.clone()).or_default().set_path(&["argocd", "hub"], &hub);
        }
        self.takeover.add(instance, owners, hub, by_cluster.into_keys().collect());
    }

    /// Returns the cluster that an Application deploys to, unless the fleet cannot take it over there.
    fn cluster_of(
        &self,
        application: &Node,
        instance: &Instance<'_>,
        destinations: &Destinations<'_>,
    ) -> Result<Text, LeftOut> {
        let cluster = destinations.cluster_of(application)?;
        let reason = if application.get_path(&["metadata", "deletionTimestamp"]).is_some() {
            "it is being deleted".to_owned()
        } else if !["", instance.namespace].contains(&namespace_of(application)) {
            format!("it is not in {}, and an ApplicationSet fills only its own namespace", instance.namespace)
        } else if self.inventory.clusters.contains_key(&cluster) {
            "another Argo CD of the input serves this cluster, and a cluster has one".to_owned()
        } else {
            return Ok(cluster);
        };
        Err(LeftOut::new(&cluster, name_of(application), reason, application.span))
    }

    /// Returns the `argocd.hub` of an Argo CD's clusters.
    fn hub_name(&self, instance: &Instance<'_>, clusters: &BTreeMap<Text, Vec<&Node>>) -> Text {
        // `self` also sets the destination, to the address that Argo CD has for its own cluster.
        let own = clusters.get(&instance.own_cluster).filter(|_| clusters.len() == 1);
        if own.and_then(|applications| destinations::usual(applications)) == Some(IN_CLUSTER) {
            "self".into()
        } else if self.has_one_instance {
            "default".into()
        } else {
            format!("argocd-{}", instance.own_cluster).into()
        }
    }

    fn add_cluster(
        &mut self,
        cluster: &Text,
        applications: &[&Node],
        instance: &Instance<'_>,
        owners: &Owners,
    ) {
        let names: Vec<&str> = applications.iter().map(|application| name_of(application)).collect();
        let naming = naming::Naming::of(cluster, self.described, &names);
        for (application, addon) in applications.iter().zip(&naming.addons) {
            match release::read(application, cluster, addon, owners, self.checkouts) {
                Ok(mut release) => {
                    if naming.application_name(addon) != name_of(application) {
                        release.settings.set_path(&["application", "metadata", "name"], name_of(application));
                    }
                    self.inventory.releases.push(release);
                }
                Err(left_out) => self.inventory.left_out.push(left_out),
            }
        }
        let projects = applications.iter().filter_map(|each| each.written_at(&["spec", "project"]));
        let mut settings = map! {
            "namespace" => instance.namespace,
            "project" => commonest(projects).unwrap_or("default"),
            "applicationName" => naming.template(),
        };
        if let Some(destination) = destinations::usual(applications)
            && destination != cluster
        {
            settings.set_path(&["destination"], destination.replace("${{", "$${{"));
        }
        self.inventory.clusters.insert(cluster.clone(), map! { "argocd" => settings });
    }
}

/// Moves what most clusters say under `argocd` to stackgen.yaml, and takes out what is the default.
fn share_settings(inventory: &mut Inventory) {
    let defaults = [
        ("hub", "default"),
        ("namespace", "argocd"),
        ("project", "default"),
        ("applicationName", "${{ cluster.name }}-${{ addon.name }}"),
    ];
    for keys in inventory.clusters.values_mut() {
        if keys.written_at(&["argocd", "hub"]) == Some("self") {
            keys.remove_path(&["argocd", "destination"]);
        }
    }
    for (key, default) in defaults {
        let path = ["argocd", key];
        let values = || inventory.clusters.values().filter_map(|keys| keys.written_at(&path));
        let is_shared = |value: &&str| {
            inventory.clusters.len() == 1 || values().filter(|other| other == value).count() > 1
        };
        let usual = Text::from(commonest(values()).filter(is_shared).unwrap_or(default));
        if usual != default {
            inventory.settings.set_path(&path, &usual);
        }
        for keys in inventory.clusters.values_mut().filter(|keys| keys.written_at(&path) == Some(&usual)) {
            keys.remove_path(&path);
        }
    }
    for keys in inventory.clusters.values_mut() {
        keys.make_map().entries.retain(|entry| entry.value != Node::default());
    }
}
