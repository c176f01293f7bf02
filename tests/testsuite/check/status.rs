//! `status`.

use serde_json::json;

use super::*;

#[test]
fn each_minor_has_a_table_in_the_order_of_promotion() {
    let fleet = promoted(&[
        ("stacks/1.31.yaml", ADDONS),
        ("clusters/test-2.yaml", "kubernetesVersion: \"1.31\"\nenvironment: test"),
        (PROD_1, &in_prod("labels: {enable_cache: \"true\"}")),
    ]);
    fleet.run("status").ok().prints(
        "\
Kubernetes 1.30  test   prod
stack            1.30   1.30-r1
clusters         1      2
cache            -      2.0.0 (1)
web              1.3.0  1.2.3

Kubernetes 1.31  test   prod
stack            1.31   no pin
clusters         1      0
web              1.2.3  -
",
    );
}

#[test]
fn a_version_other_than_the_stacks_is_marked() {
    let fleet = fleet(&[
        ("clusters/held.yaml", &in_prod(&web("version: 1.0.0"))),
        (PROD_1, &in_prod(&web("version: 1.2.3"))),
    ]);
    let run = fleet.run("status").ok().prints(" 1.2.3* (2)\n").prints("web 1.0.0, not 1.2.3, on 1 cluster");
    run.prints("held (clusters/held.yaml:5)");
    let status = fleet.run("status --format json").ok().json();
    assert_eq!(
        status["environments"],
        json!([{
            "environment": "prod", "kubernetesMinor": "1.30", "stack": "1.30", "clusters": 3,
            "addons": {"web": [{"version": "1.2.3", "clusters": 2}, {"version": "1.0.0", "clusters": 1}]},
        }])
    );
    assert_eq!(
        status["clusters"][0],
        json!({
            "name": "held", "kubernetesMinor": "1.30", "environment": "prod", "stack": "1.30",
            "addons": {"web": "1.0.0"},
            "pinnedAway": [{"addon": "web", "runs": "1.0.0", "expected": "1.2.3", "origin": "clusters/held.yaml:5"}],
        })
    );
}

#[test]
fn a_stack_other_than_the_environments_is_marked() {
    let fleet = promoted(&[("clusters/canary.yaml", &in_prod("stacks: {\"1.30\": \"1.30\"}"))]);
    let run = fleet.run("status --env prod").ok().prints("Kubernetes 1.30  prod\n").prints("1.30-r1*");
    run.prints("stack 1.30, not 1.30-r1, on 1 cluster").prints("canary (clusters/canary.yaml:3)");
}

#[test]
fn a_broken_cluster_fails_without_hiding_the_others() {
    fleet(&[(PROD_1, "[")]).run("status").fails("yaml-syntax").prints("1.2.3");
}

#[test]
fn a_thousand_clusters_fit_in_80_columns() {
    let fleet = fleet(&[]);
    let environment = |number: usize| format!("production-europe-west-{}", number % 10);
    (0..10).for_each(|number| fleet.write(&format!("environments/{}.yaml", environment(number)), ""));
    for number in 2..1000 {
        let pin = if number % 7 == 0 { web(&format!("version: 1.1.{number}")) } else { String::new() };
        fleet.write(
            &format!("clusters/a-rather-long-name-for-cluster-{number}.yaml"),
            format!("kubernetesVersion: \"1.30\"\nenvironment: {}\n{pin}", environment(number)),
        );
    }
    let report = fleet.run("status").ok().prints("and 130 more").stdout;
    assert!(report.lines().all(|line| line.chars().count() <= 80) && report.lines().count() < 60, "{report}");
    let counts =
        report.lines().filter_map(|line| line.strip_prefix("clusters")).flat_map(str::split_whitespace);
    assert_eq!(counts.map(|count| count.parse::<usize>().unwrap()).sum::<usize>(), 1000);
}
