//! This module reads a generated Application into the parts that an addon is made of.

use super::application_set::{Generated, parse_embedded};
use super::repository::{BridgeRepository, is_kustomization, is_yaml};
use super::tree::{merge, without_nulls};
use super::unconvertible;
use crate::diagnostic::{Result, Span, Spanned};
use crate::fleet::RelPath;
use crate::import::model::Location;
use crate::import::model::condition::{ClusterAttribute, Condition};
use crate::import::model::placeholder::{has_placeholders, placeholders_in};
use crate::resolve::reference::is_floating;
use crate::yaml::{Node, Text};

/// An `OriginalApplication` is an Application that Argo CD generates from the imported repository.
#[derive(Clone)]
pub struct OriginalApplication {
    pub name: Text,
    pub namespace: Option<Text>,
    /// There is always at least one, and the first is the addon's own. Those for Helm come first.
    pub charts: Vec<OriginalChart>,
    pub manifests: Vec<RelPath>,
    /// This is `metadata` and `spec`, without the sources and the namespace.
    pub rest: Node,
    pub cascades: bool,
    /// It reads values, charts and manifests from the imported repository at these git revisions.
    pub revisions: Vec<Text>,
}

/// An `OriginalChart` is one source of an Application: a chart, or a folder that stays in git.
#[derive(Clone)]
pub struct OriginalChart {
    /// A local folder is named by its path in the imported repository.
    pub origin: Location,
    /// A source that Helm does not read has no release.
    pub release: Option<Text>,
    pub is_kustomize: bool,
    pub files: Vec<Spanned<Text>>,
    pub needs_files: bool,
    /// The inline values win over the files.
    pub inline: Node,
    /// These are the source's other fields.
    pub rest: Node,
}

/// `ChartValues` lists a chart's values files that hold something, and what they come to with the inline
/// values.
#[derive(Clone, Default)]
pub struct ChartValues {
    pub files: Vec<RelPath>,
    pub merged: Node,
}

impl OriginalApplication {
    pub fn read(generated: Generated, repository: &BridgeRepository<'_>, place: Span) -> Result<Self> {
        let Generated { application: mut rest, cascades } = generated;
        if let Some(what) = placeholders_in(&rest).iter().find_map(|placeholder| placeholder.obstacle()) {
            return Err(unconvertible(format!("the template reads {what}"), place));
        }
        let single = rest.remove_path(&["spec", "source"]);
        let listed =
            rest.remove_path(&["spec", "sources"]).and_then(|sources| Some(sources.as_list()?.to_vec()));
        let sources = listed.filter(|sources| !sources.is_empty()).unwrap_or(Vec::from_iter(single));
        let name = rest
            .written_at(&["metadata", "name"])
            .ok_or_else(|| unconvertible("the template has no name", place))?
            .into();
        let namespace = take_text(&mut rest, &["spec", "destination", "namespace"]);
        rest.remove_path(&["metadata", "namespace"]);
        let references = || sources.iter().filter(|source| source.get("ref").is_some());
        let mut application = Self {
            name,
            namespace,
            charts: Vec::new(),
            manifests: Vec::new(),
            cascades: cascades && rest.get_path(&["metadata", "finalizers"]).is_none(),
            rest: without_nulls(&rest),
            revisions: references()
                .filter(|source| source.written_at(&["repoURL"]).is_some_and(|url| repository.is_at(url)))
                .filter_map(|source| source.written_at(&["targetRevision"]).map(Text::from))
                .collect(),
        };
        for source in &sources {
            application.add_source(source, &sources, repository, source.span.or(place))?;
        }
        if application.charts.is_empty() {
            return Err(unconvertible(
                "this has only plain manifests from several folders, or no source",
                place,
            ));
        }
        application.charts.sort_by_key(|chart| chart.release.is_none());
        Ok(application)
    }

