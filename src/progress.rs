//! This module lets long work say how far it is. It only counts: `cli::progress` draws the line.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

/// This is how far a task has come.
pub struct Progress {
    /// What is being done, such as "Reading clusters".
    pub activity: &'static str,
    /// The number of steps, if that is known.
    pub total: Option<usize>,
    pub done: AtomicUsize,
}

/// A watcher starts to show a task, and stops when what it returns is dropped.
pub type Watcher = fn(Arc<Progress>) -> Option<Box<dyn Send + Sync>>;

static WATCHER: OnceLock<Watcher> = OnceLock::new();

/// Has `watcher` show every later task. Without one, tasks show nothing.
pub fn watch_with(watcher: Watcher) {
    WATCHER.get_or_init(|| watcher);
}

/// A task is shown until it is dropped.
pub struct Task {
    progress: Arc<Progress>,
    _display: Option<Box<dyn Send + Sync>>,
}

impl Task {
    pub fn counting(activity: &'static str, total: usize) -> Self {
        Self::start(activity, Some(total))
    }

    /// Starts a task whose size is not known.
    pub fn waiting(activity: &'static str) -> Self {
        Self::start(activity, None)
    }

    fn start(activity: &'static str, total: Option<usize>) -> Self {
        let progress = Arc::new(Progress { activity, total, done: AtomicUsize::new(0) });
        let display = WATCHER.get().and_then(|watch| watch(progress.clone()));
        Self { progress, _display: display }
    }

    pub fn advance(&self) {
        self.progress.done.fetch_add(1, Ordering::Relaxed);
    }
}
