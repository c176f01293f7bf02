//! This module finds the secrets in a text of any format, in one pass.
//!
//! The text may be a command line, a log line, a file inside a value, or YAML that does not parse. So
//! nothing is parsed: a word that names a secret marks what follows it.

use std::ops::Range;

use super::Certainty::{self, Possible, Sure};
use super::appended::find_first_arguments;
use super::collections::judge_collection_in_text;
use super::logins::{doubtful_git_login, find_dsn_passwords, is_password_directive, password_after_flag};
use super::names::{is_secret_flag, judge_key, judge_pair, judge_value};
use super::shapes::{find_credentials, find_logins};

const QUOTES: [char; 2] = ['"', '\''];
const BLANKS: [char; 2] = [' ', '\t'];
const SLACK_WEBHOOKS: &str = "hooks.slack.com";

/// Returns the sorted, separate parts of `text` that are secrets with at least this certainty.
pub fn find(text: &str, least: Certainty) -> Vec<Range<usize>> {
    let mut scanner = Scanner { text, ..Scanner::default() };
    while let Some(word) = scanner.next_word() {
        scanner.visit(word);
    }
    let mut ranges = find_credentials(text);
    if least == Possible {
        ranges.extend(find_logins(text, Possible));
    }
    for (range, certainty) in scanner.found {
        if certainty >= least && !range.is_empty() {
            ranges.push(range);
        }
    }
    if least == Possible {
        ranges.extend(scanner.doubtful);
        ranges.extend(find_dsn_passwords(text));
        ranges.extend(find_first_arguments(text));
    }
    ranges.sort_by_key(|range| range.start);
    let mut separate: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        match separate.last_mut() {
            Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
            _ => separate.push(range),
        }
    }
    separate
}

/// A scanner walks the words of a text, and collects the values that they mark as secret.
#[derive(Default)]
struct Scanner<'a> {
    text: &'a str,
    /// Everything before this offset has been dealt with.
    at: usize,
    /// The line of the latest word starts here.
    line_start: usize,
    /// The latest word starts here.
    word_start: usize,
    is_in_comment: bool,
    /// This is set if the latest word is the first of its line, apart from a list's dashes.
    leads_line: bool,
    variable: Variable<'a>,
    /// This says whether the text holds a Secret, once that has been looked up.
    has_secret_object: Option<bool>,
    found: Vec<(Range<usize>, Certainty)>,
    /// These parts may be secret. They are scanned on, since a sure secret may stand inside one.
    doubtful: Vec<Range<usize>>,
    /// Nothing doubtful is looked for before this offset, so that no text is read over and over.
    doubtful_end: usize,
}

/// A variable is the `name` and `value` of one list item, which may come in either order.
#[derive(Default)]
struct Variable<'a> {
    name: Option<&'a str>,
    value_at: Option<usize>,
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-' | '.')
}

fn leading_word(text: &str) -> &str {
    &text[..text.find(|c| !is_word_character(c)).unwrap_or(text.len())]
}

