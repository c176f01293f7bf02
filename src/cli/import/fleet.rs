//! This module holds the flags and the summary that the imports of a whole fleet share.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::cli::Format;
use crate::cli::change::show_section;
use crate::cli::console::Console;
use crate::fleet::{EngineVersion, KubernetesVersion};
use crate::import::conversion::PerCluster;
use crate::import::summary::{AtRisk, HandOver, ImportedFleet};
use crate::ops::import::fleet::FleetImportOptions;
use crate::text::{count, printable, some_of};
use crate::yaml::Text;

/// A section of the summary has this many lines at most. The JSON report has them all.
const MAX_LINES: usize = 12;
/// The summary names this many of the objects that one owner would prune.
const MAX_PRUNED_OBJECTS: usize = 3;

/// These flags describe the clusters and the new fleet.
#[derive(clap::Args)]
pub struct FleetArguments {
    /// Describes the clusters, in any form that `import clusters` takes; - is standard input
    #[arg(long, value_name = "FILE")]
    clusters: Vec<PathBuf>,
    /// For one cluster or for all, unless --clusters gives one; may be repeated
    #[arg(long, visible_alias = "kubernetes", value_name = "[CLUSTER=]VERSION", value_parser = version)]
    kubernetes_version: Vec<PerCluster<KubernetesVersion>>,
    /// For one cluster or for all, unless --clusters gives one; may be repeated [default: a word of the name, such as prod]
    #[arg(long, visible_alias = "env", value_name = "[CLUSTER=]NAME", value_parser = environment)]
    environment: Vec<PerCluster<Text>>,
    /// The version of the engine on the clusters, such as 2.7
    #[arg(long, value_name = "VERSION", value_parser = engine_version)]
    engine_version: Option<EngineVersion>,
    /// The repository that will hold the fleet
    #[arg(long, value_name = "URL")]
    repository_url: Option<String>,
    /// Leave out this addon
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    skip: Vec<Text>,
    /// Import this addon although a value of it looks like a credential
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    keep_credentials: Vec<Text>,
    /// Show what would be imported, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// The report's format
    #[arg(long, default_value = "text")]
    pub(super) format: Format,
}

impl FleetArguments {
    pub fn options<'a>(&'a self, directory: &'a Path) -> FleetImportOptions<'a> {
        FleetImportOptions {
            directory,
            clusters: &self.clusters,
            versions: &self.kubernetes_version,
            environments: &self.environment,
            tenant: None,
            engine_version: self.engine_version,
            repository_url: self.repository_url.as_deref(),
            skip: &self.skip,
            keep_credentials: &self.keep_credentials,
            dry_run: self.dry_run,
        }
    }
}

fn environment(text: &str) -> Result<PerCluster<Text>, &'static str> {
    Ok(match text.split_once('=') {
        Some((cluster, value)) => PerCluster { cluster: Some(cluster.into()), value: value.into() },
        None => PerCluster { cluster: None, value: text.into() },
    })
}

fn version(text: &str) -> Result<PerCluster<KubernetesVersion>, &'static str> {
    let PerCluster { cluster, value } = environment(text)?;
    Ok(PerCluster { cluster, value: super::version(&value)? })
}

fn engine_version(text: &str) -> Result<EngineVersion, &'static str> {
    EngineVersion::parse(text).ok_or("write it as 2.7 or v2.7.5")
}

/// Prints the summary. The warnings, which hold the detail, follow it.
pub fn print(fleet: &ImportedFleet, format: Format, console: &mut Console) {
    if format == Format::Json {
        return console.json_report(fleet);
    }
    console.line(format_args!(
        "{} {} as {} on {}, in {}. Each renders equal to its original.",
        if fleet.written { "Imported" } else { "Would import" },
        count(fleet.releases, "release"),
        count(fleet.addons.len(), "addon"),
        count(fleet.clusters.len(), "cluster"),
        count(fleet.files.0.len(), "file"),
    ));
    let clusters = fleet.clusters.iter().map(|cluster| {
        let environment = cluster.environment.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
        format!("{}{environment}: {}", cluster.name, count(cluster.releases, "release"))
    });
    section("Clusters", clusters.collect(), console);
    section("Addons", vec![some_of(&Vec::from_iter(fleet.addons.keys()), 12)], console);
    let groups = fleet.left_out.chunk_by(|one, other| one.name == other.name && one.reason == other.reason);
    let left_out = groups.map(|same| {
        let clusters: Vec<&Text> = same.iter().map(|one| &one.cluster).collect();
        format!("{} on {}: {}", same[0].name, some_of(&clusters, 3), same[0].reason)
    });
    section("Not imported", left_out.collect(), console);

    print_hand_over(&fleet.hand_over, console);
    if !fleet.written {
        console.note("Dry run: nothing was written.");
    }
}

pub fn print_hand_over(hand_over: &HandOver, console: &mut Console) {
    console.line("\nHand-over:");
    for (at, step) in hand_over.steps.iter().enumerate() {
        console.line(format_args!("  {}. {}", at + 1, printable(&step.text)));
        for command in &step.commands {
            console.line(format_args!("       {}", printable(command)));
        }
    }
    section("Not in the fleet, and pruned if its owner is deleted", pruned_lines(&hand_over.pruned), console);
    if hand_over.pruned.iter().any(|at_risk| at_risk.objects.len() > MAX_PRUNED_OBJECTS) {
        console.line("  For every object, import again in an empty folder with `--dry-run --format json`.");
    }
}

/// Returns one line for each owner, however many clusters have it.
fn pruned_lines(pruned: &[AtRisk]) -> Vec<String> {
    let mut by_owner: BTreeMap<&str, (Vec<&Text>, BTreeSet<&String>)> = BTreeMap::new();
    for at_risk in pruned {
        let (clusters, objects) = by_owner.entry(&at_risk.owner).or_default();
        clusters.push(&at_risk.cluster);
        objects.extend(&at_risk.objects);
    }
    let lines = by_owner.into_iter().map(|(owner, (clusters, objects))| {
        format!(
            "{owner} on {}: {}",
            some_of(&clusters, 2),
            some_of(&Vec::from_iter(objects), MAX_PRUNED_OBJECTS)
        )
    });
    lines.collect()
}

fn section(heading: &str, mut lines: Vec<String>, console: &mut Console) {
    if lines.len() > MAX_LINES {
        let more = lines.split_off(MAX_LINES - 1).len();
        lines.push(format!("and {more} more, which `--format json` lists"));
    }
    show_section(heading, &lines, console);
}
