//! This module reads the repository that is imported, and finds where the paths in its ApplicationSets
//! lead.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::cluster::BridgeCluster;
use super::tree::commonest;
use super::unconvertible;
use crate::diagnostic::{Result, Source, Span};
use crate::fleet::{Files, GitUrl, Minor, RelPath};
use crate::import::argocd::purpose::Purpose;
use crate::import::model::condition::{ClusterAttribute, Condition};
use crate::import::model::placeholder::{self, Placeholder, Segment};
use crate::yaml::{self, Node, Text};

/// A `BridgeRepository` is the folder that is imported, seen as Argo CD sees its git repository.
pub struct BridgeRepository<'a> {
    files: &'a dyn Files,
    /// Messages call the folder by this name, which is the user's.
    shown: &'a str,
    pub paths: Vec<RelPath>,
    /// This is the folder that holds `environments/` and its like.
    pub home: RelPath,
    /// This maps each path that Argo CD would ask for to the file in the folder.
    mounted: BTreeMap<String, RelPath>,
    /// The repository's annotations start with this, as `addons_repo_url` does with `addons`.
    annotation_prefix: String,
    base_path: Text,
    /// The ApplicationSets name this repository in these ways. A URL that is no template comes first.
    urls: Vec<String>,
    values: RefCell<BTreeMap<RelPath, Node>>,
}

impl<'a> BridgeRepository<'a> {
    pub fn open(files: &'a dyn Files, shown: &'a str) -> Result<Self> {
        let mut enter = |folder: &RelPath| {
            !folder.name().starts_with('.')
                && folder.name() != "node_modules"
                && !files.is_file(&folder.join("stackgen.yaml"))
        };
        Ok(Self {
            files,
            shown,
            paths: files.walk(&RelPath::default(), &mut enter)?,
            home: RelPath::default(),
            mounted: BTreeMap::new(),
            annotation_prefix: "addons".to_owned(),
            base_path: Text::default(),
            urls: Vec::new(),
            values: RefCell::default(),
        })
    }

    /// Works out how Argo CD's paths map to the folder, which may be the repository's root or the base path
    /// within it.
    ///
    /// `definition` is a file that defines addons, and `url` is how those name the repository of their
    /// values.
    pub fn mount(&mut self, definition: &RelPath, url: Option<&str>, clusters: &[BridgeCluster]) {
        let prefix = url.and_then(|url| url.split_once("_repo_url")?.0.rsplit(['.', '"']).next());
        self.annotation_prefix = prefix.unwrap_or("addons").to_owned();
        let [url_key, base_key] = ["url", "basepath"].map(|part| self.annotation(part));
        let annotated = |key: &str| commonest(clusters.iter().filter_map(|cluster| cluster.annotation(key)));
        let literal = url.filter(|url| !url.contains("{{")).map(str::to_owned);
        let template = Placeholder::Fact(url_key.as_str().into()).token();
        self.urls =
            literal.into_iter().chain(annotated(&url_key).map(Text::to_string)).chain([template]).collect();
        self.base_path = annotated(&base_key).cloned().unwrap_or_default();

        let base = RelPath::new(&self.base_path);
        let is_root = !base.is_root() && self.has_folder(&base);
        self.home = if is_root { base.clone() } else { self.values_folder_above(definition) };
        let mut mounted = BTreeMap::new();
        if is_root || base.is_root() {
            mounted.extend(self.paths.iter().map(|path| (path.to_string(), path.clone())));
        }
        for path in &self.paths {
            if let Some(rest) = path.below(&self.home) {
                mounted.insert(base.join(rest).to_string(), path.clone());
            }
        }
        self.mounted = mounted;
    }

    /// Takes these URLs for the repository's, unless the clusters or the ApplicationSets have named it.
    pub fn assume_urls(&mut self, urls: &[&str]) {
        if self.url().is_none() {
            self.urls.extend(urls.iter().map(|url| (*url).to_owned()));
        }
    }

    /// Returns the nearest folder above `file` that has GitOps Bridge's folders of values, or else the root.
    fn values_folder_above(&self, file: &RelPath) -> RelPath {
        let mut folder = file.clone();
        for _ in file.parts() {
            folder = folder.parent();
            let names = ["environments", "default", "tenants", "stacks"];
            if names.iter().any(|name| self.has_folder(&folder.join(name))) {
                return folder;
            }
        }
        RelPath::default()
    }

