//! This module says what an unquoted scalar means to Helm and Kubernetes, which read YAML 1.1 through go-yaml.

use std::borrow::Cow;

use super::Text;

/// Helm holds every number as a 64-bit float, which is exact up to here.
const MAX_EXACT_INTEGER: u128 = 1 << 53;

/// A kind is the type that Helm gives a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Nothing follows the colon. That is null to Helm, but "no change" where a setting is expected.
    Blank,
    Null,
    Bool(bool),
    Integer,
    Float,
    String,
}

/// A key reading is what Helm makes of an unquoted key. It reads a typed value, and turns that back into text.
#[derive(Debug, PartialEq, Eq)]
pub enum KeyReading {
    AsWritten,
    Changed(String),
    Refused,
}

/// A scalar keeps its text beside its meaning: under `values`, `1.30` is a number, and elsewhere a version.
#[derive(Clone, Debug)]
pub struct Scalar {
    pub text: Text,
    pub kind: Kind,
}

impl Scalar {
    #[inline]
    pub fn string(text: impl Into<Text>) -> Self {
        Self { text: text.into(), kind: Kind::String }
    }

    pub fn plain(text: &str) -> Self {
        Self { text: text.into(), kind: classify(text) }
    }

    /// Returns the spelling of a null, boolean or number on which every YAML and JSON reader agrees.
    pub fn canonical(&self) -> Cow<'_, str> {
        match self.kind {
            Kind::Blank | Kind::Null => "null".into(),
            Kind::Bool(flag) => if flag { "true" } else { "false" }.into(),
            Kind::String => self.text.as_str().into(),
            Kind::Integer if self.is_short_decimal() => self.text.as_str().into(),
            Kind::Integer => integer(&self.text).unwrap_or_default().to_string().into(),
            Kind::Float => match float(&self.text) {
                Some(number) => spell_float(number).into(),
                None => self.text.as_str().into(),
            },
        }
    }

    /// Returns whether this is a plain integer of at most nine digits, which no reader changes.
    pub fn is_short_decimal(&self) -> bool {
        let digits = self.text.strip_prefix('-').unwrap_or(&self.text);
        self.kind == Kind::Integer
            && digits.len() <= 9
            && digits.bytes().all(|byte| byte.is_ascii_digit())
            && (self.text == "0" || !digits.starts_with('0'))
    }

    /// Returns whether this is `.inf` or `.nan`, which JSON cannot hold.
    pub fn is_non_finite(&self) -> bool {
        self.kind == Kind::Float && float(&self.text).is_none()
    }

    /// Returns what Helm makes of this scalar, if that differs from how it is written.
    pub fn lossy_reading(&self) -> Option<String> {
        if self.kind == Kind::String || self.is_short_decimal() {
            return None;
        }
        let canonical = self.canonical();
        let is_lossy = match self.kind {
            Kind::Bool(_) => !self.text.eq_ignore_ascii_case(&canonical),
            Kind::Integer => {
                let number = integer(&self.text)?;
                if number.unsigned_abs() > MAX_EXACT_INTEGER {
                    return Some(spell_float(number as f64));
                }
                // A file mode such as 0644 is meant as octal.
                let is_mode = self.text.len() == 4 && number >= 0o400 && self.text.starts_with('0');
                self.text != *canonical && !is_mode
            }
            Kind::Float => self.text != *canonical,
            Kind::Blank | Kind::Null | Kind::String => false,
        };
        is_lossy.then(|| canonical.into_owned())
    }

    /// Returns whether this is written as people write amounts, and not versions, hashes or account numbers.
    ///
    /// That covers `450_000_000`, `0o644`, `2.0`, `.5` and `1e-3`, but not `1.30`, `123e4` or `0123`.
    pub fn is_spelt_as_quantity(&self) -> bool {
        let text = self.text.strip_prefix('-').unwrap_or(&self.text);
        let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let is_amount = |whole: &str| {
            let mut groups = whole.split('_');
            let first = groups.next().unwrap_or_default();
            is_digits(first)
                && (whole == "0" || !first.starts_with('0'))
                && groups.all(|group| first.len() <= 3 && group.len() == 3 && is_digits(group))
                && integer(whole).is_some_and(|number| number.unsigned_abs() <= MAX_EXACT_INTEGER)
        };
        if self.kind == Kind::Integer {
            return is_amount(text) || text.starts_with("0o");
        }
        if let Some((mantissa, exponent)) = text.split_once(['e', 'E']) {
            return mantissa.contains('.') || !is_digits(exponent);
        }
        match text.split_once('.') {
            Some(("", fraction)) => is_digits(fraction),
            Some((whole, fraction)) => is_amount(whole) && fraction == "0",
            None => false,
        }
    }

    /// Returns what Helm makes of this scalar as a key.
    pub fn key_reading(&self) -> KeyReading {
        let reading = match self.kind {
            Kind::String => return KeyReading::AsWritten,
            Kind::Blank | Kind::Null => return KeyReading::Refused,
            Kind::Integer if integer(&self.text).is_some_and(|number| i64::try_from(number).is_err()) => {
                return KeyReading::Refused;
            }
            Kind::Bool(_) | Kind::Integer => self.canonical().into_owned(),
            Kind::Float => match float(&self.text) {
                Some(number) => spell_float_key(number as f32),
                None => self.text.trim_start_matches('+').to_lowercase().to_string(),
            },
        };
        if reading == self.text { KeyReading::AsWritten } else { KeyReading::Changed(reading) }
    }
}

impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind && self.text == other.text
            || (self.kind == Kind::String) == (other.kind == Kind::String)
                && self.canonical() == other.canonical()
    }
}

pub(super) fn classify(text: &str) -> Kind {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Kind::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Kind::Bool(true),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Kind::Bool(false)
        }
        ".nan" | ".NaN" | ".NAN" => Kind::Float,
        _ if !matches!(text.as_bytes()[0], b'0'..=b'9' | b'+' | b'-' | b'.') => Kind::String,
        _ if matches!(text.strip_prefix(['+', '-']).unwrap_or(text), ".inf" | ".Inf" | ".INF") => Kind::Float,
        _ if integer(text).is_some() => Kind::Integer,
        _ if float(text).is_some() => Kind::Float,
        _ => Kind::String,
    }
}

fn without_underscores(text: &str) -> Cow<'_, str> {
    if text.contains('_') { text.replace('_', "").into() } else { text.into() }
}

/// Reads an integer as Go's `ParseInt(text, 0, 64)` does, and failing that as `ParseUint`.
fn integer(text: &str) -> Option<i128> {
    let text = without_underscores(text);
    // go-yaml tries what follows `0b` on its own, where a sign may stand.
    if let Some(signed) = text.strip_prefix("0b").filter(|rest| rest.starts_with(['+', '-'])) {
        return i64::from_str_radix(signed, 2).ok().map(i128::from);
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?);
    let number = if text.starts_with('-') { -magnitude } else { magnitude };
    (unsigned.len() == text.len() || i64::try_from(number).is_ok()).then_some(number)
}

fn float(text: &str) -> Option<f64> {
    // After a leading dot go-yaml takes underscores only between digits.
    let is_between_digits = |(at, _): (usize, &str)| {
        text[..at].ends_with(|c: char| c.is_ascii_digit())
            && text[at + 1..].starts_with(|c: char| c.is_ascii_digit())
    };
    if text.starts_with('.') && !text.match_indices('_').all(is_between_digits) {
        return None;
    }
    without_underscores(text).parse().ok().filter(|number: &f64| number.is_finite())
}

/// Spells a key as Go's `FormatFloat(number, 'g', -1, 32)` does.
fn spell_float_key(number: f32) -> String {
    let scientific = format!("{number:e}");
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        return scientific.replace("inf", ".inf");
    };
    match exponent.parse::<i32>().unwrap_or_default() {
        -4..6 => number.to_string(),
        exponent => format!("{mantissa}e{exponent:+03}"),
    }
}

fn spell_float(number: f64) -> String {
    if number == 0.0 {
        return "0".to_owned();
    }
    if (1e-6..1e18).contains(&number.abs()) {
        return number.to_string();
    }
    // YAML 1.1 needs both the dot and the exponent's sign.
    let scientific = format!("{number:e}");
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    let dot = if mantissa.contains('.') { "" } else { ".0" };
    let sign = if exponent.starts_with('-') { "" } else { "+" };
    format!("{mantissa}{dot}e{sign}{exponent}")
}
