//! One ApplicationSet for each addon of a hub. A cluster with a file is a list element that holds its
//! finished Application. Cluster generators serve all others.

mod generators;
pub mod go_template;
mod outcome;

use std::collections::{BTreeMap, BTreeSet};

use generators::{DeclaredClusters, DiscoveredClusters};
pub use outcome::ApplicationTemplate;

use super::application::Application;
use super::{ADDON_LABEL, APPLICATION_SET_FILE, CLUSTER_LABEL, add_hub_file, set_object};
use crate::diagnostic::{Code, Diagnostic, Report, Span, Spanned};
use crate::fleet::files::OUTPUT_FOLDER;
use crate::fleet::{Engine, Fleet, Layout, RelPath};
use crate::render::marker::{self, Header, Installed, Marker};
use crate::render::{Documents, MAX_OBJECT_BYTES, Rendered, Tree};
use crate::resolve::per_addon::ClusterClass;
use crate::resolve::{Destination, names};
use crate::yaml::{Node, Text, emit, map};

/// What a hub's ApplicationSets need to know of a cluster that has a file.
pub struct HubCluster {
    pub cluster: Text,
    /// `None` under Flux.
    pub place: Option<(Text, Destination)>,
    /// `None` under any other layout.
    pub contribution: Option<HubContribution>,
}

pub struct HubContribution {
    pub namespace: Text,
    pub secret: Option<Node>,
    /// By addon.
    pub elements: Vec<(Text, Node)>,
}

pub(super) fn element(
    cluster: &str,
    Application { addon, name, object, .. }: &Application<'_>,
) -> (Text, Node) {
    let mut patch = labelled(object.clone(), cluster, &addon.name);
    let project = patch.remove_path(&["spec", "project"]).unwrap_or_default();
    (
        addon.name.value.clone(),
        map! { "values" => map! { "name" => &name.value, "project" => project, "patch" => patch } },
    )
}

fn labelled(mut application: Node, cluster: &str, addon: &str) -> Node {
    application.remove_path(&["metadata", "name"]);
    for (label, value) in [(CLUSTER_LABEL, cluster), (ADDON_LABEL, addon)] {
        if application.get_path(&["metadata", "labels", label]).is_none() {
            application.set_path(&["metadata", "labels", label], value);
        }
    }
    application
}

/// In markers and reports, a hub's output goes by a name that no cluster can have.
const OUTPUT_PREFIX: &str = "_hub-";

pub fn output_name(hub: &str) -> String {
    format!("{OUTPUT_PREFIX}{hub}")
}

pub fn is_hub_output(name: &str) -> bool {
    name.starts_with(OUTPUT_PREFIX)
}

fn hub_directory(hub: &str) -> RelPath {
    RelPath::new("rendered").join(output_name(hub)).join(OUTPUT_FOLDER)
}

pub struct Hubs<'a> {
    pub fleet: &'a Fleet<'a>,
    /// All clusters that have a file.
    pub members: &'a [HubCluster],
    pub classes: &'a [ClusterClass],
    /// For each class.
    pub outcomes: &'a [Vec<ApplicationTemplate>],
    /// The place that chooses the layout.
    pub origin: Span,
}

