//! This module renders the output for Argo CD. By default each cluster gets one ApplicationSet, with one
//! list element for each addon. `per_addon` holds the other layout.

mod application;
pub mod cluster_secret;
pub mod cnoe;
mod delete_hooks;
pub mod delivery;
mod element;
mod patched_chart;
pub mod per_addon;
mod resources;
mod rollout;
mod source_type;

use application::{Application, ApplicationBuilder};

pub use application::{FINALIZER, sources_of};
pub use delete_hooks::with_parameters;
use element::{keep_shared, list_element};
use per_addon::HubContribution;

use super::marker::{Fate, Installed};
use super::{Documents, Tree, fields};
use crate::diagnostic::{Code, Diagnostic, Report};
use crate::fleet::{Engine, EngineVersion, Fleet, Layout, Ordering, RelPath};
use crate::resolve::{ArgocdTarget, Claims, Resolved};
use crate::yaml::{Entry, Node, emit, map};

pub const ADDON_LABEL: &str = "stackgen/addon";
const CLUSTER_LABEL: &str = "stackgen/cluster";
const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
/// Client-side apply keeps a copy of the object in an annotation, and those have this limit.
const MAX_CLIENT_SIDE_BYTES: usize = 256 << 10;

pub const APPLICATION_SET_FILE: &str = "applicationset.yaml";

/// Returns the name of the file by which a hub's git generator finds its clusters, without reading their
/// ApplicationSets.
pub fn hub_file(hub: &str) -> String {
    format!(".stackgen-hub-{hub}")
}

/// Returns the fleet's name, reduced to the characters that a label and an object's name allow.
pub fn fleet_label(fleet: &Fleet<'_>) -> String {
    let name = fleet.settings.fleet_name().to_lowercase();
    let words: Vec<&str> =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let label: String =
        if words.is_empty() { "fleet".to_owned() } else { words.join("-").chars().take(63).collect() };
    label.trim_end_matches('-').to_owned()
}

/// Renders a cluster's Applications and returns what they install. Under the per-addon layout they are
/// returned as the cluster's contribution to its hub's ApplicationSets.
pub(super) fn render(
    fleet: &Fleet<'_>,
    resolved: &Resolved<'_>,
    target: &ArgocdTarget,
    tree: &mut Tree,
    report: &mut Report,
) -> (Vec<Installed>, Option<HubContribution>) {
    let builder = ApplicationBuilder { fleet, resolved, target, is_cnoe: false };
    let mut applications = Vec::with_capacity(resolved.addons.len());
    for (addon, settings) in resolved.addons.iter().zip(&target.applications) {
        let Some(mut application) = builder.build(addon, settings, tree, report) else { continue };
        delete_hooks::record(fleet, addon, &application.with_helm_sources, &mut application.installed);
        if target.ordering == Ordering::Strict {
            rollout::add_revision_source(&mut application.object);
        }
        applications.push(application);
    }
    let mut names = Claims::with_capacity(applications.len());
    for Application { addon, name, .. } in &applications {
        names.claim(&name.value, &addon.name, name.span, report, || {
            (format!("Application {name}"), "put ${{ addon.name }} in `argocd.applicationName`")
        });
    }

    let secret = cluster_secret::render(resolved, target, report);
    let contribution = match target.layout {
        Layout::PerCluster => {
            add_per_cluster_set(&builder, secret, &applications, tree, report);
            None
        }
        Layout::PerAddon => {
            let elements =
                applications.iter().map(|application| per_addon::element(resolved.cluster.name, application));
            Some(HubContribution {
                namespace: target.namespace.clone(),
                set_patches: SetPatches::of(target),
                secret,
                elements: elements.collect(),
            })
        }
    };
    // Collecting would reuse the larger buffer of the Applications, and every cluster's marker stays in memory.
    let mut installed = Vec::with_capacity(applications.len());
    installed.extend(applications.into_iter().map(|application| application.installed));
    (installed, contribution)
}

/// Returns what removing the addon at `index` would do. Its Application is built for that, since a patch can
/// give it the finalizer.
pub(super) fn fate(fleet: &Fleet<'_>, resolved: &Resolved<'_>, target: &ArgocdTarget, index: usize) -> Fate {
    let builder = ApplicationBuilder { fleet, resolved, target, is_cnoe: false };
    let addon = &resolved.addons[index];
    if addon.installs_nothing() {
        return Fate::Stays;
    }
    let mut unused = Tree::new(RelPath::default());
    let built = builder.build(addon, &target.applications[index], &mut unused, &mut Report::default());
    let Some(Application { with_helm_sources, mut installed, .. }) = built else {
        return Installed::new(addon, Vec::new()).fate(Engine::Argocd);
    };
    delete_hooks::record(fleet, addon, &with_helm_sources, &mut installed);
    installed.fate(Engine::Argocd)
}

