//! These checks hold a cluster to what a chart's Chart.yaml says.

use crate::diagnostic::{Code, Diagnostic, Report, Span};
use crate::fleet::chart::ChartInfo;
use crate::fleet::{Constraint, builtin, exact_version};
use crate::resolve::{Addon, Cluster};

/// Reports a chart that is deprecated, or that does not support the cluster's Kubernetes version.
pub fn check(
    chart: &ChartInfo,
    name: &str,
    cluster: &Cluster<'_>,
    version_at: Span,
    addon: &Addon,
    report: &mut Report,
) {
    if chart.deprecated {
        // A warning in a built-in file is not shown, since nobody can mend it there.
        let is_built_in = version_at.path().starts_with(builtin::PATH_PREFIX);
        report.push(
            Diagnostic::new(Code::DeprecatedChart, format!("{name} is marked as deprecated"))
                .at(if is_built_in { addon.name.span } else { version_at })
                .help("look for its successor"),
        );
    }
    if let Some(range) = &chart.kube_version {
        check_kube_version(range, name, cluster, version_at, addon, report);
    }
}

fn check_kube_version(
    range: &str,
    name: &str,
    cluster: &Cluster<'_>,
    version_at: Span,
    addon: &Addon,
    report: &mut Report,
) {
    let constraint = Constraint::parse(range);
    let kubernetes = cluster.kubernetes;
    let allows =
        |version: &semver::Version| constraint.as_ref().is_some_and(|constraint| constraint.matches(version));
    if !allows(&kubernetes.release()) {
        let patch_matters =
            [0, u64::MAX].iter().any(|&patch| allows(&semver::Version { patch, ..kubernetes.release() }));
        let runs =
            if patch_matters { kubernetes.release().to_string() } else { kubernetes.minor.to_string() };
        let help = "choose a chart version that fits, or disable the addon; \
                    if the patch number matters, write it in `kubernetesVersion`";
        report.push(
            Diagnostic::new(Code::KubeVersion, format!("{name} needs Kubernetes {range}, not {runs}"))
                .at(version_at)
                .also(addon.name.span, "it is enabled here")
                .help(help),
        );
    } else if exact_version(&kubernetes.written).is_some_and(|with_suffix| !allows(&with_suffix)) {
        let message = format!(
            "{name} needs Kubernetes {range}, which to an older Helm excludes a version with a vendor's suffix"
        );
        let help = "Helm 4.2 ignores the suffix; \
                    with an engine that has an older Helm, the chart's `kubeVersion` needs a `-0`";
        report.push(Diagnostic::new(Code::KubeVersionSuffix, message).at(addon.name.span).help(help));
    }
}
