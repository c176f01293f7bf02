//! This module checks the URLs of chart repositories, and replaces them by their mirrors.

use std::cell::RefCell;
use std::collections::HashSet;

use crate::diagnostic::{Code, Diagnostic, Result, Spanned};
use crate::fleet::{GitUrl, reject_credentials};
use crate::yaml::{Node, Text};

const OCI: &str = "oci://";

/// A `UrlKind` tells a Helm repository from an OCI registry.
#[derive(Clone, Copy)]
pub enum UrlKind {
    Http,
    Oci,
}

/// Returns a git URL in a form that Flux takes, if there is one.
pub fn for_flux(url: &str) -> Option<String> {
    match GitUrl::parse(url) {
        GitUrl::ScpLike { user: Some(user), host, path } => {
            Some(format!("ssh://{user}@{host}/{}", path.trim_start_matches('/')))
        }
        GitUrl::Standard { scheme: "http" | "https" | "ssh", .. } => Some(url.to_owned()),
        _ => None,
    }
}

/// Returns whether `url` can only be that of a git repository, and not of a Helm repository or a registry.
pub fn is_surely_git(url: &str) -> bool {
    let parsed = GitUrl::parse(url);
    url.ends_with(".git") || matches!(parsed.scheme(), Some("ssh" | "git")) || parsed.is_scp_like_with_user()
}

/// Returns an HTTP repository's URL, or an OCI registry's `host/path`, after mirrors.
pub fn chart_repository(written: &Spanned<Text>, mirrors: &Node) -> Result<(UrlKind, Spanned<Text>)> {
    let url = mirrored(written, mirrors)?;
    if is_surely_git(&url) {
        return Err(Diagnostic::new(
            Code::MissingKey,
            "this is a git repository, so the chart needs a `path`",
        )
        .at(url.span)
        .help("set `path` to the chart's folder, in place of `chart`"));
    }
    match GitUrl::parse(&url) {
        GitUrl::Standard { scheme: "http" | "https", .. } => Ok((UrlKind::Http, url)),
        GitUrl::Standard { scheme: "oci", rest: registry } => {
            Ok((UrlKind::Oci, Spanned::new(registry.trim_end_matches('/').into(), url.span)))
        }
        _ => Err(invalid(
            &url,
            "write https://host/path for a Helm repository, or oci://host/path for a registry",
        )),
    }
}

/// Returns a git repository's URL, after mirrors.
pub fn git_repository(written: &Spanned<Text>, mirrors: &Node) -> Result<Spanned<Text>> {
    let url = mirrored(written, mirrors)?;
    let parsed = GitUrl::parse(&url);
    if matches!(parsed.scheme(), Some("http" | "https" | "ssh" | "git" | "file"))
        || parsed.is_scp_like_with_user()
    {
        return Ok(url);
    }
    Err(invalid(
        written,
        "with `path`, `repoUrl` is a git repository: write https://host/repo.git or git@host:repo.git",
    ))
}

fn invalid(url: &Spanned<Text>, help: &str) -> Diagnostic {
    Diagnostic::new(Code::InvalidValue, format!("`{url}` is not a usable repository URL"))
        .at(url.span)
        .help(help)
}

/// Adds `oci://` to a bare `host/path`, which is how Argo CD writes a registry.
pub(super) fn with_scheme(url: &str) -> Text {
    let parsed = GitUrl::parse(url);
    if parsed.scheme().is_some() || parsed.is_scp_like_with_user() {
        return url.into();
    }
    let host = url.split('/').next().unwrap_or(url);
    let is_host =
        host.starts_with(char::is_alphanumeric) && (host.contains(['.', ':']) || host == "localhost");
    if is_host { format!("{OCI}{url}").into() } else { url.into() }
}

/// Returns what follows `prefix` in `url`. Only whole path segments match, so example.com is no start of
/// example.com.au.
pub fn below<'a>(url: &'a str, prefix: &str) -> Option<&'a str> {
    let prefix = with_scheme(prefix.trim_end_matches('/'));
    url.strip_prefix(prefix.as_str())
        .filter(|rest| rest.is_empty() || rest.starts_with('/') || prefix.ends_with(':'))
}

/// Applies the mirror with the longest matching prefix, and checks the result.
fn mirrored(written: &Spanned<Text>, mirrors: &Node) -> Result<Spanned<Text>> {
    let mut url = Spanned::new(with_scheme(written), written.span);
    let matches = mirrors.entries().iter().filter_map(|mirror| {
        let rest = below(&url, &mirror.key)?;
        Some((rest, &mirror.value))
    });
    if let Some((rest, mirror)) = matches.min_by_key(|(rest, _)| rest.len()) {
        let replacement = with_scheme(mirror.as_written().unwrap_or("").trim_end_matches('/'));
        let separator =
            if rest.is_empty() || rest.starts_with('/') || replacement.ends_with(':') { "" } else { "/" };
        url = Spanned::new(format!("{replacement}{separator}{rest}").into(), mirror.span);
    }
    check_once(&url)?;
    Ok(url)
}

/// Checks a URL unless it has passed before. The search for credentials is slow, and clusters share their URLs.
fn check_once(url: &Spanned<Text>) -> Result<()> {
    thread_local! {
        static PASSED: RefCell<HashSet<Text>> = RefCell::default();
    }
    PASSED.with_borrow_mut(|passed| {
        if !passed.contains(&url.value) {
            check(url)?;
            passed.insert(url.value.clone());
        }
        Ok(())
    })
}

fn check(url: &Spanned<Text>) -> Result<()> {
    reject_credentials(url, url.span)?;
    let has_host = match GitUrl::parse(url) {
        GitUrl::Standard { scheme, rest } => !rest.is_empty() && (scheme == "file" || !rest.starts_with('/')),
        _ => true,
    };
    if !has_host || url.contains(|c: char| c.is_whitespace() || c.is_control()) {
        return Err(invalid(url, "write it with a host, and without spaces"));
    }
    Ok(())
}
