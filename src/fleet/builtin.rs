//! This module holds the stacks that are embedded in the binary.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use include_dir::{Dir, include_dir};

use super::loaded::Loaded;
use super::{Layer, LayerKind, Minor};
use crate::diagnostic::{Report, Source};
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

/// Returns a built-in stack. Each is read once, although a command may open many versions of a fleet.
pub(super) fn stack(name: &str) -> Option<&'static Loaded> {
    static READ: LazyLock<BTreeMap<&str, OnceLock<Option<Loaded>>>> =
        LazyLock::new(|| names().map(|name| (name, OnceLock::new())).collect());
    READ.get(name)?.get_or_init(|| read(name)).as_ref()
}

fn read(name: &str) -> Option<Loaded> {
    let file = format!("{name}.yaml");
    let source = Source::keep(format!("{PATH_PREFIX}{file}"), STACKS.get_file(&file)?.contents_utf8()?);
    let mut report = Report::default();
    let document = report.check(yaml::parse(source));
    let layer = document.and_then(|document| Layer::read(LayerKind::Builtin, name, &document, &mut report));
    Some(Loaded { layer, report })
}

/// Returns each addon's chart version in a minor's stack.
pub fn versions(minor: Minor) -> BTreeMap<Text, Text> {
    let layer = stack(&minor.to_string()).and_then(|loaded| loaded.layer.as_ref());
    let addons = layer.and_then(|layer| layer.spec.written.get("addons")).map_or(&[][..], Node::entries);
    addons
        .iter()
        .filter_map(|addon| Some((addon.key.clone(), addon.value.written_at(&["version"])?.into())))
        .collect()
}
