//! A fleet's differences as text and as markdown.

pub mod json;
mod wording;

use std::fmt::Write;

use wording::{Line, Words, destructive_lines, ineffective_lines, lines};

use crate::diff::FleetDiff;
use crate::text::{count, printable, some_of};

/// GitHub refuses a comment above 65,536 characters.
const MAX_MARKDOWN_BYTES: usize = 60_000;

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Fleet,
    /// Two clusters, as if the first became the second.
    Pair(&'a str, &'a str),
}

pub fn summary(diff: &FleetDiff, subject: Subject<'_>) -> String {
    match (subject, diff.clusters.len()) {
        (Subject::Pair(one, other), 0) => format!("{one} and {other} get the same addons."),
        (Subject::Pair(one, other), _) => format!("From {one} to {other}:"),
        (Subject::Fleet, 0) => "No cluster changes.".to_owned(),
        (Subject::Fleet, 1) => "1 cluster changes.".to_owned(),
        (Subject::Fleet, clusters) => format!("{clusters} clusters change."),
    }
}

fn sections(diff: &FleetDiff, subject: Subject<'_>) -> Vec<(&'static str, Vec<Line>)> {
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

/// `literal` dresses what users wrote.
fn sentence(line: &Line, subject: Subject<'_>, literal: fn(&str) -> String) -> String {
    let words = line.words.iter().map(|words| match words {
        Words::Ours(text) => text.clone(),
        Words::Theirs(text) => literal(text),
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

pub fn markdown(diff: &FleetDiff, subject: Subject<'_>) -> String {
    let mut out = format!("### stackgen: {}\n", summary(diff, subject).trim_end_matches(['.', ':']));
    let mut left_out = 0;
    for (title, lines) in sections(diff, subject).into_iter().filter(|(_, lines)| !lines.is_empty()) {
        out.push_str(&if title.is_empty() { "\n".to_owned() } else { format!("\n#### {title}\n\n") });
        for line in lines {
            let marks: String = line.marks.iter().map(|mark| format!(" **{mark}**")).collect();
            let mut item = format!("- {}{marks}\n", sentence(&line, subject, code_span));
            if !line.details.is_empty() {
                let body: String =
                    line.details.iter().map(|detail| format!("  {}\n", printable(detail))).collect();
                let fence = "`".repeat(longest_backticks(&body).max(2) + 1);
                let _ = write!(item, "  {fence}diff\n{body}  {fence}\n");
            }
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

/// Nothing, if there are no items.
pub fn markdown_list(title: &str, items: &[String]) -> String {
    let lines: String = items.iter().map(|item| format!("- {}\n", code_span(item))).collect();
    if items.is_empty() { lines } else { format!("\n#### {title}\n\n{lines}") }
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// Nothing in a code span is markup, a mention or a link.
fn code_span(text: &str) -> String {
    let (fence, gap) = ("`".repeat(longest_backticks(text) + 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{gap}{}{gap}{fence}", printable(text))
}
