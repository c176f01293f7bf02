//! A three-way merge for each cluster: what its sources said, what they say now, and what its file holds.

use std::sync::Arc;

use serde::Serialize;

use super::credentials::concealed;
use super::record::{Key, Record, entries};
use super::{Described, Description, Given};
use crate::diagnostic::{Report, Result, Span};
use crate::fleet::{Fleet, KubernetesVersion, LayerKind, Lookup, RelPath};
use crate::plan::import::{left_out, refusal};
use crate::plan::{Change, ChangeSet, Editor};
use crate::resolve::chain;
use crate::yaml::{self, Node, Text, inline};

/// Holds the overrides that `import bridge` found for clusters that it was not given.
pub const PENDING_FOLDER: &str = "pending";
/// Flags are recorded as a source of their own, so that a refresh without them takes nothing away.
const FLAGS: &str = "flags";
const VERSION: &str = "kubernetesVersion";

#[derive(Default, Serialize)]
pub struct Refreshed {
    pub name: Text,
    pub created: bool,
    pub set: Vec<String>,
    pub removed: Vec<String>,
    /// The keys in which the user's value differs from the source's.
    pub kept: Vec<String>,
}

pub fn refresh(
    fleet: &Fleet<'_>,
    described: &Described,
    given: &Given,
    report: &mut Report,
) -> (ChangeSet, Vec<Refreshed>) {
    let mut editor = Editor::new(fleet.files);
    let mut outcomes = Vec::new();
    for (name, descriptions) in described {
        let mut problems = Report::default();
        let existing = match fleet.layer(LayerKind::Cluster, name, &mut problems) {
            Lookup::Found(layer) => Some(RelPath::new(layer.path)),
            Lookup::Absent => None,
            Lookup::Broken => {
                report.append(problems);
                continue;
            }
        };
        let outcome = one(fleet, &mut editor, name, existing, descriptions, given, report);
        outcomes.extend(report.check(outcome));
    }
    (editor.changes, outcomes)
}

fn one(
    fleet: &Fleet<'_>,
    editor: &mut Editor<'_>,
    name: &Text,
    existing: Option<RelPath>,
    descriptions: &[Description],
    given: &Given,
    report: &mut Report,
) -> Result<Refreshed> {
    let pending = RelPath::new(&format!("{PENDING_FOLDER}/{name}.yaml"));
    let start = existing.as_ref().unwrap_or(&pending);
    let bytes = fleet.files.read(start)?;
    let before = yaml::parse(yaml::decode(start.as_str(), bytes.clone().unwrap_or_default())?)?;
    let mut merge = Merge {
        record: Record::read(fleet.files, name)?,
        layer: before.clone(),
        outcome: Refreshed { name: name.clone(), created: existing.is_none(), ..Refreshed::default() },
        report,
    };
    // The record of a deleted cluster says nothing about a new one.
    merge.record.sources.retain(|_, _| existing.is_some());
    for description in descriptions {
        merge.take(&description.source, description.to_node());
    }
    merge.take_flags(given, descriptions);
    let Merge { record, layer, mut outcome, .. } = merge;
    let place = descriptions.first().map_or(Span::GENERATED, |first| first.place);
    check_version(fleet, name, &layer, place)?;
    for kind in [LayerKind::Environment, LayerKind::Tenant] {
        add_layer(fleet, editor, kind, &layer, place)?;
    }

    let file = existing.clone().unwrap_or_else(|| new_file(fleet, name));
    let changed = |from: &Node, to: &Node| {
        let mut all = entries(&with_plain_facts(to));
        all.retain(|(key, value)| key.of(from) != Some(value) && !value.is_blank());
        all
    };
    let set = changed(&before, &layer);
    let mut removed = changed(&layer, &before);
    removed.retain(|(key, _)| key.of(&layer).is_none());
    if existing.is_some() {
        set.iter().try_for_each(|(key, value)| editor.set_node(&file, &key.path(&before), value))?;
        removed.iter().try_for_each(|(key, _)| editor.remove(&file, &key.path(&before)))?;
        outcome.set = set.iter().map(|(key, _)| key.to_string()).collect();
        outcome.removed = removed.iter().map(|(key, _)| key.to_string()).collect();
    } else {
        editor.changes.create(file, yaml::emit_as_written("", [&imported_first(&layer)]));
        editor.changes.0.extend(bytes.map(|_| (pending, Change::Delete)));
    }
    let (path, text) = (Record::path(name), Arc::new(record.to_text().into_bytes()));
    match fleet.files.read(&path)? {
        // Git may have given it other line ends.
        Some(present) if present.iter().filter(|byte| **byte != b'\r').eq(text.iter()) => None,
        Some(_) => editor.changes.0.insert(path, Change::Update(text)),
        None => editor.changes.0.insert(path, Change::Create(text)),
    };
    Ok(outcome)
}

