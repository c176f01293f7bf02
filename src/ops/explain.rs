//! This module resolves the cluster that `stackgen explain` is asked about.

use super::render::source_commit;
use crate::diagnostic::{Code, Diagnostic, Report, Result};
use crate::evaluate::selection::{Selection, map_clusters};
use crate::fleet::Fleet;
use crate::resolve::{AddonState, Resolved, Resolver};
use crate::text::did_you_mean;
use crate::worktree::{Transaction, WorkTree};

/// Resolves one cluster, and hands it to `show` with its problems, since it borrows from its fleet.
pub fn with_cluster(
    tree: &WorkTree,
    name: &str,
    report: &mut Report,
    show: impl FnOnce(&Fleet<'_>, &Resolved<'_>, Report) -> Option<()>,
) -> Option<()> {
    report.check(Transaction::ensure_settled(tree))?;
    let fleet = Fleet::open(tree, report)?;
    let commit = source_commit(tree, &fleet);
    let resolver = Resolver::new(&fleet, None, &commit);
    let selection = Selection::of_clusters([name]);
    let resolved =
        map_clusters(&fleet, &selection, report, |cluster, report| resolver.resolve(cluster, report))
            .pop()?;
    show(&fleet, &resolved, std::mem::take(report))
}

/// Finds one of the cluster's addons by its name or an alias, or suggests the nearest.
pub fn find_addon<'a, 'f>(resolved: &'a Resolved<'f>, written: &str) -> Result<&'a AddonState<'f>> {
    resolved.state(written).ok_or_else(|| {
        let known = resolved.states.iter().map(|addon| addon.name.as_str());
        Diagnostic::new(
            Code::UnknownAddon,
            format!("the cluster {} has no addon `{written}`", resolved.cluster.name),
        )
        .help(did_you_mean(written, known, "choose another"))
    })
}
