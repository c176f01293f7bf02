//! This module renders the Flux source of a chart, and the reference to it that a HelmRelease holds.

use super::{Context, INTERVAL, local_chart};
use crate::diagnostic::{Code, Diagnostic, Result, Spanned};
use crate::fleet::{Engine, EngineVersion, OciSource, RelPath, exact_version};
use crate::render::fields;
use crate::resolve::reference::GitReference;
use crate::resolve::{Addon, ChartSource, Release, url};
use crate::yaml::{Node, Text, map};

const OCI_REPOSITORY_V1_SINCE: EngineVersion = EngineVersion(2, 6);
const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

/// A `FluxChart` holds what Flux needs in order to find one chart.
pub struct FluxChart {
    /// A local chart has no source object, since it comes with the output.
    pub source: Option<Node>,
    /// This key and value go into the HelmRelease's `spec`.
    pub reference: (&'static str, Node),
}

pub fn render<'a>(
    context: &mut Context<'a>,
    addon: &'a Addon,
    release: &Release,
    name: &str,
    namespace: &str,
) -> Option<FluxChart> {
    let patches = fields::source_patches(&release.source_patches, Engine::Flux);
    let refer = |kind: &str| map! { "kind" => kind, "name" => name };
    let (kind, spec, reference) = match &release.source {
        ChartSource::Http { url, chart, version } => (
            "HelmRepository",
            map! { "interval" => "1h", "url" => url },
            chart_in_repository(chart, version, refer("HelmRepository")),
        ),
        ChartSource::Oci { registry, chart, version }
            if context.target.oci_source == OciSource::HelmRepository =>
        {
            // A HelmChart's name cannot have a folder, so that goes into the URL.
            let address = format!("oci://{registry}/{chart}");
            let (url, chart) = address.rsplit_once('/')?;
            (
                "HelmRepository",
                map! { "interval" => "1h", "type" => "oci", "url" => url },
                chart_in_repository(chart, version, refer("HelmRepository")),
            )
        }
        ChartSource::Oci { registry, chart, version } => {
            let spec = map! {
                "interval" => "1h",
                "url" => format!("oci://{registry}/{chart}"),
                "ref" => match exact_version(version) {
                    // Helm pushes `+` as `_`, which is all that a tag allows.
                    Some(_) => map! { "tag" => version.replace('+', "_") },
                    None => map! { "semver" => &version.value },
                },
                "layerSelector" => map! { "mediaType" => CHART_LAYER, "operation" => "copy" },
            };
            ("OCIRepository", spec, ("chartRef", refer("OCIRepository")))
        }
        ChartSource::Git { url, path, reference } => {
            let url = context.report.check(git_url(url))?;
            let reference = context.report.check(git_reference(reference))?;
            (
                "GitRepository",
                map! { "interval" => INTERVAL, "url" => url, "ref" => reference },
                chart_in_git(path, refer("GitRepository")),
            )
        }
        ChartSource::Local(chart) => {
            let path = local_chart::copy(context.tree, addon, release, chart);
            let target = context.target;
            let root = map! {
                "kind" => "GitRepository",
                "name" => &target.source_name,
                "namespace" => &target.system_namespace,
            };
            if let Some(patch) = patches.first() {
                let message =
                    format!("the local chart of `{}` has no source of its own to patch", addon.name);
                let help =
                    "it is read from the repository that holds the output: remove `source` for this addon";
                context.report.push(Diagnostic::new(Code::InvalidPatch, message).at(patch.span).help(help));
            }
            let template = map! {
                "chart" => format!("./{}", path.as_str()),
                // Flux does not select by this version. Its change makes the HelmRelease wait for the new chart.
                "version" => &chart.content_version,
                "reconcileStrategy" => "ChartVersion",
                "sourceRef" => root,
            };
            return Some(FluxChart { source: None, reference: ("chart", map! { "spec" => template }) });
        }
    };
    let is_beta = kind == "OCIRepository" && !context.has(OCI_REPOSITORY_V1_SINCE);
    let api_version =
        if is_beta { "source.toolkit.fluxcd.io/v1beta2" } else { "source.toolkit.fluxcd.io/v1" };
    let mut source = context.object(api_version, kind, name, namespace, Some(addon));
    source.set_path(&["spec"], spec);
    context.patch(&mut source, kind, &patches);
    context.claim(kind, &source, addon);
    Some(FluxChart { source: Some(source), reference })
}

fn chart_in_repository(chart: &str, version: &str, source: Node) -> (&'static str, Node) {
    ("chart", map! { "spec" => map! { "chart" => chart, "version" => version, "sourceRef" => source } })
}

/// Returns the reference to a chart in git. Without `Revision`, only a change to the chart's version would
/// be deployed.
fn chart_in_git(path: &RelPath, source: Node) -> (&'static str, Node) {
    let template = map! {
        "chart" => format!("./{}", path.as_str()),
        "reconcileStrategy" => "Revision",
        "sourceRef" => source,
    };
    ("chart", map! { "spec" => template })
}

pub fn git_url(written: &Spanned<impl AsRef<str> + std::fmt::Display>) -> Result<String> {
    url::for_flux(written.value.as_ref()).ok_or_else(|| {
        Diagnostic::new(Code::Unsupported, format!("Flux cannot read {written}"))
            .at(written.span)
            .help("write the repository's HTTPS or SSH URL")
    })
}

fn git_reference(reference: &Spanned<Text>) -> Result<Node> {
    let key = match GitReference::of(reference) {
        GitReference::Commit => "commit",
        GitReference::Full => "name",
        GitReference::Tag => "tag",
        GitReference::Range => "semver",
        GitReference::Branch => "branch",
        GitReference::Head | GitReference::ShortCommit => {
            return Err(Diagnostic::new(Code::Unsupported, format!("Flux cannot check out `{reference}`"))
                .at(reference.span)
                .help("write a full commit id, refs/tags/NAME or refs/heads/NAME"));
        }
    };
    Ok(map! { key => &reference.value })
}
