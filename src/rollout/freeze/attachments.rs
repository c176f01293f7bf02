//! Copies the files that a stack names into its revision, and points the names at the copies.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::diagnostic::{Report, Span, Spanned};
use crate::fleet::chart::lock::{ChartKey, Lock};
use crate::fleet::{AddonSpec, Fleet, Record, RelPath, is_sops_document};
use crate::resolve::{AddonPart, ChartSettings};
use crate::yaml::{Entry, Map, Node, Text, emit_as_written};

pub struct Attachments<'a> {
    pub fleet: &'a Fleet<'a>,
    /// By their paths in the revision.
    pub files: BTreeMap<RelPath, Arc<Vec<u8>>>,
    lock: Lock,
    /// What the lock resolves the floating version at each place to.
    held: HashMap<Span, Text>,
}

/// Its place in the fleet is kept, so that two files of one name stay apart.
fn copy_path(original: &RelPath) -> RelPath {
    original
        .parts()
        .fold(RelPath::new("files"), |path, part| path.join(if part == ".." { "__" } else { part }))
}

impl<'a> Attachments<'a> {
    pub fn new(fleet: &'a Fleet<'a>, lock: Lock) -> Self {
        Self { fleet, files: BTreeMap::new(), lock, held: HashMap::new() }
    }

    /// False if the lock lacks it, or if variants make it stand for two different versions.
    pub fn hold_at_lock(&mut self, version_at: Span, key: &ChartKey) -> bool {
        let Some(locked) = self.lock.0.get(key) else { return false };
        *self.held.entry(version_at).or_insert_with(|| locked.resolved.clone()) == locked.resolved
    }

    /// The keys of the last of `parts`, in their main spellings. The earlier parts tell whether its
    /// `path` is in the fleet or in another repository.
    pub fn entry<'f>(&mut self, parts: &[AddonPart<'f>], report: &mut Report) -> Map {
        let Some(AddonPart { spec, .. }) = parts.last() else { return Map::default() };
        let keys =
            spec.written.entries().iter().filter(|entry| !entry.value.is_blank()).filter_map(|entry| {
                let key = AddonSpec::canonical(&entry.key)
                    .filter(|key| !matches!(*key, "when" | "variants" | "aliases"))?;
                Some(Entry { key: key.into(), ..entry.clone() })
            });
        let mut entry = Node::from(Map { entries: keys.collect() });
        spec.version
            .iter()
            .filter_map(|version| self.held.get(&version.span))
            .for_each(|held| entry.set_path(&["version"], held));
        if !spec.values_files.is_empty() {
            let copies: Node =
                spec.values_files.iter().filter_map(|file| self.values_file(file, report)).collect();
            entry.set_path(&["valuesFiles"], copies);
        }
        let changes_chart = spec.path.is_some() || entry.get("repoUrl").is_some();
        let holding =
            parts.iter().enumerate().filter(|(at, part)| part.spec.when.is_none() || at + 1 == parts.len());
        if let Some(path) =
            ChartSettings::merge(holding.map(|(_, part)| *part)).local_path().filter(|_| changes_chart)
        {
            self.local_chart(path, report).into_iter().for_each(|copy| entry.set_path(&["path"], copy));
        }
        for (name, resource) in spec.resources.get().into_iter().flatten() {
            let copy =
                resource.get().and_then(|resource| self.manifest_file(resource.file.as_ref()?, report));
            copy.into_iter().for_each(|copy| entry.set_path(&["resources", name, "file"], copy));
        }
        for (name, _) in spec.extra_charts() {
            let of_chart = |part: &AddonPart<'f>| {
                part.spec
                    .extra_charts()
                    .find(|(other, _)| *other == name)
                    .map(|(_, spec)| AddonPart { spec, ..*part })
            };
            let parts: Vec<AddonPart<'_>> = parts.iter().filter_map(of_chart).collect();
            entry.set_path(&["extraCharts", name], self.entry(&parts, report));
        }
        entry.as_map().cloned().unwrap_or_default()
    }

    /// Drops the copies that nothing names, such as values files that were merged into the stack.
    pub fn keep_named_in(&mut self, stack: &Node) {
        let mut named = Vec::new();
        stack.walk(&mut |_, node| {
            named.extend(node.as_string().filter(|text| text.starts_with("files")).map(RelPath::new))
        });
        self.files.retain(|path, _| named.iter().any(|name| path.below(name).is_some()));
    }

    fn add(&mut self, written: &Spanned<Text>, text: String) -> Option<String> {
        let path = copy_path(&self.fleet.locate(written).ok()?);
        self.files.insert(path.clone(), Arc::new(text.into_bytes()));
        Some(path.to_string())
    }

    /// Written anew, so that a change to a comment does not make a new revision.
    fn values_file(&mut self, written: &Spanned<Text>, report: &mut Report) -> Option<String> {
        let values = self.fleet.values_file(written, report)?;
        self.add(written, emit_as_written("", [&values]))
    }

    fn manifest_file(&mut self, written: &Spanned<Text>, report: &mut Report) -> Option<String> {
        let file = self.fleet.manifest_file(written, report)?;
        let is_encrypted = file.documents.iter().any(is_sops_document);
        self.add(
            written,
            if is_encrypted { file.source.text.clone() } else { emit_as_written("", &file.documents) },
        )
    }

    fn local_chart(&mut self, written: &Spanned<Text>, report: &mut Report) -> Option<String> {
        let chart = self.fleet.local_chart(written, report)?;
        let folder = copy_path(&chart.folder);
        self.files.extend(chart.files.iter().map(|(path, bytes)| (folder.join(path), bytes.clone())));
        Some(folder.to_string())
    }
}
