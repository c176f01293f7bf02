//! These checks find unquoted keys and values that do not mean what they seem to.

use crate::diagnostic::{Code, Diagnostic, Report, secrets};
use crate::yaml::credentials::Cursor;
use crate::yaml::{Entry, KeyReading, Kind, Node, Scalar};

/// A key with one of these words holds text, so even `1.0` loses something there.
const TEXT_WORDS: [&str; 14] = [
    "tag",
    "tags",
    "version",
    "versions",
    "ver",
    "image",
    "release",
    "revision",
    "ref",
    "branch",
    "name",
    "id",
    "labels",
    "annotations",
];
/// A key with one of these words holds a number, so `1.50` and `1e6` are meant as numbers there.
const QUANTITY_WORDS: [&str; 22] = [
    "cpu",
    "memory",
    "rate",
    "ratio",
    "factor",
    "fraction",
    "percent",
    "percentage",
    "probability",
    "threshold",
    "weight",
    "multiplier",
    "buckets",
    "quantiles",
    "timeout",
    "interval",
    "seconds",
    "bytes",
    "size",
    "limit",
    "qps",
    "cost",
];

/// Reports the keys and values in `data` that Helm and Kubernetes read differently than they are written.
pub fn check_keys_and_values(data: &Node, report: &mut Report) {
    check_keys(data, report);
    // Judging a value by its surroundings is slow, and most data has none that Helm reads differently.
    let is_misread = |scalar: &Scalar| scalar.is_non_finite() || scalar.lossy_reading().is_some();
    let mut has_misread_value = false;
    data.walk(&mut |_, node| has_misread_value |= node.as_scalar().is_some_and(is_misread));
    if has_misread_value {
        check_values(Cursor::new(data), "", report);
    }
}

/// Warns of keys that stackgen keeps as they are written, but that Helm would have changed or refused.
pub fn check_keys(data: &Node, report: &mut Report) {
    data.walk(&mut |entry, _| {
        if let Some(warning) = entry.and_then(misread_key) {
            report.push(warning);
        }
    });
}

fn misread_key(entry: &Entry) -> Option<Diagnostic> {
    if entry.has_quoted_key() || !entry.key_span.is_written() {
        return None;
    }
    let key = &entry.key;
    let (theirs, help) = match Scalar::plain(key).key_reading() {
        KeyReading::AsWritten => return None,
        KeyReading::Changed(reading) => (
            format!("read it as {reading}"),
            format!("write \"{key}\" for text, or \"{reading}\" if that is meant"),
        ),
        KeyReading::Refused => ("refuse it".to_owned(), format!("write \"{key}\"")),
    };
    let message = format!("the unquoted key {key} is kept as it is written, but Helm and kubectl {theirs}");
    Some(Diagnostic::new(Code::LossyScalar, message).at(entry.key_span).help(help))
}

/// Checks all below `cursor`. `parent` is the key above the one that it stands under.
fn check_values(cursor: Cursor<'_>, parent: &str, report: &mut Report) {
    if let Some(problem) = misread_value(cursor, parent) {
        report.push(problem.at(cursor.node.span));
    }
    for item in cursor.items() {
        check_values(item, parent, report);
    }
    for entry in cursor.node.entries() {
        check_values(cursor.entry(entry), cursor.name(), report);
    }
}

fn misread_value(cursor: Cursor<'_>, parent: &str) -> Option<Diagnostic> {
    let scalar = cursor.node.as_scalar()?;
    let written = &scalar.text;
    if scalar.is_non_finite() {
        let message = format!("Helm and Kubernetes cannot hold the number {written}");
        return Some(
            Diagnostic::new(Code::InvalidValue, message).help(format!("write \"{written}\" for text")),
        );
    }
    let reading = scalar.lossy_reading()?;
    let is_secret = cursor.certainty().is_some();
    if !is_secret && is_meant_as_read(scalar, cursor.name(), parent) {
        return None;
    }
    if is_secret || secrets::overlaps_secret(cursor.node.span) {
        let message = "unquoted, this value is not read as it is written";
        return Some(Diagnostic::new(Code::LossyScalar, message).about_a_secret().help("quote it"));
    }
    let help = format!("write \"{written}\" for text, or {reading} if that is meant");
    Some(Diagnostic::new(Code::LossyScalar, format!("unquoted {written} is read as {reading}")).help(help))
}

/// Returns whether the writer wanted the number or boolean, so that losing its spelling does no harm.
fn is_meant_as_read(scalar: &Scalar, key: &str, parent: &str) -> bool {
    let key_words = words(key);
    let has_any =
        |words: &[String], wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    if let Kind::Bool(_) = scalar.kind {
        return has_any(&key_words, &["enable", "enabled", "disable", "disabled"]);
    }
    // The last word says what a key holds: `imagePullRate` is a number, and `rateLimiterTag` is text.
    let last_word = &key_words[key_words.len().saturating_sub(1)..];
    if has_any(last_word, &QUANTITY_WORDS) {
        return scalar.kind == Kind::Float || scalar.is_spelt_as_quantity();
    }
    let lists_text = has_any(&words(parent), &["versions", "tags", "labels", "annotations"]);
    if lists_text || has_any(&key_words, &TEXT_WORDS) {
        return false;
    }
    scalar.is_spelt_as_quantity()
}

/// Splits `imageTag`, `IMAGE_TAG` and `image.tag` alike into lower-case words.
fn words(key: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for character in key.chars() {
        if character.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(character.to_ascii_lowercase());
        previous = character;
    }
    spaced.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
