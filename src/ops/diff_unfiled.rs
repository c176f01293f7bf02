//! What a change does to the clusters that have no file.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::diagnostic::{Report, Span};
use crate::fleet::Minor;
use crate::plan::destructive;
use crate::plan::diff::{ClusterDiff, Difference, FleetDiff, Shown, Side, What};
use crate::render::per_addon::{Outcome, placements};
use crate::resolve::Resolver;
use crate::resolve::unfiled::{Case, Class};
use crate::yaml::Text;

/// By name, each class before and after.
type Pairs<'a> = BTreeMap<String, [Option<&'a Class>; 2]>;

/// The classes of one minor and environment are listed as one cluster, whatever their tenants.
pub fn add(
    before: Option<&Resolver<'_>>,
    after: &Resolver<'_>,
    environments: &[String],
    diff: &mut FleetDiff,
    report: &mut Report,
) {
    let (old, new) =
        (before.map(|before| Class::all(before.fleet)).unwrap_or_default(), Class::all(after.fleet));
    let mut groups: BTreeMap<(Minor, Option<&Text>), Pairs<'_>> = BTreeMap::new();
    for (side, classes) in [&old, &new].into_iter().enumerate() {
        let is_selected = |class: &&Class| {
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
        let (mut differences, mut found, mut problems) = (BTreeMap::new(), Vec::new(), Report::default());
        for [old, new] in classes.values() {
            let class = compare(before.zip(*old), new.map(|new| (after, new)), &mut problems);
            differences.extend(class.differences);
            found.extend(class.destructive);
        }
        found.sort();
        found.dedup();
        let name = environment.map_or_else(
            || format!("[Secrets on {minor}]"),
            |environment| format!("[Secrets of {environment} on {minor}]"),
        );
        (name, ClusterDiff { differences: differences.into_iter().collect(), destructive: found }, problems)
    });
    for (name, group, problems) in compared.collect::<Vec<_>>() {
        diff.add(&name, group);
        report.append_new(problems);
    }
}

fn compare<'a, 'b>(
    old: Option<(&Resolver<'a>, &'a Class)>,
    new: Option<(&Resolver<'b>, &'b Class)>,
    report: &mut Report,
) -> ClusterDiff {
    let before =
        old.map(|(resolver, class)| class.cases(resolver, &mut Report::default())).unwrap_or_default();
    let after = new.map(|(resolver, class)| class.cases(resolver, report)).unwrap_or_default();
    let (old, new) = match (old.filter(|_| !before.is_empty()), new.filter(|_| !after.is_empty())) {
        (Some((old, _)), Some((new, _))) => (old.fleet, new.fleet),
        (None, Some(_)) => return ClusterDiff::whole(What::ClusterAdded),
        (Some(_), None) => return ClusterDiff::whole(What::ClusterRemoved),
        (None, None) => return ClusterDiff::default(),
    };
    let mut diff = ClusterDiff::default();
    for case in &after {
        let earlier: Vec<_> = before.iter().filter(|earlier| earlier.overlaps(case)).collect();
        if earlier.is_empty() {
            diff.differences.push(difference(case, What::AddonAdded { version: version(case) }));
        }
        for earlier in earlier {
            let settings = [
                ("enabled", [earlier, case].map(|case| case.state.is_on())),
                ("held", [earlier, case].map(|case| case.obstacle.is_some())),
            ];
            for (path, [from, to]) in settings.into_iter().filter(|(_, [from, to])| from != to) {
                let shown = |flag: bool| Some(Shown { text: flag.to_string(), node: flag.into() });
                diff.differences.push(difference(
                    case,
                    What::Setting { path: path.to_owned(), from: shown(from), to: shown(to) },
                ));
            }
            if let (Some(from), Some(to), None) = (&earlier.resolved, &case.resolved, case.obstacle) {
                let (from, to) = (Side { fleet: old, resolved: from }, Side { fleet: new, resolved: to });
                diff.differences.extend(ClusterDiff::between(from, to, true).differences);
            }
        }
    }
    for case in before.iter().filter(|case| !after.iter().any(|later| later.overlaps(case))) {
        diff.differences.push(difference(
            case,
            What::AddonRemoved { version: version(case), on_remove: Default::default() },
        ));
    }
    if !diff.differences.is_empty() {
        let from: Vec<_> =
            before.into_iter().map(|case| Outcome::of(old, case, &mut Report::default())).collect();
        let to: Vec<_> = after.into_iter().map(|case| Outcome::of(new, case, report)).collect();
        let [from, to] =
            [&from, &to].map(|outcomes| placements([(Text::default(), outcomes.iter().collect())]));
        diff.destructive = destructive::without_a_file(&from, &to);
    }
    diff
}

fn version(case: &Case<'_>) -> Option<Text> {
    Some(case.resolved.as_ref()?.addons.first()?.version()?.value.clone())
}

fn difference(case: &Case<'_>, what: What) -> (Difference, Span) {
    (Difference { addon: Some(case.addon.clone()), what }, case.state.span())
}
