//! This module turns what git and its servers say into typed failures, on which callers branch.

use super::credentials::{Login, scrub};
use crate::diagnostic::{Code, Diagnostic};
use crate::git::command::without_logins;

const MAX_LINES: usize = 30;

/// A `RemoteError` says why a remote repository could not be read or written.
#[derive(Debug)]
pub enum RemoteError {
    /// The server does not answer, or not as that of a repository does.
    Unreachable(Diagnostic),
    /// The credential is missing, or is not accepted.
    Unauthorized(Diagnostic),
    /// The repository lacks the tag, branch or commit that was asked for.
    NoSuchReference(Diagnostic),
    Other(Diagnostic),
}

impl From<Diagnostic> for RemoteError {
    fn from(problem: Diagnostic) -> Self {
        Self::Other(problem)
    }
}

impl RemoteError {
    pub fn into_diagnostic(self) -> Diagnostic {
        match self {
            Self::Unreachable(problem)
            | Self::Unauthorized(problem)
            | Self::NoSuchReference(problem)
            | Self::Other(problem) => problem,
        }
    }
}

/// Explains a connection that failed, from what git or the server `said`.
pub fn connection_failed(url: &str, said: &str) -> RemoteError {
    RemoteError::Unreachable(no_proper_answer(url, said))
}

/// Explains why the user's git got no connection. `login` is the one that it was given, if any.
pub fn git_failed(url: &str, said: &str, login: Option<&Login>) -> RemoteError {
    let lowercase = said.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lowercase.contains(phrase));
    if says(&["certificate verification failed", "ssl certificate"]) {
        let message = format!("the TLS certificate of {url} is not trusted: {}", tidied(said));
        let help = "for a private CA, name its PEM file in `gitops.caFile`, STACKGEN_GIT_CA_FILE or git's `http.sslCAInfo`";
        return Diagnostic::new(Code::Certificate, message).help(help).into();
    }
    if !says(&[
        "could not read username",
        "could not read password",
        "authentication failed",
        "permission denied (",
    ]) {
        return connection_failed(url, said);
    }
    let (message, help) = match login {
        Some(Login { user, secret, .. }) => (
            format!("{url} refuses {} for the user {user}", secret.variable),
            "check that it is current and may write to the repository",
        ),
        None => (
            format!("{url} asks for credentials, and git has none that it accepts: {}", tidied(said)),
            "let `git push` work for this URL; or set STACKGEN_GIT_TOKEN for HTTPS, or STACKGEN_GIT_PRIVATE_KEY for SSH",
        ),
    };
    RemoteError::Unauthorized(Diagnostic::new(Code::Authentication, message).help(help))
}

/// Explains a failed `git fetch`, which may only have asked for something that is not there.
pub fn fetch_failed(url: &str, said: &str) -> RemoteError {
    let phrases = ["remote ref", "not our ref", "invalid refspec"];
    if phrases.iter().any(|phrase| said.to_lowercase().contains(phrase)) {
        return RemoteError::NoSuchReference(no_proper_answer(url, said));
    }
    connection_failed(url, said)
}

/// Explains a push that the server has heard and turned down.
pub fn push_rejected(url: &str, said: &str) -> RemoteError {
    RemoteError::Other(
        Diagnostic::new(Code::PushRejected, format!("{url} rejects the push: {}", tidied(said)))
            .help("meet the server's rule; for a protected branch, use --pr"),
    )
}

fn no_proper_answer(url: &str, said: &str) -> Diagnostic {
    let words = tidied(said);
    let lowercase = without_particulars(&words).to_lowercase();
    let help = if lowercase.contains("timed out") || lowercase.contains("timeout") {
        "the server stalled: try again, or raise --timeout"
    } else if lowercase.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word == "403") {
        "the credential may not write to this repository, or may not even read it"
    } else if lowercase.contains("redirect") || lowercase.contains("returned error: 30") {
        "the server redirects: write the repository's new URL in `gitops`"
    } else {
        "check the URL and the network, that the repository exists, and that the credential has access to it"
    };
    Diagnostic::new(Code::Unreachable, format!("{url} does not answer as it should: {words}")).help(help)
}

/// Leaves out the URLs, hosts, ports and times that git quotes, since those may look like the cause of a failure.
fn without_particulars(said: &str) -> String {
    let words = Vec::from_iter(said.split_whitespace());
    let is_particular = |at: usize| {
        words[at].trim_end_matches('.').contains(['.', '/'])
            || at > 0 && ["host", "host:", "hostname", "port"].contains(&words[at - 1])
            || words.get(at + 1).is_some_and(|next| ["port", "ms:"].contains(next))
    };
    Vec::from_iter((0..words.len()).filter(|at| !is_particular(*at)).map(|at| words[at])).join(" ")
}

/// Returns a server's or git's words without progress meters and secrets.
fn tidied(said: &str) -> String {
    let is_progress = |line: &str| {
        ["% (", "Enumerating", "Total ", "Delta compression"].iter().any(|mark| line.contains(mark))
    };
    let lines = said
        .split(['\r', '\n'])
        .map(|line| line.trim_start_matches("remote:").trim())
        .filter(|line| !line.is_empty() && !is_progress(line));
    scrub(&without_logins(&lines.take(MAX_LINES).collect::<Vec<_>>().join("\n")))
}

#[cfg(test)]
mod tests {
    use super::no_proper_answer;

    #[test]
    fn the_advice_follows_the_status_and_not_the_url() {
        let url = "http://127.0.0.1:44035/timeout-redirect.git";
        for (status, advice) in [(307, "redirects"), (403, "may not write"), (500, "check the URL")] {
            let said =
                format!("fatal: unable to access '{url}/': The requested URL returned error: {status}");
            let help = no_proper_answer(url, &said).help.clone().unwrap();
            assert!(help.contains(advice), "{status}: {help}");
        }
    }

    #[test]
    fn a_host_or_a_port_is_not_taken_for_the_cause() {
        for (said, advice) in [
            ("Failed to connect to localhost port 44035 after 403 ms: Connection refused", "check the URL"),
            ("ssh: connect to host timeout.example.com port 403: Connection refused", "check the URL"),
            ("Could not resolve host: redirect.example.com", "check the URL"),
            ("ssh: Could not resolve hostname git-redirector: Name or service not known", "check the URL"),
            ("ssh: connect to host git.example.com port 22: Connection timed out.", "stalled"),
            ("unexpected http status code: 403.", "may not write"),
        ] {
            let help = no_proper_answer("URL", said).help.clone().unwrap();
            assert!(help.contains(advice), "{said}: {help}");
        }
    }
}
