//! Fetches charts side by side, from a mirror or upstream, and holds them to the lock.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::required::RequiredChart;
use crate::charts::{Client, Fetched, Options, Versions};
use crate::diagnostic::{Code, Diagnostic, Report, Result};
use crate::fleet::chart::lock::{LOCK_FILE, Lock};
use crate::progress::Task;
use crate::resolve::ChartSource;

/// Downloads wait on the network, not on cores.
const PARALLEL_DOWNLOADS: usize = 8;

/// Which is asked first. The other follows, since upstream may be out of reach, and a mirror not yet filled.
#[derive(Clone, Copy, PartialEq)]
pub enum Prefer {
    Mirror,
    Upstream,
}

pub struct Downloads {
    pub options: Options,
    client: Client,
    notes: Mutex<BTreeSet<String>>,
}

impl Downloads {
    pub fn new(options: Options) -> Self {
        Self { options, client: Client::new(options), notes: Mutex::default() }
    }

    /// What the user should hear of, though it is no fault of the fleet.
    pub fn into_notes(self) -> BTreeSet<String> {
        self.notes.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn note(&self, text: String) {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).insert(text);
    }

    /// Refuses contents other than the locked ones. A range or a branch stays where it is locked, unless `renews`.
    pub(super) fn fetch(
        &self,
        required: &RequiredChart,
        lock: &Lock,
        renews: bool,
        prefer: Prefer,
    ) -> Result<Fetched> {
        let key = required.upstream.key();
        let held = lock.0.get(&key).filter(|_| !(renews && required.floats()));
        let version = held.filter(|_| required.floats()).map_or(&key.version, |held| &held.resolved);
        let fetch = |source: &ChartSource| {
            // Some git servers give out a commit only by the name of its branch.
            self.client.fetch(source, version).or_else(|problem| {
                let by_name = (required.is_in_git() && *version != key.version)
                    .then(|| self.client.fetch(source, &key.version));
                by_name.and_then(Result::ok).filter(|tip| tip.locked.resolved == *version).ok_or(problem)
            })
        };
        let fetched = self.ask(required, prefer, fetch)?;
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

    /// A mirror may hold only what is in use, so news comes from upstream.
    pub(super) fn versions(&self, required: &RequiredChart) -> Result<Versions> {
        self.ask(required, Prefer::Upstream, |source| self.client.versions(source))
    }

    fn ask<T>(
        &self,
        required: &RequiredChart,
        prefer: Prefer,
        ask: impl Fn(&ChartSource) -> Result<T>,
    ) -> Result<T> {
        let upstream = &required.upstream;
        let (first, second) = match &required.mirror {
            Some(mirror) if prefer == Prefer::Mirror => (mirror, Some(upstream)),
            mirror => (upstream, mirror.as_ref()),
        };
        let answer = ask(first).or_else(|problem| {
            let Some(second) = second.filter(|_| problem.code != Code::DigestMismatch) else {
                return Err(problem);
            };
            let key = upstream.key();
            match (ask(second), prefer) {
                (Ok(answer), Prefer::Mirror) => {
                    self.note(format!(
                        "{key} came from upstream, but clusters read its mirror, where {}. `stackgen charts mirror` fills a mirror.",
                        problem.message
                    ));
                    Ok(answer)
                }
                (Ok(answer), Prefer::Upstream) => {
                    self.note(format!("Only the mirror could be asked for {}: {}.", key.chart, problem.message));
                    Ok(answer)
                }
                (Err(other), Prefer::Mirror) => Err(both_failed(other, problem)),
                (Err(other), Prefer::Upstream) => Err(both_failed(problem, other)),
            }
        });
        answer.map_err(|problem| problem.at(required.place()))
    }

    /// In the order of `items`. Failures go to `report`.
    pub(super) fn in_parallel<I: Sync, T: Send>(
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
                Ok(pool) => pool.install(|| items.par_iter().with_max_len(1).map(counted).collect()),
                Err(_) => items.iter().map(counted).collect(),
            };
        let results: Vec<T> = results.into_iter().filter_map(|result| report.check(result)).collect();
        (results.len() == items.len()).then_some(results)
    }
}

/// The side that answered has the more useful remedy.
fn both_failed(upstream: Diagnostic, mirror: Diagnostic) -> Diagnostic {
    let message = format!("upstream, {}; at the mirror, {}", upstream.message, mirror.message);
    let main = if upstream.code == Code::Unreachable { mirror } else { upstream };
    Diagnostic::new(main.code, message).help(main.help.clone().unwrap_or_default())
}
