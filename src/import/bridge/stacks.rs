//! The chart's stacks: files of chart versions for each Kubernetes minor, and who gets which.

use std::collections::BTreeMap;

use super::chart::is_on;
use super::chart_template::setting;
use super::cluster::{Cluster, Subject};
use super::condition::{ClusterAttribute, Condition, Distinctions};
use super::placeholder::Placeholder;
use super::repository::{Repository, is_yaml};
use super::template::{Dialect, Renderer};
use super::tree::merge;
use super::unconvertible;
use crate::diagnostic::Result;
use crate::fleet::{Minor, RelPath};
use crate::yaml::{Node, map};

const VERSION_LABEL: &str = "kubernetes_version";

pub struct Stacks<'a> {
    repository: &'a Repository<'a>,
    /// The chart's.
    values: Node,
    /// What each minor's `addons-config.yaml` says.
    pub configs: BTreeMap<Minor, Node>,
    /// Each minor's stacks, the oldest first.
    pub files: BTreeMap<Minor, Vec<RelPath>>,
}

impl<'a> Stacks<'a> {
    pub fn read(repository: &'a Repository<'a>, values: Node) -> Result<Self> {
        let mut stacks = Self { repository, values, configs: BTreeMap::new(), files: BTreeMap::new() };
        let template = stacks.path(
            "stackPathConfigPrefix",
            &Placeholder::Label(VERSION_LABEL.into()).token(),
            "stackPathConfig",
        );
        let parameters = Subject::Kind(&Condition::default()).parameters();
        let pattern =
            Renderer { dialect: Dialect::Go { is_strict: false }, parameters: &parameters, is_general: true }
                .node(&template)?;
        for (kind, config) in repository.matches(pattern.as_written().unwrap_or_default()) {
            let Some(minor) = kind.label(VERSION_LABEL).and_then(|minor| Minor::parse(minor)) else {
                continue;
            };
            stacks.configs.insert(minor, repository.values(config)?);
            let folder = stacks.of_kind(minor, &Condition::default())?.parent();
            let mut files = Vec::new();
            for path in repository.below(&folder).filter(|path| is_yaml(path) && *path != config) {
                files.extend(repository.values(path)?.get("addons").map(|_| path.clone()));
            }
            // v1.10 follows v1.9.
            files.sort_by_cached_key(|path| {
                Vec::from_iter(
                    path.name()
                        .split(|c: char| !c.is_ascii_digit())
                        .filter_map(|number| number.parse::<u64>().ok()),
                )
            });
            stacks.files.insert(minor, files);
        }
        let place = stacks.values.get("useStack").map(|node| node.span).unwrap_or_default();
        match stacks.configs.is_empty() {
            true => Err(unconvertible(
                "`useStack` is on, but the repository has no stacks where the chart looks",
                place,
            )),
            false => Ok(stacks),
        }
    }

    fn path(&self, prefix: &str, minor: &str, file: &str) -> Node {
        let [base, prefix, name] = ["repoURLGitBasePath", prefix, file].map(|key| setting(&self.values, key));
        Node::from(format!("{base}{prefix}{minor}/{name}")).at(self
            .values
            .get(file)
            .map(|node| node.span)
            .unwrap_or_default())
    }

    fn choose(&self, minor: Minor, mut parameters: Node, is_strict: bool) -> Result<RelPath> {
        let template = self.path("stackPathPrefix", &minor.to_string(), "stackPath");
        let config = self.configs.get(&minor).ok_or_else(|| {
            unconvertible(format!("there is no stack for Kubernetes {minor}"), template.span)
        })?;
        merge(&mut parameters, config);
        let path =
            Renderer { dialect: Dialect::Go { is_strict }, parameters: &parameters, is_general: false }
                .node(&template)?;
        let path = path.as_written().unwrap_or_default();
        let file = self.repository.file(path, &Condition::default());
        file.cloned().ok_or_else(|| {
            unconvertible(
                format!("this chooses {path}, which does not exist"),
                config.entries().first().map_or(template.span, |entry| entry.key_span),
            )
        })
    }

    pub fn of_kind(&self, minor: Minor, kind: &Condition) -> Result<RelPath> {
        let name = kind.0.get(&ClusterAttribute::Name).cloned().unwrap_or_default();
        let mut parameters = map! { "name" => &name, "nameNormalized" => &name };
        for key in ["environment", "tenant"] {
            parameters.set_path(&["metadata", "labels", key], kind.label(key).cloned().unwrap_or_default());
        }
        parameters.set_path(
            &["metadata", "annotations", &self.repository.annotation("basepath")],
            self.repository.base_path(),
        );
        self.choose(minor, parameters, false)
    }

    pub fn of_cluster(&self, cluster: &Cluster) -> Result<RelPath> {
        let minor =
            cluster.traits.label(VERSION_LABEL).and_then(|minor| Minor::parse(minor)).ok_or_else(|| {
                let place = self.values.get("useStack").map(|node| node.span).unwrap_or_default();
                unconvertible(
                    "a stack is chosen by the label `kubernetes_version`, which is not set to a minor",
                    place,
                )
            })?;
        let options = self.values.get("goTemplateOptions").and_then(Node::as_list).unwrap_or(&[]);
        self.choose(
            minor,
            Subject::Cluster(cluster).parameters(),
            options.contains(&"missingkey=error".into()),
        )
    }

    /// The tenants and environments that a minor's config names, and each cluster that it names.
    pub fn mentions(&self, minor: Minor) -> (Distinctions, Vec<Condition>) {
        let (mut distinctions, mut clusters) = (Distinctions::default(), Vec::new());
        let Some(config) = self.configs.get(&minor) else { return (distinctions, clusters) };
        let tenants = config.get("tenants").map_or(&[][..], Node::entries).iter();
        let tenants = tenants.map(|tenant| {
            (Condition::default().with(ClusterAttribute::label("tenant"), &tenant.key), &tenant.value)
        });
        for (owner, choices) in tenants.chain([(Condition::default(), config)]) {
            let names =
                |key: &str| choices.get(key).map_or(&[][..], Node::entries).iter().map(|entry| &entry.key);
            distinctions.add_all(&owner);
            names("environments")
                .for_each(|name| distinctions.add(ClusterAttribute::label("environment"), name));
            clusters.extend(names("clusters").map(|name| owner.with(ClusterAttribute::Name, name)));
        }
        (distinctions, clusters)
    }

    /// The keys of a stack's entry that name its chart, if it has them all.
    pub fn origin(&self, file: &RelPath, key: &str) -> Option<Node> {
        let stack = self.repository.values(file).ok()?;
        let mut origin = Node::default();
        for field in
            ["repoUrl", if is_on(&self.values, "useStackChart") { "chart" } else { "path" }, "targetRevision"]
        {
            let value = stack.get_path(&["addons", key, field])?;
            // Argo CD reads a stack as data, so an unquoted 1.10 has become 1.1.
            origin.set_path(&[field], Node::from(value.as_scalar()?.canonical().into_owned()).at(value.span));
        }
        Some(origin)
    }

    /// That of the newest minor that has it, from its default stack if it is there.
    pub fn any_origin(&self, key: &str) -> Option<Node> {
        self.files.iter().rev().find_map(|(minor, files)| {
            self.of_kind(*minor, &Condition::default())
                .iter()
                .chain(files)
                .find_map(|file| self.origin(file, key))
        })
    }
}
