//! What a repository's URL says about how to reach it.

use std::path::Path;

use url::Url;

use crate::diagnostic::{Code, Diagnostic, Result, Spanned};
use crate::fleet::RelPath;

#[derive(Clone, Debug)]
pub enum Address {
    Ssh {
        user: Option<String>,
        host: String,
        port: u16,
        path: String,
    },
    Http(Url),
    /// A path, `file://`, `git://` or a remote helper's URL, as git is to get it.
    Other(String),
}

impl Address {
    /// A relative path starts at `folder`.
    pub fn parse(written: &Spanned<String>, folder: &Path) -> Result<Self> {
        let invalid = |why: String| {
            Diagnostic::new(Code::Preflight, format!("`{written}` is not a repository's URL: {why}"))
                .at(written.span)
                .help("write https://host/owner/repo.git, ssh://git@host:port/owner/repo.git or git@host:owner/repo.git")
        };
        let Some((scheme, _)) = written.split_once("://") else {
            // As for git, a colon before any slash makes it SSH, unless it follows a drive letter.
            let Some((login, path)) = written
                .split_once(':')
                .filter(|(login, path)| !login.contains('/') && login.len() > 1 && !path.starts_with(':'))
            else {
                return Ok(Self::Other(if written.contains("::") {
                    written.value.clone()
                } else {
                    for_git(&folder.join(&written.value))
                }));
            };
            let (user, host) =
                login.rsplit_once('@').map_or((None, login), |(user, host)| (Some(user.to_owned()), host));
            if path.is_empty()
                || !host.starts_with(char::is_alphanumeric)
                || matches!(host, "http" | "https" | "ssh")
            {
                return Err(invalid("it lacks a host or a path".to_owned()));
            }
            return Ok(Self::Ssh { user, host: host.to_lowercase(), port: 22, path: path.to_owned() });
        };
        if !matches!(scheme, "http" | "https" | "ssh" | "git+ssh" | "ssh+git") {
            return Ok(Self::Other(written.value.clone()));
        }
        let url = Url::parse(written).map_err(|error| invalid(error.to_string()))?;
        let host = url
            .host_str()
            .filter(|host| !host.starts_with('-') && url.path().len() > 1)
            .ok_or_else(|| invalid("it lacks a host or a path".to_owned()))?;
        if scheme.starts_with("http") {
            return Ok(Self::Http(url));
        }
        Ok(Self::Ssh {
            user: Some(url.username().to_owned()).filter(|user| !user.is_empty()),
            host: host.trim_matches(['[', ']']).to_lowercase(),
            port: url.port().unwrap_or(22),
            path: url.path().to_owned(),
        })
    }

    /// The host and the repository's path on it, which are the same over SSH and HTTPS.
    pub fn identity(&self) -> (&str, &str) {
        let (host, path) = match self {
            Self::Ssh { host, path, .. } => (host.as_str(), path.as_str()),
            Self::Http(url) => (url.host_str().unwrap_or(""), url.path()),
            Self::Other(url) => ("", url.strip_prefix("file://").unwrap_or(url)),
        };
        (host, path.trim_matches('/').trim_end_matches(".git").trim_end_matches('/'))
    }

    /// Whether a credential that is meant for one may go to the other.
    pub fn is_on_server_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Http(one), Self::Http(other)) => one.origin() == other.origin(),
            (Self::Ssh { host, port, .. }, Self::Ssh { host: other_host, port: other_port, .. }) => {
                (host, port) == (other_host, other_port)
            }
            (Self::Other(_), Self::Other(_)) => true,
            _ => false,
        }
    }

    /// The same server, or one host's SSH and HTTP, whose ports cannot be compared.
    pub fn is_on_host_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Http(_), Self::Ssh { .. }) | (Self::Ssh { .. }, Self::Http(_)) => {
                self.identity().0 == other.identity().0
            }
            _ => self.is_on_server_of(other),
        }
    }

    pub fn is_same_repository(&self, other: &Self) -> bool {
        let path = |address: &Self| RelPath::new(address.identity().1);
        self.is_on_host_of(other) && path(self) == path(other)
    }
}

/// Plain HTTP will do for a secret only where it never leaves the machine.
pub fn keeps_secrets(url: &Url) -> bool {
    url.scheme() == "https"
        || match url.host() {
            Some(url::Host::Ipv4(address)) => address.is_loopback(),
            Some(url::Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(url::Host::Domain("localhost")),
        }
}

/// On Windows a canonical path starts with `\\?\`, which git does not take for a repository's.
fn for_git(path: &Path) -> String {
    let path = path.to_string_lossy();
    match path.strip_prefix(r"\\?\") {
        Some(rest) => rest.strip_prefix(r"UNC\").map_or(rest.to_owned(), |share| format!(r"\\{share}")),
        None => path.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_gets_a_windows_path_in_its_ordinary_form() {
        assert_eq!(for_git(Path::new(r"\\?\C:\out.git")), r"C:\out.git");
        assert_eq!(for_git(Path::new(r"\\?\UNC\host\share\out.git")), r"\\host\share\out.git");
        assert_eq!(for_git(Path::new("/srv/out.git")), "/srv/out.git");
    }
}
