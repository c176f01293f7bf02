//! This module holds the stacks that are embedded in the binary.

use std::collections::BTreeMap;

use include_dir::{Dir, include_dir};

use super::Minor;
use crate::diagnostic::Source;
use crate::yaml::{self, Node, Text};

/// The path of every embedded file starts with this.
pub const PATH_PREFIX: &str = "builtin:";

static STACKS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/stacks");

pub fn names() -> impl Iterator<Item = &'static str> {
    STACKS.files().filter_map(|file| file.path().to_str()?.strip_suffix(".yaml"))
}

/// Returns the minors that have a built-in stack, oldest first.
pub fn minors() -> Vec<Minor> {
    let mut minors: Vec<Minor> = names().filter_map(Minor::parse).collect();
    minors.sort();
    minors
}

/// Returns the range of those minors for a message, such as "1.29 to 1.37".
pub fn range() -> String {
    let minors = minors();
    minors
        .first()
        .zip(minors.last())
        .map(|(oldest, newest)| format!("{oldest} to {newest}"))
        .unwrap_or_default()
}

pub(super) fn source(name: &str) -> Option<&'static Source> {
    let file = format!("{name}.yaml");
    Some(Source::keep(format!("{PATH_PREFIX}{file}"), STACKS.get_file(&file)?.contents_utf8()?))
}

/// Returns each addon's chart version in a minor's stack.
pub fn versions(minor: Minor) -> BTreeMap<Text, Text> {
    let stack = source(&minor.to_string()).and_then(|source| yaml::parse(source).ok()).unwrap_or_default();
    let addons = stack.get("addons").map_or(&[][..], Node::entries);
    addons
        .iter()
        .filter_map(|addon| Some((addon.key.clone(), addon.value.written_at(&["version"])?.into())))
        .collect()
}
