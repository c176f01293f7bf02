//! Turns a GitOps Bridge repository into a fleet.
//!
//! Each ApplicationSet is rendered twice. Rendered for any cluster, with holes for the cluster's
//! data, it gives the shared layers. Rendered for each real cluster, it gives what that cluster's
//! file must add, and what the finished fleet is checked against.

mod application;
mod application_set;
mod chart;
mod chart_template;
mod cluster;
mod cluster_overrides;
mod condition;
mod definition;
mod discovery;
mod layering;
mod layout;
mod leftovers;
mod literal_overrides;
mod naming;
mod placeholder;
mod repository;
mod revisions;
mod settings;
mod stacks;
mod state;
mod template;
mod tree;
mod unknown_fields;
pub mod verify;

use std::collections::{BTreeMap, BTreeSet};

use chart::BridgeChart;
use cluster::Cluster;
use cluster_overrides::ClusterOverrideBuilder;
use definition::{Definition, Group};
use layering::Addon;
use layout::Layout;
use repository::Repository;
use revisions::StackIds;
use serde::Serialize;
use settings::Common;
use stacks::Stacks;
use state::Asset;
use verify::Expectations;

use super::clusters::{self, CliDefaults, Described, PENDING_FOLDER};
use super::left_out;
use crate::change::{ChangeSet, Overlay};
use crate::diagnostic::{Code, Diagnostic, Report, Span};
use crate::fleet::{Files, Fleet, Minor, RelPath, StackId, builtin, is_branch_name};
use crate::resolve::reference::GitReference;
use crate::yaml::Text;

pub struct Request<'a> {
    pub repository: &'a dyn Files,
    /// Its folder, for messages.
    pub shown: &'a str,
    /// The folder that gets the fleet.
    pub target: &'a dyn Files,
    pub fleet_name: &'a str,
    /// Of the repository that will hold the fleet.
    pub repository_url: Option<&'a str>,
    pub clusters: &'a Described,
    pub given: &'a CliDefaults,
    /// Names of addons or ApplicationSets.
    pub skip: &'a [Text],
}

