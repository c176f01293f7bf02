//! These checks hold a cluster to the version of the engine that applies its output.

use super::Checker;
use crate::diagnostic::{Code, Diagnostic, Report, Span, Spanned};
use crate::fleet::{EngineVersion, LayerKind, Layout, Minor};
use crate::resolve::{ArgocdTarget, FluxTarget, PER_ADDON_SINCE, Release, Resolved, Target};

const CONFIG_MAP_KUBE_CONFIG_SINCE: EngineVersion = EngineVersion(2, 7);
const PROXY_URL_SINCE: EngineVersion = EngineVersion(2, 14);
/// This is the oldest Flux that takes the output of a fleet without `flux.version`.
const OLDEST_DEFAULT_FLUX: EngineVersion = EngineVersion(2, 7);

/// Each Flux refuses to install on a Kubernetes older than this.
const FLUX_NEEDS: [(EngineVersion, Minor); 6] = [
    (EngineVersion(2, 4), Minor(28)),
    (EngineVersion(2, 5), Minor(30)),
    (EngineVersion(2, 6), Minor(31)),
    (EngineVersion(2, 7), Minor(32)),
    (EngineVersion(2, 8), Minor(33)),
    (EngineVersion(2, 9), Minor(33)),
];

/// This is the first version of the argo-cd chart that installs each Argo CD.
const ARGOCD_CHARTS: [(EngineVersion, semver::Version); 8] = [
    (EngineVersion(2, 12), semver::Version::new(7, 4, 0)),
    (EngineVersion(2, 13), semver::Version::new(7, 7, 0)),
    (EngineVersion(2, 14), semver::Version::new(7, 8, 0)),
    (EngineVersion(3, 0), semver::Version::new(8, 0, 0)),
    (EngineVersion(3, 1), semver::Version::new(8, 3, 0)),
    (EngineVersion(3, 2), semver::Version::new(9, 1, 0)),
    (EngineVersion(3, 3), semver::Version::new(9, 4, 0)),
    (EngineVersion(3, 4), semver::Version::new(9, 5, 12)),
];

/// Refuses the settings that the engine's version would ignore or reject.
pub fn check_settings(_: &Checker<'_>, resolved: &Resolved<'_>, report: &mut Report) {
    let (setting, written, since) = match &resolved.target {
        Target::Argocd(target) => {
            let proxy = target.connection.as_ref().and_then(|connection| connection.config.get("proxyUrl"));
            ("connection.proxyUrl", proxy, PROXY_URL_SINCE)
        }
        Target::Flux(target) => {
            let name = target
                .remote
                .as_ref()
                .and_then(|remote| remote.kube_config.get_path(&["configMapRef", "name"]));
            ("flux.kubeConfig.configMapRef", name, CONFIG_MAP_KUBE_CONFIG_SINCE)
        }
    };
    let version = resolved.target.version();
    if let Some(written) = written
        && *version < since
    {
        let engine = resolved.target.engine();
        report.push(
            Diagnostic::new(
                Code::Unsupported,
                format!("`{setting}` needs {} {since}, not {version}", engine.title()),
            )
            .at(written.span)
            .also(version.span, "the version is set here")
            .help(format!(
                "upgrade {} and then `{engine}.version`, or connect in another way",
                engine.title()
            )),
        );
    }
}

/// Warns where the engine that the output is for cannot be the one that applies it.
pub fn check_reality(checker: &Checker<'_>, resolved: &Resolved<'_>, report: &mut Report) {
    match &resolved.target {
        // A hub's Kubernetes version is not known.
        Target::Flux(target) if target.remote.is_some() => {}
        Target::Flux(target) => report.extend(flux_too_new(resolved, target)),
        Target::Argocd(target) => report.extend(argocd_too_old(checker, resolved, target)),
    }
}

fn flux_too_new(resolved: &Resolved<'_>, target: &FluxTarget) -> Option<Diagnostic> {
    let is_set = target.version.span.is_written();
    let flux = if is_set { *target.version } else { OLDEST_DEFAULT_FLUX };
    let (_, needed) = FLUX_NEEDS.into_iter().find(|(version, _)| *version == flux)?;
    let minor = resolved.cluster.kubernetes.minor;
    if minor >= needed {
        return None;
    }
    let message = format!("the output is for Flux {flux}, which needs Kubernetes {needed}, not {minor}");
    let help = match FLUX_NEEDS.into_iter().rfind(|(_, needed)| *needed <= minor) {
        Some((newest, _)) => {
            format!("set `flux.version` to the Flux that runs there, which is at most {newest}")
        }
        None => "upgrade the cluster, or let a Flux hub reconcile it through `flux.kubeConfig`".to_owned(),
    };
    let span = target.version.span.or(place_of_engine(resolved));
    Some(Diagnostic::new(Code::EngineVersion, message).at(span).help(help))
}

/// Returns where the engine is chosen, so that the clusters which share that line share one warning.
fn place_of_engine(resolved: &Resolved<'_>) -> Span {
    let written = resolved.cluster.layers.iter().rev().find_map(|layer| layer.spec.written.get("engine"));
    written.map_or(resolved.cluster.kubernetes.span, |engine| engine.span)
}

fn argocd_too_old(
    checker: &Checker<'_>,
    resolved: &Resolved<'_>,
    target: &ArgocdTarget,
) -> Option<Diagnostic> {
    let is_hub = target.hub == resolved.cluster.name;
    // Unless a hub is named after a declared cluster, any cluster that installs Argo CD may be that hub.
    let may_be_hub = is_hub || !checker.fleet.has_layer(LayerKind::Cluster, &target.hub);
    let layout = resolved.cluster.setting(|spec| spec.argocd.as_ref()?.layout).unwrap_or_default();
    let (needed, remedy) = if *layout == Layout::PerAddon && may_be_hub {
        (Spanned::new(PER_ADDON_SINCE, layout.span), "name the cluster that is the hub in `argocd.hub`")
    } else if target.version.span.is_written() && is_hub {
        (target.version, "lower `argocd.version`")
    } else {
        return None;
    };
    let (_, first_chart) = ARGOCD_CHARTS.into_iter().rfind(|(version, _)| *version <= *needed)?;
    let mut releases = resolved.addons.iter().flat_map(|addon| &addon.releases);
    let release = releases.find(|release| release.source.chart_name() == "argo-cd")?;
    let older = older_argocd(release, *needed, &first_chart)?;
    Some(
        Diagnostic::new(
            Code::EngineVersion,
            format!("this needs Argo CD {needed} on the hub, but {older} installs an older one"),
        )
        .at(needed.span)
        .also(older.span, "the older version is set here")
        .help(format!("give this cluster argo-cd {first_chart} or later, or {remedy}")),
    )
}

/// Returns the words for what makes a release of the argo-cd chart older than `needed`, if it is.
fn older_argocd(
    release: &Release,
    needed: EngineVersion,
    first_chart: &semver::Version,
) -> Option<Spanned<String>> {
    if let Some(tag) = release.values.get_path(&["global", "image", "tag"])
        && let Some(version) = tag.as_written().and_then(EngineVersion::parse)
    {
        return (version < needed).then(|| Spanned::new(format!("the image tag {version}"), tag.span));
    }
    let written = release.source.version();
    let chart = semver::Version::parse(written).ok()?;
    (chart < *first_chart).then(|| Spanned::new(format!("the chart argo-cd {chart}"), written.span))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fleet::Engine;

    #[test]
    fn every_flux_has_its_oldest_kubernetes() {
        assert_eq!(FLUX_NEEDS.map(|(version, _)| version).to_vec(), Engine::Flux.versions());
    }
}
