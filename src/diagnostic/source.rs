//! This module holds the text of files, and places in it.

use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::ops::{Deref, Range};
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

/// A source is a file that places can point into.
///
/// Sources live until the process ends. That makes `Span` a plain `Copy` value, which every node can
/// carry across threads without reference counting. Text that is parsed and thrown away must
/// therefore use `Source::without_text`.
#[derive(Debug)]
pub struct Source {
    pub path: String,
    pub text: String,
    has_text: bool,
    /// The offset at which each line starts is found when a place is first shown.
    line_starts: OnceLock<Vec<usize>>,
}

static GENERATED: Source =
    Source { path: String::new(), text: String::new(), has_text: false, line_starts: OnceLock::new() };

/// This holds every source, by a hash of its path and text.
static KEPT: LazyLock<Mutex<HashMap<u64, &'static Source>>> = LazyLock::new(Mutex::default);

impl Source {
    /// Keeps a file's text, so that messages can quote it. Reading the same file again keeps no second copy.
    pub fn keep(path: impl Into<String>, text: impl Into<String>) -> &'static Source {
        Self::intern(path.into(), text.into(), true)
    }

    /// Returns a source whose places know their file and offsets, but can neither quote it nor count its lines.
    pub fn without_text(path: &str) -> &'static Source {
        Self::intern(path.to_owned(), String::new(), false)
    }

    fn intern(path: String, text: String, has_text: bool) -> &'static Source {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        let hash = HASHER.hash_one((&path, &text, has_text));
        let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = kept.get(&hash)
            && (&known.path, &known.text, known.has_text) == (&path, &text, has_text)
        {
            return known;
        }
        let source = Box::leak(Box::new(Source { path, text, has_text, line_starts: OnceLock::new() }));
        kept.insert(hash, source);
        source
    }

    /// Counts the bytes of the kept files that hold `needle`, which tells one test's files from another's.
    #[cfg(test)]
    pub fn kept_bytes(needle: &str) -> usize {
        let kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        kept.values().filter(|source| source.text.contains(needle)).map(|source| source.text.len()).sum()
    }

    /// Returns the number of the line that holds `offset`, counted from 0, and the range of that line.
    fn line_at(&self, offset: usize) -> (usize, Range<usize>) {
        let starts = self.line_starts.get_or_init(|| {
            let after_breaks = self.text.match_indices('\n').map(|(at, _)| at + 1);
            [0].into_iter().chain(after_breaks).collect()
        });
        let number = starts.partition_point(|start| *start <= offset) - 1;
        let end = starts.get(number + 1).copied().unwrap_or(self.text.len());
        let line = &self.text[starts[number]..end];
        let line = line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(line);
        (number, starts[number]..starts[number] + line.len())
    }

    pub fn span(&'static self, range: Range<usize>) -> Span {
        let boundary = |offset: usize| {
            if !self.has_text || self.text.is_char_boundary(offset) {
                return u32::try_from(offset).unwrap_or(0);
            }
            let offset = (0..=offset.min(self.text.len())).rev().find(|&at| self.text.is_char_boundary(at));
            u32::try_from(offset.unwrap_or(0)).unwrap_or(0)
        };
        let start = boundary(range.start);
        Span { source: self, start, end: boundary(range.end).max(start) }
    }
}

/// A `Span` is a place: a range of bytes in one file.
#[derive(Clone, Copy)]
pub struct Span {
    source: &'static Source,
    start: u32,
    end: u32,
}

impl Span {
    /// This is the origin of data that no file holds.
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
        self.source.text.get(self.range()).unwrap_or_default()
    }

    /// Returns the line's number, counted from 1.
    pub fn line(self) -> usize {
        self.source.line_at(self.start as usize).0 + 1
    }

    /// Returns the column in characters, counted from 1.
    pub fn column(self) -> usize {
        let before = self.source.text.get(self.whole_line().start as usize..self.start as usize);
        before.unwrap_or_default().chars().count() + 1
    }

    /// Returns the line on which this span starts, without its line break.
    pub fn whole_line(self) -> Span {
        self.source.span(self.source.line_at(self.start as usize).1)
    }

    /// Returns the part of this span that reads `needle`, or all of it when escapes or folding hide that.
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

/// A `Spanned` is a value with the place where it was written.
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