impl Hubs<'_> {
    pub fn render(&self, report: &mut Report) -> Vec<Rendered> {
        let of_members = self
            .members
            .iter()
            .filter_map(|member| Some((&member.place.as_ref()?.0, &member.contribution.as_ref()?.namespace)));
        let of_classes = self
            .outcomes
            .iter()
            .flatten()
            .flat_map(|outcome| &outcome.hub)
            .map(|(hub, namespace)| (hub, namespace));
        let mut hubs = BTreeMap::new();
        for (hub, namespace) in of_members.chain(of_classes).collect::<BTreeSet<_>>() {
            if let Some(other) = hubs.insert(hub, namespace) {
                report.push(
                    Diagnostic::new(Code::Layout, format!("the clusters of the hub `{hub}` share ApplicationSets, but `argocd.namespace` is both {other} and {namespace}"))
                        .at(self.origin)
                        .help("give each Argo CD a hub name of its own"),
                );
            }
        }
        hubs.into_iter().map(|(hub, namespace)| self.hub(hub, namespace, report)).collect()
    }

    fn hub(&self, hub: &Text, namespace: &Text, report: &mut Report) -> Rendered {
        let directory = hub_directory(hub);
        let mut tree =
            Tree { published_at: self.fleet.published_folder().join(&directory), files: Vec::new() };
        let is_here = |member: &&HubCluster| member.place.as_ref().is_some_and(|(own, _)| own == hub);
        let contributions = || self.members.iter().filter(is_here).flat_map(|member| &member.contribution);
        let classes = self.classes.iter().zip(self.outcomes).filter(|(_, outcomes)| {
            outcomes.iter().any(|outcome| outcome.hub.as_ref().is_some_and(|(own, _)| own == hub))
        });
        let classes: Vec<(&ClusterClass, Vec<&ApplicationTemplate>)> = classes
            .map(|(class, outcomes)| {
                (
                    class,
                    outcomes
                        .iter()
                        .filter(|outcome| outcome.hub.as_ref().is_none_or(|(own, _)| own == hub))
                        .collect(),
                )
            })
            .collect();
        let outcomes = || classes.iter().flat_map(|(_, outcomes)| outcomes);

        // Those of other hubs too: a Secret may be left over from before a move.
        let mut declared = DeclaredClusters {
            names: self.members.iter().map(|member| member.cluster.clone()).collect(),
            ..DeclaredClusters::default()
        };
        for (_, destination) in self.members.iter().filter(is_here).flat_map(|member| &member.place) {
            match destination {
                Destination::Name(name) => declared.names.insert(name.clone()),
                Destination::Server(server) => declared.servers.insert(server.clone()),
            };
        }
        let mut elements: BTreeMap<&Text, Vec<Node>> =
            outcomes().map(|outcome| (&outcome.addon, Vec::new())).collect();
        for (addon, element) in contributions().flat_map(|contribution| &contribution.elements) {
            elements.entry(addon).or_default().push(element.clone());
        }
        let mut documents = Documents::default();
        for secret in contributions().flat_map(|contribution| &contribution.secret) {
            documents.push(secret, self.origin, report);
        }
        for (addon, elements) in elements {
            let of_addon = classes.iter().map(|(class, outcomes)| {
                (*class, outcomes.iter().copied().filter(|outcome| outcome.addon == addon).collect())
            });
            let name = application_name(outcomes().copied().filter(|outcome| outcome.addon == addon), report);
            let discovered = name.map(|name| {
                DiscoveredClusters {
                    addon,
                    name,
                    classes: of_addon.collect(),
                    all_classes: self.classes,
                    declared: &declared,
                }
                .generator()
            });
            let listed = (!elements.is_empty()).then(|| map! { "list" => map! { "elements" => elements } });
            let generators: Vec<Node> = listed.into_iter().chain(discovered).collect();
            if !generators.is_empty() {
                self.add_set(addon, namespace, generators, &mut documents, report);
            }
        }
        tree.add(RelPath::new(APPLICATION_SET_FILE), documents.0, true);
        add_hub_file(self.fleet, hub, &format!("addons.{hub}"), &mut tree);
        let charts: BTreeMap<_, _> =
            outcomes().flat_map(|outcome| &outcome.files).map(|file| (&file.path, file)).collect();
        tree.files.extend(charts.into_values().cloned());
        let header = Header {
            format: marker::FORMAT,
            fleet: self.fleet.settings.fleet_name().into(),
            cluster: output_name(hub).into(),
            directory: directory.as_str().into(),
            engine: Engine::Argocd,
            hub: Some(hub.clone()),
            namespace: namespace.clone(),
            layout: Some(Layout::PerAddon),
            connection: None,
            class: None,
        };
        let addons = placements(classes.iter().map(|(class, outcomes)| (class.name(), outcomes.clone())));
        let files = tree.files.iter().map(|file| file.path.clone()).collect();
        Rendered { files: tree.files, marker: Marker { header, addons, files }, member: None }
    }

    fn add_set(
        &self,
        addon: &str,
        namespace: &str,
        generators: Vec<Node>,
        documents: &mut Documents,
        report: &mut Report,
    ) {
        let template = map! {
            "metadata" => map! { "name" => "{{ .values.name }}" },
            "spec" => map! { "project" => "{{ or (index .values \"fault\") .values.project }}", "destination" => Node::default() },
        };
        let patch = "{{ if kindIs \"string\" .values.patch }}{{ .values.patch }}{{ else }}{{ toJson .values.patch }}{{ end }}";
        let name = Spanned::new(Text::from(format!("addon-{addon}")), self.origin);
        report.check(names::check(names::Rule::Object("ApplicationSet"), &name));
        let set = set_object(
            map! { "name" => &name.value, "namespace" => namespace, "labels" => map! { ADDON_LABEL => addon } },
            generators,
            template,
            patch,
        );
        let size = emit(&set).len();
        if size > MAX_OBJECT_BYTES {
            return report.push(
                Diagnostic::new(Code::Oversized, format!("the ApplicationSet {name} takes {} KiB, and the limit is {}", size >> 10, MAX_OBJECT_BYTES >> 10))
                    .at(self.origin)
                    .help("it holds the addon's values once for each cluster that has a file: give such clusters `argocd: {layout: perCluster}`"),
            );
        }
        documents.push(&set, self.origin, report);
    }
}

/// A held Application is found by its name, so that must follow from the Secret's name alone.
fn application_name<'a>(
    outcomes: impl Iterator<Item = &'a ApplicationTemplate>,
    report: &mut Report,
) -> Option<&'a str> {
    let names: Vec<_> = outcomes.flat_map(|outcome| &outcome.name).collect();
    let first = names.first()?;
    let is_unfit = |name: &str| {
        name != first.value || name.contains("(dig ") || !name.split([' ', ')']).any(|word| word == ".name")
    };
    match names.iter().find(|name| is_unfit(name)) {
        None => Some(first),
        Some(unfit) => report.check(Err(Diagnostic::new(Code::Layout, "under `perAddon`, an Application's name must be made of the cluster's name, and not vary with its labels or facts")
            .at(unfit.span)
            .help("set one `argocd.applicationName` for the hub, such as ${{ cluster.name }}-${{ addon.name }}"))),
    }
}

/// Each addon's placements, with the classes that have them.
pub fn placements<'a>(
    classes: impl IntoIterator<Item = (Text, Vec<&'a ApplicationTemplate>)>,
) -> Vec<Installed> {
    let mut placements: Vec<(&Installed, BTreeSet<Text>)> = Vec::new();
    for (class, outcomes) in classes {
        for installed in outcomes.iter().flat_map(|outcome| &outcome.installed) {
            match placements.iter_mut().find(|(known, _)| *known == installed) {
                Some((_, names)) => names.extend([class.clone()]),
                None => placements.push((installed, [class.clone()].into())),
            }
        }
    }
    placements.sort_by_key(|(installed, _)| &installed.name);
    placements
        .into_iter()
        .map(|(installed, classes)| Installed { classes: classes.into_iter().collect(), ..installed.clone() })
        .collect()
}
