//! This module finds where the faulty parts of a text are written, in time that is linear in the text.

use std::collections::HashSet;

use crate::diagnostic::Span;

/// A search that fails has read all the rest of the text, so only this many are made.
const MAX_FAILED_SEARCHES: usize = 32;

/// A locator finds the places of a text's parts, which it must be asked for in order.
pub struct Locator {
    whole: Span,
    /// The search goes on from this offset in the file.
    from: usize,
    failed_searches: usize,
    seen: HashSet<String>,
}

impl Locator {
    pub fn new(whole: Span) -> Self {
        Self { whole, from: whole.range().start, failed_searches: 0, seen: HashSet::new() }
    }

    /// Returns where `part` is written, or `None` if the same text was asked for before.
    ///
    /// Escapes or folding may hide a part. Then the whole text stands for it.
    pub fn first_place_of(&mut self, part: &str) -> Option<Span> {
        if !self.seen.insert(part.to_owned()) {
            return None;
        }
        if self.failed_searches == MAX_FAILED_SEARCHES {
            return Some(self.whole);
        }
        let rest = self.whole.source().span(self.from..self.whole.range().end);
        let place = rest.narrow(part);
        if place.text() != part {
            self.failed_searches += 1;
            return Some(self.whole);
        }
        self.from = place.range().end;
        Some(place)
    }
}
