//! This check holds a cluster's final values and Kubernetes version to its charts, offline.

mod defaults;
mod finding;
mod keys;
mod metadata;
mod patched;
mod schema;

use std::sync::{Arc, OnceLock};

pub use defaults::ChartDefaults;
use finding::{Finding, Problem};
use patched::Patched;
use schema::Schema;
use serde_json::{Map, Value};

use super::Checker;
use crate::diagnostic::{Code, Diagnostic, Report, Result, Span};
use crate::fleet::chart::lock::{ChartKey, IntactLock};
use crate::fleet::chart::{ChartInfo, coalesce};
use crate::fleet::{Fleet, LocalChart, Memo};
use crate::resolve::reference::GitReference;
use crate::resolve::{Addon, ChartSource, Release, Resolved};
use crate::yaml::Node;

pub fn check(checker: &Checker<'_>, resolved: &Resolved<'_>, report: &mut Report) {
    for addon in &resolved.addons {
        if let Some(upstream) = addon.folder().and_then(|folder| folder.source.upstream())
            && !is_discovered(resolved)
        {
            report.check(checker.charts.check_folder(upstream));
        }
        for release in addon.releases.iter().filter(|release| resolved.is_chart(addon, release)) {
            match checker.charts.chart(release) {
                Ok(Some(chart)) => chart.check(resolved, addon, release, report),
                Ok(None) => {}
                // A class may never get a cluster, so its charts need not be in the lock.
                Err(warning) if !warning.is_error() && is_discovered(resolved) => {}
                Err(problem) => report.push(problem),
            }
        }
    }
}

fn is_discovered(resolved: &Resolved<'_>) -> bool {
    resolved.cluster.symbolic.is_some()
}

/// `Charts` loads what is known of each chart, once: from the lock, or from a local chart's own files.
pub struct Charts<'f> {
    fleet: &'f Fleet<'f>,
    lock: OnceLock<Result<Option<IntactLock>>>,
    loaded: Memo<ChartKey, Result<Arc<Chart>>>,
}

struct Chart {
    info: ChartInfo,
    /// Each schema is found by the keys that lead to its subchart.
    schemas: Memo<Vec<String>, Arc<Schema>>,
    /// Each verdict is found by the hash of the values that it is about.
    verdicts: Memo<[u8; 32], Arc<Verdict>>,
    /// Each value over the defaults is found by the hash of its path and of the overrides that decide it.
    merged: Memo<[u8; 32], Option<Node>>,
}

#[derive(Default)]
struct Verdict {
    findings: Vec<Finding>,
    /// These are the reasons why some values could not be checked.
    unchecked: Vec<String>,
}

/// Returns why a chart cannot be locked, if it cannot. Git fetches only what it can name in full.
pub fn why_not_lockable(source: &ChartSource) -> Option<&'static str> {
    let ChartSource::Git { reference, .. } = source else { return None };
    matches!(GitReference::of(reference), GitReference::Range | GitReference::ShortCommit)
        .then_some("a range of git tags or a short commit id cannot be fetched")
}

impl<'f> Charts<'f> {
    pub fn new(fleet: &'f Fleet<'f>) -> Self {
        Self { fleet, lock: OnceLock::new(), loaded: Memo::default() }
    }

    pub fn without_lock(fleet: &'f Fleet<'f>) -> Self {
        Self { lock: OnceLock::from(Ok(None)), ..Self::new(fleet) }
    }

