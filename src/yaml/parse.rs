//! This module builds the tree from parser events. It handles anchors, `<<`, tags, duplicate keys and limits.

use std::collections::{HashMap, HashSet};

use granit_parser::{Event, Parser, ScalarStyle, Tag};

use super::node::SCAN_LIMIT;
use super::syntax::{MAX_DEPTH, too_deep};
use super::{Entry, FileText, Kind, Map, Node, Scalar, Text, combine_documents, syntax};
use crate::diagnostic::{Cause, Code, Diagnostic, Result, Source, Span};

const MAX_NODES: usize = 500_000;
const MAX_EXPANDED_BYTES: usize = 32 << 20;

/// An input is the text to parse, with the source that its places will point into.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    source: &'static Source,
    text: &'a str,
    /// If this is set, a syntax error keeps the text after all, so that it can quote its line.
    quotes_errors: bool,
}

impl<'a> Input<'a> {
    /// Takes text that is thrown away after parsing, such as Helm's output. It is kept only if a
    /// syntax error has to quote it.
    pub fn transient(path: &str, text: &'a str) -> Self {
        Self { source: Source::without_text(path), text, quotes_errors: true }
    }

    /// Takes another version of this file, whose errors no one is shown. Nothing of it is kept.
    pub(super) fn draft<'d>(&self, text: &'d str) -> Input<'d> {
        Input { source: Source::without_text(&self.source.path), text, quotes_errors: false }
    }

    pub(super) fn text(&self) -> &'a str {
        self.text
    }

    /// Returns `place` in a form that an error can quote.
    pub(super) fn quotable(&self, place: Span) -> Span {
        if self.quotes_errors {
            Source::keep(&self.source.path, self.text).span(place.range())
        } else {
            place
        }
    }
}

impl From<&'static Source> for Input<'static> {
    fn from(source: &'static Source) -> Self {
        Self { source, text: &source.text, quotes_errors: false }
    }
}

impl<'a> From<&'a FileText> for Input<'a> {
    fn from(file: &'a FileText) -> Self {
        Self { source: file.source, text: file.as_str(), quotes_errors: false }
    }
}

/// Parses a file that holds one document. An empty file gives a blank node.
pub fn parse<'a>(input: impl Into<Input<'a>>) -> Result<Node> {
    let input = input.into();
    let mut documents = parse_documents(input)?.into_iter();
    let first = documents.next().unwrap_or_else(|| blank(input.source.span(0..0)));
    match documents.next() {
        None => Ok(first),
        Some(second) => Err(Diagnostic::new(Code::Syntax, "a second YAML document starts here")
            .at(input.quotable(second.span))
            .help("this file holds one document: remove the `---` above, or move the rest to its own file")),
    }
}

/// Parses the documents of a values file. An empty file gives one blank node.
pub fn parse_values<'a>(input: impl Into<Input<'a>>) -> Result<Vec<Node>> {
    values_documents(input.into(), false)
}

/// Parses the documents of a values file as `parse_values` does, but forgives what Helm forgives, such as a
/// repeated key.
pub fn parse_values_as_helm<'a>(input: impl Into<Input<'a>>) -> Result<Vec<Node>> {
    values_documents(input.into(), true)
}

fn values_documents(input: Input<'_>, is_lenient: bool) -> Result<Vec<Node>> {
    let documents = documents(input, is_lenient)?;
    if documents.is_empty() {
        return Ok(vec![blank(input.source.span(0..0))]);
    }
    // Helm splits a file at `---` alone, and silently drops what follows `...` in each part.
    for pair in documents.windows(2) {
        let between = input.text.get(pair[0].span.range().start..pair[1].span.range().start).unwrap_or("");
        let marker = between.lines().rev().find(|line| line.starts_with("---") || line.starts_with("..."));
        if marker.is_some_and(|line| line.starts_with("...")) {
            return Err(Diagnostic::new(
                Code::Syntax,
                "Helm would ignore this document, which follows `...`",
            )
            .at(input.quotable(pair[1].span))
            .help("start it with a line `---`"));
        }
    }
    Ok(documents)
}

