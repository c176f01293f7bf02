//! This module splits a cluster's Applications into what their template holds and what each list element does.

use super::application::Application;
use crate::yaml::{Entry, Map, Node, map};

/// Removes from `common` the fields that `spec` lacks, and text that would be taken for a Go template.
///
/// A patch could remove a field of the template only with a null, and `kubectl apply` drops those. So the
/// template keeps just the fields that every Application has.
pub fn keep_shared(common: &mut Node, spec: Option<&Node>) {
    let is_kept_whole = spec.is_some_and(|spec| spec.is_same_map(common)) && common.is_inert();
    if is_kept_whole || common.as_map().is_none() {
        return;
    }
    common.make_map().entries.retain_mut(|entry| {
        let own = spec.and_then(|spec| spec.get(&entry.key));
        keep_shared(&mut entry.value, own);
        own.is_some() && !entry.value.as_written().is_some_and(|text| text.contains("{{"))
    });
}

/// Returns an Application's list element, whose patch holds what the template and the other fields do not.
pub fn list_element(application: &Application<'_>, common_spec: &Node) -> Node {
    let patch = filter_entries(&application.object, |key, value| match key {
        "metadata" => filter_entries(value, |key, value| (key != "name").then(|| value.clone())),
        "spec" => Some(spec_patch(value, common_spec)),
        _ => Some(value.clone()),
    });
    map! {
        "name" => &application.name.value,
        "addon" => &application.addon.name.value,
        "namespace" => &application.installed.namespace,
        "project" => application.object.written_at(&["spec", "project"]).unwrap_or_default(),
        "patch" => patch.unwrap_or_default(),
    }
}

fn spec_patch(spec: &Node, common: &Node) -> Node {
    let patch = filter_entries(spec, |key, value| match key {
        "project" => None,
        "destination" => filter_entries(value, |key, value| match key {
            "namespace" => None,
            _ => difference(value, common.get_path(&["destination", key])),
        }),
        _ => difference(value, common.get(key)),
    });
    patch.unwrap_or_default()
}

/// Returns what must be merged over `base` to get `node`, which has all of `base`'s keys.
fn difference(node: &Node, base: Option<&Node>) -> Option<Node> {
    match base {
        None => Some(node.clone()),
        Some(base) if node.is_same_map(base) => None,
        Some(base) if node.as_map().is_some() && base.as_map().is_some() => {
            filter_entries(node, |key, value| difference(value, base.get(key)))
        }
        Some(base) => (node != base).then(|| node.clone()),
    }
}

/// Returns a map of what `keep` makes of each entry, unless it keeps none.
fn filter_entries(map: &Node, keep: impl Fn(&str, &Node) -> Option<Node>) -> Option<Node> {
    let mut entries = Vec::new();
    for Entry { key, key_span, value } in map.entries() {
        if let Some(value) = keep(key, value) {
            entries.push(Entry { key: key.clone(), key_span: *key_span, value });
        }
    }
    if entries.is_empty() { None } else { Some(Map { entries }.into()) }
}
