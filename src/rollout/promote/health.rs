//! The health gate: compares what `kubectl get -o json` reports with what the source environment should run.

use serde::Deserialize;

use super::gates::refusal;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::{Constraint, exact_version};
use crate::render::marker::Marker;
use crate::resolve::reference::GitReference;
use crate::resolve::{Addon, ChartSource, Release, Resolved};
use crate::text::{lossy, some_of};
use crate::yaml::{self, Input, Node};

/// An Argo CD Application, a Flux HelmRelease, or a list of them: the fields that matter here.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Object {
    kind: String,
    items: Option<Vec<Object>>,
    metadata: Metadata,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: String,
    namespace: Option<String>,
    generation: Option<i64>,
    labels: std::collections::HashMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    source: Option<Source>,
    sources: Vec<Source>,
    suspend: bool,
    values: Option<serde_json::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Source {
    target_revision: String,
    helm: Option<Helm>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Helm {
    values: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    sync: Verdict,
    health: Verdict,
    operation_state: Operation,
    observed_generation: Option<i64>,
    conditions: Vec<Condition>,
    history: Vec<Installation>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Verdict {
    status: Option<String>,
    compared_to: Option<Spec>,
    revision: Option<String>,
    revisions: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Operation {
    phase: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: String,
    status: String,
    reason: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Installation {
    chart_version: String,
}

#[derive(Default)]
pub struct Health(Vec<Object>);

impl Health {
    /// Takes several JSON documents in a row too, as from one `kubectl` call for each cluster.
    pub fn add(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        for object in serde_json::Deserializer::from_str(&lossy(bytes)).into_iter::<Object>() {
            let mut object = object.map_err(|error| {
                Diagnostic::new(Code::InvalidValue, format!("{name} is not kubectl's JSON: see line {}, column {}", error.line(), error.column()))
                    .in_file(name)
                    .help("give it the output of `kubectl get applications -A -o json` or `kubectl get helmreleases -A -o json`")
            })?;
            match object.items.take() {
                Some(items) => self.0.extend(items),
                None => self.0.push(object),
            }
        }
        Ok(())
    }

    /// What is wrong with each addon of one cluster.
    pub fn faults(&self, resolved: &Resolved<'_>, marker: &Marker, is_only_cluster: bool) -> Vec<String> {
        let cluster = resolved.cluster.name;
        let find = |kind: &str, namespace: &str, name: &str| {
            let found = self.0.iter().find(|Object { kind: its_kind, metadata, .. }| {
                // HelmReleases have the same names on every cluster, so only the label tells them apart.
                let is_here = metadata
                    .labels
                    .get("stackgen/cluster")
                    .map_or(is_only_cluster || kind == "Application", |label| label == cluster);
                (its_kind == kind || its_kind.is_empty())
                    && metadata.name == name
                    && metadata.namespace.as_ref().is_none_or(|own| own == namespace)
                    && is_here
            });
            found.ok_or_else(|| format!("has no {kind} {name} in the report"))
        };
        let faults = marker.addons.iter().filter_map(|installed| {
            let addon = resolved.addon(&installed.name)?;
            let verdict = match &installed.application {
                Some(name) => find("Application", &marker.header.namespace, name)
                    .and_then(|found| check_application(found, addon)),
                None => {
                    addon.releases.iter().zip(&installed.releases).try_for_each(|(release, installed)| {
                        let (namespace, name) = installed
                            .flux
                            .as_ref()
                            .and_then(|flux| flux.helm_release.split_once('/'))
                            .unwrap_or_default();
                        check_helm_release(find("HelmRelease", namespace, name)?, addon, release)
                    })
                }
            };
            verdict.err().map(|fault| format!("{} on {cluster} {fault}", addon.name))
        });
        faults.collect()
    }
}

pub fn refuse(faults: &[String]) -> Option<Diagnostic> {
    (!faults.is_empty()).then(|| {
        refusal(
            Code::GateHealth,
            some_of(faults, 10),
            "wait for the sync or mend the addon, and take a new report",
        )
    })
}

fn check_version(reported: &str, release: &Release) -> Result<(), String> {
    let wanted = release.source.version();
    // Flux adds an OCI chart's digest as build metadata.
    let is_it = reported == wanted.as_str()
        || match exact_version(wanted) {
            Some(wanted) => {
                exact_version(reported).is_some_and(|reported| reported.cmp_precedence(&wanted).is_eq())
            }
            None => Constraint::parse(wanted)
                .zip(exact_version(reported))
                .is_some_and(|(range, reported)| range.matches(&reported)),
        };
    if is_it {
        Ok(())
    } else {
        Err(format!("is at {}, not {wanted}", if reported.is_empty() { "no version" } else { reported }))
    }
}

/// A revision may change values and no version.
fn check_values(reported: Option<&Node>, release: &Release) -> Result<(), String> {
    if reported == Some(&release.values) {
        Ok(())
    } else {
        Err("has other values than the fleet gives it".to_owned())
    }
}

fn check_application(Object { spec, status, .. }: &Object, addon: &Addon) -> Result<(), String> {
    // A verdict is about the sources that it was reached for, which lag behind the spec for a moment.
    let judged = status.sync.compared_to.as_ref().unwrap_or(spec);
    let sources = if judged.sources.is_empty() { judged.source.as_slice() } else { &judged.sources };
    let revisions = if status.sync.revisions.is_empty() {
        status.sync.revision.as_slice()
    } else {
        &status.sync.revisions
    };
    for (at, release) in addon.releases.iter().enumerate() {
        let target = sources.get(at).map(|source| source.target_revision.as_str());
        match &release.source {
            ChartSource::Local(_) => {}
            ChartSource::Git { .. } => check_version(target.unwrap_or_default(), release)?,
            _ => {
                check_version(revisions.get(at).map(String::as_str).or(target).unwrap_or_default(), release)?
            }
        }
        if let Some(helm) = sources.get(at).and_then(|source| source.helm.as_ref()) {
            let values = yaml::parse(Input::transient("", helm.values.as_deref().unwrap_or("{}")));
            check_values(values.ok().as_ref(), release)?;
        }
    }
    for (verdict, wanted) in [(&status.sync, "Synced"), (&status.health, "Healthy")] {
        if verdict.status.as_deref() != Some(wanted) {
            return Err(format!(
                "is {}, not {wanted}",
                verdict.status.as_deref().unwrap_or("without a status")
            ));
        }
    }
    status
        .operation_state
        .phase
        .as_ref()
        .filter(|phase| *phase != "Succeeded")
        .map_or(Ok(()), |phase| Err(format!("has a sync in the phase {phase}")))
}

fn check_helm_release(
    Object { metadata, spec, status, .. }: &Object,
    addon: &Addon,
    release: &Release,
) -> Result<(), String> {
    if spec.suspend {
        return Err("is suspended".to_owned());
    }
    if metadata.generation.is_some() && metadata.generation != status.observed_generation {
        return Err("has a change that Flux has not yet applied".to_owned());
    }
    match status.conditions.iter().find(|condition| condition.r#type == "Ready") {
        Some(ready) if ready.status == "True" => {}
        ready => return Err(format!("is not Ready ({})", ready.map_or("no status", |ready| &ready.reason))),
    }
    let is_patched = addon
        .helm_release_patches
        .iter()
        .chain(&release.helm_release_patches)
        .any(|patch| patch.get_path(&["spec", "values"]).is_some());
    if let Some(values) = spec.values.as_ref().filter(|_| !is_patched) {
        check_values(yaml::parse(Input::transient("", &values.to_string())).ok().as_ref(), release)?;
    }
    let installed = status.history.first().map_or("", |latest| &latest.chart_version);
    match &release.source {
        // Flux reports such a chart's own version, with the commit's first digits as build metadata.
        ChartSource::Git { reference, .. } if GitReference::of(reference) == GitReference::Commit => {
            let commit = installed
                .split_once('+')
                .map(|(_, commit)| commit)
                .filter(|commit| reference.starts_with(commit));
            commit.map(drop).ok_or_else(|| format!("is at {installed}, not {reference}"))
        }
        ChartSource::Git { .. } => Ok(()),
        _ => check_version(installed, release),
    }
}
