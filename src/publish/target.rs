//! This module opens the repository that is published to, checks it beforehand, and creates it if asked.

use std::path::Path;
use std::time::Duration;

use git2::Oid;

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::{Fleet, Gitops, Provider};
use crate::forge::{Forge, Project};
use crate::git::Repository;
use crate::git::remote::{Heads, Remote, RemoteError, RemoteOptions, credentials};
use crate::text::{did_you_mean, lossy};

const CA_VARIABLE: &str = "STACKGEN_GIT_CA_FILE";

/// An `Access` names the repository and branch to open, and says what the command may do there.
pub struct Access<'a> {
    pub provider: Provider,
    pub branch: String,
    pub folder: &'a Path,
    pub source: Option<&'a Repository>,
    pub timeout: Duration,
    pub may_create: bool,
    pub opens_request: bool,
}

/// A `PublishTarget` is a branch of a remote repository that has passed the preflight.
pub struct PublishTarget {
    pub url: String,
    pub branch: String,
    pub remote: Remote,
    pub heads: Heads,
    pub provider: Provider,
    pub timeout: Duration,
    forge: Option<Forge>,
    project: Option<Project>,
}

/// Returns the fleet's `gitops` settings, which publishing cannot do without.
pub fn gitops<'f>(fleet: &'f Fleet<'_>) -> Result<&'f Gitops> {
    fleet.settings.gitops.as_ref().ok_or_else(|| {
        let message = "stackgen.yaml has no `gitops`, so nothing says where the output is published";
        let help = "add `gitops: {git: {repositoryUrl: URL}}`, \
                    or `github`, `gitlab` or `gitea` with `owner` and `repository`";
        Diagnostic::new(Code::MissingKey, message).at(fleet.settings.written.span).help(help)
    })
}

/// Reads the private CA that the environment names, or else the one in `gitops.caFile`.
pub fn certificate_authority(fleet: &Fleet<'_>) -> Result<Option<Vec<u8>>> {
    let from_variable = std::env::var_os(CA_VARIABLE).filter(|path| !path.is_empty());
    let from_settings = fleet.settings.gitops.as_ref().and_then(|gitops| gitops.ca_file.as_ref());
    let pem = match (from_variable, from_settings) {
        (Some(path), _) => {
            std::fs::read(path).map_err(|error| Diagnostic::io("read the file in", CA_VARIABLE, error))?
        }
        (None, Some(written)) => fleet.named_file(written)?,
        (None, None) => return Ok(None),
    };
    let invalid = || {
        Diagnostic::new(Code::Preflight, "the CA file holds no certificate")
            .help("give it in PEM format, with `-----BEGIN CERTIFICATE-----`")
    };
    if lossy(&pem).contains("BEGIN CERTIFICATE") { Ok(Some(pem)) } else { Err(invalid()) }
}

impl PublishTarget {
    /// Runs the preflight, which changes nothing.
    pub fn open(fleet: &Fleet<'_>, access: Access<'_>) -> Result<Self> {
        let Access { provider, branch, folder, source, timeout, may_create, opens_request } = access;
        let ca = certificate_authority(fleet)?;
        let remote = Remote::prepare(&RemoteOptions {
            provider: &provider,
            folder,
            source,
            ca: ca.as_deref(),
            timeout,
        })?;
        let forge =
            match provider.hosted.as_ref().map(|hosted| (hosted, credentials::token(Some(hosted.host)))) {
                Some((hosted, Some(token))) => Some(Forge::new(hosted, token, ca.as_deref(), timeout)?),
                Some((hosted, None)) if opens_request => {
                    let message = format!("a pull request needs a token for the API of {}", hosted.base_url);
                    return Err(Diagnostic::new(Code::Preflight, message).help("set STACKGEN_GIT_TOKEN"));
                }
                _ => None,
            };
        let project = forge.as_ref().map(Forge::project).transpose()?.flatten();
        let url = provider.url.value.clone();
        let span = provider.url.span;
        let mut target = Self { url, branch, remote, heads: Heads::new(), provider, timeout, forge, project };
        let lacks =
            |what: String, help: String| Err(Diagnostic::new(Code::Preflight, what).at(span).help(help));
        if target.lacks_repository() {
            if may_create {
                return Ok(target);
            }
            return lacks(
                format!("{} does not exist, or the token cannot see it", target.url),
                "check the names and the token, or add --create".to_owned(),
            );
        }
        target.heads = match target.remote.heads() {
            Ok(heads) => heads,
            // Without the API, a missing repository looks like a refusal or like no answer.
            Err(RemoteError::Unauthorized(problem) | RemoteError::Unreachable(problem))
                if may_create && target.forge.is_none() =>
            {
                return Err(target.explain_not_created(problem));
            }
            Err(error) => return Err(error.into_diagnostic()),
        };
        if target.tip().is_none() && !target.heads.is_empty() && !may_create {
            let help =
                did_you_mean(&target.branch, target.heads.keys().map(String::as_str), "choose another");
            return lacks(
                format!("{} has no branch {}", target.url, target.branch),
                format!("add --create to start it, or {help}"),
            );
        }
        Ok(target)
    }

    /// Adds to a problem's help why `--create` could not make the repository.
    fn explain_not_created(&self, problem: Diagnostic) -> Diagnostic {
        let need = match self.provider.hosted {
            Some(_) => "--create needs a token to create it: set STACKGEN_GIT_TOKEN",
            None => "create it yourself: --create needs a token and `github`, `gitlab` or `gitea`",
        };
        let otherwise = problem.help.as_ref().map(|help| format!("; otherwise {help}")).unwrap_or_default();
        problem.help(format!("if the repository does not exist, {need}{otherwise}"))
    }

    /// Returns the host's API and the repository there, if the host has an API.
    pub fn hosted(&self) -> Option<(&Forge, &Project)> {
        self.forge.as_ref().zip(self.project.as_ref())
    }

    pub fn lacks_repository(&self) -> bool {
        self.forge.is_some() && self.project.is_none()
    }

    /// Returns the branch's tip as of the last look at the server.
    pub fn tip(&self) -> Option<Oid> {
        self.heads.get(&self.branch).copied()
    }

    /// Fetches a branch and returns its tip, or `None` if there is no such branch.
    pub fn fetch(&self, branch: &str) -> Result<Option<Oid>> {
        self.heads.contains_key(branch).then(|| self.remote.fetch(branch)).transpose()
    }

    pub fn create_repository_if_missing(&mut self) -> Result<()> {
        let (Some(forge), None) = (&self.forge, &self.project) else { return Ok(()) };
        self.project = Some(forge.create_project()?);
        // A new repository takes a moment to answer.
        for pause in [1, 2, 4].map(Duration::from_secs) {
            if self.remote.heads().is_ok() {
                break;
            }
            std::thread::sleep(pause);
        }
        Ok(())
    }
}
