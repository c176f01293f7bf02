//! This module checks `dependsOn`, and gives each addon its depth.

use super::addon_index::AddonIndex;
use super::{Addon, AddonState, Resolver};
use crate::diagnostic::{Cause, Code, Diagnostic, Report, Spanned};

/// Reduces each addon's dependencies to the enabled addons, and reports those that nothing supplies.
///
/// `addons` must be sorted by name.
pub fn link<'f>(
    resolver: &Resolver<'f>,
    index: &AddonIndex<'f>,
    states: &[AddonState<'_>],
    addons: &mut [Addon],
    report: &mut Report,
) {
    for addon in addons.iter_mut() {
        let mut linked = Vec::new();
        for written in std::mem::take(&mut addon.depends_on) {
            let name = index.canonical(&written);
            let state = states.iter().find(|other| other.name == name).map(|other| other.state);
            let is_known = || index.addons.iter().any(|other| other.name == name);
            if state.is_some_and(|state| state.is_on()) {
                linked.push(Spanned::new(name, written.span));
            } else if index.provided_at(&name).is_some() || (state.is_none() && is_known()) {
                // The platform has it, or its own errors are already reported.
            } else if state.is_some() || resolver.known().anywhere.contains(&name) {
                report.push(
                    Diagnostic::new(
                        Code::MissingDependency,
                        format!("`{}` depends on `{name}`, which is not enabled", addon.name),
                    )
                    .caused_by(Cause::AwaitsOverride)
                    .at(written.span)
                    .also(addon.name.span, format!("`{}` is enabled here", addon.name))
                    .help(format!("enable `{name}`, or list it under `provides` if the platform ships it")),
                );
            } else {
                report.push(index.unknown_addon(
                    resolver,
                    &name,
                    written.span,
                    "define it, or list it under `provides`",
                ));
            }
        }
        linked.sort_by(|one, other| one.value.cmp(&other.value));
        linked.dedup_by(|one, other| one.value == other.value);
        addon.depends_on = linked;
    }
    assign_depths(addons, report);
}

/// Gives a depth to the addons whose dependencies all have one, round by round.
///
/// What remains is in a cycle or depends on one.
fn assign_depths(addons: &mut [Addon], report: &mut Report) {
    let position = |name: &str| addons.binary_search_by(|addon| addon.name.as_str().cmp(name)).ok();
    let edges: Vec<Vec<usize>> = addons
        .iter()
        .map(|addon| addon.depends_on.iter().filter_map(|name| position(name)).collect())
        .collect();
    let mut open = vec![true; addons.len()];
    for depth in 0.. {
        let ready: Vec<usize> = (0..addons.len())
            .filter(|&at| open[at] && edges[at].iter().all(|&needed| !open[needed]))
            .collect();
        if ready.is_empty() {
            break;
        }
        for at in ready {
            open[at] = false;
            addons[at].depth = depth;
        }
    }
    report.extend(find_cycle(addons, &edges, &open));
}

/// Follows dependencies among the addons that are still `open` until one repeats, and describes that cycle.
fn find_cycle(addons: &[Addon], edges: &[Vec<usize>], open: &[bool]) -> Option<Diagnostic> {
    let mut path: Vec<usize> = Vec::new();
    let mut at = open.iter().position(|is_open| *is_open)?;
    while !path.contains(&at) {
        path.push(at);
        at = edges[at].iter().copied().find(|&needed| open[needed])?;
    }
    let cycle = path.iter().skip_while(|&&visited| visited != at).chain([&at]);
    let names: Vec<&str> = cycle.map(|&at| addons[at].name.as_str()).collect();
    let repeated = &addons[at].name;
    let closing = addons[*path.last()?].depends_on.iter().find(|name| name.value == repeated.value);
    Some(
        Diagnostic::new(Code::Cycle, format!("`dependsOn` goes in a circle: {}", names.join(" -> ")))
            .at(closing.unwrap_or(repeated).span)
            .help("remove one of the links; `dependsOn: null` clears inherited ones"),
    )
}
