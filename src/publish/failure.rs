//! This module types the ways in which publishing stops, since one of them is worth a second try.

use crate::diagnostic::Diagnostic;

/// A `Failure` says why nothing was published.
pub enum Failure {
    /// Rendering read a file that differs from its commit. With `--allow-dirty`, the work tree is
    /// rendered next.
    Uncommitted(Diagnostic),
    Other(Diagnostic),
    /// The errors are in the report already.
    Reported,
}

impl From<Diagnostic> for Failure {
    fn from(problem: Diagnostic) -> Self {
        Self::Other(problem)
    }
}