    /// Returns the name of the annotation that holds one part of the repository's address, such as `url`.
    pub fn annotation(&self, part: &str) -> String {
        format!("{}_repo_{part}", self.annotation_prefix)
    }

    pub fn base_path(&self) -> &str {
        &self.base_path
    }

    pub fn url(&self) -> Option<&str> {
        self.urls.first().map(String::as_str).filter(|url| !placeholder::has_placeholders(url))
    }

    pub fn is_at(&self, url: &str) -> bool {
        self.urls.iter().any(|known| GitUrl::repository(known) == GitUrl::repository(url))
    }

    fn has_folder(&self, folder: &RelPath) -> bool {
        self.paths.iter().any(|path| path.below(folder).is_some_and(|rest| !rest.is_empty()))
    }

    fn with_base_path(&self, pattern: &str) -> RelPath {
        let token = Placeholder::Fact(self.annotation("basepath").into()).token();
        RelPath::new(&pattern.replace(&token, &self.base_path))
    }

    /// Returns the file that a path with placeholders names for a cluster with these attributes.
    pub fn file(&self, pattern: &str, attributes: &Condition) -> Option<&RelPath> {
        self.mounted.get(&placeholder::fill(self.with_base_path(pattern).as_str(), &|placeholder| {
            attributes.value_of(placeholder)
        }))
    }

    /// Returns the folder that one of Argo CD's paths names, if it holds any file.
    pub fn folder(&self, pattern: &str) -> Option<RelPath> {
        let start = format!("{}/", self.with_base_path(pattern));
        let (name, path) =
            self.mounted.range(start.clone()..).next().filter(|(name, _)| name.starts_with(&start))?;
        Some(name[start.len()..].split('/').fold(path.clone(), |inner, _| inner.parent()))
    }

    /// Returns whether Kustomize builds the folder that one of Argo CD's paths names.
    pub fn has_kustomization(&self, pattern: &str) -> bool {
        self.folder(pattern).is_some_and(|folder| self.is_kustomized(&folder))
    }

    fn is_kustomized(&self, folder: &RelPath) -> bool {
        self.below(folder).any(|path| is_kustomization(path) && path.parent() == *folder)
    }

    /// Returns what the templates of a chart, or the manifests in any other folder, make.
    pub fn purpose(&self, folder: &RelPath, is_recursive: bool) -> Purpose {
        let is_chart = self.paths.contains(&folder.join("Chart.yaml"));
        let folder = if is_chart { folder.join("templates") } else { folder.clone() };
        let has_bases = self.is_kustomized(&folder);
        let mut purpose = Purpose::default();
        for path in self.below(&folder).filter(|path| is_yaml(path)) {
            if is_chart || is_recursive || has_bases || path.parent() == folder {
                purpose.add_manifests(&self.text(path).unwrap_or_default());
            }
        }
        purpose
    }

    pub fn below<'s>(&'s self, folder: &'s RelPath) -> impl Iterator<Item = &'s RelPath> {
        self.paths.iter().filter(|path| path.below(folder).is_some())
    }

    /// Returns each file that a path with placeholders can name, with the condition under which it does.
    pub fn matches(&self, pattern: &str) -> Vec<(Condition, &RelPath)> {
        let pattern = self.with_base_path(pattern);
        let mut expression = "^".to_owned();
        let mut attributes = Vec::new();
        for part in placeholder::parts(pattern.as_str()) {
            match part {
                Segment::Text(text) => expression.push_str(&regex_lite::escape(text)),
                Segment::Placeholder(placeholder) => {
                    expression.push_str("([^/]+)");
                    attributes.push(ClusterAttribute::of(&placeholder));
                }
            }
        }
        let Ok(regex) = regex_lite::Regex::new(&(expression + "$")) else { return Vec::new() };
        // Placeholders are not ASCII, so this is fixed text, which rules most files out cheaply.
        let end = pattern.as_str().rsplit(|c: char| !c.is_ascii()).next().unwrap_or_default();
        let bind = |name: &str| {
            let captures = regex.captures(name)?;
            let mut condition = Condition::default();
            for (key, text) in attributes.iter().zip(captures.iter().skip(1)) {
                condition.0.insert(key.clone()?, text?.as_str().into());
            }
            is_plausible(&condition).then_some(condition)
        };
        self.mounted
            .iter()
            .filter(|(name, _)| name.ends_with(end))
            .filter_map(|(name, path)| Some((bind(name)?, path)))
            .collect()
    }

