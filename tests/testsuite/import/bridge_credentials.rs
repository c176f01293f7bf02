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
