//! This module puts differences into words, whatever the format.

use serde::Serialize;
use similar::ChangeTag;

use super::Subject;
use crate::diagnostic::secrets::HIDDEN;
use crate::diff::{ChangeGroup, ChangeKind, Difference, FleetDiff, Mark, Shown};
use crate::render::marker::Fate;
use crate::resolve::ineffective::Reason;
use crate::text::{compare_lines, shortened, some_of, width};
use crate::yaml::{Text, emit};

const MAX_INLINE_WIDTH: usize = 60;
const MAX_DETAIL_WIDTH: usize = 200;
const MAX_DETAIL_LINES: usize = 20;
/// Beyond this, the different changes to one path are summed up in one line.
pub const MAX_VARIETIES: usize = 3;

/// `Words` are a part of a sentence, kept apart by who wrote them.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Words {
    /// These words are stackgen's own.
    Prose(String),
    /// These words come from the fleet's files, so they must never be read as markup.
    Literal(String),
}

/// A `DiffLine` is one item of a diff, before it is given a format.
#[derive(Serialize)]
pub struct DiffLine {
    pub sign: char,
    pub words: Vec<Words>,
    pub marks: Vec<&'static str>,
    pub clusters: Vec<Text>,
    /// These lines start with `-` or `+`, and show values that are too long to stand in the sentence.
    pub details: Vec<String>,
}

pub fn prose(text: impl ToString) -> Words {
    Words::Prose(text.to_string())
}

pub fn literal(text: impl ToString) -> Words {
    Words::Literal(text.to_string())
}

pub fn destructive_lines(diff: &FleetDiff) -> Vec<DiffLine> {
    let lines = diff.destructive.iter().map(|(change, clusters)| {
        let subject = change.addon.as_ref().map(|addon| format!("{addon}: ")).unwrap_or_default();
        let words = vec![literal(format!("{subject}{}", change.reason.replace('`', "")))];
        DiffLine { sign: '!', words, marks: Vec::new(), clusters: clusters.clone(), details: Vec::new() }
    });
    lines.collect()
}

pub fn ineffective_lines(diff: &FleetDiff) -> Vec<DiffLine> {
    let mut lines = Vec::new();
    for (edit, (reason, clusters)) in &diff.ineffective {
        let (source, verb) = if edit.is_removed { ("removed from", "was") } else { ("at", "is") };
        let place = format!("{}:{}", edit.file, edit.line);
        let mut words = vec![literal(&edit.addon), literal(&edit.path), prose(source), literal(place)];
        match reason {
            Reason::Overridden(by) => words.extend([prose(format!("{verb} overridden at")), literal(by)]),
            Reason::OnlyFor(engine) => {
                words.push(prose(format!("{verb} read only by {}, which does not run", engine.title())));
            }
        }
        lines.push(DiffLine {
            sign: '=',
            words,
            marks: Vec::new(),
            clusters: clusters.clone(),
            details: Vec::new(),
        });
    }
    lines
}

/// Returns a line for each difference, except that many different changes to one setting share a line.
pub fn lines(diff: &FleetDiff, subject: Subject<'_>) -> Vec<DiffLine> {
    let groups: Vec<(&Difference, &ChangeGroup)> = diff.groups.iter().collect();
    let mut lines = Vec::new();
    for varieties in groups.chunk_by(|(one, _), (other, _)| change_same_setting(one, other)) {
        let mut alike: Vec<DiffLine> =
            varieties.iter().map(|(difference, group)| line(difference, group, subject)).collect();
        if alike.len() > MAX_VARIETIES {
            let mut clusters: Vec<Text> = alike.iter().flat_map(|line| line.clusters.clone()).collect();
            clusters.sort();
            alike.truncate(1);
            alike[0].words.push(prose(format!("(and {} other values)", varieties.len() - 1)));
            alike[0].clusters = clusters;
        }
        lines.extend(alike);
    }
    lines
}

