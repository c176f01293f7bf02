//! Whatever a fact or key holds, it stays text.

use serde_json::json;

use super::*;

const FACT: &str = "a\"b'c: #d\n---\n::error::e %0A\r``` @all </details> {{ f }} \u{1b}[2J";

fn with_fact(fact: &str) -> Fleet {
    let fleet = committed(&[]);
    let uses = values("whole: ${{ cluster.facts.a }}\npart: <${{ cluster.facts.a }}>");
    fleet.write(DEFAULTS, format!("{uses}facts: {}", json!({"a": fact})));
    fleet
}

#[test]
fn in_the_manifests_of_both_engines() {
    let (fleet, expected) = (with_fact(FACT), json!({"whole": FACT, "part": format!("<{FACT}>")}));
    assert_eq!(fleet.values("prod-1", "web"), expected);
    let documents = fleet.run("render --cluster prod-1 --engine flux").ok().documents();
    let release = documents.iter().find(|document| document["kind"] == "HelmRelease").unwrap();
    assert_eq!(release["spec"]["values"], expected);
}

#[test]
fn what_an_expression_yields_is_not_evaluated_again() {
    assert_eq!(with_fact("${{ cluster.name }}").values("prod-1", "web")["whole"], "${{ cluster.name }}");
}

#[test]
fn in_reports_for_a_terminal() {
    let fleet = with_fact(FACT);
    for command in ["explain prod-1", "explain prod-1 web", "explain prod-1 web whole", "diff"] {
        fleet
            .run(command)
            .ok()
            .prints("@all")
            .never_shows("\u{1b}")
            .never_shows("\r")
            .never_shows("\n::error");
    }
}

#[test]
fn in_annotations() {
    let fleet = fleet(&[(DEFAULTS, &json!({FACT: 1}).to_string())]);
    let run =
        fleet.run("validate --format github").exits(1).never_shows("\r").prints("%0A::error::e %250A%0D");
    assert_eq!(run.stdout.lines().count(), 1);
    fleet.run("validate").exits(1).never_shows("\u{1b}").never_shows("\n::error");
}

#[test]
fn in_a_code_span_of_markdown() {
    let run = with_fact("`` @all\r# a").run("diff --format markdown").ok();
    run.prints("- `web` `values.whole` (unset) -> ``` \"`` @all\\u000d# a\" ``` on 2 clusters");
}

#[test]
fn in_a_code_block_of_markdown() {
    let long = "x".repeat(70);
    let run = with_fact(&format!("````\n@all {long}\n")).run("diff --format markdown").ok();
    run.prints(&format!("\n  `````diff\n  + ````\n  + @all {long}\n  `````\n"));
}
