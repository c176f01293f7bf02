//! Installs the pre-commit hook.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{Repository, failed};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::RelPath;
use crate::text::quoted_word;

const SIGNATURE: &str = "# Written by `stackgen hook install`.";

pub struct HookChange {
    pub path: PathBuf,
    /// Whether it lies outside the repository, where others may run it too.
    pub is_shared: bool,
    /// `None` if the hook is already as it should be.
    pub script: Option<String>,
}

impl Repository {
    /// One line for each fleet, so that several in one repository share the hook.
    pub fn plan_hook(&self, fleet: &RelPath, strict: bool) -> Result<HookChange> {
        let config = self.inner.config().map_err(failed("read git's configuration"))?;
        let folder = config
            .get_path("core.hooksPath")
            .map_or_else(|_| self.inner.commondir().join("hooks"), |path| self.work_tree.join(path));
        if folder.exists() && !folder.is_dir() {
            return Err(Diagnostic::new(
                Code::Git,
                format!("`core.hooksPath` is {}, which turns hooks off", folder.display()),
            )
            .help("set it to a folder for this repository, as in `git config core.hooksPath .githooks`"));
        }
        let is_shared = !folder.starts_with(self.inner.commondir())
            && (!folder.starts_with(&self.work_tree) || self.relative(&folder).leaves_root());
        let path = folder.join("pre-commit");
        let arguments = format!("-C {} validate --staged", quoted_word(&format!("./{}", fleet.as_str())));
        let flags = if strict { " --strict" } else { "" };
        let line = format!("\"$stackgen\" {arguments}{flags} || exit");
        if path.symlink_metadata().is_err() {
            return Ok(HookChange { is_shared, path, script: Some(format!("{}{line}\n", preamble())) });
        }
        let present = fs::read_to_string(&path).unwrap_or_default();
        if !present.lines().any(|line| line == SIGNATURE) || path.is_symlink() {
            if present.lines().any(|line| !line.trim_start().starts_with('#') && checks_fleet(line, fleet)) {
                return Ok(HookChange { is_shared, path, script: None });
            }
            return Err(Diagnostic::new(Code::ForeignFile, format!("{} is someone else's hook, and stays as it is", path.display()))
                .help(format!("add this line to it, or use the `stackgen-validate` hook of the pre-commit program:\nstackgen {arguments}{flags} || exit")));
        }
        let is_for_this_fleet = |own: &&str| own.starts_with(&format!("\"$stackgen\" {arguments}"));
        let script = match present.lines().find(is_for_this_fleet) {
            Some(own) => present.replacen(own, &line, 1),
            None => format!("{}\n{line}\n", present.trim_end()),
        };
        let is_runnable = fs::metadata(&path).is_ok_and(|metadata| is_executable(&metadata));
        Ok(HookChange { is_shared, script: (script != present || !is_runnable).then_some(script), path })
    }
}

fn checks_fleet(line: &str, fleet: &RelPath) -> bool {
    let words: Vec<&str> = line.split_whitespace().map(|word| word.trim_matches(['\'', '"'])).collect();
    let folder = words
        .windows(2)
        .find(|pair| pair[0] == "-C")
        .map_or_else(RelPath::default, |pair| RelPath::new(pair[1]));
    line.contains("stackgen")
        && words.contains(&"validate")
        && words.contains(&"--staged")
        && folder == *fleet
}

/// Git clients with a window often lack the user's PATH, hence the fallback to this very binary.
fn preamble() -> String {
    let own = std::env::current_exe()
        .map_or_else(|_| "stackgen".to_owned(), |path| path.to_string_lossy().replace('\\', "/"));
    format!("#!/bin/sh\n{SIGNATURE}\nstackgen=$(command -v stackgen) || stackgen={}\n", quoted_word(&own))
}

impl HookChange {
    pub fn apply(&self) -> Result<()> {
        let Some(script) = &self.script else { return Ok(()) };
        write_executable(&self.path, script)
            .map_err(|error| Diagnostic::io("write", self.path.display(), error))
    }
}

fn write_executable(path: &Path, script: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(script.as_bytes())?;
    #[cfg(unix)]
    draft.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}

#[cfg(unix)]
fn is_executable(metadata: &fs::Metadata) -> bool {
    std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &fs::Metadata) -> bool {
    true
}
