//! Freezes an editable stack: one file that means what its layers meant, and copies of all they name.

mod attachments;
mod flatten;

use std::sync::Arc;

use attachments::Attachments;

use crate::change::{Change, ChangeSet};
use crate::diagnostic::{Report, Span};
use crate::fleet::chart::lock::Lock;
use crate::fleet::history::Log;
use crate::fleet::revision::{self, RevisionDigest};
use crate::fleet::{API_VERSION, Fleet, Layer, LayerKind, Minor, RelPath, StackId};
use crate::resolve::{AddonIndex, Resolver, stack_chain};
use crate::yaml::{Map, Node, Nulls, emit_as_written, map, merge};

pub struct Frozen {
    /// An identical revision's, or the next free one.
    pub id: StackId,
    pub digest: RevisionDigest,
    /// Empty if the revision exists already.
    pub changes: ChangeSet,
}

pub fn freeze(fleet: &Fleet<'_>, minor: Minor, report: &mut Report) -> Option<Frozen> {
    let mut problems = Report::default();
    let files = contents(fleet, minor, &mut problems).filter(|_| !problems.has_errors());
    report.append(problems);
    let files = files?;
    let digest = RevisionDigest::of(files.iter().map(|(path, bytes)| (path, bytes.as_slice())));
    let of_minor = |name: &str| StackId::parse(name).filter(|id| id.minor == minor);
    let mut existing: Vec<StackId> = fleet.candidates(LayerKind::Revision).filter_map(of_minor).collect();
    existing.sort();
    let is_identical = |id: &&StackId| {
        RevisionDigest::read(fleet.files, **id).is_ok_and(|other| other.as_ref() == Some(&digest))
    };
    if let Some(id) = existing.iter().rev().find(is_identical) {
        return Some(Frozen { id: *id, digest, changes: ChangeSet::default() });
    }
    let id = StackId { minor, revision: Some(next_number(fleet, minor, &existing)) };
    let mut changes = ChangeSet(
        files
            .into_iter()
            .map(|(path, bytes)| (revision::folder(id).join(path), Change::Create(bytes)))
            .collect(),
    );
    changes.create(revision::folder(id).join(revision::DIGEST_FILE), digest.to_text());
    Some(Frozen { id, digest, changes })
}

/// The number of a revision that was deleted is not used again, since a pin or the log may still name it.
fn next_number(fleet: &Fleet<'_>, minor: Minor, existing: &[StackId]) -> u16 {
    let logged = Log::read(fleet.files).map(|log| log.stacks().collect::<Vec<_>>()).unwrap_or_default();
    let layers = [LayerKind::Environment, LayerKind::Profile, LayerKind::Cluster]
        .into_iter()
        .flat_map(|kind| fleet.layers(kind));
    let pinned: Vec<StackId> =
        layers.flat_map(|layer| layer.spec.stacks.values().map(|pin| pin.value.value)).collect();
    let highest = existing
        .iter()
        .chain(&logged)
        .chain(&pinned)
        .filter(|id| id.minor == minor)
        .filter_map(|id| id.revision)
        .max();
    highest.unwrap_or(0).saturating_add(1)
}

fn contents(fleet: &Fleet<'_>, minor: Minor, report: &mut Report) -> Option<Vec<(RelPath, Arc<Vec<u8>>)>> {
    let layers = stack_chain(fleet, StackId::editable(minor), Span::GENERATED, report)?;
    let resolver = Resolver::for_reports(fleet);
    let index = AddonIndex::gather(&resolver, &layers, report);
    let mut attachments = Attachments::new(fleet, report.check(Lock::read(fleet.files))?.unwrap_or_default());
    let mut stack = map! { "apiVersion" => API_VERSION };
    add_settings(&mut stack, &layers, report);
    let mut addons = Map::default();
    for candidate in &index.candidates {
        addons.push(&candidate.name, flatten::addon(candidate, &mut attachments, report));
    }
    stack.set_path(&["addons"], addons);
    if let Some(later) = flatten::later_addons(&layers, &mut attachments, report) {
        stack.set_path(&["laterAddons"], later);
    }
    let text = emit_as_written(revision::HEADER, [&stack]);
    attachments.keep_named_in(&stack);
    let mut files = attachments.files;
    files.insert(RelPath::new(revision::STACK_FILE), Arc::new(text.into_bytes()));
    Some(files.into_iter().collect())
}

/// Everything but `addons`. Nulls stay where they take back a setting of stackgen.yaml.
fn add_settings(stack: &mut Node, layers: &[&Layer], report: &mut Report) {
    for spec in layers.iter().map(|layer| &layer.spec) {
        let data = [
            ("labels", spec.labels.as_ref().map(|labels| &labels.0)),
            ("facts", spec.facts.as_ref().map(|facts| &facts.0)),
        ];
        for (key, data) in data.into_iter().filter_map(|(key, data)| Some((key, data?))) {
            merge(stack.make_map().slot(key), data, Nulls::Delete, report);
        }
        for entry in spec.written.entries().iter().filter(|entry| !entry.value.is_blank()) {
            match entry.key.as_str() {
                "provides" => flatten::add_up(stack, entry),
                "engine" | "clusterConfigPath" | "airgapped" => {
                    stack.set_path(&[&entry.key], entry.value.clone())
                }
                "argocd" | "flux" | "mirrors" | "repositories" => {
                    let options = entry.value.entries().iter().filter(|option| !option.value.is_blank());
                    options
                        .for_each(|option| stack.set_path(&[&entry.key, &option.key], option.value.clone()));
                }
                _ => {}
            }
        }
    }
}
