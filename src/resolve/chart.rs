//! This module works out where a chart comes from.

use std::sync::Arc;

use super::addon_index::AddonPart;
use super::expression::Scope;
use super::url::{self, UrlKind};
use crate::diagnostic::{Code, Diagnostic, Report, Result, Span, Spanned};
use crate::fleet::chart::lock::ChartKey;
use crate::fleet::{Constraint, Fleet, LocalChart, RelPath, exact_version, split_digest};
use crate::yaml::{Node, Text};

/// A `ChartSource` locates one version of a chart: in a Helm repository, a registry, git or the fleet
/// itself.
#[derive(Clone, Debug)]
pub enum ChartSource {
    Http {
        url: Spanned<Text>,
        chart: Spanned<Text>,
        version: Spanned<Text>,
    },
    /// `registry` is `host/path`, without a scheme and without the chart.
    Oci {
        registry: Spanned<Text>,
        chart: Spanned<Text>,
        version: Spanned<Text>,
        /// This is the digest of the chart's manifest, where the version was written with one.
        digest: Option<Text>,
    },
    Git {
        url: Spanned<Text>,
        path: Spanned<RelPath>,
        reference: Spanned<Text>,
    },
    Local(Arc<LocalChart>),
}

impl ChartSource {
    pub fn version(&self) -> &Spanned<Text> {
        match self {
            Self::Http { version, .. } | Self::Oci { version, .. } | Self::Git { reference: version, .. } => {
                version
            }
            Self::Local(chart) => &chart.version,
        }
    }

    pub fn digest(&self) -> Option<&Text> {
        match self {
            Self::Oci { digest, .. } => digest.as_ref(),
            _ => None,
        }
    }

    /// Returns the repository's URL with its scheme. A local chart has none.
    pub fn url(&self) -> Option<Spanned<Text>> {
        match self {
            Self::Http { url, .. } | Self::Git { url, .. } => Some(url.clone()),
            Self::Oci { registry, .. } => {
                Some(Spanned::new(format!("oci://{registry}").into(), registry.span))
            }
            Self::Local(_) => None,
        }
    }

    /// Returns where the repository's URL is written.
    pub fn url_span(&self) -> Option<Span> {
        match self {
            Self::Http { url, .. } | Self::Oci { registry: url, .. } | Self::Git { url, .. } => {
                Some(url.span)
            }
            Self::Local(_) => None,
        }
    }

    pub fn key(&self) -> ChartKey {
        let chart = match self {
            Self::Http { chart, .. } | Self::Oci { chart, .. } => chart.to_string(),
            Self::Git { path, .. } => path.to_string(),
            Self::Local(chart) => chart.folder.to_string(),
        };
        let mut key = ChartKey::new(&self.url().unwrap_or_default(), &chart, self.version());
        if let Some(digest) = self.digest() {
            key.version = format!("{}@{digest}", key.version).into();
        }
        key
    }

    /// Returns the chart's name. For a chart in another git repository, its folder's name is the best that
    /// is known offline.
    pub fn chart_name(&self) -> &str {
        match self {
            Self::Http { chart, .. } | Self::Oci { chart, .. } => chart.rsplit('/').next().unwrap_or(chart),
            Self::Git { path, .. } => path.name(),
            Self::Local(chart) => &chart.name,
        }
    }
}

/// `ChartSettings` holds the keys that name a chart or a Kustomize folder, merged but not yet evaluated.
#[derive(Default)]
pub struct ChartSettings<'f> {
    url: Option<&'f Spanned<Text>>,
    chart: Option<&'f Spanned<Text>>,
    path: Option<&'f Spanned<Text>>,
    version: Option<&'f Spanned<Text>>,
    /// This says whether anything but `"*"` names a chart. If not, the addon has none.
    is_named: bool,
    /// This says whether `path` is a Kustomize folder, and not a chart's.
    is_kustomize: bool,
}

