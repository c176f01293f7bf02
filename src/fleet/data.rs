//! This module reads the free-form data in layers. Each kind reads unquoted scalars in its own way.

use schemars::{Schema, SchemaGenerator, json_schema};

use super::read::{Read, expect_map, wrong_type};
use super::{lossy, reject_credentials};
use crate::diagnostic::{Code, Diagnostic, Report, secrets};
use crate::yaml::{Entry, Kind, Map, Node, Scalar, Value};

macro_rules! free_form {
    ($($(#[$meta:meta])* pub struct $name:ident => $prepare:expr;)*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, Default)]
        pub struct $name(pub Node);

        impl Read for $name {
            fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
                expect_map(node, key, report)?;
                note_secret_expressions(node);
                let prepare: fn(&Node, &mut Report) -> Node = $prepare;
                Some(Self(if node.is_null() { Node::default().at(node.span) } else { prepare(node, report) }))
            }

            fn schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": ["object", "null"]})
            }
        }
    )*};
}

free_form! {
    /// `Values` are a chart's values, whose scalars mean what Helm reads.
    pub struct Values => |node, report| {
        lossy::check_keys_and_values(node, report);
        reject_sops(node, report);
        node.clone()
    };
    /// `Facts` describe a cluster. They are text, apart from plain `true`, `false` and short integers.
    pub struct Facts => |node, report| {
        reject_sops(node, report);
        warn_of_expressions(node, report);
        facts(node)
    };
    /// A `Manifest` is a Kubernetes object or part of one. It is read as Helm's values are, except that
    /// names and labels stay as written.
    pub struct Manifest => |node, report| {
        let manifest = with_text_fields_as_written(node);
        if !is_sops_document(node) {
            lossy::check_keys_and_values(&manifest, report);
        }
        manifest
    };
    /// An `EnginePatch` changes an engine's object. Its scalars get their types from that object's fields.
    pub struct EnginePatch => |node, report| {
        lossy::check_keys(node, report);
        node.walk(&mut |_, inner| {
            if let Some(url) = inner.as_string().filter(|text| text.contains("://")) {
                report.check(reject_credentials(url, inner.span));
            }
        });
        node.clone()
    };
    /// A `TextMap` holds text by name, or null to remove an inherited one.
    pub struct TextMap => |node, report| {
        let is_nested = |entry: &&Entry| entry.value.as_scalar().is_none();
        for entry in node.entries().iter().filter(is_nested) {
            report.push(wrong_type(&entry.value, &entry.key, "text"));
        }
        map_values(node, as_written)
    };
}

pub fn is_sops_document(node: &Node) -> bool {
    node.get_path(&["sops", "mac"]).is_some()
}

pub fn find_sops_data(node: &Node) -> Option<&Node> {
    let mut found = None;
    node.walk(&mut |_, inner| {
        if found.is_none() && inner.as_string().is_some_and(|text| text.starts_with("ENC[AES256_GCM,")) {
            found = Some(inner);
        }
    });
    found
}

fn note_secret_expressions(data: &Node) {
    data.walk(&mut |_, node| {
        if let Some(text) = node.as_string().filter(|text| text.contains('{')) {
            secrets::note_secret_expression(text, node.span);
        }
    });
}

/// Warns of expressions in facts and labels. Those are often imported, so nothing in them is ever evaluated.
pub(super) fn warn_of_expressions(data: &Node, report: &mut Report) {
    let is_ours = |rest: &str| {
        let inner = rest.split_once("}}").map_or(rest, |(inner, _)| inner);
        inner.contains("cluster.") || inner.contains("addon.")
    };
    data.walk(&mut |_, node| {
        if node.as_string().is_some_and(|text| text.split("${{").skip(1).any(is_ours)) {
            report.push(
                Diagnostic::new(
                    Code::ExpressionInFact,
                    "facts and labels are data: this expression stays text",
                )
                .at(node.span)
                .help("write the expression where the value is used"),
            );
        }
    });
}

/// Refuses `null` for the maps under `keys`. It takes back single keys, and on a whole map would do nothing.
pub(super) fn reject_null_maps(record: &Node, keys: &[&str], report: &mut Report) {
    for entry in record.entries() {
        if entry.value.kind() == Some(Kind::Null) && keys.contains(&entry.key.as_str()) {
            report.push(
                Diagnostic::new(Code::WrongType, format!("`{}` cannot be cleared as a whole", entry.key))
                    .at(entry.value.span)
                    .help("set the inherited keys inside it to `null`, or remove this line"),
            );
        }
    }
}

fn reject_sops(node: &Node, report: &mut Report) {
    if let Some(encrypted) = find_sops_data(node) {
        report.push(
            Diagnostic::new(Code::Sops, "this is SOPS data, and the chart would get it still encrypted")
                .at(encrypted.span)
                .help(
                    "put it in a SOPS-encrypted Secret under `resources`, \
                       and have the chart or `valuesFrom` read that",
                ),
        );
    }
}

fn map_values(node: &Node, change: fn(&Node) -> Node) -> Node {
    let changed: Node = match &node.value {
        Value::Map(map) => {
            let entries =
                map.entries.iter().map(|entry| Entry { value: change(&entry.value), ..entry.clone() });
            Map { entries: entries.collect() }.into()
        }
        Value::List(items) => items.iter().map(change).collect(),
        Value::Scalar(_) => node.clone(),
    };
    changed.at(node.span)
}

fn as_written(node: &Node) -> Node {
    node.as_written().map_or_else(|| node.clone(), |text| Node::from(text).at(node.span))
}

fn facts(node: &Node) -> Node {
    let is_typed =
        |scalar: &Scalar| scalar.is_short_decimal() || matches!(scalar.text.as_str(), "true" | "false");
    match node.as_scalar() {
        Some(scalar) if is_typed(scalar) => node.clone(),
        Some(_) => as_written(node),
        None => map_values(node, facts),
    }
}

/// Where Kubernetes takes nothing but text, `1.30` and `true` can only be meant as written.
pub fn with_text_fields_as_written(node: &Node) -> Node {
    let mut manifest = node.clone();
    let has_text_data = matches!(node.written_at(&["kind"]), Some("ConfigMap" | "Secret"))
        && node.written_at(&["apiVersion"]) == Some("v1");
    let data: &[&[&str]] = if has_text_data { &[&["data"], &["stringData"]] } else { &[] };
    let metadata: [&[&str]; 4] = [
        &["metadata", "name"],
        &["metadata", "namespace"],
        &["metadata", "labels"],
        &["metadata", "annotations"],
    ];
    for path in metadata.iter().chain(data) {
        if let Some(field) = node.get_path(path) {
            manifest.set_path(path, map_values(&as_written(field), as_written));
        }
    }
    manifest
}
