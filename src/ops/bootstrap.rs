//! `stackgen bootstrap`.

use std::collections::BTreeSet;

use crate::diagnostic::{Code, Diagnostic, Report, Span, Spanned};
use crate::evaluate::Evaluator;
use crate::evaluate::selection::{Selection, map_clusters};
use crate::fleet::Fleet;
use crate::publish::target::gitops;
use crate::render::bootstrap::Bootstrap;
use crate::resolve::{Target, names};
use crate::text::did_you_mean;
use crate::worktree::WorkTree;

pub enum BootstrapScope {
    Cluster(String),
    Hub(String),
}

pub fn bootstrap(
    tree: &WorkTree,
    scope: &BootstrapScope,
    project: &str,
    report: &mut Report,
) -> Option<String> {
    let fleet = Fleet::open(tree, report)?;
    report.check(names::check(
        names::Rule::Object("project"),
        &Spanned::new(project.into(), Span::GENERATED),
    ))?;
    let bootstrap = Bootstrap { fleet: &fleet, gitops: report.check(gitops(&fleet))?, project };
    let evaluator = Evaluator::for_reports(&fleet);
    let resolver = evaluator.resolver();
    let text = match scope {
        BootstrapScope::Cluster(name) => {
            let selection = Selection { clusters: vec![name.clone()], ..Selection::default() };
            map_clusters(&fleet, &selection, report, |cluster, report| {
                Some(bootstrap.for_cluster(&resolver.resolve(cluster, report)?))
            })
            .pop()?
        }
        BootstrapScope::Hub(hub) => {
            let everything = Selection::default();
            // A cluster that cannot be rendered yet does not keep its hub from being set up.
            let hubs = map_clusters(&fleet, &everything, &mut Report::default(), |cluster, report| {
                match resolver.resolve(cluster, report)?.target {
                    Target::Argocd(target) => Some((target.hub, target.namespace)),
                    Target::Flux(_) => None,
                }
            });
            let discovered = evaluator.sketch_hubs();
            let discovered = discovered.into_iter().map(|output| output.marker.header);
            let discovered = discovered.filter_map(|header| Some((header.hub?, header.namespace)));
            let hubs: BTreeSet<_> = hubs.into_iter().chain(discovered).collect();
            let roots: Vec<_> = hubs
                .iter()
                .filter(|(name, _)| name == hub)
                .map(|(_, namespace)| bootstrap.for_hub(hub, namespace))
                .collect();
            match roots.len() {
                1 => roots.into_iter().next()?,
                0 => Err(Diagnostic::new(
                    Code::UnknownCluster,
                    format!("no cluster that renders has the Argo CD hub `{hub}`"),
                )
                .help(did_you_mean(
                    hub,
                    hubs.iter().map(|(name, _)| name.as_str()),
                    "set `argocd.hub`, or run `stackgen validate`",
                ))),
                _ => Err(Diagnostic::new(
                    Code::ConflictingKeys,
                    format!("the clusters of the hub `{hub}` differ in `argocd.namespace`"),
                )
                .help("give each Argo CD a hub name of its own")),
            }
        }
    };
    report.check(text).filter(|_| !report.has_errors())
}
