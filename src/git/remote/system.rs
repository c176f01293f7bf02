//! This transport fetches and pushes with the user's own git, and so with their SSH configuration and
//! credential helpers.

use std::io::{self, Read};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use git2::Oid;

use super::error::{connection_failed, fetch_failed, push_rejected};
use super::{GitTransport, Heads, Purpose, RemoteError};
use crate::git::failed;
use crate::program;
use crate::text::lossy;

/// This is how often a silent git is looked at.
const TICK: Duration = Duration::from_millis(200);
/// These settings override the user's.
const SETTINGS: [&str; 5] = [
    "core.bare=true",
    "http.sslVerify=true",
    "gc.auto=0",
    "maintenance.auto=false",
    "core.hooksPath=/dev/null",
];

type Result<T> = std::result::Result<T, RemoteError>;

/// `System` reaches one repository by running git.
pub struct System {
    pub url: String,
    /// This is the source repository's configuration, which may hold a credential helper or a CI job's token.
    pub config: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    pub timeout: Duration,
}

struct Finished {
    has_succeeded: bool,
    stdout: String,
    stderr: String,
}

pub fn is_installed() -> bool {
    program::run(Command::new("git").arg("--version"), &[]).is_ok_and(|output| output.status.success())
}

impl System {
    fn git(&self, store: &git2::Repository) -> Command {
        let mut git = Command::new("git");
        // A hook's variables would point git at the user's own repository.
        for variable in
            ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_SSL_NO_VERIFY"]
        {
            git.env_remove(variable);
        }
        git.env("LC_ALL", "C").arg("--git-dir").arg(store.path());
        if let Some(config) = &self.config {
            git.arg("-c").arg(format!("include.path={}", config.display()));
        }
        for setting in SETTINGS {
            git.args(["-c", setting]);
        }
        if let Some(file) = &self.ca_file {
            git.env("GIT_SSL_CAINFO", file);
        }
        git
    }

    /// Writes a configuration file that turns every `sslVerify` key on again, and returns its path.
    ///
    /// `http.<url>.sslVerify` beats the plain key, for whichever URL `insteadOf` leads to. The keys go in a
    /// file, and not on the command line, because one may hold a credential.
    fn enforce_tls(&self, store: &git2::Repository) -> Result<PathBuf> {
        let path = store.path().join("verify-tls");
        if !path.exists() {
            let query = ["config", "--null", "--name-only", "--get-regexp", r"^http\.(.*\.)?sslverify$"];
            let keys = self.succeed(self.finish(self.git(store).args(query))?)?;
            let written = git2::Config::open(&path).and_then(|mut config| {
                keys.split_terminator('\0').try_for_each(|key| config.set_bool(key, true))
            });
            written.map_err(failed("configure the temporary repository"))?;
        }
        Ok(path)
    }

    fn run(&self, store: &git2::Repository, options: &[&str], refspec: Option<&str>) -> Result<Finished> {
        let mut git = self.git(store);
        git.arg("-c").arg(format!("include.path={}", self.enforce_tls(store)?.display()));
        self.finish(git.args(options).arg("--").arg(&self.url).args(refspec))
    }

    fn finish(&self, git: &mut Command) -> Result<Finished> {
        self.watch(git).map_err(|error| connection_failed(&self.url, &format!("git: {error}")))
    }

    /// Ends git when it has said nothing for the timeout; with `--progress`, a live transfer keeps talking.
    fn watch(&self, git: &mut Command) -> io::Result<Finished> {
        let mut child = program::start(git.stdin(Stdio::null()))?;
        let (sender, chunks) = mpsc::channel();
        if let (Some(stdout), Some(stderr)) = (child.stdout.take(), child.stderr.take()) {
            forward(stdout, 0, sender.clone());
            forward(stderr, 1, sender);
        }
        let mut said = [Vec::new(), Vec::new()];
        let mut silence = Duration::ZERO;
        loop {
            match chunks.recv_timeout(TICK) {
                Ok((stream, chunk)) => {
                    silence = Duration::ZERO;
                    said[stream].extend(chunk);
                }
                // A shared SSH connection outlives git, and keeps its pipes open.
                Err(RecvTimeoutError::Timeout) if child.try_wait()?.is_some() => break,
                Err(RecvTimeoutError::Timeout) if silence < self.timeout => silence += TICK,
                Err(RecvTimeoutError::Timeout) => {
                    child.kill()?;
                    program::log_exit(git, child.wait()?);
                    return Err(io::ErrorKind::TimedOut.into());
                }
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        let [stdout, stderr] = said.map(|bytes| lossy(&bytes).into_owned());
        let status = child.wait()?;
        program::log_exit(git, status);
        Ok(Finished { has_succeeded: status.success(), stdout, stderr })
    }

    fn succeed(&self, finished: Finished) -> Result<String> {
        if finished.has_succeeded {
            Ok(finished.stdout)
        } else {
            Err(connection_failed(&self.url, &finished.stderr))
        }
    }
}

/// Sends what comes out of `pipe`, marked with the number of its `stream`, from a thread of its own.
fn forward(mut pipe: impl Read + Send + 'static, stream: usize, sender: mpsc::Sender<(usize, Vec<u8>)>) {
    std::thread::spawn(move || {
        let mut buffer = [0; 8192];
        while let Ok(length @ 1..) = pipe.read(&mut buffer) {
            let _ = sender.send((stream, buffer[..length].to_vec()));
        }
    });
}

impl GitTransport for System {
    fn heads(&self, store: &git2::Repository, _: Purpose) -> Result<Heads> {
        let listed = self.succeed(self.run(store, &["ls-remote", "--heads"], None)?)?;
        let heads = listed.lines().filter_map(|line| {
            let (id, name) = line.split_once("\trefs/heads/")?;
            Some((name.to_owned(), id.parse().ok()?))
        });
        Ok(heads.collect())
    }

    fn fetch(&self, store: &git2::Repository, refspec: &str, depth: i32) -> Result<()> {
        let options =
            ["fetch", "--progress", "--no-tags", "--no-recurse-submodules", &format!("--depth={depth}")];
        let finished = self.run(store, &options, Some(refspec))?;
        if finished.has_succeeded { Ok(()) } else { Err(fetch_failed(&self.url, &finished.stderr)) }
    }

    fn push(&self, store: &git2::Repository, refspec: &str, replaces: Option<Oid>) -> Result<()> {
        let lease = replaces
            .zip(refspec.split_once(':'))
            .map(|(seen, (_, branch))| format!("--force-with-lease={branch}:{seen}"));
        let mut options =
            vec!["push", "--progress", "--porcelain", "--no-follow-tags", "--no-recurse-submodules"];
        options.extend(lease.as_deref());
        let finished = self.run(store, &options, Some(refspec))?;
        let rejection = finished.stdout.lines().find(|line| line.starts_with('!'));
        match rejection.and_then(|line| line.rsplit('\t').next()) {
            Some(reason) => Err(push_rejected(&self.url, &format!("{reason}\n{}", finished.stderr))),
            None => self.succeed(finished).map(drop),
        }
    }
}
