//! This module handles the values that a cluster's file must hold as they are, because an expression would
//! give something else. Argo CD pastes an annotation into YAML, so `[a, b]` becomes a list. An expression
//! gives text.

use std::collections::BTreeMap;

use super::application::OriginalApplication;
use crate::diagnostic::{Diagnostic, Span};
use crate::fleet::ANY_VALUE;
use crate::import::left_out;
use crate::import::model::Location;
use crate::import::model::condition::{ClusterAttribute, Condition};
use crate::import::model::placeholder::{fill, placeholders_in, rewrite};
use crate::text::some_of;
use crate::yaml::{Node, Text, child_path};

/// `Literals` lists the values that one cluster's file holds as they are, and where they came from.
pub struct Literals {
    cluster: Condition,
    paths: Vec<String>,
    /// The values came from these labels and facts, by section and name. One that the cluster lacks is
    /// `None`.
    inputs: BTreeMap<(&'static str, Text), Option<Text>>,
}

impl Literals {
    /// Puts the placeholders of `general` into a cluster's `own` Application wherever they give the same, and
    /// returns where they do not.
    pub fn generalise(
        own: &mut OriginalApplication,
        general: &OriginalApplication,
        cluster: &Condition,
    ) -> Self {
        let mut found = Self { cluster: cluster.clone(), paths: Vec::new(), inputs: BTreeMap::new() };
        found.tree("application", &mut own.rest, &general.rest);
        found.text("namespace", own.namespace.as_mut(), general.namespace.as_ref());
        for (own, general) in own.charts.iter_mut().zip(&general.charts) {
            found.tree("values", &mut own.inline, &general.inline);
            found.tree("source", &mut own.rest, &general.rest);
            found.text("releaseName", own.release.as_mut(), general.release.as_ref());
            let mut general = general.origin.clone();
            for ((key, own), (_, general)) in parts(&mut own.origin).into_iter().zip(parts(&mut general)) {
                found.text(key, Some(own), Some(general));
            }
        }
        found
    }

    fn text(&mut self, path: &str, own: Option<&mut Text>, general: Option<&Text>) {
        let Some((own, general)) = own.zip(general) else { return };
        if self.filled(general) == *own {
            *own = general.clone();
        } else {
            self.add(path, &general.into());
        }
    }

    fn tree(&mut self, path: &str, own: &mut Node, general: &Node) {
        if rewrite(general, |text| self.filled(text)) == *own {
            *own = general.clone();
            return;
        }
        if own.as_map().is_none() || general.as_map().is_none() {
            return self.add(path, general);
        }
        let mut unmatched = Vec::from_iter(general.entries());
        for entry in &mut own.make_map().entries {
            let path = child_path(path, &entry.key);
            match unmatched.iter().position(|other| self.filled(&other.key) == entry.key) {
                Some(at) => {
                    let other = unmatched.remove(at);
                    entry.key = other.key.clone();
                    self.tree(&path, &mut entry.value, &other.value);
                }
                None => self.add(&path, &Node::null()),
            }
        }
        for other in unmatched {
            self.add(&child_path(path, &self.filled(&other.key)), &other.value);
        }
    }

    fn filled(&self, text: &str) -> String {
        fill(text, &|placeholder| self.cluster.value_of(placeholder))
    }

    /// Notes a literal that stands in place of `general`.
    fn add(&mut self, path: &str, general: &Node) {
        self.paths.push(format!("`{path}`"));
        for key in placeholders_in(general).iter().filter_map(ClusterAttribute::of) {
            let value = self.cluster.0.get(&key).cloned();
            match key {
                ClusterAttribute::Label(name) => self.inputs.insert(("labels", name), value),
                ClusterAttribute::Fact(name) => self.inputs.insert(("facts", name), value),
                _ => None,
            };
        }
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    /// Makes a release require the labels and facts from which the literals came, since they would
    /// otherwise go stale unnoticed.
    pub fn guard(&self, settings: &mut Node) {
        for ((section, name), value) in &self.inputs {
            match value {
                Some(value) => settings.set_path(&["requires", section, name], value),
                None => settings.set_path(&["requires", "not", section, name], ANY_VALUE),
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

/// Returns the parts of a location that a template can fill, each with the key that a fleet has for it.
fn parts(location: &mut Location) -> Vec<(&'static str, &mut Text)> {
    match location {
        Location::Repository { url, chart, version } => {
            vec![("repoUrl", url), ("chart", chart), ("version", version)]
        }
        Location::Git { url, path, revision } => {
            vec![("repoUrl", url), ("path", path), ("version", revision)]
        }
        Location::Local(_) => Vec::new(),
    }
}
