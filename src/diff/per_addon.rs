//! What a change does to the clusters that have no file.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::{ChangeKind, ClusterDiff, Difference, FleetDiff, Side};
use crate::change::destructive::Destructive;
use crate::change::destructive::per_addon::{between, file_added, file_removed};
use crate::diagnostic::{Report, Span};
use crate::fleet::{LayerKind, Minor};
use crate::render::marker::{Installed, Marker};
use crate::render::per_addon::{ApplicationTemplate, placements};
use crate::render::render;
use crate::resolve::per_addon::{AddonScenario, ClusterClass, upgrade};
use crate::resolve::{Cluster, EnabledState, Resolver};
use crate::yaml::{Node, Text};

/// By name, each class before and after.
type Pairs<'a> = BTreeMap<Text, [Option<&'a ClusterClass>; 2]>;

/// The classes of one minor and environment are listed as one cluster, whatever their tenants.
pub fn add(
    before: Option<&Resolver<'_>>,
    after: &Resolver<'_>,
    environments: &[String],
    diff: &mut FleetDiff,
    report: &mut Report,
) {
    let (old, new) = (
        before.map(|before| ClusterClass::all(before.fleet)).unwrap_or_default(),
        ClusterClass::all(after.fleet),
    );
    let mut groups: BTreeMap<(Minor, Option<&Text>), Pairs<'_>> = BTreeMap::new();
    for (side, classes) in [&old, &new].into_iter().enumerate() {
        let is_selected = |class: &&ClusterClass| {
            environments.is_empty()
                || environments.iter().any(|name| class.environment.as_deref() == Some(name))
        };
        for class in classes.iter().filter(is_selected) {
            groups
                .entry((class.minor, class.environment.as_ref()))
                .or_default()
                .entry(class.name())
                .or_default()[side] = Some(class);
        }
    }
    let compared = groups.par_iter().map(|((minor, environment), classes)| {
        let mut problems = Report::default();
        let group = compare_group(before, &old, after, classes, &mut problems);
        let name = environment.map_or_else(
            || format!("[Secrets on {minor}]"),
            |environment| format!("[Secrets of {environment} on {minor}]"),
        );
        (name, group, problems)
    });
    let listed = diff.clusters.len();
    for (name, group, problems) in compared.collect::<Vec<_>>() {
        diff.add(&name, group);
        report.append_new(problems);
    }
    // An environment without a stack serves nobody, and still changes why its Secrets are held.
    let is_on_one_side = |pair: &[Option<&ClusterClass>; 2]| pair.iter().any(Option::is_none);
    if diff.clusters.len() == listed
        && !old.is_empty()
        && !new.is_empty()
        && groups.values().flat_map(Pairs::values).any(is_on_one_side)
    {
        diff.add("[Secrets without a stack]", ClusterDiff::whole(ChangeKind::OutputChanged));
    }
}

fn compare_group(
    before: Option<&Resolver<'_>>,
    old: &[ClusterClass],
    after: &Resolver<'_>,
    classes: &Pairs<'_>,
    report: &mut Report,
) -> ClusterDiff {
    let (mut differences, mut found, mut is_whole) = (BTreeMap::new(), Vec::new(), false);
    for [earlier, later] in classes.values() {
        let mut class = compare(before.zip(*earlier), later.map(|later| (after, later)), report);
        if let [(Difference { kind, .. }, _)] = class.differences.as_mut_slice()
            && matches!(kind, ChangeKind::ClusterAdded | ChangeKind::ClusterRemoved)
            && let Some(own) = later.or(*earlier)
        {
            let is_added = *kind == ChangeKind::ClusterAdded;
            if let Some(before) = before.filter(|_| is_added) {
                class.destructive = of_upgrade(before, old, after, own);
            }
            // The class without a tenant comes first. While it stays, so does the group.
            is_whole |= own.tenant.is_none();
            if let Some(tenant) = own.tenant.as_ref().filter(|_| !is_whole) {
                let [from, to] = [!is_added, is_added].map(|is_served| is_served.then(|| tenant.into()));
                *kind = ChangeKind::setting("tenant", from, to);
            }
        }
        differences.extend(class.differences);
        found.extend(class.destructive);
    }
    found.sort();
    found.dedup();
    ClusterDiff { differences: differences.into_iter().collect(), destructive: found }
}

/// For a cluster that has a file on only one side. On the other, its Secret may take the file's place.
pub fn add_hand_over(
    before: &Resolver<'_>,
    after: &Resolver<'_>,
    name: &str,
    diff: &mut ClusterDiff,
) -> Option<()> {
    let is_added = after.fleet.has_layer(LayerKind::Cluster, name);
    let (marker, hub) =
        if is_added { file_and_hub(after, before, name) } else { file_and_hub(before, after, name) }?;
    if is_added {
        diff.destructive.extend(file_added(&hub, &marker));
    } else if marker.header.connection.is_none() {
        diff.destructive.extend(file_removed(&marker, &hub));
        let kind = ChangeKind::setting("describedBy", Some("its file".into()), Some("its Secret".into()));
        diff.differences.push((Difference { addon: None, kind }, Span::GENERATED));
    }
    Some(())
}

