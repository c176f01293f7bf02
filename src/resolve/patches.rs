//! Engine patches stay a sequence, so that `key+` can append to a list that the renderer makes.

use super::expression::Scope;
use crate::diagnostic::Report;
use crate::fleet::EnginePatch;
use crate::yaml::{Node, appended_key};

pub fn evaluate<'f>(
    scope: &Scope<'_>,
    patches: impl Iterator<Item = &'f Option<EnginePatch>>,
    report: &mut Report,
) -> Vec<Node> {
    let mut sequence: Vec<Node> = Vec::new();
    for EnginePatch(patch) in patches.flatten() {
        // An expression that a later layer replaces must not ask for its fact.
        sequence.iter_mut().for_each(|earlier| drop_replaced(earlier, patch));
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

fn drop_replaced(earlier: &mut Node, later: &Node) {
    for entry in
        later.entries().iter().filter(|entry| appended_key(entry).is_none() && !entry.value.is_blank())
    {
        match earlier.get(&entry.key) {
            Some(inner) if inner.as_map().is_some() && entry.value.as_map().is_some() => {
                drop_replaced(earlier.make_map().slot(&entry.key), &entry.value);
            }
            Some(_) if entry.value.as_map().is_none() => drop(earlier.remove_path(&[&entry.key])),
            _ => {}
        }
    }
}
