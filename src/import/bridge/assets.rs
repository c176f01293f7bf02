//! This module reads the files of the repository of which the fleet needs copies.

use super::repository::{BridgeRepository, copy_of, is_yaml};
use crate::diagnostic::Result;
use crate::fleet::RelPath;
use crate::import::model::ImportedFile;
use crate::import::model::escape::escape;
use crate::yaml::{self, Input, Node};

/// An `Asset` is a file or folder of the repository that an addon reads.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Asset {
    Values(RelPath),
    Manifests(RelPath),
    Chart(RelPath),
}

impl Asset {
    /// Returns each of its files, with the path that the copy has in the fleet.
    pub fn files(&self, repository: &BridgeRepository<'_>) -> Result<Vec<(RelPath, ImportedFile)>> {
        let (path, documents, is_readable) = match self {
            Self::Chart(folder) => {
                return repository.below(folder).map(|path| of_chart(path, repository)).collect();
            }
            Self::Manifests(path) => {
                let is_readable =
                    yaml::parse_documents(Input::transient("", &repository.text(path)?)).is_ok();
                (path, yaml::parse_manifests(repository.source(path)?)?, is_readable)
            }
            Self::Values(path) => {
                let is_readable = yaml::parse_values(Input::transient("", &repository.text(path)?)).is_ok();
                (path, vec![repository.values(path)?], is_readable)
            }
        };
        // A file is copied with its comments, unless a fleet would read it differently: Argo CD
        // evaluated nothing in it, and forgave a repeated key.
        let escaped: Vec<Node> = documents.iter().map(escape).collect();
        let bytes = if is_readable && escaped == documents {
            repository.bytes(path)?
        } else {
            yaml::emit_as_written("", &escaped).into_bytes()
        };
        Ok(vec![(copy_of(path, repository), ImportedFile { bytes, documents })])
    }
}

/// Reads one file of a chart, which is copied as it is.
fn of_chart(path: &RelPath, repository: &BridgeRepository<'_>) -> Result<(RelPath, ImportedFile)> {
    let parsed = || yaml::parse_manifests(repository.source(path).ok()?).ok();
    let documents = if is_yaml(path) { parsed().unwrap_or_default() } else { Vec::new() };
    Ok((copy_of(path, repository), ImportedFile { bytes: repository.bytes(path)?, documents }))
}
