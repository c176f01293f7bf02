//! This module renders the output for Flux. Each addon has up to three stages (pre, chart and post). A
//! stage is a folder with a Kustomization of its own.

mod context;
mod defaults;
pub mod delivery;
mod drift;
mod folder;
mod kustomization;
mod local_chart;
mod namespaces;
mod release;
mod shared_sources;
mod source;
mod stage;
mod values_from;
mod waiting;

use context::Context;
use kustomization::{READY, last_stage, placement};
pub use local_chart::{SOURCE_IGNORE, is_dropped_by_flux};
pub use namespaces::written_namespace;
pub use release::{config_map_name, needs_config_map};
pub use shared_sources::SHARED_SOURCES_FILE;
pub use source::git_url;
pub use values_from::{config_map_reference, misplaced_target_path};

use super::marker::Installed;
use super::{Documents, Tree, annotate};
use crate::diagnostic::{Report, Span};
use crate::fleet::RelPath;
use crate::resolve::{FluxTarget, Resolved};
use crate::yaml::{Node, map};

const PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";
const INTERVAL: &str = "10m";

pub(super) fn render(
    resolved: &Resolved<'_>,
    target: &FluxTarget,
    tree: &mut Tree,
    report: &mut Report,
) -> Vec<Installed> {
    let mut context = Context::new(resolved, target, tree, report);
    let mut sync = Documents::default();
    let mut namespaces = namespaces::render(resolved, target, context.report);
    let mut needed_by_all = Vec::new();
    if target.remote.is_some() {
        needed_by_all.push(namespaces::add_stage(&mut context, std::mem::take(&mut namespaces), &mut sync));
    }
    let mut installed = Vec::new();
    for (addon, namespace) in resolved.addons.iter().zip(&target.helm_release_namespaces) {
        let (documents, releases) = release::render(&mut context, addon, namespace);
        let mut needs = needed_by_all.clone();
        for other in &resolved.addons {
            if addon.depends_on.iter().any(|name| name.value == other.name.value) {
                needs.push(last_stage(&context, other));
            }
        }
        let kustomize = kustomization::add_stages(&mut context, addon, documents, needs, &mut sync);
        let depends_on = addon.depends_on.iter().map(|name| name.value.clone()).collect();
        installed.push(Installed {
            destination: placement(addon),
            kustomization: target.kustomization_names.get(&addon.name.value).map(|name| name.value.clone()),
            depends_on,
            kustomize: kustomize.map(Box::new),
            ..Installed::new(addon, releases)
        });
    }
    add_ready_stage(&mut context, resolved, &mut sync);
    let sources = std::mem::take(&mut context.shared_sources).into_documents(context.report);
    add_root_files(
        context.tree,
        [("namespaces.yaml", namespaces), (SHARED_SOURCES_FILE, sources), ("sync.yaml", sync)],
    );
    installed
}

/// Adds an empty stage that waits for every addon, so that other Kustomizations can depend on it.
fn add_ready_stage(context: &mut Context<'_>, resolved: &Resolved<'_>, sync: &mut Documents) {
    let needs: Vec<String> = resolved.addons.iter().map(|addon| last_stage(context, addon)).collect();
    // The underscore keeps it apart from any addon's folder.
    let folder = RelPath::new("_ready");
    let kustomization = kustomization::without_addon(context, READY, &folder, &needs);
    sync.push(&kustomization, Span::GENERATED, context.report);
    stage::write(context.tree, &folder, "", Documents::default(), Vec::new());
}

/// Adds the files that Flux's root Kustomization applies, and lists them before those of the stages.
fn add_root_files(tree: &mut Tree, files: [(&str, Documents); 3]) {
    let stages = std::mem::take(&mut tree.files);
    let mut listed = Vec::new();
    for (file, documents) in files {
        if !documents.is_empty() {
            tree.add(RelPath::new(file), documents.0, true);
            listed.push(file.to_owned());
        }
    }
    // With a kustomization.yaml, Flux's root takes what it lists and does not descend into the stages.
    stage::write(tree, &RelPath::default(), "", Documents::default(), listed);
    tree.files.extend(stages);
}

/// Tells Flux not to prune an object. Flux reads this from the live object, so it must be there before the
/// commit that removes the object.
fn keep(object: &mut Node) {
    annotate(object, PRUNE, "disabled");
}

/// Restores the entries of `dependsOn` that a patch replaced. A patch may add to the chain of stages, but
/// must not cut it.
fn keep_dependencies(object: &mut Node, needs: &[String]) {
    const PATH: [&str; 2] = ["spec", "dependsOn"];
    let Some(own) = object.get_path(&PATH).and_then(Node::as_list) else { return };
    let lost = needs.iter().filter(|name| !own.iter().any(|item| item.written_at(&["name"]) == Some(name)));
    let all: Node = lost.map(|name| map! { "name" => name.as_str() }).chain(own.iter().cloned()).collect();
    object.set_path(&PATH, all);
}
