//! This module builds, as data, what the gitops-bridge chart's template renders. Helm is not run.

use sha2::{Digest, Sha256};

use super::tree::merge;
use crate::diagnostic::{Result, Source, Span};
use crate::import::model::placeholder::Placeholder;
use crate::text::hex;
use crate::yaml::{self, Node, Text, map};

/// This module follows these versions of `applicationsets.yaml`. Each is the SHA-256 of the file without
/// its white space.
const KNOWN_TEMPLATES: [&str; 3] = [
    "32245e8903ee8f078916f0ba5e3973c4e28c37fb72801edb0e7a253b914f3f1f",
    "1a6ba2ef3e44f0aefe6cf2b5e2870022aa8a5dd38d5f909ae5c15d1bc68eed6e",
    "a2a2f8a92b5bb4a3492d56090a840ce95c8df670e5310316c8ffa75160cb4f5b",
];

/// These are the chart's usual settings, for a repository that installs it from elsewhere.
const DEFAULTS: &str = r#"
namespace: argocd
project: default
goTemplate: true
goTemplateOptions: [missingkey=error]
labels: {addon: "true"}
repoURLValues: "{{.metadata.annotations.addons_repo_url}}"
repoURLValuesRevision: HEAD
valueFiles: [default/addons, "environments/{{.metadata.labels.environment}}/addons", "clusters/{{.nameNormalized}}/addons"]
valuesFilePrefix: "tenants/{{.metadata.labels.tenant}}/"
syncPolicyAppSet: {preserveResourcesOnDeletion: true}
syncPolicy:
  automated: {prune: false, selfHeal: false, allowEmpty: true}
  retry: {limit: -1, backoff: {duration: 5s, factor: 2, maxDuration: 10m}}
  syncOptions: [CreateNamespace=true, ServerSideApply=true]
useStackChart: true
repoURLGitBasePath: stacks/
stackPathPrefix: k8s-v
stackPathConfigPrefix: k8s-v
stackPathConfig: addons-config.yaml
stackPath: >-
  {{- $own := dig "tenants" (index .metadata.labels "tenant") dict . -}}
  addons-{{ coalesce
  (dig "clusters" .name "addons_version" "" $own)
  (dig "environments" (index .metadata.labels "environment") "addons_version" "" $own)
  (index $own "addons_version")
  .addons_version }}.yaml
"#;

pub fn defaults() -> Result<Node> {
    yaml::parse(Source::keep("", DEFAULTS))
}

pub fn is_known(template: &str) -> bool {
    let digest = Sha256::digest(template.split_whitespace().collect::<String>());
    KNOWN_TEMPLATES.contains(&hex(&digest).as_str())
}

pub fn set_name(key: &str) -> Text {
    key.replace('_', "-").chars().take(63).collect::<String>().trim_end_matches('-').into()
}

/// Returns whether a value is true, as Helm's `if` sees it.
pub fn is_on(values: &Node, key: &str) -> bool {
    values.get(key).is_some_and(|node| !node.is_null() && *node != false.into() && *node != "".into())
}

/// Returns a setting's text. The chart pastes its settings into YAML, so some bring their own quotes.
pub fn setting<'a>(values: &'a Node, key: &str) -> &'a str {
    let text = values.written_at(&[key]).unwrap_or_default();
    ['\'', '"'].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

/// Returns the ApplicationSet that the chart makes of one entry under `addons`, but with a generator
/// that selects every cluster.
pub fn application_set(values: &Node, key: &str, addon: Node, place: Span) -> Node {
    let name = set_name(key);
    let metadata = map! {
        "name" => Node::from(&name).at(place),
        "annotations" => merged(values.get("annotations"), addon.get("annotationsAppSet")),
    };
    let mut spec = map! {
        "goTemplate" => is_on(values, "goTemplate") || is_on(&addon, "goTemplate"),
        "generators" => vec![map! { "clusters" => Node::default() }],
        "template" => application_template(values, &name, &addon, place),
    };
    for (field, key) in [
        ("goTemplateOptions", "goTemplateOptions"),
        ("syncPolicy", "syncPolicyAppSet"),
        ("templatePatch", "templatePatch"),
    ] {
        set_if_present(&mut spec, &[field], own_or_shared(values, &addon, key));
    }
    for field in ["strategy", "ignoreApplicationDifferences", "preservedFields"] {
        set_if_present(&mut spec, &[field], addon.get(field));
    }
    map! { "metadata" => metadata, "spec" => spec }
}

