//! This module holds the one loop that sends a request, follows its redirects and tries it again.

use std::time::Duration;

use ureq::http::{HeaderMap, Method, Request};
use url::Url;

/// A `Call` is a request that can be sent any number of times.
pub struct Call<'a> {
    pub method: Method,
    pub url: Url,
    pub headers: Vec<(&'static str, String)>,
    /// This header goes to the origin of `url` alone. It never follows a redirect to another, such as a CDN.
    pub authorization: Option<String>,
    pub body: &'a [u8],
}

impl Call<'_> {
    pub fn get(url: Url) -> Self {
        Self { method: Method::GET, url, headers: Vec::new(), authorization: None, body: &[] }
    }
}

/// A `Reply` is a server's answer, of any status.
pub struct Reply {
    pub status: u16,
    /// This is the URL that answered, which after a redirect is not the call's.
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Reads a header that holds a number of seconds, such as `Retry-After`.
    pub fn seconds(&self, name: &str) -> Option<Duration> {
        self.header(name)?.trim().parse().ok().map(Duration::from_secs)
    }

    /// Returns the URL in the `Location` header.
    pub fn location(&self) -> Option<Url> {
        self.url.join(self.header("location")?).ok()
    }

    /// Returns the URL that the `Link` header marks as `rel="next"`.
    pub fn next_page(&self) -> Option<Url> {
        let mut links = self.header("link")?.split('<');
        let link = links.find(|link| link.contains("rel=\"next\"") || link.contains("rel=next"))?;
        self.url.join(link.split_once('>')?.0).ok()
    }
}

/// An `Attempt` says which request of a call has just been made.
pub struct Attempt<'a> {
    pub call: &'a Call<'a>,
    pub url: Url,
    /// This counts the call's requests so far, including this one.
    pub in_all: u32,
    /// This counts the requests since the last redirect, including this one.
    pub at_url: u32,
    pub redirects: u32,
}

/// A `Step` is what a policy wants done after a request.
pub enum Step {
    Finish(Reply),
    Follow(Url),
    RetryAfter(Duration),
}

/// A `Policy` decides, for one kind of server, which requests are repeated and which redirects are followed.
pub trait Policy {
    /// This is what the caller gets when the policy gives up.
    type Error;

    /// No more than this many bytes of a body are read.
    const MAX_BYTES: u64;

    /// If this is false, a reply whose body breaks off keeps its status and gets an empty body.
    const NEEDS_WHOLE_BODY: bool;

    /// Chooses the next step. It must finish or give up after a bounded number of attempts.
    fn next_step(
        &self,
        attempt: &Attempt<'_>,
        outcome: Result<Reply, ureq::Error>,
    ) -> Result<Step, Self::Error>;
}

/// Sends `call` until `policy` accepts a reply or gives up.
pub fn send<P: Policy>(agent: &ureq::Agent, call: &Call<'_>, policy: &P) -> Result<Reply, P::Error> {
    let mut attempt = Attempt { call, url: call.url.clone(), in_all: 1, at_url: 1, redirects: 0 };
    loop {
        let outcome = request::<P>(agent, call, &attempt.url);
        log_request(&call.method, &attempt.url, outcome.as_ref().map(|reply| reply.status));
        match policy.next_step(&attempt, outcome)? {
            Step::Finish(reply) => return Ok(reply),
            Step::Follow(url) => {
                attempt.url = url;
                attempt.at_url = 1;
                attempt.redirects += 1;
            }
            Step::RetryAfter(wait) => {
                tracing::debug!("retry {} of {} in {wait:?}", attempt.at_url, super::shown(&attempt.url));
                std::thread::sleep(wait);
                attempt.at_url += 1;
            }
        }
        attempt.in_all += 1;
    }
}

fn request<P: Policy>(agent: &ureq::Agent, call: &Call<'_>, url: &Url) -> Result<Reply, ureq::Error> {
    let mut request = Request::builder().method(&call.method).uri(url.as_str());
    for (name, value) in &call.headers {
        request = request.header(*name, value);
    }
    if let Some(authorization) = &call.authorization
        && url.origin() == call.url.origin()
    {
        request = request.header("authorization", authorization);
    }
    tracing::trace!("send {} {}", call.method, super::shown(url));
    let proxy = proxy_for(url)?;
    let response = match call.method {
        Method::GET | Method::HEAD => {
            agent.run(agent.configure_request(request.body(())?).proxy(proxy).build())?
        }
        _ => agent.run(agent.configure_request(request.body(call.body)?).proxy(proxy).build())?,
    };
    let (head, mut body) = response.into_parts();
    let body = match body.with_config().limit(P::MAX_BYTES).read_to_vec() {
        Err(error) if P::NEEDS_WHOLE_BODY => return Err(error),
        body => body.unwrap_or_default(),
    };
    Ok(Reply { status: head.status.as_u16(), url: url.clone(), headers: head.headers, body })
}

/// Chooses the proxy for each request anew, since a redirect may lead to a host with another rule.
pub(super) fn proxy_for(url: &Url) -> Result<Option<ureq::Proxy>, ureq::Error> {
    let proxy = crate::proxy::for_url(url).map_err(|_| ureq::Error::InvalidProxyUrl)?;
    proxy.map(|proxy| ureq::Proxy::new(proxy.as_str())).transpose()
}

/// Logs a request with its status or its error. Headers and bodies stay out of the log.
pub(super) fn log_request(method: &Method, url: &Url, outcome: Result<u16, &ureq::Error>) {
    match outcome {
        Ok(status) => tracing::debug!("{method} {} -> {status}", super::shown(url)),
        // These errors quote the whole URL, with its query.
        Err(ureq::Error::BadUri(_) | ureq::Error::RequireHttpsOnly(_)) => {
            tracing::debug!("{method} {} -> the URL cannot be used", super::shown(url));
        }
        Err(error) => tracing::debug!("{method} {} -> {error}", super::shown(url)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::{Just, Strategy};

    use super::{HeaderMap, Reply, Url};
    use crate::random::for_all;

    #[test]
    fn the_next_page_is_found_wherever_its_link_stands() {
        let relations =
            Just(vec!["rel=\"first\"", "rel=prev", "rel=\"next\"", "rel=\"last\""]).prop_shuffle();
        for_all(100, (relations, "[a-z=&,;]{0,8}"), |(relations, query)| {
            let links = relations.iter().enumerate().map(|(at, rel)| format!("</{at}?{query}>; {rel}"));
            let mut headers = HeaderMap::new();
            headers.insert("link", Vec::from_iter(links).join(", ").parse().unwrap());
            let url = Url::parse("https://example.com/list").unwrap();
            let at = relations.iter().position(|rel| rel.contains("next")).unwrap();
            let expected = url.join(&format!("/{at}?{query}")).ok();
            assert_eq!(Reply { status: 200, url, headers, body: Vec::new() }.next_page(), expected);
        });
    }
}
