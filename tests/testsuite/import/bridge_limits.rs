//! Odd templates, and what `import bridge` lists or refuses.

use serde_json::json;

use super::{IMPORT, addons, beside, imported, layer, source};
use crate::support::Fleet;

const FILE: &str = "../old/bootstrap/odd.yaml";
const SET: &str = r#"apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: odd}
spec:
  goTemplate: true
  syncPolicy: {preserveResourcesOnDeletion: true}
  generators: [{clusters: {selector: {matchLabels: {tenant: shop}}}}]
  template:
    metadata: {name: "addon-{{.name}}-odd"}
    spec:
      project: default
      destination: {name: "{{.name}}", namespace: odd}
      source:
        repoURL: https://charts.example.com
        chart: odd
        targetRevision: 1.0.0
        helm:
          releaseName: odd
          values: |
            key: value
"#;

fn with_set(from: &str, to: &str) -> Fleet {
    let fleet = beside("sets");
    fleet.write(FILE, SET);
    fleet.replace(FILE, from, to);
    fleet
}

#[test]
fn templates_that_become_expressions() {
    let cases = [
        (r#"{{ index .metadata.labels "topology.kubernetes.io/zone" | default "a b" | quote }}"#, "a b"),
        (r#"{{ default .metadata.labels.tenant .metadata.annotations.owner }}"#, "shop"),
        (r#"{{ dig "annotations" "owner" "nobody" .metadata }}"#, "nobody"),
        (r#"{{ printf "%s.%s" .name .metadata.labels.environment }}"#, "dev-1.dev"),
        (r#"{{ $a := "x" }}{{ if $a }}{{ $a := "y" }}{{ $a }}{{ end }}{{ $a }} {{- /* gone */ -}} z"#, "yxz"),
        (r#"${{ .name }}$"#, "$dev-1$"),
        (r#"a{{ "${{ .name }} $${{ x }} {{name}}" }}"#, "a${{ .name }} $${{ x }} {{name}}"),
    ];
    for (template, expected) in cases {
        let fleet = imported(with_set("key: value", &format!("key: {template}")));
        assert_eq!(fleet.values("dev-1", "odd")["key"], expected, "{template}");
        assert_eq!(layer(&fleet, "clusters/dev-1.yaml")["addons"].get("odd"), None, "{template}");
    }
}

#[test]
fn what_no_expression_can_say_is_written_out_for_each_cluster() {
    let fleet = with_set(
        "key: value",
        r#"key: {{ if eq .metadata.labels.environment "prod" }}3{{ else }}{{ .name | upper }}{{ end }}"#,
    );
    fleet.run(IMPORT).ok().says("`odd` is defined in the file of each cluster").says("odd.yaml:20");
    assert_eq!(
        [fleet.values("prod-1", "odd"), fleet.values("dev-1", "odd")],
        [json!({"key": 3}), json!({"key": "DEV-1"})]
    );
    assert!(!addons(&fleet, "prod-2").contains(&"odd".to_owned()));
}

#[test]
fn a_missing_or_empty_annotation_gives_what_it_gave() {
    let fleet = with_set(
        "key: value",
        r#"{key: "{{ .metadata.annotations.owner }}", empty: {{ default "x" .metadata.annotations.addons_repo_basepath }} }"#,
    );
    fleet.run(IMPORT).ok().says("the cluster lacks owner");
    assert_eq!(fleet.values("dev-1", "odd"), json!({"key": "<no value>", "empty": "x"}));
}

#[test]
fn an_addon_that_is_broken_on_a_cluster_is_left_off_there() {
    let fleet = beside("sets");
    fleet.replace("../secrets.yaml", "    certs_role: arn:aws:iam::012345678901:role/prod-2-certs\n", "");
    fleet
        .run(IMPORT)
        .ok()
        .says("`certs` is left off: `metadata.annotations.certs_role` is not set")
        .says("cluster prod-2");
    assert_eq!(addons(&fleet, "prod-2"), ["ingress"]);
}

#[test]
fn a_credential_is_not_copied_by_way_of_a_template() {
    let fleet = with_set("key: value", "key: {{ .metadata.annotations.api_token }}");
    fleet.replace("../secrets.yaml", "  annotations:\n", "  annotations:\n    api_token: hunter2\n");
    fleet.run(IMPORT).ok().says("`odd` is left off").never_shows("hunter2");
    assert!(fleet.files("").values().all(|bytes| !String::from_utf8_lossy(bytes).contains("hunter2")));
}

#[test]
fn a_list_in_a_matrix_gives_an_addon_for_each_element() {
    let generators = "[{matrix: {generators: [{clusters: {selector: {matchLabels: {enable_certs: 'true'}}}}, {list: {elements: [{app: a}, {app: b}]}}]}}]";
    let fleet = with_set("[{clusters: {selector: {matchLabels: {tenant: shop}}}}]", generators);
    fleet.replace(FILE, "}}-odd", "}}-{{.app}}");
    fleet.replace(FILE, "releaseName: odd", "releaseName: '{{.app}}'");
    let fleet = imported(fleet);
    assert_eq!(addons(&fleet, "prod-2"), ["a", "b", "certs", "ingress"]);
    assert_eq!(source(&fleet, "prod-2", "b")["helm"]["releaseName"], "b");
}

#[test]
fn two_application_sets_for_one_release_leave_one() {
    let fleet = with_set("releaseName: odd", "releaseName: certs");
    fleet.replace(FILE, "namespace: odd", "namespace: certs");
    fleet.run(IMPORT).ok().says("`certs` makes the release certs/certs too");
}

#[test]
fn what_cannot_be_converted_is_listed_with_its_place() {
    let deep = format!("key: {}.name{}", "{{ (".to_owned() + &"(".repeat(5000), ")".repeat(5001) + " }}");
    let cases = [
        ("{clusters: {selector: {matchLabels: {tenant: shop}}}}", "{git: {}}", "`git` generator", 7),
        ("matchLabels: {tenant: shop}", "matchExpressions: [{key: a, operator: Near}]", "four operators", 7),
        ("key: value", "{{ range .list }}a{{ end }}", "`range`", 20),
        ("key: value", "key: {{ sha256sum \"a\" }}", "`sha256sum`", 20),
        ("key: value", "key: {{ if }} {{ \"é", "malformed", 20),
        ("key: value", "key: {{ values.size }}", "needs a leading dot", 20),
        ("key: value", &deep, "too long", 20),
        ("chart: odd", "plugin: {name: x}", "needs a `repoURL`", 14),
        ("releaseName: odd", "valueFiles: [$other/values.yaml]", "not in the repository", 18),
        ("kind: ApplicationSet", "kind: Application", "single Application", 1),
        ("kind: ApplicationSet", "kind: applicationset", "is no ApplicationSet", 1),
        ("chart: odd", "chart: [odd", "odd.yaml` is not imported", 16),
    ];
    for (from, to, reason, line) in cases {
        let fleet = with_set(from, to);
        let report = fleet.run(&format!("{IMPORT} --dry-run --format json")).ok().json();
        let is_listed = |found: &&serde_json::Value| found["file"] == FILE && found["code"] == "not-imported";
        let found = report["diagnostics"]
            .as_array()
            .unwrap()
            .iter()
            .find(is_listed)
            .unwrap_or_else(|| panic!("{to}: {report:#}"));
        assert!(
            found["message"].as_str().unwrap().contains(reason) && found["line"] == line,
            "{reason}: {found:#}"
        );
        assert_eq!(report["applications"], 12);
    }
}

#[test]
fn a_field_that_argo_cd_ignores_is_listed_and_left_out() {
    let fleet = with_set("releaseName: odd", "releaseName: odd\n          skipDeps: true");
    fleet.run(IMPORT).ok().says("no field `skipDeps`").says("odd.yaml:19");
    assert_eq!(
        source(&fleet, "dev-1", "odd")["helm"],
        json!({"releaseName": "odd", "values": "key: value\n"})
    );
}

#[test]
fn a_version_from_a_missing_annotation_leaves_the_addon_off() {
    let fleet = with_set("1.0.0", "'{{.metadata.annotations.odd_version}}'");
    fleet.run(IMPORT).ok().says("`odd` is left off: a chart's address or version");
}

#[test]
fn a_values_file_that_nothing_reads_is_listed() {
    let fleet = beside("sets");
    fleet.write("../old/environments/prod/addons/ingres/values.yaml", "replicas: 9\n");
    fleet.run(IMPORT).ok().says("no imported addon reads ../old/environments/prod/addons/ingres/values.yaml");
}

#[test]
fn a_fleet_that_would_not_validate_is_not_written() {
    let fleet = with_set("project: default", "project: default\n      syncPolicy: {retry: {limit: many}}");
    fleet.run(IMPORT).fails("import").says("limit").says("--skip");
    assert!(fleet.files("").is_empty());
    fleet.run(&format!("{IMPORT} --skip od")).fails("import").says("did you mean `odd`");
    fleet.run(&format!("{IMPORT} --skip odd")).ok().says("--skip names it");
}

#[test]
fn a_fleet_that_would_render_something_else_is_not_written() {
    // A fleet renders a repeated rule once.
    let rule = "{kind: Secret, jsonPointers: [/data]}";
    let fleet =
        with_set("project: default", &format!("project: default\n      ignoreDifferences: [{rule}, {rule}]"));
    fleet.run(IMPORT).fails("import").says("spec.ignoreDifferences of `odd`");
    assert!(fleet.files("").is_empty());
}

#[test]
fn a_key_that_would_append_in_a_fleet_stays_a_key() {
    let fleet = with_set("key: value", "key+: [a]");
    fleet.write("../old/environments/prod/addons/ingress/values.yaml", "args+: [b]\n");
    let fleet = imported(fleet);
    assert_eq!(fleet.values("dev-1", "odd"), json!({"key+": ["a"]}));
    assert_eq!(fleet.values("prod-2", "ingress")["args+"], json!(["b"]));
}

#[test]
fn clusters_on_different_revisions_are_refused() {
    let fleet = beside("sets");
    fleet.write(
        "../secrets.yaml",
        fleet.read("../secrets.yaml").replacen("revision: main", "revision: next", 1),
    );
    fleet.run(IMPORT).fails("import").says("different revisions: main");
}

#[test]
fn nothing_is_replaced() {
    for path in ["stackgen.yml", "environments/prod/values.yaml", "files/charts/backup/Chart.yaml"] {
        let fleet = beside("sets");
        fleet.write(path, "mine: true\n");
        fleet.run(IMPORT).fails("foreign-file").says(path);
        assert_eq!(fleet.files("").into_keys().collect::<Vec<_>>(), [path]);
    }
}

#[test]
fn a_folder_without_addons_is_an_error() {
    let fleet = beside("sets");
    fleet.run("import bridge ../old/environments").fails("import").says("no addon");
    fleet.run("import bridge ../nowhere").fails("io");
}

#[test]
fn a_folder_without_the_values_is_refused() {
    let fleet = beside("sets");
    let import = IMPORT.replace("../old", "../old/bootstrap");
    fleet.run(&import).fails("import").says("read their values from `clusters/`").says("clusters/.keep");
    assert!(fleet.files("").is_empty());
    fleet.write("../old/bootstrap/clusters/.keep", "");
    fleet.run(&import).ok();
}

#[test]
fn the_documents_of_a_values_file_are_merged_in_order() {
    let two = "# Kept.\na: {b: 1, c: 1}\n---\na: {c: 2}\n";
    for (text, is_copied) in [(two, true), ("a: {b: 0, b: 1}\n---\na: {c: 2}\n", false)] {
        let fleet = beside("sets");
        fleet.write("../old/environments/prod/addons/ingress/values.yaml", text);
        let fleet = imported(fleet);
        assert_eq!(fleet.values("prod-2", "ingress")["a"], json!({"b": 1, "c": 2}));
        assert_eq!(fleet.read("files/environments/prod/addons/ingress/values.yaml") == text, is_copied);
    }
}

#[test]
fn values_that_cannot_be_read_in_full_leave_the_addon_off() {
    const VALUES: &str = "../old/environments/prod/addons/ingress/values.yaml";
    for (text, reason) in [
        ("a: {b: 1}\n...\na: {c: 2}\n", "Helm would ignore this document"),
        ("replicas:3\n", "not a map"),
        ("a: 1\na: 2\n---\nreplicas:3\n", "not a map"),
    ] {
        let fleet = beside("sets");
        fleet.write(VALUES, text);
        fleet.run(IMPORT).ok().says(reason);
        assert_eq!(addons(&fleet, "prod-2"), ["certs"]);
    }
    let fleet = beside("sets");
    fleet.replace("../old/bootstrap/ingress.yaml", "}}clusters/", "}}.clusters/");
    fleet.run(IMPORT).ok().says("values in a hidden folder");
    assert_eq!(addons(&fleet, "prod-2"), ["certs"]);
}

#[test]
fn a_chart_at_another_revision_is_not_taken_from_the_checkout() {
    let at = |revision: &str| {
        let fleet = beside("sets");
        fleet.replace(
            "../old/bootstrap/backup.yaml",
            "{{.metadata.annotations.addons_repo_revision}}",
            revision,
        );
        fleet
    };
    let commit = "0123456789abcdef0123456789abcdef01234567";
    let pinned = source(&imported(at(commit)), "prod-1", "backup");
    assert_eq!([&pinned["path"], &pinned["targetRevision"]], ["charts/backup", commit]);
    at("develop").run(IMPORT).fails("import").says("different revisions: develop");
}

#[test]
fn two_application_sets_that_differ_on_one_application_leave_it_off() {
    let fleet = beside("sets");
    fleet.write(FILE, SET);
    let rival = SET.replace("{name: odd}", "{name: next}").replace("1.0.0", "2.0.0");
    fleet.write("../old/bootstrap/rival.yaml", rival.replace("tenant: shop", "environment: dev"));
    fleet.run(IMPORT).ok().says("`odd` and `next` make different Applications of one name (cluster dev-1)");
    assert_eq!(addons(&fleet, "dev-1"), ["certs", "dns", "ingress"]);
    assert_eq!(source(&fleet, "prod-1", "odd")["targetRevision"], "1.0.0");
}

#[test]
fn a_kustomization_over_the_application_sets_is_listed() {
    let fleet = beside("sets");
    fleet.write("../old/bootstrap/kustomization.yaml", "resources: [ingress.yaml]\n");
    fleet.run(IMPORT).ok().says("what ../old/bootstrap/kustomization.yaml patches");
}

#[test]
fn an_application_set_may_be_json() {
    let fleet = beside("sets");
    fleet.write("../old/bootstrap/odd.json", crate::support::yaml(SET).to_string());
    assert_eq!(imported(fleet).values("dev-1", "odd"), json!({"key": "value"}));
}

#[test]
fn a_rule_that_extends_a_list_holds_where_another_takes_the_list_away() {
    let generators = "[{merge: {mergeKeys: [server], generators: [{clusters: {values: {text: 'args: [a, b, c, d]'}}}, \
        {clusters: {selector: {matchLabels: {cloud: aws}}, values: {text: 'other: 1'}}}, \
        {clusters: {selector: {matchLabels: {environment: prod}}, values: {text: 'args: [a, b, c, d, e]'}}}]}}]";
    let fleet = with_set("[{clusters: {selector: {matchLabels: {tenant: shop}}}}]", generators);
    fleet.replace(FILE, "key: value", "{{ .values.text }}");
    let fleet = imported(fleet);
    assert_eq!(fleet.values("dev-1", "odd"), json!({"args": ["a", "b", "c", "d"]}));
    assert_eq!(fleet.values("staging-1", "odd"), json!({"other": 1}));
    assert_eq!(fleet.values("prod-1", "odd"), json!({"args": ["a", "b", "c", "d", "e"]}));
}
