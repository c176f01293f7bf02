//! This module places the ConfigMap that holds an addon's values in a HelmRelease's `valuesFrom`.
//!
//! Flux merges the items in their order. Inline values win over every whole document wherever it stands, and
//! lose to a single value with a `targetPath`. The ConfigMap must get the same rank.

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::yaml::{Node, map, split_path};

const PATH: [&str; 2] = ["spec", "valuesFrom"];

/// Returns the item of a HelmRelease's `valuesFrom` that reads the ConfigMap of this name.
pub fn config_map_reference<'a>(helm_release: &'a Node, name: &str) -> Option<&'a Node> {
    helm_release.list_at(&PATH).iter().find(|reference| {
        reference.written_at(&["kind"]) == Some("ConfigMap") && reference.written_at(&["name"]) == Some(name)
    })
}

/// Adds the ConfigMap of this name, which holds `values`, to `valuesFrom`.
///
/// This comes after the patches, so that a user's own `valuesFrom` cannot displace it.
pub fn add(helm_release: &mut Node, name: &str, values: &Node) -> Result<()> {
    if let Some(reference) = config_map_reference(helm_release, name) {
        let message = format!("stackgen would overwrite the ConfigMap `{name}` with this addon's values");
        return Err(Diagnostic::new(Code::InvalidPatch, message)
            .at(reference.get("name").unwrap_or(reference).span)
            .help(
                "values that Flux could change inline, such as a null, go there: give yours another name",
            ));
    }
    if let Some(target) = misplaced_target_path(helm_release, values) {
        let message =
            "a whole document follows this `targetPath`, so the addon's values cannot rank between them";
        return Err(Diagnostic::new(Code::InvalidPatch, message).at(target.span).help(
            "put the items with a `targetPath` last in `valuesFrom`; values that Flux could change inline, \
             such as a null, go into a ConfigMap, which must follow every whole document",
        ));
    }
    let mut references = helm_release.list_at(&PATH).to_vec();
    references.insert(after_whole_documents(&references), map! { "kind" => "ConfigMap", "name" => name });
    helm_release.set_path(&PATH, references);
    Ok(())
}

/// Returns a `targetPath` that would have to stand before the ConfigMap, although `values` might overrule it.
pub fn misplaced_target_path<'a>(helm_release: &'a Node, values: &Node) -> Option<&'a Node> {
    let references = helm_release.list_at(&PATH);
    // Where both have the same top-level key, Flux writes the single value into the inline values themselves.
    let shares_a_key = |target: &&Node| {
        let keys = target.as_written().and_then(split_path).unwrap_or_default();
        keys.first().is_none_or(|key| values.get(key).is_some())
    };
    references[..after_whole_documents(references)].iter().filter_map(target_path).find(shares_a_key)
}

fn after_whole_documents(references: &[Node]) -> usize {
    references.iter().rposition(|reference| target_path(reference).is_none()).map_or(0, |last| last + 1)
}

/// Flux takes an empty path for none.
fn target_path(reference: &Node) -> Option<&Node> {
    reference.get("targetPath").filter(|path| !path.is_null() && path.as_written() != Some(""))
}
