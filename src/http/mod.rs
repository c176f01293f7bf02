//! The HTTP client: verified TLS, a timeout, and no redirects of its own.

use std::time::Duration;

use ureq::Agent;
use ureq::http::HeaderMap;
use ureq::tls::{PemItem, RootCerts, TlsConfig, TlsProvider};
use url::Url;

use crate::diagnostic::{Code, Diagnostic};
use crate::git::remote::credentials::scrub;

/// With `ca`, only that is trusted. Callers follow redirects themselves, and so decide where a credential goes.
pub fn agent(ca: Option<&[u8]>, timeout: Duration) -> Agent {
    let roots = ca.map_or(RootCerts::PlatformVerifier, |pem| {
        let certificates = ureq::tls::parse_pem(pem)
            .filter_map(|item| if let Ok(PemItem::Certificate(found)) = item { Some(found) } else { None });
        RootCerts::new_with_certs(&certificates.collect::<Vec<_>>())
    });
    Agent::config_builder()
        .tls_config(TlsConfig::builder().provider(TlsProvider::NativeTls).root_certs(roots).build())
        .user_agent(concat!("stackgen/", env!("CARGO_PKG_VERSION")))
        .timeout_global(Some(timeout))
        .http_status_as_error(false)
        .max_redirects(0)
        .build()
        .into()
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// The `rel="next"` of a `Link` header.
pub fn next_page(headers: &HeaderMap, current: &Url) -> Option<Url> {
    let link = header(headers, "link")?
        .split('<')
        .find(|link| link.contains("rel=\"next\"") || link.contains("rel=next"))?;
    current.join(link.split_once('>')?.0).ok()
}

pub fn failure(url: &Url, error: &ureq::Error, ca_remedy: &str) -> Diagnostic {
    let (origin, text) = (url.origin().ascii_serialization(), scrub(&error.to_string()));
    if text.to_lowercase().contains("certificate") {
        return Diagnostic::new(
            Code::Certificate,
            format!("the TLS certificate of {origin} is not trusted: {text}"),
        )
        .help(ca_remedy);
    }
    Diagnostic::new(Code::Unreachable, format!("{origin} does not answer: {text}"))
        .help("check the URL and the network, or raise --timeout")
}
