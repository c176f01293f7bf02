//! This module states what must hold for any YAML file.

use super::{assert_in_range, assert_presentable};
use crate::diagnostic::Source;
use crate::yaml::{Node, decode, emit, inline, map, parse, parse_documents};

/// Any bytes give a diagnostic that can be shown, or trees that survive being written out.
pub fn yaml(bytes: &[u8]) {
    match decode("input.yaml", bytes.to_vec()).and_then(parse_documents) {
        Ok(documents) => documents.iter().for_each(check_tree),
        Err(diagnostic) => assert_presentable(&diagnostic),
    }
    // Facts and expressions bring in strings that no parser has seen.
    if let Ok(text) = std::str::from_utf8(bytes) {
        let tree = map! { text => text, format!("{text}s") => Node::from_iter([text]) };
        assert_reads_as(emit(&tree), &tree);
    }
}

fn check_tree(tree: &Node) {
    let mut longest_key = 0;
    tree.walk(&mut |entry, node| {
        assert!(node.span.is_written());
        assert_in_range(node.span);
        if let Some(entry) = entry {
            assert_in_range(entry.key_span);
            longest_key = longest_key.max(entry.key.len());
        }
    });
    assert_reads_as(emit(tree), tree);
    let line = inline(tree);
    assert!(!line.contains(char::is_control), "{line:?}");
    // YAML limits the length of a key on one line, and an escape takes six characters.
    if longest_key < 1000 / 6 {
        assert_reads_as(line, tree);
    }
}

#[track_caller]
fn assert_reads_as(text: String, tree: &Node) {
    let source = Source::keep("emitted.yaml", text);
    match parse(source) {
        Ok(read) => assert!(read == *tree, "{:?} is read as {}", source.text, inline(&read)),
        Err(diagnostic) => panic!("{:?} is refused: {}", source.text, diagnostic.message),
    }
}

#[cfg(test)]
mod tests {
    use crate::random::{for_mutated, for_mutated_bytes};

    const CORPUS: [&str; 8] = [
        "kubernetesVersion: 1.30\nlabels: {region: eu-west-1, gpu: \"true\"}\nfacts:\n  id: 012345678901\n",
        "base: &base {a: 1, b: [x, y]}\nmore:\n  <<: *base\n  a: 2\nlist: [*base, *base]\n",
        "script: |\n  echo 'é'\n\n  exit 1\nfolded: >-\n  one\n  two\nkept: |+\n  x\n\n",
        "---\n- a\n- - b\n  - c: ~\n...\n---\n? key\n: !!str 12\n",
        "\u{feff}a: \"\\u00e9\\t\\\"\"\r\nb: 'it''s'\r\n# comment\r\n",
        "{\"a\": [1e3, -0.0, 0x1F, 0o17, 1_000, .inf, 9007199254740993, no, 2024-01-01, 1:30]}",
        "password: hunter2: x\nurl: https://user:secret@example.com/\n",
        "a: ${{ cluster.name }}\nb: \"{{ .Release.Name }}\"\nc: {}\nd:\n",
    ];
    const WORDS: &str = ": |- |? |\n|\r|\n  |\t| #|&a |*a|<<: |!!int |---\n|[|]|{|}|,|\"|'|\\|>|é|\u{2028}|\u{85}|\u{1b}|\0|<<<<<<< ";

    #[test]
    fn holds_for_mutated_files() {
        for_mutated_bytes(6000, &CORPUS, WORDS, &super::yaml);
    }

    #[test]
    fn holds_for_mutated_utf16() {
        for_mutated(500, &CORPUS, WORDS, &|text| {
            let mut wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            super::yaml(&wide);
            wide.pop();
            super::yaml(&wide);
        });
    }
}
