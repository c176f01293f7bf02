//! These checks need all of a cluster's addons at once. They find two addons that make the same thing.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::hash::Hash;

use foldhash::{HashMap, HashMapExt};

use super::Addon;
use crate::diagnostic::{Code, Diagnostic, Report, Span};
use crate::yaml::{Node, Text};

/// `Claims` records the names that are taken, each with the addon that took it and the place.
pub struct Claims<'a, K>(HashMap<K, (&'a str, Span)>);

impl<K> Default for Claims<'_, K> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<'a, K: Hash + Eq> Claims<'a, K> {
    pub fn with_capacity(capacity: usize) -> Self {
        Self(HashMap::with_capacity(capacity))
    }

    /// Takes `key` for `owner`, and reports it if it is taken already.
    ///
    /// `describe` is called only then, and gives the thing that collides and the remedy.
    pub fn claim<D: Display>(
        &mut self,
        key: K,
        owner: &'a str,
        span: Span,
        report: &mut Report,
        describe: impl FnOnce() -> (D, &'static str),
    ) {
        if let Some((first, first_span)) = self.0.insert(key, (owner, span)) {
            let (what, help) = describe();
            let message = if first == owner {
                format!("`{owner}` makes the {what} twice")
            } else {
                format!("`{first}` and `{owner}` both make the {what}")
            };
            report.push(
                Diagnostic::new(Code::NameCollision, message)
                    .at(span.or(first_span))
                    .also(first_span, "the other one")
                    .help(help),
            );
        }
    }
}

/// Reports each Helm release and each object that is made twice.
pub fn check(addons: &[Addon], report: &mut Report) {
    let mut releases = Claims::with_capacity(addons.len());
    let mut objects = Claims::default();
    for addon in addons {
        for release in &addon.releases {
            let key = (&addon.namespace.value, &release.name.value);
            releases.claim(key, &addon.name, release.name.span, report, || {
                let what = format!("Helm release {}/{}", addon.namespace, release.name);
                (what, "give one another `releaseName` or `namespace`")
            });
        }
        let all_objects = addon.resources.iter().flat_map(|resource| &resource.objects);
        for object in all_objects.filter(|object| !object.has_generated_name()) {
            objects.claim(&object.id, &addon.name, object.manifest.span, report, || {
                (&object.id, "rename one, or keep only one")
            });
        }
    }
}

/// Returns the labels and annotations of each namespace that has any. Addons that share one must agree.
pub fn namespace_metadata(addons: &[Addon], report: &mut Report) -> BTreeMap<Text, Node> {
    let mut namespaces: BTreeMap<Text, Node> = BTreeMap::new();
    for addon in addons.iter().filter(|addon| !addon.namespace_metadata.entries().is_empty()) {
        let metadata = namespaces.entry(addon.namespace.value.clone()).or_default();
        for section in addon.namespace_metadata.entries() {
            for entry in section.value.entries() {
                let path = [section.key.as_str(), &entry.key];
                if let Some(other) = metadata.get_path(&path).filter(|other| **other != entry.value) {
                    let message = format!(
                        "two addons set `{}` differently on the namespace {}",
                        entry.key, addon.namespace
                    );
                    report.push(
                        Diagnostic::new(Code::ConflictingKeys, message)
                            .at(entry.value.span)
                            .also(other.span, "the other value")
                            .help("make them agree, or set it in one of them only"),
                    );
                }
                if !addon.create_namespace {
                    let message = format!(
                        "`{}` has `namespaceMetadata`, but does not create its namespace",
                        addon.name
                    );
                    report.push(
                        Diagnostic::new(Code::ConflictingKeys, message)
                            .at(entry.key_span)
                            .help("remove this, or `createNamespace: false`"),
                    );
                }
                metadata.set_path(&path, entry.value.clone());
            }
        }
    }
    namespaces
}
