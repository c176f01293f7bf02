//! This module recognises the annotations that make an object a delete hook, in data and in text.

use serde_json::Value;

use crate::yaml::Node;

/// Argo CD reads Helm's annotation as well as its own.
pub const HOOK_ANNOTATIONS: [&str; 2] = ["argocd.argoproj.io/hook", "helm.sh/hook"];
const DELETE_PHASES: [&str; 4] = ["pre-delete", "post-delete", "PreDelete", "PostDelete"];

pub fn names_delete_phase(text: &str) -> bool {
    DELETE_PHASES.iter().any(|phase| text.contains(phase))
}

pub fn is_delete_hook(manifest: &Node) -> bool {
    let phases = |key: &str| manifest.written_at(&["metadata", "annotations", key]);
    HOOK_ANNOTATIONS.into_iter().filter_map(phases).any(names_delete_phase)
}

/// Returns the offset of each hook annotation in YAML or a template of it, with the text that gives its value.
pub fn in_text(text: &str) -> Vec<(usize, &str)> {
    let mut found = Vec::new();
    let mut lines = text.split_inclusive('\n').peekable();
    let mut offset = 0;
    while let Some(line) = lines.next() {
        if let Some((column, rest)) = in_line(line) {
            let continues_below =
                rest.trim_matches([' ', '"', '\'', ':', '|', '>', '-', '\r', '\n']).is_empty();
            let value = if continues_below { lines.peek().copied().unwrap_or_default() } else { rest };
            found.push((offset + column, value));
        }
        offset += line.len();
    }
    found
}

fn in_line(line: &str) -> Option<(usize, &str)> {
    if !line.contains("/hook") || line.trim_start().starts_with('#') {
        return None;
    }
    let code = line.split(" # ").next().unwrap_or(line);
    let occurrences = HOOK_ANNOTATIONS.into_iter().flat_map(|key| code.match_indices(key));
    let with_rest = occurrences.map(|(column, key)| (column, &code[column + key.len()..]));
    // `hook-weight` and `hook-delete-policy` start alike.
    with_rest.filter(|(_, rest)| !rest.starts_with('-')).min()
}

/// Returns whether values give an object a delete hook's annotation, as `extraObjects` and
/// `job.annotations` can. With `honours_switches`, a map with `enabled: false` is passed over.
pub fn is_in_values(values: &Value, honours_switches: bool) -> bool {
    match values {
        Value::Object(map) if honours_switches && map.get("enabled") == Some(&Value::Bool(false)) => false,
        Value::Object(map) => {
            let mut phases = HOOK_ANNOTATIONS.into_iter().filter_map(|key| map.get(key)?.as_str());
            phases.any(names_delete_phase) || map.values().any(|inner| is_in_values(inner, honours_switches))
        }
        Value::Array(items) => items.iter().any(|item| is_in_values(item, honours_switches)),
        Value::String(text) => in_text(text).into_iter().any(|(_, phases)| names_delete_phase(phases)),
        _ => false,
    }
}
