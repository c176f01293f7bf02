//! This module states what must hold for any text in a house rule's `require`, `allow` or `deny`.

use crate::check::rules::cel::{Operand, Outcome, Program};
use crate::check::rules::subject::VARIABLES;
use crate::diagnostic::Span;
use crate::fleet::rules::PathPattern;
use crate::yaml::{Node, Text, map};

const SECRET: &str = "Tr0ub4dor";

/// Any text is refused, or is a path or an expression that evaluates without a panic and quotes no value.
pub fn rule(text: &str) {
    if let Ok(pattern) = PathPattern::parse(text, Span::GENERATED) {
        let anything = vec![Text::from("*"); pattern.depth()];
        assert!(pattern.meets(&anything) && pattern.covers(&[]) == (pattern.depth() == 0));
    }
    let Ok(program) = Program::compile(text, VARIABLES) else { return };
    let samples =
        [Node::from(SECRET), Node::from(2), Node::from_iter([map! { SECRET => SECRET }]), Node::null()];
    for clause in &program.clauses {
        for operand in samples.iter().cloned().map(Operand::Set).chain([Operand::Unset, Operand::Unknown]) {
            match clause.evaluate(&vec![operand.clone(); clause.inputs.len()]) {
                Outcome::Error(why) => assert!(!why.contains(SECRET) || text.contains(SECRET), "{why}"),
                Outcome::Lacks(position) => {
                    assert!(position < clause.inputs.len() && !matches!(operand, Operand::Set(_)));
                }
                Outcome::Holds | Outcome::Fails => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::random::for_mutated;

    const CORPUS: [&str; 5] = [
        "values.a >= 2 && has(values.b)",
        "images.all(i, i.startsWith('a/') || i[values.k] == 1)",
        "object.?a.orValue({'b': [1]}).b[0] != int(values.c)",
        "addons.*.values[\"a.b\"].c+",
        "addons.web.extraCharts.*.version",
    ];
    const WORDS: &str = " |.|.?|*|(|)|[|]|{|}|'|\"|\\|!|-|+|?|:|,|&&| in |values|null|1.5|é|size(|.map(a, a)";

    #[test]
    fn holds_for_mutated_rules() {
        for_mutated(1000, &CORPUS, WORDS, &super::rule);
    }
}
