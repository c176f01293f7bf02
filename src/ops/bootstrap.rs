//! This module does the work of `stackgen bootstrap`, which makes the objects that point an engine at the
//! output.

use std::collections::BTreeSet;

use crate::diagnostic::{Code, Diagnostic, Report, Result, Span, Spanned};
use crate::evaluate::Evaluator;
use crate::evaluate::selection::{Selection, map_clusters};
use crate::fleet::Fleet;
use crate::publish::target::gitops;
use crate::render::bootstrap::Bootstrap;
use crate::resolve::{Target, names};
use crate::text::did_you_mean;
use crate::worktree::WorkTree;
use crate::yaml::Text;

/// A `BootstrapScope` names what is to be set up: one cluster, or an Argo CD with all its clusters.
pub enum BootstrapScope {
    Cluster(String),
    Hub(String),
}

/// Returns the objects as YAML text.
pub fn bootstrap(
    tree: &WorkTree,
    scope: &BootstrapScope,
    project: &str,
    report: &mut Report,
) -> Option<String> {
    let fleet = Fleet::open(tree, report)?;
    let project_name = Spanned::new(project.into(), Span::GENERATED);
    report.check(names::check(names::Rule::Object("project"), &project_name))?;
    let bootstrap = Bootstrap { fleet: &fleet, gitops: report.check(gitops(&fleet))?, project };
    let evaluator = Evaluator::for_reports(&fleet);
    let text = match scope {
        BootstrapScope::Cluster(name) => {
            let mut texts =
                map_clusters(&fleet, &Selection::of_clusters([name]), report, |cluster, report| {
                    Some(bootstrap.for_cluster(&evaluator.resolver().resolve(cluster, report)?))
                });
            texts.pop()?
        }
        BootstrapScope::Hub(hub) => {
            let namespace = report.check(namespace_of(hub, &hubs(&fleet, &evaluator)))?;
            bootstrap.for_hub(hub, &namespace)
        }
    };
    let text = report.check(text)?;
    (!report.has_errors()).then_some(text)
}

/// Returns the name and the namespace of each Argo CD that manages declared or discovered clusters.
fn hubs<'f>(fleet: &'f Fleet<'f>, evaluator: &Evaluator<'f>) -> BTreeSet<(Text, Text)> {
    // A cluster that cannot be rendered yet does not keep its hub from being set up.
    let declared =
        map_clusters(fleet, &Selection::everything(), &mut Report::default(), |cluster, report| {
            match evaluator.resolver().resolve(cluster, report)?.target {
                Target::Argocd(target) => Some((target.hub, target.namespace)),
                Target::Flux(_) => None,
            }
        });
    let mut hubs = BTreeSet::from_iter(declared);
    for output in evaluator.sketch_hubs() {
        let header = output.marker.header;
        if let Some(hub) = header.hub {
            hubs.insert((hub, header.namespace));
        }
    }
    hubs
}

/// Returns the one namespace that the clusters of a hub agree on.
fn namespace_of(hub: &str, hubs: &BTreeSet<(Text, Text)>) -> Result<Text> {
    let namespaces: Vec<&Text> =
        hubs.iter().filter(|(name, _)| name == hub).map(|(_, namespace)| namespace).collect();
    match namespaces[..] {
        [namespace] => Ok(namespace.clone()),
        [] => {
            let known = hubs.iter().map(|(name, _)| name.as_str());
            let message = format!("no cluster that renders has the Argo CD hub `{hub}`");
            let help = did_you_mean(hub, known, "set `argocd.hub`, or run `stackgen validate`");
            Err(Diagnostic::new(Code::UnknownCluster, message).help(help))
        }
        _ => {
            let message = format!("the clusters of the hub `{hub}` differ in `argocd.namespace`");
            Err(Diagnostic::new(Code::ConflictingKeys, message)
                .help("give each Argo CD a hub name of its own"))
        }
    }
}
