//! This module writes plain data so that a fleet reads the same data back.

use crate::resolve::expression::{self, push_expression};
use crate::yaml::{Entry, Map, Node, Value};

/// Returns a tree in which nothing is taken for an expression or an append.
pub fn escape(node: &Node) -> Node {
    match &node.value {
        Value::Scalar(_) => {
            node.as_string().map_or_else(|| node.clone(), |text| expression::escape(text).into())
        }
        Value::List(items) => items.iter().map(escape).collect(),
        Value::Map(map) => {
            let escape_entry = |entry: &Entry| Entry {
                key: escaped_key(&entry.key).into(),
                key_span: entry.key_span,
                value: escape(&entry.value),
            };
            Map { entries: map.entries.iter().map(escape_entry).collect() }.into()
        }
    }
}

/// Expressions are evaluated after the merge, so a `+` that one of them yields appends nothing.
fn escaped_key(key: &str) -> String {
    match key.strip_suffix('+') {
        Some(start) if !start.is_empty() && !start.ends_with('+') => {
            let mut written = expression::escape(start);
            push_expression("\"+\"", &mut written);
            written
        }
        _ => expression::escape(key),
    }
}
