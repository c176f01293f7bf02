//! This module resolves where a cluster's Flux objects go.

use super::settings::{name_or, version_or_default};
use crate::diagnostic::{Report, Spanned};
use crate::fleet::{Engine, EngineVersion, FluxOptions, OciSource};
use crate::resolve::expression::Scope;
use crate::resolve::names::Rule;
use crate::resolve::{Addon, connection};
use crate::yaml::{Node, Text};

/// A `FluxTarget` holds a cluster's final settings for Flux.
#[derive(Clone, Debug)]
pub struct FluxTarget {
    pub version: Spanned<EngineVersion>,
    pub system_namespace: Text,
    pub source_name: Text,
    pub oci_source: OciSource,
    pub service_account: Option<Text>,
    pub decryption: Option<Node>,
    pub remote: Option<FluxRemote>,
    /// There is one for each addon, in their order.
    pub helm_release_namespaces: Vec<Text>,
}

impl FluxTarget {
    pub fn kustomization_namespace(&self) -> &Text {
        self.remote.as_ref().map_or(&self.system_namespace, |remote| &remote.namespace)
    }
}

/// A `FluxRemote` describes a cluster that the Flux of a hub reconciles.
#[derive(Clone, Debug)]
pub struct FluxRemote {
    pub kube_config: Node,
    /// This namespace of the hub holds all of the cluster's objects, since Flux looks for the kubeconfig beside them.
    pub namespace: Text,
}

pub fn resolve(scope: &Scope<'_>, addons: &[Addon], report: &mut Report) -> Option<FluxTarget> {
    let cluster = scope.cluster;
    let option = |get: fn(&FluxOptions) -> &Option<Spanned<Text>>| {
        cluster.setting(|spec| get(spec.flux.as_ref()?).as_ref())
    };
    let version =
        version_or_default(Engine::Flux, cluster.setting(|spec| spec.flux.as_ref()?.version), report);
    let system =
        name_or(scope, option(|options| &options.system_namespace), "flux-system", Rule::Namespace, report)?;
    let release_namespace = option(|options| &options.helm_release_namespace);

    let remote = match connection::for_flux(scope, report) {
        Some(kube_config) => Some(FluxRemote {
            kube_config,
            namespace: name_or(scope, release_namespace, &system, Rule::Namespace, report)?,
        }),
        None => None,
    };
    // A cluster that is only previewed under Flux may have Argo CD's `connection`.
    if remote.is_none() && cluster.setting(|spec| spec.engine) == Some(Engine::Flux) {
        report.extend(connection::unread_by_flux(cluster));
    }

    let mut helm_release_namespaces = Vec::new();
    for addon in addons {
        helm_release_namespaces.push(name_or(
            &scope.for_addon(addon),
            release_namespace,
            &system,
            Rule::Namespace,
            report,
        )?);
    }
    let service_account = match option(|options| &options.service_account_name) {
        Some(name) => Some(name_or(scope, Some(name), "", Rule::Object("ServiceAccount"), report)?),
        None => None,
    };
    let source_name = option(|options| &options.source_name);
    let all_options = cluster.layers.iter().filter_map(|layer| layer.spec.flux.as_ref());
    let decryption = all_options.fold(None, |inherited, options| options.decryption.over(inherited));
    Some(FluxTarget {
        version,
        remote,
        helm_release_namespaces,
        service_account,
        source_name: name_or(scope, source_name, &system, Rule::Object("GitRepository"), report)?,
        oci_source: *cluster.setting(|spec| spec.flux.as_ref()?.oci_source).unwrap_or_default(),
        decryption: decryption.map(|patch| scope.evaluate(&patch.0, report)),
        system_namespace: system,
    })
}
