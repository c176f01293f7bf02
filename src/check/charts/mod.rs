//! Checks a cluster's final values and Kubernetes version against the locked charts, offline.

mod coalesce;
mod keys;
mod patched;
mod schema;

use std::sync::Arc;

use patched::Patched;
use schema::Schema;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::diagnostic::{Code, Diagnostic, Report, Result, Span};
use crate::fleet::chart::ChartInfo;
use crate::fleet::chart::lock::{ChartKey, Lock};
use crate::fleet::{Constraint, Fleet, Memo, builtin, exact_version};
use crate::resolve::reference::GitReference;
use crate::resolve::{Addon, ChartSource, Cluster, Release, Resolved};
use crate::yaml::{Node, child_path};

/// Holds a path and no place, so that clusters with equal values can share it.
pub struct Finding {
    path: Vec<String>,
    problem: Problem,
}

enum Problem {
    Unknown {
        nearest: Option<String>,
    },
    Forbidden,
    Violates(String),
    /// A required key.
    Lacks,
}

struct Chart {
    info: ChartInfo,
    /// By the keys that lead to each subchart.
    schemas: Memo<Vec<String>, Arc<Schema>>,
    /// By the hash of the values.
    verdicts: Memo<[u8; 32], Arc<Verdict>>,
}

#[derive(Default)]
struct Verdict {
    findings: Vec<Finding>,
    unchecked: Vec<String>,
}

pub struct Charts<'f> {
    fleet: &'f Fleet<'f>,
    lock: Lock,
    loaded: Memo<ChartKey, Result<Arc<Chart>>>,
}

/// Git fetches only what it can name in full.
pub fn why_not_lockable(source: &ChartSource) -> Option<&'static str> {
    let ChartSource::Git { reference, .. } = source else { return None };
    matches!(GitReference::of(reference), GitReference::Range | GitReference::ShortCommit)
        .then_some("a range of git tags or a short commit id cannot be fetched")
}

impl<'f> Charts<'f> {
    /// `None` for a fleet without a lock.
    pub fn open(fleet: &'f Fleet<'f>, report: &mut Report) -> Option<Self> {
        Some(Self { fleet, lock: report.check(Lock::read(fleet.files))??, loaded: Memo::default() })
    }

    /// A local chart needs no lock entry: its files are at hand.
    fn chart(&self, release: &Release) -> Result<Arc<Chart>> {
        let (key, at) = (release.upstream().key(), release.source.version().span);
        let load = || match (&release.source, self.lock.find(&key)) {
            (ChartSource::Local(chart), _) => {
                let files =
                    chart.files.iter().map(|(path, bytes)| (path.to_string(), bytes.to_vec())).collect();
                ChartInfo::of_files(&files).map_err(|why| {
                    Diagnostic::new(Code::Unchecked, format!("{key} is not checked: {why}"))
                        .help("see whether `helm lint` takes it")
                })
            }
            (_, Some(locked)) => locked.details(self.fleet.files, &key),
            (source, None) if why_not_lockable(source).is_some() => Err(Diagnostic::new(
                Code::Unchecked,
                format!("{key} cannot be locked, so its values are not checked"),
            )
            .help("write a tag, a branch or a full commit id")),
            (_, None) => Err(Diagnostic::new(
                Code::NotLocked,
                format!("{key} is not in the chart lock, so its values are not checked"),
            )
            .with_remedy_elsewhere()
            .help("run `stackgen charts lock`")),
        };
        let chart = self.loaded.get(key.clone(), || {
            load().map(|info| Arc::new(Chart { info, schemas: Memo::default(), verdicts: Memo::default() }))
        });
        chart.map_err(|problem| if problem.is_error() { problem } else { problem.at(at) })
    }

