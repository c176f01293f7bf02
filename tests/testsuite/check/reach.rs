//! One run finds every problem, each once: in shared files, and in those that no cluster uses.

use serde_json::json;

use super::*;

#[test]
fn one_run_reports_every_problem() {
    let fleet = fleet(&[
        (DEFAULTS, &values("a: ${{ cluster.facts.a }}\ntag: 1.30")),
        (PROD_1, "environment: prd\ntenant: nobody\n"),
        ("clusters/prod-3.yaml", "labels:\n\ta: b"),
        ("tenants/idle.yaml", "lables: {}"),
    ]);
    assert_eq!(
        problems(&fleet),
        [
            "lossy-scalar defaults.yaml:5",
            "missing-key clusters/prod-1.yaml:1",
            "unknown-layer clusters/prod-1.yaml:1",
            "unknown-layer clusters/prod-1.yaml:2",
            "yaml-tab clusters/prod-3.yaml:2",
            "missing-fact defaults.yaml:4",
            "unknown-key tenants/idle.yaml:1",
        ]
    );
}

#[test]
fn a_shared_fault_is_reported_once_with_its_clusters() {
    for layer in ["addons: [", &web("namespce: a"), &values("a: ${{ cluster.nme }}")] {
        let fleet = fleet(&[(PROD, layer), ("clusters/lab.yaml", "kubernetesVersion: \"1.30\"")]);
        (3..=20).for_each(|number| fleet.write(&format!("clusters/prod-{number}.yaml"), IN_PROD));
        fleet.run("validate").exits(1).says("(20 clusters: prod-1, ").says("Checked 21 clusters: 1 error,");
    }
}

#[test]
fn a_missing_fact_names_only_the_clusters_that_lack_it() {
    let fleet =
        fleet(&[(DEFAULTS, &values("a: ${{ cluster.facts.a }}")), (PROD_1, &in_prod("facts: {a: b}"))]);
    assert_eq!(fleet.run("validate --format json").json()["diagnostics"][0]["clusters"], json!(["prod-2"]));
}

#[test]
fn a_values_file_named_twice_is_reported_once() {
    let fleet = fleet(&[
        ("files/web.yaml", "a: 1\na: 2\n"),
        (DEFAULTS, &web("valuesFiles: [files/web.yaml]")),
        (PROD, &web("valuesFiles: [../files/web.yaml]")),
    ]);
    assert_eq!(problems(&fleet), ["duplicate-key files/web.yaml:2"]);
}

#[test]
fn files_that_no_cluster_uses_are_checked() {
    for (file, contents, expected) in [
        ("environments/next.yaml", "stacks: {\"1.30\": 1.30-r9}", "invalid-pin environments/next.yaml:1"),
        ("stacks/1.31.yaml", &web("repoUrl: https://example.com"), "missing-key stacks/1.31.yaml:2"),
        ("stacks/1.31.yaml", "extends: bsae", "unknown-layer stacks/1.31.yaml:1"),
        ("stacks/part.yaml", "addons: [", "yaml-syntax stacks/part.yaml:1"),
        ("tenants/idle.yaml", "addons: {wbe: {namespace: a}}", "unknown-addon tenants/idle.yaml:1"),
        ("tenants/idle.yaml", &values("a: ${{ cluster.nme }}"), "expression tenants/idle.yaml:4"),
        ("tenants/idle.yaml", &web("valuesFiles: [a.yaml]"), "missing-file tenants/idle.yaml:3"),
        ("tenants/idle.yaml", &web("application: {sepc: {}}"), "invalid-patch tenants/idle.yaml:3"),
        ("tenants/idle.yaml", &web("dependsOn: [cach]"), "unknown-addon tenants/idle.yaml:3"),
    ] {
        let mut found = problems(&fleet(&[(file, contents)]));
        found.retain(|problem| !problem.starts_with("unreached"));
        assert_eq!(found, [expected]);
    }
}

#[test]
fn an_unused_stack_may_need_facts() {
    let stack = format!("extends: \"1.30\"\n{}", values("a: ${{ cluster.facts.region }}"));
    assert_eq!(problems(&fleet(&[("stacks/1.31.yaml", &stack)])), NONE);
}

#[test]
fn what_reaches_no_cluster_draws_a_warning_until_one_does() {
    let variant = web("variants:\n  - when: {labels: {gpu: a100}}\n    namespace: gpu");
    for (file, contents, line, cluster) in [
        (DEFAULTS, "addons:\n  cache:\n    values: {a: 1}", 2, "addons: {cache: {enabled: true}}"),
        (DEFAULTS, &variant, 4, "labels: {gpu: a100}"),
        (DEFAULTS, &variant.replace("web", "\"*\""), 4, "labels: {gpu: a100}"),
        ("profiles/gpu.yaml", "when: {labels: {gpu: a100}}", 1, "labels: {gpu: a100}"),
        ("tenants/payments.yaml", &values("a: 1"), 1, "tenant: payments"),
    ] {
        let fleet = fleet(&[(file, contents)]);
        assert_eq!(problems(&fleet), [format!("unreached {file}:{line}")]);
        fleet.write(PROD_1, in_prod(cluster));
        assert_eq!(problems(&fleet), NONE);
    }
}

#[test]
fn what_is_meant_to_lie_idle_draws_none() {
    assert_eq!(problems_in_defaults("addons: {cache: {enabled: false}}"), NONE);
    assert_eq!(problems_in_defaults(&web("variants: [{when: {version: \">=2\"}, values: {a: 1}}]")), NONE);
}

#[test]
fn a_broken_cluster_does_not_make_its_overrides_look_unreached() {
    let fleet = fleet(&[("tenants/payments.yaml", &values("a: 1")), (PROD_1, &in_prod("tenant: [payments"))]);
    assert_eq!(problems(&fleet), ["yaml-syntax clusters/prod-1.yaml:3"]);
}

#[test]
fn a_part_that_no_stack_extends_reaches_no_cluster() {
    let fleet = fleet(&[("stacks/base.yaml", &values("a: 1"))]);
    assert_eq!(problems(&fleet), ["unreached stacks/base.yaml:1"]);
    fleet.write(STACK, format!("extends: base\n{ADDONS}"));
    assert_eq!(problems(&fleet), NONE);
}
