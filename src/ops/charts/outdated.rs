//! `stackgen charts outdated`.

use serde::Serialize;

use super::{Progress, in_parallel, in_use};
use crate::charts::{Client, Listed, Options, Versions};
use crate::diagnostic::{Report, Result};
use crate::fleet::{Constraint, Fleet, Minor, exact_version};
use crate::ops::clusters::Selection;
use crate::output::WorkTree;
use crate::plan::stack::Assignment;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Patch,
    Minor,
    Major,
}

/// Each of the three is the newest version within that reach that supports the stack's minor.
#[derive(Serialize)]
pub struct Outdated {
    pub stack: Minor,
    pub addon: String,
    /// The name of an extra chart.
    pub chart: Option<String>,
    pub current: String,
    pub patch: Option<String>,
    pub minor: Option<String>,
    pub major: Option<String>,
}

impl Outdated {
    pub fn bump(&self, level: Level) -> Option<(Minor, Assignment)> {
        let version = match level {
            Level::Patch => &self.patch,
            Level::Minor => &self.minor,
            Level::Major => &self.major,
        };
        Some((
            self.stack,
            Assignment { addon: self.addon.clone(), extra: self.chart.clone(), version: version.clone()? },
        ))
    }
}

pub fn outdated(
    tree: &WorkTree,
    only: Option<Minor>,
    options: Options,
    progress: Progress<'_>,
    report: &mut Report,
) -> Option<Vec<Outdated>> {
    let (fleet, client) = (Fleet::open(tree, report)?, Client::new(options));
    let wanted = in_use(&fleet, &Selection::default(), report)?;
    let uses = wanted.values().flat_map(|wanted| wanted.stacks.iter().map(move |place| (wanted, place)));
    let mut uses: Vec<_> = uses.filter(|(_, (minor, ..))| only.is_none_or(|only| only == *minor)).collect();
    uses.sort_by_key(|(_, place)| *place);
    let found = in_parallel(&uses, progress, report, |(wanted, (stack, addon, chart))| {
        let written = wanted.upstream.version();
        let Some(current) = exact_version(written) else { return Ok(None) };
        // A mirror holds what is in use, so news comes from upstream.
        let versions = wanted.ask(wanted.is_airgapped, |source| client.versions(source))?;
        let newest = |level| newest(&versions, &current, level, *stack);
        let (patch, minor, major) = (newest(Level::Patch)?, newest(Level::Minor)?, newest(Level::Major)?);
        Ok(major.is_some().then(|| Outdated {
            stack: *stack,
            addon: addon.clone(),
            chart: chart.clone(),
            current: written.to_string(),
            patch,
            minor,
            major,
        }))
    })?;
    Some(found.into_iter().flatten().collect())
}

/// Prereleases and deprecated versions are passed over.
fn newest(
    versions: &Versions,
    current: &semver::Version,
    level: Level,
    kubernetes: Minor,
) -> Result<Option<String>> {
    let is_in_reach = |version: &semver::Version| match level {
        Level::Patch => (version.major, version.minor) == (current.major, current.minor),
        Level::Minor => version.major == current.major,
        Level::Major => true,
    };
    let candidates =
        versions.listed.iter().filter_map(|listed| Some((exact_version(&listed.version)?, listed)));
    let mut candidates: Vec<(semver::Version, &Listed)> = candidates
        .filter(|(version, _)| {
            version.pre.is_empty() && version.cmp_precedence(current).is_gt() && is_in_reach(version)
        })
        .collect();
    candidates.sort_by(|one, other| other.0.cmp(&one.0));
    for (_, listed) in candidates {
        let Listed { version, kube_version, is_deprecated, .. } = versions.described(listed)?;
        let supports = |range: &String| {
            Constraint::parse(range)
                .is_some_and(|range| range.matches(&semver::Version::new(1, kubernetes.0.into(), 0)))
        };
        if !is_deprecated && kube_version.as_ref().is_none_or(supports) {
            return Ok(Some(version));
        }
    }
    Ok(None)
}
