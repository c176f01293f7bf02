//! Evaluates `${{ ... }}` throughout a tree, once: what an expression yields is never scanned again.

mod parse;
pub mod scan;
mod scope;
mod syntax;

use std::collections::HashSet;

use parse::Mistake;
use scan::{Piece, scan};
use scope::Failure;
pub use scope::{Scope, SourceCommit};
pub use syntax::check_syntax;

use crate::diagnostic::{Cause, Code, Diagnostic, Report, Span, Spanned};
use crate::yaml::{Entry, Map, Node, Text, Value};

enum Outcome {
    Unchanged,
    Changed(Node),
    Omitted,
    Failed,
}

impl Scope<'_> {
    /// Subtrees without expressions stay shared.
    pub fn evaluate(&self, node: &Node, report: &mut Report) -> Node {
        match self.node(node, report) {
            Outcome::Changed(changed) => changed,
            _ => node.clone(),
        }
    }

    /// For a setting that must be there, and be text.
    pub fn text(&self, written: &Spanned<Text>, report: &mut Report) -> Option<Spanned<Text>> {
        let failure = match self.string(written, written.span, report) {
            Outcome::Unchanged => return Some(written.clone()),
            Outcome::Failed => return None,
            Outcome::Omitted => Failure::Omitted,
            Outcome::Changed(node) => match self.as_text(&node, true) {
                Ok(text) => return Some(Spanned::new(text, written.span)),
                Err(failure) => failure,
            },
        };
        report.check(Err(diagnose(failure, written.span)))
    }

    fn node(&self, node: &Node, report: &mut Report) -> Outcome {
        let changed: Option<Node> = match &node.value {
            Value::Scalar(scalar) => return self.string(&scalar.text, node.span, report),
            Value::List(items) => rebuild(items, |item| match self.node(item, report) {
                Outcome::Changed(changed) => Some(Some(changed)),
                Outcome::Omitted => Some(None),
                Outcome::Unchanged | Outcome::Failed => None,
            })
            .map(Node::from),
            Value::Map(map) if map.is_inert() => None,
            Value::Map(map) => self.map(map, report).map(Node::from),
        };
        changed.map_or(Outcome::Unchanged, |changed| Outcome::Changed(changed.at(node.span)))
    }

    fn map(&self, map: &Map, report: &mut Report) -> Option<Map> {
        let mut has_new_keys = false;
        let entries = rebuild(&map.entries, |entry| {
            let key = match self.string(&entry.key, entry.key_span, report) {
                Outcome::Omitted => return Some(None),
                Outcome::Changed(key) => report
                    .check(self.as_text(&key, false).map_err(|failure| diagnose(failure, entry.key_span))),
                Outcome::Unchanged | Outcome::Failed => None,
            };
            has_new_keys |= key.is_some();
            let value = match self.node(&entry.value, report) {
                Outcome::Omitted => return Some(None),
                Outcome::Changed(value) => value,
                _ if key.is_some() => entry.value.clone(),
                _ => return None,
            };
            Some(Some(Entry {
                key: key.unwrap_or_else(|| entry.key.clone()),
                key_span: entry.key_span,
                value,
            }))
        })?;
        let mut seen = HashSet::new();
        if let Some(twin) = entries.iter().find(|entry| has_new_keys && !seen.insert(&entry.key)) {
            report.push(
                Diagnostic::new(
                    Code::DuplicateKey,
                    format!("with expressions evaluated, the key `{}` is there twice", twin.key),
                )
                .at(twin.key_span)
                .help("to override a key that is an expression, write the same expression"),
            );
        }
        Some(Map { entries })
    }

    fn string(&self, text: &str, span: Span, report: &mut Report) -> Outcome {
        if !text.as_bytes().contains(&b'{') {
            return Outcome::Unchanged;
        }
        let pieces = scan(text);
        let (mut joined, mut is_omitted, mut has_failed) = (Text::default(), false, false);
        for piece in &pieces {
            let (whole, value) = match *piece {
                Piece::Literal(literal) => {
                    joined.push_str(literal);
                    continue;
                }
                Piece::BridgeOther(whole) => {
                    report.push(bridge_warning(span.narrow(whole)));
                    joined.push_str(whole);
                    continue;
                }
                Piece::Expression { whole, inner } => match &*parse::parse(inner) {
                    Ok(expression) => (whole, self.value(expression)),
                    Err(mistake) => (whole, Err(Failure::Wrong(mistake.clone()))),
                },
                Piece::BridgeFact { whole, key } => (whole, self.look_up(&["cluster", "facts", key])),
                Piece::BridgeLabel { whole, key } => (whole, self.look_up(&["cluster", "labels", key])),
                Piece::Unclosed(rest) => (rest.lines().next().unwrap_or(rest), Err(unclosed())),
            };
            if let Ok(value) = &value
                && self.budget.charge_expression(value, span, report).is_none()
            {
                return Outcome::Failed;
            }
            if let ([Piece::Expression { .. }], Ok(value)) = (pieces.as_slice(), &value) {
                return Outcome::Changed(value.clone().at(span));
            }
            match value.and_then(|value| self.as_text(&value, false)) {
                Ok(text) => joined.push_str(&text),
                Err(Failure::Omitted) => is_omitted = true,
                Err(failure) => {
                    has_failed = true;
                    report.push(diagnose(failure, span.narrow(whole)));
                }
            }
        }
        match (has_failed, is_omitted) {
            (true, _) => Outcome::Failed,
            (_, true) => Outcome::Omitted,
            _ if joined == text => Outcome::Unchanged,
            _ => Outcome::Changed(Node::from(joined).at(span)),
        }
    }
}

/// Copies `items` only if `change` replaces one (`Some(Some(new))`) or drops one (`Some(None)`).
fn rebuild<T: Clone>(items: &[T], mut change: impl FnMut(&T) -> Option<Option<T>>) -> Option<Vec<T>> {
    let mut rebuilt: Option<Vec<T>> = None;
    for (at, item) in items.iter().enumerate() {
        match (change(item), &mut rebuilt) {
            (None, None) => {}
            (None, Some(rebuilt)) => rebuilt.push(item.clone()),
            (Some(replacement), _) => rebuilt.get_or_insert_with(|| items[..at].to_vec()).extend(replacement),
        }
    }
    rebuilt
}

fn unclosed() -> Failure {
    Failure::Wrong(Mistake::new(
        "this `${{` is never closed",
        "end it with `}}`, or write `$${{` for a literal `${{`",
    ))
}

fn diagnose(failure: Failure, span: Span) -> Diagnostic {
    let describe = |code, Mistake { problem, help }| Diagnostic::new(code, problem).at(span).help(help);
    match failure {
        Failure::Missing(mistake) => describe(Code::MissingFact, mistake).caused_by(Cause::MissingFact),
        Failure::Wrong(mistake) => describe(Code::Expression, mistake),
        Failure::NotText(mistake) => describe(Code::Layout, mistake).caused_by(Cause::BeyondLayout),
        Failure::Omitted => {
            let mistake =
                Mistake::new("this setting cannot be left out", "use `default` in place of `optional`");
            diagnose(Failure::Missing(mistake), span)
        }
    }
}

fn bridge_warning(span: Span) -> Diagnostic {
    Diagnostic::new(Code::BridgeTemplate, "this looks like a GitOps Bridge template, but the chart will get it as it is written")
        .at(span)
        .help("write it as an expression, such as ${{ cluster.name }} or ${{ default cluster.facts.KEY \"fallback\" }}")
}
