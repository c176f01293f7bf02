//! This module decides which variants of an addon apply, and whether the addon is enabled.

use semver::Version;

use super::addon_index::{AddonIndex, AddonPart, MergeStep, UnmergedAddon};
use super::chart::{ChartSettings, VERSION_FROM_SECRET};
use super::expression::Scope;
use super::reference::version_in;
use super::symbolic::has_placeholder;
use super::{Cluster, condition, conflicts};
use crate::diagnostic::{Cause, Code, Diagnostic, Report, Span, Spanned};
use crate::fleet::{Constraint, Fleet, LayerKind, When};
use crate::yaml::Text;

/// An `EnabledState` says why an addon is on or off, with the place that decided it.
#[derive(Clone, Copy, Debug)]
pub enum EnabledState {
    Enabled(Span),
    /// Nothing says `enabled`; the place is the addon's definition.
    EnabledByDefault(Span),
    Disabled(Span),
    /// The platform ships the addon, as `provides` says, so it is not installed.
    Provided(Span),
    /// The fleet knows the addon, but the cluster's stack lacks it.
    NotInStack(Span),
}

impl EnabledState {
    pub fn is_on(self) -> bool {
        matches!(self, Self::Enabled(_) | Self::EnabledByDefault(_))
    }

    pub fn span(self) -> Span {
        match self {
            Self::Enabled(span)
            | Self::EnabledByDefault(span)
            | Self::Disabled(span)
            | Self::Provided(span)
            | Self::NotInStack(span) => span,
        }
    }
}

/// An `Activation` is the result of testing an addon's conditions against one cluster.
pub struct Activation<'f> {
    pub state: EnabledState,
    /// These entries and variants apply, in this merge order.
    pub parts: Vec<AddonPart<'f>>,
}

/// Tests an addon's conditions against the cluster.
///
/// A variant may test the chart's version, which other variants set. So the version is first merged
/// from the steps without such a test, and then all steps are tested with it.
pub fn activate<'f>(
    fleet: &Fleet<'_>,
    scope: &Scope<'_>,
    index: &AddonIndex<'f>,
    addon: &UnmergedAddon<'f>,
    report: &mut Report,
) -> Option<Activation<'f>> {
    let cluster = scope.cluster;
    let mut steps = applying_steps(addon, cluster, None);
    let mut state = enabled_state(index, addon, &steps);
    if version_matters(addon, state) && addon.steps.iter().any(|step| version_test(step).is_some()) {
        let parts = steps.iter().filter_map(MergeStep::part);
        if let Some(version) = ChartSettings::merge(parts).version(fleet, scope, report) {
            steps = match version_in(&version) {
                Some(exact) => applying_steps(addon, cluster, Some(&exact)),
                None => report.check(applying_to_inexact(&version, addon, cluster))?,
            };
            state = enabled_state(index, addon, &steps);
        }
    }
    conflicts::check_addon(fleet, cluster, &addon.name, &steps, report);
    reject_version_in_defaults(fleet, addon, report);
    if matches!(state, EnabledState::NotInStack(_)) {
        reject_enabling_absent(cluster, addon, &steps, report);
    }
    Some(Activation { state, parts: steps.iter().filter_map(MergeStep::part).collect() })
}

fn condition_of<'f>(step: &MergeStep<'f>) -> Option<&'f When> {
    step.part()?.spec.when.as_deref()
}

fn version_test<'f>(step: &MergeStep<'f>) -> Option<&'f Spanned<Constraint>> {
    condition_of(step)?.version_test()
}

/// Returns the steps whose conditions hold. Without a `version`, those that test it are left out.
fn applying_steps<'f>(
    addon: &UnmergedAddon<'f>,
    cluster: &Cluster<'_>,
    version: Option<&Version>,
) -> Vec<MergeStep<'f>> {
    let applies = |when: &When| {
        (version.is_some() || when.version_test().is_none()) && condition::holds(when, cluster, version)
    };
    addon.steps.iter().filter(|step| condition_of(step).is_none_or(applies)).copied().collect()
}

/// Returns whether the addon is on, or could be turned on by a variant that tests its version.
fn version_matters(addon: &UnmergedAddon<'_>, state: EnabledState) -> bool {
    let may_enable =
        |step: &MergeStep<'_>| step.enabled().is_some_and(|enabled| *enabled) && version_test(step).is_some();
    match state {
        EnabledState::Disabled(_) => addon.steps.iter().any(may_enable),
        _ => state.is_on(),
    }
}

