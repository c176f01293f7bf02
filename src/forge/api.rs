//! Calls a git host's REST API: its token, redirects, paging and rate limits.

use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::{Method, Request, Response};
use url::Url;

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::{Host, Hosted};
use crate::git::remote::address::keeps_secrets;
use crate::git::remote::credentials::{Secret, scrub};
use crate::http::{self, header};
use crate::text::{format_duration, shortened};

const MAX_TRIES: usize = 8;
const MAX_PAGES: usize = 200;
/// A longer wait is reported, not sat out.
const MAX_WAIT: Duration = Duration::from_secs(300);

pub struct Api {
    agent: ureq::Agent,
    base: Url,
    host: Host,
    token: Secret,
}

pub struct Answer {
    pub status: u16,
    pub body: Value,
    next: Option<Url>,
    request: String,
}

fn failure(message: String, help: &str) -> Diagnostic {
    Diagnostic::new(Code::HostApi, scrub(&message)).help(help)
}

impl Answer {
    /// Hosts put their reasons in different places, so this takes every text in the body.
    pub fn words(&self) -> String {
        fn texts(value: &Value) -> Vec<&str> {
            match value {
                Value::String(text) => vec![text],
                Value::Array(items) => items.iter().flat_map(texts).collect(),
                Value::Object(fields) => fields
                    .iter()
                    .filter(|(key, _)| !key.ends_with("url"))
                    .flat_map(|(_, value)| texts(value))
                    .collect(),
                _ => Vec::new(),
            }
        }
        shortened(&scrub(&texts(&self.body).join("; ")), 500)
    }

    pub fn read<T: DeserializeOwned>(self) -> Result<T> {
        if !(200..300).contains(&self.status) {
            let help = if self.status == 403 || self.status == 404 {
                "check the names, and that the token has the rights for this"
            } else {
                "see the host's words above"
            };
            return Err(failure(
                format!("{} failed with {}: {}", self.request, self.status, self.words()),
                help,
            ));
        }
        T::deserialize(&self.body).map_err(|_| {
            failure(
                format!("{} gave an answer that is not this API's", self.request),
                "check `url` and `apiUrl`",
            )
        })
    }
}

impl Api {
    pub fn new(hosted: &Hosted, token: Secret, ca: Option<&[u8]>, timeout: Duration) -> Result<Self> {
        let base =
            Url::parse(&format!("{}/", hosted.api_url)).ok().filter(keeps_secrets).ok_or_else(|| {
                Diagnostic::new(
                    Code::Preflight,
                    format!("{} is no HTTPS address to send a token to", hosted.api_url),
                )
                .help("write an https:// `url` or `apiUrl`")
            })?;
        Ok(Self { agent: http::agent(ca, timeout), base, host: hosted.host, token })
    }

    pub fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Answer> {
        let url = self
            .base
            .join(path)
            .map_err(|error| failure(format!("cannot form a URL of {path}: {error}"), "check `apiUrl`"))?;
        self.send(&method, url, body)
    }

    /// Reads page after page until `is_it` holds for an item.
    pub fn find<T: DeserializeOwned>(&self, path: &str, is_it: impl Fn(&T) -> bool) -> Result<Option<T>> {
        let mut answer = self.call(Method::GET, path, None)?;
        // Gitea takes a repository for empty, and so without lists, for a moment after its first push.
        for pause in [1, 2, 4].map(Duration::from_secs) {
            if answer.status == 404 && self.host == Host::Gitea {
                std::thread::sleep(pause);
                answer = self.call(Method::GET, path, None)?;
            }
        }
        for _ in 0..MAX_PAGES {
            let next = answer.next.take();
            match (answer.read::<Vec<Option<T>>>()?.into_iter().flatten().find(&is_it), next) {
                // A host behind a proxy links to its public name. The page is asked for where the first was.
                (None, Some(next)) => {
                    let first = path.split('?').next().unwrap_or(path);
                    answer =
                        self.call(Method::GET, &format!("{first}?{}", next.query().unwrap_or("")), None)?;
                }
                (found, _) => return Ok(found),
            }
        }
        Err(failure(format!("{path} has more than {MAX_PAGES} pages"), "close old pull requests"))
    }

