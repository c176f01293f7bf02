//! Checks `dependsOn`, and gives each addon its depth.

use super::addon_index::AddonIndex;
use super::{Addon, AddonState, Resolver};
use crate::diagnostic::{Cause, Code, Diagnostic, Report, Spanned};

/// `addons` is sorted by name.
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
            let is_known = || index.candidates.iter().any(|other| other.name == name);
            if state.is_some_and(|state| state.is_on()) {
                linked.push(Spanned::new(name, written.span));
            } else if index.provided_at(&name).is_some() || state.is_none() && is_known() {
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

/// Settles the addons whose dependencies are settled, round by round. What remains is in or behind a cycle.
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
            (open[at], addons[at].depth) = (false, depth);
        }
    }
    let mut path: Vec<usize> = Vec::new();
    let mut next = open.iter().position(|is_open| *is_open);
    while let Some(at) = next {
        if let Some(start) = path.iter().position(|visited| *visited == at) {
            let names: Vec<&str> =
                path[start..].iter().chain([&at]).map(|&at| addons[at].name.as_str()).collect();
            let closing = path.last().and_then(|&last| {
                addons[last].depends_on.iter().find(|name| name.value == addons[at].name.value)
            });
            return report.push(
                Diagnostic::new(Code::Cycle, format!("`dependsOn` goes in a circle: {}", names.join(" -> ")))
                    .at(closing.map_or(addons[at].name.span, |name| name.span))
                    .help("remove one of the links; `dependsOn: null` clears inherited ones"),
            );
        }
        path.push(at);
        next = edges[at].iter().copied().find(|&needed| open[needed]);
    }
}
