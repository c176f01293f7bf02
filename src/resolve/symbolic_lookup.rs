//! Labels and facts as a cluster without a file has them: its Secret's, or else those of its layers.

use super::Cluster;
use super::symbolic::VERSION_LABEL;
use super::symbolic::{Otherwise, Reading, SecretField, Section, SymbolicCluster, TextPiece};
use crate::fleet::ANY_VALUE;
use crate::yaml::{Node, Text};

impl Cluster<'_> {
    /// The Secret and its field, where that would override what the layers say.
    fn secret_field(&self, section: Section, key: &str) -> Option<(&SymbolicCluster, SecretField)> {
        let is_settled = match section {
            Section::Labels => matches!(key, "environment" | "tenant" | VERSION_LABEL),
            Section::Annotations => self.facts.get(key).is_some_and(|fact| fact.as_scalar().is_none()),
        };
        Some((self.symbolic.as_deref().filter(|_| !is_settled)?, SecretField { section, key: key.into() }))
    }

    fn inherited(&self, section: Section, key: &str) -> Option<&Node> {
        if section == Section::Labels { self.labels.get(key) } else { self.facts.get(key) }
    }

    /// `None` leaves the answer to the layers.
    pub(in crate::resolve) fn secret_allows(
        &self,
        section: Section,
        key: &str,
        allowed: &[Text],
    ) -> Option<bool> {
        let (symbolic, field) = self.secret_field(section, key)?;
        if self.inherited(section, key).is_some() && !symbolic.ask(&field, None) {
            return None;
        }
        Some(
            allowed
                .iter()
                .any(|value| symbolic.ask(&field, Some(value.as_str()).filter(|value| *value != ANY_VALUE))),
        )
    }

    pub(in crate::resolve) fn secret_value(&self, section: Section, key: &str) -> Option<Node> {
        let (symbolic, field) = self.secret_field(section, key)?;
        let otherwise = self.inherited(section, key).cloned().map_or(Otherwise::Fail, Otherwise::Value);
        Some(symbolic.placeholder(Reading { fields: vec![field], otherwise }))
    }
}

impl SymbolicCluster {
    /// `node`, or where the Secret lacks what that reads, `fallback`. `None` if it cannot lack it.
    pub(in crate::resolve) fn or_else<E>(
        &self,
        node: &Node,
        fallback: impl FnOnce() -> Result<Otherwise, E>,
    ) -> Option<Result<Node, E>> {
        let mut first = self
            .reading(node)
            .filter(|reading| matches!(reading.otherwise, Otherwise::Fail | Otherwise::LeaveOut))?;
        Some(fallback().map(|otherwise| {
            let next = if let Otherwise::Value(value) = &otherwise { self.reading(value) } else { None };
            let next = next.unwrap_or(Reading { fields: Vec::new(), otherwise });
            first.fields.extend(next.fields);
            self.placeholder(Reading { fields: first.fields, otherwise: next.otherwise })
        }))
    }

    /// For a place that takes only text. With `is_needed`, it cannot be left out either.
    pub(in crate::resolve) fn as_text(&self, text: &str, is_needed: bool) -> Option<Text> {
        let mut joined = Text::default();
        for piece in self.pieces(text) {
            match piece {
                TextPiece::Literal(literal) => joined.push_str(literal),
                TextPiece::Read(Reading { fields, otherwise }) => {
                    let otherwise = match otherwise {
                        Otherwise::Value(value) => Otherwise::Value(value.as_written()?.into()),
                        Otherwise::LeaveOut if is_needed => Otherwise::Fail,
                        other => other,
                    };
                    joined.push_str(self.placeholder(Reading { fields, otherwise }).as_written()?);
                }
            }
        }
        Some(joined)
    }
}
