//! This module renders a cluster as a package for CNOE's idpbuilder. idpbuilder reads one object from each
//! file, and replaces `cnoe://` only in an Application's own sources, so each addon is a plain Application.

use super::application::ApplicationBuilder;
use super::{ADDON_LABEL, CLUSTER_LABEL};
use crate::diagnostic::Report;
use crate::fleet::{Fleet, RelPath};
use crate::render::{Documents, OutputFile, Tree};
use crate::resolve::{ArgocdTarget, Destination, IN_CLUSTER, Resolved};
use crate::yaml::map;

/// idpbuilder installs Argo CD in this namespace, with `default` as its only project.
const NAMESPACE: &str = "argocd";

pub fn package(
    fleet: &Fleet<'_>,
    resolved: &Resolved<'_>,
    target: &ArgocdTarget,
    report: &mut Report,
) -> Vec<OutputFile> {
    let target = ArgocdTarget { destination: Destination::Server(IN_CLUSTER.into()), ..target.clone() };
    let builder = ApplicationBuilder { fleet, resolved, target: &target, is_cnoe: true };
    let mut tree = Tree::new(RelPath::default());
    for (addon, settings) in resolved.addons.iter().zip(&target.applications) {
        let Some(application) = builder.build(addon, settings, &mut tree, report) else { continue };
        let mut object = map! { "apiVersion" => "argoproj.io/v1alpha1", "kind" => "Application" };
        object.make_map().entries.extend_from_slice(application.object.entries());
        object.set_path(&["metadata", "namespace"], NAMESPACE);
        object.set_path(&["metadata", "labels", CLUSTER_LABEL], resolved.cluster.name);
        object.set_path(&["metadata", "labels", ADDON_LABEL], &addon.name.value);
        object.set_path(&["spec", "project"], "default");
        // A patch may name another cluster, which a local trial must never reach.
        object.remove_path(&["spec", "destination", "name"]);
        object.set_path(&["spec", "destination", "server"], IN_CLUSTER);
        let mut documents = Documents::default();
        documents.push(&object, addon.name.span, report);
        tree.add(RelPath::new(&format!("{}.yaml", addon.name)), documents.0, true);
    }
    tree.files
}