    pub fn check(&self, resolved: &Resolved<'_>, report: &mut Report) {
        for (addon, release) in resolved
            .addons
            .iter()
            .flat_map(|addon| addon.releases.iter().map(move |release| (addon, release)))
        {
            let Some(chart) = report.check(self.chart(release)) else { continue };
            let name = format!("{} {}", chart.info.name, chart.info.version);
            check_metadata(
                &chart.info,
                &name,
                &resolved.cluster,
                release.source.version().span,
                addon,
                report,
            );
            let verdict = chart.verdict(&release.values);
            let patched = Patched::of(addon, release, resolved);
            let (findings, doubtful): (Vec<_>, Vec<_>) =
                verdict.findings.iter().partition(|finding| patched.stands_by(finding, &release.values));
            report.extend(
                findings
                    .iter()
                    .filter_map(|finding| finding.diagnose(&findings, &name, &release.values, addon)),
            );
            let doubt = "its schema asks for values that a patch may supply";
            let unchecked = verdict.unchecked.iter().map(String::as_str);
            let unchecked = unchecked.chain((!doubtful.is_empty()).then_some(doubt));
            report.extend(unchecked.filter(|_| !patched.skips_schema).map(|why| {
                Diagnostic::new(Code::Unchecked, format!("some values of {name} go unchecked: {why}"))
                    .at(addon.name.span)
                    .help("Helm checks them when it installs the chart")
            }));
        }
    }

    /// The paths and places of the values that this release's chart does not know. Fails if it is not locked.
    pub fn unknown_keys(&self, chart_of: &Release, values: &Node) -> Result<Vec<(String, Span)>> {
        let verdict = self.chart(chart_of)?.verdict(values);
        let unknown = verdict.findings.iter().filter(|finding| finding.is_about_key());
        let mut keys: Vec<(String, Span)> = unknown
            .map(|finding| finding.locate(values, true))
            .filter(|(_, span)| span.is_written())
            .collect();
        keys.sort_by(|one, other| one.0.cmp(&other.0));
        keys.dedup();
        Ok(keys)
    }
}

impl Chart {
    fn verdict(&self, values: &Node) -> Arc<Verdict> {
        let hash = Sha256::digest(serde_json::to_vec(values).unwrap_or_default()).into();
        self.verdicts.get(hash, || {
            let (mut verdict, Ok(Value::Object(given))) = (Verdict::default(), serde_json::to_value(values))
            else {
                return Arc::default();
            };
            keys::check(&self.info, &given, &mut verdict.findings);
            for coalesce::CoalescedChart { chart, path, values } in coalesce::installed(&self.info, &given) {
                let given = path.iter().try_fold(&given, |given, key| given.get(*key)?.as_object());
                let absent = chart.subcharts.iter().filter(|subchart| {
                    subchart.chart.is_none() && given.is_some_and(|given| given.contains_key(&subchart.key))
                });
                verdict.unchecked.extend(
                    absent.map(|subchart| format!("it does not carry its subchart {}", subchart.key)),
                );
                if !values.is_object() {
                    verdict.findings.push(Finding {
                        path: path.iter().map(ToString::to_string).collect(),
                        problem: Problem::Violates("a subchart's values must be a map".to_owned()),
                    });
                } else if let Some(written) = &chart.schema {
                    let schema = self.schemas.get(path.iter().map(ToString::to_string).collect(), || {
                        Arc::new(Schema::compile(written))
                    });
                    schema.check(&values, &path, &mut verdict.findings);
                    verdict.unchecked.extend(schema.unchecked.iter().cloned());
                }
            }
            Arc::new(verdict)
        })
    }
}

impl Finding {
    fn is_about_key(&self) -> bool {
        matches!(self.problem, Problem::Unknown { .. } | Problem::Forbidden)
    }

    /// Its path as text, and the place of the deepest part of it that a layer sets.
    fn locate(&self, values: &Node, at_key: bool) -> (String, Span) {
        let (mut text, mut node, mut span) = (String::new(), Some(values), Span::GENERATED);
        for key in &self.path {
            let item = node.and_then(|node| node.as_list()?.get(key.parse::<usize>().ok()?));
            let entry = node.and_then(|node| node.as_map()?.entry(key));
            text = if item.is_some() { format!("{text}[{key}]") } else { child_path(&text, key) };
            node = item.or(entry.map(|entry| &entry.value));
            let is_scalar = node.is_some_and(|node| node.as_scalar().is_some());
            span = entry
                .filter(|_| at_key || !is_scalar)
                .map(|entry| entry.key_span)
                .or(node.map(|node| node.span))
                .unwrap_or(span);
        }
        (text, span)
    }

