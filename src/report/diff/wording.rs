//! Puts differences into words, whatever the format.

use std::collections::HashSet;

use similar::ChangeTag;

use super::Subject;
use crate::diagnostic::secrets::HIDDEN;
use crate::diff::{ChangeGroup, ChangeKind, Difference, FleetDiff, IneffectiveEdit, Mark, Shown};
use crate::fleet::OnRemove;
use crate::resolve::ineffective::Reason;
use crate::text::{shortened, width};
use crate::yaml::{Text, emit};

const MAX_INLINE_WIDTH: usize = 60;
const MAX_DETAIL_WIDTH: usize = 200;
const MAX_DETAIL_LINES: usize = 20;
/// Matching lines takes quadratic time at worst, so a longer change is compared as two sets of lines.
const MAX_MATCHED_LINES: usize = 4000;
/// Beyond this, the different changes to one path are summed up in one line.
const MAX_VARIETIES: usize = 3;

pub enum Words {
    Ours(String),
    /// From the fleet's files, so never to be read as markup.
    Theirs(String),
}

pub struct Line {
    pub sign: char,
    pub words: Vec<Words>,
    pub marks: Vec<&'static str>,
    pub clusters: Vec<Text>,
    /// Lines that start with `-` or `+`, for values too long to stand in the sentence.
    pub details: Vec<String>,
}

fn ours(text: impl ToString) -> Words {
    Words::Ours(text.to_string())
}

fn theirs(text: impl ToString) -> Words {
    Words::Theirs(text.to_string())
}

pub fn destructive_lines(diff: &FleetDiff) -> Vec<Line> {
    let lines = diff.destructive.iter().map(|(change, clusters)| {
        let subject = change.addon.as_ref().map(|addon| format!("{addon}: ")).unwrap_or_default();
        let words = vec![theirs(format!("{subject}{}", change.reason.replace('`', "")))];
        Line { sign: '!', words, marks: Vec::new(), clusters: clusters.clone(), details: Vec::new() }
    });
    lines.collect()
}

pub fn ineffective_lines(diff: &FleetDiff) -> Vec<Line> {
    let line = |(edit, (reason, clusters)): (&IneffectiveEdit, &(Reason, Vec<Text>))| {
        let (source, verb) = if edit.is_removed { ("removed from", "was") } else { ("at", "is") };
        let place = format!("{}:{}", edit.file, edit.line);
        let mut words = vec![theirs(&edit.addon), theirs(&edit.path), ours(source), theirs(place)];
        match reason {
            Reason::Overridden(by) => words.extend([ours(format!("{verb} overridden at")), theirs(by)]),
            Reason::OnlyFor(engine) => {
                words.push(ours(format!("{verb} read only by {}, which does not run", engine.title())));
            }
        }
        Line { sign: '=', words, marks: Vec::new(), clusters: clusters.clone(), details: Vec::new() }
    };
    diff.ineffective.iter().map(line).collect()
}

pub fn lines(diff: &FleetDiff, subject: Subject<'_>) -> Vec<Line> {
    let groups: Vec<(&Difference, &ChangeGroup)> = diff.groups.iter().collect();
    let same_path =
        |(one, _): &(&Difference, _), (other, _): &(&Difference, _)| match (&one.kind, &other.kind) {
            (ChangeKind::Setting { path, .. }, ChangeKind::Setting { path: other_path, .. }) => {
                one.addon == other.addon && path == other_path
            }
            _ => false,
        };
    let mut lines = Vec::new();
    for varieties in groups.chunk_by(same_path) {
        let mut alike: Vec<Line> =
            varieties.iter().map(|(difference, group)| line(difference, group, subject)).collect();
        if alike.len() > MAX_VARIETIES {
            let mut clusters: Vec<Text> = alike.iter().flat_map(|line| line.clusters.clone()).collect();
            clusters.sort();
            alike.truncate(1);
            alike[0].words.push(ours(format!("(and {} other values)", varieties.len() - 1)));
            alike[0].clusters = clusters;
        }
        lines.extend(alike);
    }
    lines
}

