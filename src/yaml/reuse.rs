//! This module lets the versions of a fleet that are open together share the trees of their equal files.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError, Weak};

use super::node::SharedMap;
use super::{FileText, Node, Value, parse};
use crate::diagnostic::{Result, Span};

/// A `Parsed` does not keep its tree alive, or a walk through history would hold every version of every file.
struct Parsed {
    map: Weak<SharedMap>,
    span: Span,
}

/// This has an entry for each source by its address, which stands for one path and one text.
static PARSED: LazyLock<Mutex<HashMap<usize, Parsed>>> = LazyLock::new(Mutex::default);

/// Returns what `parse` does, and parses only if no tree of the same file is still in use.
pub fn parse_or_reuse(file: &FileText) -> Result<Node> {
    if !file.is_kept() {
        return parse(file);
    }
    let address = std::ptr::from_ref(file.source).addr();
    let parsed = || PARSED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(Parsed { map, span }) = parsed().get(&address)
        && let Some(map) = map.upgrade()
    {
        return Ok(Node { value: Value::Map(map), span: *span });
    }
    let tree = parse(file)?;
    if let Value::Map(map) = &tree.value {
        parsed().insert(address, Parsed { map: Arc::downgrade(map), span: tree.span });
    }
    Ok(tree)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::{FileText, Node, Value, parse_or_reuse};

    fn tree(path: &str, text: &str, is_kept: bool) -> Node {
        parse_or_reuse(&FileText::decode(path, text.as_bytes(), is_kept).unwrap()).unwrap()
    }

    #[test]
    fn only_the_same_text_at_the_same_path_is_shared() {
        let first = tree("shared.yaml", "a: 1", true);
        assert!(first.is_same_map(&tree("shared.yaml", "a: 1", true)));
        assert_eq!(tree("other.yaml", "a: 1", true).span.path(), "other.yaml");
        for is_kept in [true, false] {
            let trees = ["a: 2", "a: 3"].map(|text| tree("shared.yaml", text, is_kept));
            assert_eq!(trees.each_ref().map(|tree| tree.written_at(&["a"])), [Some("2"), Some("3")]);
        }
    }

    #[test]
    fn a_change_to_a_tree_does_not_reach_the_next_reader() {
        let mut changed = tree("changed.yaml", "a: 1", true);
        changed.set_path(&["a"], 2);
        assert_eq!(tree("changed.yaml", "a: 1", true).written_at(&["a"]), Some("1"));
    }

    #[test]
    fn a_tree_goes_with_its_last_user() {
        let Value::Map(map) = tree("dropped.yaml", "a: 1", true).value else { panic!("it is a map") };
        assert_eq!(Arc::strong_count(&map), 1);
    }
}
