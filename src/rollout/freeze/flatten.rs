//! Folds all that a stack's layers say about an addon into one entry.
//!
//! A key is merged into the entry only where that provably gives the same result. Otherwise it stays
//! a step of its own, in its order, as a variant that always applies.

use super::attachments::Attachments;
use crate::diagnostic::{Code, Diagnostic, Report};
use crate::fleet::{AddonSpec, Layer, Record, addon_name};
use crate::resolve::reference::is_floating;
use crate::resolve::{AddonPart, ChartSettings, MergeStep, UnmergedAddon, values_of};
use crate::yaml::{Entry, Map, Node, Nulls, map, merge};

/// They decide on one chart together.
const CHART_KEYS: [&str; 4] = ["repoUrl", "chart", "version", "path"];
const VALUES_KEYS: [&str; 2] = ["valuesFiles", "values"];
const REPLACING: [&str; 7] =
    ["enabled", "namespace", "createNamespace", "releaseName", "onRemove", "requires", "warning"];
const ADDING_UP: [&str; 2] = ["dependsOn", "ignoreDifferences"];

/// Keys of one group must keep their order among each other.
fn group(key: &str) -> &str {
    [&CHART_KEYS[..], &VALUES_KEYS].into_iter().find(|keys| keys.contains(&key)).map_or(key, |keys| keys[0])
}

#[derive(Default)]
struct Flattened {
    entry: Node,
    variants: Vec<Node>,
}

pub fn addon(candidate: &UnmergedAddon<'_>, attachments: &mut Attachments<'_>, report: &mut Report) -> Node {
    let parts: Vec<AddonPart<'_>> = candidate.steps.iter().filter_map(MergeStep::part).collect();
    hold_floating_versions(&candidate.name, &parts, attachments, report);
    let mut flat = Flattened::default();
    let aliases: Node = parts.iter().flat_map(|part| &part.spec.aliases).collect();
    if aliases.as_list().is_some_and(|aliases| !aliases.is_empty()) {
        flat.entry.set_path(&["aliases"], aliases);
    }
    // The label stays a label, and acts once more. So every `enabled` must come after it.
    let first_label =
        candidate.steps.iter().filter(|step| step.part().is_none()).find_map(MergeStep::enabled);
    flat.variants
        .extend(first_label.map(|enabled| map! { "when" => Node::default(), "enabled" => *enabled }));
    for (at, step) in candidate.steps.iter().enumerate() {
        let Some(part) = step.part() else {
            flat.variants.extend(
                step.enabled().map(|enabled| map! { "when" => Node::default(), "enabled" => *enabled }),
            );
            continue;
        };
        let earlier: Vec<AddonPart<'_>> = candidate.steps[..=at].iter().filter_map(MergeStep::part).collect();
        let mut keys = attachments.entry(&earlier, report);
        if part.is_named {
            flat.add(part.spec, keys, attachments, report);
        } else if !keys.entries.is_empty() {
            // Marked, since `"*"` passes by what would be an error under the addon's name, such as values without a chart.
            keys.entries.insert(
                0,
                Entry { key: "fromEveryAddon".into(), key_span: Default::default(), value: true.into() },
            );
            flat.keep_step(part.spec, keys);
        }
    }
    flat.finish()
}

/// The `"*"` entries, for addons that a later layer defines.
pub fn later_addons(
    layers: &[&Layer],
    attachments: &mut Attachments<'_>,
    report: &mut Report,
) -> Option<Node> {
    let mut flat = Flattened::default();
    for layer in layers {
        for spec in layer.spec.addons.every.iter().flat_map(|every| every.spec.with_variants()) {
            let keys = attachments.entry(&[AddonPart { layer, spec, is_named: false }], report);
            flat.keep_step(spec, keys);
        }
    }
    (!flat.variants.is_empty()).then(|| flat.finish())
}

impl Flattened {
    fn add(&mut self, spec: &AddonSpec, keys: Map, attachments: &Attachments<'_>, report: &mut Report) {
        let can_merge =
            |key: &str| spec.when.is_none() && !self.is_pending(key) && self.merges_exactly(key, &keys);
        let (merged, rest): (Vec<Entry>, Vec<Entry>) =
            keys.entries.iter().cloned().partition(|entry| can_merge(&entry.key));
        if merged.iter().any(|entry| VALUES_KEYS.contains(&entry.key.as_str())) {
            for values in values_of(attachments.fleet, spec, report) {
                merge(self.entry.make_map().slot("values"), &values, Nulls::Keep, report);
            }
        }
        for entry in merged.iter().filter(|entry| !VALUES_KEYS.contains(&entry.key.as_str())) {
            match ADDING_UP.contains(&entry.key.as_str()) {
                true => add_up(&mut self.entry, entry),
                false => self.entry.set_path(&[&entry.key], entry.value.clone()),
            }
        }
        self.keep_step(spec, Map { entries: rest });
    }

