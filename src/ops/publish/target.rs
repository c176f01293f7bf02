//! The repository that is published to: the preflight, its creation, and pull requests.

use std::path::Path;
use std::time::Duration;

use git2::Oid;
use serde::Serialize;

use crate::diagnostic::{Code, Diagnostic, Result, did_you_mean};
use crate::fleet::{Fleet, Gitops, Provider, is_branch_name};
use crate::forge::{Forge, Project, Proposal, PullRequest};
use crate::git::Repository;
use crate::git::remote::{Connection, Heads, Remote, credentials};

const CA_VARIABLE: &str = "STACKGEN_GIT_CA_FILE";

pub struct Access<'a> {
    pub provider: Provider,
    pub branch: String,
    pub folder: &'a Path,
    pub source: Option<&'a Repository>,
    pub timeout: Duration,
    pub may_create: bool,
    pub opens_request: bool,
}

pub struct Target {
    pub url: String,
    pub branch: String,
    pub remote: Remote,
    pub heads: Heads,
    forge: Option<Forge>,
    project: Option<Project>,
}

/// A branch that was pushed for review. On a host without an API there is no request.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Review {
    pub branch: String,
    pub pull_request: Option<PullRequest>,
}

pub fn gitops<'f>(fleet: &'f Fleet<'_>) -> Result<&'f Gitops> {
    fleet.settings.gitops.as_ref().ok_or_else(|| {
        Diagnostic::new(Code::MissingKey, "stackgen.yaml has no `gitops`, so nothing says where the output is published")
            .at(fleet.settings.written.span)
            .help("add `gitops: {git: {repositoryUrl: URL}}`, or `github`, `gitlab` or `gitea` with `owner` and `repository`")
    })
}

fn certificate_authority(fleet: &Fleet<'_>) -> Result<Option<Vec<u8>>> {
    let pem = match (
        std::env::var_os(CA_VARIABLE).filter(|path| !path.is_empty()),
        fleet.settings.gitops.as_ref().and_then(|gitops| gitops.ca_file.as_ref()),
    ) {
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
    if String::from_utf8_lossy(&pem).contains("BEGIN CERTIFICATE") { Ok(Some(pem)) } else { Err(invalid()) }
}

impl Target {
    /// The preflight. It changes nothing.
    pub fn open(fleet: &Fleet<'_>, access: Access<'_>) -> Result<Self> {
        let Access { provider, branch, folder, source, timeout, may_create, opens_request } = access;
        let ca = certificate_authority(fleet)?;
        let remote =
            Remote::prepare(&Connection { provider: &provider, folder, source, ca: ca.as_deref(), timeout })?;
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
        let mut target =
            Self { url: provider.url.value, branch, remote, heads: Heads::new(), forge, project };
        let lacks = |what: String, help: String| {
            Err(Diagnostic::new(Code::Preflight, what).at(provider.url.span).help(help))
        };
        match target.lacks_repository() {
            true if may_create => return Ok(target),
            true => {
                return lacks(
                    format!("{} does not exist, or the token cannot see it", target.url),
                    "check the names and the token, or add --create".to_owned(),
                );
            }
            false => target.heads = target.remote.heads()?,
        }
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

    pub fn lacks_repository(&self) -> bool {
        self.forge.is_some() && self.project.is_none()
    }

    /// As of the last look.
    pub fn tip(&self) -> Option<Oid> {
        self.heads.get(&self.branch).copied()
    }

    pub fn fetch(&self, branch: &str) -> Result<Option<Oid>> {
        self.heads.contains_key(branch).then(|| self.remote.fetch(branch)).transpose()
    }

    pub fn create_repository_if_missing(&mut self) -> Result<()> {
        let Some(forge) = self.forge.as_ref().filter(|_| self.project.is_none()) else { return Ok(()) };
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

    pub fn check_review_branch(&self, branch: &str) -> Result<()> {
        let problem = match self.tip() {
            None => "a pull request needs its base, and the branch does not exist yet",
            Some(_) if branch == self.branch || !is_branch_name(branch) => {
                "the pull request needs a valid branch of its own"
            }
            Some(_) => return Ok(()),
        };
        Err(Diagnostic::new(Code::Preflight, problem)
            .help("publish once without --pr to start the branch; --pr-branch names another than the target"))
    }

    /// Rewrites `branch` to `commit`, unless it holds the same change already, and opens or updates its request.
    pub fn propose(&self, commit: Oid, branch: &str, title: &str, body: &str) -> Result<Review> {
        let content = |id: Oid| self.remote.store.commit_info(id).map(|commit| (commit.tree, commit.parents));
        if self.fetch(branch)?.and_then(content) != content(commit) {
            self.remote.push(commit, branch, true)?;
        }
        let proposal = Proposal { branch, base: &self.branch, title, body };
        let pull_request = self
            .forge
            .as_ref()
            .zip(self.project.as_ref())
            .map(|(forge, project)| forge.propose(project, &proposal));
        Ok(Review { branch: branch.to_owned(), pull_request: pull_request.transpose()? })
    }

    pub fn withdraw(&self, branch: &str) -> Result<Option<Review>> {
        let hosted =
            self.forge.as_ref().zip(self.project.as_ref()).filter(|_| self.heads.contains_key(branch));
        let closed = hosted
            .map(|(forge, project)| forge.withdraw(project, branch, &self.branch))
            .transpose()?
            .flatten();
        Ok(closed.map(|closed| Review { branch: branch.to_owned(), pull_request: Some(closed) }))
    }
}

/// `stackgen/` and the words, in the characters that any branch name may have.
pub fn review_branch<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let is_kept = |c: char| c.is_ascii_alphanumeric() || c == '.';
    let parts = words
        .into_iter()
        .flat_map(|word| word.split(move |c| !is_kept(c)))
        .map(|part| part.trim_matches('.'))
        .filter(|part| !part.is_empty());
    let name =
        parts.collect::<Vec<_>>().join("-").to_lowercase().replace("..", ".").replace(".lock", "-lock");
    if name.len() <= 80 {
        return format!("stackgen/{name}");
    }
    let digest = <sha2::Sha256 as sha2::Digest>::digest(&name);
    format!("stackgen/{}-{:02x}{:02x}{:02x}{:02x}", &name[..70], digest[0], digest[1], digest[2], digest[3])
}
