//! These tests hold values from real charts that must draw no warning, beside look-alikes that must.

use super::*;

#[track_caller]
fn all_warn(code: &str, cases: &[&str]) {
    let expected: Vec<String> =
        (4..4 + cases.len()).map(|line| format!("{code} defaults.yaml:{line}")).collect();
    assert_eq!(problems_in_defaults(&one_on_each_line(cases)), expected);
}

fn one_on_each_line(cases: &[&str]) -> String {
    values(&cases.iter().enumerate().map(|(at, case)| format!("case{at}: {{{case}}}\n")).collect::<String>())
}

#[test]
fn harmless_values_are_quiet() {
    let cases = [
        "cpu: 1.0",
        "cpu: .5",
        "cpu: 1.50",
        "usage: 450_000_000",
        "expiration: 600_000_000.0",
        "tracesSampleRate: 0.0",
        "histogram_buckets: [2.05, 4.10]",
        "epsilon: 1e-3",
        "enabled: yes",
        "allowEmptyPassword: \"yes\"",
        "passwordSecretKey: redis-password",
        "userSecretKey: postgres_user",
        "serviceAccountSecretKey: credentials.json",
        "SMTP_PASSWORD: smtp-email-password",
        "existingSecret: {name: db, password: pw}",
        "clientSecret: XXXXXXXX",
        "\"admin:token\": Can create tokens for any user",
        "args: [--use-token, always]",
        "create_table.sql: SELECT 1",
        "helm.repositories: \"- name: a\\n\"",
    ];
    assert_eq!(problems_in_defaults(&one_on_each_line(&cases)), NONE);
}

#[test]
fn numbers_that_are_text_still_warn() {
    let cases = [
        "tag: 1.0",
        "version: 1.10",
        "imageTag: 2.0",
        "versions: {postgres: 16.0}",
        "env: [{name: APP_VERSION, value: 1.0}]",
        "kubernetes: 1.30",
        "build: 2024_01_02",
        "limit: 010",
    ];
    all_warn("lossy-scalar", &cases);
}

#[test]
fn real_credentials_still_warn() {
    let cases = [
        "password: password",
        "secretKey: supersecret",
        "awsSecretKey: wJalrXUtnFEMI/K7MDENG",
        "password: {value: hunter2}",
        "args: [--user-password, hunter2]",
        "command: run --token hunter2 --verbose",
    ];
    all_warn("plain-credential", &cases);
}

/// The readings are those of `helm template -f`, in Helm 4.2.
#[test]
fn keys_that_helm_reads_differently_warn_and_stay() {
    let cases = [
        ("on", "read it as true"),
        ("N", "read it as false"),
        ("True", "read it as true"),
        ("1.10", "read it as 1.1"),
        ("0755", "read it as 493"),
        ("1e3", "read it as 1000"),
        ("3.14159265", "read it as 3.1415927"),
        ("1234567.5", "read it as 1.2345675e+06"),
        ("0.00001", "read it as 1e-05"),
        ("null", "refuse it"),
        ("9223372036854775808", "refuse it"),
    ];
    let fleet = fleet(&[(DEFAULTS, &values(&cases.map(|(key, _)| format!("{key}: a\n")).concat()))]);
    let report = fleet.run("validate --format json").ok().json();
    let rendered = fleet.values("prod-1", "web");
    assert_eq!(list(&report["diagnostics"]).len(), cases.len());
    for ((key, reading), warning) in cases.iter().zip(list(&report["diagnostics"])) {
        assert!(text(&warning["message"]).contains(&format!("{reading} (")), "{warning}");
        assert_eq!((text(&warning["code"]), &warning["column"]), ("lossy-scalar", &7.into()));
        assert_eq!(rendered[key], "a");
    }
    let same = "\"on\": a\n'1.10': a\ntrue: a\n80: a\n1.5: a\n2024-01-01: a\n.inf: a";
    assert_eq!(problems_in_defaults(&values(same)), NONE);
}

#[test]
fn keys_are_checked_in_files_manifests_and_patches() {
    let layer = web("valuesFiles: [files/a.yaml]\nhelmRelease: {spec: {values: {on: a}}}\n\
                     resources: {a: {manifest: {apiVersion: a/v1, kind: A, metadata: {name: a}, spec: {y: 1}}}}");
    assert_eq!(
        problems(&fleet(&[(DEFAULTS, &layer), ("files/a.yaml", "off: a")])),
        ["lossy-scalar defaults.yaml:4", "lossy-scalar defaults.yaml:5", "lossy-scalar files/a.yaml:1"]
    );
}

#[test]
fn a_key_that_is_tagged_as_text_is_text() {
    let keys = "!!str on: a\n&b !!str 1.10: b\n!!str <<: c\n!!str d+: d\ne: {!!str null: !!str off}";
    let fleet = fleet(&[(DEFAULTS, &values(keys))]);
    assert_eq!(problems(&fleet), NONE);
    let expected = serde_json::json!({"on": "a", "1.10": "b", "<<": "c", "d+": "d", "e": {"null": "off"}});
    assert_eq!(fleet.values("prod-1", "web"), expected);
    all_warn("lossy-scalar", &["!!bool on: a", "&a on: a"]);
}
