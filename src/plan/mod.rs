//! Works out what a command would change. It reads through the fleet's traits, and writes nothing.

mod change_set;
pub mod destructive;
pub mod diff;
pub mod output;
pub mod overlap;
pub mod status;

pub use change_set::{Change, ChangeSet};
