//! Placeholders stand in for what only a cluster knows. A template is rendered with them in place of a
//! cluster's data, its YAML is parsed, and they then become expressions.

use serde::{Deserialize, Serialize};

use crate::resolve::expression::push_expression;
use crate::text::hex;
use crate::yaml::{Entry, Map, Node, Text, Value};

/// A placeholder's token stands between these characters. They are from Unicode's private use area, and so
/// are harmless in any style of YAML scalar.
const OPEN: char = '\u{e000}';
const CLOSE: char = '\u{e001}';

/// A `Placeholder` stands for one piece of a cluster's data. It travels through text as a token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Placeholder {
    Name,
    Addon,
    Label(Text),
    Fact(Text),
    /// This has a fallback, which is plain text or one other placeholder.
    Or(Box<Placeholder>, Text),
    /// This and `Facts` stand for the whole maps, of which a template can read any key.
    Labels,
    Facts,
    /// This stands for the first two numbers of the chart's version, in the path of a values file.
    ChartMinor,
    /// This takes an inherited key out of the values.
    Absent,
    /// This stands for something that a fleet does not hold. The text names it in messages.
    Unavailable(Text),
}

/// A `Segment` is a stretch of plain text or one placeholder.
pub enum Segment<'a> {
    Text(&'a str),
    Placeholder(Placeholder),
}

impl Placeholder {
    /// Returns the text that stands for this placeholder.
    pub fn token(&self) -> String {
        format!("{OPEN}{}{CLOSE}", hex(&serde_json::to_vec(self).unwrap_or_default()))
    }

    /// Returns the placeholder whose token is all of `text`.
    pub fn of(text: &str) -> Option<Self> {
        let digits = text.strip_prefix(OPEN)?.strip_suffix(CLOSE)?;
        let bytes =
            (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok());
        serde_json::from_slice(&bytes.collect::<Option<Vec<u8>>>()?).ok()
    }

    /// Returns what a fleet's file writes between `${{` and `}}` for this placeholder.
    fn expression(&self) -> Option<String> {
        let keyed = |map: &str, key: &str| {
            let is_plain = key.starts_with(|c: char| c.is_ascii_alphabetic())
                && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            if is_plain { format!("cluster.{map}.{key}") } else { format!("cluster.{map}.[{key}]") }
        };
        let argument = |placeholder: &Self| {
            placeholder.expression().map(|text| if text.contains(' ') { format!("({text})") } else { text })
        };
        Some(match self {
            Self::Name => "cluster.name".to_owned(),
            Self::Addon => "addon.name".to_owned(),
            Self::Label(key) if key == "environment" || key == "tenant" => format!("cluster.{key}"),
            Self::Label(key) => keyed("labels", key),
            Self::Fact(key) => keyed("facts", key),
            Self::Or(first, fallback) => match Self::of(fallback) {
                Some(second) => format!("default {} {}", argument(first)?, argument(&second)?),
                None if has_placeholders(fallback) => return None,
                None => format!("default {} {}", argument(first)?, serde_json::to_string(fallback).ok()?),
            },
            Self::Absent => "optional cluster.facts.never_set".to_owned(),
            Self::Labels | Self::Facts | Self::ChartMinor | Self::Unavailable(_) => return None,
        })
    }

    /// Returns what a message calls this placeholder, if no expression can stand for it.
    pub fn obstacle(&self) -> Option<&str> {
        match self {
            Self::Unavailable(what) => Some(what),
            Self::Labels | Self::Facts => Some("all labels or annotations at once"),
            Self::Or(..) if self.expression().is_none() => Some("a default that is a template itself"),
            _ => None,
        }
    }
}

pub fn has_placeholders(text: &str) -> bool {
    text.contains(OPEN)
}

pub fn parts(text: &str) -> Vec<Segment<'_>> {
    let mut found = Vec::new();
    for piece in text.split_inclusive(CLOSE) {
        match piece.rfind(OPEN).and_then(|at| Some((&piece[..at], Placeholder::of(&piece[at..])?))) {
            Some((before, placeholder)) => {
                found.extend([Segment::Text(before), Segment::Placeholder(placeholder)])
            }
            None => found.push(Segment::Text(piece)),
        }
    }
    found
}

pub fn placeholders_in(node: &Node) -> Vec<Placeholder> {
    let mut found = Vec::new();
    node.walk(&mut |entry, node| {
        let texts = entry.map(|entry| entry.key.as_str()).into_iter().chain(node.as_string());
        for part in texts.filter(|text| has_placeholders(text)).flat_map(parts) {
            if let Segment::Placeholder(placeholder) = part {
                found.push(placeholder);
            }
        }
    });
    found
}

/// Replaces the placeholders in `text`. One that `value_of` does not know stays.
pub fn fill(text: &str, value_of: &dyn Fn(&Placeholder) -> Option<Text>) -> String {
    fn resolve(placeholder: &Placeholder, value_of: &dyn Fn(&Placeholder) -> Option<Text>) -> Option<Text> {
        let Placeholder::Or(first, fallback) = placeholder else { return value_of(placeholder) };
        resolve(first, value_of).or_else(|| Some(fill(fallback, value_of).into()))
    }
    let filled = parts(text).into_iter().map(|part| match part {
        Segment::Text(text) => text.to_owned(),
        Segment::Placeholder(placeholder) => {
            resolve(&placeholder, value_of).map_or_else(|| placeholder.token(), String::from)
        }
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

/// Turns the placeholders in escaped data into expressions.
pub fn with_expressions(node: &Node) -> Node {
    if placeholders_in(node).is_empty() {
        return node.clone();
    }
    rewrite(node, |text| {
        let mut written = String::new();
        for part in parts(text) {
            match part {
                Segment::Text(text) => written.push_str(text),
                Segment::Placeholder(placeholder) => {
                    push_expression(&placeholder.expression().unwrap_or_default(), &mut written)
                }
            }
        }
        written
    })
}
