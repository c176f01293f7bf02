//! This module reads a GitOps Bridge repository into an inventory. Each ApplicationSet is rendered twice.
//! Rendered for any cluster, with placeholders for the cluster's data, it gives the rules. Rendered for each
//! real cluster, it gives that cluster's release, which the finished fleet is checked against.

mod addon;
mod application;
mod application_set;
mod assets;
mod chart;
mod chart_template;
mod cluster;
mod definition;
mod discovery;
pub mod expansion;
mod expected;
mod known_clusters;
mod leftovers;
mod literals;
mod naming;
mod pins;
mod purpose;
mod release;
mod repository;
mod selector;
mod settings;
mod stacks;
mod template;
mod unknown_fields;
mod validity;

use std::collections::{BTreeMap, BTreeSet};

use addon::BridgeAddon;
use chart::BridgeChart;
use cluster::BridgeCluster;
use definition::{ApplicationSetGroup, Definition};
use discovery::FoundChart;
use known_clusters::KnownClusters;
use repository::BridgeRepository;
use settings::Conventions;
use stacks::Stacks;

use super::argocd::steps_for_sets;
use super::clusters::{CliDefaults, Described};
use super::model::condition::EVERY_CLUSTER;
use super::model::escape::escape;
use super::model::placeholder::with_expressions;
use super::model::{ImportedRelease, ImportedStacks, Inventory};
use super::summary::{AtRisk, HandOver};
use super::{left_out, tree};
use crate::diagnostic::{Code, Diagnostic, Report, Result, Span};
use crate::fleet::{Engine, Files, Minor, builtin, is_branch_name};
use crate::resolve::reference::GitReference;
use crate::yaml::{Node, Text};

/// A `BridgeRequest` holds what the reader needs of the command line.
pub struct BridgeRequest<'a> {
    pub repository: &'a dyn Files,
    /// Messages call the repository's folder by this name.
    pub shown: &'a str,
    /// This is the URL of the repository that will hold the fleet.
    pub repository_url: Option<&'a str>,
    pub clusters: &'a Described,
    pub given: &'a CliDefaults,
    /// The addons or ApplicationSets of these names are left out.
    pub skip: &'a [Text],
}

/// `Findings` holds what the report and the hand-over need to know of a repository.
pub struct Findings {
    /// Each addon of the repository is listed with its ApplicationSets, whether it is imported or not.
    pub application_sets: Vec<(Text, Vec<Text>)>,
    /// Each addon is listed with the clusters whose Application of it cannot come over.
    left_off: BTreeMap<Text, Vec<Text>>,
    /// These templates make ApplicationSets that are not imported.
    pub unread_charts: Vec<String>,
    /// This is the content of stackgen.yaml.
    settings: Node,
}

impl Findings {
    /// Returns the steps that replace the ApplicationSets of the releases that came over.
    pub fn hand_over(&self, releases: &[ImportedRelease], clusters: &Described) -> HandOver {
        let imported: BTreeSet<&Text> = releases.iter().map(|release| &release.addon).collect();
        let replaced = self.application_sets.iter().filter(|(addon, _)| imported.contains(addon));
        let sets: BTreeSet<&Text> = replaced.flat_map(|(_, sets)| sets).collect();
        let scopes = match self.settings.get_path(&["argocd", "hub"]) {
            None => vec!["--hub default".to_owned()],
            Some(_) if clusters.is_empty() => vec!["--cluster NAME".to_owned()],
            Some(_) => clusters.keys().map(|cluster| format!("--cluster {cluster}")).collect(),
        };
        let namespace = self.settings.written_at(&["argocd", "namespace"]).unwrap_or("argocd");
        let has_url = self.settings.get("gitops").is_some();
        let pruned = self.left_behind(&imported, &sets);
        HandOver {
            steps: steps_for_sets(namespace, &Vec::from_iter(sets), &scopes, has_url),
            pruned,
            ..HandOver::default()
        }
    }