impl<'a> Scanner<'a> {
    fn next_word(&mut self) -> Option<&'a str> {
        let text = self.text;
        let start = self.at + text[self.at..].find(is_word_character)?;
        let passed = &text[self.word_start..start];
        let line_break = passed.rfind('\n');
        if line_break.is_some() || self.at == 0 {
            self.line_start = line_break.map_or(0, |at| self.word_start + at + 1);
            let before = text[self.line_start..start].trim_start();
            self.is_in_comment = ["#", "//", ";"].iter().any(|mark| before.starts_with(mark));
            self.leads_line = before.trim_matches(QUOTES).is_empty();
        } else {
            self.leads_line &= passed.trim_matches([' ', '"', '\'']) == "-";
        }
        let word = leading_word(&text[start..]);
        let gap = &text[self.at..start];
        let starts_item = word == "-" && self.leads_line || gap.contains('}') && gap.contains('{');
        if starts_item {
            self.variable = Variable::default();
        }
        self.word_start = start;
        self.at = start + word.len();
        Some(word)
    }

    fn visit(&mut self, word: &'a str) {
        let before = &self.text[..self.at - word.len()];
        let after = &self.text[self.at..];
        // A key that appends to a list ends in `+`.
        let after_key = after.trim_start_matches(['+', '\\', '"', '\'']).trim_start_matches(BLANKS);
        let value_at = self.text.len() - after_key.len() + 1;
        // A path, an image or an ARN has colons too.
        let is_key =
            after_key.starts_with(':') && !before.ends_with(['/', ':']) && !after_key.starts_with("://");
        if self.at > self.doubtful_end {
            self.note_doubtful(word, is_key.then_some(value_at));
        }
        if after.starts_with('=') && before.ends_with(['?', '&']) {
            self.query_parameter(word, value_at);
        } else if is_key || after_key.starts_with('=') {
            self.pair(word, value_at);
        } else if is_secret_flag(word) || self.leads_line && is_password_directive(word) {
            self.argument(word);
        } else if word == "Bearer" && after.starts_with(' ') {
            let token = leading_word(&after[1..]);
            if token.len() >= 8 && token.contains(|c: char| c.is_ascii_digit()) {
                self.mark(self.at + 1..self.end_of_token(self.at + 1), Some(Sure));
            }
        } else if word == SLACK_WEBHOOKS && after.starts_with("/services/") {
            self.mark(self.at + "/services/".len()..self.end_of_token(self.at), Some(Possible));
        }
        let is_jwt = word.starts_with("eyJ") && word.matches('.').count() == 2;
        if is_jwt || word.starts_with("k8s-aws-v1.") {
            self.mark(before.len()..before.len() + word.len(), Some(Sure));
        }
    }

    /// Notes the login or the collection that `word` introduces. If it is a key, its value is at `value_at`.
    fn note_doubtful(&mut self, word: &str, value_at: Option<usize>) {
        if let Some(password) = password_after_flag(self.text, word, self.at) {
            self.doubtful_end = password.end;
            if !password.is_empty() {
                self.doubtful.push(password);
            }
            return;
        }
        let Some(value_at) = value_at else { return };
        if word == "repositoryUrl" {
            let rest = self.text[value_at..].trim_start().trim_start_matches(QUOTES);
            let start = self.text.len() - rest.len();
            let url = rest.split(char::is_whitespace).next().unwrap_or_default();
            self.doubtful_end = start + url.len();
            if let Some(login) = doubtful_git_login(url) {
                self.doubtful.push(start + login.start..start + login.end);
            }
        }
        let Some(collection) = judge_collection_in_text(word) else { return };
        let rest = self.text[value_at..].trim_start_matches(BLANKS);
        let start = self.text.len() - rest.len();
        if rest.starts_with(['{', '[']) {
            self.doubtful_end = start + collection_length(rest);
            if collection.is_secret_inline(&self.text[start..self.doubtful_end]) {
                self.doubtful.push(start..self.doubtful_end);
            }
        } else if self.leads_line && (rest.starts_with(['\r', '\n', '#']) || is_block_header(rest)) {
            let depth = self.word_start - self.line_start;
            self.doubtful_end =
                collection.find_in_block(self.text, self.end_of_line(start), depth, &mut self.doubtful);
        }
    }

    fn query_parameter(&mut self, key: &str, start: usize) {
        if judge_key(key).is_some() {
            let rest = &self.text[start..];
            let length = rest.find(|c: char| c.is_whitespace() || "&\"'`".contains(c)).unwrap_or(rest.len());
            self.mark(start..start + length, judge_pair(key, &rest[..length]));
        }
    }

    fn pair(&mut self, key: &'a str, value_at: usize) {
        match key {
            "name" => {
                self.variable.name =
                    Some(leading_word(self.text[value_at..].trim_start_matches([' ', '\\', '"', '\''])));
            }
            "value" => self.variable.value_at = Some(value_at),
            "stringData" => self.value_of_key(key, value_at, true),
            "data" if self.has_secret_object() => self.value_of_key(key, value_at, true),
            _ => {
                if let Some(certainty) = judge_key(key) {
                    self.value_of_key(key, value_at, certainty == Sure);
                }
            }
        }
        if let Variable { name: Some(name), value_at: Some(value_at) } = self.variable {
            self.variable = Variable::default();
            if judge_key(name).is_some() {
                self.value_of_key(name, value_at, false);
            }
        }
    }

    fn has_secret_object(&mut self) -> bool {
        let text = self.text;
        *self.has_secret_object.get_or_insert_with(|| {
            ["kind: Secret", "\"Secret\"", "'Secret'"].iter().any(|kind| text.contains(kind))
        })
    }

    /// Marks the argument after a flag, which may be the next item of a list or stand on the next line.
    fn argument(&mut self, flag: &str) {
        let after = self.text[self.at..].trim_start_matches(['\\', '"', '\'']);
        let argument = after.trim_start_matches([' ', '\t', '\r', '\n', ',', '\\']);
        let is_apart = argument.len() < after.len();
        let argument = argument.strip_prefix("- ").unwrap_or(argument).trim_start_matches(BLANKS);
        if is_apart
            && !argument.trim_start_matches(QUOTES).starts_with("--")
            && !argument.starts_with([']', '|'])
        {
            self.scalar(flag, self.text.len() - argument.len());
        }
    }

    /// Marks what follows a key. With `covers_maps`, the values of a map there are secret as well.
    fn value_of_key(&mut self, key: &str, value_at: usize, covers_maps: bool) {
        let rest = self.text[value_at..].trim_start_matches(BLANKS);
        let start = self.text.len() - rest.len();
        let is_latest_key = value_at > self.at;
        let is_collection = rest.starts_with(['{', '[']) && !rest.starts_with("{{");
        if is_collection && self.text[..value_at].ends_with(':') {
            if covers_maps {
                let end = start + collection_length(rest);
                self.mark(start..end, judge_value(&self.text[start..end]).min(Some(Possible)));
            }
            return;
        }
        let is_block = is_block_header(rest);
        let is_empty =
            rest.is_empty() || rest.starts_with(['\r', '\n']) || start > value_at && rest.starts_with("# ");
        if !is_block && !is_empty {
            let marked = self.found.len();
            self.scalar(key, start);
            if self.found.len() == marked {
                return;
            }
        }
        if self.leads_line && (is_latest_key || is_block) && (covers_maps || !is_empty) {
            self.lines_below(value_at, is_empty);
        }
    }

    /// Marks the lines after `from` that are indented below the latest key. Those of a map keep their keys.
    fn lines_below(&mut self, from: usize, is_map: bool) {
        let depth = self.word_start - self.line_start;
        let mut start = self.end_of_line(from);
        for line in self.text[start..].split_inclusive('\n') {
            let content = line.trim();
            let indent = line.len() - line.trim_start().len();
            if !content.is_empty() {
                if indent <= depth {
                    break;
                }
                let value = match content.split_once(':') {
                    Some((_, value)) if is_map && (value.is_empty() || value.starts_with(' ')) => {
                        value.trim_start()
                    }
                    _ => content,
                };
                let end = start + indent + content.len();
                let certainty = judge_value(value.trim_matches(QUOTES)).min(Some(Possible));
                self.mark(end - value.len()..end, certainty);
            }
            start += line.len();
        }
    }

    /// Marks the single value at `start`, unless it is harmless.
    fn scalar(&mut self, key: &str, start: usize) {
        let rest = &self.text[start..];
        let judge = |value: &str| match judge_key(key) {
            Some(_) => judge_pair(key, value),
            None => judge_value(value),
        };
        if let Some(length) = quoted_length(rest) {
            let value = &rest[1..length - 1];
            return self.mark(start + 1..start + length - 1, judge(value).min(self.certainty_of(value)));
        }
        let first = rest.split(|c: char| c.is_whitespace() || matches!(c, ',' | ';')).next().unwrap_or("");
        let word = first.trim_matches(['\\', '"', '\'', ']', '}']);
        if !word.is_empty() && judge_value(word).is_none() {
            return self.mark(start..start + first.len(), None);
        }
        // Nothing tells where an unquoted password ends, so it runs to the next flag or the end of the line.
        let is_end = |(at, character): &(usize, char)| {
            matches!(character, '\r' | '\n') || rest[*at..].starts_with(" --")
        };
        let value = rest[..rest.char_indices().find(is_end).map_or(rest.len(), |(at, _)| at)].trim_end();
        let bare = value.trim_end_matches([',', ';', '\\', ' ', '"', '\'']);
        let mut certainty = judge(bare).min(self.certainty_of(bare));
        // Without a space, the colon may as well be that of `image:tag` or `host:port`.
        if self.text[..start].ends_with(':') {
            certainty = certainty.min(Some(Possible));
        }
        self.mark(start..start + value.len(), certainty);
    }

    /// Comments, prose and function calls are masked, but are no reason to warn.
    fn certainty_of(&self, value: &str) -> Option<Certainty> {
        Some(if self.is_in_comment || value.contains([' ', '(']) { Possible } else { Sure })
    }

    /// Records a value and moves past it, so that no text is read twice.
    fn mark(&mut self, range: Range<usize>, certainty: Option<Certainty>) {
        self.at = self.at.max(range.end);
        if let Some(certainty) = certainty {
            self.found.push((range, certainty));
        }
    }

    fn end_of_line(&self, from: usize) -> usize {
        self.text[from..].find('\n').map_or(self.text.len(), |at| from + at)
    }

    fn end_of_token(&self, from: usize) -> usize {
        let length = self.text[from..].find(|c: char| c.is_whitespace() || QUOTES.contains(&c));
        length.map_or(self.text.len(), |length| from + length)
    }
}