    /// A key that is both unknown and forbidden is reported once, with the suggestion.
    fn diagnose(&self, all: &[&Self], chart: &str, values: &Node, addon: &Addon) -> Option<Diagnostic> {
        let mut same_path = all.iter().filter(|other| other.path == self.path).map(|other| &other.problem);
        let (path, span) = self.locate(values, self.is_about_key());
        let suggest = |nearest: Option<&String>| {
            nearest.map_or("remove it, or look it up in the chart's values.yaml".to_owned(), |nearest| {
                format!("did you mean `{nearest}`?")
            })
        };
        let diagnostic = match &self.problem {
            Problem::Unknown { .. } if same_path.any(|other| matches!(other, Problem::Forbidden)) => {
                return None;
            }
            Problem::Unknown { nearest } => Diagnostic::new(
                Code::UnknownValue,
                format!("{chart} does not know `{path}`, so it has no effect"),
            )
            .help(suggest(nearest.as_ref())),
            Problem::Forbidden => {
                let nearest = same_path.find_map(|other| {
                    if let Problem::Unknown { nearest } = other { nearest.as_ref() } else { None }
                });
                Diagnostic::new(Code::ChartSchema, format!("the schema of {chart} does not allow `{path}`"))
                    .help(suggest(nearest))
            }
            Problem::Lacks => {
                Diagnostic::new(Code::ChartSchema, format!("the schema of {chart} requires `{path}`"))
                    .help("Helm would refuse to install it: give the key a value")
            }
            Problem::Violates(why) => {
                let subject = if path.is_empty() { "the values".to_owned() } else { format!("`{path}`") };
                Diagnostic::new(Code::ChartSchema, format!("the schema of {chart} refuses {subject}: {why}"))
                    .help("Helm would refuse to install it: change the value")
            }
        };
        Some(diagnostic.at(span.or(addon.name.span)))
    }
}

fn check_metadata(
    chart: &ChartInfo,
    name: &str,
    cluster: &Cluster<'_>,
    version_at: Span,
    addon: &Addon,
    report: &mut Report,
) {
    if chart.deprecated {
        report.push(
            Diagnostic::new(Code::DeprecatedChart, format!("{name} is marked as deprecated"))
                // A warning in a built-in file is not shown, since nobody can mend it there.
                .at(if version_at.path().starts_with(builtin::PATH_PREFIX) {
                    addon.name.span
                } else {
                    version_at
                })
                .help("look for its successor"),
        );
    }
    let Some(range) = &chart.kube_version else { return };
    let (constraint, kubernetes) = (Constraint::parse(range), cluster.kubernetes);
    let allows =
        |version: &semver::Version| constraint.as_ref().is_some_and(|constraint| constraint.matches(version));
    if !allows(&kubernetes.release()) {
        let patch_matters =
            [0, u64::MAX].iter().any(|&patch| allows(&semver::Version { patch, ..kubernetes.release() }));
        let runs =
            if patch_matters { kubernetes.release().to_string() } else { kubernetes.minor.to_string() };
        report.push(
            Diagnostic::new(Code::KubeVersion, format!("{name} needs Kubernetes {range}, not {runs}"))
                .at(version_at)
                .also(addon.name.span, "it is enabled here")
                .help("choose a chart version that fits, or disable the addon; if the patch number matters, write it in `kubernetesVersion`"),
        );
    } else if exact_version(&kubernetes.written).is_some_and(|with_suffix| !allows(&with_suffix)) {
        report.push(
            Diagnostic::new(Code::KubeVersionSuffix, format!("{name} needs Kubernetes {range}, which to an older Helm excludes a version with a vendor's suffix"))
                .at(addon.name.span)
                .help("Helm 4.2 ignores the suffix; with an engine that has an older Helm, the chart's `kubeVersion` needs a `-0`"),
        );
    }
}
