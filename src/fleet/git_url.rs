//! This module is the one parser for the URLs of git repositories.

use url::Url;

/// A `GitUrl` is a repository's URL, taken apart as git does it. Every text is one of these forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GitUrl<'a> {
    /// The URL has the form `scheme://rest`.
    Standard { scheme: &'a str, rest: &'a str },
    /// The URL has the short form for SSH, `user@host:path`, in which the user is optional.
    ScpLike { user: Option<&'a str>, host: &'a str, path: &'a str },
    /// The URL has the form `transport::address`, which names a remote helper.
    Helper,
    /// The text is the path of a folder.
    Path,
}

impl<'a> GitUrl<'a> {
    pub fn parse(text: &'a str) -> Self {
        // A scheme is so short that setting up `split_once` would take longer than this search.
        if let Some(end) = text.as_bytes().windows(3).position(|window| window == b"://") {
            return Self::Standard { scheme: &text[..end], rest: &text[end + 3..] };
        }
        match split_at_host_end(text) {
            Some((login, path)) if means_ssh(login, path) => match login.rsplit_once('@') {
                Some((user, host)) => Self::ScpLike { user: Some(user), host, path },
                None => Self::ScpLike { user: None, host: login, path },
            },
            _ if text.contains("::") => Self::Helper,
            _ => Self::Path,
        }
    }

    pub fn scheme(self) -> Option<&'a str> {
        match self {
            Self::Standard { scheme, .. } => Some(scheme),
            _ => None,
        }
    }

    pub fn is_http(self) -> bool {
        matches!(self.scheme(), Some("http" | "https"))
    }

    /// Returns whether this is `user@host:path`. Without the user, it could be a registry's `host:port/path`.
    pub fn is_scp_like_with_user(self) -> bool {
        matches!(self, Self::ScpLike { user: Some(_), .. })
    }

    /// Returns `host/path`, which is the same for a repository's HTTPS and SSH URLs, with or without `.git`.
    pub fn repository(text: &str) -> String {
        let (host, path) = match GitUrl::parse(text) {
            GitUrl::Standard { rest, .. } => {
                let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
                (authority.rsplit_once('@').map_or(authority, |(_, host)| host), path)
            }
            GitUrl::ScpLike { host, path, .. } => (host, path),
            GitUrl::Helper | GitUrl::Path => return without_git_suffix(text).to_owned(),
        };
        format!("{}/{}", host.to_lowercase(), without_git_suffix(path).trim_start_matches('/'))
    }

    /// Removes the user and password from an HTTP URL, and returns any other URL as it is.
    pub fn without_http_login(text: &str) -> String {
        match Url::parse(text) {
            Ok(mut url) if url.scheme().starts_with("http") => {
                // These fail only for a URL without a host, which has no login either.
                let _ = url.set_username("");
                let _ = url.set_password(None);
                url.into()
            }
            _ => text.to_owned(),
        }
    }
}

fn without_git_suffix(path: &str) -> &str {
    path.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/')
}

/// Splits at the first colon that is not inside the brackets of an IPv6 address.
fn split_at_host_end(text: &str) -> Option<(&str, &str)> {
    let (before, after) = text.split_once(':')?;
    let opens_bracket = before.starts_with('[') || before.contains("@[");
    match text.find("]:") {
        Some(end) if opens_bracket => Some((&text[..=end], &text[end + 2..])),
        _ => Some((before, after)),
    }
}

/// As for git, a colon before any slash means SSH, unless it follows a drive letter or names a helper.
fn means_ssh(login: &str, path: &str) -> bool {
    let is_drive_or_helper = login.len() <= 1 || path.starts_with(':');
    !login.contains('/') && (login.contains('@') || !is_drive_or_helper)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::for_mutated;

    #[test]
    fn each_form_is_told_from_the_others() {
        let scp = |user, host, path| GitUrl::ScpLike { user, host, path };
        let cases = [
            ("ssh://git@host:22/a.git", GitUrl::Standard { scheme: "ssh", rest: "git@host:22/a.git" }),
            ("git@host:owner/a.git", scp(Some("git"), "host", "owner/a.git")),
            ("me@corp@host:/a:b", scp(Some("me@corp"), "host", "/a:b")),
            ("git@[fd00::1]:a.git", scp(Some("git"), "[fd00::1]", "a.git")),
            ("host:5000/charts", scp(None, "host", "5000/charts")),
            ("codecommit::repository", GitUrl::Helper),
            (r"C:\out.git", GitUrl::Path),
            ("./git@host:a", GitUrl::Path),
            ("", GitUrl::Path),
        ];
        for (text, expected) in cases {
            assert_eq!(GitUrl::parse(text), expected, "{text}");
        }
    }

    #[test]
    fn a_repository_is_the_same_in_every_spelling() {
        for text in ["https://Host/a/B", "https://me@host/a/B.git/", "git@host:a/B.git", "ssh://git@host/a/B"]
        {
            assert_eq!(GitUrl::repository(text), "host/a/B", "{text}");
        }
        assert_eq!(GitUrl::repository("https://host:8443/a/B"), "host:8443/a/B");
        assert_eq!(GitUrl::repository("../out.git"), "../out");
    }

    #[test]
    fn only_an_http_login_is_removed() {
        assert_eq!(GitUrl::without_http_login("https://ci:hunter2@host/a.git"), "https://host/a.git");
        assert_eq!(GitUrl::without_http_login("ssh://git@host/a.git"), "ssh://git@host/a.git");
    }

    #[test]
    fn the_parts_of_any_url_spell_it() {
        let corpus = ["ssh://git@host:22/a.git", "me@corp@host:a/b.git", "git@[fd00::1]:a", "a::b"];
        for_mutated(500, &corpus, ":|@|/|://|[|]|]:|é", &|text| match GitUrl::parse(text) {
            GitUrl::Standard { scheme, rest } => assert_eq!(format!("{scheme}://{rest}"), text),
            GitUrl::ScpLike { user, host, path } => {
                let login = user.map(|user| format!("{user}@")).unwrap_or_default();
                assert_eq!(format!("{login}{host}:{path}"), text);
            }
            GitUrl::Helper | GitUrl::Path => assert!(text.starts_with(&GitUrl::repository(text))),
        });
    }
}
