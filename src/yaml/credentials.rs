//! Finds what looks like a credential in plain text: to warn of it, and to keep it out of reports.

use crate::diagnostic::secrets::{self, HIDDEN};
use crate::diagnostic::{Code, Diagnostic, Report};
use crate::yaml::{Entry, Kind, Map, Node, Value};

/// Whether all that `parent` holds under `key` is meant to be secret.
pub fn holds_secrets(parent: &Node, key: &str) -> bool {
    let is_scalar = || parent.get(key).is_some_and(|value| value.as_scalar().is_some());
    match key {
        "stringData" => true,
        "data" => parent.written_at(&["kind"]) == Some("Secret"),
        // An environment variable.
        "value" => parent.written_at(&["name"]).is_some_and(secrets::is_secret_key),
        // Beside a reference to a Secret, it names one of that Secret's keys.
        "secretKey" if parent.entries().iter().any(|other| refers_to_secret(&other.key)) => false,
        _ => secrets::is_secret_key(key) && is_scalar(),
    }
}

fn refers_to_secret(key: &str) -> bool {
    matches!(key, "remoteRef" | "name" | "secret" | "secretName") || key.contains("existing")
}

/// The item after a flag such as `--token`.
fn follows_secret_flag(items: &[Node], at: usize) -> bool {
    let flag = at.checked_sub(1).and_then(|before| items[before].as_string());
    flag.is_some_and(|flag| {
        flag.starts_with("--")
            && !["--enable", "--disable", "--no-", "--use"].iter().any(|switch| flag.starts_with(switch))
            && secrets::is_secret_key(flag)
            && !flag.contains('=')
    }) && !items[at].as_string().is_some_and(|own| own.starts_with('-'))
}

fn is_credential(node: &Node, is_under_secret_key: bool) -> bool {
    let Some(text) = node.as_written().filter(|_| {
        !matches!(node.kind(), Some(Kind::Bool(_)))
            && !matches!(node.as_written(), Some("0" | "1" | "true" | "false"))
    }) else {
        return false;
    };
    // These name a secret that something else fills in.
    let is_reference = text.contains("{{")
        || text.contains("${")
        || ["$(", "$__", "<", "vault:", "ref+", "op://", "arn:", "ENC["]
            .iter()
            .any(|start| text.starts_with(start))
        || text
            .strip_prefix('$')
            .is_some_and(|name| name.starts_with(char::is_alphabetic) && !name.contains('$'));
    is_under_secret_key && !text.is_empty() && !is_reference || !secrets::find_credentials(text).is_empty()
}

pub fn check(data: &Node, report: &mut Report) {
    fn visit(node: &Node, key: Option<&Entry>, is_secret: bool, report: &mut Report) {
        if is_credential(node, is_secret)
            || node.as_string().is_some_and(|text| text.lines().any(surely_holds_secret))
        {
            let subject = key.map_or("this".to_owned(), |entry| format!("`{}`", entry.key));
            // At the key: of a block of text, the value's own line would be the secret.
            report.push(
                Diagnostic::new(Code::PlainCredential, format!("{subject} looks like a credential in plain text"))
                    .at(key.map_or(node.span, |entry| entry.key_span))
                    .help("it would be committed with the output: have the chart read an existing Secret, made by External Secrets or SOPS"),
            );
        }
        let items = node.as_list().unwrap_or(&[]);
        items
            .iter()
            .enumerate()
            .for_each(|(at, item)| visit(item, None, is_secret || follows_secret_flag(items, at), report));
        for entry in node.entries() {
            visit(&entry.value, Some(entry), is_secret || holds_secrets(node, &entry.key), report);
        }
    }
    visit(data, None, false, report);
}

/// A copy that is safe to show.
pub fn masked(node: &Node, is_secret: bool) -> Node {
    let shown: Node = match &node.value {
        _ if is_credential(node, is_secret) || reads_secret_fact(node) => HIDDEN.into(),
        Value::Scalar(scalar) if scalar.text.lines().any(|line| secret_start(line).is_some()) => {
            let lines = scalar.text.split('\n').map(|line| {
                secret_start(line).map_or(line.to_owned(), |at| format!("{}{HIDDEN}", &line[..at]))
            });
            lines.collect::<Vec<_>>().join("\n").into()
        }
        Value::Scalar(_) => node.clone(),
        Value::List(items) => items
            .iter()
            .enumerate()
            .map(|(at, item)| masked(item, is_secret || follows_secret_flag(items, at)))
            .collect(),
        Value::Map(map) => {
            let mask = |entry: &Entry| Entry {
                value: masked(&entry.value, is_secret || holds_secrets(node, &entry.key)),
                ..entry.clone()
            };
            Map { entries: map.entries.iter().map(mask).collect() }.into()
        }
    };
    shown.at(node.span)
}

/// An evaluated expression keeps its own place, whose text names what it read.
fn reads_secret_fact(node: &Node) -> bool {
    let is_evaluated = node.as_written().is_some_and(|text| !text.contains("${{"));
    let mut expressions =
        node.span.text().split("{{").skip(1).filter_map(|rest| Some(rest.split_once("}}")?.0));
    let is_secret_fact = |word: &str| {
        (word.contains(".facts.") || word.contains(".annotations.")) && secrets::is_secret_key(word)
    };
    is_evaluated && expressions.any(|inner| inner.split([' ', '(', ')']).any(is_secret_fact))
}

/// Where the secret starts in `--password=x`, or in a `password: x` line of an embedded file.
fn secret_start(line: &str) -> Option<usize> {
    let is_before_secret = |at: &usize| {
        let key = line[..*at]
            .trim_end_matches([' ', '"'])
            .rsplit([' ', '"', ';', '&', '?', ':', '/'])
            .next()
            .unwrap_or("");
        let value = line[at + 1..].trim().trim_matches(['"', ',']);
        secrets::is_secret_key(key)
            && !line.starts_with("arn:")
            && !value.starts_with(['/', '{', '|'])
            && is_credential(&value.into(), true)
    };
    line.match_indices([':', '=']).map(|(at, _)| at).find(is_before_secret).map(|at| at + 1)
}

/// Stricter than for masking: comments, prose and function calls are no reason to warn.
fn surely_holds_secret(line: &str) -> bool {
    let is_comment = ["#", "//", ";"].iter().any(|start| line.trim_start().starts_with(start));
    !is_comment && secret_start(line).is_some_and(|at| !line[at..].trim().contains([' ', '(']))
}
