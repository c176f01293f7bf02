//! A generated Application, read into the parts that an addon is made of.

use super::application_set::{Generated, parse_embedded};
use super::condition::{ClusterAttribute, Condition};
use super::placeholder::{has_holes, holes_in};
use super::repository::{Repository, is_yaml};
use super::tree::{merge, without_nulls};
use super::unconvertible;
use crate::diagnostic::{Result, Span, Spanned};
use crate::fleet::RelPath;
use crate::resolve::names::{self, Rule};
use crate::resolve::reference::is_floating;
use crate::yaml::{Node, Text};

#[derive(Clone)]
pub struct Application {
    pub name: Text,
    pub namespace: Option<Text>,
    /// The first is the addon's own, and there is always one.
    pub charts: Vec<Chart>,
    pub manifests: Vec<RelPath>,
    /// `metadata` and `spec`, without the sources and the namespace.
    pub rest: Node,
    pub cascades: bool,
    /// At which it reads values, charts and manifests from the repository that is imported.
    pub revisions: Vec<Text>,
}

#[derive(Clone)]
pub struct Chart {
    pub origin: Origin,
    pub release: Text,
    pub files: Vec<Spanned<Text>>,
    needs_files: bool,
    /// They win over the files.
    pub inline: Node,
    /// The other fields of its source.
    pub rest: Node,
}

#[derive(Clone)]
pub enum Origin {
    Repository { url: Text, chart: Text, version: Text },
    Git { url: Text, path: Text, version: Text },
    Local(RelPath),
}

/// The files that hold something, and what they come to with the inline values.
#[derive(Clone, Default)]
pub struct Values {
    pub files: Vec<RelPath>,
    pub merged: Node,
}

