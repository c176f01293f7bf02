//! This module holds wording that many messages share.

use std::fmt::Display;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Edit distance takes quadratic time, and nothing longer than this many bytes is a misspelt name.
const LONGEST_NAME: usize = 100;
/// Accents and joiners take no column, so `shortened` also bounds the number of characters.
const MAX_CHARACTERS_PER_COLUMN: usize = 8;

/// Returns the candidate that `word` is most likely a misspelling of. Of equally near ones, the first wins.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = folded(word);
    if word.len() > LONGEST_NAME {
        return None;
    }
    let outline = Outline::of(&word);
    let mut allowed = (outline.length / 3).clamp(1, 3);
    let mut nearest = None;
    for candidate in candidates {
        if outline.fewest_edits_to(&Outline::of(candidate)) > allowed {
            continue;
        }
        let distance = strsim::osa_distance(&word, &folded(candidate));
        if distance == 0 {
            return Some(candidate);
        }
        if distance <= allowed {
            nearest = Some(candidate);
            allowed = distance - 1;
        }
    }
    nearest
}

/// Drops the case and the separators, which do not count as misspellings.
fn folded(text: &str) -> String {
    text.to_lowercase().replace(['_', '-'], "")
}

/// An `Outline` is the length of a folded name and the set of its characters. It takes no allocation,
/// and rules out most candidates.
struct Outline {
    length: usize,
    /// Each ASCII character has a bit, and all other characters share the last.
    characters: u128,
}

impl Outline {
    fn of(text: &str) -> Self {
        let mut outline = Self { length: 0, characters: 0 };
        let kept = text.chars().filter(|character| !matches!(character, '_' | '-'));
        // What is cut off here is too long to be near any word.
        for character in kept.take(2 * LONGEST_NAME) {
            if character.is_ascii() {
                outline.add(character.to_ascii_lowercase());
            } else {
                character.to_lowercase().for_each(|lowercase| outline.add(lowercase));
            }
        }
        outline
    }

    fn add(&mut self, character: char) {
        self.length += 1;
        self.characters |= 1 << u32::from(character).min(127);
    }

    /// Returns a lower bound of the edit distance: one edit adds at most one character, and removes at most one.
    fn fewest_edits_to(&self, other: &Self) -> usize {
        let removed = (self.characters & !other.characters).count_ones();
        let added = (other.characters & !self.characters).count_ones();
        self.length.abs_diff(other.length).max(removed.max(added) as usize)
    }
}

/// Suggests the nearest candidate, or else lists them after `fallback`.
pub fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>, fallback: &str) -> String {
    let candidates: Vec<&str> = candidates.into_iter().collect();
    match closest(word, candidates.iter().copied()) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None if candidates.is_empty() => fallback.to_owned(),
        None => format!("{fallback} (known: {})", some_of(&candidates, 30)),
    }
}

/// Lists the first `most` items, and says how many more there are.
pub fn some_of(items: &[impl Display], most: usize) -> String {
    let shown: Vec<String> = items.iter().take(most).map(ToString::to_string).collect();
    match items.len().saturating_sub(most) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Writes a number with its noun, as in `1 error` and `2 errors`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Returns how many columns of a terminal `text` takes.
pub fn width(text: &str) -> usize {
    text.width()
}

/// Adds spaces to `text` until it takes `columns` columns. `format!` would count characters instead.
pub fn padded(text: &str, columns: usize) -> String {
    format!("{text}{}", " ".repeat(columns.saturating_sub(width(text))))
}

/// Replaces control characters, so that users' text can neither break the line nor steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// Cuts `text` to at most `most` columns, and marks a cut with an ellipsis.
pub fn shortened(text: &str, most: usize) -> String {
    let most_characters = most.saturating_mul(MAX_CHARACTERS_PER_COLUMN);
    if text.chars().nth(most_characters).is_none() && width(text) <= most {
        return text.to_owned();
    }
    let mut kept = String::new();
    let mut columns = 0;
    for character in text.chars().take(most_characters) {
        columns += character.width().unwrap_or(1);
        if columns >= most {
            break;
        }
        kept.push(character);
    }
    // An emoji can be wider than the characters that it is made of.
    while !kept.is_empty() && width(&kept) >= most {
        kept.pop();
    }
    kept + "…"
}

/// Writes a duration in its two largest units, as in `2d 3h` and `5m`.
pub fn format_duration(duration: std::time::Duration) -> String {
    let minutes = duration.as_secs() / 60;
    let parts = [
        (minutes / 1440, "d"),
        (minutes / 60 % 24, "h"),
        (minutes % 60, "m"),
        (duration.as_secs() % 60, "s"),
    ];
    let largest =
        parts.iter().skip_while(|(amount, _)| *amount == 0).take(2).filter(|(amount, _)| *amount > 0);
    let text = largest.map(|(amount, unit)| format!("{amount}{unit}")).collect::<Vec<_>>().join(" ");
    if text.is_empty() { "0s".to_owned() } else { text }
}

/// Reads a duration such as `1h 30m`.
pub fn parse_duration(text: &str) -> Option<std::time::Duration> {
    // humantime panics on some sums at the very end of its range, which text this small cannot reach.
    let has_few_digits = |number: &str| number.bytes().filter(u8::is_ascii_digit).count() <= 10;
    let is_modest = text.len() <= 100 && text.split(char::is_alphabetic).all(has_few_digits);
    if is_modest { humantime::parse_duration(text).ok() } else { None }
}

/// Writes a time in UTC, as in `2026-03-01T14:05:00Z`.
pub fn format_date(time: std::time::SystemTime) -> String {
    humantime::format_rfc3339_seconds(time).to_string()
}

/// Quotes `text`, if it needs that, so that a POSIX shell reads it as one word.
pub fn shell_word(text: &str) -> String {
    // Quoting fails only over a NUL, which is allowed here.
    shlex::Quoter::new().allow_nul(true).quote(text).unwrap_or_default().into_owned()
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;

    use super::*;
    use crate::random::for_all;

    #[test]
    fn ruling_candidates_out_early_changes_no_suggestion() {
        let name = "[abcDdk\u{212a}_İΣé-]{0,11}";
        for_all(10, (vec(name, 1..40), vec(name, 0..400)), |(words, candidates)| {
            for word in words {
                let allowed = (folded(&word).chars().count() / 3).clamp(1, 3);
                let distance = |candidate: &&str| strsim::osa_distance(&folded(&word), &folded(candidate));
                let all = candidates.iter().map(String::as_str);
                let expected =
                    all.clone().min_by_key(distance).filter(|nearest| distance(nearest) <= allowed);
                assert_eq!(closest(&word, all), expected, "{word}");
            }
        });
    }

    #[test]
    fn text_is_measured_in_columns() {
        assert_eq!(padded("東京", 6), "東京  ");
        assert_eq!(padded("e\u{301}", 2), "e\u{301} ");
        assert_eq!(shortened("東京東京", 6), "東京…");
        assert_eq!(shortened("abcdef", 6), "abcdef");
        assert_eq!(shortened("abcdefg", 6), "abcde…");
        assert!(width(&shortened(&"❤\u{fe0f}".repeat(9), 6)) <= 6);
        assert!(shortened(&"\u{301}".repeat(9999), 6).len() < 200);
    }
}
