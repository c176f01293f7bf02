//! This module handles paths as the fleet writes them: relative, with forward slashes on every system.

use std::fmt;
use std::path::Path;

use serde::Serialize;

/// A `RelPath` is a normalised relative path. The empty path is the root, and `..` can only lead.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct RelPath(String);

impl RelPath {
    pub fn new(path: &str) -> Self {
        Self::default().join(path)
    }

    /// Takes a path that a user wrote, unless it is absolute or would differ between systems.
    pub fn portable(path: &str) -> Option<Self> {
        let is_odd =
            path.starts_with(['/', '~']) || path.contains(|c: char| "\\:".contains(c) || c.is_control());
        (!is_odd).then(|| Self::new(path))
    }

    /// Returns `path` as seen from a folder that holds it.
    pub fn between(folder: &Path, path: &Path) -> Self {
        // In the usual case, neither path has to be taken apart.
        let inner = folder
            .to_str()
            .zip(path.to_str())
            .and_then(|(folder, path)| path.strip_prefix(folder)?.strip_prefix('/'));
        if cfg!(unix)
            && let Some(inner) = inner
        {
            return Self::new(inner);
        }
        let parts = path.strip_prefix(folder).unwrap_or(path).iter();
        parts.fold(Self::default(), |joined, part| joined.join(part.to_string_lossy()))
    }

    pub fn join(&self, path: impl AsRef<str>) -> Self {
        let mut joined = String::with_capacity(self.0.len() + path.as_ref().len() + 1);
        joined.push_str(&self.0);
        for part in path.as_ref().split('/').filter(|part| !matches!(*part, "" | ".")) {
            if part == ".." && !joined.is_empty() && joined.rsplit('/').next() != Some("..") {
                joined.truncate(joined.rfind('/').unwrap_or(0));
            } else {
                joined.push_str(if joined.is_empty() { "" } else { "/" });
                joined.push_str(part);
            }
        }
        Self(joined)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn parent(&self) -> Self {
        self.join("..")
    }

    pub fn name(&self) -> &str {
        let start = self.0.bytes().rposition(|byte| byte == b'/').map_or(0, |slash| slash + 1);
        &self.0[start..]
    }

    pub fn parts(&self) -> impl Iterator<Item = &str> {
        self.0.split('/').filter(|part| !part.is_empty())
    }

    pub fn leaves_root(&self) -> bool {
        self.parts().next() == Some("..")
    }

    /// Returns whether a part names git's own folder, in any spelling that some file system takes for it.
    pub fn enters_git(&self) -> bool {
        self.parts().any(|part| part.trim_end_matches(['.', ' ']).eq_ignore_ascii_case(".git"))
    }

    /// Returns what follows `folder`, if this path is in it or is it.
    pub fn below(&self, folder: &RelPath) -> Option<&str> {
        if folder.is_root() {
            return (!self.leaves_root()).then_some(&self.0);
        }
        let rest = self.0.strip_prefix(&folder.0)?;
        rest.strip_prefix('/').or(rest.is_empty().then_some(rest))
    }
}

impl AsRef<str> for RelPath {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_root() { "." } else { &self.0 })
    }
}

#[cfg(test)]
mod tests {
    use super::RelPath;
    use crate::random::{for_all, joined};

    #[test]
    fn a_path_is_normal_however_it_was_joined() {
        let text = || joined("a|é|.|..|/|/|../", 6);
        for_all(500, (text(), text()), |(one, other)| {
            let path = RelPath::new(&one).join(&other);
            assert_eq!(path, RelPath::new(&format!("{one}/{other}")));
            assert_eq!(path, RelPath::new(&one).join(RelPath::new(&other).as_str()));
            assert!(path.parts().skip_while(|part| *part == "..").all(|part| !matches!(part, "." | "..")));
        });
    }
}
