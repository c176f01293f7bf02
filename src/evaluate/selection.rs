//! This module chooses clusters, and runs over the chosen ones in parallel.

use crate::diagnostic::{Code, Diagnostic, Report};
use crate::fleet::{Fleet, LayerKind, builtin};
use crate::parallel;
use crate::progress::Task;
use crate::resolve::per_addon::layout_span;
use crate::resolve::{Cluster, Selector};
use crate::text::did_you_mean;

/// A selection chooses the clusters for which all of its parts hold. An empty one chooses the whole fleet.
#[derive(Clone, Default)]
pub struct Selection {
    pub clusters: Vec<String>,
    pub environments: Vec<String>,
    pub selectors: Vec<Selector>,
}

impl Selection {
    pub fn everything() -> Self {
        Self::default()
    }

    /// Selects clusters by name. With no name, that is the whole fleet.
    pub fn of_clusters(names: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { clusters: names.into_iter().map(|name| name.to_string()).collect(), ..Self::default() }
    }

    pub fn is_everything(&self) -> bool {
        self.clusters.is_empty() && self.environments.is_empty() && self.selectors.is_empty()
    }

    /// Returns whether a cluster has the environment and the labels that are asked for.
    pub fn admits(&self, cluster: &Cluster<'_>) -> bool {
        self.admits_environments(&cluster.environments)
            && self.selectors.iter().all(|selector| selector.matches(cluster))
    }

    /// Returns whether a cluster that does not load might be selected, in which case its errors count.
    pub fn may_admit_broken(&self, fleet: &Fleet<'_>, name: &str) -> bool {
        Cluster::environments_of(fleet, name).is_none_or(|own| self.admits_environments(&own))
    }

    fn admits_environments(&self, own: &[&str]) -> bool {
        self.environments.is_empty() || self.environments.iter().any(|name| own.contains(&name.as_str()))
    }

    /// Returns the names to try, sorted. If clusters are named, no other cluster's file is read.
    fn names<'a>(&'a self, fleet: &'a Fleet<'a>, report: &mut Report) -> Vec<&'a str> {
        let known = fleet.environment_names();
        for name in self.environments.iter().filter(|name| !known.contains(&name.as_str())) {
            let help = did_you_mean(name, known.iter().copied(), "choose one of the fleet's");
            report.push(
                Diagnostic::new(Code::UnknownLayer, format!("unknown environment `{name}`")).help(help),
            );
        }
        fleet.warn_of_ignored_files(report);
        if self.clusters.is_empty() {
            return fleet.candidates(LayerKind::Cluster).collect();
        }
        let mut names: Vec<&str> = self.clusters.iter().map(String::as_str).collect();
        names.sort_unstable();
        names.dedup();
        for name in names.iter().filter(|name| !fleet.has_layer(LayerKind::Cluster, name)) {
            report.push(unknown_cluster(fleet, name));
        }
        names
    }
}

/// Loads each selected cluster, and returns what `work` makes of them, in the order of their names.
///
/// What is reported for a cluster gets that cluster's name. Selecting no cluster at all is an error.
pub fn map_clusters<'f, T: Send>(
    fleet: &'f Fleet<'f>,
    selection: &Selection,
    report: &mut Report,
    work: impl Fn(Cluster<'f>, &mut Report) -> Option<T> + Sync,
) -> Vec<T> {
    let errors = report.error_count();
    let names = selection.names(fleet, report);
    let task = Task::counting("Clusters", names.len());
    let visit = |name: &&str| {
        task.advance();
        if !fleet.has_layer(LayerKind::Cluster, name) {
            return None;
        }
        let mut problems = Report::default();
        let result = match Cluster::load(fleet, name, &mut problems) {
            Some(cluster) if selection.admits(&cluster) => work(cluster, &mut problems),
            None if selection.may_admit_broken(fleet, name) => None,
            _ => return None,
        };
        drop_idle_warnings(&mut problems);
        Some((result, problems.on_clusters(&[name])))
    };
    let visited = parallel::map(&names, visit);
    if visited.iter().all(Option::is_none) && report.error_count() == errors {
        report.push(nothing_selected(selection));
    }
    let mut results = Vec::with_capacity(visited.len());
    for (result, problems) in visited.into_iter().flatten() {
        report.append(problems);
        results.extend(result);
    }
    results
}

/// Drops the warnings about files that nobody can edit. Those of a revision were shown for its stack.
pub(super) fn drop_idle_warnings(report: &mut Report) {
    let is_fixed =
        |path: &str| path.starts_with(builtin::PATH_PREFIX) || path.starts_with(LayerKind::Revision.folder());
    report.retain(|found| {
        found.is_error() || found.has_remedy_elsewhere || !found.file().is_some_and(is_fixed)
    });
}

/// Returns whether any file in clusters/ is a cluster.
pub fn has_clusters(fleet: &Fleet<'_>) -> bool {
    cluster_names(fleet).next().is_some()
}

/// Returns the names of the declared clusters, whether or not they load.
pub fn cluster_names<'a>(fleet: &'a Fleet<'_>) -> impl Iterator<Item = &'a str> {
    fleet.candidates(LayerKind::Cluster).filter(|name| fleet.has_layer(LayerKind::Cluster, name))
}

fn unknown_cluster(fleet: &Fleet<'_>, name: &str) -> Diagnostic {
    let others = fleet.candidates(LayerKind::Cluster).filter(|other| *other != name);
    let mut help = did_you_mean(name, others, "a cluster is named by its file in clusters/");
    if layout_span(fleet).is_some() {
        help += "\nunder `perAddon`, a discovered cluster is described by its Secret, which only Argo CD reads; \
                 `stackgen import clusters` makes a file of that Secret";
    }
    Diagnostic::new(Code::UnknownCluster, format!("unknown cluster `{name}`")).help(help)
}

fn nothing_selected(selection: &Selection) -> Diagnostic {
    if selection.is_everything() {
        return Diagnostic::new(Code::EmptyFleet, "this fleet has no cluster")
            .help("add a file such as clusters/dev-1.yaml, holding `kubernetesVersion: \"1.30\"`");
    }
    Diagnostic::new(Code::UnknownCluster, "no cluster matches the selection")
        .help("a cluster must match all of `--cluster`, `--env` and `-l`")
}
