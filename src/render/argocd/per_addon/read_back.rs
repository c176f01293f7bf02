//! This module reads back what a hub's ApplicationSet, as it was written, gives its discovered clusters.

use super::generators::{DIMENSIONS, digest, share_of};
use crate::render::marker::Selection;
use crate::resolve::symbolic::CLUSTER_NAME;
use crate::yaml::{self, Node};

/// Returns which Secrets of a class get the set's addon, and each Application that they can get.
pub fn of_class(set: &Node, class: &str) -> Option<(Selection, Vec<Node>)> {
    let merged = set.list_at(&["spec", "generators"]).iter().find_map(|generator| generator.get("merge"))?;
    let (base, overrides) = merged.list_at(&["generators"]).split_first()?;
    let name = base.written_at(&["clusters", "values", "name"])?.strip_prefix("{{ ")?.strip_suffix(" }}")?;
    let own = overrides
        .iter()
        .filter_map(|generator| generator.get("clusters"))
        .find(|clusters| clusters.get_path(&["values", "patch"]).is_some() && selects(clusters, class))?;
    let template = |key: &str| own.written_at(&["values", key]).map(without_declarations);
    let selection = Selection {
        enabled: share_of(template("enabled")?),
        provided: share_of(template("provided").unwrap_or("false")),
        application: digest(name),
    };
    let parse = |text: &String| yaml::parse(yaml::Input::transient("patch", text)).ok();
    Some((selection, documents_of(template("patch")?).iter().filter_map(parse).collect()))
}

/// Returns whether a cluster generator selects the Secrets of a class, which is named by its labels.
fn selects(clusters: &Node, class: &str) -> bool {
    clusters.list_at(&["selector", "matchExpressions"]).iter().all(|requirement| {
        let key = requirement.written_at(&["key"]);
        let mut labels = DIMENSIONS.into_iter().zip(class.split('/'));
        let label = labels.find(|(dimension, _)| Some(*dimension) == key).map(|(_, label)| label);
        let is_listed = requirement.list_at(&["values"]).iter().any(|value| value.as_written() == label);
        is_listed == (requirement.written_at(&["operator"]) == Some("In"))
    })
}

fn without_declarations(mut template: &str) -> &str {
    while template.starts_with("{{ $")
        && let Some((_, rest)) = template.split_once(" -}}\n")
    {
        template = rest;
    }
    template
}

/// A `Branch` is where the reader is in one `if` of a template.
#[derive(PartialEq)]
enum Branch {
    /// The `if` chooses among whole documents, so both of its sides are read.
    Document,
    /// The `if` is within a document, and this side holds what the Secret gives.
    Taken,
    Skipped,
}

/// Returns each document that a template can yield, with a placeholder for what it reads from the Secret.
fn documents_of(template: &str) -> Vec<String> {
    let mut documents = Vec::new();
    let mut current = String::new();
    let mut branches = Vec::new();
    let mut rest = template;
    while !rest.is_empty() {
        let (text, action, after) = next_action(rest);
        rest = after;
        let is_read = !branches.contains(&Branch::Skipped);
        if is_read {
            current.push_str(text);
        }
        if matches!(action, "else" | "end") && branches.last() == Some(&Branch::Document) {
            documents.push(std::mem::take(&mut current));
        }
        match action {
            "" => {}
            "else" => {
                if let Some(branch @ Branch::Taken) = branches.last_mut() {
                    *branch = Branch::Skipped;
                }
            }
            "end" => {
                branches.pop();
            }
            _ if action.starts_with("if ") => {
                branches.push(if current.is_empty() { Branch::Document } else { Branch::Taken });
            }
            _ if !is_read => {}
            "\"{{\"" => current.push_str("{{"),
            _ => current.push_str(CLUSTER_NAME),
        }
    }
    documents.push(current);
    documents.retain(|document| !document.is_empty());
    documents
}

/// Splits a template into the text before its first action, the inside of that action, and the rest.
fn next_action(template: &str) -> (&str, &str, &str) {
    let Some(start) = template.find("{{ ") else { return (template, "", "") };
    let (text, inside) = (&template[..start], &template[start + "{{ ".len()..]);
    let mut is_quoted = false;
    let mut is_escaped = false;
    for (offset, character) in inside.char_indices() {
        if !is_quoted && let Some(rest) = inside[offset..].strip_prefix(" }}") {
            return (text, &inside[..offset], rest);
        }
        if character == '"' && !is_escaped {
            is_quoted = !is_quoted;
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    (template, "", "")
}

#[cfg(test)]
mod tests {
    use super::documents_of;
    use crate::random::for_mutated;

    #[test]
    fn any_template_keeps_the_text_before_it() {
        let corpus = [
            r#"{{ if eq .a "}}\"" }}a: {{ "{{" }}{{ if .b }}{{ .c }}{{ else }}d{{ end }}{{ else }}e{{ end }}"#,
        ];
        for_mutated(300, &corpus, "{{ | }}|\"|\\|{{ end }}|{{ else }}|é", &|template| {
            assert!(documents_of(&format!("start{template}"))[0].starts_with("start"));
        });
    }
}
