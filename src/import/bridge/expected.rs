//! This module writes what an ApplicationSet generates as the Application that the fleet must render.

use super::application::OriginalApplication;
use super::cluster::BridgeCluster;
use super::repository::BridgeRepository;
use crate::diagnostic::{Result, Span};
use crate::import::model::Location;
use crate::import::tree::merge;
use crate::render::FINALIZER;
use crate::yaml::{Node, map};

/// Returns one cluster's Application with its values files merged. What the fleet copies has no address.
pub fn application(
    original: &OriginalApplication,
    cluster: &BridgeCluster,
    repository: &BridgeRepository<'_>,
    place: Span,
) -> Result<Node> {
    let attributes = original.with_chart_minor(&cluster.attributes);
    let mut sources = Vec::new();
    for chart in &original.charts {
        let mut source = match &chart.origin {
            Location::Repository { url, chart, version } => {
                // With `chart`, Argo CD takes a registry only without its `oci://`.
                let url = url.trim_start_matches("oci://").trim_end_matches('/');
                map! { "repoURL" => url, "chart" => chart, "targetRevision" => version }
            }
            Location::Git { url, path, revision } => {
                map! { "repoURL" => url, "path" => path, "targetRevision" => revision }
            }
            Location::Local(_) => Node::default(),
        };
        merge(&mut source, &chart.rest);
        if let Some(release) = &chart.release {
            source.set_path(&["helm", "releaseName"], release);
            source.set_path(&["helm", "valuesObject"], chart.values(&attributes, repository)?.merged);
        }
        sources.push(source);
    }
    if !original.manifests.is_empty() {
        sources.push(Node::default());
    }
    let mut object = map! { "apiVersion" => "argoproj.io/v1alpha1", "kind" => "Application" };
    merge(&mut object, &original.rest);
    object.set_path(&["spec", "sources"], sources);
    if let Some(namespace) = &original.namespace {
        object.set_path(&["spec", "destination", "namespace"], namespace);
    }
    if ["name", "server"].iter().all(|key| object.get_path(&["spec", "destination", key]).is_none()) {
        object.set_path(&["spec", "destination", "name"], cluster.parameter("name"));
    }
    if original.cascades {
        object.set_path(&["metadata", "finalizers"], Node::from_iter([FINALIZER]));
    }
    Ok(object.at(place))
}
