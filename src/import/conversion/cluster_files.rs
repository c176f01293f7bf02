//! This module works out each imported cluster's version, environment, labels and facts.

use crate::change::{ChangeSet, Overlay};
use crate::diagnostic::{Code, Diagnostic, Report, Result, Span, Spanned};
use crate::fleet::{Files, Fleet, KubernetesVersion};
use crate::import::clusters::{CliDefaults, Described, is_layer_name, refresh};
use crate::import::layout::ClusterFile;
use crate::import::model::Inventory;
use crate::import::tree::merge;
use crate::resolve::{ENABLE_LABEL, names};
use crate::text::{did_you_mean, lossy};
use crate::yaml::{self, Node, Text};

/// A word of a cluster's name that is one of these is taken for its environment.
const ENVIRONMENTS: [&str; 15] = [
    "dev",
    "development",
    "test",
    "qa",
    "uat",
    "sandbox",
    "demo",
    "integration",
    "stg",
    "stage",
    "staging",
    "preprod",
    "prd",
    "prod",
    "production",
];

/// A `PerCluster` is the value of a flag such as `--environment`, for one cluster or for all the others.
#[derive(Clone)]
pub struct PerCluster<T> {
    pub cluster: Option<Text>,
    pub value: T,
}

/// `ClusterFlags` holds what the command line says of the clusters.
pub struct ClusterFlags<'a> {
    pub versions: &'a [PerCluster<KubernetesVersion>],
    pub environments: &'a [PerCluster<Text>],
    pub tenant: Option<&'a Text>,
}

fn value_for<T: Clone>(flags: &[PerCluster<T>], cluster: &Text) -> Option<T> {
    let last = |name: Option<&Text>| flags.iter().rfind(|flag| flag.cluster.as_ref() == name);
    last(Some(cluster)).or(last(None)).map(|flag| flag.value.clone())
}

/// Returns the file of each cluster, and adds the import records of the described ones to `files`.
pub fn cluster_files(
    inventory: &Inventory,
    described: &Described,
    flags: &ClusterFlags<'_>,
    target: &dyn Files,
    files: &mut ChangeSet,
    report: &mut Report,
) -> Option<Vec<ClusterFile>> {
    let settings = &inventory.clusters;
    let named = flags.versions.iter().map(|flag| &flag.cluster);
    for name in named.chain(flags.environments.iter().map(|flag| &flag.cluster)).flatten() {
        if !settings.contains_key(name) {
            let help = did_you_mean(name, settings.keys().map(Text::as_str), "name one that is imported");
            report.push(Diagnostic::new(Code::Import, format!("there is no cluster `{name}`")).help(help));
        }
    }
    let mut clusters = Vec::new();
    for (name, own) in settings {
        report.check(names::check(
            names::Rule::Object("cluster"),
            &Spanned::new(name.clone(), Span::GENERATED),
        ))?;
        // A rule for an environment must not reach a cluster that only has the word in its name.
        let guessed = if inventory.has_rules { None } else { environment_in(name) };
        let given = CliDefaults {
            name: Some(name.clone()),
            kubernetes: value_for(flags.versions, name),
            environment: value_for(flags.environments, name).or(guessed),
            tenant: flags.tenant.cloned(),
            ..CliDefaults::default()
        };
        let mut cluster = ClusterFile { name: name.clone(), keys: Node::default() };
        let keys = match described.get_key_value(name) {
            Some((name, said)) => {
                let described = Described::from([(name.clone(), said.clone())]);
                from_descriptions(&cluster, &described, &given, target, files, report)
            }
            None => report.check(from_flags(name, &given)),
        };
        cluster.keys = keys.unwrap_or_default();
        // A dump says which addons run. Such a label would overrule the layers above the cluster's.
        if !inventory.has_rules && cluster.keys.get("labels").is_some() {
            let labels = cluster.keys.make_map().slot("labels").make_map();
            labels.entries.retain(|label| !label.key.starts_with(ENABLE_LABEL));
        }
        merge(&mut cluster.keys, own);
        clusters.push(cluster);
    }
    if report.has_errors() { None } else { Some(clusters) }
}

fn environment_in(name: &str) -> Option<Text> {
    let words = name.split(|c: char| !c.is_ascii_alphabetic());
    let found: Vec<&str> = words.filter(|word| ENVIRONMENTS.contains(word)).collect();
    // `non-prod` and `pre-prod` are anything but `prod`.
    let is_negated = name.split(['-', '.']).any(|word| matches!(word, "non" | "pre"));
    match found[..] {
        [word] if !is_negated => Some(word.into()),
        _ => None,
    }
}

fn from_flags(name: &str, given: &CliDefaults) -> Result<Node> {
    let version = given.kubernetes.as_ref().ok_or_else(|| {
        Diagnostic::new(Code::Import, format!("nothing says which Kubernetes version `{name}` runs"))
            .help(format!("give it with `--kubernetes-version 1.34`, or `--kubernetes-version {name}=1.34`"))
    })?;
    let mut keys = Node::default();
    keys.set_path(&["kubernetesVersion"], &version.written);
    if let Some(environment) = &given.environment {
        if !is_layer_name(environment) {
            let message = format!("`{environment}` cannot be the name of an environment");
            return Err(Diagnostic::new(Code::Import, message).help("use letters, digits, `-`, `_` and `.`"));
        }
        keys.set_path(&["environment"], environment);
    }
    Ok(keys)
}

/// Imports one cluster as `import clusters` does, so that a later refresh knows which keys are its own.
fn from_descriptions(
    cluster: &ClusterFile,
    described: &Described,
    given: &CliDefaults,
    target: &dyn Files,
    files: &mut ChangeSet,
    report: &mut Report,
) -> Option<Node> {
    let draft = Overlay { base: target, changes: files };
    let (mut added, _) = refresh(&Fleet::open(&draft, report)?, described, given, report);
    let file = added.0.remove(&cluster.path())?;
    files.append(added);
    report.check(yaml::parse(yaml::Input::transient("", &lossy(file.bytes()?))))
}
