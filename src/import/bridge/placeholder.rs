//! Stand-ins for what only a cluster knows. A template is rendered with these in place of a
//! cluster's data, its YAML is parsed, and they then become expressions.

use serde::{Deserialize, Serialize};

use crate::resolve::expression::scan::{Piece, scan};
use crate::text::hex;
use crate::yaml::{Entry, Map, Node, Text, Value};

/// From Unicode's private use area, and so harmless in any style of YAML scalar.
const OPEN: char = '\u{e000}';
const CLOSE: char = '\u{e001}';

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Placeholder {
    Name,
    Addon,
    Label(Text),
    Fact(Text),
    /// With a fallback, which is plain text or one other hole.
    Or(Box<Placeholder>, Text),
    /// The maps, of which a template can read any key.
    Labels,
    Facts,
    /// The first two numbers of the chart's version, in the path of a values file.
    ChartMinor,
    /// Takes an inherited key out of the values.
    Absent,
    /// Something that a fleet does not hold, as a message names it.
    Unavailable(Text),
}

pub enum Part<'a> {
    Text(&'a str),
    Placeholder(Placeholder),
}

impl Placeholder {
    pub fn token(&self) -> String {
        format!("{OPEN}{}{CLOSE}", hex(&serde_json::to_vec(self).unwrap_or_default()))
    }

    /// The hole that is all of `text`.
    pub fn of(text: &str) -> Option<Self> {
        let digits = text.strip_prefix(OPEN)?.strip_suffix(CLOSE)?;
        let bytes =
            (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok());
        serde_json::from_slice(&bytes.collect::<Option<Vec<u8>>>()?).ok()
    }

    /// What stands between `${{` and `}}`.
    fn expression(&self) -> Option<String> {
        let keyed = |map: &str, key: &str| {
            let is_plain = key.starts_with(|c: char| c.is_ascii_alphabetic())
                && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            if is_plain { format!("cluster.{map}.{key}") } else { format!("cluster.{map}.[{key}]") }
        };
        let argument = |hole: &Self| {
            hole.expression().map(|text| if text.contains(' ') { format!("({text})") } else { text })
        };
        Some(match self {
            Self::Name => "cluster.name".to_owned(),
            Self::Addon => "addon.name".to_owned(),
            Self::Label(key) if key == "environment" || key == "tenant" => format!("cluster.{key}"),
            Self::Label(key) => keyed("labels", key),
            Self::Fact(key) => keyed("facts", key),
            Self::Or(first, fallback) => match Self::of(fallback) {
                Some(second) => format!("default {} {}", argument(first)?, argument(&second)?),
                None if has_holes(fallback) => return None,
                None => format!("default {} {}", argument(first)?, serde_json::to_string(fallback).ok()?),
            },
            Self::Absent => "optional cluster.facts.never_set".to_owned(),
            Self::Labels | Self::Facts | Self::ChartMinor | Self::Unavailable(_) => return None,
        })
    }

    /// What a message calls it, if no expression can stand for it.
    pub fn obstacle(&self) -> Option<&str> {
        match self {
            Self::Unavailable(what) => Some(what),
            Self::Labels | Self::Facts => Some("all labels or annotations at once"),
            Self::Or(..) if self.expression().is_none() => Some("a default that is a template itself"),
            _ => None,
        }
    }
}

pub fn has_holes(text: &str) -> bool {
    text.contains(OPEN)
}

pub fn parts(text: &str) -> Vec<Part<'_>> {
    let mut found = Vec::new();
    for piece in text.split_inclusive(CLOSE) {
        match piece.rfind(OPEN).and_then(|at| Some((&piece[..at], Placeholder::of(&piece[at..])?))) {
            Some((before, hole)) => found.extend([Part::Text(before), Part::Placeholder(hole)]),
            None => found.push(Part::Text(piece)),
        }
    }
    found
}

pub fn holes_in(node: &Node) -> Vec<Placeholder> {
    let mut found = Vec::new();
    node.walk(&mut |entry, node| {
        let texts = entry.map(|entry| entry.key.as_str()).into_iter().chain(node.as_string());
        for part in texts.filter(|text| has_holes(text)).flat_map(parts) {
            if let Part::Placeholder(hole) = part {
                found.push(hole);
            }
        }
    });
    found
}

/// A hole that `value_of` does not know stays.
pub fn fill(text: &str, value_of: &dyn Fn(&Placeholder) -> Option<Text>) -> String {
    fn resolve(hole: &Placeholder, value_of: &dyn Fn(&Placeholder) -> Option<Text>) -> Option<Text> {
        let Placeholder::Or(first, fallback) = hole else { return value_of(hole) };
        resolve(first, value_of).or_else(|| Some(fill(fallback, value_of).into()))
    }
    let filled = parts(text).into_iter().map(|part| match part {
        Part::Text(text) => text.to_owned(),
        Part::Placeholder(hole) => resolve(&hole, value_of).map_or_else(|| hole.token(), String::from),
    });
    filled.collect()
}

/// Changes every key and every string.
pub fn map_text<E>(
    node: &Node,
    change: &mut impl FnMut(&str, &Node) -> Result<String, E>,
) -> Result<Node, E> {
    let changed: Node = match &node.value {
        Value::Scalar(_) => match node.as_string() {
            Some(text) => change(text, node)?.into(),
            None => node.clone(),
        },
        Value::List(items) => items.iter().map(|item| map_text(item, change)).collect::<Result<Node, E>>()?,
        Value::Map(map) => {
            let entries = map.entries.iter().map(|entry| {
                let key = change(&entry.key, &entry.value)?.into();
                Ok(Entry { key, key_span: entry.key_span, value: map_text(&entry.value, change)? })
            });
            Map { entries: entries.collect::<Result<_, E>>()? }.into()
        }
    };
    Ok(changed.at(node.span))
}

pub fn rewrite(node: &Node, change: impl Fn(&str) -> String) -> Node {
    let Ok(changed) = map_text::<std::convert::Infallible>(node, &mut |text, _| Ok(change(text)));
    changed
}

/// As a fleet's file must hold it: holes are expressions, and nothing else is one.
pub fn with_expressions(node: &Node) -> Node {
    rewrite(node, |text| {
        let mut written = String::new();
        for part in parts(text) {
            match part {
                Part::Text(text) => escape(text, &mut written),
                Part::Placeholder(hole) => {
                    push_expression(&hole.expression().unwrap_or_default(), &mut written)
                }
            }
        }
        written
    })
}

fn escape(text: &str, written: &mut String) {
    for piece in scan(&text.replace("${{", "$${{")) {
        match piece {
            Piece::Literal("${{") => written.push_str("$${{"),
            Piece::Literal(whole) | Piece::Unclosed(whole) | Piece::Expression { whole, .. } => {
                written.push_str(whole)
            }
            Piece::BridgeFact { whole, .. }
            | Piece::BridgeLabel { whole, .. }
            | Piece::BridgeOther(whole) => {
                push_expression("\"{{\"", written);
                written.push_str(&whole[2..]);
            }
        }
    }
}

/// A `$` just before it would make it literal.
fn push_expression(inner: &str, written: &mut String) {
    let dollars = written.split_off(written.trim_end_matches('$').len());
    if !dollars.is_empty() {
        written.push_str(&format!("${{{{ \"{dollars}\" }}}}"));
    }
    written.push_str(&format!("${{{{ {inner} }}}}"));
}
