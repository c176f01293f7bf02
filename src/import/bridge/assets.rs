//! This module reads the files of the repository of which the fleet needs copies.

use super::repository::{BridgeRepository, copy_of, is_yaml};
use crate::diagnostic::{Result, Source, Span};
use crate::fleet::RelPath;
use crate::import::model::ImportedFile;
use crate::import::model::escape::escape;
use crate::import::model::placeholder::Placeholder;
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
        let text = whole_text(path, repository);
        Ok(vec![(copy_of(path, repository), ImportedFile { bytes, documents, text })])
    }
}

/// Reads one file of a chart, which is copied as it is.
fn of_chart(path: &RelPath, repository: &BridgeRepository<'_>) -> Result<(RelPath, ImportedFile)> {
    let text = whole_text(path, repository);
    let mut documents = Vec::new();
    if is_yaml(path) || path.name().ends_with(".json") {
        let is_template = path.parts().any(|part| part == "templates");
        let data = if is_template { without_actions(text.text()) } else { text.text().to_owned() };
        documents = yaml::parse_manifests(Source::keep(text.path(), data)).unwrap_or_default();
    }
    Ok((copy_of(path, repository), ImportedFile { bytes: repository.bytes(path)?, documents, text }))
}

fn whole_text(path: &RelPath, repository: &BridgeRepository<'_>) -> Span {
    repository.source(path).map_or(Span::GENERATED, |source| source.span(0..source.text.len()))
}

/// Returns the YAML that a Helm template spells out, on the same lines. A placeholder stands for each action
/// that is part of a line.
fn without_actions(template: &str) -> String {
    let stand_in = Placeholder::Name.token();
    let mut text = String::new();
    let mut rest = template;
    while let Some((before, opened)) = rest.split_once("{{")
        && let Some((action, after)) = opened.split_once("}}")
    {
        text.push_str(before);
        text.push_str(&stand_in);
        text.extend(action.matches('\n'));
        rest = after;
    }
    text.push_str(rest);
    let has_data = |line: &str| !line.replace(&stand_in, "").trim().is_empty();
    let lines: Vec<&str> = text.lines().map(|line| if has_data(line) { line } else { "" }).collect();
    lines.join("\n")
}