    /// Returns the folder in which a path with placeholders starts, such as `environments`.
    pub fn first_folder(&self, pattern: &str) -> Option<RelPath> {
        let path = self.with_base_path(pattern);
        let base = RelPath::new(&self.base_path);
        let (start, rest) =
            path.below(&base).map_or((RelPath::default(), path.as_str()), |rest| (base, rest));
        rest.split_once('/')
            .map(|(first, _)| start.join(first))
            .filter(|folder| !placeholder::has_placeholders(folder.as_str()))
    }

    pub fn shown(&self, path: &RelPath) -> String {
        format!("{}/{path}", self.shown.trim_end_matches('/'))
    }

    pub fn bytes(&self, path: &RelPath) -> Result<Vec<u8>> {
        self.files.read(path).map(Option::unwrap_or_default)
    }

    /// Returns a file's text, for a reader that needs no places in it.
    pub fn text(&self, path: &RelPath) -> Result<String> {
        Ok(yaml::decode_text(&self.shown(path), &self.bytes(path)?)?.into_owned())
    }

    /// Returns a file's text, which is kept so that messages can quote it.
    pub fn source(&self, path: &RelPath) -> Result<&'static Source> {
        yaml::decode(&self.shown(path), self.bytes(path)?)
    }

    /// Returns a values file as Helm reads it, with its documents merged in order.
    pub fn values(&self, path: &RelPath) -> Result<Node> {
        if let Some(known) = self.values.borrow().get(path) {
            return Ok(known.clone());
        }
        let mut documents = yaml::parse_values_as_helm(self.source(path)?)?;
        documents.retain(|document| !document.is_null());
        if let Some(other) = documents.iter().find(|document| document.as_map().is_none()) {
            return Err(unconvertible("this values file is not a map of keys", other.span));
        }
        let values = yaml::combine_documents(&documents).at(Span::GENERATED);
        self.values.borrow_mut().insert(path.clone(), values.clone());
        Ok(values)
    }

    /// Returns the values files that hold something, and are neither a chart's own nor among `used`.
    pub fn unused_values(&self, used: &BTreeSet<RelPath>) -> Vec<&RelPath> {
        let charts: Vec<RelPath> =
            self.paths.iter().filter(|path| path.name() == "Chart.yaml").map(RelPath::parent).collect();
        let is_values = |path: &&RelPath| {
            path.name().starts_with("values")
                && is_yaml(path)
                && !charts.iter().any(|chart| path.below(chart).is_some())
        };
        let holds_something =
            |path: &&RelPath| !self.values(path).is_ok_and(|values| values.entries().is_empty());
        self.below(&self.home)
            .filter(is_values)
            .filter(|path| !used.contains(path))
            .filter(holds_something)
            .collect()
    }
}

/// Returns the path at which the fleet keeps its copy of a file or folder of the repository.
pub fn copy_of(path: &RelPath, repository: &BridgeRepository<'_>) -> RelPath {
    RelPath::new("files").join(path.below(&repository.home).unwrap_or(path.as_str()))
}

pub fn is_kustomization(path: &RelPath) -> bool {
    matches!(path.name(), "kustomization.yaml" | "kustomization.yml" | "Kustomization")
}

pub fn is_yaml(path: &RelPath) -> bool {
    path.name().ends_with(".yaml") || path.name().ends_with(".yml")
}

/// Returns whether a cluster could have what a path matched. `environments/default` is no environment, and
/// `resources` is no version.
fn is_plausible(attributes: &Condition) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    attributes.0.iter().all(|(key, value)| match key {
        ClusterAttribute::ChartMinor => {
            value.split_once('.').is_some_and(|(major, minor)| is_number(major) && is_number(minor))
        }
        ClusterAttribute::Label(key) if key == "environment" => value != "default",
        ClusterAttribute::Label(key) if key == "kubernetes_version" => Minor::parse(value).is_some(),
        ClusterAttribute::Name => crate::resolve::names::is_dns_name(value),
        _ => true,
    })
}
