//! This module stands in for a discovered cluster, whose Secret only Argo CD will see.
//!
//! A condition on the Secret is tried both ways. What an expression reads from it stands in the result as a
//! placeholder.

use std::fmt;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::yaml::{Node, Text, inline};

/// This label of a Secret gives the cluster's Kubernetes minor.
pub const VERSION_LABEL: &str = "kubernetes_version";
/// A placeholder starts with this. The invisible character keeps it apart from what people write.
const OPEN: &str = "⟦\u{2063}";
const CLOSE: char = '⟧';
/// This placeholder stands for the name of a discovered cluster.
pub const CLUSTER_NAME: &str = "⟦\u{2063}name⟧";

/// A `Section` is one of the two maps in the metadata of a cluster Secret. The annotations hold the facts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Labels,
    Annotations,
}

impl Section {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Labels => "label",
            Self::Annotations => "annotation",
        }
    }
}

/// A `SecretField` names one label or annotation of a cluster Secret.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SecretField {
    pub section: Section,
    pub key: Text,
}

impl fmt::Display for SecretField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.section.noun(), self.key)
    }
}

/// A `Question` is a test that a condition makes on one field of a cluster Secret.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Question {
    pub field: SecretField,
    /// The field is compared with this value. With `None`, the question is whether it is set at all.
    pub equals: Option<Text>,
}

/// An `Assumption` is a question with the answer that one scenario takes for granted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Assumption {
    pub question: Question,
    pub holds: bool,
}

impl Assumption {
    /// Returns the answer that this assumption forces on another question, if it forces one.
    pub(super) fn implies(&self, other: &Question) -> Option<bool> {
        if self.question.field != other.field {
            return None;
        }
        if self.question == *other {
            return Some(self.holds);
        }
        match (&self.question.equals, self.holds) {
            // A field that has one value is set, and has no other value.
            (Some(_), true) => Some(other.equals.is_none()),
            // A field that is not set has no value.
            (None, false) => Some(false),
            _ => None,
        }
    }
}

/// A `Reading` is what a placeholder stands for: the first of these fields that is set.
#[derive(Clone, Debug)]
pub struct Reading {
    pub fields: Vec<SecretField>,
    pub otherwise: Otherwise,
}

/// `Otherwise` says what a reading yields when the Secret has none of its fields.
#[derive(Clone, Debug)]
pub enum Otherwise {
    ClusterName,
    Value(Node),
    LeaveOut,
    Fail,
}

/// A `TextPiece` is a stretch of text that is either literal or one placeholder.
pub enum TextPiece<'a> {
    Literal(&'a str),
    Read(Reading),
}

/// A `SymbolicCluster` answers questions about an unknown Secret from assumptions, and hands out
/// placeholders for its fields.
#[derive(Default)]
pub struct SymbolicCluster(Mutex<Exploration>);

/// An `Exploration` holds the assumptions of the current run, and the placeholders of all runs so far.
#[derive(Default)]
struct Exploration {
    assumed: Vec<Assumption>,
    /// This is the first question of the run that the assumptions did not answer.
    open: Option<Question>,
    readings: Vec<(Text, Reading)>,
}

impl Exploration {
    /// Finds the first placeholder in `text` that was handed out, or that stands for the cluster's name.
    fn first_placeholder(&self, text: &str) -> Option<(Range<usize>, Reading)> {
        for (start, _) in text.match_indices(OPEN) {
            let rest = &text[start..];
            let known = self.readings.iter().find(|(placeholder, _)| rest.starts_with(placeholder.as_str()));
            if let Some((placeholder, reading)) = known {
                return Some((start..start + placeholder.len(), reading.clone()));
            }
            if rest.starts_with(CLUSTER_NAME) {
                let name = Reading { fields: Vec::new(), otherwise: Otherwise::ClusterName };
                return Some((start..start + CLUSTER_NAME.len(), name));
            }
        }
        None
    }
}

impl SymbolicCluster {
    fn state(&self) -> MutexGuard<'_, Exploration> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Answers a question from the assumptions.
    ///
    /// One that they leave open is noted for [`Self::explore`], which discards this run and tries both
    /// answers.
    pub fn ask(&self, field: &SecretField, equals: Option<&str>) -> bool {
        let question = Question { field: field.clone(), equals: equals.map(Text::from) };
        let mut state = self.state();
        let known = state.assumed.iter().find_map(|answer| answer.implies(&question));
        if known.is_none() {
            state.open.get_or_insert(question);
        }
        known.unwrap_or(false)
    }

