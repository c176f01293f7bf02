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

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::sample::select;

    use super::Selector;
    use crate::random::{for_all, for_mutated};

    #[test]
    fn each_form_reads_back_as_its_requirement() {
        let operator = select(&["", "!", "=", "==", "!=", " in ", " notin "]);
        let requirement = ("[a-z][a-z./_-]{0,5}", operator, vec("[a-z0-9.-]{0,3}", 1..4));
        for_all(300, (vec(requirement, 1..4), select(&[",", " , "])), |(requirements, comma)| {
            let (mut written, mut expected) = (Vec::new(), Vec::new());
            for (key, operator, values) in requirements {
                let (text, values) = match operator {
                    "" | "!" => (format!("{operator}{key}"), None),
                    " in " | " notin " => (format!("{key}{operator}({})", values.join(comma)), Some(values)),
                    _ => (format!("{key}{operator}{}", values[0]), Some(values[..1].to_vec())),
                };
                written.push(text);
                expected.push((key, values, matches!(operator, "!" | "!=" | " notin ")));
            }
            let read = written.join(comma).parse::<Selector>().unwrap().requirements;
            assert_eq!(
                Vec::from_iter(read.into_iter().map(|it| (it.key, it.values, it.is_negated))),
                expected
            );
        });
    }

    #[test]
    fn no_operator_ends_up_in_a_key_or_a_value() {
        for_mutated(500, &["a=b,c!=d,!e", "a in (b, c),d notin (e)"], ",|=|!|(|)| | in |é", &|text| {
            let Ok(selector) = text.parse::<Selector>() else { return };
            for requirement in &selector.requirements {
                let mut words = requirement.values.iter().flatten().chain([&requirement.key]);
                assert!(words.all(|word| !word.contains([',', '=', '!', '(', ')'])), "{requirement:?}");
            }
        });
    }
}
