//! These rules know a credential by its shape, whatever key it stands under.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::names::is_reference;
use super::{Certainty, holds_secret};
use crate::text::exact;

const SHORTEST_TOKEN: usize = 20;
const TOKEN_PREFIXES: [&str; 8] = ["ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xoxb-", "xoxp-"];
const AWS_KEY_PREFIXES: [&str; 2] = ["AKIA", "ASIA"];
const AWS_KEY_LENGTH: usize = 20;
/// A URL's user name of this length is a token. Azure DevOps puts a plain, shorter name there.
const SHORTEST_TOKEN_AS_USER: usize = 32;
/// After an `@` in a URL, these words name a revision and not a host.
const USUAL_REVISIONS: [&str; 7] = ["main", "master", "HEAD", "latest", "stable", "next", "refs"];
const PEM_HEADER_END: &str = "PRIVATE KEY-----";
/// These are parts of a kubeconfig and of Argo CD's cluster config.
const DOCUMENT_MARKS: [&str; 5] =
    ["client-key-data", "current-context", "bearerToken", "\"keyData\"", "\"password\""];

/// Returns the parts of `text` that are a URL's login, a token of a known format or a private key.
pub fn find_credentials(text: &str) -> Vec<Range<usize>> {
    let mut found = find_logins(text, Certainty::Sure);
    // Each search is first made in its quick form, since every value of the fleet comes through here.
    if text.len() >= SHORTEST_TOKEN {
        find_tokens(text, &mut found);
        find_private_keys(text, &mut found);
    }
    found
}

/// Returns whether `text` is a file that is made to hold credentials, such as a kubeconfig.
pub fn is_credential_document(text: &str) -> bool {
    DOCUMENT_MARKS.iter().any(|mark| text.contains(mark))
}

/// Returns whether `text` is base64 for something that holds a credential.
pub fn is_encoded_credential(text: &str) -> bool {
    let Ok(bytes) = STANDARD.decode(text.split_whitespace().collect::<String>()) else { return false };
    let Some(inner) = exact(&bytes).filter(|inner| !inner.is_empty()) else { return false };
    holds_secret(&inner, Certainty::Possible)
        || is_credential_document(&inner)
        || is_encoded_credential(&inner)
}

fn find_tokens(text: &str, found: &mut Vec<Range<usize>>) {
    if !TOKEN_PREFIXES.iter().chain(&AWS_KEY_PREFIXES).any(|prefix| text.contains(prefix)) {
        return;
    }
    let mut from = 0;
    while from < text.len() {
        let rest = &text.as_bytes()[from..];
        let starts_with =
            |prefixes: &[&str]| prefixes.iter().any(|prefix| rest.starts_with(prefix.as_bytes()));
        let mut length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        if starts_with(&TOKEN_PREFIXES) {
            length =
                rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte)).count();
            if length >= SHORTEST_TOKEN {
                found.push(from..from + length);
            }
        } else if starts_with(&AWS_KEY_PREFIXES) && length >= AWS_KEY_LENGTH {
            found.push(from..from + length);
        }
        from += length.max(1);
    }
}

/// Finds what stands between a key's first line and its last, or the end of the text if that is cut off.
fn find_private_keys(text: &str, found: &mut Vec<Range<usize>>) {
    let mut from = 0;
    while let Some(header) = text[from..].find(PEM_HEADER_END) {
        let start = from + header + PEM_HEADER_END.len();
        let Some(length) = text[start..].find("-----END") else {
            found.push(start..text.len());
            return;
        };
        let end = start + length;
        if text[start..end].contains(char::is_alphanumeric) {
            found.push(start..end);
        }
        from = text[end..].find(PEM_HEADER_END).map_or(text.len(), |at| end + at + PEM_HEADER_END.len());
    }
}

/// Returns in order the logins of the URLs in `text` that are known with at least this certainty.
pub fn find_logins(text: &str, least: Certainty) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    if !text.contains('@') {
        return found;
    }
    let mut start = 0;
    let mut scheme = "";
    for part in text.split("://") {
        if start > 0
            && !scheme.ends_with("file")
            && part.contains('@')
            && let Some((length, certainty)) = login(&without_references(part), scheme)
            && certainty >= least
        {
            found.push(start..start + length);
        }
        start += part.len() + "://".len();
        scheme = part;
    }
    found
}

/// This fills the place of a reference, whose own spaces, colons and slashes must not count.
const FILLER: char = '\0';
/// The search for a reference's end stops here, which keeps many unclosed ones cheap.
const LONGEST_REFERENCE: usize = 200;

