//! These tests check that an edit gives the intended tree and keeps every other byte.

use fastrand::Rng;
use serde_yaml::Value;

use super::{remove, set};
use crate::diagnostic::{Code, Source};
use crate::text::lossy;
use crate::yaml::Node;

const PIN: [&str; 2] = ["stacks", "1.30"];

fn pinned(text: &str) -> String {
    set(Source::keep("prod.yaml", text), &PIN, "1.30-r2").unwrap()
}

#[test]
fn a_pin_is_written_in_the_style_of_its_file() {
    let cases = [
        ("stacks:\n  1.30: 1.30-r1  # why\n", "stacks:\n  1.30: 1.30-r2  # why\n"),
        ("stacks:\n  '1.30': '1.30-r1'\n", "stacks:\n  '1.30': '1.30-r2'\n"),
        ("stacks: {\"1.30\": \"1.30-r1\"}", "stacks: {\"1.30\": \"1.30-r2\"}"),
        ("stacks: { 1.29: é }\n", "stacks: { 1.29: é, \"1.30\": 1.30-r2 }\n"),
        ("stacks: {}\n", "stacks: {\"1.30\": 1.30-r2}\n"),
        ("stacks: ~\n", "stacks: {\"1.30\": 1.30-r2}\n"),
        ("stacks:  # none\nx: 1\n", "stacks:  # none\n  \"1.30\": 1.30-r2\nx: 1\n"),
        ("stacks:\n    1.29: a\n\n# x\nx: 1\n", "stacks:\n    1.29: a\n    \"1.30\": 1.30-r2\n\n# x\nx: 1\n"),
        ("a:\r\n    b: 1\r\n", "a:\r\n    b: 1\r\nstacks:\r\n    \"1.30\": 1.30-r2\r\n"),
        ("a: 1", "a: 1\nstacks:\n  \"1.30\": 1.30-r2"),
        ("", "stacks:\n  \"1.30\": 1.30-r2\n"),
        ("# only this", "# only this\nstacks:\n  \"1.30\": 1.30-r2\n"),
        ("{\n  \"a\": 1\n}\n", "{\n  \"a\": 1,\n  \"stacks\": {\"1.30\": \"1.30-r2\"}\n}\n"),
        ("a: |\n  x\n  # text\n", "stacks:\n  \"1.30\": 1.30-r2\na: |\n  x\n  # text\n"),
        ("a: &r 1.30-r1\nstacks:\n  1.30: *r\n", "a: &r 1.30-r1\nstacks:\n  1.30: 1.30-r2\n"),
        ("stacks:\n  1.30: &unused 1.30-r1\n", "stacks:\n  1.30: &unused 1.30-r2\n"),
        ("a: &p {1.30: x}\nstacks:\n  <<: *p\n", "a: &p {1.30: x}\nstacks:\n  <<: *p\n  \"1.30\": 1.30-r2\n"),
    ];
    for (before, after) in cases {
        assert_eq!(pinned(before), after);
    }
}

#[test]
fn what_an_alias_shares_is_refused_at_its_line() {
    for (text, line) in [
        ("stacks:\n  1.30: &r 1.30-r1\n  1.29: *r\n", 2),
        ("a: &p {1.30: x}\nstacks: *p\n", 1),
        ("x: 1\nstacks: &p\n  1.29: x\nb: *p\n", 2),
    ] {
        let refusal = set(Source::keep("prod.yaml", text), &PIN, "1.30-r2").unwrap_err();
        assert_eq!(
            (refusal.code_name(), refusal.span().unwrap().line()),
            (Code::UnsafeEdit.name(), line),
            "{text}"
        );
    }
}

#[test]
fn removing_a_pin_keeps_comments() {
    let cases = [
        ("a: 1\nstacks:\n  1.30: x  # canary\n  1.29: y\n", "a: 1\nstacks:\n  # canary\n  1.29: y\n"),
        ("stacks:\n  # canary\n  1.30: x\na: 1\n", "  # canary\na: 1\n"),
        ("stacks: {1.30: x, 1.29: y}\n", "stacks: {1.29: y}\n"),
        ("a: 1\r\nstacks: {1.30: x}\r\nb: 2\r\n", "a: 1\r\nb: 2\r\n"),
    ];
    for (before, after) in cases {
        assert_eq!(remove(Source::keep("prod.yaml", before), &PIN).unwrap(), after);
    }
}

fn random_scalar(rng: &mut Rng) -> &'static str {
    rng.choice(["plain", "'it''s'", "\"é # }\"", "1.30", "true", "[a, b]", "&name word", "!!str 5"]).unwrap()
}

