//! This module keeps the credentials in a source out of the fleet, and off the screen.

use super::Description;
use crate::diagnostic::{Diagnostic, Source, Span, secrets};
use crate::import::left_out;
use crate::text::some_of;
use crate::yaml::credentials::masked;
use crate::yaml::{Node, Text};

/// Pulumi prints this in place of a secret.
const BLINDED: &str = "[secret]";

/// Returns the same file and line without its text, since in JSON any line can hold a credential.
pub fn concealed(place: Span) -> Span {
    const STAND_IN: &str = "(not shown, since this file may hold credentials)";
    if !place.is_written() {
        return place;
    }
    let above = place.line() - 1;
    Source::keep(place.path(), "\n".repeat(above) + STAND_IN).span(above..above + STAND_IN.len())
}

/// Returns a syntax error in a form that quotes nothing of the file.
pub fn without_excerpt(problem: Diagnostic) -> Diagnostic {
    let Some(place) = problem.span() else { return problem };
    // An unquoted password that starts with `!` reads as a tag, which the message would quote.
    let headline = problem.headline();
    let parts: Vec<&str> =
        headline.split('`').map(|part| if part.starts_with('!') { "!..." } else { part }).collect();
    problem
        .restated(parts.join("`"))
        .at(concealed(place))
        .help("give the tool's own YAML or JSON output, unedited and in UTF-8, without its warnings")
}

fn is_credential_text(text: &str) -> bool {
    text == BLINDED || secrets::is_credential_document(text)
}

/// Returns whether Terraform or Pulumi's Automation API has marked this output as a secret.
fn is_marked_sensitive(node: &Node) -> bool {
    node.get("value").is_some()
        && ["sensitive", "secret"].iter().any(|mark| node.written_at(&[mark]) == Some("true"))
}

/// Returns whether a report would mask any of `value`, or there is another sign of a credential in it.
///
/// A fact that is wrongly left out can be added by hand, but one that is committed stays in the history.
fn holds_credential(key: &str, value: &Node) -> bool {
    // A switch such as `enable_token` names one at most.
    let is_named_as_one = |key: &str, node: &Node| {
        secrets::judge_key(key).is_some() && !matches!(node.as_written(), Some("" | "true" | "false"))
    };
    let mut found = is_named_as_one(key, value) || masked(value, false) != *value;
    value.walk(&mut |entry, node| {
        found |= entry.is_some_and(|entry| is_named_as_one(&entry.key, node))
            || is_marked_sensitive(node)
            || node.as_string().is_some_and(is_credential_text);
    });
    found
}

/// Removes the labels and facts that look like credentials, and names all that are left out.
pub fn withhold(description: &mut Description) -> Option<Diagnostic> {
    let Description { labels, facts, withheld, place, .. } = description;
    let mut keep = |key: &Text, value: &Node| {
        let is_secret = holds_credential(key, value);
        if is_secret {
            withheld.push(key.clone());
        }
        !is_secret
    };
    labels.retain(|key, value| keep(key, &Node::from(&*value)));
    facts.retain(|key, value| keep(key, value));
    if withheld.is_empty() {
        return None;
    }
    Some(left_out(
        format!("left out as sensitive: {}", some_of(withheld, 20)),
        concealed(*place),
        "facts are committed to git; if one of these is no credential, add it to the cluster's file by hand",
    ))
}
