//! This module checks names, labels and annotations against the rules of Kubernetes and Helm.

use super::symbolic::with_samples;
use crate::diagnostic::{Code, Diagnostic, Result, Spanned};
use crate::fleet::Layer;
use crate::yaml::{Entry, Node, Text};

/// A `Rule` says what a name is for, which decides how long it may be and whether it may have dots.
#[derive(Clone, Copy)]
pub enum Rule {
    Addon,
    Namespace,
    Release,
    /// The name is that of an engine's object of this kind, and also becomes a label.
    Object(&'static str),
    /// The name refers to a Secret or ConfigMap that someone else makes.
    Reference,
}

fn is_dns_label(bytes: &[u8]) -> bool {
    let is_alphanumeric = |byte: &u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    bytes.first().is_some_and(is_alphanumeric)
        && bytes.last().is_some_and(is_alphanumeric)
        && bytes.iter().all(|byte| is_alphanumeric(byte) || *byte == b'-')
}

pub fn is_dns_name(text: &str) -> bool {
    text.as_bytes().split(|byte| *byte == b'.').all(is_dns_label)
}

pub fn check(rule: Rule, name: &Spanned<Text>) -> Result<()> {
    let (what, limit, allows_dots) = match rule {
        Rule::Addon => ("addon or chart", 63, false),
        Rule::Namespace => ("namespace", 63, false),
        Rule::Release => ("Helm release", 53, true),
        Rule::Object(kind) => (kind, 63, true),
        Rule::Reference => ("Secret or ConfigMap", 253, true),
    };
    let text = with_samples(name);
    let is_valid = if allows_dots { is_dns_name(&text) } else { is_dns_label(text.as_bytes()) };
    let (problem, help) = if !is_valid {
        (
            "is not valid".to_owned(),
            "use lower-case letters, digits and `-`, with a letter or digit at each end",
        )
    } else if text.len() > limit {
        let help = match rule {
            Rule::Release => "set a shorter `releaseName`",
            Rule::Object("Application") => {
                "set a shorter `argocd.applicationName`, or shorten the cluster's or the addon's name"
            }
            _ => "choose a shorter name",
        };
        (format!("has {} characters, and the limit is {limit}", text.len()), help)
    } else {
        return Ok(());
    };
    Err(Diagnostic::new(Code::InvalidName, format!("the {what} name `{name}` {problem}"))
        .at(name.span)
        .help(help))
}

pub fn check_cluster_name(layer: &Layer) -> Result<()> {
    let name = Spanned::new(layer.name.clone(), layer.spec.written.span);
    check(Rule::Object("cluster"), &name).map_err(|invalid| {
        let rule = invalid.help.as_deref().unwrap_or("");
        let help = format!("a cluster is named by its file, so rename that: {rule}");
        invalid.help(help)
    })
}

pub fn is_label_text(text: &str) -> bool {
    let text = with_samples(text);
    text.len() <= 63
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.ends_with(|c: char| c.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

/// Checks an object's labels and annotations.
///
/// The API server refuses a whole object over one bad label or oversized annotations.
pub fn check_metadata(metadata: &Node) -> Result<()> {
    let section = |name: &str| metadata.get(name).map_or(&[][..], Node::entries);
    let help = "use at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end";
    for entry in section("labels").iter().chain(section("annotations")) {
        let is_valid = match entry.key.split_once('/') {
            Some((prefix, name)) => {
                prefix.len() <= 253 && is_dns_name(&prefix.to_lowercase()) && is_label_text(name)
            }
            None => is_label_text(&entry.key),
        };
        if !is_valid {
            let message = format!("`{}` is not a valid label or annotation key", entry.key);
            return Err(Diagnostic::new(Code::InvalidName, message)
                .at(entry.key_span)
                .help(format!("after an optional `domain/`, {help}")));
        }
    }
    let is_invalid = |value: &Node| {
        !value.as_written().map_or(value.is_null(), |text| text.is_empty() || is_label_text(text))
    };
    if let Some(label) = section("labels").iter().find(|label| is_invalid(&label.value)) {
        let message = format!("the value of the label `{}` is not valid", label.key);
        return Err(Diagnostic::new(Code::InvalidName, message).at(label.value.span).help(help));
    }
    check_annotation_size(section("annotations"))
}

fn check_annotation_size(annotations: &[Entry]) -> Result<()> {
    const MAX_BYTES: usize = 256 << 10;
    let size = |entry: &Entry| entry.key.len() + entry.value.as_written().map_or(0, str::len);
    if annotations.iter().map(size).sum::<usize>() > MAX_BYTES
        && let Some(largest) = annotations.iter().max_by_key(|entry| size(entry))
    {
        return Err(Diagnostic::new(
            Code::Oversized,
            "these annotations exceed Kubernetes' limit of 256 KiB",
        )
        .at(largest.key_span)
        .help("move the data to a ConfigMap"));
    }
    Ok(())
}
