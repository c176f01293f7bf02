//! This module reads an ApplicationSet over clusters, and generates its Application as Argo CD would.

use super::cluster::Recipient;
use super::selector::{LabelRequirement, LabelSelector};
use super::template::{Dialect, Renderer};
use super::tree::{merge, overlay};
use super::unconvertible;
use crate::diagnostic::{Diagnostic, Result, Span};
use crate::import::argocd::waves::wave_of;
use crate::import::left_out;
use crate::render::sources_of;
use crate::resolve::IN_CLUSTER;
use crate::yaml::{self, Node, Text};

/// An `ApplicationSet` here has exactly one generator. A set that has several, or a list in a matrix, is
/// read as one of these for each.
#[derive(Clone)]
pub struct ApplicationSet {
    pub name: Text,
    pub namespace: Option<Text>,
    pub place: Span,
    pub generator: Generator,
    pub template: Node,
    pub wave: i64,
    /// The template names its own cluster by this key of the destination, which is taken out of it.
    pub own_destination: Option<&'static str>,
    /// A plain Application serves only the cluster of this name or URL, unless it deploys to its own.
    only_cluster: Option<Text>,
    dialect: Dialect,
    patch: Option<Node>,
    preserves_resources: bool,
}

/// A `Generator` is a cluster generator, alone or in a merge or a matrix.
#[derive(Clone)]
pub struct Generator {
    pub base: ClusterGenerator,
    /// These are the later generators of a merge, which only change values.
    pub overlays: Vec<ClusterGenerator>,
    /// In a matrix of a list and the clusters, this is one element of the list.
    element: Node,
}

/// A `ClusterGenerator` selects clusters by their labels, and gives them `values`.
#[derive(Clone)]
pub struct ClusterGenerator {
    pub selector: LabelSelector,
    values: Node,
}

/// A `Generated` is the Application that an ApplicationSet makes, as plain data.
pub struct Generated {
    pub application: Node,
    /// This is true if deleting the Application uninstalls the addon.
    pub cascades: bool,
}

impl ApplicationSet {
    pub fn read(object: &Node) -> Result<Vec<Self>> {
        let place = object.get_path(&["metadata", "name"]).unwrap_or(object).span;
        let required = |key: &str| {
            object
                .get_path(&["spec", key])
                .ok_or_else(|| unconvertible(format!("this ApplicationSet has no `{key}`"), place))
        };
        let is_on = |path: &[&str]| object.get_path(path).is_some_and(|node| *node == true.into());
        let options = object.get_path(&["spec", "goTemplateOptions"]).and_then(Node::as_list).unwrap_or(&[]);
        let dialect = if is_on(&["spec", "goTemplate"]) {
            Dialect::Go { is_strict: options.contains(&"missingkey=error".into()) }
        } else {
            Dialect::Plain
        };
        let mut template = required("template")?.clone();
        // A fleet sends each Application to its cluster unless it is told otherwise.
        let mut own_destination = None;
        for key in ["name", "server"] {
            let written = template.written_at(&["spec", "destination", key]).unwrap_or_default();
            if written.replace([' ', '.'], "") == format!("{{{{{key}}}}}") {
                template.remove_path(&["spec", "destination", key]);
                own_destination = Some(key);
            }
        }
        let mut generators = Vec::new();
        for node in required("generators")?.as_list().unwrap_or(&[]) {
            generators.extend(Generator::read(node)?);
        }
        if generators.is_empty() {
            return Err(unconvertible("this ApplicationSet has no generator", place));
        }
        let with = |generator| Self {
            name: object.written_at(&["metadata", "name"]).unwrap_or_default().into(),
            namespace: object.written_at(&["metadata", "namespace"]).map(Text::from),
            place,
            generator,
            template: template.clone(),
            wave: wave_of(object),
            own_destination,
            only_cluster: None,
            dialect,
            patch: object.get_path(&["spec", "templatePatch"]).filter(|patch| !patch.is_null()).cloned(),
            preserves_resources: is_on(&["spec", "syncPolicy", "preserveResourcesOnDeletion"]),
        };
        Ok(generators.into_iter().map(with).collect())
    }

