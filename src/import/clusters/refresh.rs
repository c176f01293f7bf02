//! Writes each cluster's file, or edits it in place, with its record and the layers that it names.

use std::sync::Arc;

use serde::Serialize;

use super::credentials::concealed;
use super::merge::{Merge, VERSION};
use super::record::{Record, entries};
use super::{CliDefaults, Described, Description};
use crate::change::{Change, ChangeSet, Editor};
use crate::diagnostic::{Code, Diagnostic, Report, Result, Span};
use crate::fleet::{Fleet, KubernetesVersion, LayerKind, Lookup, RelPath};
use crate::import::{left_out, refusal};
use crate::resolve::chain;
use crate::text::line_ends::is_same_text;
use crate::yaml::{self, Node, Text, inline};

/// Holds the overrides that `import bridge` found for clusters that it was not given.
pub const PENDING_FOLDER: &str = "pending";
pub const PENDING_HEADER: &str =
    "# Not in force yet. `stackgen import clusters` moves this into the cluster's file.\n";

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
    given: &CliDefaults,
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
        let is_alone = described.len() == 1;
        let may_be_renamed = existing.is_none() && given.name.is_none();
        if let Some(twin) = may_be_renamed.then(|| twin(fleet, descriptions, is_alone)).flatten() {
            report.push(twin);
            continue;
        }
        let input = Input { name, descriptions, given, is_alone };
        let outcome = one(fleet, &mut editor, &input, existing, report);
        outcomes.extend(report.check(outcome));
    }
    (editor.changes, outcomes)
}

struct Input<'a> {
    name: &'a Text,
    descriptions: &'a [Description],
    given: &'a CliDefaults,
    /// Whether it is the only cluster of this import.
    is_alone: bool,
}

/// Whether the fleet has this Secret's cluster under another name. A second file would install
/// everything twice, and the first cannot be refreshed on a guess: every hub has an `in-cluster`.
fn twin(fleet: &Fleet<'_>, descriptions: &[Description], is_alone: bool) -> Option<Diagnostic> {
    let (known_as, place) =
        descriptions.iter().find_map(|said| Some((&said.registration.as_ref()?.name, said.place)))?;
    let other = fleet.layers(LayerKind::Cluster).find(|layer| {
        let destination = layer.spec.argocd.as_ref().and_then(|argocd| argocd.destination.as_ref());
        destination.is_some_and(|destination| destination.value == *known_as)
    })?;
    let message = format!("`{known_as}` is not imported: it is the `argocd.destination` of `{}`", other.name);
    let help = format!(
        "import its Secret alone, with `--name {}`, or with a new name if it is another cluster",
        other.name
    );
    let code = if is_alone { Code::Import } else { Code::NotImported };
    Some(Diagnostic::new(code, message).at(concealed(place)).help(help))
}

fn one(
    fleet: &Fleet<'_>,
    editor: &mut Editor<'_>,
    &Input { name, descriptions, given, is_alone }: &Input<'_>,
    existing: Option<RelPath>,
    report: &mut Report,
) -> Result<Refreshed> {
    let pending = RelPath::new(&format!("{PENDING_FOLDER}/{name}.yaml"));
    let start = existing.as_ref().unwrap_or(&pending);
    let bytes = fleet.files.read(start)?;
    let source = yaml::decode(start.as_str(), bytes.clone().unwrap_or_default())?;
    let before = yaml::parse(source)?;
    if existing.is_some() && fleet.files.is_file(&pending) {
        let message =
            format!("the overrides in {pending} are not in force, since `{name}` has a file already");
        let help = format!("move them into {start}, and delete this file");
        report.push(left_out(message, Span::GENERATED, help).in_file(&pending));
    }
    let mut merge =
        Merge { record: Record::read(fleet.files, name)?, layer: before.clone(), kept: Vec::new(), report };
    // The record of a deleted cluster says nothing about a new one.
    merge.record.sources.retain(|_, _| existing.is_some());
    let said: Vec<Node> = descriptions.iter().map(Description::to_node).collect();
    for (description, said) in descriptions.iter().zip(&said) {
        merge.take(&description.source, said.clone());
    }
    merge.take_flags(given, &said, is_alone);
    let Merge { record, layer, kept, .. } = merge;
    let mut outcome =
        Refreshed { name: name.clone(), created: existing.is_none(), kept, ..Refreshed::default() };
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
        let waiting = source.text.replace("\r\n", "\n").replace(PENDING_HEADER, "");
        // Only an edit in place keeps the user's comments.
        if waiting.contains('#') {
            editor.changes.create(file.clone(), waiting);
            set.iter().try_for_each(|(key, value)| editor.set_node(&file, &key.path(&before), value))?;
        } else {
            editor.changes.create(file, yaml::emit_as_written("", [&imported_first(&layer)]));
        }
        editor.changes.0.extend(bytes.map(|_| (pending, Change::Delete)));
    }
    let (path, text) = (Record::path(name), Arc::new(record.to_text().into_bytes()));
    match fleet.files.read(&path)? {
        // Git may have given it other line ends.
        Some(present) if is_same_text(&present, &text) => None,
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
    } else if fleet.candidates(kind).any(|known| known.eq_ignore_ascii_case(name)) {
        ("differs only in case from one that the fleet has", "spell it the same in the source")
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
