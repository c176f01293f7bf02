//! This module compares two versions of a fleet, cluster by cluster.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{Mutex, PoisonError};

use super::first_pin::as_without_promotion;
use super::objects::{ClusterState, ObjectDiff, Survey};
use super::same_output::{SameFiles, is_same_output};
use super::{ChangeKind, ClusterDiff, Difference, FleetDiff, Side, ineffective, per_addon};
use crate::change::deployed::Deployed;
use crate::change::destructive;
use crate::diagnostic::{Cause, Code, Diagnostic, Report, Span};
use crate::evaluate::recall::Finding;
use crate::evaluate::selection::{Selection, has_clusters, map_clusters};
use crate::evaluate::{Evaluator, Inspection};
use crate::fleet::{Fleet, LayerKind};
use crate::parallel;
use crate::progress::Task;
use crate::render::marker::Marker;
use crate::resolve::{Cluster, Resolved, Unpinned};
use crate::yaml::Text;

/// A `Purpose` says what a comparison is for, where that changes what it looks at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// It describes a change whose checks run elsewhere.
    Description,
    /// It also warns of what the checks have against the clusters that change.
    Review,
    /// A cluster that lacked a pin counts as one that had errors, since nothing of it could be published.
    Audit,
}

/// Compares two versions of a fleet.
///
/// Errors on the new side go to `report`. Those on the old side only warn, since this change may be their fix.
pub fn fleets(
    old: Option<&Fleet<'_>>,
    new: &Fleet<'_>,
    selection: &Selection,
    report: &mut Report,
) -> FleetDiff {
    fleets_for(Purpose::Description, old, new, selection, None, report)
}

/// Compares two versions of a fleet, and shows each cluster to `survey`, so that none is resolved twice.
pub fn fleets_for(
    purpose: Purpose,
    old: Option<&Fleet<'_>>,
    new: &Fleet<'_>,
    selection: &Selection,
    survey: Option<&Survey<'_>>,
    report: &mut Report,
) -> FleetDiff {
    compare(purpose, (old, new), selection, survey, None, report)
}

/// A `Shortcut` spares a comparison the clusters that are known to be sound, and the same on both sides.
#[derive(Default)]
pub struct Shortcut<'m> {
    pub unchanged: HashSet<&'m str>,
    /// The comparison adds each further cluster that is sound on the new side.
    pub findings: Mutex<BTreeMap<Text, Finding>>,
}

/// Compares two versions of the whole fleet.
pub fn fleets_by_shortcut(
    purpose: Purpose,
    old: &Fleet<'_>,
    new: &Fleet<'_>,
    shortcut: &Shortcut<'_>,
    report: &mut Report,
) -> FleetDiff {
    compare(purpose, (Some(old), new), &Selection::everything(), None, Some(shortcut), report)
}

fn compare(
    purpose: Purpose,
    (old, new): (Option<&Fleet<'_>>, &Fleet<'_>),
    selection: &Selection,
    survey: Option<&Survey<'_>>,
    shortcut: Option<&Shortcut<'_>>,
    report: &mut Report,
) -> FleetDiff {
    let before = old.map(Evaluator::for_reports);
    let after = Evaluator::for_reports(new);
    if purpose != Purpose::Description {
        report.check(after.charts().check_whole_lock());
    }
    let deployed = Deployed::new(old.unwrap_or(new).files, new);
    let comparison = Comparison {
        before: before.as_ref(),
        after: &after,
        deployed: &deployed,
        selection,
        files: SameFiles::default(),
        purpose,
        shortcut,
        inspection: Inspection::new(&after),
    };

    let mut names: BTreeSet<&str> =
        old.into_iter().chain([new]).flat_map(|fleet| fleet.candidates(LayerKind::Cluster)).collect();
    if !selection.clusters.is_empty() {
        names = selection.clusters.iter().filter_map(|name| names.get(name.as_str()).copied()).collect();
    }
    let task = Task::counting("Comparing clusters", names.len());
    let compare = |name: &&'_ str| {
        task.advance();
        let mut problems = Report::default();
        let diff = comparison.cluster(name, survey, &mut problems)?;
        Some((name.to_string(), diff, problems.on_clusters(&[name])))
    };
    let compared = parallel::filter_map(&names, compare);

    let names_a_stranger = selection.clusters.iter().any(|name| !names.contains(name.as_str()));
    if compared.is_empty() || names_a_stranger || !has_clusters(new) {
        // This reports what is wrong with the selection, or that the fleet is empty.
        map_clusters(new, selection, report, |_, _| Some(()));
    }
    let mut diff = FleetDiff::default();
    for (name, cluster, problems) in compared {
        report.append(problems);
        diff.add(&name, cluster);
    }
    if selection.clusters.is_empty() && selection.selectors.is_empty() {
        per_addon::add(before.as_ref(), &after, &deployed, &selection.environments, &mut diff, report);
    }
    // Beside real changes, an edit that some clusters override is the usual thing.
    if !diff.is_empty() {
        diff.ineffective.clear();
    }
    if purpose == Purpose::Review && !report.has_errors() {
        report.extend(comparison.inspection.errors().errors().map(refusal_warning));
    }
    diff
}