/// Parses every document that is not empty.
pub fn parse_documents<'a>(input: impl Into<Input<'a>>) -> Result<Vec<Node>> {
    documents(input.into(), false)
}

/// Parses manifests as Argo CD and kubectl do, for which the last of two equal keys wins.
pub fn parse_manifests<'a>(input: impl Into<Input<'a>>) -> Result<Vec<Node>> {
    documents(input.into(), true)
}

/// Parses a chart's own file, which is not the user's to mend. As in Helm, the last of two equal keys wins.
pub fn parse_as_helm<'a>(input: impl Into<Input<'a>>) -> Result<Node> {
    let mut maps = documents(input.into(), true)?;
    maps.retain(|document| document.as_map().is_some());
    Ok(combine_documents(&maps).at(Span::GENERATED))
}

fn documents(input: Input<'_>, is_lenient: bool) -> Result<Vec<Node>> {
    match build(input, is_lenient) {
        // The error must be able to quote its line.
        Err(_) if input.quotes_errors => {
            build(Source::keep(&input.source.path, input.text).into(), is_lenient)
        }
        result => result,
    }
}

fn build(Input { source, text, .. }: Input<'_>, is_lenient: bool) -> Result<Vec<Node>> {
    if let Some(conflict) = syntax::conflict_marker(source, text) {
        return Err(conflict);
    }
    let mut builder = Builder { is_lenient, ..Builder::default() };
    // Helm 4 reads a file as if it ended with a line break, which a block scalar there then keeps.
    let completed = (!text.ends_with('\n')).then(|| format!("{text}\n"));
    for next in Parser::new_from_str(completed.as_deref().unwrap_or(text)) {
        let (event, span) = next.map_err(|error| syntax::explain(source, &error))?;
        let mut range = span.byte_range().unwrap_or(0..0);
        // A key's place takes in its tag, since `!!str` does for a key what quotes do.
        if matches!(&event, Event::Scalar { tag: Some(tag), .. } if tag.core_suffix() == Some("str"))
            && builder.expects_key()
            && let Some(start) = span.tag_start.and_then(|marker| marker.byte_offset())
        {
            range.start = start;
        }
        builder.accept(event, source.span(range))?;
    }
    Ok(builder.documents)
}

fn blank(span: Span) -> Node {
    Node::from(Scalar { text: "".into(), kind: Kind::Blank }).at(span)
}

/// A `Weight` is what a node amounts to with its aliases expanded.
#[derive(Clone, Copy, Default)]
struct Weight {
    nodes: usize,
    bytes: usize,
}

struct Anchored {
    node: Node,
    weight: Weight,
    height: usize,
}

struct OpenCollection {
    is_map: bool,
    span: Span,
    anchor: usize,
    weight_before: Weight,
    height: usize,
    /// Its children start at this position in `Builder::children`.
    first_child: usize,
}

#[derive(Default)]
struct Builder {
    open: Vec<OpenCollection>,
    /// These are the finished children of all open collections. A map's are its keys and values in turn.
    children: Vec<Node>,
    anchors: HashMap<usize, Anchored>,
    total: Weight,
    documents: Vec<Node>,
    is_lenient: bool,
}

impl Builder {
    fn expects_key(&self) -> bool {
        self.open
            .last()
            .is_some_and(|open| open.is_map && (self.children.len() - open.first_child).is_multiple_of(2))
    }

