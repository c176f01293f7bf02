//! The per-addon layout gives a hub one ApplicationSet for each addon. A declared cluster, which has a
//! file, is a list element that holds its finished Application. Cluster generators serve the discovered
//! clusters, which Argo CD knows only by their Secrets.

mod application_template;
mod generators;
pub mod go_template;
pub mod read_back;

use std::collections::{BTreeMap, BTreeSet};

pub use application_template::ApplicationTemplate;
use generators::{ClassTemplates, DeclaredClusters, DiscoveredClusters, templates_of};

use super::application::Application;
use super::{ADDON_LABEL, APPLICATION_SET_FILE, CLUSTER_LABEL, SetPatches, add_hub_file, set_object};
use crate::diagnostic::{Code, Diagnostic, Report, Span, Spanned};
use crate::fleet::files::OUTPUT_FOLDER;
use crate::fleet::{Engine, Fleet, Layout, RelPath};
use crate::render::marker::{self, Header, Installed, Marker, Selection};
use crate::render::{Documents, MAX_OBJECT_BYTES, Rendered, Tree};
use crate::resolve::per_addon::ClusterClass;
use crate::resolve::symbolic::has_placeholder;
use crate::resolve::{Destination, names};
use crate::text::count;
use crate::yaml::{Node, Text, emit, map};

/// A `HubCluster` is what a hub's ApplicationSets need to know of one declared cluster.
pub struct HubCluster {
    pub cluster: Text,
    /// These are the cluster's hub and its destination there. A Flux cluster has neither.
    pub place: Option<(Text, Destination)>,
    /// Only a cluster with the per-addon layout contributes to the hub's output.
    pub contribution: Option<HubContribution>,
}

impl HubCluster {
    /// Returns the cluster's destination, if `hub` is the one that serves it.
    fn destination_on(&self, hub: &Text) -> Option<&Destination> {
        let (own_hub, destination) = self.place.as_ref()?;
        (own_hub == hub).then_some(destination)
    }
}

/// A `HubContribution` holds what one declared cluster adds to its hub's output.
pub struct HubContribution {
    pub namespace: Text,
    pub set_patches: SetPatches,
    pub secret: Option<Node>,
    /// Each addon's name is paired with the cluster's list element in that addon's ApplicationSet.
    pub elements: Vec<(Text, Node)>,
}

/// Returns the addon's name and the list element that carries a declared cluster's Application.
pub(super) fn element(cluster: &str, application: &Application<'_>) -> (Text, Node) {
    let Application { addon, name, object, .. } = application;
    let mut patch = labelled(object.clone(), cluster, &addon.name);
    let project = patch.remove_path(&["spec", "project"]).unwrap_or_default();
    let values = map! { "name" => &name.value, "project" => project, "patch" => patch };
    (addon.name.value.clone(), map! { "values" => values })
}

/// Returns the Application with stackgen's labels and without its name, which the template sets.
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

/// Counts the outputs with these names, as in `2 clusters and 1 hub`.
pub fn count_outputs(names: &[Text]) -> String {
    let hubs = names.iter().filter(|name| is_hub_output(name)).count();
    match (names.len() - hubs, hubs) {
        (clusters, 0) => count(clusters, "cluster"),
        (0, hubs) => count(hubs, "hub"),
        (clusters, hubs) => format!("{} and {}", count(clusters, "cluster"), count(hubs, "hub")),
    }
}

pub fn hub_directory(hub: &str) -> RelPath {
    RelPath::new("rendered").join(output_name(hub)).join(OUTPUT_FOLDER)
}

/// `Hubs` renders the output of every hub that has the per-addon layout.
pub struct Hubs<'a> {
    pub fleet: &'a Fleet<'a>,
    /// These are all the declared clusters, whatever their hub or layout.
    pub members: &'a [HubCluster],
    pub classes: &'a [ClusterClass],
    /// Each cluster class has its Application templates here, in the order of `classes`.
    pub outcomes: &'a [Vec<ApplicationTemplate>],
    /// Problems are reported at this place, where the layout is chosen.
    pub origin: Span,
}

