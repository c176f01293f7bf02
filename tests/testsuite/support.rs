//! A fleet in a temporary folder, and what stackgen says about it.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use proptest::strategy::Strategy;
use proptest::test_runner::{self, Config, RngAlgorithm, RngSeed, TestCaseResult, TestRunner};
use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;

use crate::in_process;

pub const SETTINGS: &str =
    "apiVersion: stackgen/v1\ngitops: {git: {repositoryUrl: https://git.example.com/fleet.git}}\n";

pub struct Fleet {
    home: TempDir,
    pub root: PathBuf,
}

impl Fleet {
    pub fn empty() -> Self {
        let home = TempDir::new().unwrap();
        let root = home.path().canonicalize().unwrap().join("fleet");
        fs::create_dir(&root).unwrap();
        Self { home, root }
    }

    /// With `SETTINGS` and these files, which may replace them.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let fleet = Self::empty();
        fleet.write("stackgen.yaml", SETTINGS);
        files.iter().for_each(|(path, text)| fleet.write(path, text));
        fleet
    }

    pub fn example() -> Self {
        Self::copy_of("examples/fleet")
    }

    /// Copies a folder of this repository.
    pub fn copy_of(folder: &str) -> Self {
        let fleet = Self::empty();
        for (path, bytes) in files_below(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)) {
            fleet.write(&path, bytes);
        }
        fleet
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    #[track_caller]
    pub fn replace(&self, path: &str, from: &str, to: &str) {
        let text = self.read(path);
        assert!(text.contains(from), "{path} lacks {from:?}:\n{text}");
        self.write(path, text.replace(from, to));
    }

    pub fn remove(&self, path: &str) {
        fs::remove_file(self.root.join(path)).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Every file below `folder`, apart from git's own.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        files_below(&self.root.join(folder))
    }

    /// The binary, in the fleet's folder, with none of the user's configuration.
    pub fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_stackgen"));
        command
            .current_dir(&self.root)
            .env_clear()
            .env("HOME", self.home.path())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            // No test has a public certificate, and OpenSSL takes longer to read the system's than most commands run.
            .env("SSL_CERT_FILE", "/dev/null");
        // Without a PATH, the system's git is found if there is one.
        if std::env::var_os("WITHOUT_GIT").is_some() {
            command.env("PATH", self.home.path());
        }
        command
    }

    /// Splits `arguments` at spaces, and runs them in this process if they only compute on the fleet's files.
    pub fn run(&self, arguments: &str) -> Run {
        let words: Vec<&str> = arguments.split_whitespace().collect();
        if in_process::can_run(&self.root, &words) {
            in_process::run(&self.root, &words)
        } else {
            self.spawn(arguments)
        }
    }

    /// Splits `arguments` at spaces, and starts the binary with them.
    pub fn spawn(&self, arguments: &str) -> Run {
        Run::of(self.command().args(arguments.split_whitespace()))
    }

    /// The values that an addon's own chart gets under Argo CD.
    #[track_caller]
    pub fn values(&self, cluster: &str, addon: &str) -> Value {
        yaml(self.source(cluster, addon)["helm"]["values"].as_str().unwrap_or("{}"))
    }

    /// The first source of an addon's Application.
    #[track_caller]
    pub fn source(&self, cluster: &str, addon: &str) -> Value {
        let spec = &self.element(cluster, addon)["patch"]["spec"];
        spec.get("source").unwrap_or(&spec["sources"][0]).clone()
    }

    #[track_caller]
    pub fn element(&self, cluster: &str, addon: &str) -> Value {
        let elements = self.elements(cluster);
        elements
            .into_iter()
            .find(|element| element["addon"] == addon)
            .unwrap_or_else(|| panic!("{cluster} lacks {addon}"))
    }

    /// The list elements of a cluster's ApplicationSet.
    #[track_caller]
    pub fn elements(&self, cluster: &str) -> Vec<Value> {
        let set = self.run(&format!("render --engine argocd --cluster {cluster}")).ok().documents().remove(0);
        set["spec"]["generators"][0]["list"]["elements"].as_array().unwrap().clone()
    }
}

fn files_below(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries = walkdir::WalkDir::new(folder).into_iter().filter_entry(|entry| entry.file_name() != ".git");
    let files = entries.flatten().filter(|entry| entry.file_type().is_file()).map(|entry| {
        let path = entry.path().strip_prefix(folder).unwrap().to_string_lossy().replace('\\', "/");
        (path, fs::read(entry.path()).unwrap())
    });
    files.collect()
}

