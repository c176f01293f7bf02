//! This module finds the layer files, and parses each when it is first needed.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use super::ignored::{DEFAULTS_FILES, is_plainly_no_layer, is_yaml_extension};
use super::loaded::Loaded;
use super::manifest::{is_manifest, looks_like_manifest};
use super::{Files, KubernetesVersion, Layer, LayerKind, RelPath, StackId, builtin, revision};
use crate::diagnostic::{Code, Diagnostic, Report, Result};
use crate::yaml::{self, Node, Text};

/// Below a folder of this name, nothing is a layer.
const FILES_FOLDER: &str = "files";

/// A `Catalog` lists the files that may be layers, by kind and name.
#[derive(Default)]
pub struct Catalog {
    slots: BTreeMap<LayerKind, BTreeMap<Text, Slot>>,
    /// Each revision has the catalog of the overrides that it froze, which is listed when it is first needed.
    frozen: BTreeMap<StackId, OnceLock<Result<Catalog>>>,
    /// These YAML files miss the name or place of the layer that they seem to be.
    pub ignored: Vec<RelPath>,
    /// These files stand among the layers, and are not read because of their extension.
    pub unread: Vec<RelPath>,
}

/// A `Slot` holds the files that share a kind and a stem. Only reading them tells which is a layer.
#[derive(Default)]
struct Slot {
    paths: Vec<RelPath>,
    /// It is left out of the candidates, and can still be looked up.
    is_passed_over: bool,
    loaded: OnceLock<Option<Box<Loaded>>>,
}

impl Catalog {
    pub fn scan(files: &dyn Files) -> Result<Self> {
        let mut catalog = Self::default();
        let revisions = RelPath::new(LayerKind::Revision.folder());
        let mut revision_folders = Vec::new();
        for kind in LayerKind::IN_FOLDERS {
            let mut enter = |folder: &RelPath| {
                if folder.parent() == revisions {
                    revision_folders.push(folder.clone());
                    return false;
                }
                !is_passed_over(folder.name()) && !files.is_output(folder)
            };
            for path in files.walk(&RelPath::new(kind.folder()), &mut enter)? {
                if kind == LayerKind::Stack && path.parent() == revisions && is_revision_name(path.name()) {
                    // It may be a broken link, which must stop only the clusters that run the revision.
                    revision_folders.push(path);
                } else {
                    catalog.add_file(files, kind, path, &revisions)?;
                }
            }
        }
        for folder in revision_folders {
            catalog.add_revision(files, &folder)?;
        }
        for path in DEFAULTS_FILES.map(RelPath::new) {
            if files.is_file(&path) {
                catalog.slot(LayerKind::Defaults, "defaults").paths.push(path);
            }
        }
        for name in builtin::names() {
            catalog.slot(LayerKind::Builtin, name);
        }
        Ok(catalog)
    }

    fn slot(&mut self, kind: LayerKind, name: &str) -> &mut Slot {
        self.slots.entry(kind).or_default().entry(name.into()).or_default()
    }

    fn add_file(
        &mut self,
        files: &dyn Files,
        kind: LayerKind,
        path: RelPath,
        revisions: &RelPath,
    ) -> Result<()> {
        let (stem, extension) = path.name().rsplit_once('.').unwrap_or((path.name(), ""));
        if is_passed_over(path.name()) || stem == "kustomization" {
            return Ok(());
        }
        if !is_yaml_extension(extension) {
            if !is_plainly_no_layer(path.name()) {
                // If this is a broken link, it may have led to a folder of layers. Listing it then fails.
                files.walk(&path, &mut |_| false)?;
                self.unread.push(path);
            }
            return Ok(());
        }
        if path.below(revisions).is_some() {
            self.ignored.push(path);
            return Ok(());
        }
        // `v1.30.yaml` or `1.30.yaml.yaml` would leave its clusters on the built-in stack without a word.
        let version = || KubernetesVersion::parse(stem.trim_end_matches(".yaml").trim_end_matches(".yml"));
        if kind == LayerKind::Stack && version().is_some_and(|version| version.minor.to_string() != stem) {
            self.ignored.push(path.clone());
        }
        self.slot(kind, stem).paths.push(path);
        Ok(())
    }

    fn add_revision(&mut self, files: &dyn Files, folder: &RelPath) -> Result<()> {
        let mut candidates = [revision::STACK_FILE, "stack.yml"].map(|name| folder.join(name)).to_vec();
        candidates.retain(|path| files.is_file(path));
        if !is_revision_name(folder.name()) {
            self.ignored.extend(candidates);
        } else if candidates.is_empty() {
            let inside = files.walk(folder, &mut |_| false)?;
            self.unread.extend(inside.into_iter().filter(|path| path.name() != revision::DIGEST_FILE));
        } else {
            self.slot(LayerKind::Revision, folder.name()).paths = candidates;
            self.frozen.extend(StackId::parse(folder.name()).map(|id| (id, OnceLock::new())));
        }
        Ok(())
    }

    /// Returns the overrides that a revision froze, or `None` if it froze none.
    pub fn frozen_in(&self, files: &dyn Files, id: StackId) -> Option<&Result<Self>> {
        let listed = self.frozen.get(&id)?.get_or_init(|| Self::scan_frozen(files, id));
        if listed.as_ref().is_ok_and(|catalog| catalog.slots.is_empty()) { None } else { Some(listed) }
    }

