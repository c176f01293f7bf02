//! The files of the new fleet.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::condition::{Condition, Requirement};
use super::layering::Addon;
use super::placeholder::with_expressions;
use super::repository::Repository;
use super::state::{Asset, Entry};
use super::tree::{commonest, merge};
use crate::change::{Change, ChangeSet};
use crate::diagnostic::Result;
use crate::fleet::{LayerKind, Minor, RelPath, StackId};
use crate::import::clusters::{PENDING_FOLDER, PENDING_HEADER, is_layer_name, normalized};
use crate::yaml::{self, Node, Text, map};

const SETTINGS: &str = "stackgen.yaml";
const BASE: &str = "stacks/base.yaml";
const DEFAULTS: &str = "defaults.yaml";
/// The keys that say what an addon is. The others are in defaults.yaml, where an edit acts at once, as it did in Argo CD.
const STACK_KEYS: [&str; 11] = [
    "enabled",
    "aliases",
    "repoUrl",
    "chart",
    "path",
    "version",
    "namespace",
    "releaseName",
    "onRemove",
    "requires",
    "ignoreDifferences",
];
const OTHER_KEYS: [&str; 8] =
    ["warning", "valuesFiles", "values", "source", "extraCharts", "resources", "application", "variants"];

pub fn stack_file(minor: Minor) -> RelPath {
    RelPath::new(&format!("stacks/{minor}.yaml"))
}

/// Where the fleet keeps a file or folder of the repository.
pub fn copy_of(path: &RelPath, repository: &Repository<'_>) -> RelPath {
    RelPath::new("files").join(path.below(&repository.home).unwrap_or(path.as_str()))
}

pub struct Layout<'a> {
    repository: &'a Repository<'a>,
    /// With holes in place of expressions.
    pub layers: BTreeMap<RelPath, Node>,
    copies: ChangeSet,
}

impl<'a> Layout<'a> {
    pub fn new(repository: &'a Repository<'a>, settings: Node, minors: impl Iterator<Item = Minor>) -> Self {
        let stacks = minors.map(|minor| (stack_file(minor), map! { "extends" => "base" }));
        let layers = stacks
            .chain([(RelPath::new(SETTINGS), settings), (RelPath::new(BASE), Node::default())])
            .collect();
        Self { repository, layers, copies: ChangeSet::default() }
    }

    pub fn minors(&self) -> impl Iterator<Item = Minor> {
        self.layers
            .keys()
            .filter_map(|path| Minor::parse(path.as_str().strip_prefix("stacks/")?.strip_suffix(".yaml")?))
    }

    pub fn base(&mut self) -> &mut Node {
        self.layer(BASE)
    }

    fn layer(&mut self, path: &str) -> &mut Node {
        self.layers.entry(RelPath::new(path)).or_default()
    }

    /// A cluster's overrides wait in a folder of their own, from where `import clusters` takes them.
    fn layer_of(&mut self, kind: LayerKind, name: &str) -> &mut Node {
        match kind {
            LayerKind::Defaults => self.layer(DEFAULTS),
            LayerKind::Cluster => self.layer(&format!("{PENDING_FOLDER}/{name}.yaml")),
            _ => self.layer(&format!("{}/{name}.yaml", kind.folder())),
        }
    }

    fn mention(&mut self, kind: &Condition) {
        for (kind, name) in kind.memberships() {
            self.layer_of(kind, name);
        }
    }

