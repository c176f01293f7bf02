//! Checks a cluster's final values and Kubernetes version against the locked charts, offline.

mod coalesce;
mod keys;
mod schema;

use std::sync::Arc;

use schema::Schema;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Addon, ChartSource, Cluster, Release, Resolved};
use crate::diagnostic::{Code, Diagnostic, Report, Result, Span};
use crate::fleet::chart::ChartInfo;
use crate::fleet::chart::lock::{ChartKey, Lock};
use crate::fleet::{Constraint, Fleet, Memo, exact_version};
use crate::yaml::{Node, child_path};

/// Holds a path and no place, so that clusters with equal values can share it.
pub struct Finding {
    path: Vec<String>,
    problem: Problem,
}

enum Problem {
    Unknown { nearest: Option<String> },
    Forbidden,
    Violates(String),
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

impl<'f> Charts<'f> {
    /// `None` for a fleet without a lock.
    pub fn open(fleet: &'f Fleet<'f>, report: &mut Report) -> Option<Self> {
        Some(Self { fleet, lock: report.check(Lock::read(fleet.files))??, loaded: Memo::default() })
    }

    /// A local chart needs no lock entry: its files are at hand.
    fn chart(&self, release: &Release) -> Result<Arc<Chart>> {
        let (key, at) = (release.upstream().key(), release.source.version().span);
        let load = || match (&release.source, self.lock.0.get(&key)) {
            (ChartSource::Local(chart), _) => {
                let files =
                    chart.files.iter().map(|(path, bytes)| (path.to_string(), bytes.to_vec())).collect();
                ChartInfo::of_files(&files).map_err(|why| {
                    Diagnostic::new(Code::Unchecked, format!("{key} is not checked: {why}"))
                        .help("see whether `helm lint` takes it")
                })
            }
            (_, Some(locked)) => locked.details(self.fleet.files, &key),
            (_, None) => Err(Diagnostic::new(
                Code::NotLocked,
                format!("{key} is not in the chart lock, so its values are not checked"),
            )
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
            report.extend(
                verdict
                    .findings
                    .iter()
                    .filter_map(|finding| verdict.diagnose(finding, &name, &release.values, addon)),
            );
            report.extend(verdict.unchecked.iter().map(|why| {
                Diagnostic::new(Code::Unchecked, format!("some values of {name} go unchecked: {why}"))
                    .at(addon.name.span)
                    .help("Helm checks them when it installs the chart")
            }));
        }
    }

    /// The paths and places of the values that this release's chart does not know. `None` if it is not locked.
    pub fn unknown_keys(&self, chart_of: &Release, values: &Node) -> Option<Vec<(String, Span)>> {
        let verdict = self.chart(chart_of).ok()?.verdict(values);
        let unknown =
            verdict.findings.iter().filter(|finding| !matches!(finding.problem, Problem::Violates(_)));
        let mut keys: Vec<(String, Span)> = unknown
            .map(|finding| finding.locate(values, true))
            .filter(|(_, span)| span.is_written())
            .collect();
        keys.sort_by(|one, other| one.0.cmp(&other.0));
        keys.dedup();
        Some(keys)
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
            for coalesce::Installed { chart, path, values } in coalesce::installed(&self.info, &given) {
                let absent = chart
                    .subcharts
                    .iter()
                    .filter(|subchart| subchart.chart.is_none() && values.get(&subchart.key).is_some());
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
                    schema.check(
                        &values,
                        &path,
                        chart.subcharts.iter().any(|subchart| subchart.imports_values),
                        &mut verdict.findings,
                    );
                    verdict.unchecked.extend(schema.unchecked.iter().cloned());
                }
            }
            Arc::new(verdict)
        })
    }
}

impl Finding {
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
}

impl Verdict {
    fn diagnose(&self, finding: &Finding, chart: &str, values: &Node, addon: &Addon) -> Option<Diagnostic> {
        let mut same_path =
            self.findings.iter().filter(|other| other.path == finding.path).map(|other| &other.problem);
        let (path, span) = finding.locate(values, !matches!(finding.problem, Problem::Violates(_)));
        let suggest = |nearest: Option<&String>| {
            nearest.map_or("remove it, or look it up in the chart's values.yaml".to_owned(), |nearest| {
                format!("did you mean `{nearest}`?")
            })
        };
        let diagnostic = match &finding.problem {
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
                .at(version_at)
                .help("look for its successor"),
        );
    }
    let Some(range) = &chart.kube_version else { return };
    let (constraint, kubernetes) = (Constraint::parse(range), cluster.kubernetes);
    let allows =
        |version: &semver::Version| constraint.as_ref().is_some_and(|constraint| constraint.matches(version));
    if !allows(&kubernetes.release()) {
        report.push(
            Diagnostic::new(Code::KubeVersion, format!("{name} needs Kubernetes {range}, not {}", kubernetes.minor))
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
