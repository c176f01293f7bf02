//! An addon of a GitOps Bridge repository that holds a credential stays with its ApplicationSet.

use serde_json::json;

use super::{IMPORT, addons, beside};
use crate::support::Fleet;

const SECRET: &str = "hunter2-Xk29vLq8";
const DNS: &str = "../old/bootstrap/dns.yaml";

/// Imports the repository, and checks that nothing of this addon came over or would be handed over.
fn assert_left_out(fleet: &Fleet, import: &str, addon: &str) {
    let report = fleet.run(&format!("{import} --format json")).ok().never_shows(SECRET).json();
    let left_out = report["leftOut"].as_array().unwrap();
    assert_eq!(Vec::from_iter(left_out.iter().map(|each| &each["name"])), [addon]);
    assert_eq!(report["addons"].as_array().unwrap().len(), 3);
    let steps = report["handOver"].to_string();
    assert!(steps.contains("addons-certs-plain") && !steps.contains(&format!("addons-{addon}")), "{steps}");
    for (path, bytes) in fleet.files("") {
        assert!(!path.contains(addon) && !String::from_utf8_lossy(&bytes).contains(SECRET), "{path}");
    }
    fleet.run("validate").ok();
    fleet.run("render").ok().never_shows(&format!("addon: {addon}"));
}

#[test]
fn a_credential_in_any_file_leaves_the_whole_addon_out() {
    for (file, addon) in [
        ("clusters/prod-1/addons/ingress/values.yaml", "ingress"),
        // No given cluster reads these two.
        ("clusters/later/addons/ingress/values.yaml", "ingress"),
        ("environments/qa/addons/ingress/values.yaml", "ingress"),
        ("charts/backup/values.yaml", "backup"),
    ] {
        let fleet = beside("sets");
        fleet.write(&format!("../old/{file}"), format!("a: 1\npassword: {SECRET}\n"));
        let run = fleet.run(&format!("{IMPORT} --dry-run")).ok().never_shows(SECRET);
        run.prints(&format!("{addon}: `password` looks like a credential"))
            .says(&format!("{file}:2"))
            .says(&format!("--keep-credentials {addon}"));
        assert_left_out(&fleet, IMPORT, addon);
    }
}

#[test]
fn a_credential_that_a_later_file_replaces_stays_out_without_clusters_too() {
    let fleet = beside("sets");
    fleet.write("../old/environments/default/addons/ingress/values.yaml", format!("token: {SECRET}\n"));
    fleet.replace("../old/bootstrap/ingress.yaml", "clusterName: {{name}}", "token: ''");
    fleet.run("import bridge ../old --repository-url https://git.example.com/fleet.git").ok().says("`token`");
    assert!(fleet.files("").keys().all(|path| !path.contains("ingress")));
    fleet.run("import clusters ../secrets.yaml").ok();
    assert_eq!(addons(&fleet, "prod-2"), ["certs"]);
}