    /// Adds one of `all` the Application's sources, as a chart or as manifests.
    fn add_source(
        &mut self,
        source: &Node,
        all: &[Node],
        repository: &BridgeRepository<'_>,
        place: Span,
    ) -> Result<()> {
        let mut rest = source.clone();
        let [url, chart, path, version, reference] =
            ["repoURL", "chart", "path", "targetRevision", "ref"].map(|key| take_text(&mut rest, &[key]));
        let refuse = |reason: &str| Err(unconvertible(reason, place));
        let has_tool = rest.get("plugin").or(rest.get("kustomize")).is_some();
        let folder = path.as_ref().filter(|_| url.as_ref().is_some_and(|url| repository.is_at(url)));
        let is_kustomize = rest.get("plugin").is_none()
            && (has_tool || folder.is_some_and(|path| repository.has_kustomization(path)));
        let is_alone =
            all.iter().filter(|other| other.get("chart").or(other.get("path")).is_some()).count() == 1;
        // A tag or commit of the same repository holds other files than the folder that is imported.
        let is_pinned = version.as_ref().is_some_and(|version| {
            !has_placeholders(version) && !is_floating(version, true) && !self.revisions.contains(version)
        });
        let origin = match (url, chart, path, version) {
            (_, None, None, _) if reference.is_some() => return Ok(()),
            (Some(url), Some(chart), _, Some(version)) => Location::Repository { url, chart, version },
            (Some(url), None, Some(path), version) if has_tool => {
                return self.keep(url, path, version, rest, is_kustomize);
            }
            (Some(url), None, Some(path), version) if repository.is_at(&url) && !is_pinned => {
                let Some(folder) = repository.folder(&path) else {
                    return refuse("the folder that this source names is not in the repository");
                };
                if !repository.paths.contains(&folder.join("Chart.yaml")) {
                    let Some(manifests) = plain_manifests(&folder, &rest, repository).filter(|_| !is_alone)
                    else {
                        return self.keep(url, path, version, rest, is_kustomize);
                    };
                    self.revisions.extend(version);
                    self.manifests.extend(manifests);
                    return Ok(());
                }
                self.revisions.extend(version);
                Location::Local(folder)
            }
            (Some(url), None, Some(path), version) if rest.get("helm").is_some() => {
                Location::Git { url, path, revision: version.unwrap_or("HEAD".into()) }
            }
            (Some(url), None, Some(path), version) if !is_alone => {
                return self.keep(url, path, version, rest, is_kustomize);
            }
            (Some(_), None, Some(_), _) => {
                return refuse(
                    "nothing says whether this folder of another repository is an addon or a root",
                );
            }
            _ => return refuse("this source needs a `repoURL`, and a `chart` with its version or a `path`"),
        };
        let release = take_text(&mut rest, &["helm", "releaseName"]).or(Some(self.name.clone()));
        let own_folder =
            if matches!(origin, Location::Local(_)) { source.written_at(&["path"]) } else { None };
        let mut take = |key: &str| rest.remove_path(&["helm", key]).filter(|node| !node.is_null());
        let needs_files = take("ignoreMissingValueFiles") != Some(true.into());
        // `valuesObject` replaces `values` whole, and loses its nulls on the way through an ApplicationSet.
        let inline = match (take("valuesObject"), take("values")) {
            (Some(object), _) => without_nulls(&object),
            (None, Some(text)) => parse_embedded(&text)?,
            (None, None) => Node::default(),
        };
        let listed = take("valueFiles");
        let listed = listed.as_ref().and_then(Node::as_list).unwrap_or(&[]);
        let (files, inside_chart) = locate_values_files(listed, own_folder, all, repository, place)?;
        if let Some(parameters) = take("fileParameters") {
            return Err(unconvertible("`fileParameters` is not supported", parameters.span.or(place)));
        }
        if !inside_chart.is_empty() {
            rest.set_path(&["helm", "valueFiles"], inside_chart);
            rest.set_path(&["helm", "ignoreMissingValueFiles"], !needs_files);
        }
        let mut rest = without_nulls(&rest);
        rest.make_map().entries.retain(|entry| entry.value != Node::default());
        self.charts.push(OriginalChart {
            origin,
            release,
            is_kustomize: false,
            files,
            needs_files,
            inline,
            rest,
        });
        Ok(())
    }

    /// Adds a folder that Argo CD goes on reading where it is.
    fn keep(
        &mut self,
        url: Text,
        path: Text,
        version: Option<Text>,
        rest: Node,
        is_kustomize: bool,
    ) -> Result<()> {
        if let Some(helm) = rest.get("helm") {
            return Err(unconvertible("this source has `helm`, but is no chart", helm.span));
        }
        self.charts.push(OriginalChart {
            origin: Location::Git { url, path, revision: version.unwrap_or("HEAD".into()) },
            release: None,
            is_kustomize,
            files: Vec::new(),
            needs_files: false,
            inline: Node::default(),
            rest: without_nulls(&rest),
        });
        Ok(())
    }

