//! This module builds the sources of an Application: its folder, its charts and its resources.

use super::{ApplicationBuilder, KIND};
use crate::diagnostic::{Code, Diagnostic, Report, Result};
use crate::fleet::{Engine, RelPath};
use crate::render::argocd::{patched_chart, resources};
use crate::render::marker::Installed;
use crate::render::{Tree, fields, kustomize};
use crate::resolve::{Addon, ChartSource, FolderSource, KustomizeFolder, Release};
use crate::yaml::{Map, Node, map};

impl ApplicationBuilder<'_> {
    /// Replaces the source of each chart with `patches`, which every engine patch has reached by now.
    pub(super) fn add_chart_patches(
        &self,
        object: &mut Node,
        addon: &Addon,
        installed: &Installed,
        tree: &mut Tree,
    ) -> Result<()> {
        let mut sources = sources_of(object).to_vec();
        for ((release, installed), source) in addon.releases.iter().zip(&installed.releases).zip(&mut sources)
        {
            if !release.patches.is_empty() {
                let path = patched_chart::write(tree, addon, release, source, installed)?;
                let options = patched_chart::options(release, source);
                *source = self.published_source(addon, &path)?;
                source.set_path(&["kustomize"], options);
            }
        }
        set_sources(object, sources, addon);
        Ok(())
    }

    pub(super) fn folder_source(
        &self,
        addon: &Addon,
        folder: &KustomizeFolder,
        tree: &mut Tree,
        report: &mut Report,
    ) -> Option<Node> {
        report.check(kustomize::reject_encrypted(folder, resources::NO_SOPS));
        let mut source = match &folder.source {
            FolderSource::Git { source, .. } => remote_source(source)?,
            FolderSource::Local(local) => {
                report.check(self.published_source(addon, &kustomize::copy(tree, addon, local)))?
            }
        };
        if *folder.overrides_namespace {
            source.set_path(&["kustomize", "namespace"], &addon.namespace.value);
        }
        let patches = fields::source_patches(&folder.source_patches, Engine::Argocd);
        fields::apply(&mut source, KIND, *self.target.version, &["spec", "source"], &patches, report);
        // Options that `"*"` gives every chart would have Argo CD take the folder for one.
        source.remove_path(&["helm"]);
        Some(source)
    }

    pub(super) fn chart_source(
        &self,
        addon: &Addon,
        release: &Release,
        tree: &mut Tree,
        report: &mut Report,
    ) -> Option<Node> {
        let mut source = match &release.source {
            ChartSource::Oci { version, digest: Some(_), .. } => {
                report.push(
                    Diagnostic::new(
                        Code::Unsupported,
                        "Argo CD's Helm source cannot pin a chart by its digest",
                    )
                    .at(version.span)
                    .help("remove the digest for this cluster: the chart lock notices if the tag moves"),
                );
                return None;
            }
            // The folder is replaced by one that holds the chart together with its kustomization.
            ChartSource::Local(_) if !release.patches.is_empty() => {
                report.check(self.published_source(addon, &RelPath::new(&addon.name)))?
            }
            ChartSource::Local(chart) => {
                report.check(self.published_source(addon, &tree.add_chart(addon, release, chart)))?
            }
            remote => remote_source(remote)?,
        };
        let mut helm = Map::default();
        helm.push("releaseName", Node::from(&release.name.value));
        // The values are a string, since `valuesObject` loses `null` on its way through an ApplicationSet.
        if release.values.as_map().is_none_or(|values| !values.entries.is_empty()) {
            helm.push("values", release.values.emitted().into());
        }
        source.make_map().push("helm", helm.into());
        let patches = fields::source_patches(&release.source_patches, Engine::Argocd);
        fields::apply(&mut source, KIND, *self.target.version, &["spec", "source"], &patches, report);
        report.check(reject_patched_values(&source));
        Some(source)
    }

    /// Returns a source that reads the folder at `path` from the repository that holds the output.
    pub(super) fn published_source(&self, addon: &Addon, path: &RelPath) -> Result<Node> {
        if self.is_cnoe {
            // idpbuilder makes a repository of the folder, and names it by the Application and the last part.
            let inner = path.below(&RelPath::new(&addon.name)).unwrap_or_default();
            return Ok(map! {
                "repoURL" => format!("cnoe://{}", addon.name),
                "path" => inner,
                "targetRevision" => "HEAD",
            });
        }
        let gitops = self.fleet.settings.gitops.as_ref().ok_or_else(|| {
            let message = format!(
                "Argo CD reads the resources, local folders and patched charts of `{}` from git, \
                 but stackgen.yaml has no `gitops`",
                addon.name
            );
            let help = "add `gitops: {git: {repositoryUrl: URL}}` to stackgen.yaml, \
                        with the repository that will hold the output";
            let span = addon.resources.first().map_or(addon.name.span, |resource| resource.name.span);
            Diagnostic::new(Code::MissingKey, message).at(span).help(help)
        })?;
        Ok(map! { "repoURL" => gitops.url()?, "path" => path.as_str(), "targetRevision" => gitops.branch() })
    }
}

