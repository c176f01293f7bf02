//! This module reads one source of an Application. A source stays where it is, and only its values files move
//! into the fleet.

use super::checkout::{Checkouts, parse_values, referred, revision_of, synced_commit, usual_spelling};
use super::purpose::Purpose;
use super::tool::Tool;
use crate::fleet::RelPath;
use crate::import::dump::name_of;
use crate::import::model::{Chart, Location};
use crate::import::tree::merge;
use crate::yaml::{Node, Text};

const FILES: [&str; 2] = ["helm", "valueFiles"];

/// A `Refusal` says why a source cannot come over, and what would help.
pub struct Refusal {
    pub reason: String,
    pub help: Option<String>,
}

impl<T: Into<String>> From<T> for Refusal {
    fn from(reason: T) -> Self {
        Self { reason: reason.into(), help: None }
    }
}

/// A `SourceReader` reads one source of an Application.
pub struct SourceReader<'a> {
    pub source: &'a Node,
    pub application: &'a Node,
    pub checkouts: &'a Checkouts<'a>,
}

/// A `ReadSource` is a source as the fleet holds it, and as the fleet must render it.
pub struct ReadSource {
    /// What Helm does not read has neither a release name nor values.
    pub chart: Chart,
    pub tool: Tool,
    pub original: Node,
}

impl SourceReader<'_> {
    fn text(&self, key: &str) -> Option<&str> {
        self.source.written_at(&[key]).filter(|text| !text.is_empty())
    }

    /// Returns whether it only lends its files to the other sources.
    pub fn is_only_reference(&self) -> bool {
        self.text("ref").is_some() && self.text("chart").or(self.text("path")).is_none()
    }

    fn folder(&self) -> RelPath {
        RelPath::new(self.text("path").unwrap_or_default())
    }

    pub fn purpose(&self) -> Purpose {
        let Some(name) = self.text("chart").or(self.text("path")) else { return Purpose::default() };
        let is_recursive = self.source.get_path(&["directory", "recurse"]).is_some_and(Node::is_true);
        let mounted = self.checkouts.of(self.source, self.application);
        let of_folder = mounted.and_then(|mounted| mounted.purpose(&self.folder(), is_recursive));
        of_folder.unwrap_or_else(|| Purpose::of_chart(name))
    }

    /// Returns the tool that the source names, or else the one that Argo CD has chosen or would choose.
    fn tool(&self) -> Tool {
        let by_files = || self.checkouts.of(self.source, self.application)?.tool(&self.folder());
        Tool::named_by(self.source, self.application).or_else(by_files).unwrap_or(Tool::Other)
    }

    fn location(&self) -> Result<Location, Refusal> {
        let url = self.text("repoURL").ok_or("a source has no `repoURL`")?;
        let in_registry = url.strip_prefix("oci://").and_then(|_| url.rsplit_once('/'));
        match self.text("chart").map(|chart| (url, chart)).or(in_registry) {
            Some((url, chart)) => {
                let version = self.text("targetRevision").ok_or("a chart has no `targetRevision`")?;
                Ok(Location::Repository { url: url.into(), chart: chart.into(), version: version.into() })
            }
            None => Ok(Location::Git {
                url: usual_spelling(url).into(),
                path: Some(self.folder())
                    .filter(|path| !path.is_root())
                    .map_or(".".into(), |path| path.as_str().into()),
                revision: self.text("targetRevision").unwrap_or("HEAD").into(),
            }),
        }
    }

    pub fn read(&self) -> Result<ReadSource, Refusal> {
        let tool = self.tool();
        let mut chart = Chart::new(self.location()?, None, Node::default());
        let mut original = self.source.clone();
        if tool == Tool::Helm {
            let written = self.source.written_at(&["helm", "releaseName"]).filter(|name| !name.is_empty());
            let release = Text::from(written.unwrap_or(name_of(self.application)));
            original.set_path(&["helm", "releaseName"], &release);
            chart.release_name = Some(release);
            chart.values = self.take_values(&mut original)?;
            original.set_path(&["helm", "valuesObject"], chart.values.clone());
        }
        Ok(ReadSource { chart, tool, original })
    }

    /// Returns the values that move into the fleet, and takes their files out of `original`.
    ///
    /// Inline values win over every file, so only the last files can join them. The others stay in git.
    fn take_values(&self, original: &mut Node) -> Result<Node, Refusal> {
        let mut layers = vec![self.inline_values()?];
        let mut files: Vec<&str> = self.source.list_at(&FILES).iter().filter_map(Node::as_written).collect();
        while let Some(file) = files.last()
            && let Some(values) = self.values_file(file)?
        {
            layers.push(values);
            files.pop();
        }
        let parameters = self.source.list_at(&["helm", "fileParameters"]).iter();
        let staying = files.iter().copied().chain(parameters.filter_map(|each| each.written_at(&["path"])));
        if let Some((lender, path)) = staying.filter_map(|file| referred(file, self.application)).next_back()
        {
            return Err(self.unreachable(lender, &path));
        }
        original.remove_path(&["helm", "values"]);
        if files.is_empty() {
            original.remove_path(&FILES);
            original.remove_path(&["helm", "ignoreMissingValueFiles"]);
        } else {
            original.set_path(&FILES, Node::from_iter(files));
        }
        let mut values = Node::default();
        for layer in layers.iter().rev() {
            merge(&mut values, layer);
        }
        Ok(values)
    }

    /// `valuesObject` replaces `values` whole.
    fn inline_values(&self) -> Result<Node, Refusal> {
        match self.source.get_path(&["helm", "valuesObject"]).filter(|values| !values.is_null()) {
            Some(values) if values.as_map().is_some() => Ok(values.clone()),
            Some(_) => Err("`helm.valuesObject` is not a map of values".into()),
            None => parse_values(self.source.written_at(&["helm", "values"]).unwrap_or_default())
                .map_err(|problem| format!("`helm.values` {problem}").into()),
        }
    }

    /// Returns the values of one file, or `None` if that cannot move.
    fn values_file(&self, file: &str) -> Result<Option<Node>, Refusal> {
        let from_own = if file.starts_with('/') { RelPath::new(file) } else { self.folder().join(file) };
        let (holder, path) = referred(file, self.application).unwrap_or((self.source, from_own));
        // A chart's defaults belong with the chart.
        let is_default = holder == self.source && path == self.folder().join("values.yaml");
        let is_one_file = !path.as_str().contains(['*', '?', '[', '$']) && !file.contains("://");
        let mounted = self.checkouts.of(holder, self.application);
        let Some(mounted) = mounted.filter(|_| is_one_file && !is_default && !path.leaves_root()) else {
            return Ok(None);
        };
        let may_be_missing =
            self.source.get_path(&["helm", "ignoreMissingValueFiles"]).is_some_and(Node::is_true);
        match mounted.values(&path, synced_commit(holder, self.application))? {
            Some(values) => Ok(Some(values)),
            None if may_be_missing => Ok(Some(Node::default())),
            // Argo CD fails on it too, and a fleet that names the same file changes nothing.
            None if holder == self.source => Ok(None),
            None => Err(format!("its values file {path} is missing").into()),
        }
    }

    fn unreachable(&self, lender: &Node, path: &RelPath) -> Refusal {
        if self.checkouts.of(lender, self.application).is_some() {
            return format!(
                "{path} is a pattern, a file parameter, or comes before a file that is not in git"
            )
            .into();
        }
        let reason =
            format!("its values are in a git repository at {}, which no checkout holds", revision_of(lender));
        Refusal {
            reason,
            help: Some("check that revision out, and name the folder with --repository".to_owned()),
        }
    }
}
