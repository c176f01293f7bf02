//! These checks cover the files that stackgen itself stores: revisions, the promotion log and the chart lock.

use super::{Checker, Usage};
use crate::diagnostic::{Code, Diagnostic, Report};
use crate::fleet::forced::{Forced, ForcedGate, ForcedHazard};
use crate::fleet::revision::RevisionDigest;
use crate::fleet::{Fleet, Layer, LayerKind, StackId, revision};

/// Refuses a revision whose files have changed since it was frozen, as those changes have passed no gate.
pub fn check_revision(checker: &Checker<'_>, layer: &Layer, report: &mut Report) {
    if layer.kind == LayerKind::Revision
        && let Some(id) = StackId::parse(&layer.name)
    {
        report.check(revision::verify(checker.fleet.files, id));
        report.extend(mismatch(checker.fleet, id));
    }
}

/// Finds a line of the log that means other contents by this revision's name.
///
/// Two branches may each freeze their own stack under one number. A merge can keep only one of them, and the
/// other's pins would then run a stack that never passed their gates.
fn mismatch(fleet: &Fleet<'_>, id: StackId) -> Option<Diagnostic> {
    let actual = RevisionDigest::read(fleet.files, id).ok()??.fingerprint();
    let digests = fleet.log().ok()?.digests();
    let (_, _, line) = digests.into_iter().find(|(logged, digest, _)| *logged == id && *digest != actual)?;
    let message = format!("{} is not the {id} that this line promoted", revision::folder(id));
    let help = format!(
        "two branches froze different stacks as {id}, and only one can keep the name. Restore the folder \
         from the branch whose promotions should stand. For each line with another `digest`, set its pin \
         back to its `from`, delete the line, and promote again"
    );
    Some(Diagnostic::new(Code::RevisionMismatch, message).at(line).help(help))
}

pub fn check_log_and_lock(checker: &Checker<'_>, _: &Usage<'_>, report: &mut Report) {
    report.check(checker.fleet.log());
    report.check(ForcedHazard::read_all(checker.fleet.files));
    report.check(ForcedGate::read_all(checker.fleet.files));
    report.check(checker.charts.check_whole_lock());
}