    fn keep_step(&mut self, spec: &AddonSpec, mut keys: Map) {
        if !keys.entries.is_empty() {
            let when = spec.when.as_ref().map_or_else(Node::default, |when| when.written.clone());
            keys.entries.insert(0, Entry { key: "when".into(), key_span: Default::default(), value: when });
            self.variants.push(keys.into());
        }
    }

    fn is_pending(&self, key: &str) -> bool {
        self.variants.iter().flat_map(Node::entries).any(|entry| group(&entry.key) == group(key))
    }

    fn merges_exactly(&self, key: &str, step: &Map) -> bool {
        let is_first = !self.entry.entries().iter().any(|entry| group(&entry.key) == group(key));
        // A `path`, or a `repoUrl` that is taken back, also changes what the other chart keys mean.
        let changes_kind = step.get("path").is_some()
            || step.get("repoUrl").is_some_and(Node::is_null)
            || (step.get("chart").is_some() || step.get("repoUrl").is_some())
                && self.entry.get("path").is_some();
        is_first
            || REPLACING.contains(&key)
            || ADDING_UP.contains(&key)
            || VALUES_KEYS.contains(&key)
            || CHART_KEYS.contains(&key) && !changes_kind
    }

    fn finish(mut self) -> Node {
        let order = |entry: &Entry| AddonSpec::FIELDS.iter().position(|field| field.keys[0] == entry.key);
        self.entry.make_map().entries.sort_by_key(order);
        if !self.variants.is_empty() {
            self.entry.set_path(&["variants"], self.variants);
        }
        self.entry
    }
}

fn as_list(node: &Node) -> &[Node] {
    node.as_list().unwrap_or(std::slice::from_ref(node))
}

/// For a list to which each layer adds, and which `null` clears.
pub fn add_up(target: &mut Node, entry: &Entry) {
    let inherited = target.remove_path(&[&entry.key]);
    if !entry.value.is_null() {
        target.set_path(
            &[&entry.key],
            inherited.iter().flat_map(as_list).chain(as_list(&entry.value)).cloned().collect::<Node>(),
        );
    }
}

/// Replaces ranges and branches with what the lock resolves them to. Looks at the version that holds without any variant, and at each that a variant can set.
fn hold_floating_versions(
    addon: &str,
    parts: &[AddonPart<'_>],
    attachments: &mut Attachments<'_>,
    report: &mut Report,
) {
    let extra_names: std::collections::BTreeSet<_> =
        parts.iter().flat_map(|part| part.spec.extra_charts()).map(|(name, _)| name).collect();
    let always: Vec<usize> = (0..parts.len()).filter(|at| parts[*at].spec.when.is_none()).collect();
    for with in (0..parts.len()).filter(|at| !always.contains(at)).map(Some).chain([None]) {
        let applying = || {
            parts
                .iter()
                .enumerate()
                .filter(|(at, _)| always.contains(at) || Some(*at) == with)
                .map(|(_, part)| *part)
        };
        let extras = extra_names.iter().map(|name| {
            let specs = applying().flat_map(|part| {
                part.spec
                    .extra_charts()
                    .filter(|(other, _)| other == name)
                    .map(move |(_, spec)| AddonPart { spec, ..part })
            });
            (addon_name(name), ChartSettings::merge(specs))
        });
        for (name, chart) in extras.chain([(addon.into(), ChartSettings::merge(applying()))]) {
            let Some((version, _)) =
                chart.written_version().filter(|(version, is_git)| is_floating(version, *is_git))
            else {
                continue;
            };
            if !chart.lock_key(&name).is_some_and(|key| attachments.hold_at_lock(version.span, &key)) {
                report.push(
                    Diagnostic::new(Code::CannotFreeze, format!("`{version}` is a range or a branch, so a revision could not hold it still"))
                        .at(version.span)
                        .help("write one full version such as 1.2.3, or a git tag or commit, or run `stackgen charts lock`, which resolves it"),
                );
            }
        }
    }
}
