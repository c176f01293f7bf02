//! This module turns files into typed layers. A layer is read when it is first needed, and only once.

mod addon;
mod api_version;
mod argocd;
pub mod builtin;
mod catalog;
pub mod chart;
mod checks;
pub mod connection;
mod constraint;
mod data;
mod drift;
mod eks_anywhere;
mod engine;
pub mod files;
mod flux;
pub mod forced;
mod frozen;
mod git_url;
mod gitops;
pub mod helm_ignore;
pub mod history;
mod ignored;
#[cfg(test)]
pub mod in_memory;
mod kubernetes;
pub mod kustomize;
mod layer;
mod loaded;
mod local_chart;
mod lossy;
mod manifest;
mod memo;
mod merged_values;
mod patch;
mod path;
mod read;
mod record;
mod referenced;
pub mod revision;
pub mod rules;
pub mod schema;
mod served_api;
mod settings;
mod value_edits;
pub mod walk;
mod wave;
mod when;

use std::sync::{Arc, OnceLock};

pub use addon::{AddonEntry, AddonSpec, OnRemove, Phase, ResourceSpec, addon_name, named_twice};
pub use api_version::API_VERSION;
pub use argocd::{ArgocdOptions, Layout, Ordering};
use catalog::Catalog;
pub use catalog::{cluster_of_file, is_root_of_layers, may_hold_layers};
use chart::delete_hooks::HookIndex;
pub use checks::{Acceptance, Checks, HazardCode};
pub use constraint::{Constraint, exact_version, split_digest};
pub use data::{EnginePatch, find_sops_data, is_sops_document, with_text_fields_as_written};
pub use drift::DriftRule;
pub use engine::{Engine, EngineVersion};
pub use files::Files;
pub use flux::{AddonFluxOptions, FluxOptions, OciSource, RepositoryAccess, SourceKind};
pub use frozen::Overrides;
pub use git_url::GitUrl;
pub use gitops::{
    Gitops, Host, Hosted, KeyAlgorithm, Provider, Transport, is_branch_name, reject_credentials,
    reject_git_credentials,
};
use history::Log;
pub use ignored::is_yaml_extension;
pub use kubernetes::{KubernetesVersion, Minor, StackId};
pub use layer::{Layer, LayerKind, LayerSpec};
pub use loaded::Lookup;
pub use local_chart::LocalChart;
pub use memo::Memo;
pub use patch::PatchSpec;
pub use path::RelPath;
pub use read::{Clearable, Named, flag};
pub use record::Record;
use referenced::Cache;
pub use referenced::ManifestFile;
pub use settings::Settings;
pub use value_edits::{PathStep, ValueFile};
pub use when::{ANY_VALUE, When};

use crate::diagnostic::{Code, Diagnostic, Report, Result};
use crate::parallel;
use crate::yaml::{self, Node};

/// A `Fleet` gives the settings and layers of one set of files, and the files that they name.
pub struct Fleet<'a> {
    pub files: &'a dyn Files,
    pub settings: Settings,
    pub settings_layer: Layer,
    pub delete_hooks: HookIndex,
    pub merged_values: merged_values::MergedValues,
    /// The clusters on a revision with frozen overrides are taken to run the editable stack and overrides.
    pub is_foreseen: bool,
    catalog: Catalog,
    log: OnceLock<Result<Log>>,
    values_files: Cache<Option<Node>>,
    text_files: Cache<Option<Arc<str>>>,
    manifest_files: Cache<Option<Arc<ManifestFile>>>,
    manifest_lists: Cache<Arc<[RelPath]>>,
    local_charts: Cache<Arc<LocalChart>>,
    kustomizations: Memo<RelPath, Result<Arc<kustomize::LocalKustomization>>>,
}

