use std::path::PathBuf;

use super::{Context, Format};
use crate::fleet::KubernetesVersion;
use crate::import::clusters::CliDefaults;
use crate::ops::import::{bridge, clusters};
use crate::text::{count, printable};
use crate::yaml::Text;

/// Bring in existing clusters, or a GitOps Bridge repository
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
    common: Common,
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
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct Common {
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

impl Common {
    fn given(&self) -> CliDefaults {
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
        Action::Bridge(arguments) => run_bridge(arguments, context),
    }
}

fn run_clusters(arguments: ClustersArguments, context: &mut Context) -> Option<()> {
    let ClustersArguments { inputs, name, source, common } = arguments;
    context.console.expect_json(common.format == Format::Json);
    let (tree, console) = (context.work_tree()?, &mut context.console);
    let options = clusters::Options {
        directory: &context.directory,
        inputs: &inputs,
        given: CliDefaults { name, source, ..common.given() },
        dry_run: common.dry_run,
    };
    let imported = clusters::import(&tree, &options, &mut console.report)?;
    if common.format == Format::Json {
        console.json_report(&imported);
        return Some(());
    }
    console.changes(&imported.files);
    for cluster in &imported.clusters {
        let lists = [("set", &cluster.set), ("removed", &cluster.removed), ("kept your", &cluster.kept)];
        for (verb, keys) in lists.into_iter().filter(|(_, keys)| !keys.is_empty()) {
            console.line(format_args!("{}: {verb} {}", cluster.name, printable(&keys.join(", "))));
        }
    }
    let clusters = count(imported.clusters.len(), "cluster");
    console.note(match (imported.files.is_empty(), imported.written) {
        (true, _) => format!("There is nothing to do: {clusters} up to date."),
        (false, false) => "Dry run: nothing was written.".to_owned(),
        (false, true) => format!("Imported {clusters}. Next: `stackgen validate` and `stackgen diff`."),
    });
    Some(())
}

fn run_bridge(arguments: BridgeArguments, context: &mut Context) -> Option<()> {
    let BridgeArguments { repository, clusters, repository_url, skip, common } = arguments;
    let console = &mut context.console;
    console.expect_json(common.format == Format::Json);
    let options = bridge::Options {
        directory: &context.directory,
        repository: &repository,
        clusters: &clusters,
        given: common.given(),
        repository_url: repository_url.as_deref(),
        skip: &skip,
        dry_run: common.dry_run,
    };
    let imported = bridge::import(&options, &mut console.report)?;
    if common.format == Format::Json {
        console.json_report(&imported);
        return Some(());
    }
    let conversion = &imported.conversion;
    console.changes(&conversion.files);
    let addons = conversion.addons.iter().map(|addon| {
        format!(
            "{}: from {}, on {}",
            addon.name,
            addon.application_sets.join(" and "),
            count(addon.clusters.len(), "cluster")
        )
    });
    let sections: [(&str, Vec<String>); 3] = [
        ("Addons, and the ApplicationSets that they replace", addons.collect()),
        ("Stacks", conversion.stacks.iter().map(|(file, id)| format!("{id}: from {file}")).collect()),
        (
            "Clusters whose overrides wait for `import clusters`",
            conversion.pending.iter().map(Text::to_string).collect(),
        ),
    ];
    for (heading, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
        console.line(format_args!("\n{heading}:"));
        lines.iter().for_each(|line| console.line(format_args!("  {}", printable(line))));
    }
    console.note(match clusters.is_empty() {
        true => {
            "Without --clusters, the fleet has no cluster yet, and nothing was compared with the originals: \
                 an annotation that Argo CD read as a list, number or boolean will be text."
                .to_owned()
        }
        false => {
            format!("The fleet agrees with the originals on {}.", count(imported.applications, "Application"))
        }
    });
    console.note(match imported.written {
        true => "Keep the old ApplicationSets until the hand-over: deleting one can uninstall its addon.",
        false => "Dry run: nothing was written.",
    });
    Some(())
}
