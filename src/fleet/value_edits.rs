//! This module reads the two keys that edit an addon's values without being merged: `without` and
//! `valuesFromFiles`.

use schemars::{Schema, SchemaGenerator, json_schema};

use super::read::{Read, expect_map, wrong_type};
use crate::diagnostic::{Code, Diagnostic, Report, Span, Spanned};
use crate::yaml::{Entry, Node, Text, split_path};

/// A position pads its list with nulls, as in Helm, so a huge one would fill the memory.
const MAX_POSITION: usize = 1000;
/// Helm's `--set-file` takes no deeper path either.
const MAX_STEPS: usize = 30;

/// `Without` is a tree in the shape of a chart's values, whose lists hold the items to take out.
#[derive(Clone, Debug)]
pub struct Without(pub Node);

impl Read for Without {
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
        expect_map(node, key, report)?;
        reject_scalars(node, report);
        Some(Self(node.clone()))
    }

    fn schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["object", "null"]})
    }
}

fn reject_scalars(node: &Node, report: &mut Report) {
    for Entry { key, value, .. } in node.entries() {
        if value.as_scalar().is_some() && !value.is_blank() {
            let help =
                format!("write `{key}: [item]`; to delete a whole key, write `{key}: null` under `values`");
            report.push(wrong_type(value, key, "a list of the items to remove").help(help));
        }
        reject_scalars(value, report);
    }
}

/// `ValuesFromFiles` lists the values that are the text of a file.
#[derive(Clone, Debug, Default)]
pub struct ValuesFromFiles(pub Vec<ValueFile>);

/// A `ValueFile` is one entry of `valuesFromFiles`.
#[derive(Clone, Debug)]
pub struct ValueFile {
    /// This is the key as it is written.
    pub key: Spanned<Text>,
    pub path: Vec<PathStep>,
    pub file: Spanned<Text>,
}

/// A `PathStep` leads into a map or a list.
#[derive(Clone, Debug, PartialEq)]
pub enum PathStep {
    Key(Text),
    Position(usize),
}

impl Read for ValuesFromFiles {
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
        expect_map(node, key, report)?;
        Some(Self(node.entries().iter().filter_map(|entry| read_entry(entry, report)).collect()))
    }

    fn schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["object", "null"], "additionalProperties": {"type": "string"}})
    }
}

fn read_entry(Entry { key, key_span, value }: &Entry, report: &mut Report) -> Option<ValueFile> {
    let not_a_file = || {
        wrong_type(value, key, "the name of a file")
            .help("write the whole path as one key, as in `controller.config.snippet: files/snippet.conf`")
    };
    let file = report.check(value.as_written().ok_or_else(not_a_file))?;
    Some(ValueFile {
        key: Spanned::new(key.clone(), *key_span),
        path: report.check(parse_path(key).ok_or_else(|| invalid_path(key, *key_span)))?,
        file: Spanned::new(file.into(), value.span),
    })
}

fn invalid_path(key: &str, span: Span) -> Diagnostic {
    Diagnostic::new(Code::InvalidValue, format!("`{key}` is not a path into the values")).at(span).help(
        format!(
            "write it as for `helm --set-file`, without expressions: `a.b`, `list[0].text`, or \
         `files.app\\.conf` for a dot in a key; a position is at most {MAX_POSITION}"
        ),
    )
}

/// Parses a path as Helm does: `a.0` is a key, and only `a[0]` is a position.
fn parse_path(text: &str) -> Option<Vec<PathStep>> {
    let keys = split_path(text).filter(|keys| keys.len() <= MAX_STEPS && !text.contains("{{"))?;
    let mut rest = text;
    let mut path = Vec::new();
    for key in keys {
        rest = rest.strip_prefix('.').unwrap_or(rest);
        let is_position = rest.starts_with('[') && !rest.starts_with("[\"");
        let plain = key.replace('.', "\\.");
        let spellings = [format!("[\"{key}\"]"), format!("\"{key}\""), format!("[{key}]"), plain];
        rest = spellings.iter().find_map(|spelling| rest.strip_prefix(spelling.as_str()))?;
        if key.is_empty() || is_position && path.is_empty() {
            return None;
        }
        path.push(match is_position {
            true => PathStep::Position(key.parse().ok().filter(|at| *at <= MAX_POSITION)?),
            false => PathStep::Key(key.into()),
        });
    }
    rest.is_empty().then_some(path)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::option;

    use super::PathStep::{Key, Position};
    use super::parse_path;
    use crate::random::{for_all, for_mutated};

    #[test]
    fn paths_are_read_as_helm_reads_them() {
        let key = |text: &str| Key(text.into());
        assert_eq!(parse_path("a.http-snippet"), Some(vec![key("a"), key("http-snippet")]));
        assert_eq!(parse_path(r"a.app\.conf"), Some(vec![key("a"), key("app.conf")]));
        assert_eq!(parse_path(r#"a["app.conf"]"#), Some(vec![key("a"), key("app.conf")]));
        assert_eq!(parse_path("a[1].b"), Some(vec![key("a"), Position(1), key("b")]));
        assert_eq!(parse_path("a.404"), Some(vec![key("a"), key("404")]));
        for bad in ["", "a.", "a..b", "[0]", "a[x]", "a[1", "a[99999]", "${{ cluster.name }}"] {
            assert_eq!(parse_path(bad), None, "{bad}");
        }
    }

    #[test]
    fn a_path_in_helms_syntax_reads_back_as_its_steps() {
        for_all(300, vec(("[a0é. /-]{1,4}", option::of(0..=1000_usize)), 1..5), |parts| {
            let (mut written, mut steps) = (Vec::new(), Vec::new());
            for (key, position) in parts {
                let index = position.map(|at| format!("[{at}]")).unwrap_or_default();
                written.push(key.replace('.', "\\.") + &index);
                steps.push(Key(key.into()));
                steps.extend(position.map(Position));
            }
            assert_eq!(parse_path(&written.join(".")), Some(steps));
        });
    }

    #[test]
    fn any_text_is_refused_or_starts_at_a_key() {
        for_mutated(500, &["a.b[0].c", r#"a["b.c"]."d".e\.f"#], ".|\\|\"|[|]|9999|é", &|text| {
            assert!(parse_path(text).is_none_or(|path| matches!(path[0], Key(_))));
        });
    }
}
