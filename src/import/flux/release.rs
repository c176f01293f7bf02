//! This module reads one HelmRelease, with its source, into a release.

use super::location;
use super::settings::{Settings, is_oci, target_namespace};
use super::snapshot::{Snapshot, name};
use crate::import::dump::{kind_of, maker, name_of, namespace_of};
use crate::import::model::condition::Audience;
use crate::import::model::{Chart, ImportedRelease, LeftOut, Order, Source};
use crate::import::verify::flux::source_of;
use crate::render::{config_map_name, misplaced_target_path, needs_config_map};
use crate::yaml::{Node, Text, map};

const SOURCE_KINDS: [&str; 3] = ["HelmRepository", "OCIRepository", "GitRepository"];

pub fn read<'a>(
    object: &'a Node,
    snapshot: &Snapshot<'a>,
    settings: &Settings<'a>,
) -> Result<ImportedRelease, LeftOut> {
    let addon = settings.addon_of(name(object));
    let leave_out = |reason: String| LeftOut::new(snapshot.cluster, &addon, reason, object.span);
    if let Some((reason, help)) =
        obstacle(object, snapshot).or_else(|| values_obstacle(object, &addon, snapshot))
    {
        return Err(leave_out(reason).help(help));
    }
    let source = source(object, snapshot).map_err(|(reason, help)| leave_out(reason).help(help))?;
    let location = location::of(object, source).map_err(leave_out)?.location;

    let originals = vec![object.clone(), source.clone()];
    let mut release = ImportedRelease::new(
        Audience::of_cluster(snapshot.cluster),
        &addon,
        target_namespace(object),
        originals,
    );
    let spec = |path: &[&str]| object.get("spec")?.get_path(path);
    let release_name = spec(&["releaseName"]).and_then(Node::as_written).map(Text::from);
    let values = spec(&["values"]).cloned().unwrap_or_default();
    release.source = Some(Source::Chart(Chart::new(location, release_name, values)));
    // With a kubeconfig, the namespace is on another cluster than the one for which the fleet renders it.
    release.create_namespace =
        spec(&["install", "createNamespace"]).is_some_and(Node::is_true) && spec(&["kubeConfig"]).is_none();
    release.patches = patches(object).unwrap_or_default();
    release.order =
        Order::After(snapshot.awaited_by(object).into_iter().map(|other| settings.addon_of(other)).collect());
    if !settings.places(object) {
        release.settings.set_path(&["flux", "helmReleaseNamespace"], namespace_of(object));
    }
    if let Some(named) = named_source(object, source, &addon, snapshot, settings) {
        release.settings.set_path(&["flux", "source"], named);
    }
    Ok(release)
}

/// Returns the reason why a fleet must not take this HelmRelease over, with a remedy.
fn obstacle(object: &Node, snapshot: &Snapshot<'_>) -> Option<(String, &'static str)> {
    let has_twin = |other: &&Node| name(other) == name(object) && other.get("spec") != object.get("spec");
    if namespace_of(object).is_empty() {
        let help = "its Kustomization gives it one: import the live objects, or what `flux build` prints";
        Some(("it has no namespace".into(), help))
    } else if object.get_path(&["metadata", "deletionTimestamp"]).is_some() {
        Some(("it is being deleted".into(), "if that is a mistake, restore it and import again"))
    } else if snapshot.releases.iter().any(has_twin) {
        Some(("it is there twice, with different specs".into(), "give each cluster a dump of its own"))
    } else {
        Some((format!("{} makes it", maker(object)?), "it stays with that, and needs no addon"))
    }
}

/// Returns the reason why Helm would get other values once they are in the fleet's ConfigMap, with a remedy.
fn values_obstacle(object: &Node, addon: &str, snapshot: &Snapshot<'_>) -> Option<(String, &'static str)> {
    let values = object
        .get_path(&["spec", "values"])
        .filter(|values| !values.is_null() && needs_config_map(values))?;
    let config_map = config_map_name(addon);
    if snapshot.has_config_map((namespace_of(object), &config_map)) {
        let reason = format!("its values would move into the ConfigMap {config_map}, which is in use");
        return Some((reason, "give that ConfigMap another name, and import again"));
    }
    if misplaced_target_path(object, values).is_some() {
        let reason = "its values would move into a ConfigMap, which its `valuesFrom` would overrule";
        return Some((reason.into(), "put the items with a `targetPath` last, and import again"));
    }
    None
}

