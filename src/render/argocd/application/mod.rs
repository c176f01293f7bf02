//! This module builds the Argo CD Application that installs one addon.

mod sources;

pub use sources::sources_of;
use sources::{add_folder_patches, reject_patched_values, set_sources};

use super::{resources, source_type};
use crate::diagnostic::{Code, Diagnostic, Report, Result, Spanned};
use crate::fleet::{DriftRule, EngineVersion, Fleet, OnRemove};
use crate::render::marker::{Installed, InstalledRelease};
use crate::render::{Tree, fields, kustomize};
use crate::resolve::{Addon, ApplicationTarget, ArgocdTarget, Destination, Resolved, names};
use crate::yaml::{Node, Text, map};

const KIND: &str = "Application";
pub const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";
/// This limit stays below etcd's 1.5 MiB, with room for the status of the addon's objects.
const MAX_APPLICATION_BYTES: usize = 1200 << 10;
/// Argo CD keeps a copy of the values in the spec, one in the sync status and two in the last operation.
/// Each history entry adds another.
const COPIES_OUTSIDE_HISTORY: usize = 4;
const DEFAULT_HISTORY: usize = 10;

/// An `Application` is one addon's Argo CD Application, with every patch applied.
pub struct Application<'a> {
    pub addon: &'a Addon,
    pub name: Spanned<Text>,
    /// The object has only `metadata` and `spec`.
    pub object: Node,
    /// This is the same object while each chart with `patches` is still a Helm source.
    pub with_helm_sources: Node,
    pub values_bytes: usize,
    pub installed: Installed,
}

/// An `ApplicationBuilder` builds the Applications of one cluster.
pub struct ApplicationBuilder<'a> {
    pub fleet: &'a Fleet<'a>,
    pub resolved: &'a Resolved<'a>,
    pub target: &'a ArgocdTarget,
    /// This is true if the output is a package for idpbuilder, which is not published to git.
    pub is_cnoe: bool,
}

thread_local! {
    static SYNC_POLICY: Node = map! {
        "automated" => map! { "prune" => true, "selfHeal" => true },
        // There is a limit, since endless retries keep applying a broken commit after its fix has landed.
        "retry" => map! {
            "limit" => 10,
            "backoff" => map! { "duration" => "5s", "factor" => 2, "maxDuration" => "5m" },
        },
        // Large CRDs do not fit client-side apply.
        "syncOptions" => Node::from_iter(["CreateNamespace=true", "ServerSideApply=true"]),
    };
}

impl<'a> ApplicationBuilder<'a> {
    /// Returns the part of `spec` with which every Application starts.
    pub fn common_spec(&self) -> Node {
        let (key, cluster) = self.destination();
        map! { "destination" => map! { key => cluster }, "syncPolicy" => SYNC_POLICY.with(Node::clone) }
    }

    /// Returns the field of `destination` that names the cluster, with its value.
    fn destination(&self) -> (&'static str, &Text) {
        match &self.target.destination {
            Destination::Name(name) => ("name", name),
            Destination::Server(server) => ("server", server),
        }
    }

