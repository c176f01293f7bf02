//! This module lays out a fleet's differences as text and as markdown.

pub mod json;
mod wording;

use std::fmt::Write;

use wording::{DiffLine, Words, destructive_lines, ineffective_lines, lines};

use crate::diff::FleetDiff;
use crate::text::{count, printable, some_of};

/// GitHub refuses a comment above 65,536 characters.
const MAX_MARKDOWN_BYTES: usize = 60_000;

/// The `Subject` says what was compared, which decides how the differences are worded.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// Two states of the fleet were compared.
    Fleet,
    /// Two clusters were compared, as if the first became the second.
    Pair(&'a str, &'a str),
}

/// Returns the one sentence that opens a diff.
pub fn summary(diff: &FleetDiff, subject: Subject<'_>) -> String {
    match (subject, diff.clusters.len()) {
        (Subject::Pair(one, other), 0) => format!("{one} and {other} get the same addons."),
        (Subject::Pair(one, other), _) => format!("From {one} to {other}:"),
        (Subject::Fleet, 0) => "No cluster changes.".to_owned(),
        (Subject::Fleet, 1) => "1 cluster changes.".to_owned(),
        (Subject::Fleet, clusters) => format!("{clusters} clusters change."),
    }
}

/// Returns the lines under their titles. A section that stands alone may have an empty title.
fn sections(diff: &FleetDiff, subject: Subject<'_>) -> Vec<(&'static str, Vec<DiffLine>)> {
    if !diff.ineffective.is_empty() {
        return vec![("Edits without effect", ineffective_lines(diff))];
    }
    let changes = lines(diff, subject);
    if diff.destructive.is_empty() {
        return vec![("", changes)];
    }
    vec![
        ("Destructive: an engine would delete or reinstall something", destructive_lines(diff)),
        ("All changes", changes),
    ]
}

/// Joins the words of a line. `literal` escapes what users wrote, as the format requires.
fn sentence(line: &DiffLine, subject: Subject<'_>, literal: fn(&str) -> String) -> String {
    let words = line.words.iter().map(|words| match words {
        Words::Prose(text) => text.clone(),
        Words::Literal(text) => literal(text),
    });
    let mut sentence = words.collect::<Vec<_>>().join(" ");
    if matches!(subject, Subject::Fleet) {
        let names: Vec<String> = line.clusters.iter().map(|name| literal(name)).collect();
        let _ = write!(sentence, " on {} ({})", count(names.len(), "cluster"), some_of(&names, 3));
    }
    sentence
}

pub fn text(diff: &FleetDiff, subject: Subject<'_>) -> String {
    let mut out = format!("{}\n", summary(diff, subject));
    for (title, lines) in sections(diff, subject) {
        if !title.is_empty() {
            let _ = writeln!(out, "\n{title}");
        }
        for line in lines {
            let marks: String = line.marks.iter().map(|mark| format!(" [{mark}]")).collect();
            let _ = writeln!(out, "  {} {}{marks}", line.sign, sentence(&line, subject, printable));
            out.extend(line.details.iter().map(|detail| format!("      {}\n", printable(detail))));
        }
    }
    out
}

/// Returns the diff as a comment for a pull request, cut off where a forge would refuse it.
pub fn markdown(diff: &FleetDiff, subject: Subject<'_>) -> String {
    let mut out = format!("### stackgen: {}\n", summary(diff, subject).trim_end_matches(['.', ':']));
    let mut left_out = 0;
    for (title, lines) in sections(diff, subject).into_iter().filter(|(_, lines)| !lines.is_empty()) {
        out.push('\n');
        if !title.is_empty() {
            let _ = writeln!(out, "#### {title}\n");
        }
        for line in lines {
            let item = markdown_item(&line, subject);
            if left_out > 0 || out.len() + item.len() > MAX_MARKDOWN_BYTES {
                left_out += 1;
            } else {
                out.push_str(&item);
            }
        }
    }
    if left_out > 0 {
        let _ = writeln!(out, "\n{left_out} more did not fit: run `stackgen diff` to see them.");
    }
    out
}

/// Returns a titled list of literal items, or an empty string if there are none.
pub fn markdown_list(title: &str, items: &[String]) -> String {
    if items.is_empty() {
        return String::new();
    }
    let lines: String = items.iter().map(|item| format!("- {}\n", code_span(item))).collect();
    format!("\n#### {title}\n\n{lines}")
}

fn markdown_item(line: &DiffLine, subject: Subject<'_>) -> String {
    let marks: String = line.marks.iter().map(|mark| format!(" **{mark}**")).collect();
    let mut item = format!("- {}{marks}\n", sentence(line, subject, code_span));
    if !line.details.is_empty() {
        let body: String = line.details.iter().map(|detail| format!("  {}\n", printable(detail))).collect();
        let fence = "`".repeat(longest_backticks(&body).max(2) + 1);
        let _ = write!(item, "  {fence}diff\n{body}  {fence}\n");
    }
    item
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// Wraps `text` in a code span, in which nothing is markup, a mention or a link.
fn code_span(text: &str) -> String {
    let fence = "`".repeat(longest_backticks(text) + 1);
    let gap = if text.contains('`') { " " } else { "" };
    format!("{fence}{gap}{}{gap}{fence}", printable(text))
}
