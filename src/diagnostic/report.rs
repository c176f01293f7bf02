//! Collects diagnostics, so that one run reports every problem.

use std::collections::HashSet;

use indexmap::IndexMap;
use indexmap::map::Entry;

use super::{Cause, Code, Diagnostic, Result, Span};

#[derive(Clone, Debug, Default)]
pub struct Report {
    found: Vec<Diagnostic>,
    errors: usize,
}

impl Report {
    pub fn push(&mut self, diagnostic: Diagnostic) {
        self.errors += usize::from(diagnostic.is_error());
        self.found.push(diagnostic);
    }

    /// Records the failure, if it is one, and lets the caller go on to the next check.
    pub fn check<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|diagnostic| self.push(diagnostic)).ok()
    }

    pub fn append(&mut self, other: Report) {
        self.errors += other.errors;
        self.found.extend(other.found);
    }

    /// Leaves out what is already here, which keeps its own, exact list of clusters.
    pub fn append_new(&mut self, mut other: Report) {
        let known: HashSet<_> =
            self.found.iter().map(|found| (found.code, &found.place, &found.message)).collect();
        other.retain(|found| !known.contains(&(found.code, &found.place, &found.message)));
        self.append(other);
    }

    pub fn include(&mut self, other: &Report) {
        self.errors += other.errors;
        self.found.extend(other.found.iter().cloned());
    }

    pub fn on_clusters(mut self, names: &[&str]) -> Self {
        self.found = self.found.into_iter().map(|diagnostic| diagnostic.on_clusters(names)).collect();
        self
    }

    pub fn extend(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        diagnostics.into_iter().for_each(|diagnostic| self.push(diagnostic));
    }

    pub fn retain(&mut self, keep: impl FnMut(&Diagnostic) -> bool) {
        self.found.retain(keep);
        self.errors = self.found.iter().filter(|found| found.is_error()).count();
    }

    /// Adds a line to the help of each diagnostic with this cause.
    pub fn add_help(&mut self, cause: Cause, more: &str) {
        for found in self.found.iter_mut().filter(|found| found.cause == Some(cause)) {
            found.0.help =
                Some(found.help.as_ref().map_or(more.to_owned(), |help| format!("{help}\n{more}")));
        }
    }

    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.found.iter().filter(|found| found.is_error())
    }

    pub fn error_count(&self) -> usize {
        self.errors
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Each problem once, with all the clusters it reaches: warnings first, then errors, by place.
    pub fn finish(self) -> Vec<Diagnostic> {
        let mut distinct = IndexMap::new();
        for mut diagnostic in self.found {
            // An expression's result differs from cluster to cluster, but the fault is the one expression.
            let quotes_a_result = matches!(
                diagnostic.code,
                Code::InvalidName | Code::InvalidValue | Code::PathEscape | Code::Expression
            ) && diagnostic.span().is_some_and(|span| span.text().contains("${{"));
            let message = (!quotes_a_result).then(|| diagnostic.message.clone());
            match distinct.entry((diagnostic.code, diagnostic.place.clone(), message)) {
                Entry::Vacant(slot) => drop(slot.insert(diagnostic)),
                Entry::Occupied(mut slot) => slot.get_mut().0.clusters.append(&mut diagnostic.0.clusters),
            }
        }
        let mut all: Vec<Diagnostic> = distinct.into_values().filter(|found| !is_silenced(found)).collect();
        // The error says what is wrong there; a warning beside it would be the same fault again.
        let faulty: HashSet<Span> =
            all.iter().filter(|found| found.is_error()).filter_map(Diagnostic::span).collect();
        all.retain(|found| found.is_error() || !found.span().is_some_and(|span| faulty.contains(&span)));
        for diagnostic in &mut all {
            diagnostic.0.clusters.sort();
            diagnostic.0.clusters.dedup();
        }
        all.sort_by_cached_key(|found| {
            (found.is_error(), found.file().map(str::to_owned), found.span().map(|span| span.range().start))
        });
        all
    }
}

fn is_silenced(diagnostic: &Diagnostic) -> bool {
    let allows = |line: &str| {
        let codes = line
            .split_once('#')
            .and_then(|(_, comment)| comment.split_once("stackgen:")?.1.trim_start().strip_prefix("allow"));
        codes.is_some_and(|codes| {
            codes.split(|c: char| !c.is_alphanumeric() && c != '-').any(|code| code == diagnostic.code.name())
        })
    };
    !diagnostic.is_error() && diagnostic.span().is_some_and(|span| comment_lines(span).any(allows))
}

/// Where a silencing comment may stand: on the line, on a comment line above it, or, for text in a
/// block scalar (which cannot hold comments), at the key that starts the block.
fn comment_lines(span: Span) -> impl Iterator<Item = &'static str> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_comment = |line: &&str| line.trim_start().starts_with('#');
    let line = span.whole_line().text();
    let mut lines = vec![line];
    lines.extend(span.lines_above().take_while(is_comment));
    let (mut above, mut depth) = (span.lines_above(), indent(line));
    while let Some(parent) = above.find(|line| !line.trim().is_empty() && indent(line) < depth) {
        depth = indent(parent);
        let before_comment = parent.split(" #").next().unwrap_or(parent).trim_end();
        if before_comment.trim_end_matches(['-', '+']).ends_with(['|', '>']) {
            lines.push(parent);
            lines.extend(above.take_while(is_comment));
            break;
        }
    }
    lines.into_iter()
}
