//! Tests a `when` against a cluster.

use semver::Version;

use super::Cluster;
use super::chain::unknown_layer;
use super::symbolic::Section;
use crate::diagnostic::{Report, Span, Spanned};
use crate::fleet::{ANY_VALUE, Fleet, Layer, LayerKind, When};
use crate::yaml::{Node, Text};

/// The first part of a condition that does not hold.
pub struct Unmet {
    pub span: Span,
    pub wanted: String,
}

pub fn holds(when: &When, cluster: &Cluster<'_>, version: Option<&Version>) -> bool {
    unmet(when, cluster, version).is_none()
}

pub fn unmet(when: &When, cluster: &Cluster<'_>, version: Option<&Version>) -> Option<Unmet> {
    let place = |key: &str| when.written.get(key).map_or(when.written.span, |node| node.span);
    let memberships = [
        ("environment", &when.environment, &cluster.environments),
        ("tenant", &when.tenant, &cluster.tenants),
    ];
    for (key, allowed, actual) in memberships {
        if let Some(allowed) =
            allowed.as_ref().filter(|allowed| !allowed.iter().any(|name| actual.contains(&name.as_str())))
        {
            return Some(Unmet { span: place(key), wanted: format!("the {key} {}", either(allowed)) });
        }
    }
    for (key, allowed) in &when.labels {
        let is_allowed = |label: &str| allowed.iter().any(|value| value == label || value == ANY_VALUE);
        if !cluster
            .secret_allows(Section::Labels, key, allowed)
            .unwrap_or_else(|| cluster.label(key).is_some_and(is_allowed))
        {
            return Some(Unmet {
                span: allowed.span,
                wanted: format!("the label {key}={}", either(allowed)),
            });
        }
    }
    for (key, allowed) in &when.facts {
        let is_allowed = |fact: &Node| allowed.iter().any(|value| fact_matches(fact, value));
        if !cluster
            .secret_allows(Section::Annotations, key, allowed)
            .unwrap_or_else(|| cluster.facts.get(key).is_some_and(is_allowed))
        {
            return Some(Unmet { span: allowed.span, wanted: format!("the fact {key}={}", either(allowed)) });
        }
    }
    if let Some(range) =
        when.kubernetes.as_ref().filter(|range| !range.matches(&cluster.kubernetes.release()))
    {
        return Some(Unmet { span: range.span, wanted: format!("Kubernetes {range}") });
    }
    if let Some(range) =
        when.version.as_ref().filter(|range| !version.is_some_and(|version| range.matches(version)))
    {
        return Some(Unmet { span: range.span, wanted: format!("the chart version {range}") });
    }
    let excluded = when.not.as_ref().filter(|not| holds(not, cluster, version))?;
    Some(Unmet {
        span: place("not"),
        wanted: format!("anything but {}", crate::yaml::inline(&excluded.written)),
    })
}

/// A list, such as `storage_classes`, matches when it holds the value.
fn fact_matches(fact: &Node, allowed: &Text) -> bool {
    let items = fact.as_list().unwrap_or(std::slice::from_ref(fact));
    allowed == ANY_VALUE || items.iter().any(|item| item.as_written() == Some(allowed))
}

fn either(values: &[impl std::fmt::Display]) -> String {
    values.iter().map(ToString::to_string).collect::<Vec<_>>().join(" or ")
}

/// A misspelt environment or tenant would silently match nothing.
pub fn check_names(fleet: &Fleet<'_>, layer: &Layer, report: &mut Report) {
    // A revision cannot be edited, so it must outlive an environment that it mentions.
    if matches!(layer.kind, LayerKind::Builtin | LayerKind::Revision) {
        return;
    }
    let mut check = |kind, names: &Option<Vec<Spanned<Text>>>| {
        for name in names.iter().flatten() {
            let is_listed = kind == LayerKind::Environment && fleet.settings.stage_of(name).is_some();
            if !is_listed && !fleet.candidates(kind).any(|known| known == name.as_str()) {
                report.push(unknown_layer(fleet, kind, name).at(name.span));
            }
        }
    };
    for when in layer.conditions().flat_map(When::parts) {
        check(LayerKind::Environment, &when.environment);
        check(LayerKind::Tenant, &when.tenant);
    }
}
