//! This module reads a fleet from disk, and never from outside its repository.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use walkdir::WalkDir;

use super::checkout::{Checkout, skipped};
use super::probe::Probe;
use super::seen::Seen;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::files::{self, MARKER_FILE, MAX_READ_BYTES, SETTINGS_FILES};
use crate::fleet::walk::{self, Listed, Listing};
use crate::fleet::{Files, RelPath, is_root_of_layers};

/// A `WorkTree` is a fleet's folder on disk.
pub struct WorkTree {
    root: PathBuf,
    /// This is the git work tree that holds the fleet, or the fleet itself outside one.
    repository: PathBuf,
    prefix: RelPath,
    checkout: Checkout,
    /// Git hides nothing at or below these paths, so whatever is absent there really is.
    unhidden: Mutex<HashSet<RelPath>>,
    pub(super) seen: Seen,
}

impl WorkTree {
    /// Finds the fleet that `start` is in.
    pub fn find(start: &Path) -> Result<Self> {
        let start = dunce::canonicalize(start).map_err(|error| {
            if !is_absent(&error) {
                return Diagnostic::io("open", start.display(), error);
            }
            Diagnostic::new(Code::NoFleet, format!("there is no folder {}", start.display()))
                .help("name a fleet's folder with `-C DIR`, or make one with `stackgen init DIR`")
        })?;
        start.ancestors().find(|folder| is_fleet(folder)).map(Self::at).ok_or_else(|| no_fleet(&start))
    }

    /// Returns the nearest fleet above this folder.
    pub fn outer(&self) -> Option<Self> {
        self.root.ancestors().skip(1).find(|folder| is_fleet(folder)).map(Self::at)
    }

    /// `root` is canonical.
    fn at(root: &Path) -> Self {
        let repository = root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(root);
        Self {
            root: root.to_owned(),
            repository: repository.to_owned(),
            prefix: RelPath::between(repository, root),
            checkout: Checkout::default(),
            unhidden: Mutex::default(),
            seen: Seen::default(),
        }
    }

    /// Opens a folder that need not exist yet. A dry run does not create it.
    pub fn create(folder: &Path, dry_run: bool) -> Result<Self> {
        let root = if dry_run {
            as_if_canonical(folder)
        } else {
            fs::create_dir_all(folder).and_then(|()| dunce::canonicalize(folder))
        };
        root.map(|root| Self::at(&root)).map_err(|error| Diagnostic::io("create", folder.display(), error))
    }