/// Returns the URL at the start of `text`, with each reference in it overwritten byte for byte.
fn without_references(text: &str) -> String {
    let mut url = String::new();
    while let Some(next) = text[url.len()..].chars().next() {
        let rest = &text[url.len()..];
        let closes_string = matches!(next, '"' | '\'') && rest[1..].starts_with([',', ':', ']', '}']);
        if next.is_whitespace() || closes_string {
            break;
        }
        match reference_length(rest) {
            Some(length) => url.extend(std::iter::repeat_n(FILLER, length)),
            None => url.push(next),
        }
    }
    url
}

fn reference_length(text: &str) -> Option<usize> {
    let brackets = [("${{", "}}"), ("{{", "}}"), ("${", "}"), ("$(", ")"), ("$__", "}"), ("<", ">")];
    let (_, close) = brackets.into_iter().find(|(open, _)| text.starts_with(open))?;
    let nearby = &text.as_bytes()[..text.len().min(LONGEST_REFERENCE)];
    Some(memchr::memmem::find(nearby, close.as_bytes())? + close.len())
}

/// Returns the length of the `user:password` with which `url` starts, and how sure it is to be one. The
/// scheme is already taken off.
///
/// A URL parser is no help here: people paste passwords unescaped, and it would end the host at their `/`.
fn login(url: &str, scheme: &str) -> Option<(usize, Certainty)> {
    let authority = url.split(['/', '?', '#']).next()?;
    let Some((user, after_colon)) = authority.split_once(':') else {
        let (user, _) = authority.rsplit_once('@')?;
        let is_http = scheme.ends_with("http") || scheme.ends_with("https");
        let is_token = user.len() >= SHORTEST_TOKEN_AS_USER && !user.contains(FILLER) && !is_reference(user);
        return (is_http && is_token).then_some((user.len(), Certainty::Sure));
    };
    let (password, _) = url[user.len() + 1..].split_once('@')?;
    if user.contains('[') || is_filled_in_later(password) {
        return None;
    }
    let is_before_digest = |at: usize| url[at..].starts_with("@sha256:") || url[at..].starts_with("@sha512:");
    let end =
        url.rmatch_indices('@').map(|(at, _)| at).find(|at| *at > user.len() && !is_before_digest(*at))?;
    // `host:8443/path@v1` and `git@host:team/repo@v1` have no password, yet `me:12/ab@example.com` has.
    if starts_with_port(after_colon) || user.contains('@') && !after_colon.contains('@') {
        let could_be_user = user.contains('@') || !user.contains(['.', FILLER]) && user != "localhost";
        let could_be_password = password.matches('/').count() <= 1 && !password.contains('=');
        if !could_be_user || !could_be_password {
            return None;
        }
        if !starts_with_domain(&url[end + 1..]) {
            // `me:12/ab@host/x` and `host:12/ab@branch/x` have one form. A scope such as `/@types`, and a
            // repository's revision, are taken for what they usually are.
            let is_path = password.ends_with('/') || password.ends_with(".git");
            return (!is_path && could_start_with_host(&url[end + 1..]))
                .then_some((end, Certainty::Possible));
        }
    }
    Some((end, Certainty::Sure))
}

/// Returns whether `text` may start with a bare host name or an IP address, rather than with a revision.
fn could_start_with_host(text: &str) -> bool {
    let word = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next().unwrap_or("");
    if text.starts_with('[') || word.parse::<std::net::Ipv4Addr>().is_ok() {
        return true;
    }
    let is_version = word.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    let is_commit = word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    !word.is_empty() && !is_version && !is_commit && !USUAL_REVISIONS.contains(&word)
}

fn is_filled_in_later(password: &str) -> bool {
    let is_word = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    password.contains(FILLER) && !password.contains(char::is_alphanumeric)
        || password.starts_with('$')
            && !password.contains('{')
            && !password.contains('(')
            && is_reference(password)
        || password.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).is_some_and(is_word)
}

/// Allows for a list of hosts, and for JDBC's `;key=value`, after the port.
fn starts_with_port(text: &str) -> bool {
    let (port, rest) = text.split_at(text.find([',', ';']).unwrap_or(text.len()));
    let is_port = port.parse::<u16>().is_ok()
        || port.contains(FILLER) && port.trim_matches(FILLER).is_empty()
        || port.starts_with('$') && is_reference(port);
    is_port && (rest.is_empty() || rest.contains([':', '=']))
}

fn starts_with_domain(text: &str) -> bool {
    let host = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '.').next().unwrap_or("");
    let Some((_, last)) = host.rsplit_once('.') else { return false };
    host.starts_with(char::is_alphabetic) && last.len() > 1 && last.chars().all(char::is_alphabetic)
}
