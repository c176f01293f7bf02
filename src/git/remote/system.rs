//! Fetches and pushes with the user's own git, and so with their SSH configuration and credential helpers.

use std::io::{self, Read};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use git2::Oid;

use super::{GitTransport, Heads, Purpose, rejected, unreachable};
use crate::diagnostic::Result;
use crate::git::failed;
use crate::text::lossy;

pub struct System {
    pub url: String,
    /// The source repository's, which may hold a credential helper or a CI job's token.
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
    Command::new("git").arg("--version").output().is_ok_and(|output| output.status.success())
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
        git.args(
            self.config
                .iter()
                .flat_map(|config| ["-c".to_owned(), format!("include.path={}", config.display())]),
        );
        git.args(
            [
                "core.bare=true",
                "http.sslVerify=true",
                "gc.auto=0",
                "maintenance.auto=false",
                "core.hooksPath=/dev/null",
            ]
            .iter()
            .flat_map(|setting| ["-c", setting]),
        );
        git.envs(self.ca_file.iter().map(|file| ("GIT_SSL_CAINFO", file)));
        git
    }

    /// `http.<url>.sslVerify` beats the plain key, for whichever URL `insteadOf` leads to. So this
    /// writes a file that sets every such key again. A file, since a key may hold a credential.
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
        self.watch(git).map_err(|error| unreachable(&self.url, &format!("git: {error}")))
    }

    /// Ends git when it has said nothing for the timeout; with `--progress`, a live transfer keeps talking.
    fn watch(&self, git: &mut Command) -> io::Result<Finished> {
        let mut child = git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (sender, chunks) = mpsc::channel();
        let pipes: [Option<Box<dyn Read + Send>>; 2] = [
            child.stdout.take().map(|pipe| Box::new(pipe) as _),
            child.stderr.take().map(|pipe| Box::new(pipe) as _),
        ];
        for (stream, mut pipe) in pipes.into_iter().flatten().enumerate() {
            let sender = sender.clone();
            std::thread::spawn(move || {
                let mut buffer = [0; 8192];
                while let Ok(length @ 1..) = pipe.read(&mut buffer) {
                    let _ = sender.send((stream, buffer[..length].to_vec()));
                }
            });
        }
        drop(sender);
        let (mut said, mut silence) = ([Vec::new(), Vec::new()], Duration::ZERO);
        const TICK: Duration = Duration::from_millis(200);
        loop {
            match chunks.recv_timeout(TICK) {
                Ok((stream, chunk)) => (silence, ()) = (Duration::ZERO, said[stream].extend(chunk)),
                // A shared SSH connection outlives git, and keeps its pipes open.
                Err(RecvTimeoutError::Timeout) if child.try_wait()?.is_some() => break,
                Err(RecvTimeoutError::Timeout) if silence < self.timeout => silence += TICK,
                Err(RecvTimeoutError::Timeout) => {
                    child.kill().and_then(|()| child.wait())?;
                    return Err(io::ErrorKind::TimedOut.into());
                }
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        let [stdout, stderr] = said.map(|bytes| lossy(&bytes).into_owned());
        Ok(Finished { has_succeeded: child.wait()?.success(), stdout, stderr })
    }

    fn succeed(&self, finished: Finished) -> Result<String> {
        if finished.has_succeeded {
            Ok(finished.stdout)
        } else {
            Err(unreachable(&self.url, &finished.stderr))
        }
    }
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
        self.succeed(self.run(store, &options, Some(refspec))?).map(drop)
    }

    fn push(&self, store: &git2::Repository, refspec: &str, replaces: Option<Oid>) -> Result<()> {
        let lease = replaces
            .zip(refspec.split_once(':'))
            .map(|(seen, (_, branch))| format!("--force-with-lease={branch}:{seen}"));
        let mut options =
            vec!["push", "--progress", "--porcelain", "--no-follow-tags", "--no-recurse-submodules"];
        options.extend(lease.as_deref());
        let finished = self.run(store, &options, Some(refspec))?;
        match finished
            .stdout
            .lines()
            .find(|line| line.starts_with('!'))
            .and_then(|line| line.rsplit('\t').next())
        {
            Some(reason) => Err(rejected(&self.url, &format!("{reason}\n{}", finished.stderr))),
            None => self.succeed(finished).map(drop),
        }
    }
}
