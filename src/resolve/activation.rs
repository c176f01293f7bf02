//! Decides which variants of an addon apply, and whether it is on.

use semver::Version;

use super::addon_index::{AddonIndex, AddonPart, MergeStep, UnmergedAddon};
use super::chart::ChartSettings;
use super::expression::Scope;
use super::{condition, conflicts};
use crate::diagnostic::{Cause, Code, Diagnostic, Report, Span, Spanned};
use crate::fleet::{Constraint, Fleet, LayerKind, When};
use crate::yaml::Text;

/// Why an addon is on or off, with the place that decided it.
#[derive(Clone, Copy, Debug)]
pub enum EnabledState {
    Enabled(Span),
    /// Nothing says `enabled`; the place is the addon's definition.
    EnabledByDefault(Span),
    Disabled(Span),
    Provided(Span),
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

pub struct Activation<'f> {
    pub state: EnabledState,
    /// The entries and variants that apply, in merge order.
    pub parts: Vec<AddonPart<'f>>,
}

pub fn activate<'f>(
    fleet: &Fleet<'_>,
    scope: &Scope<'_>,
    index: &AddonIndex<'f>,
    candidate: &UnmergedAddon<'f>,
    report: &mut Report,
) -> Option<Activation<'f>> {
    let cluster = scope.cluster;
    let when = |step: &MergeStep<'f>| step.part()?.spec.when.as_ref();
    let version_test = |step: &MergeStep<'f>| when(step)?.version_test();
    let applying = |version: Option<&Version>| -> Vec<MergeStep<'f>> {
        let applies = |when: &When| {
            (version.is_some() || when.version_test().is_none()) && condition::holds(when, cluster, version)
        };
        candidate.steps.iter().filter(|step| when(step).is_none_or(applies)).copied().collect()
    };
    let mut steps = applying(None);
    let mut state = state(index, candidate, &steps);
    let may_enable =
        |step: &MergeStep<'f>| step.enabled().is_some_and(|enabled| *enabled) && version_test(step).is_some();
    let version_matters =
        state.is_on() || matches!(state, EnabledState::Disabled(_)) && candidate.steps.iter().any(may_enable);
    if let Some(test) = candidate.steps.iter().find_map(version_test).filter(|_| version_matters) {
        let specs = steps.iter().filter_map(MergeStep::part);
        if let Some(version) = ChartSettings::merge(specs).version(fleet, scope, report) {
            steps = applying(Some(&report.check(testable_version(&version, test))?));
            state = self::state(index, candidate, &steps);
        }
    }
    conflicts::check_addon(fleet, cluster, &candidate.name, &steps, report);
    reject_version_in_defaults(fleet, candidate, report);
    // `"*"` enables what is there, and asks for nothing that is not.
    let asks = |step: &&MergeStep<'f>| {
        step.part().is_none_or(|part| part.is_named) || step.enabled().is_some_and(|enabled| !*enabled)
    };
    let enabled = steps.iter().rev().filter(asks).find_map(MergeStep::enabled).filter(|enabled| **enabled);
    if let (EnabledState::NotInStack(_), Some(enabled), Some(stack)) = (state, enabled, cluster.stack) {
        report.push(
            Diagnostic::new(Code::AddonNotInStack, format!("`{}` is enabled, but the stack {stack} lacks it", candidate.name)).caused_by(Cause::AwaitsOverride)
                .at(enabled.span)
                .help("add it to that stack (and promote it, if the stack is a revision), define it here in full, or enable it in a variant for the clusters that have it"),
        );
    }
    Some(Activation { state, parts: steps.iter().filter_map(MergeStep::part).collect() })
}

fn state(index: &AddonIndex<'_>, candidate: &UnmergedAddon<'_>, steps: &[MergeStep<'_>]) -> EnabledState {
    match (index.provided_at(&candidate.name), steps.iter().rev().find_map(MergeStep::enabled)) {
        (Some(span), _) => EnabledState::Provided(span),
        _ if candidate.is_absent => EnabledState::NotInStack(candidate.span),
        (_, Some(Spanned { value: true, span })) => EnabledState::Enabled(span),
        (_, Some(Spanned { value: false, span })) => EnabledState::Disabled(span),
        (_, None) => EnabledState::EnabledByDefault(candidate.span),
    }
}

/// A range or a branch could be either side of the test, so neither answer would be safe.
pub fn testable_version(
    version: &Spanned<Text>,
    test: &Spanned<Constraint>,
) -> crate::diagnostic::Result<Version> {
    super::reference::version_in(version).ok_or_else(|| {
        Diagnostic::new(
            Code::InvalidValue,
            format!("a condition tests this addon's version, but `{version}` is not one exact version"),
        )
        .at(version.span)
        .also(test.span, "it is tested here")
        .help("write a full version, such as 1.2.3")
    })
}

/// It would reach every environment at once, which is what promotion is there to prevent.
fn reject_version_in_defaults(fleet: &Fleet<'_>, candidate: &UnmergedAddon<'_>, report: &mut Report) {
    let parts = || candidate.steps.iter().filter_map(MergeStep::part);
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
                    format!("this version of `{}` would bypass promotion", candidate.name),
                )
                .at(version.span)
                .help("set it in the stack and promote that, or set it for one environment or cluster"),
            );
        }
    }
}
