//! This module works out what a change does to the discovered clusters of the per-addon layout.

use std::collections::{BTreeMap, BTreeSet};

use super::same_output::is_same_output;
use super::{ChangeKind, ClusterDiff, Difference, FleetDiff, Side, ineffective};
use crate::change::deployed::{Deployed, adopt_hooks};
use crate::change::destructive::per_addon::{between, file_added, file_removed};
use crate::change::destructive::{Destructive, delete_hooks};
use crate::diagnostic::{Report, Span};
use crate::evaluate::Evaluator;
use crate::fleet::{Fleet, LayerKind, Minor};
use crate::parallel;
use crate::render;
use crate::render::marker::{Fate, Installed, Marker};
use crate::render::per_addon::{ApplicationTemplate, placements};
use crate::resolve::per_addon::{AddonScenario, ClusterClass, upgrade};
use crate::resolve::{Cluster, EnabledState};
use crate::yaml::{Node, Text};

/// This is a cluster class in one version of the fleet.
#[derive(Clone, Copy)]
struct ClassVersion<'a> {
    evaluator: &'a Evaluator<'a>,
    class: &'a ClusterClass,
}

/// This is a cluster class before and after a change. It may exist on one side only.
#[derive(Clone, Copy, Default)]
struct ClassPair<'a> {
    old: Option<ClassVersion<'a>>,
    new: Option<ClassVersion<'a>>,
}

/// The classes of one minor and environment are listed as one cluster, whatever their tenants.
type Groups<'a> = BTreeMap<(Minor, Option<&'a Text>), BTreeMap<Text, ClassPair<'a>>>;

/// Adds what changes for the discovered clusters of these environments, or of all.
pub fn add<'a>(
    before: Option<&'a Evaluator<'a>>,
    after: &'a Evaluator<'a>,
    deployed: &Deployed<'_>,
    environments: &[String],
    diff: &mut FleetDiff,
    report: &mut Report,
) {
    let groups = group_classes(before, after, environments);
    let compared = parallel::map(&groups, |((minor, environment), classes)| {
        let name = match environment {
            Some(environment) => format!("[Secrets of {environment} on {minor}]"),
            None => format!("[Secrets on {minor}]"),
        };
        let mut problems = Report::default();
        let group = compare_group(before, classes.values().copied(), &mut problems);
        (name, group, problems)
    });
    let listed = diff.clusters.len();
    for (name, group, problems) in compared {
        diff.add(&name, group);
        report.append_new(problems);
    }

    let Some(before) = before else { return };
    if diff.clusters.len() > listed && !diff.groups.keys().all(|difference| difference.kind.is_routine()) {
        add_delete_hooks(before, after, deployed, &groups, diff);
    }
    if diff.clusters.len() > listed || before.classes().is_empty() || after.classes().is_empty() {
        return;
    }
    if groups.values().flat_map(BTreeMap::values).any(|pair| pair.old.is_none() || pair.new.is_none()) {
        // An environment without a stack serves nobody, and still changes why its Secrets are held.
        diff.add("[Secrets without a stack]", ClusterDiff::whole(ChangeKind::OutputChanged));
    } else if environments.is_empty() && !have_same_hubs(before, after) {
        diff.add("[Secrets]", ClusterDiff::whole(ChangeKind::OutputRewritten));
    }
}

/// Adds the deletions that run delete hooks. They are judged on whole hubs, since a class that loses an addon
/// fares differently while another class keeps it.
fn add_delete_hooks(
    before: &Evaluator<'_>,
    after: &Evaluator<'_>,
    deployed: &Deployed<'_>,
    groups: &Groups<'_>,
    diff: &mut FleetDiff,
) {
    let is_selected = |class: &Text| groups.values().any(|classes| classes.contains_key(class));
    let mut old_hubs: Vec<Marker> =
        before.sketch_hubs().iter().map(|hub| deployed.with_stored_hooks(&hub.marker, None)).collect();
    old_hubs.retain(|hub| hub.addons.iter().any(Installed::has_delete_hooks));
    if old_hubs.is_empty() {
        return;
    }
    let new_hubs = after.sketch_hubs();
    let mut found = BTreeSet::new();
    for mut old in old_hubs {
        for addon in &mut old.addons {
            addon.selected.retain(|class, _| is_selected(class));
            if addon.selected.is_empty() {
                addon.delete_hooks = None;
            }
        }
        let new = new_hubs.iter().map(|hub| &hub.marker).find(|new| new.header.cluster == old.header.cluster);
        found.extend(delete_hooks::between(&old, new));
    }
    diff.add("[Secrets]", ClusterDiff { destructive: found.into_iter().collect(), ..ClusterDiff::default() });
}

