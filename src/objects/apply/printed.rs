//! This module reads the objects that Helm prints, and keeps one copy of each.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::chart::within_own_chart;
use crate::diagnostic::Cause;
use crate::fleet::Memo;
use crate::objects::api::{self, Crd};
use crate::objects::fingerprint::Fingerprint;
use crate::objects::object::{Digest, Manifest};
use crate::objects::policy::{CommonMetadata, Directives};
use crate::yaml::{self, KeyReading, Kind, Node, Scalar, Text};

/// Up to here, a float holds every integer.
const MAX_EXACT_FLOAT: f64 = (1_u64 << 53) as f64;

/// A `GroupKind` names a kind by its API group and its own name.
pub type GroupKind = (Text, Text);

/// A `PooledObject` is a manifest, with the little that is needed of it so often that it is read only once.
pub struct PooledObject {
    pub manifest: Arc<Manifest>,
    pub directives: Directives,
    /// A CRD has this.
    pub defines: Option<DefinedKind>,
}

/// A `DefinedKind` is the kind that a CRD adds to a cluster.
pub struct DefinedKind {
    pub name: GroupKind,
    pub is_namespaced: bool,
    pub served_versions: Vec<Text>,
}

/// A `PrintedObject` is one object of a render.
#[derive(Clone)]
pub struct PrintedObject {
    pub object: Arc<PooledObject>,
    pub is_from_crd_folder: bool,
    /// This message names a key that the object's text has twice in one map.
    pub repeated_key: Option<String>,
}

/// A `Document` is what one YAML document of a render holds.
#[derive(Clone)]
struct Document {
    objects: Vec<Arc<PooledObject>>,
    repeated_key: Option<String>,
}

/// `Printed` is what one run of Helm gives, or an addon's resources in the same form.
#[derive(Default)]
pub struct Printed {
    pub objects: Vec<PrintedObject>,
    /// This is Helm's message as it was printed, so it may hold secrets.
    pub failure: Option<String>,
    /// This identifies the CRDs among the objects, if there are any.
    pub crds_digest: Option<Digest>,
    /// Kubernetes itself does not have these kinds of the objects.
    pub custom_kinds: BTreeSet<GroupKind>,
}

impl Printed {
    pub fn failed(message: String) -> Self {
        Self { failure: Some(message), ..Self::default() }
    }

    fn new(objects: Vec<PrintedObject>) -> Self {
        let mut crds = Vec::new();
        let mut custom_kinds = BTreeSet::new();
        for PrintedObject { object, is_from_crd_folder, .. } in &objects {
            let id = &object.manifest.id;
            if object.defines.is_some() {
                crds.push((object.manifest.digest, *is_from_crd_folder));
            } else if id.group.contains('.') && api::is_namespaced(&id.group, &id.kind).is_none() {
                custom_kinds.insert((id.group.clone(), id.kind.clone()));
            }
        }
        let crds_digest = (!crds.is_empty()).then(|| Fingerprint::of(&crds));
        Self { objects, failure: None, crds_digest, custom_kinds }
    }

    /// Returns this render with the objects that `was_given` to Kustomize replaced by what that made of them.
    pub fn with_patched(&self, patched: &Self, was_given: impl Fn(&PrintedObject) -> bool) -> Self {
        if let Some(failure) = &patched.failure {
            return Self::failed(failure.clone());
        }
        let of_crd_folder = self.objects.iter().filter(|each| each.is_from_crd_folder && was_given(each));
        let of_crd_folder = BTreeSet::from_iter(of_crd_folder.map(|each| &each.object.manifest.id));
        let mut objects = Vec::from_iter(self.objects.iter().filter(|each| !was_given(each)).cloned());
        for each in &patched.objects {
            let is_from_crd_folder = of_crd_folder.contains(&each.object.manifest.id);
            objects.push(PrintedObject { is_from_crd_folder, ..each.clone() });
        }
        Self::new(objects)
    }

    pub fn defined_kinds(&self) -> impl Iterator<Item = &DefinedKind> {
        self.objects.iter().filter_map(|printed| printed.object.defines.as_ref())
    }
}

