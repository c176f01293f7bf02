//! This module gets the charts that plans name: from the machine's store, or else from their repositories.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::charts::{self, Contents, Fetched, unusable};
use crate::diagnostic::{Code, Diagnostic, Result, Spanned};
use crate::fleet::RelPath;
use crate::fleet::chart::archive::{self, Budget, ChartFiles};
use crate::fleet::chart::lock::{LOCK_FILE, Lock, Locked};
use crate::fleet::kustomize::KustomizeTree;
use crate::objects::apply::{ChartTraits, Dependency, flattened, missing_dependencies};
use crate::objects::{ChartPlan, Digest, Fingerprint};
use crate::ops::downloads::{Downloads, Prefer};
use crate::ops::required_charts::RequiredChart;
use crate::resolve::{ChartSource, Content};
use crate::yaml::Text;

/// A `StoredChart` is a chart with the dependencies that it does not carry. It stays packed in memory.
pub struct StoredChart {
    pub locked: Locked,
    /// This covers the dependencies too.
    pub digest: Digest,
    pub traits: Arc<ChartTraits>,
    contents: Contents,
    dependencies: Vec<(Text, Contents)>,
}

impl StoredChart {
    /// Returns all files of the chart and its subcharts.
    pub fn files(&self) -> Result<ChartFiles> {
        let mut budget = Budget::default();
        let mut files = unpacked(&self.contents, &mut budget)?;
        for (name, contents) in &self.dependencies {
            add_subchart(&mut files, name, unpacked(contents, &mut budget)?);
        }
        Ok(files)
    }
}

fn unpacked(contents: &Contents, budget: &mut Budget) -> Result<ChartFiles> {
    match contents {
        Contents::Archive(bytes) => {
            flattened(archive::unpack(bytes, budget).map_err(unusable)?, true, budget)
        }
        Contents::Files(files) => flattened(files.clone(), false, budget),
    }
    .map_err(unusable)
}

fn add_subchart(files: &mut ChartFiles, name: &str, subchart: ChartFiles) {
    for (path, bytes) in subchart {
        files.insert(format!("charts/{name}/{path}"), bytes);
    }
}

/// A `ChartStore` gives out charts, and sends no request for one that the machine has under its locked digest.
pub struct ChartStore {
    pub downloads: Downloads,
    is_offline: bool,
}

impl ChartStore {
    pub fn new(options: charts::Options, is_offline: bool) -> Self {
        Self { downloads: Downloads::new(options), is_offline }
    }

    pub fn load(&self, plan: &ChartPlan) -> Result<StoredChart> {
        self.load_whole(plan).map_err(|problem| match problem.span() {
            Some(_) => problem,
            None => problem.at(plan.upstream.version().span),
        })
    }

    /// Returns a Kustomize folder in git, with the digest of its files.
    pub fn load_folder(&self, plan: &ChartPlan) -> Result<(KustomizeTree, Digest)> {
        let place = plan.upstream.version().span;
        let fetched = self.fetch(plan, Content::Kustomization).map_err(|problem| problem.at(place))?;
        Ok((fetched.tree(&plan.upstream)?, Fingerprint::of(&fetched.locked.digest)))
    }

    fn load_whole(&self, plan: &ChartPlan) -> Result<StoredChart> {
        let Fetched { locked, contents } = self.fetch(plan, Content::Chart)?;
        let mut budget = Budget::default();
        let mut files = unpacked(&contents, &mut budget)?;
        let mut fingerprint = Fingerprint::default();
        fingerprint.add(&locked.digest);
        let mut dependencies = Vec::new();
        // Both engines fetch what a chart declares and does not carry.
        for dependency in missing_dependencies(&files).map_err(unusable)? {
            let Some(fetched) = self.fetch_dependency(plan, &locked, &files, &dependency)? else { continue };
            fingerprint.add(&fetched.locked.digest);
            add_subchart(&mut files, &dependency.name, unpacked(&fetched.contents, &mut budget)?);
            dependencies.push((dependency.name, fetched.contents));
        }
        let traits = Arc::new(ChartTraits::of(&files));
        Ok(StoredChart { locked, digest: fingerprint.digest(), traits, contents, dependencies })
    }

