//! What each command does, end to end. Problems go to a `Report`, and nothing here prints.

pub mod bootstrap;
pub mod change;
pub mod charts;
pub mod ci;
pub mod clusters;
pub mod cnoe;
mod commit_contents;
pub mod diff;
mod diff_unfiled;
pub mod explain;
mod hubs;
pub mod import;
pub mod init;
pub mod promote;
pub mod publish;
pub mod render;
pub mod schema;
pub mod stack;
pub mod status;
mod templates;
pub mod validate;
