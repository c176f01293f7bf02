//! This module writes each cluster's file, or edits it in place, together with its import record and the
//! layers that it names.

use std::sync::Arc;

use serde::Serialize;

use super::credentials::concealed;
use super::merge::{ThreeWayMerge, VERSION};
use super::record::{ImportRecord, entries};
use super::{CliDefaults, Described, Description};
use crate::change::{Change, ChangeSet, Editor};
use crate::diagnostic::{Code, Diagnostic, Report, Result, Span};
use crate::fleet::{Fleet, KubernetesVersion, LayerKind, Lookup, RelPath};
use crate::import::{left_out, refusal};
use crate::resolve::chain;
use crate::text::line_ends::is_same_text;
use crate::yaml::{self, Node, Text, inline};

/// This folder holds the overrides that `import bridge` found for clusters of which it had no description.
pub const PENDING_FOLDER: &str = "pending";
pub const PENDING_HEADER: &str =
    "# Not in force yet. `stackgen import clusters` moves this into the cluster's file.\n";

/// A `Refreshed` says what an import did to one cluster's file.
#[derive(Default, Serialize)]
pub struct Refreshed {
    pub name: Text,
    pub created: bool,
    pub set: Vec<String>,
    pub removed: Vec<String>,
    /// In these keys, the user's value differs from the source's and stays.
    pub kept: Vec<String>,
}

/// Returns the changes that bring the clusters' files up to date, and a summary for each cluster.
pub fn refresh(
    fleet: &Fleet<'_>,
    described: &Described,
    cli_defaults: &CliDefaults,
    report: &mut Report,
) -> (ChangeSet, Vec<Refreshed>) {
    let mut editor = Editor::new(fleet.files);
    let mut summaries = Vec::new();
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
        let may_be_renamed = existing.is_none() && cli_defaults.name.is_none();
        if may_be_renamed && let Some(problem) = known_under_another_name(fleet, descriptions, is_alone) {
            report.push(problem);
            continue;
        }
        let import = ClusterImport { name, descriptions, cli_defaults, is_alone };
        let summary = refresh_cluster(fleet, &mut editor, &import, existing, report);
        summaries.extend(report.check(summary));
    }
    (editor.changes, summaries)
}

/// A `ClusterImport` holds everything that this import says about one cluster.
struct ClusterImport<'a> {
    name: &'a Text,
    descriptions: &'a [Description],
    cli_defaults: &'a CliDefaults,
    /// This is true if it is the only cluster of this import.
    is_alone: bool,
}

