//! This module generates the Applications of built ApplicationSets, such as those that `helm template` makes
//! of the `application-sets` chart, so that `import argocd` can read them.

use super::application_set::{ApplicationSet, Generated};
use super::cluster::{BridgeCluster, Recipient};
use crate::diagnostic::{Diagnostic, Result};
use crate::import::clusters::{CliDefaults, Described};
use crate::import::dump::{is_a, name_of};
use crate::import::model::LeftOut;
use crate::import::model::placeholder::placeholders_in;
use crate::import::tree::without_nulls;
use crate::render::{FINALIZER, sources_of};
use crate::yaml::{Node, Text, map};

const API_VERSION: &str = "argoproj.io/v1alpha1";

/// Adds the Applications that the built ApplicationSets among `objects` generate, and returns what fails.
///
/// A live ApplicationSet has generated its own. `own_cluster` is the one on which their Argo CD runs.
pub fn expand(objects: &mut Vec<Node>, described: &Described, own_cluster: Option<&Text>) -> Vec<LeftOut> {
    let mut clusters: Vec<BridgeCluster> = described
        .iter()
        .map(|(name, said)| BridgeCluster::new(name, said, &CliDefaults::default()))
        .collect();
    // The Secret by which another Argo CD knows its own cluster is not among this one's.
    clusters.retain(|cluster| !cluster.runs_argocd() || own_cluster.is_none_or(|own| *own == cluster.name));
    let is_built_set = |object: &&Node| {
        is_a(object, "argoproj.io", "ApplicationSet") && object.get_path(&["metadata", "uid"]).is_none()
    };
    let mut applications = Vec::new();
    let mut left_out = Vec::new();
    for object in objects.iter().filter(is_built_set) {
        let mut fail = |cluster: &str, problem: Diagnostic| {
            let failure = LeftOut::new(cluster, name_of(object), problem.headline(), object.span);
            left_out.push(failure.help("give the Applications of a live Argo CD instead"));
        };
        let sets = match ApplicationSet::read(object) {
            Ok(_) if clusters.is_empty() => {
                Err(super::unconvertible("an ApplicationSet needs --clusters", object.span))
            }
            read => read,
        };
        for set in sets.unwrap_or_else(|problem| {
            fail("every cluster", problem);
            Vec::new()
        }) {
            for cluster in clusters.iter().filter(|cluster| set.selects(Recipient::Cluster(cluster))) {
                match application(&set, object, cluster) {
                    Ok(application) => applications.push(application),
                    Err(problem) => fail(&cluster.name, problem),
                }
            }
        }
    }
    objects.extend(applications);
    left_out
}

/// Returns an Application as the ApplicationSet controller would store it.
fn application(set: &ApplicationSet, object: &Node, cluster: &BridgeCluster) -> Result<Node> {
    let Generated { application, cascades } = set.generate(Recipient::Cluster(cluster))?;
    if let Some(what) = placeholders_in(&application).iter().find_map(|placeholder| placeholder.obstacle()) {
        return Err(super::unconvertible(format!("the template reads {what}"), set.place));
    }
    // `valuesObject` loses its nulls on the way through an ApplicationSet.
    let sources: Node = sources_of(&application).iter().map(without_nulls).collect();
    let mut stored = application.at(object.span);
    stored.set_path(&["apiVersion"], API_VERSION);
    stored.set_path(&["kind"], "Application");
    stored.set_path(&["spec", "sources"], sources);
    let owner = map! { "kind" => "ApplicationSet", "name" => &set.name };
    stored.set_path(&["metadata", "ownerReferences"], vec![owner]);
    stored.remove_path(&["metadata", "namespace"]);
    if let Some(namespace) = &set.namespace {
        stored.set_path(&["metadata", "namespace"], namespace);
    }
    if cascades && stored.list_at(&["metadata", "finalizers"]).is_empty() {
        stored.set_path(&["metadata", "finalizers"], Node::from_iter([FINALIZER]));
    }
    if let Some(key) = set.own_destination {
        stored.set_path(&["spec", "destination", key], cluster.parameter(key));
    }
    Ok(stored)
}
