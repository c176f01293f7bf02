//! This module defines what an expression can read, and computes its value.

use super::parse::{Expression, Mistake};
use crate::diagnostic::Spanned;
use crate::resolve::Cluster;
use crate::resolve::budget::Budget;
use crate::resolve::symbolic::{Otherwise, Section};
use crate::text::did_you_mean;
use crate::yaml::{Node, Text};

const CLUSTER_FIELDS: [&str; 7] =
    ["name", "environment", "tenant", "kubernetesVersion", "kubernetesMinor", "labels", "facts"];

const ADDON_FIELDS: [&str; 3] = ["name", "version", "namespace"];

/// A `SourceCommit` gives `git.sha`, or `None` where output is committed beside its sources. It is called
/// only on demand.
pub type SourceCommit<'a> = &'a (dyn Fn() -> Option<String> + Sync);

/// A `Scope` holds what expressions can read at one place. An addon's fields are filled in as they become
/// known.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub cluster: &'a Cluster<'a>,
    pub commit: SourceCommit<'a>,
    pub budget: &'a Budget,
    pub addon_name: Option<&'a str>,
    pub addon_version: Option<&'a str>,
    pub addon_namespace: Option<&'a str>,
}

/// A `Failure` says why an expression has no value.
pub enum Failure {
    /// This cluster lacks something that another might have. `default` and `optional` catch it.
    Missing(Mistake),
    /// `optional` caught a missing value.
    Omitted,
    /// The expression is wrong on any cluster.
    Wrong(Mistake),
    /// The expression reads something that the Secret of a discovered cluster cannot hold.
    NotText(Mistake),
}

impl<'a> Scope<'a> {
    pub fn new(cluster: &'a Cluster<'a>, commit: SourceCommit<'a>, budget: &'a Budget) -> Self {
        Self { cluster, commit, budget, addon_name: None, addon_version: None, addon_namespace: None }
    }

    pub(super) fn value(&self, expression: &Expression) -> Result<Node, Failure> {
        match expression {
            Expression::Literal(node) => Ok(node.clone()),
            Expression::Path(path) => self.look_up(&path.iter().map(Text::as_str).collect::<Vec<_>>()),
            Expression::String(inner) => self.as_text(&self.value(inner)?, false).map(Node::from),
            Expression::Optional(inner) => self.or_else(inner, || Err(Failure::Omitted)),
            Expression::Default(choices) => self.first_of(choices),
        }
    }

    fn first_of(&self, choices: &[Expression]) -> Result<Node, Failure> {
        match choices {
            [] => Err(Failure::Omitted),
            [last] => self.value(last),
            [first, rest @ ..] => self.or_else(first, || self.first_of(rest)),
        }
    }

    fn or_else(
        &self,
        first: &Expression,
        fallback: impl Fn() -> Result<Node, Failure>,
    ) -> Result<Node, Failure> {
        let Some(node) = self.present(first)? else { return fallback() };
        let Some(symbolic) = &self.cluster.symbolic else { return Ok(node) };
        // Whether a discovered cluster has the value is not known yet, so the fallback joins the placeholder.
        let deferred = || match fallback() {
            Ok(node) => Ok(Otherwise::Value(node)),
            Err(Failure::Omitted) => Ok(Otherwise::LeaveOut),
            Err(Failure::Missing(_)) => Ok(Otherwise::Fail),
            Err(wrong) => Err(wrong),
        };
        Ok(symbolic.or_else(&node, deferred)?.unwrap_or(node))
    }

    /// Converts a value for a place that takes only text. With `is_required`, the place cannot be left out.
    pub(super) fn as_text(&self, node: &Node, is_required: bool) -> Result<Text, Failure> {
        let text = node.as_written().and_then(|text| match &self.cluster.symbolic {
            Some(symbolic) => symbolic.as_text(text, is_required),
            None => Some(text.into()),
        });
        text.ok_or_else(|| {
            Failure::Wrong(Mistake::new(
                format!("this expression is {}, and text is needed here", node.describe()),
                "name one value inside it, or make the expression the whole value",
            ))
        })
    }

    /// Looks up a label or fact of a discovered cluster, or returns `None` to leave that to the layers.
    fn look_up_symbolic(&self, path: &[&str]) -> Option<Result<Node, Failure>> {
        self.cluster.symbolic.as_ref()?;
        let (section, rest) = match path {
            ["cluster", "labels", rest @ ..] => (Section::Labels, rest),
            ["cluster", "facts" | "annotations", rest @ ..] => (Section::Annotations, rest),
            _ => return None,
        };
        match rest {
            [key] => self.cluster.symbolic_value(section, key).map(Ok),
            [key, ..] if self.cluster.facts.get(key).is_some() => None,
            _ => {
                let problem = format!(
                    "`{}` is not one {} of a Secret, so `perAddon` cannot read it",
                    path.join("."),
                    section.noun()
                );
                let help = "read one text fact (a key with dots goes in brackets), \
                            set the whole fact in a shared layer, or move this to the clusters' own files";
                Some(Err(Failure::NotText(Mistake::new(problem, help))))
            }
        }
    }

    /// Returns the value of an expression, or `None` if the cluster lacks what it reads.
    fn present(&self, expression: &Expression) -> Result<Option<Node>, Failure> {
        match self.value(expression) {
            Ok(node) => Ok(Some(node)),
            Err(Failure::Missing(_) | Failure::Omitted) => Ok(None),
            Err(wrong) => Err(wrong),
        }
    }