    /// Returns what can be read of the fleet's chart lock, if it has one.
    pub fn lock(&self) -> Result<Option<&IntactLock>> {
        let lock = self.lock.get_or_init(|| IntactLock::read(self.fleet.files));
        lock.as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    /// Fails if the lock is damaged anywhere, even where that concerns no cluster.
    pub fn check_whole_lock(&self) -> Result<()> {
        self.lock()?.and_then(|lock| lock.damage.clone()).map_or(Ok(()), Err)
    }

    /// Warns of a Kustomize folder in git that the fleet's lock lacks.
    fn check_folder(&self, upstream: &ChartSource) -> Result<()> {
        let key = upstream.key();
        let Some(lock) = self.lock()? else { return Ok(()) };
        if why_not_lockable(upstream).is_some() || lock.find(&key)?.is_some() {
            return Ok(());
        }
        Err(Diagnostic::new(Code::NotLocked, format!("the Kustomize folder {key} is not in the chart lock"))
            .with_remedy_elsewhere()
            .at(upstream.version().span)
            .help("run `stackgen charts lock`"))
    }

    /// Returns `None` for a remote chart in a fleet without a lock, which has not asked for the check.
    fn chart(&self, release: &Release) -> Result<Option<Arc<Chart>>> {
        let chart = match &release.source {
            ChartSource::Local(local) => self.load(release, |key| read_local(local, key)),
            source => {
                let Some(lock) = self.lock()? else { return Ok(None) };
                self.load(release, |key| match lock.find(key) {
                    Ok(Some(locked)) => locked.details(self.fleet.files, key),
                    Err(damage) if why_not_lockable(source).is_none() => Err(damage),
                    _ => Err(not_locked(source, key)),
                })
            }
        };
        match chart {
            Ok(chart) => Ok(Some(chart)),
            Err(error) if error.is_error() => Err(error),
            Err(warning) => Err(warning.at(release.source.version().span)),
        }
    }

    fn load(
        &self,
        release: &Release,
        read: impl FnOnce(&ChartKey) -> Result<ChartInfo>,
    ) -> Result<Arc<Chart>> {
        let key = release.upstream().key();
        self.loaded.get(key.clone(), || {
            Ok(Arc::new(Chart {
                info: read(&key)?,
                schemas: Memo::default(),
                verdicts: Memo::default(),
                merged: Memo::default(),
            }))
        })
    }

    /// Returns the paths and places of the values that a release's chart does not know, if that chart is at hand.
    pub fn unknown_keys(&self, release: &Release, values: &Node) -> Result<Option<Vec<(String, Span)>>> {
        let Some(chart) = self.chart(release)? else { return Ok(None) };
        let verdict = chart.verdict(values);
        let unknown = verdict.findings.iter().filter(|finding| finding.is_about_key());
        let mut keys: Vec<(String, Span)> = unknown.map(|finding| finding.locate(values, true)).collect();
        keys.retain(|(_, span)| span.is_written());
        keys.sort_by(|one, other| one.0.cmp(&other.0));
        keys.dedup();
        Ok(Some(keys))
    }
}

fn read_local(chart: &LocalChart, key: &ChartKey) -> Result<ChartInfo> {
    ChartInfo::of_local(chart).map_err(|why| {
        Diagnostic::new(Code::Unchecked, format!("{key} is not checked: {why}"))
            .help("see whether `helm lint` takes it")
    })
}

fn not_locked(source: &ChartSource, key: &ChartKey) -> Diagnostic {
    if why_not_lockable(source).is_some() {
        return Diagnostic::new(
            Code::Unchecked,
            format!("{key} cannot be locked, so its values are not checked"),
        )
        .help("write a tag, a branch or a full commit id");
    }
    Diagnostic::new(Code::NotLocked, format!("{key} is not in the chart lock, so its values are not checked"))
        .with_remedy_elsewhere()
        .help("run `stackgen charts lock`")
}

impl Chart {
    fn check(&self, resolved: &Resolved<'_>, addon: &Addon, release: &Release, report: &mut Report) {
        let name = format!("{} {}", self.info.name, self.info.version);
        // There is a class for every minor, also for those that the fleet will never run.
        if !is_discovered(resolved) {
            metadata::check(
                &self.info,
                &name,
                &resolved.cluster,
                release.source.version().span,
                addon,
                report,
            );
        }
        // Values that an error left incomplete would only draw further errors.
        if !release.has_final_values {
            return;
        }
        let verdict = self.verdict(&release.values);
        let patched = Patched::of(addon, release, resolved);
        let (mut findings, doubtful): (Vec<_>, Vec<_>) =
            verdict.findings.iter().partition(|finding| patched.stands_by(finding, &release.values));
        findings.sort_by_key(|finding| &finding.path);
        for at_one_path in findings.chunk_by(|one, other| one.path == other.path) {
            for finding in at_one_path {
                report.extend(finding.diagnose(at_one_path, &name, &release.values, addon));
            }
        }
        if patched.skips_schema || is_discovered(resolved) {
            return;
        }
        let mut unchecked: Vec<&str> = verdict.unchecked.iter().map(String::as_str).collect();
        if !doubtful.is_empty() {
            unchecked.push("its schema asks for values that a patch may supply");
        }
        for why in unchecked {
            report.push(
                Diagnostic::new(Code::Unchecked, format!("some values of {name} go unchecked: {why}"))
                    .at(addon.name.span)
                    .help("Helm checks them when it installs the chart"),
            );
        }
    }

    fn verdict(&self, values: &Node) -> Arc<Verdict> {
        self.verdicts.get(values.digest(), || match serde_json::to_value(values) {
            Ok(Value::Object(given)) => Arc::new(self.judge(&given)),
            _ => Arc::default(),
        })
    }

    fn judge(&self, given: &Map<String, Value>) -> Verdict {
        let mut verdict = Verdict::default();
        keys::check(&self.info, given, &mut verdict.findings);
        if self.info.schema.is_none() && self.info.subcharts.is_empty() {
            return verdict;
        }
        for coalesce::CoalescedChart { chart, path, values } in coalesce::installed(&self.info, given) {
            let own = path.iter().try_fold(given, |given, key| given.get(*key)?.as_object());
            for subchart in &chart.subcharts {
                if subchart.chart.is_none() && own.is_some_and(|own| own.contains_key(&subchart.key)) {
                    verdict.unchecked.push(format!("it does not carry its subchart {}", subchart.key));
                }
            }
            let keys: Vec<String> = path.iter().map(ToString::to_string).collect();
            if !values.is_object() {
                let problem = Problem::Violates("a subchart's values must be a map".to_owned());
                verdict.findings.push(Finding { path: keys, problem });
            } else if let Some(written) = &chart.schema {
                let schema = self.schemas.get(keys, || Arc::new(Schema::compile(written)));
                schema.check(&values, &path, &mut verdict.findings);
                verdict.unchecked.extend(schema.unchecked.iter().cloned());
            }
        }
        verdict
    }
}
