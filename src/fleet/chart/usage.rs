//! This module finds the values that a chart's templates read. Many charts leave optional ones out of
//! values.yaml.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// These take a map whole, so any key in it has an effect.
const TAKE_WHOLE: [&str; 12] = [
    "toYaml",
    "toJson",
    "toPrettyJson",
    "toRawJson",
    "toToml",
    "range",
    "tpl",
    "merge",
    "mergeOverwrite",
    "mustMergeOverwrite",
    "keys",
    "deepCopy",
];

/// `Usage` says which values a chart's templates read. Its paths are dotted, and start at `.Values`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// These values are read by name.
    pub paths: BTreeSet<String>,
    /// These values are taken whole, as by `toYaml`.
    pub whole: BTreeSet<String>,
    /// These are handed on by `with`, a variable or `include`, so any of `words` may be read below them.
    pub opened: BTreeSet<String>,
    /// These field names are read from something other than `.Values`.
    pub words: BTreeSet<String>,
}

fn is_path_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_.$-".contains(character)
}

impl Usage {
    pub fn add(&mut self, template: &str) {
        let actions: Vec<&str> = template
            .split("{{")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once("}}")?.0))
            .filter(|action| !action.contains("/*"))
            .collect();
        let tokens = |action: &'_ str| {
            action
                .split(|c| !is_path_character(c))
                .filter(|token| !matches!(*token, "" | "-"))
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        for (at, action) in actions.iter().enumerate() {
            let own = tokens(action);
            let takes_whole =
                |tokens: &[String]| tokens.iter().any(|token| TAKE_WHOLE.contains(&token.as_str()));
            // `with .Values.x`, and right below it `toYaml .`
            let passes_dot = || {
                actions[at + 1..]
                    .iter()
                    .take(3)
                    .map(|next| tokens(next))
                    .any(|next| takes_whole(&next) && next.iter().any(|token| token == "."))
            };
            let is_whole =
                takes_whole(&own) || own.first().is_some_and(|first| first == "with") && passes_dot();
            let is_opened = action.contains('=')
                || action.contains(").")
                || own.iter().any(|token| {
                    ["with", "include", "template", "index", "get", "hasKey", "dig", "dict"]
                        .contains(&token.as_str())
                });
            for token in &own {
                match token.split_once(".Values").map(|(_, path)| path.trim_matches('.')) {
                    Some(path) => {
                        self.paths.insert(path.to_owned());
                        if is_whole && !path.is_empty() {
                            self.whole.insert(path.to_owned());
                        }
                        if is_opened && !is_whole {
                            self.opened.insert(path.to_owned());
                        }
                    }
                    None if token.contains('.') => {
                        self.words.extend(token.split('.').skip(1).map(str::to_owned))
                    }
                    None if action.contains(&format!("\"{token}\"")) => {
                        self.words.insert(token.clone());
                    }
                    None => {}
                }
            }
        }
    }

    pub fn include(&mut self, other: &Self) {
        self.paths.extend(other.paths.iter().cloned());
        self.whole.extend(other.whole.iter().cloned());
        self.opened.extend(other.opened.iter().cloned());
        self.words.extend(other.words.iter().cloned());
    }

    /// Returns the keys of the map at `parent` that are read by their full path.
    pub fn keys_of(&self, parent: &str) -> impl Iterator<Item = &str> + use<'_> {
        let prefix = if parent.is_empty() { String::new() } else { format!("{parent}.") };
        let below = self.paths.range(prefix.clone()..).map_while(move |path| path.strip_prefix(&prefix));
        below.filter_map(|rest| rest.split('.').next())
    }

    /// Returns whether the templates may read `key` of the map at `parent` through a variable or `with`.
    pub fn may_read(&self, parent: &str, key: &str) -> bool {
        self.words.contains(key) && ancestors(parent).any(|ancestor| self.opened.contains(ancestor))
    }

    pub fn takes_whole(&self, path: &str) -> bool {
        ancestors(path).any(|ancestor| self.whole.contains(ancestor))
    }
}

/// Returns each path above `path`, and then `path` itself.
fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('.').map(|(at, _)| &path[..at]).chain([path])
}
