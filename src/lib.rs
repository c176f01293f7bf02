//! This crate is the `stackgen` command. Its promise of compatibility covers the command line, the files
//! and the JSON; `run` is all that is public here, apart from what the tests and fuzzers call.
//!
//! Data flows one way: no module imports from one that is declared below it. The modules from `text` to
//! `report` only compute, so the effects that `clippy.toml` lists are forbidden in them. The tests in
//! `tests/testsuite/flow` read the order from this file. The blank lines keep rustfmt from sorting it.

#[cfg(test)]
#[forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod random;

#[forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod text;

#[forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod diagnostic;

#[forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod progress;

#[forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod parallel;

#[forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod yaml;

#[forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod fleet;

#[forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod resolve;

#[forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod render;

#[forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod objects;

#[forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod check;

#[forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod evaluate;

#[forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod change;

#[forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod diff;

#[forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod rollout;

#[forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod import;

#[forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod report;

#[allow(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod program;

#[allow(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod proxy;

#[allow(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod git;

#[allow(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod worktree;

#[allow(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod http;

#[allow(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod forge;

#[allow(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod charts;

#[allow(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod publish;

#[allow(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod ops;

#[allow(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
mod cli;

#[cfg(any(test, fuzzing, feature = "properties"))]
#[allow(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]
pub mod properties;

pub use cli::{run, run_with};