fn with_plain_facts(layer: &Node) -> Node {
    let mut layer = layer.clone();
    if let Some(facts) = layer.remove_path(&["annotations"]) {
        layer.set_path(&["facts"], facts);
    }
    layer
}

fn imported_first(layer: &Node) -> Node {
    const ORDER: [&str; 6] = [VERSION, "environment", "tenant", "argocd", "labels", "facts"];
    let mut layer = layer.clone();
    layer
        .make_map()
        .entries
        .sort_by_key(|entry| ORDER.iter().position(|key| entry.key == key).unwrap_or(ORDER.len()));
    layer
}

/// The usual name may be taken by a manifest, such as the source itself.
fn new_file(fleet: &Fleet<'_>, name: &str) -> RelPath {
    let mut folder = RelPath::new(LayerKind::Cluster.folder());
    while fleet.files.is_file(&folder.join(format!("{name}.yaml"))) {
        folder = folder.join("imported");
    }
    folder.join(format!("{name}.yaml"))
}

struct Merge<'a> {
    record: Record,
    /// The cluster's file, as it should become.
    layer: Node,
    outcome: Refreshed,
    report: &'a mut Report,
}

impl Merge<'_> {
    fn take(&mut self, source: &str, now: Node) {
        let earlier = self.record.sources.remove(source).unwrap_or_default();
        for (key, value) in entries(&now) {
            let (present, was) = (key.of(&self.layer).cloned(), key.of(&earlier));
            let is_imported = |present: &Node| {
                was.is_some_and(|was| same(was, present))
                    || self.of_others(&key).any(|other| same(other, present))
            };
            match &present {
                Some(present) if same(present, &value) => {}
                // Where two sources differ, the one that changed last stands.
                Some(present) if is_imported(present) && was == Some(&value) => {}
                // `promote --upgrade` writes a version before the source reports it.
                Some(present) if is_imported(present) || key.is(VERSION) && same_minor(present, &value) => {
                    self.set(&key, value);
                }
                None if was.is_none() => self.set(&key, value),
                _ => self.keep(&key, present.as_ref(), was != Some(&value)),
            }
        }
        for (key, was) in entries(&earlier).into_iter().filter(|(key, _)| key.of(&now).is_none()) {
            if key.of(&self.layer).is_some_and(|present| same(present, &was)) {
                let other = self.of_others(&key).next().cloned();
                match other {
                    Some(other) => self.set(&key, other),
                    // A cluster cannot do without one, so the last that is known stays, and stays imported.
                    None if key.is(VERSION) => self.flags().set_path(&[VERSION], was),
                    None => drop(self.layer.remove_path(&key.path(&self.layer.clone()))),
                }
            }
        }
        self.record.sources.insert(source.into(), now);
    }

    fn take_flags(&mut self, given: &Given, descriptions: &[Description]) {
        let version = given.kubernetes.as_ref().map(|version| &version.written);
        let flags = [
            (VERSION, version),
            ("environment", given.environment.as_ref()),
            ("tenant", given.tenant.as_ref()),
        ];
        for (key, value) in flags.into_iter().filter_map(|(key, value)| Some((key, value?))) {
            if descriptions.iter().all(|description| description.to_node().get(key).is_none()) {
                self.flags().set_path(&[key], value);
                if self.layer.written_at(&[key]) != Some(value) {
                    self.layer.set_path(&[key], value);
                }
            }
        }
    }

    fn flags(&mut self) -> &mut Node {
        self.record.sources.entry(FLAGS.into()).or_default()
    }

    fn of_others<'a>(&'a self, key: &'a Key) -> impl Iterator<Item = &'a Node> {
        self.record.sources.values().filter_map(|said| key.of(said))
    }

    fn set(&mut self, key: &Key, value: Node) {
        let path = key.path(&self.layer);
        self.layer.set_path(&path, value);
    }

    /// It warns only of news, so that a lasting override does not warn on every refresh.
    fn keep(&mut self, key: &Key, own: Option<&Node>, is_news: bool) {
        self.outcome.kept.push(key.to_string());
        let (place, help) = match own {
            Some(own) => (own.span, "your value stays; write the source's to follow it again"),
            None => (self.layer.span, "you removed it, so it stays out; write it again to follow the source"),
        };
        let message = format!("the source has another value for `{key}`");
        self.report.extend(is_news.then(|| left_out(message, place, help)));
    }
}

