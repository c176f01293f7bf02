//! What each command does, end to end. Problems go to a `Report`, and nothing here prints.

pub mod change;
pub mod clusters;
pub mod diff;
pub mod explain;
pub mod init;
pub mod promote;
pub mod render;
pub mod schema;
pub mod stack;
pub mod status;
mod templates;
pub mod validate;
