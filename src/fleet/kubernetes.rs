//! This module parses Kubernetes versions, and the names of stacks, which are made from them.

use std::fmt;

use schemars::{Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::read::{Read, read_parsed};
use crate::diagnostic::Report;
use crate::yaml::{Node, Text};

/// A `Minor` is a minor version of Kubernetes: `Minor(30)` is 1.30.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Minor(pub u16);

fn number(text: &str) -> Option<u16> {
    let is_canonical =
        text.bytes().all(|byte| byte.is_ascii_digit()) && (text == "0" || !text.starts_with('0'));
    if is_canonical { text.parse().ok() } else { None }
}

impl Minor {
    pub fn parse(text: &str) -> Option<Self> {
        number(text.strip_prefix("1.")?).filter(|minor| *minor < 1000).map(Self)
    }

    pub fn previous(self) -> Option<Self> {
        self.0.checked_sub(1).map(Self)
    }

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

impl fmt::Display for Minor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

/// A `KubernetesVersion` is a cluster's version, such as `1.30` or `v1.30.4-eks-a737599`.
#[derive(Clone, Debug)]
pub struct KubernetesVersion {
    pub written: Text,
    pub minor: Minor,
    patch: u16,
}

impl KubernetesVersion {
    pub fn parse(written: &str) -> Option<Self> {
        let core = written.strip_prefix('v').unwrap_or(written).split(['-', '+']).next()?;
        let (minor, patch) = match Minor::parse(core) {
            Some(minor) => (minor, 0),
            None => {
                core.rsplit_once('.').and_then(|(minor, patch)| Minor::parse(minor).zip(number(patch)))?
            }
        };
        Some(Self { written: written.into(), minor, patch })
    }

    /// Returns the version without the vendor's suffix, which would make it a prerelease that no plain range
    /// matches.
    pub fn release(&self) -> semver::Version {
        semver::Version::new(1, self.minor.0.into(), self.patch.into())
    }
}

impl Read for KubernetesVersion {
    fn read(node: &Node, key: &str, report: &mut Report) -> Option<Self> {
        read_parsed(node, key, report, Self::parse, "write it as 1.30, v1.30.4 or v1.30.4-eks-a737599")
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        Text::schema(generator)
    }
}

/// A `StackId` names a stack: `1.30` is a minor's editable stack, and `1.30-r2` a frozen revision of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StackId {
    pub minor: Minor,
    pub revision: Option<u16>,
}

impl StackId {
    pub fn editable(minor: Minor) -> Self {
        Self { minor, revision: None }
    }

    pub fn parse(text: &str) -> Option<Self> {
        match text.split_once("-r") {
            Some((minor, revision)) => {
                Some(Self { minor: Minor::parse(minor)?, revision: Some(number(revision)?) })
            }
            None => Minor::parse(text).map(Self::editable),
        }
    }
}

impl fmt::Display for StackId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.revision {
            Some(revision) => write!(f, "{}-r{revision}", self.minor),
            None => self.minor.fmt(f),
        }
    }
}

impl Read for StackId {
    fn read(node: &Node, _: &str, report: &mut Report) -> Option<Self> {
        read_parsed(
            node,
            "pin",
            report,
            Self::parse,
            "write a revision such as 1.30-r2, or 1.30 for the editable stack",
        )
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        Text::schema(generator)
    }
}

macro_rules! serde_as_text {
    ($($type:ty),*) => {$(
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = Text::deserialize(deserializer)?;
                Self::parse(&text).ok_or_else(|| serde::de::Error::custom("not a minor or revision"))
            }
        }
    )*};
}

serde_as_text!(Minor, StackId);

#[cfg(test)]
mod tests {
    use super::{KubernetesVersion, StackId};
    use crate::random::for_mutated;

    #[test]
    fn a_stack_has_one_spelling_and_a_version_starts_with_its_minor() {
        for_mutated(1000, &["1.30", "1.9-r12", "v1.30.4-eks-a737599"], "0|9|65536|.|-r|-|+|v|é", &|text| {
            assert!(StackId::parse(text).is_none_or(|id| id.to_string() == text));
            if let Some(version) = KubernetesVersion::parse(text) {
                let rest = text.trim_start_matches('v').strip_prefix(&version.minor.to_string()).unwrap();
                assert!(rest.is_empty() || rest.starts_with(['.', '-', '+']));
            }
        });
    }
}
