//! The objects that point an engine at the output. They are applied once, by hand.

use super::argocd::per_addon::go_template;
use super::argocd::{APPLICATION_SET_FILE, hub_file};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::files::OUTPUT_FOLDER;
use crate::fleet::{Fleet, Gitops, Layout};
use crate::resolve::{FluxTarget, IN_CLUSTER, Resolved, Target};
use crate::text::shell_word;
use crate::yaml::{Node, emit_documents, map};

pub struct Bootstrap<'a> {
    pub fleet: &'a Fleet<'a>,
    pub gitops: &'a Gitops,
    /// Argo CD's project for the roots, which put ApplicationSets in its own namespace.
    pub project: &'a str,
}

impl Bootstrap<'_> {
    pub fn for_cluster(&self, resolved: &Resolved<'_>) -> Result<String> {
        let directory = self.fleet.published_folder().join(&*resolved.directory);
        match &resolved.target {
            Target::Argocd(target) if target.layout == Layout::PerAddon => Err(Diagnostic::new(
                Code::Layout,
                "under `perAddon`, a cluster has no ApplicationSet of its own",
            )
            .help(format!("run `stackgen bootstrap --hub {}`", target.hub))),
            Target::Argocd(target) => {
                let metadata = map! { "name" => format!("stackgen-{}", resolved.cluster.name), "namespace" => &target.namespace };
                let spec = self.root_spec(directory.as_str(), &target.namespace, &|text| text.to_owned())?;
                let root = map! { "apiVersion" => "argoproj.io/v1alpha1", "kind" => "Application", "metadata" => metadata, "spec" => spec };
                Ok(emit_documents("", [&root]))
            }
            Target::Flux(target) if target.remote.is_some() => {
                let metadata = map! { "name" => format!("stackgen-{}", resolved.cluster.name), "namespace" => &target.system_namespace };
                let root = root_kustomization(metadata, target, &format!("./{}", directory.as_str()));
                Ok(emit_documents(
                    "# Apply this on the hub, unless its own root Kustomization already reads this path.\n",
                    [&root],
                ))
            }
            Target::Flux(target) => self.flux(target, &format!("./{}", directory.parent().as_str())),
        }
    }

    /// One root Application for each of the hub's clusters: a single root for all would outgrow Argo CD's limits.
    pub fn for_hub(&self, hub: &str, namespace: &str) -> Result<String> {
        let files = self.fleet.published_folder().join("**").join(OUTPUT_FOLDER).join(hub_file(hub));
        let generator = map! {
            "git" => map! { "repoURL" => self.gitops.url()?, "revision" => self.gitops.branch(), "files" => vec![map! { "path" => files.as_str() }] },
            "selector" => map! { "matchLabels" => map! { "fleet" => fleet_label(self.fleet) } },
        };
        let spec = map! {
            "goTemplate" => true,
            "goTemplateOptions" => Node::from_iter(["missingkey=error"]),
            "generators" => vec![generator],
            "template" => map! {
                "metadata" => map! { "name" => "stackgen-{{ .cluster }}" },
                "spec" => self.root_spec("{{ .path.path }}", namespace, &go_template::literal)?,
            },
        };
        let metadata = map! { "name" => format!("stackgen-{}-{hub}", fleet_label(self.fleet)), "namespace" => namespace };
        Ok(emit_documents(
            "",
            [
                &map! { "apiVersion" => "argoproj.io/v1alpha1", "kind" => "ApplicationSet", "metadata" => metadata, "spec" => spec },
            ],
        ))
    }

    fn root_spec(&self, path: &str, namespace: &str, literal: &dyn Fn(&str) -> String) -> Result<Node> {
        Ok(map! {
            "project" => literal(self.project),
            "source" => map! {
                "repoURL" => self.gitops.url()?,
                "targetRevision" => literal(self.gitops.branch()),
                "path" => path,
                "directory" => map! { "include" => APPLICATION_SET_FILE },
            },
            "destination" => map! { "server" => IN_CLUSTER, "namespace" => namespace },
            "syncPolicy" => map! { "automated" => map! { "prune" => true, "selfHeal" => true } },
        })
    }

    fn flux(&self, target: &FluxTarget, path: &str) -> Result<String> {
        let url = super::flux::git_url(&self.gitops.provider()?.url)?;
        let (namespace, branch) = (&target.system_namespace, self.gitops.branch());
        let metadata = map! { "name" => &target.source_name, "namespace" => namespace };
        let source = map! { "interval" => "1m", "url" => url.as_str(), "ref" => map! { "branch" => branch }, "secretRef" => map! { "name" => &target.source_name } };
        let objects = [
            map! { "apiVersion" => "source.toolkit.fluxcd.io/v1", "kind" => "GitRepository", "metadata" => metadata.clone(), "spec" => source },
            root_kustomization(metadata, target, path),
        ];
        let flags = [("url", url.as_str()), ("branch", branch), ("path", path), ("namespace", namespace)];
        let flags: String =
            flags.iter().map(|(flag, value)| format!(" --{flag}={}", shell_word(value))).collect();
        // Without it, `flux bootstrap` names the Secret flux-system in any namespace.
        let secret =
            if namespace == "flux-system" { String::new() } else { format!(" --secret-name={namespace}") };
        let login = match url.split_once("://") {
            Some(("https", _)) => " --token-auth",
            Some(("http", _)) => " --token-auth --allow-insecure-http",
            _ => "",
        };
        let advice = match target.source_name == *namespace {
            true => "On a cluster without Flux, this command installs it and makes the same objects:",
            false => "`flux.sourceName` is set, so apply these objects too after installing Flux with:",
        };
        Ok(emit_documents(&format!("# {advice}\n#   flux bootstrap git{flags}{secret}{login}\n"), &objects))
    }
}

fn root_kustomization(metadata: Node, target: &FluxTarget, path: &str) -> Node {
    let source = map! { "kind" => "GitRepository", "name" => &target.source_name };
    let spec = map! { "interval" => "10m", "sourceRef" => source, "path" => path, "prune" => true };
    map! { "apiVersion" => "kustomize.toolkit.fluxcd.io/v1", "kind" => "Kustomization", "metadata" => metadata, "spec" => spec }
}

/// The fleet's name, in the characters of a label and of an object's name.
pub fn fleet_label(fleet: &Fleet<'_>) -> String {
    let name = fleet.settings.fleet_name().to_lowercase();
    let words: Vec<&str> =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let label: String =
        if words.is_empty() { "fleet".to_owned() } else { words.join("-").chars().take(63).collect() };
    label.trim_end_matches('-').to_owned()
}