    /// Lists the Applications that the `replaced` ApplicationSets make besides those of the fleet.
    fn left_behind(&self, imported: &BTreeSet<&Text>, replaced: &BTreeSet<&Text>) -> Vec<AtRisk> {
        let mut found = Vec::new();
        for (addon, sets) in &self.application_sets {
            let clusters = if imported.contains(addon) {
                self.left_off[addon].as_slice()
            } else {
                std::slice::from_ref(&EVERY_CLUSTER)
            };
            let Some(set) = sets.iter().find(|set| replaced.contains(set)) else { continue };
            found.extend(clusters.iter().map(|cluster| AtRisk {
                cluster: cluster.clone(),
                owner: format!("ApplicationSet {set}"),
                objects: vec![format!("the Application of {addon}")],
            }));
        }
        found
    }
}

/// Returns the reason why one addon cannot be imported.
fn unconvertible(reason: impl Into<String>, place: Span) -> Diagnostic {
    left_out(
        reason,
        place,
        "mend it and import again, or keep its ApplicationSet until you have written the addon by hand",
    )
}

/// Returns `problem` under another code, with `message` before its own.
fn reworded(message: String, problem: &Diagnostic, code: Code) -> Diagnostic {
    let mut new = Diagnostic::new(code, format!("{message}: {}", problem.message));
    if let Some(file) = problem.file() {
        new = new.in_file(file);
    }
    new.at(problem.span().unwrap_or_default()).help(problem.help.clone().unwrap_or_default())
}

/// Turns a problem into an error that stops the whole import.
fn fatal(problem: Diagnostic) -> Diagnostic {
    reworded("the repository cannot be imported".to_owned(), &problem, Code::Import)
}

fn not_imported(name: &str, problem: &Diagnostic) -> Diagnostic {
    reworded(format!("`{name}` is not imported"), problem, Code::NotImported)
}