impl<'a> Fleet<'a> {
    /// Reads the settings and lists the layers.
    pub fn open(files: &'a dyn Files, report: &mut Report) -> Option<Self> {
        let mut settings = Settings::load(&report.check(read_settings(files))?, report)?;
        let catalog = report.check(Catalog::scan(files))?;
        let is_cluster = |name: &str| catalog.get(files, LayerKind::Cluster, name).is_some();
        eks_anywhere::apply(&mut settings, files, &is_cluster, report)?;
        if let Some(gitops) = &settings.gitops {
            gitops.check(report);
        }
        Some(Self {
            files,
            settings_layer: settings.as_layer(),
            settings,
            delete_hooks: HookIndex::default(),
            is_foreseen: false,
            catalog,
            log: OnceLock::new(),
            merged_values: merged_values::MergedValues::default(),
            values_files: Cache::default(),
            text_files: Cache::default(),
            manifest_files: Cache::default(),
            manifest_lists: Cache::default(),
            local_charts: Cache::default(),
            kustomizations: Memo::default(),
        })
    }

    /// Adds the layer's own problems to `report`, each time it is asked for.
    pub fn layer(&self, kind: LayerKind, name: &str, report: &mut Report) -> Lookup<'_> {
        self.catalog.get(self.files, kind, name).map_or(Lookup::Absent, |loaded| loaded.look_up(report))
    }

    pub fn has_layer(&self, kind: LayerKind, name: &str) -> bool {
        self.catalog.get(self.files, kind, name).is_some()
    }

    /// Reads the layers of these kinds on all cores. Left to the clusters, all threads would wait while one
    /// parses each in turn.
    pub fn read_ahead(&self, kinds: &[LayerKind]) {
        let layers = kinds.iter().flat_map(|kind| self.candidates(*kind).map(|name| (*kind, name)));
        parallel::map(layers, |(kind, name)| self.has_layer(kind, name));
    }

    /// Returns the file stems in this kind's folder, in order. Some may turn out to be manifests, not layers.
    pub fn candidates(&self, kind: LayerKind) -> impl Iterator<Item = &str> {
        self.catalog.candidates(kind)
    }

    /// Returns the files that could be this layer, without reading them.
    pub fn paths_of(&self, kind: LayerKind, name: &str) -> &[RelPath] {
        self.catalog.paths(kind, name)
    }

    /// Leaves these clusters out of every list of the fleet's clusters. Asking for one by name still finds it.
    pub fn pass_over<'n>(&mut self, clusters: impl IntoIterator<Item = &'n str>) {
        self.catalog.pass_over(clusters);
    }

    /// Returns every usable layer of a kind, without reporting its problems.
    pub fn layers(&self, kind: LayerKind) -> impl Iterator<Item = &Layer> {
        self.candidates(kind).filter_map(move |name| self.catalog.get(self.files, kind, name)?.layer.as_ref())
    }

    /// Returns in order the environments that have a file, and those that only `promotion` names.
    pub fn environment_names(&self) -> Vec<&str> {
        let listed = self.settings.promotion.iter().map(|stage| stage.environment.as_str());
        let mut names: Vec<&str> = self.candidates(LayerKind::Environment).chain(listed).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Returns the promotion log, which is read when it is first needed.
    pub fn log(&self) -> Result<&Log> {
        self.log.get_or_init(|| Log::read(self.files)).as_ref().map_err(Clone::clone)
    }

    pub fn warn_of_ignored_files(&self, report: &mut Report) {
        ignored::warn(self.files, &self.catalog.ignored, &self.catalog.unread, report);
    }

    /// Returns the folder of the published repository in which output paths start.
    pub fn published_folder(&self) -> RelPath {
        self.settings.gitops.as_ref().and_then(Gitops::folder).unwrap_or_else(|| self.files.prefix().clone())
    }
}

fn read_settings(files: &dyn Files) -> Result<Node> {
    let mut found = Vec::new();
    for name in files::SETTINGS_FILES {
        if let Some(bytes) = files.read(&RelPath::new(name))? {
            found.push((name, bytes));
        }
    }
    match (found.pop(), found.pop()) {
        (Some((name, bytes)), None) => yaml::parse(&files.decode(&RelPath::new(name), &bytes)?),
        (Some((name, _)), Some((other, _))) => {
            Err(Diagnostic::new(Code::DuplicateKey, format!("both {other} and {name} exist"))
                .in_file(name)
                .help("keep one of the two"))
        }
        (None, _) => Err(Diagnostic::new(Code::NoFleet, "there is no stackgen.yaml")
            .help("run `stackgen init`, or name a fleet's folder with `-C DIR`")),
    }
}