impl Hubs<'_> {
    /// Returns one output for each hub, in the order of their names.
    pub fn render(&self, report: &mut Report) -> Vec<Rendered> {
        let namespaces = self.namespaces_by_hub(report);
        namespaces.into_iter().map(|(hub, namespace)| self.render_hub(hub, namespace, report)).collect()
    }

    /// Returns the namespace of each hub's Argo CD, and reports a hub whose clusters disagree on it.
    fn namespaces_by_hub(&self, report: &mut Report) -> BTreeMap<&Text, &Text> {
        let mut pairs = BTreeSet::new();
        for cluster in self.members {
            if let (Some((hub, _)), Some(contribution)) = (&cluster.place, &cluster.contribution) {
                pairs.insert((hub, &contribution.namespace));
            }
        }
        for template in self.outcomes.iter().flatten() {
            if let Some((hub, namespace)) = &template.hub {
                pairs.insert((hub, namespace));
            }
        }
        let mut namespaces = BTreeMap::new();
        for (hub, namespace) in pairs {
            if let Some(other) = namespaces.insert(hub, namespace) {
                let message = format!(
                    "the clusters of the hub `{hub}` share ApplicationSets, but \
                     `argocd.namespace` is both {other} and {namespace}"
                );
                report.push(
                    Diagnostic::new(Code::Layout, message)
                        .at(self.origin)
                        .help("give each Argo CD a hub name of its own"),
                );
            }
        }
        namespaces
    }

    fn render_hub(&self, hub: &Text, namespace: &Text, report: &mut Report) -> Rendered {
        let directory = hub_directory(hub);
        let classes = self.classes_on(hub);
        let documents = self.secrets_and_sets(hub, namespace, &classes, report);

        let mut tree = Tree::new(self.fleet.published_folder().join(&directory));
        tree.add(RelPath::new(APPLICATION_SET_FILE), documents.0, true);
        add_hub_file(self.fleet, hub, &format!("addons.{hub}"), &mut tree);
        let chart_files = templates_of(&classes).flat_map(|template| &template.files);
        let by_path: BTreeMap<_, _> = chart_files.map(|file| (&file.path, file)).collect();
        tree.files.extend(by_path.into_values().cloned());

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
        let addons = placements(classes.into_iter().map(|(class, templates)| (class.name(), templates)));
        let marker = Marker { header, addons, files: tree.paths() };
        Rendered { files: tree.files, marker, member: None }
    }

    /// Returns the cluster classes that a hub serves. Each keeps its templates for that hub, and those
    /// whose hub is not known.
    fn classes_on(&self, hub: &Text) -> Vec<ClassTemplates<'_>> {
        let is_on_hub =
            |template: &ApplicationTemplate| template.hub.as_ref().is_some_and(|(own, _)| own == hub);
        let mut classes = Vec::new();
        for (class, templates) in self.classes.iter().zip(self.outcomes) {
            if templates.iter().any(is_on_hub) {
                let kept = templates.iter().filter(|template| template.hub.is_none() || is_on_hub(template));
                classes.push((class, kept.collect()));
            }
        }
        classes
    }

    /// Returns the clusters that a hub's cluster generators must leave out.
    fn declared_clusters(&self, hub: &Text) -> DeclaredClusters {
        let mut declared = DeclaredClusters::default();
        for cluster in self.members {
            // The names of other hubs' clusters count too: a Secret may be left over from before a move.
            declared.names.insert(cluster.cluster.clone());
            match cluster.destination_on(hub) {
                Some(Destination::Name(name)) => declared.names.insert(name.clone()),
                Some(Destination::Server(server)) => declared.servers.insert(server.clone()),
                None => continue,
            };
        }
        declared
    }

    /// Returns the patches of a hub's ApplicationSets, on which all of its clusters must agree.
    fn set_patches(&self, hub: &Text, classes: &[ClassTemplates<'_>], report: &mut Report) -> SetPatches {
        let members = self.members.iter().filter(|cluster| cluster.destination_on(hub).is_some());
        let declared = members.filter_map(|cluster| Some(&cluster.contribution.as_ref()?.set_patches));
        let templates = templates_of(classes).filter(|template| template.hub.is_some());
        let mut wanted = templates.map(|template| &template.set_patches).chain(declared);
        let Some(first) = wanted.next() else { return SetPatches::default() };

        let mut odd_one = first.patches.iter().find(|patch| reads_the_secret(patch));
        if let Some(other) = wanted.find(|other| other.patches != first.patches) {
            let is_shared = |patch: &&Node| first.patches.contains(patch) && other.patches.contains(patch);
            let both = || other.patches.iter().chain(&first.patches);
            odd_one = both().find(|patch| !is_shared(patch)).or(both().next());
        }
        let Some(patch) = odd_one else { return first.clone() };
        let message = format!(
            "the clusters of the hub `{hub}` share ApplicationSets, so `argocd.applicationSet` cannot \
             differ between them"
        );
        let help = "set it for the whole hub, such as in stackgen.yaml, without `cluster.` expressions";
        report.push(Diagnostic::new(Code::Layout, message).at(patch.span.or(self.origin)).help(help));
        SetPatches::default()
    }

    /// Returns the Secrets of a hub's declared clusters, followed by one ApplicationSet for each addon.
    fn secrets_and_sets(
        &self,
        hub: &Text,
        namespace: &Text,
        classes: &[ClassTemplates<'_>],
        report: &mut Report,
    ) -> Documents {
        let mut documents = Documents::default();
        let mut elements_by_addon: BTreeMap<&Text, Vec<Node>> =
            templates_of(classes).map(|template| (&template.addon, Vec::new())).collect();
        for cluster in self.members.iter().filter(|cluster| cluster.destination_on(hub).is_some()) {
            let Some(contribution) = &cluster.contribution else { continue };
            if let Some(secret) = &contribution.secret {
                documents.push(secret, self.origin, report);
            }
            for (addon, element) in &contribution.elements {
                elements_by_addon.entry(addon).or_default().push(element.clone());
            }
        }
        let declared = self.declared_clusters(hub);
        let patches = self.set_patches(hub, classes, report);
        for (addon, elements) in elements_by_addon {
            let mut generators = Vec::new();
            if !elements.is_empty() {
                generators.push(map! { "list" => map! { "elements" => elements } });
            }
            let classes = narrowed_to_addon(classes, addon);
            if let Some(name) = application_name(&classes, report) {
                let discovered = DiscoveredClusters {
                    addon,
                    name,
                    classes: &classes,
                    all_classes: self.classes,
                    declared: &declared,
                };
                generators.push(discovered.generator());
            }
            if !generators.is_empty() {
                self.add_set(addon, namespace, generators, &patches, &mut documents, report);
            }
        }
        documents
    }

    fn add_set(
        &self,
        addon: &str,
        namespace: &str,
        generators: Vec<Node>,
        patches: &SetPatches,
        documents: &mut Documents,
        report: &mut Report,
    ) {
        let template = map! {
            "metadata" => map! { "name" => "{{ .values.name }}" },
            "spec" => map! {
                "project" => "{{ or (index .values \"fault\") .values.project }}",
                "destination" => Node::default(),
            },
        };
        let patch = "{{ if kindIs \"string\" .values.patch }}{{ .values.patch }}{{ else \
             }}{{ toJson .values.patch }}{{ end }}";
        let name = Spanned::new(Text::from(format!("addon-{addon}")), self.origin);
        report.check(names::check(names::Rule::Object("ApplicationSet"), &name));
        let mut set = set_object(
            map! {
                "name" => &name.value,
                "namespace" => namespace,
                "labels" => map! { ADDON_LABEL => addon },
            },
            generators,
            template,
            patch,
        );
        // Every set has the same patches, and so the same problems.
        let mut problems = Report::default();
        patches.apply(&mut set, &mut problems);
        report.append_new(problems);
        let size = emit(&set).len();
        if size > MAX_OBJECT_BYTES {
            let message = format!(
                "the ApplicationSet {name} takes {} KiB, and the limit is {}",
                size >> 10,
                MAX_OBJECT_BYTES >> 10
            );
            let help = "it holds the addon's values once for each declared cluster: give \
                 such clusters `argocd: {layout: perCluster}`";
            report.push(Diagnostic::new(Code::Oversized, message).at(self.origin).help(help));
            return;
        }
        documents.push(&set, self.origin, report);
    }
}

fn reads_the_secret(patch: &Node) -> bool {
    let mut found = false;
    patch.walk(&mut |entry, node| {
        found |= entry.is_some_and(|entry| has_placeholder(&entry.key));
        found |= node.as_written().is_some_and(has_placeholder);
    });
    found
}

/// Returns every class, with only its templates for one addon.
fn narrowed_to_addon<'a>(classes: &[ClassTemplates<'a>], addon: &Text) -> Vec<ClassTemplates<'a>> {
    let mut narrowed = classes.to_vec();
    for (_, templates) in &mut narrowed {
        templates.retain(|template| template.addon == *addon);
    }
    narrowed
}

