//! The `stackgen` command. Its promise of compatibility covers the command line, the files and the
//! JSON; `run` is all that is public here.
//!
//! Data flows one way: no module imports from one that is declared below it.

mod text;

mod diagnostic;

mod progress;

mod yaml;

mod fleet;

mod resolve;

mod render;

mod check;

mod evaluate;

mod change;

mod diff;

mod rollout;

mod import;

mod report;

mod program;

mod git;

mod worktree;

mod http;

mod forge;

mod charts;

mod publish;

mod ops;

mod cli;

#[cfg(any(test, fuzzing, feature = "properties"))]
pub mod properties;

pub use cli::run;
