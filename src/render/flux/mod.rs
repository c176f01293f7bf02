//! For each addon up to three stages (pre, chart, post), each a folder with a Kustomization of its own.

mod context;
mod drift;
mod kustomization;
mod namespaces;
mod release;
mod source;
mod stage;

use context::Context;
use kustomization::{READY, last_stage, placement};
pub use source::git_url;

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
    let (mut sync, mut installed) = (Documents::default(), Vec::new());
    let mut namespaces = namespaces::render(resolved, target, context.report);
    let first = target
        .remote
        .as_ref()
        .map(|_| namespaces::add_stage(&mut context, std::mem::take(&mut namespaces), &mut sync));
    for (addon, namespace) in resolved.addons.iter().zip(&target.helm_release_namespaces) {
        let (documents, releases) = release::render(&mut context, addon, namespace);
        let dependencies = resolved
            .addons
            .iter()
            .filter(|other| addon.depends_on.iter().any(|name| name.value == other.name.value));
        let needs: Vec<String> =
            first.iter().cloned().chain(dependencies.map(|other| context.name(&last_stage(other)))).collect();
        kustomization::add_stages(&mut context, addon, documents, needs, &mut sync);
        installed.push(Installed { destination: placement(addon), ..Installed::new(addon, releases) });
    }
    let everything: Vec<String> =
        resolved.addons.iter().map(|addon| context.name(&last_stage(addon))).collect();
    // The underscore keeps it apart from any addon's folder.
    let ready = RelPath::new("_ready");
    sync.push(&kustomization::own(&mut context, READY, &ready, &everything), Span::GENERATED, context.report);
    stage::write(context.tree, &ready, "", Documents::default(), Vec::new());

    let stages = std::mem::take(&mut context.tree.files);
    let mut listed = Vec::new();
    for (file, documents) in [("namespaces.yaml", namespaces), ("sync.yaml", sync)]
        .into_iter()
        .filter(|(_, documents)| !documents.0.is_empty())
    {
        context.tree.add(RelPath::new(file), documents.0, true);
        listed.push(file.to_owned());
    }
    // With this file, Flux's root takes what it lists and does not descend into the stages.
    stage::write(context.tree, &RelPath::default(), "", Documents::default(), listed);
    context.tree.files.extend(stages);
    installed
}

/// Flux reads this from the live object, so it must be there before the commit that removes the object.
fn keep(object: &mut Node) {
    annotate(object, PRUNE, "disabled");
}

/// A patch that lists `dependsOn` adds to the chain of stages; it must not cut it.
fn keep_dependencies(object: &mut Node, needs: &[String]) {
    const PATH: [&str; 2] = ["spec", "dependsOn"];
    let Some(own) = object.get_path(&PATH).and_then(Node::as_list) else { return };
    let lost = needs.iter().filter(|name| !own.iter().any(|item| item.written_at(&["name"]) == Some(name)));
    let all: Node = lost.map(|name| map! { "name" => name.as_str() }).chain(own.iter().cloned()).collect();
    object.set_path(&PATH, all);
}
