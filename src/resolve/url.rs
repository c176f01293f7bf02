//! Repository URLs, and their mirrors.

use crate::diagnostic::{Code, Diagnostic, Result, Spanned};
use crate::fleet::reject_credentials;
use crate::yaml::{Node, Text};

const OCI: &str = "oci://";

#[derive(Clone, Copy)]
pub enum UrlKind {
    Http,
    Oci,
}

/// `git@host:owner/repo`, as host and path.
pub fn scp_like(url: &str) -> Option<(&str, &str)> {
    url.split_once(':').filter(|(host, _)| host.contains('@') && !host.contains('/') && !url.contains("://"))
}

/// A git URL in a form that Flux takes, if there is one.
pub fn for_flux(url: &str) -> Option<String> {
    match scp_like(url) {
        Some((host, path)) => Some(format!("ssh://{host}/{}", path.trim_start_matches('/'))),
        None => ["http://", "https://", "ssh://"]
            .iter()
            .any(|scheme| url.starts_with(scheme))
            .then(|| url.to_owned()),
    }
}

pub fn is_surely_git(url: &str) -> bool {
    url.ends_with(".git") || url.starts_with("ssh://") || url.starts_with("git://") || scp_like(url).is_some()
}

/// An HTTP repository's URL, or an OCI registry's `host/path`.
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
    match url.split_once("://") {
        Some(("http" | "https", _)) => Ok((UrlKind::Http, url)),
        Some(("oci", registry)) => {
            Ok((UrlKind::Oci, Spanned::new(registry.trim_end_matches('/').into(), url.span)))
        }
        _ => Err(invalid(
            &url,
            "write https://host/path for a Helm repository, or oci://host/path for a registry",
        )),
    }
}

pub fn git_repository(written: &Spanned<Text>, mirrors: &Node) -> Result<Spanned<Text>> {
    let url = mirrored(written, mirrors)?;
    let scheme = url.split_once("://").map(|(scheme, _)| scheme);
    if matches!(scheme, Some("http" | "https" | "ssh" | "git" | "file")) || scp_like(&url).is_some() {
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

/// Argo CD writes a registry as a bare `host/path`.
pub(super) fn with_scheme(url: &str) -> Text {
    let host = url.split('/').next().unwrap_or(url);
    let is_host =
        host.starts_with(char::is_alphanumeric) && (host.contains(['.', ':']) || host == "localhost");
    if is_host && !url.contains("://") && scp_like(url).is_none() {
        format!("{OCI}{url}").into()
    } else {
        url.into()
    }
}

/// What follows `prefix` in `url`. Whole path segments only: example.com is no start of example.com.au.
pub fn below<'a>(url: &'a str, prefix: &str) -> Option<&'a str> {
    let prefix = with_scheme(prefix.trim_end_matches('/'));
    url.strip_prefix(prefix.as_str())
        .filter(|rest| rest.is_empty() || rest.starts_with('/') || prefix.ends_with(':'))
}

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
    reject_credentials(&url, url.span)?;
    let has_host = url
        .split_once("://")
        .is_none_or(|(scheme, rest)| !rest.is_empty() && (scheme == "file" || !rest.starts_with('/')));
    if !has_host || url.contains(|c: char| c.is_whitespace() || c.is_control()) {
        return Err(invalid(&url, "write it with a host, and without spaces"));
    }
    Ok(url)
}