    fn send(&self, method: &Method, mut url: Url, body: Option<&Value>) -> Result<Answer> {
        for attempt in 0..MAX_TRIES {
            if url.origin() != self.base.origin() {
                let message = format!(
                    "the API redirects to {}, which gets no token",
                    url.origin().ascii_serialization()
                );
                return Err(failure(message, "write the host's new address in `url` or `apiUrl`"));
            }
            let mut response = self.request(method, &url, body)?;
            let text = response.body_mut().with_config().limit(64 << 20).read_to_string().unwrap_or_default();
            let answer = Answer {
                status: response.status().as_u16(),
                body: serde_json::from_str(&text).unwrap_or(Value::String(text)),
                next: http::next_page(response.headers(), &url),
                request: format!("{method} {}", url.path()),
            };
            let location =
                header(response.headers(), "location").and_then(|location| url.join(location).ok());
            match (answer.status, location, rate_limit_wait(&response, &answer)) {
                (301 | 302 | 307 | 308, Some(location), _) => url = location,
                (401, ..) => {
                    let message = format!(
                        "{} refuses the token in {}",
                        self.base.origin().ascii_serialization(),
                        self.token.variable
                    );
                    return Err(Diagnostic::new(Code::Authentication, message)
                        .help("check that it is current, and is for this host"));
                }
                (_, _, Some(wait)) if wait > MAX_WAIT => {
                    return Err(failure(
                        format!("the host's rate limit lasts another {}", format_duration(wait)),
                        "run the command again then",
                    ));
                }
                (_, _, Some(wait)) => std::thread::sleep(wait),
                (502..=504, ..) if *method == Method::GET && attempt < 2 => {
                    std::thread::sleep(Duration::from_secs(1))
                }
                _ => return Ok(answer),
            }
        }
        Err(failure(
            format!("{method} {} is still redirected or rate-limited after {MAX_TRIES} tries", url.path()),
            "try again later",
        ))
    }

    fn request(&self, method: &Method, url: &Url, body: Option<&Value>) -> Result<Response<ureq::Body>> {
        let (scheme, accept) = match self.host {
            Host::Github => ("Bearer", "application/vnd.github+json"),
            Host::Gitlab => ("Bearer", "application/json"),
            Host::Gitea => ("token", "application/json"),
        };
        let request = Request::builder().method(method).uri(url.as_str()).header("accept", accept);
        let request = request.header("authorization", format!("{scheme} {}", self.token.expose()));
        let sent = match body {
            Some(body) => request
                .header("content-type", "application/json")
                .body(body.to_string())
                .map(|request| self.agent.run(request)),
            None => request.body(()).map(|request| self.agent.run(request)),
        };
        let sent = sent.map_err(|_| {
            failure(
                format!("{} holds a character that no token has", self.token.variable),
                "set it to the token alone",
            )
        })?;
        sent.map_err(|error| {
            http::failure(
                url,
                &error,
                "for a private CA, name its PEM file in `gitops.caFile` or STACKGEN_GIT_CA_FILE",
            )
        })
    }
}

/// GitHub throttles with 403 as well as 429.
fn rate_limit_wait(response: &Response<ureq::Body>, answer: &Answer) -> Option<Duration> {
    let seconds =
        |name: &str| header(response.headers(), name)?.trim().parse::<u64>().ok().map(Duration::from_secs);
    let until_reset = || {
        let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).ok()?;
        let reset = seconds("x-ratelimit-reset")
            .filter(|_| header(response.headers(), "x-ratelimit-remaining") == Some("0"))?;
        Some(reset.saturating_sub(now).saturating_add(Duration::from_secs(1)))
    };
    let unspecified =
        || (answer.status == 429 || answer.words().contains("rate limit")).then_some(Duration::from_secs(60));
    matches!(answer.status, 403 | 429)
        .then(|| seconds("retry-after").or_else(until_reset).or_else(unspecified))?
}