fn line(Difference { addon, kind }: &Difference, group: &ChangeGroup, subject: Subject<'_>) -> Line {
    let mut details = Vec::new();
    let with_version =
        |version: &Option<Text>, text: String| version.iter().map(theirs).chain([ours(text)]).collect();
    let (sign, rest): (char, Vec<Words>) = match (kind, subject) {
        (ChangeKind::ClusterAdded, _) => ('+', vec![ours("new output")]),
        (ChangeKind::ClusterRemoved, _) => ('-', vec![ours("all output is removed")]),
        (ChangeKind::OutputChanged, _) => ('~', vec![ours("the output changes")]),
        (ChangeKind::OutputRewritten, _) => (
            '~',
            vec![ours("no setting changes, but the output is rewritten, as when keys change their order,")],
        ),
        (ChangeKind::ClusterMended, _) => ('+', vec![ours("output after earlier errors")]),
        (ChangeKind::Stack { from, to }, _) => ('~', vec![ours(format!("stack {from} -> {to}"))]),
        (ChangeKind::AddonAdded { version }, Subject::Fleet) => {
            ('+', with_version(version, "is added".to_owned()))
        }
        (ChangeKind::AddonAdded { version }, Subject::Pair(_, other)) => {
            ('+', with_version(version, format!("only on {other}")))
        }
        (ChangeKind::AddonRemoved { version, .. }, Subject::Pair(one, _)) => {
            ('-', with_version(version, format!("only on {one}")))
        }
        (ChangeKind::AddonRemoved { version, on_remove }, Subject::Fleet) => {
            let fate = if *on_remove == OnRemove::Keep {
                "is removed, and stays installed,"
            } else {
                "is removed, and uninstalled,"
            };
            ('-', with_version(version, fate.to_owned()))
        }
        (ChangeKind::Version { extra, from, to }, _) => {
            ('~', extra.iter().map(theirs).chain([theirs(from), ours("->"), theirs(to)]).collect())
        }
        (ChangeKind::Forgotten { path, version, place, was_known }, _) => {
            let verb = if *was_known { "no longer knows" } else { "does not know" };
            ('!', vec![theirs(version), ours(verb), theirs(path), ours("from"), theirs(place)])
        }
        (ChangeKind::Setting { path, from, to }, _) => {
            let (sign, words) = setting(from.as_ref(), to.as_ref(), &mut details);
            (sign, [theirs(path)].into_iter().chain(words).collect())
        }
    };
    let marks = kind
        .marks()
        .into_iter()
        .filter(|mark| matches!(subject, Subject::Fleet) || *mark != Mark::Removal)
        .map(|mark| match mark {
            Mark::Removal => "removal",
            Mark::Downgrade => "downgrade",
            Mark::Major => "major version",
        });
    Line {
        sign,
        words: addon.iter().map(theirs).chain(rest).collect(),
        marks: marks.collect(),
        clusters: group.clusters.clone(),
        details,
    }
}

fn setting(from: Option<&Shown>, to: Option<&Shown>, details: &mut Vec<String>) -> (char, Vec<Words>) {
    let (sign, verb) = match (from, to) {
        (None, _) => ('+', "is added"),
        (_, None) => ('-', "is removed"),
        _ => ('~', "changes"),
    };
    if from.iter().chain(&to).any(|shown| width(&shown.text) > MAX_INLINE_WIDTH) {
        *details = changed_lines(from, to);
        return (sign, vec![ours(verb)]);
    }
    let value = |shown: Option<&Shown>| match shown {
        Some(shown) if shown.node.as_written() == Some(HIDDEN) => ours("(hidden)"),
        Some(shown) => theirs(&shown.text),
        None => ours("(unset)"),
    };
    (sign, vec![value(from), ours("->"), value(to)])
}

fn changed_lines(from: Option<&Shown>, to: Option<&Shown>) -> Vec<String> {
    let text = |shown: Option<&Shown>| {
        shown
            .map(|shown| shown.node.as_string().map_or_else(|| emit(&shown.node), str::to_owned))
            .unwrap_or_default()
    };
    let (old, new) = (text(from), text(to));
    let changed = compare_lines(&old, &new);
    // Long lines are shown from just before the place where the first two part.
    let first = |tag| changed.iter().find(|(own, _)| *own == tag).map_or("", |(_, line)| *line).chars();
    let common = first(ChangeTag::Delete)
        .zip(first(ChangeTag::Insert))
        .take_while(|(one, other)| one == other)
        .count();
    let skipped = if common > MAX_DETAIL_WIDTH / 2 { common - MAX_DETAIL_WIDTH / 4 } else { 0 };
    let show = |(tag, line): &(ChangeTag, &str)| {
        let shown = line.trim_end_matches('\n');
        let shown = if skipped > 0 && shown.chars().count() > skipped {
            ['…'].into_iter().chain(shown.chars().skip(skipped)).collect()
        } else {
            shown.to_owned()
        };
        let ending = if old.ends_with('\n') != new.ends_with('\n')
            && line.ends_with('\n')
            && from.is_some()
            && to.is_some()
        {
            "⏎"
        } else {
            ""
        };
        shortened(&format!("{tag} {shown}{ending}"), MAX_DETAIL_WIDTH)
    };
    let mut lines: Vec<String> = changed.iter().map(show).collect();
    if lines.len() > MAX_DETAIL_LINES {
        let more = lines.len() - MAX_DETAIL_LINES;
        lines.truncate(MAX_DETAIL_LINES);
        lines.push(format!("  and {more} more lines"));
    }
    lines
}

/// Returns the lines that go and the lines that come.
fn compare_lines<'a>(old: &'a str, new: &'a str) -> Vec<(ChangeTag, &'a str)> {
    let old: Vec<&str> = old.split_inclusive('\n').collect();
    let new: Vec<&str> = new.split_inclusive('\n').collect();
    let same_start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[same_start..], &new[same_start..]);
    let same_end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[..old.len() - same_end], &new[..new.len() - same_end]);

    if old.len() + new.len() > MAX_MATCHED_LINES {
        let in_old: HashSet<&str> = old.iter().copied().collect();
        let in_new: HashSet<&str> = new.iter().copied().collect();
        let gone = old.iter().filter(|line| !in_new.contains(*line)).map(|line| (ChangeTag::Delete, *line));
        let come = new.iter().filter(|line| !in_old.contains(*line)).map(|line| (ChangeTag::Insert, *line));
        return gone.chain(come).collect();
    }
    let operations = similar::capture_diff_slices(similar::Algorithm::Myers, old, new);
    let changes = operations.iter().flat_map(|operation| operation.iter_changes(old, new));
    changes
        .filter(|change| change.tag() != ChangeTag::Equal)
        .map(|change| (change.tag(), change.value()))
        .collect()
}