    pub(super) fn look_up(&self, path: &[&str]) -> Result<Node, Failure> {
        if let Some(found) = self.look_up_symbolic(path) {
            return found;
        }
        let cluster = self.cluster;
        if let ["cluster", "labels", key] = path
            && let Some(label) = cluster.label(key)
        {
            return Ok(label.into());
        }
        let addon_field = |field: Option<&str>, help: &str| match field {
            Some(value) => Ok(Node::from(value)),
            None => {
                Err(Failure::Wrong(Mistake::new(format!("`{}` is not known here", path.join(".")), help)))
            }
        };
        match path {
            ["cluster", "name"] => Ok(cluster.name.into()),
            ["cluster", "kubernetesVersion"] => Ok((&cluster.kubernetes.written).into()),
            ["cluster", "kubernetesMinor"] => Ok(cluster.kubernetes.minor.to_string().into()),
            ["cluster", "environment"] => layer_name("environment", cluster.environment),
            ["cluster", "tenant"] => layer_name("tenant", cluster.tenant),
            ["cluster", "labels", rest @ ..] => descend(&cluster.labels, "label", rest),
            ["cluster", "facts" | "annotations", rest @ ..] => descend(&cluster.facts, "fact", rest),
            ["addon", "name"] => {
                addon_field(self.addon_name, "this setting is for a whole cluster: use `cluster` alone")
            }
            ["addon", "version"] => addon_field(
                self.addon_version,
                "only an addon with a chart has one, and not in the keys that name the chart",
            ),
            ["addon", "namespace"] => {
                addon_field(self.addon_namespace, "use it in an addon's values, resources or patches")
            }
            ["git", "sha"] => (self.commit)().map(Node::from).ok_or_else(no_commit),
            _ => Err(Failure::Wrong(unreadable(path))),
        }
    }
}

/// Returns the name of the cluster's environment or tenant, whichever `key` says.
fn layer_name(key: &str, name: Option<&Spanned<Text>>) -> Result<Node, Failure> {
    let Some(name) = name else {
        let help = format!("set `{key}` in the cluster's file, or use `default` or `optional`");
        return Err(Failure::Missing(Mistake::new(format!("the cluster has no {key}"), help)));
    };
    Ok(name.as_str().into())
}

fn no_commit() -> Failure {
    let help = "it needs a committed fleet whose output is published to another branch or repository (`gitops`): \
                output that is committed beside its sources cannot name its own commit";
    Failure::Wrong(Mistake::new("`git.sha` is not available", help))
}

/// Returns the mistake in a path that is wrong on every cluster.
pub(super) fn unknown_path(path: &[&str]) -> Option<Mistake> {
    let is_known = match path {
        ["cluster", "labels" | "facts" | "annotations", ..] | ["git", "sha"] => true,
        ["cluster", field] => CLUSTER_FIELDS.contains(field),
        ["addon", field] => ADDON_FIELDS.contains(field),
        _ => false,
    };
    if is_known { None } else { Some(unreadable(path)) }
}

fn unreadable(path: &[&str]) -> Mistake {
    let help = match path {
        ["cluster", field, ..] if !CLUSTER_FIELDS.contains(field) => did_you_mean(
            field,
            CLUSTER_FIELDS,
            &format!("a fact is read as `cluster.facts.{field}`; or use a field of `cluster`"),
        ),
        ["addon", field, ..] => did_you_mean(field, ADDON_FIELDS, "use a field of `addon`"),
        ["facts" | "labels", ..] => format!("did you mean `cluster.{}`?", path.join(".")),
        _ => "start with `cluster.`, `addon.` or `git.sha`; for a literal `${{`, write `$${{`".to_owned(),
    };
    Mistake::new(format!("`{}` is not something an expression can read", path.join(".")), help)
}

fn descend(root: &Node, noun: &str, path: &[&str]) -> Result<Node, Failure> {
    let mut node = root;
    for (at, key) in path.iter().enumerate() {
        let item = || node.as_list()?.get(key.parse::<usize>().ok()?);
        let Some(inner) = node.get(key).or_else(item) else {
            return Err(missing(node, noun, &path[..at], &path[at..]));
        };
        node = inner;
    }
    Ok(node.clone())
}

fn missing(parent: &Node, noun: &str, found: &[&str], rest: &[&str]) -> Failure {
    let keys = || parent.entries().iter().map(|entry| entry.key.as_str());
    // Unbracketed, `topology.kubernetes.io/zone` reads as a path. `default` must not hide that.
    let is_split = |key: &&str| rest.len() > 1 && key.split(['.', '/']).eq(rest.iter().copied());
    if let Some(key) = keys().find(is_split) {
        return Failure::Wrong(Mistake::new(
            format!("the {noun} `{key}` needs brackets"),
            format!("write `.[{key}]`"),
        ));
    }
    let name = [found, rest].concat().join(".");
    let remedy =
        format!("set it under `{noun}s` in one of the cluster's layers, or use `default` or `optional`");
    let help = match rest.first().and_then(|key| crate::text::closest(key, keys())) {
        Some(nearest) => format!("did you mean `{nearest}`? Otherwise {remedy}"),
        None => remedy,
    };
    Failure::Missing(Mistake::new(format!("missing {noun} `{name}`"), help))
}
