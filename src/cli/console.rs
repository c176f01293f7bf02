//! This module holds the one output handle. Data goes to stdout, and messages and diagnostics to stderr.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};

use serde::Serialize;

use super::logging;
use super::progress;
use crate::change::ChangeSet;
use crate::diagnostic::{Diagnostic, Report, pretty};
use crate::report::html::Page;
use crate::report::{diff, json};
use crate::text::count;

/// The text report shows this many diagnostics at most. Nobody reads more, and drawing them is slow.
const MAX_SHOWN: usize = 100;

/// `Streams` holds what stands for stdout, and what stands for stderr.
pub type Streams = (Box<dyn Write>, Box<dyn Write>);

/// The console takes a command's output and diagnostics, and works out its exit code.
pub struct Console {
    pub report: Report,
    stdout: BufWriter<Box<dyn Write>>,
    stderr: Box<dyn Write>,
    is_redirected: bool,
    /// This is the first failure to write to stdout. Nothing is written after it.
    failure: Option<io::Error>,
    has_reported_errors: bool,
    /// This is set while stdout must end up holding a JSON document.
    owes_json: bool,
    /// This page is printed if the command fails before it has printed its own.
    failure_page: Option<Page>,
}

/// Returns whether stderr can show colour and progress.
fn is_rich_terminal() -> bool {
    io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

impl Console {
    pub fn new(redirected: Option<Streams>) -> Self {
        let is_redirected = redirected.is_some();
        // A progress line is redrawn in place, and would be mixed into the log's lines.
        if !is_redirected && is_rich_terminal() && !logging::is_on() {
            progress::enable();
        }
        let (stdout, stderr): Streams =
            redirected.unwrap_or_else(|| (Box::new(io::stdout()), Box::new(io::stderr())));
        Self {
            report: Report::default(),
            stdout: BufWriter::with_capacity(1 << 16, stdout),
            stderr,
            is_redirected,
            failure: None,
            has_reported_errors: false,
            owes_json: false,
            failure_page: None,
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

    /// Makes a command that fails early still print a page, so that a job's artifact says what went wrong.
    pub fn expect_page(&mut self, failure_page: Page) {
        self.failure_page = Some(failure_page);
    }

    /// Prints a page with the diagnostics so far.
    pub fn page(&mut self, page: Page) {
        self.failure_page = None;
        let diagnostics = self.take_diagnostics();
        if let Some(html) = self.report.check(page.into_html(&diagnostics)) {
            self.bytes(html.as_bytes());
        }
        self.show(&diagnostics);
    }

    /// Prints markdown and then the diagnostics so far, since whoever reads it does not see stderr.
    pub fn markdown(&mut self, text: &str) {
        let diagnostics = self.take_diagnostics();
        self.bytes(text.as_bytes());
        self.bytes(diff::markdown_problems(&diagnostics).as_bytes());
        self.show(&diagnostics);
    }

    pub fn changes(&mut self, changes: &ChangeSet) {
        for (path, change) in &changes.0 {
            self.line(format_args!("{} {path}", change.verb()));
        }
    }

    /// Prints a message for the person, after the diagnostics so far.
    pub fn note(&mut self, text: impl Display) {
        self.flush();
        // There is nowhere left to report a failure to write to stderr.
        let _ = writeln!(self.stderr, "{text}");
    }

    /// Hands over the diagnostics so far, for a command that shows them in a format of its own.
    pub fn take_diagnostics(&mut self) -> Vec<Diagnostic> {
        self.has_reported_errors |= self.report.has_errors();
        std::mem::take(&mut self.report).finish()
    }

    /// Prints the first diagnostics and counts the rest. Errors get the room before warnings do.
    pub fn show(&mut self, diagnostics: &[Diagnostic]) {
        let wants_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let colour = wants_colour && !self.is_redirected && is_rich_terminal();
        let (errors, warnings): (Vec<_>, Vec<_>) = diagnostics.iter().partition(|found| found.is_error());
        let (errors, more_errors) = errors.split_at(errors.len().min(MAX_SHOWN));
        let (warnings, more_warnings) = warnings.split_at(warnings.len().min(MAX_SHOWN - errors.len()));
        for diagnostic in warnings.iter().chain(errors) {
            let _ = writeln!(self.stderr, "{}", pretty(diagnostic, colour));
        }
        let mut left_out = Vec::new();
        for (more, noun) in [(more_errors, "more error"), (more_warnings, "more warning")] {
            if !more.is_empty() {
                left_out.push(count(more.len(), noun));
            }
        }
        if !left_out.is_empty() {
            let left_out = left_out.join(" and ");
            let _ = writeln!(self.stderr, "Not shown: {left_out}. `--format json` lists every problem.");
        }
    }

    /// Writes out all that is pending, and returns how many errors were among it.
    fn flush(&mut self) -> usize {
        if self.failure.is_none() {
            self.failure = self.stdout.flush().err();
        }
        let diagnostics = self.take_diagnostics();
        self.show(&diagnostics);
        diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count()
    }

    /// Prints clap's answer, which is help or a usage error, in place of all else. It returns the exit code.
    pub fn finish_with(mut self, answer: &clap::Error) -> u8 {
        // A reader that has gone away changes nothing about the answer.
        let _ = if !self.is_redirected {
            answer.print()
        } else if answer.use_stderr() {
            write!(self.stderr, "{answer}")
        } else {
            write!(self.stdout, "{answer}")
        };
        if answer.use_stderr() { 2 } else { 0 }
    }

    /// Prints all that is pending, and returns the exit code.
    pub fn finish(mut self, has_succeeded: bool) -> u8 {
        if self.owes_json {
            self.json_report(&serde_json::Map::new());
        }
        if let Some(page) = self.failure_page.take() {
            self.page(page);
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
        if has_succeeded && !self.has_reported_errors { 0 } else { 1 }
    }
}
