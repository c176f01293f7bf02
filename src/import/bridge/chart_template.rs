//! What the gitops-bridge chart's template does, as data. Helm is not run.

use sha2::{Digest, Sha256};

use super::chart::is_on;
use super::placeholder::Placeholder;
use super::tree::merge;
use crate::diagnostic::{Result, Source, Span};
use crate::text::hex;
use crate::yaml::{self, Node, Text, map};

/// SHA-256, without white space, of the versions of `applicationsets.yaml` that this follows.
const KNOWN_TEMPLATES: [&str; 3] = [
    "32245e8903ee8f078916f0ba5e3973c4e28c37fb72801edb0e7a253b914f3f1f",
    "1a6ba2ef3e44f0aefe6cf2b5e2870022aa8a5dd38d5f909ae5c15d1bc68eed6e",
    "a2a2f8a92b5bb4a3492d56090a840ce95c8df670e5310316c8ffa75160cb4f5b",
];

/// The chart's settings, for a repository that installs it from elsewhere.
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

/// The chart pastes its settings into YAML, so some bring their own quotes.
pub fn setting<'a>(values: &'a Node, key: &str) -> &'a str {
    let text = values.written_at(&[key]).unwrap_or_default();
    ['\'', '"'].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

/// Its generator selects every cluster.
pub fn application_set(values: &Node, key: &str, addon: Node, place: Span) -> Node {
    let name = set_name(key);
    let own_or_shared =
        |key: &str| addon.get(key).filter(|own| **own != Node::default()).or(values.get(key)).cloned();
    let merged = |shared: &str, own: &str| {
        let mut all = values.get(shared).cloned().unwrap_or_default();
        addon.get(own).into_iter().for_each(|own| merge(&mut all, own));
        all
    };
    let mut labels = merged("labels", "labelsApp");
    merge(
        &mut labels,
        &map! {
            "component" => &name,
            "environment" => "{{.metadata.labels.environment}}",
            "cluster" => "{{.name}}",
        },
    );
    let ending = if is_on(values, "useSelector") { "-{{.nameNormalized}}" } else { "" };
    let namespace = match addon.written_at(&["namespace"]).unwrap_or_default() {
        path if path.starts_with('.') => format!("{{{{{path}}}}}"),
        text => text.to_owned(),
    };
    let namespace = Node::from(namespace).at(addon.get("namespace").map_or(place, |node| node.span));
    let mut spec = map! {
        "project" => setting(values, "project"),
        "sources" => sources(values, &name, &addon),
        "destination" => map! { "namespace" => namespace },
    };
    own_or_shared("syncPolicy").into_iter().for_each(|policy| spec.set_path(&["syncPolicy"], policy));
    addon
        .get("ignoreDifferences")
        .into_iter()
        .for_each(|rules| spec.set_path(&["ignoreDifferences"], rules.clone()));
    let metadata = map! {
        "name" => format!("addon-{name}{ending}"),
        "labels" => labels,
        "annotations" => merged("annotations", "annotationsApp"),
    };
    let mut set = map! {
        "metadata" => map! { "name" => Node::from(name).at(place), "annotations" => merged("annotations", "annotationsAppSet") },
        "spec" => map! {
            "goTemplate" => is_on(values, "goTemplate") || is_on(&addon, "goTemplate"),
            "generators" => vec![map! { "clusters" => Node::default() }],
            "template" => map! { "metadata" => metadata, "spec" => spec },
        },
    };
    let shared = [
        ("goTemplateOptions", "goTemplateOptions"),
        ("syncPolicy", "syncPolicyAppSet"),
        ("templatePatch", "templatePatch"),
    ];
    let shared = shared.map(|(field, key)| (field, own_or_shared(key)));
    let own = ["strategy", "ignoreApplicationDifferences", "preservedFields"]
        .map(|key| (key, addon.get(key).cloned()));
    for (field, value) in shared.into_iter().chain(own) {
        value.into_iter().for_each(|value| set.set_path(&["spec", field], value));
    }
    set
}

fn sources(values: &Node, name: &str, addon: &Node) -> Vec<Node> {
    let repository = map! {
        "repoURL" => setting(values, "repoURLValues"),
        "targetRevision" => setting(values, "repoURLValuesRevision"),
    };
    let base = setting(values, "repoURLValuesBasePath");
    let prefix = if is_on(values, "useValuesFilePrefix") { setting(values, "valuesFilePrefix") } else { "" };
    let minor = Placeholder::ChartMinor.token();
    let helm = |files: [String; 2]| {
        let folders = values
            .get("valueFiles")
            .and_then(Node::as_list)
            .unwrap_or(&[])
            .iter()
            .filter_map(Node::as_written);
        let paths = folders.flat_map(|folder| {
            files.iter().map(move |file| format!("$values/{base}{prefix}{folder}/{name}/{file}"))
        });
        map! {
            "releaseName" => addon.written_at(&["releaseName"]).unwrap_or_default(),
            "ignoreMissingValueFiles" => true,
            "valueFiles" => paths.collect::<Node>(),
        }
    };
    let mut own = map! { "helm" => helm(["values.yaml".to_owned(), format!("{minor}/values.yaml")]) };
    for (field, key) in
        [("repoURL", "repoUrl"), ("targetRevision", "targetRevision"), ("chart", "chart"), ("path", "path")]
    {
        addon.get(key).into_iter().for_each(|value| own.set_path(&[field], value.clone()));
    }
    addon
        .get("values")
        .into_iter()
        .for_each(|inline| own.set_path(&["helm", "valuesObject"], inline.clone()));
    let mut reference = repository.clone();
    reference.set_path(&["ref"], "values");
    let mut sources = vec![reference, own];
    if let Some(resources) = addon.get("resources").filter(|resources| !resources.entries().is_empty()) {
        let mut source = repository.at(resources.span);
        resources
            .written_at(&["path"])
            .into_iter()
            .for_each(|path| source.set_path(&["path"], format!("{base}{path}")));
        resources.get("chart").into_iter().for_each(|chart| source.set_path(&["chart"], chart.clone()));
        if let Some(settings) = resources.get("helm").filter(|settings| !settings.entries().is_empty()) {
            // With stacks, the chart gives this source the addon's own file for a version.
            let by_version = if is_on(values, "useStack") { "" } else { "resources/" };
            let mut helm =
                helm(["resources/values.yaml".to_owned(), format!("{minor}/{by_version}values.yaml")]);
            merge(&mut helm, settings);
            source.set_path(&["helm"], helm);
        }
        sources.push(source);
    }
    sources
}
