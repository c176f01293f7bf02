//! One HTTP exchange, with retries, redirects and a size limit.

use std::time::Duration;

use ureq::http::{HeaderMap, Method, Request};
use url::Url;

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::http;

const TRIES: u32 = 4;
const MAX_REDIRECTS: usize = 10;
const MAX_BYTES: u64 = 256 << 20;

pub struct Call<'a> {
    pub method: Method,
    pub url: Url,
    pub headers: Vec<(&'static str, String)>,
    /// Never follows a redirect to another origin, such as a CDN.
    pub authorization: Option<String>,
    pub body: &'a [u8],
}

impl Call<'_> {
    pub fn get(url: Url) -> Self {
        Self { method: Method::GET, url, headers: Vec::new(), authorization: None, body: &[] }
    }
}

pub struct Reply {
    pub status: u16,
    /// After redirects.
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        http::header(&self.headers, name)
    }

    /// `login` is the command that gives access.
    pub fn success(self, login: &str) -> Result<Self> {
        // A signed URL's query is a credential.
        let place = format!("{}{}", self.url.origin().ascii_serialization(), self.url.path());
        match self.status {
            200..=299 => Ok(self),
            401 | 403 => Err(Diagnostic::new(
                Code::Authentication,
                format!("{place} refuses access ({})", self.status),
            )
            .help(format!("check the URL, and log in with `{login}`"))),
            status => Err(Diagnostic::new(Code::Unreachable, format!("{place} answers with {status}"))
                .help("check the repository's URL, or try again later")),
        }
    }
}

pub fn send(agent: &ureq::Agent, call: &Call<'_>) -> Result<Reply> {
    let mut url = call.url.clone();
    for _ in 0..MAX_REDIRECTS {
        let reply = with_retries(agent, call, &url)?;
        match reply
            .header("location")
            .and_then(|location| url.join(location).ok())
            .filter(|_| matches!(reply.status, 301..=303 | 307 | 308))
        {
            Some(next) if next.scheme() == "https" || next.scheme() == url.scheme() => url = next,
            Some(_) => break,
            None => return Ok(reply),
        }
    }
    let message =
        format!("{} redirects endlessly, or from HTTPS to HTTP", call.url.origin().ascii_serialization());
    Err(Diagnostic::new(Code::Unreachable, message).help("check the repository's URL"))
}

fn with_retries(agent: &ureq::Agent, call: &Call<'_>, url: &Url) -> Result<Reply> {
    for attempt in 1.. {
        let outcome = once(agent, call, url);
        let is_passing = match &outcome {
            Ok(reply) => matches!(reply.status, 408 | 429 | 500 | 502..=504),
            // A refusal or a wrong protocol will not mend, and one timeout is a long wait already.
            Err(ureq::Error::Io(error)) => error.kind() != std::io::ErrorKind::ConnectionRefused,
            Err(ureq::Error::Timeout(_)) => attempt == 1,
            Err(error) => matches!(error, ureq::Error::Protocol(_) | ureq::Error::BodyStalled),
        };
        if !is_passing || attempt == TRIES {
            return outcome.map_err(|error| {
                http::failure(
                    url,
                    &error,
                    "for a private CA, set SSL_CERT_FILE, or use `helm repo add --ca-file`",
                )
            });
        }
        let asked = outcome
            .ok()
            .and_then(|reply| reply.header("retry-after")?.parse().ok())
            .map(|seconds: u64| Duration::from_secs(seconds.min(60)));
        std::thread::sleep(asked.unwrap_or(Duration::from_millis(250) * attempt * attempt));
    }
    unreachable!("the last try returns")
}

fn once(agent: &ureq::Agent, call: &Call<'_>, url: &Url) -> Result<Reply, ureq::Error> {
    let authorization = call
        .authorization
        .iter()
        .filter(|_| url.origin() == call.url.origin())
        .map(|value| ("authorization", value));
    let headers = call.headers.iter().map(|(name, value)| (*name, value)).chain(authorization);
    let request = headers
        .fold(Request::builder().method(&call.method).uri(url.as_str()), |request, (name, value)| {
            request.header(name, value)
        });
    let (head, mut body) = match call.method {
        Method::GET | Method::HEAD => agent.run(request.body(())?)?,
        _ => agent.run(request.body(call.body)?)?,
    }
    .into_parts();
    Ok(Reply {
        status: head.status.as_u16(),
        url: url.clone(),
        headers: head.headers,
        body: body.with_config().limit(MAX_BYTES).read_to_vec()?,
    })
}
