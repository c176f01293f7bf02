//! `stackgen import` writes cluster files from other tools' data, or a whole fleet from Flux, Argo CD or
//! GitOps Bridge.

mod argocd;
mod fleet;
mod flux;

use std::path::PathBuf;

use super::change::show_section;
use super::console::Console;
use super::{Context, Format};
use crate::fleet::KubernetesVersion;
use crate::import::clusters::CliDefaults;
use crate::ops::import::bridge::{self, BridgeImportOptions, ImportedBridge};
use crate::ops::import::clusters::{self, ClusterImportOptions, ImportedClusters};
use crate::text::{count, printable};
use crate::yaml::Text;

/// Bring in existing clusters, or a whole fleet from Flux, Argo CD or GitOps Bridge
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  terraform output -json | stackgen import clusters -\n  \
                        stackgen import bridge ../control-plane --clusters ../secrets.yaml")]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    Clusters(ClustersArguments),
    Argocd(argocd::Arguments),
    Flux(flux::FluxArguments),
    Bridge(BridgeArguments),
}

/// Write or refresh cluster files from what other tools know, and keep your own edits
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    kubectl -n argocd get secret -l argocd.argoproj.io/secret-type=cluster -o yaml |\n    stackgen import clusters -\n  \
    stackgen import clusters outputs.json --name prod-1 --kubernetes-version 1.33")]
struct ClustersArguments {
    /// Argo CD's cluster Secrets, Terraform's or Pulumi's outputs, clusters of Cluster API, Crossplane,
    /// EKS Anywhere or eksctl, or a ConfigMap; - is standard input
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// The cluster's name in the fleet, if the input describes only one
    #[arg(long)]
    name: Option<Text>,
    /// Keeps this input's keys apart from those of another of its kind, such as a second Terraform state
    #[arg(long, value_name = "NAME")]
    source: Option<Text>,
    #[command(flatten)]
    common: CommonArguments,
}

/// Write a fleet into the working directory from a GitOps Bridge repository
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mkdir fleet && cd fleet\n  \
    kubectl -n argocd get secret -l argocd.argoproj.io/secret-type=cluster -o yaml |\n    \
    stackgen import bridge ../control-plane --clusters -")]
struct BridgeArguments {
    /// A checkout of the repository, or its folder of addons
    #[arg(value_name = "DIR")]
    repository: PathBuf,
    /// Argo CD's cluster Secrets; - is standard input. Each cluster's Applications are then checked against the originals
    #[arg(long, value_name = "FILE")]
    clusters: Vec<PathBuf>,
    /// The repository that will hold the fleet [default: the one that is imported]
    #[arg(long, value_name = "URL")]
    repository_url: Option<String>,
    /// Leave out this addon or ApplicationSet
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    skip: Vec<Text>,
    /// Import this addon although a value of it looks like a credential
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    keep_credentials: Vec<Text>,
    #[command(flatten)]
    common: CommonArguments,
}

#[derive(clap::Args)]
struct CommonArguments {
    /// For clusters whose source has none
    #[arg(long, visible_alias = "kubernetes", value_name = "VERSION", value_parser = version)]
    kubernetes_version: Option<KubernetesVersion>,
    /// For clusters whose source has none
    #[arg(long, visible_alias = "env", value_name = "NAME")]
    environment: Option<Text>,
    /// For clusters whose source has none
    #[arg(long, value_name = "NAME")]
    tenant: Option<Text>,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// The report's format
    #[arg(long, default_value = "text")]
    format: Format,
}

impl CommonArguments {
    fn defaults(&self) -> CliDefaults {
        CliDefaults {
            kubernetes: self.kubernetes_version.clone(),
            environment: self.environment.clone(),
            tenant: self.tenant.clone(),
            ..CliDefaults::default()
        }
    }
}

fn version(text: &str) -> Result<KubernetesVersion, &'static str> {
    KubernetesVersion::parse(text).ok_or("write it as 1.30, v1.30.4 or v1.30.4-eks-a737599")
}

pub fn run(Arguments { action }: Arguments, context: &mut Context) -> Option<()> {
    match action {
        Action::Clusters(arguments) => run_clusters(arguments, context),
        Action::Argocd(arguments) => argocd::run(arguments, context),
        Action::Flux(arguments) => flux::run(arguments, context),
        Action::Bridge(arguments) => run_bridge(arguments, context),
    }
}

