//! What each command does, end to end. Problems go to a `Report`, and nothing here prints.

pub mod clusters;
pub mod init;
pub mod render;
mod templates;