    /// Reads a plain Application as a set that generates just that.
    pub fn of_application(object: &Node) -> Result<Self> {
        let destination = ["name", "server"]
            .into_iter()
            .find_map(|key| object.written_at(&["spec", "destination", key]))
            .filter(|known_as| *known_as != "in-cluster" && !known_as.starts_with(IN_CLUSTER));
        Ok(Self {
            name: object.written_at(&["metadata", "name"]).unwrap_or_default().into(),
            namespace: object.written_at(&["metadata", "namespace"]).map(Text::from),
            place: object.get_path(&["metadata", "name"]).unwrap_or(object).span,
            generator: Generator::read_clusters(&Node::default())?,
            template: object.clone(),
            wave: wave_of(object),
            own_destination: None,
            only_cluster: destination.map(Text::from),
            dialect: Dialect::Verbatim,
            patch: None,
            preserves_resources: true,
        })
    }

    /// Returns whether both are plain Applications for the same cluster, with different specs.
    pub fn contradicts(&self, other: &Self) -> bool {
        [self, other].iter().all(|set| matches!(set.dialect, Dialect::Verbatim))
            && self.only_cluster == other.only_cluster
            && self.template.get("spec") != other.template.get("spec")
    }

    pub fn sources(&self) -> &[Node] {
        sources_of(&self.template)
    }

    /// Returns what the set's selector asks of a cluster.
    pub fn requirements(&self) -> &[LabelRequirement] {
        &self.generator.base.selector.0
    }

    pub fn selects(&self, recipient: Recipient<'_>) -> bool {
        match (&self.only_cluster, recipient) {
            (None, _) => self.generator.base.selector.matches(recipient.attributes()),
            (Some(known_as), Recipient::Cluster(cluster)) => cluster.is_known_as(known_as),
            (Some(_), Recipient::AnyCluster(_)) => false,
        }
    }

    /// Generates the Application for a recipient, whether or not the set selects it.
    pub fn generate(&self, recipient: Recipient<'_>) -> Result<Generated> {
        let render = |template: &Node, parameters: &Node| {
            Renderer { dialect: self.dialect, parameters, is_general: recipient.is_general() }.node(template)
        };
        let Generator { base, overlays, element } = &self.generator;
        let mut own = recipient.parameters();
        merge(&mut own, element);
        let mut parameters = own.clone();
        let matching = overlays.iter().filter(|later| later.selector.matches(recipient.attributes()));
        for clusters in [base].into_iter().chain(matching) {
            merge(parameters.make_map().slot("values"), &render(&clusters.values, &own)?);
        }
        let mut application = render(&self.template, &parameters)?;
        if let Some(patch) = &self.patch {
            overlay(&mut application, &parse_embedded(&render(patch, &parameters)?)?, &Node::is_null);
        }
        Ok(Generated { application, cascades: !self.preserves_resources })
    }
}

/// Parses the YAML that a string holds, as Helm would.
pub fn parse_embedded(node: &Node) -> Result<Node> {
    let text = node.as_written().unwrap_or_default();
    yaml::parse_as_helm(yaml::Input::transient("", text)).map_err(|problem| match unfilled_parameter(text) {
        Some(name) => {
            let reason = format!("`{}` is not set, which leaves text that is not YAML", name.trim());
            unconvertible(reason, node.span.narrow(name))
        }
        None => {
            unconvertible(format!("once it is filled in, this is not YAML: {}", problem.message), node.span)
        }
    })
}

/// Returns the first `{{parameter}}` that Argo CD left in the text because it is not set.
fn unfilled_parameter(text: &str) -> Option<&str> {
    let mut names = text.split("{{").skip(1).filter_map(|rest| Some(rest.split_once("}}")?.0));
    names.find(|name| name.trim().starts_with("metadata.") || name.trim().starts_with("values."))
}

fn unsupported(what: &str, place: Span) -> Diagnostic {
    unconvertible(format!("{what} is not supported"), place)
}

