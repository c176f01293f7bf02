//! `${{ ... }}`, and GitOps Bridge's forms.

use serde_json::json;

use super::helpers::*;
use crate::support::{Fleet, yaml};

const CLUSTER: &str = "kubernetesVersion: v1.30.4
environment: prod
labels: {region: eu, count: 3, topology.kubernetes.io/zone: a}
facts:
  {port: 8080, gpu: true, account: 123456789012, padded: 012, minor: 1.30, word: no, zones: [a, b], net: {vpc: v1}}
";

fn with_values(block: &str) -> Fleet {
    let own = format!("{CLUSTER}{}", app_values(block));
    fleet("", &[("clusters/c.yaml", &own), ("environments/prod.yaml", "")])
}

#[test]
fn a_whole_value_keeps_its_type_and_anything_else_is_text() {
    let cases = [
        ("${{ cluster.name }}-${{cluster.environment}}", json!("c-prod")),
        ("${{ cluster.kubernetesVersion }}", json!("v1.30.4")),
        ("${{ cluster.kubernetesMinor }}", json!("1.30")),
        ("${{ addon.name }} ${{ addon.version }} ${{ addon.namespace }}", json!("app 1.0.0 app")),
        ("${{ cluster.labels.count }}", json!("3")),
        ("${{ cluster.labels.[topology.kubernetes.io/zone] }}", json!("a")),
        ("${{ cluster.facts.port }}", json!(8080)),
        ("x${{ cluster.facts.port }}", json!("x8080")),
        ("${{ cluster.facts.gpu }}", json!(true)),
        ("${{ cluster.facts.account }}", json!("123456789012")),
        ("${{ cluster.facts.padded }}", json!("012")),
        ("${{ cluster.facts.minor }}", json!("1.30")),
        ("${{ cluster.facts.word }}", json!("no")),
        ("${{ cluster.facts.zones }}", json!(["a", "b"])),
        ("${{ cluster.facts.zones.[1] }}", json!("b")),
        ("${{ cluster.facts.net }}", json!({"vpc": "v1"})),
        ("${{ string cluster.facts.port }}", json!("8080")),
        ("${{ default cluster.facts.port 1 }}", json!(8080)),
        ("${{ default 1 cluster.facts.port }}", json!(8080)),
        ("${{ default cluster.tenant cluster.facts.absent \"none\" }}", json!("none")),
        ("${{ string (default cluster.facts.absent 2) }}", json!("2")),
        ("{{.metadata.annotations.port}}", json!("8080")),
        ("in-{{ .metadata.labels.region }}", json!("in-eu")),
        ("$${{ github.sha }}", json!("${{ github.sha }}")),
        ("${{ \"{{\" }}.metadata.labels.region}}", json!("{{.metadata.labels.region}}")),
    ];
    for (written, expected) in cases {
        assert_eq!(values(&with_values(&format!("v: '{written}'")))["v"], expected, "{written}");
    }
}

#[test]
fn other_templates_reach_the_chart_untouched() {
    let texts =
        ["{{ $labels.instance }}", "{{ .Release.Name }}", "${VAR}", "$$ {{", "{{- toYaml .Values.x }}"];
    for written in texts {
        let fleet = with_values(&format!("v: '{written}'"));
        assert_eq!(values(&fleet)["v"], written);
        fleet.run("render").never_shows("warning");
    }
}

#[test]
fn other_bridge_forms_pass_with_a_warning() {
    for written in ["{{.name}}", "{{ .values.addonChart }}", "{{metadata.annotations.port}}"] {
        let fleet = with_values(&format!("v: '{written}'"));
        assert_eq!(values(&fleet)["v"], written);
        fleet.run("render").says("warning[bridge-template]");
    }
}

#[test]
fn optional_leaves_out_its_key_or_item() {
    let block = "gone: ${{ optional cluster.facts.absent }}
part: arn:${{ optional cluster.facts.absent }}
kept: ${{ optional cluster.facts.port }}
list: [a, '${{ optional cluster.tenant }}']";
    assert_eq!(values(&with_values(block)), yaml("{kept: 8080, list: [a]}"));
}

