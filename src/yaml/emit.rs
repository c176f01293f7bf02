//! This module writes YAML that every 1.1 and 1.2 reader takes for the same data.

use std::fmt::Write;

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
fn block(out: &mut Writer, node: &Node, indent: usize) {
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
    let Some(text) = node.as_string().filter(|text| fits_literal_block(text)) else {
        flow(out, node);
        return out.text.push('\n');
    };
    out.text.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
    let text = text.strip_suffix('\n').unwrap_or(text);
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
        let line = &text[start..end];
        start = end + 1;
        pad(out, if line.is_empty() { 0 } else { indent });
        out.text.push_str(line);
        out.text.push('\n');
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

const UNSAFE: u8 = 1;
const SPACE: u8 = 2;
/// This is a table because every byte of the output is looked up here.
const BYTE_CLASSES: [u8; 256] = {
    let mut classes = [UNSAFE; 256];
    let mut byte = 0u8;
    while byte.is_ascii() {
        if byte.is_ascii_alphanumeric()
            || matches!(byte, b'-' | b'_' | b'.' | b'/' | b':' | b'@' | b'=' | b'+')
        {
            classes[byte as usize] = 0;
        }
        byte += 1;
    }
    classes[b' ' as usize] = SPACE;
    classes
};

pub(super) fn is_safe_unquoted(text: &str) -> bool {
    let bytes = text.as_bytes();
    let (Some(&first), Some(&last)) = (bytes.first(), bytes.last()) else { return false };
    let classes = bytes.iter().fold(0, |classes, byte| classes | BYTE_CLASSES[usize::from(*byte)]);
    if !(first.is_ascii_alphanumeric() || first == b'/')
        || matches!(last, b' ' | b':')
        || classes & UNSAFE != 0
        || classes & SPACE != 0 && text.contains(": ")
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
    let is_version =
        bytes.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.') && text.matches('.').count() > 1;
    let is_numeric = bytes.iter().all(|byte| byte.is_ascii_digit() || b"_:.+-eE".contains(byte));
    let has_radix = matches!(bytes, [b'0', b'x' | b'X' | b'o' | b'O' | b'b' | b'B', ..]);
    let is_date = bytes.get(4) == Some(&b'-') && bytes[..4].iter().all(u8::is_ascii_digit);
    !is_version && (is_numeric || has_radix || is_date || classify(text) != Kind::String)
}

/// Trailing blanks are left to quotes: editors and hooks strip them from a block.
fn fits_literal_block(text: &str) -> bool {
    // This takes no short cut, so that it compiles to vector instructions.
    let is_plain = || text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~' | b'\n' | b'\t'));
    memchr::memchr(b'\n', text.as_bytes()).is_some()
        && !text.starts_with([' ', '\t', '\n'])
        && !text.ends_with("\n\n")
        && !text.ends_with([' ', '\t'])
        && !text.contains(" \n")
        && !text.contains("\t\n")
        && (is_plain() || !text.chars().any(|c| needs_escape(c) && c != '\n' && c != '\t'))
}