fn change_same_setting(one: &Difference, other: &Difference) -> bool {
    match (&one.kind, &other.kind) {
        (ChangeKind::Setting { path, .. }, ChangeKind::Setting { path: other_path, .. }) => {
            one.addon == other.addon && path == other_path
        }
        _ => false,
    }
}

pub fn line(Difference { addon, kind }: &Difference, group: &ChangeGroup, subject: Subject<'_>) -> DiffLine {
    let mut details = Vec::new();
    let (sign, description) = describe(kind, subject, &mut details);
    DiffLine {
        sign,
        words: addon.iter().map(literal).chain(description).collect(),
        marks: mark_names(kind, subject),
        clusters: group.clusters.clone(),
        details,
    }
}

/// Returns the sign and the words for a change. Values that are too long for them go into `details`.
fn describe(kind: &ChangeKind, subject: Subject<'_>, details: &mut Vec<String>) -> (char, Vec<Words>) {
    let with_version =
        |version: &Option<Text>, text: String| version.iter().map(literal).chain([prose(text)]).collect();
    match (kind, subject) {
        (ChangeKind::ClusterAdded, _) => ('+', vec![prose("new output")]),
        (ChangeKind::ClusterRemoved, _) => {
            details.push("The workloads stay installed, except those listed as destructive.".to_owned());
            ('-', vec![prose("all output is removed")])
        }
        (ChangeKind::OutputChanged, _) => ('~', vec![prose("the output changes")]),
        (ChangeKind::OutputRewritten, _) => (
            '~',
            vec![prose("no setting changes, but the output is rewritten, as when keys change their order,")],
        ),
        (ChangeKind::ClusterMended, _) => ('+', vec![prose("output after earlier errors")]),
        (ChangeKind::Stack { from, to }, _) => ('~', vec![prose(format!("stack {from} -> {to}"))]),
        (ChangeKind::AddonAdded { version }, Subject::Fleet) => {
            ('+', with_version(version, "is added".to_owned()))
        }
        (ChangeKind::AddonAdded { version }, Subject::Pair(_, other)) => {
            ('+', with_version(version, format!("only on {other}")))
        }
        (ChangeKind::AddonRemoved { version, .. }, Subject::Pair(one, _)) => {
            ('-', with_version(version, format!("only on {one}")))
        }
        (ChangeKind::AddonRemoved { version, fate }, Subject::Fleet) => {
            let fate = match fate {
                Fate::Stays => "is removed, and stays installed,",
                Fate::MayStay => {
                    "is removed but not uninstalled, and any delete hooks run (no chart lock lists them),"
                }
                Fate::RunsDeleteHooks => "is removed, and its delete hooks run,",
                Fate::Uninstalled => "is removed, and uninstalled,",
            };
            ('-', with_version(version, fate.to_owned()))
        }
        (ChangeKind::Version { extra, from, to }, _) => {
            ('~', extra.iter().map(literal).chain([literal(from), prose("->"), literal(to)]).collect())
        }
        (ChangeKind::Forgotten { path, version, place, was_known }, _) => {
            let verb = if *was_known { "no longer knows" } else { "does not know" };
            ('!', vec![literal(version), prose(verb), literal(path), prose("from"), literal(place)])
        }
        (ChangeKind::DeleteHooks { to, .. }, _) => ('~', recorded_hooks(to.as_deref())),
        (ChangeKind::Setting { path, from, to }, _) => {
            let (sign, words) = setting(from.as_ref(), to.as_ref(), details);
            (sign, [literal(path)].into_iter().chain(words).collect())
        }
    }
}

fn recorded_hooks(hooks: Option<&[Text]>) -> Vec<Words> {
    match hooks {
        None => vec![prose("is no longer recorded as having or lacking delete hooks")],
        Some([]) => vec![prose("is now recorded as having no delete hooks")],
        Some(hooks) => vec![prose("is now recorded as having delete hooks in"), literal(some_of(hooks, 2))],
    }
}

