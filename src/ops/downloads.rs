//! This module fetches charts side by side, from a mirror or upstream, and holds them to the lock.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use super::required_charts::RequiredChart;
use crate::charts::{Client, FetchError, Fetched, Options, Versions};
use crate::diagnostic::{Code, Diagnostic, Report, Result};
use crate::fleet::chart::lock::{LOCK_FILE, Lock};
use crate::parallel;
use crate::progress::Task;
use crate::resolve::ChartSource;

/// Downloads wait on the network, not on cores.
const PARALLEL_DOWNLOADS: usize = 8;

/// `Prefer` says which source is asked first. The other follows, since upstream may be out of reach, and a
/// mirror not yet filled.
#[derive(Clone, Copy, PartialEq)]
pub enum Prefer {
    Mirror,
    Upstream,
}

/// `Downloads` fetches the charts of one command, and collects notes for the user on the way.
pub struct Downloads {
    pub options: Options,
    /// Archives with these digests are taken, whatever their index says.
    pub accepted_digests: Vec<String>,
    client: Client,
    notes: Mutex<BTreeSet<String>>,
}

impl Downloads {
    pub fn new(options: Options) -> Self {
        Self { options, accepted_digests: Vec::new(), client: Client::new(options), notes: Mutex::default() }
    }

    /// Returns what the user should hear of, though it is no fault of the fleet.
    pub fn into_notes(self) -> BTreeSet<String> {
        self.notes.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note(&self, text: String) {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).insert(text);
    }

    /// Fetches a chart, and refuses contents other than the locked ones. A range or a branch stays where it
    /// is locked, unless `renews` is true.
    pub fn fetch(
        &self,
        required: &RequiredChart,
        lock: &Lock,
        renews: bool,
        prefer: Prefer,
    ) -> Result<Fetched> {
        let key = required.upstream.key();
        let held = if renews && required.floats() { None } else { lock.entries.get(&key) };
        let version = match held {
            Some(held) if required.floats() => &held.resolved,
            _ => &key.version,
        };
        // What was accepted once is in the lock.
        let accepts = |version: &str, digest: &str| {
            self.accepted_digests.iter().any(|accepted| accepted == digest)
                || lock.resolved_to(&key, version).any(|locked| locked.digest == digest)
        };
        let fetched = self.ask(required, prefer, |source| {
            let outcome = self.client.fetch(source, required.content, version, &accepts);
            // Some git servers give out a commit only by the name of its branch.
            if outcome.is_err()
                && required.is_in_git()
                && *version != key.version
                && let Ok(tip) = self.client.fetch(source, required.content, &key.version, &accepts)
                && tip.locked.resolved == *version
            {
                return Ok(tip);
            }
            outcome
        })?;
        let now = fetched.locked.clone();
        let mut earlier = held.into_iter().chain(lock.resolved_to(&key, &now.resolved));
        match earlier.find(|locked| locked.digest != now.digest) {
            None => Ok(fetched),
            Some(locked) => {
                let message = format!("{key} was locked as {}, and is now {}", locked.digest, now.digest);
                let help = format!(
                    "a released chart should never change: find out why, and to accept it delete its line from {LOCK_FILE}"
                );
                Err(Diagnostic::new(Code::DigestMismatch, message).at(required.place()).help(help))
            }
        }
    }

    /// Lists a chart's versions. Upstream is asked first, since a mirror may hold only what is in use.
    pub fn versions(&self, required: &RequiredChart) -> Result<Versions> {
        self.ask(required, Prefer::Upstream, |source| self.client.versions(source))
    }

    /// Asks the preferred source, and the other if that fails.
    fn ask<T>(
        &self,
        required: &RequiredChart,
        prefer: Prefer,
        ask: impl Fn(&ChartSource) -> Result<T, FetchError>,
    ) -> Result<T> {
        let upstream = &required.upstream;
        let (first, second) = match &required.mirror {
            Some(mirror) if prefer == Prefer::Mirror => (mirror, Some(upstream)),
            mirror => (upstream, mirror.as_ref()),
        };
        let placed = |problem: Diagnostic| problem.at(required.place());
        let (failure, second) = match (ask(first), second) {
            (Ok(answer), _) => return Ok(answer),
            (Err(failure @ FetchError::WrongDigest(_)), _) | (Err(failure), None) => {
                return Err(placed(failure.into_diagnostic()));
            }
            (Err(failure), Some(second)) => (failure, second),
        };
        let answer = match (ask(second), prefer) {
            (Ok(answer), _) => answer,
            (Err(other), Prefer::Mirror) => return Err(placed(both_failed(other, failure))),
            (Err(other), Prefer::Upstream) => return Err(placed(both_failed(failure, other))),
        };
        let key = upstream.key();
        let why = failure.into_diagnostic().message.clone();
        self.note(match prefer {
            Prefer::Mirror => format!(
                "{key} came from upstream, but clusters read its mirror, where {why}. \
                 `stackgen charts mirror` fills a mirror."
            ),
            Prefer::Upstream => format!("Only the mirror could be asked for {}: {why}.", key.chart),
        });
        Ok(answer)
    }

    /// Does `work` for every item, and returns the results in the same order. Failures go to `report`.
    pub fn in_parallel<I: Sync, T: Send>(
        &self,
        items: &[I],
        report: &mut Report,
        work: impl Fn(&I) -> Result<T> + Sync,
    ) -> Option<Vec<T>> {
        let task = Task::counting("Charts", items.len());
        let counted = |item| {
            let result = work(item);
            task.advance();
            result
        };
        let results: Vec<Result<T>> =
            match rayon::ThreadPoolBuilder::new().num_threads(PARALLEL_DOWNLOADS).build() {
                Ok(pool) => pool.install(|| parallel::map(items, counted)),
                Err(_) => items.iter().map(counted).collect(),
            };
        let results: Vec<T> = results.into_iter().filter_map(|result| report.check(result)).collect();
        (results.len() == items.len()).then_some(results)
    }
}

/// Joins two failures into one. The side that answered gives the remedy, since it has the more useful one.
fn both_failed(upstream: FetchError, mirror: FetchError) -> Diagnostic {
    let upstream_answered = !matches!(upstream, FetchError::Unreachable(_));
    let upstream = upstream.into_diagnostic();
    let mirror = mirror.into_diagnostic();
    let message = format!("upstream, {}; at the mirror, {}", upstream.message, mirror.message);
    let main = if upstream_answered { upstream } else { mirror };
    main.restated(message).help(main.help.clone().unwrap_or_default())
}
