//! This module merges the values of shared layers once, for all the clusters that have those layers.

use std::borrow::Cow;
use std::sync::Arc;

use super::Memo;
use crate::diagnostic::Report;
use crate::yaml::{Node, Nulls, Value, merge};

/// A layer's values are known by their map's address and their place, which differs for an alias.
type LayerKey = (usize, usize);

struct Merged {
    values: Node,
    problems: Report,
    /// While these are held, no other map can get their addresses.
    _layers: Vec<Node>,
}

/// `MergedValues` remembers the result for each list of layers.
#[derive(Default)]
pub struct MergedValues(Memo<Vec<LayerKey>, Arc<Merged>>);

impl MergedValues {
    /// Merges values as `helm -f` does. Without any, the result is null.
    pub fn of(&self, layers: Vec<Cow<'_, Node>>, report: &mut Report) -> Node {
        let Some(keys) = layers.iter().map(|layer| key_of(layer)).collect() else {
            return merge_all(&layers, report);
        };
        let merged = self.0.get(keys, || {
            let mut problems = Report::default();
            let values = merge_all(&layers, &mut problems);
            Arc::new(Merged { values, problems, _layers: layers.into_iter().map(Cow::into_owned).collect() })
        });
        report.include(&merged.problems);
        merged.values.clone()
    }
}

fn key_of(layer: &Node) -> Option<LayerKey> {
    let Value::Map(map) = &layer.value else { return None };
    Some((Arc::as_ptr(map).addr(), layer.span.range().start))
}

fn merge_all(layers: &[Cow<'_, Node>], report: &mut Report) -> Node {
    let mut values = Node::null();
    for layer in layers {
        merge(&mut values, layer, Nulls::Keep, report);
    }
    values
}
