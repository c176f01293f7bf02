//! This module says how chart repositories and registries are called: what is retried, and what is followed.

use std::time::Duration;

use super::FetchError;
use crate::diagnostic::{Code, Diagnostic};
use crate::http::{self, Attempt, Call, Policy, Reply, Step};

const TRIES: u32 = 4;
const MAX_REDIRECTS: u32 = 10;
const MAX_WAIT: Duration = Duration::from_secs(60);
const CA_REMEDY: &str = "for a private CA, set SSL_CERT_FILE, or use `helm repo add --ca-file`";

/// Sends a call to a chart repository or a registry, and returns the reply whatever its status.
pub fn send(agent: &ureq::Agent, call: &Call<'_>) -> Result<Reply, FetchError> {
    http::send(agent, call, &RepositoryPolicy)
}

/// Turns a status other than success into an error. `login` is the command that gives access.
pub fn expect_success(reply: Reply, login: &str) -> Result<Reply, FetchError> {
    let place = http::shown(&reply.url);
    match reply.status {
        200..=299 => Ok(reply),
        status @ (401 | 403) => Err(FetchError::Other(
            Diagnostic::new(Code::Authentication, format!("{place} refuses access ({status})"))
                .help(format!("check the URL, and log in with `{login}`")),
        )),
        status => Err(FetchError::Unreachable(
            Diagnostic::new(Code::Unreachable, format!("{place} answers with {status}"))
                .help("check the repository's URL, or try again later"),
        )),
    }
}

/// This policy repeats any request, since uploads are named by their contents and so are safe to repeat.
struct RepositoryPolicy;

impl Policy for RepositoryPolicy {
    type Error = FetchError;
    const MAX_BYTES: u64 = 256 << 20;
    const NEEDS_WHOLE_BODY: bool = true;

    fn next_step(
        &self,
        attempt: &Attempt<'_>,
        outcome: Result<Reply, ureq::Error>,
    ) -> Result<Step, FetchError> {
        let tries = attempt.at_url;
        if tries < TRIES && is_transient(&outcome, tries) {
            let wait = match outcome.ok().and_then(|reply| reply.seconds("retry-after")) {
                Some(asked) => asked.min(MAX_WAIT),
                None => Duration::from_millis(250) * tries * tries,
            };
            return Ok(Step::RetryAfter(wait));
        }
        let reply = outcome.map_err(|error| {
            let problem = http::failure(&attempt.url, &error, CA_REMEDY);
            if http::is_untrusted(&error) {
                FetchError::Other(problem)
            } else {
                FetchError::Unreachable(problem)
            }
        })?;
        let (301..=303 | 307 | 308, Some(next)) = (reply.status, reply.location()) else {
            return Ok(Step::Finish(reply));
        };
        let keeps_tls = next.scheme() == "https" || next.scheme() == attempt.url.scheme();
        if keeps_tls && attempt.redirects + 1 < MAX_REDIRECTS {
            return Ok(Step::Follow(next));
        }
        let origin = attempt.call.url.origin().ascii_serialization();
        Err(FetchError::Unreachable(
            Diagnostic::new(
                Code::Unreachable,
                format!("{origin} redirects endlessly, or from HTTPS to HTTP"),
            )
            .help("check the repository's URL"),
        ))
    }
}

/// Returns whether another try may go better.
fn is_transient(outcome: &Result<Reply, ureq::Error>, tries: u32) -> bool {
    match outcome {
        Ok(reply) => matches!(reply.status, 408 | 429 | 500 | 502..=504),
        // A refusal or a wrong protocol will not mend, and one timeout is a long wait already.
        Err(ureq::Error::Io(error)) => error.kind() != std::io::ErrorKind::ConnectionRefused,
        Err(ureq::Error::Timeout(_)) => tries == 1,
        Err(error) => matches!(error, ureq::Error::Protocol(_) | ureq::Error::BodyStalled),
    }
}
