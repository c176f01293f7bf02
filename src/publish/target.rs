//! This module opens the repository that is published to, checks it beforehand, and creates it if asked.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::{Fleet, Gitops, Provider};
use crate::forge::{Forge, Project};
use crate::git::remote::{Heads, Remote, RemoteError, RemoteOptions, Route, credentials};
use crate::git::{Oid, Repository};
use crate::text::{did_you_mean, lossy};

const CA_VARIABLE: &str = "STACKGEN_GIT_CA_FILE";

/// A host's API shows a new repository before its git server does. Git asks again after each of these numbers of
/// seconds.
const NEW_REPOSITORY_PAUSES: [u64; 3] = [1, 2, 4];

/// An `Access` names the repository and branch to open, and says what the command may do there.
pub struct Access<'a> {
    pub provider: Provider,
    pub branch: String,
    pub folder: &'a Path,
    pub source: Option<&'a Repository>,
    /// This is how the checkout reaches the same repository, if that is its remote.
    pub checkout_route: Option<Route>,
    pub timeout: Duration,
    pub creation: Creation,
    pub opens_request: bool,
    pub is_dry_run: bool,
}

/// `Creation` says whether a missing repository or branch may be made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Creation {
    Allowed,
    NotAskedFor,
    /// The command has no `--create`.
    NotOffered,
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
    /// The host's API is asked for this only where git cannot do the job, since a token may be for git alone.
    project: Option<Project>,
    lacks_repository: bool,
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
        let Access {
            provider,
            branch,
            folder,
            source,
            checkout_route,
            timeout,
            creation,
            opens_request,
            is_dry_run,
        } = access;
        let ca = certificate_authority(fleet)?;
        let remote = Remote::prepare(&RemoteOptions {
            provider: &provider,
            folder,
            source,
            checkout_route,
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
        let url = provider.url.value.clone();
        let heads = Heads::new();
        let mut target = Self {
            url,
            branch,
            remote,
            heads,
            provider,
            timeout,
            forge,
            project: None,
            lacks_repository: false,
        };
        if opens_request {
            target.look_up_project()?;
        }
        if !target.lacks_repository {
            target.list_branches(creation, is_dry_run)?;
        }
        target.check_exists(creation)?;
        Ok(target)
    }

    fn look_up_project(&mut self) -> Result<()> {
        if let (Some(forge), None) = (&self.forge, &self.project) {
            self.project = forge.project()?;
            self.lacks_repository = self.project.is_none();
        }
        Ok(())
    }

    fn list_branches(&mut self, creation: Creation, is_dry_run: bool) -> Result<()> {
        // A pull request's job may make a dry run with a checkout that can only read.
        let list = if is_dry_run && self.remote.uses_git { Remote::heads_to_read } else { Remote::heads };
        match list(&self.remote) {
            Ok(heads) => self.heads = heads,
            // To git, a missing repository looks like a refusal or like no answer.
            Err(RemoteError::Unauthorized(problem) | RemoteError::Unreachable(problem)) => {
                return match self.look_up_project() {
                    Ok(()) if self.lacks_repository => Ok(()),
                    // Another publisher may have created it since git asked.
                    Ok(()) if creation == Creation::Allowed && self.project.is_some() => {
                        self.heads = self.list_new_repository(list).map_err(RemoteError::into_diagnostic)?;
                        Ok(())
                    }
                    Err(refusal) if creation == Creation::Allowed => Err(refusal),
                    _ if creation == Creation::Allowed && self.forge.is_none() => {
                        Err(self.explain_not_created(problem))
                    }
                    _ => Err(problem),
                };
            }
            Err(error) => return Err(error.into_diagnostic()),
        }
        // A host that creates a repository on its first push shows a missing one as empty.
        if self.heads.is_empty()
            && let Err(problem) = self.look_up_project()
        {
            tracing::debug!("go on without the API: {}", problem.message);
        }
        Ok(())
    }

    /// Checks that the repository and the branch exist, or may be made.
    fn check_exists(&self, creation: Creation) -> Result<()> {
        let Self { url, branch, .. } = self;
        let no_repository = || format!("{url} does not exist, or the token cannot see it");
        let no_branch = || format!("{url} has no branch {branch}");
        let (message, help) = match creation {
            Creation::NotAskedFor if self.lacks_repository => {
                (no_repository(), "check the names and the token, or add --create".to_owned())
            }
            Creation::NotAskedFor if self.tip().is_none() && !self.heads.is_empty() => {
                let other = did_you_mean(branch, self.heads.keys().map(String::as_str), "choose another");
                (no_branch(), format!("add --create to start it, or {other}"))
            }
            Creation::NotOffered if self.lacks_repository => {
                (no_repository(), "check the remote's URL and the token".to_owned())
            }
            Creation::NotOffered if self.tip().is_none() => (
                no_branch(),
                "push that branch first, or switch to the one that the change is meant for".to_owned(),
            ),
            _ => return Ok(()),
        };
        Err(Diagnostic::new(Code::Preflight, message).at(self.provider.url.span).help(help))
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
        self.lacks_repository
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
        let (Some(forge), true) = (&self.forge, self.lacks_repository) else { return Ok(()) };
        self.project = Some(forge.create_project()?);
        self.lacks_repository = false;
        self.list_new_repository(Remote::heads).map(drop).map_err(|error| {
            let help = "the repository now exists, but nothing is pushed to it yet: \
                        check that the URL and the credential reach it, and publish again";
            error.into_diagnostic().help(help)
        })
    }

    /// Lists the branches of a repository that may be only moments old, and so not answer yet.
    fn list_new_repository(
        &self,
        list: fn(&Remote) -> Result<Heads, RemoteError>,
    ) -> Result<Heads, RemoteError> {
        let start = Instant::now();
        let mut listed = list(&self.remote);
        for pause in NEW_REPOSITORY_PAUSES.map(Duration::from_secs) {
            // A refused login is not tried again, since a host may count those and lock the account.
            if !matches!(listed, Err(RemoteError::Unreachable(_))) || start.elapsed() + pause > self.timeout {
                break;
            }
            std::thread::sleep(pause);
            listed = list(&self.remote);
        }
        listed
    }
}
