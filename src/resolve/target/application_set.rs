//! This module resolves `argocd.applicationSet`, the patches of the ApplicationSet's own fields.
//!
//! The check for destructive changes relies on the set making exactly the rendered Applications, so the
//! fields that decide what it makes, and what happens when one goes, cannot be patched.

use crate::diagnostic::{Code, Diagnostic, Report, Span};
use crate::resolve::expression::Scope;
use crate::resolve::patches;
use crate::yaml::{Node, appended_key};

const USE_APPLICATION: &str = "to change the Applications, patch `application` on an addon, or on `\"*\"`";
const USE_ORDERING: &str = "use `argocd.ordering: strict` and `dependsOn`";
const OWN_LABEL: &str = "use a label outside `stackgen/`";
const NO_HOOK: &str = "remove it: Argo CD deletes a hook again, and the Applications would go with the set";

/// Each field that stackgen keeps to itself comes with the remedy.
const RESERVED: [(&[&str], &str); 12] = [
    (&["spec", "generators"], "enable or disable addons and clusters in the fleet's files"),
    (&["spec", "template"], USE_APPLICATION),
    (&["spec", "templatePatch"], USE_APPLICATION),
    (&["spec", "goTemplate"], USE_APPLICATION),
    (&["spec", "goTemplateOptions"], USE_APPLICATION),
    (&["spec", "syncPolicy", "preserveResourcesOnDeletion"], "set `onRemove` on an addon, or on `\"*\"`"),
    (&["spec", "strategy", "type"], USE_ORDERING),
    (&["spec", "strategy", "rollingSync"], USE_ORDERING),
    (&["metadata", "labels", "stackgen/cluster"], OWN_LABEL),
    (&["metadata", "labels", "stackgen/addon"], OWN_LABEL),
    (&["metadata", "annotations", "argocd.argoproj.io/hook"], NO_HOOK),
    (&["metadata", "annotations", "helm.sh/hook"], NO_HOOK),
];

/// Returns the patches of a cluster's layers, in merge order. One that is refused is left out.
pub fn patches(scope: &Scope<'_>, report: &mut Report) -> Vec<Node> {
    let options = scope.cluster.layers.iter().filter_map(|layer| layer.spec.argocd.as_ref());
    let mut allowed = Vec::new();
    for patch in patches::evaluate(scope, options.map(|options| &options.application_set), report) {
        let errors_before = report.error_count();
        reject_reserved_fields(&patch, report);
        reject_recreation(&patch, report);
        reject_ignored_finalizers(&patch, report);
        if report.error_count() == errors_before {
            allowed.push(patch);
        }
    }
    allowed
}

fn reject_reserved_fields(patch: &Node, report: &mut Report) {
    let mut reported = Vec::new();
    for (path, help) in RESERVED {
        if let Some(span) = place_that_changes(patch, path)
            && !reported.contains(&span)
        {
            reported.push(span);
            let message =
                format!("stackgen sets `{}` of the ApplicationSet, so no patch may", path.join("."));
            report.push(Diagnostic::new(Code::InvalidPatch, message).at(span).help(help));
        }
    }
}

/// Returns where a patch sets the field at `path`, appends to it, or deletes a map that holds it.
fn place_that_changes(patch: &Node, path: &[&str]) -> Option<Span> {
    let (key, rest) = path.split_first()?;
    let entry = patch
        .entries()
        .iter()
        .find(|entry| appended_key(entry).unwrap_or(&entry.key) == *key && !entry.value.is_blank())?;
    if rest.is_empty() || entry.value.is_null() {
        return Some(entry.key_span);
    }
    place_that_changes(&entry.value, rest)
}

fn reject_recreation(patch: &Node, report: &mut Report) {
    if let Some(options) = patch.get_path(&["metadata", "annotations", "argocd.argoproj.io/sync-options"])
        && options.as_written().unwrap_or_default().split(',').any(|option| option.trim() == "Force=true")
    {
        let message =
            "with `Force=true`, Argo CD may delete the ApplicationSet, and with it every Application";
        report.push(Diagnostic::new(Code::InvalidPatch, message).at(options.span).help("remove that option"));
    }
}

/// Refuses a rule that would leave the finalizer on an Application after `onRemove` went back to `keep`.
fn reject_ignored_finalizers(patch: &Node, report: &mut Report) {
    for key in ["ignoreApplicationDifferences", "ignoreApplicationDifferences+"] {
        let Some(rules) = patch.get_path(&["spec", key]) else { continue };
        rules.walk(&mut |_, node| {
            let Some(path) = node.as_written() else { return };
            let names_metadata = matches!(path.trim(), "/metadata" | ".metadata" | ".");
            if names_metadata || path.contains("/metadata/finalizers") || path.contains(".finalizers") {
                let message =
                    "`onRemove` works through the Application's finalizers, so they cannot be ignored";
                let help = "name single fields; for labels and annotations, use `preservedFields`";
                report.push(Diagnostic::new(Code::InvalidPatch, message).at(node.span).help(help));
            }
        });
    }
}
