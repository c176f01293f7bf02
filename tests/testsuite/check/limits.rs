//! Files far beyond real use are refused, before they take much memory.

use super::*;

#[track_caller]
fn is_refused(layer: &str, limit: &str) {
    fleet(&[(DEFAULTS, layer)]).spawn("validate").fails("limit").says("defaults.yaml").says(limit);
}

#[test]
fn file_size() {
    let fleet = fleet(&[(DEFAULTS, &"#".repeat((8 << 20) + 1))]);
    fleet.spawn("validate").fails("limit").says("larger than 8 MiB");
    fleet.stage();
    fleet.spawn("validate --staged").fails("limit").says("larger than 8 MiB");
}

#[test]
fn a_huge_file_is_not_read_at_all() {
    let fleet = fleet(&[]);
    std::fs::File::create(fleet.root.join(DEFAULTS)).unwrap().set_len(65 << 20).unwrap();
    fleet.spawn("validate").fails("limit").says("larger than 64 MiB");
}

#[test]
fn nesting() {
    let nested = |depth: usize| values(&format!("a: {}{}", "[".repeat(depth), "]".repeat(depth)));
    assert_eq!(problems_in_defaults(&nested(96)), NONE);
    is_refused(&nested(97), "100 levels");
    is_refused(&nested(50_000), "100 levels");
    is_refused(&values(&format!("a:\n{}x", "- ".repeat(50_000))), "100 levels");
}

#[test]
fn nesting_through_aliases() {
    let chain: String = (1..200).map(|at| format!("a{at}: &a{at} [*a{}]\n", at - 1)).collect();
    is_refused(&values(&format!("a0: &a0 x\n{chain}")), "100 levels");
}

#[test]
fn aliases_that_multiply() {
    let level = |at: usize| format!("a{at}: &a{at} [{}]\n", format!("*a{}, ", at - 1).repeat(9));
    is_refused(&values(&format!("a0: &a0 x\n{}", (1..20).map(level).collect::<String>())), "500000 values");
    is_refused(&values(&format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a, ".repeat(400))), "32 MiB");
}

#[test]
fn expressions_that_multiply() {
    let uses = values(&format!("a: {}", "${{ cluster.facts.a }}".repeat(1000)));
    is_refused(&format!("{uses}facts: {{a: {}}}", "x".repeat(100_000)), "MiB");
}

#[test]
fn deeply_nested_expressions() {
    let layer = values(&format!("a: ${{{{ {}1{} }}}}", "(string ".repeat(5000), ")".repeat(5000)));
    fleet(&[(DEFAULTS, &layer)]).spawn("validate").fails("expression").says("too deeply nested");
}
