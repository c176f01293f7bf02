//! This module holds the patterns by which house rules choose names, files and paths.

use schemars::{Schema, SchemaGenerator, json_schema};

use crate::diagnostic::{Code, Diagnostic, Report, Result, Span, Spanned};
use crate::fleet::read::Read;
use crate::fleet::{AddonSpec, Layer, LayerKind, LayerSpec, Record, RelPath, addon_name, revision};
use crate::text::did_you_mean;
use crate::yaml::{Node, Text, split_path};

/// In the path of a setting, this stands for a key that could be any, such as `"*"` or an expression.
pub const ANY_KEY: &str = "*";

/// A `Wildcard` is text in which `*` stands for any text.
#[derive(Clone, Debug)]
pub struct Wildcard(Text);

impl Wildcard {
    pub fn matches(&self, text: &str) -> bool {
        let Some((head, pieces)) = self.0.split_once('*') else { return self.0 == text };
        let (middle, tail) = pieces.rsplit_once('*').unwrap_or(("", pieces));
        let inner = text.strip_prefix(head).and_then(|rest| rest.strip_suffix(tail));
        let after =
            |inner| middle.split('*').try_fold(inner, |rest: &str, piece| Some(rest.split_once(piece)?.1));
        inner.and_then(after).is_some()
    }

    /// Returns whether a key that lists these patterns lets `text` through. A key that is left out does.
    pub fn admit(patterns: &[Self], text: &str) -> bool {
        patterns.is_empty() || patterns.iter().any(|pattern| pattern.matches(text))
    }

    /// Returns the pattern as it applies to the names of addons, in which `_` and `-` are one.
    pub fn for_addons(&self) -> Self {
        Self(addon_name(&self.0))
    }
}

impl Read for Wildcard {
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
        Text::read(node, key, report).map(Self)
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        Text::schema(generator)
    }
}

/// A `LayerPattern` chooses layers by their files, as in `tenants/*`.
#[derive(Clone, Debug)]
pub struct LayerPattern {
    pub written: Spanned<Text>,
    pattern: Wildcard,
}

impl LayerPattern {
    /// Returns whether it matches the layer's path, with or without its subfolders.
    ///
    /// A frozen override counts as the file that it is a copy of.
    pub fn matches(&self, layer: &Layer) -> bool {
        let is_own_file =
            !matches!(layer.kind, LayerKind::Settings | LayerKind::Builtin | LayerKind::Revision);
        if !is_own_file || layer.path.is_empty() {
            return false;
        }
        let path = RelPath::new(layer.path);
        let path = revision::split_override(&path).map_or(path, |(_, original)| original);
        let short = RelPath::new(layer.kind.folder()).join(&layer.name);
        self.pattern.matches(without_extension(path.as_str())) || self.pattern.matches(short.as_str())
    }
}

fn without_extension(path: &str) -> &str {
    path.strip_suffix(".yaml").or(path.strip_suffix(".yml")).unwrap_or(path)
}

impl Read for LayerPattern {
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
        let written = Spanned::<Text>::read(node, key, report)?;
        let pattern = without_extension(written.trim_start_matches("./"));
        let is_in_folder = |(folder, name): (&str, &str)| {
            !name.is_empty() && LayerKind::IN_FOLDERS.iter().any(|kind| kind.folder() == folder)
        };
        if pattern == "defaults"
            || pattern.starts_with('*')
            || pattern.split_once('/').is_some_and(is_in_folder)
        {
            return Some(Self { pattern: Wildcard(pattern.into()), written });
        }
        report.push(
            Diagnostic::new(Code::InvalidValue, format!("`{written}` cannot be the file of a layer"))
                .at(node.span)
                .help("write `defaults`, or a name below stacks/, environments/, tenants/, profiles/ or clusters/, such as tenants/*"),
        );
        None
    }

    fn schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string"})
    }
}

/// A `PathPattern` chooses a path in a layer, and all that lies below it.
#[derive(Clone, Debug)]
pub struct PathPattern {
    keys: Vec<Wildcard>,
    place: Span,
}