/// Returns the Go expression that names an addon's Application on every discovered cluster.
///
/// An Application that is held as it is must be found by its name, so the name has to follow from
/// the Secret's name alone.
fn application_name<'a>(classes: &[ClassTemplates<'a>], report: &mut Report) -> Option<&'a str> {
    let names: Vec<_> = templates_of(classes).filter_map(|template| template.name.as_ref()).collect();
    let first = *names.first()?;
    for name in names {
        let reads_metadata = name.contains("(dig ");
        let reads_cluster_name = name.split([' ', ')']).any(|word| word == ".name");
        if name.value != first.value || reads_metadata || !reads_cluster_name {
            let message = "under `perAddon`, an Application's name must be made of the cluster's \
                 name, and not vary with its labels or facts";
            let help =
                "set one `argocd.applicationName` for the hub, such as ${{ cluster.name }}-${{ addon.name }}";
            report.push(Diagnostic::new(Code::Layout, message).at(name.span).help(help));
            return None;
        }
    }
    Some(first)
}

/// Returns each distinct way in which an addon is installed, with the cluster classes that have it.
pub fn placements<'a>(
    classes: impl IntoIterator<Item = (Text, Vec<&'a ApplicationTemplate>)>,
) -> Vec<Installed> {
    let mut placements: Vec<(&Installed, BTreeMap<Text, Selection>)> = Vec::new();
    for (class, templates) in classes {
        let mut by_addon: BTreeMap<&Text, Vec<&ApplicationTemplate>> = BTreeMap::new();
        for template in templates {
            by_addon.entry(&template.addon).or_default().push(template);
        }
        for templates in by_addon.into_values() {
            let selection = generators::selection(&templates);
            for installed in templates.iter().filter_map(|template| template.installed.as_ref()) {
                let at = placements.iter().position(|(known, _)| *known == installed).unwrap_or_else(|| {
                    placements.push((installed, BTreeMap::new()));
                    placements.len() - 1
                });
                placements[at].1.insert(class.clone(), selection.clone());
            }
        }
    }
    placements.sort_by_key(|(installed, _)| &installed.name);
    let with_classes = |(installed, selected): (&Installed, BTreeMap<Text, Selection>)| Installed {
        classes: selected.keys().cloned().collect(),
        selected,
        ..installed.clone()
    };
    placements.into_iter().map(with_classes).collect()
}