/// Returns the rules of a repository, and the releases of the given clusters.
pub fn read(request: &BridgeRequest<'_>, report: &mut Report) -> Option<(Inventory, Findings)> {
    let clusters: Vec<BridgeCluster> =
        request.clusters.iter().map(|(name, said)| BridgeCluster::new(name, said, request.given)).collect();
    let mut repository = report.check(BridgeRepository::open(request.repository, request.shown))?;
    let found = discovery::discover(&repository, request.skip, report)?;
    repository.mount(&found.definition, found.url(), &clusters);
    repository.assume_urls(&found.urls_of_roots());
    let repository = &repository;

    // The addons are defined by the gitops-bridge chart, by hand-written ApplicationSets, or by both.
    let mut chart_files = BTreeSet::new();
    let mut chart = None;
    if let Some(FoundChart { name, values, parents, file, .. }) = found.chart {
        let read = BridgeChart::new(repository, &name, values, parents, &clusters);
        let read = report.check(read.map_err(fatal))?;
        chart_files.insert(file);
        chart_files.extend(read.overrides.iter().map(|(_, path)| path.clone()));
        chart = Some(read);
    }
    let chart_addons = chart.as_ref().map_or(Ok(Vec::new()), |chart| chart.addons(report));
    let chart_addons = report.check(chart_addons.map_err(fatal))?;
    let groups = ApplicationSetGroup::gather(found.sets);
    let stacks = chart.as_ref().and_then(|chart| chart.stacks.as_ref());
    let mut definitions: Vec<&dyn Definition> = Vec::new();
    definitions.extend(chart_addons.iter().map(|addon| addon as &dyn Definition));
    definitions.extend(groups.iter().map(|group| group as &dyn Definition));
    let mut addons = naming::named(definitions, repository);
    let with_sets =
        |addon: &BridgeAddon<'_>| (addon.name.clone(), addon.definition.outline().application_sets.clone());
    let application_sets = addons.iter().map(with_sets).collect();
    let skip: Vec<Text> =
        request.skip.iter().filter(|name| !found.skipped_roots.contains(name)).cloned().collect();
    naming::leave_out(&mut addons, &skip, report);

    let mut known = KnownClusters::default();
    for addon in &mut addons {
        addon.find_rules(&clusters);
        let added = known.add_releases(addon, &clusters, report);
        report.check(added.map_err(fatal))?;
    }
    addons.retain(|addon| !addon.releases.is_empty());
    if !addons.iter().any(|addon| addon.is_running() || clusters.is_empty()) {
        report.push(leftovers::nothing_imported(repository, request.shown, &addons, &found.unread_charts));
        return None;
    }
    leftovers::warn_of_lost_waves(&addons, report);
    leftovers::warn_of_unread_charts(repository, &found.unread_charts, report);
    leftovers::warn_of_unused_values(repository, &addons, chart_files, report);
    leftovers::reject_missing_values(repository, &addons, report);
    leftovers::reject_mixed_sources(repository, &addons, &known.revisions, &clusters, report);

    let conventions = Conventions::of(&addons);
    let mut settings = Node::default();
    match request.repository_url.or(repository.url()) {
        Some(url) => settings.set_path(&["gitops"], gitops(url, repository, &known.revisions)),
        None => leftovers::reject_files_without_url(&addons, report),
    }
    settings.set_path(&["argocd"], conventions.settings(&addons, &clusters));
    let mut inventory = Inventory {
        engine: Engine::Argocd,
        has_rules: true,
        settings: with_expressions(&escape(&settings)),
        clusters: clusters.iter().map(|cluster| (cluster.name.clone(), Node::default())).collect(),
        stacks: report.check(stacks_by_minor(stacks, &clusters, request.given).map_err(fatal))?,
        ..Inventory::default()
    };
    let unread_charts = found.unread_charts.iter().map(|path| repository.shown(path)).collect();
    let mut findings = Findings { application_sets, left_off: BTreeMap::new(), unread_charts, settings };
    for mut addon in addons {
        for asset in &addon.assets {
            inventory.files.extend(report.check(asset.files(repository).map_err(fatal))?);
        }
        conventions.make_patches(&mut addon.releases);
        inventory.releases.extend(addon.releases);
        findings.left_off.insert(addon.name, addon.left_off);
    }
    Some((inventory, findings))
}

/// Returns the `gitops` of stackgen.yaml. In the same repository, Argo CD goes on reading the same branch.
fn gitops(url: &str, repository: &BridgeRepository<'_>, revisions: &BTreeSet<Text>) -> Node {
    let mut settings = Node::default();
    settings.set_path(&["git", "repositoryUrl"], url);
    let branch = revisions.iter().find(|name| {
        GitReference::of(name) == GitReference::Branch && is_branch_name(name) && !name.contains("{{")
    });
    if let Some(branch) = branch
        && *branch != "main"
        && repository.is_at(url)
    {
        settings.set_path(&["branch"], branch);
    }
    settings
}

/// Returns the Kubernetes minors that get a stack, each with the chart's stacks for it.
fn stacks_by_minor(
    stacks: Option<&Stacks<'_>>,
    clusters: &[BridgeCluster],
    given: &CliDefaults,
) -> Result<BTreeMap<Minor, ImportedStacks>> {
    let mut minors: Vec<Minor> = clusters.iter().filter_map(|cluster| cluster.minor).collect();
    minors.extend(given.kubernetes.iter().map(|version| version.minor));
    if minors.is_empty() && stacks.is_none() {
        minors.extend(builtin::minors());
    }
    let mut all = BTreeMap::from_iter(minors.into_iter().map(|minor| (minor, ImportedStacks::default())));
    if let Some(stacks) = stacks {
        for minor in stacks.files.keys() {
            all.insert(*minor, pins::stacks_of(stacks, *minor, clusters)?);
        }
    }
    Ok(all)
}