fn application_template(values: &Node, name: &str, addon: &Node, place: Span) -> Node {
    let mut labels = merged(values.get("labels"), addon.get("labelsApp"));
    let fixed_labels = map! {
        "component" => name,
        "environment" => "{{.metadata.labels.environment}}",
        "cluster" => "{{.name}}",
    };
    merge(&mut labels, &fixed_labels);
    let ending = if is_on(values, "useSelector") { "-{{.nameNormalized}}" } else { "" };
    let metadata = map! {
        "name" => format!("addon-{name}{ending}"),
        "labels" => labels,
        "annotations" => merged(values.get("annotations"), addon.get("annotationsApp")),
    };

    let namespace = match addon.written_at(&["namespace"]).unwrap_or_default() {
        path if path.starts_with('.') => format!("{{{{{path}}}}}"),
        text => text.to_owned(),
    };
    let namespace = Node::from(namespace).at(addon.get("namespace").map_or(place, |node| node.span));
    let mut spec = map! {
        "project" => setting(values, "project"),
        "sources" => sources(values, name, addon),
        "destination" => map! { "namespace" => namespace },
    };
    set_if_present(&mut spec, &["syncPolicy"], own_or_shared(values, addon, "syncPolicy"));
    set_if_present(&mut spec, &["ignoreDifferences"], addon.get("ignoreDifferences"));
    map! { "metadata" => metadata, "spec" => spec }
}

/// Returns the addon's own setting, or the chart's if that is missing or an empty map.
fn own_or_shared<'a>(values: &'a Node, addon: &'a Node, key: &str) -> Option<&'a Node> {
    addon.get(key).filter(|own| **own != Node::default()).or(values.get(key))
}

fn merged(shared: Option<&Node>, own: Option<&Node>) -> Node {
    let mut all = shared.cloned().unwrap_or_default();
    if let Some(own) = own {
        merge(&mut all, own);
    }
    all
}

fn set_if_present(target: &mut Node, path: &[&str], value: Option<&Node>) {
    if let Some(value) = value {
        target.set_path(path, value.clone());
    }
}

/// Returns an Application's sources: the repository of the values, the addon's chart, and its resources.
fn sources(values: &Node, name: &str, addon: &Node) -> Vec<Node> {
    let repository = map! {
        "repoURL" => setting(values, "repoURLValues"),
        "targetRevision" => setting(values, "repoURLValuesRevision"),
    };
    let mut reference = repository.clone();
    reference.set_path(&["ref"], "values");

    let minor = Placeholder::ChartMinor.token();
    let files = ["values.yaml".to_owned(), format!("{minor}/values.yaml")];
    let mut own = map! { "helm" => helm_settings(values, name, addon, &files) };
    for (field, key) in
        [("repoURL", "repoUrl"), ("targetRevision", "targetRevision"), ("chart", "chart"), ("path", "path")]
    {
        set_if_present(&mut own, &[field], addon.get(key));
    }
    set_if_present(&mut own, &["helm", "valuesObject"], addon.get("values"));

    let mut sources = vec![reference, own];
    if let Some(resources) = addon.get("resources").filter(|resources| !resources.entries().is_empty()) {
        let mut source = repository.at(resources.span);
        if let Some(path) = resources.written_at(&["path"]) {
            source.set_path(&["path"], format!("{}{path}", setting(values, "repoURLValuesBasePath")));
        }
        set_if_present(&mut source, &["chart"], resources.get("chart"));
        if let Some(settings) = resources.get("helm").filter(|settings| !settings.entries().is_empty()) {
            // With stacks, the chart gives this source the addon's own file for a version.
            let by_version = if is_on(values, "useStack") { "" } else { "resources/" };
            let files = ["resources/values.yaml".to_owned(), format!("{minor}/{by_version}values.yaml")];
            let mut helm = helm_settings(values, name, addon, &files);
            merge(&mut helm, settings);
            source.set_path(&["helm"], helm);
        }
        sources.push(source);
    }
    sources
}

/// Returns a source's `helm`, which looks for each of `files` in each folder of the chart's `valueFiles`.
fn helm_settings(values: &Node, name: &str, addon: &Node, files: &[String]) -> Node {
    let base = setting(values, "repoURLValuesBasePath");
    let prefix = if is_on(values, "useValuesFilePrefix") { setting(values, "valuesFilePrefix") } else { "" };
    let folders = values.get("valueFiles").and_then(Node::as_list).unwrap_or(&[]);
    let mut paths = Vec::new();
    for folder in folders.iter().filter_map(Node::as_written) {
        for file in files {
            paths.push(format!("$values/{base}{prefix}{folder}/{name}/{file}"));
        }
    }
    map! {
        "releaseName" => addon.written_at(&["releaseName"]).unwrap_or_default(),
        "ignoreMissingValueFiles" => true,
        "valueFiles" => Node::from_iter(paths),
    }
}
