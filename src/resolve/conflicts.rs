//! Finds values that two profiles of equal priority set differently. Nothing orders such profiles
//! but their names, so either value would be an accident.

use super::Cluster;
use super::addon_index::{AddonPart, MergeStep};
use super::chain::contains;
use super::cluster::Profile;
use crate::diagnostic::{Cause, Code, Diagnostic, Report};
use crate::fleet::{AddonSpec, Fleet, Layer, LayerSpec, Record};
use crate::yaml::{Node, appended_key, item_name};

/// Keys that add up across layers, or that only say where other keys apply.
const NEVER_CONFLICT: [&str; 12] = [
    "apiVersion",
    "extends",
    "when",
    "priority",
    "provides",
    "addons",
    "aliases",
    "variants",
    "dependsOn",
    "ignoreDifferences",
    "valuesFiles",
    "values",
];

pub fn check_layers(cluster: &Cluster<'_>, report: &mut Report) {
    check_rivals(cluster, "", report, &mut |layer, settings| overlay(settings, &layer_settings(&layer.spec)));
}

pub fn check_addon(
    fleet: &Fleet<'_>,
    cluster: &Cluster<'_>,
    name: &str,
    steps: &[MergeStep<'_>],
    report: &mut Report,
) {
    check_rivals(cluster, name, report, &mut |layer, settings| {
        for step in steps.iter().filter(|step| std::ptr::eq(step.layer(), layer)) {
            match step {
                MergeStep::Label { enabled, .. } => {
                    settings.set_path(&["enabled"], Node::from(**enabled).at(enabled.span))
                }
                MergeStep::Entry(AddonPart { spec, .. }) => overlay(settings, &addon_settings(fleet, spec)),
            }
        }
    });
}

/// `collect` adds what one layer sets to a tree.
fn check_rivals(
    cluster: &Cluster<'_>,
    addon: &str,
    report: &mut Report,
    collect: &mut dyn FnMut(&Layer, &mut Node),
) {
    let mut unshared = |profile: &Profile<'_>, rival: &Profile<'_>| {
        let mut settings = Node::default();
        let layers = profile.layers.iter().filter(|layer| !contains(&rival.layers, layer));
        layers.for_each(|layer| collect(layer, &mut settings));
        settings
    };
    for (at, first) in cluster.profiles.iter().enumerate() {
        for second in cluster.profiles[at + 1..].iter().take_while(|second| second.priority == first.priority)
        {
            compare(&unshared(first, second), &unshared(second, first), addon, &mut |path, one, other| {
                let message = format!(
                    "the profiles `{}` and `{}` have the same priority and set `{path}` differently",
                    first.name, second.name
                );
                report.push(
                    Diagnostic::new(Code::ProfileConflict, message)
                        .caused_by(Cause::ProfileConflict)
                        .at(other.span)
                        .also(one.span, "the other value")
                        .help("give the one that should win a higher `priority`"),
                );
            });
        }
    }
}

fn written<R: Record>(node: &Node) -> Node {
    let mut settings = Node::default();
    for entry in node.entries().iter().filter(|entry| !entry.value.is_blank()) {
        if let Some(key) = R::canonical(&entry.key).filter(|key| !NEVER_CONFLICT.contains(key)) {
            settings.set_path(&[key], entry.value.clone());
        }
    }
    settings
}

fn layer_settings(spec: &LayerSpec) -> Node {
    let mut settings = written::<LayerSpec>(&spec.written);
    spec.labels.iter().for_each(|labels| settings.set_path(&["labels"], labels.0.clone()));
    spec.facts.iter().for_each(|facts| settings.set_path(&["facts"], facts.0.clone()));
    spec.stacks.iter().for_each(|(minor, pin)| {
        settings.set_path(&["stacks", minor], Node::from(pin.to_string()).at(pin.value.span))
    });
    settings
}

fn addon_settings(fleet: &Fleet<'_>, spec: &AddonSpec) -> Node {
    let mut settings = written::<AddonSpec>(&spec.written);
    let mut set = |key: &str, value: Node, span| settings.set_path(&[key], value.at(span));
    spec.enabled.iter().for_each(|enabled| set("enabled", enabled.value.into(), enabled.span));
    spec.version.iter().for_each(|version| set("version", version.as_str().into(), version.span));
    let files = spec.values_files.iter().filter_map(|file| fleet.values_file(file, &mut Report::default()));
    for values in files.chain(spec.values.iter().map(|values| values.0.clone())) {
        overlay(settings.make_map().slot("values"), &values);
    }
    for (name, chart) in spec.extra_charts() {
        settings.set_path(&["extraCharts", name], addon_settings(fleet, chart));
    }
    for (name, resource) in spec.resources.get().into_iter().flatten() {
        // One spelling may name two files, and two spellings one.
        if let Some(file) = resource.get().and_then(|resource| resource.file.as_ref()) {
            let path = fleet.locate(file).unwrap_or_default();
            settings.remove_path(&["resources", name, "file"]);
            settings.set_path(&["resources", name, "manifest"], Node::from(path.as_str()).at(file.span));
        }
    }
    settings
}

/// A merge that leaves `key+` as it is, since an append conflicts less than the list it makes.
fn overlay(base: &mut Node, over: &Node) {
    if base.as_map().is_none() || over.as_map().is_none() {
        return *base = over.clone();
    }
    over.entries().iter().for_each(|entry| overlay(base.make_map().slot(&entry.key), &entry.value));
}

fn compare(one: &Node, other: &Node, path: &str, found: &mut dyn FnMut(&str, &Node, &Node)) {
    let (Some(_), Some(rival)) = (one.as_map(), other.as_map()) else {
        return if one != other {
            found(path, one, other)
        };
    };
    let find = rival.finder();
    for entry in one.entries() {
        let key = appended_key(entry).unwrap_or(&entry.key);
        let path = if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
        let (replaces, appends) = (find(key), find(&format!("{key}+")));
        if appended_key(entry).is_none() {
            replaces.iter().for_each(|rival| compare(&entry.value, &rival.value, &path, found));
            appends.iter().for_each(|rival| found(&path, &entry.value, &rival.value));
            continue;
        }
        replaces.iter().for_each(|rival| found(&path, &entry.value, &rival.value));
        for item in entry.value.as_list().unwrap_or(&[]).iter().filter(|item| item_name(item).is_some()) {
            let rivals = appends.and_then(|rival| rival.value.as_list()).unwrap_or(&[]);
            rivals
                .iter()
                .filter(|rival| item_name(rival) == item_name(item))
                .for_each(|rival| compare(item, rival, &path, found));
        }
    }
}
