//! This module looks at each part of a path in turn, which shows links and absent folders in one pass.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::fleet::RelPath;

/// A `Probe` is what the disk holds on the way from a root to a path.
pub enum Probe {
    /// The path is there, and no part of it is a link.
    Found(Metadata),
    /// This is the outermost folder above the path that is not there. No link leads to it.
    InAbsentFolder(RelPath),
    /// Some part of the path is a symbolic link.
    Link,
    /// Only the last part is absent, a part cannot be looked at, or the path is not below the root.
    Other,
}

impl Probe {
    pub fn of(root: &Path, path: &RelPath) -> Self {
        if path.leaves_root() {
            return Self::Other;
        }
        let mut absolute = PathBuf::with_capacity(root.as_os_str().len() + path.as_str().len() + 1);
        absolute.push(root);
        let mut parts = path.parts().peekable();
        while let Some(part) = parts.next() {
            absolute.push(part);
            let is_last = parts.peek().is_none();
            match fs::symlink_metadata(&absolute) {
                Ok(metadata) if metadata.is_symlink() => return Self::Link,
                Ok(metadata) if is_last => return Self::Found(metadata),
                Ok(metadata) if metadata.is_dir() => {}
                Err(error) if error.kind() == ErrorKind::NotFound && !is_last => {
                    return Self::InAbsentFolder(RelPath::between(root, &absolute));
                }
                _ => break,
            }
        }
        Self::Other
    }
}
