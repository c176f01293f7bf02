//! This module finds the functions that a Go template calls, without parsing it whole.

use std::ops::Range;

/// Returns the place of each bare word in a template's actions. Fields, variables, strings and comments
/// are passed over.
pub fn function_names(template: &str) -> Vec<Range<usize>> {
    let mut names = Vec::new();
    let mut at = 0;
    while let Some(start) = template.get(at..).and_then(|rest| rest.find("{{")) {
        at = scan_action(template.as_bytes(), at + start + 2, &mut names);
    }
    names
}

/// Adds the names in the action that goes on at `at`, and returns where the text after it starts.
fn scan_action(bytes: &[u8], mut at: usize, names: &mut Vec<Range<usize>>) -> usize {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let after = |from: usize, end: &[u8]| {
        memchr::memmem::find(&bytes[from..], end).map_or(bytes.len(), |found| from + found + end.len())
    };
    while at < bytes.len() {
        at = match bytes[at..] {
            [b'}', b'}', ..] => return at + 2,
            [b'/', b'*', ..] => after(at + 2, b"*/"),
            [b'`', ..] => after(at + 1, b"`"),
            [quote @ (b'"' | b'\''), ..] => after_quoted(bytes, at + 1, quote),
            [first, ..] if is_word(&first) => {
                let end = at + bytes[at..].iter().take_while(|byte| is_word(byte)).count();
                if !matches!(bytes[at - 1], b'.' | b'$') {
                    names.push(at..end);
                }
                end
            }
            _ => at + 1,
        };
    }
    bytes.len()
}

/// Returns where a quoted string ends. It cannot go past its line.
fn after_quoted(bytes: &[u8], mut at: usize, quote: u8) -> usize {
    while let Some(&byte) = bytes.get(at) {
        if byte == quote || byte == b'\n' {
            return at + 1;
        }
        at += if byte == b'\\' { 2 } else { 1 };
    }
    bytes.len()
}

#[cfg(test)]
mod tests {
    use super::function_names;
    use crate::random::for_mutated;

    #[test]
    fn only_the_bare_words_of_actions_count() {
        let template =
            r#"now {{- /* now }} */ -}} {{ .now $now "now }} \" now" `{{ now }}` | date now }} é {{ "é\"#;
        let names = Vec::from_iter(function_names(template).into_iter().map(|name| &template[name]));
        assert_eq!(names, ["date", "now"]);
    }

    #[test]
    fn the_names_in_any_template_are_words_in_order() {
        let corpus = [r#"a {{- /* b */ -}} {{ .c $d "e\"" `f` 'g' | date now }} {{ uuidv4 }}"#];
        for_mutated(500, &corpus, "{{|}}|/*|*/|\"|`|'|\\|\n|é", &|template| {
            let mut end = 0;
            for name in function_names(template) {
                assert!(end < name.start && template[..name.start].contains("{{"));
                end = name.end;
                assert!(template[name].chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));
            }
        });
    }
}
