//! A chart with its release name and final values.

use super::addon_index::AddonPart;
use super::chart::{ChartSettings, ChartSource};
use super::expression::Scope;
use super::{names, patches};
use crate::diagnostic::{Report, Spanned};
use crate::fleet::{AddonSpec, Fleet};
use crate::yaml::{Node, Nulls, Text, merge};

#[derive(Clone, Debug)]
pub struct Release {
    /// Its name under `extraCharts`. `None` for the addon's own chart.
    pub extra: Option<Text>,
    pub name: Spanned<Text>,
    pub source: ChartSource,
    /// What `source` was before a mirror replaced it.
    pub unmirrored: Option<ChartSource>,
    pub values: Node,
    /// This is false if an error, such as a missing file or fact, left `values` incomplete.
    pub has_final_values: bool,
    /// An extra chart's own, which follow the addon's.
    pub helm_release_patches: Vec<Node>,
    pub source_patches: Vec<Node>,
}

impl Release {
    pub fn upstream(&self) -> &ChartSource {
        self.unmirrored.as_ref().unwrap_or(&self.source)
    }

    /// Its plain keys, as a layer would write them, each with its origin.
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
        settings
    }
}

/// The values that one entry gives, in merge order.
pub fn values_of(fleet: &Fleet<'_>, spec: &AddonSpec, report: &mut Report) -> Vec<Node> {
    let files = spec.values_files.iter().filter_map(|file| fleet.values_file(file, report));
    files.chain(spec.values.iter().map(|values| values.0.clone())).collect()
}

pub fn release(
    fleet: &Fleet<'_>,
    scope: &Scope<'_>,
    name: Spanned<&str>,
    source: ChartSource,
    parts: &[AddonPart<'_>],
    report: &mut Report,
) -> Option<Release> {
    if scope.budget.is_exhausted() {
        return None;
    }
    let errors = report.error_count();
    let label = name;
    let mut values = Node::null();
    for part in parts {
        for layer in values_of(fleet, part.spec, report) {
            merge(&mut values, &layer, Nulls::Keep, report);
        }
    }
    let values = if values.is_null() { Node::default() } else { scope.evaluate(&values, report) };
    let has_final_values = report.error_count() == errors;
    scope.budget.charge_data(&values, 1, label.span, report)?;
    let name = match parts.iter().rev().find_map(|part| part.spec.release_name.as_ref()) {
        Some(written) => scope.text(written, report)?,
        None => Spanned::new(crate::fleet::addon_name(*name), name.span),
    };
    report.check(names::check(names::Rule::Release, &name))?;
    let without_mirrors = || {
        ChartSettings::merge(parts.iter().copied()).source(
            fleet,
            scope,
            &Node::default(),
            label,
            &mut Report::default(),
        )
    };
    // A mirrored URL has the place of its mirror.
    let is_mirrored = source.url().map(|url| url.span)
        != parts.iter().fold(None, |url, part| part.spec.repo_url.over(url)).map(|url| url.span);
    Some(Release {
        unmirrored: (is_mirrored && source.url().is_some()).then(without_mirrors).flatten(),
        extra: None,
        name,
        source,
        values,
        has_final_values,
        helm_release_patches: Vec::new(),
        source_patches: patches::evaluate(scope, parts.iter().map(|part| &part.spec.source), report),
    })
}
