//! What a `version` refers to, and whether that can change without a commit.

use crate::fleet::{Constraint, exact_version};

/// Argo CD asks the server what a git reference is. Offline, only its shape can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GitReference {
    Commit,
    ShortCommit,
    /// `refs/...`
    Full,
    Tag,
    Range,
    Branch,
    Head,
}

impl GitReference {
    pub fn of(name: &str) -> Self {
        let is_hexadecimal = name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_numbered = name.trim_start_matches('v').split('.').all(|number| number.parse::<u32>().is_ok());
        match name {
            "HEAD" => Self::Head,
            _ if is_hexadecimal && matches!(name.len(), 40 | 64) => Self::Commit,
            _ if is_hexadecimal && name.len() >= 7 => Self::ShortCommit,
            _ if name.starts_with("refs/") => Self::Full,
            _ if is_numbered || version_in(name).is_some() => Self::Tag,
            _ if Constraint::parse(name).is_some() => Self::Range,
            _ => Self::Branch,
        }
    }
}

/// An exact version, also at the end of a git tag such as `chart-1.2.3`.
pub fn version_in(text: &str) -> Option<semver::Version> {
    let is_tag = text.starts_with(char::is_alphabetic) && !text.contains(' ');
    let mut tails = text.match_indices(['-', '/']).map(|(at, _)| &text[at + 1..]).filter(|_| is_tag);
    exact_version(text).or_else(|| tails.find_map(exact_version))
}

/// A range or a branch. To Helm `1.2` is a range, and to git a tag.
pub fn is_floating(version: &str, is_git: bool) -> bool {
    match GitReference::of(version) {
        _ if version.contains("{{") => false,
        GitReference::Commit | GitReference::ShortCommit => false,
        GitReference::Full => !version.starts_with("refs/tags/"),
        GitReference::Tag => !is_git && version_in(version).is_none(),
        GitReference::Range | GitReference::Branch | GitReference::Head => true,
    }
}