fn mark_names(kind: &ChangeKind, subject: Subject<'_>) -> Vec<&'static str> {
    let mut names = Vec::new();
    for mark in kind.marks() {
        match (mark, subject) {
            (Mark::Removal, Subject::Fleet) => names.push("removal"),
            // What only one of two clusters has is not being removed.
            (Mark::Removal, Subject::Pair(..)) => {}
            (Mark::Downgrade, _) => names.push("downgrade"),
            (Mark::Major, _) => names.push("major version"),
        }
    }
    names
}

pub fn setting(from: Option<&Shown>, to: Option<&Shown>, details: &mut Vec<String>) -> (char, Vec<Words>) {
    let (sign, verb) = match (from, to) {
        (None, _) => ('+', "is added"),
        (_, None) => ('-', "is removed"),
        _ => ('~', "changes"),
    };
    // Within a sentence, the lines of a file would have to be escaped.
    let needs_own_lines = |shown: &&Shown| {
        width(&shown.text) > MAX_INLINE_WIDTH
            || shown.node.as_string().is_some_and(|text| text.contains('\n'))
    };
    if from.iter().chain(&to).any(needs_own_lines) {
        *details = changed_lines(from, to);
        return (sign, vec![prose(verb)]);
    }
    let value = |shown: Option<&Shown>| match shown {
        Some(shown) if shown.node.as_written() == Some(HIDDEN) => prose("(hidden)"),
        Some(shown) => literal(&shown.text),
        None => prose("(unset)"),
    };
    (sign, vec![value(from), prose("->"), value(to)])
}

/// Returns the lines that differ between two long values, shortened and limited in number.
fn changed_lines(from: Option<&Shown>, to: Option<&Shown>) -> Vec<String> {
    let old = from.map(full_text).unwrap_or_default();
    let new = to.map(full_text).unwrap_or_default();
    let changed = compare_lines(&old, &new);
    let skipped = characters_to_skip(&changed);
    let final_newline_changes = from.is_some() && to.is_some() && old.ends_with('\n') != new.ends_with('\n');

    let mut lines = Vec::new();
    for (tag, line) in &changed {
        let mut shown = line.trim_end_matches('\n').to_owned();
        if skipped > 0 && shown.chars().count() > skipped {
            shown = ['…'].into_iter().chain(shown.chars().skip(skipped)).collect();
        }
        if final_newline_changes && line.ends_with('\n') {
            shown.push('⏎');
        }
        lines.push(format!("{tag} {shown}"));
    }
    limited_details(&lines)
}

/// Returns the first lines, each shortened, and counts the rest.
pub fn limited_details(lines: &[String]) -> Vec<String> {
    let first = lines.iter().take(MAX_DETAIL_LINES);
    let mut shown: Vec<String> = first.map(|line| shortened(line, MAX_DETAIL_WIDTH)).collect();
    if lines.len() > MAX_DETAIL_LINES {
        shown.push(format!("  and {} more lines", lines.len() - MAX_DETAIL_LINES));
    }
    shown
}

/// Returns a text as it is, and any other value as YAML.
pub fn full_text(shown: &Shown) -> String {
    match shown.node.as_string() {
        Some(text) => text.to_owned(),
        None => emit(&shown.node),
    }
}

/// Returns how much to cut from the start of long lines, so that they are shown from just before the
/// place where the first removed and the first added line differ.
fn characters_to_skip(changed: &[(ChangeTag, &str)]) -> usize {
    let first = |tag| changed.iter().find(|(own, _)| *own == tag).map_or("", |(_, line)| *line);
    let pairs = first(ChangeTag::Delete).chars().zip(first(ChangeTag::Insert).chars());
    let common = pairs.take_while(|(one, other)| one == other).count();
    if common > MAX_DETAIL_WIDTH / 2 { common - MAX_DETAIL_WIDTH / 4 } else { 0 }
}
