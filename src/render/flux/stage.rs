//! This module writes the folder of a stage, which one Kustomization applies.

use super::{Context, keep};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::fleet::{Phase, RelPath};
use crate::render::{Documents, HEADER, Tree, is_kept, sops_error};
use crate::resolve::{Addon, Object, Resource, SopsEncrypted};
use crate::yaml::{Node, emit_documents, map};

/// Writes `documents` as `file`, if there are any, and a kustomization.yaml that lists it and `others`.
pub fn write(tree: &mut Tree, folder: &RelPath, file: &str, documents: Documents, mut others: Vec<String>) {
    if !documents.is_empty() {
        tree.add(folder.join(file), documents.0, true);
        others.insert(0, file.to_owned());
    }
    add_index(tree, folder, &index(others));
}

/// Returns the content of a kustomization.yaml. It must have `resources` even when that is empty.
fn index(resources: Vec<String>) -> Node {
    map! {
        "apiVersion" => "kustomize.config.k8s.io/v1beta1",
        "kind" => "Kustomization",
        "resources" => Node::from_iter(resources),
    }
}

fn add_index(tree: &mut Tree, folder: &RelPath, index: &Node) {
    tree.add(folder.join("kustomization.yaml"), emit_documents(HEADER, [index]), false);
}

/// Writes the folder of an addon's resources of one phase.
pub fn resources(
    context: &mut Context<'_>,
    addon: &Addon,
    phase: Phase,
    folder: &RelPath,
    kustomization: &Node,
) {
    let mut documents = Documents::default();
    let mut encrypted_folders = Vec::new();
    for resource in addon.resources.iter().filter(|resource| resource.phase == phase) {
        if let Some(encrypted) = &resource.encrypted {
            if kustomization.get_path(&["spec", "decryption"]).is_none() {
                let help = "set `flux: {decryption: {provider: sops, secretRef: {name: \
                     NAME}}}` in one of the cluster's layers";
                context.report.push(sops_error(&resource.name, help));
            }
            let name = format!("sops-{}", encrypted_folders.len() + 1);
            write_encrypted_folder(context, addon, resource, encrypted, &folder.join(&name));
            encrypted_folders.push(name);
            continue;
        }
        for object in &resource.objects {
            if let Some(span) = mangled_by_kustomize(&object.manifest) {
                let message = "Flux's kustomize cannot carry this control character or `<<` key";
                let help = "remove it, or encode the text in base64, as in a ConfigMap's `binaryData`";
                context.report.push(Diagnostic::new(Code::Unsupported, message).at(span).help(help));
            }
            let mut manifest = object.manifest.clone();
            if is_kept(addon, object) {
                keep(&mut manifest);
            }
            documents.push(&manifest, object.manifest.span, context.report);
        }
    }
    write_for_cluster(context, folder, "resources.yaml", documents, encrypted_folders);
}

/// Writes a folder whose objects go to the cluster itself. Under a hub that is not the cluster that runs
/// Flux, so `render` does not print them.
pub fn write_for_cluster(
    context: &mut Context<'_>,
    folder: &RelPath,
    file: &str,
    documents: Documents,
    others: Vec<String>,
) {
    let start = context.tree.files.len();
    write(context.tree, folder, file, documents, others);
    if context.target.remote.is_some() {
        for file in &mut context.tree.files[start..] {
            file.is_applied = false;
        }
    }
}

/// Writes a SOPS resource to a folder of its own. The encrypted file stays as it is, and kustomize adds
/// what stackgen writes into other manifests.
fn write_encrypted_folder(
    context: &mut Context<'_>,
    addon: &Addon,
    resource: &Resource,
    encrypted: &SopsEncrypted,
    folder: &RelPath,
) {
    const FILE: &str = "encrypted.yaml";
    let text = match encrypted {
        SopsEncrypted::File(text) => text.to_string(),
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

/// Returns the place of data that kustomize would damage. It drops a `<<` key, and on its way through JSON
/// fails on or changes some control characters.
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
