//! Works out what a command would change. It reads through the fleet's traits, and writes nothing.

mod change_set;
pub mod destructive;
pub mod diff;
mod editor;
pub mod freeze;
pub mod import;
pub mod output;
pub mod overlap;
mod overlay;
pub mod promote;
pub mod stack;
pub mod status;

pub use change_set::{Change, ChangeSet};
pub use editor::Editor;
pub use overlay::Overlay;
