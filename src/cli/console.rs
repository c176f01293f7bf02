//! The one output handle: data goes to stdout, and messages and diagnostics to stderr.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::process::ExitCode;

use serde::Serialize;

use super::progress;
use crate::change::ChangeSet;
use crate::diagnostic::{Diagnostic, Report, pretty};
use crate::report::json;
use crate::text::count;

pub struct Console {
    pub report: Report,
    stdout: BufWriter<StdoutLock<'static>>,
    /// The first failure to write to stdout. Nothing is written after it.
    failure: Option<io::Error>,
    has_reported_errors: bool,
    /// Whether stdout must end up holding a JSON document.
    owes_json: bool,
}

/// Whether stderr can show colour and progress.
fn is_rich_terminal() -> bool {
    io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

impl Console {
    pub fn new() -> Self {
        if is_rich_terminal() {
            progress::enable();
        }
        let stdout = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        Self {
            report: Report::default(),
            stdout,
            failure: None,
            has_reported_errors: false,
            owes_json: false,
        }
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        if self.failure.is_none() {
            self.failure = self.stdout.write_all(bytes).err();
        }
    }

    pub fn line(&mut self, text: impl Display) {
        self.bytes(format!("{text}\n").as_bytes());
    }

    /// Makes a command that fails early still print JSON, with its diagnostics.
    pub fn expect_json(&mut self, is_json: bool) {
        self.owes_json = is_json;
    }

    pub fn json(&mut self, value: &impl Serialize) {
        self.owes_json = false;
        match serde_json::to_string_pretty(value) {
            Ok(text) => self.line(text),
            Err(error) => self.failure = Some(error.into()),
        }
    }

    /// Prints `fields` and the diagnostics so far as one JSON object.
    pub fn json_report(&mut self, fields: &impl Serialize) {
        let diagnostics = self.take_diagnostics();
        self.json(&json::Document::new(fields, &diagnostics));
        self.show(&diagnostics);
    }

    pub fn changes(&mut self, changes: &ChangeSet) {
        changes.0.iter().for_each(|(path, change)| self.line(format_args!("{} {path}", change.verb())));
    }

    /// A message for the person, after the diagnostics so far.
    pub fn note(&mut self, text: impl Display) {
        self.flush();
        // There is nowhere left to report a failure to write to stderr.
        let _ = writeln!(io::stderr(), "{text}");
    }

    /// For a command that shows them in a format of its own.
    pub fn take_diagnostics(&mut self) -> Vec<Diagnostic> {
        self.has_reported_errors |= self.report.has_errors();
        std::mem::take(&mut self.report).finish()
    }

    pub fn show(&mut self, diagnostics: &[Diagnostic]) {
        let colour = is_rich_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        for diagnostic in diagnostics {
            let _ = writeln!(io::stderr(), "{}", pretty(diagnostic, colour));
        }
    }

    fn flush(&mut self) -> usize {
        if self.failure.is_none() {
            self.failure = self.stdout.flush().err();
        }
        let diagnostics = self.take_diagnostics();
        self.show(&diagnostics);
        diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count()
    }

    pub fn finish(mut self, has_succeeded: bool) -> ExitCode {
        if self.owes_json {
            self.json_report(&serde_json::Map::new());
        }
        let errors = self.flush();
        if errors > 1 {
            self.note(count(errors, "error"));
        }
        // A reader that has seen enough, such as `head`, is no failure.
        if let Some(failure) =
            self.failure.as_ref().filter(|failure| failure.kind() != io::ErrorKind::BrokenPipe)
        {
            self.report.push(Diagnostic::io("write to", "stdout", failure));
            self.flush();
        }
        if has_succeeded && !self.has_reported_errors { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