impl Application {
    pub fn read(generated: Generated, repository: &Repository<'_>, place: Span) -> Result<Self> {
        let Generated { application: mut rest, cascades } = generated;
        if let Some(what) = holes_in(&rest).iter().find_map(|hole| hole.obstacle()) {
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
        let namespace = rest.remove_path(&["spec", "destination", "namespace"]);
        rest.remove_path(&["metadata", "namespace"]);
        let references = || sources.iter().filter(|source| source.get("ref").is_some());
        let mut application = Self {
            name,
            namespace: namespace
                .as_ref()
                .and_then(Node::as_written)
                .filter(|name| !name.is_empty())
                .map(Text::from),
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
            application.add(source, &sources, repository, source.span.or(place))?;
        }
        match application.charts.is_empty() {
            true => Err(unconvertible("this installs no Helm chart, so it is no addon", place)),
            false => Ok(application),
        }
    }

    fn add(&mut self, source: &Node, all: &[Node], repository: &Repository<'_>, place: Span) -> Result<()> {
        let mut rest = source.clone();
        let [url, chart, path, version, reference] = ["repoURL", "chart", "path", "targetRevision", "ref"]
            .map(|key| {
                rest.remove_path(&[key])
                    .as_ref()
                    .and_then(Node::as_written)
                    .filter(|text| !text.is_empty())
                    .map(Text::from)
            });
        let refuse = |reason: &str| Err(unconvertible(reason, place));
        if rest.get("plugin").or(rest.get("kustomize")).is_some() {
            return refuse("a source that needs Kustomize or a plugin is not supported");
        }
        // A tag or commit of the same repository holds other files than the folder that is imported.
        let is_pinned = version.as_ref().is_some_and(|version| {
            !has_holes(version) && !is_floating(version, true) && !self.revisions.contains(version)
        });
        let origin = match (url, chart, path, version) {
            (_, None, None, _) if reference.is_some() => return Ok(()),
            (Some(url), Some(chart), _, Some(version)) => Origin::Repository { url, chart, version },
            (Some(url), None, Some(path), version) if repository.is_at(&url) && !is_pinned => {
                self.revisions.extend(version);
                let Some(folder) = repository.folder(&path) else {
                    return refuse("the folder that this source names is not in the repository");
                };
                if !repository.paths.contains(&folder.join("Chart.yaml")) {
                    return self.add_manifests(&folder, &rest, repository, place);
                }
                Origin::Local(folder)
            }
            (Some(url), None, Some(path), version) if rest.get("helm").is_some() => {
                Origin::Git { url, path, version: version.unwrap_or("HEAD".into()) }
            }
            (Some(_), None, Some(_), _) => {
                return refuse("nothing says that this folder of another repository is a Helm chart");
            }
            _ => return refuse("this source needs a `repoURL`, and a `chart` with its version or a `path`"),
        };
        let mut take = |key: &str| rest.remove_path(&["helm", key]).filter(|node| !node.is_null());
        let release = take("releaseName")
            .as_ref()
            .and_then(Node::as_written)
            .filter(|name| !name.is_empty())
            .map(Text::from);
        let needs_files = take("ignoreMissingValueFiles") != Some(true.into());
        // `valuesObject` replaces `values` whole, and loses its nulls on the way through an ApplicationSet.
        let inline = match (take("valuesObject"), take("values")) {
            (Some(object), _) => without_nulls(&object),
            (None, Some(text)) => parse_embedded(&text)?,
            (None, None) => Node::default(),
        };
        let (mut files, mut inside_chart) = (Vec::new(), Vec::new());
        for item in take("valueFiles").as_ref().and_then(Node::as_list).unwrap_or(&[]) {
            let (written, place) = (item.as_written().unwrap_or_default(), item.span.or(place));
            let (name, path) = match written.strip_prefix('$').and_then(|rest| rest.split_once('/')) {
                Some((name, path)) => (Some(name), path),
                None => (None, written),
            };
            let referred = all.iter().find(|other| name.is_some() && other.written_at(&["ref"]) == name);
            let own_folder = source.written_at(&["path"]).filter(|_| matches!(origin, Origin::Local(_)));
            let refuse = |reason: &str| Err(unconvertible(reason, place));
            let path = match (referred.and_then(|other| other.written_at(&["repoURL"])), own_folder) {
                _ if path.contains(['*', '?', '[', '$'])
                    || path.contains("://")
                    || name.is_some_and(|name| name.starts_with("ARGOCD_")) =>
                {
                    return refuse("a pattern, variable or URL among the values files is not supported");
                }
                (Some(url), _) if repository.is_at(url) => path.to_owned(),
                // A `$name` that is no source's `ref` is an unset variable, which leaves a path from the root.
                (None, Some(_)) if name.is_some() || path.starts_with('/') => path.to_owned(),
                (None, Some(folder)) => format!("{folder}/{path}"),
                (None, None) if name.is_none() && files.is_empty() => {
                    inside_chart.push(item.clone());
                    continue;
                }
                (None, None) if name.is_none() => {
                    return refuse("a values file inside the chart would win over the repository's");
                }
                _ => return refuse("these values are not in the repository that is imported"),
            };
            if RelPath::new(&path).parent().parts().any(|part| part.starts_with('.') && part != "..") {
                return refuse("values in a hidden folder are not read");
            }
            files.push(Spanned::new(path.into(), place));
        }
        if let Some(parameters) = take("fileParameters") {
            return Err(unconvertible("`fileParameters` is not supported", parameters.span.or(place)));
        }
        if !inside_chart.is_empty() {
            rest.set_path(&["helm", "valueFiles"], inside_chart);
            rest.set_path(&["helm", "ignoreMissingValueFiles"], !needs_files);
        }
        let mut rest = without_nulls(&rest);
        rest.make_map().entries.retain(|entry| entry.value != Node::default());
        self.charts.push(Chart {
            origin,
            release: release.unwrap_or(self.name.clone()),
            files,
            needs_files,
            inline,
            rest,
        });
        Ok(())
    }

    fn add_manifests(
        &mut self,
        folder: &RelPath,
        source: &Node,
        repository: &Repository<'_>,
        place: Span,
    ) -> Result<()> {
        let options = source.get("directory").map_or(&[][..], Node::entries);
        let is_recursive =
            options.iter().any(|option| option.key == "recurse" && option.value == true.into());
        let files: Vec<&RelPath> =
            repository.below(folder).filter(|path| is_recursive || path.parent() == *folder).collect();
        let is_special =
            |path: &&RelPath| path.name().starts_with("kustomization.") || path.name().ends_with(".jsonnet");
        if options.iter().any(|option| option.key != "recurse")
            || source.get("helm").is_some()
            || files.iter().any(is_special)
        {
            return Err(unconvertible("this folder is neither a Helm chart nor only plain manifests", place));
        }
        self.manifests.extend(
            files.into_iter().filter(|path| is_yaml(path) || path.name().ends_with(".json")).cloned(),
        );
        Ok(())
    }

    /// As the gitops-bridge chart names a folder of values: the version without its `v` and its last number.
    pub fn with_chart_minor(&self, traits: &Condition) -> Condition {
        let (Some(Origin::Repository { version, .. }) | Some(Origin::Git { version, .. })) =
            self.charts.first().map(|chart| &chart.origin)
        else {
            return traits.clone();
        };
        let version = version.strip_prefix('v').unwrap_or(version);
        let minor =
            version.rsplit_once('.').filter(|(_, patch)| patch.bytes().all(|byte| byte.is_ascii_digit()));
        traits.with(ClusterAttribute::ChartMinor, minor.map_or(version, |(minor, _)| minor))
    }

    /// For one cluster's Application: whether it can work at all.
    pub fn check(&self, traits: &Condition, repository: &Repository<'_>, place: Span) -> Result<()> {
        let releases = self.charts.iter().map(|chart| (Rule::Release, &chart.release));
        let namespace = self.namespace.iter().map(|name| (Rule::Namespace, name));
        for (rule, name) in releases.chain(namespace).chain([(Rule::Object("Application"), &self.name)]) {
            names::check(rule, &Spanned::new(name.clone(), place))
                .map_err(|invalid| unconvertible(&invalid.message, place))?;
        }
        for chart in &self.charts {
            if let Origin::Repository { url, chart: name, version } | Origin::Git { url, path: name, version } =
                &chart.origin
                && [url, name, version].iter().any(|text| text.contains("<no value>") || text.contains("{{"))
            {
                return Err(unconvertible(
                    "a chart's address or version reads something that is not set",
                    place,
                ));
            }
        }
        let mut needed = self.charts.iter().filter(|chart| chart.needs_files).flat_map(|chart| &chart.files);
        let missing = needed.find(|file| repository.file(file, traits).is_none());
        missing.map_or(Ok(()), |file| Err(unconvertible("this values file is missing", file.span)))
    }
}

impl Chart {
    pub fn values(&self, traits: &Condition, repository: &Repository<'_>) -> Result<Values> {
        let mut values = Values::default();
        for path in self.files.iter().filter_map(|pattern| repository.file(pattern, traits)) {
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
