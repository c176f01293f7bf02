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

#[cfg(test)]
mod tests {
    use super::HelmIgnore;
    use crate::random::for_mutated;

    #[test]
    fn a_rule_holds_whatever_else_the_file_has_unless_that_negates() {
        let corpus = ["# comment\r\n*.swp\n.git/\n/docs/*.md\n[a-c]?\n"];
        for_mutated(300, &corpus, "*|**|[|]|/|!|#|\n| |é", &|others| {
            let ignored = HelmIgnore::parse(format!("{others}\r\n private.* \r\n").as_bytes());
            let negates = others.lines().any(|line| line.trim().starts_with('!'));
            for path in ["private.key", "a/b/private.pem"] {
                assert_eq!(ignored.matches(path, false), !negates, "{path}");
            }
        });
    }
}
