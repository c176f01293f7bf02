//! This module recognises the kinds of string that the server is strict about, such as names and label keys.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde::Deserialize;

use super::field::{Field, Refusal};

/// A `Format` is a syntax for strings. The table of constraints names them in kebab case.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    AbsolutePath,
    Base64,
    Cidr,
    ConfigKey,
    DnsLabel,
    DnsSubdomain,
    Host,
    Ip,
    LabelKey,
    LabelValue,
    PathSegment,
    Percentage,
    PortName,
    RelativePath,
    Time,
}

impl Format {
    pub fn accepts(self, text: &str) -> bool {
        match self {
            Self::AbsolutePath => text.is_empty() || text.starts_with('/'),
            Self::Base64 => is_base64(text),
            Self::Cidr => text.trim().split_once('/').is_some_and(|(ip, bits)| is_ip(ip) && is_digits(bits)),
            Self::ConfigKey => is_config_key(text),
            Self::DnsLabel => text.len() <= 63 && is_dns_part(text),
            Self::DnsSubdomain => text.len() <= 253 && text.split('.').all(is_dns_part),
            Self::Host => Self::DnsSubdomain.accepts(text.strip_prefix("*.").unwrap_or(text)),
            Self::Ip => is_ip(text),
            Self::LabelKey => match text.split_once('/') {
                Some((prefix, name)) => Self::DnsSubdomain.accepts(prefix) && is_label_name(name),
                None => is_label_name(text),
            },
            Self::LabelValue => text.is_empty() || is_label_name(text),
            Self::PathSegment => !matches!(text, "." | "..") && !text.contains(['/', '%']),
            Self::Percentage => text.strip_suffix('%').is_some_and(is_digits),
            Self::PortName => {
                let has_letter = text.contains(|c: char| c.is_ascii_lowercase());
                text.len() <= 15 && is_dns_part(text) && has_letter && !text.contains("--")
            }
            Self::RelativePath => !text.starts_with('/') && !text.split('/').any(|part| part == ".."),
            Self::Time => is_time(text),
        }
    }

    /// Returns the words that follow "must be".
    pub fn description(self) -> &'static str {
        match self {
            Self::AbsolutePath => "a path that starts with `/`",
            Self::Base64 => "base64",
            Self::Cidr => "a range of addresses, such as `10.0.0.0/8`",
            Self::Ip => "an IP address",
            Self::ConfigKey => "a file name of at most 253 letters, digits, `-`, `_` and `.`",
            Self::DnsLabel => "a DNS label: at most 63 lower-case letters and digits, with `-` between them",
            Self::DnsSubdomain => {
                "a DNS name: at most 253 lower-case letters and digits, with `-` and `.` between them"
            }
            Self::Host => "a lower-case DNS name, which may start with `*.`",
            Self::LabelKey => {
                "at most 63 letters and digits, with `-`, `_` and `.` between them, after an optional DNS name and `/`"
            }
            Self::LabelValue => "at most 63 letters and digits, with `-`, `_` and `.` between them",
            Self::PathSegment => "a name without `/` or `%`",
            Self::Percentage => "an unquoted number, or a percentage such as `25%`",
            Self::PortName => {
                "a port's name: at most 15 lower-case letters, digits and `-`, with a letter among them"
            }
            Self::RelativePath => "a relative path without `..`",
            Self::Time => "a time such as `2030-01-31T12:00:00Z`",
        }
    }

    /// Refuses a field that holds a string of another syntax.
    pub fn check(self, field: &Field<'_>, found: &mut Vec<Refusal>) {
        if field.value.as_str().is_some_and(|text| !self.accepts(text)) {
            found.push(field.refusal(format!("the value must be {}", self.description())));
        }
    }

    /// Refuses the field if its key has another syntax.
    pub fn check_key(self, key: &str, field: &Field<'_>, found: &mut Vec<Refusal>) {
        if !self.accepts(key) {
            found.push(field.refusal(format!("the key must be {}", self.description())));
        }
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Returns whether the text starts and ends with a letter or digit, and has only those and `marks` between.
fn is_word(text: &str, marks: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text.chars().all(|c| is_alphanumeric(c) || marks.contains(c))
}

fn is_dns_part(text: &str) -> bool {
    is_word(text, "-") && !text.contains(|c: char| c.is_ascii_uppercase())
}

fn is_label_name(text: &str) -> bool {
    text.len() <= 63 && is_word(text, "-_.")
}

fn is_config_key(text: &str) -> bool {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    is_plain && (1..=253).contains(&text.len()) && text != "." && !text.starts_with("..")
}

/// Accepts leading zeros, as all but the newest minors do.
fn is_ip(text: &str) -> bool {
    let is_octet = |part: &str| is_digits(part) && part.parse::<u8>().is_ok();
    let is_version_4 = text.split('.').count() == 4 && text.split('.').all(is_octet);
    is_version_4 || (text.contains(':') && text.chars().all(|c| c.is_ascii_hexdigit() || ":.".contains(c)))
}

/// Follows Go's decoder, which wants padding and skips line ends.
fn is_base64(text: &str) -> bool {
    let text = text.replace(['\r', '\n'], "");
    let digits = text.trim_end_matches('=');
    text.len().is_multiple_of(4)
        && text.len() - digits.len() <= 2
        && digits.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte))
}

fn is_time(text: &str) -> bool {
    static TIME: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?i)^\d{4}-\d\d-\d\dT\d\d?:\d\d:\d\d(.\d+)?(Z|[+-]\d\d:\d\d)$").ok());
    TIME.as_ref().is_none_or(|time| time.is_match(text))
}

#[cfg(test)]
mod tests {
    use super::{Format, Regex};
    use crate::random::for_all;

    /// The expressions are those that the API server's messages quote, and RFC 4648's form of base64.
    #[test]
    fn formats_agree_with_regular_expressions() {
        let (label, name) = ("[a-z0-9]([-a-z0-9]*[a-z0-9])?", "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]");
        let subdomain = format!(r"{label}(\.{label})*");
        let formats = [
            (Format::DnsLabel, label.to_owned()),
            (Format::Host, format!(r"(\*\.)?{subdomain}")),
            (Format::LabelKey, format!("({subdomain}/)?{name}")),
            (Format::LabelValue, format!("({name})?")),
            (Format::Percentage, "[0-9]+%".to_owned()),
            (Format::Base64, "(D{4})*(DD==|DDD=)?".replace('D', "[A-Za-z0-9+/]")),
            (Format::DnsSubdomain, subdomain),
        ];
        let formats =
            formats.map(|(format, expression)| (format, Regex::new(&format!("^{expression}$")).unwrap()));
        for_all(1000, "(a|a|0|0|[A._/*%=é-]){0,5}", |text| {
            for (format, expression) in &formats {
                assert_eq!(format.accepts(&text), expression.is_match(&text), "{expression}");
            }
        });
    }
}
