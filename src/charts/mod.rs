//! Fetches charts from Helm repositories, OCI registries and git, and writes mirrors of them.

pub mod images;
mod index;
mod logins;
pub mod mirror;
mod registry;
mod transfer;
mod versions;

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use index::Index;
pub use index::Listed;
use registry::Registry;
use sha2::{Digest, Sha256};
use transfer::{Call, send};
use url::Url;

use crate::check::charts::why_not_lockable;
use crate::diagnostic::{Code, Diagnostic, Result, Spanned};
use crate::fleet::chart::ChartInfo;
use crate::fleet::chart::archive::ChartFiles;
use crate::fleet::chart::lock::Locked;
use crate::fleet::{Files, Memo, Provider, RelPath, Transport, exact_version};
use crate::git::remote::{Connection, Remote};
use crate::http;
use crate::resolve::ChartSource;
use crate::text::{did_you_mean, hex, lossy};

#[derive(Clone, Copy)]
pub struct Options {
    pub timeout: Duration,
    pub plain_http: bool,
}

pub enum Contents {
    Archive(Vec<u8>),
    Files(ChartFiles),
}

pub struct Fetched {
    pub locked: Locked,
    pub contents: Contents,
}

impl Fetched {
    pub fn info(&self) -> Result<ChartInfo> {
        match &self.contents {
            Contents::Archive(archive) => ChartInfo::of_archive(archive),
            Contents::Files(files) => ChartInfo::of_files(files),
        }
        .map_err(unusable)
    }
}

pub fn unusable(why: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(Code::BadChart, format!("this chart cannot be read: {why}"))
        .help("see whether `helm show all` takes it, or choose another version")
}

pub fn digest_of(bytes: &[u8]) -> String {
    format!("sha256:{}", hex(&Sha256::digest(bytes)))
}

struct HelmRepository {
    base: Url,
    agent: ureq::Agent,
    settings: logins::RepositorySettings,
    index: Index,
}

impl HelmRepository {
    fn open(url: &str, timeout: Duration) -> Result<Self> {
        let base = Url::parse(&format!("{}/", url.trim_end_matches('/')));
        let base = base.map_err(|error| {
            Diagnostic::new(Code::InvalidValue, format!("{url} is not a URL: {error}"))
                .help("correct `repoUrl`")
        })?;
        let settings = logins::of_repository(url);
        let mut repository =
            Self { base, agent: http::agent(settings.ca.as_deref(), timeout), settings, index: Index::new() };
        repository.index = index::parse(&lossy(&repository.download("index.yaml")?)).map_err(|why| {
            Diagnostic::new(Code::BadChart, format!("the index.yaml of {url} cannot be read: {why}"))
                .help("check that this is a Helm repository")
        })?;
        Ok(repository)
    }

    /// `link` may be relative to the repository.
    fn download(&self, link: &str) -> Result<Vec<u8>> {
        let url =
            self.base.join(link).map_err(|error| unusable(format_args!("its URL is not valid ({error})")))?;
        let login = self
            .settings
            .login
            .as_ref()
            .filter(|_| url.origin() == self.base.origin() || self.settings.passes_login_on);
        let call = Call { authorization: login.and_then(logins::Login::basic_header), ..Call::get(url) };
        Ok(send(&self.agent, &call)?
            .success(&format!("helm repo add NAME {} --username USER", self.base))?
            .body)
    }

    fn listed(&self, chart: &str) -> Result<&[Listed]> {
        self.index.get(chart).map(Vec::as_slice).ok_or_else(|| {
            let mut names: Vec<&str> = self.index.keys().map(String::as_str).collect();
            names.sort_unstable();
            Diagnostic::new(Code::ChartNotFound, format!("{} has no chart {chart}", self.base))
                .help(did_you_mean(chart, names, "set `chart` to its name there"))
        })
    }
}

/// Shared by parallel downloads. Each index is fetched once in a run, and each archive once on a machine.
pub struct Client {
    options: Options,
    repositories: Memo<String, Result<Arc<HelmRepository>>>,
}

