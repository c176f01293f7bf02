//! A second import changes what the source changed, and nothing of the user's.

use serde_json::json;

use super::{import_clusters, layer, secret};
use crate::support::{Fleet, Run};

const FILE: &str = "clusters/c.yaml";

fn import(fleet: &Fleet, annotations: &str) -> Run {
    import_clusters(fleet, &secret("c", "", annotations), "--kubernetes 1.30")
}

fn terraform(facts: serde_json::Value) -> String {
    let outputs = facts.as_object().unwrap().iter();
    serde_json::Value::from_iter(
        outputs.map(|(key, value)| (key.clone(), json!({"sensitive": false, "type": "any", "value": value}))),
    )
    .to_string()
}

#[test]
fn only_imported_keys_change() {
    let fleet = Fleet::new(&[]);
    import(&fleet, "changes: a, goes: b, overridden: c, deleted: d, edited_and_gone: e").ok();
    let edited = "# Ours.\r\nkubernetesVersion: 1.30\r\nannotations:\r\n    changes: 'a'  # from Terraform\r\n    goes: b\r\n    \
                  overridden: mine\r\n    edited_and_gone: mine\r\n    own: x\r\n\r\n# Tuned.\r\naddons: {}\r\n";
    fleet.write(FILE, edited);
    import(&fleet, "changes: '007', overridden: c2, deleted: d, new: '1.10'")
        .ok()
        .prints("c: set facts.changes, facts.new")
        .prints("c: removed facts.goes")
        .prints("c: kept your facts.deleted, facts.overridden")
        .says("another value for `facts.overridden`");
    let expected = edited
        .replace("'a'", "'007'")
        .replace("    goes: b\r\n", "")
        .replace("own: x\r\n", "own: x\r\n    new: \"1.10\"\r\n");
    assert_eq!(fleet.read(FILE), expected);

    let before = fleet.files("");
    import(&fleet, "changes: '007', overridden: c2, deleted: d, new: '1.10'")
        .ok()
        .says("nothing to do")
        .never_shows("warning");
    assert_eq!(fleet.files(""), before);
}

#[test]
fn a_file_that_was_written_by_hand_only_gains_keys() {
    let fleet =
        Fleet::new(&[("clusters/eu/c.yml", "kubernetesVersion: '1.30'\nfacts: {region: mine, zone: a}\n")]);
    import(&fleet, "region: theirs, zone: a, vpc: v").ok().says("another value for `facts.region`");
    assert_eq!(
        fleet.read("clusters/eu/c.yml"),
        "kubernetesVersion: '1.30'\nfacts: {region: mine, zone: a, vpc: v}\n"
    );
    import(&fleet, "region: theirs, zone: b").ok();
    assert_eq!(
        fleet.read("clusters/eu/c.yml"),
        "kubernetesVersion: '1.30'\nfacts: {region: mine, zone: b}\n"
    );
}

#[test]
fn lists_and_maps_are_replaced_and_removed_whole() {
    let fleet = Fleet::new(&[]);
    let import = |facts| import_clusters(&fleet, &terraform(facts), "--name c --kubernetes 1.30").ok();
    import(json!({"a": ["x", "y"], "b": {"k": [1]}, "c": ["z"], "d": 1}));
    fleet.replace(FILE, "  b:\n", "  # About b.\n  b:\n");
    fleet.replace(FILE, "  d: 1\n", "  # About d.\n  d: 1\n");
    import(json!({"a": ["x"], "b": "flat", "d": {"on": true}, "e": []}));
    let expected = "kubernetesVersion: \"1.30\"\nfacts:\n  a: [x]\n  # About b.\n  b: flat\n  # About d.\n  d: {\"on\": true}\n  e: []\n";
    assert_eq!(fleet.read(FILE), expected);
}

#[test]
fn sources_leave_each_other_alone() {
    let fleet = Fleet::new(&[]);
    import(&fleet, "of_secret: s, shared: x").ok();
    import_clusters(&fleet, &terraform(json!({"vpc": "v", "shared": "x"})), "--name c").ok();
    import_clusters(&fleet, &terraform(json!({"role": "r"})), "--name c --source iam").ok();
    import_clusters(&fleet, &secret("c", "", ""), "").ok();
    assert_eq!(
        layer(&fleet, FILE),
        json!({"kubernetesVersion": "1.30", "facts": {"shared": "x", "vpc": "v", "role": "r"}})
    );
    import_clusters(&fleet, &terraform(json!({"vpc": "w"})), "--name c").ok();
    assert_eq!(layer(&fleet, FILE)["facts"], json!({"vpc": "w", "role": "r"}));
}

#[test]
fn the_version_follows_the_source_after_an_upgrade_by_hand() {
    let fleet = Fleet::new(&[]);
    let version_after = |labels: &str| {
        import_clusters(&fleet, &secret("c", labels, ""), "").ok();
        layer(&fleet, FILE)["kubernetesVersion"].clone()
    };
    assert_eq!(version_after("kubernetes_version: v1.30.4"), "v1.30.4");
    fleet.replace(FILE, "kubernetesVersion: v1.30.4", "kubernetesVersion: v1.31");
    assert_eq!(version_after("kubernetes_version: v1.30.4"), "v1.31");
    assert_eq!(version_after("kubernetes_version: v1.31.1"), "v1.31.1");
    assert_eq!(version_after(""), "v1.31.1");
    assert_eq!(version_after("kubernetes_version: v1.32.0"), "v1.32.0");
}