    /// Calls `run` for each way to answer what it asks beyond `assumed`, and returns each result with its
    /// assumptions.
    ///
    /// Returns `None` if there are more than `limit` ways.
    pub fn explore<T>(
        &self,
        assumed: &[Assumption],
        limit: usize,
        mut run: impl FnMut() -> T,
    ) -> Option<Vec<(Vec<Assumption>, T)>> {
        let mut results = Vec::new();
        let mut waiting = vec![assumed.to_vec()];
        while let Some(assumed) = waiting.pop() {
            self.state().assumed.clone_from(&assumed);
            let result = run();
            match self.state().open.take() {
                None => results.push((assumed, result)),
                Some(question) => {
                    for holds in [false, true] {
                        let mut extended = assumed.clone();
                        extended.push(Assumption { question: question.clone(), holds });
                        waiting.push(extended);
                    }
                }
            }
            if results.len() + waiting.len() > limit {
                return None;
            }
        }
        Some(results)
    }

    /// Makes these the assumptions under which [`Self::is_possible`] asks.
    pub fn assume(&self, assumed: &[Assumption]) {
        self.state().assumed = assumed.to_vec();
    }

    /// Returns whether `test` holds for some Secret that fits the assumptions, or there are too many to tell.
    pub fn is_possible(&self, limit: usize, test: impl FnMut() -> bool) -> bool {
        let assumed = self.state().assumed.clone();
        let answers = self.explore(&assumed, limit, test);
        self.assume(&assumed);
        answers.is_none_or(|answers| answers.iter().any(|(_, holds)| *holds))
    }

    /// Returns the placeholder for a reading. Its text describes the reading, since `diff` and errors show
    /// it.
    pub fn placeholder(&self, reading: Reading) -> Node {
        let last = match &reading.otherwise {
            Otherwise::ClusterName => Some("name".to_owned()),
            Otherwise::Value(value) => Some(inline(value).replace(CLOSE, "\\u27e7")),
            Otherwise::LeaveOut => Some("left out".to_owned()),
            Otherwise::Fail => None,
        };
        let choices: Vec<String> = reading.fields.iter().map(SecretField::to_string).chain(last).collect();
        // An invisible mark tells a fallback that is text from a number or boolean that reads the same.
        let quote = if matches!(&reading.otherwise, Otherwise::Value(value) if value.as_string().is_some()) {
            "\u{2063}"
        } else {
            ""
        };
        let text = Text::from(format!("{OPEN}{}{quote}{CLOSE}", choices.join(", else ")));
        let mut state = self.state();
        if !state.readings.iter().any(|(known, _)| *known == text) {
            state.readings.push((text.clone(), reading));
        }
        text.into()
    }

    /// Splits `text` into its placeholders and what stands between them.
    pub fn pieces<'a>(&self, mut text: &'a str) -> Vec<TextPiece<'a>> {
        let state = self.state();
        let mut pieces = Vec::new();
        while let Some((range, reading)) = state.first_placeholder(text) {
            if range.start > 0 {
                pieces.push(TextPiece::Literal(&text[..range.start]));
            }
            pieces.push(TextPiece::Read(reading));
            text = &text[range.end..];
        }
        if !text.is_empty() {
            pieces.push(TextPiece::Literal(text));
        }
        pieces
    }

    /// Returns what the node stands for, if it is one placeholder and nothing else.
    pub fn reading(&self, node: &Node) -> Option<Reading> {
        match self.pieces(node.as_string()?).as_slice() {
            [TextPiece::Read(reading)] => Some(reading.clone()),
            _ => None,
        }
    }
}

pub fn has_placeholder(text: &str) -> bool {
    !text.is_ascii() && text.contains(OPEN)
}

/// Replaces each placeholder by one letter, so that a name can be checked by what surrounds them.
pub fn with_samples(text: &str) -> std::borrow::Cow<'_, str> {
    if !has_placeholder(text) {
        return text.into();
    }
    let (start, rest) = text.split_once(OPEN).unwrap_or((text, ""));
    let after = rest.split(OPEN).map(|part| part.split_once(CLOSE).map_or(part, |(_, after)| after));
    [start].into_iter().chain(after).collect::<Vec<_>>().join("x").into()
}
