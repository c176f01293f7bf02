//! This module notes which files a render reads, wherever they are, so that two versions of the sources can
//! be compared without rendering both.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use crate::diagnostic::Result;
use crate::fleet::{Files, LayerKind, RelPath};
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

    fn unwatched(&self) -> Option<&dyn Files> {
        Some(self.inner)
    }

    fn outputs(&self) -> Vec<RelPath> {
        self.inner.outputs()
    }

    fn chart_files(&self, folder: &RelPath) -> Result<Vec<RelPath>> {
        self.noted().charts.insert(folder.clone());
        self.inner.chart_files(folder)
    }

    fn is_output(&self, folder: &RelPath) -> bool {
        self.inner.is_output(folder)
    }
}

impl FilesRead {
    /// Returns the files that could make `one` render differently from `other`, sorted.
    ///
    /// `counts` chooses among the layers that only one of them has.
    pub fn differences(
        &self,
        one: &dyn Files,
        other: &dyn Files,
        counts: &dyn Fn(&RelPath) -> bool,
    ) -> Vec<RelPath> {
        let differs = |path: &&RelPath| match (one.read(path), other.read(path)) {
            (Ok(Some(one)), Ok(Some(other))) => !is_same_text(&one, &other),
            (Ok(None), Ok(None)) | (Err(_), Err(_)) => false,
            _ => true,
        };
        let mut found: BTreeSet<RelPath> =
            self.files.par_iter().filter(|path| !is_fluxs_own(path)).filter(differs).cloned().collect();
        for chart in &self.charts {
            let [one, other] =
                [one, other].map(|files| BTreeSet::from_iter(files.chart_files(chart).unwrap_or_default()));
            found.extend(one.symmetric_difference(&other).cloned());
        }
        found.extend(layers(one).symmetric_difference(&layers(other)).filter(|path| counts(path)).cloned());
        found.into_iter().collect()
    }

    /// Returns whether two commits agree in all that could affect the render.
    pub fn are_same(&self, one: &dyn Files, other: &dyn Files) -> bool {
        self.differences(one, other, &|_| true).is_empty()
    }
}

pub fn is_yaml(path: &RelPath) -> bool {
    path.name().ends_with(".yaml") || path.name().ends_with(".yml")
}

/// Returns whether this is a file that `flux bootstrap` commits beside the clusters' files.
///
/// Those are read only to learn that they are no layers.
fn is_fluxs_own(path: &RelPath) -> bool {
    LayerKind::has_folder_for(path)
        && path.parent().name() == "flux-system"
        && (path.name().starts_with("gotk-") || path.name() == "kustomization.yaml")
}

/// Returns the files that may be layers.
fn layers(files: &dyn Files) -> BTreeSet<RelPath> {
    let is_hidden = |path: &RelPath| path.name().starts_with('.');
    let mut enter =
        |folder: &RelPath| folder.name() != "files" && !is_hidden(folder) && !files.is_output(folder);
    let folders = LayerKind::IN_FILES
        .iter()
        .map(|kind| RelPath::new(kind.folder()))
        .filter(|folder| folder.parts().count() == 1);
    folders
        .flat_map(|folder| files.walk(&folder, &mut enter).unwrap_or_default())
        .filter(|path| is_yaml(path) && !is_hidden(path) && !is_fluxs_own(path))
        .collect()
}
