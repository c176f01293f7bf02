//! This module works out from a repository's URL how to reach it, and whether two URLs are for one server.

use std::path::Path;

use url::Url;

use crate::diagnostic::{Code, Diagnostic, Result, Spanned};
use crate::fleet::{GitUrl, RelPath};

/// An `Address` is a repository's URL that has been checked, sorted by the protocol that reaches it.
#[derive(Clone, Debug)]
pub enum Address {
    Ssh {
        user: Option<String>,
        host: String,
        port: u16,
        path: String,
    },
    Http(Url),
    /// This is a path, a `file://` or `git://` URL, or a remote helper's URL, as git is to get it.
    Other(String),
}

impl Address {
    /// Checks a URL. A relative path starts at `folder`.
    pub fn parse(written: &Spanned<String>, folder: &Path) -> Result<Self> {
        let invalid = |why: String| {
            Diagnostic::new(Code::Preflight, format!("`{written}` is not a repository's URL: {why}"))
                .at(written.span)
                .help("write https://host/owner/repo.git, ssh://git@host:port/owner/repo.git or git@host:owner/repo.git")
        };
        let incomplete = || invalid("it lacks a host or a path".to_owned());
        let standard = || {
            let url = Url::parse(written).map_err(|error| invalid(error.to_string()))?;
            let has_host = url.host_str().is_some_and(|host| !host.starts_with('-'));
            if has_host && url.path().len() > 1 { Ok(url) } else { Err(incomplete()) }
        };
        match GitUrl::parse(written) {
            url if url.is_http() => Ok(Self::Http(standard()?)),
            GitUrl::Standard { scheme: "ssh" | "git+ssh" | "ssh+git", .. } => {
                let url = standard()?;
                Ok(Self::Ssh {
                    user: Some(url.username().to_owned()).filter(|user| !user.is_empty()),
                    host: url.host_str().unwrap_or("").trim_matches(['[', ']']).to_lowercase(),
                    port: url.port().unwrap_or(22),
                    path: url.path().to_owned(),
                })
            }
            // Brackets can hold an IPv6 address or a port, so such a URL is left to git.
            GitUrl::ScpLike { host, path, .. } if host.ends_with(']') || path.starts_with(':') => {
                Ok(Self::Other(written.value.clone()))
            }
            GitUrl::ScpLike { user, host, path } => {
                let is_host =
                    host.starts_with(char::is_alphanumeric) && !matches!(host, "http" | "https" | "ssh");
                if path.is_empty() || !is_host {
                    return Err(incomplete());
                }
                Ok(Self::Ssh {
                    user: user.map(str::to_owned),
                    host: host.to_lowercase(),
                    port: 22,
                    path: path.to_owned(),
                })
            }
            GitUrl::Path => Ok(Self::Other(for_git(&folder.join(&written.value)))),
            _ => Ok(Self::Other(written.value.clone())),
        }
    }

    /// Returns the host and the repository's path on it, which are the same over SSH and HTTPS.
    pub fn identity(&self) -> (&str, &str) {
        let (host, path) = match self {
            Self::Ssh { host, path, .. } => (host.as_str(), path.as_str()),
            Self::Http(url) => (url.host_str().unwrap_or(""), url.path()),
            Self::Other(url) => ("", url.strip_prefix("file://").unwrap_or(url)),
        };
        (host, path.trim_matches('/').trim_end_matches(".git").trim_end_matches('/'))
    }

    /// Returns whether a credential that is meant for one address may go to the other.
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

    /// Returns whether both are on one server, or are one host's SSH and HTTP, whose ports cannot be
    /// compared.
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

/// Returns whether a secret may be sent to `url`. Plain HTTP will do only where it never leaves the machine.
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
    let path = dunce::simplified(path).to_string_lossy();
    // dunce leaves the path of a network share as it is.
    match path.strip_prefix(r"\\?\UNC\") {
        Some(share) => format!(r"\\{share}"),
        None => path.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Span;
    use crate::random::for_mutated;

    #[test]
    fn git_gets_a_windows_path_in_its_ordinary_form() {
        #[cfg(windows)]
        assert_eq!(for_git(Path::new(r"\\?\C:\out.git")), r"C:\out.git");
        assert_eq!(for_git(Path::new(r"\\?\UNC\host\share\out.git")), r"\\host\share\out.git");
        assert_eq!(for_git(Path::new("/srv/out.git")), "/srv/out.git");
    }

    #[test]
    fn no_url_gives_ssh_a_host_that_reads_as_an_option() {
        let corpus =
            ["ssh://git@host:22/a.git", "git@host:a/b.git", "git@[fd00::1]:a", "https://host/a", "a::b"];
        for_mutated(1000, &corpus, "-|:|@|/|://|[|]|]:|.git|é", &|text| {
            let parsed = Address::parse(&Spanned::new(text.to_owned(), Span::GENERATED), Path::new("fleet"));
            let Ok(address) = parsed else { return };
            assert!(address.is_same_repository(&address));
            if let Address::Ssh { host, path, .. } = address {
                assert!(!host.starts_with('-') && !path.is_empty());
            }
        });
    }
}
