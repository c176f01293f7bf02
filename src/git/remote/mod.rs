//! This module works on a remote repository through a temporary one, so that the user's own is never touched.

pub mod address;
mod builtin;
pub mod credentials;
mod error;
mod history;
mod known_hosts;
mod system;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

pub use address::Address;
use credentials::Credentials;
pub use error::RemoteError;
use git2::Oid;
pub use history::Ancestry;
use tempfile::TempDir;

use super::{Repository, failed};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::{Provider, Transport};

/// What was last published is usually at the tip. More history is fetched when a question needs it.
const FIRST_DEPTH: i32 = 2;

/// `Heads` maps the name of each branch to its tip.
pub type Heads = BTreeMap<String, Oid>;

/// A `Purpose` says which right the server is asked for.
#[derive(Clone, Copy)]
enum Purpose {
    Read,
    Write,
}

/// A `GitTransport` talks to the server, either through libgit2 or through the user's git.
trait GitTransport {
    fn heads(&self, store: &git2::Repository, purpose: Purpose) -> Result<Heads, RemoteError>;
    fn fetch(&self, store: &git2::Repository, refspec: &str, depth: i32) -> Result<(), RemoteError>;
    /// With `replaces` the push is forced, but only while the branch is at that commit.
    fn push(&self, store: &git2::Repository, refspec: &str, replaces: Option<Oid>)
    -> Result<(), RemoteError>;
}

/// `RemoteOptions` name a remote repository, and say how to reach it.
pub struct RemoteOptions<'a> {
    pub provider: &'a Provider,
    /// A relative path starts at this folder.
    pub folder: &'a Path,
    /// The user's git reads the configuration of this checkout.
    pub source: Option<&'a Repository>,
    /// This is a private CA's certificate, in PEM format.
    pub ca: Option<&'a [u8]>,
    pub timeout: Duration,
}

/// A `Remote` is a repository elsewhere, together with what has been fetched from it.
pub struct Remote {
    /// This temporary repository holds what is fetched, and the commits to push.
    pub store: Repository,
    url: String,
    transport: Box<dyn GitTransport>,
    /// The depth of fetches only grows, so that no fetch cuts off what an earlier one brought.
    depth: Cell<i32>,
    _scratch: TempDir,
}

impl Remote {
    /// Makes every check that needs no connection.
    pub fn prepare(
        RemoteOptions { provider, folder, source, ca, timeout }: &RemoteOptions<'_>,
    ) -> Result<Self> {
        let address = Address::parse(&provider.url, folder)?;
        let unwritable = |error| Diagnostic::io("write", "a temporary folder", error);
        let scratch = TempDir::with_prefix("stackgen-").map_err(unwritable)?;
        let mut ca_file = None;
        if let Some(ca) = ca {
            let file = scratch.path().join("ca.pem");
            std::fs::write(&file, ca).map_err(unwritable)?;
            ca_file = Some(file);
        }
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
            url: provider.url.value.clone(),
            transport,
            depth: Cell::new(FIRST_DEPTH),
            _scratch: scratch,
        })
    }

    /// Lists the branches as for a push, so that a credential that may only read is found out early.
    pub fn heads(&self) -> Result<Heads, RemoteError> {
        self.list_branches(Purpose::Write)
    }

    /// Lists the branches with no more than the right to read.
    pub fn heads_to_read(&self) -> Result<Heads> {
        self.list_branches(Purpose::Read).map_err(RemoteError::into_diagnostic)
    }

    fn list_branches(&self, purpose: Purpose) -> Result<Heads, RemoteError> {
        tracing::debug!("list the branches of {}", self.url);
        self.transport.heads(&self.store.inner, purpose)
    }

    fn fetch_refspec(&self, refspec: &str, depth: i32) -> Result<(), RemoteError> {
        tracing::debug!("fetch {refspec} from {} to depth {depth}", self.url);
        let outcome = self.transport.fetch(&self.store.inner, refspec, depth);
        tracing::debug!("the fetch {}", if outcome.is_ok() { "is done" } else { "failed" });
        outcome
    }

    fn push_refspec(&self, refspec: &str, replaces: Option<Oid>) -> Result<()> {
        let outcome = self.transport.push(&self.store.inner, refspec, replaces);
        tracing::debug!("the push {}", if outcome.is_ok() { "is done" } else { "failed" });
        outcome.map_err(RemoteError::into_diagnostic)
    }

    /// Fetches a branch, and returns its tip.
    pub fn fetch(&self, branch: &str) -> Result<Oid> {
        let own = format!("refs/fetched/{branch}");
        self.fetch_refspec(&format!("+refs/heads/{branch}:{own}"), self.depth.get())
            .map_err(RemoteError::into_diagnostic)?;
        self.store.inner.refname_to_id(&own).map_err(|_| {
            Diagnostic::new(Code::Unreachable, format!("the branch {branch} was deleted meanwhile"))
                .help("run the command again")
        })
    }

    /// Fetches a tag, a branch or a full commit id, without its history.
    pub fn fetch_reference(&self, reference: &str) -> Result<Oid, RemoteError> {
        let own = "refs/fetched/reference";
        self.fetch_refspec(&format!("+{reference}:{own}"), 1)?;
        let commit = self.store.inner.find_reference(own).and_then(|fetched| fetched.peel_to_commit());
        Ok(commit.map_err(failed("read what was fetched"))?.id())
    }

    /// Moves a branch to `commit`. On the branch of a pull request, `replaces` is the one tip that may be discarded.
    pub fn push(&self, commit: Oid, branch: &str, replaces: Option<Oid>) -> Result<()> {
        tracing::debug!("push {commit} to the branch {branch} of {}", self.url);
        self.store.inner.reference("refs/outgoing", commit, true, "").map_err(failed("prepare the push"))?;
        self.push_refspec(&format!("refs/outgoing:refs/heads/{branch}"), replaces)
    }

    /// Deletes a branch, but only while it is at `tip`.
    pub fn delete(&self, branch: &str, tip: Oid) -> Result<()> {
        tracing::debug!("push the deletion of the branch {branch} to {}", self.url);
        self.push_refspec(&format!(":refs/heads/{branch}"), Some(tip))
    }
}
