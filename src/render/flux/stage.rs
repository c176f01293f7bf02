//! The folder that one Kustomization applies.

use super::{Context, keep};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::fleet::{Phase, RelPath};
use crate::render::{Documents, HEADER, Tree, is_kept, sops_error};
use crate::resolve::{Addon, Object, Resource, SopsEncrypted};
use crate::yaml::{Node, emit_documents, map};

/// Writes `documents` as `file`, if there are any, and a kustomization.yaml that lists it and `others`.
pub fn write(tree: &mut Tree, folder: &RelPath, file: &str, documents: Documents, mut others: Vec<String>) {
    if !documents.0.is_empty() {
        tree.add(folder.join(file), documents.0, true);
        others.insert(0, file.to_owned());
    }
    add_index(tree, folder, &index(others));
}

/// `resources` must be there even when it is empty.
fn index(resources: Vec<String>) -> Node {
    map! { "apiVersion" => "kustomize.config.k8s.io/v1beta1", "kind" => "Kustomization", "resources" => Node::from_iter(resources) }
}

fn add_index(tree: &mut Tree, folder: &RelPath, index: &Node) {
    tree.add(folder.join("kustomization.yaml"), emit_documents(HEADER, [index]), false);
}

pub fn resources(
    context: &mut Context<'_>,
    addon: &Addon,
    phase: Phase,
    folder: &RelPath,
    kustomization: &Node,
) {
    let (mut documents, mut sealed_folders) = (Documents::default(), Vec::new());
    for resource in addon.resources.iter().filter(|resource| resource.phase == phase) {
        if let Some(encrypted) = &resource.encrypted {
            if kustomization.get_path(&["spec", "decryption"]).is_none() {
                let help = "set `flux: {decryption: {provider: sops, secretRef: {name: NAME}}}` in one of the cluster's layers";
                context.report.push(sops_error(&resource.name, help));
            }
            let name = format!("sops-{}", sealed_folders.len() + 1);
            sealed_folder(context, addon, resource, encrypted, &folder.join(&name));
            sealed_folders.push(name);
            continue;
        }
        for object in &resource.objects {
            context.report.extend(mangled_by_kustomize(&object.manifest).map(|span| {
                Diagnostic::new(
                    Code::Unsupported,
                    "Flux's kustomize cannot carry this control character or `<<` key",
                )
                .at(span)
                .help("remove it, or encode the text in base64, as in a ConfigMap's `binaryData`")
            }));
            let mut manifest = object.manifest.clone();
            if is_kept(addon, object) {
                keep(&mut manifest);
            }
            documents.push(&manifest, object.manifest.span, context.report);
        }
    }
    write_for_cluster(context, folder, "resources.yaml", documents, sealed_folders);
}

/// Under a hub, these objects are not for the cluster that runs Flux, so `render` does not print them.
pub fn write_for_cluster(
    context: &mut Context<'_>,
    folder: &RelPath,
    file: &str,
    documents: Documents,
    others: Vec<String>,
) {
    let start = context.tree.files.len();
    write(context.tree, folder, file, documents, others);
    context.tree.files[start..]
        .iter_mut()
        .for_each(|file| file.is_applied &= context.target.remote.is_none());
}

/// The encrypted file stays as it is. Kustomize adds what stackgen writes into other manifests.
fn sealed_folder(
    context: &mut Context<'_>,
    addon: &Addon,
    resource: &Resource,
    encrypted: &SopsEncrypted,
    folder: &RelPath,
) {
    const FILE: &str = "encrypted.yaml";
    let text = match encrypted {
        SopsEncrypted::File(source) => source.text.clone(),
        SopsEncrypted::Inline => emit_documents("", resource.objects.iter().map(|object| &object.manifest)),
    };
    context.tree.add(folder.join(FILE), text, false);
    let mut index = index(vec![FILE.to_owned()]);
    let lacks_namespace = |object: &Object| {
        object.id.namespace.is_some() && object.manifest.written_at(&["metadata", "namespace"]).is_none()
    };
    if resource.objects.iter().any(lacks_namespace) {
        if !resource.objects.iter().all(|object| object.id.namespace.as_ref() == Some(&addon.namespace.value))
        {
            context.report.push(
                Diagnostic::new(
                    Code::Sops,
                    format!(
                        "only some objects of the encrypted resource `{}` name their namespace",
                        resource.name
                    ),
                )
                .at(resource.name.span)
                .help("give each a `metadata.namespace` with `sops edit`"),
            );
        }
        index.set_path(&["namespace"], &addon.namespace.value);
    }
    if resource.objects.iter().any(|object| is_kept(addon, object)) {
        index.set_path(&["commonAnnotations", super::PRUNE], "disabled");
    }
    add_index(context.tree, folder, &index);
}

/// Kustomize drops a `<<` key, and on its way through JSON fails on or changes some control characters.
pub fn mangled_by_kustomize(data: &Node) -> Option<Span> {
    let has_control = |text: &str| {
        text.bytes().any(|byte| byte >= 0x7f)
            && text.contains(|c| matches!(c, '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}'))
    };
    let mut found = None;
    data.walk(&mut |entry, node| {
        if entry.is_some_and(|entry| entry.key == "<<" || has_control(&entry.key))
            || node.as_string().is_some_and(has_control)
        {
            found = Some(node.span);
        }
    });
    found
}
