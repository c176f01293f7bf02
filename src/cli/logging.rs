//! This module writes the log that `--verbose` and `STACKGEN_LOG` ask for to stderr.
//!
//! Without either, no subscriber is installed, and an event costs one comparison.

use std::fmt::{Debug, Write as _};
use std::io::{self, Write as _};
use std::time::Instant;

use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::git::remote::credentials::scrub;
use crate::text::{did_you_mean, printable};

const VARIABLE: &str = "STACKGEN_LOG";
const CRATE: &str = "stackgen";
const LEVELS: [&str; 6] = ["off", "error", "warn", "info", "debug", "trace"];
/// A target is one of these modules, or a path below one.
const TARGETS: [&str; 18] = [
    "change", "charts", "check", "cli", "diff", "evaluate", "fleet", "forge", "git", "http", "import", "ops",
    "program", "publish", "render", "resolve", "rollout", "worktree",
];

/// Starts the log, if it is asked for. `verbosity` counts the `-v` flags.
///
/// The error says what is wrong with `STACKGEN_LOG`.
pub fn start(verbosity: u8) -> Result<(), String> {
    let setting = std::env::var_os(VARIABLE).unwrap_or_default();
    let filter = filter(&setting.to_string_lossy(), verbosity)
        .map_err(|why| printable(&scrub(&format!("{VARIABLE} is not valid: {why}"))))?;
    if filter.iter().all(|(_, level)| level == LevelFilter::OFF) {
        return Ok(());
    }
    let subscriber = tracing_subscriber::registry().with(filter).with(StderrLog { start: Instant::now() });
    tracing::subscriber::set_global_default(subscriber).map_err(|error| error.to_string())
}

pub fn is_on() -> bool {
    LevelFilter::current() != LevelFilter::OFF
}

/// Reads a list of `level` and `target=level`. The flags can raise the level of what no target names.
fn filter(setting: &str, verbosity: u8) -> Result<Targets, String> {
    let mut targets = Targets::new();
    let mut general = LevelFilter::OFF;
    for directive in setting.split(',').map(str::trim).filter(|directive| !directive.is_empty()) {
        match directive.split_once('=') {
            None | Some((CRATE, _)) => general = level(directive.trim_start_matches("stackgen="))?,
            Some((target, word)) => targets = targets.with_target(module_path(target.trim())?, level(word)?),
        }
    }
    let from_flags = match verbosity {
        0 => LevelFilter::OFF,
        1 => LevelFilter::DEBUG,
        _ => LevelFilter::TRACE,
    };
    Ok(targets.with_target(CRATE, general.max(from_flags)))
}

fn level(word: &str) -> Result<LevelFilter, String> {
    let word = word.trim();
    match word.parse() {
        Ok(level) if LEVELS.iter().any(|known| known.eq_ignore_ascii_case(word)) => Ok(level),
        _ => {
            let help = did_you_mean(word, LEVELS, "write a level, or a list such as `git=debug,http=debug`");
            Err(format!("`{word}` is not a level; {help}"))
        }
    }
}

fn module_path(target: &str) -> Result<String, String> {
    let path = without_crate(target);
    let module = path.split("::").next().unwrap_or(path);
    if !TARGETS.contains(&module) {
        let help = did_you_mean(module, TARGETS, "name a part of stackgen");
        return Err(format!("`{target}` is not a target; {help}"));
    }
    Ok(format!("{CRATE}::{path}"))
}

fn without_crate(target: &str) -> &str {
    target.strip_prefix("stackgen::").unwrap_or(target)
}

/// This layer writes each event as one line, without secrets and control characters.
///
/// It formats the fields itself, because the usual formatter escapes text, and a secret that has been
/// escaped would no longer be recognised.
struct StderrLog {
    start: Instant,
}

impl<S: Subscriber> Layer<S> for StderrLog {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut text = EventText::default();
        event.record(&mut text);
        let line = format!(
            "{:7.3}s {:5} {}: {}\n",
            self.start.elapsed().as_secs_f64(),
            event.metadata().level(),
            without_crate(event.metadata().target()),
            printable(&scrub(text.0.trim_start())),
        );
        // One write keeps the lines of different threads apart. A failure has nowhere to be reported.
        let _ = io::stderr().write_all(line.as_bytes());
    }
}

/// This collects an event's message, and its other fields as `name=value`.
#[derive(Default)]
struct EventText(String);

impl Visit for EventText {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        let _ = match field.name() {
            "message" => write!(self.0, " {value:?}"),
            name => write!(self.0, " {name}={value:?}"),
        };
    }
}
