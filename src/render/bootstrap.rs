//! This module renders the root objects that point an engine at the output. They are applied once, by hand.

use super::argocd::per_addon::go_template;
use super::argocd::{APPLICATION_SET_FILE, fleet_label, hub_file};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::files::OUTPUT_FOLDER;
use crate::fleet::{Fleet, GitUrl, Gitops, Layout};
use crate::resolve::{FluxTarget, IN_CLUSTER, Resolved, Target};
use crate::text::shell_word;
use crate::yaml::{Node, emit_documents, map};

/// `Bootstrap` renders the root objects of one cluster, or of all the clusters of an Argo CD hub.
pub struct Bootstrap<'a> {
    pub fleet: &'a Fleet<'a>,
    pub gitops: &'a Gitops,
    /// The root Applications belong to this Argo CD project. They put ApplicationSets in Argo CD's own
    /// namespace.
    pub project: &'a str,
}

impl Bootstrap<'_> {
    /// Returns the YAML that makes the cluster's engine read its output directory.
    pub fn for_cluster(&self, resolved: &Resolved<'_>) -> Result<String> {
        let directory = self.fleet.published_folder().join(&*resolved.directory);
        match &resolved.target {
            Target::Argocd(target) if target.layout == Layout::PerAddon => Err(Diagnostic::new(
                Code::Layout,
                "under `perAddon`, a cluster has no ApplicationSet of its own",
            )
            .help(format!("run `stackgen bootstrap --hub {}`", target.hub))),
            Target::Argocd(target) => {
                let metadata = map! {
                    "name" => format!("stackgen-{}", resolved.cluster.name),
                    "namespace" => &target.namespace,
                };
                let spec = self.root_spec(directory.as_str(), &target.namespace, &|text| text.to_owned())?;
                let root = map! {
                    "apiVersion" => "argoproj.io/v1alpha1",
                    "kind" => "Application",
                    "metadata" => metadata,
                    "spec" => spec,
                };
                Ok(emit_documents("", [&root]))
            }
            Target::Flux(target) if target.remote.is_some() => {
                let metadata = map! {
                    "name" => format!("stackgen-{}", resolved.cluster.name),
                    "namespace" => &target.system_namespace,
                };
                let root = root_kustomization(metadata, target, &format!("./{}", directory.as_str()));
                Ok(emit_documents(
                    "# Apply this on the hub, unless its own root Kustomization already reads this path.\n",
                    [&root],
                ))
            }
            Target::Flux(target) => self.for_own_flux(target, &format!("./{}", directory.parent().as_str())),
        }
    }

    /// Returns an ApplicationSet that makes one root Application for each of the hub's clusters. A single
    /// root for all of them would outgrow Argo CD's limits.
    pub fn for_hub(&self, hub: &str, namespace: &str) -> Result<String> {
        let files = self.fleet.published_folder().join("**").join(OUTPUT_FOLDER).join(hub_file(hub));
        let generator = map! {
            "git" => map! {
                "repoURL" => self.gitops.url()?,
                "revision" => self.gitops.branch(),
                "files" => vec![map! { "path" => files.as_str() }],
            },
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
        let name = format!("stackgen-{}-{hub}", fleet_label(self.fleet));
        let set = map! {
            "apiVersion" => "argoproj.io/v1alpha1",
            "kind" => "ApplicationSet",
            "metadata" => map! { "name" => name, "namespace" => namespace },
            "spec" => spec,
        };
        Ok(emit_documents("", [&set]))
    }

    /// Returns the spec of a root Application. `escape` protects text from a template around it.
    fn root_spec(&self, path: &str, namespace: &str, escape: &dyn Fn(&str) -> String) -> Result<Node> {
        Ok(map! {
            "project" => escape(self.project),
            "source" => map! {
                "repoURL" => self.gitops.url()?,
                "targetRevision" => escape(self.gitops.branch()),
                "path" => path,
                "directory" => map! { "include" => APPLICATION_SET_FILE },
            },
            "destination" => map! { "server" => IN_CLUSTER, "namespace" => namespace },
            "syncPolicy" => map! { "automated" => map! { "prune" => true, "selfHeal" => true } },
        })
    }

    /// Returns the source and root Kustomization of a cluster that runs Flux itself.
    fn for_own_flux(&self, target: &FluxTarget, path: &str) -> Result<String> {
        let url = super::flux::git_url(&self.gitops.provider()?.url)?;
        let namespace = &target.system_namespace;
        let branch = self.gitops.branch();
        let metadata = map! { "name" => &target.source_name, "namespace" => namespace };
        let source = map! {
            "interval" => "1m",
            "url" => url.as_str(),
            "ref" => map! { "branch" => branch },
            "secretRef" => map! { "name" => &target.source_name },
        };
        let objects = [
            map! {
                "apiVersion" => "source.toolkit.fluxcd.io/v1",
                "kind" => "GitRepository",
                "metadata" => metadata.clone(),
                "spec" => source,
            },
            root_kustomization(metadata, target, path),
        ];
        let advice = if target.source_name == *namespace {
            "On a cluster without Flux, this command installs it and makes the same objects:"
        } else {
            "`flux.sourceName` is set, so apply these objects too after installing Flux with:"
        };
        let command = flux_bootstrap_command(&url, branch, path, namespace);
        Ok(emit_documents(&format!("# {advice}\n#   {command}\n"), &objects))
    }
}

fn flux_bootstrap_command(url: &str, branch: &str, path: &str, namespace: &str) -> String {
    let mut command = "flux bootstrap git".to_owned();
    for (flag, value) in [("url", url), ("branch", branch), ("path", path), ("namespace", namespace)] {
        command += &format!(" --{flag}={}", shell_word(value));
    }
    // Without this flag, `flux bootstrap` names the Secret flux-system in any namespace.
    if namespace != "flux-system" {
        command += &format!(" --secret-name={namespace}");
    }
    match GitUrl::parse(url).scheme() {
        Some("https") => command += " --token-auth",
        Some("http") => command += " --token-auth --allow-insecure-http",
        _ => {}
    }
    command
}

fn root_kustomization(metadata: Node, target: &FluxTarget, path: &str) -> Node {
    let source = map! { "kind" => "GitRepository", "name" => &target.source_name };
    let mut spec = map! { "interval" => "10m", "sourceRef" => source, "path" => path, "prune" => true };
    if let Some(account) = &target.service_account {
        spec.set_path(&["serviceAccountName"], account);
    }
    map! {
        "apiVersion" => "kustomize.toolkit.fluxcd.io/v1",
        "kind" => "Kustomization",
        "metadata" => metadata,
        "spec" => spec,
    }
}
