//! No command writes or publishes what `validate` calls an error on the clusters that it touches.

use super::*;

const REVISION: &str = "stacks/revisions/1.30-r2/stack.yaml";
const TEST_1: &str = "clusters/test-1.yaml";
const ROLLBACK: &str = "rollback 1.30 --env prod";

/// prod was promoted from `web` 1.2.3 in r1 to 1.3.0 in r2. The output is written, and `gitops` names an empty repository.
fn rolled_out() -> Fleet {
    let fleet = fleet(&[(TEST_1, "kubernetesVersion: \"1.30\"\nenvironment: test\n")]);
    let target = fleet.root.with_file_name("target.git");
    git2::Repository::init_bare(&target).unwrap();
    let url = url::Url::from_file_path(target).unwrap();
    let settings = format!(
        "apiVersion: stackgen/v1\npromotion: [test, prod]\ngitops: {{git: {{repositoryUrl: '{url}'}}}}\n"
    );
    fleet.write("stackgen.yaml", settings);
    fleet.run("promote 1.30 --all").ok();
    fleet.run("stack set 1.30 web=1.3.0").ok();
    fleet.run("promote 1.30").ok();
    fleet.run("render --write").ok();
    fleet
}

fn add_local_chart(fleet: &Fleet) {
    fleet.write("files/agent/Chart.yaml", "apiVersion: v2\nname: agent\nversion: 0.1.0\n");
    fleet.write("files/agent/values.yaml", "replicas: 1\n");
    fleet.write("files/agent/values.schema.json", r#"{"properties": {"replicas": {"type": "integer"}}}"#);
}

#[track_caller]
fn assert_nothing_ships(fleet: &Fleet, code: &str) {
    fleet.commit();
    let before = fleet.files("");
    let commands = [
        "validate",
        "validate --staged",
        "render",
        "render --cluster prod-1",
        "render --check",
        "render --write",
        "render --write --cluster prod-1",
        "render --write --env prod --allow-destructive",
        "bootstrap --cluster prod-1 --cnoe",
        "publish",
        "publish --env prod --allow-dirty",
    ];
    for command in commands {
        fleet.run(command).fails(code);
    }
    assert_eq!(fleet.files(""), before);
    let target = git2::Repository::open_bare(fleet.root.with_file_name("target.git")).unwrap();
    assert_eq!(target.references().unwrap().count(), 0);
}

#[test]
fn an_edited_revision_does_not_ship() {
    let fleet = rolled_out();
    fleet.replace(STACK, "1.3.0", "1.4.0");
    fleet.replace(REVISION, "1.3.0", "1.4.0");
    assert_nothing_ships(&fleet, "revision-edited");

    fleet.run("render --write --env test").ok();
    fleet.run(ROLLBACK).ok();
    fleet.run("publish --allow-dirty").ok();
}

#[test]
fn an_edited_revision_does_not_ship_to_discovered_clusters() {
    let fleet = rolled_out();
    fleet.remove(PROD_1);
    fleet.remove(PROD_2);
    fleet.write(DEFAULTS, "argocd: {layout: perAddon}\n");
    fleet.run("render --write").ok();
    fleet.replace(REVISION, "1.3.0", "1.4.0");
    fleet.run("render --write").fails("revision-edited");
}

#[test]
fn a_value_that_a_local_charts_schema_refuses_does_not_ship_even_without_a_lock() {
    let fleet = rolled_out();
    add_local_chart(&fleet);
    fleet.write(DEFAULTS, "addons:\n  agent: {path: files/agent, values: {replicas: 2}}\n");
    fleet.run("validate --strict").ok();

    fleet.replace(DEFAULTS, "replicas: 2", "replicas: many");
    assert_nothing_ships(&fleet, "chart-schema");
    fleet.run(ROLLBACK).fails("gate-validate").says("error[chart-schema]");
    fleet.run("stack set 1.30 web=1.5.0").fails("gate-validate").says("error[chart-schema]");
}

#[test]
fn an_error_in_an_addon_that_is_off_does_not_ship_either() {
    let faults = [
        ("valuesFiles: [absent.yaml]", "missing-file"),
        ("values: {a: '${{ clutser.name }}'}", "expression"),
        ("dependsOn: [nowhere]", "unknown-addon"),
        ("helmRelease: {spec: {timeuot: 1m}}", "invalid-patch"),
        ("namespace: Not_A_Name", "invalid-name"),
    ];
    let fleet = rolled_out();
    for (keys, code) in faults {
        fleet.write(DEFAULTS, format!("addons:\n  cache:\n    {keys}\n"));
        assert_nothing_ships(&fleet, code);
        fleet.run(ROLLBACK).fails(code);
    }
}

#[test]
fn an_error_that_only_other_clusters_have_does_not_delay_a_rollback() {
    let only_in_test = web("variants:\n- when: {environment: test}\n  valuesFiles: [absent.yaml]");
    let faults = [
        (STACK, "addons: [broken"),
        (TEST_1, "kubernetesVersion: \"1.30\"\nenvironment: test\ntenant: nobody\n"),
        ("environments/test.yaml", "addons: [broken"),
        (DEFAULTS, only_in_test.as_str()),
        ("stacks/1.31.yaml", "addons: {web: {version: 2.0.0}}\nunknown: key\n"),
    ];
    for (path, text) in faults {
        let fleet = rolled_out();
        fleet.write(path, text);
        fleet.run("validate").exits(1);
        fleet.run(ROLLBACK).ok().prints("web 1.3.0 -> 1.2.3 on 2 clusters");
        assert!(fleet.read("rendered/prod-1/stackgen/applicationset.yaml").contains("1.2.3"), "with {path}");
        fleet.commit();
        fleet.run("publish --env prod").ok().says("Pushed");
    }
}

#[test]
fn a_rollback_names_the_cluster_that_it_cannot_read() {
    let fleet = rolled_out();
    fleet.write(TEST_1, "environment: [broken");
    fleet.run(&format!("{ROLLBACK} --dry-run")).ok().says("warning[unchecked]").says("cluster test-1");
    fleet.run("rollback 1.30 --cluster prod-1 --dry-run").ok().never_shows("test-1");

    fleet.write(PROD_2, in_prod("tenant: nobody\n"));
    fleet.run(ROLLBACK).fails("unknown-layer").says("cluster prod-2");
    fleet.run("rollback 1.30 --cluster prod-1").ok();
}

#[test]
fn under_the_per_addon_layout_a_broken_editable_stack_does_not_delay_a_rollback() {
    let fleet = rolled_out();
    fleet.write(DEFAULTS, "argocd: {layout: perAddon}\n");
    fleet.run("render --write").ok();
    fleet.replace(STACK, "1.3.0", "not-a-version");
    fleet.run(ROLLBACK).ok().says("the output is left as it was");
    assert!(fleet.read(PROD).contains("1.30-r1"));
}

#[test]
fn diff_shows_the_change_and_warns_that_it_cannot_ship() {
    let fleet = rolled_out();
    fleet.commit();
    fleet.replace(REVISION, "1.3.0", "1.4.0");
    let diff = fleet.run("diff").ok().prints("web 1.3.0 -> 1.4.0");
    diff.says("warning[refused]").says("the revision 1.30-r2 is frozen");
}

#[test]
fn a_cluster_may_not_grow_without_bound() {
    let big = "x".repeat(500_000);
    let manifest = format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: big}}\ndata: {{a: {big}}}\n");
    let many = |line: fn(usize) -> String| (0..5000).map(line).collect::<String>();
    let layers = [
        web(&format!(
            "resources:\n  big:\n    file: files/big.yaml\n    namespaces:\n{}",
            many(|n| format!("    - n{n}\n"))
        )),
        web(&format!(
            "resources:\n{}",
            many(|n| format!("  r{n}: {{file: files/big.yaml, namespaces: n{n}}}\n"))
        )),
        web(&format!(
            "extraCharts:\n{}",
            many(|n| format!(
                "  c{n}: {{repoUrl: https://charts.example.com, version: 1.0.0, valuesFiles: files/big.yaml}}\n"
            ))
        )),
    ];
    for layer in layers {
        let fleet = fleet(&[(DEFAULTS, &layer), ("files/big.yaml", &manifest)]);
        fleet.run("render --cluster prod-1").fails("limit").says("more than 64 MiB").says("defaults.yaml:");
    }
}