#[test]
fn a_dry_run_reports_as_json_and_writes_nothing() {
    let fleet = Fleet::new(&[]);
    import(&fleet, "a: '1', b: '2'").ok();
    let before = fleet.files("");
    let report = import_clusters(&fleet, &secret("c", "", "a: '3'"), "--dry-run --format json").ok().json();
    assert_eq!(report["written"], false);
    assert_eq!(
        report["clusters"],
        json!([{"name": "c", "created": false, "set": ["facts.a"], "removed": ["facts.b"], "kept": []}])
    );
    assert_eq!(
        report["files"],
        json!([{"path": FILE, "action": "update"}, {"path": "imports/c.yaml", "action": "update"}])
    );
    assert_eq!(fleet.files(""), before);
}

#[test]
fn the_record_has_a_format() {
    let fleet = Fleet::new(&[]);
    import(&fleet, "a: '1'").ok();
    let sources = json!({"argocd": {"facts": {"a": "1"}}, "flags": {"kubernetesVersion": "1.30"}});
    assert_eq!(layer(&fleet, "imports/c.yaml"), json!({"format": 1, "sources": sources}));
    fleet.replace("imports/c.yaml", "format: 1", "format: 2");
    import(&fleet, "a: '2'").fails("import").says("newer stackgen");
    fleet.write("imports/c.yaml", "something: else\n");
    import(&fleet, "a: '2'").fails("import").says("not a record");
}

#[test]
fn an_edit_that_would_change_an_alias_is_refused() {
    let fleet = Fleet::new(&[]);
    import(&fleet, "a: x").ok();
    fleet.write(FILE, "kubernetesVersion: '1.30'\nfacts:\n  a: &a x\n  mine: *a\n");
    let before = fleet.files("");
    import(&fleet, "a: z").fails("unsafe-edit");
    assert_eq!(fleet.files(""), before);
}

#[test]
fn a_flag_for_a_new_cluster_leaves_the_others_as_they_are() {
    let fleet = Fleet::new(&[]);
    let (old, new) = (secret("c", "", ""), secret("new", "", ""));
    import_clusters(&fleet, &old, "--kubernetes 1.30 --env prod").ok();
    import_clusters(&fleet, &format!("{old}---\n{new}"), "--kubernetes 1.33 --env dev")
        .ok()
        .prints("c: kept your kubernetesVersion, environment");
    assert_eq!(layer(&fleet, FILE), json!({"kubernetesVersion": "1.30", "environment": "prod"}));
    assert_eq!(
        layer(&fleet, "clusters/new.yaml"),
        json!({"kubernetesVersion": "1.33", "environment": "dev"})
    );
}

#[test]
fn a_flag_replaces_an_earlier_flag_but_not_an_edit() {
    let fleet = Fleet::new(&[]);
    let import = |version: &str| {
        import_clusters(&fleet, &secret("c", "", ""), &format!("--kubernetes {version}")).ok()
    };
    import("1.30");
    import("1.31");
    fleet.replace(FILE, "1.31", "1.33");
    import("1.31").never_shows("warning");
    import("1.32").says("a flag does not replace");
    assert_eq!(layer(&fleet, FILE)["kubernetesVersion"], "1.33");
    import_clusters(&fleet, &secret("c", "", ""), "--source flags").fails("import");
}

#[test]
fn an_old_value_does_not_come_back_when_the_source_falls_silent() {
    let fleet = Fleet::new(&[]);
    import_clusters(
        &fleet,
        &terraform(json!({"cluster_version": "1.30"})),
        "--name c --tenant old --env prod",
    )
    .ok();
    import_clusters(
        &fleet,
        &secret("c", "kubernetes_version: '1.32', tenant: shop, environment: prod", ""),
        "",
    )
    .ok();
    import_clusters(&fleet, &secret("c", "", ""), "").ok();
    assert_eq!(
        layer(&fleet, FILE),
        json!({"kubernetesVersion": "1.32", "environment": "prod", "facts": {"cluster_version": "1.30"}})
    );
}

#[test]
fn a_cluster_that_was_given_a_name_gets_no_second_file() {
    let fleet = Fleet::new(&[]);
    let hub = secret("in-cluster", "kubernetes_version: '1.30'", "");
    import_clusters(&fleet, &hub, "--name hub").ok();
    import_clusters(&fleet, &hub, "").fails("import").says("--name hub");
    import_clusters(&fleet, &format!("{hub}---\n{}", secret("c", "", "")), "--kubernetes 1.30")
        .ok()
        .says("`in-cluster` is not imported");
    assert_eq!(Vec::from_iter(fleet.files("clusters").into_keys()), ["c.yaml", "hub.yaml"]);
}

#[test]
fn pending_overrides_keep_their_comments_and_are_never_passed_over_in_silence() {
    let pending = "# Ours.\nfacts:\n  own: x # why\n";
    let fleet = Fleet::new(&[("pending/c.yaml", pending)]);
    import(&fleet, "a: b").ok().prints("delete pending/c.yaml");
    assert_eq!(fleet.read(FILE), format!("{pending}  a: b\nkubernetesVersion: \"1.30\"\n"));
    fleet.write("pending/c.yaml", pending);
    import(&fleet, "a: b").ok().says("pending/c.yaml are not in force");
}

#[test]
fn an_environment_in_another_case_gets_no_empty_twin() {
    let fleet = Fleet::new(&[("environments/prod.yaml", "facts: {tier: gold}\n")]);
    import_clusters(&fleet, &secret("c", "environment: Prod", ""), "--kubernetes 1.30")
        .fails("import")
        .says("differs only in case");
}
