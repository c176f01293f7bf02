//! This module resolves where a cluster's output goes, and what applies it.

mod application_set;
mod argocd;
mod flux;
mod settings;

pub use argocd::{ApplicationTarget, ArgocdTarget, Destination, PER_ADDON_SINCE};
pub use flux::FluxTarget;
use settings::text_or;

use super::expression::Scope;
use super::{Addon, Cluster};
use crate::diagnostic::{Code, Diagnostic, Report, Result, Spanned};
use crate::fleet::files::OUTPUT_FOLDER;
use crate::fleet::{Engine, EngineVersion, LayerKind, RelPath};
use crate::yaml::{Text, inline};

/// A target is a cluster's engine, with its final settings.
#[derive(Clone, Debug)]
pub enum Target {
    Argocd(ArgocdTarget),
    Flux(FluxTarget),
}

impl Target {
    pub fn engine(&self) -> Engine {
        match self {
            Self::Argocd(_) => Engine::Argocd,
            Self::Flux(_) => Engine::Flux,
        }
    }

    pub fn version(&self) -> Spanned<EngineVersion> {
        match self {
            Self::Argocd(target) => target.version,
            Self::Flux(target) => target.version,
        }
    }

    /// Returns what a hub takes to be the cluster, where the fleet says so.
    pub fn connection(&self) -> Option<Text> {
        match self {
            Self::Argocd(target) => Some(target.connection.as_ref()?.address().into()),
            Self::Flux(target) => Some(inline(&target.remote.as_ref()?.kube_config).into()),
        }
    }
}

pub fn resolve(scope: &Scope<'_>, engine: Engine, addons: &[Addon], report: &mut Report) -> Option<Target> {
    match engine {
        Engine::Argocd => argocd::resolve(scope, addons, report).map(Target::Argocd),
        Engine::Flux => flux::resolve(scope, addons, report).map(Target::Flux),
    }
}

/// Returns the directory that stackgen owns for this cluster, with the place that sets it.
pub fn directory(scope: &Scope<'_>, report: &mut Report) -> Option<Spanned<RelPath>> {
    let cluster: &Cluster<'_> = scope.cluster;
    if cluster.symbolic.is_some() {
        return Some(Spanned::default());
    }
    let written = cluster.setting(|spec| spec.cluster_config_path.as_ref());
    let path = text_or(scope, written, &format!("rendered/{}", cluster.name), report)?;
    report
        .check(checked_directory(&path))
        .map(|directory| Spanned::new(directory, path.span.or(cluster.own.spec.written.span)))
}

fn checked_directory(path: &Spanned<Text>) -> Result<RelPath> {
    let is_usable = |folder: &RelPath| {
        !folder.leaves_root()
            && !folder.enters_git()
            && folder.below(&RelPath::new(LayerKind::Revision.folder())).is_none()
    };
    let folder = RelPath::portable(path).filter(is_usable).ok_or_else(|| {
        Diagnostic::new(Code::PathEscape, format!("`{path}` is not a folder of the fleet that can hold output"))
            .at(path.span)
            .help("write `clusterConfigPath` from the folder of stackgen.yaml, with forward slashes and without `..`")
    })?;
    if path.contains("{{") {
        return Err(Diagnostic::new(
            Code::Expression,
            format!("the path `{path}` holds a template that is not evaluated"),
        )
        .at(path.span)
        .help("write an expression with its `$`: ${{ cluster.name }}"));
    }
    Ok(folder.join(OUTPUT_FOLDER))
}
