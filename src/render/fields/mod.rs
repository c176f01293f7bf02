//! This module applies engine patches, and checks them against the fields that the engines' CRDs have. Argo
//! CD drops a misspelt field silently, and one wrong type blocks a whole ApplicationSet.

use std::sync::LazyLock;

use include_dir::{Dir, include_dir};

use crate::diagnostic::{Code, Diagnostic, Report, Span};
use crate::fleet::AddonSpec;
use crate::resolve::names;
use crate::text::did_you_mean;
use crate::yaml::{self, Entry, Kind, Map, Node, Nulls, Value, map, merge};

/// These tables give the shape of each Kubernetes kind that a patch can change.
///
/// A required key ends in `!`, `*` stands for any key, and a list holds the shape of its items.
static TABLES: LazyLock<Map> = LazyLock::new(|| {
    static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/render/fields/tables");
    let mut tables = Map::default();
    for file in FILES.files() {
        let kind = file.path().file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
        let spec = yaml::parse(yaml::Input::transient("", file.contents_utf8().unwrap_or_default()))
            .unwrap_or_default();
        let texts = || map! { "*" => "text" };
        let mut metadata = map! { "labels" => texts(), "annotations" => texts() };
        // Other objects are referred to by their names, which therefore stay as they are.
        if matches!(kind, "Application" | "HelmRelease") {
            metadata.set_path(&["name"], "text");
        }
        if kind == "Application" {
            metadata.set_path(&["finalizers"], Node::from_iter(["text"]));
        }
        tables.push(kind, map! { "metadata" => metadata, "spec" => spec });
    }
    tables
});

fn shape_at(kind: &str, path: &[&str]) -> Option<&'static Node> {
    TABLES.get(kind)?.get_path(path)
}

/// Merges `patches` into the part of an object of this `kind` that lies at `path`.
pub fn apply(target: &mut Node, kind: &str, path: &[&str], patches: &[Node], report: &mut Report) {
    let Some(last) = patches.last() else { return };
    let Some(shape) = shape_at(kind, path) else { return };
    let errors_before = report.error_count();
    let mut check = PatchChecker::new(kind, report);
    for patch in patches {
        let patch = check.conform(patch, shape, &path.join("."));
        merge(target, &patch, Nulls::Delete, check.report);
    }
    if check.report.error_count() == errors_before {
        check.require(target, shape, last.span);
        if let Some(metadata) = target.get("metadata") {
            report.check(names::check_metadata(metadata));
        }
    }
}

/// Returns the places of the keys in `object` for which its `kind` has no field.
pub fn unknown_keys(kind: &str, object: &Node) -> Vec<Span> {
    let other_problems = &mut Report::default();
    let mut check = PatchChecker::new(kind, other_problems);
    if let Some(shape) = TABLES.get(kind) {
        check.conform(object, shape, "");
    }
    check.unknown_keys
}

/// Checks the patches of one entry on their own, whichever engine they are for.
pub fn check_patches(spec: &AddonSpec, report: &mut Report) {
    let mut check = |kind: &str, path: &[&str], patch: &Node| {
        if let Some(shape) = shape_at(kind, path) {
            PatchChecker::new(kind, report).conform(&without_expressions(patch), shape, &path.join("."));
        }
    };
    let patches = [
        ("Application", &spec.application),
        ("HelmRelease", &spec.helm_release),
        ("Kustomization", &spec.kustomization),
    ];
    for (kind, patch) in patches {
        if let Some(patch) = patch {
            check(kind, &[], &patch.0);
        }
    }
    if let Some(source) = &spec.source {
        for patch in source_patches(std::slice::from_ref(&source.0), false) {
            check("Application", &["spec", "source"], &patch);
        }
    }
    for (_, chart) in spec.extra_charts() {
        check_patches(chart, report);
    }
}

/// Returns a patch without its expressions, whose types are known only once there is a cluster.
fn without_expressions(node: &Node) -> Node {
    let is_known = |node: &Node| !node.as_written().is_some_and(|text| text.contains("{{"));
    let known: Node = match &node.value {
        Value::Scalar(_) => node.clone(),
        Value::List(items) => items.iter().filter(|item| is_known(item)).map(without_expressions).collect(),
        Value::Map(map) => {
            let mut entries = Vec::new();
            for entry in map.entries.iter().filter(|entry| !entry.key.contains("{{")) {
                let value =
                    if is_known(&entry.value) { without_expressions(&entry.value) } else { Node::null() };
                entries.push(Entry { value, ..entry.clone() });
            }
            Map { entries }.into()
        }
    };
    known.at(node.span)
}

/// A `PatchChecker` compares patches with the shape of one Kubernetes kind.
struct PatchChecker<'a> {
    kind: &'a str,
    report: &'a mut Report,
    /// These are the places of the keys that the kind has no field for.
    unknown_keys: Vec<Span>,
}

/// Returns the shape of the field `key`, if the map that `shape` describes has one.
fn field<'a>(shape: &'a Node, key: &str) -> Option<&'a Node> {
    let describes_key = |entry: &&Entry| entry.key.trim_end_matches('!') == key || entry.key == "*";
    shape.entries().iter().find(describes_key).map(|entry| &entry.value)
}

const FLUX_SOURCES: [&str; 3] = ["HelmRepository", "OCIRepository", "GitRepository"];

fn has_spec_field(kind: &str, key: &str) -> bool {
    TABLES.get(kind).and_then(|table| field(table.get("spec")?, key)).is_some()
}

impl<'a> PatchChecker<'a> {
    fn new(kind: &'a str, report: &'a mut Report) -> Self {
        Self { kind, report, unknown_keys: Vec::new() }
    }