impl Generator {
    /// Reads one item of `generators`. A matrix gives one generator for each element of its list.
    fn read(node: &Node) -> Result<Vec<Self>> {
        let [only] = node.entries() else {
            return Err(unsupported("a generator with a `selector` beside it", node.span));
        };
        let children = only.value.get("generators").and_then(Node::as_list).unwrap_or(&[]);
        if let Some(template) = only.value.get("template").filter(|template| !template.entries().is_empty()) {
            return Err(unsupported("a generator's own `template`", template.span));
        }
        match (only.key.as_str(), children) {
            ("clusters", _) if only.value.get("flatList").is_none() => {
                Ok(vec![Self::read_clusters(&only.value)?])
            }
            ("merge", [first, later @ ..]) => {
                check_merge_keys(&only.value, only.key_span)?;
                let base = Self::read_merged(first)?;
                let overlays = later.iter().map(Self::read_merged).collect::<Result<_>>()?;
                Ok(vec![Self { base, overlays, element: Node::default() }])
            }
            ("matrix", [first, second]) => Self::read_matrix(first, second, only.key_span),
            (name, _) => Err(unsupported(&format!("this `{name}` generator"), only.key_span)),
        }
    }

    fn read_clusters(generator: &Node) -> Result<Self> {
        let mut values = Node::default();
        // The values are strings to Argo CD, and a version must keep its spelling.
        for entry in generator.get("values").map_or(&[][..], Node::entries) {
            let text = Node::from(entry.value.as_written().unwrap_or_default());
            values.set_path(&[&entry.key], text.at(entry.value.span));
        }
        let base = ClusterGenerator { selector: LabelSelector::read(generator.get("selector"))?, values };
        Ok(Self { base, overlays: Vec::new(), element: Node::default() })
    }

    /// Reads one child of a merge, which must be a plain cluster generator.
    fn read_merged(child: &Node) -> Result<ClusterGenerator> {
        match Self::read(child)?.as_slice() {
            [Self { base, overlays, element }] if overlays.is_empty() && element.entries().is_empty() => {
                Ok(base.clone())
            }
            _ => Err(unsupported("a merge of anything but cluster generators", child.span)),
        }
    }

    fn read_matrix(first: &Node, second: &Node, place: Span) -> Result<Vec<Self>> {
        let (list, other) = if first.get("list").is_some() { (first, second) } else { (second, first) };
        // One child of a matrix can read the parameters of the other.
        let is_templated = |node: &Node| yaml::inline(node).contains("{{");
        let is_plain = list.entries().len() == 1 && !is_templated(list) && !is_templated(other);
        let elements = match list.get_path(&["list", "elements"]).and_then(Node::as_list) {
            Some(elements) if is_plain => elements,
            _ => return Err(unsupported("a matrix of anything but clusters and a plain list", place)),
        };
        let generators = Self::read(other)?;
        let mut product = Vec::new();
        for element in elements {
            for generator in &generators {
                product.push(Self { element: element.clone(), ..generator.clone() });
            }
        }
        Ok(product)
    }
}

fn check_merge_keys(generator: &Node, place: Span) -> Result<()> {
    let keys = generator.get("mergeKeys").and_then(Node::as_list).unwrap_or(&[]);
    let names_cluster = |key: &Node| matches!(key.as_written(), Some("server" | "name" | "nameNormalized"));
    if keys.is_empty() || !keys.iter().all(names_cluster) {
        return Err(unsupported("a merge by anything but the cluster's `server` or `name`", place));
    }
    Ok(())
}

/// Warns of what an ApplicationSet says about itself, which has no place in one that holds all of a
/// cluster's addons.
pub fn lost_settings(object: &Node) -> Vec<Diagnostic> {
    let settings: [(&[&str], &str); 4] = [
        (&["spec", "strategy"], "roll out with `promotion`, and order addons with `dependsOn`"),
        (
            &["spec", "ignoreApplicationDifferences"],
            "changes that are made to the Applications by hand will be undone",
        ),
        (&["spec", "preservedFields"], "set the fields in the addon's `application`"),
        (
            &["spec", "syncPolicy", "applicationsSync"],
            "stackgen's ApplicationSets create, update and delete Applications",
        ),
    ];
    let mut warnings = Vec::new();
    for (path, help) in settings {
        if let Some(setting) = object.get_path(path)
            && let Some(key) = path.last()
        {
            let message = format!("an ApplicationSet's own `{key}` is not carried over");
            warnings.push(left_out(message, setting.span, help));
        }
    }
    warnings
}
