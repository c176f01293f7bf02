//! The text report is capped, and the formats for programs are whole.

use super::*;

fn lines(count: usize, line: &str) -> String {
    (0..count).map(|at| line.replace('#', &at.to_string()) + "\n").collect()
}

#[test]
fn errors_get_the_room_before_warnings() {
    let fleet = fleet(&[(DEFAULTS, &values(&(lines(300, "tag#: 1.10") + &lines(30, "b#: ${{ a"))))]);
    let run =
        fleet.run("validate").exits(1).says("Not shown: 230 more warnings.").says("30 errors, 300 warnings");
    assert_eq!(run.stderr.matches("error[expression]").count(), 30);
    assert_eq!(run.stderr.matches("warning[lossy-scalar]").count(), 70);
    assert_eq!(problems(&fleet).len(), 330);
    assert_eq!(fleet.run("validate --format github").stdout.lines().count(), 330);
    assert_eq!(list(&fleet.run("validate --format sarif").json()["runs"][0]["results"]).len(), 330);
}

#[test]
fn a_report_that_just_fits_is_whole() {
    fleet(&[(DEFAULTS, &values(&lines(100, "tag#: 1.10")))]).run("validate").ok().never_shows("Not shown");
}

#[test]
fn thousands_of_unknown_parents_are_counted() {
    let fleet = fleet(&[(PROD, &format!("extends:\n{}", lines(3000, "- a#")))]);
    fleet.run("validate").fails("unknown-layer").says("Not shown: 2900 more errors.");
}

#[test]
fn thousands_of_unclosed_expressions_are_refused() {
    let in_one = fleet(&[(DEFAULTS, &values(&format!("a: {}", "${{ ".repeat(20_000))))]);
    in_one.run("validate").fails("expression").says("never closed").says("1 error,");
    let in_many = fleet(&[(DEFAULTS, &values(&lines(20_000, "a#: ${{ a")))]);
    // The one further error is that values of this size are too large for Argo CD.
    in_many.run("validate").fails("expression").says("Not shown: 19901 more errors.");
}

#[test]
fn each_of_many_bad_expressions_in_one_value_is_reported_once_at_its_line() {
    let text = lines(1000, "  ${{ wrong# }} ${{ cluster.facts.f# }} ${{ wrong0 }}");
    let expected = (5..1005).flat_map(|line| {
        [format!("expression defaults.yaml:{line}"), format!("missing-fact defaults.yaml:{line}")]
    });
    assert_eq!(problems_in_defaults(&values(&format!("a: |\n{text}"))), Vec::from_iter(expected));
}
