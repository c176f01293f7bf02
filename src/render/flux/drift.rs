//! This module translates Argo CD's `ignoreDifferences` into Flux's drift rules.

use crate::diagnostic::{Code, Diagnostic, Report, Span};
use crate::fleet::DriftRule;
use crate::yaml::{Node, map};

/// Returns a HelmRelease's `driftDetection`, which is enabled as Argo CD's self-healing is.
///
/// Where Flux cannot single out a field, it ignores what holds the field: correcting one that the user
/// wanted left alone would be the worse mistake.
pub fn detection(rules: &[DriftRule], report: &mut Report) -> Node {
    let mut detection = map! { "mode" => "enabled" };
    if !rules.is_empty() {
        detection.set_path(&["ignore"], rules.iter().map(|rule| ignore(rule, report)).collect::<Node>());
    }
    detection
}

fn ignore(rule: &DriftRule, report: &mut Report) -> Node {
    let mut paths: Vec<String> = rule.json_pointers.iter().map(ToString::to_string).collect();
    for expression in &rule.jq_path_expressions {
        let (pointer, is_exact) = pointer_of(expression);
        if !is_exact {
            warn_of_wider_rule(expression.span, &pointer, report);
        }
        paths.push(pointer);
    }
    if let Some(manager) = rule.managed_fields_managers.first() {
        warn_of_wider_rule(manager.span, "", report);
        paths.push(String::new());
    }
    paths.dedup();
    let mut target = Node::default();
    for (key, glob) in
        [("group", &rule.group), ("kind", &rule.kind), ("name", &rule.name), ("namespace", &rule.namespace)]
    {
        if let Some(glob) = glob.as_ref().filter(|glob| !glob.is_empty()) {
            target.set_path(&[key], pattern(glob));
        }
    }
    map! { "paths" => Node::from_iter(paths), "target" => target }
}

/// Translates a glob into a regular expression, which Flux anchors at both ends.
fn pattern(glob: &str) -> String {
    let mut pattern = String::new();
    for character in glob.chars() {
        match character {
            '*' => pattern.push_str(".*"),
            '?' => pattern.push('.'),
            _ if r"\.+()|[]{}^$".contains(character) => pattern.extend(['\\', character]),
            _ => pattern.push(character),
        }
    }
    pattern
}

/// Returns the JSON pointer for the plain start of a jq path, and whether that is all of the path.
fn pointer_of(expression: &str) -> (String, bool) {
    let mut pointer = String::new();
    let mut rest = expression.trim();
    // `.a, .b` names two places, which share no start.
    if rest.split('(').next().is_some_and(|outside| outside.contains(',')) {
        return (pointer, false);
    }
    while let Some((key, after)) = next_key(rest) {
        pointer = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
        rest = after.trim_start_matches('?');
    }
    (pointer, rest.is_empty())
}

/// Splits a jq path after its first `.key`, `."key"`, `["key"]` or `[0]`.
fn next_key(path: &str) -> Option<(&str, &str)> {
    if let Some(inner) = path.trim_start_matches('.').strip_prefix('[') {
        let (key, rest) = inner.split_once(']')?;
        if let Some(quoted) = key.strip_prefix('"').and_then(|key| key.strip_suffix('"')) {
            return Some((quoted, rest));
        }
        return key.parse::<usize>().is_ok().then_some((key, rest));
    }
    let path = path.strip_prefix('.')?;
    let (key, rest) = match path.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None => path.split_at(path.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(path.len())),
    };
    if key.is_empty() { None } else { Some((key, rest)) }
}

fn warn_of_wider_rule(span: Span, pointer: &str, report: &mut Report) {
    let ignored =
        if pointer.is_empty() { "the whole object".to_owned() } else { format!("all of {pointer}") };
    report.push(
        Diagnostic::new(
            Code::WiderDriftRule,
            format!("Flux cannot express this rule, so it ignores drift in {ignored}"),
        )
        .at(span)
        .help("name the fields in `jsonPointers`, which both engines read alike"),
    );
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::any;
    use serde_json::json;

    use super::pointer_of;
    use crate::random::{for_all, for_mutated};

    #[test]
    fn a_plain_jq_path_becomes_the_pointer_to_its_field() {
        for_all(300, vec(("[a0_./~-]{1,4}", any::<bool>()), 1..4), |keys| {
            let step = |(key, in_brackets): &(String, bool)| {
                if *in_brackets { format!(".[\"{key}\"]") } else { format!(".\"{key}\"?") }
            };
            let (pointer, is_whole) = pointer_of(&String::from_iter(keys.iter().map(step)));
            let object = keys.iter().rev().fold(json!(true), |inner, (key, _)| json!({key: inner}));
            assert!(is_whole && object.pointer(&pointer) == Some(&json!(true)), "{pointer}");
        });
    }

    #[test]
    fn any_jq_expression_gives_a_pointer() {
        let corpus = [r#".spec.a[0]["b/c"]."d"?"#, ".a[] | select(.b == 1), .c"];
        for_mutated(300, &corpus, ".|[|]|\"|?|,|(|é", &|expression| {
            let (pointer, _) = pointer_of(expression);
            assert!(pointer.is_empty() || pointer.starts_with('/'));
        });
    }
}
