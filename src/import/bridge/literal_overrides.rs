//! Values that a cluster's file must hold as they are, because an expression would give something else.
//!
//! Argo CD pastes an annotation into YAML, so `[a, b]` becomes a list. An expression gives text.

use std::collections::BTreeMap;

use super::condition::{ClusterAttribute, Condition};
use super::placeholder::holes_in;
use super::state::Entry;
use crate::diagnostic::{Diagnostic, Span};
use crate::fleet::ANY_VALUE;
use crate::import::left_out;
use crate::text::some_of;
use crate::yaml::{Node, Text, child_path};

#[derive(Default)]
pub struct LiteralOverrides {
    paths: Vec<String>,
    /// The labels and facts from which they came, by section and name. `None` if the cluster lacks it.
    inputs: BTreeMap<(&'static str, Text), Option<Text>>,
}

impl LiteralOverrides {
    /// `general` is the addon with its holes, and `fixed` what the cluster's file says over it.
    pub fn new(general: &Node, fixed: &Node, cluster: &Condition) -> Self {
        let mut found = Self::default();
        found.gather(general, fixed, "", cluster);
        found
    }

    fn gather(&mut self, general: &Node, fixed: &Node, path: &str, cluster: &Condition) {
        for entry in fixed.entries() {
            let (path, was) =
                (child_path(path, &entry.key), general.get(&entry.key).cloned().unwrap_or(Node::null()));
            if was.as_map().and(entry.value.as_map()).is_some() {
                self.gather(&was, &entry.value, &path, cluster);
                continue;
            }
            self.paths.push(format!("`{path}`"));
            for key in holes_in(&was).iter().filter_map(ClusterAttribute::of) {
                let value = cluster.0.get(&key).cloned();
                match key {
                    ClusterAttribute::Label(name) => self.inputs.insert(("labels", name), value),
                    ClusterAttribute::Fact(name) => self.inputs.insert(("facts", name), value),
                    ClusterAttribute::Name | ClusterAttribute::ChartMinor => None,
                };
            }
        }
    }

    /// They would go stale unnoticed, so the entry requires the facts from which they came.
    pub fn guard(&self, entry: &mut Entry) {
        for ((section, name), value) in &self.inputs {
            match value {
                Some(value) => entry.settings.set_path(&["requires", section, name], value),
                None => entry.settings.set_path(&["requires", "not", section, name], ANY_VALUE),
            }
        }
    }

    /// For clusters that get the addon later, whose annotation will be of the same kind.
    pub fn reminder(&self) -> Option<String> {
        let paths = self.paths.join(", ");
        self.inputs.values().flatten().any(|value| !value.is_empty()).then(|| {
            format!(
                "{paths} is text here, where GitOps Bridge read YAML. \
                 Set it in the cluster's file, with `warning: null`"
            )
        })
    }

    pub fn warning(&self, addon: &str, place: Span) -> Diagnostic {
        let unset: Vec<&Text> =
            self.inputs.iter().filter(|(_, value)| value.is_none()).map(|((_, name), _)| name).collect();
        let help = match unset.is_empty() {
            true => "an expression would give other text, \
                     or text where Argo CD read a list, a number or nothing: check the value"
                .to_owned(),
            false => format!("the cluster lacks {}, so check what Argo CD made of that", some_of(&unset, 4)),
        };
        left_out(
            format!("{} of `{addon}` is written out in the cluster's file", some_of(&self.paths, 4)),
            place,
            help,
        )
    }
}
