//! This module applies a hotfix to a revision, and tells whether another revision still has it.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashSet};

use super::Pipeline;
use super::owner::Owner;
use super::timeline::Timeline;
use crate::diagnostic::{Report, Result, Spanned};
use crate::fleet::history::{Action, Fix, Holder, LogLine};
use crate::fleet::{Fleet, Minor, StackId, split_digest};
use crate::resolve::deviation::overrides_a_version;
use crate::resolve::reference::version_in;
use crate::resolve::{ChartSource, Cluster, Resolved, Resolver};
use crate::rollout::freeze::{Contents, editable_contents};
use crate::text::some_of;
use crate::yaml::Text;

/// Orders a version against that of a fix. Returns `None` if one is a commit or the like and they differ, or if
/// the version lacks nothing but the fix's digest.
pub fn compare(present: &str, fixed: &str) -> Option<Ordering> {
    if present == fixed {
        return Some(Ordering::Equal);
    }
    let order = version_in(present)?.cmp_precedence(&version_in(fixed)?);
    let lacks_digest = split_digest(fixed).1.is_some_and(|digest| split_digest(present).1 != Some(digest));
    (order.is_ne() || !lacks_digest).then_some(order)
}

/// Returns `contents` with a fix made. `source` holds the addon, for a fix that takes all of it.
///
/// A version is never lowered: a newer minor may be well past the fix.
pub fn apply(fix: &Fix, contents: &Contents, source: impl FnOnce() -> Result<Contents>) -> Result<Contents> {
    let Some(version) = &fix.version else { return contents.with_addon_of(&source()?, &fix.addon) };
    contents.with_versions(&fix.addon, fix.chart.as_deref(), &mut |present| {
        let is_older = compare(present, version).is_none_or(Ordering::is_lt);
        is_older.then(|| version.clone())
    })
}

/// Returns whether a revision has the fix that a line logs, or `None` if it lacks the chart altogether.
pub fn is_in(pipeline: &Pipeline<'_>, fix: &Fix, line: &LogLine, id: StackId) -> Result<Option<bool>> {
    let contents = pipeline.contents(id)?;
    let root = pipeline.log.root(id);
    let is_frozen_later = fix.as_of.iter().all(|newest| newest.minor != id.minor || *newest < root);
    let Some(version) = &fix.version else {
        // Another minor defines the addon in its own way, so only its editable stack shows what the fix is there.
        let is_as_on_its_minor = || id.minor != line.pin.to.minor && is_as_editable(pipeline, fix, id);
        let has_it = is_frozen_later || is_built_on(pipeline, id, line.pin.to, &fix.addon);
        return Ok(Some(has_it || is_as_on_its_minor()));
    };
    let versions = contents.versions(&fix.addon, fix.chart.as_deref())?;
    if versions.is_empty() {
        return Ok(None);
    }
    Ok(Some(versions.iter().all(|own| compare(own, version).map_or(is_frozen_later, Ordering::is_ge))))
}

/// Returns whether a revision has an addon as `fixed` does, apart from what later hotfixes have changed.
fn is_built_on(pipeline: &Pipeline<'_>, id: StackId, fixed: StackId, addon: &str) -> bool {
    // A revision that a hotfix made may have been deleted since.
    let fixed_contents = pipeline.contents(fixed).ok();
    let base_of = |made: &StackId| {
        let (base, action) = pipeline.log.base(*made)?;
        let keeps_addon = action != Action::Rollback
            || defines_alike(pipeline, *made, pipeline.contents(base).ok().as_ref(), addon);
        keeps_addon.then_some(base)
    };
    std::iter::successors(Some(id), base_of)
        .any(|earlier| earlier == fixed || defines_alike(pipeline, earlier, fixed_contents.as_ref(), addon))
}

/// Returns whether a revision defines a fix's addon as the editable stack does.
fn is_as_editable(pipeline: &Pipeline<'_>, fix: &Fix, id: StackId) -> bool {
    defines_alike(pipeline, id, pipeline.editable(id.minor).as_ref(), &fix.addon)
}

/// Returns whether a revision defines an addon as `other` does. What cannot be read is like nothing else.
fn defines_alike(pipeline: &Pipeline<'_>, id: StackId, other: Option<&Contents>, addon: &str) -> bool {
    let Some(other) = other else { return false };
    pipeline.contents(id).and_then(|own| own.has_addon_as(other, addon)).unwrap_or(false)
}

/// Returns whether a move between two revisions loses the fix that a line logs.
fn is_taken_away(
    pipeline: &Pipeline<'_>,
    fix: &Fix,
    line: &LogLine,
    from: StackId,
    to: StackId,
) -> Result<bool> {
    Ok(is_in(pipeline, fix, line, to)? == Some(false) && is_in(pipeline, fix, line, from)? == Some(true))
}

/// Returns the hotfixes that an owner or its leaders have had and that were not rolled back, oldest first.
pub fn standing<'l>(
    pipeline: &Pipeline<'l>,
    owner: Owner<'_, '_>,
    minor: Minor,
) -> Vec<(&'l Fix, &'l LogLine)> {
    let fleet = pipeline.fleet;
    let mut spans = HashSet::new();
    for owner in owner.with_leaders(fleet, minor) {
        if let Some(timeline) = Timeline::of(fleet, pipeline.log, owner, minor) {
            let before = timeline.before_moving_ahead(fleet, pipeline.log);
            spans.extend(
                before.iter().chain(&timeline.arrivals).filter_map(|arrival| Some(arrival.line?.span)),
            );
        }
    }
    let mut fixes = Vec::new();
    for line in pipeline.log.lines().iter().filter(|line| spans.contains(&line.span)) {
        fixes.extend(line.details.fixes.iter().map(|fix| (fix, line)));
    }
    fixes
}