    fn scan_frozen(files: &dyn Files, id: StackId) -> Result<Self> {
        let mut catalog = Self::default();
        let root = revision::folder(id).join(revision::OVERRIDES_FOLDER);
        for path in files.walk(&root, &mut |folder| !is_passed_over(folder.name()))? {
            let Some((stem, extension)) = path.name().rsplit_once('.') else { continue };
            let inner = RelPath::new(path.below(&root).unwrap_or_default()).parent();
            let folder = inner.parts().next().unwrap_or_default();
            if let Some(kind) = LayerKind::SHARED.into_iter().find(|kind| kind.folder() == folder)
                && is_yaml_extension(extension)
                && !is_passed_over(path.name())
            {
                catalog.slot(kind, stem).paths.push(path.clone());
            }
        }
        Ok(catalog)
    }

    /// Returns the names that might be layers of this kind, in order. Nothing is read.
    pub fn candidates(&self, kind: LayerKind) -> impl Iterator<Item = &str> {
        let slots = self.slots.get(&kind).into_iter().flatten();
        slots.filter(|(_, slot)| !slot.is_passed_over).map(|(name, _)| name.as_str())
    }

    pub fn paths(&self, kind: LayerKind, name: &str) -> &[RelPath] {
        self.slots.get(&kind).and_then(|slots| slots.get(name)).map_or(&[], |slot| &slot.paths)
    }

    pub fn pass_over<'n>(&mut self, clusters: impl IntoIterator<Item = &'n str>) {
        let Some(slots) = self.slots.get_mut(&LayerKind::Cluster) else { return };
        for name in clusters {
            if let Some(slot) = slots.get_mut(name) {
                slot.is_passed_over = true;
            }
        }
    }

    pub fn passed_over(&self) -> impl Iterator<Item = &str> {
        let slots = self.slots.get(&LayerKind::Cluster).into_iter().flatten();
        slots.filter(|(_, slot)| slot.is_passed_over).map(|(name, _)| name.as_str())
    }

    /// Returns `None` if there is no such layer.
    pub fn get(&self, files: &dyn Files, kind: LayerKind, name: &str) -> Option<&Loaded> {
        let slot = self.slots.get(&kind)?.get(name)?;
        if kind == LayerKind::Builtin {
            return builtin::stack(name);
        }
        slot.loaded.get_or_init(|| load(files, kind, name, &slot.paths).map(Box::new)).as_deref()
    }
}

/// Returns whether a file or folder of this name is never searched for layers.
fn is_passed_over(name: &str) -> bool {
    name == FILES_FOLDER || name.starts_with('.')
}

/// Returns whether the search for layers starts at `path`, which is the defaults or the folder of a kind.
pub fn is_root_of_layers(path: &RelPath) -> bool {
    DEFAULTS_FILES.contains(&path.as_str())
        || LayerKind::IN_FOLDERS.iter().any(|kind| kind.folder() == path.as_str())
}

/// Tells from its path alone whether something at or below a root of layers may be a layer, or lead to one.
pub fn may_hold_layers(path: &RelPath, may_be_folder: bool) -> bool {
    if path.parts().any(is_passed_over) {
        return false;
    }
    let (stem, extension) = path.name().rsplit_once('.').unwrap_or((path.name(), ""));
    may_be_folder || is_yaml_extension(extension) && stem != "kustomization"
}

/// Returns the cluster that a file would describe, going by its path alone.
pub fn cluster_of_file(path: &RelPath) -> Option<&str> {
    let is_cluster = path.parts().next() == Some(LayerKind::Cluster.folder()) && may_hold_layers(path, false);
    if is_cluster { Some(path.name().rsplit_once('.')?.0) } else { None }
}

fn is_revision_name(name: &str) -> bool {
    StackId::parse(name).is_some_and(|id| id.revision.is_some())
}

fn load(files: &dyn Files, kind: LayerKind, name: &str, paths: &[RelPath]) -> Option<Loaded> {
    let mut report = Report::default();
    let mut documents: Vec<Node> =
        paths.iter().filter_map(|path| report.check(read_unless_manifest(files, path))?).collect();
    if let [first, second, ..] = documents.as_slice() {
        let (first, second) = (first.span.path(), second.span.path());
        let message = format!("{first} and {second} are both the {} `{name}`", kind.noun());
        report.push(Diagnostic::new(Code::DuplicateKey, message).in_file(second).help(
            "a layer is named by its file's stem: rename or remove one, \
             and keep values files below a folder named `files`",
        ));
    }
    if report.has_errors() {
        return Some(Loaded { layer: None, report });
    }
    let layer = Layer::read(kind, name, &documents.pop()?, &mut report);
    Some(Loaded { layer, report })
}

fn read_unless_manifest(files: &dyn Files, path: &RelPath) -> Result<Option<Node>> {
    // It was listed a moment ago. Taking it for absent would remove its cluster's output.
    let bytes = files.read(path)?.ok_or_else(|| Diagnostic::io("read", path, "it is not a file"))?;
    if looks_like_manifest(&bytes) {
        return Ok(None);
    }
    let node = yaml::parse_or_reuse(&files.decode(path, &bytes)?)?;
    let is_manifest = is_manifest(node.written_at(&["apiVersion"]), |key| node.get(key).is_some());
    Ok((!is_manifest).then_some(node))
}
