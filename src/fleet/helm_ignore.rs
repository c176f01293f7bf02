//! This module reads a chart's `.helmignore`.

use crate::text::lossy;

/// A `HelmIgnore` names the files that Helm would not load. They stay out of the output too, since they
/// may be large, or private.
pub struct HelmIgnore(Vec<String>);

impl HelmIgnore {
    pub fn parse(bytes: &[u8]) -> Self {
        let text = lossy(bytes);
        let rules: Vec<String> = text
            .lines()
            .map(str::trim)
            .filter(|rule| !rule.is_empty() && !rule.starts_with('#'))
            .map(str::to_owned)
            .collect();
        // Helm gives `!` a meaning of its own. With the file copied along, Helm can apply it itself.
        Self(if rules.iter().any(|rule| rule.starts_with('!')) { Vec::new() } else { rules })
    }

    pub fn matches(&self, path: &str, is_folder: bool) -> bool {
        let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        self.0.iter().filter(|rule| is_folder || !rule.ends_with('/')).any(|rule| {
            let rule = rule.trim_end_matches('/');
            let subject = if rule.contains('/') { path } else { path.rsplit('/').next().unwrap_or(path) };
            glob::Pattern::new(rule.trim_start_matches('/'))
                .is_ok_and(|pattern| pattern.matches_with(subject, options))
        })
    }
}
