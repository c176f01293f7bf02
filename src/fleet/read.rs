//! This module turns YAML nodes into typed values, and the same types into JSON Schema.
//!
//! serde would stop at a file's first mistake and lose the places. This reads on, and keeps them.

use indexmap::IndexMap;
use schemars::{Schema, SchemaGenerator, json_schema};

use crate::diagnostic::{Code, Diagnostic, Report, Spanned};
use crate::yaml::{Kind, Node, Text};

/// `Read` is implemented by each type that can stand in a fleet's files.
pub trait Read: Sized {
    /// Reads the value of `key`. Returns `None` only after reporting why.
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self>;

    fn schema(generator: &mut SchemaGenerator) -> Schema;
}

pub fn wrong_type(node: &Node, key: &str, expected: &str) -> Diagnostic {
    let help = match node.kind() {
        Some(Kind::Blank | Kind::Null) => format!("give it {expected}, or remove the line"),
        _ => format!("write {expected} here, and check the indentation"),
    };
    Diagnostic::new(Code::WrongType, format!("`{key}` must be {expected}, found {}", node.describe()))
        .at(node.span)
        .help(help)
}

/// Reads text and parses it. `parse` fails with what is wrong; `help` says what is right.
pub fn read_parsed<T>(
    node: &Node,
    key: &str,
    report: &mut Report,
    parse: impl FnOnce(&str) -> Option<T>,
    help: &str,
) -> Option<T> {
    let text = Text::read(node, key, report)?;
    let invalid =
        || Diagnostic::new(Code::InvalidValue, format!("`{text}` is not a valid `{key}`")).at(node.span);
    report.check(parse(&text).ok_or_else(|| invalid().help(help)))
}

impl Read for Text {
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
        report.check(node.as_written().map(Text::from).ok_or_else(|| wrong_type(node, key, "text")))
    }

    fn schema(_: &mut SchemaGenerator) -> Schema {
        // An editor sees `1.30` as a number; stackgen keeps its text.
        json_schema!({"type": ["string", "number", "boolean"]})
    }
}

/// Reads a boolean, also one in quotes, as labels and Terraform write it.
pub fn flag(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

impl Read for bool {
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
        report.check(node.as_written().and_then(flag).ok_or_else(|| wrong_type(node, key, "true or false")))
    }

    fn schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"enum": [true, false, "true", "false"]})
    }
}

impl Read for i64 {
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
        let number = node.as_written().and_then(|text| text.parse().ok());
        report.check(number.ok_or_else(|| wrong_type(node, key, "a whole number")))
    }

    fn schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "integer"})
    }
}

impl<T: Read> Read for Spanned<T> {
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
        T::read(node, key, report).map(|value| Spanned::new(value, node.span))
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        T::schema(generator)
    }
}

impl<T: Read> Read for Option<T> {
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
        T::read(node, key, report).map(Some)
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        T::schema(generator)
    }
}

impl<T: Read> Read for Box<T> {
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
        T::read(node, key, report).map(Box::new)
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        T::schema(generator)
    }
}

/// A single item may stand in place of a list.
impl<T: Read> Read for Vec<T> {
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
        let items = if node.is_null() { &[] } else { node.as_list().unwrap_or(std::slice::from_ref(node)) };
        Some(items.iter().filter_map(|item| T::read(item, key, report)).collect())
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        let item = T::schema(generator);
        json_schema!({"anyOf": [{"type": ["array", "null"], "items": item}, item]})
    }
}

/// `Named` is a map with keys of the user's choosing. Each value carries the place of its key.
pub type Named<T> = IndexMap<Text, Spanned<T>>;

impl<T: Read> Read for Named<T> {
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
        expect_map(node, key, report)?;
        let entries = node.entries().iter().filter_map(|entry| {
            Some((
                entry.key.clone(),
                Spanned::new(T::read(&entry.value, &entry.key, report)?, entry.key_span),
            ))
        });
        Some(entries.collect())
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["object", "null"], "additionalProperties": T::schema(generator)})
    }
}

/// Reports anything but a map. A blank passes too: that is what commenting out a map's lines leaves.
pub fn expect_map(node: &Node, key: &str, report: &mut Report) -> Option<()> {
    let is_map = node.as_map().is_some() || node.is_null();
    report.check(if is_map { Ok(()) } else { Err(wrong_type(node, key, "a map")) })
}

/// A `Clearable` is a setting that a later layer can take back with `null`. A key with nothing under it is
/// left alone, so that commenting out its lines never removes anything.
#[derive(Clone, Debug, Default)]
pub enum Clearable<T> {
    #[default]
    Unset,
    Cleared,
    Set(T),
}

impl<T> Clearable<T> {
    pub fn get(&self) -> Option<&T> {
        match self {
            Self::Set(value) => Some(value),
            _ => None,
        }
    }

    /// Returns what holds after this layer, given what held before it.
    pub fn over<'a>(&'a self, inherited: Option<&'a T>) -> Option<&'a T> {
        if matches!(self, Self::Unset) { inherited } else { self.get() }
    }
}

impl<T: Read> Read for Clearable<T> {
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
        match node.kind() {
            Some(Kind::Blank) => Some(Self::Unset),
            Some(Kind::Null) => Some(Self::Cleared),
            _ => T::read(node, key, report).map(Self::Set),
        }
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [T::schema(generator), {"type": "null"}]})
    }
}

/// Declares an enum that is written as one of a few words.
macro_rules! keyword {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$each:meta])* $variant:ident = $word:literal),* $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum $name { $($(#[$each])* #[serde(rename = $word)] $variant),* }

        impl $name {
            pub const WORDS: &[&str] = &[$($word),*];

            pub fn from_word(word: &str) -> Option<Self> {
                match word { $($word => Some(Self::$variant),)* _ => None }
            }

            pub fn word(self) -> &'static str {
                match self { $(Self::$variant => $word),* }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.word())
            }
        }

        impl $crate::fleet::read::Read for $name {
            fn read(node: &$crate::yaml::Node, key: &str, report: &mut $crate::diagnostic::Report) -> Option<Self> {
                let help = || format!("write one of: {}", Self::WORDS.join(", "));
                node.as_written()
                    .and_then(Self::from_word)
                    .or_else(|| $crate::fleet::read::read_parsed(node, key, report, Self::from_word, &help()))
            }

            fn schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"enum": Self::WORDS})
            }
        }
    };
}
pub(crate) use keyword;