    /// Builds an addon's Application. Returns `None` after an error, and for an addon with nothing to
    /// install, since an Application needs a source.
    pub fn build(
        &self,
        addon: &'a Addon,
        settings: &ApplicationTarget,
        tree: &mut Tree,
        report: &mut Report,
    ) -> Option<Application<'a>> {
        let mut sources = Vec::new();
        if let Some(folder) = addon.folder() {
            sources.push(self.folder_source(addon, folder, tree, report)?);
        }
        for release in &addon.releases {
            sources.push(self.chart_source(addon, release, tree, report)?);
        }
        if let Some(folder) = resources::render(self.resolved, addon, tree, report) {
            sources.push(report.check(self.published_source(addon, &folder))?);
        }
        if sources.is_empty() {
            return None;
        }
        let mut object = map! {
            "metadata" => map! { "name" => &settings.name.value },
            "spec" => self.spec(addon, settings, sources),
        };
        if addon.on_remove == OnRemove::Delete {
            object.set_path(&["metadata", "finalizers"], Node::from_iter([FINALIZER]));
        }
        apply_patches(&mut object, addon, *self.target.version, report);
        check_patched_names(&object, report);
        let name = match object.get_path(&["metadata", "name"]) {
            Some(name) => {
                Spanned::new(name.as_written().unwrap_or_default().into(), name.span.or(settings.name.span))
            }
            None => settings.name.clone(),
        };
        // A cluster's own bad name is reported once, not in each name that is made of it.
        names::check_cluster_name(self.resolved.cluster.own).ok()?;
        report.check(names::check(names::Rule::Object(KIND), &name))?;
        let installed = installed(addon, &name, &object);
        let is_patched = !addon.application_patches.is_empty()
            || sources_of(&object).iter().any(source_type::may_be_mixed);
        if is_patched || !addon.engine_defaults {
            let sources = source_type::settled(sources_of(&object), addon, report);
            set_sources(&mut object, sources, addon);
        }
        if let Some(folder) = addon.folder() {
            report.check(add_folder_patches(&mut object, addon, folder));
        }
        let with_helm_sources = object.clone();
        if addon.releases.iter().any(|release| !release.patches.is_empty()) {
            report.check(self.add_chart_patches(&mut object, addon, &installed, tree))?;
        }
        let values_bytes = sources_of(&object).iter().map(inline_bytes).sum();
        report.check(fit_history(&mut object, addon, values_bytes));
        Some(Application { addon, installed, name, object, with_helm_sources, values_bytes })
    }

    fn spec(&self, addon: &Addon, settings: &ApplicationTarget, sources: Vec<Node>) -> Node {
        let (key, cluster) = self.destination();
        let mut spec = map! {
            "destination" => map! { key => cluster, "namespace" => &addon.namespace.value },
            "syncPolicy" => SYNC_POLICY.with(Node::clone),
            "project" => &settings.project,
            "sources" => sources,
        };
        if !addon.engine_defaults {
            spec.remove_path(&["syncPolicy"]);
            if addon.create_namespace {
                spec.set_path(&["syncPolicy", "syncOptions"], Node::from_iter(["CreateNamespace=true"]));
            }
        } else if !addon.create_namespace || !addon.drift_rules.is_empty() {
            let mut options = Vec::new();
            if addon.create_namespace {
                options.push("CreateNamespace=true");
            }
            options.push("ServerSideApply=true");
            if !addon.drift_rules.is_empty() {
                options.push("RespectIgnoreDifferences=true");
            }
            spec.set_path(&["syncPolicy", "syncOptions"], Node::from_iter(options));
        }
        if !addon.drift_rules.is_empty() {
            spec.set_path(
                &["ignoreDifferences"],
                addon.drift_rules.iter().map(DriftRule::to_node).collect::<Node>(),
            );
        }
        // All addons in a namespace give it the same metadata, or each sync would undo another's.
        if addon.create_namespace
            && let Some(metadata) = self.resolved.namespace_metadata.get(&addon.namespace.value)
            && !resources::defines_namespace(self.resolved, &addon.namespace)
        {
            spec.set_path(&["syncPolicy", "managedNamespaceMetadata"], metadata.clone());
        }
        spec
    }
}

/// Returns the size of the values and patches that a source carries.
fn inline_bytes(source: &Node) -> usize {
    let patches = source.list_at(&["kustomize", "patches"]).iter().map(|patch| patch.written_at(&["patch"]));
    patches.chain([source.written_at(&["helm", "values"])]).flatten().map(str::len).sum()
}

/// Checks the release names and the namespace again where a patch has replaced them.
fn check_patched_names(object: &Node, report: &mut Report) {
    let mut check = |rule, name: Option<&Node>| {
        if let Some(name) = name
            && name.span.is_written()
        {
            let name = Spanned::new(name.as_written().unwrap_or_default().into(), name.span);
            report.check(names::check(rule, &name));
        }
    };
    for source in sources_of(object) {
        check(names::Rule::Release, source.get_path(&["helm", "releaseName"]));
    }
    check(names::Rule::Namespace, object.get_path(&["spec", "destination", "namespace"]));
}

