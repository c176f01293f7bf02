//! What can be said of expressions without a cluster.

use super::parse::{self, Expression};
use super::scan::{Piece, scan};
use super::scope::{Failure, unknown_path};
use super::{diagnose, unclosed};
use crate::diagnostic::{Code, Diagnostic, Report, Span};
use crate::yaml::{Node, Text};

pub fn check_syntax(data: &Node, report: &mut Report) {
    data.walk(&mut |entry, node| {
        let key = entry.map(|entry| (entry.key.as_str(), entry.key_span));
        for (text, span) in key.into_iter().chain(node.as_string().map(|text| (text, node.span))) {
            if text.contains("{{") {
                check_text(text, span, report);
            }
        }
    });
}

fn check_text(text: &str, span: Span, report: &mut Report) {
    let mut is_escaped = false;
    for piece in scan(text) {
        match piece {
            Piece::Expression { whole, inner } => {
                let mistake = parse::parse(inner)
                    .as_ref()
                    .as_ref()
                    .map_or_else(|mistake| Some(mistake.clone()), misspelt_path);
                report.extend(mistake.map(|mistake| diagnose(Failure::Wrong(mistake), span.narrow(whole))));
            }
            Piece::Unclosed(rest) => {
                report.push(diagnose(unclosed(), span.narrow(rest.lines().next().unwrap_or(rest))))
            }
            Piece::Literal(literal) if !is_escaped => warn_of_missing_dollars(literal, span, report),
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

fn warn_of_missing_dollars(literal: &str, span: Span, report: &mut Report) {
    for inner in literal.split("{{").skip(1).filter_map(|rest| Some(rest.split_once("}}")?.0)) {
        let is_ours = |word: &str| {
            ["cluster.", "addon.", "git.sha"]
                .iter()
                .any(|start| word.trim_start_matches('.').starts_with(start))
        };
        if inner.split([' ', '(']).any(is_ours) {
            report.push(
                Diagnostic::new(
                    Code::MissingDollar,
                    "without a `$`, this is no expression, and the chart gets it as it is written",
                )
                .at(span.narrow(&format!("{{{{{inner}}}}}")))
                .help(format!("write ${{{{ {} }}}}", inner.trim().trim_start_matches('.'))),
            );
        }
    }
}