fn group_classes<'a>(
    before: Option<&'a Evaluator<'a>>,
    after: &'a Evaluator<'a>,
    environments: &[String],
) -> Groups<'a> {
    let selected = |evaluator: &'a Evaluator<'a>| {
        let is_selected = |class: &&ClusterClass| {
            environments.is_empty()
                || environments.iter().any(|name| class.environment.as_deref() == Some(name))
        };
        evaluator.classes().iter().filter(is_selected).map(move |class| ClassVersion { evaluator, class })
    };
    fn pair<'g, 'a>(groups: &'g mut Groups<'a>, class: &'a ClusterClass) -> &'g mut ClassPair<'a> {
        groups.entry((class.minor, class.environment.as_ref())).or_default().entry(class.name()).or_default()
    }
    let mut groups = Groups::new();
    for old in before.into_iter().flat_map(selected) {
        pair(&mut groups, old.class).old = Some(old);
    }
    for new in selected(after) {
        pair(&mut groups, new.class).new = Some(new);
    }
    groups
}

fn have_same_hubs(before: &Evaluator<'_>, after: &Evaluator<'_>) -> bool {
    let old = before.sketch_hubs();
    let new = after.sketch_hubs();
    old.len() == new.len() && old.iter().zip(&new).all(|(old, new)| is_same_output(old, new))
}

fn compare_group<'a>(
    before: Option<&'a Evaluator<'a>>,
    classes: impl Iterator<Item = ClassPair<'a>>,
    report: &mut Report,
) -> ClusterDiff {
    let mut differences = BTreeMap::new();
    let mut destructive = BTreeSet::new();
    let mut ineffective = BTreeMap::new();
    let mut is_whole_group = false;
    for pair in classes {
        let mut diff = compare_class(pair, report);
        if let [(Difference { kind, .. }, _)] = diff.differences.as_mut_slice()
            && matches!(kind, ChangeKind::ClusterAdded | ChangeKind::ClusterRemoved)
            && let Some(own) = pair.new.or(pair.old)
        {
            let is_added = *kind == ChangeKind::ClusterAdded;
            if is_added && let Some(before) = before {
                diff.destructive = of_upgrade(before, own);
            }
            // The class without a tenant comes first. While it stays, so does the group, and only a tenant comes or goes.
            is_whole_group |= own.class.tenant.is_none();
            if !is_whole_group {
                let tenant = own.class.tenant.as_ref().map(Node::from);
                *kind = if is_added {
                    ChangeKind::setting("tenant", None, tenant)
                } else {
                    ChangeKind::setting("tenant", tenant, None)
                };
            }
        }
        differences.extend(diff.differences);
        destructive.extend(diff.destructive);
        ineffective.extend(diff.ineffective);
    }
    ClusterDiff {
        differences: differences.into_iter().collect(),
        destructive: destructive.into_iter().collect(),
        ineffective: ineffective.into_iter().collect(),
    }
}

/// Adds what it means that a cluster has a file on one side only. On the other, its Secret may take the file's place.
pub fn add_hand_over(
    before: &Evaluator<'_>,
    after: &Evaluator<'_>,
    deployed: &Deployed<'_>,
    name: &str,
    diff: &mut ClusterDiff,
) {
    if after.fleet.has_layer(LayerKind::Cluster, name) {
        if let Some((marker, mut hub)) = file_and_hub(after, before, name) {
            if let Some(stored) = marker.header.hub.as_ref().and_then(|hub| deployed.hub(hub)) {
                adopt_hooks(&mut hub, &stored);
            }
            diff.destructive.extend(file_added(&hub, &marker));
        }
    } else if let Some((marker, hub)) = file_and_hub(before, after, name)
        && marker.header.connection.is_none()
    {
        diff.destructive.extend(file_removed(&marker, &hub));
        let kind = ChangeKind::setting("describedBy", Some("its file".into()), Some("its Secret".into()));
        diff.differences.push((Difference { addon: None, kind }, Span::GENERATED));
    }
}

/// Returns the cluster's marker, and what its hub gives its class on the side where it has no file.
fn file_and_hub(
    with: &Evaluator<'_>,
    without: &Evaluator<'_>,
    name: &str,
) -> Option<(Marker, Vec<Installed>)> {
    let ignored = &mut Report::default();
    let cluster = Cluster::load(with.fleet, name, ignored)?;
    let class = cluster.class()?;
    let class = without.classes().iter().find(|other| other.name() == class)?;
    let marker = with.sketch(&with.resolver().resolve(cluster, ignored)?, ignored).marker;
    let mut templates = templates_of(without.fleet, class.scenarios(without.resolver(), ignored), ignored);
    templates.retain(|template| template.hub.as_ref().map(|(hub, _)| hub) == marker.header.hub.as_ref());
    (!templates.is_empty()).then(|| (marker, placements_of(class, &templates)))
}

/// Compares a new class with that of the nearest earlier minor, from which its Secrets will come.
fn of_upgrade<'a>(before: &'a Evaluator<'a>, new: ClassVersion<'a>) -> Vec<Destructive> {
    let earlier = before.classes().iter().filter(|class| upgrade(&class.name(), &new.class.name()).is_some());
    let mut nearest_first = earlier.rev().map(|class| ClassVersion { evaluator: before, class }.placements());
    match nearest_first.find(|placements| !placements.is_empty()) {
        Some(from) => between(&from, &new.placements()),
        None => Vec::new(),
    }
}

