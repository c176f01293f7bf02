//! `stackgen status`.

use super::clusters::{Selection, each_placed};
use crate::diagnostic::{Diagnostic, Report};
use crate::fleet::Fleet;
use crate::output::{Transaction, WorkTree};
use crate::plan::status::{ClusterStatus, Status};
use crate::resolve::Resolver;

/// Shows what it can of a fleet with errors. Warnings are left to `validate`.
pub fn status(tree: &WorkTree, selection: &Selection, report: &mut Report) -> Option<Status> {
    report.check(Transaction::ensure_settled(tree))?;
    let fleet = Fleet::open(tree, report)?;
    let resolver = Resolver::for_reports(&fleet);
    let clusters = each_placed(&fleet, selection, report, |cluster, report| {
        Some(ClusterStatus::new(&fleet, &cluster, resolver.resolve(cluster.clone(), report).as_ref()))
    });
    report.retain(Diagnostic::is_error);
    Some(Status::new(&fleet, clusters, selection.is_everything()))
}