/// Returns the warning for an error of the checks. The diff is still shown, since it often tells how the error
/// came about.
fn refusal_warning(error: &Diagnostic) -> Diagnostic {
    let message = format!("this cannot be written or published: {}", error.message);
    let mut warning = Diagnostic::new(Code::Refused, message).help("run `stackgen validate`");
    if let Some(file) = error.file() {
        warning = warning.in_file(file).at(error.span().unwrap_or_default());
    }
    if let Some(rule) = &error.rule {
        warning = warning.of_rule(rule);
    }
    warning.on_clusters(&error.clusters)
}

/// Warns of the house rules that the objects of a diff break, for a command that refuses nothing.
pub fn warn_of_broken_rules(objects: &ObjectDiff, report: &mut Report) {
    let mut warnings = objects.rules.problems.clone();
    warnings.retain(|problem| !problem.is_error());
    report.append(warnings);
    report.extend(objects.rules.problems.errors().map(refusal_warning));
}

/// Returns the warning for an error on the earlier side of a comparison.
pub fn broken_before(problem: &Diagnostic) -> Diagnostic {
    Diagnostic::new(
        Code::BrokenBefore,
        format!("the earlier side cannot be compared: {}", problem.headline()),
    )
    .help("compare with a commit that has no errors; `render --write` still checks for destructive changes")
}

struct Comparison<'a> {
    /// This is `None` if there was no fleet before.
    before: Option<&'a Evaluator<'a>>,
    after: &'a Evaluator<'a>,
    /// This reads the output that lies beside the earlier sources.
    deployed: &'a Deployed<'a>,
    selection: &'a Selection,
    files: SameFiles,
    purpose: Purpose,
    shortcut: Option<&'a Shortcut<'a>>,
    inspection: Inspection<'a>,
}

/// This is what one version of the fleet makes of a cluster.
enum Version<'a> {
    Absent,
    /// No stack has been promoted to its environment yet.
    AwaitsPin,
    Broken,
    Resolved(&'a Evaluator<'a>, Box<Resolved<'a>>),
}

impl Version<'_> {
    fn state(&self) -> ClusterState<'_> {
        match self {
            Self::Absent | Self::AwaitsPin => ClusterState::Absent,
            Self::Broken => ClusterState::Unknown,
            Self::Resolved(evaluator, resolved) => {
                ClusterState::Resolved(Side { fleet: evaluator.fleet, resolved })
            }
        }
    }
}

impl<'a> Comparison<'a> {
    /// Returns `None` if the selection leaves the cluster out on both sides.
    fn cluster(&self, name: &str, survey: Option<&Survey<'_>>, report: &mut Report) -> Option<ClusterDiff> {
        if self.shortcut.is_some_and(|shortcut| shortcut.unchanged.contains(name)) {
            return Some(ClusterDiff::default());
        }
        let mut earlier = Report::default();
        let mut later = Report::default();
        let old = self.before.and_then(|before| Loaded::of(before, name, &mut earlier));
        let new = Loaded::of(self.after, name, &mut later);
        if ![&old, &new].into_iter().flatten().any(|loaded| loaded.may_be_selected(name, self.selection)) {
            return None;
        }
        let comes_or_goes = old.is_some() != new.is_some();
        let old = match old {
            None => Version::Absent,
            Some(old) if self.purpose == Purpose::Audit => match old.resolve(&mut earlier) {
                Version::AwaitsPin => Version::Broken,
                version => version,
            },
            Some(old) => old.before_first_pin().resolve(&mut earlier),
        };
        let new = new.map_or(Version::Absent, |new| new.resolve(&mut later));

        if let Some(survey) = survey {
            survey.add(name, old.state(), new.state(), &mut later);
        }

        let mut diff = match (&old, &new) {
            (Version::Resolved(before, old), Version::Resolved(after, new)) => {
                let mut diff = self.between((before, old), (after, new), &mut later);
                if !diff.differences.is_empty() {
                    diff.add_forgotten_keys(old, new, before.charts(), after.charts(), report);
                }
                diff
            }
            (Version::Resolved(before, old), Version::Absent) => {
                let rendered = before.sketch(old, &mut Report::default()).marker;
                let marker = self.deployed.with_stored_hooks(&rendered, None);
                let destructive = destructive::between(&marker, None);
                ClusterDiff { destructive, ..ClusterDiff::whole(ChangeKind::ClusterRemoved) }
            }
            (_, Version::Absent) => ClusterDiff::whole(ChangeKind::ClusterRemoved),
            (_, Version::AwaitsPin | Version::Broken) => ClusterDiff::default(),
            (old, Version::Resolved(after, new)) => {
                // Rendering finds the errors that resolving does not.
                after.sketch(new, &mut later);
                match old {
                    Version::AwaitsPin => ClusterDiff::first_output(new),
                    Version::Absent => ClusterDiff::whole(ChangeKind::ClusterAdded),
                    _ => ClusterDiff::whole(ChangeKind::ClusterMended),
                }
            }
        };
        if matches!(old, Version::Broken) && !diff.differences.is_empty() {
            report.extend(earlier.errors().find(|error| stops_comparison(error)).map(broken_before));
        }
        if let Some(before) = self.before
            && comes_or_goes
        {
            per_addon::add_hand_over(before, self.after, self.deployed, name, &mut diff);
        }
        if let Version::Resolved(_, new) = &new
            && self.purpose == Purpose::Review
            && !diff.differences.is_empty()
        {
            self.inspection.add(new);
        }
        later.retain(Diagnostic::is_error);
        if let (Some(shortcut), Version::Resolved(after, new)) = (self.shortcut, &new)
            && !later.has_errors()
            && !(new.asked_other_layers && after.resolver().known().has_read_clusters())
        {
            let finding = Finding::of_resolved(after.fleet, new);
            shortcut.findings.lock().unwrap_or_else(PoisonError::into_inner).insert(name.into(), finding);
        }
        report.append(later);
        Some(diff)
    }