    fn accept(&mut self, event: Event<'_>, span: Span) -> Result<()> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let weight = Weight { nodes: 1, bytes: value.len() };
                self.charge(weight, span)?;
                let node = match scalar(&value, style, tag.as_deref(), span) {
                    Err(_) if self.is_lenient => Node::from(&*value).at(span),
                    read => read?,
                };
                self.finish(Anchored { node, weight, height: 0 }, anchor_id, span)
            }
            Event::Alias { anchor_id, .. } => {
                let Some(Anchored { node, weight, height }) = self.anchors.get(&anchor_id) else {
                    return Err(Diagnostic::new(
                        Code::Syntax,
                        "this alias refers to the value that holds it",
                    )
                    .at(span)
                    .help("move the anchor to a value that ends before the alias"));
                };
                let copy = Anchored { node: node.clone(), weight: *weight, height: *height };
                self.charge(copy.weight, span)?;
                self.finish(copy, 0, span)
            }
            Event::SequenceStart { anchor_id, tag, .. } => self.start(false, anchor_id, tag.as_deref(), span),
            Event::MappingStart { anchor_id, tag, .. } => self.start(true, anchor_id, tag.as_deref(), span),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(span),
            _ => Ok(()),
        }
    }

    fn charge(&mut self, weight: Weight, span: Span) -> Result<()> {
        self.total.nodes += weight.nodes;
        // Indentation counts too: it is what deep data costs when it is written out.
        self.total.bytes += weight.bytes + 2 * weight.nodes * self.open.len();
        if self.total.nodes <= MAX_NODES && self.total.bytes <= MAX_EXPANDED_BYTES {
            return Ok(());
        }
        let limits = format!("{MAX_NODES} values or {} MiB", MAX_EXPANDED_BYTES >> 20);
        Err(Diagnostic::new(Code::Limit, format!("with its aliases expanded, this file exceeds {limits}"))
            .at(span)
            .help("use fewer nested aliases, or split the file"))
    }

    fn start(&mut self, is_map: bool, anchor: usize, tag: Option<&Tag>, span: Span) -> Result<()> {
        if let Some(tag) = tag.filter(|tag| !matches!(tag.core_suffix(), Some("map" | "seq"))) {
            return Err(unsupported_tag(tag, span));
        }
        if self.open.len() >= MAX_DEPTH {
            return Err(too_deep(span));
        }
        self.open.push(OpenCollection {
            is_map,
            span,
            anchor,
            weight_before: self.total,
            height: 0,
            first_child: self.children.len(),
        });
        self.charge(Weight { nodes: 1, bytes: 0 }, span)
    }

    fn end(&mut self, end: Span) -> Result<()> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        let span = end.source().span(open.span.range().start..end.range().end);
        let children = self.children.drain(open.first_child..);
        let node: Node =
            if open.is_map { build_map(children, self.is_lenient)?.into() } else { children.collect() };
        let weight = Weight {
            nodes: self.total.nodes - open.weight_before.nodes,
            bytes: self.total.bytes - open.weight_before.bytes,
        };
        self.finish(Anchored { node: node.at(span), weight, height: open.height + 1 }, open.anchor, span)
    }

    fn finish(&mut self, done: Anchored, anchor: usize, span: Span) -> Result<()> {
        if self.open.len() + done.height > MAX_DEPTH {
            return Err(too_deep(span));
        }
        if anchor != 0 {
            self.anchors.insert(anchor, Anchored { node: done.node.clone(), ..done });
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.height = parent.height.max(done.height);
                self.children.push(done.node);
            }
            None if done.node.is_null() => {}
            None => self.documents.push(done.node),
        }
        Ok(())
    }
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>, span: Span) -> Result<Node> {
    let is_omitted = matches!(style, ScalarStyle::Plain { implicit: true, .. });
    let scalar = match tag {
        None if is_omitted => return Ok(blank(span)),
        None if matches!(style, ScalarStyle::Plain { .. }) => {
            if syntax::has_stray_no_break_space(text) {
                return Err(syntax::no_break_space(span));
            }
            Scalar::plain(text)
        }
        None => Scalar::string(text),
        Some(tag) => match (tag.core_suffix(), Scalar::plain(text)) {
            (Some("str"), _) => Scalar::string(if is_omitted { "" } else { text }),
            (Some("null"), read @ Scalar { kind: Kind::Null, .. })
            | (Some("bool"), read @ Scalar { kind: Kind::Bool(_), .. })
            | (Some("int" | "float"), read @ Scalar { kind: Kind::Integer, .. })
            | (Some("float"), read @ Scalar { kind: Kind::Float, .. }) => read,
            _ => return Err(unsupported_tag(tag, span)),
        },
    };
    Ok(Node::from(scalar).at(span))
}

