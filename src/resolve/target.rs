//! Where a cluster's output goes, and what applies it.

use super::connection::{self, ClusterConnection, IN_CLUSTER};
use super::expression::Scope;
use super::names::{self, Rule};
use super::symbolic::has_placeholder;
use super::{Addon, Cluster};
use crate::diagnostic::{Cause, Code, Diagnostic, Report, Result, Span, Spanned};
use crate::fleet::files::OUTPUT_FOLDER;
use crate::fleet::{ArgocdOptions, Engine, FluxOptions, LayerKind, Layout, OnRemove, Ordering, RelPath};
use crate::yaml::{Node, Text, inline};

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

    /// What a hub takes to be the cluster, where the fleet says so.
    pub fn connection(&self) -> Option<Text> {
        match self {
            Self::Argocd(target) => Some(target.connection.as_ref()?.address().into()),
            Self::Flux(target) => Some(inline(&target.remote.as_ref()?.kube_config).into()),
        }
    }
}

#[derive(Clone, Debug)]
pub struct ArgocdTarget {
    /// For a cluster that runs its own Argo CD, that cluster's name.
    pub hub: Text,
    pub destination: Destination,
    pub namespace: Text,
    pub ordering: Ordering,
    pub layout: Layout,
    pub connection: Option<ClusterConnection>,
    /// One for each addon, in their order.
    pub applications: Vec<ApplicationTarget>,
}

#[derive(Clone, Debug)]
pub struct ApplicationTarget {
    pub name: Spanned<Text>,
    pub project: Text,
}

#[derive(Clone, Debug)]
pub enum Destination {
    Name(Text),
    Server(Text),
}

#[derive(Clone, Debug)]
pub struct FluxTarget {
    pub system_namespace: Text,
    pub source_name: Text,
    pub decryption: Option<Node>,
    pub remote: Option<FluxRemote>,
    /// One for each addon, in their order.
    pub helm_release_namespaces: Vec<Text>,
}

impl FluxTarget {
    pub fn kustomization_namespace(&self) -> &Text {
        self.remote.as_ref().map_or(&self.system_namespace, |remote| &remote.namespace)
    }
}

/// A cluster that the Flux of a hub reconciles.
#[derive(Clone, Debug)]
pub struct FluxRemote {
    pub kube_config: Node,
    /// On the hub, for all of the cluster's objects: Flux looks for the kubeconfig beside them.
    pub namespace: Text,
}

fn text_or(
    scope: &Scope<'_>,
    written: Option<&Spanned<Text>>,
    default: &str,
    report: &mut Report,
) -> Option<Spanned<Text>> {
    let Some(written) = written else { return Some(Spanned::new(default.into(), Span::GENERATED)) };
    let empty = || {
        Diagnostic::new(Code::InvalidValue, "this setting is empty")
            .at(written.span)
            .help("give it a value, or remove it")
    };
    let text = Some(scope.text(written, report)?).filter(|text| !text.is_empty());
    report.check(text.ok_or_else(empty))
}

fn name_or(
    scope: &Scope<'_>,
    written: Option<&Spanned<Text>>,
    default: &str,
    rule: Rule,
    report: &mut Report,
) -> Option<Text> {
    let name = text_or(scope, written, default, report)?;
    report.check(names::check(rule, &name)).map(|()| name.value)
}

pub fn resolve(scope: &Scope<'_>, engine: Engine, addons: &[Addon], report: &mut Report) -> Option<Target> {
    match engine {
        Engine::Argocd => argocd(scope, addons, report).map(Target::Argocd),
        Engine::Flux => flux(scope, addons, report).map(Target::Flux),
    }
}

