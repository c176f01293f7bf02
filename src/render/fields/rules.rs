//! This module holds a patched object to the CEL rules of its CRD, as the API server would.

use std::sync::{Arc, LazyLock};

use kube_cel::{CompiledSchema, ErrorKind, Validator, compile_schema};

use super::tables::table;
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::fleet::{EngineVersion, Memo};
use crate::yaml::Node;

/// No rule reads these fields of `spec`, and they differ most from cluster to cluster.
const UNREAD: [&str; 2] = ["values", "path"];

/// This is a rule that an object breaks, with the dotted path below `spec` that the rule is about.
#[derive(Clone)]
struct BrokenRule {
    path: String,
    rule: String,
}

type KindVersion = (&'static str, EngineVersion);

/// Returns an error for each rule that `object` breaks. `patch` is blamed where no nearer place is known.
pub fn check(object: &Node, kind: &'static str, version: EngineVersion, patch: Span) -> Vec<Diagnostic> {
    // Evaluating is slow beside rendering, and most clusters have the same objects.
    static VERDICTS: LazyLock<Memo<(KindVersion, String), Vec<BrokenRule>>> = LazyLock::new(Memo::default);
    let Some(spec) = object.get("spec") else { return Vec::new() };
    if table(kind, Some(version)).rules.entries().is_empty() {
        return Vec::new();
    }
    let mut judged = spec.clone();
    judged.make_map().entries.retain(|entry| !UNREAD.contains(&entry.key.as_str()));
    let key = ((kind, version), serde_json::to_string(&judged).unwrap_or_default());
    let broken = VERDICTS.get(key, || evaluate(&judged, (kind, version)));

    let describe = |BrokenRule { path, rule }| {
        let keys: Vec<&str> = path.split('.').filter(|key| !key.is_empty()).collect();
        let written = spec.get_path(&keys).filter(|_| !keys.is_empty()).and_then(last_written_key);
        let subject = [&["spec"], keys.as_slice()].concat().join(".");
        let message = format!("with this patch, the API server would refuse `{subject}` of the {kind}");
        Diagnostic::new(Code::InvalidPatch, message)
            .at(written.unwrap_or(patch))
            .help(format!("its CRD requires `{rule}`; a `null` in the patch removes a field"))
    };
    broken.into_iter().map(describe).collect()
}

fn last_written_key(map: &Node) -> Option<Span> {
    map.entries().iter().rev().map(|entry| entry.key_span).find(|span| span.is_written())
}

fn evaluate(spec: &Node, (kind, version): KindVersion) -> Vec<BrokenRule> {
    static SCHEMAS: LazyLock<Memo<KindVersion, Arc<CompiledSchema>>> = LazyLock::new(Memo::default);
    thread_local! {
        static VALIDATOR: Validator = Validator::new();
    }
    let json = |node: &Node| serde_json::to_value(node).unwrap_or_default();
    let schema =
        SCHEMAS.get((kind, version), || Arc::new(compile_schema(&json(&table(kind, Some(version)).rules))));
    let verdict = VALIDATOR.with(|validator| validator.validate_compiled(&schema, &json(spec), None));
    let Err(errors) = verdict else { return Vec::new() };
    // The API server also refuses an object on which a rule fails to run, such as for a missing field.
    let refusals = errors
        .into_vec()
        .into_iter()
        .filter(|error| matches!(error.kind, ErrorKind::ValidationFailure | ErrorKind::EvaluationError));
    refusals.map(|error| BrokenRule { path: error.field_path, rule: error.rule }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fleet::Engine;

    #[test]
    fn every_rule_compiles_and_reads_no_field_that_is_left_out() {
        let mut rules = 0;
        for kind in ["HelmRelease", "Kustomization", "HelmRepository", "OCIRepository", "GitRepository"] {
            for version in Engine::Flux.versions() {
                table(kind, Some(version)).rules.walk(&mut |_, node| {
                    let Some(rule) = node.written_at(&["rule"]) else { return };
                    rules += 1;
                    assert!(kube_cel::cel::Program::compile(rule).is_ok(), "{rule}");
                    assert!(UNREAD.iter().all(|field| !rule.contains(&format!("self.{field}"))), "{rule}");
                });
            }
        }
        assert!(rules > 20);
    }
}
