//! This module states what must hold for any version constraint.

use semver::Version;

use crate::fleet::{Constraint, exact_version};

const PROBES: [&str; 8] =
    ["0.0.0", "0.0.3", "0.2.0", "1.0.0-rc.1", "1.29.9", "1.30.0", "1.30.4-eks-a737599", "2.0.0+build"];

/// Any text is refused, or is a constraint that obeys the laws of `||` and `,`.
pub fn constraint(text: &str) {
    let parse = |text: &str| Constraint::parse(text).unwrap_or_else(|| panic!("{text:?} is refused"));
    if let Some(version) = exact_version(text) {
        let verdicts = [("", true), (">=", true), ("<=", true), ("~", true), ("^", true), ("!=", false)];
        for (operator, verdict) in verdicts.into_iter().chain([(">", false), ("<", false)]) {
            assert_eq!(parse(&format!("{operator}{text}")).matches(&version), verdict, "{operator}{text}");
        }
    }
    let Some(constraint) = Constraint::parse(text) else { return };
    assert_eq!(constraint.to_string(), text);
    let (wider, narrower) = (parse(&format!("{text} || 1.30.0")), parse(&format!(">=1.0.0, {text}")));
    for version in PROBES.into_iter().flat_map(Version::parse) {
        let matches = constraint.matches(&version);
        assert_eq!(wider.matches(&version), matches || version == Version::new(1, 30, 0), "{version}");
        assert!(matches || !narrower.matches(&version), "{version}");
        assert!(version.pre.is_empty() || text.contains('-') || !matches, "{version}");
    }
}

#[cfg(test)]
mod tests {
    use crate::random::for_mutated;

    const CORPUS: [&str; 7] =
        ["1.30", "v1.2.3-rc.1+b7", ">=1.29 <1.32", "1.30.x || ^2", "~>0.2, !=0.2.1", "1.29 - 1.31.4", "*"];
    const WORDS: &str = " |,| - |-0|+|.|x|*|v|0|9|>|<|=|!|~|^|é|18446744073709551615";

    #[test]
    fn holds_for_mutated_constraints() {
        for_mutated(10_000, &CORPUS, WORDS, &super::constraint);
    }
}
