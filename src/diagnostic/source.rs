//! File text, and places in it.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range};

#[derive(Debug)]
pub struct Source {
    pub path: String,
    pub text: String,
}

static GENERATED: Source = Source { path: String::new(), text: String::new() };

impl Source {
    /// Sources live until the process ends. That makes `Span` a plain `Copy` value, which every
    /// node can carry across threads without reference counting.
    pub fn keep(path: impl Into<String>, text: impl Into<String>) -> &'static Source {
        Box::leak(Box::new(Source { path: path.into(), text: text.into() }))
    }

    /// Without their line breaks.
    pub fn lines(&'static self) -> impl Iterator<Item = Span> {
        self.text.split_inclusive('\n').scan(0, |start, line| {
            let span = self.span(*start..*start + line.trim_end_matches(['\r', '\n']).len());
            *start += line.len();
            Some(span)
        })
    }

    pub fn span(&'static self, range: Range<usize>) -> Span {
        let boundary = |offset: usize| {
            let offset = (0..=offset.min(self.text.len())).rev().find(|&at| self.text.is_char_boundary(at));
            u32::try_from(offset.unwrap_or(0)).unwrap_or(0)
        };
        let start = boundary(range.start);
        Span { source: self, start, end: boundary(range.end).max(start) }
    }
}

#[derive(Clone, Copy)]
pub struct Span {
    source: &'static Source,
    start: u32,
    end: u32,
}

impl Span {
    /// The origin of data that no file holds.
    pub const GENERATED: Span = Span { source: &GENERATED, start: 0, end: 0 };

    pub fn is_written(self) -> bool {
        !self.source.path.is_empty()
    }

    pub fn or(self, fallback: Span) -> Span {
        if self.is_written() { self } else { fallback }
    }

    pub fn source(self) -> &'static Source {
        self.source
    }

    pub fn path(self) -> &'static str {
        &self.source.path
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn text(self) -> &'static str {
        &self.source.text[self.range()]
    }

    /// Counted from 1.
    pub fn line(self) -> usize {
        self.source.text[..self.start as usize].matches('\n').count() + 1
    }

    /// In characters, counted from 1.
    pub fn column(self) -> usize {
        self.source.text[self.whole_line().start as usize..self.start as usize].chars().count() + 1
    }

    /// The line on which this span starts, without its line break.
    pub fn whole_line(self) -> Span {
        let text = &self.source.text;
        let start = text[..self.start as usize].rfind('\n').map_or(0, |at| at + 1);
        let line = text[start..].lines().next().unwrap_or("");
        self.source.span(start..start + line.len())
    }

    /// The lines above this span's first, nearest first.
    pub fn lines_above(self) -> impl Iterator<Item = &'static str> {
        self.source.text[..self.whole_line().start as usize].lines().rev()
    }

    /// The part of this span that reads `needle`, or all of it when escapes or folding hide that.
    pub fn narrow(self, needle: &str) -> Span {
        match self.text().find(needle) {
            Some(at) => self.source.span(self.start as usize + at..self.start as usize + at + needle.len()),
            None => self,
        }
    }
}

impl Default for Span {
    fn default() -> Self {
        Self::GENERATED
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.range() == other.range() && self.path() == other.path()
    }
}

impl Eq for Span {}

impl Hash for Span {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.path(), self.start, self.end).hash(state);
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_written() {
            write!(f, "{}:{}", self.path(), self.line())
        } else {
            f.write_str("(default)")
        }
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A value and where it was written.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

impl<T> Spanned<T> {
    pub fn new(value: T, span: Span) -> Self {
        Self { value, span }
    }
}

impl<T> Deref for Spanned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: fmt::Display> fmt::Display for Spanned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}
