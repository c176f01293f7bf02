//! This check warns of a `repoUrl` that holds a part which the engines add themselves.

use super::Checker;
use crate::diagnostic::{Code, Diagnostic, Report};
use crate::resolve::{ChartSource, Resolved};

/// On these registries, the first part of a path is an account, which is often named like its chart.
const WITH_ACCOUNTS: [&str; 6] =
    ["docker.io", "gcr.io", "ghcr.io", "public.ecr.aws", "quay.io", "registry-1.docker.io"];

pub fn check(checker: &Checker<'_>, resolved: &Resolved<'_>, report: &mut Report) {
    for release in resolved.addons.iter().flat_map(|addon| &addon.releases) {
        let source = release.upstream();
        let Some(warning) = doubled_part(source) else { continue };
        // A chart that has been locked was found at this address.
        let is_locked =
            matches!(checker.charts.lock(), Ok(Some(intact)) if intact.lock.find(&source.key()).is_some());
        if !is_locked {
            report.push(warning);
        }
    }
}

fn doubled_part(source: &ChartSource) -> Option<Diagnostic> {
    match source {
        ChartSource::Http { url, .. } => {
            let repository = url.trim_end_matches('/').strip_suffix("/index.yaml")?;
            let message = "`repoUrl` ends in `/index.yaml`, which Helm adds itself";
            Some(
                Diagnostic::new(Code::DoubtfulRepoUrl, message)
                    .at(url.span)
                    .help(format!("write {repository}")),
            )
        }
        ChartSource::Oci { registry, chart, .. } => {
            let parent = registry.strip_suffix(chart.as_str())?.strip_suffix('/')?;
            if WITH_ACCOUNTS.contains(&parent) {
                return None;
            }
            let message = format!("`repoUrl` ends in the chart's name, so this is oci://{registry}/{chart}");
            let help =
                format!("write oci://{parent}; if the address is right, `stackgen charts lock` confirms it");
            Some(Diagnostic::new(Code::DoubtfulRepoUrl, message).at(registry.span).help(help))
        }
        ChartSource::Git { .. } | ChartSource::Local(_) => None,
    }
}
