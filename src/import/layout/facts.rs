//! This module turns strings that vary with the cluster into expressions, so that layers can share them.
//!
//! A string is first explained by what the cluster has already: its name, its environment and its facts.
//! What still varies may become a new fact.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::entry::Entries;
use super::layers::ClusterFile;
use super::new_facts::{NewFacts, identifier};
use super::strings::{Place, Strings, rewrite};
use crate::resolve::expression::push_expression;
use crate::yaml::{Node, Text};

/// A longer text is no longer a fact about a cluster.
const MAX_FACT_LENGTH: usize = 120;
const FACT_PATH: &str = "cluster.facts.";

/// A `Variable` is the path of an expression, with its value on each cluster that has one.
struct Variable {
    path: String,
    values: Strings,
}

/// An `Occurring` is a variable whose value a string holds: its position, its path and that value.
type Occurring<'a> = (usize, &'a str, &'a str);

/// Rewrites the entries, and adds the new facts that they read.
pub fn extract(clusters: &[ClusterFile], addons: &mut Entries, facts: &mut NewFacts) {
    let mut variables = known_variables(clusters);
    let known = variables.len();
    let mut unexplained = Vec::new();
    rewrite(addons, &mut |place, strings| {
        if variety(&templates(strings, &variables)) > 1
            && let Some(part) = varying_part(place, strings)
        {
            unexplained.push(Unexplained { place: place.clone(), strings: strings.clone(), part });
        }
        strings.clone()
    });
    add_variables(unexplained, clusters, &mut variables, facts);

    rewrite(addons, &mut |_, strings| {
        let templates = templates(strings, &variables);
        for Variable { path, values } in &variables[known..] {
            let expression = format!("${{{{ {path} }}}}");
            let readers = templates.iter().filter(|(_, template)| template.contains(&expression));
            for (cluster, value) in readers.filter_map(|(cluster, _)| values.get_key_value(cluster)) {
                facts.set(path.trim_start_matches(FACT_PATH), cluster, value.as_str().into());
            }
        }
        templates
    });
}

/// `Unexplained` holds the strings of one place that the known variables leave different, and the part of them that varies.
struct Unexplained {
    place: Place,
    strings: Strings,
    part: Strings,
}

/// Adds a variable for each part that deserves to be a fact.
fn add_variables(
    mut all: Vec<Unexplained>,
    clusters: &[ClusterFile],
    variables: &mut Vec<Variable>,
    facts: &mut NewFacts,
) {
    // A short part, such as a region, may explain the longer strings that hold it.
    all.sort_by_key(|one| (Reverse(one.part.len()), one.part.values().map(String::len).max()));
    for Unexplained { place, strings, part } in &all {
        let uses: Vec<&Unexplained> = all.iter().filter(|other| holds(&other.strings, part)).collect();
        if !is_worth_a_fact(place, part, uses.len() > 1, clusters) || is_explained(strings, variables) {
            continue;
        }
        let is_local = uses.iter().all(|other| other.place.addon == place.addon);
        let addon = is_local.then_some(place.addon.as_str());
        // A place in which the part stands alone says best what it is.
        let alone =
            uses.iter().find(|other| holds(part, &other.strings) && other.strings.len() == part.len());
        let is_whole_elsewhere = uses.iter().all(|other| other.strings == *strings);
        let (name, values) = match alone {
            Some(alone) => (facts.name(&alone.place.keys, addon), part),
            // Where nothing else needs the part, a whole address is easier to read than a piece of one.
            None if is_whole_elsewhere && strings.values().all(|text| is_fit(text)) => {
                (facts.name(&place.keys, addon), strings)
            }
            None => {
                let mut keys = place.keys.clone();
                let last = keys.pop().unwrap_or_default();
                keys.push(format!("{last}_part").into());
                (facts.name(&keys, addon), part)
            }
        };
        variables.push(Variable { path: format!("{FACT_PATH}{name}"), values: values.clone() });
    }
}

fn is_fit(text: &str) -> bool {
    text.len() <= MAX_FACT_LENGTH && !text.contains(char::is_whitespace)
}

fn known_variables(clusters: &[ClusterFile]) -> Vec<Variable> {
    let variable = |path: String, value: &dyn Fn(&ClusterFile) -> Option<&str>| {
        let values =
            clusters.iter().filter_map(|cluster| Some((cluster.name.clone(), value(cluster)?.into())));
        Variable { path, values: values.collect() }
    };
    let mut variables = vec![
        variable("cluster.name".into(), &|cluster| Some(&cluster.name)),
        variable("cluster.environment".into(), &ClusterFile::environment),
    ];
    let facts = clusters.iter().filter_map(|cluster| cluster.keys.get("facts")).flat_map(Node::entries);
    let names: BTreeSet<&Text> = facts.map(|fact| &fact.key).collect();
    for name in names.into_iter().filter(|name| **name == identifier(name)) {
        let path = format!("{FACT_PATH}{name}");
        variables.push(variable(path, &|cluster| cluster.keys.get_path(&["facts", name])?.as_string()));
    }
    variables
}

/// Returns whether expressions leave at most half as many different strings.
fn is_explained(strings: &Strings, variables: &[Variable]) -> bool {
    let remaining = variety(&templates(strings, variables));
    remaining * 2 <= variety(strings)
}

fn variety(strings: &Strings) -> usize {
    strings.values().collect::<BTreeSet<_>>().len()
}

