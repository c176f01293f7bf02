//! This module says how a Kustomization waits for its objects.
//!
//! It holds one of kustomize-controller's four workers meanwhile, and takes no new commit. So it waits briefly
//! and often. Its dependents hold no worker, and go on waiting until it is ready.

use super::Context;
use crate::fleet::EngineVersion;
use crate::yaml::{Node, map};

/// Flux allows no shorter timeout.
pub const TIMEOUT: &str = "30s";
pub const RETRY_INTERVAL: &str = "30s";

const EXPRESSIONS_SINCE: EngineVersion = EngineVersion(2, 5);
const PATH: [&str; 2] = ["spec", "healthCheckExprs"];
/// `Released` stays false while Helm tries again.
const FAILED: &str = "has(status.conditions) && \
    status.conditions.exists(c, c.type in ['Ready', 'Released'] && c.status == 'False')";
/// This is Flux's own rule, by which a release that is suspended from the start holds nothing up.
const CURRENT: &str = "!has(status.conditions) || \
    status.conditions.all(c, c.type == 'Ready' ? c.status == 'True' : c.type != 'Reconciling')";

/// Makes a patched chart stage give up at once on a HelmRelease that has failed. By itself Flux does so only
/// for a stalled one, and one that retries never stalls.
pub fn fail_early(context: &Context<'_>, kustomization: &mut Node, patches: &[Node]) {
    let is_turned_off =
        patches.iter().rev().find_map(|patch| patch.get_path(&PATH)).is_some_and(Node::is_null);
    let mut checks = kustomization.get_path(&PATH).and_then(Node::as_list).unwrap_or(&[]).to_vec();
    // Flux refuses a second check for one kind.
    let has_own = checks.iter().any(|check| check.written_at(&["kind"]) == Some("HelmRelease"));
    if !context.has(EXPRESSIONS_SINCE) || is_turned_off || has_own {
        return;
    }
    checks.push(map! {
        "apiVersion" => "helm.toolkit.fluxcd.io/v2",
        "kind" => "HelmRelease",
        "failed" => FAILED,
        "current" => CURRENT,
    });
    kustomization.set_path(&PATH, checks);
}
