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
        _ => secrets::is_secret_key(key) && is_scalar(),
    }
}

fn is_credential(node: &Node, is_under_secret_key: bool) -> bool {
    let Some(text) = node.as_written().filter(|_| !matches!(node.kind(), Some(Kind::Bool(_)))) else {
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
    is_under_secret_key && !text.is_empty() && !is_reference || !secrets::evident(text).is_empty()
}

pub fn check(data: &Node, report: &mut Report) {
    fn visit(node: &Node, key: Option<&Entry>, is_secret: bool, report: &mut Report) {
        if is_credential(node, is_secret) {
            let subject = key.map_or("this".to_owned(), |entry| format!("`{}`", entry.key));
            // At the key: of a block of text, the value's own line would be the secret.
            report.push(
                Diagnostic::new(Code::PlainCredential, format!("{subject} looks like a credential in plain text"))
                    .at(key.map_or(node.span, |entry| entry.key_span))
                    .help("it would be committed with the output: have the chart read an existing Secret, made by External Secrets or SOPS"),
            );
        }
        node.as_list().unwrap_or(&[]).iter().for_each(|item| visit(item, None, is_secret, report));
        for entry in node.entries() {
            visit(&entry.value, Some(entry), is_secret || holds_secrets(node, &entry.key), report);
        }
    }
    visit(data, None, false, report);
}

/// A copy that is safe to show.
pub fn masked(node: &Node, is_secret: bool) -> Node {
    let shown: Node = match &node.value {
        Value::Scalar(scalar) if is_credential(node, is_secret) || has_secret_line(&scalar.text) => {
            HIDDEN.into()
        }
        Value::Scalar(_) => node.clone(),
        Value::List(items) => items.iter().map(|item| masked(item, is_secret)).collect(),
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

/// `--password=x`, or a `password: x` line in an embedded configuration file.
fn has_secret_line(text: &str) -> bool {
    text.lines().filter_map(|line| line.split_once([':', '='])).any(|(key, value)| {
        secrets::is_secret_key(key.trim().trim_matches('"')) && is_credential(&value.trim().into(), true)
    })
}
