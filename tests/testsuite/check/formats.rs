//! `validate --format`.

use serde_json::json;

use super::*;

/// With a warning, and an error that has a second place.
fn faulty() -> Fleet {
    fleet(&[(PROD_1, &in_prod(&values("é: 1.30"))), (PROD_2, &in_prod("environment: dev"))])
}

#[test]
fn text_goes_to_stderr_and_shows_the_lines() {
    let run = faulty().run("validate").fails("duplicate-key").never_shows("\u{1b}");
    let run = run.says("clusters/prod-2.yaml:3:1").says("environment: dev").says("clusters/prod-2.yaml:2:1");
    assert_eq!(run.stdout, "");
}

#[test]
fn json_holds_every_field() {
    assert_eq!(
        faulty().run("validate --format json").exits(1).json(),
        json!({"valid": false, "clusters": 2, "errors": 1, "warnings": 1, "diagnostics": [
            {
                "code": "lossy-scalar", "severity": "warning",
                "message": "unquoted 1.30 is read as 1.3 (cluster prod-1)",
                "file": PROD_1, "line": 6, "column": 10,
                "help": "write \"1.30\" for text, or 1.3 if that is meant",
                "clusters": ["prod-1"], "related": [],
            },
            {
                "code": "duplicate-key", "severity": "error",
                "message": "duplicate key `environment` (cluster prod-2)",
                "file": PROD_2, "line": 3, "column": 1,
                "help": "keep one of the two, or merge them",
                "clusters": ["prod-2"],
                "related": [{"message": "it is first set here", "file": PROD_2, "line": 2, "column": 1}],
            },
        ]})
    );
}

#[test]
fn every_report_is_json_even_without_a_fleet() {
    for command in ["validate", "explain a", "diff", "status"] {
        assert_eq!(problems_of(&Fleet::empty(), command), ["no-fleet"], "{command}");
    }
}

#[test]
fn github_gets_one_annotation_a_problem() {
    assert_eq!(
        faulty().run("validate --format github").exits(1).stdout,
        "::warning file=clusters/prod-1.yaml,line=6,col=10,title=lossy-scalar::\
         unquoted 1.30 is read as 1.3 (cluster prod-1)%0Ahelp: write \"1.30\" for text, or 1.3 if that is meant\n\
         ::error file=clusters/prod-2.yaml,line=3,col=1,title=duplicate-key::\
         duplicate key `environment` (cluster prod-2)%0Aclusters/prod-2.yaml:2: it is first set here\
         %0Ahelp: keep one of the two, or merge them\n"
    );
}

#[test]
fn sarif_results_name_a_rule_and_a_place() {
    let sarif = faulty().run("validate --format sarif").exits(1).json();
    assert_eq!(sarif["version"], "2.1.0");
    let (run, results) = (&sarif["runs"][0], list(&sarif["runs"][0]["results"]));
    assert_eq!(results.iter().map(|result| &result["level"]).collect::<Vec<_>>(), ["warning", "error"]);
    for result in results {
        assert!(list(&run["tool"]["driver"]["rules"]).iter().any(|rule| rule["id"] == result["ruleId"]));
    }
    assert_eq!(
        results[0]["locations"],
        json!([{"physicalLocation": {
            "artifactLocation": {"uri": PROD_1}, "region": {"startLine": 6, "startColumn": 10},
        }}])
    );
}

#[test]
fn paths_for_ci_start_at_the_repository_and_are_escaped() {
    let repository = Fleet::empty();
    repository.repository();
    for (path, bytes) in fleet(&[("clusters/é, 1%/a.yaml", "")]).files("") {
        repository.write(&format!("ops/{path}"), bytes);
    }
    let run = |format: &str| repository.run(&format!("-C ops validate --format {format}")).exits(1);
    run("github").prints("::error file=ops/clusters/é%2C 1%25/a.yaml,line=1,");
    run("sarif").prints("\"ops/clusters/%C3%A9%2C%201%25/a.yaml\"");
    run("json").prints("\"clusters/é, 1%/a.yaml\"");
}