fn apply_patches(object: &mut Node, addon: &Addon, version: EngineVersion, report: &mut Report) {
    for written in &addon.application_patches {
        let mut patch = written.clone();
        // Beside `sources`, Argo CD ignores `source`. Whoever writes it means the addon's own chart.
        if let Some(source_patch) = patch.remove_path(&["spec", "source"]) {
            let mut sources = sources_of(object).to_vec();
            if let Some(first) = sources.first_mut() {
                fields::apply(first, KIND, version, &["spec", "source"], &[source_patch], report);
                report.check(reject_patched_values(first));
                if addon.folder().is_some() {
                    first.remove_path(&["helm"]);
                }
            }
            object.set_path(&["spec", "sources"], sources);
        }
        // A destination has a server or a name, so setting one removes the other.
        for (patched_key, other) in [("server", "name"), ("name", "server")] {
            if patch.written_at(&["spec", "destination", patched_key]).is_some() {
                object.remove_path(&["spec", "destination", other]);
            }
        }
        fields::apply(object, KIND, version, &[], &[patch], report);
    }
}

/// Keeps fewer history entries where ten copies of the values would not fit in etcd.
fn fit_history(object: &mut Node, addon: &Addon, values_bytes: usize) -> Result<()> {
    const LIMIT: [&str; 2] = ["spec", "revisionHistoryLimit"];
    let wanted: Option<usize> = object.written_at(&LIMIT).and_then(|limit| limit.parse().ok());
    let fitting = (MAX_APPLICATION_BYTES / values_bytes.max(1)).checked_sub(COPIES_OUTSIDE_HISTORY);
    match (fitting, wanted) {
        (Some(fitting), None) if fitting < DEFAULT_HISTORY => object.set_path(&LIMIT, fitting as i64),
        (Some(fitting), _) if fitting >= wanted.unwrap_or(0) => {}
        _ => {
            let message = format!(
                "`{}` has {} KiB of values, and its Application would outgrow etcd's limit",
                addon.name,
                values_bytes >> 10
            );
            let help = "Argo CD keeps several copies of them: move large data into `resources` or \
                 a local chart, or lower `revisionHistoryLimit`";
            return Err(Diagnostic::new(Code::Oversized, message).at(addon.name.span).help(help));
        }
    }
    Ok(())
}

/// Returns the marker's record of an addon. It is read from the finished Application, since a patch can
/// change any of it.
fn installed(addon: &Addon, name: &Text, object: &Node) -> Installed {
    let destination = |key: &str| object.written_at(&["spec", "destination", key]).map(Text::from);
    let namespace = destination("namespace").unwrap_or_default();
    let releases = addon.releases.iter().zip(sources_of(object)).map(|(release, source)| InstalledRelease {
        extra: release.extra.clone(),
        name: source.written_at(&["helm", "releaseName"]).unwrap_or(name).into(),
        namespace: source.written_at(&["helm", "namespace"]).unwrap_or(&namespace).into(),
        flux: None,
    });
    let finalizers = object.get_path(&["metadata", "finalizers"]).and_then(Node::as_list).unwrap_or(&[]);
    let cascades =
        finalizers.iter().filter_map(Node::as_written).any(|finalizer| finalizer.starts_with(FINALIZER));
    let installed = Installed::new(addon, releases.collect());
    let options = || sources_of(object).first().and_then(|source| source.get("kustomize"));
    Installed {
        kustomize: addon.folder().map(|_| kustomize::installed(options(), "namespace").into()),
        on_remove: if cascades { OnRemove::Delete } else { addon.on_remove },
        namespace,
        application: Some(name.clone()),
        destination: destination("name").or_else(|| destination("server")),
        ..installed
    }
}
