//! This module writes a node as JSON, for reports.

use serde::ser::{Serialize, Serializer};

use super::{Kind, Node, Value};

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.value {
            Value::Map(map) => {
                serializer.collect_map(map.entries.iter().map(|entry| (&entry.key, &entry.value)))
            }
            Value::List(items) => serializer.collect_seq(items.iter()),
            Value::Scalar(scalar) => match (scalar.kind, scalar.canonical()) {
                (Kind::Blank | Kind::Null, _) => serializer.serialize_none(),
                (Kind::Bool(flag), _) => serializer.serialize_bool(flag),
                (Kind::String, text) => serializer.serialize_str(&text),
                (Kind::Integer | Kind::Float, text) => match text.parse::<serde_json::Number>() {
                    Ok(number) => number.serialize(serializer),
                    Err(_) => serializer.serialize_str(&text),
                },
            },
        }
    }
}
