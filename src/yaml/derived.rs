//! This module works out facts about a tree, such as its size and digest. A map remembers them, since clusters share it.

use sha2::{Digest, Sha256};

use super::{Kind, Node, Text, Value, emit};

/// This many bytes stand for the indentation and punctuation around one value.
const BYTES_PER_NODE: usize = 8;

impl Node {
    /// Estimates the bytes that the tree takes when it is written out.
    pub fn size(&self) -> usize {
        let inner = match &self.value {
            Value::Scalar(_) => self.as_written().map_or(0, str::len),
            Value::List(items) => items.iter().map(Self::size).sum(),
            Value::Map(map) => *map
                .derived
                .size
                .get_or_init(|| map.entries.iter().map(|entry| entry.key.len() + entry.value.size()).sum()),
        };
        BYTES_PER_NODE + inner
    }

    /// Returns a digest of the tree's data. The order of keys and the spelling of scalars count, and places do not.
    pub fn digest(&self) -> [u8; 32] {
        let mut state = Sha256::new();
        self.add_to(&mut state);
        state.finalize().into()
    }

    fn add_to(&self, state: &mut Sha256) {
        match &self.value {
            Value::Scalar(scalar) => add_text(state, tag_of(scalar.kind), &scalar.text),
            Value::List(items) => {
                state.update(b"[");
                for item in items.iter() {
                    item.add_to(state);
                }
                state.update(b"]");
            }
            Value::Map(map) => {
                let digest = map.derived.digest.get_or_init(|| {
                    let mut inner = Sha256::new();
                    for entry in &map.entries {
                        add_text(&mut inner, b':', &entry.key);
                        entry.value.add_to(&mut inner);
                    }
                    Box::new(inner.finalize().into())
                });
                state.update(b"{");
                state.update(digest.as_slice());
            }
        }
    }

    /// Returns whether a key ends in `/hook` or a scalar holds that, as the annotations of hooks do.
    pub fn mentions_hook(&self) -> bool {
        match &self.value {
            Value::Scalar(scalar) => scalar.text.contains("/hook"),
            Value::List(items) => items.iter().any(Self::mentions_hook),
            Value::Map(map) => *map.derived.mentions_hook.get_or_init(|| {
                map.entries.iter().any(|entry| entry.key.ends_with("/hook") || entry.value.mentions_hook())
            }),
        }
    }

    /// Returns what `emit` gives for the tree, in no more memory than that needs.
    pub fn emitted(&self) -> Text {
        emit(self).as_str().into()
    }
}

fn tag_of(kind: Kind) -> u8 {
    match kind {
        Kind::Blank | Kind::Null => b'n',
        Kind::Bool(_) => b'b',
        Kind::Integer => b'i',
        Kind::Float => b'f',
        Kind::String => b's',
    }
}

fn add_text(state: &mut Sha256, tag: u8, text: &str) {
    state.update([tag]);
    state.update(text);
    // No UTF-8 holds this byte, so it marks the end.
    state.update([0xff]);
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use crate::yaml::{Input, Node, emit_as_written, parse};

    fn tree(text: &str) -> Node {
        parse(Input::transient("", text)).unwrap()
    }

    #[test]
    fn different_data_has_different_digests() {
        let texts = [
            "a: 1",
            "a: '1'",
            "a: [1]",
            "a: [[1]]",
            "a: [[], 1]",
            "a: {}",
            "a: []",
            "a: {b: 1}",
            "ab: c",
            "a: bc",
        ];
        assert_eq!(HashSet::<_>::from_iter(texts.map(|text| tree(text).digest())).len(), texts.len());
        assert_eq!(tree("a: {b: 1}").digest(), tree("\n\na:\n  b: 1").digest());
    }

    #[test]
    fn a_shared_map_is_written_at_each_depth_and_in_each_spelling() {
        let text = "a: &shared {b: 0x10, c: \"one\\ntwo\"}\nd: {e: *shared}\nf: *shared\n";
        let shared = tree(text);
        let expected = "a:\n  b: 16\n  c: |-\n    one\n    two\n\
                        d:\n  e:\n    b: 16\n    c: |-\n      one\n      two\n\
                        f:\n  b: 16\n  c: |-\n    one\n    two\n";
        for _ in 0..2 {
            assert_eq!(shared.emitted(), expected);
            assert_eq!(emit_as_written("", [&shared]), expected.replace("16", "0x10"));
        }
    }

    #[test]
    fn a_changed_map_forgets_what_it_knew() {
        let facts = |node: &Node| (node.size(), node.digest(), node.emitted(), node.mentions_hook());
        let mut changed = tree("a: {b: 1}");
        let shared = changed.clone();
        facts(&shared);
        for value in ["two", "helm.sh/hook", "three"] {
            changed.set_path(&["a", "b"], value);
            assert_eq!(facts(&changed), facts(&tree(&format!("a: {{b: {value}}}"))));
        }
        assert_eq!(facts(&shared), facts(&tree("a: {b: 1}")));
    }
}
