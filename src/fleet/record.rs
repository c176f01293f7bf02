//! This module reads maps with fixed keys. One declaration gives the struct, its reader and its JSON Schema.

use schemars::{Schema, SchemaGenerator, json_schema};

use super::read::expect_map;
use crate::diagnostic::{Code, Diagnostic, Report};
use crate::text::{closest, did_you_mean};
use crate::yaml::{Entry, Node};

/// A `Field` describes one key of a record.
pub struct Field {
    /// The main spelling comes first, and then any others.
    pub keys: &'static [&'static str],
    pub description: &'static str,
    pub schema: fn(&mut SchemaGenerator) -> Schema,
}

/// A `Record` is a map with fixed keys, as `record!` declares it.
pub trait Record: Default {
    const FIELDS: &[Field];

    fn empty(written: &Node) -> Self;

    fn set(&mut self, key: &str, entry: &Entry, report: &mut Report);

    /// Returns the main spelling of `key`.
    fn canonical(key: &str) -> Option<&'static str> {
        Self::FIELDS.iter().find(|field| field.keys.contains(&key)).map(|field| field.keys[0])
    }

    /// Reads the keys that `allowed` lets through, and reports all others.
    fn read_some(
        node: &Node,
        what: &str,
        allowed: &dyn Fn(&str) -> bool,
        report: &mut Report,
    ) -> Option<Self> {
        expect_map(node, what, report)?;
        let mut record = Self::empty(node);
        let mut seen: Vec<(&str, &Entry)> = Vec::new();
        for entry in node.entries() {
            let Some(key) = Self::canonical(&entry.key).filter(|key| allowed(key)) else {
                report.push(unknown_key(entry, what, Self::FIELDS, allowed));
                continue;
            };
            if let Some((_, first)) = seen.iter().find(|(earlier, _)| *earlier == key) {
                report.push(
                    Diagnostic::new(
                        Code::DuplicateKey,
                        format!("`{}` and `{}` are one key", first.key, entry.key),
                    )
                    .at(entry.key_span)
                    .also(first.key_span, "it is first set here")
                    .help("keep one of the two"),
                );
            }
            seen.push((key, entry));
            record.set(key, entry, report);
        }
        Some(record)
    }

    fn schema_of_some(allowed: &dyn Fn(&str) -> bool, generator: &mut SchemaGenerator) -> Schema {
        let mut properties = serde_json::Map::new();
        for field in Self::FIELDS.iter().filter(|field| allowed(field.keys[0])) {
            let mut schema = (field.schema)(generator);
            schema.insert("description".to_owned(), field.description.trim().into());
            properties.extend(field.keys.iter().map(|key| ((*key).to_owned(), schema.clone().to_value())));
        }
        json_schema!({"type": ["object", "null"], "properties": properties, "additionalProperties": false})
    }
}

fn unknown_key(entry: &Entry, what: &str, fields: &[Field], allowed: &dyn Fn(&str) -> bool) -> Diagnostic {
    let keys = || fields.iter().map(|field| field.keys[0]).filter(|key| allowed(key));
    let knows = |key: &str| keys().any(|known| known == key);
    let elsewhere = fields.iter().find(|field| field.keys.contains(&entry.key.as_str()));
    let help = match elsewhere {
        Some(field) => format!("remove it or move it. `{}`:{}", entry.key, field.description),
        None if closest(&entry.key, keys()).is_some() => did_you_mean(&entry.key, keys(), ""),
        None if entry.key.starts_with("x-") || entry.key.starts_with('.') => {
            "define an anchor where its value is first used".to_owned()
        }
        None if knows("values") => did_you_mean(&entry.key, keys(), "a Helm value goes under `values:`"),
        None if knows("addons") => did_you_mean(
            &entry.key,
            keys(),
            "an addon goes under `addons:`, and a values file below a folder named `files`",
        ),
        None => did_you_mean(&entry.key, keys(), "remove it"),
    };
    Diagnostic::new(Code::UnknownKey, format!("unknown key `{}` in `{what}`", entry.key))
        .at(entry.key_span)
        .help(help)
}

/// Gives a schema a name under `$defs`, which also lets it refer to itself.
pub fn named_schema(
    name: &str,
    generator: &mut SchemaGenerator,
    build: impl FnOnce(&mut SchemaGenerator) -> Schema,
) -> Schema {
    if !generator.definitions().contains_key(name) {
        generator.definitions_mut().insert(name.to_owned(), true.into());
        let schema = build(generator);
        generator.definitions_mut().insert(name.to_owned(), schema.to_value());
    }
    json_schema!({"allOf": [{"$ref": format!("#/definitions/{name}")}]})
}

/// Declares a record. Each field's doc comment is its description in the schema.
macro_rules! record {
    (
        $(#[$meta:meta])*
        pub struct $name:ident {
            $($(#[doc = $doc:literal])+ $key:literal $(| $alias:literal)* => $field:ident: $type:ty,)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default)]
        pub struct $name {
            /// This is the map as it was written.
            #[allow(dead_code, reason = "not every record needs its own place")]
            pub written: $crate::yaml::Node,
            $($(#[doc = $doc])+ pub $field: $type,)*
        }

        impl $crate::fleet::record::Record for $name {
            const FIELDS: &[$crate::fleet::record::Field] = &[$($crate::fleet::record::Field {
                keys: &[$key $(, $alias)*],
                description: concat!($($doc),+),
                schema: <$type as $crate::fleet::read::Read>::schema,
            }),*];

            fn empty(written: &$crate::yaml::Node) -> Self {
                Self { written: written.clone(), ..Self::default() }
            }

            fn set(&mut self, key: &str, entry: &$crate::yaml::Entry, report: &mut $crate::diagnostic::Report) {
                match key {
                    $($key => {
                        if let Some(value) = $crate::fleet::read::Read::read(&entry.value, &entry.key, report) {
                            self.$field = value;
                        }
                    })*
                    _ => {}
                }
            }
        }

        impl $crate::fleet::read::Read for $name {
            fn read(node: &$crate::yaml::Node, key: &str, report: &mut $crate::diagnostic::Report) -> Option<Self> {
                $crate::fleet::record::Record::read_some(node, key, &|_| true, report)
            }

            fn schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                $crate::fleet::record::named_schema(stringify!($name), generator, |generator| {
                    <Self as $crate::fleet::record::Record>::schema_of_some(&|_| true, generator)
                })
            }
        }
    };
}
pub(crate) use record;
