//! What an addon's engine patches change about the check of its schema.

use super::finding::{Finding, Problem};
use crate::fleet::Engine;
use crate::resolve::{Addon, Release, Resolved};
use crate::yaml::{Kind, Node};

pub struct Patched {
    pub skips_schema: bool,
    /// The engine gives Helm further values, such as a Secret's.
    adds_values: bool,
}

impl Patched {
    pub fn of(addon: &Addon, release: &Release, resolved: &Resolved<'_>) -> Self {
        let (patches, switches, suppliers): (Vec<&Node>, &[&[&str]], &[&[&str]]) =
            match resolved.target.engine() {
                Engine::Flux => (
                    addon.helm_release_patches.iter().chain(&release.helm_release_patches).collect(),
                    &[
                        &["spec", "install", "disableSchemaValidation"],
                        &["spec", "upgrade", "disableSchemaValidation"],
                    ],
                    &[&["spec", "valuesFrom"], &["spec", "chart", "spec", "valuesFiles"]],
                ),
                Engine::Argocd => (
                    release.source_patches.iter().collect(),
                    &[&["helm", "skipSchemaValidation"]],
                    &[&["helm", "valueFiles"], &["helm", "parameters"], &["helm", "fileParameters"]],
                ),
            };
        let last = |path: &&[&str]| patches.iter().rev().find_map(|patch| patch.get_path(path));
        Self {
            skips_schema: switches
                .iter()
                .all(|path| last(path).and_then(Node::kind) == Some(Kind::Bool(true))),
            adds_values: suppliers
                .iter()
                .filter_map(last)
                .any(|list| list.as_list().is_some_and(|list| !list.is_empty())),
        }
    }

    /// Whether Helm is sure to agree. A schema's error cannot be silenced, so it must never be a false one.
    pub fn stands_by(&self, finding: &Finding, values: &Node) -> bool {
        let is_given = || {
            let found = finding.path.iter().try_fold(values, |node, key| match node.as_list() {
                Some(items) => items.get(key.parse::<usize>().ok()?),
                None => node.get(key),
            });
            found.is_some_and(|node| node.as_map().is_none())
        };
        match finding.problem {
            Problem::Unknown { .. } => true,
            _ if self.skips_schema => false,
            Problem::Forbidden => true,
            Problem::Lacks => !self.adds_values,
            Problem::Violates(_) => !self.adds_values || is_given(),
        }
    }
}