fn run_clusters(arguments: ClustersArguments, context: &mut Context) -> Option<()> {
    let ClustersArguments { inputs, name, source, common } = arguments;
    context.console.expect_json(common.format == Format::Json);
    let tree = context.work_tree()?;
    let console = &mut context.console;
    let options = ClusterImportOptions {
        directory: &context.directory,
        inputs: &inputs,
        defaults: CliDefaults { name, source, ..common.defaults() },
        dry_run: common.dry_run,
    };
    let imported = clusters::import(&tree, &options, &mut console.report)?;
    match common.format {
        Format::Json => console.json_report(&imported),
        Format::Text => print_clusters(&imported, console),
    }
    Some(())
}

fn print_clusters(imported: &ImportedClusters, console: &mut Console) {
    console.changes(&imported.files);
    for cluster in &imported.clusters {
        let lists = [("set", &cluster.set), ("removed", &cluster.removed), ("kept your", &cluster.kept)];
        for (verb, keys) in lists.into_iter().filter(|(_, keys)| !keys.is_empty()) {
            console.line(format_args!("{}: {verb} {}", cluster.name, printable(&keys.join(", "))));
        }
    }
    let clusters = count(imported.clusters.len(), "cluster");
    if imported.files.is_empty() {
        console.note(format_args!("There is nothing to do: {clusters} up to date."));
    } else if imported.written {
        console.note(format_args!("Imported {clusters}. Next: `stackgen validate` and `stackgen diff`."));
    } else {
        console.note("Dry run: nothing was written.");
    }
}

fn run_bridge(arguments: BridgeArguments, context: &mut Context) -> Option<()> {
    let BridgeArguments { repository, clusters, repository_url, skip, keep_credentials, common } = arguments;
    let console = &mut context.console;
    console.expect_json(common.format == Format::Json);
    let options = BridgeImportOptions {
        directory: &context.directory,
        repository: &repository,
        clusters: &clusters,
        defaults: common.defaults(),
        repository_url: repository_url.as_deref(),
        skip: &skip,
        keep_credentials: &keep_credentials,
        dry_run: common.dry_run,
    };
    let imported = bridge::import(&options, &mut console.report)?;
    match common.format {
        Format::Json => console.json_report(&imported),
        Format::Text => print_bridge(&imported, !clusters.is_empty(), console),
    }
    Some(())
}

fn print_bridge(imported: &ImportedBridge, has_clusters: bool, console: &mut Console) {
    let verb = if imported.written { "Imported" } else { "Would import" };
    let (addons, files) = (count(imported.addons.len(), "addon"), count(imported.files.0.len(), "file"));
    console.line(format_args!("{verb} {addons}, in {files}."));
    let addons = imported.addons.iter().map(|addon| {
        format!(
            "{}: from {}, on {}",
            addon.name,
            addon.application_sets.join(" and "),
            count(addon.clusters.len(), "cluster")
        )
    });
    let sections: [(&str, Vec<String>); 5] = [
        ("Addons, and the ApplicationSets that they replace", addons.collect()),
        (
            "Not imported, and left running as they are",
            imported.left_out.iter().map(|addon| format!("{}: {}", addon.name, addon.reason)).collect(),
        ),
        ("Not imported, since only Helm can read them: use `import argocd`", imported.unread_charts.clone()),
        ("Stacks", imported.stacks.iter().map(|(file, id)| format!("{id}: from {file}")).collect()),
        (
            "Clusters whose overrides wait for `import clusters`",
            imported.pending.iter().map(Text::to_string).collect(),
        ),
    ];
    for (heading, lines) in &sections {
        show_section(heading, lines, console);
    }
    fleet::print_hand_over(&imported.hand_over, console);
    console.line("");
    console.changes(&imported.files);
    if has_clusters {
        let applications = count(imported.applications, "Application");
        console.note(format_args!("The fleet agrees with the originals on {applications}."));
    } else {
        console.note(
            "Without --clusters, the fleet has no cluster yet, and nothing was compared with the originals: \
             an annotation that Argo CD read as a list, number or boolean will be text.",
        );
    }
    if imported.written {
        console
            .note("Keep the old ApplicationSets until the hand-over: deleting one can uninstall its addon.");
    } else {
        console.note("Dry run: nothing was written.");
    }
}