impl<'f> ChartSettings<'f> {
    pub fn merge(parts: impl IntoIterator<Item = AddonPart<'f>>) -> Self {
        let mut merged = Self::default();
        for AddonPart { spec, is_named, .. } in parts {
            let had_url = merged.url.is_some();
            // A path cannot be in a Helm repository, so it replaces the inherited chart whole.
            let inherits_helm_chart = merged.path.is_none()
                && merged.version.is_some()
                && !merged.url.is_some_and(|url| url::is_surely_git(url));
            if spec.folder().is_some() && inherits_helm_chart {
                merged.url = None;
            }
            // A folder of the fleet is not a path in a repository that a later layer names.
            if merged.local_path().is_some() && spec.repo_url.get().is_some() {
                merged.path = None;
            }
            merged.url = spec.repo_url.over(merged.url);
            if had_url && merged.url.is_none() {
                merged.version = None;
            }
            if spec.chart.is_some() || spec.folder().is_some() {
                merged.chart = spec.chart.as_ref();
                merged.path = spec.folder();
                merged.is_kustomize = spec.kustomize_path().is_some();
            }
            merged.version = spec.version.as_ref().or(merged.version);
            let sets_any = spec.repo_url.get().is_some()
                || spec.chart.is_some()
                || spec.folder().is_some()
                || spec.version.is_some();
            merged.is_named |= is_named && sets_any;
        }
        merged
    }

    pub fn names_a_chart(&self) -> bool {
        self.is_named
    }

    pub fn is_kustomize(&self) -> bool {
        self.is_kustomize && self.path.is_some()
    }

    /// Returns the version as it is written, and whether it is a git reference.
    pub fn written_version(&self) -> Option<(&'f Spanned<Text>, bool)> {
        Some((self.version?, self.path.is_some()))
    }

    /// Returns the chart's key in the lock, which is right only where no expression is involved.
    ///
    /// `name` is the addon's or the extra chart's.
    pub fn lock_key(&self, name: &str) -> Option<ChartKey> {
        let chart =
            self.path.map(|path| RelPath::new(path).to_string()).or(self.chart.map(ToString::to_string));
        Some(ChartKey::new(&url::with_scheme(self.url?), chart.as_deref().unwrap_or(name), self.version?))
    }

    pub fn url(&self) -> Option<&'f Spanned<Text>> {
        self.url
    }

    pub fn local_path(&self) -> Option<&'f Spanned<Text>> {
        if self.url.is_none() { self.path } else { None }
    }

    pub fn version(
        &self,
        fleet: &Fleet<'_>,
        scope: &Scope<'_>,
        report: &mut Report,
    ) -> Option<Spanned<Text>> {
        match self.local_path() {
            Some(_) if self.is_kustomize => None,
            Some(path) => Some(fleet.local_chart(path, report)?.version.clone()),
            None => scope.text(self.version?, report),
        }
    }

    /// Evaluates and checks the settings, and applies the mirrors.
    ///
    /// `name` is the addon's or the extra chart's, with the place of its definition.
    pub fn source(
        &self,
        fleet: &Fleet<'_>,
        scope: &Scope<'_>,
        mirrors: &Node,
        name: Spanned<&str>,
        report: &mut Report,
    ) -> Option<ChartSource> {
        if let Some(path) = self.local_path() {
            let chart = fleet.local_chart(path, report)?;
            if let Some(version) = self.version.filter(|version| version.value != chart.version.value) {
                report.push(
                    Diagnostic::new(
                        Code::ConflictingKeys,
                        format!("`version` is {version}, but the local chart is {}", chart.version),
                    )
                    .at(version.span)
                    .also(chart.version.span, "the chart's own version")
                    .help("remove `version`, or add `repoUrl` if `path` is in another git repository"),
                );
            }
            return Some(ChartSource::Local(chart));
        }
        let missing = |key: &str| {
            Diagnostic::new(Code::MissingKey, format!("`{name}` has no `{key}`"))
                .at(name.span)
                .help("a chart or a Kustomize folder needs `repoUrl` and `version`, or a `path` in the fleet")
        };
        let url = scope.text(report.check(self.url.ok_or_else(|| missing("repoUrl")))?, report)?;
        let version = scope.text(report.check(self.version.ok_or_else(|| missing("version")))?, report)?;
        if let Some(path) = self.path {
            let path = scope.text(path, report)?;
            return report.check(git_source(&url, mirrors, &path, version));
        }
        let chart = match self.chart {
            Some(chart) => scope.text(chart, report)?,
            None => Spanned::new(Text::from(*name), name.span),
        };
        report.check(helm_source(&url, mirrors, &chart, version))
    }
}

