//! This module picks among a chart's versions.

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::{Constraint, exact_version};

const NEAREST: usize = 3;

/// Chooses as Helm does: the very same text, or else the highest version that the constraint allows.
pub fn choose<'a>(chart: &str, wanted: &str, available: &[&'a str]) -> Result<&'a str> {
    let mut ordered: Vec<(semver::Version, &str)> =
        available.iter().filter_map(|text| Some((exact_version(text)?, *text))).collect();
    ordered.sort();
    let allowed = || {
        let constraint = Constraint::parse(wanted)?;
        ordered.iter().rev().find(|(version, _)| constraint.matches(version)).map(|(_, text)| *text)
    };
    available.iter().copied().find(|text| *text == wanted).or_else(allowed).ok_or_else(|| {
        let at = exact_version(wanted)
            .map_or(ordered.len(), |wanted| ordered.partition_point(|(version, _)| *version < wanted));
        let nearest: Vec<&str> = ordered[at.saturating_sub(NEAREST)..ordered.len().min(at + NEAREST)]
            .iter()
            .map(|(_, text)| *text)
            .collect();
        let help = if nearest.is_empty() {
            "it has none at all: check `chart` and `repoUrl`".to_owned()
        } else {
            format!("the nearest are {}", nearest.join(", "))
        };
        Diagnostic::new(Code::ChartNotFound, format!("the chart {chart} has no version {wanted}")).help(help)
    })
}
