//! This module stores what each source last said about a cluster. That is how a refresh tells imported keys
//! from the user's.

use std::collections::BTreeMap;
use std::fmt;

use crate::diagnostic::Result;
use crate::fleet::{Files, RelPath};
use crate::import::refusal;
use crate::yaml::{self, Node, Text, emit_documents, map};

const FORMAT: i64 = 1;
const HEADER: &str = "# What `stackgen import` last read for this cluster. Commit it, and do not edit it.\n";
const SECTIONS: [&str; 3] = ["argocd", "labels", "facts"];

/// An `ImportedKey` names one thing that is imported as a whole: a setting, a label or a fact.
#[derive(Clone, PartialEq, Eq)]
pub struct ImportedKey {
    section: Option<&'static str>,
    name: Text,
}

impl ImportedKey {
    pub fn is(&self, setting: &str) -> bool {
        self.section.is_none() && self.name == setting
    }

    /// Returns the key's path in a cluster's file, where `annotations` is another name for `facts`.
    pub fn path<'a>(&'a self, layer: &Node) -> Vec<&'a str> {
        let is_renamed = self.section == Some("facts") && layer.get("annotations").is_some();
        let section = if is_renamed { Some("annotations") } else { self.section };
        section.into_iter().chain([self.name.as_str()]).collect()
    }

    /// Returns the key's value in a cluster's file.
    pub fn of<'a>(&self, layer: &'a Node) -> Option<&'a Node> {
        layer.get_path(&self.path(layer)).filter(|node| !node.is_blank())
    }
}

impl fmt::Display for ImportedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&yaml::child_path(self.section.unwrap_or_default(), &self.name))
    }
}

/// Returns each setting, label and fact of a cluster's file.
pub fn entries(layer: &Node) -> Vec<(ImportedKey, Node)> {
    let mut found = Vec::new();
    for entry in layer.entries() {
        let section = SECTIONS.into_iter().find(|section| entry.key == section);
        let leaves = if section.is_some() { entry.value.entries() } else { std::slice::from_ref(entry) };
        for leaf in leaves {
            found.push((ImportedKey { section, name: leaf.key.clone() }, leaf.value.clone()));
        }
    }
    found
}

/// An `ImportRecord` is the content of one cluster's file under `imports/`.
#[derive(Default)]
pub struct ImportRecord {
    /// What each source said is kept in the shape of a cluster's file.
    pub sources: BTreeMap<Text, Node>,
}

impl ImportRecord {
    pub fn path(cluster: &str) -> RelPath {
        RelPath::new(&format!("imports/{cluster}.yaml"))
    }

    pub fn read(files: &dyn Files, cluster: &str) -> Result<Self> {
        let path = Self::path(cluster);
        let Some(bytes) = files.read(&path)? else { return Ok(Self::default()) };
        let node = yaml::parse(yaml::decode(path.as_str(), bytes)?)?;
        let format = node.written_at(&["format"]).and_then(|format| format.parse::<i64>().ok());
        match (format, node.get("sources").and_then(Node::as_map)) {
            (Some(FORMAT), Some(sources)) => Ok(Self {
                sources: sources
                    .entries
                    .iter()
                    .map(|entry| (entry.key.clone(), entry.value.clone()))
                    .collect(),
            }),
            (Some(format), _) if format > FORMAT => {
                Err(refusal(format!("this record is in format {format}"), node.span, "use a newer stackgen"))
            }
            _ => Err(refusal(
                "this is not a record of an import",
                node.span,
                "restore it from git, or move it away: the keys in the cluster's file \
                 then count as yours where they differ",
            )),
        }
    }

    pub fn to_text(&self) -> String {
        let mut node = map! { "format" => FORMAT, "sources" => Node::default() };
        for (name, said) in &self.sources {
            node.set_path(&["sources", name], said.clone());
        }
        emit_documents(HEADER, [&node])
    }
}
