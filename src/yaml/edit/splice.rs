//! This module proposes the bytes to change for an edit, in the style of those around them.

use std::ops::Range;

use super::draft::{Draft, is_alias, own_entry};
use crate::yaml::emit::is_safe_unquoted;
use crate::yaml::{Entry, Node, inline};

/// A `Splice` replaces one range of a file's bytes.
pub struct Splice {
    range: Range<usize>,
    text: String,
}

fn replace(range: Range<usize>, text: impl Into<String>) -> Vec<Splice> {
    vec![Splice { range, text: text.into() }]
}

fn insert(at: usize, text: String) -> Vec<Splice> {
    replace(at..at, text)
}

pub fn apply(text: &str, mut splices: Vec<Splice>) -> String {
    splices.sort_by_key(|splice| splice.range.start);
    let mut edited = String::new();
    let mut done = 0;
    for Splice { range, text: replacement } in splices {
        edited.push_str(&text[done..range.start.max(done)]);
        edited.push_str(&replacement);
        done = range.end.max(done);
    }
    edited + &text[done..]
}

/// A `Style` says how a file is written.
struct Style {
    line_break: &'static str,
    indent: usize,
    is_json: bool,
}

impl Style {
    fn of(draft: Draft<'_>, root: &Node) -> Self {
        let nested = root.entries().iter().find(|entry| draft.is_block_map(&entry.value) && !is_alias(entry));
        let step =
            |entry: &Entry| draft.indent(entry.value.span).saturating_sub(draft.indent(entry.key_span));
        Self {
            line_break: if draft.0.contains("\r\n") { "\r\n" } else { "\n" },
            indent: nested.map_or(2, |entry| step(entry).max(1)),
            is_json: draft.is_flow_map(root)
                && root.entries().first().is_some_and(|entry| draft.text(entry.key_span).starts_with('"')),
        }
    }

    fn scalar(&self, text: &str) -> String {
        if self.is_json { double_quoted(text) } else { inline(&text.into()) }
    }

    /// Writes an entry as `a: {b: text}`.
    fn flow_entry(&self, path: &[&str], text: &str) -> String {
        let mut keys = path.iter().rev().map(|key| self.scalar(key));
        let innermost = format!("{}: {}", keys.next().unwrap_or_default(), self.scalar(text));
        keys.fold(innermost, |inner, key| format!("{key}: {{{inner}}}"))
    }

    /// Writes one line for each key, without a break after the last.
    fn block_entry(&self, path: &[&str], text: &str, indent: usize) -> String {
        let lines = path
            .iter()
            .enumerate()
            .map(|(depth, key)| format!("{}{}:", " ".repeat(indent + depth * self.indent), self.scalar(key)));
        format!("{} {}", lines.collect::<Vec<_>>().join(self.line_break), self.scalar(text))
    }
}

fn double_quoted(text: &str) -> String {
    let written = inline(&text.into());
    if written.starts_with('"') { written } else { format!("\"{written}\"") }
}

/// Returns the ways to set the text at `path`, the best first.
pub fn to_set(draft: Draft<'_>, root: &Node, path: &[&str], text: &str) -> Vec<Vec<Splice>> {
    let style = Style::of(draft, root);
    if root.is_null() {
        let separator = if draft.0.is_empty() || draft.0.ends_with('\n') { "" } else { style.line_break };
        let entry = style.block_entry(path, text, 0);
        return vec![insert(draft.0.len(), format!("{separator}{entry}{}", style.line_break))];
    }
    let mut map = root;
    for (depth, key) in path.iter().enumerate() {
        let rest = &path[depth + 1..];
        match own_entry(map, key) {
            None if draft.is_flow_map(map) => {
                return add_flow_entry(draft, &style, map, &path[depth..], text);
            }
            None if draft.is_block_map(map) => {
                return add_block_entry(draft, &style, map, &path[depth..], text);
            }
            None => break,
            Some(entry) if rest.is_empty() => return change_scalar(draft, &style, entry, text),
            Some(entry) if entry.value.is_null() => return fill_null(draft, &style, map, entry, rest, text),
            Some(entry) if is_alias(entry) || entry.value.as_map().is_none() => break,
            Some(entry) => map = &entry.value,
        }
    }
    Vec::new()
}

/// Returns the way to replace the whole value of an entry that is there.
pub fn to_replace(draft: Draft<'_>, root: &Node, path: &[&str], value: &Node) -> Vec<Vec<Splice>> {
    let entry = path.split_last().and_then(|(key, parents)| own_entry(root.get_path(parents)?, key));
    let Some(entry) = entry else { return Vec::new() };
    vec![replace(draft.after_colon(entry)..draft.entry_range(entry).end, format!(" {}", inline(value)))]
}

fn change_scalar(draft: Draft<'_>, style: &Style, entry: &Entry, text: &str) -> Vec<Vec<Splice>> {
    if entry.value.is_blank() {
        return vec![insert(draft.after_colon(entry), format!(" {}", style.scalar(text)))];
    }
    let range = draft.value_range(entry);
    // Where a number stands unquoted already, as in `kubernetesVersion: 1.30`, its successor may too.
    let stays_plain = entry.value.as_string().is_none() && !entry.value.is_null() && !is_alias(entry)
        || is_safe_unquoted(text);
    let preferred = match draft.0[range.start..range.end.max(range.start)].chars().next() {
        Some('"') => double_quoted(text),
        Some('\'') => format!("'{}'", text.replace('\'', "''")),
        _ if stays_plain && !style.is_json => text.to_owned(),
        _ => style.scalar(text),
    };
    vec![replace(range.clone(), preferred), replace(range, double_quoted(text))]
}

