//! The repository from which the engines read the output.

use super::RelPath;
use super::record::record;
use crate::diagnostic::{Code, Diagnostic, Report, Result, Span, Spanned, secrets};
use crate::yaml::Text;

record! {
    pub struct Gitops {
        /// The branch that holds the output. Default: main.
        "branch" => branch: Option<Spanned<Text>>,
        /// The folder of that repository in which output paths start. Default: the fleet's folder in its own.
        "path" => path: Option<Spanned<Text>>,
        /// A repository on any host.
        "git" => git: Option<GitRepository>,
        /// A repository on GitHub or GitHub Enterprise.
        "github" => github: Option<HostedRepository>,
        /// A project on GitLab.
        "gitlab" => gitlab: Option<HostedRepository>,
        /// A repository on Gitea or Forgejo.
        "gitea" => gitea: Option<HostedRepository>,
    }
}

record! {
    pub struct GitRepository {
        /// The repository's SSH or HTTPS URL, without credentials.
        "repositoryUrl" => repository_url: Option<Spanned<Text>>,
    }
}

record! {
    pub struct HostedRepository {
        /// The user, organisation or group that owns the repository.
        "owner" => owner: Option<Text>,
        /// The repository's name.
        "repository" => repository: Option<Text>,
        /// The host's address, such as https://git.example.com. Default: the public service.
        "url" => url: Option<Spanned<Text>>,
    }
}

impl Gitops {
    pub fn branch(&self) -> &str {
        self.branch.as_ref().map_or("main", |branch| branch)
    }

    pub fn folder(&self) -> Option<RelPath> {
        self.path.as_ref().map(|path| RelPath::new(path))
    }

    pub fn url(&self) -> Result<String> {
        let hosts = [
            (&self.github, "https://github.com"),
            (&self.gitlab, "https://gitlab.com"),
            (&self.gitea, "https://gitea.com"),
        ];
        let mut urls = hosts.iter().filter_map(|(hosted, host)| Some(hosted.as_ref()?.url(host)));
        let first = self.git.as_ref().map(GitRepository::url).or_else(|| urls.next());
        let help = "set exactly one of `git`, `github`, `gitlab` and `gitea`";
        match (first, urls.next()) {
            (Some(url), None) => url,
            (None, _) => Err(Diagnostic::new(Code::MissingKey, "`gitops` names no repository")
                .at(self.written.span)
                .help(help)),
            _ => Err(Diagnostic::new(Code::ConflictingKeys, "`gitops` names more than one repository")
                .at(self.written.span)
                .help(help)),
        }
    }

    pub(super) fn check(&self, report: &mut Report) {
        if report.check(self.url()).is_some_and(|url| url.contains("{{") || url.contains(char::is_whitespace))
        {
            report.push(
                Diagnostic::new(
                    Code::InvalidValue,
                    "the `gitops` repository's URL holds a space or a template",
                )
                .at(self.written.span)
                .help("write one plain URL; expressions are not evaluated here"),
            );
        }
        let is_inside = |path: &str| {
            RelPath::portable(path).is_some_and(|path| !path.leaves_root() && !path.enters_git())
        };
        if let Some(path) = self.path.as_ref().filter(|path| !is_inside(path)) {
            report.push(
                Diagnostic::new(Code::PathEscape, "`gitops.path` must be a folder of the repository")
                    .at(path.span)
                    .help("write it from the repository's root, with forward slashes; `.` is the root"),
            );
        }
        let is_branch = |name: &str| {
            !name.is_empty()
                && !name.contains("..")
                && !name.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
        };
        if let Some(branch) = self.branch.as_ref().filter(|branch| !is_branch(branch)) {
            report.push(
                Diagnostic::new(Code::InvalidValue, format!("`{branch}` is not a valid branch name"))
                    .at(branch.span)
                    .help("write a name such as `main`; expressions are not evaluated here"),
            );
        }
    }
}

impl GitRepository {
    fn url(&self) -> Result<String> {
        let url = self.repository_url.as_ref().filter(|url| !url.is_empty());
        let url = url.ok_or_else(|| missing("`repositoryUrl`", self.written.span))?;
        reject_credentials(url, url.span)?;
        Ok(url.to_string())
    }
}

impl HostedRepository {
    fn url(&self, public_host: &str) -> Result<String> {
        let (Some(owner), Some(repository)) = (&self.owner, &self.repository) else {
            return Err(missing("`owner` and `repository`", self.written.span));
        };
        self.url.iter().try_for_each(|url| reject_credentials(url, url.span))?;
        let host = self.url.as_ref().map_or(public_host, |url| url.trim_end_matches('/'));
        let scheme = if host.contains("://") { "" } else { "https://" };
        Ok(format!("{scheme}{host}/{owner}/{}.git", repository.trim_end_matches(".git")))
    }
}

fn missing(keys: &str, span: Span) -> Diagnostic {
    Diagnostic::new(Code::MissingKey, format!("this repository needs {keys}"))
        .at(span)
        .help(format!("add {keys}"))
}

/// URLs are copied into the output, which is committed.
pub fn reject_credentials(url: &str, span: Span) -> Result<()> {
    if secrets::evident(url).is_empty() {
        return Ok(());
    }
    Err(Diagnostic::new(
        Code::CredentialInUrl,
        "this URL holds a credential, which would be committed with the output",
    )
    .at(span)
    .help("remove it from the URL, and give it to Argo CD or Flux as a Secret"))
}