/// A formatter may have taken the quotes off `"1.30"`.
fn same(left: &Node, right: &Node) -> bool {
    left == right || left.as_written().is_some() && left.as_written() == right.as_written()
}

fn same_minor(left: &Node, right: &Node) -> bool {
    let minor = |node: &Node| Some(KubernetesVersion::parse(node.as_written()?)?.minor);
    minor(left).is_some() && minor(left) == minor(right)
}

fn check_version(fleet: &Fleet<'_>, name: &str, layer: &Node, place: Span) -> Result<()> {
    let inherits = || {
        let layers = chain(fleet, LayerKind::Cluster, name, Span::GENERATED, &mut Report::default());
        layers.iter().flatten().any(|layer| layer.name != name && layer.spec.kubernetes_version.is_some())
    };
    match layer.written_at(&[VERSION]) {
        Some(version) if KubernetesVersion::parse(version).is_some() => Ok(()),
        None if inherits() => Ok(()),
        Some(version) => Err(refusal(
            format!("`{name}` has the Kubernetes version {}", inline(&version.into())),
            concealed(place),
            "write it in the source as 1.30, v1.30.4 or v1.30.4-eks-a737599",
        )),
        None => Err(refusal(
            format!("nothing says which Kubernetes version `{name}` runs"),
            concealed(place),
            "give it with --kubernetes-version, or as `kubernetes_version` in the source",
        )),
    }
}

/// Creates the file of the cluster's environment or tenant, if the fleet does not know it.
fn add_layer(
    fleet: &Fleet<'_>,
    editor: &mut Editor<'_>,
    kind: LayerKind,
    layer: &Node,
    place: Span,
) -> Result<()> {
    let Some(name) = layer.written_at(&[kind.noun()]) else { return Ok(()) };
    let is_environment = kind == LayerKind::Environment;
    if fleet.has_layer(kind, name) || is_environment && fleet.settings.stage_of(name).is_some() {
        return Ok(());
    }
    let path = RelPath::new(kind.folder()).join(format!("{name}.yaml"));
    let (problem, help) = if !is_layer_name(name) || fleet.files.is_file(&path) {
        (
            "cannot be the name of a new file",
            "use letters, digits, `-`, `_` and `.`, and a name that no manifest there has",
        )
    } else if is_environment && !fleet.settings.promotion.is_empty() {
        ("is not in `promotion`", "list it there, or give it a file that extends a listed environment")
    } else {
        let text = format!("# Overrides for the clusters of this {}.\n", kind.noun());
        editor.changes.create(path, text);
        return Ok(());
    };
    Err(refusal(format!("the {} {} {problem}", kind.noun(), inline(&name.into())), concealed(place), help))
}

pub fn is_layer_name(name: &str) -> bool {
    name.len() <= 63
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}
