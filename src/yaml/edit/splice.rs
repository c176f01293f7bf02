//! Proposes the bytes to change for an edit, in the style of those around them.

use std::ops::Range;

use crate::diagnostic::{Source, Span};
use crate::yaml::emit::is_safe_unquoted;
use crate::yaml::{Entry, Node, inline};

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
    let (mut edited, mut done) = (String::new(), 0);
    for Splice { range, text: replacement } in splices {
        edited.push_str(&text[done..range.start.max(done)]);
        edited.push_str(&replacement);
        done = range.end.max(done);
    }
    edited + &text[done..]
}

/// How a file is written.
struct Style {
    line_break: &'static str,
    indent: usize,
    is_json: bool,
}

impl Style {
    fn of(source: &Source, root: &Node) -> Self {
        let nested = root.entries().iter().find(|entry| is_block_map(&entry.value) && !is_alias(entry));
        Self {
            line_break: if source.text.contains("\r\n") { "\r\n" } else { "\n" },
            indent: nested
                .map_or(2, |entry| entry.value.span.column().saturating_sub(entry.key_span.column()).max(1)),
            is_json: is_flow_map(root)
                && root.entries().first().is_some_and(|entry| entry.key_span.text().starts_with('"')),
        }
    }

    fn scalar(&self, text: &str) -> String {
        if self.is_json { double_quoted(text) } else { inline(&text.into()) }
    }

    /// `a: {b: text}`.
    fn flow_entry(&self, path: &[&str], text: &str) -> String {
        let mut keys = path.iter().rev().map(|key| self.scalar(key));
        let innermost = format!("{}: {}", keys.next().unwrap_or_default(), self.scalar(text));
        keys.fold(innermost, |inner, key| format!("{key}: {{{inner}}}"))
    }

    /// One line for each key, without a break after the last.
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

fn is_flow_map(node: &Node) -> bool {
    node.as_map().is_some() && node.span.text().starts_with('{')
}

fn is_block_map(node: &Node) -> bool {
    node.as_map().is_some() && !is_flow_map(node)
}

/// An alias has the place of its anchor, which comes before it.
fn is_alias(entry: &Entry) -> bool {
    !entry.value.is_blank() && entry.value.span.range().start < entry.key_span.range().end
}

/// One that is written in this map, and not brought in by `<<`.
fn own_entry<'a>(map: &'a Node, key: &str) -> Option<&'a Entry> {
    map.as_map()?.entry(key).filter(|entry| map.span.range().contains(&entry.key_span.range().start))
}

fn after_colon(entry: &Entry) -> usize {
    let (text, end) = (&entry.key_span.source().text, entry.key_span.range().end);
    text[end..].find(':').map_or(end, |at| end + at + 1)
}

/// A block collection's span runs up to the next token, past comments that belong to that.
fn end_of(node: &Node) -> usize {
    let last = node.as_list().and_then(<[Node]>::last).or(node.entries().last().map(|entry| &entry.value));
    match last.filter(|_| !node.span.text().starts_with(['{', '['])) {
        Some(last) => end_of(last),
        None => node.span.range().start + node.span.text().trim_end().len(),
    }
}

/// The bytes of a value or an alias.
fn value_range(entry: &Entry) -> Range<usize> {
    if !is_alias(entry) {
        let range = entry.value.span.range();
        return if entry.value.as_scalar().is_some() { range } else { range.start..end_of(&entry.value) };
    }
    let (text, colon) = (&entry.key_span.source().text, after_colon(entry));
    let start = text[colon..].find('*').map_or(colon, |at| colon + at);
    start
        ..text[start..]
            .find(|c: char| c.is_whitespace() || ",}]".contains(c))
            .map_or(text.len(), |at| start + at)
}

/// Ways to make the edit, the best first.
pub fn to_set(source: &'static Source, root: &Node, path: &[&str], text: &str) -> Vec<Vec<Splice>> {
    let style = Style::of(source, root);
    if root.is_null() {
        let separator =
            if source.text.is_empty() || source.text.ends_with('\n') { "" } else { style.line_break };
        return vec![insert(
            source.text.len(),
            format!("{separator}{}{}", style.block_entry(path, text, 0), style.line_break),
        )];
    }
    let mut map = root;
    for (depth, key) in path.iter().enumerate() {
        let rest = &path[depth + 1..];
        match own_entry(map, key) {
            None => return add_entry(&style, map, &path[depth..], text),
            Some(entry) if rest.is_empty() => return change_scalar(&style, entry, text),
            Some(entry) if entry.value.is_null() => return fill_null(&style, map, entry, rest, text),
            Some(entry) if is_alias(entry) || entry.value.as_map().is_none() => break,
            Some(entry) => map = &entry.value,
        }
    }
    Vec::new()
}

/// For an entry that is there.
pub fn to_replace(root: &Node, path: &[&str], value: &Node) -> Vec<Vec<Splice>> {
    let entry = path.split_last().and_then(|(key, parents)| own_entry(root.get_path(parents)?, key));
    let whole = |entry: &Entry| after_colon(entry)..value_range(entry).end.max(after_colon(entry));
    Vec::from_iter(entry.map(|entry| replace(whole(entry), format!(" {}", inline(value)))))
}