/// Returns the strings, with a template in place of those that it yields. It must yield two different ones.
fn templates(strings: &Strings, variables: &[Variable]) -> Strings {
    // Each template is listed with the position of its variable, since an earlier one wins a tie.
    let mut yields: BTreeMap<(usize, String), Strings> = BTreeMap::new();
    for (cluster, text) in strings {
        let mut found: Vec<Occurring<'_>> = Vec::new();
        for (at, Variable { path, values }) in variables.iter().enumerate() {
            if let Some(value) =
                values.get(cluster).filter(|value| !value.is_empty() && text.contains(*value))
            {
                found.push((at, path, value));
            }
        }
        let mut choices: Vec<(usize, Vec<Occurring<'_>>)> =
            found.iter().map(|one| (one.0, vec![*one])).collect();
        found.sort_by_key(|(_, _, value)| Reverse(value.len()));
        choices.push((variables.len(), found));
        for (rank, choice) in choices {
            let template = substituted(text, &choice);
            yields.entry((rank, template)).or_default().insert(cluster.clone(), text.clone());
        }
    }
    let mut result = strings.clone();
    loop {
        yields.retain(|_, yielded| variety(yielded) > 1);
        let best = yields.iter().min_by_key(|(_, yielded)| Reverse(yielded.len()));
        let Some(((_, template), yielded)) = best.map(|(key, yielded)| (key.clone(), yielded.clone())) else {
            return result;
        };
        for cluster in yielded.keys() {
            result.insert(cluster.clone(), template.clone());
            for others in yields.values_mut() {
                others.remove(cluster);
            }
        }
    }
}

/// Replaces each of the values by its expression, where it stands as whole words.
fn substituted(text: &str, variables: &[Occurring<'_>]) -> String {
    let mut template = String::new();
    let mut at = 0;
    while let Some(character) = text[at..].chars().next() {
        let stands_here = |(_, _, value): &&Occurring<'_>| {
            text[at..].starts_with(value) && is_boundary(text, at) && is_boundary(text, at + value.len())
        };
        if let Some((_, path, value)) = variables.iter().find(stands_here) {
            push_expression(path, &mut template);
            at += value.len();
        } else {
            template.push(character);
            at += character.len_utf8();
        }
    }
    template
}

/// Returns whether this offset lies between characters, and not inside a word.
fn is_boundary(text: &str, at: usize) -> bool {
    text.is_char_boundary(at)
        && !(text[..at].ends_with(char::is_alphanumeric) && text[at..].starts_with(char::is_alphanumeric))
}

/// Returns each string without the words with which all start and end, if the rest could be a fact.
fn varying_part(place: &Place, strings: &Strings) -> Option<Strings> {
    let first = strings.values().next()?;
    let shortest = strings.values().map(String::len).min()?;
    let everywhere = |test: &dyn Fn(&str) -> bool| strings.values().all(|text| test(text));
    // A part starts and ends with a letter or a digit, so that an address or an id is not cut at a dash.
    let start = (0..shortest).rev().find(|&length| {
        everywhere(&|text| {
            text.as_bytes()[..length] == first.as_bytes()[..length]
                && is_boundary(text, length)
                && !text[..length].ends_with(|c: char| c.is_alphanumeric())
                && !is_inside_number(text, length)
        })
    })?;
    let end = (0..shortest - start).rev().find(|&length| {
        everywhere(&|text| {
            let at = text.len() - length;
            text.as_bytes()[at..] == first.as_bytes()[first.len() - length..]
                && is_boundary(text, at)
                && !text[at..].starts_with(|c: char| c.is_alphanumeric())
                && !is_inside_number(text, at + 1)
        })
    })?;
    let part: Strings = strings
        .iter()
        .map(|(cluster, text)| (cluster.clone(), text[start..text.len() - end].into()))
        .collect();
    let is_setting = place.is_version() || part.values().any(|text| is_amount_or_switch(text));
    (part.values().all(|text| is_fit(text)) && !is_setting).then_some(part)
}

/// Returns whether this offset follows a dot between two digits, as in an address or a version.
fn is_inside_number(text: &str, at: usize) -> bool {
    let around = at.checked_sub(2).and_then(|start| text.as_bytes().get(start..=at));
    matches!(around, Some([before, b'.', after]) if before.is_ascii_digit() && after.is_ascii_digit())
}

/// Returns whether this is a quantity, a duration, a version or a switch. Those are chosen, and are no facts.
fn is_amount_or_switch(text: &str) -> bool {
    let is_short_number = text.starts_with(|c: char| c.is_ascii_digit()) && text.len() <= 6;
    is_short_number || crate::fleet::exact_version(text).is_some() || matches!(text, "true" | "false")
}

/// Returns whether the strings hold this part on each of their clusters.
fn holds(strings: &Strings, part: &Strings) -> bool {
    strings.iter().all(|(cluster, text)| part.get(cluster).is_some_and(|value| text.contains(value)))
}

/// Returns whether a part describes the clusters, and is not just a choice that some of them made.
///
/// Most environments must have a value of their own. Plain words, such as log levels, need the most proof.
fn is_worth_a_fact(place: &Place, part: &Strings, is_reused: bool, clusters: &[ClusterFile]) -> bool {
    let having = clusters.iter().filter(|cluster| part.contains_key(&cluster.name));
    let environments: BTreeSet<&str> =
        having.map(|cluster| cluster.environment().unwrap_or(&cluster.name)).collect();
    let variety = variety(part);
    let is_word = |text: &String| text.chars().all(|c| c.is_alphabetic() || c == '_');
    let is_identifier = part.values().filter(|text| is_word(text)).count() * 2 < part.len();
    let has_proof = if is_identifier {
        is_reused || place.is_in_block || variety > 2
    } else {
        is_reused && variety >= environments.len().max(3)
    };
    variety * 2 > environments.len() && has_proof && !place.keys.is_empty()
}