impl Client {
    pub fn new(options: Options) -> Self {
        Self { options, repositories: Memo::default() }
    }

    fn repository(&self, url: &str) -> Result<Arc<HelmRepository>> {
        self.repositories.get(url.trim_end_matches('/').to_owned(), || {
            HelmRepository::open(url, self.options.timeout).map(Arc::new)
        })
    }

    /// `version` may be a range, or for git any reference. The server is always asked what it means today.
    pub fn fetch(&self, source: &ChartSource, version: &str) -> Result<Fetched> {
        match source {
            ChartSource::Http { url, chart, .. } => {
                let repository = self.repository(url)?;
                let listed = repository.listed(chart)?;
                let version = versions::choose(
                    chart,
                    version,
                    &listed.iter().map(|listed| listed.version.as_str()).collect::<Vec<_>>(),
                )?;
                let Listed { digest, url, .. } =
                    listed.iter().find(|listed| listed.version == version).cloned().unwrap_or_default();
                let link = url.ok_or_else(|| unusable("the index gives no URL for it"))?;
                match link.strip_prefix("oci://") {
                    Some(reference) => {
                        let tagged = reference.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
                        let (reference, tag) = tagged.unwrap_or((reference, version));
                        self.pull(reference, &tag.replace('_', "+"))
                    }
                    None => archive(version, digest.map(|hash| format!("sha256:{hash}")), || {
                        repository.download(&link)
                    }),
                }
            }
            ChartSource::Oci { registry, chart, .. } => self.pull(&format!("{registry}/{chart}"), version),
            ChartSource::Git { url, path, .. } => {
                match why_not_lockable(source) {
                    Some(why) => Err(Diagnostic::new(Code::Unsupported, why)
                        .help("write a tag, a branch or a full commit id")),
                    None => self.check_out(url, path, version),
                }
            }
            ChartSource::Local(chart) => Ok(of_files(
                version,
                chart.files.iter().map(|(path, bytes)| (path.to_string(), bytes.to_vec())).collect(),
            )),
        }
    }

    fn pull(&self, reference: &str, wanted: &str) -> Result<Fetched> {
        let registry = Registry::new(reference, &self.options)?;
        let (mut version, mut manifest) = (
            wanted.to_owned(),
            exact_version(wanted).map(|_| registry.manifest(wanted)).transpose()?.flatten(),
        );
        if manifest.is_none() {
            // Tags are literal, so `v1.2.3` never stands for `1.2.3`.
            let tags = registry.versions()?;
            let tags: Vec<&str> = tags.iter().map(String::as_str).collect();
            version = versions::choose(reference, wanted, &tags)?.to_owned();
            if exact_version(wanted).is_some() {
                return Err(Diagnostic::new(
                    Code::ChartNotFound,
                    format!("the chart {reference} has no tag {wanted}"),
                )
                .help(format!("did you mean `{version}`?")));
            }
            manifest = registry.manifest(&version)?;
        }
        let digest = manifest
            .as_ref()
            .and_then(registry::Manifest::chart_digest)
            .ok_or_else(|| unusable("its manifest has no Helm chart layer"))?;
        archive(&version, Some(digest.to_owned()), || registry.blob(digest))
    }

    /// With the user's own git: the token for publishing is not for other hosts.
    fn check_out(&self, url: &str, path: &RelPath, reference: &str) -> Result<Fetched> {
        let provider = Provider {
            url: Spanned::new(url.to_owned(), Default::default()),
            transport: Transport::System,
            ..Provider::default()
        };
        let remote = Remote::prepare(&Connection {
            provider: &provider,
            folder: ".".as_ref(),
            source: None,
            ca: None,
            timeout: self.options.timeout,
        })?;
        let commit = remote.fetch_reference(reference).map_err(|problem| match problem.code {
            Code::Unreachable | Code::Authentication => {
                problem.help(format!("check the URL, and that `git ls-remote {url}` works"))
            }
            _ => problem,
        })?;
        let snapshot = remote.store.at_commit(Some(commit), path.clone())?;
        if !snapshot.is_file(&RelPath::new("Chart.yaml")) {
            return Err(Diagnostic::new(
                Code::ChartNotFound,
                format!("{url} has no {} at {reference}", path.join("Chart.yaml")),
            )
            .help("set `path` to the chart's folder, from that repository's root"));
        }
        let paths = snapshot.walk(&RelPath::default(), &mut |_| true)?;
        let files = paths
            .iter()
            .map(|path| Ok((path.to_string(), snapshot.read(path)?.unwrap_or_default())))
            .collect::<Result<_>>()?;
        Ok(of_files(&commit.to_string(), files))
    }

