//! This module applies the rules of `diagnostic::secrets` to trees, to warn of credentials and to mask them.

use std::collections::HashSet;
use std::sync::Arc;

use crate::diagnostic::secrets::{self, Certainty, HIDDEN};
use crate::diagnostic::{Cause, Code, Diagnostic, Report, Span};
use crate::yaml::parameters::Parameters;
use crate::yaml::{Entry, Input, Kind, Map, Node, Nulls, Text, Value, merge, parse_manifests};

/// A cursor is a node, together with what its surroundings say about it.
///
/// A value is often secret only because of its key, a sibling or the item before it. Code that descends
/// into a tree to show a part of it goes through a cursor, so that this knowledge is not lost on the way.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub node: &'a Node,
    /// This key, flag or variable names the value. It is empty at the root.
    name: &'a str,
    /// This says how sure it is that everything in this node is secret.
    secrecy: Option<Certainty>,
    /// This is set inside a map or list such as `passwords`, where a value may be secret under any key.
    collection: Option<secrets::Collection>,
    /// This is set inside a patch whose target may be a Secret, and says how sure that is.
    patched_secret: Option<Certainty>,
    /// This is set on one of Helm's parameters if `name` comes from another, which marks its value as secret.
    is_named_by_sibling: bool,
}

/// A `CursorKey` is equal for two cursors only if they give the same masked copy.
///
/// It names a list or a map by its address, so it holds only as long as that node is kept.
#[derive(PartialEq, Eq, Hash)]
pub struct CursorKey {
    surroundings: (Text, Option<Certainty>, Option<secrets::Collection>, Option<Certainty>, bool),
    place: Span,
    content: Content,
}

#[derive(PartialEq, Eq, Hash)]
enum Content {
    Scalar(Text, Kind),
    Shared(usize),
}

impl<'a> Cursor<'a> {
    pub fn new(root: &'a Node) -> Self {
        Self {
            node: root,
            name: "",
            secrecy: None,
            collection: None,
            patched_secret: None,
            is_named_by_sibling: false,
        }
    }

