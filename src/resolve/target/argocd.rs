//! This module resolves where a cluster's Applications go in Argo CD.

use super::application_set;
use super::settings::{name_or, text_or, version_or_default};
use crate::diagnostic::{Cause, Code, Diagnostic, Report, Span, Spanned};
use crate::fleet::{ArgocdOptions, Engine, EngineVersion, Layout, OnRemove, Ordering};
use crate::resolve::connection::{self, ClusterConnection, IN_CLUSTER};
use crate::resolve::expression::Scope;
use crate::resolve::names::{self, Rule};
use crate::resolve::symbolic::has_placeholder;
use crate::resolve::{Addon, Cluster};
use crate::yaml::{Node, Text};

/// An `ArgocdTarget` holds a cluster's final settings for Argo CD.
#[derive(Clone, Debug)]
pub struct ArgocdTarget {
    pub version: Spanned<EngineVersion>,
    /// For a cluster that runs its own Argo CD, this is that cluster's name.
    pub hub: Text,
    pub destination: Destination,
    pub namespace: Text,
    pub ordering: Ordering,
    pub layout: Layout,
    pub connection: Option<ClusterConnection>,
    /// These are the patches of `argocd.applicationSet`, in merge order.
    pub set_patches: Vec<Node>,
    /// There is one for each addon, in their order.
    pub applications: Vec<ApplicationTarget>,
}

/// An `ApplicationTarget` names one addon's Application and its project.
#[derive(Clone, Debug)]
pub struct ApplicationTarget {
    pub name: Spanned<Text>,
    pub project: Text,
}

/// A destination is how Argo CD knows a cluster: by its name there, or by its API server's URL.
#[derive(Clone, Debug)]
pub enum Destination {
    Name(Text),
    Server(Text),
}

/// An older Argo CD serves only the declared clusters of the per-addon layout.
pub const PER_ADDON_SINCE: EngineVersion = EngineVersion(3, 4);

/// Returns the value that the last of a cluster's layers gives one of the options.
fn option<'c>(
    cluster: &Cluster<'c>,
    get: fn(&ArgocdOptions) -> &Option<Spanned<Text>>,
) -> Option<&'c Spanned<Text>> {
    cluster.setting(|spec| get(spec.argocd.as_ref()?).as_ref())
}

pub fn resolve(scope: &Scope<'_>, addons: &[Addon], report: &mut Report) -> Option<ArgocdTarget> {
    let cluster = scope.cluster;
    let version = cluster.setting(|spec| spec.argocd.as_ref()?.version);
    let version = version_or_default(Engine::Argocd, version, report);
    let hub = text_or(scope, option(cluster, |options| &options.hub), "default", report)?;
    report.check(names::check(Rule::Object("hub"), &hub))?;
    let is_own_hub = hub.value == "self" || hub.span.is_written() && hub.value == cluster.name;

    let destination = destination(scope, is_own_hub, report)?;
    let connection = connection::for_argocd(scope, is_own_hub, report);
    if let (Destination::Server(server), Some(connection)) = (&destination, &connection)
        && connection.address() != server.trim_end_matches('/')
    {
        let message = format!("`argocd.destination` is {server}, and this is another server");
        report.push(
            Diagnostic::new(Code::ConflictingKeys, message)
                .at(connection.server.span)
                .help("remove `argocd.destination`"),
        );
    }

    let layout = cluster.setting(|spec| spec.argocd.as_ref()?.layout).unwrap_or_default();
    let ordering = cluster.setting(|spec| spec.argocd.as_ref()?.ordering).unwrap_or_default();
    if *layout == Layout::PerAddon {
        for problem in beyond_per_addon(cluster, version, &hub, ordering, addons) {
            report.push(problem.also(layout.span, "the layout is chosen here"));
        }
    }
    Some(ArgocdTarget {
        version,
        applications: addons.iter().map(|addon| application(scope, addon, report)).collect::<Option<_>>()?,
        hub: if is_own_hub { cluster.name.into() } else { hub.value },
        destination,
        namespace: name_or(
            scope,
            option(cluster, |options| &options.namespace),
            "argocd",
            Rule::Namespace,
            report,
        )?,
        ordering: *ordering,
        layout: *layout,
        connection,
        set_patches: application_set::patches(scope, report),
    })
}

fn destination(scope: &Scope<'_>, is_own_hub: bool, report: &mut Report) -> Option<Destination> {
    let cluster = scope.cluster;
    if is_own_hub {
        return Some(Destination::Server(IN_CLUSTER.into()));
    }
    // A shared `destination` would send the addons of every discovered cluster to one cluster.
    if cluster.symbolic.is_some() {
        return Some(Destination::Name(cluster.name.into()));
    }
    let written =
        text_or(scope, option(cluster, |options| &options.destination), cluster.name, report)?.value;
    Some(if written.contains("://") { Destination::Server(written) } else { Destination::Name(written) })
}

fn application(scope: &Scope<'_>, addon: &Addon, report: &mut Report) -> Option<ApplicationTarget> {
    let cluster = scope.cluster;
    let scope = scope.for_addon(addon);
    let default_name = [cluster.name, "-", &addon.name].concat();
    let mut name =
        text_or(&scope, option(cluster, |options| &options.application_name), &default_name, report)?;
    name.span = name.span.or(addon.name.span);
    let project = option(cluster, |options| &options.project);
    Some(ApplicationTarget {
        name,
        project: name_or(&scope, project, "default", Rule::Object("project"), report)?,
    })
}

/// Returns an error for each setting that the per-addon layout cannot express.
fn beyond_per_addon(
    cluster: &Cluster<'_>,
    version: Spanned<EngineVersion>,
    hub: &Spanned<Text>,
    ordering: Spanned<Ordering>,
    addons: &[Addon],
) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    let mut refuse = |message: &str, span: Span, help: &str| {
        problems
            .push(Diagnostic::new(Code::Layout, message).caused_by(Cause::BeyondLayout).at(span).help(help));
    };
    if *version < PER_ADDON_SINCE {
        refuse(
            &format!("`perAddon` needs Argo CD {PER_ADDON_SINCE}, not {version}"),
            version.span,
            "upgrade Argo CD and then `argocd.version`, or use `layout: perCluster`",
        );
    }
    if *ordering == Ordering::Strict {
        refuse(
            "`ordering: strict` works within one ApplicationSet, and `perAddon` has one for each addon",
            ordering.span,
            "use `ordering: eventual`, or `layout: perCluster` for these clusters",
        );
    }
    if cluster.symbolic.is_some() && (hub.value == "self" || has_placeholder(hub)) {
        refuse(
            "under `perAddon`, the hub cannot depend on a discovered cluster",
            hub.span,
            "name the hub, as in `hub: mgmt`; the cluster of that name is the one that runs it",
        );
    }
    for addon in addons.iter().filter(|addon| addon.on_remove == OnRemove::Delete) {
        refuse(
            "`onRemove: delete` is not allowed under `perAddon`, where a changed label could \
             uninstall an addon unreviewed",
            addon.on_remove_at,
            "use `onRemove: keep`, or set it only for clusters with `layout: perCluster`",
        );
    }
    problems
}
