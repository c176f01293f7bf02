//! This module renders the Secret that registers a cluster in Argo CD, labelled as GitOps Bridge labels it.

use crate::diagnostic::Report;
use crate::resolve::per_addon::VERSION_LABEL;
use crate::resolve::{ArgocdTarget, Destination, ENABLE_LABEL, Resolved, names};
use crate::yaml::{Node, map};

/// Returns the Secret, or `None` if the cluster has no `connection` or the metadata is invalid.
pub fn render(resolved: &Resolved<'_>, target: &ArgocdTarget, report: &mut Report) -> Option<Node> {
    let connection = target.connection.as_ref()?;
    let cluster = &resolved.cluster;
    let name = match &target.destination {
        Destination::Name(name) => name,
        Destination::Server(_) => cluster.name,
    };
    let (labels, annotations) = labels_and_annotations(resolved);
    let metadata = map! {
        "name" => cluster.name,
        "namespace" => &target.namespace,
        "labels" => labels,
        "annotations" => annotations,
    };
    report.check(names::check_metadata(&metadata).map_err(|invalid| {
        invalid
            .also(connection.server.span, "with a `connection`, labels and facts go on the cluster's Secret")
    }))?;
    Some(map! {
        "apiVersion" => "v1",
        "kind" => "Secret",
        "metadata" => metadata,
        "type" => "Opaque",
        "stringData" => map! {
            "name" => name,
            "server" => connection.address(),
            "config" => json(&connection.config),
        },
    })
}

/// Returns the labels and the annotations of the cluster's Secret, each sorted by key.
pub fn labels_and_annotations(resolved: &Resolved<'_>) -> (Node, Node) {
    let cluster = &resolved.cluster;
    let mut labels = map! {
        "argocd.argoproj.io/secret-type" => "cluster",
        "cluster_name" => cluster.name,
        VERSION_LABEL => cluster.kubernetes.minor.to_string(),
    };
    // The wave creates the Secret before the cluster's Applications, and deletes it after them.
    let mut annotations = map! { "argocd.argoproj.io/sync-wave" => "-1", "cluster_name" => cluster.name };
    for (key, value) in [("environment", cluster.environment), ("tenant", cluster.tenant)] {
        if let Some(value) = value {
            labels.set_path(&[key], value);
            annotations.set_path(&[key], value);
        }
    }
    copy_as_text(&cluster.labels, &mut labels);
    copy_as_text(&cluster.facts, &mut annotations);
    // A later layer may have overruled a label.
    for label in &mut labels.make_map().entries {
        if let Some(addon) = label.key.strip_prefix(ENABLE_LABEL).and_then(|name| resolved.state(name)) {
            label.value = addon.state.is_on().to_string().into();
        }
    }
    for addon in &resolved.addons {
        let label = format!("{ENABLE_LABEL}{}", addon.name.replace('-', "_"));
        if names::is_label_text(&label) {
            labels.set_path(&[&label], "true");
        }
    }
    // Sorting keeps the output the same when a label or a fact moves to another layer.
    for section in [&mut labels, &mut annotations] {
        section.make_map().entries.sort_by(|one, other| one.key.cmp(&other.key));
    }
    (labels, annotations)
}

/// Copies a map's entries with their places. A value that is a list or a map becomes JSON.
fn copy_as_text(from: &Node, to: &mut Node) {
    for entry in from.entries() {
        let text = entry.value.as_written().map_or_else(|| json(&entry.value), str::to_owned);
        to.set_path(&[&entry.key], Node::from(text).at(entry.value.span));
        for copy in &mut to.make_map().entries {
            if copy.key == entry.key {
                copy.key_span = entry.key_span;
            }
        }
    }
}

fn json(data: &Node) -> String {
    serde_json::to_string(data).unwrap_or_default()
}
