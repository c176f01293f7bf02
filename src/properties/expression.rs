//! This module states what must hold for any text with expressions.

use super::assert_presentable;
use crate::diagnostic::{Report, Source};
use crate::resolve::expression::check_syntax;
use crate::resolve::expression::scan::{Piece, scan};
use crate::yaml::Node;

/// The scanner loses nothing and takes only what is ours, and the parser's faults can be shown.
pub fn expression(text: &str) {
    let pieces = scan(text);
    let mut rest = text;
    for piece in &pieces {
        let written = written(piece);
        assert!(!written.is_empty());
        rest = rest.strip_prefix(written).unwrap_or_else(|| panic!("{pieces:?} do not spell {text:?}"));
    }
    assert_eq!(rest, "", "{pieces:?}");

    if !["${{", ".metadata.annotations.", ".metadata.labels."].iter().any(|ours| text.contains(ours)) {
        let is_kept = |piece: &Piece<'_>| matches!(piece, Piece::Literal(_) | Piece::BridgeOther(_));
        assert!(pieces.iter().all(is_kept), "{pieces:?}");
    }

    let escaped = text.replace("${{", "$${{");
    let is_evaluated = |piece: &Piece<'_>| matches!(piece, Piece::Expression { .. } | Piece::Unclosed(_));
    assert!(!scan(&escaped).iter().any(is_evaluated), "{escaped:?}");

    let mut report = Report::default();
    check_syntax(&Node::from(text).at(Source::keep("input.yaml", text).span(0..text.len())), &mut report);
    report.finish().iter().for_each(assert_presentable);
}

fn written<'a>(piece: &Piece<'a>) -> &'a str {
    match *piece {
        Piece::Literal("${{") => "$${{",
        Piece::Literal(whole) | Piece::Unclosed(whole) | Piece::BridgeOther(whole) => whole,
        Piece::Expression { whole, inner } => {
            assert_eq!(whole[3..whole.len() - 2].trim(), inner);
            whole
        }
        Piece::BridgeFact { whole, key } | Piece::BridgeLabel { whole, key } => {
            assert!(whole.contains(key));
            whole
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::random::for_mutated;

    const CORPUS: [&str; 6] = [
        "${{ cluster.name }}-${{ addon.version }}",
        "${{ default (optional cluster.facts.[a.b]) \"}} \\\" é\" 12 }}",
        "$${{ literal }} ${HOME} {{ .Release.Name }} {{{ raw }}}",
        "{{.metadata.annotations.aws_region}}/{{ .metadata.labels.env }}",
        "{{ index .metadata.labels \"a\" }} {{name}} {{ cluster.name }}",
        "line\n${{ string cluster.labels.x }}\n${{ git.sha",
    ];
    const WORDS: &str = "${{|$|{{|}}|{|}|(|)|[|]|\"|'|\\| |\n|.|../|@|~|#|=|é|default |cluster.|1.30|null";

    #[test]
    fn holds_for_mutated_texts() {
        for_mutated(3000, &CORPUS, WORDS, &super::expression);
    }
}