/// This is the remedy for a version that is not known until Argo CD reads a discovered cluster's Secret.
pub const VERSION_FROM_SECRET: &str = "under `layout: perAddon`, a Secret's label or annotation cannot give this \
    version: write each version in a variant whose `when` tests the label or fact, or in the clusters' own files";

fn invalid(what: &str, text: &Spanned<Text>, help: &str) -> Diagnostic {
    Diagnostic::new(Code::InvalidValue, format!("`{text}` is not {what}")).at(text.span).help(help)
}

fn helm_source(
    url: &Spanned<Text>,
    mirrors: &Node,
    chart: &Spanned<Text>,
    version: Spanned<Text>,
) -> Result<ChartSource> {
    if super::symbolic::has_placeholder(&version) {
        return Err(invalid("a chart version", &version, VERSION_FROM_SECRET));
    }
    let (version, digest) = without_digest(version)?;
    // An exact version is the usual case, and much quicker to parse.
    if semver::Version::parse(&version).is_err() && Constraint::parse(&version).is_none() {
        return Err(invalid(
            "a chart version",
            &version,
            "write a version such as 1.2.3; for a chart in a git repository, add its `path`",
        ));
    }
    let is_name = |part: &str| {
        part.starts_with(char::is_alphanumeric)
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.'))
    };
    let (kind, address) = url::chart_repository(url, mirrors)?;
    match kind {
        UrlKind::Http if digest.is_some() => Err(Diagnostic::new(
            Code::InvalidValue,
            format!("only a chart in an OCI registry can have a digest, and {address} is a Helm repository"),
        )
        .at(version.span)
        .help("remove the digest: the chart lock notices if the archive changes")),
        UrlKind::Http if is_name(chart) => {
            Ok(ChartSource::Http { url: address, chart: chart.clone(), version })
        }
        UrlKind::Oci if chart.split('/').all(is_name) => {
            Ok(ChartSource::Oci { registry: address, chart: chart.clone(), version, digest })
        }
        _ => Err(invalid(
            "a chart's name",
            chart,
            "write the name alone: the repository goes in `repoUrl`, and a chart's folder in `path`",
        )),
    }
}

/// Splits a written version from its digest.
fn without_digest(written: Spanned<Text>) -> Result<(Spanned<Text>, Option<Text>)> {
    let (version, Some(digest)) = split_digest(&written) else { return Ok((written, None)) };
    let hash = digest.trim_start_matches("sha256:");
    let is_hash = hash.len() == 64 && hash.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    if !is_hash || exact_version(version).is_none() {
        let help = "write one full version, `@sha256:` and all 64 digits of the digest";
        return Err(invalid("a chart version with a digest", &written, help));
    }
    Ok((Spanned::new(version.into(), written.span), Some(digest.into())))
}

fn git_source(
    url: &Spanned<Text>,
    mirrors: &Node,
    path: &Spanned<Text>,
    reference: Spanned<Text>,
) -> Result<ChartSource> {
    let url = url::git_repository(url, mirrors)?;
    let folder = RelPath::portable(path).filter(|folder| !folder.leaves_root());
    let path = folder.map(|folder| Spanned::new(folder, path.span)).ok_or_else(|| {
        invalid("a folder of the git repository", path, "write it from that repository's root")
    })?;
    if reference.is_empty() || reference.contains(char::is_control) {
        return Err(invalid("a git tag, branch or commit", &reference, "write one such as v1.2.3"));
    }
    Ok(ChartSource::Git { url, path, reference })
}