/// Adds a Kustomize addon's `patches` to its source, which every engine patch has reached by now.
pub(super) fn add_folder_patches(object: &mut Node, addon: &Addon, folder: &KustomizeFolder) -> Result<()> {
    let mut sources = sources_of(object).to_vec();
    let Some(source) = sources.first_mut() else { return Ok(()) };
    kustomize::check_components(folder, source.list_at(&["kustomize", "components"]))?;
    kustomize::prepend(source, &["kustomize", "patches"], kustomize::for_engine(&folder.patches));
    set_sources(object, sources, addon);
    Ok(())
}

/// Returns the source of a chart or a folder, unless that is in the fleet.
fn remote_source(source: &ChartSource) -> Option<Node> {
    match source {
        // With `chart`, Argo CD takes a registry only without its `oci://`.
        ChartSource::Http { url, chart, version }
        | ChartSource::Oci { registry: url, chart, version, .. } => {
            Some(map! { "repoURL" => url, "chart" => chart, "targetRevision" => &version.value })
        }
        ChartSource::Git { url, path, reference } => {
            Some(map! { "repoURL" => url, "path" => path.to_string(), "targetRevision" => &reference.value })
        }
        ChartSource::Local(_) => None,
    }
}

/// Returns the sources that Argo CD reads. Beside a `sources` that lists any, it ignores `source`.
pub fn sources_of(object: &Node) -> &[Node] {
    let listed = object.list_at(&["spec", "sources"]);
    if listed.is_empty()
        && let Some(only) = object.get_path(&["spec", "source"]).filter(|only| !only.is_null())
    {
        return std::slice::from_ref(only);
    }
    listed
}

/// Writes the finished sources. Without stackgen's defaults a lone one is `spec.source`, as in most
/// Applications, since notifications and other tools read that field.
pub(super) fn set_sources(object: &mut Node, sources: Vec<Node>, addon: &Addon) {
    match sources.as_slice() {
        [] => {}
        // Argo CD resolves a `ref` only among `sources`.
        [only] if !addon.engine_defaults && only.get("ref").is_none() => {
            object.remove_path(&["spec", "sources"]);
            object.set_path(&["spec", "source"], only.clone());
        }
        _ => object.set_path(&["spec", "sources"], sources),
    }
}

/// Refuses Helm values that come from a patch. Those have a place in a file, unlike the rendered ones.
pub(super) fn reject_patched_values(source: &Node) -> Result<()> {
    for key in ["values", "valuesObject"] {
        if let Some(values) = source.get_path(&["helm", key])
            && values.span.is_written()
        {
            let message = format!("Argo CD would use `helm.{key}` in place of all the addon's values");
            return Err(Diagnostic::new(Code::InvalidPatch, message)
                .at(values.span)
                .help("move these to the addon's `values`"));
        }
    }
    Ok(())
}
