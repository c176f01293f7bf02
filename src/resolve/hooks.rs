//! This module handles the resources that have a `generateName` in place of a name. Only Argo CD can apply
//! one, and only as a hook, which it names anew in each sync.

use super::names;
use crate::diagnostic::{Code, Diagnostic, Report, Result, Spanned};
use crate::fleet::chart::delete_hooks::{HOOK_ANNOTATIONS, is_delete_hook};
use crate::yaml::{Node, Text};

/// These are the phases of a sync, as Argo CD and Helm spell them.
const SYNC_PHASES: [&str; 8] =
    ["PreSync", "Sync", "PostSync", "SyncFail", "pre-install", "pre-upgrade", "post-install", "post-upgrade"];

/// Returns a manifest's `generateName`, unless it also has a name, which then counts.
pub fn name_prefix(manifest: &Node) -> Option<&Node> {
    if manifest.written_at(&["metadata", "name"]).is_some_and(|name| !name.is_empty()) {
        return None;
    }
    manifest.get_path(&["metadata", "generateName"]).filter(|prefix| prefix.as_written().is_some())
}

/// Checks a manifest that has such a prefix, and returns what stands for its name in reports.
pub fn generated_name(manifest: &Node, prefix: &Node) -> Result<Spanned<Text>> {
    let refuse =
        |code, message: &str, help: &str| Err(Diagnostic::new(code, message).at(prefix.span).help(help));
    if is_delete_hook(manifest) {
        return refuse(
            Code::MissingKey,
            "Argo CD finds a running delete hook by its name, so it would start this one again and again",
            "write `name` in place of `generateName`",
        );
    }
    let annotations =
        HOOK_ANNOTATIONS.iter().filter_map(|key| manifest.written_at(&["metadata", "annotations", key]));
    if !annotations.flat_map(|phases| phases.split(',')).any(|phase| SYNC_PHASES.contains(&phase.trim())) {
        return refuse(
            Code::MissingKey,
            "this manifest has no `metadata.name`, and only a hook can do with a `generateName`",
            "write `name`, or add an annotation such as `argocd.argoproj.io/hook: PreSync`",
        );
    }
    let text = prefix.as_written().unwrap_or_default();
    if !names::is_dns_name(&format!("{text}0")) || text.is_empty() {
        return refuse(
            Code::InvalidName,
            "no valid name starts with this `generateName`",
            "use lower-case letters, digits, `-` and `.`, with a letter or digit first",
        );
    }
    Ok(Spanned::new(format!("{text}*").into(), prefix.span))
}

pub fn reject_under_flux<'a>(manifests: impl Iterator<Item = &'a Node>, report: &mut Report) {
    for manifest in manifests {
        if let Some(prefix) = name_prefix(manifest) {
            report.push(
                Diagnostic::new(
                    Code::Unsupported,
                    "Flux applies objects by name, so it cannot use `generateName`",
                )
                .at(prefix.span)
                .help("write `name`, or move the hook into a chart, where Helm runs it"),
            );
        }
    }
}
