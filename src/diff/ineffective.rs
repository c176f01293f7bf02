//! This module finds the edits that leave a cluster's output as it was.

use std::collections::HashSet;

use super::Side;
use crate::resolve::ineffective::{self, IneffectiveSetting, Reason};
use crate::yaml::{Text, inline};

/// An `IneffectiveEdit` is a setting that was added, changed or removed, and that has no effect on some clusters.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct IneffectiveEdit {
    pub addon: Text,
    pub path: String,
    pub file: &'static str,
    /// For a removed setting, this is the line that it had.
    pub line: usize,
    pub is_removed: bool,
}

/// Returns the settings that are ineffective on one side, and are not written the same way on the other.
pub fn edits(old: Side<'_>, new: Side<'_>) -> Vec<(IneffectiveEdit, Reason)> {
    let mut before = settings(old);
    let mut after = settings(new);
    let stack = |side: Side<'_>| side.resolved.cluster.stack.as_ref().map(|stack| stack.value);
    let has_same_stack = stack(old) == stack(new);
    if !has_same_stack {
        // Freezing drops what a stack overrides in the stacks that it extends, and that is no edit.
        before.retain(|(_, setting)| !is_overridden_by_stack(setting, old));
        after.retain(|(_, setting)| !is_overridden_by_stack(setting, new));
    }
    // A setting that only moved is no edit. So lines are left out, and so are the files of another revision.
    let identity = |(addon, setting): &(Text, IneffectiveSetting)| {
        (addon.clone(), setting.path.clone(), has_same_stack.then_some(setting.value.span.path()))
    };
    let with_value = |found: &(Text, IneffectiveSetting)| (identity(found), inline(&found.1.value));
    let written_before: HashSet<_> = before.iter().map(with_value).collect();
    let present_after: HashSet<_> = after.iter().map(identity).collect();

    let changed = after.iter().filter(|found| !written_before.contains(&with_value(found)));
    let removed = before.iter().filter(|found| !present_after.contains(&identity(found)));
    let describe = |(addon, setting): &(Text, IneffectiveSetting), is_removed| {
        let place = setting.value.span;
        let edit = IneffectiveEdit {
            addon: addon.clone(),
            path: setting.path.clone(),
            file: place.path(),
            line: place.line(),
            is_removed,
        };
        (edit, setting.reason)
    };
    changed.map(|found| describe(found, false)).chain(removed.map(|found| describe(found, true))).collect()
}

fn is_overridden_by_stack(setting: &IneffectiveSetting, side: Side<'_>) -> bool {
    let Reason::Overridden(place) = setting.reason else { return false };
    side.resolved.cluster.layers.iter().any(|layer| layer.kind.is_stack() && layer.path == place.path())
}

fn settings(Side { fleet, resolved }: Side<'_>) -> Vec<(Text, IneffectiveSetting)> {
    let mut all = Vec::new();
    for state in &resolved.states {
        for setting in ineffective::of_addon(fleet, resolved, state) {
            all.push((state.name.clone(), setting));
        }
    }
    all
}
