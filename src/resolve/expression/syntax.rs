//! This module checks expressions as far as that can be done without a cluster.

use super::locator::Locator;
use super::parse::{self, Expression};
use super::scan::{Piece, scan};
use super::scope::{Failure, unknown_path};
use super::{diagnose, unclosed};
use crate::diagnostic::{Code, Diagnostic, Report, Span};
use crate::yaml::{Node, Text};

/// Reports the malformed expressions in the keys and values of `data`, and those that lack their `$`.
pub fn check_syntax(data: &Node, report: &mut Report) {
    // A map remembers that it has no expression, so a large file that many entries name is read once.
    if data.as_map().is_some() && data.is_inert() {
        return;
    }
    if let Some(text) = data.as_string() {
        check_text(text, data.span, report);
    }
    for item in data.as_list().unwrap_or_default() {
        check_syntax(item, report);
    }
    for entry in data.entries() {
        check_text(&entry.key, entry.key_span, report);
        check_syntax(&entry.value, report);
    }
}

fn check_text(text: &str, span: Span, report: &mut Report) {
    if !text.contains("{{") {
        return;
    }
    let mut locator = Locator::new(span);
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
                if let Some(place) = locator.first_place_of(rest.lines().next().unwrap_or(rest)) {
                    report.push(diagnose(unclosed(), place));
                }
            }
            Piece::Literal(literal) if !is_escaped => warn_of_missing_dollars(literal, &mut locator, report),
            _ => {}
        }
        is_escaped = piece == Piece::Literal("${{");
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
