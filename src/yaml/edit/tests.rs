//! These tests check that an edit gives the intended tree and keeps every other byte.

use proptest::collection::vec;
use proptest::prelude::{BoxedStrategy, Just, Strategy, any, prop_oneof};
use proptest::sample::{Index, select};
use serde_yaml::Value;

use super::{remove, set};
use crate::diagnostic::{Code, Source};
use crate::random::for_all;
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

/// A `Styled` is one entry of a map, with the way in which it is written.
#[derive(Clone, Debug)]
struct Styled {
    above: &'static str,
    quote: &'static str,
    value: Written,
    comment: &'static str,
    /// This follows the entry in a flow map, unless it is the last.
    separator: &'static str,
}

#[derive(Clone, Debug)]
enum Written {
    Scalar(&'static str),
    Literal,
    /// A block map is indented by this much more than its key. Without that, the map is in flow style.
    Map(Option<usize>, Vec<Styled>),
}

fn entries(depth: usize, is_block: bool) -> BoxedStrategy<Vec<Styled>> {
    let scalar =
        select(&["plain", "'it''s'", "\"é # }\"", "1.30", "true", "[a, b]", "&name word", "!!str 5"]);
    let scalar = scalar.prop_map(Written::Scalar);
    let flow = || entries(depth - 1, false).prop_map(|inner| Written::Map(None, inner));
    let block =
        || (1..5_usize, entries(depth - 1, true)).prop_map(|(by, inner)| Written::Map(Some(by), inner));
    let value = match (depth, is_block) {
        (0, false) => scalar.boxed(),
        (0, true) => prop_oneof![5 => scalar, 1 => Just(Written::Literal)].boxed(),
        (_, false) => prop_oneof![5 => scalar, 1 => flow()].boxed(),
        (_, true) => prop_oneof![2 => scalar, 1 => Just(Written::Literal), 1 => flow(), 2 => block()].boxed(),
    };
    let above = select(&["", "", "\n", "# above\n"]);
    let comment = select(if is_block { &["", "  # note: {x}"][..] } else { &[""] });
    let entry = (above, select(&["", "'", "\""]), value, comment, select(&[", ", " , "])).prop_map(
        |(above, quote, value, comment, separator)| Styled { above, quote, value, comment, separator },
    );
    vec(entry, 1..4).boxed()
}

/// `Targets` holds the path of each map of a file, and of each plain value in it.
#[derive(Default)]
struct Targets {
    maps: Vec<Vec<String>>,
    values: Vec<Vec<String>>,
}

fn write_map(entries: &[Styled], path: &[String], indent: Option<usize>, targets: &mut Targets) -> String {
    targets.maps.push(path.to_vec());
    let mut text = String::new();
    for (number, Styled { above, quote, value, comment, separator }) in entries.iter().enumerate() {
        let key = format!("k{number}");
        let inner = [path, std::slice::from_ref(&key)].concat();
        let margin = " ".repeat(indent.unwrap_or(0));
        let value = match value {
            Written::Scalar(scalar) => {
                targets.values.extend((!scalar.starts_with('[')).then_some(inner));
                format!(" {scalar}{comment}")
            }
            Written::Literal => format!(" |\n{margin}  text\n{margin}  # no comment"),
            Written::Map(None, map) => format!(" {}{comment}", write_map(map, &inner, None, targets)),
            Written::Map(Some(by), map) => {
                format!("{comment}\n{}", write_map(map, &inner, Some(margin.len() + by), targets))
            }
        };
        let (above, separator) = if indent.is_some() { (*above, "\n") } else { ("", *separator) };
        let separator = if number + 1 < entries.len() { separator } else { "" };
        text += &format!("{above}{margin}{quote}{key}{quote}:{value}{separator}");
    }
    if indent.is_some() { text } else { format!("{{{text}}}") }
}

/// An `Edit` is a file, and a path in it that is to be set.
#[derive(Debug)]
struct Edit {
    text: String,
    path: Vec<String>,
    replaces: bool,
}

fn edits() -> impl Strategy<Value = Edit> {
    let root = prop_oneof![4 => (Just(Some(0)), entries(3, true)), 1 => (Just(None), entries(3, false))];
    let frame =
        (select(&["", "---\n", "# top\n"]), select(&["", "\n", "\n\n# end\n"]), select(&["\n", "\r\n"]));
    let target = (any::<bool>(), any::<Index>(), 1..=2_usize);
    (root, frame, target).prop_map(|((indent, entries), (start, end, line_end), (replaces, place, added))| {
        let mut targets = Targets::default();
        let body = write_map(&entries, &[], indent, &mut targets);
        let replaces = replaces && !targets.values.is_empty();
        let mut path = place.get(if replaces { &targets.values } else { &targets.maps }).clone();
        if !replaces {
            path.extend(["new", "1.30"].into_iter().take(added).map(str::to_owned));
        }
        Edit { text: format!("{start}{body}{end}").replace('\n', line_end), path, replaces }
    })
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
    let values = select(&["1.30-r2", "v1.2.3", "a: b", "it's", ">=1 <2"]);
    for_all(3000, (edits(), values), |(Edit { text, path, replaces }, new)| {
        let path: Vec<&str> = path.iter().map(String::as_str).collect();
        let edited = set(Source::keep("random.yaml", &text), &path, new).unwrap();

        let read = |text: &str| serde_yaml::from_str::<Value>(&format!("{text}\n")).unwrap();
        let mut intended = read(&text);
        *path.iter().fold(&mut intended, |value, key| &mut value[*key]) = new.into();
        assert_eq!(read(&edited), intended, "{edited}");
        let lost = lossy(changed_part(&text, &edited));
        if replaces {
            let old_values = ["plain", "it''s", "é # }", "1.30", "true", "word", "5"];
            assert!(old_values.iter().any(|old| old.contains(&*lost)), "it lost {lost:?}");
        } else {
            assert_eq!(lost, "", "{edited}");
            assert_eq!(remove(Source::keep("random.yaml", &edited), &path).unwrap(), text, "{edited}");
        }
        assert!(!text.contains('\r') || !edited.replace("\r\n", "").contains('\n'), "it mixes line ends");
    });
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
