//! An ApplicationSet over clusters, and the Application that it generates for one.

use super::cluster::Subject;
use super::condition::Selector;
use super::template::{Dialect, Renderer};
use super::tree::{merge, overlay};
use super::unconvertible;
use crate::diagnostic::{Diagnostic, Result, Span};
use crate::import::left_out;
use crate::yaml::{self, Node, Text};

/// With one generator. A set that has several, or a list in a matrix, is one of these for each.
#[derive(Clone)]
pub struct ApplicationSet {
    pub name: Text,
    pub namespace: Option<Text>,
    pub place: Span,
    pub generator: Generator,
    pub template: Node,
    dialect: Dialect,
    patch: Option<Node>,
    preserves_resources: bool,
}

#[derive(Clone)]
pub struct Generator {
    pub base: Clusters,
    /// The later generators of a merge, which only change values.
    pub overlays: Vec<Clusters>,
    /// Of a list that is in a matrix with the clusters.
    element: Node,
}

#[derive(Clone)]
pub struct Clusters {
    pub selector: Selector,
    values: Node,
}

pub struct Generated {
    pub application: Node,
    /// Whether deleting it uninstalls the addon.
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
        let dialect = match is_on(&["spec", "goTemplate"]) {
            true => Dialect::Go { is_strict: options.contains(&"missingkey=error".into()) },
            false => Dialect::Plain,
        };
        let mut template = required("template")?.clone();
        // A fleet sends each Application to its cluster unless it is told otherwise.
        for key in ["name", "server"] {
            let written = template.written_at(&["spec", "destination", key]).unwrap_or_default();
            if written.replace([' ', '.'], "") == format!("{{{{{key}}}}}") {
                template.remove_path(&["spec", "destination", key]);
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
            dialect,
            patch: object.get_path(&["spec", "templatePatch"]).filter(|patch| !patch.is_null()).cloned(),
            preserves_resources: is_on(&["spec", "syncPolicy", "preserveResourcesOnDeletion"]),
        };
        Ok(generators.into_iter().map(with).collect())
    }

    pub fn selects(&self, subject: Subject<'_>) -> bool {
        self.generator.base.selector.matches(subject.traits())
    }

    /// Whether or not it selects the subject.
    pub fn generate(&self, subject: Subject<'_>) -> Result<Generated> {
        let render = |template: &Node, parameters: &Node| {
            Renderer { dialect: self.dialect, parameters, is_general: subject.is_general() }.node(template)
        };
        let Generator { base, overlays, element } = &self.generator;
        let mut own = subject.parameters();
        merge(&mut own, element);
        let mut parameters = own.clone();
        for clusters in
            [base].into_iter().chain(overlays.iter().filter(|later| later.selector.matches(subject.traits())))
        {
            merge(parameters.make_map().slot("values"), &render(&clusters.values, &own)?);
        }
        let mut application = render(&self.template, &parameters)?;
        if let Some(patch) = &self.patch {
            overlay(&mut application, &parse_embedded(&render(patch, &parameters)?)?, &Node::is_null);
        }
        Ok(Generated { application, cascades: !self.preserves_resources })
    }
}

/// YAML in a string.
pub fn parse_embedded(text: &Node) -> Result<Node> {
    yaml::parse_as_helm(yaml::Input::transient("", text.as_written().unwrap_or_default())).map_err(
        |problem| {
            let mut tags = text
                .as_written()
                .unwrap_or_default()
                .split("{{")
                .skip(1)
                .filter_map(|rest| rest.split_once("}}"));
            let unset = tags.find(|(name, _)| {
                ["metadata.", "values."].iter().any(|start| name.trim().starts_with(start))
            });
            let reason = match unset {
                Some((name, _)) => {
                    format!("`{}` is not set, which leaves text that is not YAML", name.trim())
                }
                None => format!("once it is filled in, this is not YAML: {}", problem.message),
            };
            unconvertible(reason, unset.map_or(text.span, |(name, _)| text.span.narrow(name)))
        },
    )
}

impl Generator {
    fn read(node: &Node) -> Result<Vec<Self>> {
        let unsupported = |what: &str, place: Span| unconvertible(format!("{what} is not supported"), place);
        let [only] = node.entries() else {
            return Err(unsupported("a generator with a `selector` beside it", node.span));
        };
        let children = only.value.get("generators").and_then(Node::as_list).unwrap_or(&[]);
        if let Some(template) = only.value.get("template").filter(|template| !template.entries().is_empty()) {
            return Err(unsupported("a generator's own `template`", template.span));
        }
        let single = |child: &Node| match Self::read(child)?.as_slice() {
            [Self { base, overlays, element }] if overlays.is_empty() && element.entries().is_empty() => {
                Ok(base.clone())
            }
            _ => Err(unsupported("a merge of anything but cluster generators", child.span)),
        };
        match (only.key.as_str(), children) {
            ("clusters", _) if only.value.get("flatList").is_none() => {
                let mut values = Node::default();
                // They are strings to Argo CD, and a version must keep its spelling.
                for entry in only.value.get("values").map_or(&[][..], Node::entries) {
                    values.set_path(
                        &[&entry.key],
                        Node::from(entry.value.as_written().unwrap_or_default()).at(entry.value.span),
                    );
                }
                let base = Clusters { selector: Selector::read(only.value.get("selector"))?, values };
                Ok(vec![Self { base, overlays: Vec::new(), element: Node::default() }])
            }
            ("merge", [first, later @ ..]) => {
                let keys = only.value.get("mergeKeys").and_then(Node::as_list).unwrap_or(&[]);
                if keys.is_empty()
                    || !keys
                        .iter()
                        .all(|key| matches!(key.as_written(), Some("server" | "name" | "nameNormalized")))
                {
                    return Err(unsupported(
                        "a merge by anything but the cluster's `server` or `name`",
                        only.key_span,
                    ));
                }
                Ok(vec![Self {
                    base: single(first)?,
                    overlays: later.iter().map(single).collect::<Result<_>>()?,
                    element: Node::default(),
                }])
            }
            ("matrix", [first, second]) => {
                let (list, other) =
                    if first.get("list").is_some() { (first, second) } else { (second, first) };
                let elements = list
                    .get_path(&["list", "elements"])
                    .and_then(Node::as_list)
                    .filter(|_| list.entries().len() == 1);
                // One child of a matrix can read the parameters of the other.
                let is_templated = |node: &Node| yaml::inline(node).contains("{{");
                let (Some(elements), false) = (elements, is_templated(list) || is_templated(other)) else {
                    return Err(unsupported(
                        "a matrix of anything but clusters and a plain list",
                        only.key_span,
                    ));
                };
                let generators = Self::read(other)?;
                let with = |element: &Node| {
                    generators
                        .iter()
                        .map(|generator| Self { element: element.clone(), ..generator.clone() })
                        .collect::<Vec<_>>()
                };
                Ok(elements.iter().flat_map(with).collect())
            }
            (kind, _) => Err(unsupported(&format!("this `{kind}` generator"), only.key_span)),
        }
    }
}

/// What an ApplicationSet says about itself, and so has no place in one that holds a cluster's addons.
pub fn lost_settings(object: &Node) -> Vec<Diagnostic> {
    let settings: [(&[&str], &str); 5] = [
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
        (&["metadata", "annotations", "argocd.argoproj.io/sync-wave"], "order addons with `dependsOn`"),
    ];
    let found = settings.into_iter().filter_map(|(path, help)| {
        Some(left_out(
            format!("an ApplicationSet's own `{}` is not carried over", path.last()?),
            object.get_path(path)?.span,
            help,
        ))
    });
    found.collect()
}
