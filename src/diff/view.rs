//! All that decides a cluster's output, as trees with the keys that users write.

use sha2::{Digest, Sha256};

use super::Side;
use crate::fleet::{DriftRule, Engine};
use crate::render::cluster_secret;
use crate::render::fields::source_patches;
use crate::resolve::{Addon, ChartSource, ClusterConnection, Destination, Release, Target};
use crate::yaml::{Map, Node, appended_key, map, split_path};

/// A resource, one of its objects, or an extra chart.
pub fn names_an_installed_thing(path: &str) -> bool {
    let keys = split_path(path).unwrap_or_default();
    match keys.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        ["resources" | "extraCharts", _] => true,
        ["resources", _, object] => *object != "phase",
        _ => false,
    }
}

pub fn of_cluster(Side { fleet, resolved }: Side<'_>, with_names: bool) -> Node {
    let mut view = map! { "engine" => resolved.target.engine().word() };
    if with_names {
        view.set_path(&["name"], fleet.settings.fleet_name());
        view.set_path(
            &["clusterConfigPath"],
            Node::from(resolved.directory.parent().to_string()).at(resolved.directory.span),
        );
    }
    let reads_output = match &resolved.target {
        Target::Argocd(target) => {
            let (Destination::Name(destination) | Destination::Server(destination)) = &target.destination;
            let mut options = map! { "hub" => &target.hub, "namespace" => &target.namespace, "ordering" => target.ordering.word(), "layout" => target.layout.word() };
            if with_names {
                options.set_path(&["destination"], destination);
                resolved.cluster.class().iter().for_each(|class| view.set_path(&["class"], class));
                target.connection.iter().for_each(|own| view.set_path(&["connection"], connection(own)));
            }
            view.set_path(&["argocd"], options);
            let is_local = |release: &Release| matches!(release.source, ChartSource::Local(_));
            let from_git = resolved
                .addons
                .iter()
                .any(|addon| !addon.resources.is_empty() || addon.releases.iter().any(is_local));
            if let Some(gitops) = fleet.settings.gitops.as_ref().filter(|_| from_git && with_names) {
                view.set_path(
                    &["gitops"],
                    map! { "url" => gitops.url().unwrap_or_default(), "branch" => gitops.branch() },
                );
            }
            from_git
        }
        Target::Flux(target) => {
            view.set_path(
                &["flux"],
                map! { "systemNamespace" => &target.system_namespace, "sourceName" => &target.source_name },
            );
            target
                .decryption
                .iter()
                .for_each(|decryption| view.set_path(&["flux", "decryption"], decryption.clone()));
            if let Some(remote) = target.remote.as_ref().filter(|_| with_names) {
                view.set_path(&["flux", "kubeConfig"], remote.kube_config.clone());
                // Each addon shows this namespace, unless there is none.
                if resolved.addons.is_empty() {
                    view.set_path(&["flux", "helmReleaseNamespace"], &remote.namespace);
                }
            }
            true
        }
    };
    if reads_output && with_names {
        view.set_path(&["gitops", "path"], fleet.published_folder().to_string());
    }
    view
}

fn connection(connection: &ClusterConnection) -> Node {
    const KEYS: [(&[&str], &[&str]); 7] = [
        (&["caData"], &["tlsClientConfig", "caData"]),
        (&["serverName"], &["tlsClientConfig", "serverName"]),
        (&["proxyUrl"], &["proxyUrl"]),
        (&["aws", "clusterName"], &["awsAuthConfig", "clusterName"]),
        (&["aws", "roleArn"], &["awsAuthConfig", "roleARN"]),
        (&["aws", "profile"], &["awsAuthConfig", "profile"]),
        (&["exec"], &["execProviderConfig"]),
    ];
    let mut view = map! { "server" => Node::from(connection.address()).at(connection.server.span) };
    for (written, rendered) in KEYS {
        connection
            .config
            .get_path(rendered)
            .into_iter()
            .for_each(|value| view.set_path(written, value.clone()));
    }
    view
}

/// What a `connection` puts on the cluster's Secret, where other ApplicationSets may read it.
pub fn of_secret(Side { resolved, .. }: Side<'_>) -> Option<Node> {
    matches!(&resolved.target, Target::Argocd(target) if target.connection.is_some()).then(|| {
        let (labels, annotations) = cluster_secret::labels_and_annotations(resolved);
        map! { "clusterSecret" => map! { "labels" => labels, "annotations" => annotations } }
    })
}