#[derive(Debug, PartialEq)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Exit 1, with an error of this code.
    #[track_caller]
    pub fn fails(self, code: &str) -> Self {
        self.exits(1).says(&format!("error[{code}]"))
    }

    /// On stderr.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "stderr lacks {text:?}:\n{}", self.stderr);
        self
    }

    /// On stdout.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "stdout lacks {text:?}:\n{}", self.stdout);
        self
    }

    /// On neither stream.
    #[track_caller]
    pub fn never_shows(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "{text:?} is shown:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }

    #[track_caller]
    pub fn documents(&self) -> Vec<Value> {
        documents(&self.stdout)
    }
}

#[track_caller]
pub fn yaml(text: &str) -> Value {
    serde_yaml::from_str(text).unwrap()
}

#[track_caller]
pub fn documents(text: &str) -> Vec<Value> {
    serde_yaml::Deserializer::from_str(text).map(|document| Value::deserialize(document).unwrap()).collect()
}

/// Fails with a diff if a generated page of the manual is stale. With `UPDATE=1`, it writes the page instead.
///
/// These pages are not insta's snapshots, since it keeps those in files with its own names and headers.
#[track_caller]
pub fn assert_page_is_current(path: &str, current: &str) {
    if std::env::var_os("UPDATE").is_some() {
        return fs::write(path, current).unwrap();
    }
    let stored = fs::read_to_string(path).unwrap();
    let changes = similar::TextDiff::from_lines(stored.as_str(), current).unified_diff().to_string();
    assert!(stored == current, "{path} is stale: run `UPDATE=1 cargo test documented`\n{changes}");
}

/// Returns settings under which proptest tries the same cases on every run, and writes no file.
///
/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` override them.
pub fn seeded(cases: u32) -> Config {
    test_runner::contextualize_config(Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        // The default, ChaCha, is slow in a build that is not optimised.
        rng_algorithm: RngAlgorithm::XorShift,
        failure_persistence: None,
        // A case can take seconds, so shrinking a failure stops after two minutes.
        max_shrink_iters: 2000,
        max_shrink_time: 120_000,
        ..Config::default()
    })
}

/// Calls `check` with seeded values. If it panics, so does this, with the smallest value that still fails.
#[track_caller]
pub fn for_all<T: Debug>(cases: u32, strategy: impl Strategy<Value = T> + 'static, check: impl Fn(T)) {
    let case = |value| -> TestCaseResult {
        check(value);
        Ok(())
    };
    if let Err(failure) = TestRunner::new(seeded(cases)).run(&strategy.boxed(), case) {
        panic!("{failure}");
    }
}

/// Git through libgit2, so that these tests need no `git` program. tests/e2e uses the real one.
impl Fleet {
    /// Creates it on first use.
    pub fn repository(&self) -> git2::Repository {
        git2::Repository::discover(&self.root).unwrap_or_else(|_| {
            let repository = git2::Repository::init(&self.root).unwrap();
            let mut config = repository.config().unwrap();
            config.set_str("user.name", "Test").unwrap();
            config.set_str("user.email", "test@example.com").unwrap();
            repository
        })
    }

    /// `git add --all`.
    pub fn stage(&self) {
        let repository = self.repository();
        let mut index = repository.index().unwrap();
        index.add_all(["*"], git2::IndexAddOption::DEFAULT, None).unwrap();
        index.update_all(["*"], None).unwrap();
        index.write().unwrap();
    }

    pub fn commit(&self) -> git2::Oid {
        self.commit_hours_ago(0)
    }

    /// Commits everything.
    pub fn commit_hours_ago(&self, hours: i64) -> git2::Oid {
        self.stage();
        let repository = self.repository();
        let tree = repository.find_tree(repository.index().unwrap().write_tree().unwrap()).unwrap();
        let now = repository.signature().unwrap().when().seconds();
        let author =
            git2::Signature::new("Test", "test@example.com", &git2::Time::new(now - hours * 3600, 0))
                .unwrap();
        let parent = repository.head().ok().map(|head| head.peel_to_commit().unwrap());
        repository.commit(Some("HEAD"), &author, &author, "Change", &tree, &Vec::from_iter(&parent)).unwrap()
    }
}
