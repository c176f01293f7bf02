//! This module applies engine patches, and checks them against the engines' CRDs. Argo CD drops a misspelt
//! field silently, and one wrong type blocks a whole ApplicationSet.

mod checker;
mod rules;
mod tables;

use checker::PatchChecker;
use tables::table;

use crate::diagnostic::{Report, Span};
use crate::fleet::{AddonSpec, Engine, EngineVersion};
use crate::resolve::ineffective::engine_of_source_key;
use crate::resolve::names;
use crate::yaml::{Entry, Map, Node, Nulls, Value, merge};

/// Merges `patches` into the part of an object of this `kind` that lies at `path`.
pub fn apply(
    target: &mut Node,
    kind: &'static str,
    version: EngineVersion,
    path: &[&str],
    patches: &[Node],
    report: &mut Report,
) {
    let Some(last) = patches.last() else { return };
    let table = table(kind, Some(version));
    let Some(shape) = table.shape.get_path(path) else { return };
    let errors_before = report.error_count();
    for patch in patches {
        let patch = PatchChecker::new(kind, report).conform(patch, shape, &path.join("."));
        merge(target, &patch, Nulls::Delete, report);
    }
    if report.error_count() == errors_before {
        PatchChecker::new(kind, report).require(target, shape, last.span);
        if let Some(metadata) = target.get("metadata") {
            report.check(names::check_metadata(metadata));
        }
    }
    if report.error_count() == errors_before && path.is_empty() {
        report.extend(rules::check(target, kind, version, last.span));
    }
}

/// Returns the places of the keys in `object` for which its `kind` has no field in any version.
pub fn unknown_keys(kind: &'static str, object: &Node) -> Vec<Span> {
    let other_problems = &mut Report::default();
    let mut checker = PatchChecker::new(kind, other_problems);
    checker.conform(object, &table(kind, None).shape, "");
    checker.unknown_keys
}

/// Checks the patches of one entry on their own, whichever engine and version they are for.
pub fn check_patches(spec: &AddonSpec, report: &mut Report) {
    let mut check = |kind: &'static str, path: &[&str], patch: &Node| {
        if let Some(shape) = table(kind, None).shape.get_path(path) {
            PatchChecker::new(kind, report).conform(&without_expressions(patch), shape, &path.join("."));
        }
    };
    let patches = [
        ("Application", &spec.application),
        ("HelmRelease", &spec.helm_release),
        ("Kustomization", &spec.kustomization),
    ];
    for (kind, patch) in patches {
        if let Some(patch) = patch {
            check(kind, &[], &patch.0);
        }
    }
    if let Some(source) = &spec.source {
        for patch in source_patches(std::slice::from_ref(&source.0), Engine::Argocd) {
            check("Application", &["spec", "source"], &patch);
        }
    }
    for (_, chart) in spec.extra_charts() {
        check_patches(chart, report);
    }
}

/// Returns a patch without its expressions, whose types are known only once there is a cluster.
fn without_expressions(node: &Node) -> Node {
    let is_known = |node: &Node| !node.as_written().is_some_and(|text| text.contains("{{"));
    let known: Node = match &node.value {
        Value::Scalar(_) => node.clone(),
        Value::List(items) => items.iter().filter(|item| is_known(item)).map(without_expressions).collect(),
        Value::Map(map) => {
            let mut entries = Vec::new();
            for entry in map.entries.iter().filter(|entry| !entry.key.contains("{{")) {
                let value =
                    if is_known(&entry.value) { without_expressions(&entry.value) } else { Node::null() };
                entries.push(Entry { value, ..entry.clone() });
            }
            Map { entries }.into()
        }
    };
    known.at(node.span)
}

/// Returns the part of each `source` patch that is meant for one engine.
pub fn source_patches(patches: &[Node], engine: Engine) -> Vec<Node> {
    let mut patches = patches.to_vec();
    for patch in &mut patches {
        patch.make_map().entries.retain(|entry| engine_of_source_key(&entry.key) == engine);
    }
    patches.retain(|patch| !patch.entries().is_empty());
    patches
}
