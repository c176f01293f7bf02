//! This module checks an SSH host's key. libgit2's own check accepts revoked keys, misses wildcards, and
//! fails on one bad line.

use std::path::Path;

use hmac::{Hmac, KeyInit, Mac};
use ssh_key::known_hosts::{Entry, HostPatterns, Marker};
use ssh_key::{HashAlg, PublicKey};

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::text::lossy;

/// A `KnownHost` is what the known_hosts files say of one host.
pub struct KnownHost {
    /// This is `host`, or `[host]:port` for a port other than 22.
    name: String,
    files: String,
    scan_command: String,
    trusted: Vec<PublicKey>,
    revoked: Vec<PublicKey>,
}

impl KnownHost {
    pub fn find(files: &[&Path], host: &str, port: u16) -> Result<Self> {
        let names: Vec<String> = files.iter().map(|file| file.display().to_string()).collect();
        let mut known = Self {
            name: if port == 22 { host.to_owned() } else { format!("[{host}]:{port}") },
            files: names.join(" or "),
            scan_command: format!("ssh-keyscan -p {port} {host}"),
            trusted: Vec::new(),
            revoked: Vec::new(),
        };
        let mut has_authority = false;
        for text in files.iter().filter_map(|file| std::fs::read(file).ok()) {
            let entries = lossy(&text).lines().filter_map(entry).collect::<Vec<_>>();
            for entry in entries.iter().filter(|entry| matches(entry.host_patterns(), &known.name)) {
                match entry.marker() {
                    Some(Marker::Revoked) => known.revoked.push(entry.public_key().clone()),
                    Some(_) => has_authority = true,
                    None => known.trusted.push(entry.public_key().clone()),
                }
            }
        }
        if known.trusted.iter().any(|key| !known.is_revoked(key)) {
            return Ok(known);
        }
        let problem = if has_authority {
            "is known only by a certificate authority, which needs `transport: system`"
        } else if known.revoked.is_empty() {
            "has no key"
        } else {
            "has only a revoked key"
        };
        Err(known.refusal(format!("the host {} {problem} in {}", known.name, known.files)))
    }

    fn is_revoked(&self, key: &PublicKey) -> bool {
        self.revoked.iter().any(|revoked| revoked.key_data() == key.key_data())
    }

    fn refusal(&self, message: String) -> Diagnostic {
        Diagnostic::new(Code::HostKey, message).help(format!(
            "confirm the host's fingerprint with its operator, then add the output of `{}` \
             to known_hosts (STACKGEN_GIT_KNOWN_HOSTS names another file)",
            self.scan_command
        ))
    }

    pub fn verify(&self, presented: &[u8]) -> Result<()> {
        let key = PublicKey::from_bytes(presented)
            .map_err(|_| self.refusal(format!("{} presents a host key that cannot be read", self.name)))?;
        let problem = if self.is_revoked(&key) {
            "is marked @revoked"
        } else if self.trusted.iter().any(|trusted| trusted.key_data() == key.key_data()) {
            return Ok(());
        } else {
            "is not the one"
        };
        Err(self.refusal(format!(
            "the host key of {} ({}) {problem} in {}",
            self.name,
            key.fingerprint(HashAlg::Sha256),
            self.files
        )))
    }

    /// Returns a file of just the usable keys, from which libgit2 learns which key types to ask the host for.
    pub fn plain_lines(&self) -> String {
        let usable = self
            .trusted
            .iter()
            .filter(|key| !self.is_revoked(key) && !key.algorithm().as_str().starts_with("sk-"));
        usable.filter_map(|key| Some(format!("{} {}\n", self.name, key.to_openssh().ok()?))).collect()
    }
}

fn entry(line: &str) -> Option<Entry> {
    let line = line.trim_start();
    if line.starts_with('#') {
        return None;
    }
    let count = if line.starts_with('@') { 4 } else { 3 };
    let fields: Vec<&str> = line.split_whitespace().take(count).collect();
    fields.join(" ").parse().ok()
}

fn matches(patterns: &HostPatterns, name: &str) -> bool {
    match patterns {
        HostPatterns::HashedName { salt, hash } => Hmac::<sha1::Sha1>::new_from_slice(salt)
            .is_ok_and(|mac| mac.chain_update(name).verify_slice(hash).is_ok()),
        HostPatterns::Patterns(patterns) => {
            // Brackets are plain characters here, and only `*` and `?` are wildcards.
            let fits = |pattern: &str| {
                let mut literal = Vec::from_iter(pattern.to_lowercase().replace('[', "[[]").chars());
                // To the library, `**` stands for folders, and is an error within a name.
                literal.dedup_by(|one, other| (*one, *other) == ('*', '*'));
                glob::Pattern::new(&String::from_iter(literal)).is_ok_and(|pattern| pattern.matches(name))
            };
            !patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')).any(fits)
                && patterns.iter().any(|pattern| fits(pattern))
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use regex_lite::Regex;

    use super::{HostPatterns, entry, matches};
    use crate::random::{for_all, for_mutated};

    #[test]
    fn patterns_match_as_in_openssh() {
        for_all(1000, (vec(r"!?[aA*?\[\]]{1,4}", 1..3), r"[a\[\]]{1,3}"), |(patterns, name)| {
            let fits = |pattern: &str| {
                let escaped = regex_lite::escape(&pattern.to_lowercase());
                let expression = escaped.replace(r"\*", ".*").replace(r"\?", ".");
                Regex::new(&format!("^{expression}$")).unwrap().is_match(&name)
            };
            let is_excluded = patterns.iter().any(|pattern| pattern.strip_prefix('!').is_some_and(fits));
            let expected = !is_excluded && patterns.iter().any(|pattern| fits(pattern));
            assert_eq!(matches(&HostPatterns::Patterns(patterns), &name), expected);
        });
    }

    #[test]
    fn a_damaged_line_keeps_its_marker_or_is_passed_over() {
        let corpus = [
            "@revoked a,[b]:2 ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB c",
            "|1|AQEBAQEBAQEBAQEBAQEBAQEBAQE=|AQEBAQEBAQEBAQEBAQEBAQEBAQE= ssh-ed25519 \
         AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB",
        ];
        assert!(corpus.iter().all(|line| entry(line).is_some()));
        for_mutated(300, &corpus, "@|#| |\t|,|!|*|=|é", &|line| {
            let Some(read) = entry(line) else { return };
            assert_eq!(read.marker().is_some(), line.trim_start().starts_with('@'));
        });
    }
}
