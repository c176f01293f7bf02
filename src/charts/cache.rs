//! This module keeps downloaded archives on the machine, each under its digest.

use std::io::{self, Write};
use std::path::PathBuf;

use super::{digest_of, logins};

fn folder() -> PathBuf {
    logins::cache_folder().join("charts")
}

fn file_of(digest: &str) -> PathBuf {
    folder().join(digest.replace(|c: char| !c.is_ascii_alphanumeric(), "-") + ".tgz")
}

/// Returns the archive that has this digest, if the cache holds it undamaged.
pub fn read(digest: &str) -> Option<Vec<u8>> {
    let file = file_of(digest);
    let bytes = std::fs::read(&file).ok()?;
    tracing::debug!("read {}", file.display());
    (digest_of(&bytes) == digest).then_some(bytes)
}

/// Stores an archive in one step, so that a parallel run never reads half of it.
pub fn write(digest: &str, bytes: &[u8]) -> io::Result<()> {
    std::fs::create_dir_all(folder())?;
    let mut draft = tempfile::NamedTempFile::new_in(folder())?;
    draft.write_all(bytes)?;
    draft.persist(file_of(digest))?;
    Ok(())
}
