//! This module shows long work on a terminal, once the command has run for a second.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, LazyLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::progress::{self, Progress};

const QUIET: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

static START: LazyLock<Instant> = LazyLock::new(Instant::now);
/// Only the outermost task is shown.
static IS_LINE_TAKEN: AtomicBool = AtomicBool::new(false);

/// Shows every later task on stderr.
pub fn enable() {
    LazyLock::force(&START);
    progress::watch_with(watch);
}

fn watch(progress: Arc<Progress>) -> Option<Box<dyn Send + Sync>> {
    if IS_LINE_TAKEN.swap(true, Ordering::Relaxed) {
        return None;
    }
    let (stop, stopped) = mpsc::channel();
    let thread = thread::Builder::new().spawn(move || tick(&progress, &stopped)).ok();
    Some(Box::new(Ticker { stop, thread }))
}

fn tick(progress: &Progress, stopped: &Receiver<()>) {
    let mut has_drawn = false;
    while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
        if START.elapsed() < QUIET {
            continue;
        }
        let extent = match progress.total {
            Some(total) => format!("{} of {total}", progress.done.load(Ordering::Relaxed)),
            None => format!("{} s", START.elapsed().as_secs()),
        };
        draw(&format!("{}: {extent}", progress.activity));
        has_drawn = true;
    }
    if has_drawn {
        draw("");
    }
}

/// Replaces the line. It is padded with spaces, since not every Windows console knows the code that clears one.
fn draw(line: &str) {
    let _ = write!(io::stderr(), "\r{line:60}\r");
}

struct Ticker {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Drop for Ticker {
    /// Waits until the line is cleared, so that no message is written into it.
    fn drop(&mut self) {
        let _ = self.stop.send(());
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
        IS_LINE_TAKEN.store(false, Ordering::Relaxed);
    }
}
