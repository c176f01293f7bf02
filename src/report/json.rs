//! The JSON that reports share. Its fields are part of the promise of compatibility.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::change::destructive::Destructive;
use crate::diagnostic::{Diagnostic, Span};
use crate::yaml::Text;

#[derive(Serialize)]
pub struct Document<'a, T> {
    #[serde(flatten)]
    fields: &'a T,
    diagnostics: Vec<Problem<'a>>,
}

impl<'a, T> Document<'a, T> {
    pub fn new(fields: &'a T, diagnostics: &'a [Diagnostic]) -> Self {
        Self { fields, diagnostics: diagnostics.iter().map(Problem::new).collect() }
    }
}

#[derive(Default, Serialize)]
pub struct Location<'a> {
    file: Option<&'a str>,
    line: Option<usize>,
    column: Option<usize>,
}

impl From<Span> for Location<'_> {
    fn from(span: Span) -> Self {
        match span.is_written() {
            true => Self { file: Some(span.path()), line: Some(span.line()), column: Some(span.column()) },
            false => Self::default(),
        }
    }
}

#[derive(Serialize)]
struct Problem<'a> {
    code: &'static str,
    severity: &'static str,
    message: String,
    #[serde(flatten)]
    location: Location<'a>,
    help: Option<String>,
    clusters: &'a [String],
    related: Vec<Related<'a>>,
}

#[derive(Serialize)]
struct Related<'a> {
    message: &'a str,
    #[serde(flatten)]
    location: Location<'a>,
}

impl<'a> Problem<'a> {
    fn new(diagnostic: &'a Diagnostic) -> Self {
        Self {
            code: diagnostic.code.name(),
            severity: diagnostic.code.severity().name(),
            message: diagnostic.headline(),
            location: Location { file: diagnostic.file(), ..diagnostic.span().unwrap_or_default().into() },
            help: diagnostic.advice(),
            clusters: &diagnostic.clusters,
            related: diagnostic
                .related
                .iter()
                .map(|(span, message)| Related { message, location: (*span).into() })
                .collect(),
        }
    }
}

#[derive(Serialize)]
pub struct DestructiveChange<'a> {
    #[serde(flatten)]
    change: &'a Destructive,
    clusters: &'a [Text],
}

pub fn destructive_changes(changes: &BTreeMap<Destructive, Vec<Text>>) -> Vec<DestructiveChange<'_>> {
    changes.iter().map(|(change, clusters)| DestructiveChange { change, clusters }).collect()
}