#[derive(Serialize)]
pub struct Conversion {
    pub files: ChangeSet,
    pub addons: Vec<ImportedAddon>,
    /// The fleet's stack for each of the chart's.
    pub stacks: BTreeMap<RelPath, StackId>,
    /// The clusters that have overrides, but were not given.
    pub pending: Vec<Text>,
    #[serde(skip)]
    pub expectations: Expectations,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ImportedAddon {
    pub name: Text,
    pub application_sets: Vec<Text>,
    pub clusters: Vec<Text>,
}

fn unconvertible(reason: impl Into<String>, place: Span) -> Diagnostic {
    left_out(
        reason,
        place,
        "mend it and import again, or keep its ApplicationSet until you have written the addon by hand",
    )
}

fn reworded(message: String, problem: &Diagnostic, code: Code) -> Diagnostic {
    let mut new = Diagnostic::new(code, format!("{message}: {}", problem.message));
    new = problem.file().map_or(new.clone(), |file| new.in_file(file));
    new.at(problem.span().unwrap_or_default()).help(problem.help.clone().unwrap_or_default())
}

fn not_imported(name: &str, problem: &Diagnostic) -> Diagnostic {
    reworded(format!("`{name}` is not imported"), problem, Code::NotImported)
}

pub fn convert(request: &Request<'_>, report: &mut Report) -> Option<Conversion> {
    let clusters: Vec<Cluster> =
        request.clusters.iter().map(|(name, said)| Cluster::new(name, said, request.given)).collect();
    let mut repository = report.check(Repository::open(request.repository, request.shown))?;
    let found = discovery::discover(&repository, report)?;
    repository.mount(&found.definition, found.url.as_deref(), &clusters);
    let repository = &repository;
    let fatal = |problem: Diagnostic| {
        reworded("the repository cannot be imported".to_owned(), &problem, Code::Import)
    };

    let mut used: BTreeSet<RelPath> = found.chart.iter().map(|chart| chart.file.clone()).collect();
    let chart = found.chart.map(|chart| {
        BridgeChart::new(repository, &chart.name, chart.values, chart.parents, &clusters, report)
    });
    let chart = report.check(chart.transpose().map_err(fatal))?;
    let of_chart = chart.as_ref().map_or(Ok(Vec::new()), |chart| chart.addons(report));
    let (of_chart, groups) = (report.check(of_chart.map_err(fatal))?, Group::gather(found.sets));
    let stacks = chart.as_ref().and_then(|chart| chart.stacks.as_ref());
    let definitions = of_chart
        .iter()
        .map(|addon| addon as &dyn Definition)
        .chain(groups.iter().map(|group| group as &dyn Definition));
    let mut addons = naming::named(definitions.collect(), repository);
    naming::leave_out(&mut addons, request.skip, report);

    addons.iter_mut().for_each(|addon| addon.survey(&clusters));
    let common = Common::of(&addons);
    let mut cluster_overrides = ClusterOverrideBuilder::new(repository, &common, stacks);
    addons.retain_mut(|addon| {
        let outcome = cluster_overrides.settle(addon, &clusters, report);
        report.check(outcome.map_err(fatal)).unwrap_or(false)
    });
    if addons.is_empty() {
        let help = "name the folder that holds the addons' ApplicationSets, or the gitops-bridge chart and its values";
        report.push(
            Diagnostic::new(Code::Import, format!("{} has no addon that can be imported", request.shown))
                .help(help),
        );
        return None;
    }
    used.extend(chart.iter().flat_map(|chart| &chart.overrides).map(|(_, path)| path.clone()));
    leftovers::warn_of_unused_values(repository, &addons, used, report);
    leftovers::reject_missing_values(repository, &addons, report);
    leftovers::reject_mixed_sources(repository, &cluster_overrides, &clusters, report);

    let url = request.repository_url.or(repository.url());
    let is_published = |asset: &Asset| !matches!(asset, Asset::Values(_));
    if let Some(addon) = addons.iter().find(|addon| url.is_none() && addon.assets.iter().any(is_published)) {
        let message = format!(
            "Argo CD will read the files of `{}` from the fleet's repository, whose URL is not known",
            addon.name
        );
        report.push(Diagnostic::new(Code::Import, message).help("give it with --repository-url"));
    }
    let mut settings = common.settings(request.fleet_name, url, &addons, &clusters);
    // In the same repository, Argo CD goes on reading the same branch.
    let branch = cluster_overrides.revisions.iter().find(|name| {
        GitReference::of(name) == GitReference::Branch && is_branch_name(name) && !name.contains("{{")
    });
    if let Some(branch) =
        branch.filter(|name| *name != "main" && url.is_some_and(|url| repository.is_at(url)))
    {
        settings.set_path(&["gitops", "branch"], branch);
    }
    let mut layout = Layout::new(repository, settings, minors(&clusters, stacks, request.given).into_iter());
    report.check(layout.add_addons(&addons, common.patch()).map_err(fatal))?;
    let (mut files, mut stack_ids) = (ChangeSet::default(), StackIds::new());
    if let Some(stacks) = stacks {
        (files, stack_ids) = revisions::add(stacks, &addons, &mut layout, request.target, report)?;
        report.check(revisions::pin(stacks, &stack_ids, &clusters, &mut layout).map_err(fatal))?;
    }
    files.append(layout.files());
    let files = with_clusters(files, request, report)?;

    let pending = files
        .0
        .keys()
        .filter_map(|path| path.below(&RelPath::new(PENDING_FOLDER))?.strip_suffix(".yaml"))
        .map(Text::from)
        .collect();
    let expectations = cluster_overrides.expectations;
    let summary = |addon: &Addon<'_>| ImportedAddon {
        name: addon.name.clone(),
        application_sets: addon.definition.outline().application_sets.clone(),
        clusters: expectations
            .iter()
            .filter(|(_, own)| own.contains_key(&addon.name))
            .map(|(name, _)| name.clone())
            .collect(),
    };
    let addons = addons.iter().map(summary).collect();
    Some(Conversion { files, addons, stacks: stack_ids, pending, expectations })
}

/// Those that get a stack.
fn minors(clusters: &[Cluster], stacks: Option<&Stacks<'_>>, given: &CliDefaults) -> BTreeSet<Minor> {
    let mut minors: BTreeSet<Minor> = clusters.iter().filter_map(|cluster| cluster.minor).collect();
    minors.extend(given.kubernetes.iter().map(|version| version.minor));
    minors.extend(stacks.iter().flat_map(|stacks| stacks.files.keys()));
    if minors.is_empty() { builtin::minors().into_iter().collect() } else { minors }
}

/// Moves the clusters' overrides into their files.
fn with_clusters(mut files: ChangeSet, request: &Request<'_>, report: &mut Report) -> Option<ChangeSet> {
    let draft = Overlay { base: request.target, changes: &files };
    let (added, _) =
        clusters::refresh(&Fleet::open(&draft, report)?, request.clusters, request.given, report);
    files.append(added);
    files.0.retain(|_, change| change.bytes().is_some());
    Some(files)
}
