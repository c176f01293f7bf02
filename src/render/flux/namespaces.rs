//! The Namespaces that a cluster's addons need.

use std::collections::BTreeSet;

use super::kustomization::{self, NAMESPACES};
use super::{Context, keep, stage};
use crate::diagnostic::{Code, Diagnostic, Report, Span};
use crate::fleet::RelPath;
use crate::render::Documents;
use crate::resolve::{FluxTarget, Resolved};
use crate::yaml::{Node, map};

const BUILT_IN_NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

/// Flux's own namespace is left out: its bootstrap defines that, and a second definition breaks the root.
pub fn render(resolved: &Resolved<'_>, target: &FluxTarget, report: &mut Report) -> Documents {
    let of_addons =
        resolved.addons.iter().filter(|addon| addon.create_namespace).map(|addon| &addon.namespace.value);
    let of_releases = resolved.addons.iter().zip(&target.helm_release_namespaces);
    let of_releases = of_releases
        .filter(|(addon, namespace)| addon.namespace.value != *namespace && target.remote.is_none())
        .map(|(_, namespace)| namespace);
    let objects =
        || resolved.addons.iter().flat_map(|addon| &addon.resources).flat_map(|resource| &resource.objects);
    let mut documents = Documents::default();
    for name in of_addons.chain(of_releases).collect::<BTreeSet<_>>() {
        let metadata = resolved.namespace_metadata.get(name);
        let has_other_owner = *name == target.system_namespace && target.remote.is_none()
            || objects().any(|object| object.id.is_namespace() && object.id.name == name);
        if let Some(first) = metadata
            .filter(|_| has_other_owner)
            .and_then(|metadata| metadata.entries().first()?.value.entries().first())
        {
            report.push(
                Diagnostic::new(Code::Unsupported, format!("the namespace {name} is defined by Flux's bootstrap or by a resource, so `namespaceMetadata` cannot reach it"))
                    .at(first.value.span)
                    .help("set the labels and annotations where the namespace is defined"),
            );
        }
        if has_other_owner || metadata.is_none() && BUILT_IN_NAMESPACES.contains(&name.as_str()) {
            continue;
        }
        let mut namespace =
            map! { "apiVersion" => "v1", "kind" => "Namespace", "metadata" => map! { "name" => name } };
        for section in metadata.map_or(&[][..], Node::entries) {
            namespace.set_path(&["metadata", &section.key], section.value.clone());
        }
        keep(&mut namespace);
        documents.push(&namespace, Span::GENERATED, report);
    }
    documents
}

/// The root applies to the hub, so the cluster's namespaces need a stage. Returns its name.
pub fn add_stage(context: &mut Context<'_>, namespaces: Documents, sync: &mut Documents) -> String {
    let folder = RelPath::new("_namespaces");
    let mut kustomization = kustomization::own(context, NAMESPACES, &folder, &[]);
    kustomization.set_path(&["spec", "deletionPolicy"], "Orphan");
    context.aim(&mut kustomization);
    sync.push(&kustomization, Span::GENERATED, context.report);
    stage::write_for_cluster(context, &folder, "namespaces.yaml", namespaces, Vec::new());
    context.name(NAMESPACES)
}
