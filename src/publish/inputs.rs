//! This module notes which files a render reads, wherever they are, so that two versions of the sources can
//! be compared without rendering both.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::diagnostic::Result;
use crate::fleet::{Files, LayerKind, RelPath, is_yaml_extension};
use crate::parallel;
use crate::text::line_ends::is_same_text;

/// `FilesRead` lists the files and the local charts' folders that a render has read.
#[derive(Clone, Default)]
pub struct FilesRead {
    /// These include the files that were looked for and not found.
    files: BTreeSet<RelPath>,
    charts: BTreeSet<RelPath>,
}

/// `RecordingFiles` passes each read on to other files, and notes its path.
pub struct RecordingFiles<'a> {
    inner: &'a dyn Files,
    inputs: Mutex<FilesRead>,
}

impl<'a> RecordingFiles<'a> {
    pub fn new(inner: &'a dyn Files) -> Self {
        Self { inner, inputs: Mutex::default() }
    }

    /// Returns what has been read so far.
    pub fn inputs(&self) -> FilesRead {
        self.noted().clone()
    }

    fn noted(&self) -> MutexGuard<'_, FilesRead> {
        self.inputs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Files for RecordingFiles<'_> {
    fn prefix(&self) -> &RelPath {
        self.inner.prefix()
    }

    fn read(&self, path: &RelPath) -> Result<Option<Vec<u8>>> {
        self.noted().files.insert(path.clone());
        self.inner.read(path)
    }

    fn is_file(&self, path: &RelPath) -> bool {
        self.noted().files.insert(path.clone());
        self.inner.is_file(path)
    }

    fn walk(&self, folder: &RelPath, enter: &mut dyn FnMut(&RelPath) -> bool) -> Result<Vec<RelPath>> {
        self.inner.walk(folder, enter)
    }

    fn outputs(&self) -> Vec<RelPath> {
        self.inner.outputs()
    }

    fn chart_files(&self, folder: &RelPath) -> Result<Vec<RelPath>> {
        self.noted().charts.insert(folder.clone());
        self.inner.chart_files(folder)
    }

    fn keeps_text(&self) -> bool {
        self.inner.keeps_text()
    }

    fn peek(&self, path: &RelPath) -> Option<Vec<u8>> {
        self.inner.peek(path)
    }

    fn is_output(&self, folder: &RelPath) -> bool {
        self.inner.is_output(folder)
    }
}

impl FilesRead {
    /// Returns the files that could make `one` render differently from `other`, sorted.
    ///
    /// `counts` chooses among the layers that only one of them has.
    ///
    /// A folder that cannot be listed is an error in `one`. If it can be listed there but not in `other`,
    /// the folder is a difference.
    pub fn differences(
        &self,
        one: &dyn Files,
        other: &dyn Files,
        counts: &dyn Fn(&RelPath) -> bool,
    ) -> Result<Vec<RelPath>> {
        let differs = |path: &RelPath| match (one.read(path), other.read(path)) {
            (Ok(Some(one)), Ok(Some(other))) => !is_same_text(&one, &other),
            (Ok(None), Ok(None)) | (Err(_), Err(_)) => false,
            _ => true,
        };
        let differing = parallel::filter_map(&self.files, |path| {
            (!is_fluxs_own(path) && differs(path)).then(|| path.clone())
        });
        let mut found = BTreeSet::from_iter(differing);
        for chart in &self.charts {
            found.extend(listed_once(chart, one.chart_files(chart)?, other.chart_files(chart)));
        }
        for folder in LayerKind::IN_FOLDERS.map(|kind| RelPath::new(kind.folder())) {
            let unshared = listed_once(&folder, layers(one, &folder)?, layers(other, &folder));
            found.extend(unshared.into_iter().filter(counts));
        }
        Ok(found.into_iter().collect())
    }

    /// Returns whether two commits surely have the same sources. They do not if either cannot be listed.
    pub fn are_same(&self, one: &dyn Files, other: &dyn Files) -> bool {
        self.differences(one, other, &|_| true).is_ok_and(|found| found.is_empty())
    }
}

/// Returns the files that only one of two listings of `folder` has, or the folder if the second failed.
fn listed_once(folder: &RelPath, one: Vec<RelPath>, other: Result<Vec<RelPath>>) -> Vec<RelPath> {
    let Ok(other) = other else { return vec![folder.clone()] };
    BTreeSet::from_iter(one).symmetric_difference(&BTreeSet::from_iter(other)).cloned().collect()
}

/// Returns whether a file of this name is read where layers stand. An editor's `.#prod.yaml` is not.
pub fn has_layer_name(path: &RelPath) -> bool {
    let is_yaml = path.name().rsplit_once('.').is_some_and(|(_, extension)| is_yaml_extension(extension));
    is_yaml && !path.name().starts_with('.')
}

/// Returns whether this is a file that `flux bootstrap` commits beside the clusters' files.
///
/// Those are read only to learn that they are no layers.
fn is_fluxs_own(path: &RelPath) -> bool {
    LayerKind::has_folder_for(path)
        && path.parent().name() == "flux-system"
        && (path.name().starts_with("gotk-") || path.name() == "kustomization.yaml")
}

/// Returns the files below `folder` that may be layers.
fn layers(files: &dyn Files, folder: &RelPath) -> Result<Vec<RelPath>> {
    let mut enter = |inner: &RelPath| {
        inner.name() != "files" && !inner.name().starts_with('.') && !files.is_output(inner)
    };
    let mut found = files.walk(folder, &mut enter)?;
    found.retain(|path| has_layer_name(path) && !is_fluxs_own(path));
    Ok(found)
}
