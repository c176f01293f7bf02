//! Reads a fleet from disk, and never from outside its repository.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::files::{self, MAX_READ_BYTES, SETTINGS_FILES};
use crate::fleet::{Files, RelPath};

pub struct WorkTree {
    root: PathBuf,
    /// The git work tree that holds the fleet, or the fleet itself outside one.
    repository: PathBuf,
    prefix: RelPath,
}

impl WorkTree {
    /// The fleet that `start` is in.
    pub fn find(start: &Path) -> Result<Self> {
        let start = start.canonicalize().map_err(|error| match is_absent(&error) {
            true => Diagnostic::new(Code::NoFleet, format!("there is no folder {}", start.display()))
                .help("name a fleet's folder with `-C DIR`, or make one with `stackgen init DIR`"),
            false => Diagnostic::io("open", start.display(), error),
        })?;
        start.ancestors().find(|folder| is_fleet(folder)).map(Self::at).ok_or_else(|| no_fleet(&start))
    }

    /// The nearest fleet above this folder.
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
        }
    }

    /// A folder that need not exist yet. A dry run leaves it so.
    pub fn create(folder: &Path, dry_run: bool) -> Result<Self> {
        let root = match dry_run {
            true => as_if_canonical(folder),
            false => fs::create_dir_all(folder).and_then(|()| folder.canonicalize()),
        };
        root.map(|root| Self::at(&root)).map_err(|error| Diagnostic::io("create", folder.display(), error))
    }

    /// The root of the git work tree that holds the fleet, or the fleet's own outside one.
    pub fn repository(&self) -> &Path {
        &self.repository
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn absolute(&self, path: &RelPath) -> PathBuf {
        let mut absolute = self.root.clone();
        absolute.extend(path.parts());
        absolute
    }

    /// The first part of `path` that is a symbolic link.
    pub(super) fn first_link(&self, path: &RelPath) -> Option<PathBuf> {
        let mut absolute = self.root.clone();
        for part in path.parts() {
            absolute.push(part);
            if fs::symlink_metadata(&absolute).ok()?.is_symlink() {
                return Some(absolute);
            }
        }
        None
    }

    fn confine(&self, path: &RelPath) -> Result<PathBuf> {
        let absolute = self.absolute(path);
        if !path.leaves_root() && self.first_link(path).is_none() {
            return Ok(absolute);
        }
        match absolute.canonicalize() {
            Ok(real)
                if !real.starts_with(&self.repository)
                    || RelPath::between(&self.repository, &real).enters_git() =>
            {
                Err(files::leaves_repository(path))
            }
            _ => Ok(absolute),
        }
    }
}

fn is_fleet(folder: &Path) -> bool {
    SETTINGS_FILES.iter().any(|name| folder.join(name).is_file())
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

/// The canonical form of the part of `path` that exists, and then the rest.
fn as_if_canonical(path: &Path) -> io::Result<PathBuf> {
    let absolute = std::path::absolute(path)?;
    let real = absolute.ancestors().find_map(|folder| Some((folder, folder.canonicalize().ok()?)));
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
        let absolute = self.confine(path)?;
        let failed = |error| Diagnostic::io("read", path, error);
        // Asked first, because opening a pipe would wait for ever.
        let length = match fs::metadata(&absolute) {
            Ok(metadata) if metadata.len() > MAX_READ_BYTES => return Err(files::too_large(path)),
            Ok(metadata) if metadata.is_file() => metadata.len(),
            Err(error) if !is_absent(&error) => return Err(failed(error)),
            _ => return Ok(None),
        };
        let mut bytes = Vec::with_capacity(length as usize + 1);
        File::open(&absolute)
            .and_then(|file| file.take(MAX_READ_BYTES).read_to_end(&mut bytes))
            .map_err(failed)?;
        Ok(Some(bytes))
    }

    /// True too for a broken link, so that reading it gets to say what is wrong.
    fn is_file(&self, path: &RelPath) -> bool {
        fs::symlink_metadata(self.absolute(path)).is_ok_and(|metadata| !metadata.is_dir())
    }

    fn walk(&self, folder: &RelPath, enter: &mut dyn FnMut(&RelPath) -> bool) -> Result<Vec<RelPath>> {
        let start = self.confine(folder)?;
        let name = |absolute: &Path| folder.join(RelPath::between(&start, absolute));
        let mut found = Vec::new();
        let mut entries = WalkDir::new(&start).min_depth(1).follow_links(true).into_iter();
        while let Some(entry) = entries.next() {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {
                    let path = name(entry.path());
                    if !enter(&path) {
                        entries.skip_current_dir();
                    } else if entry.path_is_symlink() {
                        self.confine(&path)?;
                    }
                }
                Ok(entry) => found.push(name(entry.path())),
                Err(error) => match error.path().filter(|_| error.io_error().is_some_and(is_absent)) {
                    Some(_) if error.depth() == 0 && !start.is_symlink() => {}
                    Some(broken_link) if error.depth() > 0 => found.push(name(broken_link)),
                    _ => {
                        return Err(Diagnostic::io("list", error.path().map_or(folder.clone(), name), error));
                    }
                },
            }
        }
        found.sort();
        Ok(found)
    }

    /// Passes over what it cannot read: any folder may stand beside a fleet.
    fn outputs(&self) -> Vec<RelPath> {
        let (mut found, mut other_roots) = (Vec::new(), Vec::new());
        let mut entries = WalkDir::new(&self.root).min_depth(1).into_iter();
        while let Some(entry) = entries.next() {
            let Ok(entry) = entry else { continue };
            let (name, is_folder) = (entry.file_name(), entry.file_type().is_dir());
            if entry.depth() > 1
                && (name == ".git" || SETTINGS_FILES.iter().any(|settings| name == *settings))
            {
                other_roots.push(RelPath::between(&self.root, entry.path()).parent());
            }
            let is_output =
                is_folder && name == files::OUTPUT_FOLDER && entry.path().join(files::MARKER_FILE).exists();
            if is_output {
                found.push(RelPath::between(&self.root, entry.path()));
            }
            if is_output || is_folder && name == ".git" {
                entries.skip_current_dir();
            }
        }
        found.retain(|output| !other_roots.iter().any(|root| output.below(root).is_some()));
        found.sort();
        found
    }
}
