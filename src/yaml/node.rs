//! This module defines the tree. Collections are shared until changed, so a cluster pays only for what it
//! overrides.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use super::{Kind, Scalar, Text};
use crate::diagnostic::{Span, Spanned};

/// A `Node` is a YAML value with the place where it was written.
#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    pub span: Span,
}

/// A `Value` is a scalar, a list or a map.
#[derive(Clone, Debug)]
pub enum Value {
    Scalar(Scalar),
    List(Arc<Vec<Node>>),
    Map(Arc<SharedMap>),
}

/// An `Entry` is one key of a map, with its value.
#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Text,
    pub key_span: Span,
    pub value: Node,
}

impl Entry {
    /// Returns whether the key is written in quotes or tagged `!!str`, which make its place longer than its text.
    pub fn has_quoted_key(&self) -> bool {
        self.key_span.range().len() > self.key.len()
    }
}

/// A `Map` keeps its keys in the order of insertion. It is a plain vector, as nearly all maps hold a handful
/// of keys.
#[derive(Clone, Debug, Default)]
pub struct Map {
    pub entries: Vec<Entry>,
}

/// A `SharedMap` is a map inside a tree. Only `Node::make_map` can change it, so what it remembers cannot go
/// stale.
#[derive(Debug, Default)]
pub struct SharedMap {
    map: Map,
    pub(super) derived: Derived,
}

/// `Derived` holds what has been worked out about a map. Most clusters share most maps, so each is needed often.
#[derive(Debug, Default)]
pub(super) struct Derived {
    is_inert: OnceLock<bool>,
    pub size: OnceLock<usize>,
    pub digest: OnceLock<Box<[u8; 32]>>,
    pub mentions_hook: OnceLock<bool>,
    /// This is the indentation at which the map was first written as a block, and the text that it gave.
    pub block: OnceLock<(usize, Box<str>)>,
}

/// A map is copied only in order to be changed, so the copy remembers nothing.
impl Clone for SharedMap {
    fn clone(&self) -> Self {
        Self { map: self.map.clone(), derived: Derived::default() }
    }
}

impl Deref for SharedMap {
    type Target = Map;

    fn deref(&self) -> &Map {
        &self.map
    }
}

impl SharedMap {
    fn is_known_to_equal(&self, other: &Self) -> bool {
        self.derived.digest.get().is_some_and(|digest| other.derived.digest.get() == Some(digest))
    }

    /// Returns whether it holds no null, `key+` or `{` at any depth, so that merging and expressions can pass
    /// over it.
    pub fn is_inert(&self) -> bool {
        let is_inert =
            |Entry { key, value, .. }: &Entry| !key.ends_with('+') && !key.contains('{') && value.is_inert();
        *self.derived.is_inert.get_or_init(|| self.entries.iter().all(is_inert))
    }
}

/// Above this size, finding each key of one map in another by scanning would be slow.
pub(super) const SCAN_LIMIT: usize = 64;

impl Map {
    #[inline]
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// Returns a lookup for many keys, which stays quick on a huge map.
    pub fn finder<'a>(&'a self) -> impl Fn(&str) -> Option<&'a Entry> {
        let index: Option<HashMap<&str, &Entry>> = (self.entries.len() > SCAN_LIMIT)
            .then(|| self.entries.iter().map(|entry| (entry.key.as_str(), entry)).collect());
        move |key| match &index {
            Some(index) => index.get(key).copied(),
            None => self.entry(key),
        }
    }

    /// Returns the value under `key`, which starts as null if there is none.
    pub fn slot(&mut self, key: &str) -> &mut Node {
        let at = self.entries.iter().position(|entry| entry.key == key).unwrap_or_else(|| {
            self.push(key, Node::null());
            self.entries.len() - 1
        });
        &mut self.entries[at].value
    }

    /// Adds a key that the caller knows to be new.
    #[inline]
    pub fn push(&mut self, key: &str, value: Node) {
        self.entries.push(Entry { key: key.into(), key_span: Span::GENERATED, value });
    }

    pub fn remove(&mut self, key: &str) -> Option<Node> {
        let at = self.entries.iter().position(|entry| entry.key == key)?;
        Some(self.entries.remove(at).value)
    }
}

