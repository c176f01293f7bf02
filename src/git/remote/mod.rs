//! A remote repository, worked on through a temporary one, so that the user's own is never touched.

pub mod address;
mod builtin;
pub mod credentials;
mod history;
mod known_hosts;
mod system;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use address::Address;
use credentials::{Credentials, scrub};
use git2::Oid;
pub use history::Ancestry;
use tempfile::TempDir;

use super::{Repository, failed};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::{Provider, Transport};

/// What was last published is usually at the tip. More history is fetched when a question needs it.
const FIRST_DEPTH: i32 = 2;

pub type Heads = BTreeMap<String, Oid>;

#[derive(Clone, Copy)]
enum Purpose {
    Read,
    Write,
}

trait GitTransport {
    fn heads(&self, store: &git2::Repository, purpose: Purpose) -> Result<Heads>;
    fn fetch(&self, store: &git2::Repository, refspec: &str, depth: i32) -> Result<()>;
    /// With `replaces` the push is forced, but only while the branch is at that commit.
    fn push(&self, store: &git2::Repository, refspec: &str, replaces: Option<Oid>) -> Result<()>;
}

pub struct Connection<'a> {
    pub provider: &'a Provider,
    /// Where a relative path starts.
    pub folder: &'a Path,
    pub source: Option<&'a Repository>,
    /// In PEM format.
    pub ca: Option<&'a [u8]>,
    pub timeout: Duration,
}

pub struct Remote {
    /// Holds what is fetched, and the commits to push.
    pub store: Repository,
    transport: Box<dyn GitTransport>,
    /// It only grows, so that no fetch cuts off what an earlier one brought.
    depth: Cell<i32>,
    _scratch: TempDir,
}

impl Remote {
    /// Makes every check that needs no connection.
    pub fn prepare(Connection { provider, folder, source, ca, timeout }: &Connection<'_>) -> Result<Self> {
        let address = Address::parse(&provider.url, folder)?;
        let unwritable = |error| Diagnostic::io("write", "a temporary folder", error);
        let scratch = TempDir::with_prefix("stackgen-").map_err(unwritable)?;
        let ca_file: Option<PathBuf> = ca.map(|_| scratch.path().join("ca.pem"));
        ca_file.iter().zip(ca).try_for_each(|(file, ca)| std::fs::write(file, ca)).map_err(unwritable)?;
        let inner = git2::Repository::init_bare(scratch.path().join("store"))
            .map_err(failed("make a temporary repository"))?;
        // On a path, libgit2 would skip the server's hooks, and not notice a race.
        let transport: Box<dyn GitTransport> = if provider.transport == Transport::System
            || matches!(address, Address::Other(_)) && system::is_installed()
        {
            let url = if let Address::Other(url) = address { url } else { provider.url.value.clone() };
            Box::new(system::System {
                url,
                config: source.map(|source| source.inner.commondir().join("config")),
                ca_file,
                timeout: *timeout,
            })
        } else {
            let credentials = Credentials::gather(provider, &address)?;
            Box::new(builtin::Builtin::new(
                &provider.url,
                address,
                credentials,
                scratch.path(),
                ca_file.as_deref(),
                *timeout,
            )?)
        };
        Ok(Self {
            store: Repository { inner, work_tree: scratch.path().to_owned() },
            transport,
            depth: Cell::new(FIRST_DEPTH),
            _scratch: scratch,
        })
    }

    /// Asks as for a push, so that a credential that may only read is found out early.
    pub fn heads(&self) -> Result<Heads> {
        self.transport.heads(&self.store.inner, Purpose::Write)
    }

    pub fn heads_to_read(&self) -> Result<Heads> {
        self.transport.heads(&self.store.inner, Purpose::Read)
    }

    /// Returns the branch's tip.
    pub fn fetch(&self, branch: &str) -> Result<Oid> {
        let own = format!("refs/fetched/{branch}");
        self.transport.fetch(&self.store.inner, &format!("+refs/heads/{branch}:{own}"), self.depth.get())?;
        self.store.inner.refname_to_id(&own).map_err(|_| {
            Diagnostic::new(Code::Unreachable, format!("the branch {branch} was deleted meanwhile"))
                .help("run the command again")
        })
    }

    /// A tag, a branch or a full commit id, without its history.
    pub fn fetch_reference(&self, reference: &str) -> Result<Oid> {
        self.transport.fetch(&self.store.inner, &format!("+{reference}:refs/fetched/reference"), 1).map_err(
            |problem| {
                let is_missing = ["remote ref", "not our ref", "refspec"]
                    .iter()
                    .any(|words| problem.message.contains(words));
                let missing = || {
                    Diagnostic::new(Code::ChartNotFound, format!("the repository has no `{reference}`"))
                        .help("write one of its tags or branches, or a full commit id")
                };
                if is_missing { missing() } else { problem }
            },
        )?;
        let commit = self
            .store
            .inner
            .find_reference("refs/fetched/reference")
            .and_then(|fetched| fetched.peel_to_commit());
        commit.map(|commit| commit.id()).map_err(failed("read what was fetched"))
    }

    /// `replaces` is for the branches of pull requests: the one commit that the push may discard.
    pub fn push(&self, commit: Oid, branch: &str, replaces: Option<Oid>) -> Result<()> {
        self.store.inner.reference("refs/outgoing", commit, true, "").map_err(failed("prepare the push"))?;
        self.transport.push(&self.store.inner, &format!("refs/outgoing:refs/heads/{branch}"), replaces)
    }

    /// Only while the branch is at `tip`.
    pub fn delete(&self, branch: &str, tip: Oid) -> Result<()> {
        self.transport.push(&self.store.inner, &format!(":refs/heads/{branch}"), Some(tip))
    }
}

/// A server's or git's words, without progress meters and secrets.
fn words(said: &str) -> String {
    let is_progress = |line: &str| {
        line.contains("% (")
            || ["Enumerating", "Total ", "Delta compression"].iter().any(|start| line.contains(start))
    };
    let lines = said
        .split(['\r', '\n'])
        .map(|line| line.trim_start_matches("remote:").trim())
        .filter(|line| !line.is_empty() && !is_progress(line));
    scrub(&lines.take(30).collect::<Vec<_>>().join("\n"))
}

fn unreachable(url: &str, said: &str) -> Diagnostic {
    let words = words(said);
    let help = match words.to_lowercase() {
        text if text.contains("timed out") || text.contains("timeout") => {
            "the server stalled: try again, or raise --timeout"
        }
        text if text.contains("403") => "the credential may not write to this repository",
        text if text.contains("redirect") => "write the repository's new URL in `gitops`",
        _ => {
            "check the URL and the network, that the repository exists, and that the credential may write to it"
        }
    };
    Diagnostic::new(Code::Unreachable, format!("{url} does not answer as it should: {words}")).help(help)
}

fn rejected(url: &str, said: &str) -> Diagnostic {
    Diagnostic::new(Code::PushRejected, format!("{url} rejects the push: {}", words(said)))
        .help("meet the server's rule; for a protected branch, use --pr")
}
