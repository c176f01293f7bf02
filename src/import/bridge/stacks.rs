//! This module reads the chart's stacks, which are files of chart versions for each Kubernetes minor, and
//! works out who gets which.

use std::collections::BTreeMap;

use super::chart_template::{is_on, setting};
use super::cluster::{BridgeCluster, Recipient};
use super::repository::{BridgeRepository, is_yaml};
use super::selector::Distinctions;
use super::template::{Dialect, Renderer};
use super::tree::merge;
use super::unconvertible;
use crate::diagnostic::{Result, Span};
use crate::fleet::{Minor, RelPath};
use crate::import::model::condition::{ClusterAttribute, Condition};
use crate::import::model::placeholder::Placeholder;
use crate::yaml::{Node, map};

const VERSION_LABEL: &str = "kubernetes_version";

/// `Stacks` holds the stack files that the gitops-bridge chart reads when `useStack` is on.
pub struct Stacks<'a> {
    repository: &'a BridgeRepository<'a>,
    /// These are the values of the gitops-bridge chart.
    values: Node,
    /// This holds what each minor's `addons-config.yaml` says.
    pub configs: BTreeMap<Minor, Node>,
    /// Each minor's stack files are listed with the oldest first.
    pub files: BTreeMap<Minor, Vec<RelPath>>,
}

impl<'a> Stacks<'a> {
    pub fn read(repository: &'a BridgeRepository<'a>, values: Node) -> Result<Self> {
        let mut stacks = Self { repository, values, configs: BTreeMap::new(), files: BTreeMap::new() };
        let template = stacks.path(
            "stackPathConfigPrefix",
            &Placeholder::Label(VERSION_LABEL.into()).token(),
            "stackPathConfig",
        );
        let parameters = Recipient::AnyCluster(&Condition::default()).parameters();
        let pattern =
            Renderer { dialect: Dialect::Go { is_strict: false }, parameters: &parameters, is_general: true }
                .node(&template)?;
        for (condition, config) in repository.matches(pattern.as_written().unwrap_or_default()) {
            let Some(minor) = condition.label(VERSION_LABEL).and_then(|minor| Minor::parse(minor)) else {
                continue;
            };
            stacks.configs.insert(minor, repository.values(config)?);
            let files = stacks.stack_files(minor, config)?;
            stacks.files.insert(minor, files);
        }
        if stacks.configs.is_empty() {
            let reason = "`useStack` is on, but the repository has no stacks where the chart looks";
            return Err(unconvertible(reason, stacks.place_of("useStack")));
        }
        Ok(stacks)
    }

    /// Returns the stacks in the folder of a minor's default one, with the oldest first.
    fn stack_files(&self, minor: Minor, config: &RelPath) -> Result<Vec<RelPath>> {
        let folder = self.of_condition(minor, &Condition::default())?.parent();
        let mut files = Vec::new();
        for path in self.repository.below(&folder).filter(|path| is_yaml(path) && *path != config) {
            if self.repository.values(path)?.get("addons").is_some() {
                files.push(path.clone());
            }
        }
        // The names are compared by their numbers, so that v1.10 follows v1.9.
        files.sort_by_cached_key(|path| {
            let numbers = path.name().split(|c: char| !c.is_ascii_digit());
            numbers.filter_map(|number| number.parse().ok()).collect::<Vec<u64>>()
        });
        Ok(files)
    }

    fn place_of(&self, setting: &str) -> Span {
        self.values.get(setting).map(|node| node.span).unwrap_or_default()
    }

    /// Returns the template of a path, which is made of the chart's settings named `prefix` and `file`.
    fn path(&self, prefix: &str, minor: &str, file: &str) -> Node {
        let [base, prefix, name] = ["repoURLGitBasePath", prefix, file].map(|key| setting(&self.values, key));
        Node::from(format!("{base}{prefix}{minor}/{name}")).at(self.place_of(file))
    }

    /// Returns the stack file that the chart's `stackPath` yields for these parameters.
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

    pub fn of_condition(&self, minor: Minor, condition: &Condition) -> Result<RelPath> {
        let name = condition.0.get(&ClusterAttribute::Name).cloned().unwrap_or_default();
        let mut parameters = map! { "name" => &name, "nameNormalized" => &name };
        for key in ["environment", "tenant"] {
            parameters
                .set_path(&["metadata", "labels", key], condition.label(key).cloned().unwrap_or_default());
        }
        parameters.set_path(
            &["metadata", "annotations", &self.repository.annotation("basepath")],
            self.repository.base_path(),
        );
        self.choose(minor, parameters, false)
    }

    pub fn of_cluster(&self, cluster: &BridgeCluster) -> Result<RelPath> {
        let minor =
            cluster.attributes.label(VERSION_LABEL).and_then(|minor| Minor::parse(minor)).ok_or_else(
                || {
                    let reason =
                        "a stack is chosen by the label `kubernetes_version`, which is not set to a minor";
                    unconvertible(reason, self.place_of("useStack"))
                },
            )?;
        let options = self.values.get("goTemplateOptions").and_then(Node::as_list).unwrap_or(&[]);
        self.choose(
            minor,
            Recipient::Cluster(cluster).parameters(),
            options.contains(&"missingkey=error".into()),
        )
    }

    /// Returns the tenants and environments that a minor's config names, and each cluster that it names.
    pub fn mentions(&self, minor: Minor) -> (Distinctions, Vec<Condition>) {
        let mut distinctions = Distinctions::default();
        let mut clusters = Vec::new();
        let Some(config) = self.configs.get(&minor) else { return (distinctions, clusters) };
        let tenants = config.get("tenants").map_or(&[][..], Node::entries).iter();
        let tenants = tenants.map(|tenant| {
            (Condition::default().with(ClusterAttribute::label("tenant"), &tenant.key), &tenant.value)
        });
        for (owner, choices) in tenants.chain([(Condition::default(), config)]) {
            let names =
                |key: &str| choices.get(key).map_or(&[][..], Node::entries).iter().map(|entry| &entry.key);
            distinctions.add_all(&owner);
            for name in names("environments") {
                distinctions.add(ClusterAttribute::label("environment"), name);
            }
            clusters.extend(names("clusters").map(|name| owner.with(ClusterAttribute::Name, name)));
        }
        (distinctions, clusters)
    }

    /// Returns the keys of a stack's entry that name its chart, if the entry has them all.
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

    /// Returns an addon's chart in the newest minor that has it, from the default stack if it is there.
    pub fn any_origin(&self, key: &str) -> Option<Node> {
        self.files.iter().rev().find_map(|(minor, files)| {
            self.of_condition(*minor, &Condition::default())
                .iter()
                .chain(files)
                .find_map(|file| self.origin(file, key))
        })
    }
}
