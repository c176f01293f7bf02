//! This module names the ways in which fetching a chart can fail.

use crate::diagnostic::Diagnostic;

/// A `FetchError` says why a repository gave no chart, so that the caller can decide whether to ask another.
#[derive(Clone, Debug)]
pub enum FetchError {
    /// The server gave no answer, or none that makes sense.
    Unreachable(Diagnostic),
    /// The archive is not the one that its repository promises, which another source must not cover up.
    WrongDigest(Diagnostic),
    Other(Diagnostic),
}

impl From<Diagnostic> for FetchError {
    fn from(problem: Diagnostic) -> Self {
        Self::Other(problem)
    }
}

impl FetchError {
    pub fn into_diagnostic(self) -> Diagnostic {
        match self {
            Self::Unreachable(problem) | Self::WrongDigest(problem) | Self::Other(problem) => problem,
        }
    }
}