/// Returns a hotfix that one of these owners has on its minor, and that `stack` lacks.
pub fn lost<'l>(
    pipeline: &Pipeline<'l>,
    owners: &[(Owner<'_, '_>, Minor)],
    stack: StackId,
) -> Result<Option<(&'l Fix, &'l LogLine)>> {
    let fleet = pipeline.fleet;
    let log = pipeline.log;
    if stack.revision.is_none() || log.lines().iter().all(|line| line.details.fixes.is_empty()) {
        return Ok(None);
    }
    let logged: HashSet<&Holder> = log.moves().map(|pin| &pin.holder).collect();
    let mut judged = HashSet::new();
    for &(owner, minor) in owners {
        let Some(current) = owner.stack(fleet, minor).filter(|current| current.revision.is_some()) else {
            continue;
        };
        // The clusters that the log does not name share their leader's past.
        let is_logged = logged.contains(&owner.holder(fleet));
        let representative = if is_logged { owner } else { owner.leader(fleet, minor).unwrap_or(owner) };
        if !judged.insert((representative.holder(fleet), minor, current)) {
            continue;
        }
        for (fix, line) in standing(pipeline, owner, minor) {
            // Editing an addon back to what it was gives an old revision, which is then the team's latest word.
            let is_superseded = || fix.version.is_none() && is_as_editable(pipeline, fix, stack);
            if is_taken_away(pipeline, fix, line, current, stack)? && !is_superseded() {
                return Ok(Some((fix, line)));
            }
        }
    }
    Ok(None)
}

/// Returns the hotfixes that an owner runs, and would lose with `stack`.
///
/// That includes a fix of the minor before, which may have come to this one with an ordinary promotion.
pub fn taken_away<'l>(
    pipeline: &Pipeline<'l>,
    timeline: &Timeline<'_, '_>,
    stack: StackId,
) -> Vec<(&'l Fix, &'l LogLine)> {
    if stack.revision.is_none() {
        return Vec::new();
    }
    // A revision that cannot be read is for the validate gate to report, or is the one that is being left.
    let is_lost = |(fix, line): &(&Fix, &LogLine)| {
        is_taken_away(pipeline, fix, line, timeline.current(), stack).unwrap_or(false)
    };
    // The two minors are the same one for an owner that has moved ahead.
    let minors = BTreeSet::from_iter(stack.minor.previous().into_iter().chain([timeline.minor]));
    let fixes = minors.into_iter().flat_map(|minor| standing(pipeline, timeline.owner, minor));
    fixes.filter(is_lost).collect()
}

/// Returns the source of the chart or folder that a fix is for, if the cluster has it.
pub fn source_of<'r>(fix: &Fix, resolved: &'r Resolved<'_>) -> Option<&'r ChartSource> {
    resolved.addon(&resolved.state(&fix.addon)?.name)?.upstream(fix.chart.as_deref())
}

/// Returns a hotfix that one of these clusters runs, and that an override which comes with `stack` would hide. The
/// override's version is returned too.
pub fn overridden<'f>(
    pipeline: &Pipeline<'f>,
    clusters: &[&Cluster<'f>],
    stack: StackId,
) -> Option<(&'f Fix, &'f LogLine, Spanned<Text>)> {
    let fleet = pipeline.fleet;
    if pipeline.log.lines().iter().all(|line| line.details.fixes.is_empty()) {
        return None;
    }
    let resolver = Resolver::for_reports(fleet);
    let resolve = |cluster: Cluster<'f>| resolver.resolve(cluster, &mut Report::default());
    clusters.iter().find_map(|&cluster| {
        let after =
            resolve(cluster.with_stack(fleet, pipeline.readable(stack)).filter(overrides_a_version)?)?;
        let before = resolve(cluster.clone())?;
        let fixes = standing(pipeline, Owner::Cluster(cluster), cluster.kubernetes.minor);
        fixes.into_iter().find_map(|(fix, line)| {
            let wanted = fix.version.as_ref()?;
            let runs = source_of(fix, &before)?.key().version;
            let would_run = source_of(fix, &after)?.version();
            let is_lost = compare(&runs, wanted)?.is_ge() && compare(would_run, wanted)?.is_lt();
            is_lost.then(|| (fix, line, would_run.clone()))
        })
    })
}

/// Returns a note if editable stacks still have a hotfix that is undone in the revisions `left`.
pub fn note_of_return(fleet: &Fleet<'_>, fix: &Fix, left: &BTreeSet<StackId>) -> Option<String> {
    let still_has_it = |id: StackId| -> Option<bool> {
        let editable = editable_contents(fleet, id.minor, &mut Report::default())?;
        match &fix.version {
            Some(version) => {
                Some(editable.versions(&fix.addon, fix.chart.as_deref()).ok()?.contains(version))
            }
            None => editable.has_addon_as(&Contents::read(fleet.files, id).ok()?, &fix.addon).ok(),
        }
    };
    let minors: BTreeSet<Minor> =
        left.iter().filter(|id| still_has_it(**id) == Some(true)).map(|id| id.minor).collect();
    if minors.is_empty() {
        return None;
    }
    let minors = some_of(&Vec::from_iter(minors), 6);
    Some(format!(
        "the editable stack of {minors} still has the hotfix {fix}: change it, or a later promotion brings it back"
    ))
}
