//! These rules find a `user:password` that no URL's form gives away. All that they find is doubtful.

use std::ops::Range;

use super::names::{PASSWORD_DIRECTIVES, judge_value};

/// These flags of curl, HTTPie and others take `user:password`.
const LOGIN_FLAGS: [&str; 7] = ["-u", "-U", "-a", "--user", "--proxy-user", "--auth", "--basic-auth"];
/// In the DSN of Go's MySQL driver, one of these follows the login's `@`.
const DSN_ADDRESSES: [&str; 6] = ["tcp(", "tcp4(", "tcp6(", "unix(", "(", "/"];

/// Returns whether `argument` is a login that `flag` takes, as in `-u admin:password`.
pub fn is_login_argument(flag: &str, argument: &str) -> bool {
    LOGIN_FLAGS.contains(&flag) && password_of(argument).is_some()
}

/// Returns whether a password follows `word` in a configuration file, with only a space between them.
pub(super) fn is_password_directive(word: &str) -> bool {
    PASSWORD_DIRECTIVES.contains(&word)
}

fn password_of(login: &str) -> Option<Range<usize>> {
    let (user, password) = login.split_once(':')?;
    // `-u 1000:1000` names a user and a group, and `-a host:80` an address.
    let is_number = password.parse::<u16>().is_ok();
    let is_harmless =
        is_number && (user.is_empty() || user.contains(|c: char| c.is_ascii_digit()) || user == "localhost");
    if is_harmless || password.starts_with("//") || judge_value(password).is_none() {
        return None;
    }
    Some(user.len() + 1..login.len())
}

/// Finds the password in the argument of `word`, which ends at `end` of `text`, if that is a flag for logins.
///
/// A harmless argument yields an empty range at its end, so that the caller need not read it again.
pub(super) fn password_after_flag(text: &str, word: &str, end: usize) -> Option<Range<usize>> {
    let is_joined = word.starts_with("-u") && text[end..].starts_with(':');
    if !is_joined && !LOGIN_FLAGS.contains(&word) {
        return None;
    }
    let mut login = &text[end..];
    let mut quote = None;
    if !is_joined {
        let after =
            login.trim_start_matches(['"', '\'']).trim_start_matches([' ', '\t', '\r', '\n', ',', '=', '\\']);
        let after = after.strip_prefix("- ").unwrap_or(after);
        quote = after.chars().next().filter(|first| matches!(first, '"' | '\''));
        login = &after[quote.map_or(0, char::len_utf8)..];
    }
    let start = text.len() - login.len();
    let is_end = |c: char| quote.map_or(c.is_whitespace(), |quote| c == quote || c == '\n');
    // The user's name ends at the first separator, so that many flags in a row are not read over and over.
    let colon = login.find(|c: char| is_end(c) || ":,=".contains(c))?;
    if !login[colon..].starts_with(':') {
        return None;
    }
    let login = &login[..login.find(is_end).unwrap_or(login.len())];
    let password = password_of(login).unwrap_or(login.len()..login.len());
    Some(start + password.start..start + password.end)
}

/// Finds the passwords of addresses without a scheme, such as `user:password@tcp(host:3306)/db`.
pub(super) fn find_dsn_passwords(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    if !text.contains('@') {
        return found;
    }
    let mut start = 0;
    for word in text.split_inclusive(char::is_whitespace).flat_map(|word| word.split_inclusive("\":")) {
        if let Some(password) = dsn_password(word) {
            found.push(start + password.start..start + password.end);
        }
        start += word.len();
    }
    found
}

fn dsn_password(word: &str) -> Option<Range<usize>> {
    let names_protocol = |address: &str| DSN_ADDRESSES.iter().any(|start| address.starts_with(start));
    let mut signs = word.rmatch_indices('@').map(|(at, _)| at);
    let end = signs.find(|at| names_protocol(&word[at + 1..]) || starts_with_server(&word[at + 1..]))?;
    let (user, password) = word[..end].split_once(':')?;
    let has_port = password.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    let is_path = !names_protocol(&word[end + 1..]) && (has_port || user.contains('@'));
    if is_path || word[..end].contains("://") || judge_value(password).is_none() {
        return None;
    }
    Some(user.len() + 1..end)
}

/// Returns whether `text` starts with `host:port` or `host/`. A mail address or a digest does not.
fn starts_with_server(text: &str) -> bool {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let host = &text[..text.len() - rest.len()];
    let has_port = rest.strip_prefix(':').is_some_and(|port| port.starts_with(|c: char| c.is_ascii_digit()));
    !matches!(host, "" | "sha256" | "sha512") && (has_port || rest.starts_with('/'))
}

/// Returns the part of a git repository's URL that is either a login, or a host and a path with an `@` in it.
///
/// `https://me:12/ab@host/a.git` can be read both ways. Such a path is very rare in git, so it is taken
/// for a login.
pub fn doubtful_git_login(url: &str) -> Option<Range<usize>> {
    let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
    let authority = rest.split(['/', '?', '#']).next()?;
    let (user, _) = authority.split_once(':')?;
    let end = rest.rfind('@').filter(|end| *end > user.len())?;
    let is_doubtful = if scheme.is_empty() {
        // These are `git@host:path`, a path on Windows and a remote helper.
        !user.contains('@') && !rest[user.len() + 1..].starts_with(['/', '\\', ':'])
    } else {
        scheme != "file" && end > authority.len()
    };
    let start = url.len() - rest.len();
    (is_doubtful && !user.contains('[')).then_some(start..start + end)
}
