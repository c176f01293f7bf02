//! This module resolves a Helm release: its name, its final values and its patches.

use sha2::{Digest, Sha256};

use super::addon_index::AddonPart;
use super::chart::{ChartSettings, ChartSource};
use super::expression::Scope;
use super::flux_source::{self, NamedSource};
use super::object_patches::{self, ObjectPatch};
use super::values::final_values;
use super::{names, patches};
use crate::diagnostic::{Report, Spanned};
use crate::fleet::Fleet;
use crate::text::hex;
use crate::yaml::{Node, Text};

/// A `Release` is a chart with its release name and final values.
#[derive(Clone, Debug)]
pub struct Release {
    /// This is its name under `extraCharts`, and `None` for the addon's own chart.
    pub extra: Option<Text>,
    pub name: Spanned<Text>,
    /// This says whether a layer sets `releaseName`.
    pub is_named: bool,
    pub source: ChartSource,
    /// Under Flux, the chart is read from this source rather than from one of its own.
    pub flux_source: Option<NamedSource>,
    /// If a mirror replaced `source`, this is what it was before.
    pub unmirrored: Option<ChartSource>,
    pub values: Node,
    /// This is false if an error, such as a missing file or fact, left `values` incomplete.
    pub has_final_values: bool,
    pub patches: Vec<ObjectPatch>,
    /// These patches are an extra chart's own, and are applied after the addon's.
    pub helm_release_patches: Vec<Node>,
    pub source_patches: Vec<Node>,
}

impl Release {
    pub fn upstream(&self) -> &ChartSource {
        self.unmirrored.as_ref().unwrap_or(&self.source)
    }

    /// Returns one line that changes with the chart, its version and its values.
    pub fn fingerprint(&self) -> String {
        let values = Sha256::digest(self.values.emitted());
        format!("{} {}, values {}", self.source.chart_name(), self.source.version(), hex(&values[..6]))
            .replace(char::is_control, " ")
    }

    /// Returns its plain keys as a layer would write them, each with its origin.
    pub fn settings(&self) -> Vec<(&'static str, Node)> {
        let mut settings = match &self.source {
            ChartSource::Http { url, chart, .. } => vec![("repoUrl", url.into()), ("chart", chart.into())],
            ChartSource::Oci { registry, chart, .. } => {
                vec![
                    ("repoUrl", Node::from(format!("oci://{registry}")).at(registry.span)),
                    ("chart", chart.into()),
                ]
            }
            ChartSource::Git { url, path, .. } => {
                vec![("repoUrl", url.into()), ("path", Node::from(path.to_string()).at(path.span))]
            }
            ChartSource::Local(chart) => vec![("chart", Node::from(&chart.name).at(chart.version.span))],
        };
        settings.extend([("version", self.source.version().into()), ("releaseName", (&self.name).into())]);
        if let Some(digest) = self.source.digest() {
            settings.push(("digest", Node::from(digest).at(self.source.version().span)));
        }
        settings
    }
}

/// Resolves the release of one chart. `label` is the name of the addon or of the extra chart.
pub fn release(
    fleet: &Fleet<'_>,
    scope: &Scope<'_>,
    label: Spanned<&str>,
    source: ChartSource,
    parts: &[AddonPart<'_>],
    report: &mut Report,
) -> Option<Release> {
    if scope.budget.is_exhausted() {
        return None;
    }
    let errors = report.error_count();
    let values = final_values(fleet, scope, parts, report);
    let has_final_values = report.error_count() == errors;
    scope.budget.charge_data(&values, 1, label.span, report)?;
    let written_name = parts.iter().rev().find_map(|part| part.spec.release_name.as_ref());
    let name = match written_name {
        Some(written) => scope.text(written, report)?,
        None => Spanned::new(crate::fleet::addon_name(*label), label.span),
    };
    report.check(names::check(names::Rule::Release, &name))?;
    let mut unmirrored = None;
    if is_mirrored(&source, parts) {
        let no_mirrors = Node::default();
        let settings = ChartSettings::merge(parts.iter().copied());
        unmirrored = settings.source(fleet, scope, &no_mirrors, label, &mut Report::default());
    }
    Some(Release {
        extra: None,
        name,
        is_named: written_name.is_some(),
        flux_source: flux_source::resolve(scope, parts, report),
        source,
        unmirrored,
        values,
        has_final_values,
        patches: object_patches::resolve(scope, parts, report),
        helm_release_patches: Vec::new(),
        source_patches: patches::evaluate(scope, parts.iter().map(|part| &part.spec.source), report),
    })
}

/// Returns whether a mirror replaced the URL, which then has the mirror's place and not that of `repoUrl`.
fn is_mirrored(source: &ChartSource, parts: &[AddonPart<'_>]) -> bool {
    let Some(span) = source.url_span() else { return false };
    let written = parts.iter().fold(None, |inherited, part| part.spec.repo_url.over(inherited));
    written.is_none_or(|written| written.span != span)
}
