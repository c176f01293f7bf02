//! Where a fleet's files come from: the work tree, git's index or a commit.

use super::RelPath;
use crate::diagnostic::{Code, Diagnostic, Result};

pub const SETTINGS_FILES: [&str; 2] = ["stackgen.yaml", "stackgen.yml"];
/// The last part of every cluster's output directory.
pub const OUTPUT_FOLDER: &str = "stackgen";
/// Has no extension, because both engines would try to apply a `.yaml` or `.json` file.
pub const MARKER_FILE: &str = ".stackgen-output";

/// No file is read beyond this, whatever its kind.
pub const MAX_READ_BYTES: u64 = 64 << 20;

/// Paths are relative to the fleet's root. Symbolic links are followed within the repository.
pub trait Files: Sync {
    /// The fleet's root, as a folder of its repository.
    fn prefix(&self) -> &RelPath;

    /// `None` if there is no such file.
    fn read(&self, path: &RelPath) -> Result<Option<Vec<u8>>>;

    fn is_file(&self, path: &RelPath) -> bool;

    /// The files below `folder`, sorted, leaving out each subfolder that `enter` refuses.
    fn walk(&self, folder: &RelPath, enter: &mut dyn FnMut(&RelPath) -> bool) -> Result<Vec<RelPath>>;

    /// Every generated directory of this fleet's folder, sorted, without those of fleets inside it.
    fn outputs(&self) -> Vec<RelPath>;

    /// A quick way to tell that a file holds just these bytes. If it says no, only reading tells.
    fn surely_holds(&self, _path: &RelPath, _bytes: &[u8]) -> bool {
        false
    }

    fn settings_file(&self) -> Option<&'static str> {
        SETTINGS_FILES.into_iter().find(|name| self.is_file(&RelPath::new(name)))
    }

    fn has_fleet(&self) -> bool {
        self.settings_file().is_some()
    }

    /// Reads a file whose contents are used as they are.
    fn read_contents(&self, path: &RelPath) -> Result<Option<Vec<u8>>> {
        self.read(path)?.map(|bytes| reject_lfs_pointer(path, bytes)).transpose()
    }

    /// The files of the chart in `folder` that Helm would load, sorted.
    fn chart_files(&self, folder: &RelPath) -> Result<Vec<RelPath>> {
        super::local_chart::list(self, folder)
    }

    fn is_output(&self, folder: &RelPath) -> bool {
        folder.name() == OUTPUT_FOLDER && self.is_file(&folder.join(MARKER_FILE))
    }
}

pub fn leaves_repository(path: &RelPath) -> Diagnostic {
    Diagnostic::new(Code::PathEscape, format!("{path} leads out of the repository"))
        .in_file(path)
        .help("move the file into the repository: output must not depend on one machine")
}

/// Git holds only a pointer for a file in LFS, and so does a checkout that was made without it.
fn reject_lfs_pointer(path: &RelPath, bytes: Vec<u8>) -> Result<Vec<u8>> {
    if bytes.len() >= 1024 || !bytes.starts_with(b"version https://git-lfs.github.com/spec/") {
        return Ok(bytes);
    }
    Err(Diagnostic::new(Code::MissingFile, format!("{path} is a Git LFS pointer, not the file itself"))
        .in_file(path)
        .help("keep the file in git itself: run `git lfs pull`, `git lfs untrack` and `git add --renormalize .`, and commit"))
}

pub fn too_large(path: &RelPath) -> Diagnostic {
    Diagnostic::new(Code::Limit, format!("{path} is larger than {} MiB", MAX_READ_BYTES >> 20))
        .in_file(path)
        .help("split it, or move it out of the fleet's folders if stackgen should not read it")
}
