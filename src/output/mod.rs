//! The fleet's folder on disk: reading it, and changing it all or not at all.

mod transaction;
mod work_tree;

pub use transaction::Transaction;
pub use work_tree::WorkTree;
