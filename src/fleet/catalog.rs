//! Finds the layer files, and parses each when it is first needed.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use super::{Files, Layer, LayerKind, RelPath, StackId, builtin, revision};
use crate::diagnostic::{Code, Diagnostic, Report, Result};
use crate::text::lossy;
use crate::yaml::{self, Node, Text};

/// Below a folder of this name, nothing is a layer.
const FILES_FOLDER: &str = "files";

pub struct Catalog {
    slots: BTreeMap<LayerKind, BTreeMap<Text, Slot>>,
    /// Files that look as if they were meant to be layers.
    pub ignored: Vec<RelPath>,
}

/// The files that share a kind and a stem. Only reading them tells which is a layer.
#[derive(Default)]
struct Slot {
    paths: Vec<RelPath>,
    loaded: OnceLock<Option<Box<Loaded>>>,
}

pub struct Loaded {
    /// `None` if the file is too broken to use.
    pub layer: Option<Layer>,
    pub report: Report,
}

impl Catalog {
    pub fn scan(files: &dyn Files) -> Result<Self> {
        let mut catalog = Self { slots: BTreeMap::new(), ignored: Vec::new() };
        let revisions = RelPath::new(LayerKind::Revision.folder());
        let mut revision_folders = Vec::new();
        for kind in [
            LayerKind::Stack,
            LayerKind::Environment,
            LayerKind::Tenant,
            LayerKind::Profile,
            LayerKind::Cluster,
        ] {
            let mut enter = |folder: &RelPath| {
                if folder.parent() == revisions {
                    revision_folders.push(folder.clone());
                    return false;
                }
                folder.name() != FILES_FOLDER && !folder.name().starts_with('.') && !files.is_output(folder)
            };
            for path in files.walk(&RelPath::new(kind.folder()), &mut enter)? {
                catalog.add_file(kind, path, &revisions);
            }
        }
        for folder in revision_folders {
            let mut candidates = [revision::STACK_FILE, "stack.yml"].map(|name| folder.join(name)).to_vec();
            candidates.retain(|path| files.is_file(path));
            if StackId::parse(folder.name()).is_some_and(|id| id.revision.is_some()) && !candidates.is_empty()
            {
                catalog.slot(LayerKind::Revision, folder.name()).paths = candidates;
            } else {
                catalog.ignored.extend(candidates);
            }
        }
        for path in
            ["defaults.yaml", "defaults.yml"].map(RelPath::new).into_iter().filter(|path| files.is_file(path))
        {
            catalog.slot(LayerKind::Defaults, "defaults").paths.push(path);
        }
        for name in builtin::names() {
            catalog.slot(LayerKind::Builtin, name);
        }
        Ok(catalog)
    }

    fn slot(&mut self, kind: LayerKind, name: &str) -> &mut Slot {
        self.slots.entry(kind).or_default().entry(name.into()).or_default()
    }

    fn add_file(&mut self, kind: LayerKind, path: RelPath, revisions: &RelPath) {
        let Some((stem, extension)) = path.name().rsplit_once('.') else { return };
        let is_yaml = extension.eq_ignore_ascii_case("yaml") || extension.eq_ignore_ascii_case("yml");
        if path.name().starts_with('.') || stem == "kustomization" {
            return;
        }
        // `v1.30.yaml` would leave its clusters on the built-in stack without a word.
        let misses_its_minor = kind == LayerKind::Stack
            && super::KubernetesVersion::parse(stem).is_some_and(|version| version.minor.to_string() != stem);
        if extension == "json"
            || extension == "txt" && stem.ends_with("ml")
            || is_yaml && (misses_its_minor || path.below(revisions).is_some())
        {
            self.ignored.push(path.clone());
        }
        if is_yaml && path.below(revisions).is_none() {
            let stem = Text::from(stem);
            self.slot(kind, &stem).paths.push(path);
        }
    }

    /// The names that might be layers of this kind, sorted. Nothing is read.
    pub fn candidates(&self, kind: LayerKind) -> impl Iterator<Item = &str> {
        self.slots.get(&kind).into_iter().flat_map(|slots| slots.keys().map(Text::as_str))
    }