    /// Compares a cluster that resolves on both sides. The rendered bytes have the last word on whether it changes.
    fn between(
        &self,
        (before, old): (&Evaluator<'_>, &Resolved<'_>),
        (after, new): (&Evaluator<'_>, &Resolved<'_>),
        report: &mut Report,
    ) -> ClusterDiff {
        let old_side = Side { fleet: before.fleet, resolved: old };
        let new_side = Side { fleet: after.fleet, resolved: new };
        let mut diff = ClusterDiff::between(old_side, new_side, true);
        let needs_rendering = if diff.differences.is_empty() {
            !self.files.are_same(old_side, new_side)
        } else {
            diff.differences.iter().any(|(difference, _)| !difference.kind.is_routine())
        };
        if !needs_rendering {
            return diff;
        }
        let old_output = before.sketch(old, &mut Report::default());
        let new_output = after.sketch(new, report);
        if is_same_output(&old_output, &new_output) {
            return ClusterDiff {
                ineffective: ineffective::edits(old_side, new_side),
                ..ClusterDiff::default()
            };
        }
        if diff.differences.is_empty() {
            diff = of_known_hooks(&old_output.marker, &new_output.marker);
        }
        let old_marker = self.deployed.with_stored_hooks(&old_output.marker, Some(&new_output.marker));
        diff.note_delete_hooks(&old_marker);
        diff.destructive = destructive::between(&old_marker, Some(&new_output.marker));
        diff
    }
}

/// Describes a change of the output that no setting explains. A new lock makes one, by telling of delete hooks.
fn of_known_hooks(old: &Marker, new: &Marker) -> ClusterDiff {
    let mut diff = ClusterDiff::default();
    for addon in &new.addons {
        if let Some(earlier) = old.addon(&addon.name)
            && earlier.delete_hooks != addon.delete_hooks
        {
            let kind = ChangeKind::DeleteHooks {
                from: earlier.delete_hooks.clone(),
                to: addon.delete_hooks.clone(),
            };
            diff.differences.push((Difference { addon: Some(addon.name.clone()), kind }, Span::GENERATED));
        }
    }
    if diff.differences.is_empty() { ClusterDiff::whole(ChangeKind::OutputRewritten) } else { diff }
}

/// An unmet `requires` leaves every value in place, and is what an upgrade check wants to see beside them.
fn stops_comparison(error: &Diagnostic) -> bool {
    error.cause != Some(Cause::UnmetRequirement)
}

/// This is a cluster that has a file in one version of the fleet. It is `None` if that file does not load.
struct Loaded<'a> {
    evaluator: &'a Evaluator<'a>,
    cluster: Option<Cluster<'a>>,
}

impl<'a> Loaded<'a> {
    fn of(evaluator: &'a Evaluator<'a>, name: &str, report: &mut Report) -> Option<Self> {
        if !evaluator.fleet.has_layer(LayerKind::Cluster, name) {
            return None;
        }
        Some(Self { evaluator, cluster: Cluster::load(evaluator.fleet, name, report) })
    }

    fn may_be_selected(&self, name: &str, selection: &Selection) -> bool {
        match &self.cluster {
            Some(cluster) => selection.admits(cluster),
            None => selection.may_admit_broken(self.evaluator.fleet, name),
        }
    }

    /// Puts a cluster that awaits its first pin on the stack that it has run so far, where that is known.
    fn before_first_pin(self) -> Self {
        let unpinned =
            self.cluster.as_ref().and_then(|cluster| as_without_promotion(self.evaluator, cluster));
        Self { cluster: unpinned.or(self.cluster), ..self }
    }

    fn resolve(self, report: &mut Report) -> Version<'a> {
        let Some(cluster) = self.cluster else { return Version::Broken };
        let lacks_only_a_pin = cluster.unpinned == Some(Unpinned::MissingPin) && !report.has_errors();
        match self.evaluator.resolver().resolve(cluster, report) {
            Some(resolved) if !report.errors().any(stops_comparison) => {
                Version::Resolved(self.evaluator, Box::new(resolved))
            }
            None if lacks_only_a_pin => Version::AwaitsPin,
            _ => Version::Broken,
        }
    }
}