    /// Returns `node` converted to `shape`, and reports what does not fit. Where a field takes text, `1.30`
    /// or `true` becomes text as it is written.
    fn conform(&mut self, node: &Node, shape: &Node, path: &str) -> Node {
        let conformed: Option<Node> = match (&shape.value, &node.value) {
            _ if node.is_null() || shape.as_written() == Some("anything") => Some(node.clone()),
            (Value::Map(_), Value::Map(map)) => {
                let entries = map.entries.iter().filter_map(|entry| self.conform_entry(entry, shape, path));
                Some(Map { entries: entries.collect() }.into())
            }
            (Value::List(item_shapes), Value::List(items)) if !items.iter().any(Node::is_null) => item_shapes
                .first()
                .map(|shape| items.iter().map(|item| self.conform(item, shape, path)).collect()),
            (Value::Scalar(expected), Value::Scalar(scalar)) => match (expected.text.as_str(), scalar.kind) {
                ("scalar", _) | ("boolean", Kind::Bool(_)) | ("integer", Kind::Integer) => Some(node.clone()),
                (expected, _) => accepts_text(expected, &scalar.text).then(|| scalar.text.clone().into()),
            },
            _ => None,
        };
        if let Some(conformed) = conformed {
            return conformed.at(node.span);
        }
        let expected = describe(shape);
        let message = format!("`{path}` of the {} must be {expected}", self.kind);
        self.report.push(
            Diagnostic::new(Code::InvalidPatch, message).at(node.span).help(format!("write {expected} here")),
        );
        Node::null()
    }

    fn conform_entry(&mut self, entry: &Entry, shape: &Node, path: &str) -> Option<Entry> {
        let key = yaml::appended_key(entry).unwrap_or(&entry.key);
        let inner_path = if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
        if let Some(inner) = field(shape, key) {
            // As elsewhere, a key with nothing under it changes nothing.
            if entry.value.is_blank() {
                return None;
            }
            return Some(Entry { value: self.conform(&entry.value, inner, &inner_path), ..entry.clone() });
        }
        self.unknown_keys.push(entry.key_span);
        let message = format!("the {} has no field `{inner_path}` that a patch can set", self.kind);
        let help = help_for_unknown_key(key, shape, path);
        self.report.push(Diagnostic::new(Code::InvalidPatch, message).at(entry.key_span).help(help));
        None
    }

    /// Reports the required fields that `node` lacks. A generated node is blamed on `outer`.
    fn require(&mut self, node: &Node, shape: &Node, outer: Span) {
        let span = node.span.or(outer);
        if let (Some(items), Some([item_shape, ..])) = (node.as_list(), shape.as_list()) {
            for item in items {
                self.require(item, item_shape, span);
            }
        }
        if node.as_map().is_none() {
            return;
        }
        for known in shape.entries() {
            let key = known.key.trim_end_matches('!');
            if let Some(inner) = node.get(key) {
                self.require(inner, &known.value, span);
            } else if known.key.ends_with('!') {
                let message = format!("with this patch, the {} lacks the required field `{key}`", self.kind);
                self.report
                    .push(Diagnostic::new(Code::InvalidPatch, message).at(span).help(format!("set `{key}`")));
            }
        }
    }
}

fn help_for_unknown_key(key: &str, shape: &Node, path: &str) -> String {
    if shape.get("spec").is_some_and(|spec| field(spec, key).is_some()) {
        return format!("`{key}` goes under `spec:`");
    }
    if path == "spec.source" && FLUX_SOURCES.iter().any(|kind| has_spec_field(kind, key)) {
        return format!("for Flux's source, `{key}` goes under `spec:`");
    }
    let known_keys = shape.entries().iter().map(|known| known.key.trim_end_matches('!'));
    did_you_mean(key, known_keys, "remove it")
}

fn accepts_text(expected: &str, text: &str) -> bool {
    match expected {
        "text" => true,
        "duration" => is_duration(text, &["ms", "s", "m", "h"]),
        "short duration" => is_duration(text, &["ms", "s", "m"]),
        _ => expected.strip_prefix("one of ").is_some_and(|words| words.split(' ').any(|word| word == text)),
    }
}

fn is_duration(mut text: &str, units: &[&str]) -> bool {
    loop {
        let (number, rest) =
            text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
        let is_number = number.split('.').count() <= 2 && number.split('.').all(|digits| !digits.is_empty());
        if !is_number {
            return false;
        }
        match units.iter().find_map(|unit| rest.strip_prefix(unit)) {
            Some("") => return true,
            Some(rest) => text = rest,
            None => return false,
        }
    }
}

fn describe(shape: &Node) -> String {
    match shape.as_written() {
        None => shape.describe().to_owned(),
        Some("boolean") => "true or false, without quotes".to_owned(),
        Some("integer") => "a whole number, without quotes".to_owned(),
        Some("duration") => "a duration such as 90s, 10m or 1h30m".to_owned(),
        Some("short duration") => "a duration such as 90s or 10m".to_owned(),
        Some("scalar") => "text or a number".to_owned(),
        Some(other) => other.to_owned(),
    }
}

/// Returns the part of each `source` patch that is meant for one engine. `metadata` and `spec` are for
/// Flux, and the other keys are for Argo CD.
pub fn source_patches(patches: &[Node], for_flux: bool) -> Vec<Node> {
    let mut patches = patches.to_vec();
    for patch in &mut patches {
        patch
            .make_map()
            .entries
            .retain(|entry| matches!(entry.key.as_str(), "metadata" | "spec") == for_flux);
    }
    patches.retain(|patch| !patch.entries().is_empty());
    patches
}