    /// Adds the chart's version to a cluster's attributes, as the gitops-bridge chart names a folder of
    /// values: without its `v` and its last number.
    pub fn with_chart_minor(&self, attributes: &Condition) -> Condition {
        let (Some(Location::Repository { version, .. }) | Some(Location::Git { revision: version, .. })) =
            self.charts.first().map(|chart| &chart.origin)
        else {
            return attributes.clone();
        };
        let version = version.strip_prefix('v').unwrap_or(version);
        let minor =
            version.rsplit_once('.').filter(|(_, patch)| patch.bytes().all(|byte| byte.is_ascii_digit()));
        attributes.with(ClusterAttribute::ChartMinor, minor.map_or(version, |(minor, _)| minor))
    }
}

impl OriginalChart {
    /// Returns the values that the chart gets on a cluster with these attributes.
    pub fn values(&self, attributes: &Condition, repository: &BridgeRepository<'_>) -> Result<ChartValues> {
        let mut values = ChartValues::default();
        for path in self.files.iter().filter_map(|pattern| repository.file(pattern, attributes)) {
            let own = repository.values(path)?;
            if !own.entries().is_empty() {
                merge(&mut values.merged, &own);
                values.files.push(path.clone());
            }
        }
        merge(&mut values.merged, &self.inline);
        Ok(values)
    }
}

/// Returns the manifests in a folder, unless Argo CD does more with it than to apply them all.
fn plain_manifests(
    folder: &RelPath,
    source: &Node,
    repository: &BridgeRepository<'_>,
) -> Option<Vec<RelPath>> {
    let options = source.get("directory").map_or(&[][..], Node::entries);
    let is_recursive = options.iter().any(|option| option.key == "recurse" && option.value.is_true());
    let files: Vec<&RelPath> =
        repository.below(folder).filter(|path| is_recursive || path.parent() == *folder).collect();
    let is_special = |path: &&RelPath| is_kustomization(path) || path.name().ends_with(".jsonnet");
    if options.iter().any(|option| option.key != "recurse")
        || source.get("helm").is_some()
        || files.iter().any(is_special)
    {
        return None;
    }
    Some(files.into_iter().filter(|path| is_yaml(path) || path.name().ends_with(".json")).cloned().collect())
}

/// Removes a field, and returns its text unless that is empty.
fn take_text(node: &mut Node, path: &[&str]) -> Option<Text> {
    let removed = node.remove_path(path)?;
    removed.as_written().filter(|text| !text.is_empty()).map(Text::from)
}

/// Splits a source's `valueFiles` into paths in the imported repository, and items inside a remote chart.
///
/// `own_folder` is the folder of a local chart, and `sources` are all those of the Application.
fn locate_values_files(
    items: &[Node],
    own_folder: Option<&str>,
    sources: &[Node],
    repository: &BridgeRepository<'_>,
    place: Span,
) -> Result<(Vec<Spanned<Text>>, Vec<Node>)> {
    let mut files = Vec::new();
    let mut inside_chart = Vec::new();
    for item in items {
        let place = item.span.or(place);
        let refuse = |reason: &str| Err(unconvertible(reason, place));
        let written = item.as_written().unwrap_or_default();
        let (reference, path) = match written.strip_prefix('$').and_then(|rest| rest.split_once('/')) {
            Some((reference, path)) => (Some(reference), path),
            None => (None, written),
        };
        if path.contains(['*', '?', '[', '$'])
            || path.contains("://")
            || reference.is_some_and(|name| name.starts_with("ARGOCD_"))
        {
            return refuse("a pattern, variable or URL among the values files is not supported");
        }
        let referred =
            sources.iter().find(|other| reference.is_some() && other.written_at(&["ref"]) == reference);
        let path = match (referred.and_then(|other| other.written_at(&["repoURL"])), own_folder) {
            (Some(url), _) if repository.is_at(url) => path.to_owned(),
            // A `$name` that is no source's `ref` is an unset variable, which leaves a path from the root.
            (None, Some(_)) if reference.is_some() || path.starts_with('/') => path.to_owned(),
            (None, Some(folder)) => format!("{folder}/{path}"),
            (None, None) if reference.is_none() && files.is_empty() => {
                inside_chart.push(item.clone());
                continue;
            }
            (None, None) if reference.is_none() => {
                return refuse("a values file inside the chart would win over the repository's");
            }
            _ => return refuse("these values are not in the repository that is imported"),
        };
        if RelPath::new(&path).parent().parts().any(|part| part.starts_with('.') && part != "..") {
            return refuse("values in a hidden folder are not read");
        }
        files.push(Spanned::new(path.into(), place));
    }
    Ok((files, inside_chart))
}