    /// Returns the key that this value stands under. For an environment variable, that is its `name`.
    pub fn name(self) -> &'a str {
        self.name
    }

    /// Steps to one of this map's entries.
    pub fn entry(self, entry: &'a Entry) -> Self {
        let key = entry.key.trim_end_matches('+');
        let name = if is_value_key(key) { self.name_of_value() } else { key };
        let secrecy = match key {
            "stringData" => Some(Certainty::Sure),
            "data" if self.node.written_at(&["kind"]) == Some("Secret") => Some(Certainty::Sure),
            "data" if self.patched_secret.is_some() => self.patched_secret,
            "value" if self.patched_field() == Some("stringData") => Some(Certainty::Sure),
            "value" if self.patched_field() == Some("data") && self.patched_secret.is_some() => {
                self.patched_secret.max(self.judge_named(name, &entry.value))
            }
            "value" if self.is_named_by_sibling && is_login_after(name, &entry.value) => {
                Some(Certainty::Possible)
            }
            "patch" if is_patch_with_credential(&entry.value) => Some(Certainty::Sure),
            // Beside a reference to a Secret, it names one of that Secret's keys.
            "secretKey" if self.node.entries().iter().any(|other| refers_to_secret(&other.key)) => None,
            _ => self.judge_named(name, &entry.value),
        };
        Self {
            node: &entry.value,
            name,
            secrecy: secrecy.max(self.secrecy),
            collection: self.collection_of(key, &entry.value),
            patched_secret: if key == "patch" { targets_secret(self.node) } else { None },
            is_named_by_sibling: false,
        }
    }

    /// Returns the object's top-level field that this operation of a JSON patch changes.
    fn patched_field(self) -> Option<&'a str> {
        self.node.get("op")?;
        self.node.written_at(&["path"])?.split('/').nth(1)
    }

    /// Returns the collection that the value of one of this map's entries is, or stands in.
    fn collection_of(self, key: &str, value: &Node) -> Option<secrets::Collection> {
        if self.collection.is_some() && !secrets::describes_secret(key) {
            return Some(secrets::Collection::Values);
        }
        if value.as_scalar().is_some() { None } else { secrets::judge_collection(key) }
    }

    /// Steps to each of this list's items.
    pub fn items(self) -> impl Iterator<Item = Self> {
        let items = self.node.as_list().unwrap_or_default();
        let parameters = Parameters::of(if self.name == "parameters" { items } else { &[] });
        items.iter().enumerate().map(move |(at, node)| {
            if let Some(name) = parameters.secret_name_of(node) {
                return Self { node, name, is_named_by_sibling: true, ..self };
            }
            let before = at.checked_sub(1).and_then(|before| items[before].as_string());
            match before {
                Some(flag) if secrets::is_secret_flag(flag) && !is_flag(node) => {
                    Self { node, name: flag, secrecy: self.judge_named(flag, node).max(self.secrecy), ..self }
                }
                Some(flag) if is_login_after(flag, node) => {
                    Self { node, secrecy: self.secrecy.max(Some(Certainty::Possible)), ..self }
                }
                _ => Self { node, ..self },
            }
        })
    }

    /// Treats this value as secret if `other`, which stands in its place in another version of the tree, is.
    pub fn or_like(self, other: Self) -> Self {
        if is_flag(self.node) { self } else { Self { secrecy: self.secrecy.max(other.secrecy), ..self } }
    }

    /// Returns how sure its surroundings make it that this scalar is a secret.
    pub fn certainty(self) -> Option<Certainty> {
        let text = self.node.as_written()?;
        if matches!(self.node.kind(), Some(Kind::Bool(_))) {
            return None;
        }
        let doubt = (self.collection == Some(secrets::Collection::Values)).then_some(Certainty::Possible);
        Some(self.secrecy.or(doubt)?.min(secrets::judge_value(text)?))
    }

    pub fn key(self) -> CursorKey {
        let content = match &self.node.value {
            Value::Scalar(scalar) => Content::Scalar(scalar.text.clone(), scalar.kind),
            Value::List(items) => Content::Shared(Arc::as_ptr(items).addr()),
            Value::Map(map) => Content::Shared(Arc::as_ptr(map).addr()),
        };
        CursorKey {
            surroundings: (
                self.name.into(),
                self.secrecy,
                self.collection,
                self.patched_secret,
                self.is_named_by_sibling,
            ),
            place: self.node.span,
            content,
        }
    }

    /// Returns a copy of the node that is safe to show.
    pub fn masked(self) -> Node {
        let shown: Node = match &self.node.value {
            _ if self.is_hidden_whole() => HIDDEN.into(),
            Value::Scalar(scalar) => match secrets::mask(&scalar.text) {
                text if text == scalar.text => self.node.clone(),
                text => text.into(),
            },
            Value::List(_) => self.items().map(Self::masked).collect(),
            Value::Map(map) => {
                let mask = |entry: &'a Entry| Entry {
                    key: secrets::mask(&entry.key).into(),
                    key_span: entry.key_span,
                    value: self.entry(entry).masked(),
                };
                Map { entries: map.entries.iter().map(mask).collect() }.into()
            }
        };
        shown.at(self.node.span)
    }

    fn is_hidden_whole(self) -> bool {
        let Some(text) = self.node.as_written() else { return false };
        self.certainty().is_some()
            || secrets::yields_secret(self.node.span) && !text.contains("${{")
            || secrets::is_encoded_credential(text)
    }

    /// Returns what a `value` in this map is the value of: a variable, a patch's path or the map's own key.
    fn name_of_value(self) -> &'a str {
        if self.is_named_by_sibling {
            return self.name;
        }
        ["name", "key", "path"].iter().find_map(|key| self.node.written_at(&[key])).unwrap_or(self.name)
    }

    /// Judges a value by its name. A map under a key such as `token` holds settings, and each of its keys is judged on its own.
    fn judge_named(self, name: &str, value: &Node) -> Option<Certainty> {
        let certainty = match &value.value {
            Value::Scalar(scalar) => secrets::judge_pair(name, &scalar.text)?,
            Value::List(items) if items.iter().all(|item| item.as_scalar().is_some()) => {
                secrets::judge_key(name)?.min(Certainty::Possible)
            }
            _ => return None,
        };
        // Below `existingSecret` or `secretKeys`, `password` says which of a Secret's keys to read.
        let lists_keys = self.name.starts_with("existing") || self.name.ends_with("ecretKeys");
        Some(if lists_keys { Certainty::Possible } else { certainty })
    }
}

/// Returns how sure it is that an entry of Kustomize's `patches` changes a Secret.
pub fn targets_secret(patch: &Node) -> Option<Certainty> {
    match patch.get("target")?.written_at(&["kind"]) {
        Some("Secret") => Some(Certainty::Sure),
        Some(kind) if kind.chars().all(char::is_alphanumeric) => None,
        // A regular expression, or a target without a kind, may select one.
        _ => Some(Certainty::Possible),
    }
}

