//! This module renders an addon's HelmReleases, with their sources and values.

use super::stage::mangled_by_kustomize;
use super::{Context, INTERVAL, drift, keep, keep_dependencies, source, values_from};
use crate::diagnostic::{Code, Diagnostic, Result, Spanned};
use crate::fleet::{EngineVersion, OnRemove};
use crate::render::marker::{ChartOrigin, FluxRelease, InstalledRelease};
use crate::render::{Documents, kustomize};
use crate::resolve::{Addon, ChartSource, Release, names};
use crate::yaml::{Node, Text, emit, map};

const KIND: &str = "HelmRelease";
const RETRY_ON_FAILURE_SINCE: EngineVersion = EngineVersion(2, 7);
/// These fields of an addon's `helmRelease` patch are about its own chart, so its extra charts skip them.
const OWN_CHART_ONLY: [[&str; 2]; 6] = [
    ["metadata", "name"],
    ["spec", "releaseName"],
    ["spec", "chart"],
    ["spec", "chartRef"],
    ["spec", "values"],
    ["spec", "valuesFrom"],
];

/// Returns the objects of an addon's chart stage, and the marker's record of each release.
pub fn render<'a>(
    context: &mut Context<'a>,
    addon: &'a Addon,
    namespace: &Text,
) -> (Documents, Vec<InstalledRelease>) {
    let mut documents = Documents::default();
    let mut installed = Vec::new();
    // Extra charts wait for the addon's own HelmRelease.
    let mut follows = Vec::new();
    for release in &addon.releases {
        let Some(objects) = build(context, addon, release, namespace, &follows) else { continue };
        if release.extra.is_none()
            && let Some(name) = objects.helm_release.written_at(&["metadata", "name"])
        {
            follows.push(name.to_owned());
        }
        installed.push(objects.installed);
        let own_source = objects.source.filter(|_| release.flux_source.is_none());
        for object in [own_source, objects.values_map, Some(objects.helm_release)].into_iter().flatten() {
            documents.push(&object, addon.name.span, context.report);
        }
    }
    (documents, installed)
}

/// `ReleaseObjects` are the objects by which Flux installs one chart, with the marker's record of them.
pub struct ReleaseObjects {
    /// A local chart has no source object, since it comes with the output. A source that is shared or exists
    /// already is here, but not in the addon's stage.
    pub source: Option<Node>,
    /// This ConfigMap holds the values if they cannot stand in the HelmRelease.
    pub values_map: Option<Node>,
    pub helm_release: Node,
    pub installed: InstalledRelease,
}

/// Builds the objects of one release. Its HelmRelease waits for those named in `follows`.
pub fn build<'a>(
    context: &mut Context<'a>,
    addon: &'a Addon,
    release: &Release,
    namespace: &Text,
    follows: &[String],
) -> Option<ReleaseObjects> {
    let name = match &release.extra {
        Some(extra) => context.name(&format!("{}-{extra}", addon.name)),
        None => context.name(&addon.name),
    };
    let mut chart = source::render(context, addon, release, &name, namespace)?;
    let mut object = context.object("helm.toolkit.fluxcd.io/v2", KIND, &name, namespace, Some(addon));
    object.set_path(&["spec"], spec(context, addon, release, chart.reference, follows));
    context.set_kube_config(&mut object);
    context.set_service_account(&mut object);
    let mut values_map = needs_config_map(&release.values)
        .then(|| values_config_map(context, addon, release, &name, namespace));
    if values_map.is_none() && !release.values.entries().is_empty() {
        object.set_path(&["spec", "values"], release.values.clone());
    }
    let patches = patches(addon, release);
    context.report.check(reject_patched_nulls(&patches));
    context.patch(&mut object, KIND, &patches);
    if !addon.engine_defaults {
        drop_implied_names(&mut object, release);
    }
    keep_dependencies(&mut object, follows);
    if !release.patches.is_empty() {
        let renderer = map! { "kustomize" => map! { "patches" => kustomize::for_engine(&release.patches) } };
        kustomize::prepend(&mut object, &["spec", "postRenderers"], vec![renderer]);
    }
    if let Some(values_map) = &values_map {
        context.report.check(values_from::add(&mut object, &config_map_name(&name), &release.values));
        context.claim("ConfigMap", values_map, addon);
    }
    context.claim(KIND, &object, addon);
    let installed = installed_release(release, &object, chart.source.as_ref());
    let release_name = Spanned::new(installed.name.clone(), addon.name.span);
    context.report.check(names::check(names::Rule::Release, &release_name));
    if addon.on_remove == OnRemove::Keep {
        for object in [chart.source.as_mut(), values_map.as_mut(), Some(&mut object)].into_iter().flatten() {
            keep(object);
        }
    }
    Some(ReleaseObjects { source: chart.source, values_map, helm_release: object, installed })
}

fn spec(
    context: &mut Context<'_>,
    addon: &Addon,
    release: &Release,
    chart: (&str, Node),
    follows: &[String],
) -> Node {
    let mut spec = map! {
        "interval" => INTERVAL,
        "releaseName" => &release.name.value,
        "targetNamespace" => &addon.namespace.value,
    };
    if addon.engine_defaults {
        spec.set_path(&["storageNamespace"], &addon.namespace.value);
    }
    spec.set_path(&[chart.0], chart.1);
    if addon.engine_defaults {
        add_install_and_upgrade(context, &mut spec);
    }
    if addon.create_namespace {
        spec.set_path(&["install", "createNamespace"], true);
    }
    if addon.engine_defaults || !addon.drift_rules.is_empty() {
        spec.set_path(&["driftDetection"], drift::detection(&addon.drift_rules, context.report));
    }
    if !follows.is_empty() {
        spec.set_path(
            &["dependsOn"],
            follows.iter().map(|name| map! { "name" => name.as_str() }).collect::<Node>(),
        );
    }
    spec
}