#[test]
fn keys_are_evaluated_too() {
    assert_eq!(values(&with_values("${{ cluster.name }}.yaml: 1")), yaml("c.yaml: 1"));
    with_values("${{ cluster.name }}: 1\nc: 2").run("render").fails("duplicate-key");
}

#[test]
fn evaluation_follows_the_merge() {
    let defaults = app_values("a: ${{ cluster.facts.late }}\nb: ${{ cluster.facts.absent }}");
    let fleet =
        fleet("facts: {late: here}\naddons: {app: {values: {b: own}}}", &[("defaults.yaml", &defaults)]);
    assert_eq!(values(&fleet), yaml("{a: here, b: own}"));
}

#[test]
fn a_fact_cannot_change_the_shape_of_the_values() {
    let own =
        "facts: {odd: \"a\\nadmin: true # '\"}\n".to_owned() + &app_values("v: x${{ cluster.facts.odd }}");
    assert_eq!(values(&fleet(&own, &[])), json!({"v": "xa\nadmin: true # '"}));
}

#[test]
fn settings_take_expressions() {
    let keys = "namespace: 'ns-${{ cluster.name }}', releaseName: '${{ addon.name }}-1', version: '${{ cluster.facts.v }}'";
    let element = fleet(&format!("facts: {{v: 3.1.0}}\n{}", app(keys)), &[]).element("c", "app");
    assert_eq!(element["namespace"], "ns-c");
    assert_eq!(element["patch"]["spec"]["sources"][0]["targetRevision"], "3.1.0");
    assert_eq!(element["patch"]["spec"]["sources"][0]["helm"]["releaseName"], "app-1");
}

#[test]
fn a_missing_fact_is_reported_at_its_line_for_its_cluster() {
    let fleet = fleet(
        "facts: {vpc_idd: x}",
        &[
            ("defaults.yaml", &app_values("a: 1\nvpc: ${{ cluster.facts.vpc_id }}")),
            ("clusters/fine.yaml", &cluster("facts: {vpc_id: x}")),
        ],
    );
    fleet.run("render").fails("missing-fact").says("defaults.yaml:5").says("(cluster c)").says("`vpc_idd`");
}

#[test]
fn mistakes_are_refused() {
    let cases = [
        ("${{ cluster.tenant }}", "missing-fact"),
        ("{{.metadata.annotations.absent}}", "missing-fact"),
        ("${{ cluster.nme }}", "expression"),
        ("${{ default cluster.nme 1 }}", "expression"),
        ("${{ default cluster.labels.topology.kubernetes.io/zone 1 }}", "expression"),
        ("${{ upper cluster.name }}", "expression"),
        ("${{ default cluster.name }}", "expression"),
        ("${{ cluster.name", "expression"),
        ("${{ }}", "expression"),
        ("x${{ cluster.facts.zones }}", "expression"),
        ("${{ git.sha }}", "expression"),
    ];
    for (written, code) in cases {
        with_values(&format!("v: '{written}'")).run("render").fails(code);
    }
}

#[test]
fn a_number_that_would_lose_its_spelling_is_refused() {
    with_values("v: ${{ default cluster.facts.absent 1.30 }}")
        .run("render")
        .fails("expression")
        .says("\"1.30\"");
}

#[test]
fn an_expression_in_a_fact_or_label_stays_text_with_a_warning() {
    for key in ["facts", "labels"] {
        let own = "KEY: {domain: '${{ cluster.name }}.example.com'}\n".to_owned()
            + &app_values("v: ${{ cluster.KEY.domain }}");
        let fleet = fleet(&own.replace("KEY", key), &[]);
        fleet.run("render").ok().says("warning[expression-in-fact]");
        assert_eq!(values(&fleet)["v"], "${{ cluster.name }}.example.com");
    }
}

#[test]
fn git_sha_is_only_for_output_that_is_published_apart() {
    let fleet = with_values("v: ${{ git.sha }}");
    let repository = fleet.repository();
    let tree = repository.find_tree(repository.index().unwrap().write_tree().unwrap()).unwrap();
    let author = repository.signature().unwrap();
    let commit = repository.commit(Some("HEAD"), &author, &author, "Start", &tree, &[]).unwrap();
    assert_eq!(values(&fleet)["v"], commit.to_string());
    fleet.run("render --write").fails("expression").says("git.sha");
}
