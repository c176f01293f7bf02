//! This module finds where the nodes of a tree stand in the text that is being edited.

use std::ops::Range;

use crate::diagnostic::Span;
use crate::yaml::{Entry, Node};

/// A `Draft` is one version of a file's text. Drafts are not kept, so their places give only offsets.
#[derive(Clone, Copy)]
pub struct Draft<'a>(pub &'a str);

impl<'a> Draft<'a> {
    /// The parser adds a final line break where there is none, so a place may end past the text.
    pub fn range(self, span: Span) -> Range<usize> {
        span.range().start.min(self.0.len())..span.range().end.min(self.0.len())
    }

    pub fn text(self, span: Span) -> &'a str {
        &self.0[self.range(span)]
    }

    /// Returns the range of the line that holds `offset`, without its line break.
    pub fn line_at(self, offset: usize) -> Range<usize> {
        let start = self.0[..offset].rfind('\n').map_or(0, |at| at + 1);
        start..start + self.0[start..].lines().next().unwrap_or("").len()
    }

    pub fn line_of(self, span: Span) -> Range<usize> {
        self.line_at(self.range(span).start)
    }

    /// Returns what stands before `span` on its line.
    pub fn before(self, span: Span) -> &'a str {
        &self.0[self.line_of(span).start..self.range(span).start]
    }

    pub fn indent(self, span: Span) -> usize {
        self.before(span).chars().count()
    }

    pub fn is_flow_map(self, node: &Node) -> bool {
        node.as_map().is_some() && self.text(node.span).starts_with('{')
    }

    pub fn is_block_map(self, node: &Node) -> bool {
        node.as_map().is_some() && !self.is_flow_map(node)
    }

    pub fn after_colon(self, entry: &Entry) -> usize {
        let end = self.range(entry.key_span).end;
        self.0[end..].find(':').map_or(end, |at| end + at + 1)
    }

    /// A block collection's span runs up to the next token, past comments that belong to that.
    fn end_of(self, node: &Node) -> usize {
        let last =
            node.as_list().and_then(<[Node]>::last).or(node.entries().last().map(|entry| &entry.value));
        match last {
            Some(last) if !self.text(node.span).starts_with(['{', '[']) => self.end_of(last),
            _ => self.range(node.span).start + self.text(node.span).trim_end().len(),
        }
    }

    /// Returns the range of an entry's value, or of the alias that stands for it.
    pub fn value_range(self, entry: &Entry) -> Range<usize> {
        if !is_alias(entry) {
            let range = self.range(entry.value.span);
            return if entry.value.as_scalar().is_some() {
                range
            } else {
                range.start..self.end_of(&entry.value)
            };
        }
        let colon = self.after_colon(entry);
        let start = self.0[colon..].find('*').map_or(colon, |at| colon + at);
        let length = self.0[start..].find(|c: char| c.is_whitespace() || ",}]".contains(c));
        start..length.map_or(self.0.len(), |length| start + length)
    }

    /// Returns the range from an entry's key to the end of its value.
    pub fn entry_range(self, entry: &Entry) -> Range<usize> {
        self.range(entry.key_span).start..self.value_range(entry).end.max(self.after_colon(entry))
    }
}

/// An alias has the place of its anchor, which comes before it.
pub fn is_alias(entry: &Entry) -> bool {
    !entry.value.is_blank() && entry.value.span.range().start < entry.key_span.range().end
}

/// Returns the entry if it is written in this map, and not brought in by `<<`.
pub fn own_entry<'a>(map: &'a Node, key: &str) -> Option<&'a Entry> {
    map.as_map()?.entry(key).filter(|entry| map.span.range().contains(&entry.key_span.range().start))
}