impl Node {
    pub fn null() -> Self {
        Scalar { text: "null".into(), kind: Kind::Null }.into()
    }

    pub fn at(mut self, span: Span) -> Self {
        self.span = span;
        self
    }

    pub fn as_scalar(&self) -> Option<&Scalar> {
        match &self.value {
            Value::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match &self.value {
            Value::Map(map) => Some(map),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Node]> {
        match &self.value {
            Value::List(items) => Some(items),
            _ => None,
        }
    }

    /// Returns any scalar but null as it is written: `1.30` stays `1.30`.
    #[inline]
    pub fn as_written(&self) -> Option<&str> {
        if self.is_null() { None } else { Some(&self.as_scalar()?.text) }
    }

    /// Returns the text only if Helm too would read it as a string.
    #[inline]
    pub fn as_string(&self) -> Option<&str> {
        if self.kind() == Some(Kind::String) { self.as_written() } else { None }
    }

    pub fn kind(&self) -> Option<Kind> {
        self.as_scalar().map(|scalar| scalar.kind)
    }

    /// Returns whether this is the boolean `true`, in any spelling that Kubernetes and Helm read as one.
    pub fn is_true(&self) -> bool {
        self.kind() == Some(Kind::Bool(true))
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind(), Some(Kind::Null | Kind::Blank))
    }

    pub fn is_blank(&self) -> bool {
        self.kind() == Some(Kind::Blank)
    }

    /// Returns whether both nodes share one map, which spares comparing them.
    pub fn is_same_map(&self, other: &Self) -> bool {
        matches!((&self.value, &other.value), (Value::Map(one), Value::Map(other)) if Arc::ptr_eq(one, other))
    }

    /// Returns whether merging and expressions can pass over this tree.
    pub fn is_inert(&self) -> bool {
        match &self.value {
            Value::Scalar(scalar) => !self.is_null() && !scalar.text.contains('{'),
            Value::List(items) => items.iter().all(Self::is_inert),
            Value::Map(map) => map.is_inert(),
        }
    }

    /// Returns a map's entries, and none for anything else.
    pub fn entries(&self) -> &[Entry] {
        self.as_map().map_or(&[], |map| &map.entries)
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.as_map()?.get(key)
    }

    #[inline]
    pub fn get_path(&self, path: &[&str]) -> Option<&Node> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    /// Returns the items of the list at a path. There are none if anything else is there.
    #[inline]
    pub fn list_at(&self, path: &[&str]) -> &[Node] {
        self.get_path(path).and_then(Node::as_list).unwrap_or(&[])
    }

    #[inline]
    pub fn written_at(&self, path: &[&str]) -> Option<&str> {
        self.get_path(path)?.as_written()
    }

    /// Returns this node's map for changing. Anything else becomes an empty map first.
    pub fn make_map(&mut self) -> &mut Map {
        if self.as_map().is_none() {
            self.value = Value::Map(Arc::default());
        }
        match &mut self.value {
            Value::Map(shared) => {
                let shared = Arc::make_mut(shared);
                shared.derived = Derived::default();
                &mut shared.map
            }
            _ => unreachable!("it was just made a map"),
        }
    }

    pub fn set_path(&mut self, path: &[&str], value: impl Into<Node>) {
        *path.iter().fold(self, |node, key| node.make_map().slot(key)) = value.into();
    }

    pub fn remove_path(&mut self, path: &[&str]) -> Option<Node> {
        self.get_path(path)?;
        let (last, parents) = path.split_last()?;
        parents.iter().fold(self, |node, key| node.make_map().slot(key)).make_map().remove(last)
    }

    /// Calls `visit` on this node and all below it, each with the entry that holds it, if one does.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(Option<&'a Entry>, &'a Node)) {
        fn descend<'a>(node: &'a Node, visit: &mut impl FnMut(Option<&'a Entry>, &'a Node)) {
            for item in node.as_list().unwrap_or(&[]) {
                item.walk(visit);
            }
            for entry in node.entries() {
                visit(Some(entry), &entry.value);
                descend(&entry.value, visit);
            }
        }
        visit(None, self);
        descend(self, visit);
    }

    /// Names the kind of value for a message. It never quotes the value, which might be a secret.
    pub fn describe(&self) -> &'static str {
        match &self.value {
            Value::Map(_) => "a map",
            Value::List(_) => "a list",
            Value::Scalar(scalar) => match scalar.kind {
                Kind::Blank => "nothing",
                Kind::Null => "null",
                Kind::Bool(_) => "a boolean",
                Kind::Integer | Kind::Float => "a number",
                Kind::String => "text",
            },
        }
    }
}