    /// Returns the root of the git work tree that holds the fleet, or the fleet's own outside one.
    pub fn repository(&self) -> &Path {
        &self.repository
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn absolute(&self, path: &RelPath) -> PathBuf {
        let mut absolute = PathBuf::with_capacity(self.root.as_os_str().len() + path.as_str().len() + 1);
        absolute.push(&self.root);
        absolute.extend(path.parts());
        absolute
    }

    pub(super) fn probe(&self, path: &RelPath) -> Probe {
        Probe::of(&self.root, path)
    }

    /// Returns where `path` is on disk, with its links resolved, unless that is outside the repository.
    fn confine(&self, path: &RelPath) -> Result<PathBuf> {
        let absolute = self.absolute(path);
        if !path.leaves_root() && !matches!(self.probe(path), Probe::Link) {
            return Ok(absolute);
        }
        let Ok(real) = dunce::canonicalize(&absolute) else { return Ok(absolute) };
        self.check_inside(&real, path)?;
        Ok(real)
    }

    fn check_inside(&self, real: &Path, shown: &RelPath) -> Result<()> {
        if real.starts_with(&self.repository) && !RelPath::between(&self.repository, real).enters_git() {
            return Ok(());
        }
        Err(files::leaves_repository(shown))
    }

    /// Fails if nothing is at `path` only because a link is broken, or git has not checked it out.
    fn check_truly_absent(&self, path: &RelPath) -> Result<()> {
        let absolute = self.absolute(path);
        if is_root_of_layers(path) {
            self.checkout.check_layers(&absolute, path)?;
        }
        let Some(present) = absolute.ancestors().find(|part| part.symlink_metadata().is_ok()) else {
            return Ok(());
        };
        let real = dunce::canonicalize(present).map_err(|_| files::broken_link(path))?;
        if !is_root_of_layers(path) {
            self.checkout.check_whole(&real.join(RelPath::between(present, &absolute).as_str()), path)?;
        }
        self.checkout.check_initialised(&real, path)
    }

    /// Returns whether git hides nothing in a folder that is not on disk.
    ///
    /// All files of a new output lie in such a folder, and share this answer.
    pub(super) fn is_truly_absent_folder(&self, folder: &RelPath) -> bool {
        let unhidden = || self.unhidden.lock().unwrap_or_else(PoisonError::into_inner);
        if unhidden().contains(folder) {
            return true;
        }
        let is_absent = !is_root_of_layers(folder) && self.check_truly_absent(folder).is_ok();
        if is_absent {
            unhidden().insert(folder.clone());
        }
        is_absent
    }

    /// Reads git's index before it is needed. A failure is reported by whatever then needs it.
    pub fn read_index_ahead(&self) {
        let _ = self.checkout.around(&self.root);
    }

    /// Fails if a sparse checkout leaves out this file.
    pub fn check_checked_out(&self, path: &RelPath) -> Result<()> {
        self.checkout.check_whole(&as_if_canonical(&self.absolute(path)).unwrap_or_default(), path)
    }

    /// Returns the markers of this fleet's output that a sparse checkout leaves out.
    fn markers_left_out(&self) -> Result<Vec<RelPath>> {
        let left_out = self.checkout.left_out(&self.root, &RelPath::default())?;
        let holds_fleet = |folder: &RelPath| {
            SETTINGS_FILES.iter().map(|name| folder.join(name)).any(|settings| {
                left_out.binary_search_by(|path| path.as_str().cmp(settings.as_str())).is_ok()
                    || self.absolute(&settings).exists()
            })
        };
        let is_own_marker = |path: &&RelPath| {
            let above = std::iter::successors(Some(path.parent()), |folder| Some(folder.parent()));
            path.name() == MARKER_FILE
                && path.parent().name() == files::OUTPUT_FOLDER
                && !above.take_while(|folder| !folder.is_root()).any(|folder| holds_fleet(&folder))
        };
        Ok(left_out.iter().filter(is_own_marker).cloned().collect())
    }

    /// Fails if git tracks output beside the sources, and a sparse checkout leaves it out.
    ///
    /// A change would then leave that output stale, or replace it without a look at what it holds.
    pub fn check_output_is_present(&self) -> Result<()> {
        self.markers_left_out()?.first().map_or(Ok(()), |marker| Err(skipped(marker)))
    }

    /// Returns the entries of a folder, whose path is canonical.
    fn list(&self, folder: &Path, shown: &RelPath) -> Result<Listing<PathBuf>> {
        let failed = |error| Diagnostic::io("list", shown, error);
        self.check_inside(folder, shown)?;
        let mut listing = Vec::new();
        for entry in fs::read_dir(folder).map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let kind = entry.file_type().map_err(failed)?;
            let listed = if kind.is_dir() {
                Listed::Folder(entry.path())
            } else if kind.is_symlink() && entry.path().is_dir() {
                Listed::LinkedFolder(dunce::canonicalize(entry.path()).map_err(failed)?)
            } else {
                Listed::File
            };
            listing.push((entry.file_name().to_string_lossy().into_owned(), listed));
        }
        if listing.iter().all(|(name, _)| files::is_litter(name)) {
            self.checkout.check_initialised(folder, shown)?;
        }
        listing.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        Ok(listing)
    }

    /// Reads a file without noting that it was read.
    pub(super) fn read_bytes(&self, path: &RelPath) -> Result<Option<Vec<u8>>> {
        // The kind of file is asked for first, because opening a pipe would wait for ever.
        let (absolute, metadata) = match self.probe(path) {
            Probe::Found(metadata) => (self.absolute(path), Ok(metadata)),
            Probe::InAbsentFolder(folder) if self.is_truly_absent_folder(&folder) => return Ok(None),
            _ => {
                let absolute = self.confine(path)?;
                let metadata = fs::metadata(&absolute);
                (absolute, metadata)
            }
        };
        let failed = |error| Diagnostic::io("read", path, error);
        let length = match metadata {
            Ok(metadata) if metadata.len() > MAX_READ_BYTES => return Err(files::too_large(path)),
            Ok(metadata) if metadata.is_file() => metadata.len(),
            Ok(_) => return Ok(None),
            Err(error) if is_absent(&error) => return self.check_truly_absent(path).map(|()| None),
            Err(error) => return Err(failed(error)),
        };
        let mut bytes = Vec::with_capacity(length as usize + 1);
        File::open(&absolute)
            .and_then(|file| file.take(MAX_READ_BYTES).read_to_end(&mut bytes))
            .map_err(failed)?;
        Ok(Some(bytes))
    }
}

/// A broken link counts too, so that the search does not go on to a fleet further up.
fn is_file_or_link(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir())
}

fn is_fleet(folder: &Path) -> bool {
    SETTINGS_FILES.iter().any(|name| is_file_or_link(&folder.join(name)))
}

