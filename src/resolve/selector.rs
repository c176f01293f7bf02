//! This module parses and tests Kubernetes' label selectors, as `kubectl -l` takes them.

use std::str::FromStr;

use super::Cluster;

/// A `Selector` chooses the clusters whose labels meet all of its comma-separated requirements.
#[derive(Clone, Debug)]
pub struct Selector {
    written: String,
    requirements: Vec<Requirement>,
}

#[derive(Clone, Debug)]
struct Requirement {
    key: String,
    /// The label must have one of these values. With `None`, it only has to be set.
    values: Option<Vec<String>>,
    is_negated: bool,
}

impl Selector {
    pub fn matches(&self, cluster: &Cluster<'_>) -> bool {
        self.requirements.iter().all(|Requirement { key, values, is_negated }| {
            let is_allowed =
                |label: &str| values.as_ref().is_none_or(|values| values.iter().any(|value| value == label));
            cluster.label(key).is_some_and(is_allowed) != *is_negated
        })
    }
}

impl std::fmt::Display for Selector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.written)
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut in_parentheses = false;
        let parts = text.split(|c| {
            match c {
                '(' => in_parentheses = true,
                ')' => in_parentheses = false,
                _ => {}
            }
            c == ',' && !in_parentheses
        });
        let requirements = parts.map(|part| {
            requirement(part.trim()).ok_or_else(|| {
                format!("`{part}` is none of key=value, key!=value, key, !key, key in (a,b), key notin (a,b)")
            })
        });
        Ok(Self { written: text.to_owned(), requirements: requirements.collect::<Result<_, _>>()? })
    }
}

fn requirement(text: &str) -> Option<Requirement> {
    let (key, values, is_negated) = if let Some((head, list)) = text.split_once('(') {
        let (key, operator) =
            head.trim_end().rsplit_once(' ').filter(|(_, operator)| matches!(*operator, "in" | "notin"))?;
        (key, Some(list.strip_suffix(')')?), operator == "notin")
    } else if let Some((key, value)) = text.split_once("!=") {
        (key, Some(value), true)
    } else if let Some((key, value)) = text.split_once("==").or(text.split_once('=')) {
        (key, Some(value), false)
    } else {
        (text.strip_prefix('!').unwrap_or(text), None, text.starts_with('!'))
    };
    let key = key.trim();
    let is_word = |text: &str| !text.contains(['=', '!', '(', ')', '<', '>']);
    if key.is_empty() || key.contains(' ') || !is_word(key) || !values.is_none_or(is_word) {
        return None;
    }
    let values = values.map(|values| values.split(',').map(|value| value.trim().to_owned()).collect());
    Some(Requirement { key: key.to_owned(), values, is_negated })
}
