//! This module compares a patch with the shape of a Kubernetes kind, and says what does not fit.

use super::tables::{engine_of, field, first_version_where, table};
use crate::diagnostic::{Code, Diagnostic, Report, Span};
use crate::text::did_you_mean;
use crate::yaml::{self, Entry, Kind, Map, Node, Value};

/// A `PatchChecker` compares patches with the shape of one Kubernetes kind.
pub struct PatchChecker<'a> {
    kind: &'static str,
    report: &'a mut Report,
    /// These are the places of the keys that the kind has no field for.
    pub unknown_keys: Vec<Span>,
}

const FLUX_SOURCES: [&str; 3] = ["HelmRepository", "OCIRepository", "GitRepository"];

fn has_spec_field(kind: &'static str, key: &str) -> bool {
    table(kind, None).shape.get("spec").and_then(|spec| field(spec, key)).is_some()
}

impl<'a> PatchChecker<'a> {
    pub fn new(kind: &'static str, report: &'a mut Report) -> Self {
        Self { kind, report, unknown_keys: Vec::new() }
    }

    /// Returns `node` converted to `shape`, and reports what does not fit. Where a field takes text, `1.30`
    /// or `true` becomes text as it is written.
    pub fn conform(&mut self, node: &Node, shape: &Node, path: &str) -> Node {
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
        let accepts_word = |other: &Node| match (other.as_written(), node.as_written()) {
            (Some(words), Some(word)) => words.starts_with("one of ") && accepts_text(words, word),
            _ => false,
        };
        let help = self
            .help_for_other_version(path, accepts_word)
            .unwrap_or_else(|| format!("write {expected} here"));
        self.report.push(Diagnostic::new(Code::InvalidPatch, message).at(node.span).help(help));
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
        let help = self
            .help_for_other_version(&inner_path, |_| true)
            .unwrap_or_else(|| help_for_unknown_key(key, shape, path));
        self.report.push(Diagnostic::new(Code::InvalidPatch, message).at(entry.key_span).help(help));
        None
    }

    /// Names the version of the engine that has what the version at hand lacks.
    fn help_for_other_version(&self, path: &str, fits: impl Fn(&Node) -> bool) -> Option<String> {
        let version = first_version_where(self.kind, path, fits)?;
        let engine = engine_of(self.kind);
        Some(format!(
            "{} {version} has this: set `{engine}.version` to the version that applies the output, or remove this",
            engine.title()
        ))
    }

    /// Reports the required fields that `node` lacks. A generated node is blamed on `outer`.
    pub fn require(&mut self, node: &Node, shape: &Node, outer: Span) {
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