/// A fleet is often one folder down: in a larger repository, or after `init DIR`.
fn no_fleet(start: &Path) -> Diagnostic {
    let folders = fs::read_dir(start).into_iter().flatten().flatten();
    let below = folders.filter(|entry| is_fleet(&entry.path())).map(|entry| entry.file_name()).min();
    let help = match below {
        Some(name) => {
            format!("its subfolder `{}` is a fleet: go there, or name it with `-C`", name.display())
        }
        None => "run `stackgen init`, or name a fleet's folder with `-C DIR`".to_owned(),
    };
    Diagnostic::new(Code::NoFleet, format!("there is no stackgen.yaml in {} or above it", start.display()))
        .help(help)
}

/// Returns the canonical form of the part of `path` that exists, followed by the rest.
fn as_if_canonical(path: &Path) -> io::Result<PathBuf> {
    let absolute = std::path::absolute(path)?;
    let real = absolute.ancestors().find_map(|folder| Some((folder, dunce::canonicalize(folder).ok()?)));
    let (present, mut real) = real.ok_or(ErrorKind::NotFound)?;
    for part in RelPath::between(present, &absolute).parts() {
        if part != ".." || !real.pop() {
            real.push(part);
        }
    }
    Ok(real)
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

impl Files for WorkTree {
    fn prefix(&self) -> &RelPath {
        &self.prefix
    }

    fn read(&self, path: &RelPath) -> Result<Option<Vec<u8>>> {
        let bytes = self.read_bytes(path)?;
        if bytes.is_some() {
            tracing::debug!("read {path}");
        }
        self.seen.note_file(path, bytes.as_deref());
        Ok(bytes)
    }

    fn is_file(&self, path: &RelPath) -> bool {
        match self.absolute(path).symlink_metadata() {
            Ok(metadata) => !metadata.is_dir(),
            Err(error) if is_absent(&error) && self.check_truly_absent(path).is_ok() => {
                self.seen.note_file(path, None);
                false
            }
            Err(_) => true,
        }
    }

    fn keeps_text(&self) -> bool {
        true
    }

    fn peek(&self, path: &RelPath) -> Option<Vec<u8>> {
        self.read(path).ok()?
    }

    fn is_output(&self, folder: &RelPath) -> bool {
        folder.name() == files::OUTPUT_FOLDER && is_file_or_link(&self.absolute(&folder.join(MARKER_FILE)))
    }

    fn walk(&self, folder: &RelPath, enter: &mut dyn FnMut(&RelPath) -> bool) -> Result<Vec<RelPath>> {
        let start = self.confine(folder)?;
        match fs::metadata(&start) {
            Ok(metadata) if metadata.is_dir() => {}
            Ok(_) => return Ok(Vec::new()),
            Err(error) if is_absent(&error) => {
                self.check_truly_absent(folder)?;
                self.seen.note_folder(&start, folder, &[]);
                return Ok(Vec::new());
            }
            Err(error) => return Err(Diagnostic::io("list", folder, error)),
        }
        let is_search_for_layers = is_root_of_layers(folder);
        let list = |real: &PathBuf, shown: &RelPath| {
            // A link or a submodule may lead to other entries, so each folder is checked where it really is.
            if is_search_for_layers {
                self.checkout.check_layers(real, shown)?;
            }
            tracing::debug!("list {shown}");
            let listing = self.list(real, shown)?;
            self.seen.note_folder(real, shown, &listing);
            Ok(listing)
        };
        if is_search_for_layers {
            return walk::walk(start, folder, &list, enter);
        }
        self.checkout.walk_with_left_out(&start, folder, enter, |enter| {
            walk::walk(start.clone(), folder, &list, enter)
        })
    }

    /// Passes over what it cannot read: any folder may stand beside a fleet.
    fn outputs(&self) -> Vec<RelPath> {
        let mut found = Vec::new();
        let mut other_roots = Vec::new();
        let mut entries = WalkDir::new(&self.root).min_depth(1).into_iter();
        while let Some(entry) = entries.next() {
            let Ok(entry) = entry else { continue };
            let name = entry.file_name();
            let is_folder = entry.file_type().is_dir();
            if entry.depth() > 1
                && (name == ".git" || SETTINGS_FILES.iter().any(|settings| name == *settings))
            {
                other_roots.push(RelPath::between(&self.root, entry.path()).parent());
            }
            let is_output =
                is_folder && name == files::OUTPUT_FOLDER && is_file_or_link(&entry.path().join(MARKER_FILE));
            if is_output {
                found.push(RelPath::between(&self.root, entry.path()));
            }
            if is_output || is_folder && name == ".git" {
                entries.skip_current_dir();
            }
        }
        found.extend(self.markers_left_out().into_iter().flatten().map(|marker| marker.parent()));
        found.retain(|output| !other_roots.iter().any(|root| output.below(root).is_some()));
        found.sort();
        found
    }
}