    /// `patch` is what leads from stackgen's Application to the one that most addons have.
    pub fn add_addons(&mut self, addons: &[Addon<'_>], patch: Node) -> Result<()> {
        let requires =
            |addon: &Addon<'_>| addon.switch.as_ref().and(requires(&addon.definition.outline().requirements));
        let shared = commonest(addons.iter().filter(|addon| addon.base().is_some()).map(requires)).flatten();
        shared.iter().for_each(|shared| self.base().set_path(&["addons", "*", "requires"], shared.clone()));
        if !patch.entries().is_empty() {
            self.layer(DEFAULTS).set_path(&["addons", "*", "application"], patch);
        }
        for addon in addons {
            for (kind, entry) in &addon.entries {
                let mut entry = entry.clone();
                if kind.0.is_empty() {
                    addon
                        .alias()
                        .into_iter()
                        .for_each(|alias| entry.settings.set_path(&["aliases"], vec![Node::from(alias)]));
                    if requires(addon) != shared {
                        entry.settings.set_path(&["requires"], requires(addon).unwrap_or(Node::null()));
                    }
                }
                self.add_entry(&addon.name, kind, &entry);
            }
            addon.assets.iter().try_for_each(|asset| self.copy(asset))?;
        }
        Ok(())
    }

    fn add_entry(&mut self, addon: &str, kind: &Condition, entry: &Entry) {
        self.mention(kind);
        let (layer, name, rest) = kind.layer();
        let up = if layer == LayerKind::Defaults { "" } else { "../" };
        let mut node = entry.to_node(Some(&|path| format!("{up}{}", copy_of(path, self.repository))));
        for resource in entry.settings.get("resources").map_or(&[][..], Node::entries) {
            let file = resource.value.written_at(&["file"]).map(|file| format!("{up}{file}"));
            file.into_iter().for_each(|file| node.set_path(&["resources", &resource.key, "file"], file));
        }
        if kind.0.is_empty() {
            let rules = node.remove_path(&["application", "spec", "ignoreDifferences"]);
            rules.into_iter().for_each(|rules| node.set_path(&["ignoreDifferences"], rules));
            for path in [&["application", "spec"][..], &["application"]] {
                if node.get_path(path) == Some(&Node::default()) {
                    node.remove_path(path);
                }
            }
        }
        tidy(&mut node);
        if kind.0.is_empty() {
            let own =
                node.make_map().entries.extract_if(.., |entry| STACK_KEYS.contains(&entry.key.as_str()));
            self.base().set_path(&["addons", addon], yaml::Map { entries: own.collect() });
        }
        if node.entries().is_empty() {
            return;
        }
        let slot = self.layer_of(layer, &name).make_map().slot("addons").make_map().slot(addon);
        if rest.0.is_empty() {
            return *slot = node;
        }
        let mut variant = map! { "when" => rest.to_when() };
        variant.make_map().entries.extend_from_slice(node.entries());
        let earlier = slot.get("variants").and_then(Node::as_list).unwrap_or(&[]).to_vec();
        slot.set_path(&["variants"], earlier.into_iter().chain([variant]).collect::<Node>());
    }

    /// A tenant's file holds no pins, so those go into profiles.
    pub fn pin(&mut self, kind: &Condition, minor: Minor, id: StackId) {
        self.mention(kind);
        let layer = match kind.layer() {
            (LayerKind::Tenant, ..) => {
                let in_path = |name: &Text| if is_layer_name(name) { name.clone() } else { normalized(name) };
                let names: Vec<Text> = kind.0.values().rev().map(in_path).collect();
                let profile = self.layer_of(LayerKind::Profile, &format!("stacks-{}", names.join(".")));
                merge(profile, &map! { "when" => kind.to_when(), "priority" => names.len() as i64 });
                profile
            }
            (layer, name, _) => self.layer_of(layer, &name),
        };
        layer.set_path(&["stacks", &minor.to_string()], id.to_string());
    }

    fn copy(&mut self, asset: &Asset) -> Result<()> {
        let repository = self.repository;
        let files: BTreeSet<&RelPath> = match asset {
            Asset::Chart(folder) => repository.below(folder).collect(),
            Asset::Values(path) | Asset::Manifests(path) => [path].into(),
        };
        for path in files {
            let (meant, is_readable) = match asset {
                Asset::Chart(_) => (Vec::new(), true),
                Asset::Manifests(_) => (yaml::parse_documents(repository.source(path)?)?, true),
                Asset::Values(_) => {
                    (vec![repository.values(path)?], yaml::parse(repository.source(path)?).is_ok())
                }
            };
            // Argo CD evaluated nothing in these files, and Helm forgave a repeated key. Otherwise the comments stay.
            let escaped: Vec<Node> = meant.iter().map(with_expressions).collect();
            let bytes = if is_readable && escaped == meant {
                repository.bytes(path)?
            } else {
                yaml::emit_as_written("", &escaped).into_bytes()
            };
            self.copies.0.insert(copy_of(path, repository), Change::Create(Arc::new(bytes)));
        }
        Ok(())
    }

    pub fn files(&self) -> ChangeSet {
        let mut files = self.copies.clone();
        for (path, layer) in &self.layers {
            let documents = (!layer.entries().is_empty()).then(|| with_expressions(layer));
            files.create(path.clone(), yaml::emit_documents(header(path), &documents));
        }
        files
    }
}

fn header(path: &RelPath) -> &'static str {
    match path.parts().next().unwrap_or_default() {
        _ if path.as_str() == BASE => {
            "# What each addon is. A cluster's `enable_` label, or `enabled` in a later layer, turns it on.\n"
        }
        DEFAULTS => "# How the addons are set up, on every cluster.\n",
        "environments" => "# Overrides for the clusters of this environment.\n",
        "tenants" => "# Overrides for the clusters of this tenant.\n",
        "profiles" => "# The stacks that these clusters run.\n",
        PENDING_FOLDER => PENDING_HEADER,
        _ => "",
    }
}

/// A condition has one `not`, so of several exclusions only the first is kept. Each known cluster is checked against all.
fn requires(requirements: &[Requirement]) -> Option<Node> {
    let mut when = Node::default();
    for Requirement { key, values, is_negated } in requirements {
        let values: Node = if let [only] = values.as_slice() { only.into() } else { values.iter().collect() };
        match is_negated {
            false => when.set_path(&["labels", key], values),
            true if when.get("not").is_none() => when.set_path(&["not", "labels", key], values),
            true => {}
        }
    }
    (!requirements.is_empty()).then_some(when)
}

/// Puts the keys in the manual's order. `chart` and `path` replace each other, and take no null.
fn tidy(entry: &mut Node) {
    let entries = &mut entry.make_map().entries;
    entries.retain(|entry| {
        !(entry.value.is_null() && matches!(entry.key.as_str(), "chart" | "path" | "version"))
    });
    entries.sort_by_key(|entry| STACK_KEYS.iter().chain(&OTHER_KEYS).position(|key| entry.key == key));
    for charts in entries.iter_mut().filter(|entry| entry.key == "extraCharts") {
        charts
            .value
            .make_map()
            .entries
            .iter_mut()
            .filter(|chart| !chart.value.is_null())
            .for_each(|chart| tidy(&mut chart.value));
    }
}