impl<'a> ClassVersion<'a> {
    fn scenarios(self, report: &mut Report) -> Vec<AddonScenario<'a>> {
        self.class.scenarios(self.evaluator.resolver(), report)
    }

    fn placements(self) -> Vec<Installed> {
        let ignored = &mut Report::default();
        placements_of(self.class, &templates_of(self.evaluator.fleet, self.scenarios(ignored), ignored))
    }
}

fn templates_of(
    fleet: &Fleet<'_>,
    scenarios: Vec<AddonScenario<'_>>,
    report: &mut Report,
) -> Vec<ApplicationTemplate> {
    scenarios.into_iter().map(|scenario| ApplicationTemplate::of(fleet, scenario, report)).collect()
}

fn placements_of(class: &ClusterClass, templates: &[ApplicationTemplate]) -> Vec<Installed> {
    placements([(class.name(), templates.iter().collect())])
}

/// Returns what decides whether a Secret gets the addon, apart from the addon's settings.
fn switches(scenario: &AddonScenario<'_>) -> [(&'static str, Option<Node>); 4] {
    let aliases: BTreeSet<&Text> = scenario.aliases.iter().collect();
    [
        ("enabled", Some(scenario.state.is_on().into())),
        ("provided", Some(matches!(scenario.state, EnabledState::Provided(_)).into())),
        ("held", scenario.obstacle.map(|obstacle| obstacle.name().into())),
        ("aliases", (!aliases.is_empty()).then(|| aliases.into_iter().map(Node::from).collect())),
    ]
}

fn compare_class(pair: ClassPair<'_>, report: &mut Report) -> ClusterDiff {
    let before = pair.old.map(|old| old.scenarios(&mut Report::default())).unwrap_or_default();
    let after = pair.new.map(|new| new.scenarios(report)).unwrap_or_default();
    let (old_fleet, new_fleet, class) = match (pair.old, pair.new) {
        _ if before.is_empty() && after.is_empty() => return ClusterDiff::default(),
        (Some(old), Some(new)) if !before.is_empty() && !after.is_empty() => {
            (old.evaluator.fleet, new.evaluator.fleet, new.class)
        }
        _ if before.is_empty() => return ClusterDiff::whole(ChangeKind::ClusterAdded),
        _ => return ClusterDiff::whole(ChangeKind::ClusterRemoved),
    };

    let mut diff = ClusterDiff::default();
    for scenario in &after {
        let earlier: Vec<_> = before.iter().filter(|earlier| earlier.overlaps(scenario)).collect();
        if earlier.is_empty() {
            diff.differences
                .push(difference(scenario, ChangeKind::AddonAdded { version: version(scenario) }));
        }
        for earlier in earlier {
            compare_scenarios((old_fleet, earlier), (new_fleet, scenario), &mut diff);
        }
    }
    for scenario in before.iter().filter(|scenario| !after.iter().any(|later| later.overlaps(scenario))) {
        let resolved = scenario.resolved.as_ref().filter(|resolved| !resolved.addons.is_empty());
        let fate = resolved.map_or(Fate::MayStay, |resolved| render::fate(old_fleet, resolved, 0));
        let removal = ChangeKind::AddonRemoved { version: version(scenario), fate };
        diff.differences.push(difference(scenario, removal));
    }
    if !diff.differences.is_empty() {
        let from = templates_of(old_fleet, before, &mut Report::default());
        let to = templates_of(new_fleet, after, report);
        diff.destructive = between(&placements_of(class, &from), &placements_of(class, &to));
    }
    diff
}

fn compare_scenarios(
    (old_fleet, old): (&Fleet<'_>, &AddonScenario<'_>),
    (new_fleet, new): (&Fleet<'_>, &AddonScenario<'_>),
    diff: &mut ClusterDiff,
) {
    for ((path, from), (_, to)) in switches(old).into_iter().zip(switches(new)) {
        if from != to {
            diff.differences.push(difference(new, ChangeKind::setting(path, from, to)));
        }
    }
    if let (Some(from), Some(to), None) = (&old.resolved, &new.resolved, new.obstacle) {
        let from = Side { fleet: old_fleet, resolved: from };
        let to = Side { fleet: new_fleet, resolved: to };
        diff.differences.extend(ClusterDiff::between(from, to, true).differences);
        if diff.differences.is_empty() {
            diff.ineffective.extend(ineffective::edits(from, to));
        }
    }
}

fn version(scenario: &AddonScenario<'_>) -> Option<Text> {
    Some(scenario.resolved.as_ref()?.addons.first()?.version()?.value.clone())
}

fn difference(scenario: &AddonScenario<'_>, kind: ChangeKind) -> (Difference, Span) {
    (Difference { addon: Some(scenario.addon.clone()), kind }, scenario.state.span())
}
