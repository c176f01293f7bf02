//! This module looks up the labels and facts of a discovered cluster: its Secret's, or else those of its
//! layers.

use super::Cluster;
use super::symbolic::VERSION_LABEL;
use super::symbolic::{Otherwise, Reading, SecretField, Section, SymbolicCluster, TextPiece};
use crate::fleet::ANY_VALUE;
use crate::yaml::{Node, Text};

impl Cluster<'_> {
    /// Returns the symbolic cluster and the field of its Secret, if that field would override the layers.
    fn symbolic_field(&self, section: Section, key: &str) -> Option<(&SymbolicCluster, SecretField)> {
        let symbolic = self.symbolic.as_deref()?;
        // The cluster class fixes these labels, and an annotation cannot replace a list or a map.
        let is_fixed = match section {
            Section::Labels => matches!(key, "environment" | "tenant" | VERSION_LABEL),
            Section::Annotations => self.facts.get(key).is_some_and(|fact| fact.as_scalar().is_none()),
        };
        if is_fixed {
            return None;
        }
        Some((symbolic, SecretField { section, key: key.into() }))
    }

    fn inherited(&self, section: Section, key: &str) -> Option<&Node> {
        if section == Section::Labels { self.labels.get(key) } else { self.facts.get(key) }
    }

    /// Returns whether a field of the Secret has one of the `allowed` values, or `None` to leave that to
    /// the layers.
    pub(in crate::resolve) fn symbolic_matches(
        &self,
        section: Section,
        key: &str,
        allowed: &[Text],
    ) -> Option<bool> {
        let (symbolic, field) = self.symbolic_field(section, key)?;
        if self.inherited(section, key).is_some() && !symbolic.ask(&field, None) {
            return None;
        }
        let matches = |value: &Text| {
            let equals = if value == ANY_VALUE { None } else { Some(value.as_str()) };
            symbolic.ask(&field, equals)
        };
        Some(allowed.iter().any(matches))
    }

    /// Returns a placeholder for a field of the Secret, which falls back on what the layers say.
    pub(in crate::resolve) fn symbolic_value(&self, section: Section, key: &str) -> Option<Node> {
        let (symbolic, field) = self.symbolic_field(section, key)?;
        let otherwise = self.inherited(section, key).cloned().map_or(Otherwise::Fail, Otherwise::Value);
        Some(symbolic.placeholder(Reading { fields: vec![field], otherwise }))
    }
}

impl SymbolicCluster {
    /// Returns a placeholder that reads what `node` reads, and yields `fallback` where the Secret lacks that.
    ///
    /// Returns `None` if `node` always has a value, so that no fallback is needed.
    pub(in crate::resolve) fn or_else<E>(
        &self,
        node: &Node,
        fallback: impl FnOnce() -> Result<Otherwise, E>,
    ) -> Result<Option<Node>, E> {
        let Some(Reading { mut fields, otherwise: Otherwise::Fail | Otherwise::LeaveOut }) =
            self.reading(node)
        else {
            return Ok(None);
        };
        let mut otherwise = fallback()?;
        // A fallback that is a placeholder itself continues the list of fields to try.
        if let Otherwise::Value(value) = &otherwise
            && let Some(next) = self.reading(value)
        {
            fields.extend(next.fields);
            otherwise = next.otherwise;
        }
        Ok(Some(self.placeholder(Reading { fields, otherwise })))
    }

    /// Rewrites the placeholders in `text` for a place that takes only text, or returns `None` if a
    /// fallback is not.
    ///
    /// With `is_required`, the place cannot be left out either.
    pub(in crate::resolve) fn as_text(&self, text: &str, is_required: bool) -> Option<Text> {
        let mut joined = Text::default();
        for piece in self.pieces(text) {
            match piece {
                TextPiece::Literal(literal) => joined.push_str(literal),
                TextPiece::Read(Reading { fields, otherwise }) => {
                    let otherwise = match otherwise {
                        Otherwise::Value(value) => Otherwise::Value(value.as_written()?.into()),
                        Otherwise::LeaveOut if is_required => Otherwise::Fail,
                        other => other,
                    };
                    joined.push_str(self.placeholder(Reading { fields, otherwise }).as_written()?);
                }
            }
        }
        Some(joined)
    }
}
