//! This rule finds the first argument that `args+` appends.
//!
//! The list that it continues is in another file, and may end in a flag such as `--token`.

use std::ops::Range;

use super::names::{folded, judge_value};

/// A key that ends in one of these holds a command line.
const COMMAND_LINES: [&str; 9] =
    ["args", "arguments", "cmd", "command", "flags", "options", "opts", "parameters", "params"];
const QUOTES: [char; 2] = ['"', '\''];

/// Returns the first item of each appended command line in `text`, unless that item is a flag itself.
pub(super) fn find_first_arguments(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut from = 0;
    while let Some(plus) = text[from..].find('+').map(|at| from + at) {
        let key = text[from..plus].rsplit(char::is_whitespace).next().unwrap_or_default();
        from = plus + 1;
        let after_key = text[from..].trim_start_matches(QUOTES).trim_start_matches(' ');
        let Some(value) = after_key.strip_prefix(':') else { continue };
        let key = folded(key);
        if !COMMAND_LINES.iter().any(|ending| key.ends_with(ending)) {
            continue;
        }
        let value = without_leading_comments(value);
        let items = value.strip_prefix('[').or(value.strip_prefix("- ")).unwrap_or(value);
        let rest = without_leading_comments(items);
        from = text.len() - rest.len();
        if let Some(item) = leading_argument(rest) {
            found.push(from..from + item.len());
            from += item.len();
        }
    }
    found
}

fn without_leading_comments(text: &str) -> &str {
    let mut rest = text.trim_start();
    while rest.starts_with('#') {
        rest = rest.split_once('\n').map_or("", |(_, below)| below).trim_start();
    }
    rest
}

/// Returns the scalar that starts `text`, if it could be the secret argument of a flag.
fn leading_argument(text: &str) -> Option<&str> {
    let end = match text.chars().next()? {
        quote if QUOTES.contains(&quote) => text[1..].find([quote, '\n']).map(|at| at + 2),
        '{' | '[' | '|' | '>' => return None,
        _ => text.find([' ', '\r', '\n', ',', ']', '}']),
    };
    let item = text[..end.unwrap_or(text.len())].trim_end();
    let bare = item.trim_matches(QUOTES);
    // A token may start with one dash.
    let is_flag = bare.starts_with("--") || bare.starts_with('-') && bare.len() == 2;
    (!is_flag && !item.ends_with(':') && judge_value(bare).is_some()).then_some(item)
}
