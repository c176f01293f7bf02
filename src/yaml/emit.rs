//! This module writes YAML that every 1.1 and 1.2 reader takes for the same data.

use std::fmt::Write;
use std::sync::Arc;

use super::scalar::classify;
use super::{Entry, Kind, Node, Value};

/// Parsers look this far ahead for a key's colon; a longer key needs the `?` form.
const MAX_SIMPLE_KEY: usize = 1000;

pub fn emit(node: &Node) -> String {
    emit_documents("", [node])
}

/// Adds one document to `text`, which spares copying a large one.
pub fn emit_into(text: &mut String, node: &Node) {
    let mut out = Writer { text: std::mem::take(text), keeps_spelling: false };
    document(&mut out, node);
    *text = out.text;
}

pub fn emit_documents<'a>(header: &str, documents: impl IntoIterator<Item = &'a Node>) -> String {
    stream(header, documents, false)
}

/// Writes a file that stackgen itself reads again, where `1.30` and a blank mean more than they do to Helm.
pub fn emit_as_written<'a>(header: &str, documents: impl IntoIterator<Item = &'a Node>) -> String {
    stream(header, documents, true)
}

/// Writes a node on one line, for reports and in-place edits.
pub fn inline(node: &Node) -> String {
    let mut out = Writer { text: String::new(), keeps_spelling: false };
    flow(&mut out, node);
    out.text
}

struct Writer {
    text: String,
    keeps_spelling: bool,
}

fn stream<'a>(header: &str, documents: impl IntoIterator<Item = &'a Node>, keeps_spelling: bool) -> String {
    let mut out = Writer { text: String::with_capacity(2048), keeps_spelling };
    out.text.push_str(header);
    for (index, node) in documents.into_iter().enumerate() {
        if index > 0 {
            out.text.push_str("---\n");
        }
        document(&mut out, node);
    }
    out.text
}

fn document(out: &mut Writer, node: &Node) {
    if is_block_collection(node) {
        block(out, node, 0);
    } else {
        flow(out, node);
        out.text.push('\n');
    }
}

fn is_block_collection(node: &Node) -> bool {
    !node.entries().is_empty() || node.as_list().is_some_and(|items| !items.is_empty())
}

/// Starts at the cursor, which already stands at `indent`.
///
/// A map that several trees share keeps its text, since most clusters write the same maps at the same depth.
fn block(out: &mut Writer, node: &Node, indent: usize) {
    let known = match &node.value {
        Value::Map(map) if Arc::strong_count(map) > 1 && !out.keeps_spelling => &map.derived.block,
        _ => return block_lines(out, node, indent),
    };
    if let Some((known_indent, text)) = known.get()
        && *known_indent == indent
    {
        return out.text.push_str(text);
    }
    let start = out.text.len();
    block_lines(out, node, indent);
    known.get_or_init(|| (indent, out.text[start..].into()));
}

fn block_lines(out: &mut Writer, node: &Node, indent: usize) {
    for (index, item) in node.as_list().unwrap_or(&[]).iter().enumerate() {
        pad(out, if index > 0 { indent } else { 0 });
        out.text.push_str("- ");
        if is_block_collection(item) { block(out, item, indent + 2) } else { leaf(out, item, indent + 2) }
    }
    for (index, Entry { key, value, .. }) in node.entries().iter().enumerate() {
        pad(out, if index > 0 { indent } else { 0 });
        let start = out.text.len();
        string(out, key);
        if out.text.len() - start > MAX_SIMPLE_KEY {
            out.text.insert_str(start, "? ");
            out.text.push('\n');
            pad(out, indent);
        }
        if is_block_collection(value) {
            out.text.push_str(":\n");
            pad(out, indent + 2);
            block(out, value, indent + 2);
        } else {
            out.text.push_str(if out.keeps_spelling && value.is_blank() { ":" } else { ": " });
            leaf(out, value, indent + 2);
        }
    }
}

fn leaf(out: &mut Writer, node: &Node, indent: usize) {
    match node.as_string() {
        Some(text) if is_safe_unquoted(text) => out.text.push_str(text),
        Some(text) if fits_literal_block(text) => literal_block(out, text, indent),
        _ => flow(out, node),
    }
    out.text.push('\n');
}

/// Writes text of several lines, up to its last line break.
fn literal_block(out: &mut Writer, text: &str, indent: usize) {
    out.text.push_str(if text.ends_with('\n') { "|" } else { "|-" });
    let text = text.strip_suffix('\n').unwrap_or(text);
    let line_start = "\n".to_owned() + &" ".repeat(indent);
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
        out.text.push_str(if start == end { "\n" } else { &line_start });
        out.text.push_str(&text[start..end]);
        start = end + 1;
    }
}

