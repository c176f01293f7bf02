//! This module names the engines that apply the output, and their versions.

use std::fmt;

use schemars::{Schema, SchemaGenerator};

use super::read::{Read, keyword, read_parsed};
use crate::diagnostic::Report;
use crate::yaml::{Node, Text};

keyword! {
    /// An engine is the GitOps controller that applies a cluster's output.
    #[derive(Default)]
    pub enum Engine { #[default] Argocd = "argocd", Flux = "flux" }
}

/// An `EngineVersion` is a major and a minor version. A patch release changes nothing that stackgen renders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EngineVersion(pub u16, pub u16);

impl Engine {
    /// Returns the name as the engine's project writes it.
    pub fn title(self) -> &'static str {
        match self {
            Self::Argocd => "Argo CD",
            Self::Flux => "Flux",
        }
    }

    /// Returns the version that is rendered for when the fleet names none.
    pub fn default_version(self) -> EngineVersion {
        match self {
            Self::Argocd => EngineVersion(3, 4),
            Self::Flux => EngineVersion(2, 8),
        }
    }

    /// Returns the versions that stackgen can render for, oldest first.
    pub fn versions(self) -> Vec<EngineVersion> {
        let minors = |major, minors: std::ops::RangeInclusive<u16>| {
            minors.map(move |minor| EngineVersion(major, minor))
        };
        match self {
            Self::Argocd => minors(2, 12..=14).chain(minors(3, 0..=5)).collect(),
            Self::Flux => minors(2, 4..=9).collect(),
        }
    }
}

impl EngineVersion {
    /// Reads `2.7`, `2.7.5` or `v2.7.5`.
    pub fn parse(text: &str) -> Option<Self> {
        let release = text.strip_prefix('v').unwrap_or(text).split(['-', '+']).next()?;
        let numbers: Vec<u16> =
            release.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        match numbers[..] {
            [major, minor] | [major, minor, _] => Some(Self(major, minor)),
            _ => None,
        }
    }
}

impl fmt::Display for EngineVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

impl Read for EngineVersion {
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
        read_parsed(node, key, report, Self::parse, "write the engine's own version, such as 2.7 or v3.3.6")
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        Text::schema(generator)
    }
}