/// Returns the steps that apply for a range, a branch or a version that a Secret gives.
///
/// It is an error if the version decides whether a variant changes the output. A variant that only warns
/// applies, since the version may be the one that it warns of.
fn applying_to_inexact<'f>(
    version: &Spanned<Text>,
    addon: &UnmergedAddon<'f>,
    cluster: &Cluster<'_>,
) -> crate::diagnostic::Result<Vec<MergeStep<'f>>> {
    let mut steps = Vec::new();
    for step in &addon.steps {
        let Some((spec, when)) = step.part().and_then(|part| Some((part.spec, part.spec.when.as_ref()?)))
        else {
            steps.push(*step);
            continue;
        };
        let only_warns =
            spec.written.entries().iter().all(|entry| matches!(entry.key.as_str(), "when" | "warning"));
        let applies = match (condition::holds_without_version(when, cluster), when.version_test()) {
            (Some(holds), _) => holds,
            (None, Some(test)) if !only_warns => return Err(untestable(version, test)),
            (None, _) => spec.warning.get().is_some(),
        };
        if applies {
            steps.push(*step);
        }
    }
    Ok(steps)
}

/// Reports a layer that enables an addon which the cluster's stack lacks.
fn reject_enabling_absent(
    cluster: &Cluster<'_>,
    addon: &UnmergedAddon<'_>,
    steps: &[MergeStep<'_>],
    report: &mut Report,
) {
    // `"*"` enables what is there, and asks for nothing that is not.
    let counts = |step: &&MergeStep<'_>| {
        step.part().is_none_or(|part| part.is_named) || step.enabled().is_some_and(|enabled| !*enabled)
    };
    if let Some(enabled) = steps.iter().rev().filter(counts).find_map(MergeStep::enabled)
        && *enabled
        && let Some(stack) = cluster.stack
    {
        let message = format!("`{}` is enabled, but the stack {stack} lacks it", addon.name);
        let help = "add it to that stack (and promote it, if the stack is a revision), define it here in full, \
                    or enable it in a variant for the clusters that have it";
        report.push(
            Diagnostic::new(Code::AddonNotInStack, message)
                .caused_by(Cause::AwaitsOverride)
                .at(enabled.span)
                .help(help),
        );
    }
}

fn enabled_state(index: &AddonIndex<'_>, addon: &UnmergedAddon<'_>, steps: &[MergeStep<'_>]) -> EnabledState {
    if let Some(span) = index.provided_at(&addon.name) {
        return EnabledState::Provided(span);
    }
    if addon.is_absent {
        return EnabledState::NotInStack(addon.span);
    }
    match steps.iter().rev().find_map(MergeStep::enabled) {
        Some(Spanned { value: true, span }) => EnabledState::Enabled(span),
        Some(Spanned { value: false, span }) => EnabledState::Disabled(span),
        None => EnabledState::EnabledByDefault(addon.span),
    }
}

/// Returns the exact version that a condition can test.
///
/// A range or a branch could be on either side of the test, so neither answer would be safe.
pub fn testable_version(
    version: &Spanned<Text>,
    test: &Spanned<Constraint>,
) -> crate::diagnostic::Result<Version> {
    version_in(version).ok_or_else(|| untestable(version, test))
}

fn untestable(version: &Spanned<Text>, test: &Spanned<Constraint>) -> Diagnostic {
    let message = format!("a condition tests this addon's version, but `{version}` is not one exact version");
    let help =
        if has_placeholder(version) { VERSION_FROM_SECRET } else { "write a full version, such as 1.2.3" };
    Diagnostic::new(Code::InvalidValue, message)
        .at(version.span)
        .also(test.span, "it is tested here")
        .help(help)
}

/// Reports a version in the defaults for a chart of the stack.
///
/// It would reach every environment at once, which is what promotion is there to prevent.
fn reject_version_in_defaults(fleet: &Fleet<'_>, addon: &UnmergedAddon<'_>, report: &mut Report) {
    let parts = || addon.steps.iter().filter_map(MergeStep::part);
    let of_stack = || parts().filter(|part| part.layer.kind.is_stack() && part.is_named);
    if fleet.settings.promotion.is_empty() || of_stack().next().is_none() {
        return;
    }
    let is_stack_chart =
        |name: &Text| of_stack().any(|part| part.spec.extra_charts().any(|(known, _)| known == name));
    for spec in parts().filter(|part| part.layer.kind == LayerKind::Defaults).map(|part| part.spec) {
        let extra = spec.extra_charts().filter(|(name, _)| is_stack_chart(name)).map(|(_, chart)| chart);
        for version in extra.chain([spec]).filter_map(|chart| chart.version.as_ref()) {
            report.push(
                Diagnostic::new(
                    Code::VersionInDefaults,
                    format!("this version of `{}` would bypass promotion", addon.name),
                )
                .at(version.span)
                .help("set it in the stack and promote that, or set it for one environment or cluster"),
            );
        }
    }
}