fn change_scalar(style: &Style, entry: &Entry, text: &str) -> Vec<Vec<Splice>> {
    if entry.value.is_blank() {
        return vec![insert(after_colon(entry), format!(" {}", style.scalar(text)))];
    }
    let range = value_range(entry);
    // Where a number stands unquoted already, as in `kubernetesVersion: 1.30`, its successor may too.
    let stays_plain = entry.value.as_string().is_none() && !entry.value.is_null() && !is_alias(entry)
        || is_safe_unquoted(text);
    let preferred = match entry.key_span.source().text[range.clone()].chars().next() {
        Some('"') => double_quoted(text),
        Some('\'') => format!("'{}'", text.replace('\'', "''")),
        _ if stays_plain && !style.is_json => text.to_owned(),
        _ => style.scalar(text),
    };
    vec![replace(range.clone(), preferred), replace(range, double_quoted(text))]
}

fn fill_null(style: &Style, parent: &Node, entry: &Entry, path: &[&str], text: &str) -> Vec<Vec<Splice>> {
    let flow = format!("{{{}}}", style.flow_entry(path, text));
    if !entry.value.is_blank() {
        return vec![replace(value_range(entry), flow)];
    }
    let block = style.block_entry(path, text, entry.key_span.column() - 1 + style.indent);
    let below = insert(entry.key_span.whole_line().range().end, format!("{}{block}", style.line_break));
    is_block_map(parent)
        .then_some(below)
        .into_iter()
        .chain([insert(after_colon(entry), format!(" {flow}"))])
        .collect()
}

fn add_entry(style: &Style, map: &Node, path: &[&str], text: &str) -> Vec<Vec<Splice>> {
    let (source, range) = (map.span.source(), map.span.range());
    if is_flow_map(map) {
        let inside = map.span.text().strip_suffix('}').unwrap_or(map.span.text()).trim_end();
        let starts_line = |entry: &&Entry| {
            entry.key_span.whole_line().text().trim_start().starts_with(entry.key_span.text())
        };
        let gap = map.entries().last().filter(starts_line).map_or(" ".to_owned(), |last| {
            let line = last.key_span.whole_line().text();
            format!("{}{}", style.line_break, &line[..line.len() - line.trim_start().len()])
        });
        let separator = match inside.chars().last() {
            Some('{') => String::new(),
            Some(',') => gap,
            _ => format!(",{gap}"),
        };
        let entry = style.flow_entry(path, text);
        return vec![
            insert(range.start + inside.len(), format!("{separator}{entry}")),
            insert(range.start + 1, format!("{entry}, ")),
        ];
    }
    if map.as_map().is_none() {
        return Vec::new();
    }
    let block = style.block_entry(path, text, map.span.column() - 1);
    // A block map's span runs up to the next token, past comments that belong to that.
    let mut end = range.start + map.span.text().trim_end().len();
    while let Some(line) =
        Some(source.span(end..end).whole_line()).filter(|line| line.text().trim_start().starts_with('#'))
    {
        end = source.text[..line.range().start].trim_end().len();
        if end <= range.start {
            break;
        }
    }
    let last_line = source.span(end..end).whole_line();
    vec![
        insert(last_line.range().end, format!("{}{block}", style.line_break)),
        insert(map.span.whole_line().range().start, format!("{block}{}", style.line_break)),
    ]
}

pub fn to_remove(
    source: &'static Source,
    root: &Node,
    path: &[&str],
    takes_parent: bool,
) -> Vec<Vec<Splice>> {
    let locate = |path: &[&str]| {
        let (key, parents) = path.split_last()?;
        let map = parents.iter().try_fold(root, |map, key| {
            own_entry(map, key).filter(|entry| !is_alias(entry)).map(|entry| &entry.value)
        })?;
        Some((map, own_entry(map, key)?))
    };
    let Some((map, entry)) = locate(path) else { return Vec::new() };
    let written = |entry: &Entry| {
        source.span(entry.key_span.range().start..value_range(entry).end.max(after_colon(entry)))
    };
    match locate(&path[..path.len() - 1]).filter(|_| takes_parent) {
        None => cut(map, written(entry)),
        Some((outer, parent)) if is_flow_map(map) => cut(outer, written(parent)),
        Some((_, parent)) => {
            let (key, inner) =
                (source.span(parent.key_span.range().start..after_colon(parent)), written(entry));
            match source.span(key.range().end..inner.range().start).text().contains('#') {
                true => vec![cut_line(key).into_iter().chain(cut_line(inner)).collect()],
                false => vec![cut_line(source.span(key.range().start..inner.range().end))],
            }
        }
    }
}

/// In a flow map, with the comma before it if that is no comment's, or else with the one after it.
fn cut(map: &Node, entry: Span) -> Vec<Vec<Splice>> {
    if !is_flow_map(map) {
        return vec![cut_line(entry)];
    }
    let (text, range) = (&entry.source().text, entry.range());
    let with_previous = text[..range.start].trim_end().strip_suffix(',').map(|kept| kept.len()..range.end);
    let rest = text[range.end..].trim_start().strip_prefix(',');
    let with_next = rest.map(|rest| range.start..text.len() - rest.trim_start_matches(' ').len());
    [with_previous, with_next, Some(range)].into_iter().flatten().map(|range| replace(range, "")).collect()
}

/// A comment beside the entry stays.
fn cut_line(entry: Span) -> Vec<Splice> {
    let (text, range) = (&entry.source().text, entry.range());
    let after = &text[range.end..];
    let rest_of_line = after.lines().next().unwrap_or("");
    if !rest_of_line.trim().is_empty() {
        return replace(range.start..range.end + rest_of_line.len() - rest_of_line.trim_start().len(), "");
    }
    let (start, end) = (entry.whole_line().range().start, range.end + rest_of_line.len());
    match text[end..].find('\n') {
        Some(at) => replace(start..end + at + 1, ""),
        // A file without a final line break stays so.
        None => replace(
            text[..start].strip_suffix('\n').map_or(start, |above| above.trim_end_matches('\r').len())..end,
            "",
        ),
    }
}
