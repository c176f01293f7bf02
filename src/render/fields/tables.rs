//! This module finds what each version of an engine accepts for a kind. `tests/e2e/fields.py` generates the tables.

use std::sync::{Arc, LazyLock};

use include_dir::{Dir, include_dir};

use crate::fleet::{Engine, EngineVersion, Memo};
use crate::yaml::{self, Entry, Node, map};

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/render/fields/tables");

/// A table describes one Kubernetes kind in one version of its engine.
#[derive(Default)]
pub struct Table {
    /// In a shape, a required key ends in `!`, `*` stands for any key, and a list holds the shape of its items.
    pub shape: Node,
    /// These are the parts of the schema of `spec` that lead to a CEL rule.
    pub rules: Node,
}

pub fn engine_of(kind: &str) -> Engine {
    if kind.starts_with("Application") { Engine::Argocd } else { Engine::Flux }
}

/// Returns a kind's table. Without a version, it has every field that some version has.
pub fn table(kind: &'static str, version: Option<EngineVersion>) -> Arc<Table> {
    type Key = (&'static str, Option<EngineVersion>);
    static LOADED: LazyLock<Memo<Key, Arc<Table>>> = LazyLock::new(Memo::default);
    LOADED.get((kind, version), || Arc::new(load(kind, version).unwrap_or_default()))
}

fn load(kind: &str, version: Option<EngineVersion>) -> Option<Table> {
    let file = match version {
        None => FILES.get_file(format!("{kind}/any.yaml"))?,
        // A version that left the kind as it was has no file of its own.
        Some(version) => {
            let mut earlier = engine_of(kind).versions().into_iter().rev().filter(|known| *known <= version);
            earlier.find_map(|known| FILES.get_file(format!("{kind}/{known}.yaml")))?
        }
    };
    let written = yaml::parse(yaml::Input::transient("", file.contents_utf8()?)).ok()?;
    let shape = map! { "metadata" => metadata_shape(kind), "spec" => written.get("fields")?.clone() };
    Some(Table { shape, rules: written.get("rules").cloned().unwrap_or_default() })
}

fn metadata_shape(kind: &str) -> Node {
    let texts = || map! { "*" => "text" };
    let mut metadata = map! { "labels" => texts(), "annotations" => texts() };
    // Other objects are referred to by their names, which therefore stay as they are.
    if matches!(kind, "Application" | "HelmRelease") {
        metadata.set_path(&["name"], "text");
    }
    if kind == "Application" {
        metadata.set_path(&["finalizers"], Node::from_iter(["text"]));
    }
    metadata
}

/// Returns the shape of the field `key`, if the map that `shape` describes has one.
pub fn field<'a>(shape: &'a Node, key: &str) -> Option<&'a Node> {
    let describes_key = |entry: &&Entry| entry.key.trim_end_matches('!') == key || entry.key == "*";
    shape.entries().iter().find(describes_key).map(|entry| &entry.value)
}

/// Returns the oldest version in which the shape at a dotted path passes `test`.
pub fn first_version_where(
    kind: &'static str,
    path: &str,
    test: impl Fn(&Node) -> bool,
) -> Option<EngineVersion> {
    engine_of(kind).versions().into_iter().find(|version| {
        let table = table(kind, Some(*version));
        let found = path.split('.').try_fold(&table.shape, |shape, key| {
            field(shape.as_list().and_then(<[Node]>::first).unwrap_or(shape), key)
        });
        found.is_some_and(&test)
    })
}
