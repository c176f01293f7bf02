//! This module handles the values that a cluster's file must hold as they are, because an expression would
//! give something else. Argo CD pastes an annotation into YAML, so `[a, b]` becomes a list. An expression
//! gives text.

use std::collections::BTreeMap;

use super::condition::{ClusterAttribute, Condition};
use super::merged_addon::LayerEntry;
use super::placeholder::placeholders_in;
use crate::diagnostic::{Diagnostic, Span};
use crate::fleet::ANY_VALUE;
use crate::import::left_out;
use crate::text::some_of;
use crate::yaml::{Node, Text, child_path};

/// `LiteralOverrides` lists the values that one cluster's file holds as literals, and where they came from.
#[derive(Default)]
pub struct LiteralOverrides {
    paths: Vec<String>,
    /// The values came from these labels and facts, by section and name. One that the cluster lacks is
    /// `None`.
    inputs: BTreeMap<(&'static str, Text), Option<Text>>,
}

impl LiteralOverrides {
    /// Finds the literals. `general` is the addon with its placeholders, and `corrections` is what the
    /// cluster's file says over it.
    pub fn new(general: &Node, corrections: &Node, cluster: &Condition) -> Self {
        let mut found = Self::default();
        found.gather(general, corrections, "", cluster);
        found
    }

    fn gather(&mut self, general: &Node, corrections: &Node, path: &str, cluster: &Condition) {
        for entry in corrections.entries() {
            let path = child_path(path, &entry.key);
            let was = general.get(&entry.key).cloned().unwrap_or(Node::null());
            if was.as_map().is_some() && entry.value.as_map().is_some() {
                self.gather(&was, &entry.value, &path, cluster);
                continue;
            }
            self.paths.push(format!("`{path}`"));
            for key in placeholders_in(&was).iter().filter_map(ClusterAttribute::of) {
                let value = cluster.0.get(&key).cloned();
                let input = match key {
                    ClusterAttribute::Label(name) => ("labels", name),
                    ClusterAttribute::Fact(name) => ("facts", name),
                    ClusterAttribute::Name | ClusterAttribute::ChartMinor => continue,
                };
                self.inputs.insert(input, value);
            }
        }
    }

    /// Makes the entry require the labels and facts from which the literals came, since they would
    /// otherwise go stale unnoticed.
    pub fn guard(&self, entry: &mut LayerEntry) {
        for ((section, name), value) in &self.inputs {
            match value {
                Some(value) => entry.settings.set_path(&["requires", section, name], value),
                None => entry.settings.set_path(&["requires", "not", section, name], ANY_VALUE),
            }
        }
    }

    /// Returns a warning for the clusters that get the addon later, whose annotation will hold YAML too.
    pub fn reminder(&self) -> Option<String> {
        if self.inputs.values().flatten().all(|value| value.is_empty()) {
            return None;
        }
        let paths = self.paths.join(", ");
        Some(format!(
            "{paths} is text here, where GitOps Bridge read YAML. \
             Set it in the cluster's file, with `warning: null`"
        ))
    }

    pub fn warning(&self, addon: &str, place: Span) -> Diagnostic {
        let unset: Vec<&Text> =
            self.inputs.iter().filter(|(_, value)| value.is_none()).map(|((_, name), _)| name).collect();
        let help = if unset.is_empty() {
            "an expression would give other text, \
             or text where Argo CD read a list, a number or nothing: check the value"
                .to_owned()
        } else {
            format!("the cluster lacks {}, so check what Argo CD made of that", some_of(&unset, 4))
        };
        left_out(
            format!("{} of `{addon}` is a literal value in the cluster's file", some_of(&self.paths, 4)),
            place,
            help,
        )
    }
}