/// The cluster's marker, and what its hub gives its class on the side where it has no file.
fn file_and_hub(with: &Resolver<'_>, without: &Resolver<'_>, name: &str) -> Option<(Marker, Vec<Installed>)> {
    let ignored = &mut Report::default();
    let cluster = Cluster::load(with.fleet, name, ignored)?;
    let class = cluster.class()?;
    let class = ClusterClass::all(without.fleet).into_iter().find(|other| other.name() == class)?;
    let marker = render(with.fleet, &with.resolve(cluster, ignored)?, ignored).marker;
    let mut templates = templates(without, &class);
    templates.retain(|template| template.hub.as_ref().map(|(hub, _)| hub) == marker.header.hub.as_ref());
    (!templates.is_empty()).then(|| (marker, placed(&class, &templates)))
}

fn of_upgrade(
    before: &Resolver<'_>,
    old: &[ClusterClass],
    after: &Resolver<'_>,
    new: &ClusterClass,
) -> Vec<Destructive> {
    let earlier = old.iter().filter(|class| upgrade(&class.name(), &new.name()).is_some());
    let from =
        earlier.rev().map(|class| placed(class, &templates(before, class))).find(|from| !from.is_empty());
    from.map(|from| between(&from, &placed(new, &templates(after, new)))).unwrap_or_default()
}

fn templates<'f>(resolver: &Resolver<'f>, class: &'f ClusterClass) -> Vec<ApplicationTemplate> {
    let ignored = &mut Report::default();
    class
        .scenarios(resolver, ignored)
        .into_iter()
        .map(|scenario| ApplicationTemplate::of(resolver.fleet, scenario, ignored))
        .collect()
}

fn placed(class: &ClusterClass, templates: &[ApplicationTemplate]) -> Vec<Installed> {
    placements([(class.name(), templates.iter().collect())])
}

/// What decides whether a Secret gets the addon, apart from its settings.
fn switches(scenario: &AddonScenario<'_>) -> [(&'static str, Option<Node>); 4] {
    let aliases: BTreeSet<&Text> = scenario.aliases.iter().collect();
    [
        ("enabled", Some(scenario.state.is_on().into())),
        ("provided", Some(matches!(scenario.state, EnabledState::Provided(_)).into())),
        ("held", scenario.obstacle.map(|code| code.name().into())),
        ("aliases", (!aliases.is_empty()).then(|| aliases.into_iter().map(Node::from).collect())),
    ]
}

fn compare<'a, 'b>(
    old: Option<(&Resolver<'a>, &'a ClusterClass)>,
    new: Option<(&Resolver<'b>, &'b ClusterClass)>,
    report: &mut Report,
) -> ClusterDiff {
    let before =
        old.map(|(resolver, class)| class.scenarios(resolver, &mut Report::default())).unwrap_or_default();
    let after = new.map(|(resolver, class)| class.scenarios(resolver, report)).unwrap_or_default();
    let (old, new, class) = match (old.filter(|_| !before.is_empty()), new.filter(|_| !after.is_empty())) {
        (Some((old, _)), Some((new, class))) => (old.fleet, new.fleet, class),
        (None, Some(_)) => return ClusterDiff::whole(ChangeKind::ClusterAdded),
        (Some(_), None) => return ClusterDiff::whole(ChangeKind::ClusterRemoved),
        (None, None) => return ClusterDiff::default(),
    };
    let mut diff = ClusterDiff::default();
    for scenario in &after {
        let earlier: Vec<_> = before.iter().filter(|earlier| earlier.overlaps(scenario)).collect();
        if earlier.is_empty() {
            diff.differences
                .push(difference(scenario, ChangeKind::AddonAdded { version: version(scenario) }));
        }
        for earlier in earlier {
            for ((path, from), (_, to)) in switches(earlier).into_iter().zip(switches(scenario)) {
                if from != to {
                    diff.differences.push(difference(scenario, ChangeKind::setting(path, from, to)));
                }
            }
            if let (Some(from), Some(to), None) = (&earlier.resolved, &scenario.resolved, scenario.obstacle) {
                let (from, to) = (Side { fleet: old, resolved: from }, Side { fleet: new, resolved: to });
                diff.differences.extend(ClusterDiff::between(from, to, true).differences);
            }
        }
    }
    for scenario in before.iter().filter(|scenario| !after.iter().any(|later| later.overlaps(scenario))) {
        diff.differences.push(difference(
            scenario,
            ChangeKind::AddonRemoved { version: version(scenario), on_remove: Default::default() },
        ));
    }
    if !diff.differences.is_empty() {
        let from: Vec<_> = before
            .into_iter()
            .map(|scenario| ApplicationTemplate::of(old, scenario, &mut Report::default()))
            .collect();
        let to: Vec<_> =
            after.into_iter().map(|scenario| ApplicationTemplate::of(new, scenario, report)).collect();
        diff.destructive = between(&placed(class, &from), &placed(class, &to));
    }
    diff
}

fn version(scenario: &AddonScenario<'_>) -> Option<Text> {
    Some(scenario.resolved.as_ref()?.addons.first()?.version()?.value.clone())
}

fn difference(scenario: &AddonScenario<'_>, kind: ChangeKind) -> (Difference, Span) {
    (Difference { addon: Some(scenario.addon.clone()), kind }, scenario.state.span())
}
