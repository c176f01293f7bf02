//! This module removes the fields of an Application that Argo CD drops without a word, and that a fleet
//! would refuse.

use crate::diagnostic::{Diagnostic, Span};
use crate::import::left_out;
use crate::render::fields;
use crate::yaml::{Entry, Map, Node, Value, map};

const SPEC: [&str; 3] = ["spec", "template", "spec"];

/// Takes the unknown fields out of an ApplicationSet's template, and returns a warning for each.
pub fn remove(set: &mut Node) -> Vec<Diagnostic> {
    let Some(spec) = set.get_path(&SPEC).cloned() else { return Vec::new() };
    // Other complaints may be about a template, and count only once that is filled in.
    let mut keys = fields::unknown_keys("Application", &map! { "spec" => spec.clone() });
    keys.retain(|key| key.is_written());
    set.set_path(&SPEC, without(&spec, &keys));
    let warning = |key: &Span| {
        let message = format!("an Application has no field `{}` here, so Argo CD ignores it", key.text());
        left_out(message, *key, "if it was meant to do something, set the right field after the hand-over")
    };
    keys.iter().map(warning).collect()
}

fn without(node: &Node, keys: &[Span]) -> Node {
    let rest: Node = match &node.value {
        Value::Scalar(_) => node.clone(),
        Value::List(items) => items.iter().map(|item| without(item, keys)).collect(),
        Value::Map(map) => {
            let mut entries = Vec::new();
            for entry in map.entries.iter().filter(|entry| !keys.contains(&entry.key_span)) {
                entries.push(Entry { value: without(&entry.value, keys), ..entry.clone() });
            }
            Map { entries }.into()
        }
    };
    rest.at(node.span)
}
