//! The Secret that registers a cluster in Argo CD, labelled as GitOps Bridge labels it.

use crate::diagnostic::Report;
use crate::resolve::per_addon::VERSION_LABEL;
use crate::resolve::{ArgocdTarget, Destination, ENABLE_LABEL, Resolved, names};
use crate::yaml::{Node, map};

pub fn render(resolved: &Resolved<'_>, target: &ArgocdTarget, report: &mut Report) -> Option<Node> {
    let (connection, cluster) = (target.connection.as_ref()?, &resolved.cluster);
    let name = match &target.destination {
        Destination::Name(name) => name,
        Destination::Server(_) => cluster.name,
    };
    let (labels, annotations) = labels_and_annotations(resolved);
    let metadata = map! { "name" => cluster.name, "namespace" => &target.namespace, "labels" => labels, "annotations" => annotations };
    report.check(names::check_metadata(&metadata).map_err(|invalid| {
        invalid
            .also(connection.server.span, "with a `connection`, labels and facts go on the cluster's Secret")
    }))?;
    Some(map! {
        "apiVersion" => "v1",
        "kind" => "Secret",
        "metadata" => metadata,
        "type" => "Opaque",
        "stringData" => map! { "name" => name, "server" => connection.address(), "config" => json(&connection.config) },
    })
}

pub fn labels_and_annotations(resolved: &Resolved<'_>) -> (Node, Node) {
    let cluster = &resolved.cluster;
    let mut labels = map! {
        "argocd.argoproj.io/secret-type" => "cluster",
        "cluster_name" => cluster.name,
        VERSION_LABEL => cluster.kubernetes.minor.to_string(),
    };
    // Before its Applications are made, and after they are deleted.
    let mut annotations = map! { "argocd.argoproj.io/sync-wave" => "-1", "cluster_name" => cluster.name };
    for (key, value) in [("environment", cluster.environment), ("tenant", cluster.tenant)] {
        value.iter().for_each(|value| {
            [&mut labels, &mut annotations].into_iter().for_each(|section| section.set_path(&[key], *value))
        });
    }
    for (section, written) in [(&mut labels, &cluster.labels), (&mut annotations, &cluster.facts)] {
        for entry in written.entries() {
            let text = entry.value.as_written().map_or_else(|| json(&entry.value), str::to_owned);
            section.set_path(&[&entry.key], Node::from(text).at(entry.value.span));
            section
                .make_map()
                .entries
                .iter_mut()
                .filter(|own| own.key == entry.key)
                .for_each(|own| own.key_span = entry.key_span);
        }
    }
    // A later layer may have overruled a label.
    for label in &mut labels.make_map().entries {
        if let Some(addon) = label.key.strip_prefix(ENABLE_LABEL).and_then(|name| resolved.state(name)) {
            label.value = addon.state.is_on().to_string().into();
        }
    }
    let enabled =
        resolved.addons.iter().map(|addon| format!("{ENABLE_LABEL}{}", addon.name.replace('-', "_")));
    enabled.filter(|label| names::is_label_text(label)).for_each(|label| labels.set_path(&[&label], "true"));
    // Moving one to another layer is no change.
    for section in [&mut labels, &mut annotations] {
        section.make_map().entries.sort_by(|one, other| one.key.cmp(&other.key));
    }
    (labels, annotations)
}

fn json(data: &Node) -> String {
    serde_json::to_string(data).unwrap_or_default()
}