#[test]
fn a_misnamed_layer_is_named_whatever_is_selected() {
    let fleet = rolled_out();
    fleet.write("defaults.YAML", values("replicas: 2"));
    for command in ["render --write --cluster prod-1", "render --write --env prod", ROLLBACK] {
        fleet.run(command).ok().says("warning[ignored-file]");
    }
}

#[test]
fn values_that_break_a_schema_do_not_ship_to_discovered_clusters() {
    let layer = |replicas: &str| {
        format!(
            "argocd: {{layout: perAddon}}\naddons: {{agent: {{path: files/agent, values: {{replicas: {replicas}}}}}}}\n"
        )
    };
    let fleet = fleet(&[(DEFAULTS, &layer("many")), (PROD_1, &in_prod("addons: {agent: {enabled: false}}"))]);
    fleet.remove(PROD_2);
    add_local_chart(&fleet);
    for command in ["validate", "render --write"] {
        fleet.run(command).fails("chart-schema").says("defaults.yaml:2");
    }
    for replicas in ["2", "'${{ cluster.facts.replicas }}'"] {
        fleet.write(DEFAULTS, layer(replicas));
        fleet.run("validate").ok().never_shows("chart-schema");
    }
}

#[test]
fn a_cluster_that_collides_with_an_unselected_one_does_not_ship() {
    let fleet = rolled_out();
    let connection = "connection: {server: 'https://k8s.example.com', aws: {clusterName: a}}\n";
    fleet.write(PROD_1, in_prod(connection));
    fleet.write(PROD_2, in_prod(connection));
    fleet.commit();
    let commands = [
        "validate",
        "render --write --cluster prod-2 --allow-destructive",
        "publish --cluster prod-2",
        ROLLBACK,
    ];
    for command in commands {
        fleet.run(command).fails("name-collision");
    }
    fleet.run("publish --cluster test-1").ok();
}

#[test]
fn an_uncommitted_fix_does_not_pass_the_gate_for_a_commit() {
    let fleet = promoted(&[(PROD_1, &in_prod("addons: {nope: {enabled: true}}"))]);
    fleet.write(PROD, "");
    fleet.remove("stacks/revisions/1.30-r1/stack.yaml");
    fleet.commit();
    fleet.write(PROD_1, IN_PROD);
    fleet.run("promote 1.30 --all --commit").fails("uncommitted").says("unknown addon `nope`");
    fleet.commit();
    fleet.run("promote 1.30 --all --commit").ok();
}

#[test]
fn an_error_in_a_profiles_addons_stops_only_the_clusters_that_it_applies_to() {
    let fleet = rolled_out();
    fleet.write("profiles/test.yaml", "when: {environment: test}\naddons: {web: {valuez: 1}}\n");
    fleet.run("validate").fails("unknown-key");
    fleet.run("render --write --env test").fails("unknown-key");
    fleet.run(&format!("{ROLLBACK} --dry-run")).ok();

    // A fault in `when` leaves open whom the profile is for.
    fleet.write("profiles/test.yaml", "when: {environment: test, lables: {a: b}}\n");
    fleet.run("render --cluster prod-1").fails("unknown-key");
}
