//! This module checks expressions as far as that can be done without a cluster.

use std::collections::HashSet;

use super::parse::{self, Expression};
use super::scan::{Piece, scan};
use super::scope::{Failure, unknown_path};
use super::{diagnose, unclosed};
use crate::diagnostic::{Code, Diagnostic, Report, Span};
use crate::yaml::{Node, Text};

/// Reports the malformed expressions in the keys and values of `data`, and those that lack their `$`.
pub fn check_syntax(data: &Node, report: &mut Report) {
    data.walk(&mut |entry, node| {
        if let Some(entry) = entry {
            check_text(&entry.key, entry.key_span, report);
        }
        if let Some(text) = node.as_string() {
            check_text(text, node.span, report);
        }
    });
}

fn check_text(text: &str, span: Span, report: &mut Report) {
    if !text.contains("{{") {
        return;
    }
    let mut locator = Locator { whole: span, from: span.range().start, seen: HashSet::new() };
    let mut is_escaped = false;
    for piece in scan(text) {
        match piece {
            Piece::Expression { whole, inner } => {
                let mistake = match &*parse::parse(inner) {
                    Ok(expression) => misspelt_path(expression),
                    Err(mistake) => Some(mistake.clone()),
                };
                if let Some(mistake) = mistake
                    && let Some(place) = locator.first_place_of(whole)
                {
                    report.push(diagnose(Failure::Wrong(mistake), place));
                }
            }
            Piece::Unclosed(rest) => {
                report.push(diagnose(unclosed(), span.narrow(rest.lines().next().unwrap_or(rest))))
            }
            Piece::Literal(literal) if !is_escaped => warn_of_missing_dollars(literal, &mut locator, report),
            _ => {}
        }
        is_escaped = piece == Piece::Literal("${{");
    }
}

/// A locator finds the places of a text's faulty parts, in order, without reading the text again for each.
struct Locator {
    whole: Span,
    /// The search goes on from this offset in the file.
    from: usize,
    seen: HashSet<String>,
}

impl Locator {
    /// Returns where `part` is written, or `None` if the same text was reported before.
    fn first_place_of(&mut self, part: &str) -> Option<Span> {
        if !self.seen.insert(part.to_owned()) {
            return None;
        }
        let rest = self.whole.source().span(self.from..self.whole.range().end);
        let place = rest.narrow(part);
        // Escapes or folding may hide a part. Then the whole text stands for it.
        if place.text() != part {
            return Some(self.whole);
        }
        self.from = place.range().end;
        Some(place)
    }
}

fn misspelt_path(expression: &Expression) -> Option<parse::Mistake> {
    match expression {
        Expression::Literal(_) => None,
        Expression::Path(path) => unknown_path(&path.iter().map(Text::as_str).collect::<Vec<_>>()),
        Expression::Default(choices) => choices.iter().find_map(misspelt_path),
        Expression::Optional(inner) | Expression::String(inner) => misspelt_path(inner),
    }
}

fn warn_of_missing_dollars(literal: &str, locator: &mut Locator, report: &mut Report) {
    for inner in literal.split("{{").skip(1).filter_map(|rest| Some(rest.split_once("}}")?.0)) {
        let is_ours = |word: &str| {
            ["cluster.", "addon.", "git.sha"]
                .iter()
                .any(|start| word.trim_start_matches('.').starts_with(start))
        };
        if inner.split([' ', '(']).any(is_ours)
            && let Some(place) = locator.first_place_of(&format!("{{{{{inner}}}}}"))
        {
            report.push(
                Diagnostic::new(
                    Code::MissingDollar,
                    "without a `$`, this is no expression, and the chart gets it as it is written",
                )
                .at(place)
                .help(format!("write ${{{{ {} }}}}", inner.trim().trim_start_matches('.'))),
            );
        }
    }
}