fn is_login_after(flag: &str, argument: &Node) -> bool {
    argument.as_string().is_some_and(|text| secrets::is_login_argument(flag, text))
}

/// A parameter of an Argo CD plugin has its value under `string`.
fn is_value_key(key: &str) -> bool {
    matches!(key, "value" | "string")
}

/// A JSON patch names a value on another line, so its text must be judged as the tree that it spells.
fn is_patch_with_credential(patch: &Node) -> bool {
    let documents = patch.as_string().and_then(|text| parse_manifests(Input::transient("", text)).ok());
    let mut found = Report::default();
    for document in documents.iter().flatten() {
        check(document, &mut found);
    }
    !found.finish().is_empty()
}

fn refers_to_secret(key: &str) -> bool {
    matches!(key, "remoteRef" | "name" | "secret" | "secretName") || key.contains("existing")
}

/// A token may start with one dash, so only a long flag or a single letter counts.
fn is_flag(node: &Node) -> bool {
    node.as_string().is_some_and(|text| text.starts_with("--") || text.starts_with('-') && text.len() == 2)
}

/// Returns a copy of `node` that is safe to show. With `is_secret`, all of it is known to be secret.
pub fn masked(node: &Node, is_secret: bool) -> Node {
    Cursor { secrecy: is_secret.then_some(Certainty::Sure), ..Cursor::new(node) }.masked()
}

/// Returns a copy of each of `layers` that is safe to show. They are in the order in which they merge.
///
/// What marks a value as secret may stand in another layer, as `args: [--token]` does for a later `args+`.
/// So a value is also hidden if it is a secret at any stage of the merge.
pub fn masked_layers(layers: &[Node]) -> Vec<Node> {
    let mut secret_places = HashSet::new();
    if layers.len() > 1 {
        let mut merged = Node::null();
        for layer in layers {
            merge(&mut merged, layer, Nulls::Keep, &mut Report::default());
            add_secret_places(Cursor::new(&merged), &mut secret_places);
        }
    }
    layers.iter().map(|layer| hidden_at(&masked(layer, false), &secret_places)).collect()
}

fn add_secret_places(cursor: Cursor<'_>, places: &mut HashSet<Span>) {
    if cursor.certainty().is_some() && cursor.node.span.is_written() {
        places.insert(cursor.node.span);
    }
    for item in cursor.items() {
        add_secret_places(item, places);
    }
    for entry in cursor.node.entries() {
        add_secret_places(cursor.entry(entry), places);
    }
}

/// Returns a copy of `node` in which each scalar at one of `places` is hidden.
fn hidden_at(node: &Node, places: &HashSet<Span>) -> Node {
    let shown: Node = match &node.value {
        _ if places.is_empty() => return node.clone(),
        Value::Scalar(_) if places.contains(&node.span) => HIDDEN.into(),
        Value::Scalar(_) => return node.clone(),
        Value::List(items) => items.iter().map(|item| hidden_at(item, places)).collect(),
        Value::Map(map) => {
            let hide = |entry: &Entry| Entry { value: hidden_at(&entry.value, places), ..entry.clone() };
            Map { entries: map.entries.iter().map(hide).collect() }.into()
        }
    };
    shown.at(node.span)
}

/// Warns of each value in `data` that is a credential in plain text.
pub fn check(data: &Node, report: &mut Report) {
    check_below(Cursor::new(data), None, report);
}

fn check_below(cursor: Cursor<'_>, holder: Option<&Entry>, report: &mut Report) {
    let holds_secret = |text| secrets::holds_secret(text, Certainty::Sure);
    if cursor.certainty() == Some(Certainty::Sure) || cursor.node.as_string().is_some_and(holds_secret) {
        let subject = match cursor.name {
            "" => "this".to_owned(),
            name => format!("`{name}`"),
        };
        let help = "it would be committed with the output: have the chart read an existing Secret, \
                    made by External Secrets or SOPS";
        // The warning stands at the key, since the first line of a block of text would be the secret.
        report.push(
            Diagnostic::new(
                Code::PlainCredential,
                format!("{subject} looks like a credential in plain text"),
            )
            .at(holder.map_or(cursor.node.span, |entry| entry.key_span))
            .about_a_secret()
            .caused_by(Cause::PlainCredential)
            .help(help),
        );
    }
    for item in cursor.items() {
        check_below(item, None, report);
    }
    for entry in cursor.node.entries() {
        check_below(cursor.entry(entry), Some(entry), report);
    }
}