/// Its own chart's version is left out: versions are compared on their own.
pub fn of_addon(Side { resolved, .. }: Side<'_>, at: usize, with_names: bool) -> Node {
    let (addon, engine) = (&resolved.addons[at], resolved.target.engine());
    let mut view = Map::default();
    for (key, value) in addon.settings().into_iter().filter(|(key, _)| *key != "version") {
        view.push(key, value);
    }
    view.push("createNamespace", addon.create_namespace.into());
    view.push("namespaceMetadata", addon.namespace_metadata.clone());
    if !addon.drift_rules.is_empty() {
        view.push("ignoreDifferences", addon.drift_rules.iter().map(DriftRule::to_node).collect());
    }
    addon.own_release().into_iter().for_each(|release| add_release(&mut view, release, engine));
    let mut extra_charts = Map::default();
    for (name, release) in
        addon.releases.iter().filter_map(|release| Some((release.extra.as_ref()?, release)))
    {
        let mut chart = Map::default();
        release.settings().into_iter().for_each(|(key, value)| chart.push(key, value));
        add_release(&mut chart, release, engine);
        add_patches(
            &mut chart,
            "helmRelease",
            if engine == Engine::Flux { &release.helm_release_patches } else { &[] },
        );
        extra_charts.push(name, chart.into());
    }
    view.push("extraCharts", extra_charts.into());
    view.push("resources", resources(addon));
    match &resolved.target {
        Target::Argocd(target) => {
            let application = &target.applications[at];
            view.push("project", (&application.project).into());
            if with_names {
                view.push("applicationName", (&application.name).into());
            }
            add_patches(&mut view, "application", &addon.application_patches);
        }
        Target::Flux(target) => {
            view.push("helmReleaseNamespace", (&target.helm_release_namespaces[at]).into());
            add_patches(&mut view, "helmRelease", &addon.helm_release_patches);
            add_patches(&mut view, "kustomization", &addon.kustomization_patches);
        }
    }
    view.into()
}

fn add_release(view: &mut Map, release: &Release, engine: Engine) {
    view.push("values", release.values.clone());
    add_patches(view, "source", &source_patches(&release.source_patches, engine));
    if let ChartSource::Local(chart) = &release.source {
        let mut files = Map::default();
        for (path, bytes) in &chart.files {
            let fingerprint =
                || format!("{} bytes, sha256 {:02x?}", bytes.len(), &Sha256::digest(bytes.as_slice())[..4]);
            files.push(
                path.as_str(),
                std::str::from_utf8(bytes)
                    .map_or_else(|_| fingerprint(), |text| text.replace("\r\n", "\n"))
                    .into(),
            );
        }
        view.push("localChart", files.into());
    }
}

/// Nulls and `key+` stay as they are, since what they do depends on the object that is patched.
/// A map that follows a null is marked as Kubernetes' own patches would mark it.
fn add_patches(view: &mut Map, key: &str, patches: &[Node]) {
    fn add(merged: &mut Node, patch: &Node) {
        for entry in patch.entries().iter().filter(|entry| !entry.value.is_blank()) {
            let (merged, value) = (merged.make_map(), &entry.value);
            merged.remove(&format!("{}+", entry.key));
            let was_cleared = merged.get(&entry.key).is_some_and(Node::is_null);
            let slot = merged.slot(&entry.key);
            if was_cleared && value.as_map().is_some() {
                *slot = map! { "$patch" => "replace" };
            }
            match appended_key(entry).and(slot.as_list()) {
                Some(earlier) => {
                    *slot = earlier
                        .iter()
                        .chain(value.as_list().unwrap_or(&[]))
                        .cloned()
                        .collect::<Node>()
                        .at(value.span)
                }
                None if value.as_map().is_some() => add(slot, value),
                None => *slot = value.clone(),
            }
        }
    }
    let mut merged = Node::default();
    patches.iter().for_each(|patch| add(&mut merged, patch));
    if !merged.entries().is_empty() {
        view.push(key, merged);
    }
}

fn resources(addon: &Addon) -> Node {
    let mut resources = Map::default();
    for resource in &addon.resources {
        let mut view = Map::default();
        view.push("phase", resource.phase.word().into());
        resource.objects.iter().for_each(|object| view.push(&object.id.to_string(), object.manifest.clone()));
        resources.push(&resource.name, Node::from(view).at(resource.name.span));
    }
    resources.into()
}

/// Differences that only repeat another: an extra chart's version, what comes and goes with an engine,
/// and the repository that a first or last resource makes the engine read.
pub fn is_implied(path: &str, is_on_both_sides: bool, engine_changes: bool) -> bool {
    let keys = split_path(path).unwrap_or_default();
    match keys.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        ["extraCharts", _, "version"] => true,
        ["gitops", ..] | ["class"] | ["flux", "helmReleaseNamespace"] => !is_on_both_sides,
        ["argocd" | "flux" | "project" | "applicationName" | "helmReleaseNamespace", ..] => engine_changes,
        _ => false,
    }
}