/// Writes a map in a random style, and notes the path of each map and of each plain value in it.
fn random_map(
    rng: &mut Rng,
    path: &[String],
    indent: Option<usize>,
    maps: &mut Vec<Vec<String>>,
    values: &mut Vec<Vec<String>>,
) -> String {
    maps.push(path.to_vec());
    let mut entries = Vec::new();
    for number in 0..rng.usize(1..4) {
        let (key, quote) = (format!("k{number}"), rng.choice(["", "'", "\""]).unwrap());
        let inner = [path, std::slice::from_ref(&key)].concat();
        let comment = if indent.is_some() && rng.bool() { "  # note: {x}" } else { "" };
        let value = match (rng.u8(0..6), indent) {
            (0 | 1, Some(indent)) if path.len() < 3 => {
                let deeper = indent + rng.usize(1..5);
                format!("{comment}\n{}", random_map(rng, &inner, Some(deeper), maps, values))
            }
            (2, _) if path.len() < 3 => format!(" {}{comment}", random_map(rng, &inner, None, maps, values)),
            (3, Some(indent)) => format!(" |\n{0}  text\n{0}  # no comment", " ".repeat(indent)),
            _ => {
                let scalar = random_scalar(rng);
                values.extend((!scalar.starts_with('[')).then_some(inner));
                format!(" {scalar}{comment}")
            }
        };
        let lead = indent.map(|indent| {
            format!("{}{}", rng.choice(["", "", "\n", "# above\n"]).unwrap(), " ".repeat(indent))
        });
        entries.push(format!("{}{quote}{key}{quote}:{value}", lead.unwrap_or_default()));
    }
    if indent.is_some() {
        entries.join("\n")
    } else {
        format!("{{{}}}", entries.join(rng.choice([", ", " , "]).unwrap()))
    }
}

/// The part of `one` that is left between what both texts start and end with.
fn changed_part<'a>(one: &'a str, other: &str) -> &'a [u8] {
    let start = one.bytes().zip(other.bytes()).take_while(|(left, right)| left == right).count();
    let end = one
        .bytes()
        .skip(start)
        .rev()
        .zip(other.bytes().skip(start).rev())
        .take_while(|(left, right)| left == right)
        .count();
    &one.as_bytes()[start..one.len() - end]
}

/// The trees are compared through another YAML library.
#[test]
fn a_random_edit_gives_the_intended_tree_and_keeps_every_other_byte() {
    for seed in 0..3000 {
        let (rng, mut maps, mut values) = (&mut Rng::with_seed(seed), Vec::new(), Vec::new());
        let indent = (rng.u8(0..5) > 0).then_some(0);
        let body = random_map(rng, &[], indent, &mut maps, &mut values);
        let text = format!(
            "{}{body}{}",
            rng.choice(["", "---\n", "# top\n"]).unwrap(),
            rng.choice(["", "\n", "\n\n# end\n"]).unwrap()
        );
        let text = if rng.bool() { text.replace('\n', "\r\n") } else { text };
        let existing = rng.choice(values).filter(|_| rng.bool());
        let added = ["new".to_owned(), "1.30".to_owned()];
        let path = existing
            .clone()
            .unwrap_or_else(|| [&rng.choice(&maps).unwrap()[..], &added[..rng.usize(1..3)]].concat());
        let path: Vec<&str> = path.iter().map(String::as_str).collect();
        let new = rng.choice(["1.30-r2", "v1.2.3", "a: b", "it's", ">=1 <2"]).unwrap();

        let edited = set(Source::keep("random.yaml", &text), &path, new)
            .unwrap_or_else(|_| panic!("seed {seed}: {path:?} in\n{text}"));

        let read = |text: &str| serde_yaml::from_str::<Value>(&format!("{text}\n")).unwrap();
        let mut intended = read(&text);
        *path.iter().fold(&mut intended, |value, key| &mut value[*key]) = new.into();
        assert_eq!(read(&edited), intended, "seed {seed}:\n{edited}");
        let lost = lossy(changed_part(&text, &edited));
        if existing.is_some() {
            let old_values = ["plain", "it''s", "é # }", "1.30", "true", "word", "5"];
            assert!(old_values.iter().any(|old| old.contains(&*lost)), "seed {seed} lost {lost:?}");
        } else {
            assert_eq!(lost, "", "seed {seed}:\n{edited}");
            assert_eq!(
                remove(Source::keep("random.yaml", &edited), &path).unwrap(),
                text,
                "seed {seed}:\n{edited}"
            );
        }
        assert!(
            !text.contains('\r') || !edited.replace("\r\n", "").contains('\n'),
            "seed {seed} mixes line ends"
        );
    }
}

#[test]
fn a_collection_is_replaced_without_the_comment_after_it() {
    let source = Source::keep("test.yaml", "a:\n  - x\n  - k: v\n# About b.\nb: 1\n");
    let edited = |path: &[&str], value: Node| super::set_node(source, path, &value).unwrap();
    assert_eq!(edited(&["a"], "1.30".into()), "a: \"1.30\"\n# About b.\nb: 1\n");
    assert!(edited(&["b"], "2".into()).ends_with("b: \"2\"\n"));
    assert!(edited(&["c"], Node::from_iter([true])).ends_with("b: 1\nc: [true]\n"));
    assert_eq!(super::remove(source, &["a"]).unwrap(), "# About b.\nb: 1\n");
}