/// An `ObjectPool` shares equal objects between renders, and parses each distinct document once.
#[derive(Default)]
pub struct ObjectPool {
    objects: Memo<Digest, Arc<PooledObject>>,
    documents: Memo<Digest, Result<Document, String>>,
    adjusted: Memo<Digest, Arc<PooledObject>>,
}

impl ObjectPool {
    /// Reads Helm's output. `copied_source_lines` are those that Helm did not write itself.
    pub fn read_stream(&self, stream: &str, copied_source_lines: &BTreeSet<String>) -> Printed {
        let mut objects = Vec::new();
        // Only the first document of a file in `crds/` has its source above it.
        let mut source = "";
        let mut is_from_crd_folder = false;
        for document in documents(stream) {
            let mut text = document;
            if let Some((line, rest)) = document.split_once('\n')
                && let Some(path) = line.strip_prefix("# Source: ")
                && !(is_from_crd_folder && copied_source_lines.contains(line.trim_end()))
            {
                source = path;
                let inner = path.split_once('/').map_or(path, |(_, inner)| inner);
                is_from_crd_folder = within_own_chart(inner).starts_with("crds/");
                text = rest;
            }
            match self.documents.get(Fingerprint::of(text), || self.read_document(text)) {
                Ok(document) => {
                    for object in document.objects {
                        let repeated_key = document.repeated_key.clone();
                        objects.push(PrintedObject { object, is_from_crd_folder, repeated_key });
                    }
                }
                Err(why) => return Printed::failed(format!("{source} does not yield valid YAML: {why}")),
            }
        }
        Printed::new(objects)
    }

    fn read_document(&self, text: &str) -> Result<Document, String> {
        let input = || yaml::Input::transient("", text);
        let mut document = Document { objects: Vec::new(), repeated_key: None };
        let node = match yaml::parse(input()) {
            Ok(node) => node,
            Err(problem) => {
                if problem.cause == Some(Cause::RepeatedKey) {
                    document.repeated_key = Some(problem.message.clone());
                }
                yaml::parse_as_helm(input()).map_err(|problem| problem.message.clone())?
            }
        };
        self.add_flattened(to_json(&node, true), &mut document.objects);
        Ok(document)
    }

    /// Reads manifests that stackgen writes into the output.
    pub fn read_manifests(&self, manifests: &[Node]) -> Printed {
        let mut found = Vec::new();
        for manifest in manifests {
            self.add_flattened(to_json(manifest, false), &mut found);
        }
        Printed::new(
            found
                .into_iter()
                .map(|object| PrintedObject { object, is_from_crd_folder: false, repeated_key: None })
                .collect(),
        )
    }

    /// Adds an object, or the items of a List.
    fn add_flattened(&self, mut body: Value, found: &mut Vec<Arc<PooledObject>>) {
        let has_own_fields = body.get("spec").or(body.get("status")).is_some();
        let is_empty = body.as_object().is_none_or(serde_json::Map::is_empty);
        match body.get_mut("items") {
            Some(Value::Array(items)) => {
                for item in std::mem::take(items) {
                    self.add_flattened(item, found);
                }
            }
            Some(Value::Null) if !has_own_fields => {}
            _ if is_empty => {}
            _ => found.push(self.share(body)),
        }
    }

    fn share(&self, mut body: Value) -> Arc<PooledObject> {
        let is_crd = body["kind"] == "CustomResourceDefinition";
        if is_crd && let Some(metadata) = body.get_mut("metadata").and_then(Value::as_object_mut) {
            metadata.remove("namespace");
        }
        // With its keys in order, an object has one digest however a chart lays it out.
        body.sort_all_objects();
        let manifest = Manifest::new(&body);
        self.objects.get(manifest.digest, || {
            let defines = if manifest.is_crd() { defined_kind(&body) } else { None };
            Arc::new(PooledObject {
                manifest: Arc::new(manifest),
                directives: Directives::of(&body),
                defines,
            })
        })
    }

