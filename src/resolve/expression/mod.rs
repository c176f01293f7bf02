//! This module evaluates `${{ ... }}` throughout a tree. It does so once: what an expression yields is
//! never scanned again.

mod cluster_data;
mod escape;
mod locator;
mod parse;
pub mod scan;
mod scope;
mod syntax;

use std::collections::HashSet;

pub use cluster_data::cluster_data_in;
pub use escape::{escape, push_expression};
use locator::Locator;
use parse::Mistake;
use scan::{Piece, scan};
use scope::Failure;
pub use scope::{Scope, SourceCommit};
pub use syntax::check_syntax;

use crate::diagnostic::{Cause, Code, Diagnostic, Report, Span, Spanned};
use crate::yaml::{Entry, Map, Node, Text, Value};

/// A `NodeOutcome` says what became of one node.
enum NodeOutcome {
    Unchanged,
    Changed(Node),
    /// An `optional` found nothing, so the entry or item that holds the node is left out.
    Omitted,
    /// An error was reported, and the node stays as it is written.
    Failed,
}

/// An `ItemEdit` says what to do with one item of a list, or one entry of a map.
enum ItemEdit<T> {
    Keep,
    Replace(T),
    Remove,
}

impl Scope<'_> {
    /// Returns the tree with its expressions evaluated. Subtrees without expressions stay shared.
    pub fn evaluate(&self, node: &Node, report: &mut Report) -> Node {
        match self.node(node, report) {
            NodeOutcome::Changed(changed) => changed,
            _ => node.clone(),
        }
    }

    /// Evaluates a setting that must be there, and must be text.
    pub fn text(&self, written: &Spanned<Text>, report: &mut Report) -> Option<Spanned<Text>> {
        let failure = match self.string(written, written.span, report) {
            NodeOutcome::Unchanged => return Some(written.clone()),
            NodeOutcome::Failed => return None,
            NodeOutcome::Omitted => Failure::Omitted,
            NodeOutcome::Changed(node) => match self.as_text(&node, true) {
                Ok(text) => return Some(Spanned::new(text, written.span)),
                Err(failure) => failure,
            },
        };
        report.push(diagnose(failure, written.span));
        None
    }

    fn node(&self, node: &Node, report: &mut Report) -> NodeOutcome {
        let changed: Option<Node> = match &node.value {
            Value::Scalar(scalar) => return self.string(&scalar.text, node.span, report),
            Value::List(items) => rebuild(items, |item| match self.node(item, report) {
                NodeOutcome::Changed(changed) => ItemEdit::Replace(changed),
                NodeOutcome::Omitted => ItemEdit::Remove,
                NodeOutcome::Unchanged | NodeOutcome::Failed => ItemEdit::Keep,
            })
            .map(Node::from),
            Value::Map(map) if map.is_inert() => None,
            Value::Map(map) => self.map(map, report).map(Node::from),
        };
        changed.map_or(NodeOutcome::Unchanged, |changed| NodeOutcome::Changed(changed.at(node.span)))
    }

    /// Evaluates the keys and values of a map, or returns `None` if none changes.
    fn map(&self, map: &Map, report: &mut Report) -> Option<Map> {
        let mut has_new_keys = false;
        let entries = rebuild(&map.entries, |entry| {
            let key = match self.string(&entry.key, entry.key_span, report) {
                NodeOutcome::Omitted => return ItemEdit::Remove,
                NodeOutcome::Changed(key) => report
                    .check(self.as_text(&key, false).map_err(|failure| diagnose(failure, entry.key_span))),
                NodeOutcome::Unchanged | NodeOutcome::Failed => None,
            };
            has_new_keys |= key.is_some();
            let value = match self.node(&entry.value, report) {
                NodeOutcome::Omitted => return ItemEdit::Remove,
                NodeOutcome::Changed(value) => value,
                _ if key.is_some() => entry.value.clone(),
                _ => return ItemEdit::Keep,
            };
            let key = key.unwrap_or_else(|| entry.key.clone());
            ItemEdit::Replace(Entry { key, key_span: entry.key_span, value })
        })?;
        if has_new_keys {
            check_distinct_keys(&entries, report);
        }
        Some(Map { entries })
    }

    /// Evaluates one scalar. An expression that is the whole scalar keeps its type, and any other becomes
    /// text.
    fn string(&self, text: &str, span: Span, report: &mut Report) -> NodeOutcome {
        if !text.as_bytes().contains(&b'{') {
            return NodeOutcome::Unchanged;
        }
        let pieces = scan(text);
        let mut locator = Locator::new(span);
        let mut joined = Text::default();
        let mut is_omitted = false;
        let mut has_failed = false;
        for piece in &pieces {
            let (whole, value) = match *piece {
                Piece::Literal(literal) => {
                    joined.push_str(literal);
                    continue;
                }
                Piece::BridgeOther(whole) => {
                    if let Some(place) = locator.first_place_of(whole) {
                        report.push(bridge_warning(place));
                    }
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
                return NodeOutcome::Failed;
            }
            if let ([Piece::Expression { .. }], Ok(value)) = (pieces.as_slice(), &value) {
                return NodeOutcome::Changed(value.clone().at(span));
            }
            match value.and_then(|value| self.as_text(&value, false)) {
                Ok(text) => joined.push_str(&text),
                Err(Failure::Omitted) => is_omitted = true,
                Err(failure) => {
                    has_failed = true;
                    if let Some(place) = locator.first_place_of(whole) {
                        report.push(diagnose(failure, place));
                    }
                }
            }
        }
        if has_failed {
            NodeOutcome::Failed
        } else if is_omitted {
            NodeOutcome::Omitted
        } else if joined == text {
            NodeOutcome::Unchanged
        } else {
            NodeOutcome::Changed(Node::from(joined).at(span))
        }
    }
}

/// Applies `edit` to each item. Returns `None` if all are kept, in which case nothing is copied.
fn rebuild<T: Clone>(items: &[T], mut edit: impl FnMut(&T) -> ItemEdit<T>) -> Option<Vec<T>> {
    let mut rebuilt: Option<Vec<T>> = None;
    for (at, item) in items.iter().enumerate() {
        let copy_earlier = || {
            let mut copy = Vec::with_capacity(items.len());
            copy.extend_from_slice(&items[..at]);
            copy
        };
        match edit(item) {
            ItemEdit::Keep => {
                if let Some(rebuilt) = &mut rebuilt {
                    rebuilt.push(item.clone());
                }
            }
            ItemEdit::Replace(new) => rebuilt.get_or_insert_with(copy_earlier).push(new),
            ItemEdit::Remove => {
                rebuilt.get_or_insert_with(copy_earlier);
            }
        }
    }
    rebuilt
}

fn check_distinct_keys(entries: &[Entry], report: &mut Report) {
    let mut seen = HashSet::new();
    for entry in entries {
        if !seen.insert(&entry.key) {
            let message = format!("with expressions evaluated, the key `{}` is there twice", entry.key);
            report.push(
                Diagnostic::new(Code::DuplicateKey, message)
                    .at(entry.key_span)
                    .help("to override a key that is an expression, write the same expression"),
            );
            return;
        }
    }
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
    let message = "this looks like a GitOps Bridge template, but the chart will get it as it is written";
    let help = "write it as an expression, \
                such as ${{ cluster.name }} or ${{ default cluster.facts.KEY \"fallback\" }}";
    Diagnostic::new(Code::BridgeTemplate, message).at(span).help(help)
}
