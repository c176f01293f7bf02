//! A chart's `values.schema.json`, compiled so that it never reaches for the network.

use std::collections::BTreeSet;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, Validator};
use serde_json::Value;

use super::finding::{Finding, Problem};

pub struct Schema {
    validator: Option<Validator>,
    /// What cannot be checked offline, and why.
    pub unchecked: BTreeSet<String>,
}

impl Schema {
    pub fn compile(written: &Value) -> Self {
        let (mut schema, mut unchecked) = (written.clone(), BTreeSet::new());
        // Helm takes a draft's address in any spelling, and the latest draft by default.
        let named =
            schema.as_object_mut().and_then(|fields| fields.shift_remove("$schema")).unwrap_or_default();
        let drafts = [
            ("draft-04", Draft::Draft4),
            ("draft-06", Draft::Draft6),
            ("draft-07", Draft::Draft7),
            ("2019-09", Draft::Draft201909),
        ];
        let draft = drafts
            .into_iter()
            .find(|(name, _)| named.as_str().is_some_and(|named| named.contains(name)))
            .map_or(Draft::Draft202012, |(_, draft)| draft);
        let mut own = BTreeSet::new();
        each_object(&mut schema, &mut |fields| {
            own.extend(
                fields.get("$id").and_then(Value::as_str).map(|id| id.trim_end_matches('#').to_owned()),
            )
        });
        each_object(&mut schema, &mut |fields| {
            let address =
                fields.get("$ref").and_then(Value::as_str).and_then(|reference| reference.split('#').next());
            if let Some(address) =
                address.filter(|address| !address.is_empty() && !own.iter().any(|id| id.ends_with(address)))
            {
                unchecked.insert(format!("its schema refers to {address}, which is not fetched"));
                fields.shift_remove("$ref");
                // Before 2019, what stands beside a reference has no effect.
                if matches!(draft, Draft::Draft4 | Draft::Draft6 | Draft::Draft7) {
                    fields.retain(|key, _| matches!(key.as_str(), "definitions" | "$defs"));
                }
            }
        });
        let validator = jsonschema::options().with_draft(draft).offline().build(&schema);
        let validator = validator
            .map_err(|error| unchecked.insert(format!("its schema cannot be used ({})", error.masked())))
            .ok();
        Self { validator, unchecked }
    }

    /// `prefix` leads to the chart's values.
    pub fn check(&self, values: &Value, prefix: &[&str], found: &mut Vec<Finding>) {
        for error in self.validator.iter().flat_map(|validator| validator.iter_errors(values)) {
            let keys = error
                .instance_path()
                .as_str()
                .split('/')
                .skip(1)
                .map(|key| key.replace("~1", "/").replace("~0", "~"));
            let path: Vec<String> = prefix.iter().map(|key| (*key).to_owned()).chain(keys).collect();
            // A reference that was left out accepts anything, which these keywords turn into a refusal.
            let may_stem_from_gap = matches!(
                error.kind(),
                ValidationErrorKind::OneOfMultipleValid { .. }
                    | ValidationErrorKind::Not { .. }
                    | ValidationErrorKind::UnevaluatedProperties { .. }
                    | ValidationErrorKind::UnevaluatedItems { .. }
            ) || error
                .evaluation_path()
                .as_str()
                .split('/')
                .any(|keyword| matches!(keyword, "then" | "else"));
            match error.kind() {
                _ if may_stem_from_gap && !self.unchecked.is_empty() => {}
                ValidationErrorKind::Required { property } => {
                    let key = property.as_str().unwrap_or_default().to_owned();
                    found.push(Finding { path: [path, vec![key]].concat(), problem: Problem::Lacks })
                }
                ValidationErrorKind::AdditionalProperties { unexpected }
                | ValidationErrorKind::UnevaluatedProperties { unexpected } => {
                    found.extend(unexpected.iter().map(|key| Finding {
                        path: [&path[..], std::slice::from_ref(key)].concat(),
                        problem: Problem::Forbidden,
                    }));
                }
                // Masked, since the value may be a secret.
                _ => found.push(Finding { path, problem: Problem::Violates(error.masked().to_string()) }),
            }
        }
    }
}

fn each_object(value: &mut Value, visit: &mut impl FnMut(&mut serde_json::Map<String, Value>)) {
    match value {
        Value::Object(fields) => {
            visit(fields);
            fields.values_mut().for_each(|inner| each_object(inner, visit));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| each_object(item, visit)),
        _ => {}
    }
}

/// The parts of `root` that describe one value: `schemas`, and all that they refer to or combine.
pub fn expanded<'s>(root: &'s Value, mut schemas: Vec<&'s Value>) -> Vec<&'s Value> {
    let mut next = 0;
    while let Some(schema) = schemas.get(next).copied() {
        let referred =
            schema.get("$ref").and_then(|reference| root.pointer(reference.as_str()?.strip_prefix('#')?));
        let combined =
            ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|key| schema.get(key)?.as_array()).flatten();
        for inner in referred
            .into_iter()
            .chain(combined)
            .chain(["then", "else"].into_iter().filter_map(|key| schema.get(key)))
        {
            if !schemas.iter().any(|seen| std::ptr::eq(*seen, inner)) {
                schemas.push(inner);
            }
        }
        next += 1;
    }
    schemas
}
