//! This module knows which places in the fleet's files hold secrets, for the reports that quote them.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{LazyLock, PoisonError, RwLock};

use super::shapes::find_logins;
use super::{Certainty, hide, judge_key, scan};
use crate::diagnostic::{Source, Span};

/// A shorter secret is not looked for in messages, where it would match ordinary words.
const SHORTEST_REPEATED: usize = 4;
/// A message quotes single values, so the first few secrets of a place are enough to look for.
const MOST_PER_PLACE: usize = 8;

/// Sources live until the process ends, so an address tells one from all others.
fn address(source: &'static Source) -> usize {
    std::ptr::from_ref(source).addr()
}

/// Returns up to `most` of the secrets that overlap `range` of `source`.
pub fn secrets_within(source: &'static Source, range: Range<usize>, most: usize) -> Vec<Range<usize>> {
    thread_local! {
        /// Each file is scanned once, however many diagnostics point into it.
        static SCANNED: RefCell<HashMap<usize, Vec<Range<usize>>>> = RefCell::default();
    }
    SCANNED.with_borrow_mut(|scanned| {
        let all =
            scanned.entry(address(source)).or_insert_with(|| scan::find(&source.text, Certainty::Possible));
        let first = all.partition_point(|secret| secret.end <= range.start);
        all[first..].iter().take_while(|secret| secret.start < range.end).take(most).cloned().collect()
    })
}

/// Returns whether quoting `place` might show a secret.
pub fn overlaps_secret(place: Span) -> bool {
    !secrets_within(place.source(), place.range(), 1).is_empty()
}

/// Masks one of our own messages, which may repeat what is written at `places`.
///
/// Unlike `mask`, it leaves what is only possibly a secret: a message is prose, and may well start with
/// an addon called `onepassword`. A URL is no prose, so even a doubtful login in one is hidden.
pub fn mask_message(message: &str, places: impl IntoIterator<Item = Span>) -> String {
    let mut shown = hide(message, scan::find(message, Certainty::Sure));
    shown = hide(&shown, find_logins(&shown, Certainty::Possible));
    for secret in places.into_iter().flat_map(quotable_secrets) {
        let secret = secret.trim_matches(['"', '\'']);
        if secret.len() >= SHORTEST_REPEATED {
            shown = hide_word(&shown, secret);
        }
    }
    shown
}

/// Returns whether a colon follows `place`.
pub fn is_key(place: Span) -> bool {
    let after = place.source().text.get(place.range().end..).unwrap_or_default();
    !place.range().is_empty() && after.trim_start_matches(' ').starts_with(':')
}

/// Returns the secret texts that a message about `place` might repeat.
fn quotable_secrets(place: Span) -> Vec<&'static str> {
    let source = place.source();
    let mut secrets = Vec::new();
    let mut ranges = secrets_within(source, place.range(), MOST_PER_PLACE);
    if ranges.first().is_some_and(|secret| secret.start <= place.range().start + 1) {
        secrets.push(place.text());
    }
    // The place of a syntax error is often next to the text that caused it.
    if ranges.is_empty() && !is_key(place) {
        ranges = secrets_within(source, place.whole_line().range(), MOST_PER_PLACE);
    }
    for range in ranges {
        let secret = &source.text[range];
        secrets.push(secret);
        // A password that starts with `!` or `*` is quoted as a tag or an alias, up to its first space.
        if secret.starts_with(['!', '*', '&']) {
            secrets.extend(secret.split([' ', ',', ']', '}']).next());
        }
    }
    secrets
}

/// Hides `secret` wherever it is not just a part of a longer word, as `pass` is of `password`.
fn hide_word(message: &str, secret: &str) -> String {
    if secret.len() > message.len() {
        return message.to_owned();
    }
    let stands_alone = |range: &Range<usize>| {
        !message[..range.start].ends_with(char::is_alphanumeric)
            && !message[range.end..].starts_with(char::is_alphanumeric)
    };
    hide(message, message.match_indices(secret).map(|(at, _)| at..at + secret.len()).filter(stands_alone))
}

type ExpressionPlace = (usize, Range<usize>);

/// These places hold an expression that reads a secret fact.
///
/// An evaluated expression keeps nothing but its place, and the places of an old commit have no text to
/// look at. So this is noted while the file is read.
static SECRET_EXPRESSIONS: LazyLock<RwLock<HashSet<ExpressionPlace>>> = LazyLock::new(RwLock::default);

/// Remembers `place` if `text`, which is written there, reads a fact such as `db_password`.
pub fn note_secret_expression(text: &str, place: Span) {
    let is_secret_fact = |word: &str| {
        (word.contains(".facts.") || word.contains(".annotations."))
            && judge_key(word.trim_end_matches(']')).is_some()
    };
    let mut expressions = text.split("{{").skip(1).filter_map(|rest| Some(rest.split_once("}}")?.0));
    if place.is_written() && expressions.any(|inner| inner.split([' ', '(', ')']).any(is_secret_fact)) {
        let mut noted = SECRET_EXPRESSIONS.write().unwrap_or_else(PoisonError::into_inner);
        noted.insert((address(place.source()), place.range()));
    }
}

/// Returns whether the value at `place` comes from an expression that reads a secret fact.
pub fn yields_secret(place: Span) -> bool {
    let noted = SECRET_EXPRESSIONS.read().unwrap_or_else(PoisonError::into_inner);
    !noted.is_empty() && noted.contains(&(address(place.source()), place.range()))
}
