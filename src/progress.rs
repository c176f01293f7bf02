//! Shows long work on a terminal, once the command has run for a second.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

const QUIET: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

struct Display {
    start: Instant,
    /// Replaces the line. An empty one clears it.
    draw: fn(&str),
    /// Only the outermost task is shown.
    is_taken: AtomicBool,
}

static DISPLAY: OnceLock<Display> = OnceLock::new();

/// Without this, tasks show nothing.
pub fn show_with(draw: fn(&str)) {
    DISPLAY.get_or_init(|| Display { start: Instant::now(), draw, is_taken: AtomicBool::new(false) });
}

/// Shown until it is dropped.
pub struct Task {
    done: Arc<AtomicUsize>,
    ticker: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Task {
    /// `what` is such as "Reading clusters".
    pub fn counting(what: &'static str, total: usize) -> Self {
        Self::start(move |done, _| format!("{what}: {done} of {total}"))
    }

    /// For work whose size is not known.
    pub fn waiting(what: &'static str) -> Self {
        Self::start(move |_, elapsed| format!("{what}: {} s", elapsed.as_secs()))
    }

    fn start(line: impl Fn(usize, Duration) -> String + Send + 'static) -> Self {
        let done = Arc::new(AtomicUsize::new(0));
        let display = DISPLAY.get().filter(|display| !display.is_taken.swap(true, Ordering::Relaxed));
        let ticker = display.and_then(|display| {
            let ((stop, stopped), done) = (mpsc::channel(), done.clone());
            let tick = move || {
                let mut has_drawn = false;
                while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    if display.start.elapsed() >= QUIET {
                        (display.draw)(&line(done.load(Ordering::Relaxed), display.start.elapsed()));
                        has_drawn = true;
                    }
                }
                has_drawn.then(|| (display.draw)(""));
                display.is_taken.store(false, Ordering::Relaxed);
            };
            Some((stop, thread::Builder::new().spawn(tick).ok()?))
        });
        Self { done, ticker }
    }

    pub fn advance(&self) {
        self.done.fetch_add(1, Ordering::Relaxed);
    }
}

impl Drop for Task {
    /// Waits until the line is cleared, so that no message is written into it.
    fn drop(&mut self) {
        if let Some((stop, ticker)) = self.ticker.take() {
            drop(stop);
            let _ = ticker.join();
        }
    }
}