fn flow(out: &mut Writer, node: &Node) {
    match &node.value {
        Value::Scalar(scalar) if scalar.kind == Kind::String => string(out, &scalar.text),
        Value::Scalar(scalar) if out.keeps_spelling => out.text.push_str(&scalar.text),
        Value::Scalar(scalar) => out.text.push_str(&scalar.canonical()),
        Value::List(items) => {
            out.text.push('[');
            for (index, item) in items.iter().enumerate() {
                out.text.push_str(if index > 0 { ", " } else { "" });
                flow(out, item);
            }
            out.text.push(']');
        }
        Value::Map(map) => {
            out.text.push('{');
            for (index, entry) in map.entries.iter().enumerate() {
                out.text.push_str(if index > 0 { ", " } else { "" });
                string(out, &entry.key);
                out.text.push_str(": ");
                flow(out, &entry.value);
            }
            out.text.push('}');
        }
    }
}

fn pad(out: &mut Writer, mut width: usize) {
    const SPACES: &str = "                                ";
    while width > 0 {
        let step = width.min(SPACES.len());
        out.text.push_str(&SPACES[..step]);
        width -= step;
    }
}

fn string(out: &mut Writer, text: &str) {
    if is_safe_unquoted(text) {
        return out.text.push_str(text);
    }
    out.text.push('"');
    for character in text.chars() {
        match character {
            '"' => out.text.push_str("\\\""),
            '\\' => out.text.push_str("\\\\"),
            '\n' => out.text.push_str("\\n"),
            '\t' => out.text.push_str("\\t"),
            _ if needs_escape(character) => {
                let _ = write!(out.text, "\\u{:04x}", u32::from(character));
            }
            _ => out.text.push(character),
        }
    }
    out.text.push('"');
}

/// Returns whether this is a control character, or one that YAML 1.1 takes for a line break or refuses.
fn needs_escape(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// These bytes may stand in unquoted text. This is a table because most bytes of the output are looked up here.
const IS_SAFE: [bool; 256] = {
    let mut is_safe = [false; 256];
    let mut byte = 0u8;
    while byte.is_ascii() {
        is_safe[byte as usize] = byte.is_ascii_alphanumeric()
            || matches!(byte, b'-' | b'_' | b'.' | b'/' | b':' | b'@' | b'=' | b'+');
        byte += 1;
    }
    is_safe
};

pub(super) fn is_safe_unquoted(text: &str) -> bool {
    let bytes = text.as_bytes();
    let (Some(&first), Some(&last)) = (bytes.first(), bytes.last()) else { return false };
    // A space is safe too, unless it makes a key of what stands before it.
    let is_safe =
        |(at, byte): (usize, &u8)| IS_SAFE[usize::from(*byte)] || *byte == b' ' && bytes[at - 1] != b':';
    if !(first.is_ascii_alphanumeric() || first == b'/')
        || matches!(last, b' ' | b':')
        || !bytes.iter().enumerate().all(is_safe)
    {
        return false;
    }
    if first.is_ascii_digit() {
        return !could_be_number_or_date(text);
    }
    // Some readers take these words in any mix of cases.
    let words = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    text.len() > 5 || !words.iter().any(|word| text.eq_ignore_ascii_case(word))
}

fn could_be_number_or_date(text: &str) -> bool {
    let bytes = text.as_bytes();
    let dots = bytes.iter().filter(|byte| **byte == b'.').count();
    if dots > 1 && bytes.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.') {
        return false;
    }
    let is_numeric = bytes
        .iter()
        .all(|byte| byte.is_ascii_digit() || matches!(byte, b'_' | b':' | b'.' | b'+' | b'-' | b'e' | b'E'));
    let has_radix = matches!(bytes, [b'0', b'x' | b'X' | b'o' | b'O' | b'b' | b'B', ..]);
    let is_date = bytes.get(4) == Some(&b'-') && bytes[..4].iter().all(u8::is_ascii_digit);
    is_numeric || has_radix || is_date || classify(text) != Kind::String
}

/// Trailing blanks are left to quotes: editors and hooks strip them from a block.
fn fits_literal_block(text: &str) -> bool {
    // These two take no short cut, so that they compile to vector instructions.
    let has_trailing_blank = || {
        let pairs = text.as_bytes().iter().zip(&text.as_bytes()[1..]);
        pairs.fold(false, |any, (byte, next)| any | ((*byte == b' ') | (*byte == b'\t')) & (*next == b'\n'))
    };
    let is_plain = || text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~' | b'\n' | b'\t'));
    memchr::memchr(b'\n', text.as_bytes()).is_some()
        && !text.starts_with([' ', '\t', '\n'])
        && !text.ends_with("\n\n")
        && !text.ends_with([' ', '\t'])
        && !has_trailing_blank()
        && (is_plain() || !text.chars().any(|c| needs_escape(c) && c != '\n' && c != '\t'))
}
