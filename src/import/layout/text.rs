//! This module writes a layer as a person would: with its keys in a usual order, and short settings on one line.

use crate::yaml::{Node, Text, emit, inline, map};

/// An addon's keys are written in this order, and any others just before `values`.
const KEY_ORDER: [&str; 16] = [
    "enabled",
    "aliases",
    "repoUrl",
    "chart",
    "path",
    "kustomize",
    "version",
    "releaseName",
    "namespace",
    "createNamespace",
    "dependsOn",
    "flux",
    "",
    "valuesFiles",
    "values",
    "variants",
];

/// A setting that is longer than this on one line gets a line for each of its parts.
const MAX_INLINE_WIDTH: usize = 72;

pub fn of_layer(layer: &Node) -> String {
    let mut text = String::new();
    for entry in layer.entries().iter().filter(|entry| entry.key != "addons") {
        push_setting(&entry.key, &entry.value, "", &mut text);
    }
    let Some(addons) = layer.get("addons") else { return text };
    text.push_str("addons:\n");
    let mut anchors = Vec::new();
    for addon in addons.entries() {
        if addon.value.entries().is_empty() {
            push_setting(&addon.key, &addon.value, "  ", &mut text);
            continue;
        }
        text.push_str(&format!("  {}:\n", inline(&(&addon.key).into())));
        let mut entries = Vec::from_iter(addon.value.entries());
        let position = |key: &str| KEY_ORDER.iter().position(|known| *known == key);
        entries.sort_by_key(|entry| position(&entry.key).or(position("")));
        for entry in entries {
            if entry.key == "source" && is_repeated_source(&addon.value, addons) {
                push_shared_source(&addon.value, &mut anchors, &mut text);
            } else {
                push_setting(&entry.key, &entry.value, "    ", &mut text);
            }
        }
    }
    text
}

/// People add to values and facts, so those always get a line for each key.
fn push_setting(key: &str, value: &Node, indent: &str, text: &mut String) {
    let line = inline(value);
    let may_grow = matches!(key, "values" | "facts" | "labels" | "extraCharts" | "resources" | "patches");
    if line.len() <= MAX_INLINE_WIDTH && !line.contains("\\n") && !may_grow {
        text.push_str(&format!("{indent}{}: {line}\n", inline(&key.into())));
    } else {
        push_indented(&emit(&map! { key => value.clone() }), indent, text);
    }
}

fn push_indented(block: &str, indent: &str, text: &mut String) {
    for line in block.split_inclusive('\n') {
        text.push_str(if line == "\n" { "" } else { indent });
        text.push_str(line);
    }
}

/// Returns the Flux source that an addon names, with the addon's patch of it.
fn named_source(addon: &Node) -> Option<(&Node, &Node)> {
    Some((addon.get_path(&["flux", "source"])?, addon.get("source")?))
}

fn is_repeated_source(addon: &Node, addons: &Node) -> bool {
    let own = named_source(addon);
    own.is_some() && addons.entries().iter().filter(|other| named_source(&other.value) == own).count() > 1
}

/// Writes the patch of a shared source once and refers to it after that, since all its readers must agree.
fn push_shared_source<'a>(
    addon: &'a Node,
    anchors: &mut Vec<((&'a Node, &'a Node), Text)>,
    text: &mut String,
) {
    let Some(source) = named_source(addon) else { return };
    if let Some((_, anchor)) = anchors.iter().find(|(known, _)| *known == source) {
        return text.push_str(&format!("    source: *{anchor}\n"));
    }
    let name =
        source.0.written_at(&["name"]).unwrap_or("source").replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let is_taken = anchors.iter().any(|(_, anchor)| *anchor == name);
    let anchor = if is_taken { format!("{name}_{}", anchors.len()) } else { name };
    text.push_str(&format!("    source: &{anchor}\n"));
    push_indented(&emit(source.1), "      ", text);
    anchors.push((source, anchor.into()));
}