fn add_per_cluster_set(
    builder: &ApplicationBuilder<'_>,
    secret: Option<Node>,
    applications: &[Application<'_>],
    tree: &mut Tree,
    report: &mut Report,
) {
    let cluster = &builder.resolved.cluster;
    let target = builder.target;
    let mut set = application_set(cluster.name, target, builder.common_spec(), applications);
    SetPatches::of(target).apply(&mut set, report);
    let largest = applications.iter().max_by_key(|application| application.values_bytes);
    let origin = largest.map_or(cluster.own.spec.written.span, |application| application.addon.name.span);
    // Indentation can triple the values, and a buffer that has to grow is copied whole.
    let expected_bytes = applications.iter().map(|application| 3 * application.values_bytes + 1024).sum();
    let mut documents = Documents(String::with_capacity(expected_bytes));
    if let Some(secret) = secret {
        documents.push(&secret, cluster.own.spec.written.span, report);
    }
    if documents.push(&set, origin, report) > MAX_CLIENT_SIDE_BYTES {
        report.push(
            Diagnostic::new(
                Code::LargeObject,
                "the ApplicationSet exceeds 256 KiB; this addon has the most values",
            )
            .at(origin)
            .help("Argo CD can still apply it; by hand, use `kubectl apply --server-side`"),
        );
    }
    tree.add(RelPath::new(APPLICATION_SET_FILE), documents.0, true);
    // The ApplicationSet is listed first, before the charts and resources that it refers to.
    tree.files.rotate_right(1);
    add_hub_file(builder.fleet, &target.hub, cluster.name, tree);
}

/// Adds the file that the hub's git generator looks for. The root Application is named after `root`.
fn add_hub_file(fleet: &Fleet<'_>, hub: &str, root: &str, tree: &mut Tree) {
    let membership = map! { "fleet" => fleet_label(fleet), "cluster" => root };
    tree.add(RelPath::new(&hub_file(hub)), emit(&membership), false);
}

/// Returns an ApplicationSet with the settings that both layouts share.
fn set_object(mut metadata: Node, generators: Vec<Node>, template: Node, patch: &str) -> Node {
    metadata.set_path(&["annotations", SYNC_OPTIONS], "ServerSideApply=true");
    let spec = map! {
        "goTemplate" => true,
        "goTemplateOptions" => Node::from_iter(["missingkey=error"]),
        // Without this, every Application gets the finalizer that uninstalls it.
        "syncPolicy" => map! { "preserveResourcesOnDeletion" => true },
        "generators" => generators,
        "template" => template,
        "templatePatch" => patch,
    };
    map! {
        "apiVersion" => "argoproj.io/v1alpha1",
        "kind" => "ApplicationSet",
        "metadata" => metadata,
        "spec" => spec,
    }
}

/// `SetPatches` holds what one cluster, or one class of clusters, asks of its ApplicationSets' own fields.
#[derive(Clone, Default)]
pub struct SetPatches {
    pub patches: Vec<Node>,
    version: Option<EngineVersion>,
}

impl SetPatches {
    fn of(target: &ArgocdTarget) -> Self {
        Self { patches: target.set_patches.clone(), version: Some(*target.version) }
    }

    fn apply(&self, set: &mut Node, report: &mut Report) {
        let Some(version) = self.version else { return };
        fields::apply(set, "ApplicationSet", version, &[], &self.patches, report);
        // A set may be too large for client-side apply, whatever other options a patch gives it.
        resources::add_option(set, SYNC_OPTIONS, "ServerSideApply=true");
    }
}

/// Returns the ApplicationSet of one cluster.
///
/// What is particular to an addon travels in its list element: Argo CD evaluates every string of the
/// template as a Go template, and leaves elements alone.
fn application_set(
    cluster: &str,
    target: &ArgocdTarget,
    mut common: Node,
    applications: &[Application<'_>],
) -> Node {
    for application in applications {
        keep_shared(&mut common, application.object.get("spec"));
    }
    let elements: Node = applications.iter().map(|application| list_element(application, &common)).collect();
    common.make_map().entries.insert(
        0,
        Entry { key: "project".into(), key_span: Default::default(), value: "{{ .project }}".into() },
    );
    common.set_path(&["destination", "namespace"], "{{ .namespace }}");
    let template = map! {
        "metadata" => map! {
            "name" => "{{ .name }}",
            "labels" => map! { CLUSTER_LABEL => cluster, ADDON_LABEL => "{{ .addon }}" },
        },
        "spec" => common,
    };
    let metadata = map! {
        "name" => format!("addons-{cluster}"),
        "namespace" => &target.namespace,
        "labels" => map! { CLUSTER_LABEL => cluster },
    };
    let generators = vec![map! { "list" => map! { "elements" => elements } }];
    let mut set = set_object(metadata, generators, template, "{{ toJson .patch }}");
    if target.ordering == Ordering::Strict && !applications.is_empty() {
        set.set_path(&["spec", "strategy"], rollout::strategy(applications));
    }
    set
}