/// Returns a problem if the fleet has this Secret's cluster under another name. A second file would install
/// everything twice, and the first cannot be refreshed on a guess: every hub has an `in-cluster`.
fn known_under_another_name(
    fleet: &Fleet<'_>,
    descriptions: &[Description],
    is_alone: bool,
) -> Option<Diagnostic> {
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

/// Creates or edits one cluster's file. A new one starts from the cluster's pending overrides.
fn refresh_cluster(
    fleet: &Fleet<'_>,
    editor: &mut Editor<'_>,
    import: &ClusterImport<'_>,
    existing: Option<RelPath>,
    report: &mut Report,
) -> Result<Refreshed> {
    let name = import.name;
    let pending = RelPath::new(&format!("{PENDING_FOLDER}/{name}.yaml"));
    let start = existing.as_ref().unwrap_or(&pending);
    let bytes = fleet.files.read(start)?;
    let start_exists = bytes.is_some();
    let source = yaml::decode(start.as_str(), bytes.unwrap_or_default())?;
    let before = yaml::parse(source)?;
    if existing.is_some() && fleet.files.is_file(&pending) {
        let message =
            format!("the overrides in {pending} are not in force, since `{name}` has a file already");
        let help = format!("move them into {start}, and delete this file");
        report.push(left_out(message, Span::GENERATED, help).in_file(&pending));
    }

    let mut record = ImportRecord::read(fleet.files, name)?;
    if existing.is_none() {
        // The record of a deleted cluster says nothing about a new one.
        record.sources.clear();
    }
    let ThreeWayMerge { record, layer, kept, .. } = merge_sources(import, record, before.clone(), report);
    let place = import.descriptions.first().map_or(Span::GENERATED, |first| first.place);
    check_version(fleet, name, &layer, place)?;
    for kind in [LayerKind::Environment, LayerKind::Tenant] {
        add_layer(fleet, editor, kind, &layer, place)?;
    }

    let mut summary =
        Refreshed { name: name.clone(), created: existing.is_none(), kept, ..Refreshed::default() };
    if let Some(file) = &existing {
        summary.set = set_changed_keys(editor, file, &before, &layer)?;
        summary.removed = remove_dropped_keys(editor, file, &before, &layer)?;
    } else {
        let file = new_file(fleet, name);
        let overrides = source.text.replace("\r\n", "\n").replace(PENDING_HEADER, "");
        // Only an edit in place keeps the user's comments.
        if overrides.contains('#') {
            editor.changes.create(file.clone(), overrides);
            set_changed_keys(editor, &file, &before, &layer)?;
        } else {
            editor.changes.create(file, yaml::emit_as_written("", [&imported_first(&layer)]));
        }
        if start_exists {
            editor.changes.0.insert(pending, Change::Delete);
        }
    }
    write_record(fleet, editor, name, &record)?;
    Ok(summary)
}

fn merge_sources<'a>(
    import: &ClusterImport<'_>,
    record: ImportRecord,
    layer: Node,
    report: &'a mut Report,
) -> ThreeWayMerge<'a> {
    let mut merge = ThreeWayMerge { record, layer, kept: Vec::new(), report };
    let said: Vec<Node> = import.descriptions.iter().map(Description::to_node).collect();
    for (description, said) in import.descriptions.iter().zip(&said) {
        merge.take(&description.source, said.clone());
    }
    merge.take_flags(import.cli_defaults, &said, import.is_alone);
    merge
}

/// Writes the keys whose values differ from those in `before`, and returns their names.
fn set_changed_keys(
    editor: &mut Editor<'_>,
    file: &RelPath,
    before: &Node,
    after: &Node,
) -> Result<Vec<String>> {
    let mut set = Vec::new();
    for (key, value) in entries(&with_plain_facts(after)) {
        if !value.is_blank() && key.of(before) != Some(&value) {
            editor.set_node(file, &key.path(before), &value)?;
            set.push(key.to_string());
        }
    }
    Ok(set)
}

/// Removes the keys that `after` no longer has, and returns their names.
fn remove_dropped_keys(
    editor: &mut Editor<'_>,
    file: &RelPath,
    before: &Node,
    after: &Node,
) -> Result<Vec<String>> {
    let mut removed = Vec::new();
    for (key, value) in entries(&with_plain_facts(before)) {
        if !value.is_blank() && key.of(after).is_none() {
            editor.remove(file, &key.path(before))?;
            removed.push(key.to_string());
        }
    }
    Ok(removed)
}

fn write_record(
    fleet: &Fleet<'_>,
    editor: &mut Editor<'_>,
    cluster: &str,
    record: &ImportRecord,
) -> Result<()> {
    let path = ImportRecord::path(cluster);
    let text = Arc::new(record.to_text().into_bytes());
    let change = match fleet.files.read(&path)? {
        // Git may have given it other line ends.
        Some(present) if is_same_text(&present, &text) => return Ok(()),
        Some(_) => Change::Update(text),
        None => Change::Create(text),
    };
    editor.changes.0.insert(path, change);
    Ok(())
}

/// Returns the layer with `annotations` renamed to `facts`.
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

/// Returns the path for a new cluster's file. The usual one may be taken by a manifest, such as the source
/// itself.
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
    if fleet.has_layer(kind, name) || (is_environment && fleet.settings.stage_of(name).is_some()) {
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