/// Returns whether `text` starts with the `|` or `>-` of a block scalar.
fn is_block_header(text: &str) -> bool {
    let Some(rest) = text.strip_prefix(['|', '>']) else { return false };
    let rest = rest.trim_start_matches(|c: char| c.is_ascii_digit() || "+- ".contains(c));
    rest.is_empty() || rest.starts_with(['\r', '\n', '#'])
}

/// Returns the length of the quoted string that starts `text`, if it ends properly on its line.
fn quoted_length(text: &str) -> Option<usize> {
    let quote = text.chars().next().filter(|first| QUOTES.contains(first))?;
    let mut is_escaped = false;
    for (at, character) in text.char_indices().skip(1).take_while(|(_, character)| *character != '\n') {
        if character == quote && !is_escaped {
            let ends_value =
                text[at + 1..].chars().next().is_none_or(|c| c.is_whitespace() || ",;]})".contains(c));
            return ends_value.then_some(at + 1);
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    None
}

/// Returns the length of the `{...}` or `[...]` that starts `text`. One that is never closed takes the rest.
fn collection_length(text: &str) -> usize {
    let mut depth = 0;
    let mut quote = None;
    let mut is_escaped = false;
    for (at, character) in text.char_indices() {
        match (quote, character) {
            _ if is_escaped => is_escaped = false,
            (_, '\\') => is_escaped = true,
            (Some(open), _) if character == open => quote = None,
            (None, '"' | '\'') => quote = Some(character),
            (None, '{' | '[') => depth += 1,
            (None, '}' | ']') if depth == 1 => return at + 1,
            (None, '}' | ']') => depth -= 1,
            _ => {}
        }
    }
    text.len()
}