/// Nodes are compared as data: places, spelling and the order of keys do not count.
impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        match (&self.value, &other.value) {
            (Value::Scalar(left), Value::Scalar(right)) => left == right,
            (Value::List(left), Value::List(right)) => Arc::ptr_eq(left, right) || left == right,
            (Value::Map(left), Value::Map(right))
                if Arc::ptr_eq(left, right) || left.is_known_to_equal(right) =>
            {
                true
            }
            (Value::Map(left), Value::Map(right)) => {
                let find = right.finder();
                let is_shared = |(entry, opposite): (&Entry, &Entry)| {
                    let twin = if entry.key == opposite.key { Some(opposite) } else { find(&entry.key) };
                    twin.is_some_and(|twin| twin.value == entry.value)
                };
                left.entries.len() == right.entries.len()
                    && left.entries.iter().zip(&right.entries).all(is_shared)
            }
            _ => false,
        }
    }
}

impl Default for Node {
    fn default() -> Self {
        Map::default().into()
    }
}

macro_rules! node_from {
    ($($type:ty => |$name:ident| $value:expr;)*) => {$(
        impl From<$type> for Node {
            #[inline]
            fn from($name: $type) -> Self {
                Node { value: $value, span: Span::GENERATED }
            }
        }
    )*};
}

node_from! {
    Scalar => |scalar| Value::Scalar(scalar);
    Map => |map| Value::Map(Arc::new(SharedMap { map, derived: Derived::default() }));
    Vec<Node> => |items| Value::List(Arc::new(items));
    &str => |text| Value::Scalar(Scalar::string(text));
    String => |text| Value::Scalar(Scalar::string(text));
    Text => |text| Value::Scalar(Scalar::string(text));
    &Text => |text| Value::Scalar(Scalar::string(text.clone()));
    bool => |flag| Value::Scalar(Scalar::plain(if flag { "true" } else { "false" }));
    i64 => |number| Value::Scalar(Scalar::plain(&number.to_string()));
}

impl From<&Spanned<Text>> for Node {
    fn from(text: &Spanned<Text>) -> Self {
        Node::from(&text.value).at(text.span)
    }
}

impl<T: Into<Node>> FromIterator<T> for Node {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        items.into_iter().map(Into::into).collect::<Vec<Node>>().into()
    }
}

/// Builds a map node: `map! { "kind" => "Namespace", "metadata" => map! { "name" => name } }`.
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {
        $crate::yaml::Node::from($crate::yaml::Map {
            entries: vec![$($crate::yaml::Entry {
                key: $key.into(),
                key_span: $crate::diagnostic::Span::GENERATED,
                value: $value.into(),
            }),*],
        })
    };
}
pub(crate) use map;

#[cfg(test)]
mod tests {
    use super::Node;

    #[test]
    fn a_map_that_changes_is_judged_again() {
        let changes = [
            ("key", Node::null()),
            ("key", "${{ x }}".into()),
            ("key+", "x".into()),
            ("${{ x }}", "x".into()),
        ];
        for (key, value) in changes {
            let mut tree = map! { "outer" => map! { "inner" => "text" } };
            assert!(tree.is_inert());
            tree.set_path(&["outer", key], value);
            assert!(!tree.is_inert(), "{key}");
            assert!(!Node::from_iter([tree]).is_inert(), "{key} in a list");
        }
    }
}
