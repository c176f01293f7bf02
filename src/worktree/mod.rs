//! The fleet's folder on disk: reading it, and changing it all or not at all.

mod files;
mod transaction;

pub use files::WorkTree;
pub use transaction::Transaction;
