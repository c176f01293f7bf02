//! This module copies the files that a stack names into its revision, and points the names at the copies.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::diagnostic::{Report, Span, Spanned};
use crate::fleet::chart::lock::{ChartKey, Lock};
use crate::fleet::{AddonSpec, Fleet, Record, RelPath, ValueFile, revision};
use crate::resolve::{AddonPart, ChartSettings};
use crate::yaml::{Entry, Map, Node, Text, emit_as_written};

/// `Attachments` collects what a revision needs besides its stack: values files, manifests, local charts
/// and the versions that the lock resolves.
pub struct Attachments<'a> {
    pub fleet: &'a Fleet<'a>,
    /// The copies are listed by their paths in the revision.
    pub files: BTreeMap<RelPath, Arc<Vec<u8>>>,
    lock: Lock,
    /// This maps the place of each floating version to what the lock resolves it to.
    held: HashMap<Span, Text>,
}

fn copy_path(original: &RelPath) -> RelPath {
    revision::copy_below("files", original)
}

/// Returns the copy of a values file. It is written anew, so that a change to a comment does not make a new
/// revision.
pub fn values_text(fleet: &Fleet<'_>, written: &Spanned<Text>, report: &mut Report) -> Option<String> {
    Some(emit_as_written("", [&fleet.values_file(written, report)?]))
}

/// Returns the copies of a resource's file, or of the files in its folder, each with the original's path.
pub fn manifest_texts(
    fleet: &Fleet<'_>,
    written: &Spanned<Text>,
    report: &mut Report,
) -> Vec<(RelPath, String)> {
    let mut texts = Vec::new();
    for file in fleet.manifest_files(written, report).unwrap_or_default() {
        let text = file
            .encrypted_text
            .as_deref()
            .map_or_else(|| emit_as_written("", &file.documents), str::to_owned);
        texts.push((RelPath::new(file.path), text));
    }
    texts
}

/// Returns the parts that always apply, together with the variant at the position `variant`.
pub fn applying_parts<'f>(parts: &[AddonPart<'f>], variant: Option<usize>) -> Vec<AddonPart<'f>> {
    let mut applying = Vec::new();
    for (at, part) in parts.iter().enumerate() {
        if part.spec.when.is_none() || Some(at) == variant {
            applying.push(*part);
        }
    }
    applying
}

/// Returns what each of an addon's parts says about one of its extra charts.
pub fn extra_chart_parts<'f>(parts: &[AddonPart<'f>], name: &str) -> Vec<AddonPart<'f>> {
    let mut chart_parts = Vec::new();
    for part in parts {
        if let Some((_, spec)) = part.spec.extra_charts().find(|(other, _)| other.as_str() == name) {
            chart_parts.push(AddonPart { spec, ..*part });
        }
    }
    chart_parts
}

/// Returns an entry's keys in their main spellings, without those that only say when and where it applies.
fn canonical_keys(spec: &AddonSpec) -> Map {
    let mut entries = Vec::new();
    for entry in spec.written.entries().iter().filter(|entry| !entry.value.is_blank()) {
        if let Some(key) = AddonSpec::canonical(&entry.key)
            && !matches!(key, "when" | "variants" | "aliases")
        {
            entries.push(Entry { key: key.into(), ..entry.clone() });
        }
    }
    Map { entries }
}

impl<'a> Attachments<'a> {
    pub fn new(fleet: &'a Fleet<'a>, lock: Lock) -> Self {
        Self { fleet, files: BTreeMap::new(), lock, held: HashMap::new() }
    }

    /// Records the locked version for the floating one at `version_at`. Returns false if the lock lacks it,
    /// or if variants make it stand for two different versions.
    pub fn hold_at_lock(&mut self, version_at: Span, key: &ChartKey) -> bool {
        let Some(locked) = self.lock.entries.get(key) else { return false };
        *self.held.entry(version_at).or_insert_with(|| locked.resolved.clone()) == locked.resolved
    }

    /// Returns the keys of the last of `parts` as the revision holds them, and copies the files that they
    /// name. The earlier parts tell whether its `path` is in the fleet or in another repository.
    pub fn entry(&mut self, parts: &[AddonPart<'_>], report: &mut Report) -> Map {
        let Some(AddonPart { spec, .. }) = parts.last() else { return Map::default() };
        let mut entry = Node::from(canonical_keys(spec));
        if let Some(version) = &spec.version
            && let Some(held) = self.held.get(&version.span)
        {
            entry.set_path(&["version"], held);
        }
        if !spec.values_files.is_empty() {
            let copies: Node = spec
                .values_files
                .iter()
                .filter_map(|file| self.add(file, values_text(self.fleet, file, report)?))
                .collect();
            entry.set_path(&["valuesFiles"], copies);
        }
        for ValueFile { key, file, .. } in &spec.values_from_files.0 {
            if let Some(text) = self.fleet.text_file(file, report)
                && let Ok(original) = self.fleet.locate(file)
            {
                let copy = copy_path(&original);
                entry.set_path(&["valuesFromFiles", key], copy.to_string());
                self.files.insert(copy, Arc::new(text.as_bytes().to_vec()));
            }
        }
        let changes_chart = spec.folder().is_some() || entry.get("repoUrl").is_some();
        let chart = ChartSettings::merge(applying_parts(parts, Some(parts.len() - 1)));
        if changes_chart && let Some(path) = chart.local_path() {
            if !chart.is_kustomize() {
                if let Some(copy) = self.local_chart(path, report) {
                    entry.set_path(&["path"], copy);
                }
            } else if let Some(local) = self.fleet.local_kustomization(path, report) {
                let copy = copy_path(&local.folder);
                self.files.extend(local.frozen_at(&copy));
                entry.set_path(&["kustomize", "path"], copy.to_string());
            }
        }
        for (name, resource) in spec.resources.get().into_iter().flatten() {
            if let Some(file) = resource.get().and_then(|resource| resource.file.as_ref())
                && let Some(original) = report.check(self.fleet.locate(file))
            {
                for (path, text) in manifest_texts(self.fleet, file, report) {
                    self.files.entry(copy_path(&path)).or_insert(Arc::new(text.into_bytes()));
                }
                entry.set_path(&["resources", name, "file"], copy_path(&original).to_string());
            }
        }
        for (name, _) in spec.extra_charts() {
            entry.set_path(&["extraCharts", name], self.entry(&extra_chart_parts(parts, name), report));
        }
        entry.as_map().cloned().unwrap_or_default()
    }

    /// Drops the copies that nothing names, such as values files that were merged into the stack.
    pub fn keep_named_in(&mut self, stack: &Node) {
        let mut named = Vec::new();
        stack.walk(&mut |_, node| {
            if let Some(text) = node.as_string()
                && text.starts_with("files")
            {
                named.push(RelPath::new(text));
            }
        });
        self.files.retain(|path, _| named.iter().any(|name| path.below(name).is_some()));
    }

    fn add(&mut self, written: &Spanned<Text>, text: String) -> Option<String> {
        let path = copy_path(&self.fleet.locate(written).ok()?);
        // A file whose very text is used elsewhere has to keep it.
        self.files.entry(path.clone()).or_insert(Arc::new(text.into_bytes()));
        Some(path.to_string())
    }

    fn local_chart(&mut self, written: &Spanned<Text>, report: &mut Report) -> Option<String> {
        let chart = self.fleet.local_chart(written, report)?;
        let folder = copy_path(&chart.folder);
        self.files.extend(chart.files.iter().map(|(path, bytes)| (folder.join(path), bytes.clone())));
        Some(folder.to_string())
    }
}