    /// Returns an object with this namespace, or with none, and with the labels and annotations of `common`.
    pub fn adjust(
        &self,
        object: &Arc<PooledObject>,
        namespace: Option<&str>,
        common: &CommonMetadata,
    ) -> Arc<PooledObject> {
        if object.manifest.id.namespace.as_deref() == namespace && common.is_empty() {
            return object.clone();
        }
        self.adjusted.get(Fingerprint::of((object.manifest.digest, namespace, common)), || {
            let mut body = object.manifest.body();
            let metadata = map_under(&mut body, "metadata");
            if let Some(fields) = metadata.as_object_mut() {
                fields.remove("namespace");
                fields.extend(namespace.map(|name| ("namespace".to_owned(), name.into())));
            }
            for (section, key, value) in common.fields() {
                map_under(metadata, section)[key.as_str()] = value.as_str().into();
            }
            self.share(body)
        })
    }
}

/// Returns the map under a key of the map `parent`. Anything else there becomes an empty map first.
fn map_under<'a>(parent: &'a mut Value, key: &str) -> &'a mut Value {
    let child = &mut parent[key];
    if !child.is_object() {
        *child = Value::Object(serde_json::Map::new());
    }
    child
}

fn defined_kind(body: &Value) -> Option<DefinedKind> {
    let crd = Crd::parse(body)?;
    let served = crd.versions.iter().filter(|version| version.is_served);
    Some(DefinedKind {
        served_versions: served.map(|version| Text::from(version.name.as_str())).collect(),
        name: (crd.group.as_str().into(), crd.kind.as_str().into()),
        is_namespaced: crd.is_namespaced,
    })
}

/// Splits a stream at each line that starts a document, as Kubernetes' reader does.
fn documents(stream: &str) -> Vec<&str> {
    let mut documents = Vec::new();
    let mut start = 0;
    let mut at = 0;
    for line in stream.split_inclusive('\n') {
        let rest = line.strip_prefix("---").map(str::trim);
        if rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('#')) {
            documents.push(&stream[start..at]);
            start = at + line.len();
        }
        at += line.len();
    }
    documents.push(&stream[start..]);
    documents
}

/// Returns a tree as Kubernetes reads it. With `has_typed_keys`, an unquoted key such as `on` becomes `true`.
fn to_json(node: &Node, has_typed_keys: bool) -> Value {
    if let Some(items) = node.as_list() {
        return items.iter().map(|item| to_json(item, has_typed_keys)).collect();
    }
    if node.as_map().is_some() {
        let mut fields = serde_json::Map::new();
        for entry in node.entries() {
            let mut key = entry.key.to_string();
            if has_typed_keys
                && !entry.has_quoted_key()
                && let KeyReading::Changed(reading) = Scalar::plain(&key).key_reading()
            {
                key = reading;
            }
            fields.insert(key, to_json(&entry.value, has_typed_keys));
        }
        return fields.into();
    }
    let value = serde_json::to_value(node).unwrap_or_default();
    match value.as_f64() {
        // Go writes `1e+06` as 1000000, which a field of integers then takes.
        Some(number)
            if node.kind() == Some(Kind::Float)
                && number.fract() == 0.0
                && number.abs() < MAX_EXACT_FLOAT =>
        {
            (number as i64).into()
        }
        _ => value,
    }
}

#[cfg(test)]
mod tests {
    use super::documents;
    use crate::random::for_mutated;

    #[test]
    fn splitting_helms_output_loses_only_the_separators() {
        let corpus = ["---\n# Source: a/b.yaml\na: |\n  ---\n--- # note\r\nb: c\n---"];
        for_mutated(300, &corpus, "---|-|\n|\r\n| |#|é", &|stream| {
            let is_content = |line: &&str| !line.starts_with("---");
            let kept = documents(stream).into_iter().flat_map(str::lines).filter(is_content);
            assert!(kept.eq(stream.lines().filter(is_content)));
            assert!(documents(stream).iter().all(|document| document.lines().all(|line| line != "---")));
        });
    }
}
