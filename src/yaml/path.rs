//! This module handles paths into a tree as people write them: `image.tag`, `args[0]` or
//! `podLabels["app.kubernetes.io/name"]`.

use std::fmt::Write;

use super::{Node, inline};

/// Returns `parent` followed by `key`, in brackets where a dot would be ambiguous.
pub fn child_path(parent: &str, key: &str) -> String {
    let is_plain = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    let mut path = parent.to_owned();
    let _ = match (is_plain, parent.is_empty()) {
        (true, true) => write!(path, "{key}"),
        (true, false) => write!(path, ".{key}"),
        (false, _) => match inline(&key.into()) {
            quoted if quoted.starts_with('"') => write!(path, "[{quoted}]"),
            plain => write!(path, "[\"{plain}\"]"),
        },
    };
    path
}

/// Splits a path into its keys. It also takes `helm --set`'s backslash before a dot.
pub fn split_path(text: &str) -> Option<Vec<String>> {
    let mut keys = Vec::new();
    let mut rest = text.strip_prefix('.').unwrap_or(text);
    while !rest.is_empty() {
        if let Some((key, after)) = escaped_key(rest) {
            keys.push(key);
            rest = after.strip_prefix('.').unwrap_or(after);
            continue;
        }
        let (key, after) = if let Some(quoted) = rest.strip_prefix("[\"") {
            quoted.split_once("\"]")?
        } else if let Some(quoted) = rest.strip_prefix('"') {
            quoted.split_once('"')?
        } else if let Some(index) = rest.strip_prefix('[') {
            index.split_once(']')?
        } else {
            let mut ends = rest.match_indices(['.', '[']).map(|(at, _)| at);
            rest.split_at(ends.find(|at| *at > 0 && !rest[..*at].ends_with('\\')).unwrap_or(rest.len()))
        };
        keys.push(key.replace("\\.", "."));
        rest = after.strip_prefix('.').unwrap_or(after);
    }
    (!keys.is_empty()).then_some(keys)
}

/// Splits a path after a key in brackets as `child_path` writes it, whose escapes are JSON's.
fn escaped_key(path: &str) -> Option<(String, &str)> {
    let quoted = path.strip_prefix('[').filter(|quoted| quoted.starts_with('"'))?;
    let mut strings = serde_json::Deserializer::from_str(quoted).into_iter();
    let key = strings.next()?.ok()?;
    Some((key, quoted[strings.byte_offset()..].strip_prefix(']')?))
}

impl Node {
    /// Calls `visit` with the path of each scalar and each empty collection.
    pub fn leaves(&self, path: &str, visit: &mut impl FnMut(String, &Node)) {
        let items = self.as_list().unwrap_or(&[]);
        if items.is_empty() && self.entries().is_empty() {
            return visit(path.to_owned(), self);
        }
        for (at, item) in items.iter().enumerate() {
            item.leaves(&format!("{path}[{at}]"), visit);
        }
        for entry in self.entries() {
            entry.value.leaves(&child_path(path, &entry.key), visit);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;

    use super::{child_path, split_path};
    use crate::random::{for_all, for_mutated, joined};

    const WORDS: &str = "a|0|.|\\|\"|'|[|]| |\n|\u{1b}|é|/|no";

    #[test]
    fn a_path_that_is_shown_reads_back_as_its_keys() {
        for_all(1000, vec(joined(WORDS, 4), 1..4), |keys| {
            let path = keys.iter().fold(String::new(), |parent, key| child_path(&parent, key));
            assert_eq!(split_path(&path), Some(keys), "{path}");
        });
    }

    #[test]
    fn any_text_is_refused_or_has_a_key() {
        for_mutated(500, &["a.b[0].c", r#".a["b.c"]."d.e".f\.g"#], WORDS, &|text| {
            assert_ne!(split_path(text), Some(Vec::new()));
        });
    }
}
