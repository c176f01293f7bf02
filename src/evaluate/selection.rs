//! Runs over a fleet's clusters, in parallel.

use rayon::prelude::*;

use crate::diagnostic::{Code, Diagnostic, Report};
use crate::fleet::{Fleet, LayerKind, builtin};
use crate::progress::Task;
use crate::render::{self, Rendered};
use crate::resolve::per_addon::layout_span;
use crate::resolve::{Cluster, Resolved, Resolver, Selector};
use crate::text::did_you_mean;

/// All of its parts must hold. An empty one selects the whole fleet.
#[derive(Clone, Default)]
pub struct Selection {
    pub clusters: Vec<String>,
    pub environments: Vec<String>,
    pub selectors: Vec<Selector>,
}

impl Selection {
    pub fn is_everything(&self) -> bool {
        self.clusters.is_empty() && self.environments.is_empty() && self.selectors.is_empty()
    }

    pub fn admits(&self, cluster: &Cluster<'_>) -> bool {
        let is_in = |environment: &String| cluster.environments.contains(&environment.as_str());
        (self.environments.is_empty() || self.environments.iter().any(is_in))
            && self.selectors.iter().all(|selector| selector.matches(cluster))
    }

    /// The names to try. Those given by name are all that is read of the clusters' files.
    fn candidates<'f>(&'f self, fleet: &'f Fleet<'f>, report: &mut Report) -> Vec<&'f str> {
        let known = fleet.environment_names();
        for name in self.environments.iter().filter(|name| !known.contains(&name.as_str())) {
            let help = did_you_mean(name, known.iter().copied(), "choose one of the fleet's");
            report.push(
                Diagnostic::new(Code::UnknownLayer, format!("unknown environment `{name}`")).help(help),
            );
        }
        if self.clusters.is_empty() {
            fleet.warn_of_ignored_files(report);
            return fleet.candidates(LayerKind::Cluster).collect();
        }
        let mut names: Vec<&str> = self.clusters.iter().map(String::as_str).collect();
        names.sort_unstable();
        names.dedup();
        for name in names.iter().filter(|name| !fleet.has_layer(LayerKind::Cluster, name)) {
            fleet.warn_of_ignored_files(report);
            let others = fleet.candidates(LayerKind::Cluster).filter(|other| other != name);
            let mut help = did_you_mean(name, others, "a cluster is named by its file in clusters/");
            if layout_span(fleet).is_some() {
                help += "\nunder `perAddon`, a cluster without a file is described by its Secret, which only Argo CD reads; \
                    `stackgen import clusters` makes a file of that Secret";
            }
            report
                .push(Diagnostic::new(Code::UnknownCluster, format!("unknown cluster `{name}`")).help(help));
        }
        names
    }
}

/// The results of `work` for the selected clusters, by name.
pub fn map_clusters<'f, T: Send>(
    fleet: &'f Fleet<'f>,
    selection: &'f Selection,
    report: &mut Report,
    work: impl Fn(Cluster<'f>, &mut Report) -> Option<T> + Sync,
) -> Vec<T> {
    let errors = report.error_count();
    let names = selection.candidates(fleet, report);
    let task = Task::counting("Clusters", names.len());
    let visit = |name: &&str| {
        task.advance();
        let mut problems = Report::default();
        let placed =
            fleet.has_layer(LayerKind::Cluster, name).then(|| Cluster::load(fleet, name, &mut problems))?;
        // One that cannot be placed might be selected, so its errors count.
        if placed.as_ref().is_some_and(|cluster| !selection.admits(cluster)) {
            return None;
        }
        let result = placed.and_then(|cluster| work(cluster, &mut problems));
        drop_idle_warnings(&mut problems);
        Some((result, problems.on_clusters(&[name])))
    };
    // One cluster is not worth starting the threads for.
    let visited: Vec<_> = if names.len() > 1 {
        names.par_iter().filter_map(visit).collect()
    } else {
        names.iter().filter_map(visit).collect()
    };
    if visited.is_empty() && report.error_count() == errors {
        report.push(nothing_selected(selection));
    }
    let results = visited.into_iter().filter_map(|(result, problems)| {
        report.append(problems);
        result
    });
    results.collect()
}

pub fn each_rendered<'f, T: Send>(
    resolver: &Resolver<'f>,
    selection: &'f Selection,
    report: &mut Report,
    work: impl Fn(&Resolved<'f>, Rendered, &mut Report) -> T + Sync,
) -> Vec<T> {
    map_clusters(resolver.fleet, selection, report, |cluster, report| {
        let resolved = resolver.resolve(cluster, report)?;
        let rendered = render::render(resolver.fleet, &resolved, report);
        (!report.has_errors()).then(|| work(&resolved, rendered, report))
    })
}

/// Nobody can act on a warning about a file that cannot be edited. A revision's were shown for its stack.
pub fn drop_idle_warnings(report: &mut Report) {
    let is_fixed =
        |path: &str| path.starts_with(builtin::PATH_PREFIX) || path.starts_with(LayerKind::Revision.folder());
    report.retain(|found| {
        found.is_error() || found.has_remedy_elsewhere || !found.file().is_some_and(is_fixed)
    });
}

fn nothing_selected(selection: &Selection) -> Diagnostic {
    if selection.is_everything() {
        return Diagnostic::new(Code::EmptyFleet, "this fleet has no cluster")
            .help("add a file such as clusters/dev-1.yaml, holding `kubernetesVersion: \"1.30\"`");
    }
    Diagnostic::new(Code::UnknownCluster, "no cluster matches the selection")
        .help("a cluster must match all of `--cluster`, `--env` and `-l`")
}
