//! This module collects what a chart says about its values, in its schema and in the comments of values.yaml.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::schema_walk::places;
use crate::yaml::Node;

/// Some charts paste whole manuals above a key.
const MAX_CHARACTERS: usize = 800;

/// `Descriptions` holds a text for each value, by its dotted path.
#[derive(Default, Serialize, Deserialize)]
pub struct Descriptions(BTreeMap<String, String>);

impl Descriptions {
    /// `values` is the parsed form of `text`. What the schema says outranks a comment.
    pub fn collect(text: &str, values: &Node, schema: Option<&Value>) -> Self {
        let mut found = Self::default();
        found.add_comments(text, values, &mut Vec::new());
        found.add_parameters(text);
        for place in schema.map(places).unwrap_or_default() {
            if let Some(description) = place.schemas.iter().find_map(|part| part["description"].as_str()) {
                found.set(place.path.join("."), description);
            }
        }
        found
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn of(&self, path: &[&str]) -> Option<&str> {
        self.0.get(&path.join(".")).map(String::as_str)
    }

    fn set(&mut self, path: String, text: &str) {
        let text = text.trim();
        let shortened = match text.char_indices().nth(MAX_CHARACTERS) {
            Some((end, _)) => format!("{}...", &text[..end]),
            None => text.to_owned(),
        };
        if !shortened.is_empty() && !path.is_empty() {
            self.0.insert(path, shortened);
        }
    }

    fn add_comments<'n>(&mut self, text: &str, map: &'n Node, path: &mut Vec<&'n str>) {
        for entry in map.entries() {
            path.push(&entry.key);
            if let Some(comment) = comment_above(text, entry.key_span.range().start) {
                self.set(path.join("."), &comment);
            }
            self.add_comments(text, &entry.value, path);
            path.pop();
        }
    }

    /// Adds Bitnami's `## @param PATH TEXT` lines, which may stand anywhere.
    fn add_parameters(&mut self, text: &str) {
        for line in text.lines().filter(|line| line.trim_start().starts_with('#')) {
            let parameter = uncommented(line).strip_prefix("@param ");
            if let Some((path, description)) = parameter.and_then(|rest| rest.split_once(' ')) {
                self.set(path.to_owned(), description);
            }
        }
    }
}

fn uncommented(line: &str) -> &str {
    let text = line.trim().trim_start_matches('#');
    text.strip_prefix(' ').unwrap_or(text)
}

/// Returns the prose in the comment lines right above the key that starts at `offset`.
fn comment_above(text: &str, offset: usize) -> Option<String> {
    let before = text.get(..offset)?;
    let above = before.trim_end_matches(' ');
    let indentation = &before[above.len()..];
    // A comment that is indented further belongs to the key before.
    let is_own = |line: &&str| line.strip_prefix(indentation).is_some_and(|rest| rest.starts_with('#'));
    let mut lines: Vec<&str> =
        above.strip_suffix('\n')?.rsplit('\n').take_while(is_own).map(uncommented).collect();
    lines.reverse();
    // By the convention of helm-docs, a description starts at `# --`.
    let marked = lines.iter().rposition(|line| line.starts_with("-- "));
    if let Some(start) = marked {
        lines.drain(..start);
        lines[0] = &lines[0]["-- ".len()..];
    }
    let mut is_in_annotation = false;
    lines.retain(|line| {
        is_in_annotation ^= *line == "@schema";
        !is_in_annotation && !line.starts_with(['@', '+'])
    });
    let is_prose = marked.is_some() || lines.iter().any(|line| !is_commented_out_yaml(line));
    is_prose.then(|| lines.join("\n"))
}

fn is_commented_out_yaml(line: &str) -> bool {
    let first_word = line.split_whitespace().next().unwrap_or("-");
    first_word == "-" || first_word.ends_with(':') && first_word.starts_with(char::is_lowercase)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Descriptions;
    use crate::random::for_mutated;
    use crate::yaml::{Input, parse_as_helm};

    const VALUES: &str = "\
# How many.
# +docs:property
replicas: 1
labels: {}
  # team: a
image:
  # registry: example.com
  name: app
  # digest: of the key before
  # @schema
  # type: string
  # @schema
  # -- The tag,
  # if any.
  # @default -- the chart's
  tag: ''
## @param service.port The port.
##
service: {port: 80}
# Outranked.
mode: a
";

    #[test]
    fn each_convention_gives_the_prose_and_nothing_else() {
        for text in [VALUES.to_owned(), VALUES.replace('\n', "\r\n")] {
            let values = parse_as_helm(Input::transient("", &text)).unwrap();
            let schema = json!({
                "properties": {"mode": {"$ref": "#/$defs/mode"}},
                "$defs": {"mode": {"description": "The mode."}},
            });
            let found = Descriptions::collect(&text, &values, Some(&schema));
            let expected = json!({
                "image.tag": "The tag,\nif any.",
                "mode": "The mode.",
                "replicas": "How many.",
                "service.port": "The port.",
            });
            assert_eq!(json!(found), expected);
        }
    }

    #[test]
    fn any_comments_give_trimmed_prose() {
        for_mutated(300, &[VALUES], "#|# -- |@schema|@param | |\n|\r\n|é", &|text| {
            let Ok(values) = parse_as_helm(Input::transient("", text)) else { return };
            for (path, prose) in Descriptions::collect(text, &values, None).0 {
                assert!(!path.is_empty() && !prose.is_empty() && prose.trim() == prose);
            }
        });
    }
}
