//! Recognises credentials, so that no message or quoted source line shows one.

use std::ops::Range;

use super::Span;

pub const HIDDEN: &str = "***";

const SECRET_WORDS: [&str; 11] = [
    "password",
    "passwd",
    "passphrase",
    "token",
    "secret",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "licensekey",
    "connectionstring",
];

const SHORTEST_TOKEN: usize = 20;
const KEY_HEADER: &str = "PRIVATE KEY-----";
const TOKEN_PREFIXES: [&str; 10] =
    ["ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "AKIA", "ASIA"];

/// Returns `text` with every credential in it replaced by `***`.
pub fn mask(text: &str) -> String {
    redact(text, [])
}

/// `adminPassword` holds a secret; `existingSecret` and `passwordKey` only name one.
pub fn is_secret_key(key: &str) -> bool {
    let key = key.to_ascii_lowercase().replace(['_', '-', '.'], "");
    let names_one = key.contains("existing")
        || key.ends_with("serviceaccounttoken")
        || key.ends_with("secret")
            && !["client", "shared", "webhook", "jwt", "app", "api", "cookie"]
                .iter()
                .any(|kind| key.ends_with(&format!("{kind}secret")));
    !names_one && SECRET_WORDS.iter().any(|word| key.ends_with(word))
}

/// The parts of `text` that are credentials whatever key they stand under.
pub fn find_credentials(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    // Each search is first made in its quick form, since every value of the fleet comes through here.
    for (at, _) in text.contains('@').then(|| text.match_indices("://")).into_iter().flatten() {
        let authority = text[at + 3..].split(|c: char| c == '/' || c.is_whitespace()).next().unwrap_or("");
        let is_http = text[..at].ends_with("http") || text[..at].ends_with("https");
        if let Some((user, _)) = authority.rsplit_once('@') {
            // A token often stands in for the user name. Azure DevOps puts a plain name there.
            let is_literal = !user.contains(['$', '{']);
            if is_literal && (user.contains(':') || is_http && user.len() >= 32) {
                found.push(at + 3..at + 3 + user.len());
            }
        }
    }
    for prefix in
        TOKEN_PREFIXES.into_iter().filter(|prefix| text.len() >= SHORTEST_TOKEN && text.contains(prefix))
    {
        for (at, _) in text.match_indices(prefix) {
            let is_token_byte = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
            let length = text[at..].bytes().take_while(is_token_byte).count();
            let starts_word = !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
            if starts_word && length >= SHORTEST_TOKEN {
                found.push(at..at + length);
            }
        }
    }
    if let Some((_, key)) = text.contains(KEY_HEADER).then(|| text.split_once(KEY_HEADER)).flatten() {
        found.push(text.len() - key.len()..text.len());
    }
    found
}

/// The secret parts of the line on which `span` starts, as offsets into that line.
pub fn on_line(span: Span) -> Vec<Range<usize>> {
    let line = span.whole_line().text();
    let mut found = find_credentials(line);
    let under_secret = is_under_secret_key(span);
    let mut has_key = false;
    // The `name` and `value` of an environment variable, in either order and on adjacent lines.
    let neighbours = span
        .lines_above()
        .take(1)
        .chain([line])
        .chain(span.source().text[span.whole_line().range().end..].lines().nth(1));
    let names_a_secret =
        |line: &str| line.split("name").skip(1).any(|rest| words(rest).next().is_some_and(is_secret_key));
    let is_secret_variable = neighbours.into_iter().any(names_a_secret);
    for (at, _) in line.match_indices([':', '=']) {
        let key = words(&line[..at]).next_back().unwrap_or("");
        has_key = true;
        if under_secret
            || is_secret_key(key)
            || is_secret_data(key, span)
            || key == "value" && is_secret_variable
        {
            found.push(value_after(line, at + 1));
        }
    }
    let is_secret_flag = |word: &str| word.starts_with("--") && is_secret_key(word);
    let ends_flag = |at: &usize| words(&line[..*at]).next_back().is_some_and(is_secret_flag);
    let separator = line.match_indices([' ', ',']).map(|(at, _)| at).find(ends_flag);
    found.extend(separator.map(|at| value_after(line, at + 1)));
    // In a block list, a flag's argument is on the next line.
    if span.lines_above().next().and_then(|above| words(above).next_back()).is_some_and(is_secret_flag) {
        found.push(value_after(line, line.find("- ").map_or(0, |at| at + 1)));
    }
    if under_secret && !has_key {
        found.push(value_after(line, 0));
    }
    // An expression names a secret at most, and is often the very thing being reported.
    found.retain(|range| {
        !range.is_empty() && !line[range.clone()].trim_start_matches(['"', '\'']).starts_with("${{")
    });
    found
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).filter(|word| !word.is_empty())
}

/// To the end of the line: on a line that fails to parse, nothing tells where a value ends.
fn value_after(line: &str, from: usize) -> Range<usize> {
    line.len() - line[from..].trim_start().len()..line.len()
}

fn is_secret_data(key: &str, span: Span) -> bool {
    let has_secret =
        || ["kind: Secret", "\"Secret\"", "'Secret'"].iter().any(|kind| span.source().text.contains(kind));
    key == "stringData" || key == "data" && has_secret()
}

fn is_under_secret_key(span: Span) -> bool {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let line = span.whole_line().text();
    let mut depth = indent(line);
    span.lines_above().filter(|line| !line.trim().is_empty()).any(|line| {
        let is_parent = indent(line) < depth;
        depth = depth.min(indent(line));
        let key = line.trim_start_matches([' ', '-']).split(':').next().unwrap_or("");
        is_parent && (is_secret_data(key, span) || is_secret_key(key))
    })
}

/// Hides what is evidently secret in `text`, and whatever it repeats of the secrets at `places`.
pub fn redact(text: &str, places: impl IntoIterator<Item = Span>) -> String {
    let mut secrets: Vec<&str> = find_credentials(text).into_iter().map(|range| &text[range]).collect();
    for place in places {
        let line = place.whole_line();
        for range in on_line(place) {
            if range.contains(&(place.range().start - line.range().start)) {
                secrets.push(place.text().trim_matches(['"', '\'']));
            }
            secrets.push(line.text()[range].trim_matches(['"', '\'']));
        }
    }
    let secrets = secrets.into_iter().filter(|secret| secret.len() >= 4);
    secrets.fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN))
}