fn argocd(scope: &Scope<'_>, addons: &[Addon], report: &mut Report) -> Option<ArgocdTarget> {
    let cluster = scope.cluster;
    let option = |get: fn(&ArgocdOptions) -> &Option<Spanned<Text>>| {
        cluster.setting(|spec| get(spec.argocd.as_ref()?).as_ref())
    };
    let written_hub = text_or(scope, option(|options| &options.hub), "default", report)?;
    report.check(names::check(Rule::Object("hub"), &written_hub))?;
    let is_own_hub =
        written_hub.value == "self" || written_hub.span.is_written() && written_hub.value == cluster.name;
    let destination = match is_own_hub {
        true => IN_CLUSTER.into(),
        // A shared `destination` would send the addons of every Secret to one cluster.
        false if cluster.symbolic.is_some() => cluster.name.into(),
        false => text_or(scope, option(|options| &options.destination), cluster.name, report)?.value,
    };
    let connection = connection::for_argocd(scope, is_own_hub, report);
    if let Some(connection) = connection.as_ref().filter(|connection| {
        destination.contains("://") && connection.address() != destination.trim_end_matches('/')
    }) {
        report.push(
            Diagnostic::new(
                Code::ConflictingKeys,
                format!("`argocd.destination` is {destination}, and this is another server"),
            )
            .at(connection.server.span)
            .help("remove `argocd.destination`"),
        );
    }
    let layout = cluster.setting(|spec| spec.argocd.as_ref()?.layout).unwrap_or_default();
    let ordering = cluster.setting(|spec| spec.argocd.as_ref()?.ordering).unwrap_or_default();
    if *layout == Layout::PerAddon {
        report.extend(
            beyond_per_addon(cluster, &written_hub, ordering, addons)
                .map(|problem| problem.also(layout.span, "the layout is chosen here")),
        );
    }
    let (name, project) = (option(|options| &options.application_name), option(|options| &options.project));
    let applications = addons.iter().map(|addon| {
        let scope = scope.for_addon(addon);
        let mut name = text_or(&scope, name, &format!("{}-{}", cluster.name, addon.name), report)?;
        name.span = name.span.or(addon.name.span);
        Some(ApplicationTarget {
            name,
            project: name_or(&scope, project, "default", Rule::Object("project"), report)?,
        })
    });
    Some(ArgocdTarget {
        applications: applications.collect::<Option<_>>()?,
        hub: if is_own_hub { cluster.name.into() } else { written_hub.value },
        destination: if destination.contains("://") {
            Destination::Server(destination)
        } else {
            Destination::Name(destination)
        },
        namespace: name_or(scope, option(|options| &options.namespace), "argocd", Rule::Namespace, report)?,
        ordering: *ordering,
        layout: *layout,
        connection,
    })
}

fn beyond_per_addon(
    cluster: &Cluster<'_>,
    hub: &Spanned<Text>,
    ordering: Spanned<Ordering>,
    addons: &[Addon],
) -> impl Iterator<Item = Diagnostic> {
    let problem = |message: &str, span: Span, help: &str| {
        Diagnostic::new(Code::Layout, message).caused_by(Cause::BeyondLayout).at(span).help(help)
    };
    let strict = (*ordering == Ordering::Strict).then(|| {
        problem(
            "`ordering: strict` works within one ApplicationSet, and `perAddon` has one for each addon",
            ordering.span,
            "use `ordering: eventual`, or `layout: perCluster` for these clusters",
        )
    });
    let own_hub = (cluster.symbolic.is_some() && (hub.value == "self" || has_placeholder(hub))).then(|| {
        problem(
            "under `perAddon`, the hub cannot depend on a cluster that has no file",
            hub.span,
            "name the hub, as in `hub: mgmt`; the cluster of that name is the one that runs it",
        )
    });
    let deleting = addons.iter().filter(|addon| addon.on_remove == OnRemove::Delete).map(move |addon| {
        let message = "`onRemove: delete` is not allowed under `perAddon`, where a changed label could uninstall an addon unreviewed";
        problem(message, addon.on_remove_at, "use `onRemove: keep`, or set it only for clusters with `layout: perCluster`")
    });
    strict.into_iter().chain(own_hub).chain(deleting)
}

fn flux(scope: &Scope<'_>, addons: &[Addon], report: &mut Report) -> Option<FluxTarget> {
    let cluster = scope.cluster;
    let option = |get: fn(&FluxOptions) -> &Option<Spanned<Text>>| {
        cluster.setting(|spec| get(spec.flux.as_ref()?).as_ref())
    };
    let system =
        name_or(scope, option(|options| &options.system_namespace), "flux-system", Rule::Namespace, report)?;
    let written = option(|options| &options.helm_release_namespace);
    let options = cluster.layers.iter().filter_map(|layer| layer.spec.flux.as_ref());
    let decryption = options.fold(None, |inherited, options| options.decryption.over(inherited));
    let remote = match connection::for_flux(scope, report) {
        Some(kube_config) => Some(FluxRemote {
            kube_config,
            namespace: name_or(scope, written, &system, Rule::Namespace, report)?,
        }),
        None => None,
    };
    // Not when Flux is only previewed.
    if remote.is_none() && cluster.setting(|spec| spec.engine) == Some(Engine::Flux) {
        report.extend(connection::unread_by_flux(cluster));
    }
    let namespaces = addons
        .iter()
        .map(|addon| name_or(&scope.for_addon(addon), written, &system, Rule::Namespace, report));
    Some(FluxTarget {
        remote,
        helm_release_namespaces: namespaces.collect::<Option<_>>()?,
        source_name: name_or(
            scope,
            option(|options| &options.source_name),
            &system,
            Rule::Object("GitRepository"),
            report,
        )?,
        decryption: decryption.map(|patch| scope.evaluate(&patch.0, report)),
        system_namespace: system,
    })
}

/// The directory that stackgen owns for this cluster, with the place that sets it.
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