    /// Every version, with what the repository says of it without a download. Git has none to list.
    pub fn versions(&self, source: &ChartSource) -> Result<Versions> {
        Ok(match source {
            ChartSource::Http { url, chart, .. } => {
                Versions { listed: self.repository(url)?.listed(chart)?.to_vec(), registry: None }
            }
            ChartSource::Oci { registry, chart, .. } => {
                let registry = Registry::new(&format!("{registry}/{chart}"), &self.options)?;
                let listed =
                    registry.versions()?.into_iter().map(|version| Listed { version, ..Listed::default() });
                Versions { listed: listed.collect(), registry: Some(registry) }
            }
            ChartSource::Git { .. } | ChartSource::Local(_) => {
                Versions { listed: Vec::new(), registry: None }
            }
        })
    }
}

pub struct Versions {
    pub listed: Vec<Listed>,
    registry: Option<Registry>,
}

impl Versions {
    /// With `kubeVersion` and deprecation, for which a registry must be asked one version at a time.
    pub fn described(&self, listed: &Listed) -> Result<Listed> {
        let Some(registry) = &self.registry else { return Ok(listed.clone()) };
        let metadata = registry
            .manifest(&listed.version)?
            .map(|manifest| registry.metadata(&manifest))
            .transpose()?
            .unwrap_or_default();
        Ok(Listed {
            kube_version: metadata["kubeVersion"].as_str().map(str::to_owned),
            is_deprecated: metadata["deprecated"] == true,
            ..listed.clone()
        })
    }
}

fn of_files(resolved: &str, files: ChartFiles) -> Fetched {
    let listing: String =
        files.iter().map(|(path, bytes)| format!("{} {path}\n", digest_of(bytes))).collect();
    Fetched {
        locked: Locked { resolved: resolved.into(), digest: digest_of(listing.as_bytes()).into() },
        contents: Contents::Files(files),
    }
}

/// From the cache, if that has the promised bytes. A cache that cannot be written only costs time.
fn archive(
    version: &str,
    promised: Option<String>,
    download: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<Fetched> {
    let folder = logins::cache_folder().join("charts");
    let place =
        |digest: &str| folder.join(digest.replace(|c: char| !c.is_ascii_alphanumeric(), "-") + ".tgz");
    let cached = promised
        .as_ref()
        .and_then(|digest| std::fs::read(place(digest)).ok().filter(|bytes| digest_of(bytes) == *digest));
    let is_cached = cached.is_some();
    let bytes = cached.map_or_else(download, Ok)?;
    let digest = digest_of(&bytes);
    if let Some(promised) = promised.filter(|promised| *promised != digest) {
        return Err(Diagnostic::new(
            Code::DigestMismatch,
            format!(
                "the archive of {version} has the digest {digest}, but its repository promises {promised}"
            ),
        )
        .help("the download was damaged or tampered with: try again, and tell the repository's owner"));
    }
    if !is_cached {
        let draft = std::fs::create_dir_all(&folder).and_then(|()| tempfile::NamedTempFile::new_in(&folder));
        let _ = draft
            .and_then(|mut draft| draft.write_all(&bytes).and_then(|()| Ok(draft.persist(place(&digest))?)));
    }
    Ok(Fetched {
        locked: Locked { resolved: version.into(), digest: digest.into() },
        contents: Contents::Archive(bytes),
    })
}
