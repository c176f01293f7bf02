//! This module compiles a chart's `values.schema.json` so that it never reaches for the network.

use std::collections::BTreeSet;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, ValidationError, Validator};
use serde_json::Value;

use super::finding::{Finding, Problem};

/// A `Schema` validates values against as much of a chart's schema as can be used offline.
pub struct Schema {
    validator: Option<Validator>,
    /// Each of these sentences says what cannot be checked offline, and why.
    pub unchecked: BTreeSet<String>,
}

impl Schema {
    pub fn compile(written: &Value) -> Self {
        let mut schema = written.clone();
        let draft = take_draft(&mut schema);
        let mut unchecked = remove_remote_references(&mut schema, draft);
        let validator = match validator_of(&schema, draft) {
            Ok(validator) => Some(validator),
            Err(error) => {
                unchecked.insert(format!("its schema cannot be used ({})", error.masked()));
                None
            }
        };
        Self { validator, unchecked }
    }

    /// Adds a finding for each violation. `prefix` leads from the release's values to this chart's.
    pub fn check(&self, values: &Value, prefix: &[&str], found: &mut Vec<Finding>) {
        let Some(validator) = &self.validator else { return };
        for error in validator.iter_errors(values) {
            if !self.unchecked.is_empty() && may_stem_from_removed_reference(&error) {
                continue;
            }
            let path = path_of(&error, prefix);
            let path_to = |key: &str| [path.as_slice(), &[key.to_owned()]].concat();
            match error.kind() {
                ValidationErrorKind::Required { property } => {
                    let key = property.as_str().unwrap_or_default();
                    found.push(Finding { path: path_to(key), problem: Problem::Lacks });
                }
                ValidationErrorKind::AdditionalProperties { unexpected }
                | ValidationErrorKind::UnevaluatedProperties { unexpected } => {
                    for key in unexpected {
                        found.push(Finding { path: path_to(key), problem: Problem::Forbidden });
                    }
                }
                // The message is masked, since the value may be a secret.
                _ => found.push(Finding { path, problem: Problem::Violates(error.masked().to_string()) }),
            }
        }
    }
}

/// Builds a validator, which cannot fetch anything because jsonschema's features for that are off.
///
/// `jsonschema::options().build` is generic, so it would compile all of jsonschema again in this crate.
fn validator_of(schema: &Value, draft: Draft) -> Result<Validator, ValidationError<'static>> {
    match draft {
        Draft::Draft4 => jsonschema::draft4::new(schema),
        Draft::Draft6 => jsonschema::draft6::new(schema),
        Draft::Draft7 => jsonschema::draft7::new(schema),
        Draft::Draft201909 => jsonschema::draft201909::new(schema),
        _ => jsonschema::draft202012::new(schema),
    }
}

/// Removes `$schema`, and returns the draft that it names.
///
/// Helm takes a draft's address in any spelling, and the latest draft by default.
fn take_draft(schema: &mut Value) -> Draft {
    const DRAFTS: [(&str, Draft); 4] = [
        ("draft-04", Draft::Draft4),
        ("draft-06", Draft::Draft6),
        ("draft-07", Draft::Draft7),
        ("2019-09", Draft::Draft201909),
    ];
    let address =
        schema.as_object_mut().and_then(|fields| fields.shift_remove("$schema")).unwrap_or_default();
    let address = address.as_str().unwrap_or_default();
    DRAFTS.into_iter().find(|(name, _)| address.contains(name)).map_or(Draft::Draft202012, |(_, draft)| draft)
}

/// Removes each reference to another document, and returns a sentence about each such document.
fn remove_remote_references(schema: &mut Value, draft: Draft) -> BTreeSet<String> {
    let mut own_ids = BTreeSet::new();
    each_object(schema, &mut |fields| {
        if let Some(id) = fields.get("$id").and_then(Value::as_str) {
            own_ids.insert(id.trim_end_matches('#').to_owned());
        }
    });
    let mut unchecked = BTreeSet::new();
    each_object(schema, &mut |fields| {
        let Some(reference) = fields.get("$ref").and_then(Value::as_str) else { return };
        let address = reference.split('#').next().unwrap_or_default();
        if address.is_empty() || own_ids.iter().any(|id| id.ends_with(address)) {
            return;
        }
        unchecked.insert(format!("its schema refers to {address}, which is not fetched"));
        fields.shift_remove("$ref");
        // Before 2019, what stands beside a reference has no effect.
        if matches!(draft, Draft::Draft4 | Draft::Draft6 | Draft::Draft7) {
            fields.retain(|key, _| matches!(key.as_str(), "definitions" | "$defs"));
        }
    });
    unchecked
}

/// Returns whether an error may be false because a reference was removed.
///
/// A removed reference accepts anything, which these keywords turn into a refusal.
fn may_stem_from_removed_reference(error: &ValidationError<'_>) -> bool {
    let refuses_a_match = matches!(
        error.kind(),
        ValidationErrorKind::OneOfMultipleValid { .. }
            | ValidationErrorKind::Not { .. }
            | ValidationErrorKind::UnevaluatedProperties { .. }
            | ValidationErrorKind::UnevaluatedItems { .. }
    );
    let mut keywords = error.evaluation_path().as_str().split('/');
    refuses_a_match || keywords.any(|keyword| matches!(keyword, "then" | "else"))
}

/// Returns `prefix`, followed by the keys of the JSON pointer to the refused value.
fn path_of(error: &ValidationError<'_>, prefix: &[&str]) -> Vec<String> {
    let mut path: Vec<String> = prefix.iter().map(|key| (*key).to_owned()).collect();
    for key in error.instance_path().as_str().split('/').skip(1) {
        path.push(key.replace("~1", "/").replace("~0", "~"));
    }
    path
}

fn each_object(value: &mut Value, visit: &mut impl FnMut(&mut serde_json::Map<String, Value>)) {
    match value {
        Value::Object(fields) => {
            visit(fields);
            for inner in fields.values_mut() {
                each_object(inner, visit);
            }
        }
        Value::Array(items) => {
            for item in items {
                each_object(item, visit);
            }
        }
        _ => {}
    }
}
