//! The paths at which two trees differ.

use super::Shown;
use crate::yaml::credentials::{holds_secrets, masked};
use crate::yaml::{Node, child_path, inline};

type Found<'a> = dyn FnMut(String, Option<Shown>, Option<Shown>) + 'a;

pub fn compare(old: &Node, new: &Node, found: &mut Found<'_>) {
    descend(Some(old), Some(new), "", false, found);
}

fn descend(old: Option<&Node>, new: Option<&Node>, path: &str, is_secret: bool, found: &mut Found<'_>) {
    if old == new {
        return;
    }
    let shape =
        |node: Option<&Node>| node.map(|node| (node.as_map().is_some(), node.as_list().map(<[Node]>::len)));
    // A new or dropped map is shown key by key, unless it is a whole resource or chart.
    let is_opened = |node: &Node| !node.entries().is_empty() && !super::view::names_an_installed_thing(path);
    match (shape(old), shape(new)) {
        (Some((true, _)), Some((true, _))) => compare_maps(old, new, path, is_secret, found),
        (None, _) | (_, None) if old.or(new).is_some_and(is_opened) => {
            compare_maps(old, new, path, is_secret, found)
        }
        (Some((_, Some(one))), Some((_, Some(other)))) if one == other => {
            let items = |node: Option<&'_ Node>| node.and_then(Node::as_list).unwrap_or(&[]).to_vec();
            for (at, (old, new)) in items(old).iter().zip(&items(new)).enumerate() {
                descend(Some(old), Some(new), &format!("{path}[{at}]"), is_secret, found);
            }
        }
        // The view's own sections, such as `application`, come and go with the engine.
        (None, Some((true, _))) | (Some((true, _)), None) if !path.contains(['.', '[']) => {}
        _ => {
            let show = |node: &Node| {
                let node = masked(node, is_secret);
                Shown { text: inline(&node), node }
            };
            found(path.to_owned(), old.map(show), new.map(show));
        }
    }
}

fn compare_maps(old: Option<&Node>, new: Option<&Node>, path: &str, is_secret: bool, found: &mut Found<'_>) {
    let (in_old, in_new) = (
        old.and_then(Node::as_map).map(|map| map.finder()),
        new.and_then(Node::as_map).map(|map| map.finder()),
    );
    let in_old = |key: &str| Some(&in_old.as_ref()?(key)?.value);
    let in_new = |key: &str| Some(&in_new.as_ref()?(key)?.value);
    let added = new.iter().flat_map(|new| new.entries()).filter(|entry| in_old(&entry.key).is_none());
    for key in old.iter().flat_map(|old| old.entries()).chain(added).map(|entry| entry.key.as_str()) {
        if in_old(key) != in_new(key) {
            let is_secret = is_secret || old.iter().chain(&new).any(|parent| holds_secrets(parent, key));
            descend(in_old(key), in_new(key), &child_path(path, key), is_secret, found);
        }
    }
}