    fn fetch(&self, plan: &ChartPlan, content: Content) -> Result<Fetched> {
        let key = plan.upstream.key();
        let required = RequiredChart {
            upstream: plan.upstream.clone(),
            mirror: plan.mirror.clone(),
            content,
            uses: BTreeSet::new(),
        };
        if let Some(locked) = &plan.locked
            && let Some(stored) = charts::stored(locked, required.is_in_git())
        {
            return Ok(stored);
        }
        if self.is_offline && !matches!(plan.upstream, ChartSource::Local(_)) {
            let (lack, remedy) = match plan.locked {
                Some(_) => ("this machine's store".to_owned(), "run this once without `--offline`"),
                None => {
                    (LOCK_FILE.to_owned(), "run `stackgen charts lock`, which also stores it on this machine")
                }
            };
            let noun = if content == Content::Chart { "chart" } else { "Kustomize folder" };
            let message =
                format!("the {noun} {key} is not in {lack}, and `--offline` forbids downloading it");
            return Err(Diagnostic::new(Code::ChartNotFound, message).help(remedy));
        }
        let lock = Lock::from_iter(plan.locked.clone().map(|locked| (key, locked)));
        self.downloads.fetch(&required, &lock, false, Prefer::Mirror)
    }

    /// Returns `None` for a dependency that no engine could fetch either. Helm then says that it is missing.
    fn fetch_dependency(
        &self,
        parent: &ChartPlan,
        locked: &Locked,
        files: &ChartFiles,
        dependency: &Dependency,
    ) -> Result<Option<Fetched>> {
        let folder = dependency.repository.strip_prefix("file://").map(RelPath::new);
        if let Some(folder) = folder.as_ref().filter(|folder| !folder.leaves_root()) {
            let inner = files.iter().filter_map(|(path, bytes)| {
                Some((RelPath::new(path).below(folder)?.to_owned(), bytes.clone()))
            });
            return Ok(Some(charts::of_files(&dependency.version, inner.collect())));
        }
        let Some(upstream) = source_of(dependency, folder, &parent.upstream, locked) else { return Ok(None) };
        if self.is_offline {
            let message = format!(
                "the chart {} does not carry its dependency `{}`, and `--offline` forbids downloading it",
                parent.upstream.key(),
                dependency.name
            );
            return Err(Diagnostic::new(Code::ChartNotFound, message)
                .help("run this without `--offline`, or run `helm dependency build` and commit the chart's `charts/`"));
        }
        self.fetch(&ChartPlan { upstream, mirror: None, locked: None }, Content::Chart).map(Some)
    }
}

/// Returns where a dependency lies. With `folder`, that is beside its parent, in the same commit.
fn source_of(
    dependency: &Dependency,
    folder: Option<RelPath>,
    parent: &ChartSource,
    locked: &Locked,
) -> Option<ChartSource> {
    let place = parent.version().span;
    let placed = |text: &str| Spanned::new(Text::from(text), place);
    if let Some(folder) = folder {
        let ChartSource::Git { url, path, .. } = parent else { return None };
        let path = Spanned::new(path.join(folder), place);
        return Some(ChartSource::Git { url: url.clone(), path, reference: placed(&locked.resolved) });
    }
    let chart = placed(&dependency.name);
    let version = placed(&dependency.version);
    match dependency.repository.split_once("://")? {
        ("oci", registry) => Some(ChartSource::Oci {
            registry: placed(registry.trim_end_matches('/')),
            chart,
            version,
            digest: None,
        }),
        _ => Some(ChartSource::Http { url: placed(&dependency.repository), chart, version }),
    }
}