#[test]
fn a_credential_in_a_template_leaves_the_addon_out() {
    let policy = r#"policy: {{default "upsert-only""#;
    let owner = r#"{name: owner, value: "{{ .name }}"}"#;
    for (from, to) in [
        (policy, format!("password: {SECRET}\n            {policy}")),
        (policy, format!(r#"password: {{{{default "{SECRET}""#)),
        (
            owner,
            format!("{{name: 'env[0].name', value: DB_PASSWORD}}, {{name: 'env[0].value', value: {SECRET}}}"),
        ),
    ] {
        let fleet = beside("sets");
        fleet.replace(DNS, from, &to);
        assert_left_out(&fleet, IMPORT, "dns");
    }
}

#[test]
fn a_placeholder_is_no_credential() {
    let fleet = beside("sets");
    fleet.replace(DNS, "policy: {{", "password: {{ .name }}\n            policy: {{");
    assert_eq!(fleet.run(&format!("{IMPORT} --format json")).ok().json()["leftOut"], json!([]));
    assert_eq!(fleet.values("dev-1", "dns")["password"], "dev-1");
}

#[test]
fn the_flag_must_name_an_addon_and_something_must_remain() {
    let fleet = beside("sets");
    fleet.run(&format!("{IMPORT} --keep-credentials dsn")).fails("import").says("there is no addon `dsn`");
    fleet.write("../old/environments/prod/addons/ingress/values.yaml", format!("password: {SECRET}\n"));
    fleet.run(&format!("{IMPORT} --skip backup,certs,dns")).fails("import").says("nothing can be imported");
    assert!(fleet.files("").is_empty());
}

#[test]
fn a_credential_outside_plain_yaml_leaves_the_addon_out() {
    let key = format!("-----BEGIN PRIVATE KEY-----\n{SECRET}\n-----END PRIVATE KEY-----\n");
    for (file, text, line, addon) in [
        ("charts/backup/templates/secret.yaml", secret_template(SECRET), 9, "backup"),
        ("charts/backup/files/login.json", format!(r#"{{"password": "{SECRET}"}}"#), 1, "backup"),
        ("charts/backup/files/tls.key", key, 1, "backup"),
        ("environments/prod/addons/ingress/values.yaml", format!("a: 1\n# ghp_{SECRET}0123\n"), 2, "ingress"),
    ] {
        let fleet = beside("sets");
        fleet.write(&format!("../old/{file}"), text);
        fleet.run(&format!("{IMPORT} --dry-run")).ok().never_shows(SECRET).says(&format!("{file}:{line}"));
        assert_left_out(&fleet, IMPORT, addon);
    }
}

/// Returns a Helm template that is no YAML until it is rendered.
fn secret_template(password: &str) -> String {
    format!(
        "{{{{/* A comment\nof two lines. */}}}}\n{{{{- if .Values.keep }}}}\napiVersion: v1\nkind: Secret\nmetadata:\n  \
         name: {{{{ .Release.Name }}}}-login\nstringData:\n  password: {password}\n{{{{- end }}}}\n"
    )
}

#[test]
fn names_of_secrets_and_references_leave_nothing_out() {
    let fleet = beside("sets");
    let values = "existingSecret: db-login\nsecretName: edge-tls\ntokenAudience: sts.amazonaws.com\n";
    fleet.write("../old/environments/prod/addons/ingress/values.yaml", values);
    fleet.write("../old/charts/backup/templates/secret.yaml", secret_template("v1-{{ .Values.password }}"));
    fleet.write("../old/charts/backup/README.md", "Install it with `--set password=your-own`.\n");
    fleet.write("../old/charts/backup/files/logo.png", b"\x89PNG\0\xff");
    let report = fleet.run(&format!("{IMPORT} --format json")).ok().json();
    assert_eq!(report["leftOut"], json!([]));
    assert_eq!(report["handOver"]["pruned"], json!([]));
}

#[test]
fn an_addon_that_reads_a_credential_from_an_annotation_keeps_its_application_set() {
    let fleet = beside("sets");
    fleet.replace("../secrets.yaml", "dns_policy: sync", &format!("dns_token: {SECRET}"));
    fleet.replace(DNS, "dns_policy", "dns_token");
    let kept = fleet.run(&format!("{IMPORT} --keep-credentials dns --dry-run")).ok().never_shows(SECRET);
    kept.prints("ApplicationSet addons-dns on staging-1: the Application of dns");
    fleet.run(&format!("{IMPORT} --dry-run")).ok().prints("dns: it reads `dns_token`");
    assert_left_out(&fleet, IMPORT, "dns");
}

#[test]
fn an_application_set_that_stays_for_a_credential_keeps_all_its_addons() {
    let fleet = beside("sets");
    let set = r#"apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: pair}
spec:
  generators:
    - matrix: {generators: [{clusters: {}}, {list: {elements: [{app: db, pass: SECRET}, {app: web, pass: ""}]}}]}
  template:
    metadata: {name: "addon-{{name}}-{{app}}"}
    spec:
      project: default
      destination: {name: "{{name}}", namespace: "{{app}}"}
      source:
        repoURL: https://charts.example.com
        chart: "{{app}}"
        targetRevision: 1.0.0
        helm: {values: "password: '{{pass}}'"}
"#;
    fleet.write("../old/bootstrap/pair.yaml", set.replace("SECRET", SECRET));
    let skipped = fleet.run(&format!("{IMPORT} --skip db --dry-run")).ok();
    skipped.prints("ApplicationSet pair on every cluster: the Application of db");

    let report = fleet.run(&format!("{IMPORT} --format json")).ok().never_shows(SECRET).json();
    assert_eq!(report["leftOut"][0]["name"], "db");
    assert_eq!(report["leftOut"][1]["reason"], "`pair` makes it, and must stay for `db`");
    assert!(!report["handOver"].to_string().contains("pair"));
    assert_eq!(addons(&fleet, "prod-2"), ["certs", "ingress"]);
}
