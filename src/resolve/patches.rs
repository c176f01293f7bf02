//! This module evaluates engine patches. They stay a sequence, so that `key+` can append to a list that the
//! renderer makes.

use super::expression::Scope;
use crate::diagnostic::Report;
use crate::fleet::EnginePatch;
use crate::yaml::{Node, appended_key};

/// Returns the patches in merge order, with their expressions evaluated.
pub fn evaluate<'f>(
    scope: &Scope<'_>,
    patches: impl Iterator<Item = &'f Option<EnginePatch>>,
    report: &mut Report,
) -> Vec<Node> {
    let mut sequence: Vec<Node> = Vec::new();
    for EnginePatch(patch) in patches.flatten() {
        // An expression that a later layer replaces must not ask for its fact.
        for earlier in &mut sequence {
            drop_replaced(earlier, patch);
        }
        sequence.push(patch.clone());
    }
    let mut evaluated = Vec::new();
    for patch in sequence {
        let patch = scope.evaluate(&patch, report);
        if scope.budget.charge_data(&patch, 1, patch.span, report).is_some() {
            evaluated.push(patch);
        }
    }
    evaluated
}

/// Removes from an earlier patch each value that a later one replaces.
fn drop_replaced(earlier: &mut Node, later: &Node) {
    for entry in later.entries() {
        if appended_key(entry).is_some() || entry.value.is_blank() {
            continue;
        }
        let Some(inner) = earlier.get(&entry.key) else { continue };
        if entry.value.as_map().is_none() {
            earlier.remove_path(&[&entry.key]);
        } else if inner.as_map().is_some() {
            drop_replaced(earlier.make_map().slot(&entry.key), &entry.value);
        }
    }
}