impl PathPattern {
    pub fn parse(text: &str, place: Span) -> Result<Self> {
        let invalid = |why: String, help: String| {
            Diagnostic::new(Code::InvalidValue, format!("`{text}` is not a path in a layer: {why}"))
                .at(place)
                .help(help)
        };
        let keys =
            split_path(text).filter(|keys| keys.iter().all(|key| !key.is_empty() && !key.starts_with('.')));
        let Some(keys) = keys else {
            let help = "join keys with dots, and write a key with dots as `labels[\"example.com/team\"]`";
            return Err(invalid("it is malformed".to_owned(), help.to_owned()));
        };
        let mut keys: Vec<Text> =
            keys.iter().map(|key| key.strip_suffix('+').unwrap_or(key).into()).collect();
        let unknown = |(key, help)| invalid(format!("`{key}` is no key there"), help);
        respell::<LayerSpec>(&mut keys, 0).map_err(unknown)?;
        if keys[0] == "addons" && keys.len() > 1 {
            keys[1] = addon_name(&keys[1]);
            respell::<AddonSpec>(&mut keys, 2).map_err(unknown)?;
            if keys.len() > 3 && keys[2] == "extraCharts" {
                keys[3] = addon_name(&keys[3]);
                respell::<AddonSpec>(&mut keys, 4).map_err(unknown)?;
            }
        }
        while keys.last().is_some_and(|key| key == ANY_KEY) {
            keys.pop();
        }
        Ok(Self { keys: keys.into_iter().map(Wildcard).collect(), place })
    }

    /// Returns the addon that it names, if that is a single one.
    pub fn addon(&self) -> Option<Spanned<Text>> {
        match self.keys.as_slice() {
            [first, name, ..] if first.0 == "addons" && !name.0.contains('*') => {
                Some(Spanned::new(name.0.clone(), self.place))
            }
            _ => None,
        }
    }

    /// Returns whether all that is at `path` lies at or below the pattern.
    pub fn covers(&self, path: &[Text]) -> bool {
        path.len() >= self.keys.len() && self.keys.iter().zip(path).all(|(own, key)| own.matches(key))
    }

    /// Returns whether `path` may be at the pattern, below it or above it.
    pub fn meets(&self, path: &[Text]) -> bool {
        self.keys.iter().zip(path).all(|(own, key)| key == ANY_KEY || own.matches(key))
    }

    pub fn depth(&self) -> usize {
        self.keys.len()
    }

    /// Returns whether it names the last key of `path` outright, and not through a `*`.
    pub fn names_end_of(&self, path: &[Text]) -> bool {
        self.keys.iter().zip(path).next_back().is_none_or(|(own, _)| !own.0.contains('*'))
    }
}

/// Gives the key at `position` its main spelling. It fails with an unknown key and a remedy.
fn respell<R: Record>(keys: &mut [Text], position: usize) -> Result<(), (Text, String)> {
    let Some(key) = keys.get_mut(position).filter(|key| !key.contains('*')) else { return Ok(()) };
    let Some(main) = R::canonical(key) else {
        let known = R::FIELDS.iter().map(|field| field.keys[0]);
        let help = did_you_mean(key, known, "a Helm value is written as addons.NAME.values.KEY");
        return Err((key.clone(), help));
    };
    *key = main.into();
    Ok(())
}

impl Read for PathPattern {
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
        let text = Text::read(node, key, report)?;
        report.check(Self::parse(&text, node.span))
    }

    fn schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string"})
    }
}

#[cfg(test)]
mod tests {
    use regex_lite::Regex;

    use super::Wildcard;
    use crate::random::for_all;

    #[test]
    fn a_star_stands_for_any_text_and_nothing_else_is_special() {
        let matches = |pattern: &str, text| Wildcard(pattern.into()).matches(text);
        for (pattern, text) in [("*", ""), ("a*", "a/b"), ("a**c", "ac"), ("*b*d", "abcbd"), ("[a]?", "[a]?")]
        {
            assert!(matches(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in [("a", "ab"), ("ab*ba", "aba"), ("*b*c*", "cb"), ("[a]", "a"), ("?", "a")] {
            assert!(!matches(pattern, text), "{pattern} {text}");
        }
    }

    #[test]
    fn a_wildcard_agrees_with_a_regular_expression() {
        for_all(500, ("[aé*]{0,5}", "[aé]{0,5}"), |(pattern, text)| {
            let expression = Regex::new(&format!("^{}$", pattern.replace('*', ".*"))).unwrap();
            assert_eq!(Wildcard(pattern.into()).matches(&text), expression.is_match(&text));
        });
    }
}