fn fill_null(
    draft: Draft<'_>,
    style: &Style,
    parent: &Node,
    entry: &Entry,
    path: &[&str],
    text: &str,
) -> Vec<Vec<Splice>> {
    let flow = format!("{{{}}}", style.flow_entry(path, text));
    if !entry.value.is_blank() {
        return vec![replace(draft.value_range(entry), flow)];
    }
    let mut proposals = Vec::new();
    if draft.is_block_map(parent) {
        let block = style.block_entry(path, text, draft.indent(entry.key_span) + style.indent);
        proposals.push(insert(draft.line_of(entry.key_span).end, format!("{}{block}", style.line_break)));
    }
    proposals.push(insert(draft.after_colon(entry), format!(" {flow}")));
    proposals
}

fn add_flow_entry(
    draft: Draft<'_>,
    style: &Style,
    map: &Node,
    path: &[&str],
    text: &str,
) -> Vec<Vec<Splice>> {
    let written = draft.text(map.span);
    let inside = written.strip_suffix('}').unwrap_or(written).trim_end();
    // If the last entry starts a line, so does the new one.
    let gap = match map.entries().last().map(|last| draft.before(last.key_span)) {
        Some(indentation) if indentation.trim().is_empty() => format!("{}{indentation}", style.line_break),
        _ => " ".to_owned(),
    };
    let separator = match inside.chars().last() {
        Some('{') => String::new(),
        Some(',') => gap,
        _ => format!(",{gap}"),
    };
    let entry = style.flow_entry(path, text);
    let start = draft.range(map.span).start;
    vec![insert(start + inside.len(), format!("{separator}{entry}")), insert(start + 1, format!("{entry}, "))]
}

fn add_block_entry(
    draft: Draft<'_>,
    style: &Style,
    map: &Node,
    path: &[&str],
    text: &str,
) -> Vec<Vec<Splice>> {
    let block = style.block_entry(path, text, draft.indent(map.span));
    let start = draft.range(map.span).start;
    // A block map's span runs up to the next token, past comments that belong to that.
    let mut last_line = draft.line_at(start + draft.text(map.span).trim_end().len());
    while last_line.start > start && draft.0[last_line.clone()].trim_start().starts_with('#') {
        last_line = draft.line_at(draft.0[..last_line.start].trim_end().len());
    }
    vec![
        insert(last_line.end, format!("{}{block}", style.line_break)),
        insert(draft.line_at(start).start, format!("{block}{}", style.line_break)),
    ]
}

/// Returns the ways to remove the entry at `path`, and with `takes_parent` the entry that holds it.
pub fn to_remove(draft: Draft<'_>, root: &Node, path: &[&str], takes_parent: bool) -> Vec<Vec<Splice>> {
    let Some((map, entry)) = locate(root, path) else { return Vec::new() };
    let inner = draft.entry_range(entry);
    let parent = if takes_parent { locate(root, &path[..path.len() - 1]) } else { None };
    let Some((outer, parent)) = parent else { return cut(draft, map, inner) };
    if draft.is_flow_map(map) {
        return cut(draft, outer, draft.entry_range(parent));
    }
    let key = draft.range(parent.key_span).start..draft.after_colon(parent);
    let has_comment = draft.0.get(key.end..inner.start).is_some_and(|between| between.contains('#'));
    if has_comment {
        vec![cut_line(draft, key).into_iter().chain(cut_line(draft, inner)).collect()]
    } else {
        vec![cut_line(draft, key.start..inner.end)]
    }
}

/// Returns the entry at `path` and its map, unless an alias or `<<` is on the way.
fn locate<'a>(root: &'a Node, path: &[&str]) -> Option<(&'a Node, &'a Entry)> {
    let (key, parents) = path.split_last()?;
    let mut map = root;
    for parent in parents {
        map = &own_entry(map, parent).filter(|entry| !is_alias(entry))?.value;
    }
    Some((map, own_entry(map, key)?))
}

/// In a flow map, an entry goes with the comma before it if that is no comment's, or else with the next.
fn cut(draft: Draft<'_>, map: &Node, entry: Range<usize>) -> Vec<Vec<Splice>> {
    if !draft.is_flow_map(map) {
        return vec![cut_line(draft, entry)];
    }
    let text = draft.0;
    let with_previous = text[..entry.start].trim_end().strip_suffix(',').map(|kept| kept.len()..entry.end);
    let rest = text[entry.end..].trim_start().strip_prefix(',');
    let with_next = rest.map(|rest| entry.start..text.len() - rest.trim_start_matches(' ').len());
    [with_previous, with_next, Some(entry)].into_iter().flatten().map(|range| replace(range, "")).collect()
}

/// Removes an entry's lines. A comment beside the entry stays.
fn cut_line(draft: Draft<'_>, entry: Range<usize>) -> Vec<Splice> {
    let text = draft.0;
    let rest_of_line = text[entry.end..].lines().next().unwrap_or("");
    if !rest_of_line.trim().is_empty() {
        return replace(entry.start..entry.end + rest_of_line.len() - rest_of_line.trim_start().len(), "");
    }
    let start = draft.line_at(entry.start).start;
    let end = entry.end + rest_of_line.len();
    match text[end..].find('\n') {
        Some(at) => replace(start..end + at + 1, ""),
        // A file without a final line break stays so.
        None => replace(
            text[..start].strip_suffix('\n').map_or(start, |above| above.trim_end_matches('\r').len())..end,
            "",
        ),
    }
}