fn add_install_and_upgrade(context: &Context<'_>, spec: &mut Node) {
    for action in ["install", "upgrade"] {
        // By default, Flux never upgrades CRDs.
        spec.set_path(&[action, "crds"], "CreateReplace");
        if context.has(RETRY_ON_FAILURE_SINCE) {
            spec.set_path(
                &[action, "strategy"],
                map! { "name" => "RetryOnFailure", "retryInterval" => "2m" },
            );
        }
    }
    // Remediation rolls an upgrade back between attempts. An install goes without, since it would be uninstalled.
    if !context.has(RETRY_ON_FAILURE_SINCE) {
        spec.set_path(&["upgrade", "remediation", "retries"], 3);
    }
}

/// Takes the names that Flux would choose by itself out of a patched HelmRelease, unless a layer wrote them.
fn drop_implied_names(object: &mut Node, release: &Release) {
    let is_generated_as = |object: &Node, key: &str, implied: Option<&str>| {
        let field = object.get_path(&["spec", key]);
        field.is_some_and(|field| !field.span.is_written() && field.as_written() == implied)
    };
    if is_generated_as(object, "targetNamespace", object.written_at(&["metadata", "namespace"])) {
        object.remove_path(&["spec", "targetNamespace"]);
    }
    if !release.is_named && is_generated_as(object, "releaseName", Some(&default_release_name(object))) {
        object.remove_path(&["spec", "releaseName"]);
    }
}

/// Returns the name that Flux gives the release of a HelmRelease without `releaseName`.
fn default_release_name(object: &Node) -> Text {
    let name = object.written_at(&["metadata", "name"]).unwrap_or_default();
    match object.written_at(&["spec", "targetNamespace"]) {
        Some(target) => format!("{target}-{name}").into(),
        None => name.into(),
    }
}

/// Returns the addon's patches that apply to this release, followed by the release's own.
fn patches(addon: &Addon, release: &Release) -> Vec<Node> {
    let mut patches = addon.helm_release_patches.clone();
    if release.extra.is_some() {
        for patch in &mut patches {
            for [section, key] in OWN_CHART_ONLY {
                patch.remove_path(&[section, key]);
                patch.remove_path(&[section, &format!("{key}+")]);
            }
        }
    }
    patches.extend_from_slice(&release.helm_release_patches);
    patches
}

fn reject_patched_nulls(patches: &[Node]) -> Result<()> {
    for values in patches.iter().filter_map(|patch| patch.get_path(&["spec", "values"])) {
        if !values.is_blank() && needs_config_map(values) {
            let message = "a null in a patch's `spec.values` would not reach Helm";
            return Err(Diagnostic::new(Code::InvalidPatch, message)
                .at(values.span)
                .help("move these to the addon's `values`"));
        }
    }
    Ok(())
}

/// Returns whether values must go into a ConfigMap. Inline, a null can be lost in server-side apply, and
/// kustomize mangles some text.
pub fn needs_config_map(values: &Node) -> bool {
    let mut has_null = false;
    values.walk(&mut |_, node| has_null |= node.is_null());
    has_null || mangled_by_kustomize(values).is_some()
}

/// Returns the name of the ConfigMap that holds the values of the chart with this name.
pub fn config_map_name(name: &str) -> String {
    format!("{name}-values")
}

fn values_config_map(
    context: &Context<'_>,
    addon: &Addon,
    release: &Release,
    name: &str,
    namespace: &str,
) -> Node {
    let mut object = context.object("v1", "ConfigMap", &config_map_name(name), namespace, Some(addon));
    // Without this label, a change waits for the HelmRelease's interval.
    object.set_path(&["metadata", "labels", "reconcile.fluxcd.io/watch"], "Enabled");
    object.set_path(&["data", "values.yaml"], emit(&release.values));
    object
}

/// Returns the marker's record of a release. It is read from the finished HelmRelease, since a patch can
/// change any of it.
fn installed_release(release: &Release, object: &Node, source: Option<&Node>) -> InstalledRelease {
    let text = |path: &[&str]| object.written_at(path);
    let name = text(&["metadata", "name"]).unwrap_or_default();
    let namespace = text(&["metadata", "namespace"]).unwrap_or_default();
    let target = text(&["spec", "targetNamespace"]);
    let patched_chart =
        object.get_path(&["spec", "chart", "spec", "chart"]).filter(|chart| chart.span.is_written());
    let mut origin = ChartOrigin::of(object, source);
    if let Some(upstream) = release.unmirrored.as_ref().and_then(ChartSource::url) {
        origin.add_repository(&upstream);
    }
    InstalledRelease {
        extra: release.extra.clone(),
        name: text(&["spec", "releaseName"]).map_or_else(|| default_release_name(object), Text::from),
        namespace: target.unwrap_or(namespace).into(),
        flux: Some(Box::new(FluxRelease {
            helm_release: format!("{namespace}/{name}").into(),
            chart: patched_chart.and_then(Node::as_written).unwrap_or(release.source.chart_name()).into(),
            storage_namespace: text(&["spec", "storageNamespace"]).unwrap_or(namespace).into(),
            origin: Some(origin),
        })),
    }
}