    /// `None` if there is no such layer.
    pub fn get(&self, files: &dyn Files, kind: LayerKind, name: &str) -> Option<&Loaded> {
        let slot = self.slots.get(&kind)?.get(name)?;
        slot.loaded.get_or_init(|| load(files, kind, name, &slot.paths).map(Box::new)).as_deref()
    }
}

/// Files at the root that miss a layer's place by their case or a plural's `s`.
pub fn misplaced(files: &dyn Files) -> Vec<RelPath> {
    let is_near = |name: &str, right: &str| {
        name != right && name.to_lowercase().trim_end_matches('s') == right.trim_end_matches('s')
    };
    let folders =
        [LayerKind::Stack, LayerKind::Environment, LayerKind::Tenant, LayerKind::Profile, LayerKind::Cluster]
            .map(LayerKind::folder);
    let mut enter = |folder: &RelPath| folders.iter().any(|right| is_near(folder.as_str(), right));
    let mut found = files.walk(&RelPath::default(), &mut enter).unwrap_or_default();
    found.retain(|path| {
        let stem = path.as_str().strip_suffix(".yaml").or(path.as_str().strip_suffix(".yml"));
        let is_layer = || !matches!(read_unless_manifest(files, path), Ok(None));
        stem.is_some_and(|stem| stem.contains('/') || is_near(stem, "defaults")) && is_layer()
    });
    found
}

fn load(files: &dyn Files, kind: LayerKind, name: &str, paths: &[RelPath]) -> Option<Loaded> {
    let mut report = Report::default();
    let mut documents: Vec<Node> = match kind {
        LayerKind::Builtin => report.check(yaml::parse(builtin::source(name)?)).into_iter().collect(),
        _ => paths.iter().filter_map(|path| report.check(read_unless_manifest(files, path))?).collect(),
    };
    if let [first, second, ..] = documents.as_slice() {
        let (first, second) = (first.span.path(), second.span.path());
        report.push(
            Diagnostic::new(Code::DuplicateKey, format!("{first} and {second} are both the {} `{name}`", kind.noun()))
                .in_file(second)
                .help("a layer is named by its file's stem: rename or remove one, and keep values files below a folder named `files`"),
        );
    }
    if report.has_errors() {
        return Some(Loaded { layer: None, report });
    }
    let layer = Layer::read(kind, name, &documents.pop()?, &mut report);
    Some(Loaded { layer, report })
}

fn read_unless_manifest(files: &dyn Files, path: &RelPath) -> Result<Option<Node>> {
    // It was listed a moment ago. Taking it for absent would remove its cluster's output.
    let bytes = files
        .read(path)?
        .ok_or_else(|| Diagnostic::io("read", path, "it is a broken link, or not a file"))?;
    if looks_like_manifest(&bytes) {
        return Ok(None);
    }
    let node = yaml::parse(yaml::decode(path.as_str(), bytes)?)?;
    let is_manifest = is_manifest(node.written_at(&["apiVersion"]), |key| node.get(key).is_some());
    Ok((!is_manifest).then_some(node))
}

/// Spares parsing Flux's own manifests, which are large and stand beside every cluster's output.
fn looks_like_manifest(bytes: &[u8]) -> bool {
    let text = lossy(bytes);
    let value = |key: &str| text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'));
    is_manifest(value("apiVersion"), |key| value(key).is_some())
}

/// A layer that was given a `kind` by mistake must be reported, not skipped.
fn is_manifest(api_version: Option<&str>, has: impl Fn(&str) -> bool) -> bool {
    api_version.is_some_and(|version| {
        let is_eksctl = version.contains("eksctl.io/");
        let own_keys = [
            "kubernetesVersion",
            "extends",
            "environment",
            "tenant",
            "facts",
            "provides",
            "engine",
            "stacks",
            "when",
        ];
        let layer_keys = own_keys.into_iter().any(&has) || has("addons") && !is_eksctl;
        has("kind") && !version.contains("stackgen") && !layer_keys
    })
}