fn unsupported_tag(tag: &Tag, span: Span) -> Diagnostic {
    Diagnostic::new(Code::Syntax, format!("the YAML tag `{}` cannot be applied here", tag.original()))
        .at(span)
        .help("remove the tag, or quote a value that starts with `!`")
}

fn build_map(mut children: impl ExactSizeIterator<Item = Node>, is_lenient: bool) -> Result<Map> {
    let mut entries: Vec<Entry> = Vec::with_capacity(children.len() / 2);
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        let Some(scalar) = key.as_scalar().filter(|scalar| scalar.kind != Kind::Blank) else {
            let line = key.span.whole_line().text();
            return Err(Diagnostic::new(Code::Syntax, format!("a key must be text, not {}", key.describe()))
                .at(key.span)
                .help(if line.contains("{{") {
                    syntax::template_advice(line)
                } else {
                    "write a plain or quoted key"
                }));
        };
        let value = if value.is_blank() { value.at(key.span) } else { value };
        entries.push(Entry { key: scalar.text.clone(), key_span: key.span, value });
    }
    if is_lenient {
        return expand_merge_keys(entries, true);
    }
    reject_duplicates(&entries)?;
    if entries.iter().any(is_merge_key) { expand_merge_keys(entries, false) } else { Ok(Map { entries }) }
}

fn is_merge_key(entry: &Entry) -> bool {
    entry.key == "<<" && !entry.has_quoted_key()
}

fn reject_duplicates(entries: &[Entry]) -> Result<()> {
    let mut seen = HashSet::new();
    for (at, entry) in entries.iter().enumerate() {
        if is_merge_key(entry) || entries.len() > SCAN_LIMIT && seen.insert(&entry.key) {
            continue;
        }
        if let Some(first) = entries[..at].iter().find(|first| first.key == entry.key && !is_merge_key(first))
        {
            return Err(Diagnostic::new(Code::DuplicateKey, format!("duplicate key `{}`", entry.key))
                .at(entry.key_span)
                .also(first.key_span, "it is first set here")
                .caused_by(Cause::RepeatedKey)
                .help("keep one of the two, or merge them"));
        }
    }
    Ok(())
}

fn expand_merge_keys(entries: Vec<Entry>, is_lenient: bool) -> Result<Map> {
    let mut merged: indexmap::IndexMap<Text, Entry> = indexmap::IndexMap::new();
    for entry in entries {
        if !is_merge_key(&entry) {
            merged.insert(entry.key.clone(), entry);
            continue;
        }
        let mut brought = HashSet::new();
        for source in entry.value.as_list().unwrap_or(std::slice::from_ref(&entry.value)) {
            let map = source.as_map().ok_or_else(|| {
                Diagnostic::new(Code::Syntax, "`<<` takes a map or a list of maps")
                    .at(entry.key_span)
                    .help("give it an alias of a map, as in `<<: *defaults`")
            })?;
            for inherited in map.entries.iter().filter(|inherited| brought.insert(&inherited.key)) {
                let earlier = merged.entry(inherited.key.clone()).or_insert_with(|| inherited.clone());
                if is_lenient {
                    *earlier = inherited.clone();
                }
                // YAML says the earlier key wins, and Helm lets `<<` win. Either choice surprises someone.
                if earlier.value != inherited.value {
                    let message = format!("`<<` sets `{}`, which is already set above it", inherited.key);
                    return Err(Diagnostic::new(Code::DuplicateKey, message)
                        .at(entry.key_span)
                        .also(earlier.key_span, "Helm would drop this value, and other YAML readers keep it")
                        .help("move `<<` to the top of the map, so that the keys below override it"));
                }
            }
        }
    }
    Ok(Map { entries: merged.into_values().collect() })
}