fn source<'a>(object: &'a Node, snapshot: &Snapshot<'a>) -> Result<&'a Node, (String, &'static str)> {
    let Some([kind, namespace, name]) = source_of(object) else {
        return Err(("it names no source".into(), "a patch on its own is no release: import what is built"));
    };
    if !SOURCE_KINDS.contains(&kind) {
        let help = "leave it where it is, or publish the chart to a registry";
        return Err((format!("its chart comes from a source of the kind {kind}"), help));
    }
    let source = snapshot.source(object).ok_or_else(|| {
        let help = "get helmrepositories, ocirepositories and gitrepositories too, from all namespaces";
        (format!("its {kind} {namespace}/{name} is not in the dump"), help)
    })?;
    if source.written_at(&["metadata", "deletionTimestamp"]).is_some() {
        return Err((
            format!("its {kind} {namespace}/{name} is being deleted"),
            "restore it, and import again",
        ));
    }
    Ok(source)
}

/// Returns the patches of the only post-renderer, if a fleet's `patches` render the same one.
fn patches(object: &Node) -> Option<Vec<Node>> {
    let [renderer] = object.list_at(&["spec", "postRenderers"]) else { return None };
    let patches = renderer.list_at(&["kustomize", "patches"]);
    let is_only_patches = *renderer == map! { "kustomize" => map! { "patches" => patches.to_vec() } };
    // Text that must be escaped is parsed and written anew, and a variable may stand where YAML has none.
    let is_kept_as_written = |patch: &Node| {
        patch.written_at(&["patch"]).is_some_and(|text| !text.contains("{{") && !text.contains("${"))
    };
    (is_only_patches && patches.iter().all(is_kept_as_written)).then(|| patches.to_vec())
}

/// Returns the addon's `flux.source`, unless the source is the one that it would get anyway.
fn named_source(
    object: &Node,
    source: &Node,
    addon: &str,
    snapshot: &Snapshot<'_>,
    settings: &Settings<'_>,
) -> Option<Node> {
    let mut named = map! { "name" => name_of(source) };
    let reference =
        object.get_path(&["spec", "chartRef"]).or(object.get_path(&["spec", "chart", "spec", "sourceRef"]));
    if let Some(namespace) = reference.and_then(|reference| reference.written_at(&["namespace"])) {
        named.set_path(&["namespace"], namespace);
    }
    if is_oci(source) && kind_of(source) != settings.oci_source {
        named.set_path(&["kind"], kind_of(source));
    }
    let readers = snapshot.fellow_readers(object);
    if must_stay(source, &readers, snapshot, settings) {
        named.set_path(&["existing"], true);
    }
    let is_own = readers.len() == 1 && named == map! { "name" => addon };
    if is_own { None } else { Some(named) }
}

/// Returns whether a source stays with its present owner, so that the fleet only refers to it.
fn must_stay(source: &Node, readers: &[&Node], snapshot: &Snapshot<'_>, settings: &Settings<'_>) -> bool {
    let key = [kind_of(source), namespace_of(source), name_of(source)];
    // A fleet moves a chart's folder into the URL, so readers with different folders would disagree.
    let has_folder = |reader: &&Node| {
        reader.written_at(&["spec", "chart", "spec", "chart"]).is_some_and(|chart| chart.contains('/'))
    };
    key == ["GitRepository", settings.system_namespace, settings.system_namespace]
        || snapshot.kustomizations.iter().any(|kustomization| source_of(kustomization) == Some(key))
        || maker(source).is_some()
        || (is_oci(source) && readers.iter().any(has_folder))
}

/// Returns the objects of a release that the fleet takes over.
pub fn taken_over(release: &ImportedRelease) -> &[Node] {
    let is_existing = release.settings.get_path(&["flux", "source", "existing"]).is_some();
    if is_existing { &release.originals[..1] } else { &release.originals }
}
