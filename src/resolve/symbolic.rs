//! A cluster's Secret in Argo CD, of which nothing is known yet. A condition on it is tried both
//! ways. What an expression reads from it stands in the result as a placeholder.

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::yaml::{Node, Text, inline};

/// This label of a Secret gives the cluster's Kubernetes minor.
pub const VERSION_LABEL: &str = "kubernetes_version";
/// The invisible character keeps placeholders apart from what people write.
const OPEN: &str = "⟦\u{2063}";
const CLOSE: char = '⟧';
pub const CLUSTER_NAME: &str = "⟦\u{2063}name⟧";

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

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Question {
    pub field: SecretField,
    /// `None` asks whether it is set at all.
    pub equals: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Assumption {
    pub question: Question,
    pub holds: bool,
}

impl Assumption {
    /// What this says of another question.
    pub(super) fn implies(&self, other: &Question) -> Option<bool> {
        if self.question.field != other.field {
            return None;
        }
        match (&self.question.equals, self.holds) {
            _ if self.question == *other => Some(self.holds),
            (Some(_), true) => Some(other.equals.is_none()),
            (None, false) => Some(false),
            _ => None,
        }
    }
}

/// What a placeholder stands for: the first of these fields that is set.
#[derive(Clone, Debug)]
pub struct Reading {
    pub fields: Vec<SecretField>,
    pub otherwise: Otherwise,
}

#[derive(Clone, Debug)]
pub enum Otherwise {
    ClusterName,
    Value(Node),
    LeaveOut,
    Fail,
}

pub enum TextPiece<'a> {
    Literal(&'a str),
    Read(Reading),
}

#[derive(Default)]
pub struct SymbolicCluster(Mutex<State>);

#[derive(Default)]
struct State {
    assumed: Vec<Assumption>,
    /// The first question that the assumptions did not answer.
    open: Option<Question>,
    readings: Vec<(Text, Reading)>,
}

impl SymbolicCluster {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn ask(&self, field: &SecretField, equals: Option<&str>) -> bool {
        let question = Question { field: field.clone(), equals: equals.map(Text::from) };
        let mut state = self.state();
        let known = state.assumed.iter().find_map(|answer| answer.implies(&question));
        if known.is_none() {
            state.open.get_or_insert(question);
        }
        known.unwrap_or(false)
    }

    /// The result of `run` for each way to answer what it asks, beyond `assumed`. `None` above `limit` ways.
    pub fn explore<T>(
        &self,
        assumed: &[Assumption],
        limit: usize,
        mut run: impl FnMut() -> T,
    ) -> Option<Vec<(Vec<Assumption>, T)>> {
        let (mut results, mut waiting) = (Vec::new(), vec![assumed.to_vec()]);
        while let Some(assumed) = waiting.pop() {
            self.state().assumed.clone_from(&assumed);
            let result = run();
            match self.state().open.take() {
                None => results.push((assumed, result)),
                Some(question) => waiting.extend([false, true].map(|holds| {
                    [assumed.as_slice(), &[Assumption { question: question.clone(), holds }]].concat()
                })),
            }
            if results.len() + waiting.len() > limit {
                return None;
            }
        }
        Some(results)
    }

    /// It reads well, since `diff` and errors show it.
    pub fn placeholder(&self, reading: Reading) -> Node {
        let last = match &reading.otherwise {
            Otherwise::ClusterName => Some("name".to_owned()),
            Otherwise::Value(value) => Some(inline(value).replace(CLOSE, "\\u27e7")),
            Otherwise::LeaveOut => Some("left out".to_owned()),
            Otherwise::Fail => None,
        };
        let choices: Vec<String> = reading.fields.iter().map(SecretField::to_string).chain(last).collect();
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

    pub fn pieces<'a>(&self, mut text: &'a str) -> Vec<TextPiece<'a>> {
        let (state, mut pieces) = (self.state(), Vec::new());
        let name = (
            Text::const_new(CLUSTER_NAME),
            Reading { fields: Vec::new(), otherwise: Otherwise::ClusterName },
        );
        while let Some((at, (placeholder, reading))) = text.match_indices(OPEN).find_map(|(at, _)| {
            let mut known = state.readings.iter().chain([&name]);
            Some((at, known.find(|(placeholder, _)| text[at..].starts_with(placeholder.as_str()))?))
        }) {
            pieces.extend((at > 0).then(|| TextPiece::Literal(&text[..at])));
            pieces.push(TextPiece::Read(reading.clone()));
            text = &text[at + placeholder.len()..];
        }
        pieces.extend((!text.is_empty()).then_some(TextPiece::Literal(text)));
        pieces
    }

    /// If the node is one placeholder and nothing else.
    pub fn reading(&self, node: &Node) -> Option<Reading> {
        match self.pieces(node.as_string()?).as_slice() {
            [TextPiece::Read(reading)] => Some(reading.clone()),
            _ => None,
        }
    }
}

pub fn has_placeholder(text: &str) -> bool {
    text.contains(OPEN)
}

/// For checking a name by what surrounds its placeholders.
pub fn with_samples(text: &str) -> std::borrow::Cow<'_, str> {
    let Some((start, rest)) = text.split_once(OPEN) else { return text.into() };
    let after = rest.split(OPEN).map(|part| part.split_once(CLOSE).map_or(part, |(_, after)| after));
    [start].into_iter().chain(after).collect::<Vec<_>>().join("x").into()
}
