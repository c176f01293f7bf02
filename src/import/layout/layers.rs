//! This module puts what is said to an audience into the layer that it reads, and writes the layers' files.

use std::collections::BTreeMap;

use super::text;
use crate::change::ChangeSet;
use crate::fleet::{KubernetesVersion, LayerKind, Minor, RelPath, StackId};
use crate::import::clusters::{PENDING_FOLDER, PENDING_HEADER, is_layer_name, normalized};
use crate::import::model::Inventory;
use crate::import::model::condition::Condition;
use crate::import::model::placeholder::with_expressions;
use crate::yaml::{Map, Node, Text, map};

/// Every minor's stack extends this one.
pub const BASE: &str = "base";
/// These keys say how an addon is set up, and not what it is.
const SET_UP_KEYS: [&str; 7] =
    ["warning", "valuesFiles", "values", "source", "extraCharts", "resources", "application"];

/// A `ClusterFile` is a cluster's name, with the keys of its file that are not about addons.
#[derive(Clone)]
pub struct ClusterFile {
    pub name: Text,
    pub keys: Node,
}

impl ClusterFile {
    pub fn environment(&self) -> Option<&str> {
        self.keys.written_at(&["environment"])
    }

    pub fn path(&self) -> RelPath {
        path_of(LayerKind::Cluster.folder(), &self.name)
    }
}

/// `Layers` holds the layers of a new fleet by kind and name. Their strings may still hold placeholders.
#[derive(Clone)]
pub struct Layers {
    pub all: BTreeMap<(LayerKind, Text), Node>,
    /// An edit to a rule reached the clusters at once. It still does in defaults.yaml, which no revision holds.
    uses_defaults: bool,
}

impl Layers {
    pub fn new(inventory: &Inventory, clusters: &[ClusterFile]) -> Self {
        let mut layers = Self { all: BTreeMap::new(), uses_defaults: inventory.has_rules };
        layers.get(LayerKind::Stack, BASE);
        let mut minors = Vec::from_iter(inventory.stacks.keys().copied());
        for cluster in clusters {
            *layers.get(LayerKind::Cluster, &cluster.name) = cluster.keys.clone();
            if let Some(environment) = cluster.environment() {
                layers.get(LayerKind::Environment, environment);
            }
            let version = cluster.keys.written_at(&["kubernetesVersion"]).and_then(KubernetesVersion::parse);
            minors.extend(version.map(|version| version.minor));
        }
        for minor in minors {
            layers.get(LayerKind::Stack, &minor.to_string()).set_path(&["extends"], Node::from_iter([BASE]));
        }
        layers
    }

    /// Returns a layer, which is created if it is new.
    pub fn get(&mut self, kind: LayerKind, name: &str) -> &mut Node {
        self.all.entry((kind, name.into())).or_default()
    }

    /// Writes an addon's keys into the layer that a condition names, as a variant if more is left to test.
    pub fn add_entry(&mut self, addon: &str, condition: &Condition, mut keys: Node) {
        self.add_named_layers(condition);
        if condition.0.is_empty() {
            let is_for_stack = |key: &str| !(self.uses_defaults && SET_UP_KEYS.contains(&key));
            let entries = keys.make_map().entries.extract_if(.., |entry| is_for_stack(&entry.key)).collect();
            let own = from_subfolder(Map { entries }.into());
            self.get(LayerKind::Stack, BASE).set_path(&["addons", addon], own);
        }
        if keys.entries().is_empty() {
            return;
        }
        let (kind, name, rest) = condition.layer();
        let keys = if kind == LayerKind::Defaults { keys } else { from_subfolder(keys) };
        let layer = self.get(kind, &name);
        if rest.0.is_empty() {
            return layer.set_path(&["addons", addon], keys);
        }
        let mut variant = map! { "when" => rest.to_when() };
        variant.make_map().entries.extend_from_slice(keys.entries());
        let path = ["addons", addon, "variants"];
        let variants: Node = layer.list_at(&path).iter().cloned().chain([variant]).collect();
        layer.set_path(&path, variants);
    }

    /// Pins the clusters that meet a condition. A tenant's file holds no pins, so its pins go into profiles.
    pub fn pin(&mut self, condition: &Condition, minor: Minor, id: StackId) {
        self.add_named_layers(condition);
        let layer = match condition.layer() {
            (LayerKind::Tenant, ..) => {
                let in_path = |name: &Text| if is_layer_name(name) { name.clone() } else { normalized(name) };
                let names: Vec<Text> = condition.0.values().rev().map(in_path).collect();
                let profile = self.get(LayerKind::Profile, &format!("stacks-{}", names.join(".")));
                profile.set_path(&["when"], condition.to_when());
                profile.set_path(&["priority"], names.len() as i64);
                profile
            }
            (kind, name, _) => self.get(kind, &name),
        };
        layer.set_path(&["stacks", &minor.to_string()], id.to_string());
    }

    fn add_named_layers(&mut self, condition: &Condition) {
        for (kind, name) in condition.environment_and_tenant() {
            self.get(kind, name);
        }
    }

    pub fn write(&self, files: &mut ChangeSet) {
        for ((kind, name), keys) in &self.all {
            let (path, header) = match kind {
                LayerKind::Defaults => (RelPath::new("defaults.yaml"), String::new()),
                // The overrides of a cluster that was not given wait for `import clusters`.
                LayerKind::Cluster if keys.get("kubernetesVersion").is_none() => {
                    (path_of(PENDING_FOLDER, name), PENDING_HEADER.to_owned())
                }
                LayerKind::Environment | LayerKind::Tenant if keys.entries().is_empty() => {
                    let header = format!("# Overrides for the clusters of this {}.\n", kind.noun());
                    (path_of(kind.folder(), name), header)
                }
                _ => (path_of(kind.folder(), name), String::new()),
            };
            files.create(path, header + &text::of_layer(&with_expressions(keys)));
        }
    }
}

fn path_of(folder: &str, name: &str) -> RelPath {
    RelPath::new(&format!("{folder}/{name}.yaml"))
}

/// Returns an entry with the paths of its files as a layer names them that lies one folder deep.
fn from_subfolder(mut keys: Node) -> Node {
    let from_below = |path: &Node| Node::from(format!("../{}", path.as_written().unwrap_or_default()));
    for entry in &mut keys.make_map().entries {
        match entry.key.as_str() {
            "valuesFiles" => entry.value = entry.value.list_at(&[]).iter().map(from_below).collect(),
            "file" => entry.value = from_below(&entry.value),
            "resources" | "extraCharts" => {
                for named in entry.value.make_map().entries.iter_mut().filter(|named| !named.value.is_null())
                {
                    named.value = from_subfolder(named.value.clone());
                }
            }
            _ => {}
        }
    }
    keys
}
