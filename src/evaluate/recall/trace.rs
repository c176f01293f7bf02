//! This module records what a run asks of the files, so that the same can be asked of another version.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::Print;
use crate::diagnostic::Result;
use crate::fleet::{Files, LayerKind, RelPath, cluster_of_file};

/// A `Version` is one state of a fleet's files.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub files: &'a dyn Files,
    /// This gives a digest of what is at a path, or `None` if that cannot be told.
    pub identify: &'a (dyn Fn(&RelPath) -> Option<Print> + Sync),
}

/// A `Question` is one thing that a run has asked about a path.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Question {
    Contents,
    IsFile,
    IsOutput,
    /// The files below it were listed, without these subfolders.
    Listing(BTreeSet<String>),
}

/// A `Trace` holds the answers by path and question.
pub type Trace = BTreeMap<(String, Question), Option<Print>>;

impl Version<'_> {
    pub(super) fn answer(&self, path: &RelPath, question: &Question) -> Option<Print> {
        match question {
            Question::Contents => (self.identify)(path),
            Question::IsFile => Some(Print::of(self.files.is_file(path))),
            Question::IsOutput => Some(Print::of(self.files.is_output(path))),
            Question::Listing(left_out) => {
                self.files.walk(path, &mut |inner| !left_out.contains(inner.as_str())).ok().map(Print::of)
            }
        }
    }
}

/// A `Recorder` passes each question on, and notes its answer.
///
/// It leaves out the clusters' own files and their listing, since those are compared one by one.
pub struct Recorder<'a> {
    pub version: Version<'a>,
    trace: Mutex<Trace>,
    is_stopped: AtomicBool,
}

impl<'a> Recorder<'a> {
    pub fn new(version: Version<'a>) -> Self {
        Self { version, trace: Mutex::default(), is_stopped: AtomicBool::new(false) }
    }

    /// Notes nothing from here on. Whether a fleet is worth remembering is known only once it is open.
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }

    pub(super) fn take_trace(&self) -> Trace {
        std::mem::take(&mut self.trace.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Keeps the first answer, so that a file which changes during the run does not pass for the same later.
    fn note(&self, path: &RelPath, question: Question, answer: impl FnOnce() -> Option<Print>) {
        if self.is_stopped.load(Ordering::Relaxed) {
            return;
        }
        let answer = answer();
        let mut trace = self.trace.lock().unwrap_or_else(PoisonError::into_inner);
        trace.entry((path.as_str().to_owned(), question)).or_insert(answer);
    }

    fn note_contents(&self, path: &RelPath) {
        if cluster_of_file(path).is_none() {
            self.note(path, Question::Contents, || (self.version.identify)(path));
        }
    }
}

impl Files for Recorder<'_> {
    fn prefix(&self) -> &RelPath {
        self.version.files.prefix()
    }

    fn read(&self, path: &RelPath) -> Result<Option<Vec<u8>>> {
        self.note_contents(path);
        self.version.files.read(path)
    }

    fn peek(&self, path: &RelPath) -> Option<Vec<u8>> {
        self.note_contents(path);
        self.version.files.peek(path)
    }

    fn is_file(&self, path: &RelPath) -> bool {
        let is_file = self.version.files.is_file(path);
        self.note(path, Question::IsFile, || Some(Print::of(is_file)));
        is_file
    }

    fn is_output(&self, folder: &RelPath) -> bool {
        let is_output = self.version.files.is_output(folder);
        self.note(folder, Question::IsOutput, || Some(Print::of(is_output)));
        is_output
    }

    fn walk(&self, folder: &RelPath, enter: &mut dyn FnMut(&RelPath) -> bool) -> Result<Vec<RelPath>> {
        let mut left_out = BTreeSet::new();
        let found = self.version.files.walk(folder, &mut |inner| {
            let enters = enter(inner);
            if !enters {
                left_out.insert(inner.as_str().to_owned());
            }
            enters
        });
        if folder.as_str() != LayerKind::Cluster.folder() {
            self.note(folder, Question::Listing(left_out), || found.as_ref().ok().map(Print::of));
        }
        found
    }

    /// Outputs are found anew in each run, and each cluster's is compared as a whole.
    fn outputs(&self) -> Vec<RelPath> {
        self.version.files.outputs()
    }

    fn surely_holds(&self, path: &RelPath, bytes: &[u8]) -> bool {
        self.version.files.surely_holds(path, bytes)
    }

    fn keeps_text(&self) -> bool {
        self.version.files.keeps_text()
    }
}
