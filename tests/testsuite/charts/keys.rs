//! Keys that a chart does not know.

use serde_json::json;

use super::*;

fn chart() -> Chart {
    let values = "\
replicaCount: 1
image: {repository: app, tag: ''}
podLabels: {tier: web}
resources: {limits: {cpu: 1}}
extra: {}
unset:
global: {registry: ''}
config: {log.level: info}
probe: {periodSeconds: 10}
ports: {web: {port: 80}}
service: {type: ClusterIP}
";
    let template = "{{ .Values.optionalName }} {{ toYaml .Values.probe }} {{ range .Values.ports }}{{ end }}
        {{ with .Values.service }}{{ .nodePort }}{{ $other.Type }}{{ end }} {{/* .Values.removed */}}";
    let library = Chart::new("common", "1.0.0")
        .says("type: library")
        .file("templates/_a.tpl", "{{ .Values.nameOverride }}");
    Chart::new("app", "1.0.0")
        .says("dependencies: [{name: cache, alias: redis, condition: useRedis, import-values: [a]}, {name: absent}, {name: common}]")
        .values(values)
        .file("templates/all.yaml", template)
        .schema(json!({"properties": {"image": {"$ref": "#/$defs/image"}}, "$defs": {"image": {"properties": {"digest": {}}}}}))
        .carries(&Chart::new("cache", "1.0.0").values("maxMemory: 1\ncache.ini: a\nexports: {a: {imported: 1}}"))
        .carries(&library)
}

#[test]
fn a_misspelt_key_is_shown_at_its_line_with_a_suggestion() {
    let fleet = locked(&chart());
    let expected = "unknown-value 6: app 1.0.0 does not know `replicacount`, so it has no effect; did you mean `replicaCount`?";
    assert_eq!(validate(&fleet, "extra: {}\nreplicacount: 2"), [expected]);
    fleet.run("validate").ok();
    fleet.run("validate --strict").exits(1);
    assert_none(&validate(&fleet, "replicacount: 2  # stackgen: allow unknown-value"));
    let cases = [
        ("image: {tga: x}", "`image.tga`", "`tag`?"),
        ("image: {digets: x}", "`image.digets`", "`digest`?"),
        ("image: {tags: x}", "`image.tags`", "`tag`?"),
        ("optionalname: x", "`optionalname`", "`optionalName`?"),
        ("redis: {maxmemory: 2}", "`redis.maxmemory`", "`maxMemory`?"),
        ("probe: {periodseconds: 5}", "`probe.periodseconds`", "`periodSeconds`?"),
        ("ports: {web: {prot: 81}}", "`ports.web.prot`", "`port`?"),
        ("service: {Type: a}", "`service.Type`", "`type`?"),
        ("redis: {other: 2}", "`redis.other`", "remove it"),
        ("cache: {maxMemory: 2}", "`cache`", "remove it"),
        ("removed: null", "`removed`", "remove it"),
    ];
    for (values, path, help) in cases {
        assert_one(&validate(&fleet, values), &["unknown-value 5:", path, help]);
    }
}

#[test]
fn keys_that_may_have_an_effect_draw_no_warning() {
    let values = "\
podLabels: {Tier: x, team: a}
resources: {requests: {memory: 1Gi}}
extra: {anything: {at: all}}
unset: {anything: 1}
global: {regsitry: x}
config: {other: 1}
probe: {timeoutSeconds: 1}
ports: {web2: {port: 81}}
service: {nodePort: 30000}
image: {digest: x, tag: '{{ .Values.mine }}'}
mine: x
imported: 2
optionalName: x
nameOverride: x
useRedis: true
tags: {a: true}
redis: {maxMemory: 2, global: {a: 1}}";
    assert_none(&validate(&locked(&chart()), values));
}

#[test]
fn values_of_a_subchart_that_is_not_carried_are_said_to_be_unchecked() {
    assert_one(&validate(&locked(&chart()), "absent: {a: 1}"), &["unchecked", "subchart absent"]);
}

#[test]
fn equal_values_are_blamed_on_each_clusters_own_line() {
    let fleet = locked(&app());
    fleet.write("defaults.yaml", "addons: {app: {valuesFiles: [files/values.yaml]}}\n");
    fleet.write("files/values.yaml", "\n\nimage: {tga: x}\n");
    set_values(&fleet, "replicacount: 2");
    fleet.write("clusters/two.yaml", format!("\n{}", fleet.read(CLUSTER)));
    let report = fleet.run("validate --format json").ok().json();
    let places = report["diagnostics"].as_array().unwrap().iter();
    assert_eq!(
        Value::from_iter(places.map(|found| json!([found["file"], found["line"], found["clusters"]]))),
        json!([
            [CLUSTER, 5, ["one"]],
            ["clusters/two.yaml", 6, ["two"]],
            ["files/values.yaml", 3, ["one", "two"]]
        ])
    );
}

#[test]
fn a_local_chart_is_checked_from_its_files() {
    let fleet = Fleet::new(&[
        (STACK, "addons: {app: {path: ../files/app}}"),
        ("files/app/Chart.yaml", &app().chart_yaml()),
        ("files/app/values.yaml", "replicaCount: 1"),
        (CLUSTER, "kubernetesVersion: 1.30"),
    ]);
    fleet.run("charts lock").ok().says("0 chart versions");
    assert_one(&validate(&fleet, "replicacount: 2"), &["unknown-value 5:"]);
}
