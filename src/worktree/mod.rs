//! This module reads the fleet's folder on disk, and changes it wholly or not at all.

mod checkout;
mod files;
mod journal;
mod probe;
mod seen;
#[cfg(test)]
mod tests;
mod transaction;

pub use files::WorkTree;
pub use transaction::Transaction;
